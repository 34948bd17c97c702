//! Runs a whole loop, with a command that fixes the code between cycles.

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use testrig_model::{Event, Problem, ProblemKind, RunRequest, Runner};
use testrig_process::{Ending, Job, Lines};
use testrig_runners::shell_command;

use super::{Cycle, Loop, LoopError, stored};
use crate::Verdict;
use crate::caller::Setting;

const DEFAULT_FIX_TIMEOUT: Duration = Duration::from_secs(30 * 60);

/// What happens during [`Loop::run_with_fixer`].
#[derive(Debug)]
#[non_exhaustive]
pub enum Progress<'a> {
    /// An event of a test run.
    Event(Event),
    /// A cycle was red, and the fixer is about to start.
    Red(&'a Cycle),
    /// A line that the fixer printed.
    FixerOutput(&'a str),
}

impl Loop {
    /// Runs cycles until the verdict is not CONTINUE, and returns the last.
    ///
    /// After each red cycle the bash line `fixer` runs in the project, with the cycle's report on
    /// its standard input. Its exit code does not matter, unless it could not be started. It is
    /// stopped after 30 minutes, or as [`fix_timeout`](Self::fix_timeout) says. Whatever it does to
    /// the loop's state, by calling the loop or resetting it, is undone.
    pub fn run_with_fixer(
        &self,
        fixer: &str,
        runner: &dyn Runner,
        request: &RunRequest,
        mut progress: impl FnMut(Progress<'_>),
    ) -> Cycle {
        let mut driver = self.clone();
        loop {
            let cycle =
                driver.cycle(runner, request, &mut |event| progress(Progress::Event(event)));
            if cycle.decision.verdict != Verdict::Continue {
                return cycle;
            }
            // Only the first cycle begins a new loop.
            driver.reset = false;
            progress(Progress::Red(&cycle));
            let fixed =
                self.keeping_state(request, || self.fix(fixer, &cycle, request, &mut progress));
            if let Err(error) = fixed {
                return Cycle::void(cycle.run, self.problem(error), cycle.limits);
            }
        }
    }

    /// Does `work`, and then puts the loop's files back as they were.
    fn keeping_state(
        &self,
        request: &RunRequest,
        work: impl FnOnce() -> Result<(), Problem>,
    ) -> Result<(), LoopError> {
        let home = self.home()?;
        let mut kept: Vec<(PathBuf, Option<Vec<u8>>)> = Vec::new();
        let mut paths = vec![home.state.clone(), home.listing(), home.latest_baseline()];
        paths.extend(home.shared());
        for path in paths {
            let content = match fs::read(&path) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => None,
                read => Some(read.map_err(LoopError::file("read", &path))?),
            };
            kept.push((path, content));
        }
        let outcome = work();
        let _lock = home.lock(&request.cancel, &mut |_| ())?;
        for (path, content) in kept {
            match content {
                Some(content) => {
                    stored::replace(&path, &content).map_err(LoopError::file("write", &path))?
                }
                None => stored::remove(&path)?,
            }
        }
        Ok(outcome?)
    }

    /// Runs the fixer once. It is an error only if the fixer could not start, or was cancelled.
    fn fix(
        &self,
        fixer: &str,
        cycle: &Cycle,
        request: &RunRequest,
        progress: &mut impl FnMut(Progress<'_>),
    ) -> Result<(), Problem> {
        let project = testrig_workflow::project_folder(&self.project)?;
        let job = Job::new(shell_command(fixer, &project)).input(cycle.to_string().into_bytes());
        let mut lines = Lines::default();
        let mut last_line = String::new();
        let mut show = |line: &str| {
            line.clone_into(&mut last_line);
            progress(Progress::FixerOutput(&super::text::escaped(line)));
        };
        let timeout = self.fix_timeout.unwrap_or(DEFAULT_FIX_TIMEOUT);
        let job = job.timeout(Some(timeout)).cancel(&request.cancel);
        let finished = job.run_blocking(|bytes| lines.push(bytes, &mut show));
        lines.finish(show);
        let cause = match finished {
            Ok(finished) if finished.ending == Ending::TimedOut => {
                let message = format!("the fixer was stopped after {} s", timeout.as_secs_f64());
                progress(Progress::Event(Event::warning(message)));
                return Ok(());
            }
            Ok(finished) if finished.ending != Ending::Exited => {
                return Err(Problem::new(ProblemKind::Cancelled, "the fixer was cancelled"));
            }
            // A shell has these codes for a program that it cannot run or find, and says why last.
            Ok(finished) if matches!(finished.code, 126 | 127) => last_line,
            Ok(finished) => {
                if finished.code != 0 {
                    let message = format!("the fixer exited with code {}", finished.code);
                    progress(Progress::Event(Event::warning(message)));
                }
                return Ok(());
            }
            Err(error) => error.to_string(),
        };
        Err(Problem::new(ProblemKind::Setup, format!("the fixer could not start: {cause}"))
            .with_hint(format!("correct {}", self.caller.name_of(Setting::Fixer))))
    }
}
