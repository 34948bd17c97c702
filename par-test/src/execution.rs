//! Running tests, each on a machine of its own.

use std::cell::Cell;
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;
use std::time::Instant;

use par_engine::{Counts, Report, RunOptions};
use testrig_model::{
    Event, EventSink, Outcome, Problem, ProblemKind, Reason, RunRequest, TestResult, text,
};

use crate::discovery::{Kind, Test};
use crate::failure::Tally;
use crate::handle::{AssertionResult, provide_test};
use crate::reporting::Paths;
use crate::runner::Options;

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
    doubt: Option<&'static str>,
    counts: Counts,
}

impl Execution<'_> {
    /// Gives the counts of all tests together.
    pub(crate) fn run_all(&self, tests: &[Test<'_>], events: &mut dyn EventSink) -> Counts {
        let jobs =
            self.request.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        let (next, mut counts, mut finished) = (AtomicUsize::new(0), Counts::default(), 0);
        let mut doubts = Vec::new();
        thread::scope(|scope| {
            // No test starts before the last result was seen, so that a stop at a failure is prompt.
            let (sender, progress) = mpsc::sync_channel(0);
            for sender in std::iter::repeat_n(sender, jobs.min(tests.len())) {
                let next = &next;
                let work = move || {
                    while self.request.cancel.reason().is_none()
                        && let Some(test) = tests.get(next.fetch_add(1, Ordering::Relaxed))
                        && sender.send(Progress::Started(test.listed.id.clone())).is_ok()
                        && self.request.cancel.reason().is_none()
                        && sender.send(Progress::Finished(Box::new(self.run_guarded(test)))).is_ok()
                    {
                    }
                };
                // Tests that no thread could take are accounted for below.
                _ = thread::Builder::new().spawn_scoped(scope, work);
            }
            for step in progress {
                match step {
                    Progress::Started(id) => events.emit(Event::TestStarted { id }),
                    Progress::Finished(test) => {
                        counts.add(&test.counts);
                        finished += usize::from(test.result.reason != Some(Reason::Cancelled));
                        doubts.extend(test.doubt.map(|it| format!("{} {it}", test.result.id)));
                        events.emit(test.result.into());
                    }
                }
            }
        });
        doubts.sort();
        doubts.into_iter().for_each(|doubt| events.emit(Event::warning(doubt)));
        if finished < tests.len() {
            let kind = if self.request.cancel.reason().is_some() {
                ProblemKind::Cancelled
            } else {
                ProblemKind::Crash
            };
            let message = format!(
                "the run was stopped with {} left",
                text::counted(tests.len() - finished, "test")
            );
            events.emit(Problem::new(kind, message).into());
        }
        counts
    }

    /// A fault of the engine fails one test, and not the run.
    fn run_guarded(&self, test: &Test<'_>) -> Finished {
        catch_unwind(AssertUnwindSafe(|| self.run_repeated(test))).unwrap_or_else(|_| {
            let mut result = test.listed.clone().into_result(Outcome::Failed);
            result.reason = Some(Reason::Crashed);
            result.message = Some("the Par engine failed; this is a bug in par-engine".into());
            Finished { result, doubt: None, counts: Counts::default() }
        })
    }

    /// Stops at the first schedule that fails.
    fn run_repeated(&self, test: &Test<'_>) -> Finished {
        let (start, mut counts) = (Instant::now(), Counts::default());
        let (mut seed, mut left) = (self.options.seed, self.options.repeat.get());
        loop {
            let (tally, report, has_ended) = self.run_once(test, seed);
            counts.add(&report.counts);
            left -= 1;
            let has_passed = !tally.has_failures() && report.fault.is_none();
            if has_passed && left > 0 {
                seed = seed.wrapping_add(1);
                continue;
            }
            let doubt = match (has_ended, test.kind, tally.assertions) {
                _ if !has_passed => None,
                (false, ..) => Some("did not reach its end: it waits for a leaked value"),
                (_, Kind::Test, 0) => Some("made no assertion"),
                _ => None,
            };
            let mut result = test.listed.clone().into_result(Outcome::Passed);
            if !has_passed {
                let is_seeded = seed != 0 || self.options.repeat.get() > 1;
                tally.fail(
                    &mut result,
                    report.fault.as_ref(),
                    is_seeded.then_some(seed),
                    self.paths,
                );
            }
            (result.output, result.duration) =
                (text::non_blank(&report.output), Some(start.elapsed()));
            return Finished { result, doubt, counts };
        }
    }

    /// The flag says whether the test gave its `!`.
    fn run_once(&self, test: &Test<'_>, seed: u64) -> (Tally, Report, bool) {
        let (sender, receiver) = mpsc::channel();
        let inbox = Arc::new(Mutex::new((receiver, Tally::default())));
        let (cancel, shared) = (self.request.cancel.clone(), inbox.clone());
        let mut options = RunOptions::default();
        (options.timeout, options.memory_limit, options.seed) =
            (self.request.timeout, self.options.memory_limit, seed);
        // Results are taken as the test goes, or one that asserts without end would fill the memory.
        options.cancel = Some(Arc::new(move || {
            collect(&shared, |_| ());
            cancel.reason().is_some()
        }));
        let (kind, has_ended) = (test.kind, Rc::new(Cell::new(false)));
        let end = has_ended.clone();
        let report = test.definition.run(&kind.wanted_type(), &options, |mut handle| async move {
            if kind == Kind::Test {
                provide_test(handle.send(), sender);
            }
            handle.continue_().await.map(|()| end.set(true))
        });
        (collect(&inbox, std::mem::take), report, has_ended.get())
    }
}

fn collect<T>(
    inbox: &Mutex<(Receiver<AssertionResult>, Tally)>,
    then: impl FnOnce(&mut Tally) -> T,
) -> T {
    let (receiver, tally) = &mut *inbox.lock().unwrap_or_else(PoisonError::into_inner);
    receiver.try_iter().for_each(|result| tally.add(result));
    then(tally)
}
