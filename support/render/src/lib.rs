//! Shows test results on a terminal and writes them as reports.
//!
//! ```
//! use testrig_model::{Outcome, Run, TestResult};
//!
//! let run = Run::from_iter([TestResult::new(["calc"], "adds", Outcome::Passed).into()]);
//! let mut json = Vec::new();
//! testrig_render::json::write_document(&testrig_render::json::Document::of(&run), &mut json)?;
//! assert!(json.starts_with(b"{\"schema\":1,\"success\":true,"));
//! # Ok::<(), std::io::Error>(())
//! ```

pub mod json;
pub mod terminal;
