//! Lists, runs, debugs and covers .NET tests, on Microsoft.Testing.Platform and on VSTest.
//!
//! It needs the .NET SDK, and no .NET code of its own. It is tested on Linux with SDK 10, and with
//! xUnit, MSTest, NUnit and TUnit in C# and F#.
//!
//! # Running tests
//!
//! A [`Client`] finds the projects, builds what has changed, and runs each *module*: one test
//! project, built for one target framework. Results arrive as [`Event`]s while the tests run.
//!
//! ```no_run
//! use mtp_client::{Client, Event, RunRequest};
//!
//! # async fn example() {
//! let mut request = RunRequest::default();
//! request.selection.filter = Some("Category!=Slow".into());
//! let mut show = |event| match event {
//!     Event::TestFinished(test) => println!("{:?} {}", test.outcome, test.label()),
//!     Event::Problem(problem) => println!("error: {}", problem.message),
//!     _ => {}
//! };
//! Client::new(["Calc.slnx"]).run_tests(&request, &mut show).await;
//! # }
//! ```
//!
//! No call returns an error. A failed build, a crash and a time-out are each an
//! [`Event::Problem`], and a run that has one is no success.
//!
//! # Listing, and then running
//!
//! [`Client::build`] gives a [`Workspace`]: the projects, found and built once. It lists and runs
//! their tests any number of times, as an editor does. A [`Run`] collects the events of one call,
//! and gives its [`Status`].
//!
//! ```no_run
//! use mtp_client::{Client, Run, RunRequest, Status};
//!
//! # async fn example() -> Option<()> {
//! let mut request = RunRequest::default();
//! let mut build = Run::default();
//! let workspace = Client::new(["Calc.slnx"]).build(&request, &mut build).await?;
//!
//! let mut listing = Run::default();
//! workspace.list_tests(&request, &mut listing).await;
//!
//! request.selection.ids.insert(listing.listed.first()?.id.clone());
//! let mut run = Run::default();
//! workspace.run_tests(&request, &mut run).await;
//! assert_eq!(run.status(), Status::Passed);
//! # Some(())
//! # }
//! ```
//!
//! # Where to look
//!
//! | To | Use |
//! |---|---|
//! | Choose tests | [`Selection`]. An id is `Assembly::Namespace::Class::Method`, so it outlives a build. Followed by a result's `case`, it is one data row. A filter is text, or an expression of `dotnet test` |
//! | Collect coverage, limit the time, or cancel | [`RunRequest`] |
//! | Choose a configuration, a framework or run settings | [`Options`] |
//! | Debug | [`Client::debug_tests`], and attach to its [`DebugTarget`]; or [`Debugger`], in a terminal |
//! | See why a project is run as it is | [`Client::explain`] |
//! | Do without tokio | [`Client`] as a [`Runner`], which blocks |
//!
//! The feature `schema` derives a JSON Schema for [`Explanation`] and for the model's types.

mod build;
mod cache;
mod client;
mod context;
mod coverage;
mod debug;
mod debugger;
mod description;
mod documents;
mod ending;
mod events;
mod explain;
mod filter;
mod hang;
mod jit_profile;
mod kind;
mod ledger;
mod module;
mod names;
mod options;
mod protocol;
mod results;
mod roots;
mod route;
mod schedule;
mod sdk;
mod selector;
mod session;
mod solution;
mod traces;
mod update;
mod workspace;

pub use client::Client;
pub use debugger::Debugger;
pub use explain::Explanation;
pub use kind::DotnetProjects;
pub use module::Platform;
pub use options::{Options, Route, Terms};
#[cfg(fuzzing)]
#[doc(hidden)]
pub use protocol::replay::fuzz;
pub use roots::roots_and_places;
pub use testrig_model as model;
pub use testrig_model::{
    Cancel, CancelReason, Coverage, DebugTarget, Event, EventSink, FileCoverage, ListedTest,
    Location, Outcome, Problem, ProblemKind, Reason, Run, RunRequest, Runner, Selection, Shard,
    Status, Summary, TestResult,
};
pub use workspace::Workspace;
