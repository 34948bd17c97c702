//! What follows from changed files, for any runner: a rerun, and the coverage of changed lines.
//!
//! ```no_run
//! use testrig_model::Cancel;
//!
//! testrig_workflow::watch(".".as_ref(), &Cancel::default(), |_cancel| println!("run the tests"))?;
//! # Ok::<(), testrig_workflow::WatchError>(())
//! ```

mod changed_lines;
mod watch;

pub use changed_lines::{ChangedLines, GitError};
pub use watch::{WatchError, watch};
