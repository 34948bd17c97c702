//! The ids that a launch was asked for, and which of them it has shown.

use std::collections::BTreeSet;

use testrig_model::{Problem, ProblemKind};

/// How many unknown ids a message names.
const MAX_NAMED: usize = 10;

#[derive(Debug, Default)]
pub(crate) struct RequestedIds {
    ids: BTreeSet<String>,
    seen: BTreeSet<String>,
}

impl RequestedIds {
    pub(crate) fn new(ids: BTreeSet<String>) -> Self {
        Self { ids, seen: BTreeSet::new() }
    }

    /// Whether a test was asked for: by its id, by its label with the row, or by a group around it.
    pub(crate) fn take(&mut self, id: &str, label: &str) -> bool {
        let groups = id.match_indices("::").map(|(at, _)| &id[..at]);
        // Go's subtests nest with slashes.
        let rows =
            label.match_indices('/').map(|(at, _)| &label[..at]).filter(|row| row.len() > id.len());
        let mut is_wanted = false;
        for name in groups.chain(rows).chain([id, label]).filter(|name| self.ids.contains(*name)) {
            is_wanted = true;
            if !self.seen.contains(name) {
                self.seen.insert(name.to_owned());
            }
        }
        is_wanted
    }

    /// Asks for all the tests of a group in place of the one with this id, if that was asked for.
    pub(crate) fn widen(&mut self, id: &str, group: &str) {
        if self.ids.remove(id) {
            self.ids.insert(group.to_owned());
        }
    }

    pub(crate) fn has_seen_any(&self) -> bool {
        !self.seen.is_empty()
    }

    /// The problem of the ids that no test has, if there are any.
    pub(crate) fn unknown(&self) -> Option<Problem> {
        let unknown: Vec<&str> =
            self.ids.difference(&self.seen).take(MAX_NAMED).map(String::as_str).collect();
        let message = format!("no test has the id {}", unknown.join(", "));
        (!unknown.is_empty()).then(|| {
            Problem::new(ProblemKind::RunFailed, message).with_hint("`testrig list` shows the ids")
        })
    }
}
