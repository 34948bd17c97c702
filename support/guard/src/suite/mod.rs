//! Compares all the tests of a project with those of its baseline.
//!
//! It takes the files that differ, and where there is one, the run that has just passed. It gives
//! a finding for each test, data file and setting that was changed or lost:
//!
//! - [`declared_tests`] compares the tests that have an outline, which [`pairing`] matches up;
//! - [`other_files`] takes the data, the scripts and the languages that have none;
//! - [`selection`] finds the tests that are unchanged, and no longer run.

mod declared_tests;
mod other_files;
mod pairing;
mod selection;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::RangeInclusive;

use testrig_model::Run;

use crate::conventions::is_code;
use crate::difference::Difference;
use crate::finding::{Change, ChangeKind};
use crate::outline::Unit;
use crate::settings::{ChangedOption, Settings, is_settings_file};

/// A [`Change`], with what is needed to tell whether it is of a test that was seen red.
pub(crate) struct Finding {
    pub(crate) change: Change,
    pub(crate) declared: Option<Declaration>,
    /// Its cause lies outside the test, and may be that of others too.
    pub(crate) is_shared: bool,
    /// Equal for the same new form of the same test or file. `None` if there is no such form to
    /// earn.
    pub(crate) digest: Option<u64>,
}

/// Where a test is now, or where it was if it is gone.
pub(crate) struct Declaration {
    pub(crate) file: String,
    pub(crate) scope: Vec<String>,
    pub(crate) name: String,
    pub(crate) lines: RangeInclusive<u32>,
}

impl Declaration {
    fn of(file: &str, test: &Unit) -> Self {
        Self {
            file: file.to_owned(),
            scope: test.scope.clone(),
            name: test.name().to_owned(),
            lines: test.lines.clone(),
        }
    }

    fn label(&self) -> String {
        let parts = [&self.file].into_iter().chain(&self.scope).chain([&self.name]);
        let parts: Vec<&str> = parts.map(String::as_str).filter(|part| !part.is_empty()).collect();
        parts.join("::")
    }
}

impl Finding {
    fn of_test(kind: ChangeKind, file: &str, test: &Unit, detail: String) -> Self {
        let declared = Declaration::of(file, test);
        let change = Change::new(kind, declared.label(), detail).at(file, *test.lines.start());
        Self { change, declared: Some(declared), is_shared: false, digest: Some(test.digest) }
    }
}

impl From<Change> for Finding {
    fn from(change: Change) -> Self {
        Self { change, declared: None, is_shared: false, digest: None }
    }
}

/// What the tests gave.
pub(crate) struct Results<'a> {
    pub(crate) run: &'a Run,
    /// The name of each test that passed in an earlier run of the same command, by its id.
    pub(crate) passed_before: &'a BTreeMap<String, String>,
    /// Whether a pattern narrowed the run.
    pub(crate) has_pattern: bool,
}

pub(crate) fn compare(difference: &Difference<'_>, results: Option<&Results<'_>>) -> Vec<Finding> {
    let tests = declared_tests::compare(difference);
    let mut findings = other_files::compare(difference, &tests);
    let options = changed_options(difference);
    findings.extend(selection::left_out(difference, &options, &tests, results));
    findings.extend(tests.findings);
    for of_one_file in options.chunk_by(|one, next| one.file == next.file) {
        let descriptions: Vec<String> =
            of_one_file.iter().map(ChangedOption::description).collect();
        let detail = format!("the runner's settings changed: {}", descriptions.join(", "));
        findings.push(Change::of_file(ChangeKind::Settings, &of_one_file[0].file, detail).into());
    }
    findings
}

fn changed_options(difference: &Difference<'_>) -> Vec<ChangedOption> {
    // Settings may load any source file as a plug-in, and a Makefile may include any `.mk` file.
    let may_be_settings =
        |file: &str| is_settings_file(file) || is_code(file) || file.ends_with(".mk");
    if !difference.files().any(may_be_settings) {
        return Vec::new();
    }
    let mut options = Settings::of(difference.old).changes_to(&Settings::of(difference.new));
    // A project that is new has no tests in the baseline, and those of one that is gone are listed.
    // A folder such as `.cargo` is no project, even if it is new.
    options.retain(|option| {
        let folder = testrig_files::folder(&option.file);
        let is_there = |path: &str| testrig_files::within(folder, path).is_some();
        folder.contains('.')
            || (difference.old.paths().any(is_there) && difference.new.paths().any(is_there))
    });
    options
}

/// A cause that several tests may have, such as a changed helper.
struct SharedCause {
    /// The index of the first test's change.
    entry: usize,
    /// How many more tests have it.
    others: usize,
}
/// The gravest finding of each test, with one entry for all tests that share a cause.
pub(crate) fn summarised(mut findings: Vec<Finding>) -> Vec<Change> {
    findings.sort_by_key(|finding| (finding.change.severity, finding.change.kind));
    let mut changes: Vec<Change> = Vec::new();
    let mut tests = HashSet::new();
    let mut causes: HashMap<String, SharedCause> = HashMap::new();
    for Finding { change, is_shared, .. } in findings {
        let line = change.location.as_ref().map(|place| place.line);
        if !tests.insert((change.test.clone(), line)) {
            continue;
        }
        if is_shared {
            if let Some(cause) = causes.get_mut(&change.detail) {
                cause.others += 1;
                continue;
            }
            causes.insert(change.detail.clone(), SharedCause { entry: changes.len(), others: 0 });
        }
        changes.push(change);
    }
    for SharedCause { entry, others } in causes.into_values() {
        if others > 0 {
            changes[entry].detail += &format!("; the same holds for {others} more");
        }
    }
    changes
}
