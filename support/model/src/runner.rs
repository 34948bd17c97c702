//! The one way to start tests: a [`Runner`] takes a [`RunRequest`] and emits events.
//!
//! Implement it only for an engine that runs tests without a command line, as .NET's and Par's do.
//! A test program such as pytest or jest needs no `Runner`: it gets an adapter in `testrig-runners`.

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use crate::{Cancel, Event, EventSink, Problem, ProblemKind, Selection};

/// Runs a project's tests.
///
/// Each capability is declared on its own. A caller that asks for more than a runner declares gets
/// a problem from the orchestrator, and never a run that quietly does something else.
pub trait Runner: Send + Sync {
    /// Runs the tests once, and returns when every process that it started has ended.
    ///
    /// A run does not fail: whatever goes wrong is an [`Event::Problem`].
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink);

    /// Gives an [`Event::TestListed`] for each selected test, if it [can](Self::can_list).
    fn list(&self, _request: &RunRequest, events: &mut dyn EventSink) {
        let problem = Problem::new(ProblemKind::Setup, "this runner cannot list its tests");
        events.emit(Event::Problem(problem));
    }

    /// Whether it heeds all of [`RunRequest::selection`]. Every runner heeds the
    /// [`filter`](Selection::filter) in it.
    fn can_select(&self) -> bool {
        false
    }

    /// Whether it can [`list`](Self::list) its tests without running them. By default, a runner
    /// that can select can.
    fn can_list(&self) -> bool {
        self.can_select()
    }

    /// Whether it heeds [`RunRequest::coverage`].
    fn can_cover(&self) -> bool {
        false
    }

    /// Whether it knows which tests [`RunRequest::changed`] can affect.
    fn can_follow_changes(&self) -> bool {
        false
    }

    /// Whether it heeds [`RunRequest::debug`], so that a debugger can attach to its tests.
    fn can_debug(&self) -> bool {
        false
    }

    /// The files and folders that its last run was built from, where it knows. A watch adds them.
    fn inputs(&self) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// What to run, and within which limits.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunRequest {
    /// Which tests to run; by default, all.
    pub selection: Selection,
    /// Absolute paths. A runner that knows which tests they can affect leaves out the others.
    pub changed: Option<Vec<PathBuf>>,
    /// The ids of tests to start early, where the runner has a say in the order.
    pub first: BTreeSet<String>,
    /// Whether to collect coverage, for a runner that [can](Runner::can_cover).
    pub coverage: bool,
    /// How many projects, modules or tests may run at once. The default is the number of processors.
    pub jobs: Option<NonZeroUsize>,
    /// Whether results that passed keep what their tests printed, where the runner has it.
    pub keep_output: bool,
    /// Whether to give what builds and test processes print, as [`Event::Output`].
    pub stream_output: bool,
    /// Makes the orchestrator give each listed test its range, from sources whose paths start here.
    pub ranges_from: Option<PathBuf>,
    /// Whether the tests wait for a debugger, for a runner that [can](Runner::can_debug).
    pub debug: bool,
    /// The time limit for each test process.
    pub timeout: Option<Duration>,
    /// A file to write all output to.
    pub log: Option<PathBuf>,
    /// Stops the run when raised.
    pub cancel: Cancel,
}
