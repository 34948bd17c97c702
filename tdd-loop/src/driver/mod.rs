//! Drives a loop: one cycle per call, with its state on disk in between.
//!
//! [`Loop`] holds the settings. A call finds the loop's folder ([`home`]), takes its lock, and runs
//! one [`step`]: load the [`state`], run the tests, ask the guard, judge, and save. The other ways
//! in are built on that: [`fixer`] repeats it, [`hook`] answers an agent with it, and [`approval`]
//! lets a person overrule it.

mod approval;
mod baseline;
mod closing;
mod cycle;
mod error;
mod fixer;
mod head;
mod home;
mod hook;
mod init;
mod log;
mod project_files;
mod state;
mod step;
mod stored;
mod text;

use std::num::NonZeroU32;
use std::path::PathBuf;
use std::time::Duration;

use testrig_guard::Guard;
use testrig_model::{Event, EventSink, Problem, Run, RunRequest, Runner};
use testrig_workflow::project_folder;

pub use self::closing::{ClosingReport, Round};
pub use self::cycle::Cycle;
pub use self::error::LoopError;
pub use self::fixer::Progress;
use self::home::Home;
pub use self::hook::{Agent, HookInput, HookReply};
pub use self::init::InstalledFile;
use self::state::State;
use self::step::Step;
use crate::caller::Caller;
use crate::{Config, Limits};

/// The test-fix loop of one project.
///
/// What is not set here comes from the project's `testrig.toml`, or else has its default.
#[derive(Clone, Debug)]
pub struct Loop {
    project: PathBuf,
    state_file: Option<PathBuf>,
    session: Option<String>,
    max_cycles: Option<u32>,
    stuck_threshold: Option<u32>,
    tail_lines: Option<usize>,
    fix_timeout: Option<Duration>,
    hook_time_limit: Option<Duration>,
    guard: Guard,
    reset: bool,
    /// See [`Step::may_resume`].
    may_resume: bool,
    caller: Caller,
}

impl Loop {
    /// The loop of the project in this folder. Its state lives in git's own folder, or, outside a
    /// repository, in the user's.
    pub fn new(project: impl Into<PathBuf>) -> Self {
        Self {
            project: project.into(),
            state_file: None,
            session: None,
            max_cycles: None,
            stuck_threshold: None,
            tail_lines: None,
            fix_timeout: None,
            hook_time_limit: None,
            guard: Guard::default(),
            reset: false,
            may_resume: false,
            caller: Caller::default(),
        }
    }

    /// Keeps the state in this file instead.
    #[must_use]
    pub fn state_file(self, path: Option<PathBuf>) -> Self {
        Self { state_file: path, ..self }
    }

    /// Sets [`Limits::max_cycles`].
    #[must_use]
    pub fn max_cycles(self, count: Option<NonZeroU32>) -> Self {
        Self { max_cycles: count.map(u32::from), ..self }
    }

    /// Sets [`Limits::stuck_threshold`].
    #[must_use]
    pub fn stuck_threshold(self, count: Option<NonZeroU32>) -> Self {
        Self { stuck_threshold: count.map(u32::from), ..self }
    }

    /// Makes a cycle's report end with this many of the last lines of output. Without it, the
    /// report has only the output that adds something to its list of failures.
    #[must_use]
    pub fn tail_lines(self, count: Option<usize>) -> Self {
        Self { tail_lines: count, ..self }
    }

    /// How long a [fixer](Self::run_with_fixer) may take each time: 30 minutes by default.
    #[must_use]
    pub fn fix_timeout(self, limit: Option<Duration>) -> Self {
        Self { fix_timeout: limit, ..self }
    }

    /// How long the agent waits for a [hook](Self::stop_hook), if not as long as it does by
    /// default.
    #[must_use]
    pub fn hook_time_limit(self, limit: Option<Duration>) -> Self {
        Self { hook_time_limit: limit, ..self }
    }

    /// Compares tests with this guard, which may have parsers for further languages.
    #[must_use]
    pub fn guard(self, guard: Guard) -> Self {
        Self { guard, ..self }
    }

    /// Makes a cycle forget the state first, and so begin a new loop.
    #[must_use]
    pub fn reset(self, reset: bool) -> Self {
        Self { reset, ..self }
    }

    /// Makes its hints name the flags of `testrig loop`, in place of this crate's methods.
    #[must_use]
    pub fn with_flag_hints(self) -> Self {
        Self { caller: Caller::CommandLine, ..self }
    }

    /// An error of this loop as a [`Problem`], with a hint that heeds
    /// [`with_flag_hints`](Self::with_flag_hints).
    pub fn problem(&self, error: LoopError) -> Problem {
        error.into_problem(self.caller)
    }
    /// Runs the tests once and judges the result. Other calls of the same loop wait their turn.
    ///
    /// This does not fail: if the state cannot be kept, the verdict is SETUP_ERROR.
    pub fn cycle(
        &self,
        runner: &dyn Runner,
        request: &RunRequest,
        events: &mut dyn EventSink,
    ) -> Cycle {
        let mut attempt = || -> Result<Cycle, LoopError> {
            let home = self.home()?;
            let _lock = home.lock(&request.cancel, events)?;
            Ok(self.cycle_in(&home, runner, request, events))
        };
        attempt().unwrap_or_else(|error| {
            Cycle::void(Run::default(), self.problem(error), Limits::default())
        })
    }

    fn home(&self) -> Result<Home, LoopError> {
        Home::new(
            &project_folder(&self.project)?,
            self.state_file.as_deref(),
            self.session.as_deref(),
        )
    }

    /// The caller holds the lock.
    fn cycle_in(
        &self,
        home: &Home,
        runner: &dyn Runner,
        request: &RunRequest,
        events: &mut dyn EventSink,
    ) -> Cycle {
        let mut run = Run::default();
        let mut limits = Limits::default();
        let mut attempt = || -> Result<Cycle, LoopError> {
            let config = Config::load(&home.project).map_err(Problem::from)?;
            if let Some(count) = self.max_cycles.or(config.max_cycles.map(u32::from)) {
                limits.max_cycles = count;
            }
            if let Some(count) = self.stuck_threshold.or(config.stuck_threshold.map(u32::from)) {
                limits.stuck_threshold = count;
            }
            if self.reset
                && let Some(warning) = State::reset(home)?
            {
                events.emit(Event::warning(&warning));
                run.record(Event::warning(warning));
            }
            let step = Step {
                home,
                guard: self.guard.clone().cancel(&request.cancel),
                limits,
                tail_lines: self.tail_lines.or(config.tail_lines),
                may_resume: self.may_resume,
                caller: self.caller,
                request,
            };
            step.run(runner, &mut run, events)
        };
        attempt().unwrap_or_else(|error| Cycle::void(run, self.problem(error), limits))
    }
}
