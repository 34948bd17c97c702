//! Finds out what was done to a project's tests, so that a passing suite can be believed.
//!
//! [`compare`] takes two states of a project, and lists the tests that were deleted, skipped,
//! deselected, weakened or changed. Tests that were added, moved, renamed, reformatted or repaired
//! are not listed.
//!
//! ```
//! # #[cfg(feature = "syntax-trees")] {
//! use std::collections::BTreeMap;
//!
//! use testrig_guard::{ChangeKind, Severity, compare};
//!
//! let project = |tests| BTreeMap::from([("shop.py", "def price(n): ..."), ("test_shop.py", tests)]);
//! let old = project("def test_sale():\n    assert price(1) == 9\n    assert price(2) == 18\n");
//!
//! let changes = compare(&old, &project("def test_sale():\n    assert price(1) == 9\n"));
//! assert_eq!(changes[0].test, "test_shop.py::test_sale");
//! assert_eq!((changes[0].kind, changes[0].severity), (ChangeKind::Weakened, Severity::Stop));
//!
//! let reformatted = "def test_sale():\n    assert (price(1)) == 9  # one\n    assert price(2)==18\n";
//! assert_eq!(compare(&old, &project(reformatted)), []);
//! # }
//! ```
//!
//! - A state is a [`FileTree`]: a folder ([`DiskTree`]), a commit ([`GitTree`]) or a map in memory.
//! - A [`Guard`] does the same with a [`Parser`] for a further language, and can be cancelled.
//! - An [`Inspection`] is the guard within a test-fix loop. It also keeps the [`RedTests`], which
//!   may change less than others.
//!
//! Rust, Python, JavaScript, TypeScript, Go, C# and Java are compared by syntax tree, F# by its
//! indentation, and other languages by token. Without the default feature `syntax-trees`, which
//! needs a C compiler, the first seven are compared by token too.

mod additions;
mod assertions;
mod calls;
mod capture;
mod check;
mod closure;
mod code;
mod comparison;
pub mod conventions;
mod data;
mod declared;
mod difference;
mod drivers;
mod examples;
mod executable;
mod finding;
mod fsharp;
mod guard;
mod helpers;
mod inspection;
mod marks;
mod outline;
mod parser;
mod places;
mod red_tests;
mod related;
mod settings;
mod sources;
mod suite;
#[cfg(feature = "syntax-trees")]
mod syntax;
mod tokens;

pub use testrig_files::{DiskTree, FileTree, GitTree};

pub use self::capture::RedRun;
pub use self::declared::{DeclaredTest, declared_tests};
pub use self::executable::executable_lines;
pub use self::finding::{Change, ChangeKind, Severity, TestKey};
pub use self::guard::{Cancelled, Guard, compare};
pub use self::inspection::{Findings, Inspection, Seen};
pub use self::parser::{Definition, Package, Parser, Purpose};
pub use self::red_tests::RedTests;

fn parse(path: &str, text: &str) -> Option<outline::Outline> {
    match testrig_files::extension(path) {
        "fs" | "fsx" => Some(fsharp::parse(path, text)),
        #[cfg(feature = "syntax-trees")]
        _ => syntax::parse(path, text),
        #[cfg(not(feature = "syntax-trees"))]
        _ => None,
    }
}
