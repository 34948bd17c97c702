//! Runs the selected tests, and gives an event for each start and each result.
//!
//! Worker threads take tests from one list, and run each on a virtual machine of its own. They send
//! their progress to the calling thread, which alone emits events. A test that no worker finished
//! is a problem of the run.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use par_engine::{Counts, FaultKind, Report};
use testrig_model::{
    Event, EventSink, Outcome, Problem, ProblemKind, Reason, RunRequest, TestResult, text,
};

use crate::discovery::{Kind, Test};
use crate::failure::Tally;
use crate::handle::{AssertionResult, provide_test};
use crate::options::Options;
use crate::reporting::Paths;

pub(crate) struct Execution<'a> {
    pub(crate) request: &'a RunRequest,
    pub(crate) options: &'a Options,
    pub(crate) paths: &'a Paths,
}

enum Progress {
    Started(String),
    Finished(Box<Finished>),
}

struct Finished {
    result: TestResult,
    /// What is odd about a pass.
    warning: Option<&'static str>,
    counts: Counts,
}

/// One run of a test, under one schedule.
struct Attempt {
    tally: Tally,
    report: Report,
    /// Whether the test gave its `!`.
    has_ended: bool,
}

/// The assertions of a run, as far as they have been taken from their channel.
struct Inbox {
    results: Receiver<AssertionResult>,
    tally: Tally,
}

impl Execution<'_> {
    /// Gives the counts of all tests together.
    pub(crate) fn run_all(&self, tests: &[Test<'_>], events: &mut dyn EventSink) -> Counts {
        let jobs = match self.request.jobs {
            Some(jobs) => jobs.get(),
            None => thread::available_parallelism().map_or(1, NonZeroUsize::get),
        };
        let next = AtomicUsize::new(0);
        let mut counts = Counts::default();
        let mut finished = 0;
        let mut warnings = Vec::new();
        thread::scope(|scope| {
            // No test starts before the last result was seen, so that a stop at a failure is
            // prompt.
            let (sender, progress) = mpsc::sync_channel(0);
            for sender in std::iter::repeat_n(sender, jobs.min(tests.len())) {
                let next = &next;
                // Tests that no thread could take are accounted for below.
                _ = thread::Builder::new()
                    .spawn_scoped(scope, move || self.work(tests, next, &sender));
            }
            for step in progress {
                match step {
                    Progress::Started(id) => events.emit(Event::started(id, None, None)),
                    Progress::Finished(test) => {
                        counts.add(&test.counts);
                        if test.result.reason != Some(Reason::Cancelled) {
                            finished += 1;
                        }
                        if let Some(warning) = test.warning {
                            warnings.push(format!("{} {warning}", test.result.id));
                        }
                        events.emit(test.result.into());
                    }
                }
            }
        });
        warnings.sort();
        for warning in warnings {
            events.emit(Event::warning(warning));
        }
        if finished < tests.len() {
            let kind =
                if self.is_cancelled() { ProblemKind::Cancelled } else { ProblemKind::Crash };
            let left = text::counted(tests.len() - finished, "test");
            events.emit(Problem::new(kind, format!("the run was stopped with {left} left")).into());
        }
        counts
    }

    fn is_cancelled(&self) -> bool {
        self.request.cancel.reason().is_some()
    }

    /// Takes tests in turn, until there are none or nobody listens.
    fn work(&self, tests: &[Test<'_>], next: &AtomicUsize, progress: &SyncSender<Progress>) {
        while !self.is_cancelled() {
            let Some(test) = tests.get(next.fetch_add(1, Ordering::Relaxed)) else { return };
            // The send waits for the listener, which may have stopped the run meanwhile.
            if progress.send(Progress::Started(test.listed.id.clone())).is_err()
                || self.is_cancelled()
            {
                return;
            }
            let finished = Box::new(self.run_guarded(test));
            if progress.send(Progress::Finished(finished)).is_err() {
                return;
            }
        }
    }

    /// A fault of the engine fails one test, and not the run.
    fn run_guarded(&self, test: &Test<'_>) -> Finished {
        catch_unwind(AssertUnwindSafe(|| self.run_repeated(test))).unwrap_or_else(|_| {
            let mut result = test.listed.clone().into_result(Outcome::Failed);
            result.reason = Some(Reason::Crashed);
            result.message = Some("the Par engine failed; this is a bug in par-engine".into());
            Finished { result, warning: None, counts: Counts::default() }
        })
    }

    /// Stops at the first schedule that fails.
    fn run_repeated(&self, test: &Test<'_>) -> Finished {
        let stopwatch = self.request.cancel.stopwatch();
        let mut counts = Counts::default();
        let mut seed = self.options.seed;
        let mut attempt = self.run_once(test, seed);
        counts.add(&attempt.report.counts);
        for _ in 1..self.options.repeat.get() {
            if !attempt.has_passed() {
                break;
            }
            seed = seed.wrapping_add(1);
            attempt = self.run_once(test, seed);
            counts.add(&attempt.report.counts);
        }

        let mut result = test.listed.clone().into_result(Outcome::Passed);
        result.output = text::non_blank(&attempt.report.output);
        result.duration = Some(stopwatch.elapsed());
        if attempt.has_passed() {
            return Finished { result, warning: attempt.warning(test.kind), counts };
        }
        let is_seeded = seed != 0 || self.options.repeat.get() > 1;
        let fault = attempt.report.fault.as_ref();
        let reproduction = is_seeded.then(|| self.options.how_to_reproduce(seed));
        attempt.tally.fail(&mut result, fault, reproduction, self.paths);
        Finished { result, warning: None, counts }
    }

    fn run_once(&self, test: &Test<'_>, seed: u64) -> Attempt {
        let (sender, results) = mpsc::channel();
        let inbox = Arc::new(Mutex::new(Inbox { results, tally: Tally::default() }));
        let mut options = self.options.of_one_run();
        options.seed = seed;
        options.cancel = Some(Arc::new(self.supervisor(inbox.clone())));

        let kind = test.kind;
        let has_ended = Rc::new(Cell::new(false));
        let end = has_ended.clone();
        let mut report =
            test.definition.run(&kind.wanted_type(), &options, |mut handle| async move {
                if kind == Kind::Test {
                    provide_test(handle.send(), sender);
                }
                handle.continue_().await?;
                end.set(true);
                Ok(())
            });
        // To the engine, a stop by the supervisor is a cancellation, whatever its reason.
        if let Some(fault) = &mut report.fault
            && let Some(limit) = self.request.timeout
            && fault.kind == FaultKind::Cancelled
            && !self.is_cancelled()
        {
            fault.kind = FaultKind::TimedOut;
            fault.message = format!("timed out after {limit:?}");
        }

        let mut inbox = inbox.lock().unwrap_or_else(PoisonError::into_inner);
        inbox.collect();
        Attempt { tally: std::mem::take(&mut inbox.tally), report, has_ended: has_ended.get() }
    }

    /// What the engine asks now and then, to know whether to stop. The time limit is kept here,
    /// since the engine's own clock would go on while testrig is suspended.
    fn supervisor(&self, inbox: Arc<Mutex<Inbox>>) -> impl Fn() -> bool + Send + Sync + use<> {
        let cancel = self.request.cancel.clone();
        let stopwatch = cancel.stopwatch();
        let timeout = self.request.timeout;
        move || {
            // Results are taken as the test goes, or one that asserts without end would fill the
            // memory.
            inbox.lock().unwrap_or_else(PoisonError::into_inner).collect();
            cancel.reason().is_some() || timeout.is_some_and(|limit| stopwatch.elapsed() >= limit)
        }
    }
}

impl Attempt {
    fn has_passed(&self) -> bool {
        !self.tally.has_failures() && self.report.fault.is_none()
    }

    fn warning(&self, kind: Kind) -> Option<&'static str> {
        if !self.has_ended {
            return Some("did not reach its end: it waits for a leaked value");
        }
        if kind == Kind::Test && self.tally.assertions == 0 {
            return Some("made no assertion");
        }
        None
    }
}

impl Inbox {
    fn collect(&mut self) {
        for result in self.results.try_iter() {
            self.tally.add(result);
        }
    }
}
