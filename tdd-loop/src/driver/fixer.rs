//! Runs a whole loop, with a command that fixes the code between cycles.

use testrig_model::{Event, Problem, ProblemKind, RunRequest, Runner};
use testrig_process::{Ending, Job, Lines};
use testrig_runners::shell_command;

use super::{Cycle, Loop};
use crate::Verdict;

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
    /// its standard input. Its exit code does not matter, unless it could not be started.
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
            driver.reset = false;
            progress(Progress::Red(&cycle));
            if let Err(problem) = self.fix(fixer, &cycle, request, &mut progress) {
                return Cycle::void(cycle.run, problem, cycle.limits);
            }
        }
    }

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
        let mut last = String::new();
        let mut show = |line: &str| {
            line.clone_into(&mut last);
            progress(Progress::FixerOutput(&super::text::defused(line)));
        };
        let finished =
            job.cancel(&request.cancel).run_blocking(|bytes| lines.push(bytes, &mut show));
        lines.finish(show);
        let cause = match finished {
            Ok(finished) if finished.ending != Ending::Exited => {
                return Err(Problem::new(ProblemKind::Cancelled, "the fixer was cancelled"));
            }
            Ok(finished) if matches!(finished.code, 126 | 127) => last,
            Ok(finished) => {
                let warning = (finished.code != 0)
                    .then(|| format!("the fixer exited with code {}", finished.code));
                warning
                    .into_iter()
                    .for_each(|message| progress(Progress::Event(Event::warning(message))));
                return Ok(());
            }
            Err(error) => error.to_string(),
        };
        Err(Problem::new(ProblemKind::Setup, format!("the fixer could not start: {cause}"))
            .with_hint("correct --fix-cmd"))
    }
}
