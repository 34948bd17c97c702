//! The guard's part in one cycle of a loop: the files as they are now, held against the red tests
//! and against the baseline.
//!
//! The two checks overlap. A test that was seen red may not change at all, and one that was seen
//! red *in its new form* has earned that form, so the baseline has nothing to say of it.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use testrig_files::{DiskTree, FileTree, Listing, sha256};
use testrig_model::Run;

use crate::conventions::is_test_code;
use crate::difference::Difference;
use crate::finding::{Change, ChangeKind, Severity, TestKey};
use crate::red_tests::{RedTest, RedTests, Snapshot, Subject};
use crate::sources::{Parsers, Sources};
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

/// What a loop has seen, for [`Inspection::check_all`].
#[derive(Clone, Copy)]
pub struct Seen<'a> {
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
    pub fn check_all(&self, red_tests: &RedTests, seen: Seen<'_>) -> Result<Findings, Cancelled> {
        self.with_difference(|difference| {
            let mut found = check::check(red_tests, seen.run, self, difference);
            let Seen { has_pattern, passed_before, .. } = seen;
            let results = seen.run.map(|run| Results { run, passed_before, has_pattern });
            let mut of_baseline = suite::compare(difference, results.as_ref());
            let red = RedIndex::of(red_tests, difference);
            let mut reported: HashMap<String, ChangeKind> =
                found.changes.iter().map(|change| (change.test.clone(), change.kind)).collect();

            let has_tests_left = seen.run.is_none_or(|run| run.summary().passed > 0);
            of_baseline.retain_mut(|finding| {
                let names = red.names_of(finding);
                if finding.change.kind == ChangeKind::RemovedWithCode && has_tests_left {
                    for test in finding.declared.iter().flat_map(|declared| red.tests_of(declared))
                    {
                        if reported
                            .get(&test.key.id)
                            .is_none_or(|kind| *kind == ChangeKind::Deleted)
                        {
                            reported.remove(&test.key.id);
                            found.excused.push(test.key.clone());
                        }
                    }
                    // A file that did not build without the code may lose the tests of that code.
                    let file = finding.change.location.as_ref().map(|place| place.file.as_str());
                    if let Some(file) = file.filter(|file| red.was_as_in_baseline(file)) {
                        reported.remove(file);
                    }
                    return true;
                }
                if names.iter().any(|name| reported.contains_key(*name)) {
                    return false;
                }
                let mark = format!("{} {:x}", finding.change.test, finding.form);
                if finding.change.kind == ChangeKind::Changed && finding.form != 0 {
                    if seen.earned.contains(&mark) {
                        return false;
                    } else if red.has_earned(finding) {
                        found.earned.push(mark);
                        return false;
                    } else if red.changed_since_partial(finding, self.listing) {
                        finding.change.severity = Severity::Stop;
                    }
                }
                true
            });
            found.changes.retain(|change| reported.contains_key(&change.test));
            found.changes.extend(suite::summarised(of_baseline));
            found.changes.extend(red.unexamined(self.listing));
            found
        })
    }

    fn with_difference<T>(&self, work: impl FnOnce(&Difference<'_>) -> T) -> Result<T, Cancelled> {
        let parsers = Parsers::of(self.guard);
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
    tests: HashMap<&'a str, Vec<&'a RedTest>>,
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
        let candidates = match declared.name.contains(['%', '$']) {
            true => self.tests.get(declared.file.as_str()).cloned(),
            false => self.by_name.get(&(declared.file.as_str(), declared.name.as_str())).cloned(),
        };
        let mut found = candidates.unwrap_or_default();
        found.retain(|test| {
            let is_in_scope =
                |scope: &String| scope.contains(['%', '$']) || test.key.id.contains(scope.as_str());
            test.is_made_from(&declared.name) && declared.scope.last().is_none_or(is_in_scope)
        });
        found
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

    fn is_kept_as(snapshot: &Snapshot, file: &str, sources: &Sources<'_>) -> bool {
        sources.form(file).is_some_and(|form| snapshot.files.get(file) == Some(&sha256([&*form])))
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
        !self.tests_of(declared).is_empty()
            || had_an_error
            || (!finding.is_shared && self.was_as_in_baseline(&declared.file))
    }

    fn has_earned_file(&self, file: &str) -> bool {
        let Difference { old, new, .. } = *self.difference;
        let old_text = old.form(file).unwrap_or_default();
        let titles = data::changed_snapshots(&old_text, &new.form(file).unwrap_or_default());
        let mut snapshots = self.red_tests.snapshots.iter();
        snapshots.any(|snapshot| {
            let tests = snapshot.subjects.iter().filter_map(|subject| match subject {
                Subject::Test(test) => Some(test),
                _ => None,
            });
            // A failure that names no test proves a script only if there is no other.
            let mut scripts =
                snapshot.subjects.iter().filter(|it| matches!(it, Subject::Unnamed { .. }));
            let is_the_one_script =
                scripts.clone().count() == 1 && scripts.any(|it| it.files() == [file]);
            let is_of_a_red_test = match &titles {
                Some(titles) => {
                    titles.iter().all(|title| tests.clone().any(|test| title.contains(&test.name)))
                }
                None => tests.clone().any(|test| check::reads(test, file, new)),
            };
            Self::is_kept_as(snapshot, file, new) && (is_the_one_script || is_of_a_red_test)
        })
    }

    /// When a failure named no test and not every test file could be kept.
    fn partial_snapshot(&self) -> Option<(&'a Snapshot, std::time::SystemTime)> {
        self.red_tests
            .snapshots
            .iter()
            .find_map(|snapshot| Some((snapshot, snapshot.partial_since?)))
    }

    fn changed_since_partial(&self, finding: &Finding, listing: &Listing) -> bool {
        let stamp = finding.change.location.as_ref().and_then(|place| listing.stamp(&place.file));
        stamp.zip(self.partial_snapshot()).is_some_and(|(stamp, (_, since))| stamp.is_since(since))
    }

    /// The test files that were written after such a failure, and of which no earlier form is known.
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
