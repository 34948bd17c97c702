//! Ways to run tests that work with any runner.
//!
//! ```no_run
//! use testrig_model::Cancel;
//!
//! testrig_workflow::watch(".".as_ref(), &Cancel::default(), |_cancel| println!("run the tests"))?;
//! # Ok::<(), testrig_workflow::WatchError>(())
//! ```

mod watch;

pub use watch::{WatchError, watch};
