//! The one way to start tests.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Cancel, EventSink, Selection};

/// Runs a project's tests.
pub trait Runner {
    /// Runs the tests once, and returns when every process that it started has ended.
    ///
    /// A run does not fail: whatever goes wrong is an [`Event::Problem`](crate::Event::Problem).
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink);

    /// Whether it can list its tests, and so heeds [`RunRequest::selection`].
    fn can_select(&self) -> bool {
        false
    }

    /// Gives an [`Event::TestListed`](crate::Event::TestListed) for each selected test, if it
    /// [can](Self::can_select).
    fn list(&self, _request: &RunRequest, _events: &mut dyn EventSink) {}

    /// The files and folders that its last run was built from, where it knows. A watch adds them.
    fn inputs(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// What to run, and within which limits.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunRequest {
    /// A test file, a test's id or part of its name, as literal text. `None` runs everything.
    pub pattern: Option<String>,
    /// The tests to run, for a runner that [can select](Runner::can_select).
    pub selection: Selection,
    /// Absolute paths. A runner that knows which tests they can affect leaves out the others.
    pub changed: Option<Vec<PathBuf>>,
    /// The ids of tests to start early, where the runner has a say in the order.
    pub first: BTreeSet<String>,
    /// Whether to collect coverage, for a runner that can.
    pub coverage: bool,
    /// How many modules or tests may run at once. The default is the number of processors.
    pub jobs: Option<NonZeroUsize>,
    /// The time limit for each test process.
    pub timeout: Option<Duration>,
    /// A file to write all output to.
    pub log: Option<PathBuf>,
    /// Stops the run when raised.
    pub cancel: Cancel,
}
