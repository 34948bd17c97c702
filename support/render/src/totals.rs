//! Totals by project and by folder, which the terminal, Markdown and the page share.

use std::collections::BTreeMap;

use testrig_model::{Coverage, CoverageSummary, Ratio, Summary};

use crate::Report;
use crate::report::common_folder;

/// A monorepo's projects are in the first two levels of folders. Deeper ones are listed while the
/// table stays this short.
const SHORT_TABLE: usize = 30;
const LEVELS_ALWAYS_LISTED: usize = 2;

/// The coverage of all that is in a folder.
pub(crate) struct FolderTotal<'a> {
    /// Without the folder that all files are in.
    pub(crate) path: &'a str,
    /// How many of the listed folders it lies in.
    pub(crate) level: usize,
    pub(crate) summary: CoverageSummary,
}

/// The results of each project, those with failures first. Nothing, unless there are several.
pub(crate) fn by_project<'a>(report: &Report<'a>) -> Vec<(&'a str, Summary)> {
    let mut totals: BTreeMap<Option<&str>, Summary> = BTreeMap::new();
    match report.project_totals {
        Some(counted) => totals.extend(counted.iter().map(|(name, sum)| (name.as_deref(), *sum))),
        None => {
            for test in &report.run.tests {
                totals.entry(test.project.as_deref()).or_default().count(test.outcome);
            }
        }
    }
    if totals.len() < 2 {
        return Vec::new();
    }
    let mut rows: Vec<_> =
        totals.into_iter().map(|(name, sum)| (name.unwrap_or("."), sum)).collect();
    rows.sort_by_key(|(_, summary)| summary.failed == 0);
    rows
}

/// The folders that are worth a line, each before those in it.
pub(crate) fn by_folder(coverage: &Coverage) -> Vec<FolderTotal<'_>> {
    let start = common_folder(coverage).len();
    // Keyed by parts, so that `a/b` comes right after `a`, and before `a-b`.
    let mut folders: BTreeMap<Vec<&str>, (&str, CoverageSummary)> = BTreeMap::new();
    for file in coverage.files() {
        let summary = file.summary();
        let own = testrig_files::folder(&file.path[start..]);
        for folder in testrig_files::ancestors(own).filter(|folder| !folder.is_empty()) {
            let entry = folders.entry(folder.split('/').collect());
            let (_, total) = entry.or_insert((folder, CoverageSummary::default()));
            total.add(&summary);
        }
    }

    let file_count = coverage.files().count() as u64;
    let mut rows: Vec<FolderTotal<'_>> = Vec::new();
    // The listed folders that hold the current one, outermost first.
    let mut open: Vec<&str> = Vec::new();
    let mut folders = folders.into_values().peekable();
    while let Some((path, summary)) = folders.next() {
        // A folder says nothing new if it holds everything, or just one other folder.
        let only_holds_next = folders.peek().is_some_and(|(next, inner)| {
            testrig_files::folder(next) == path && inner.files == summary.files
        });
        if summary.files == file_count || only_holds_next {
            continue;
        }
        open.retain(|outer| testrig_files::within(outer, path).is_some());
        rows.push(FolderTotal { path, level: open.len(), summary });
        open.push(path);
    }

    let mut levels = LEVELS_ALWAYS_LISTED;
    let count_within = |levels| rows.iter().filter(|row| row.level < levels).count();
    while count_within(levels) < rows.len() && count_within(levels + 1) <= SHORT_TABLE {
        levels += 1;
    }
    rows.retain(|row| row.level < levels);
    rows
}

/// How a percentage moved, as in `80.0% → 75.0% (-5.0)`.
pub(crate) fn change(before: Ratio, after: Ratio) -> String {
    match (before.rate(), after.rate()) {
        (None, _) => format!("new, {after}"),
        (_, None) => format!("gone, was {before}"),
        (Some(old), Some(new)) => format!("{before} → {after} ({:+.1})", (new - old) * 100.0),
    }
}
