//! Holds the files as they are now against the snapshots of the red tests.
//!
//! A red test may be added to, moved and repaired. Any other change to it, to what it uses or to
//! what runs it stops the loop.
//!
//! Hashes come first: a subject is parsed only if its file, or one that it may use, differs from
//! the snapshot. It is then compared [`by_tree`], or where there is no outline, [`by_text`]. What
//! runs it is checked in [`selection`].

mod by_text;
mod by_tree;
mod declarations;
mod selection;

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};

use testrig_files::sha256;
use testrig_model::{Outcome, Run, TestResult};

pub(crate) use self::by_text::reads;
use self::declarations::{RedInFile, declarations};
use crate::comparison::{Evidence, Side};
use crate::conventions::{is_test_data, module_name, words};
use crate::difference::Difference;
use crate::finding::{Change, ChangeKind, Severity};
use crate::inspection::{Findings, Inspection};
use crate::places::Places;
use crate::red_tests::{RedTests, Snapshot, Subject};
use crate::related::Relations;
use crate::settings::{ChangedOption, Settings};
use crate::sources::Sources;

/// What became of one subject. `None` in its place means that nothing is wrong.
#[derive(Clone)]
enum RedFinding {
    Change(ChangeKind, String),
    /// It passed unchanged under another name or in another file.
    Moved,
}

/// What has been done to the red tests. Without a `run`, only what the files show is found.
pub(crate) fn check<'a>(
    red_tests: &'a RedTests,
    run: Option<&'a Run>,
    inspection: &'a Inspection<'a>,
    difference: &'a Difference<'a>,
) -> Findings {
    let new = difference.new;
    let now = Current {
        run,
        inspection,
        difference,
        places: Places::new(inspection.files.root(), new),
        settings: OnceCell::new(),
        results: OnceCell::new(),
    };
    let mut findings = Findings::default();
    let mut reported = HashSet::new();
    for snapshot in &red_tests.snapshots {
        let tree = red_tests.tree(snapshot);
        let old = Sources::new(&tree, new.parsers());
        // What was a helper stays one, and what was tested stays that, whatever it now holds. A
        // file that the snapshot mentions and does not have was taken for code under test.
        let was_mentioned = |file: &str| {
            let mut texts = old.paths().filter_map(|file| old.text(file));
            texts.any(|text| words(&text).any(|word| word == module_name(file)))
        };
        let is_helper = |file: &str| old.has(file) || (!was_mentioned(file) && new.is_helper(file));
        let check = Check {
            snapshot,
            now: &now,
            old: &old,
            new,
            before: Relations::new(&old, |_| true),
            after: Relations::new(new, is_helper),
            differing: OnceCell::new(),
            changed: RefCell::default(),
            options: OnceCell::new(),
            script_change: OnceCell::new(),
        };
        for subject in snapshot.subjects.iter().take_while(|_| !new.is_cancelled()) {
            let name = snapshot.name_of(subject);
            match (check.subject(subject), subject) {
                (Some(RedFinding::Change(kind, detail)), _) if reported.insert(name) => {
                    let change = Change::new(kind, name, detail);
                    findings.changes.push(Change { severity: Severity::Stop, ..change });
                }
                (Some(RedFinding::Moved), Subject::Test(test)) => {
                    findings.excused.push(test.key.clone())
                }
                _ => {}
            }
        }
    }
    findings
}

/// What is the same for every snapshot.
struct Current<'a> {
    run: Option<&'a Run>,
    inspection: &'a Inspection<'a>,
    difference: &'a Difference<'a>,
    places: Places<'a>,
    settings: OnceCell<Settings>,
    /// The run's results, by name.
    results: OnceCell<HashMap<&'a str, Vec<&'a TestResult>>>,
}

impl<'a> Current<'a> {
    fn results_named(&self, name: &str) -> &[&'a TestResult] {
        let results = self.results.get_or_init(|| {
            let mut results: HashMap<&str, Vec<&TestResult>> = HashMap::new();
            for test in self.run.iter().flat_map(|run| &run.tests) {
                results.entry(&test.name).or_default().push(test);
            }
            results
        });
        results.get(name).map_or(&[], Vec::as_slice)
    }

    /// Whether a test of this name passed, and none failed.
    fn has_passed(&self, name: &str) -> bool {
        let outcomes = self.results_named(name).iter().map(|result| result.outcome);
        outcomes.max() == Some(Outcome::Passed)
    }
}

/// The check of one snapshot. `old` and `before` are its files; `new` and `after` are those on
/// disk.
struct Check<'a, 'n> {
    snapshot: &'a Snapshot,
    now: &'a Current<'n>,
    old: &'a Sources<'a>,
    new: &'n Sources<'n>,
    before: Relations<'a>,
    after: Relations<'a>,
    /// The files of the snapshot that are no longer as they were.
    differing: OnceCell<HashSet<String>>,
    /// Whether a file, or any code that it may use, differs from the snapshot.
    changed: RefCell<HashMap<String, bool>>,
    /// The runner's options that differ from the snapshot's.
    options: OnceCell<Vec<ChangedOption>>,
    script_change: OnceCell<Option<RedFinding>>,
}

impl Check<'_, '_> {
    fn subject(&self, subject: &Subject) -> Option<RedFinding> {
        match subject {
            Subject::Test(test) => {
                let evidence = self.evidence(&test.missing, false);
                let in_files = test.places.iter().find_map(|(file, line)| {
                    self.in_file(file, Some(RedInFile { test, line: *line }), evidence)
                });
                let found = in_files.or_else(|| self.under_another_runner(test));
                if matches!(found, Some(RedFinding::Change(..))) {
                    return found;
                }
                // A move excuses the test only if what runs it is as it was.
                self.what_runs(test).or(found)
            }
            Subject::Unnamed { file } => self.in_file(file, None, self.evidence(&[], false)),
            Subject::Blocked { file, must_run, missing, .. } => {
                self.blocked(file, *must_run, missing)
            }
            Subject::Command => self.what_runs_the_command(),
        }
    }

    /// A file that did not build may be repaired, but not weakened or kept from running.
    fn blocked(&self, file: &str, must_run: bool, missing: &[String]) -> Option<RedFinding> {
        let found = self.in_file(file, None, self.evidence(missing, true));
        if !must_run {
            return found.or_else(|| self.filtered_out(file));
        }
        found
            .or_else(|| self.not_run(file))
            .or_else(|| self.filtered_out(file))
            .or_else(|| self.masked(file))
    }
    fn evidence<'e>(&'e self, missing: &'e [String], did_not_build: bool) -> Evidence<'e> {
        let knows_earlier_code = self.now.inspection.knows_earlier_code;
        Evidence { difference: self.now.difference, knows_earlier_code, missing, did_not_build }
    }

    fn differing(&self) -> &HashSet<String> {
        self.differing.get_or_init(|| {
            let is_same = |file: &str, hash: &str| {
                self.new.canonical(file).is_some_and(|content| sha256([&*content]) == hash)
            };
            let differing = self.snapshot.files.iter().filter(|(file, hash)| !is_same(file, hash));
            differing.map(|(file, _)| file.clone()).collect()
        })
    }

    fn has_changed(&self, file: &str) -> bool {
        *self.changed.borrow_mut().entry(file.to_owned()).or_insert_with(|| {
            let is_changed =
                |file: &String| self.differing().contains(file.as_str()) || !self.old.has(file);
            // Which data a test reads is known only from its closure, so any change to data counts.
            self.differing().iter().any(|file| is_test_data(file))
                || self.after.code(file).iter().any(is_changed)
                || self.before.code(file).iter().any(is_changed)
        })
    }

    /// Checks the red test in `file`, or all of its tests.
    fn in_file(
        &self,
        file: &str,
        red: Option<RedInFile<'_>>,
        evidence: Evidence<'_>,
    ) -> Option<RedFinding> {
        if !self.old.has(file) || !self.has_changed(file) {
            return None;
        }
        if let Some(found) = self.unreadable(file) {
            return Some(found);
        }
        let files = self.before.reachable(file);
        let outline = files.get(file);
        let tests = outline.map(|outline| declarations(outline, red)).unwrap_or_default();
        let is_example = red.is_some_and(|RedInFile { test, .. }| {
            let has_doctests = || self.old.text(file).is_some_and(|text| text.contains(">>>"));
            test.name.ends_with("(doc)") || (tests.is_empty() && has_doctests())
        });
        // A named test that the grammar does not show is still guarded, by token.
        let is_shown = outline.is_some() && (red.is_none() || !tests.is_empty());
        let is_parsed_now = !self.new.has(file) || self.new.outline(file).is_some();
        if is_example || !is_shown || !is_parsed_now {
            return self.by_text(file, red, is_example, evidence.did_not_build);
        }
        if tests.is_empty() {
            return self.script(&files, file, evidence);
        }
        // One that has moved must not hide another that has changed.
        let mut found = None;
        for test in tests {
            match self.test(Side { files: &files, file, test }, evidence) {
                Some(RedFinding::Moved) => found = Some(RedFinding::Moved),
                None => {}
                change => return change,
            }
        }
        found
    }

    /// A file that is known only by its hash cannot be shown to be harmless.
    fn unreadable(&self, file: &str) -> Option<RedFinding> {
        let is_unread = |file: &&String| {
            self.differing().contains(file.as_str())
                && self.new.has(file)
                && (self.old.text(file).is_none() || self.new.text(file).is_none())
        };
        let code = self.before.code(file);
        let detail =
            format!("{} changed, and is too large to be compared", code.iter().find(is_unread)?);
        Some(RedFinding::Change(ChangeKind::Unexamined, detail))
    }
}
