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
//! A [`Run`] holds one [`TestResult`] for each test or data row, and a [`Problem`] for each failure
//! outside a test. Its [`status`](Run::status) weighs both. A [`Coverage`] holds each source file's
//! lines, branches and methods:
//!
//! ```
//! let xml = r#"<coverage><sources><source>C:\src</source></sources><packages>
//!   <class name="Sums" filename="Calc\Sums.cs">
//!     <lines><line number="3" hits="2"/><line number="4" hits="0"/></lines>
//!   </class>
//! </packages></coverage>"#;
//! let coverage = trx_reader::read_coverage(xml.as_bytes())?;
//! assert_eq!(coverage.summary().lines().to_string(), "50.0%");
//! assert!(coverage.files().map(|file| &file.path).eq(["C:/src/Calc/Sums.cs"]));
//! # Ok::<(), trx_reader::Error>(())
//! ```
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
pub use testrig_model as model;
pub use testrig_model::{
    Attempt, Coverage, CoverageSummary, Event, EventSink, FileCoverage, LineCoverage, Location,
    MethodCoverage, NamedBy, Outcome, Problem, ProblemKind, Ratio, Reason, Run, Status, Summary,
    TestResult,
};
