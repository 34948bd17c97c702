//! Streaming readers for test reports.
//!
//! ```
//! let xml = r#"<testsuite name="calc">
//!   <testcase name="adds"><failure message="expected:&lt;5> but was:&lt;-1>"/></testcase>
//! </testsuite>"#;
//! let run = trx_reader::junit::read(xml.as_bytes())?;
//! assert_eq!(run.summary().failed, 1);
//! assert_eq!(run.tests[0].expected.as_deref(), Some("5"));
//! # Ok::<(), trx_reader::Error>(())
//! ```

mod error;
pub mod junit;
pub mod limits;
mod names;
mod numbers;
mod xml;

pub use error::{Error, ErrorKind};
pub use testrig_model::{
    Attempt, Event, Location, NamedBy, Outcome, Problem, ProblemKind, Reason, Run, Status, Summary,
    TestResult,
};
