//! Reads TRX, JUnit and Cobertura reports as their many producers really write them.
//!
//! ```
//! let trx = r#"<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">
//!   <Results><UnitTestResult testName="Calc.Sums.Adds" outcome="Passed"/></Results>
//!   <ResultSummary outcome="Aborted"/>
//! </TestRun>"#;
//! let run = trx_reader::read_tests(trx.as_bytes())?;
//! assert_eq!(run.summary().passed, 1);
//! // Every recorded test passed, but the run did not finish.
//! assert_eq!(run.status(), trx_reader::Status::Failed);
//! # Ok::<(), trx_reader::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Read one report, whatever its format | [`read_tests`], [`read_coverage`]; [`detect`] names the format |
//! | Read one format, whole or as a stream | `read` and `Reader` in [`trx`], [`junit`] and [`cobertura`] |
//! | Find, read and merge many | `files::Reports`, with the default feature `files` |
//!
//! Every reader takes any [`BufRead`](std::io::BufRead) in UTF-8, UTF-16 or a declared legacy
//! encoding. Figures come from a report's body, never its header. A DOCTYPE is skipped, so nothing
//! is fetched or expanded. A report that is empty, cut off or of another format is an [`Error`],
//! never an empty success. The [`limits`] are far above real use.

pub mod cobertura;
mod entry;
mod error;
#[cfg(feature = "files")]
pub mod files;
mod format;
mod json;
pub mod junit;
pub mod limits;
mod names;
mod numbers;
mod properties;
pub mod trx;
mod xml;

pub use error::{Error, ErrorKind};
pub use format::{Format, detect, read_coverage, read_tests, test_events};
pub use testrig_model::{
    Attempt, Coverage, CoverageSummary, Event, EventSink, FileCoverage, LineCoverage, Location,
    MethodCoverage, NamedBy, Outcome, Problem, ProblemKind, Ratio, Reason, Run, Status, Summary,
    TestResult,
};
