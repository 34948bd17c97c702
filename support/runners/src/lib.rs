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
//!
//! A run goes through these steps:
//!
//! 1. `command` surveys the line for known runners, and turns the request into tasks.
//! 2. `plan` has each runner's adapter in `tools` edit the line and the environment for a task.
//! 3. `session` runs the line, and feeds its output to the adapters' readers.
//! 4. `results` takes what they read, and keeps the account of the tests that were expected.
//!
//! [`detect`] finds the command for a folder.

mod call;
mod command;
mod compilers;
mod coverage;
pub mod detect;
mod imports;
mod launch;
mod pattern;
mod plan;
mod probe;
#[cfg(any(test, fuzzing))]
mod replay;
mod reports;
mod results;
mod session;
mod setup;
mod tallies;
mod task;
mod tools;
mod wanted;
mod workspace;

pub use command::TestCommand;
pub use launch::shell_command;
#[cfg(fuzzing)]
#[doc(hidden)]
pub use replay::fuzz;
