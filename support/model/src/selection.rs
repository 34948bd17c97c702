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
    pub filter: Option<String>,
    /// The tests with any of these categories, in any letter case.
    pub categories: Vec<String>,
    /// The tests of one shard.
    pub shard: Option<Shard>,
}

impl Selection {
    /// Whether it leaves nothing out.
    pub fn is_everything(&self) -> bool {
        self.ids.is_empty() && self.places.is_empty() && self.is_by_id_alone()
    }

    /// Whether every test that is named in `ids` is selected.
    pub fn is_by_id_alone(&self) -> bool {
        self.filter.is_none() && self.categories.is_empty() && self.shard.is_none()
    }

    /// Whether a test whose suite starts with `outermost` may be selected.
    pub fn may_hold_suite(&self, outermost: &str) -> bool {
        let is_within =
            |id: &String| id.strip_prefix(outermost).is_some_and(|it| it.starts_with("::"));
        self.ids.is_empty() || !self.places.is_empty() || self.ids.iter().any(is_within)
    }

    /// Whether `test` may be selected. Only [`pick`](Self::pick) can be sure.
    pub fn may_hold(&self, test: &ListedTest) -> bool {
        let has_category =
            |wanted: &String| test.categories.iter().any(|it| it.eq_ignore_ascii_case(wanted));
        let has_text = |text: &String| {
            let full = with_case(&test.id, test.case.as_deref());
            full.contains(text)
                || full.replace("::", ".").contains(text)
                || test.name.contains(text)
        };
        (self.ids.is_empty() || !self.places.is_empty() || self.ids.contains(&test.id))
            && self.filter.as_ref().is_none_or(has_text)
            && (self.categories.is_empty() || self.categories.iter().any(has_category))
            && self.shard.as_ref().is_none_or(|shard| shard.holds(&test.id))
    }

    /// Says of each of a module's tests whether it is selected. `at_places` has the ids of the
    /// tests that are declared at the `places`, which only their source can show.
    pub fn pick(&self, tests: &[&ListedTest], at_places: &HashSet<&str>) -> Vec<bool> {
        let whole_id =
            self.filter.as_ref().filter(|text| tests.iter().any(|test| test.id == **text));
        let is_picked = |test: &&ListedTest| {
            self.may_hold(test)
                && whole_id.is_none_or(|id| *id == test.id)
                && (self.places.is_empty()
                    || at_places.contains(&*test.id)
                    || self.ids.contains(&test.id))
        };
        tests.iter().map(is_picked).collect()
    }
}
