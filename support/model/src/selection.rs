//! Which tests to run.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use crate::result::with_case;
use crate::{ListedTest, Location, Shard, files};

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

    /// Says of each of a module's tests whether it is selected. Relative paths start at `base`.
    pub fn pick(&self, tests: &[&ListedTest], base: &Path) -> Vec<bool> {
        let placed: HashSet<&str> =
            self.places.iter().flat_map(|it| at_place(it, tests, base)).collect();
        let whole_id =
            self.filter.as_ref().filter(|text| tests.iter().any(|test| test.id == **text));
        let is_picked = |test: &&ListedTest| {
            self.may_hold(test)
                && whole_id.is_none_or(|id| *id == test.id)
                && (self.places.is_empty()
                    || placed.contains(&*test.id)
                    || self.ids.contains(&test.id))
        };
        tests.iter().map(is_picked).collect()
    }
}

/// The ids of the test that the line is in; of all in the file, if it is above the first.
fn at_place<'a>(place: &Location, tests: &[&'a ListedTest], base: &Path) -> Vec<&'a str> {
    let file = base.join(&place.file);
    let file = files::canonical(&file).unwrap_or(file);
    let is_there = |own: &Location| base.join(&own.file) == file;
    let in_file = tests.iter().filter(|test| test.location.as_ref().is_some_and(is_there));
    let text = files::read_text(&file).unwrap_or_default();
    let lines: Vec<&str> = text.lines().collect();
    let starts: Vec<_> = in_file.map(|test| (test.first_line(&lines), test.id.as_str())).collect();
    let nearest = starts
        .iter()
        .filter_map(|(start, _)| *start)
        .filter(|start| Some(*start) <= place.line)
        .max();
    starts
        .into_iter()
        .filter(|(start, _)| nearest.is_none() || *start == nearest)
        .map(|(_, id)| id)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_selects_the_test_that_it_is_in() {
        let folder = tempfile::tempdir().unwrap();
        let base = files::canonical(folder.path()).unwrap();
        let source = "class T {\n[Fact] void A() => B();\n\n// why\n[Test]\nvoid Add()\n{\n  Calc.Add();\n}\n[Fact]\nvoid C() {}\n}";
        std::fs::write(base.join("T.cs"), source).unwrap();
        let tests = [("A", 2), ("Add", 8), ("C", 10)].map(|(name, line)| ListedTest {
            location: Some(Location::new("T.cs", line)),
            ..ListedTest::new(["M", "T"], name)
        });
        let picked = |selection: Selection| selection.pick(&tests.each_ref(), &base);
        let at = |line: u32| {
            picked(Selection { places: vec![Location::new("T.cs", line)], ..Selection::default() })
        };
        assert_eq!(at(1), [true; 3]);
        assert_eq!(at(2), [true, false, false]);
        assert!((4..=9).all(|line| at(line) == [false, true, false]));
        assert_eq!(at(10), [false, false, true]);
        assert_eq!(tests[2].body_line(&base), Some(11));

        let named =
            |text: &str| picked(Selection { filter: Some(text.into()), ..Selection::default() });
        assert_eq!(named("M.T.A"), [true, true, false]);
        assert_eq!(named("M::T::A"), [true, false, false]);
    }
}
