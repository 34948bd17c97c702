//! Tells apart tests with one id in reports that lie side by side, as `billing.xml` and
//! `orders.xml`.
//!
//! Their folder gives such reports the same project, so their own names must stand in. Most file
//! names mean nothing, so the reports are read once beforehand, and a name is used only where two
//! of them do have a test in common.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};

use testrig_model::Event;

use super::plan::Planned;
use super::survey::Report;
use super::{parallel, projects};
use crate::entry::{Entry, Wanted};
use crate::{dotnet, read};

/// The reports of one project whose file names come down to the same name.
struct Group {
    name: String,
    positions: Vec<usize>,
}

/// Adds its file's name to the project of each report that shares a test with another.
pub(super) fn tell_apart(reports: &mut [Planned<'_>]) {
    let groups = groups_to_compare(reports);
    let hasher = RandomState::new();
    let hashes_by_group = parallel::map(&groups, |group| {
        let members = group.positions.iter().map(|&position| &reports[position]);
        members.flat_map(|planned| test_hashes(planned, &hasher)).collect::<Vec<_>>()
    });

    // Each test's hash with its group. Sorted, the groups that have one test lie together.
    let mut tests: Vec<(u64, usize)> = Vec::new();
    for (group, hashes) in hashes_by_group.into_iter().enumerate() {
        tests.extend(hashes.into_iter().map(|hash| (hash, group)));
    }
    tests.sort_unstable();
    tests.dedup();
    let mut overlapping = HashSet::new();
    for same_test in tests.chunk_by(|one, next| one.0 == next.0) {
        if same_test.len() > 1 {
            overlapping.extend(same_test.iter().map(|(_, group)| *group));
        }
    }

    for group in overlapping {
        let Group { name, positions } = &groups[group];
        for &position in positions {
            let project = &mut reports[position].project;
            *project = testrig_files::join(project, name);
        }
    }
}

/// The groups of the projects that have more than one.
fn groups_to_compare(reports: &[Planned<'_>]) -> Vec<Group> {
    let mut by_project: HashMap<&str, BTreeMap<String, Vec<usize>>> = HashMap::new();
    for (position, planned) in reports.iter().enumerate() {
        if let Some(name) = meaningful_name(planned.report) {
            let names = by_project.entry(&planned.project).or_default();
            names.entry(name).or_default().push(position);
        }
    }
    let named = by_project.into_values().filter(|names| names.len() > 1).flatten();
    named.map(|(name, positions)| Group { name, positions }).collect()
}

/// A hash of what identifies each test. Damage is passed over here: the real reading reports it.
fn test_hashes(planned: &Planned<'_>, hasher: &RandomState) -> Vec<u64> {
    let Ok(source) = planned.report.open() else { return Vec::new() };
    let name = planned.report.name();
    let mut hashes = Vec::new();
    for entry in read::test_entries(planned.format, source, Wanted::All) {
        if let Ok(Entry::Event(Event::TestFinished(test))) = entry {
            let framework = test.framework.as_deref().or_else(|| dotnet::framework_in(&name));
            let identity = (&planned.project, &test.project, &test.id, &test.case, framework);
            hashes.push(hasher.hash_one(identity));
        }
    }
    hashes
}

fn meaningful_name(report: &Report) -> Option<String> {
    // A stream cannot be read twice, and shards have no test in common.
    report.size?;
    if report.outline()?.mark.shard.is_some() {
        return None;
    }
    let stem = report.path.file_stem()?.to_string_lossy();
    // Surefire and Gradle name a report after its one class.
    if stem.starts_with("TEST-") { None } else { projects::meaningful_part(&stem) }
}
