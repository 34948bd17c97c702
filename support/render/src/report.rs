//! [`Report`], which every writer takes, and the wording that the writers share.
//!
//! A report only borrows a run and its coverage. Its status comes from the run's account, so no two
//! formats can disagree on it.

use std::collections::BTreeMap;
use std::path::Path;

use testrig_model::text::counted;
use testrig_model::{
    Changes, Coverage, CoverageChanges, FileCoverage, Goal, MergedFrom, Ratio, Run, Status, Summary,
};

/// Results, coverage or both, and what to say of them.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Report<'a> {
    /// The results, and the problems and warnings of the whole report.
    pub run: &'a Run,
    /// The coverage.
    pub coverage: Option<&'a Coverage>,
    /// The part of the coverage that lies on changed lines.
    pub changed_coverage: Option<&'a Coverage>,
    /// How the results differ from a baseline.
    pub changes: Option<&'a Changes>,
    /// How the coverage differs from a baseline.
    pub coverage_changes: Option<&'a CoverageChanges>,
    /// The results of each project, if `run` does not list them all.
    pub project_totals: Option<&'a BTreeMap<Option<String>, Summary>>,
    /// The reports that this one merges.
    pub merged_from: Option<&'a MergedFrom>,
    /// How many of the slowest tests to list.
    pub slowest: usize,
    /// Whether a terminal shows what the tests that did not fail printed.
    pub shows_output: bool,
    /// The folder that relative paths start at.
    pub root: &'a Path,
    pub(crate) has_tests: bool,
    pub(crate) is_listing: bool,
}

impl<'a> Report<'a> {
    /// A report of results.
    pub fn of_tests(run: &'a Run) -> Self {
        Self {
            run,
            coverage: run.coverage.as_ref(),
            changed_coverage: None,
            changes: None,
            coverage_changes: None,
            project_totals: None,
            merged_from: None,
            slowest: 0,
            shows_output: false,
            root: Path::new("."),
            has_tests: true,
            is_listing: false,
        }
    }

    /// A report of the tests that `run` lists.
    pub fn of_listing(run: &'a Run) -> Self {
        Self { is_listing: true, ..Self::of_tests(run) }
    }

    /// A report of coverage alone. `run` holds only its problems and warnings.
    pub fn of_coverage(coverage: &'a Coverage, run: &'a Run) -> Self {
        Self { coverage: Some(coverage), has_tests: false, ..Self::of_tests(run) }
    }

    /// A report of a type check. `run` holds only its problems and warnings.
    pub fn of_check(run: &'a Run) -> Self {
        Self { has_tests: false, ..Self::of_tests(run) }
    }

    /// How it all ended.
    pub fn status(&self) -> Status {
        let goal = match (self.has_tests, self.is_listing) {
            (false, _) => Goal::NoProblem,
            (true, true) => Goal::Listing,
            (true, false) => Goal::Results,
        };
        Status::of(&self.run.account().with_goal(goal))
    }

    /// The status in a word or three.
    pub(crate) fn headline(&self) -> &'static str {
        match self.status() {
            Status::Passed if !self.has_tests && self.coverage.is_none() => "CHECKED",
            Status::Passed if !self.has_tests => "COVERAGE",
            Status::Passed if self.is_listing => "LISTED",
            Status::NoTests if self.is_listing => "NO TESTS",
            Status::Passed => "PASSED",
            Status::Failed => "FAILED",
            Status::Broken => "ERROR",
            Status::NoTests => "NO TESTS RAN",
        }
    }

    /// The figures, as in `3 passed, 1 failed, 80.0% of 10 lines`.
    pub(crate) fn figures(&self) -> String {
        let tests = self.run.summary();
        let mut figures = Vec::new();
        if self.is_listing {
            let ids: std::collections::HashSet<_> =
                self.run.listed.iter().map(|test| (&test.project, &test.id)).collect();
            figures.push(counted(ids.len(), "test"));
            if ids.len() < self.run.listed.len() {
                figures.push(format!("{} rows", self.run.listed.len()));
            }
        } else if self.has_tests {
            figures.push(format!("{} passed, {} failed", tests.passed, tests.failed));
            if tests.skipped > 0 {
                figures.push(format!("{} skipped", tests.skipped));
            }
        } else if self.coverage.is_none() && self.run.problems.is_empty() {
            figures.push("no errors".into());
        }
        for (coverage, kind) in [(self.changed_coverage, "changed "), (self.coverage, "")] {
            let Some(summary) = coverage.map(Coverage::summary) else { continue };
            let lines = summary.lines();
            figures.push(match lines.valid {
                0 => format!("no {kind}lines to cover"),
                valid => format!("{lines} of {kind}lines ({}/{valid})", lines.covered),
            });
            let branches @ Ratio { covered, valid } = summary.branches();
            if valid > 0 {
                figures.push(format!("{branches} of {kind}branches ({covered}/{valid})"));
            }
        }
        if !self.run.problems.is_empty() {
            figures.push(counted(self.run.problems.len(), "problem"));
        }
        figures.join(", ")
    }

    /// The root as JSON records it: from the top of its repository, or absolute outside one.
    pub(crate) fn recorded_root(&self) -> Option<String> {
        let root = testrig_files::canonical(self.root).ok()?;
        Some(match testrig_files::git_folder(&root) {
            Some((top, _)) if top == root => ".".to_owned(),
            Some((top, _)) => testrig_files::shown(&root, top),
            None => testrig_files::slashed(&root),
        })
    }

    /// The coverage that tables list: that of the changed lines, if they were asked for.
    pub(crate) fn listed_coverage(&self) -> Option<&'a Coverage> {
        self.changed_coverage.or(self.coverage)
    }
}

/// The first `limit` stretches of lines that never ran, as in `3-5, 9, …`.
pub(crate) fn uncovered_ranges(file: &FileCoverage, limit: usize) -> String {
    let mut ranges = Vec::new();
    for range in file.uncovered() {
        if ranges.len() == limit {
            ranges.push("…".to_owned());
            break;
        }
        let (first, last) = range.into_inner();
        ranges.push(if first == last { first.to_string() } else { format!("{first}-{last}") });
    }
    ranges.join(", ")
}

/// The folder that all the files are in, with its final slash, if their paths are absolute.
pub(crate) fn common_folder(coverage: &Coverage) -> &str {
    // Files are sorted by path, so what the first and the last share, all share.
    let (Some(first), Some(last)) = (coverage.files().next(), coverage.files().last()) else {
        return "";
    };
    let is_absolute = first.path.starts_with('/') || first.path.get(1..3) == Some(":/");
    let mut folders = first.path.match_indices('/').map(|(at, _)| &first.path[..=at]);
    folders.rfind(|folder| is_absolute && last.path.starts_with(folder)).unwrap_or_default()
}
