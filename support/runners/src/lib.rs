//! Runs a project's own test command, and turns what its runner reports into events.
//!
//! ```no_run
//! use testrig_model::{Run, RunInfo, RunRequest, Runner};
//! use testrig_runners::TestCommand;
//!
//! let command = TestCommand::new("/src/shop", RunInfo::new("command", "pytest -x", "the caller"));
//! let mut run = Run::default();
//! command.run(&RunRequest::default(), &mut run);
//! println!("{}", run.summary());
//! ```

mod call;
mod command;
mod compilers;
pub mod detect;
mod launch;
mod pattern;
mod plan;
mod reports;
mod results;
mod session;
mod setup;
mod tallies;
mod tools;
mod workspace;

pub use command::TestCommand;
pub use launch::shell_command;
