//! Test results, the events that carry them, and the trait for things that run tests.
//!
//! This crate is plain data: it reads no file, starts no process and knows no language.
//!
//! # How a run becomes a status
//!
//! 1. A [`Runner`] takes a [`RunRequest`] and emits [`Event`]s: a [`TestResult`] for each test, and
//!    a [`Problem`] for whatever goes wrong outside one. A report reader emits the same events.
//! 2. The runner notes what it expects, such as each collected test, in an [`Account`]. What it has
//!    not seen by the end becomes a problem too, so a test cannot go missing quietly.
//! 3. A [`Run`] collects the events.
//! 4. [`Run::status`] calls [`Status::of`], the one place that decides. The status is
//!    [`Passed`](Status::Passed) only if a test passed, none failed, there is no problem, and the
//!    test command exited with 0. [`Status::exit_code`] is what the `testrig` command exits with.
//!
//! ```
//! use testrig_model::{Event, Outcome, Problem, ProblemKind, Run, Status, TestResult};
//!
//! let mut run = Run::default();
//! run.record(TestResult::new(["calc", "sums"], "adds", Outcome::Passed).into());
//! assert_eq!(run.status(), Status::Passed);
//!
//! run.record(Event::Problem(Problem::new(ProblemKind::Crash, "the test host died")));
//! assert_eq!(run.status(), Status::Failed);
//! ```
//!
//! The feature `schema` derives JSON Schemas for the types that are printed as JSON.

mod account;
mod cancel;
mod changes;
mod coverage;
mod coverage_changes;
mod debug;
mod declaration;
mod event;
mod gates;
mod keys;
mod listing;
mod merged_from;
mod problem;
mod project;
mod result;
mod run;
mod runner;
mod seconds;
mod selection;
mod shard;
pub mod text;

pub use account::{Account, Expected, Goal, Status};
pub use cancel::{Cancel, CancelReason, Stopwatch};
pub use changes::Changes;
pub use coverage::{Coverage, CoverageSummary, FileCoverage, LineCoverage, MethodCoverage, Ratio};
pub use coverage_changes::{CoverageChanges, FileChange};
pub use debug::{AttachConfiguration, DebugTarget};
pub use declaration::{Declaration, LineRange};
pub use event::{Event, EventSink, ProcessExit, RunInfo};
pub use gates::Gates;
pub use keys::Keys;
pub use listing::ListedTest;
pub use merged_from::{MergedFrom, MergedReport};
pub use problem::{Problem, ProblemKind};
pub use project::{ProjectKind, ProjectResult};
pub use result::{Attempt, Location, NamedBy, Outcome, Reason, TestResult};
pub use run::{Run, Summary};
pub use runner::{RunRequest, Runner};
pub use selection::Selection;
pub use shard::Shard;

/// The version of the JSON and NDJSON formats. Fields and variants may be added within a version.
pub const SCHEMA: u32 = 1;
