//! The ledger's third step: it matches each start and each result with its entry, and reports them.

use std::time::Duration;

use testrig_model::{Attempt, Event, ListedTest, NamedBy, Outcome, Reason, TestResult};

use super::{Interruption, Ledger};
use crate::names::TestNode;
use crate::update::RawResult;

impl Ledger<'_> {
    pub(super) fn on_started(&mut self, node: &TestNode) {
        let test = self.namer.name(node);
        let Some(index) = self.entry_for(node, &test) else { return };
        let entry = &self.entries[index];
        // VSTest repeats a start for as long as the test runs, and may do so after its result.
        if entry.has_result || self.under_way.contains_key(&index) {
            return;
        }
        self.under_way.insert(index, self.age);
        if entry.is_selected {
            let ListedTest { id, case, framework, .. } = &entry.test;
            self.events.emit(Event::started(id, case.clone(), framework.clone()));
        }
    }

    pub(super) fn on_ended(&mut self, node: &TestNode, raw: RawResult) {
        let test = self.namer.name(node);
        let index = self.entry_for(node, &test);
        let test = self.with_listed_details(test, index);
        let will_be_retried = raw.is_superseded && raw.outcome == Outcome::Failed;
        let mut result = self.with_true_reason(raw.into_result(test, &self.namer.base));

        // A try that will be repeated is no result yet: its entry stays open.
        if will_be_retried {
            let mut attempt = Attempt::default();
            attempt.message = result.message.take();
            attempt.stack_trace = result.stack_trace.take();
            self.attempts.entry(result.label()).or_default().push(attempt);
            return;
        }
        // Most runs have no retry, and are spared a label for each result.
        if !self.attempts.is_empty() {
            result.attempts = self.attempts.remove(&result.label()).unwrap_or_default();
        }
        if result.outcome == Outcome::Passed && !result.attempts.is_empty() {
            result.reason = Some(Reason::Flaky);
        }
        match index {
            Some(index) => self.tick_off(index, result),
            None => self.take_unlisted(result),
        }
    }

    fn tick_off(&mut self, index: usize, result: TestResult) {
        self.under_way.remove(&index);
        let entry = &mut self.entries[index];
        entry.has_result = true;
        if entry.is_selected && self.wanted_ids.contains(&entry.test.id) {
            self.report(result);
        }
    }

    /// Takes a result that fits no entry, which only its id can place.
    fn take_unlisted(&mut self, result: TestResult) {
        self.ids_with_unlisted_results.insert(result.id.clone());
        if self.selector.is_everything() || self.wanted_ids.contains(&result.id) {
            self.report(result);
        } else if result.outcome == Outcome::Failed
            && !self.entries.iter().any(|entry| entry.test.id == result.id)
        {
            // Frameworks report a failure of a whole class or assembly as a test of their own. No
            // selection has it, and yet it must fail the run.
            let title = result.title();
            self.add_error(&format!("{title}: {}", result.message.unwrap_or_default()));
        }
    }

    /// The index of the entry that a start or a result belongs to. `test` is `node`, named.
    fn entry_for(&mut self, node: &TestNode, test: &ListedTest) -> Option<usize> {
        let known = self.indexes.get(&node.uid).or_else(|| self.indexes.get(&test.label()));
        if let Some(indexes) = known {
            // Entries that share a uid take their results in turn. Further ones go to the first.
            let open = indexes.iter().find(|&&index| !self.entries[index].has_result);
            return open.or(indexes.first()).copied();
        }
        if self.has_listing {
            return None;
        }
        // Only a run of everything goes without a listing, so whatever turns up is selected.
        let index = self.add_entry(node);
        self.entries[index].is_selected = true;
        self.wanted_ids.insert(test.id.clone());
        Some(index)
    }

    /// A result often lacks the place and the categories that the listing had.
    fn with_listed_details(&self, mut test: ListedTest, index: Option<usize>) -> ListedTest {
        let Some(index) = index.or_else(|| self.entry_for_all_rows(&test)) else { return test };
        let listed = &self.entries[index].test;
        if test.named_by == NamedBy::Uid {
            return listed.clone();
        }
        test.location = listed.location.clone().or(test.location);
        test.categories.clone_from(&listed.categories);
        test
    }

    /// A test whose rows are not known before it runs is listed once, without a case.
    fn entry_for_all_rows(&self, row: &ListedTest) -> Option<usize> {
        let mut whole = row.clone();
        whole.case = None;
        self.indexes.get(&whole.label())?.first().copied()
    }

    /// Notes that the module is being stopped, so that what it cancels has the true reason.
    pub(crate) fn interrupt(&mut self, reason: Reason) {
        let under_way = self.under_way.keys().copied().collect();
        self.interruption = Some(Interruption { reason, under_way });
    }

    /// Corrects a result by what we know and the framework does not.
    fn with_true_reason(&self, mut result: TestResult) -> TestResult {
        // The framework calls it cancelled, but it was we who stopped it, for a reason.
        if let Some(interruption) = &self.interruption
            && result.reason == Some(Reason::Cancelled)
        {
            result.reason = Some(interruption.reason);
        }
        // A test may pass between running out of time and being stopped.
        if let Some(limit) = self.rules.test_timeout
            && result.outcome == Outcome::Passed
            && result.duration > Some(limit)
        {
            return timed_out(result, limit);
        }
        result
    }
}

pub(super) fn timed_out(mut result: TestResult, limit: Duration) -> TestResult {
    result.outcome = Outcome::Failed;
    result.reason = Some(Reason::TimedOut);
    result.message = Some(format!("it did not end within {} s", limit.as_secs_f64()));
    result
}
