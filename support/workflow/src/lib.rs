//! Finds the projects under a folder, runs their tests, and gives the results as one run.
//!
//! ```no_run
//! use testrig_model::{Run, RunRequest, Runner};
//! use testrig_workflow::{Orchestrator, Policy};
//!
//! let mut policy = Policy::default();
//! policy.retries = 2;
//! let orchestrator = Orchestrator::new("path/to/repository").policy(policy);
//! let mut run = Run::default();
//! orchestrator.run(&RunRequest::default(), &mut run);
//! for project in &run.projects {
//!     println!("{}: {}", project.runner.command, project.summary);
//! }
//! ```
//!
//! - An [`Orchestrator`] is a [`Runner`](testrig_model::Runner) for a whole repository. It reads
//!   the [`Config`], finds the [`Project`]s, and applies a [`Policy`].
//! - A [`Series`] is its runs one after the other, each of which knows what changed before it.
//!   With the default feature `watch`, `watch` says when to run.
//! - [`Parts`] are its suites one by one, and [`Declarations`] the tests in one file's syntax.
//! - A [`Merge`] reads other programs' reports. [`CoverageRules`] gate its coverage, or a run's.
//! - [`BranchChanges`] are what a branch has done to the tests.
//!
//! # How a run goes
//!
//! A *suite* is the tests that one runner runs in one folder. A *wrapper* is a suite whose command
//! runs others, as `make test` may. The modules take a request in this order:
//!
//! 1. `projects` finds the suites, and gives each a runner: a `TestCommand` of `testrig-runners`,
//!    or that of a [`ProjectKind`](testrig_model::ProjectKind).
//! 2. `policy` wraps the rest in retries, or in a stop at the first failure.
//! 3. `route` makes a request for each suite, and a problem of what no suite can do.
//! 4. `schedule` launches the suites side by side.
//! 5. `ledger` passes their events on, and makes a problem of each suite that did not run.
//!
//! The caller collects the events in a [`Run`](testrig_model::Run), whose
//! [`status`](testrig_model::Run::status) says whether it passed.

mod branch_changes;
mod config;
mod declarations;
mod diff;
mod failures;
mod git;
mod impact;
mod ledger;
mod merge;
mod orchestrator;
mod parts;
mod policy;
mod projects;
mod root;
mod route;
mod saves;
mod schedule;
mod series;
mod shards;
mod slow;
mod suite;
mod translate;
#[cfg(feature = "watch")]
mod watch;

pub use branch_changes::BranchChanges;
pub use config::{Config, ConfigError};
pub use declarations::Declarations;
pub use git::GitError;
pub use merge::{CoverageRules, JudgedCoverage, Keep, Merge, MergeRequest, Merged, command_hints};
pub use orchestrator::Orchestrator;
pub use parts::{Part, Parts};
pub use policy::Policy;
pub use projects::{Project, Projects};
pub use root::{find_root, pattern_from_root, project_folder, root_and_places};
pub use saves::Saves;
pub use series::Series;
pub use shards::balance;
pub use testrig_runners::OptionNames;
#[cfg(feature = "watch")]
pub use watch::{WatchError, is_source, watch};
