//! Drives a loop: one cycle per call, with its state on disk in between.

mod closing;
mod cycle;
mod error;
mod fixer;
mod home;
mod hook;
mod log;
mod state;
mod step;
mod text;

use std::fs;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use testrig_model::{Cancel, EventSink, Problem, Run, RunRequest, Runner};

pub use self::closing::{ClosingReport, Round};
pub use self::cycle::Cycle;
pub use self::error::LoopError;
pub use self::fixer::Progress;
use self::home::Home;
pub use self::hook::{HookInput, HookReply};
use self::state::State;
use self::step::Step;
use crate::{Config, Limits, Tampering};
use testrig_files::Listing;
use testrig_guard::Sources;
use testrig_workflow::project_folder;

const DEFAULT_TAIL_LINES: usize = 100;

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
    reset: bool,
    may_resume: bool,
}

impl Loop {
    /// The loop of the project in this folder. Its state lives in git's own folder, or, outside a
    /// repository, in the user's.
    pub fn new(project: impl Into<PathBuf>) -> Self {
        let (state_file, session, max_cycles, stuck_threshold, tail_lines, reset, may_resume) =
            Default::default();
        Self {
            project: project.into(),
            state_file,
            session,
            max_cycles,
            stuck_threshold,
            tail_lines,
            reset,
            may_resume,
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

    /// How many of the last lines of output a cycle's report shows: 100 by default.
    #[must_use]
    pub fn tail_lines(self, count: Option<usize>) -> Self {
        Self { tail_lines: count, ..self }
    }

    /// Makes a cycle forget the state first, and so begin a new loop.
    #[must_use]
    pub fn reset(self, reset: bool) -> Self {
        Self { reset, ..self }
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
        let mut run = Run::default();
        let mut limits = Limits::default();
        let mut attempt = || -> Result<Cycle, LoopError> {
            let project = &project_folder(&self.project)?;
            let config = Config::load(project).map_err(Problem::from)?;
            limits.max_cycles =
                self.max_cycles.or(config.max_cycles.map(u32::from)).unwrap_or(limits.max_cycles);
            limits.stuck_threshold = self
                .stuck_threshold
                .or(config.stuck_threshold.map(u32::from))
                .unwrap_or(limits.stuck_threshold);
            let tail_lines = self.tail_lines.or(config.tail_lines).unwrap_or(DEFAULT_TAIL_LINES);
            let home = &Home::new(project, self.state_file.as_deref(), self.session.as_deref())?;
            let _lock = home.lock(&request.cancel, events)?;
            if self.reset {
                State::remove(home)?;
            }
            Step { project, home, limits, tail_lines, may_resume: self.may_resume, request }
                .take(runner, &mut run, events)
        };
        attempt().unwrap_or_else(|error| Cycle::void(run, error.into(), limits))
    }

    /// The closing report of the project's latest loop, or of the one with this state file.
    ///
    /// # Errors
    ///
    /// If the project's folder or the report cannot be read.
    pub fn status(&self) -> Result<Option<ClosingReport>, LoopError> {
        ClosingReport::load(&self.latest_home(&project_folder(&self.project)?)?.folder)
    }

    /// Approves the changes made so far to the red tests of that same loop, and returns them.
    /// `None` if no loop is under way.
    ///
    /// # Errors
    ///
    /// If the state cannot be read or saved.
    pub fn accept(&self) -> Result<Option<Vec<Tampering>>, LoopError> {
        let project = project_folder(&self.project)?;
        let home = self.latest_home(&project)?;
        let _lock = home.lock(&Cancel::default(), &mut |_| ())?;
        let (mut state, _) = State::load(&home)?;
        let Some(last) = state.rounds.last_mut() else { return Ok(None) };

        let listing = Listing::take(&project, SystemTime::now(), &home.state);
        let sources = Sources::new(&project, &listing);
        let changes = state.baseline.check(None, &sources).changes;
        let mut accepted: Vec<Tampering> = changes.into_iter().map(Tampering::from).collect();
        // Only a run shows that settings leave a test out.
        let of_last_run =
            last.decision.tampering.iter().filter(|change| !last.accepted.contains(&change.test));
        let of_last_run =
            of_last_run.filter(|change| accepted.iter().all(|found| found.test != change.test));
        accepted.extend(of_last_run.cloned().collect::<Vec<_>>());
        last.accepted.extend(accepted.iter().map(|found| found.test.clone()));
        state.history.reds.retain(|red| !last.accepted.contains(&red.key.id));
        state.baseline.renew(&sources);
        state.save(&home)?;
        if let Some(mut report) =
            ClosingReport::load(&home.folder)?.filter(|_| !accepted.is_empty())
        {
            report.rounds = state.rounds;
            report.next_step = "Run the loop again.".into();
            report.save(&home.folder)?;
        }
        Ok(Some(accepted))
    }

    /// A person asks after a hook's loop too, and does not know its conversation's id.
    fn latest_home(&self, project: &Path) -> Result<Home, LoopError> {
        let named = Home::new(project, self.state_file.as_deref(), None)?;
        let folders =
            fs::read_dir(home::loops_folder(project)).into_iter().flatten().filter_map(Result::ok);
        let written = |folder: &Path| {
            folder.join(closing::FILE_NAME).metadata().and_then(|metadata| metadata.modified()).ok()
        };
        let latest = folders.map(|entry| entry.path()).max_by_key(|folder| written(folder));
        let Some(folder) =
            latest.filter(|folder| self.state_file.is_none() && *folder != named.folder)
        else {
            return Ok(named);
        };
        Ok(match ClosingReport::load(&folder)? {
            Some(report) => Home { state: report.state_file, folder },
            None => named,
        })
    }
}
