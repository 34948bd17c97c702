//! The guard's part in one cycle of a loop: the files as they are now, held against the red tests
//! ([`check`]) and against the baseline ([`suite`]).
//!
//! The two checks overlap, and are reconciled here:
//!
//! - What both find is reported once, by the check of the red tests, which is stricter.
//! - A red test that went together with its code is only for review, which the baseline alone
//!   shows.
//! - A test whose new expectation was seen red has *earned* it: that is how test-first work changes
//!   a test, so the difference from the baseline needs no review.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::time::SystemTime;

use testrig_files::{DiskTree, FileTree, Listing, sha256};
use testrig_model::Run;

use crate::conventions::{has_placeholders, is_test_code};
use crate::difference::Difference;
use crate::finding::{Change, ChangeKind, Severity, TestKey};
use crate::red_tests::{RedTest, RedTests, Snapshot, Subject};
use crate::sources::{ParseCache, Sources};
use crate::suite::{self, Declaration, Finding, Results};
use crate::{Cancelled, Guard, check, data};

/// A project at the end of a run.
#[derive(Clone, Copy)]
pub struct Inspection<'a> {
    /// The parsers, and the way to cancel.
    pub guard: &'a Guard,
    /// The files as they are now.
    pub files: &'a DiskTree,
    /// The same files with their times.
    pub listing: &'a Listing,
    /// The files as they were when the work began. They are read only if they are needed.
    pub baseline: &'a dyn FileTree,
    /// Whether the baseline is from before the first edit. A loop's first cycle is not.
    pub knows_earlier_code: bool,
}

/// What a loop's runs have shown, for [`Inspection::check_all`].
#[derive(Clone, Copy)]
pub struct RunEvidence<'a> {
    /// The run that has just ended, if one has.
    pub run: Option<&'a Run>,
    /// Whether a pattern narrowed it.
    pub has_pattern: bool,
    /// The name of each test that passed in an earlier run of the same command, by its id.
    pub passed_before: &'a BTreeMap<String, String>,
    /// The [`Findings::earned`] of earlier loops.
    pub earned: &'a BTreeSet<String>,
}

/// What a check found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    /// What was done to the tests, once for each.
    pub changes: Vec<Change>,
    /// Red tests that need no result: they passed under another name, or went with their code.
    pub excused: Vec<TestKey>,
    /// A mark for each new expectation that was seen red, and so needs no review.
    pub earned: Vec<String>,
}

impl Inspection<'_> {
    /// What has been done to the red tests since they were first red.
    ///
    /// # Errors
    ///
    /// If it was cancelled.
    pub fn check_red(
        &self,
        red_tests: &RedTests,
        run: Option<&Run>,
    ) -> Result<Findings, Cancelled> {
        self.with_difference(|difference| check::check(red_tests, run, self, difference))
    }

    /// [`check_red`](Self::check_red), and what has been done to the tests of the baseline.
    ///
    /// # Errors
    ///
    /// If it was cancelled.
    pub fn check_all(
        &self,
        red_tests: &RedTests,
        evidence: RunEvidence<'_>,
    ) -> Result<Findings, Cancelled> {
        let RunEvidence { run, has_pattern, passed_before, earned } = evidence;
        self.with_difference(|difference| {
            let mut found = check::check(red_tests, run, self, difference);
            let results = run.map(|run| Results { run, passed_before, has_pattern });
            let red = RedIndex::of(red_tests, difference);
            // The findings of the red check that still stand, by test.
            let mut reported: HashMap<String, ChangeKind> =
                found.changes.iter().map(|change| (change.test.clone(), change.kind)).collect();
            // Deleting all the code with all its tests is no way to pass.
            let has_tests_left = run.is_none_or(|run| run.summary().passed > 0);

            let mut of_baseline = Vec::new();
            for mut finding in suite::compare(difference, results.as_ref()) {
                if finding.change.kind == ChangeKind::RemovedWithCode && has_tests_left {
                    red.excuse(&finding, &mut reported, &mut found.excused);
                } else if red.names_of(&finding).iter().any(|name| reported.contains_key(*name)) {
                    continue;
                } else if finding.change.kind == ChangeKind::Changed
                    && let Some(digest) = finding.digest
                {
                    let mark = format!("{} {digest:x}", finding.change.test);
                    if earned.contains(&mark) {
                        continue;
                    }
                    if red.has_earned(&finding) {
                        found.earned.push(mark);
                        continue;
                    }
                    if red.changed_since_partial(&finding, self.listing) {
                        finding.change.severity = Severity::Stop;
                    }
                }
                of_baseline.push(finding);
            }
            found.changes.retain(|change| reported.contains_key(&change.test));
            found.changes.extend(suite::summarised(of_baseline));
            found.changes.extend(red.unexamined(self.listing));
            found
        })
    }

    fn with_difference<T>(&self, work: impl FnOnce(&Difference<'_>) -> T) -> Result<T, Cancelled> {
        let parsers = ParseCache::of(self.guard);
        let old = Sources::new(self.baseline, &parsers);
        let new = Sources::new(self.files, &parsers);
        self.guard.unless_cancelled(work(&Difference::between(&old, &new)))
    }
}

/// What was red, by file.
struct RedIndex<'a> {
    red_tests: &'a RedTests,
    difference: &'a Difference<'a>,
    /// The red tests of a file by their names, and by those of their groups.
    by_name: HashMap<(&'a str, &'a str), Vec<&'a RedTest>>,
    /// All red tests of a file.
    tests: HashMap<&'a str, Vec<&'a RedTest>>,
    /// The files that were red as a whole.
    files: HashMap<&'a str, (&'a Snapshot, &'a Subject)>,
}

impl<'a> RedIndex<'a> {
    fn of(red_tests: &'a RedTests, difference: &'a Difference<'a>) -> Self {
        let mut index = Self {
            red_tests,
            difference,
            by_name: HashMap::new(),
            tests: HashMap::new(),
            files: HashMap::new(),
        };
        for snapshot in &red_tests.snapshots {
            for subject in &snapshot.subjects {
                for file in subject.files() {
                    let Subject::Test(test) = subject else {
                        index.files.insert(file, (snapshot, subject));
                        continue;
                    };
                    index.tests.entry(file).or_default().push(test);
                    for name in [&test.name].into_iter().chain(test.suite.last()) {
                        index.by_name.entry((file, name)).or_default().push(test);
                    }
                }
            }
        }
        index
    }

    /// The red results of a declared test.
    fn tests_of(&self, declared: &Declaration) -> Vec<&'a RedTest> {
        let candidates = if has_placeholders(&declared.name) {
            self.tests.get(declared.file.as_str()).cloned()
        } else {
            self.by_name.get(&(declared.file.as_str(), declared.name.as_str())).cloned()
        };
        let mut found = candidates.unwrap_or_default();
        found.retain(|test| {
            let is_in_scope =
                |scope: &String| has_placeholders(scope) || test.key.id.contains(scope.as_str());
            test.is_made_from(&declared.name) && declared.scope.last().is_none_or(is_in_scope)
        });
        found
    }

    /// Takes back what the red check `reported` of a test that went together with its code.
    fn excuse(
        &self,
        removal: &Finding,
        reported: &mut HashMap<String, ChangeKind>,
        excused: &mut Vec<TestKey>,
    ) {
        for test in removal.declared.iter().flat_map(|declared| self.tests_of(declared)) {
            if reported.get(&test.key.id).is_none_or(|kind| *kind == ChangeKind::Deleted) {
                reported.remove(&test.key.id);
                excused.push(test.key.clone());
            }
        }
        // A file that did not build without the code may lose the tests of that code.
        if let Some(place) = &removal.change.location
            && self.was_as_in_baseline(&place.file)
        {
            reported.remove(&place.file);
        }
    }
    /// The names under which the check of the red tests would report the same thing.
    fn names_of<'f>(&'f self, finding: &'f Finding) -> Vec<&'f str> {
        match &finding.declared {
            Some(declared) => {
                self.tests_of(declared).iter().map(|test| test.key.id.as_str()).collect()
            }
            None => vec![&finding.change.test],
        }
    }

    /// Whether the snapshot has a file just as `sources` have it.
    fn is_kept_as(snapshot: &Snapshot, file: &str, sources: &Sources<'_>) -> bool {
        sources
            .canonical(file)
            .is_some_and(|content| snapshot.files.get(file) == Some(&sha256([&*content])))
    }

    /// Whether a file that was red as a whole was then still as the baseline has it.
    fn was_as_in_baseline(&self, file: &str) -> bool {
        let red = self.files.get(file);
        red.is_some_and(|(snapshot, _)| Self::is_kept_as(snapshot, file, self.difference.old))
    }

    /// Whether a change was seen red as it now is, or is a repair of what was seen red.
    fn has_earned(&self, finding: &Finding) -> bool {
        let Some(declared) = &finding.declared else {
            return self.has_earned_file(&finding.change.test);
        };
        let had_an_error = match self.files.get(declared.file.as_str()) {
            Some((_, Subject::Blocked { error_lines, .. })) => {
                error_lines.iter().any(|line| declared.lines.contains(line))
            }
            _ => false,
        };
        // The red check has found nothing, so what was red is unchanged or repaired. It is earned
        // if the test was red, an error was in its lines, or its file was red in the baseline's own
        // form.
        !self.tests_of(declared).is_empty()
            || had_an_error
            || (!finding.is_shared && self.was_as_in_baseline(&declared.file))
    }

    /// The same for data or a script: it was as it is now while a test that uses it was red.
    fn has_earned_file(&self, file: &str) -> bool {
        let Difference { old, new, .. } = *self.difference;
        let old_text = old.canonical(file).unwrap_or_default();
        let titles = data::changed_snapshots(&old_text, &new.canonical(file).unwrap_or_default());
        let mut snapshots = self.red_tests.snapshots.iter();
        snapshots.any(|snapshot| {
            let tests = snapshot.subjects.iter().filter_map(|subject| match subject {
                Subject::Test(test) => Some(test),
                _ => None,
            });
            // A failure that names no test proves a script only if there is no other.
            let mut scripts = snapshot
                .subjects
                .iter()
                .filter(|subject| matches!(subject, Subject::Unnamed { .. }));
            let is_the_one_script =
                scripts.clone().count() == 1 && scripts.any(|script| script.files() == [file]);
            let is_of_a_red_test = match &titles {
                Some(titles) => {
                    titles.iter().all(|title| tests.clone().any(|test| title.contains(&test.name)))
                }
                None => tests.clone().any(|test| check::reads(test, file, new)),
            };
            Self::is_kept_as(snapshot, file, new) && (is_the_one_script || is_of_a_red_test)
        })
    }

    /// The snapshot of a failure that named no test, if not every test file could be kept; and its
    /// time.
    fn partial_snapshot(&self) -> Option<(&'a Snapshot, SystemTime)> {
        self.red_tests
            .snapshots
            .iter()
            .find_map(|snapshot| Some((snapshot, snapshot.partial_since?)))
    }

    /// Whether a changed test was written after such a failure. It may be the one that was red.
    fn changed_since_partial(&self, finding: &Finding, listing: &Listing) -> bool {
        let stamp = finding.change.location.as_ref().and_then(|place| listing.stamp(&place.file));
        stamp.zip(self.partial_snapshot()).is_some_and(|(stamp, (_, since))| stamp.is_since(since))
    }

    /// The test files that were written after such a failure, and of which no earlier form is
    /// known.
    fn unexamined(&self, listing: &Listing) -> Vec<Change> {
        let Some((snapshot, since)) = self.partial_snapshot() else { return Vec::new() };
        let kept: HashSet<&str> = snapshot.files.keys().map(String::as_str).collect();
        let is_unknown = |file: &&str| {
            is_test_code(file)
                && !kept.contains(file)
                && !self.difference.old.has(file)
                && listing.stamp(file).is_some_and(|stamp| stamp.is_since(since))
        };
        let detail =
            "it was written after a failure that named no test, and its earlier form is not known";
        let unknown = self.difference.files().filter(is_unknown);
        unknown.map(|file| Change::of_file(ChangeKind::Unexamined, file, detail)).collect()
    }
}
