//! One cycle, from the stored state to the stored state: run the tests, ask the guard, judge, and
//! keep what was red.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;
use std::time::SystemTime;

use testrig_files::{DiskTree, FileTree, Listing};
use testrig_guard::{Findings, Guard, Inspection, RedRun, Seen, Severity};
use testrig_model::{Event, EventSink, NamedBy, Outcome, ProblemKind, Run, RunRequest, Runner};

use super::baseline::Baseline;
use super::cycle::Tail;
use super::home::Home;
use super::state::{self, Passed, State};
use super::{ClosingReport, Cycle, LoopError, Round, head, log, stored};
use crate::fingerprint::Noise;
use crate::fingerprint::place::Places;
use crate::observation::{Colour, Context};
use crate::{Limits, Observation, Review, Verdict, judge};

const DEFAULT_TAIL_LINES: usize = 100;

pub(super) struct Step<'a> {
    pub(super) home: &'a Home,
    pub(super) guard: Guard,
    pub(super) limits: Limits,
    pub(super) tail_lines: Option<usize>,
    /// A loop that has stopped gets its full count again once a file has changed.
    pub(super) may_resume: bool,
    pub(super) request: &'a RunRequest,
}

/// The project's files just after a run.
pub(super) struct Files {
    pub(super) listing: Listing,
    pub(super) disk: DiskTree,
}

impl Files {
    pub(super) fn after_run(home: &Home, started: SystemTime) -> Self {
        let listing = Listing::take(&home.project, started, &home.state);
        Self { disk: listing.tree(&home.project), listing }
    }

    /// The files when no tests have just run, so that none is taken for their output.
    pub(super) fn at_rest(home: &Home) -> Self {
        const CENTURY: std::time::Duration = std::time::Duration::from_secs(100 * 365 * 24 * 3600);
        Self::after_run(home, SystemTime::now() + CENTURY)
    }

    pub(super) fn save_listing(&self, home: &Home) -> Result<(), LoopError> {
        let path = home.listing();
        stored::replace(&path, self.listing.to_text().as_bytes())
            .map_err(LoopError::file("write", &path))
    }

    /// The files that changed since the last call, if that is known.
    pub(super) fn changes(&self, home: &Home) -> Option<Vec<String>> {
        stored::read(&home.listing()).ok().map(|text| self.listing.changes_since(&text))
    }

    /// Asks the guard, against `baseline`. Also gives why that could not be read, if it could not.
    pub(super) fn inspect<T>(
        &self,
        guard: &Guard,
        baseline: Option<&Baseline>,
        ask: impl FnOnce(&Inspection<'_>) -> T,
    ) -> (T, Option<String>) {
        let tree = baseline.map(|baseline| baseline.tree(&self.disk));
        let answer = ask(&Inspection {
            guard,
            files: &self.disk,
            listing: &self.listing,
            baseline: tree.as_ref().map_or(&self.disk as &dyn FileTree, |tree| tree),
            knows_earlier_code: baseline.is_some_and(|baseline| !baseline.is_late),
        });
        (answer, tree.as_ref().and_then(|tree| tree.error()).map(ToString::to_string))
    }
}

impl Step<'_> {
    /// Fills `run` as the tests report, so that it is there even if the state cannot be saved.
    pub(super) fn take(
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
        warnings.into_iter().for_each(|message| emit(Event::warning(message)));
        let other_baseline = self.find_baselines(&mut state, head.as_deref())?;

        let mut request = self.request.clone();
        let next_cycle = state.history.cycles.saturating_add(1);
        let log = request.log.get_or_insert_with(|| home.log(next_cycle)).clone();
        let started = SystemTime::now();
        runner.run(&request, &mut emit);
        if let Some(problem) = run.problems.iter().find(|it| it.kind == ProblemKind::Cancelled) {
            return Err(problem.clone().into());
        }

        let files = Files::after_run(home, started);
        let changed_files = (!state.rounds.is_empty()).then(|| files.changes(home));
        let changed_files = changed_files.flatten().unwrap_or_default();
        let has_stopped = state.rounds.last().is_some_and(|last| last.decision.reason.is_some());
        if self.may_resume && has_stopped && !changed_files.is_empty() {
            state.history.restart_count();
        }
        let noise = Noise::new(&home.project, jiff::Timestamp::now().as_second());
        let mut seen = self.observe(run, &log, &noise);
        files.inspect(&self.guard, None, |at| at.upgrade(&mut state.red_tests));
        let own_baseline = state.baseline.take();
        for baseline in [own_baseline.as_ref()].into_iter().chain(other_baseline.as_ref().map(Some))
        {
            self.ask_guard(&mut seen, run, &mut state, &files, baseline)?;
        }
        seen.review
            .extend(git_error.filter(|_| seen.colour != Colour::Red).map(unreadable_baseline));

        let decision = judge(&state.history, &seen, self.limits);
        state.history.record(&seen, &decision);
        if seen.colour == Colour::Red {
            let red = RedRun {
                run,
                key_of: &|test| noise.key(test),
                has_pattern: self.pattern().is_some(),
            };
            files.inspect(&self.guard, None, |at| at.capture(&mut state.red_tests, &red));
        }
        let goes_on = home.is_conversation
            || !matches!(decision.verdict, Verdict::Green | Verdict::SetupError);
        state.baseline = own_baseline.or_else(|| {
            let is_output = |path: &str| files.listing.is_by_product(path);
            goes_on.then(|| Baseline {
                is_late: true,
                ..Baseline::of_files(&files.disk, None, is_output)
            })
        });
        note_passes(&mut state.passed, run, &seen.selection);

        let command = run.runner.as_ref().map(|runner| runner.command.as_str());
        let words: Vec<&str> = command.into_iter().chain(command.and(self.pattern())).collect();
        let cycle = Cycle {
            decision,
            limits: self.limits,
            test_command: words.join(" "),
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

    fn pattern(&self) -> Option<&str> {
        self.request.selection.pattern()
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
                + &Places::new(project).of_output(&lines)
        };
        let output = log.exists().then_some(&of_log as &dyn Fn() -> String);
        let places = Some(Places::new(project));
        Observation::in_context(run, Context { noise, places, pattern: self.pattern(), output })
    }

    /// Adds to `seen` what was done to the tests.
    fn ask_guard(
        &self,
        seen: &mut Observation,
        run: &Run,
        state: &mut State,
        files: &Files,
        baseline: Option<&Baseline>,
    ) -> Result<(), LoopError> {
        // While the suite is red the baseline cannot change the verdict, so it is not read.
        let may_pass =
            seen.claims_success || matches!(seen.colour, Colour::Green | Colour::NoTests);
        let none = BTreeMap::new();
        let passed_before =
            if state.passed.selection == seen.selection { &state.passed.tests } else { &none };
        let has_pattern = self.pattern().is_some();
        let so_far = Seen { run: Some(run), has_pattern, passed_before, earned: &state.earned };
        let (findings, error) = files.inspect(&self.guard, baseline, |at| match baseline {
            Some(_) if may_pass => at.check_all(&state.red_tests, so_far),
            _ => at.check_red(&state.red_tests, Some(run)),
        });
        let Findings { changes, excused, earned, .. } = findings?;

        // Against a second baseline, much is found again.
        let stopped: HashSet<String> = seen.tampering.iter().map(|it| it.test.clone()).collect();
        let reviewed: HashSet<String> = seen.review.iter().map(|it| it.test.clone()).collect();
        for change in changes.into_iter().filter(|change| !stopped.contains(&change.test)) {
            if change.severity == Severity::Stop {
                seen.tampering.push(change.into());
            } else if !reviewed.contains(&change.test) {
                seen.review.push(Review { test: change.test, detail: change.detail });
            }
        }
        seen.review.extend(error.map(unreadable_baseline));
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
                && run.problems.iter().any(|it| is_unexplained(it.kind)));
        let lines = if is_asked_for || is_needed { log::tail(log, limit) } else { Vec::new() };
        Tail { lines, limit, is_asked_for }
    }

    /// The state goes first: the rest only describes it, and is written again by the next cycle.
    fn store(&self, mut state: State, cycle: &Cycle, files: &Files) -> Result<(), LoopError> {
        let home = self.home;
        state.rounds.push(Round::of(cycle));
        let report = ClosingReport::new(state.rounds.clone(), cycle, &home.state);
        match cycle.decision.verdict {
            Verdict::SetupError => {}
            Verdict::Green => {
                state.end(home)?;
                // Its red tests have passed too, and its baseline must not outlive the work.
                home.command_line().map_or(Ok(()), |other| stored::remove(&other.state))?;
            }
            _ => state.save(home)?,
        }
        if home.is_conversation
            || !matches!(cycle.decision.verdict, Verdict::Green | Verdict::SetupError)
        {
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

fn note_passes(passed: &mut Passed, run: &Run, selection: &str) {
    if passed.selection != selection {
        *passed = Passed { selection: selection.to_owned(), tests: BTreeMap::new() };
    }
    for test in run
        .tests
        .iter()
        .filter(|it| it.outcome == Outcome::Passed && it.named_by == NamedBy::Source)
    {
        passed.tests.entry(test.full_id()).or_insert_with(|| test.name.clone());
    }
}
