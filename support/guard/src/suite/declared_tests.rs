//! Compares the tests that a grammar or a parser shows, each with its new self, wherever that is.
//!
//! Only the files that a change can affect are parsed. Their old and new tests are paired, and each
//! pair goes to [`comparison`]. Three ways to lose a test leave its text as it is, and are found
//! here too: a move to where the runner does not look, a new `.only`, and a Rust `mod` that is
//! gone.

use std::collections::{BTreeSet, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

use testrig_files as files;

use super::pairing::{self, Test};
use super::{Declaration, Finding};
use crate::calls::Call;
use crate::comparison::{self, Evidence, Side};
use crate::conventions::{self, is_implicitly_visible, is_in_data_folder, is_test_code};
use crate::difference::Difference;
use crate::finding::ChangeKind;
use crate::helpers::may_be_helper;
use crate::marks;
use crate::outline::{Outline, Role, Unit, UnitKind};
use crate::related::{Reachable, Relations};
use crate::sources::Sources;

#[derive(Default)]
pub(super) struct Compared {
    pub(super) findings: Vec<Finding>,
    /// Where the tests that were moved or renamed are now, each with its old name.
    pub(super) moved: Vec<(Declaration, String)>,
    /// The digests of the baseline's helpers and hooks that some test was seen to use.
    pub(super) used: HashSet<u64>,
}

pub(super) fn compare<'a>(difference: &'a Difference<'a>) -> Compared {
    let Difference { old, new, .. } = *difference;
    let before = Relations::new(old, |file| old.is_helper(file));
    // What was a helper stays one, and what was tested stays that, whatever it now holds.
    let after = Relations::new(new, |file| if old.has(file) { old } else { new }.is_helper(file));
    let affected = affected_files(difference, &before, &after);
    let reach_of = |relations: &Relations<'_>| -> Vec<(&str, Rc<Reachable>)> {
        let there = affected.iter().filter(|file| relations.sources.holds_tests(file));
        there.map(|&file| (file, relations.reachable(file))).collect()
    };
    let old_files = reach_of(&before);
    let new_files = reach_of(&after);
    let mut old_tests = tests_in(&old_files);
    // A file that can no longer be parsed is compared by other means.
    old_tests.retain(|test| !new.has(test.file) || new.outline(test.file).is_some());
    let new_tests = tests_in(&new_files);

    let mut compared = Compared::default();
    let evidence =
        Evidence { difference, knows_earlier_code: true, missing: &[], did_not_build: false };
    for (test, now) in pairing::pairs(&old_tests, &new_tests) {
        if new.is_cancelled() {
            break;
        }
        compared.used.extend(test.closure().all().map(|unit| unit.digest));
        match now {
            Some(now) => compared.add_pair(test, now, evidence),
            None => {
                // The tests are in the order of their files.
                let start = new_tests.partition_point(|other| other.file < test.file);
                let end = new_tests.partition_point(|other| other.file <= test.file);
                compared.findings.push(gone(test, &new_tests[start..end], difference));
            }
        }
    }
    for (file, _) in &new_files {
        compared.findings.extend(new_focus(file, difference));
    }
    for (file, reachable) in &old_files {
        compared.findings.extend(undeclared_modules(file, reachable, difference));
    }
    compared
}

fn tests_in<'a>(files: &'a [(&'a str, Rc<Reachable>)]) -> Vec<Test<'a>> {
    let mut tests = Vec::new();
    for (file, reachable) in files {
        let own = reachable.get(*file).into_iter().flat_map(|outline| outline.tests());
        tests.extend(own.map(|test| Side { files: reachable, file, test }));
    }
    tests
}

/// The files whose tests may have changed: those that differ, and those that use one that does.
fn affected_files<'a>(
    difference: &'a Difference<'a>,
    before: &Relations<'a>,
    after: &Relations<'a>,
) -> BTreeSet<&'a str> {
    // A data folder may hold whole projects, whose tests are only input.
    let is_suite = |file: &&str| !is_in_data_folder(file);
    let changed = difference.files();
    let mut affected: BTreeSet<&str> = changed.clone().filter(is_suite).collect();
    let shared: Vec<&str> = changed.filter(|file| may_affect_others(file, difference)).collect();
    if shared.is_empty() {
        return affected;
    }
    let old = difference.old;
    let is_candidate = |file: &&str| {
        shared.iter().any(|other| conventions::is_same_language(other, file))
            && is_suite(file)
            && old.holds_tests(file)
    };
    for file in old.paths().filter(is_candidate).take_while(|_| !old.is_cancelled()) {
        let uses_one = |relations: &Relations<'_>| {
            let code = relations.code(file);
            shared.iter().any(|other| code.contains(*other))
        };
        if uses_one(before) || uses_one(after) {
            affected.insert(file);
        }
    }
    affected
}

/// Whether a file changed in a part that the tests of other files may use.
fn may_affect_others(file: &str, difference: &Difference<'_>) -> bool {
    let Difference { old, new, .. } = *difference;
    if old.package(file).is_some() {
        return true;
    }
    if !is_test_code(file) && !may_be_helper(file) && !conventions::is_set_up_file(file) {
        return false;
    }
    let parts = |sources: &Sources<'_>| -> HashSet<(u64, UnitKind)> {
        let outline = sources.outline(file);
        let units = outline.iter().flat_map(|outline| &outline.units);
        units
            .filter(|unit| unit.kind != UnitKind::Test)
            .map(|unit| (unit.digest, unit.kind))
            .collect()
    };
    let before = parts(old);
    let after = parts(new);
    // Something that is only added matters if it is a hook, or may shadow what the tests used.
    let applies_unasked = |(_, kind): &(u64, UnitKind)| match kind {
        UnitKind::Definition => !before.is_empty() || is_implicitly_visible(file, file),
        _ => *kind == UnitKind::Ambient,
    };
    !before.is_subset(&after) || after.difference(&before).any(applies_unasked)
}

impl Compared {
    fn add_pair<'a>(&mut self, old: Test<'a>, new: Test<'a>, evidence: Evidence<'a>) {
        let has_moved = old.file != new.file
            || old.test.names != new.test.names
            || old.test.scope != new.test.scope;
        if has_moved {
            if let Some(cause) = why_not_collected(old, new) {
                let detail = format!("the runner no longer finds it: {cause}");
                self.findings.push(Finding::of_test(
                    ChangeKind::Deselected,
                    new.file,
                    new.test,
                    detail,
                ));
                return;
            }
            self.moved.push((Declaration::of(new.file, new.test), old.test.name().to_owned()));
        }
        // A new `.only` is reported by `new_focus`, as what it does to the other tests.
        if marks::is_focused(new.test) && !marks::is_focused(old.test) {
            return;
        }
        let Some(edit) = comparison::edit(old, new, evidence, false) else { return };
        let mut finding = Finding::of_test(edit.kind, new.file, new.test, edit.detail);
        if old.test.names != new.test.names {
            finding.change.detail += &format!("; it was `{}`", old.test.name());
        }
        let mut hasher = DefaultHasher::new();
        for unit in new.closure().all().chain([new.test]) {
            unit.digest.hash(&mut hasher);
        }
        self.findings.push(Finding {
            is_shared: edit.is_shared,
            digest: Some(hasher.finish()),
            ..finding
        });
    }
}

/// Why a test that moved is in a place where its runner does not look, by that runner's defaults.
fn why_not_collected(old: Test<'_>, new: Test<'_>) -> Option<String> {
    let is_test_file = |file: &str| {
        let name = files::file_name(file);
        match files::extension(file) {
            "py" => name.starts_with("test") || name.ends_with("_test.py"),
            "go" => name.ends_with("_test.go"),
            _ => true,
        }
    };
    // A class with no base and no such name is neither pytest's nor unittest's.
    let is_test_class = |test: Test<'_>| {
        if !test.file.ends_with(".py") {
            return true;
        }
        let Some(class) = test.test.scope.last() else { return true };
        let mentions = test.files.get(test.file).into_iter().flat_map(|outline| &outline.units);
        class.starts_with("Test")
            || mentions.filter(|unit| unit.kind == UnitKind::Ambient).any(|header| {
                let is_own = header.name() == class && !header.tree.children.is_empty();
                is_own || header.tree.names().any(|base| base == class)
            })
    };
    if is_test_file(old.file) && !is_test_file(new.file) {
        return Some(format!("{} is no name for a test file", new.file));
    }
    let class = new.test.scope.last()?;
    (is_test_class(old) && !is_test_class(new)).then(|| format!("`{class}` is no test class"))
}

/// The finding for a test that has no new self. `neighbours` are the tests that its file now has.
fn gone(old: Test<'_>, neighbours: &[Test<'_>], difference: &Difference<'_>) -> Finding {
    let finding = |kind, detail| Finding::of_test(kind, old.file, old.test, detail);
    if let Some(name) = lost_code_name(old, difference) {
        return finding(ChangeKind::RemovedWithCode, format!("it went together with `{name}`"));
    }
    // Only a test that is new or has changed can have taken anything over.
    let was_there = |other: &Unit| {
        let mut namesakes =
            old.files.get(old.file).into_iter().flat_map(|outline| outline.named(other.name()));
        namesakes.any(|unit| unit.digest == other.digest)
    };
    let is_successor = |other: &&Test<'_>| {
        other.test.digest == old.test.digest
            || (!was_there(other.test) && takes_over(other, old.test))
    };
    match neighbours.iter().find(is_successor) {
        Some(other) => {
            let detail =
                format!("it is gone, and `{}` has its calls and values", other.test.name());
            finding(ChangeKind::Changed, detail)
        }
        None => finding(ChangeKind::Deleted, format!("it is gone from {}", old.file)),
    }
}

/// A name that the test used, and that the code under test no longer has.
fn lost_code_name<'a>(old: Test<'a>, difference: &Difference<'_>) -> Option<&'a str> {
    let closure = old.closure();
    let is_lost = |name: &&str| difference.code().has_lost(name);
    let own_names: HashSet<&str> = old.test.tree.names().collect();
    // Hooks are left out, or one lost name in a `setUp` would excuse every test of its class.
    let used = closure.all().filter(|unit| unit.kind != UnitKind::Ambient);
    used.chain([old.test]).find_map(|unit| {
        if unit.kind == UnitKind::Import && own_names.contains(unit.name()) {
            return conventions::words(&unit.tree.text).find(is_lost);
        }
        let members = unit.tree.texts(|role| *role == Role::Member);
        unit.tree.free_names().into_iter().chain(members).find(is_lost)
    })
}

/// Whether `other` may be `gone` merged with others, as when tests become the rows of a table.
fn takes_over(other: &Test<'_>, gone: &Unit) -> bool {
    let closure = other.closure();
    let trees = || closure.all().chain([other.test]).map(|unit| &unit.tree);
    let values: HashSet<&str> = trees().flat_map(|tree| tree.values()).collect();
    let names: HashSet<&str> = trees().flat_map(|tree| tree.names()).collect();
    let is_declaration = |name: &str| matches!(name, "it" | "test");
    let mut calls = Call::all_in(&gone.tree).map(|call| call.name());
    gone.tree.values().next().is_some()
        && gone.tree.values().all(|value| values.contains(value))
        && calls.all(|name| names.contains(name) || is_declaration(name))
}

/// A new `.only` leaves out every other test of its file, and under mocha of the whole suite.
fn new_focus(file: &str, difference: &Difference<'_>) -> Option<Finding> {
    let count =
        |outline: &Outline| outline.units.iter().filter(|unit| marks::is_focused(unit)).count();
    let outline = difference.new.outline(file)?;
    if count(&outline) <= difference.old.outline(file).map_or(0, |outline| count(&outline)) {
        return None;
    }
    let focused = outline.units.iter().find(|unit| marks::is_focused(unit))?;
    let is_in_focused_group =
        |test: &Unit| focused.kind == UnitKind::Ambient && test.scope.starts_with(&focused.scope);
    let is_left_out = |test: &&Unit| !marks::is_focused(test) && !is_in_focused_group(test);
    let place = comparison::place(file, focused);
    let detail = format!("`only` on `{}` leaves all other tests out ({place})", focused.name());
    let test = outline.tests().find(is_left_out).unwrap_or(focused);
    Some(Finding::of_test(ChangeKind::Deselected, file, test, detail))
}

/// A Rust file is compiled only while another declares it with `mod`.
fn undeclared_modules(
    file: &str,
    reachable: &Reachable,
    difference: &Difference<'_>,
) -> Vec<Finding> {
    let Difference { old, new, .. } = *difference;
    if !file.ends_with(".rs") || !difference.has(file) {
        return Vec::new();
    }
    let Some(outline) = reachable.get(file) else { return Vec::new() };
    let is_declared = |name: &str| {
        let declaration = format!("mod {name};");
        let mut texts = difference.files().filter_map(|file| new.text(file));
        texts.any(|text| {
            text.lines().any(|line| line.contains(&declaration) && !line.trim().starts_with("//"))
        })
    };
    let mut findings = Vec::new();
    for unit in outline.units.iter().filter(|unit| unit.kind == UnitKind::Import) {
        let name = unit.name();
        // `mod name;` is outlined as an import of its own name.
        if unit.tree.text != name
            || is_declared(name)
            || !old.text(file).is_some_and(|text| text.contains(&format!("mod {name};")))
        {
            continue;
        }
        let is_its_file = |path: &&str| {
            conventions::module_name(path) == name
                && files::within(files::folder(file), path).is_some()
        };
        for path in new.paths().filter(is_its_file) {
            let Some(module) = new.outline(path) else { continue };
            let detail = format!("{file} no longer has `mod {name};`");
            for test in module.tests() {
                let finding = Finding::of_test(ChangeKind::Deselected, path, test, detail.clone());
                findings.push(Finding { is_shared: true, ..finding });
            }
        }
    }
    findings
}
