//! Retries, an early stop and warnings of slow tests, around any runner.
//!
//! Each stands between the runner and the caller's sink, and rewrites the events so that they still
//! read as one run with one result for each test.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use testrig_model::{
    Account, Attempt, CancelReason, Event, EventSink, Outcome, ProblemKind, ProjectResult, Reason,
    RunRequest, Runner, Selection, Status, TestResult,
};

use crate::slow::Timed;

/// What to do about tests that fail or take long.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Policy {
    /// How often to run a failed test again, if the runner [can select](Runner::can_select). One
    /// that then passes is [flaky](Reason::Flaky), and keeps its failed attempts.
    pub retries: u32,
    /// Stops at the first failure. With retries, no failure is certain so early, and this is off.
    pub fail_fast: bool,
    /// Names each test that takes longer: while it runs, and in a warning when it ends.
    pub slow_after: Option<Duration>,
}

impl Policy {
    /// Runs the tests under this policy.
    pub fn run(&self, runner: &dyn Runner, request: &RunRequest, events: &mut dyn EventSink) {
        let timed = self.slow_after.map(|limit| Timed { runner, limit });
        let runner = timed.as_ref().map_or(runner, |timed| timed);
        let retries = if runner.can_select() { self.retries } else { 0 };
        let stopwatch = request.cancel.stopwatch();
        let mut account = Account::default();
        let mut first_exit = None;
        let mut emit = |event: Event| {
            // Several tries count as one run, whose exit comes after the last.
            if let Event::ProcessExited(exit) = &event
                && retries > 0
            {
                first_exit.get_or_insert_with(|| exit.clone());
                return;
            }
            account.note(&event);
            events.emit(event);
        };
        if let Some(shard) = &request.selection.shard {
            emit(Event::Shard(shard.clone()));
        }
        if retries > 0 {
            with_retries(runner, request, retries, &mut emit);
        } else if self.fail_fast {
            until_failure(runner, request, &mut emit);
        } else {
            runner.run(request, &mut emit);
        }
        // The first try's code would fail a run whose tests all passed in the end.
        if let Some(mut exit) = first_exit {
            exit.code = Status::of(&account).exit_code().into();
            exit.duration = Some(stopwatch.elapsed());
            events.emit(Event::ProcessExited(exit));
        }
    }
}

/// Cancels the run at its first failed result. What that cancellation cuts short is no failure.
fn until_failure(runner: &dyn Runner, request: &RunRequest, emit: &mut dyn FnMut(Event)) {
    let mut own = request.clone();
    own.cancel = request.cancel.child();
    let mut has_stopped = false;
    runner.run(&own, &mut |event| match event {
        Event::Problem(problem) if has_stopped && problem.kind == ProblemKind::Cancelled => {}
        Event::TestFinished(mut test) if has_stopped && test.reason == Some(Reason::Cancelled) => {
            test.outcome = Outcome::Skipped;
            test.message = Some("it was stopped at another test's failure".into());
            emit(Event::TestFinished(test));
        }
        Event::TestFinished(test) if test.outcome == Outcome::Failed && !has_stopped => {
            has_stopped = true;
            own.cancel.cancel(CancelReason::Superseded);
            emit(Event::TestFinished(test));
            emit(Event::warning("stopped at the first failure, so other tests may not have run"));
        }
        event => emit(event),
    });
}

/// Failed results by their label. Rows may share one, and then they stand or fall together.
type Failed = BTreeMap<String, Vec<TestResult>>;

/// Holds each failure back until its last try, so that every test has one result.
fn with_retries(
    runner: &dyn Runner,
    request: &RunRequest,
    retries: u32,
    emit: &mut dyn FnMut(Event),
) {
    let mut failed = Failed::new();
    let mut project_results: Vec<Box<ProjectResult>> = Vec::new();
    let mut projects_with_problems = HashSet::new();
    let mut emit_noting = |event: Event| {
        if let Event::Problem(problem) = &event {
            projects_with_problems.insert(problem.project.clone());
        }
        emit(event);
    };
    runner.run(request, &mut |event| match event {
        Event::TestFinished(test) if test.outcome == Outcome::Failed => {
            failed.entry(test.label()).or_default().push(*test);
        }
        // It may yet pass.
        Event::TestFailing { .. } => {}
        Event::ProjectFinished(finished) => project_results.push(finished),
        event => emit_noting(event),
    });
    let mut recovered: Vec<Option<String>> = Vec::new();
    for _ in 0..retries {
        if failed.is_empty() || request.cancel.reason().is_some() {
            break;
        }
        for (label, result) in try_again(runner, request, &failed, &mut emit_noting) {
            let mut rows = failed.remove(&label).unwrap_or_default();
            for row in &mut rows {
                *row = with_attempt(row, result.clone());
            }
            if result.outcome == Outcome::Passed {
                recovered.extend(rows.iter().map(|row| row.project.clone()));
                for row in rows {
                    emit_noting(row.into());
                }
            } else {
                failed.insert(label, rows);
            }
        }
    }
    for test in failed.into_values().flatten() {
        emit(test.into());
    }
    // A project's result was made from its first try.
    for project in recovered {
        if let Some(finished) = project_results
            .iter_mut()
            .find(|finished| finished.project == project && finished.summary.failed > 0)
        {
            finished.summary.failed -= 1;
            finished.summary.passed += 1;
            if finished.summary.failed == 0 && !projects_with_problems.contains(&project) {
                finished.status = Status::Passed;
            }
        }
    }
    for finished in project_results {
        emit(Event::ProjectFinished(finished));
    }
}

/// Runs the failed tests once more, and returns the worst new result of each label that ran.
fn try_again(
    runner: &dyn Runner,
    request: &RunRequest,
    failed: &Failed,
    emit: &mut dyn FnMut(Event),
) -> BTreeMap<String, TestResult> {
    let mut again = request.clone();
    again.changed = None;
    again.coverage = false;
    again.log = None;
    again.selection = Selection::default();
    again.selection.ids = failed.values().flatten().map(TestResult::full_id).collect();

    let mut latest: BTreeMap<String, TestResult> = BTreeMap::new();
    let mut newly_failed = HashSet::new();
    runner.run(&again, &mut |event| match event {
        Event::TestFinished(test) if failed.contains_key(&test.label()) => {
            let worst = latest.entry(test.label()).or_insert_with(|| (*test).clone());
            if test.outcome > worst.outcome {
                *worst = *test;
            }
        }
        Event::TestFinished(test)
            if test.outcome == Outcome::Failed && newly_failed.insert(test.label()) =>
        {
            let label = test.label();
            emit(Event::warning(format!(
                "{label} is flaky: it failed only when another of its rows was retried"
            )));
        }
        Event::TestFinished(_)
        | Event::TestFailing { .. }
        | Event::RunStarted(_)
        | Event::ProjectStarted { .. }
        | Event::ProjectFinished(_) => {}
        event => emit(event),
    });
    latest.retain(|_, result| result.outcome != Outcome::Skipped);
    for result in latest.values_mut().filter(|result| result.outcome == Outcome::Passed) {
        result.reason = Some(Reason::Flaky);
    }
    latest
}

/// `later`, with `earlier` among its attempts.
fn with_attempt(earlier: &TestResult, mut later: TestResult) -> TestResult {
    let mut attempt = Attempt::default();
    attempt.message.clone_from(&earlier.message);
    attempt.stack_trace.clone_from(&earlier.stack_trace);
    let mut attempts = earlier.attempts.clone();
    attempts.push(attempt);
    attempts.append(&mut later.attempts);
    later.attempts = attempts;
    later
}
