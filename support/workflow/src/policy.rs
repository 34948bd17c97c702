//! Retries, an early stop and warnings of slow tests, around any runner.

use std::collections::{BTreeMap, HashSet};
use std::time::{Duration, Instant};

use testrig_model::{
    Account, Attempt, CancelReason, Event, EventSink, Outcome, ProblemKind, Reason, RunRequest,
    Runner, Selection, Status, TestResult,
};

const MAX_SLOW_WARNINGS: usize = 20;

/// What to do about tests that fail or take long.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Policy {
    /// How often to run a failed test again, if the runner [can select](Runner::can_select). One
    /// that then passes is [flaky](Reason::Flaky), and keeps its failed attempts.
    pub retries: u32,
    /// Stops at the first failure. With retries, no failure is certain so early, and this is off.
    pub fail_fast: bool,
    /// Warns of each test that takes longer.
    pub slow_after: Option<Duration>,
}

impl Policy {
    /// Runs the tests under this policy.
    pub fn run(&self, runner: &dyn Runner, request: &RunRequest, events: &mut dyn EventSink) {
        let (mut account, mut slow, mut exit) = (Account::default(), 0, None);
        let started = Instant::now();
        let mut emit = |event: Event| {
            account.note(&event);
            match &event {
                Event::TestFinished(test) => {
                    if let Some(time) = test.duration.filter(|it| {
                        self.slow_after.is_some_and(|limit| *it > limit) && slow < MAX_SLOW_WARNINGS
                    }) {
                        slow += 1;
                        events.emit(Event::warning(format!(
                            "{} is slow: it took {:.1} s",
                            test.label(),
                            time.as_secs_f64()
                        )));
                    }
                }
                // Several tries count as one run.
                Event::ProcessExited(own) if self.retries > 0 && runner.can_select() => {
                    exit.get_or_insert_with(|| own.clone());
                    return;
                }
                _ => {}
            }
            events.emit(event);
        };
        request.selection.shard.clone().into_iter().for_each(|shard| emit(Event::Shard(shard)));
        match self.retries {
            1.. if runner.can_select() => with_retries(runner, request, self.retries, &mut emit),
            _ if self.fail_fast => until_failure(runner, request, &mut emit),
            _ => runner.run(request, &mut emit),
        }
        if let Some(mut exit) = exit {
            exit.code = Status::of(&account).exit_code().into();
            exit.duration = Some(started.elapsed());
            events.emit(Event::ProcessExited(exit));
        }
    }
}

fn until_failure(runner: &dyn Runner, request: &RunRequest, emit: &mut dyn FnMut(Event)) {
    let (mut own, mut has_stopped) = (request.clone(), false);
    own.cancel = request.cancel.child();
    runner.run(&own, &mut |event| match event {
        Event::Problem(problem) if has_stopped && problem.kind == ProblemKind::Cancelled => {}
        Event::TestFinished(mut test) if has_stopped && test.reason == Some(Reason::Cancelled) => {
            (test.outcome, test.message) =
                (Outcome::Skipped, Some("it was stopped at another test's failure".into()));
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

fn with_retries(
    runner: &dyn Runner,
    request: &RunRequest,
    retries: u32,
    emit: &mut dyn FnMut(Event),
) {
    // Rows may share a label, and then they stand or fall together.
    let mut failed: BTreeMap<String, Vec<TestResult>> = BTreeMap::new();
    runner.run(request, &mut |event| match event {
        Event::TestFinished(test) if test.outcome == Outcome::Failed => {
            failed.entry(test.label()).or_default().push(*test)
        }
        event => emit(event),
    });
    for _ in 0..retries {
        if failed.is_empty() || request.cancel.reason().is_some() {
            break;
        }
        let mut again = request.clone();
        (again.pattern, again.selection, again.changed, again.coverage, again.log) =
            (None, Selection::default(), None, false, None);
        again.selection.ids = failed.values().flatten().map(|test| test.id.clone()).collect();
        let (mut latest, mut turned) = (BTreeMap::<String, TestResult>::new(), HashSet::new());
        runner.run(&again, &mut |event| match event {
            Event::TestFinished(test) if failed.contains_key(&test.label()) => {
                let worst = latest.entry(test.label()).or_insert_with(|| (*test).clone());
                if test.outcome > worst.outcome {
                    *worst = *test;
                }
            }
            Event::TestFinished(test)
                if test.outcome == Outcome::Failed && turned.insert(test.label()) =>
            {
                emit(Event::warning(format!(
                    "{} is flaky: it failed only when another of its rows was retried",
                    test.label()
                )));
            }
            Event::TestFinished(_) | Event::RunStarted(_) => {}
            event => emit(event),
        });
        for (label, mut result) in
            latest.into_iter().filter(|(_, it)| it.outcome != Outcome::Skipped)
        {
            let mut rows = failed.remove(&label).unwrap_or_default();
            result.reason =
                if result.outcome == Outcome::Passed { Some(Reason::Flaky) } else { result.reason };
            rows.iter_mut().for_each(|row| *row = after(row, result.clone()));
            match result.outcome {
                Outcome::Passed => rows.into_iter().for_each(|row| emit(row.into())),
                _ => drop(failed.insert(label, rows)),
            }
        }
    }
    failed.into_values().flatten().for_each(|test| emit(test.into()));
}

/// `later`, with `earlier` among its attempts.
fn after(earlier: &TestResult, mut later: TestResult) -> TestResult {
    let mut attempt = Attempt::default();
    (attempt.message, attempt.stack_trace) = (earlier.message.clone(), earlier.stack_trace.clone());
    later.attempts.splice(..0, earlier.attempts.iter().cloned().chain([attempt]));
    later
}
