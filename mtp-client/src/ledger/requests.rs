//! The ledger's second step: what to ask the framework for.
//!
//! The first launch asks for everything or for the selection. Two things change that for a later
//! one: [`widen`](Ledger::widen), when the framework did not match the selection, and
//! [`time_out`](Ledger::time_out), when a test hung and its process was killed.

use std::time::Duration;

use testrig_model::{ListedTest, Outcome};

use super::results::timed_out;
use super::{Entry, Ledger, Scope};
use crate::traces::Trace;
use crate::update::TestRef;

impl Ledger<'_> {
    /// The tests to name to the framework. `None` is everything.
    pub(crate) fn request(&self) -> Option<Vec<&TestRef>> {
        if self.asks_for_everything() {
            return None;
        }
        let mut tests = Vec::new();
        for entry in &self.entries {
            let is_done = self.scope == Scope::Rest && !self.is_missing(entry);
            if self.is_asked_for(entry) && !is_done {
                tests.push(&entry.reference);
            }
        }
        Some(tests)
    }

    pub(crate) fn asks_for_everything(&self) -> bool {
        self.scope == Scope::Everything
    }

    /// A shard, or the rest of a run, must leave out what the whole run does. If it held only
    /// explicit tests, NUnit would take that for a request to run them.
    pub(super) fn is_asked_for(&self, entry: &Entry) -> bool {
        let is_part = self.selector.whole.shard.is_some() || self.scope == Scope::Rest;
        entry.is_selected && !(is_part && entry.is_explicit())
    }

    /// The selected tests that neither started nor had a reason not to. The framework may have
    /// failed to match their uids with its tests.
    pub(crate) fn unmatched(&self) -> Vec<&ListedTest> {
        let mut tests = Vec::new();
        for (index, entry) in self.entries.iter().enumerate() {
            let is_rightly_left_out = entry.is_explicit() && !self.is_named(entry);
            if self.is_missing(entry)
                && !self.under_way.contains_key(&index)
                && !is_rightly_left_out
            {
                tests.push(&entry.test);
            }
        }
        tests
    }

    /// Prepares for a launch that names no uids. Of all that it runs, only the
    /// [`unmatched`](Self::unmatched) tests are reported.
    pub(crate) fn widen(&mut self) {
        self.wanted_ids = self.unmatched().iter().map(|test| test.id.clone()).collect();
        self.scope = Scope::Everything;
        // Rows that have their result will run a second time, and must not be reported twice.
        for entry in &mut self.entries {
            if entry.has_result {
                entry.is_selected = false;
            }
        }
        // If nothing ran, the errors are the framework's complaints about the selection.
        if self.reported == 0 {
            self.errors.clear();
        }
    }

    /// The entries that have been under way for longer than `limit`.
    pub(crate) fn overdue(&self, limit: Duration) -> Vec<usize> {
        // A false start looks like a hang, so nothing counts while other tests keep the module going.
        let silence = self.age.saturating_sub(self.age_at_last_update);
        if self.rules.has_false_starts && silence <= limit {
            return Vec::new();
        }
        let mut overdue = Vec::new();
        for (&index, &started) in &self.under_way {
            if self.age.saturating_sub(started) > limit {
                overdue.push(index);
            }
        }
        overdue
    }

    /// Fails the `overdue` entries, for which the module was killed, and prepares for a launch that
    /// runs the rest. Returns whether there is a rest. `traces` are the module's last threads.
    pub(crate) fn time_out(
        &mut self,
        overdue: &[usize],
        limit: Duration,
        traces: &[Trace],
    ) -> bool {
        let mut own_traces = Vec::new();
        for &index in overdue {
            own_traces.push(Trace::of(&self.entries[index].test, traces));
        }
        let is_hang_located = own_traces.iter().any(Option::is_some);

        for (&index, trace) in overdue.iter().zip(own_traces) {
            let entry = &mut self.entries[index];
            // Its result may have come while the module was being stopped.
            if entry.has_result {
                continue;
            }
            entry.has_result = true;
            let mut result = entry.test.clone().into_result(Outcome::Skipped);
            // Another test was seen to hang and fails the run, so this may be a false start.
            if self.rules.has_false_starts && is_hang_located && trace.is_none() {
                result.message = Some("it gave no result: it is explicit, or it hung too".into());
            } else {
                result = timed_out(result, limit);
                result.stack_trace = trace;
            }
            self.report(result);
        }
        // The others that were under way start again, in the next launch.
        self.under_way.clear();
        self.scope = Scope::Rest;
        self.request().is_some_and(|rest| !rest.is_empty())
    }

    /// Whether the rest of a run could only be asked for together with tests that must not run.
    pub(crate) fn cannot_resume(&self) -> bool {
        self.rules.has_hidden_filter && self.asks_for_everything()
    }
}
