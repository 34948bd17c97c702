//! Says which of a module's tests a request asks for.
//!
//! It adds two things to the model's selection: a filter may be one of `dotnet test`'s expressions,
//! and an id may name one data row.

use std::collections::BTreeSet;
use std::path::Path;

use testrig_files::places;
use testrig_model::{ListedTest, Problem, RunRequest, Selection};

use crate::filter::Filter;
use crate::names::TestNode;

#[derive(Debug, Default)]
pub(crate) struct Selector {
    /// The selection as it was given.
    pub(crate) whole: Selection,
    // Its parts, each as a selection of its own, so that the model can judge them one by one.
    categories_and_shard: Selection,
    places: Selection,
    literal_filters: Selection,
    expressions: Vec<Filter>,
}

impl Selector {
    pub(crate) fn new(request: &RunRequest, base: &Path) -> Result<Self, Problem> {
        let whole = places::whole_selection(request, base);
        let mut selector = Self::default();
        selector.categories_and_shard.categories.clone_from(&whole.categories);
        selector.categories_and_shard.shard.clone_from(&whole.shard);
        selector.places.places.clone_from(&whole.places);
        for text in &whole.matching {
            if Filter::is_expression(text) {
                selector.expressions.push(Filter::parse(text)?);
            } else {
                selector.literal_filters.matching.push(text.clone());
            }
        }
        selector.whole = whole;
        Ok(selector)
    }

    pub(crate) fn is_everything(&self) -> bool {
        self.whole.is_everything()
    }

    /// Whether it is everything, or one shard of everything.
    pub(crate) fn is_whole_suite(&self) -> bool {
        !self.names_tests() && !self.has_filters() && self.whole.categories.is_empty()
    }

    /// Whether it names tests one by one, by id or by place.
    pub(crate) fn names_tests(&self) -> bool {
        !self.whole.ids.is_empty() || !self.whole.places.is_empty()
    }

    pub(crate) fn has_expressions(&self) -> bool {
        !self.expressions.is_empty()
    }

    fn has_filters(&self) -> bool {
        !self.whole.matching.is_empty()
    }

    pub(crate) fn matches_expression(&self, test: &TestNode) -> bool {
        self.expressions.iter().any(|filter| filter.matches(test))
    }

    /// The ids of the selection that name this test or row.
    pub(crate) fn ids_of<'a>(&'a self, test: &'a ListedTest) -> impl Iterator<Item = &'a String> {
        let ids: &BTreeSet<String> = &self.whole.ids;
        // The ids are sorted, so those of the test's rows follow its own.
        let candidates = ids.range(test.id.clone()..).take_while(|id| id.starts_with(&test.id));
        candidates.filter(|id| match &id[test.id.len()..] {
            "" => true,
            // Rows that are not known before their test runs can only be run together.
            row if test.case.is_none() => row.starts_with(['(', '[']),
            _ => **id == test.row_id(),
        })
    }

    /// Says of each test whether it is selected. `matched` says which match an expression.
    pub(crate) fn pick(&self, tests: &[&ListedTest], matched: &[bool], base: &Path) -> Vec<bool> {
        let picked_by = |part: &Selection| {
            // An empty selection picks everything, which here would be the opposite of what is meant.
            if part.is_everything() {
                vec![false; tests.len()]
            } else {
                places::pick(part, tests, base)
            }
        };
        let at_place = picked_by(&self.places);
        let has_text = picked_by(&self.literal_filters);
        let mut picks = Vec::with_capacity(tests.len());
        for (index, test) in tests.iter().enumerate() {
            let is_named =
                !self.names_tests() || at_place[index] || self.ids_of(test).next().is_some();
            let passes_filters = !self.has_filters() || has_text[index] || matched[index];
            picks.push(is_named && passes_filters && self.categories_and_shard.may_hold(test));
        }
        picks
    }
}
