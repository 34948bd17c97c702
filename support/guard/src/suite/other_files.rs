//! Compares what no declared test accounts for: data, scripts, examples in comments, languages
//! without a grammar, and files that are too large to be read.

use std::hash::{DefaultHasher, Hash, Hasher};

use testrig_files as files;

use super::Finding;
use super::declared_tests::Compared;
use crate::assertions::Assertions;
use crate::comparison::{self, Evidence, Side};
use crate::conventions::{self, has_checker_name, is_in_data_folder, is_test_code, is_test_data};
use crate::difference::Difference;
use crate::finding::{Change, ChangeKind};
use crate::outline::{Outline, Unit, UnitKind};
use crate::related::Relations;
use crate::{data, examples, tokens};

pub(super) fn compare<'a>(difference: &'a Difference<'a>, tests: &Compared) -> Vec<Finding> {
    let mut findings = Vec::new();
    for file in difference.files().filter(|file| difference.old.has(file)) {
        let mut hasher = DefaultHasher::new();
        difference.new.canonical(file).hash(&mut hasher);
        for change in changes_in(file, tests, difference) {
            findings.push(Finding { digest: Some(hasher.finish()), ..change.into() });
        }
    }
    findings
}

/// Compares one file of the baseline in the best way that its kind allows.
fn changes_in<'a>(file: &'a str, tests: &Compared, difference: &'a Difference<'a>) -> Vec<Change> {
    let Difference { old, new, .. } = *difference;
    if is_test_data(file) || (is_in_data_folder(file) && old.outline(file).is_none()) {
        return Vec::from_iter(changed_data(file, difference));
    }
    let is_script = file.ends_with("sh") && has_checker_name(file);
    let is_unread = old.text(file).is_none() || (new.has(file) && new.text(file).is_none());
    if is_unread {
        if !is_script && !is_test_code(file) && !matches!(files::extension(file), "rs" | "par") {
            return Vec::new();
        }
        let detail = "it changed, and is too large to be compared or cannot be read";
        return vec![Change::of_file(ChangeKind::Unexamined, file, detail)];
    }
    if !is_script && !old.holds_tests(file) {
        return changed_examples(file, difference);
    }
    match old.outline(file) {
        Some(outline) if !new.has(file) || new.outline(file).is_some() => {
            let mut changes = changed_examples(file, difference);
            changes.extend(changed_outside_tests(file, &outline, tests, difference));
            changes
        }
        _ => Vec::from_iter(changed_tokens(file, difference)),
    }
}

/// Whether a file that is gone is now somewhere else.
fn has_moved(file: &str, difference: &Difference<'_>) -> bool {
    let Difference { old, new, .. } = *difference;
    let mut added = difference.files().filter(|other| !old.has(other));
    let is_alike = |other: &str| {
        files::extension(other) == files::extension(file)
            && is_test_code(other) == is_test_code(file)
    };
    added.any(|other| is_alike(other) && new.canonical(other) == old.canonical(file))
}

fn changed_data(file: &str, difference: &Difference<'_>) -> Option<Change> {
    let name = files::file_name(file);
    if name.starts_with("README") || name.starts_with(".git") {
        return None;
    }
    let old = difference.old.canonical(file)?;
    let detail = match difference.new.canonical(file) {
        None if has_moved(file, difference) => return None,
        None => "test data was deleted".to_owned(),
        Some(new) if !data::differs(file, &old, &new) => return None,
        Some(new) => match data::changed_snapshots(&old, &new) {
            Some(titles) => format!("snapshots were changed: {}", titles.join(", ")),
            None => "test data was changed".to_owned(),
        },
    };
    Some(Change::of_file(ChangeKind::Changed, file, detail))
}

/// Rust's doc tests and Python's doctests. A project need not run them, so none stops a loop.
fn changed_examples(file: &str, difference: &Difference<'_>) -> Vec<Change> {
    if !matches!(files::extension(file), "rs" | "py") {
        return Vec::new();
    }
    let Some(old) = difference.old.text(file) else { return Vec::new() };
    let mut before = examples::examples(file, &old);
    // An example that checks nothing is only documentation.
    before.retain(|(_, example)| {
        example.contains("assert") || (file.ends_with(".py") && example.lines().count() > 1)
    });
    if before.is_empty() {
        return Vec::new();
    }
    // An example may have moved with its function to another file.
    let alike =
        difference.files().filter(|other| files::extension(other) == files::extension(file));
    let texts = alike.filter_map(|other| difference.new.text(other));
    let after: Vec<String> = texts
        .flat_map(|text| examples::examples(file, &text))
        .map(|(_, example)| example)
        .collect();
    let is_kept = |old: &str| {
        after.iter().any(|new| new == old)
            || after.iter().any(|new| examples::keeps(file, old, new))
    };
    let changed = before.iter().filter(|(_, example)| !is_kept(example));
    let detail = "an example that is a test was changed or removed";
    changed
        .map(|(line, _)| {
            Change::new(ChangeKind::Changed, format!("{file}:{line}"), detail).at(file, *line)
        })
        .collect()
}

/// Test code that no declared test uses may be tests of a kind that we do not know, or their input.
fn changed_outside_tests<'a>(
    file: &'a str,
    outline: &Outline,
    tests: &Compared,
    difference: &'a Difference<'a>,
) -> Option<Change> {
    let assertions = Assertions::new(file, outline.units.iter());
    let asserts = |unit: &Unit| assertions.weight(&unit.tree) > 0;
    let is_used = |unit: &Unit| tests.used.contains(&unit.digest);
    let is_data = is_in_data_folder(file);
    let stands_alone =
        (is_data || outline.tests().next().is_none()) && !outline.units.iter().any(is_used);
    let is_script =
        outline.units.iter().any(|unit| unit.kind == UnitKind::Ambient && asserts(unit));
    if stands_alone && is_script && !is_data {
        return changed_script(file, difference);
    }
    if stands_alone && is_data {
        return changed_data(file, difference);
    }
    let is_lost = |unit: &&Unit| {
        matches!(unit.kind, UnitKind::Definition | UnitKind::Ambient)
            && !is_used(unit)
            && (asserts(unit) || (stands_alone && is_test_code(file)))
            && !difference.still_has(unit.digest)
    };
    let lost = outline.units.iter().find(is_lost)?;
    let detail = "test code that no declared test uses was changed or removed";
    Some(Change::new(ChangeKind::Changed, file, detail).at(file, *lost.lines.start()))
}

/// A file whose own statements assert is one test.
fn changed_script<'a>(file: &'a str, difference: &'a Difference<'a>) -> Option<Change> {
    let Difference { old, new, .. } = *difference;
    if !new.has(file) {
        return deleted(file, difference);
    }
    let before = Relations::new(old, |file| old.is_helper(file)).reachable(file);
    let after = Relations::new(new, |file| old.has(file) && old.is_helper(file)).reachable(file);
    let test = &Unit::whole_file();
    let evidence =
        Evidence { difference, knows_earlier_code: true, missing: &[], did_not_build: false };
    let old = Side { files: &before, file, test };
    let edit = comparison::edit(old, Side { files: &after, file, test }, evidence, false)?;
    Some(Change::of_file(edit.kind, file, edit.detail))
}

/// What it means that a file of tests without declared tests is gone.
fn deleted(file: &str, difference: &Difference<'_>) -> Option<Change> {
    if has_moved(file, difference) {
        return None;
    }
    let text = difference.old.text(file)?;
    let lost_name = conventions::words(&text).find(|word| difference.code().has_lost(word));
    Some(match lost_name {
        Some(name) => Change::of_file(
            ChangeKind::RemovedWithCode,
            file,
            format!("it went together with `{name}`"),
        ),
        None if tokens::assertion_count(file, &text) == 0 => {
            Change::of_file(ChangeKind::Changed, file, "test code was deleted")
        }
        None => Change::of_file(ChangeKind::Deleted, file, format!("{file} is gone")),
    })
}

/// A file with no outline. It is a loss only if it plainly skips more, or lost lines that assert.
fn changed_tokens(file: &str, difference: &Difference<'_>) -> Option<Change> {
    let old = difference.old.text(file)?;
    let Some(new) = difference.new.text(file) else { return deleted(file, difference) };
    let line = tokens::weakening(file, &old, &new)?;
    let (kind, what) = if tokens::skip_count(file, &new) > tokens::skip_count(file, &old) {
        (ChangeKind::Skipped, "a test is now skipped")
    } else if tokens::assertion_count(file, &new) < tokens::assertion_count(file, &old)
        && tokens::only_removes(file, &old, &new)
    {
        (ChangeKind::Weakened, "it lost a test or an assertion")
    } else {
        (ChangeKind::Changed, "the test was changed")
    };
    Some(Change::new(kind, file, format!("{what} ({file}:{line})")).at(file, line as u32))
}
