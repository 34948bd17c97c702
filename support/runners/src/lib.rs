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
//! [`detect`] finds the command for a folder, and [`TestCommand`] runs it.
//!
//! # How a run goes
//!
//! A *tool* is a test program such as pytest or jest, and has an adapter in `tools`. A *launch* is
//! one start of the command line, and a *task* is what one launch is to do.
//!
//! 1. `command` looks for known tools in the line, and turns the request into tasks.
//! 2. `plan` has each tool's adapter edit the line and the environment for a task.
//! 3. `session` launches the line, and feeds its output to the adapters' readers.
//! 4. `results` emits what they read, and makes a problem of each expected test without a result.
//! 5. `session` makes sure that a launch which ended badly has a failure or a problem to show for it.
//!
//! Nothing here decides whether the run passed: [`Status::of`](testrig_model::Status::of) does,
//! from the events.
//!
//! To support another test program, add an adapter. `src/tools/mod.rs` lists the steps.

mod call;
mod command;
mod compilers;
mod context;
mod coverage;
pub mod detect;
mod imports;
mod option_names;
mod pattern;
mod plan;
mod probe;
#[cfg(any(test, fuzzing))]
mod replay;
mod reports;
mod requested;
mod results;
mod session;
mod setup;
mod shell;
mod tallies;
mod task;
mod tools;

pub use command::TestCommand;
pub use option_names::OptionNames;
#[cfg(fuzzing)]
#[doc(hidden)]
pub use replay::fuzz;
pub use shell::shell_command;
