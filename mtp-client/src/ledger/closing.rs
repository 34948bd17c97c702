//! The ledger's last step: a result for each selected test that got none, and the run's problems.
//!
//! | The test | After a [`Fault`] | After a launch that ended well |
//! |---|---|---|
//! | Had started | Fails, with the fault's reason | Fails |
//! | Had not, and was named by its id | Is skipped | Fails |
//! | Had not | Is skipped | Is skipped, with a warning: it is taken for an explicit test |
//!
//! A skip after a fault hides nothing, since the fault is a problem and fails the run.

use std::collections::BTreeMap;

use testrig_failure::stack;
use testrig_files::shown;
use testrig_model::text::counted;
use testrig_model::{ListedTest, Outcome, Problem, ProblemKind, Reason, TestResult};

use super::Ledger;
use crate::Terms;
use crate::ending::{Fault, Phase};
use crate::traces::Trace;

impl Ledger<'_> {
    /// The selected tests that have had no result.
    pub(crate) fn missing(&self) -> impl Iterator<Item = &ListedTest> {
        self.entries.iter().filter(|entry| self.is_missing(entry)).map(|entry| &entry.test)
    }

    /// Makes the test that a dying process names in its stack trace the only one under way. The
    /// news that it had started is often lost with the process, and tests beside it are not at fault.
    pub(crate) fn blame(&mut self, traces: &[Trace]) {
        let is_in_trace = |&index: &usize| {
            let entry = &self.entries[index];
            self.is_missing(entry) && Trace::of(&entry.test, traces).is_some()
        };
        // Rows share their method, so one that is known to have started comes first.
        let mut suspects = self.under_way.keys().copied().chain(0..self.entries.len());
        if let Some(index) = suspects.find(is_in_trace) {
            self.under_way = BTreeMap::from([(index, self.age)]);
        }
    }

    /// Gives each selected test that has no result the reason for that.
    pub(crate) fn account_for_missing(&mut self, fault: Option<&Fault>) {
        // A fault after the last answer cannot have cost a result.
        let fault = fault.filter(|fault| fault.phase != Phase::Over);
        // The module ended well, so what is still under way never really started.
        if fault.is_none() && self.rules.has_false_starts {
            self.under_way.clear();
        }
        let mut left_out = 0;
        for index in 0..self.entries.len() {
            let entry = &self.entries[index];
            if !self.is_missing(entry) {
                continue;
            }
            let attempts = self.attempts.remove(&entry.test.label()).unwrap_or_default();
            let mut result = match fault {
                Some(fault) => self.lost_to(fault, index),
                None => self.passed_over(index, !attempts.is_empty()),
            };
            result.attempts = attempts;
            if fault.is_none() && result.outcome == Outcome::Skipped {
                left_out += 1;
            }
            self.report(result);
        }
        if left_out > 0 {
            let tests = counted(left_out, "test");
            self.events.warn(format!("{} listed {tests} that it did not run", self.namer.label()));
        }
    }

    /// The result of an entry whose own a fault has cost.
    fn lost_to(&self, fault: &Fault, index: usize) -> TestResult {
        let test = &self.entries[index].test;
        let cause = format!("{} {}", self.namer.label(), fault.what_happened());
        if !self.under_way.contains_key(&index) {
            return skipped(test, format!("it has no result, because {cause}"));
        }
        let mut result = failed(test, fault.stop.reason(), format!("{cause} during this test"));
        result.stack_trace = Trace::of(test, &fault.traces);
        result
    }

    /// The result of an entry for which the framework gave none, although it ended well.
    fn passed_over(&self, index: usize, has_failed_tries: bool) -> TestResult {
        let entry = &self.entries[index];
        if self.under_way.contains_key(&index) || has_failed_tries {
            failed(&entry.test, Reason::Error, "it started, but the framework gave no result")
        } else if self.is_named(entry) {
            failed(&entry.test, Reason::Error, "the framework lists it, but did not run it")
        } else {
            skipped(&entry.test, "the framework left it out, as it does an explicit test")
        }
    }

    /// Reports what went wrong outside the tests. The module's errors are a fault's evidence, and
    /// without a fault each is a problem of its own.
    pub(crate) fn report_problems(&self, fault: Option<&Fault>, terms: &Terms) {
        let module = self.namer.label();
        if let Some(fault) = fault {
            self.events.emit(fault.problem(&module, &self.cut_short(), &self.errors, terms));
            return;
        }
        for error in &self.errors {
            let (message, trace) = stack::split(error);
            let mut place = stack::failure_location(trace);
            if let Some(place) = &mut place {
                place.file = shown(place.file.as_ref(), &self.namer.base);
            }
            let message = format!("{module}: {}", message.trim());
            let problem = Problem::new(ProblemKind::RunFailed, message);
            self.events.emit(problem.at(place).with_detail(trace));
        }
    }

    /// The labels of the tests that were under way when the launch went wrong.
    fn cut_short(&self) -> Vec<String> {
        let label = |&index: &usize| self.entries[index].test.label();
        match &self.interruption {
            // A module that stops politely has ended them by now.
            Some(interruption) if self.under_way.is_empty() => {
                interruption.under_way.iter().map(label).collect()
            }
            _ => self.under_way.keys().map(label).collect(),
        }
    }
}

fn failed(test: &ListedTest, reason: Reason, message: impl Into<String>) -> TestResult {
    let mut result = test.clone().into_result(Outcome::Failed);
    result.reason = Some(reason);
    result.message = Some(message.into());
    result
}

fn skipped(test: &ListedTest, message: impl Into<String>) -> TestResult {
    let mut result = test.clone().into_result(Outcome::Skipped);
    result.message = Some(message.into());
    result
}
