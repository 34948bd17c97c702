//! The one way to start tests.

use std::path::PathBuf;
use std::time::Duration;

use crate::{Cancel, EventSink};

/// Runs a project's tests.
pub trait Runner {
    /// Runs the tests once, and returns when every process that it started has ended.
    ///
    /// A run does not fail: whatever goes wrong is an [`Event::Problem`](crate::Event::Problem).
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink);
}

/// What to run, and within which limits.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunRequest {
    /// A test file, a test's id or part of its name, as literal text. `None` runs everything.
    pub pattern: Option<String>,
    /// The time limit for each test process.
    pub timeout: Option<Duration>,
    /// A file to write all output to.
    pub log: Option<PathBuf>,
    /// Stops the run when raised.
    pub cancel: Cancel,
}
