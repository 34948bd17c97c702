//! Ways to run tests that work for any runner: on each save, with retries, after a git diff.
//!
//! ```no_run
//! use testrig_model::{Cancel, RunRequest, Runner};
//! use testrig_workflow::{Policy, Suite, watch};
//!
//! fn on_each_save(runner: &dyn Runner) -> Result<(), testrig_workflow::WatchError> {
//!     let (roots, mut policy) = ([".".into()], Policy::default());
//!     policy.retries = 2;
//!     let mut suite = Suite::new(runner, &roots, policy);
//!     watch(&|| roots.to_vec(), &Cancel::default(), |cancel, changed| {
//!         let mut request = RunRequest::default();
//!         request.cancel = cancel.clone();
//!         println!("{:?}", suite.run(&request, changed, &mut |_event| ()).status());
//!     })
//! }
//! ```
//!
//! A [`Suite`] remembers what failed and what changed between runs, and applies a [`Policy`].
//! [`watch`] says when to run. A [`Merge`] reads reports, and [`CoverageRules`] gate coverage.

mod config;
mod diff;
mod failures;
mod git;
mod merge;
mod policy;
mod suite;
mod watch;

pub use config::{Config, ConfigError};
use failures::LastFailures;
pub use git::GitError;
use git::changed_files;
pub use merge::{CoverageRules, JudgedCoverage, Keep, Merge, MergeRequest, Merged};
pub use policy::Policy;
pub use suite::Suite;
pub use watch::{WatchError, is_source, watch};
