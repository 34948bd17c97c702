//! Collects a merge's events into a run that holds no more results than will be shown.
//!
//! The others are only counted, so a summary of millions of tests takes little memory.

use std::collections::HashSet;

use testrig_model::{Event, EventSink, Outcome, Reason, Run, Summary, TestResult};

/// No summary shows more failed or flaky results than this, so further ones are only counted.
const MAX_SHOWN: usize = 2000;

/// Which results a merged run keeps. The others are counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keep {
    /// All of them.
    #[default]
    All,
    /// Those that a summary shows, and this many of the slowest. Every result is still an event.
    Summary {
        /// How many of the slowest.
        slowest: usize,
    },
    /// Those that a summary shows. The others are no events either, which is fastest.
    Failures,
}

pub(super) struct Collector<'a> {
    keep: Keep,
    watch: &'a mut dyn FnMut(&Event),
    run: Run,
    /// How many failed and how many flaky results have been kept to be shown.
    failed: usize,
    flaky: usize,
    /// Candidates for the slowest.
    slow: Vec<TestResult>,
    /// The problems and warnings so far. Reading a file for both kinds may give one twice.
    seen: HashSet<String>,
}

impl<'a> Collector<'a> {
    pub(super) fn new(keep: Keep, watch: &'a mut dyn FnMut(&Event)) -> Self {
        let run = Run::default();
        Self { keep, watch, run, failed: 0, flaky: 0, slow: Vec::new(), seen: HashSet::new() }
    }

    pub(super) fn count(&mut self, unlisted: Summary) {
        self.run.unlisted.add(unlisted);
    }

    pub(super) fn into_run(mut self) -> Run {
        self.run.tests.append(&mut self.slow);
        self.run
    }

    fn add_result(&mut self, test: TestResult) {
        let shown = if test.outcome == Outcome::Failed {
            Some(&mut self.failed)
        } else if test.reason == Some(Reason::Flaky) {
            Some(&mut self.flaky)
        } else {
            None
        };
        if let Some(count) = shown.filter(|count| **count < MAX_SHOWN) {
            *count += 1;
            self.run.tests.push(test);
            return;
        }
        match self.keep {
            Keep::All => self.run.tests.push(test),
            Keep::Summary { slowest } if slowest > 0 => self.add_slow(test, slowest),
            _ => self.run.unlisted.count(test.outcome),
        }
    }

    /// Thinning the candidates only when they have doubled keeps the cost per result constant.
    fn add_slow(&mut self, test: TestResult, wanted: usize) {
        self.slow.push(test);
        if self.slow.len() >= wanted.saturating_mul(2).max(64) {
            self.slow.sort_by_key(|test| std::cmp::Reverse(test.duration));
            for test in self.slow.drain(wanted..) {
                self.run.unlisted.count(test.outcome);
            }
        }
    }
}

impl EventSink for Collector<'_> {
    fn emit(&mut self, event: Event) {
        let text = match &event {
            Event::Problem(problem) => Some(format!("{problem:?}")),
            Event::Warning { message } => Some(message.clone()),
            _ => None,
        };
        let is_repeat = text.is_some_and(|text| !self.seen.insert(text));
        if is_repeat {
            return;
        }
        (self.watch)(&event);
        match event {
            Event::TestFinished(test) => self.add_result(*test),
            Event::Warning { message } => self.run.warnings.push(message),
            event => self.run.record(event),
        }
    }
}
