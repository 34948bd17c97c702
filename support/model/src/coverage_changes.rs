//! How coverage differs from that of an earlier run.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Coverage, CoverageSummary, Ratio};

/// The totals of a baseline, and the files whose lines are covered differently now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct CoverageChanges {
    /// The baseline's totals.
    pub summary: CoverageSummary,
    /// The files that changed, those with the most newly uncovered lines first.
    pub files: Vec<FileChange>,
}

/// The lines of one file, in the baseline and now.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct FileChange {
    /// Its path.
    pub path: String,
    /// In the baseline. Nothing is valid if the file is new.
    pub before: Ratio,
    /// Now. Nothing is valid if the file is gone.
    pub after: Ratio,
}

impl CoverageChanges {
    /// What changed from `baseline` to `coverage`.
    pub fn between(baseline: &Coverage, coverage: &Coverage) -> Self {
        let mut by_path: BTreeMap<&str, (Ratio, Ratio)> = BTreeMap::new();
        for file in baseline.files() {
            by_path.entry(&file.path).or_default().0 = file.summary().lines();
        }
        for file in coverage.files() {
            by_path.entry(&file.path).or_default().1 = file.summary().lines();
        }
        let mut files = Vec::new();
        for (path, (before, after)) in by_path {
            if before != after {
                files.push(FileChange { path: path.to_owned(), before, after });
            }
        }
        let uncovered = |lines: Ratio| i128::from(lines.valid) - i128::from(lines.covered);
        files.sort_by_key(|file| uncovered(file.before) - uncovered(file.after));
        Self { summary: baseline.summary(), files }
    }
}
