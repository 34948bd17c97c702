//! Which tests to run.
//!
//! A [`Selection`] describes them. A runner that has listed its tests calls [`Selection::pick`] to
//! learn which are meant.

use std::collections::{BTreeSet, HashSet};

use crate::result::with_case;
use crate::{ListedTest, Location, Shard};

/// Some of a project's tests; by default, all. A test must meet every part that is set, except
/// that `ids` and `places` add to each other.
///
/// Every runner takes a `filter`. The other parts need one that
/// [can select](crate::Runner::can_select).
///
/// ```
/// let mut request = testrig_model::RunRequest::default();
/// request.selection.filter = Some("Calc.Sums".into());
/// assert!(!request.selection.is_everything());
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Selection {
    /// A test file, a test's id or part of its name, as literal text that the runner interprets.
    /// One that lists its tests makes it one more of the `places` or of `matching`.
    pub filter: Option<String>,
    /// The tests with these ids, with all their rows.
    pub ids: BTreeSet<String>,
    /// The test declared at each of these lines, or all in a file that has no line.
    pub places: Vec<Location>,
    /// The tests with any of these texts in their full name, which has `::` or `.` between its
    /// parts. A whole id means that test. On .NET each may also be an expression of `dotnet test`.
    pub matching: Vec<String>,
    /// The tests with any of these categories, in any letter case.
    pub categories: Vec<String>,
    /// The tests of one shard.
    pub shard: Option<Shard>,
}

impl Selection {
    /// Its filter. An empty one is none.
    pub fn filter(&self) -> Option<&str> {
        self.filter.as_deref().filter(|text| !text.is_empty())
    }

    /// Whether it leaves nothing out.
    pub fn is_everything(&self) -> bool {
        self.filter().is_none() && !self.has_more_than_filter()
    }

    /// Whether it has a part that needs a runner which [can select](crate::Runner::can_select).
    pub fn has_more_than_filter(&self) -> bool {
        !self.ids.is_empty()
            || !self.places.is_empty()
            || !self.matching.is_empty()
            || !self.categories.is_empty()
            || self.shard.is_some()
    }

    /// Whether every test that is named in `ids` is selected.
    pub fn is_by_id_alone(&self) -> bool {
        self.filter().is_none()
            && self.matching.is_empty()
            && self.categories.is_empty()
            && self.shard.is_none()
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
            && (self.matching.is_empty() || self.matching.iter().any(|text| has_text(test, text)))
            && (self.categories.is_empty() || self.categories.iter().any(has_category))
            && self.shard.as_ref().is_none_or(|shard| shard.holds(&test.id))
    }

    /// Says of each of a module's tests whether it is selected. `at_places` has the ids of the
    /// tests that are declared at the `places`, which only their source can show. It does not
    /// look at the `filter`, which the runner must have moved to `places` or `matching`.
    pub fn pick(&self, tests: &[&ListedTest], at_places: &HashSet<&str>) -> Vec<bool> {
        let (whole_ids, texts): (Vec<&str>, Vec<&str>) = self
            .matching
            .iter()
            .map(String::as_str)
            .partition(|text| tests.iter().any(|test| test.id == *text));
        let is_picked = |test: &&ListedTest| {
            // A text that is a whole id does not also mean the tests whose ids start with it.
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
