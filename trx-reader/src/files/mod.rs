//! Finds reports by file, folder or glob, reads them in parallel, and merges them.
//!
//! ```no_run
//! use trx_reader::{Run, files::Reports};
//!
//! let mut run = Run::default();
//! Reports::find(["TestResults", "web/**/junit.xml"]).read_tests(&mut run);
//! println!("{:?}, {} problems", run.summary(), run.problems.len());
//! ```
//!
//! Reports are read in the order of their paths, so the order in which they are named does not
//! matter. Every input must give a report, and every report must be read to its end: whatever is
//! left over becomes a [`Problem`].
//!
//! A run counts once, also if its file is named twice, was copied, was written in several formats
//! or is part of an earlier merge that lies beside it. Nothing else is collapsed: a test that is in
//! two different reports ran twice. Two paths in coverage are one file only where that is shown.

// The steps, in order:
//
// 1. `find` turns the inputs into files, and `survey` looks at the start of each.
// 2. `plan` chooses those to read, less `copies`, and notes every one that must be accounted for.
//    `projects` says which project each is from, and `shards` that none is missing.
// 3. For results, `results` reads them, after `twins` and `namesakes` have compared them.
// 4. For coverage, `coverage` reads them, `placing` finds their source files in the `checkout`, and
//    `merger` adds them up.
mod checkout;
mod copies;
mod coverage;
mod filter;
mod find;
mod hints;
mod merger;
mod namesakes;
mod outputs;
mod parallel;
mod placing;
mod plan;
mod projects;
mod results;
mod shards;
mod survey;
mod twins;
mod unread;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use testrig_model::{Coverage, EventSink, Problem, Summary};

pub use self::checkout::{PathMap, PathMapError};
pub use self::coverage::MergedCoverage;
pub use self::filter::PathFilter;
use self::find::Origin;
pub use self::find::{GlobError, matching};
pub use self::hints::Hints;
pub use self::results::{MergedTests, TestOptions};
use self::survey::Report;

/// A set of report files.
pub struct Reports {
    inputs: Vec<Input>,
    /// In the order of their paths, each file once.
    reports: Vec<Report>,
    is_baseline: bool,
    /// Results are expected, and coverage is welcome beside them.
    has_both_kinds: bool,
    hints: Hints,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Kind {
    Tests,
    Coverage,
}

/// A file, a folder or a glob, as it was named.
struct Input {
    text: PathBuf,
    /// The folder that all of its files are under.
    folder: PathBuf,
    /// It is a folder or a glob.
    is_search: bool,
    /// It was named for its coverage alone.
    is_for_coverage: bool,
    problems: Vec<Problem>,
}

/// A file that one or more inputs gave.
struct Found {
    /// The most direct way in which it was named, and its path as named that way.
    origin: Origin,
    path: PathBuf,
    /// The positions of those inputs.
    inputs: Vec<usize>,
}

impl Reports {
    /// Each input is a file, a folder, a glob, or `-` for standard input.
    ///
    /// In a folder, at any depth and through links, the files that may be reports are looked at,
    /// and those that are something else are passed over.
    pub fn find<P: AsRef<Path>>(inputs: impl IntoIterator<Item = P>) -> Self {
        Self::of(inputs.into_iter().map(|input| (input.as_ref().to_owned(), false)).collect())
    }

    /// Like [`find`](Self::find), for reading both kinds. The inputs of `tests` must give results,
    /// and the coverage that they hold counts too. Those of `coverage` give only that.
    pub fn find_both<P: AsRef<Path>>(tests: &[P], coverage: &[P]) -> Self {
        let tests = tests.iter().map(|input| (input.as_ref().to_owned(), false));
        let coverage = coverage.iter().map(|input| (input.as_ref().to_owned(), true));
        Self { has_both_kinds: true, ..Self::of(tests.chain(coverage).collect()) }
    }

    /// Each input comes with whether it was named for its coverage alone.
    fn of(mut named: Vec<(PathBuf, bool)>) -> Self {
        named.sort();
        named.dedup();
        let mut inputs = Vec::new();
        // By real path, so that a file counts once under any name.
        let mut found: BTreeMap<PathBuf, Found> = BTreeMap::new();
        for (index, (text, is_for_coverage)) in named.into_iter().enumerate() {
            let mut problems = Vec::new();
            let expansion = find::expand(&text).unwrap_or_else(|error| {
                problems.push(error.into());
                find::Expansion::default()
            });
            let is_search = !matches!(expansion.files[..], [(_, Origin::Named)]);
            for (path, error) in expansion.unreachable {
                problems.push(find::unreachable_problem(&path, error));
            }
            for (path, origin) in expansion.files {
                let file = found.entry(real_path(&path)).or_insert_with(|| Found {
                    origin,
                    path: path.clone(),
                    inputs: Vec::new(),
                });
                if (origin, &path) < (file.origin, &file.path) {
                    file.origin = origin;
                    file.path = path;
                }
                file.inputs.push(index);
            }
            let folder = expansion.folder;
            inputs.push(Input { text, folder, is_search, is_for_coverage, problems });
        }

        let mut reports = Vec::new();
        for (real_path, file) in found {
            let mut report = Report::survey(file.path, real_path, file.origin);
            report.inputs = file.inputs;
            if !is_standard_output(&report) {
                reports.push(report);
            }
        }
        reports.sort_by(|one, other| one.path.cmp(&other.path));
        Self { inputs, reports, is_baseline: false, has_both_kinds: false, hints: Hints::default() }
    }

    /// Words some of the problems' hints in another way.
    #[must_use]
    pub fn with_hints(self, hints: Hints) -> Self {
        Self { hints, ..self }
    }

    /// Takes these for the reports of an earlier run. An input that is not there is then a warning,
    /// and that run's own problems are not passed on.
    #[must_use]
    pub fn as_baseline(mut self) -> Self {
        self.is_baseline = true;
        self.reports
            .retain(|report| report.path == Path::new(find::STDIN) || !is_missing(&report.path));
        self
    }

    /// Leaves out these files where a folder or a glob has them.
    #[must_use]
    pub fn without<P: AsRef<Path>>(mut self, files: impl IntoIterator<Item = P>) -> Self {
        let unwanted: HashSet<PathBuf> =
            files.into_iter().map(|file| real_path(file.as_ref())).collect();
        self.reports.retain(|report| {
            report.origin == Origin::Named || !unwanted.contains(&report.real_path)
        });
        self
    }

    /// Leaves out the files of `other` where a folder or a glob has them, and `other` names them
    /// more closely: by name, or by a folder further down.
    #[must_use]
    pub fn without_those_of(self, other: &Self) -> Self {
        let theirs: HashMap<&Path, &Report> =
            other.reports.iter().map(|report| (report.real_path.as_path(), report)).collect();
        let mut unwanted = Vec::new();
        for report in &self.reports {
            let Some(same) = theirs.get(report.real_path.as_path()) else { continue };
            if other.closeness(same) > self.closeness(report) {
                unwanted.push(report.real_path.clone());
            }
        }
        self.without(unwanted)
    }

    /// How closely the inputs name a report, to compare: by its name, and then by how deep a folder.
    fn closeness(&self, report: &Report) -> (bool, Option<usize>) {
        let folders = report.inputs.iter().map(|&input| real_path(&self.inputs[input].folder));
        let depth = folders.map(|folder| folder.components().count()).max();
        (report.origin == Origin::Named, depth)
    }

    /// Whether any of the reports holds coverage.
    pub fn has_coverage(&self) -> bool {
        self.reports.iter().any(|report| report.holds(Kind::Coverage))
    }

    /// Gives the events of every test report. A file that cannot be read ends with a problem.
    pub fn read_tests(self, events: &mut dyn EventSink) {
        self.merge_tests(&TestOptions::default(), events);
    }

    /// Like [`read_tests`](Self::read_tests), but faster: it gives only the results that failed or
    /// were flaky, and returns the counts of the others.
    pub fn read_failures(self, events: &mut dyn EventSink) -> Summary {
        let options = TestOptions { only_failures: true, ..TestOptions::default() };
        self.merge_tests(&options, events).unlisted
    }

    /// The merged coverage of every coverage report. Problems and warnings go to `events`.
    ///
    /// Paths are relative to `root` where the file is found under it, also if the report was made
    /// on another machine.
    pub fn read_coverage(self, root: &Path, events: &mut dyn EventSink) -> Coverage {
        self.merge_coverage(root, &[], events).coverage
    }

    /// Whether an input that gave the report was named for this kind.
    fn is_for(&self, report: &Report, kind: Kind) -> bool {
        kind == Kind::Coverage
            || report.inputs.iter().any(|&input| !self.inputs[input].is_for_coverage)
    }
}

impl fmt::Debug for Reports {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.reports.iter().map(|report| &report.path)).finish()
    }
}

/// The absolute path without links, as far as it exists.
fn real_path(path: &Path) -> PathBuf {
    if let Ok(real) = testrig_files::canonical(path) {
        return real;
    }
    let path = projects::absolute(path);
    match (path.parent(), path.file_name()) {
        (Some(folder), Some(name)) => real_path(folder).join(name),
        _ => path,
    }
}

/// Whether nothing is there. A path that cannot be reached, as in a folder that may not be entered,
/// is not missing: taken for a first run, it would let a gate on the baseline pass.
fn is_missing(path: &Path) -> bool {
    path.symlink_metadata().is_err_and(|error| {
        matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
    })
}

/// For `> results/all.json`, the shell makes an empty file before anything is read.
fn is_standard_output(report: &Report) -> bool {
    if report.size != Some(0) || report.origin == Origin::Named {
        return false;
    }
    match (same_file::Handle::stdout(), same_file::Handle::from_path(&report.path)) {
        (Ok(stdout), Ok(file)) => stdout == file,
        _ => false,
    }
}
