//! Names the tests that take long: once while they still run, and again when they end.

use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use testrig_model::{Event, EventSink, RunRequest, Runner, TestResult};

/// How often the tests under way are looked at.
const TICK: Duration = Duration::from_millis(200);
/// A runner that is this many events ahead of their reader waits for it.
const BACKLOG: usize = 256;
/// Past this many, a whole suite is slow, and more names would not help.
const MAX_NAMED: usize = 20;

/// A runner whose tests are timed against `limit`.
pub(crate) struct Timed<'a> {
    pub(crate) runner: &'a dyn Runner,
    pub(crate) limit: Duration,
}

struct SlowTests {
    limit: Duration,
    /// When each test under way began, by its id.
    under_way: HashMap<String, Duration>,
    named_running: usize,
    named_finished: usize,
}

impl Runner for Timed<'_> {
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        let clock = request.cancel.stopwatch();
        let mut slow = SlowTests {
            limit: self.limit,
            under_way: HashMap::new(),
            named_running: 0,
            named_finished: 0,
        };
        let mut last_look = Duration::ZERO;
        let (sender, receiver) = mpsc::sync_channel(BACKLOG);
        // A slow test sends nothing, so the runner gets a thread and this one keeps the time.
        std::thread::scope(|scope| {
            scope.spawn(move || self.runner.run(request, &mut |event| drop(sender.send(event))));
            // Moved here so that it closes if `events` panics, and the runner does not wait for ever.
            let receiver = receiver;
            loop {
                match receiver.recv_timeout(TICK) {
                    Ok(event) => slow.pass_on(event, clock.elapsed(), events),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                let now = clock.elapsed();
                if now >= last_look + TICK {
                    last_look = now;
                    slow.name_those_still_running(now, events);
                }
            }
        });
    }

    fn can_select(&self) -> bool {
        self.runner.can_select()
    }
}

impl SlowTests {
    fn pass_on(&mut self, event: Event, now: Duration, events: &mut dyn EventSink) {
        match &event {
            Event::TestStarted { id, .. } => {
                self.under_way.insert(id.clone(), now);
            }
            Event::TestFinished(test) => {
                self.under_way.remove(&test.id);
                self.warn_if_slow(test, events);
            }
            _ => {}
        }
        events.emit(event);
    }

    fn warn_if_slow(&mut self, test: &TestResult, events: &mut dyn EventSink) {
        if let Some(time) = test.duration
            && time > self.limit
            && self.named_finished < MAX_NAMED
        {
            self.named_finished += 1;
            let seconds = time.as_secs_f64();
            events
                .emit(Event::warning(format!("{} is slow: it took {seconds:.1} s", test.label())));
        }
    }

    fn name_those_still_running(&mut self, now: Duration, events: &mut dyn EventSink) {
        let limit = self.limit;
        for (id, began) in self.under_way.extract_if(|_, began| now - *began > limit) {
            if self.named_running < MAX_NAMED {
                self.named_running += 1;
                events.emit(Event::TestSlow { id, seconds: (now - began).as_secs() });
            }
        }
    }
}
