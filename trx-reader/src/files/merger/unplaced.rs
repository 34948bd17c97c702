//! Decides which of the files that have no place in the checkout are one, and names the others.
//!
//! Without the source, the evidence is in the reports alone: a file's path, its report's project,
//! and which lines it has.

use std::collections::{BTreeMap, HashMap, HashSet};

use testrig_model::{Coverage, FileCoverage};

use super::total::{Total, hash_of_hits};
use crate::Format;
use crate::files::checkout::ends_of;
use crate::listing::Namesake;
use crate::paths::{has_drive, is_absolute};

/// Entries with equal keys are one file.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct UnplacedKey {
    /// In lower case, if it is from Windows.
    pub(super) path: String,
    pub(super) namesake: Namesake,
    pub(super) project: String,
    /// A hash of its lines' numbers.
    pub(super) shape: u64,
    /// For an ambiguous file, which merges with nothing but itself in another format: a hash of its
    /// hits, and how many such came before it.
    pub(super) run: Option<(u64, usize)>,
}

/// A file that has no place in the checkout.
pub(super) struct Unplaced {
    pub(super) key: UnplacedKey,
    pub(super) total: Total,
    /// The name of the first report that had it.
    pub(super) report: String,
    /// Its path is meant to be unique, as an absolute path or an import path is.
    pub(super) is_qualified: bool,
}

/// jest writes one run with relative paths in LCOV and absolute ones in Clover. Of two such, the
/// one in the lesser format is dropped.
pub(super) fn without_other_spellings(mut files: Vec<Unplaced>) -> Vec<Unplaced> {
    if files.iter().all(|entry| entry.total.format == files[0].total.format) {
        return files;
    }
    files.sort_by_key(|entry| entry.total.format.rank());
    // For each project and pattern of hits, the paths that are kept and every end of those.
    let mut paths: HashMap<(&str, u64, &str), Format> = HashMap::new();
    let mut ends: HashMap<(&str, u64, &str), Format> = HashMap::new();
    let mut is_kept = Vec::new();
    for entry in &files {
        let Total { coverage, format, .. } = &entry.total;
        let hits = hash_of_hits(coverage);
        let key = |path| (entry.key.project.as_str(), hits, path);
        let own_ends = || ends_of(&coverage.path);
        let longer = ends.get(&key(coverage.path.as_str()));
        let shorter = own_ends().filter_map(|end| paths.get(&key(end)));
        let is_duplicate = shorter.chain(longer).any(|other| other != format);
        is_kept.push(!is_duplicate);
        if !is_duplicate {
            paths.insert(key(coverage.path.as_str()), *format);
            ends.extend(own_ends().map(|end| (key(end), *format)));
        }
    }
    let kept = files.into_iter().zip(is_kept).filter(|(_, is_kept)| *is_kept);
    kept.map(|(entry, _)| entry).collect()
}

/// Merges those of the files with one path that are shown to be one file.
pub(super) fn merged_where_shown(mut files: Vec<Unplaced>) -> Vec<Unplaced> {
    if files.len() == 1 {
        return files;
    }
    // Within a project, builds may measure more or less of a file, so the fullest takes in others.
    files.sort_by_key(|entry| std::cmp::Reverse(entry.total.coverage.lines.len()));
    let mut fullest: HashMap<(Namesake, String), usize> = HashMap::new();
    let mut with_shape: HashMap<(Namesake, u64), usize> = HashMap::new();
    let mut merged: Vec<Unplaced> = Vec::new();
    for entry in files {
        if entry.key.run.is_some() {
            merged.push(entry);
            continue;
        }
        let in_project = (entry.key.namesake.clone(), entry.key.project.clone());
        let shape = (entry.key.namesake.clone(), entry.key.shape);
        let container = fullest.get(&in_project).copied().filter(|&position| {
            has_all_lines(&merged[position].total.coverage, &entry.total.coverage)
        });
        // Across projects, only a path that is meant to be unique and the very same lines will do.
        let same_lines = with_shape.get(&shape).copied().filter(|_| entry.is_qualified);
        let position = container.or(same_lines).unwrap_or(merged.len());
        fullest.entry(in_project).or_insert(position);
        if entry.is_qualified {
            with_shape.entry(shape).or_insert(position);
        }
        match merged.get_mut(position) {
            Some(other) => other.total.coverage.merge(entry.total.coverage),
            None => merged.push(entry),
        }
    }
    merged
}

fn has_all_lines(whole: &FileCoverage, part: &FileCoverage) -> bool {
    let has = |number| whole.lines.binary_search_by_key(&number, |line| line.number).is_ok();
    part.lines.iter().all(|line| has(line.number))
}

/// Adds files with one path, each under a name of its own. Returns those that might be one file.
pub(super) fn add_apart(files: Vec<Unplaced>, coverage: &mut Coverage) -> Vec<Vec<String>> {
    let mut from_report: HashMap<String, usize> = HashMap::new();
    let mut groups: Vec<Vec<String>> = Vec::new();
    let mut group_positions: HashMap<Namesake, usize> = HashMap::new();
    for Unplaced { key, total, report, .. } in files {
        let mut file = total.coverage;
        let number = from_report.entry(report.clone()).or_default();
        *number += 1;
        let label = match (&key.namesake, *number) {
            (Namesake::Module(module), _) => format!("{report}, {module} {number}"),
            (_, 1) => report,
            (_, number) => format!("{report}, {number}"),
        };
        let written = std::mem::take(&mut file.path);
        file.path = format!("[{label}]/{}", written.trim_start_matches('/'));
        // Namesakes within one report are known to be different files.
        let position = *group_positions.entry(key.namesake).or_insert(groups.len());
        if position == groups.len() {
            // A placed file with that path may be the same file too.
            let has_placed = coverage.file(&written).is_some();
            groups.push(if has_placed { vec![written] } else { Vec::new() });
        }
        if !file.lines.is_empty() {
            groups[position].push(file.path.clone());
        }
        coverage.add(file);
    }
    groups.retain(|group| group.len() > 1);
    groups
}

/// Paths in different styles that end alike, as `/ci/src/A.cs` and `D:/a/src/A.cs` do.
pub(super) fn alike_across_systems(paths: Vec<String>, coverage: &Coverage) -> Vec<Vec<String>> {
    let style = |path: &String| (is_absolute(path), has_drive(path));
    if paths.iter().all(|path| style(path) == style(&paths[0])) {
        return Vec::new();
    }
    let mut by_end: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for path in paths.into_iter().filter(|path| coverage.file(path).is_some()) {
        let end: Vec<&str> = path.rsplit('/').take(2).collect();
        by_end.entry(end.join("/").to_lowercase()).or_default().push(path);
    }
    let has_one_per_style = |group: &Vec<String>| {
        group.len() > 1 && group.iter().map(style).collect::<HashSet<_>>().len() == group.len()
    };
    by_end.into_values().filter(has_one_per_style).collect()
}
