//! Test results, the events that carry them, and the trait for things that run tests.
//!
//! A [`Runner`] or a report reader produces [`Event`]s. A [`Run`] collects them and says how the
//! run ended, as a [`Status`]: it is a success only if a test passed, nothing went wrong, and the
//! [`Account`] of what was expected balances. This crate reads no file and knows no language.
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
