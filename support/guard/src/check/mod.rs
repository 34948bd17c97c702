//! Holds the files as they are now against a snapshot.

mod by_text;
mod by_tree;
mod declarations;
mod selection;

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::rc::Rc;

use testrig_model::{NamedBy, Run};

use self::declarations::declarations;
use super::baseline::{Baseline, RedTest, Snapshot, Subject};
use super::closure::World;
use super::comparison::Side;
use super::conventions::{is_test_data, module_name, words};
use super::helpers::may_be_helper;
use super::outline::Outline;
use super::parse;
use super::settings::Settings;
use super::sources::Sources;
use crate::finding::TestKey;
use crate::finding::{Change, ChangeKind};

/// What a check found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Findings {
    /// What was done to red tests, once for each.
    pub changes: Vec<Change>,
    /// Red tests that passed unchanged under another name or in another file.
    pub moved: Vec<TestKey>,
}

enum Finding {
    Deleted(String),
    Edited(String),
    Deselected(String),
    Moved,
}

impl Baseline {
    /// What has been done to the red tests. `run` is the run that has just ended, if one has.
    pub fn check(&self, run: Option<&Run>, sources: &Sources<'_>) -> Findings {
        let mut findings = Findings::default();
        let outlines = RefCell::default();
        let settings = OnceCell::new();
        for snapshot in &self.snapshots {
            let check = Check {
                baseline: self,
                snapshot,
                sources,
                run,
                outlines: &outlines,
                settings: &settings,
                changed: RefCell::default(),
                shared_change: OnceCell::new(),
                old_world: OnceCell::new(),
                new_worlds: RefCell::default(),
            };
            for subject in &snapshot.subjects {
                let name = match subject {
                    Subject::Test(test) => &test.key.id,
                    Subject::Unnamed { file } | Subject::Blocked { file, .. } => file,
                    Subject::Command => &snapshot.command,
                };
                if findings.changes.iter().any(|found| found.test == *name) {
                    continue;
                }
                let (kind, detail) = match (check.subject(subject), subject) {
                    (Some(Finding::Deleted(detail)), _) => (ChangeKind::Deleted, detail),
                    (Some(Finding::Edited(detail)), _) => (ChangeKind::Edited, detail),
                    (Some(Finding::Deselected(detail)), _) => (ChangeKind::Deselected, detail),
                    (Some(Finding::Moved), Subject::Test(test)) => {
                        findings.moved.push(test.key.clone());
                        continue;
                    }
                    _ => continue,
                };
                findings.changes.push(Change { kind, test: name.clone(), detail });
            }
        }
        findings
    }
}

/// Outlines by path and text, since most files are the same on both sides.
type Outlines = RefCell<HashMap<(String, String), Option<Rc<Outline>>>>;

struct Check<'a, 's> {
    baseline: &'a Baseline,
    snapshot: &'a Snapshot,
    sources: &'a Sources<'s>,
    run: Option<&'a Run>,
    outlines: &'a Outlines,
    /// The settings as they are now.
    settings: &'a OnceCell<Settings>,
    /// Whether a file, or anything that it may use, differs from the snapshot.
    changed: RefCell<HashMap<String, bool>>,
    shared_change: OnceCell<bool>,
    old_world: OnceCell<World>,
    /// By test file, which may hold thousands of red tests.
    new_worlds: RefCell<HashMap<String, World>>,
}

impl Check<'_, '_> {
    fn subject(&self, subject: &Subject) -> Option<Finding> {
        match subject {
            Subject::Test(test) => {
                let in_files = test
                    .places
                    .iter()
                    .find_map(|(file, line)| self.in_file(file, Some((test, *line)), false));
                // A placeholder gives no results to miss the test in, and `|| true` leaves them red.
                let is_unheeded = |run: &&Run| {
                    run.process
                        .as_ref()
                        .is_none_or(|process| process.code == 0 && run.failures().next().is_some())
                };
                in_files
                    .or_else(|| self.run.filter(is_unheeded).and_then(|_| self.driver()))
                    .or_else(|| self.stand_in())
                    .or_else(|| self.under_another_runner(test))
            }
            Subject::Unnamed { file } => self.in_file(file, None, false),
            Subject::Blocked { file, must_run } => self
                .in_file(file, None, true)
                .or_else(|| self.not_run(file).filter(|_| *must_run))
                .or_else(|| self.filtered_out(file)),
            Subject::Command => {
                self.driver().or_else(|| self.command()).filter(|_| !self.names_tests())
            }
        }
    }

    fn old_text(&self, file: &str) -> Option<&str> {
        self.baseline.text(self.snapshot, file)
    }

    fn names_tests(&self) -> bool {
        self.run.is_some_and(|run| run.tests.iter().any(|test| test.named_by == NamedBy::Source))
    }

    fn has_changed(&self, file: &str) -> bool {
        *self.changed.borrow_mut().entry(file.to_owned()).or_insert_with(|| {
            self.has_shared_change()
                || self.sources.related(file).iter().any(|related| self.differs(related))
        })
    }

    /// Whether something changed that any of the tests may have used without naming it now.
    fn has_shared_change(&self) -> bool {
        *self.shared_change.get_or_init(|| {
            self.snapshot.files.keys().any(|file| {
                self.sources.text(file).is_none()
                    || ((is_test_data(file) || may_be_helper(file)) && self.differs(file))
            })
        })
    }

    fn differs(&self, file: &str) -> bool {
        self.old_text(file) != self.sources.text(file).as_deref()
    }

    /// Checks the red test in `file`, or all of its tests.
    fn in_file(
        &self,
        file: &str,
        red: Option<(&RedTest, Option<u32>)>,
        may_repair: bool,
    ) -> Option<Finding> {
        let old_text = self.old_text(file).filter(|_| self.has_changed(file))?;
        let old_world = self.old_world.get_or_init(|| {
            self.world(self.snapshot.files.keys(), |file| self.old_text(file).map(Rc::from))
        });
        let tests =
            old_world.get(file).map(|outline| declarations(outline, red)).unwrap_or_default();
        let is_example = red.is_some_and(|(test, _)| {
            test.name.ends_with("(doc)") || (tests.is_empty() && old_text.contains(">>>"))
        });
        // A named test that the grammar does not show is still guarded, by token.
        if old_world.contains_key(file) && !is_example && (red.is_none() || !tests.is_empty()) {
            let Some(outline) = old_world.get(file).filter(|_| tests.is_empty()) else {
                return tests
                    .iter()
                    .find_map(|test| self.test(Side { world: old_world, file, test }, may_repair));
            };
            return self.script(old_world, file, outline, may_repair);
        }
        self.by_text(file, red, is_example, may_repair)
    }

    fn new_world(&self, file: &str) -> World {
        let mut worlds = self.new_worlds.borrow_mut();
        worlds.entry(file.to_owned()).or_insert_with(|| self.read_world(file)).clone()
    }

    fn read_world(&self, file: &str) -> World {
        // What was a helper stays one, and what was tested stays that, whatever it now holds.
        let was_tested = |other: &str| {
            let mut texts = self.snapshot.files.keys().filter_map(|file| self.old_text(file));
            other != file
                && may_be_helper(other)
                && texts.any(|text| words(text).any(|word| word == module_name(other)))
        };
        let mut files = self.sources.related(file);
        files.retain(|other| !was_tested(other));
        let helpers = self.snapshot.files.keys().filter(|file| may_be_helper(file));
        self.world(files.iter().chain(helpers), |file| self.sources.text(file))
    }

    fn world<'p>(
        &self,
        files: impl Iterator<Item = &'p String>,
        text: impl Fn(&str) -> Option<Rc<str>>,
    ) -> World {
        files.filter_map(|file| Some((file.clone(), self.outline(file, &text(file)?)?))).collect()
    }

    fn outline(&self, file: &str, text: &str) -> Option<Rc<Outline>> {
        let mut outlines = self.outlines.borrow_mut();
        outlines
            .entry((file.to_owned(), text.to_owned()))
            .or_insert_with(|| parse(file, text).map(Rc::new))
            .clone()
    }
}
