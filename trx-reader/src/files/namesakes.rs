//! Tells apart tests with one id in reports that lie side by side, as `billing.xml` and `orders.xml`.
//!
//! Their folder gives such reports the same project, so their own names must stand in. Most file
//! names mean nothing, and they are used only where two reports do have a test in common.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use testrig_model::Event;

use super::survey::Report;
use super::{parallel, projects};
use crate::entry::{Entry, Wanted};
use crate::{Format, format, trx};

/// Adds its file's name to the project of each report that shares a test with another.
pub(super) fn tell_apart(reports: &mut [(&Report, Format, String)]) {
    let mut by_project: HashMap<&str, BTreeMap<String, Vec<usize>>> = HashMap::new();
    for (index, (report, _, project)) in reports.iter().enumerate() {
        if let Some(name) = telling_name(report) {
            by_project.entry(project).or_default().entry(name).or_default().push(index);
        }
    }
    // Each is a name, and the positions of the reports that have it.
    let suspects: Vec<(String, Vec<usize>)> =
        by_project.into_values().filter(|names| names.len() > 1).flatten().collect();

    let hasher = RandomState::new();
    let hash_tests = |(_, positions): &(String, Vec<usize>), _: &mut dyn FnMut(())| {
        let mut hashes = Vec::new();
        for (report, format, project) in positions.iter().map(|&index| &reports[index]) {
            // A damaged report is reported when it is read in earnest.
            let Ok(source) = report.open() else { continue };
            let name = report.name();
            for entry in format::test_entries(*format, source, Wanted::All) {
                if let Ok(Entry::Event(Event::TestFinished(test))) = entry {
                    let framework = test.framework.as_deref().or_else(|| trx::framework_in(&name));
                    let identity = (project, &test.project, &test.id, &test.case, framework);
                    hashes.push(hasher.hash_one(identity));
                }
            }
        }
        hashes
    };
    let mut tests: Vec<(u64, usize)> = Vec::new();
    for (suspect, hashes) in
        parallel::in_order(&suspects, hash_tests, |()| {}).into_iter().enumerate()
    {
        tests.extend(hashes.into_iter().map(|hash| (hash, suspect)));
    }
    tests.sort_unstable();
    tests.dedup();
    let shared = tests.chunk_by(|one, next| one.0 == next.0).filter(|holders| holders.len() > 1);
    let involved: HashSet<usize> = shared.flatten().map(|(_, suspect)| *suspect).collect();
    for (name, positions) in involved.into_iter().map(|suspect| &suspects[suspect]) {
        for &index in positions {
            reports[index].2 = testrig_files::join(&reports[index].2, name);
        }
    }
}

fn telling_name(report: &Report) -> Option<String> {
    // A stream cannot be read twice, and shards have no test in common.
    report.size?;
    if report.outline()?.mark.shard.is_some() {
        return None;
    }
    let stem = report.path.file_stem()?.to_string_lossy();
    // Surefire and Gradle name a report after its one class.
    if stem.starts_with("TEST-") { None } else { projects::telling_part(&stem) }
}
