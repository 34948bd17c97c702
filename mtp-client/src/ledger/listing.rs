//! The ledger's first step: an entry for each listed test, and which of them are selected.

use std::collections::HashSet;

use testrig_model::{ListedTest, NamedBy};

use super::{Entry, Ledger, Scope};
use crate::names::TestNode;
use crate::update::TestRef;

impl Ledger<'_> {
    pub(super) fn on_listed(&mut self, mut node: TestNode) {
        if self.is_known_from_run(&node) || self.is_kept_out(&node) {
            return;
        }
        // VSTest's description of a test is large, and is needed only to ask for that test by name.
        // After a time-out, even a run of everything asks for the rest by name.
        let may_be_named = self.scope != Scope::Everything || self.rules.test_timeout.is_some();
        let test_case = node.test_case.take();
        let index = self.add_entry(&node);
        if may_be_named {
            self.entries[index].reference.test_case = test_case;
        }
        if let Some(listing) = &mut self.listing {
            listing.push(node);
        }
    }

    /// A listing may follow a run that broke off, to add the tests which that run did not reach.
    /// Until a listing ends, only the entries that such a run made are selected. That tells them
    /// from two listed tests with one uid, which each get an entry.
    fn is_known_from_run(&self, node: &TestNode) -> bool {
        match self.indexes.get(&node.uid) {
            Some(indexes) => self.entries[indexes[0]].is_selected,
            None => false,
        }
    }

    /// Whether the project itself excludes the test, so that no selection can have it.
    fn is_kept_out(&self, node: &TestNode) -> bool {
        let fails_filter = self.rules.filter.as_ref().is_some_and(|filter| !filter.matches(node));
        let lacks_uid = self.rules.uids.as_ref().is_some_and(|uids| !uids.contains(&node.uid));
        fails_filter || lacks_uid
    }

    /// Adds an entry that is not selected yet, and returns its index.
    pub(super) fn add_entry(&mut self, node: &TestNode) -> usize {
        let index = self.entries.len();
        let test = self.namer.name(node);
        let key = if node.uid.is_empty() { test.label() } else { node.uid.clone() };
        self.indexes.entry(key).or_default().push(index);
        self.entries.push(Entry {
            test,
            reference: TestRef::of(node),
            matches_expression: self.selector.matches_expression(node),
            is_selected: false,
            has_result: false,
        });
        index
    }

    /// Selects, which needs the whole listing: `FILE:LINE` means the nearest test above that line.
    pub(crate) fn end_listing(&mut self) {
        self.has_listing = true;
        let tests: Vec<_> = self.entries.iter().map(|entry| &entry.test).collect();
        let matched: Vec<_> = self.entries.iter().map(|entry| entry.matches_expression).collect();
        let picks = self.selector.pick(&tests, &matched, &self.namer.base);
        for (entry, is_selected) in self.entries.iter_mut().zip(picks) {
            entry.is_selected = is_selected;
        }
        let asked_for = self.entries.iter().filter(|entry| self.is_asked_for(entry));
        self.wanted_ids = asked_for.map(|entry| entry.test.id.clone()).collect();

        if self.selected().any(|test| test.named_by == NamedBy::Uid) {
            self.events.warn(format!(
                "{} gives no class or method for its tests, so their ids are its own uids; \
                 update its test framework (MSTest: to 3.9 or later)",
                self.namer.label()
            ));
        }
    }

    /// Makes results that come without a uid, as those of a TRX report do, find their entries.
    pub(crate) fn index_by_label(&mut self) {
        self.indexes.clear();
        for (index, entry) in self.entries.iter().enumerate() {
            self.indexes.entry(entry.test.label()).or_default().push(index);
        }
    }

    pub(crate) fn has_listing(&self) -> bool {
        self.has_listing
    }

    /// How many tests and rows the module has, selected or not.
    pub(crate) fn count(&self) -> usize {
        self.entries.len()
    }

    pub(crate) fn selected(&self) -> impl Iterator<Item = &ListedTest> {
        self.entries.iter().filter(|entry| entry.is_selected).map(|entry| &entry.test)
    }

    /// Whether there is anything to run.
    pub(crate) fn has_selected(&self) -> bool {
        !self.wanted_ids.is_empty()
    }

    /// The ids of the selection that name a test of this module.
    pub(crate) fn matched_ids(&self) -> HashSet<String> {
        let mut ids = HashSet::new();
        for entry in &self.entries {
            ids.extend(self.selector.ids_of(&entry.test).cloned());
        }
        ids
    }
}
