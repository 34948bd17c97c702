//! Which tests to run.

use std::collections::{BTreeSet, HashSet};

use crate::result::with_case;
use crate::{ListedTest, Location, Shard};

/// Some of a project's tests; by default, all. A test must meet every part that is set, except
/// that `ids` and `places` add to each other.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// The tests with these ids, with all their rows.
    pub ids: BTreeSet<String>,
    /// The test declared at each of these lines, or all in a file that has no line.
    pub places: Vec<Location>,
    /// Part of a test's full name, with `::` or `.` between its parts. A whole id means that test.
    /// [`add_filter`](Self::add_filter) takes several, and [`filters`](Self::filters) gives them all.
    pub filter: Option<String>,
    further_filters: Vec<String>,
    /// The tests with any of these categories, in any letter case.
    pub categories: Vec<String>,
    /// The tests of one shard.
    pub shard: Option<Shard>,
}

impl Selection {
    /// Adds a filter. A test must match one of them. An empty text is no filter.
    pub fn add_filter(&mut self, text: impl Into<String>) {
        let text = text.into();
        if text.is_empty() {
            return;
        }
        match self.filter {
            None => self.filter = Some(text),
            Some(_) => self.further_filters.push(text),
        }
    }

    /// Its filters, in the order given.
    pub fn filters(&self) -> impl Iterator<Item = &str> + Clone {
        self.filter.iter().chain(&self.further_filters).map(String::as_str)
    }

    /// Removes its filters and returns them, for a runner that reads them in its own way.
    pub fn take_filters(&mut self) -> Vec<String> {
        self.filter.take().into_iter().chain(self.further_filters.drain(..)).collect()
    }

    /// Whether it leaves nothing out.
    pub fn is_everything(&self) -> bool {
        self.ids.is_empty() && self.places.is_empty() && self.is_by_id_alone()
    }

    /// Whether every test that is named in `ids` is selected.
    pub fn is_by_id_alone(&self) -> bool {
        self.filters().next().is_none() && self.categories.is_empty() && self.shard.is_none()
    }

    /// Whether a test whose suite starts with `outermost` may be selected.
    pub fn may_hold_suite(&self, outermost: &str) -> bool {
        let is_within =
            |id: &String| id.strip_prefix(outermost).is_some_and(|rest| rest.starts_with("::"));
        self.ids.is_empty() || !self.places.is_empty() || self.ids.iter().any(is_within)
    }

    /// Whether `test` may be selected. Only [`pick`](Self::pick) can be sure.
    pub fn may_hold(&self, test: &ListedTest) -> bool {
        let has_category =
            |wanted: &String| test.categories.iter().any(|own| own.eq_ignore_ascii_case(wanted));
        (self.ids.is_empty() || !self.places.is_empty() || self.ids.contains(&test.id))
            && (self.filters().next().is_none() || self.filters().any(|text| has_text(test, text)))
            && (self.categories.is_empty() || self.categories.iter().any(has_category))
            && self.shard.as_ref().is_none_or(|shard| shard.holds(&test.id))
    }

    /// Says of each of a module's tests whether it is selected. `at_places` has the ids of the
    /// tests that are declared at the `places`, which only their source can show.
    pub fn pick(&self, tests: &[&ListedTest], at_places: &HashSet<&str>) -> Vec<bool> {
        let (whole_ids, texts): (Vec<&str>, Vec<&str>) =
            self.filters().partition(|text| tests.iter().any(|test| test.id == *text));
        let is_picked = |test: &&ListedTest| {
            // A filter that is a whole id does not also mean the tests whose ids start with it.
            let passes_filters = whole_ids.is_empty()
                || whole_ids.contains(&test.id.as_str())
                || texts.iter().any(|text| has_text(test, text));
            let is_placed = self.places.is_empty()
                || at_places.contains(test.id.as_str())
                || self.ids.contains(&test.id);
            self.may_hold(test) && passes_filters && is_placed
        };
        tests.iter().map(is_picked).collect()
    }
}

fn has_text(test: &ListedTest, text: &str) -> bool {
    let full = with_case(&test.id, test.case.as_deref());
    full.contains(text) || full.replace("::", ".").contains(text) || test.name.contains(text)
}
