//! Checks a test by its syntax tree, wherever it now is.

use std::collections::BTreeSet;

use super::{Check, Finding};
use crate::comparison::{self, Edit, Evidence, Side};
use crate::conventions::{has_checker_name, is_test_code};
use crate::finding::ChangeKind;
use crate::outline::{Unit, UnitKind};
use crate::related::Reachable;

impl From<Edit> for Finding {
    fn from(edit: Edit) -> Self {
        Self::Change(edit.kind, edit.detail)
    }
}

impl Check<'_, '_> {
    /// A file with no test that we can recognise is one test, made of its statements.
    pub(super) fn script(
        &self,
        files: &Reachable,
        file: &str,
        evidence: Evidence<'_>,
    ) -> Option<Finding> {
        let has_statements =
            files.get(file)?.units.iter().any(|unit| unit.kind == UnitKind::Ambient);
        if has_statements && !self.new.has(file) && !evidence.did_not_build {
            return Some(Finding::Change(ChangeKind::Deleted, format!("{file} is gone")));
        }
        let test = &Unit::whole_file();
        let old = Side { files, file, test };
        let edit =
            self.edit(old, Side { files: &self.after.reachable(file), file, test }, evidence);
        edit.map(Finding::from).or_else(|| self.changed_data(file, || old.closure().names))
    }

    pub(super) fn test(&self, old: Side<'_>, evidence: Evidence<'_>) -> Option<Finding> {
        let files = self.after.reachable(old.file);
        let count_before = namesakes(old.files, old).len();
        let candidates = namesakes(&files, old);
        let has_lost_one = candidates.len() < count_before;
        let mut first_edit = None;
        for test in candidates {
            match self.edit(old, Side { files: &files, file: old.file, test }, evidence) {
                Some(edit) => first_edit = first_edit.or(Some(edit)),
                None => {
                    let names =
                        || old.closure().names.into_iter().chain([old.test.name()]).collect();
                    return self.changed_data(old.file, names);
                }
            }
        }
        if !has_lost_one {
            first_edit.map(Finding::from)
        } else if self.has_moved(old, evidence) {
            Some(Finding::Moved).filter(|_| !evidence.did_not_build)
        } else {
            let detail = format!("`{}` is gone from {}", old.test.name(), old.file);
            Some(Finding::Change(ChangeKind::Deleted, detail))
        }
    }

    fn edit(&self, old: Side<'_>, new: Side<'_>, evidence: Evidence<'_>) -> Option<Edit> {
        // Rust and plugged-in parsers say themselves which code is the tests'.
        let is_mixed = !is_test_code(old.file) && !has_checker_name(old.file);
        let functions_may_change = (is_mixed || self.snapshot.is_self_contained)
            && !old.file.ends_with(".rs")
            && self.new.package(old.file).is_none();
        comparison::edit(old, new, evidence, functions_may_change)
    }

    /// Whether a test that passed is the old one under another name or in another file.
    fn has_moved(&self, old: Side<'_>, evidence: Evidence<'_>) -> bool {
        let namesakes = self.now.results_named(old.test.name()).iter();
        let homes = namesakes.flat_map(|test| self.now.places.of(test)).map(|(file, _)| file);
        homes.chain([old.file.to_owned()]).collect::<BTreeSet<_>>().iter().any(|file| {
            let files = self.after.reachable(file);
            let was_there = |test: &Unit| {
                let mut namesakes =
                    old.files.get(file).into_iter().flat_map(|it| it.named(test.name()));
                namesakes.any(|unit| unit.scope == test.scope)
            };
            let mut candidates = files.get(file).into_iter().flat_map(|outline| outline.tests());
            candidates.any(|test| {
                let new = Side { files: &files, file, test };
                !was_there(test)
                    && (self.now.run.is_none() || self.now.has_passed(test.name()))
                    && self.edit(old, new, evidence).is_none()
            })
        })
    }
}

/// The tests among `files` that have the name and the place of `old`.
fn namesakes<'a>(files: &'a Reachable, old: Side<'_>) -> Vec<&'a Unit> {
    let Some(outline) = files.get(old.file) else { return Vec::new() };
    let is_namesake = |unit: &&Unit| unit.kind == UnitKind::Test && unit.scope == old.test.scope;
    match old.test.names.first() {
        Some(name) => outline.named(name).filter(is_namesake).collect(),
        None => outline.tests().filter(is_namesake).filter(|unit| unit.names.is_empty()).collect(),
    }
}
