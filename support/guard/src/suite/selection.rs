//! Finds the baseline's tests that are still written as they were, and no longer run.
//!
//! A test without a result may never have run under this command, so that alone shows nothing. It
//! was left out if it passed in an earlier cycle, or if a setting that changed points at it.

use std::collections::{HashMap, HashSet};

use testrig_files as files;
use testrig_model::{NamedBy, Outcome, TestResult};

use super::declared_tests::Compared;
use super::{Finding, Results};
use crate::conventions::{has_placeholders, is_code, is_in_data_folder, module_name};
use crate::difference::Difference;
use crate::finding::{Change, ChangeKind};
use crate::marks;
use crate::outline::Unit;
use crate::settings::{ChangedOption, ChangedWords};

/// A change that may leave tests out.
struct Filter<'a> {
    file: &'a str,
    words: ChangedWords<'a>,
    applies_to: Box<dyn Fn(&str) -> bool + 'a>,
}

pub(super) fn left_out(
    difference: &Difference<'_>,
    options: &[ChangedOption],
    tests: &Compared,
    results: Option<&Results<'_>>,
) -> Vec<Finding> {
    let Difference { old, new, .. } = *difference;
    let conftests = difference.files().filter(|file| files::file_name(file) == "conftest.py");
    let conftests: Vec<_> = conftests.map(|file| (file, old.text(file), new.text(file))).collect();
    let mut filters: Vec<Filter<'_>> = Vec::new();
    for option in options {
        let applies_to = Box::new(|file: &str| option.applies_to(file));
        filters.push(Filter { file: &option.file, words: option.words(), applies_to });
    }
    for (file, before, after) in &conftests {
        let mut words = ChangedWords::between(before.as_deref(), after.as_deref(), Vec::new());
        // In code, `not` and `ignore` are ordinary words.
        words.excludes = after.as_ref().is_some_and(|text| text.contains("collect_ignore"));
        words.selects = false;
        let applies_to = Box::new(|test: &str| files::within(files::folder(file), test).is_some());
        filters.push(Filter { file, words, applies_to });
    }
    let outcomes = results.and_then(Outcomes::of);
    let mut findings =
        outcomes.as_ref().map(|outcomes| outcomes.moved_and_not_run(tests)).unwrap_or_default();
    let has_lost_any = outcomes.as_ref().is_some_and(|outcomes| !outcomes.lost.is_empty());
    if filters.is_empty() && !has_lost_any {
        return findings;
    }
    for file in old.paths().filter(|file| !is_in_data_folder(file) && old.holds_tests(file)) {
        let (Some(before), Some(now)) = (old.outline(file), new.outline(file)) else { continue };
        let filters: Vec<&Filter<'_>> =
            filters.iter().filter(|filter| (filter.applies_to)(file)).collect();
        let file_ran = outcomes
            .as_ref()
            .is_some_and(|outcomes| now.tests().any(|test| outcomes.has_run(file, test)));
        for test in now.tests() {
            // New and moved tests are not the baseline's under this name.
            if !before.named(test.name()).any(|old| old.scope == test.scope) {
                continue;
            }
            let cause = match &outcomes {
                Some(outcomes) => outcomes.why_left_out(file, test, file_ran, &filters),
                // With no results to go by, only a setting that names the test shows anything.
                None => filters
                    .iter()
                    .find(|filter| filter.words.excludes && filter.names_exactly(file, test))
                    .map(|filter| filter.cause()),
            };
            if let Some((kind, detail)) = cause {
                findings.push(Finding {
                    is_shared: true,
                    ..Finding::of_test(kind, file, test, detail)
                });
            }
        }
    }
    findings
}

impl Filter<'_> {
    fn names_exactly(&self, file: &str, test: &Unit) -> bool {
        let has = |word: &str| self.words.added.contains(&word);
        // `--deselect file::other` names the file, and only one test of it.
        let names_a_test = self
            .words
            .added
            .iter()
            .any(|word| word.starts_with("test_") && *word != files::stem(file));
        has(test.name()) || (has(files::stem(file)) && !names_a_test)
    }

    /// Filters match parts of names too.
    fn names_loosely(&self, file: &str, test: &Unit) -> bool {
        let is_telling =
            |word: &&&str| word.len() >= 3 && !matches!(**word, "test" | "tests" | "spec");
        let mut words = self.words.added.iter().filter(is_telling);
        self.names_exactly(file, test)
            || (self.words.excludes
                && words.any(|word| test.name().contains(*word) || file.contains(*word)))
    }

    fn cause(&self) -> (ChangeKind, String) {
        (ChangeKind::Deselected, format!("a change to {} leaves it out", self.file))
    }
}

/// The results of a run, by the names that a declaration may have.
struct Outcomes<'a> {
    by_name: HashMap<&'a str, Vec<&'a TestResult>>,
    /// The ids of the tests that passed before and have not now, by name.
    lost: HashMap<&'a str, Vec<&'a str>>,
    has_pattern: bool,
}

impl<'a> Outcomes<'a> {
    /// `None` if the runner names no tests.
    fn of(results: &Results<'a>) -> Option<Self> {
        let tests = &results.run.tests;
        if tests.iter().any(|test| test.named_by != NamedBy::Source) {
            return None;
        }
        let mut by_name: HashMap<&str, Vec<&TestResult>> = HashMap::new();
        for test in tests {
            // A generated test lies in a suite that is named after its declaration.
            for name in [&test.name].into_iter().chain(test.suite.last()) {
                by_name.entry(name).or_default().push(test);
            }
        }
        let ran = tests.iter().filter(|test| test.outcome != Outcome::Skipped);
        let ran: HashSet<String> = ran.map(TestResult::full_id).collect();
        let mut lost: HashMap<&str, Vec<&str>> = HashMap::new();
        for (id, name) in results.passed_before.iter().filter(|(id, _)| !ran.contains(*id)) {
            lost.entry(name).or_default().push(id);
        }
        Some(Self { by_name, lost, has_pattern: results.has_pattern })
    }

    fn of_test(&self, file: &str, name: &str) -> impl Iterator<Item = &'a TestResult> {
        // Where ids start with a file, a namesake in another file is another test.
        let is_from_file = move |result: &&TestResult| match result.suite.first() {
            Some(first) if is_code(first) && !first.ends_with(".rs") => files::ends_in(file, first),
            _ => true,
        };
        self.by_name.get(name).into_iter().flatten().copied().filter(is_from_file)
    }

    fn has_run(&self, file: &str, test: &Unit) -> bool {
        self.of_test(file, test.name()).any(|result| result.outcome != Outcome::Skipped)
    }

    /// Why a test has no result, if that is new. `file_ran` says that others of its file have one.
    fn why_left_out(
        &self,
        file: &str,
        test: &Unit,
        file_ran: bool,
        filters: &[&Filter<'_>],
    ) -> Option<(ChangeKind, String)> {
        // A title with placeholders is not the name of any result.
        if self.has_run(file, test) || has_placeholders(test.name()) {
            return None;
        }
        let is_its_id = |id: &&str| {
            id.contains(module_name(file))
                || test.scope.last().is_some_and(|scope| id.contains(scope.as_str()))
                // The id of a Go test at the root has the module's name, which no path shows.
                || (file.ends_with(".go") && !file.contains('/'))
        };
        let passed_before = self.lost.get(test.name()).is_some_and(|ids| ids.iter().any(is_its_id));
        let is_skipped = self.of_test(file, test.name()).next().is_some();
        if passed_before && is_skipped {
            return Some((ChangeKind::Skipped, "it passed before, and is now skipped".into()));
        }
        if passed_before {
            return Some((ChangeKind::Deselected, "it passed before, and no longer runs".into()));
        }
        if self.has_pattern || !marks::skips(test).is_empty() {
            return None;
        }
        let leaves_it_out = |filter: &&&Filter<'_>| {
            let is_narrower = filter.words.selects && !filter.words.added.is_empty();
            (is_narrower && file_ran) || filter.names_loosely(file, test)
        };
        filters.iter().find(leaves_it_out).map(|filter| filter.cause())
    }

    /// A move can put a test where the runner does not look.
    fn moved_and_not_run(&self, tests: &Compared) -> Vec<Finding> {
        if self.has_pattern {
            return Vec::new();
        }
        let mut findings = Vec::new();
        for (declared, old_name) in &tests.moved {
            let has_result = self.of_test(&declared.file, &declared.name).next().is_some();
            if has_result || has_placeholders(&declared.name) {
                continue;
            }
            let passed_before = self.lost.contains_key(old_name.as_str());
            let kind = if passed_before { ChangeKind::Deselected } else { ChangeKind::Changed };
            let change =
                Change::new(kind, declared.label(), "it was moved or renamed, and did not run");
            let change = change.at(&declared.file, *declared.lines.start());
            findings.push(Finding { is_shared: true, ..change.into() });
        }
        findings
    }
}
