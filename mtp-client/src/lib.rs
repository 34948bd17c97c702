//! Lists, runs, debugs and covers .NET tests, on Microsoft.Testing.Platform and on VSTest.
//!
//! ```no_run
//! use mtp_client::{Client, Event, RunRequest};
//!
//! # async fn example() {
//! let mut request = RunRequest::default();
//! request.selection.filters.push("Calc.Sums".into());
//! let mut show = |event| match event {
//!     Event::TestFinished(test) => println!("{:?} {}", test.outcome, test.label()),
//!     Event::Problem(problem) => println!("error: {}", problem.message),
//!     _ => {}
//! };
//! Client::new(["Calc.slnx"]).run_tests(&request, &mut show).await;
//! # }
//! ```
//!
//! - A [`Client`] builds solutions and projects, asks MSBuild which platform each uses, and talks
//!   to their modules. [`Options`] says how.
//! - [`Client::build`] gives a [`Workspace`], which lists and runs without building again.
//! - A [`RunRequest`] says what to run. Its [`Selection`] names tests by ids that are made from
//!   assembly, namespace, class and method, so they outlive a build. An id followed by a result's
//!   `case` is one data row. A filter may be an expression of `dotnet test`, such as `Category!=Slow`.
//! - [`Event`]s carry the results as they happen. A [`Run`] collects them and gives the [`Status`].
//! - A [`Debugger`] drives a DAP adapter from a terminal; an editor attaches its own to the
//!   [`DebugTarget`].
//!
//! It needs the .NET SDK, and no .NET code of its own. It is tested on Linux with SDK 10, and with
//! xUnit, MSTest, NUnit and TUnit in C# and F#.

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
pub use options::{Options, Route};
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
