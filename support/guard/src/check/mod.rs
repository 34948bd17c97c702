//! Holds the files as they are now against the snapshots of the red tests.
//!
//! A red test may be added to, moved and repaired. Any other change to it, to what it uses or to
//! what runs it stops the loop.

mod by_text;
mod by_tree;
mod declarations;
mod selection;

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};

use testrig_files::sha256;
use testrig_model::{Outcome, Run, TestResult};

pub(crate) use self::by_text::reads;
use self::declarations::declarations;
use crate::comparison::{Evidence, Side};
use crate::conventions::{is_test_data, module_name, words};
use crate::difference::Difference;
use crate::finding::{Change, ChangeKind, Severity};
use crate::inspection::{Findings, Inspection};
use crate::places::Places;
use crate::red_tests::{RedTest, RedTests, Snapshot, Subject};
use crate::related::Relations;
use crate::settings::{ChangedOption, Settings};
use crate::sources::Sources;

enum Finding {
    Change(ChangeKind, String),
    /// It passed unchanged under another name or in another file.
    Moved,
}

pub(crate) fn check<'a>(
    red_tests: &'a RedTests,
    run: Option<&'a Run>,
    at: &'a Inspection<'a>,
    difference: &'a Difference<'a>,
) -> Findings {
    let new = difference.new;
    let now = Now {
        run,
        at,
        difference,
        places: Places::new(at.files.root(), new),
        settings: OnceCell::new(),
        results: OnceCell::new(),
    };
    let mut findings = Findings::default();
    let mut reported = HashSet::new();
    for snapshot in &red_tests.snapshots {
        let tree = red_tests.tree(snapshot);
        let old = Sources::new(&tree, new.parsers());
        // What was a helper stays one, and what was tested stays that, whatever it now holds.
        let is_helper = |file: &str| {
            let mut texts = old.paths().filter_map(|file| old.text(file));
            old.has(file)
                || (!texts.any(|text| words(&text).any(|word| word == module_name(file)))
                    && new.is_helper(file))
        };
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
            driver: OnceCell::new(),
        };
        for subject in snapshot.subjects.iter().take_while(|_| !new.is_cancelled()) {
            let name = snapshot.name_of(subject);
            match (check.subject(subject), subject) {
                (Some(Finding::Change(kind, detail)), _) if reported.insert(name) => {
                    let change = Change::new(kind, name, detail);
                    findings.changes.push(Change { severity: Severity::Stop, ..change });
                }
                (Some(Finding::Moved), Subject::Test(test)) => {
                    findings.excused.push(test.key.clone())
                }
                _ => {}
            }
        }
    }
    findings
}

/// What is the same for every snapshot.
struct Now<'a> {
    run: Option<&'a Run>,
    at: &'a Inspection<'a>,
    difference: &'a Difference<'a>,
    places: Places<'a>,
    settings: OnceCell<Settings>,
    results: OnceCell<HashMap<&'a str, Vec<&'a TestResult>>>,
}

impl<'a> Now<'a> {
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

    fn has_passed(&self, name: &str) -> bool {
        let outcomes = self.results_named(name).iter().map(|result| result.outcome);
        outcomes.max() == Some(Outcome::Passed)
    }
}

struct Check<'a, 'n> {
    snapshot: &'a Snapshot,
    now: &'a Now<'n>,
    old: &'a Sources<'a>,
    new: &'n Sources<'n>,
    before: Relations<'a>,
    after: Relations<'a>,
    /// The files of the snapshot that are no longer as they were.
    differing: OnceCell<HashSet<String>>,
    /// Whether a file, or any code that it may use, differs from the snapshot.
    changed: RefCell<HashMap<String, bool>>,
    options: OnceCell<Vec<ChangedOption>>,
    driver: OnceCell<Option<(ChangeKind, String)>>,
}

impl Check<'_, '_> {
    fn subject(&self, subject: &Subject) -> Option<Finding> {
        match subject {
            Subject::Test(test) => {
                let evidence = self.evidence(&test.missing, false);
                let mut places = test.places.iter();
                let in_files = places
                    .find_map(|(file, line)| self.in_file(file, Some((test, *line)), evidence));
                let found = match in_files {
                    None => self.under_another_runner(test),
                    found => found,
                };
                match found {
                    Some(Finding::Change(..)) => found,
                    _ => self.what_runs(test).or(found),
                }
            }
            Subject::Unnamed { file } => self.in_file(file, None, self.evidence(&[], false)),
            Subject::Blocked { file, must_run, missing, .. } => self
                .in_file(file, None, self.evidence(missing, true))
                .or_else(|| self.not_run(file).filter(|_| *must_run))
                .or_else(|| self.filtered_out(file))
                .or_else(|| self.masked(file).filter(|_| *must_run)),
            Subject::Command => self.what_runs_the_command(),
        }
    }

    fn evidence<'e>(&'e self, missing: &'e [String], did_not_build: bool) -> Evidence<'e> {
        let Now { difference, at, .. } = *self.now;
        Evidence { difference, knows_earlier_code: at.knows_earlier_code, missing, did_not_build }
    }

    fn differing(&self) -> &HashSet<String> {
        self.differing.get_or_init(|| {
            let is_same = |file: &str, hash: &str| {
                self.new.form(file).is_some_and(|form| sha256([&*form]) == hash)
            };
            let differing = self.snapshot.files.iter().filter(|(file, hash)| !is_same(file, hash));
            differing.map(|(file, _)| file.clone()).collect()
        })
    }

    fn has_changed(&self, file: &str) -> bool {
        *self.changed.borrow_mut().entry(file.to_owned()).or_insert_with(|| {
            let is_changed =
                |file: &String| self.differing().contains(file.as_str()) || !self.old.has(file);
            self.differing().iter().any(|file| is_test_data(file))
                || self.after.code(file).iter().any(is_changed)
                || self.before.code(file).iter().any(is_changed)
        })
    }

    /// Checks the red test in `file`, or all of its tests.
    fn in_file(
        &self,
        file: &str,
        red: Option<(&RedTest, Option<u32>)>,
        evidence: Evidence<'_>,
    ) -> Option<Finding> {
        if !self.old.has(file) || !self.has_changed(file) {
            return None;
        } else if let Some(found) = self.unreadable(file) {
            return Some(found);
        }
        let files = self.before.reachable(file);
        let outline = files.get(file);
        let tests = outline.map(|outline| declarations(outline, red)).unwrap_or_default();
        let is_example = red.is_some_and(|(test, _)| {
            let has_doctests = || self.old.text(file).is_some_and(|text| text.contains(">>>"));
            test.name.ends_with("(doc)") || (tests.is_empty() && has_doctests())
        });
        // A named test that the grammar does not show is still guarded, by token.
        let is_shown = outline.is_some() && (red.is_none() || !tests.is_empty());
        let is_parsed_now = !self.new.has(file) || self.new.outline(file).is_some();
        if is_example || !is_shown || !is_parsed_now {
            return self.by_text(file, red, is_example, evidence.did_not_build);
        } else if tests.is_empty() {
            return self.script(&files, file, evidence);
        }
        // One that has moved must not hide another that has changed.
        let mut found = None;
        for test in tests {
            match self.test(Side { files: &files, file, test }, evidence) {
                Some(Finding::Moved) => found = Some(Finding::Moved),
                None => {}
                change => return change,
            }
        }
        found
    }

    /// A file that is known only by its hash cannot be shown to be harmless.
    fn unreadable(&self, file: &str) -> Option<Finding> {
        let is_unread = |file: &&String| {
            self.differing().contains(file.as_str())
                && self.new.has(file)
                && (self.old.text(file).is_none() || self.new.text(file).is_none())
        };
        let code = self.before.code(file);
        let detail =
            format!("{} changed, and is too large to be compared", code.iter().find(is_unread)?);
        Some(Finding::Change(ChangeKind::Unexamined, detail))
    }
}
