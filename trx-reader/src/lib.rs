//! Reads test and coverage reports as their many producers really write them.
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
//! | Read results in one format, whole or as a stream | `read` and `Reader` in [`trx`], [`junit`], [`nunit`], [`xunit`] and [`ctrf`] |
//! | Read coverage in one format, likewise | The same in [`cobertura`], [`lcov`], [`jacoco`], [`go`], [`opencover`] and [`clover`] |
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
//! Every reader takes any [`BufRead`](std::io::BufRead) in UTF-8, in UTF-16 with a byte-order mark,
//! or in the encoding that its XML declares. Figures come from a report's body, never its header.
//! A DOCTYPE is skipped, so nothing is fetched or expanded. A report that is empty, cut off or of
//! another format is an [`Error`], never an empty success. The [`limits`] are far above real use.

// Some of what a report says matters only to the merge of many.
#![cfg_attr(not(feature = "files"), allow(dead_code))]

pub mod clover;
pub mod cobertura;
pub mod ctrf;
mod detect;
mod dotnet;
mod entry;
mod error;
#[cfg(feature = "files")]
pub mod files;
mod format;
pub mod go;
mod input;
pub mod jacoco;
mod json;
pub mod junit;
pub mod lcov;
pub mod limits;
mod listing;
mod mark;
mod names;
mod numbers;
pub mod nunit;
pub mod opencover;
mod paths;
mod properties;
mod read;
mod record;
pub mod trx;
mod xml;
pub mod xunit;

pub use detect::detect;
pub use error::{Error, ErrorKind};
pub use format::Format;
pub use read::{read_coverage, read_tests, test_events};
pub use testrig_model as model;
pub use testrig_model::{
    Attempt, Coverage, CoverageSummary, Event, EventSink, FileCoverage, LineCoverage, Location,
    MethodCoverage, NamedBy, Outcome, Problem, ProblemKind, Ratio, Reason, Run, Status, Summary,
    TestResult,
};
