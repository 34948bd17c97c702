//! Shows test results and coverage on a terminal, and writes them as reports.
//!
//! ```
//! use testrig_model::{Outcome, Run, TestResult};
//! use testrig_render::{Format, Report};
//!
//! let run = Run::from_iter([TestResult::new(["calc"], "adds <b>", Outcome::Passed).into()]);
//! let mut xml = Vec::new();
//! Format::Junit.write(&Report::of_tests(&run), &mut xml)?;
//! assert!(String::from_utf8_lossy(&xml).contains(r#"<testcase name="adds &lt;b&gt;""#));
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! A [`Report`] says what to show, a [`Format`] writes it, and a [`Destination`] puts that in a
//! file. In every format, names and messages stay text.

mod format;
mod github;
#[cfg(feature = "html")]
mod html;
pub mod json;
mod lcov;
mod markdown;
mod report;
pub mod terminal;
mod xml;

pub use format::{Destination, DestinationError, Format};
pub use report::Report;
