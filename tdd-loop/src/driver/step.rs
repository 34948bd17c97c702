//! One cycle, from the stored state to the stored state: run the tests, ask the guard, judge, and
//! keep what was red.
//!
//! The guard is asked after the run, so that it sees the files that the results came from. What is
//! newly red is captured after the verdict, and so is guarded from the next cycle on.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::SystemTime;

use testrig_guard::{Findings, Guard, RedRun, RunEvidence, Severity};
use testrig_model::{Event, EventSink, NamedBy, Outcome, ProblemKind, Run, RunRequest, Runner};

use super::baseline::Baseline;
use super::cycle::Tail;
use super::home::Home;
use super::project_files::ProjectFiles;
use super::state::{self, Passed, State};
use super::{ClosingReport, Cycle, LoopError, Round, head, log, stored};
use crate::caller::Caller;
use crate::fingerprint::Noise;
use crate::fingerprint::place::SourceLines;
use crate::observation::{Context, RunState};
use crate::{Limits, Observation, Review, Verdict, judge};

const DEFAULT_TAIL_LINES: usize = 100;

pub(super) struct Step<'a> {
    pub(super) home: &'a Home,
    pub(super) guard: Guard,
    pub(super) limits: Limits,
    pub(super) tail_lines: Option<usize>,
    /// A loop that has stopped gets its full count again once a file has changed.
    pub(super) may_resume: bool,
    pub(super) caller: Caller,
    pub(super) request: &'a RunRequest,
}

impl Step<'_> {
    /// Fills `run` as the tests report, so that it is there even if the state cannot be saved.
    pub(super) fn run(
        &self,
        runner: &dyn Runner,
        run: &mut Run,
        events: &mut dyn EventSink,
    ) -> Result<Cycle, LoopError> {
        let home = self.home;
        let mut emit = |event: Event| {
            events.emit(event.clone());
            run.record(event);
        };
        let (head, git_error) = match head::head(&home.project) {
            Ok(head) => (head, None),
            Err(error) => (None, Some(error.to_string())),
        };
        let (mut state, warnings) = State::load(home, head.as_deref())?;
        for message in warnings {
            emit(Event::warning(message));
        }
        let other_baseline = self.find_baselines(&mut state, head.as_deref())?;

        let mut request = self.request.clone();
        let next_cycle = state.history.cycles.saturating_add(1);
        let log = request.log.get_or_insert_with(|| home.log(next_cycle)).clone();
        let started = SystemTime::now();
        runner.run(&request, &mut emit);
        if let Some(problem) =
            run.problems.iter().find(|problem| problem.kind == ProblemKind::Cancelled)
        {
            return Err(problem.clone().into());
        }

        let files = ProjectFiles::after_run(home, started);
        let mut changed_files = Vec::new();
        if !state.rounds.is_empty() {
            changed_files = files.changes(home).unwrap_or_default();
        }
        let has_stopped = state.rounds.last().is_some_and(|last| last.decision.reason.is_some());
        if self.may_resume && has_stopped && !changed_files.is_empty() {
            state.history.restart_count();
        }
        let noise = Noise::new(&home.project, jiff::Timestamp::now().as_second());
        let mut seen = self.observe(run, &log, &noise);
        files.inspect(&self.guard, |inspection| inspection.upgrade(&mut state.red_tests));
        let own_baseline = state.baseline.take();
        self.ask_guard(&mut seen, run, &mut state, &files, own_baseline.as_ref())?;
        if let Some(baseline) = &other_baseline {
            self.ask_guard(&mut seen, run, &mut state, &files, Some(baseline))?;
        }
        if let Some(cause) = git_error
            && seen.state != RunState::Red
        {
            seen.review.push(unreadable_baseline(cause));
        }

        let decision = judge(&state.history, &seen, self.limits);
        state.history.record(&seen, &decision);
        if seen.state == RunState::Red {
            let red =
                RedRun { run, key_of: &|test| noise.key(test), has_pattern: seen.has_pattern };
            files.inspect(&self.guard, |inspection| inspection.capture(&mut state.red_tests, &red));
        }
        state.baseline = own_baseline;
        if state.baseline.is_none() && self.goes_on_after(decision.verdict) {
            // Nothing earlier is known, so the files of this first cycle have to do.
            let is_output = |path: &str| files.listing.is_by_product(path);
            let baseline = Baseline::of_files(&files.disk, None, is_output);
            state.baseline = Some(Baseline { is_late: true, ..baseline });
        }
        note_passes(&mut state.passed, run, &seen.selection);

        let cycle = Cycle {
            decision,
            limits: self.limits,
            test_command: self.test_command(run),
            signature: seen.signature,
            changed_files,
            tail: self.tail(run, &log),
            log: log.exists().then_some(log),
            run: std::mem::take(run),
        };
        match self.store(state, &cycle, &files) {
            Ok(()) => Ok(cycle),
            Err(error) => {
                *run = cycle.run;
                Err(error)
            }
        }
    }

    /// Whether a later call will need what this one saw. A conversation outlasts its loops.
    fn goes_on_after(&self, verdict: Verdict) -> bool {
        self.home.is_conversation || !matches!(verdict, Verdict::Green | Verdict::SetupError)
    }

    fn test_command(&self, run: &Run) -> String {
        match (&run.runner, self.pattern()) {
            (Some(runner), Some(pattern)) => format!("{} {pattern}", runner.command),
            (Some(runner), None) => runner.command.clone(),
            (None, _) => String::new(),
        }
    }
    fn pattern(&self) -> Option<&str> {
        self.request.selection.filter()
    }

    /// Gives the state a baseline if there is one from before now. Returns that of the command
    /// line's loop, if a conversation must heed that too because tests were found missing from it.
    fn find_baselines(
        &self,
        state: &mut State,
        head: Option<&str>,
    ) -> Result<Option<Baseline>, LoopError> {
        let command_line =
            self.home.command_line().map(|home| State::load(&home, head)).transpose()?;
        let is_tampered = command_line.as_ref().is_some_and(|(other, _)| other.is_tampered());
        let other = command_line.and_then(|(other, _)| other.baseline);
        if state.baseline.is_none() {
            state.baseline = match other.clone() {
                Some(baseline) => Some(baseline),
                None => state::first_baseline(self.home, head)?,
            };
        }
        Ok(other.filter(|other| is_tampered && Some(other) != state.baseline.as_ref()))
    }

    fn observe(&self, run: &Run, log: &Path, noise: &Noise) -> Observation {
        let project = &self.home.project;
        let of_log = || {
            let lines = log::both_ends(log);
            noise.of_output(lines.iter().map(String::as_str))
                + &SourceLines::new(project).of_output(&lines)
        };
        let output = log.exists().then_some(&of_log as &dyn Fn() -> String);
        let source = Some(SourceLines::new(project));
        let context = Context { noise, source, pattern: self.pattern(), output };
        let mut seen = Observation::in_context(run, context);
        seen.caller = self.caller;
        seen
    }

    /// Adds to `seen` what was done to the tests.
    fn ask_guard(
        &self,
        seen: &mut Observation,
        run: &Run,
        state: &mut State,
        files: &ProjectFiles,
        baseline: Option<&Baseline>,
    ) -> Result<(), LoopError> {
        // While the suite is red the baseline cannot change the verdict, so it is not read.
        let may_pass =
            seen.claims_success || matches!(seen.state, RunState::Green | RunState::NoTests);
        let none = BTreeMap::new();
        let passed_before =
            if state.passed.selection == seen.selection { &state.passed.tests } else { &none };
        let has_pattern = seen.has_pattern;
        let evidence =
            RunEvidence { run: Some(run), has_pattern, passed_before, earned: &state.earned };
        let (findings, git_error) = files.inspect_against(&self.guard, baseline, |inspection| {
            if baseline.is_some() && may_pass {
                inspection.check_all(&state.red_tests, evidence)
            } else {
                inspection.check_red(&state.red_tests, Some(run))
            }
        });
        let Findings { changes, excused, earned, .. } = findings?;

        // Against a second baseline, much is found again.
        let stopped: HashSet<String> =
            seen.tampering.iter().map(|found| found.test.clone()).collect();
        let reviewed: HashSet<String> =
            seen.review.iter().map(|found| found.test.clone()).collect();
        for change in changes.into_iter().filter(|change| !stopped.contains(&change.test)) {
            if change.severity == Severity::Stop {
                seen.tampering.push(change.into());
            } else if !reviewed.contains(&change.test) {
                seen.review.push(Review { test: change.test, detail: change.detail });
            }
        }
        if let Some(cause) = git_error {
            seen.review.push(unreadable_baseline(cause));
        }
        seen.excused.extend(excused);
        if seen.tampering.is_empty() {
            state.earned.extend(earned);
        }
        Ok(())
    }

    /// The log's end is of use only for a failure that no named test describes.
    fn tail(&self, run: &Run, log: &Path) -> Tail {
        let limit = self.tail_lines.unwrap_or(DEFAULT_TAIL_LINES);
        let is_asked_for = self.tail_lines.is_some();
        let is_unexplained = |kind| {
            matches!(kind, ProblemKind::RunFailed | ProblemKind::Crash | ProblemKind::TimedOut)
        };
        let is_needed = run.failures().any(|test| test.named_by != NamedBy::Source)
            || (run.failures().next().is_none()
                && run.problems.iter().any(|problem| is_unexplained(problem.kind)));
        let lines = if is_asked_for || is_needed { log::tail(log, limit) } else { Vec::new() };
        Tail { lines, limit, is_asked_for }
    }

    /// The state goes first: the rest only describes it, and is written again by the next cycle.
    fn store(
        &self,
        mut state: State,
        cycle: &Cycle,
        files: &ProjectFiles,
    ) -> Result<(), LoopError> {
        let home = self.home;
        state.rounds.push(Round::of(cycle));
        let report = ClosingReport::new(state.rounds.clone(), cycle, &home.state);
        match cycle.decision.verdict {
            Verdict::SetupError => {}
            Verdict::Green => {
                state.end(home)?;
                // Its red tests have passed too, and its baseline must not outlive the work.
                if let Some(command_line) = home.command_line() {
                    stored::remove(&command_line.state)?;
                }
            }
            _ => state.save(home)?,
        }
        if self.goes_on_after(cycle.decision.verdict) {
            files.save_listing(home)?;
        }
        report.save(&home.folder)
    }
}

fn unreadable_baseline(cause: String) -> Review {
    let detail =
        format!("git could not give it, so a test that was lost may have been missed: {cause}");
    Review { test: "the baseline".into(), detail }
}

/// Remembers which tests passed, so that the guard can miss one that later has no result.
fn note_passes(passed: &mut Passed, run: &Run, selection: &str) {
    if passed.selection != selection {
        *passed = Passed { selection: selection.to_owned(), tests: BTreeMap::new() };
    }
    for test in &run.tests {
        if test.outcome == Outcome::Passed && test.named_by == NamedBy::Source {
            passed.tests.entry(test.full_id()).or_insert_with(|| test.name.clone());
        }
    }
}
