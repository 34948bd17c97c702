//! Checks a red test by its syntax tree, wherever it now is.
//!
//! It is looked for under its own name first. If the file has fewer tests of that name than it had,
//! it may have moved, which counts only if the moved test is unchanged and has passed.

use std::collections::BTreeSet;

use super::{Check, RedFinding};
use crate::comparison::{self, Edit, Evidence, Side};
use crate::conventions::{has_checker_name, is_test_code};
use crate::finding::ChangeKind;
use crate::outline::{Unit, UnitKind};
use crate::related::Reachable;

impl From<Edit> for RedFinding {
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
    ) -> Option<RedFinding> {
        let has_statements =
            files.get(file)?.units.iter().any(|unit| unit.kind == UnitKind::Ambient);
        if has_statements && !self.new.has(file) && !evidence.did_not_build {
            return Some(RedFinding::Change(ChangeKind::Deleted, format!("{file} is gone")));
        }
        let test = &Unit::whole_file();
        let old = Side { files, file, test };
        let edit =
            self.edit(old, Side { files: &self.after.reachable(file), file, test }, evidence);
        edit.map(RedFinding::from).or_else(|| self.changed_data(file, || old.closure().names))
    }

    pub(super) fn test(&self, old: Side<'_>, evidence: Evidence<'_>) -> Option<RedFinding> {
        let files = self.after.reachable(old.file);
        let candidates = namesakes(&files, old);
        let has_lost_one = candidates.len() < namesakes(old.files, old).len();
        // Names need not be unique, and it is enough that one namesake is the test as it was.
        let mut first_edit = None;
        for test in candidates {
            let Some(edit) = self.edit(old, Side { files: &files, file: old.file, test }, evidence)
            else {
                let names = || old.closure().names.into_iter().chain([old.test.name()]).collect();
                return self.changed_data(old.file, names);
            };
            first_edit.get_or_insert(edit);
        }
        if !has_lost_one {
            return first_edit.map(RedFinding::from);
        }
        if !self.has_moved(old, evidence) {
            let detail = format!("`{}` is gone from {}", old.test.name(), old.file);
            return Some(RedFinding::Change(ChangeKind::Deleted, detail));
        }
        // A test that never built has no red result to be excused from.
        if evidence.did_not_build { None } else { Some(RedFinding::Moved) }
    }

    fn edit(&self, old: Side<'_>, new: Side<'_>, evidence: Evidence<'_>) -> Option<Edit> {
        // Where tests and code share a file, a function beside a test may be what has to be fixed.
        // Rust and plugged-in parsers say themselves which code is the tests'.
        let is_mixed = !is_test_code(old.file) && !has_checker_name(old.file);
        let functions_may_change = (is_mixed || self.snapshot.is_self_contained)
            && !old.file.ends_with(".rs")
            && self.new.package(old.file).is_none();
        comparison::edit(old, new, evidence, functions_may_change)
    }

    /// Whether a test that passed is the old one under another name or in another file.
    fn has_moved(&self, old: Side<'_>, evidence: Evidence<'_>) -> bool {
        // It may have a new name in its own file, or its own name in the file of a result.
        let mut homes = BTreeSet::from([old.file.to_owned()]);
        for result in self.now.results_named(old.test.name()) {
            homes.extend(self.now.places.of(result).into_iter().map(|(file, _)| file));
        }
        for file in &homes {
            let files = self.after.reachable(file);
            let Some(outline) = files.get(file) else { continue };
            for test in outline.tests() {
                let was_there = old.files.get(file).is_some_and(|before| {
                    before.named(test.name()).any(|unit| unit.scope == test.scope)
                });
                if !was_there
                    && (self.now.run.is_none() || self.now.has_passed(test.name()))
                    && self.edit(old, Side { files: &files, file, test }, evidence).is_none()
                {
                    return true;
                }
            }
        }
        false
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
