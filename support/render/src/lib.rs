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
//! file. In every format, names and messages stay text, also to a CI system that reads its log.

mod destination;
mod format;
mod github;
#[cfg(feature = "html")]
mod html;
mod inert;
pub mod json;
mod lcov;
mod mark;
mod markdown;
pub mod ndjson;
mod notes;
mod report;
pub mod terminal;
mod totals;
mod xml;

pub use destination::{Destination, DestinationError};
pub use format::Format;
pub use inert::Inert;
pub use notes::{Note, Notes};
pub use report::Report;
