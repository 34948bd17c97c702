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
//!
//! # How it works
//!
//! 1. **Outline.** Each test file that changed is parsed into *units*: tests, helpers, imports and
//!    set-up code. A unit's tree leaves out layout, comments and the kind of quotes.
//! 2. **Pair.** Each old test is found among the new ones: by its place, by its body, by its name,
//!    and last by similarity. One that is not found was deleted, unless the code that it called
//!    went too.
//! 3. **Gather.** A test is judged together with all the test code that it uses, its *closure*.
//!    Emptying a helper weakens every test that calls it.
//! 4. **Compare.** The two closures must be equal but for a short list of harmless edits, such as
//!    a new assertion, or a name that follows a rename in the code. Anything else is a change.
//! 5. **Grade.** A change that plainly loses an assertion, a row of a table or the test's turn to
//!    run is [`Severity::Stop`]. Any other is [`Severity::Review`].
//!
//! Step 4 errs towards reporting, so that a new trick needs no new rule. Step 5 errs towards
//! review, so that honest work is seldom stopped. Test data, scripts and the runner's settings are
//! compared too, each in its own way.
//!
//! A loop adds a stricter check. When a test is first *red*, which is to say failing,
//! [`Inspection::capture`] keeps a copy of it and of all that it uses. From then on every change in
//! step 4 is a stop: the test has to pass by a change to the code.

// Where each part is:
//
//   reading files    `sources`, `difference`; `conventions` and `helpers` tell tests from code
//   1. outline       `outline`, made by `syntax`, `fsharp` or a plugged-in `parser`
//   2. pair          `suite`, which also drives steps 3 to 5 for the whole project
//   3. gather        `related` for files, `closure` for units
//   4. compare       `comparison`, with `code` as the evidence for renames and new signatures
//   5. grade         `comparison::losses`, with `assertions`, `marks` and `calls`
//   no outline       `tokens`, `additions`, `data`, `examples`; `settings`, `scripts`
//   red tests        `capture` and `places` fill `red_tests`, `check` compares with them, and
//                    `inspection` combines that with `suite`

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
mod scripts;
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
pub use self::inspection::{Findings, Inspection, RunEvidence};
pub use self::parser::{Definition, Package, Parser, Purpose};
pub use self::red_tests::RedTests;

/// The outline of a file, if its language has a built-in reader.
fn parse(path: &str, text: &str) -> Option<outline::Outline> {
    match testrig_files::extension(path) {
        "fs" | "fsx" => Some(fsharp::parse(path, text)),
        #[cfg(feature = "syntax-trees")]
        _ => syntax::parse(path, text),
        #[cfg(not(feature = "syntax-trees"))]
        _ => None,
    }
}
