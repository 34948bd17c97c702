//! Checks and runs programs in [Par](https://github.com/par-team/par-lang), a linear and concurrent
//! language, inside a Rust program. It matches Par at commit `7051cdf`.
//!
//! ```
//! use par_engine::{Program, RunOptions, Sources, Type};
//!
//! let sources = Sources::lone("Greet.par", "def Greet = [name: String] `Hello, ${name}!`");
//! let program = Program::compile(&sources)?;
//! let greet = program.definition("Greet").expect("it is defined above");
//!
//! let used_as = Type::function(Type::string(), Type::string());
//! let report = greet.run(&used_as, &RunOptions::default(), |mut handle| async move {
//!     handle.send().provide_string("Par");
//!     assert_eq!(handle.string().await?, "Hello, Par!");
//!     Ok(())
//! });
//! assert!(report.fault.is_none());
//! # Ok::<(), par_engine::Diagnostics>(())
//! ```
//!
//! [`Sources`] holds the text of a package. [`Program`] compiles it, or gives [`Diagnostics`].
//! Each [`Definition`] can be run within the limits of [`RunOptions`], while Rust code talks to it
//! through a [`Handle`], by a protocol that a [`Type`] states. A run ends in a [`Report`].
//!
//! No program overflows the stack or makes the engine panic; see [`limits`]. It is not a sandbox:
//! a program can use the file system through `@basic/Os`.
//!
//! The feature `url` brings in the `url` crate for `@core/Url`. Without it that module is still
//! checked, and a run that calls it ends with a fault.

// To read the source, start with `compile`, which has a map of the phases.
mod check;
mod code;
mod compile;
mod coverage;
mod diagnostic;
mod host;
pub mod limits;
mod lower;
mod native;
mod outline;
mod package;
mod program;
mod run;
mod source;
mod symbol;
mod syntax;
mod types;
mod vm;

pub use coverage::{Counts, FileCounts, LineCounts};
pub use diagnostic::{Diagnostic, Diagnostics};
pub use host::{Evidence, Handle, HandleError, Type, TypeError, Verdict};
pub use num_bigint::BigInt;
pub use outline::{Shape, WrittenDefinition, read_definitions};
pub use package::Sources;
pub use program::{Definition, Program};
pub use run::{Fault, FaultKind, Report, RunOptions, Streams};
pub use source::Place;

/// Parses a file and drops the tree, for the parser's fuzz target.
#[cfg(fuzzing)]
#[doc(hidden)]
pub fn parse_only(text: &str) -> bool {
    let sources = Sources::lone("Main.par", text);
    compile::on_deep_stack(|| package::Workspace::parse(&sources).errors.is_empty())
        .unwrap_or(false)
}
