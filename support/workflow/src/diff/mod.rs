//! Takes merged coverage and a git commit, and gives the coverage of the lines changed since.
//!
//! Every changed source file in a language that the reports measure must be accounted for. If a
//! report mentions it, its figures come from there. If none does, its executable lines count as
//! uncovered. If a report may mean it by a path that could not be placed, its figures are not
//! known, and that is a problem.

mod git;

use std::collections::{HashMap, HashSet};
use std::path::Path;

use testrig_files::{self as files, Language};
use testrig_guard::conventions::is_test_code;
use testrig_model::{
    Account, Coverage, Expected, FileCoverage, LineCoverage, Problem, ProblemKind,
};

use self::git::{Changed, Ranges};

/// What to do about a path that could be several files.
pub(crate) const AMBIGUITY_HINT: &str = "merge in the checkout, with each report in its project's folder, \
    or map the reports' folders to those here (--map FROM=TO)";

/// Programs that build or test a project, and that no coverage tool measures.
const TOOL_FILES: &[&str] =
    &["build.rs", "conftest.py", "gulpfile.js", "manage.py", "noxfile.py", "setup.py"];
const TOOL_INFIXES: &[&str] = &[".config.", ".conf.", ".setup.", ".stories."];
/// Cargo keeps programs that tests do not run in these.
const SAMPLE_FOLDERS: &[&str] = &["benches", "examples"];

/// The coverage of a diff.
#[derive(Default)]
pub(crate) struct DiffCoverage {
    /// The changed lines that can be covered.
    pub(crate) coverage: Coverage,
    /// The changed files that no report mentions, whose lines count as uncovered.
    pub(crate) unmeasured: Vec<String>,
    /// A problem for each changed file whose coverage is not known.
    pub(crate) unknown: Vec<Problem>,
}

impl DiffCoverage {
    /// The part of `coverage` that lies on lines which the work tree has changed since it branched
    /// from `reference`. Paths are from `root`, and only the files that `counts` are considered.
    ///
    /// # Errors
    ///
    /// If git is missing, `root` is in no repository, or the two have no commit in common.
    pub(crate) fn since(
        reference: &str,
        root: &Path,
        coverage: &Coverage,
        counts: &dyn Fn(&str) -> bool,
    ) -> Result<Self, Problem> {
        let measured = Measured::of(coverage);
        let changed = git::changed_since(reference, root, &|path| measured.may_have(path))?;
        let root = files::canonical(root).unwrap_or_else(|_| root.to_owned());
        let places = measured.places(&changed, &root);

        let mut diff = Self::default();
        let mut account = Account::default();
        for (path, ranges) in &changed.files {
            let real = changed.top.join(path);
            let shown = files::shown(&real, &root);
            if let Some(names) = places.here.get(path) {
                for file in names.iter().filter_map(|name| coverage.file(name)) {
                    diff.coverage.add(file.clone().only_lines(|line| contains(ranges, line)));
                }
            } else if !counts(&shown) {
                continue;
            } else if let Some(other) = places.unplaced_like(path) {
                account.expect_or(Expected::ChangedFile(shown.clone()), ambiguity(&shown, other));
            } else if real.starts_with(&root) && measured.should_have(&shown, &root) {
                match uncovered(&shown, &real, ranges) {
                    Ok(file) if file.lines.is_empty() => {}
                    Ok(file) => {
                        diff.coverage.add(file);
                        diff.unmeasured.push(shown);
                    }
                    Err(problem) => account.expect_or(Expected::ChangedFile(shown), problem),
                }
            }
        }
        for submodule in &changed.absent_submodules {
            let folder = format!("/{submodule}/");
            if coverage.files().any(|file| format!("/{}", file.path).contains(&folder)) {
                let message = format!("the submodule {submodule} changed, and is not checked out");
                let problem = Problem::new(ProblemKind::GateMissed, message)
                    .with_hint("check it out, or exclude its files");
                account.expect_or(Expected::ChangedFile(submodule.clone()), problem);
            }
        }
        diff.unknown = account.close();
        Ok(diff)
    }
}

/// What the reports mention.
struct Measured<'a> {
    /// Their paths, by file name.
    by_name: HashMap<&'a str, Vec<&'a str>>,
    languages: HashSet<Language>,
}

/// Where the reports' files are, as far as they are named like changed files.
#[derive(Default)]
struct Places<'a> {
    /// By their paths from the top of the repository.
    here: HashMap<String, Vec<&'a str>>,
    /// Those that are not in the repository, by the last two parts of their paths.
    unplaced: HashMap<&'a str, &'a str>,
    /// The same by their names.
    unplaced_names: HashMap<&'a str, &'a str>,
}

impl<'a> Measured<'a> {
    fn of(coverage: &'a Coverage) -> Self {
        let mut measured = Self { by_name: HashMap::new(), languages: HashSet::new() };
        let paths = coverage.files().map(|file| file.path.as_str());
        for path in paths.chain(coverage.files_without_lines()) {
            measured.by_name.entry(files::file_name(path)).or_default().push(path);
            measured.languages.extend(Language::of(path));
        }
        measured
    }

    /// Whether a changed file can matter to the coverage, so that its lines are worth asking git
    /// for.
    fn may_have(&self, path: &str) -> bool {
        self.by_name.contains_key(files::file_name(path)) || self.has_language_of(path)
    }

    fn has_language_of(&self, path: &str) -> bool {
        Language::of(path).is_some_and(|language| self.languages.contains(&language))
    }

    /// Whether the file at this path from `root` is product code that a report should mention.
    fn should_have(&self, path: &str, root: &Path) -> bool {
        let name = files::file_name(path);
        let is_script_of_tool = Language::of(path) == Some(Language::JavaScript)
            && (name.starts_with('.') || TOOL_INFIXES.iter().any(|infix| name.contains(infix)));
        let is_sample = matches!(Language::of(path), Some(Language::Rust))
            && path.split('/').any(|folder| SAMPLE_FOLDERS.contains(&folder));
        let mut folders = files::ancestors(files::folder(path)).filter(|folder| !folder.is_empty());
        // Istanbul's own pages come with scripts.
        let is_output = root.join(path).with_file_name("prettify.css").exists()
            || folders.any(|folder| files::is_generated(&root.join(folder)));
        let is_tool = TOOL_FILES.contains(&name) || is_script_of_tool;
        self.has_language_of(path) && !(is_test_code(path) || is_tool || is_sample || is_output)
    }

    fn places(&self, changed: &Changed, root: &Path) -> Places<'a> {
        let names: HashSet<&str> =
            changed.files.keys().map(|path| files::file_name(path)).collect();
        let mut places = Places::default();
        for &path in names.iter().filter_map(|name| self.by_name.get(name)).flatten() {
            let real = files::canonical(&root.join(path));
            match real.ok().and_then(|real| files::relative(&changed.top, real)) {
                Some(from_top) => places.here.entry(from_top).or_default().push(path),
                None => {
                    // A merge puts the report's name in brackets before what it could not place.
                    let written = path.strip_prefix('[').and_then(|rest| rest.split_once("]/"));
                    let written = written.map_or(path, |(_, written)| written);
                    places.unplaced.insert(last_parts(written, 2), path);
                    places.unplaced_names.insert(files::file_name(path), path);
                }
            }
        }
        places
    }
}

impl<'a> Places<'a> {
    /// A path in the reports that is no file here, and may stand for this one.
    fn unplaced_like(&self, path: &str) -> Option<&'a str> {
        let ends = [last_parts(path, 2), last_parts(path, 1)];
        let by_end = ends.iter().find_map(|end| self.unplaced.get(end));
        // A file at the top has no folder of its own to be told by.
        by_end.or_else(|| self.unplaced_names.get(path)).copied()
    }
}

fn last_parts(path: &str, count: usize) -> &str {
    let start = path.rmatch_indices('/').nth(count - 1).map_or(0, |(slash, _)| slash + 1);
    &path[start..]
}

fn ambiguity(changed: &str, unplaced: &str) -> Problem {
    let message = format!(
        "the coverage of {changed} is not known: {unplaced} in the reports may be that file"
    );
    Problem::new(ProblemKind::GateMissed, message).with_hint(AMBIGUITY_HINT)
}

/// The changed, executable lines of a file that no report mentions.
fn uncovered(shown: &str, real: &Path, ranges: &Ranges) -> Result<FileCoverage, Problem> {
    let text = files::read_text(real).map_err(|error| {
        let message = format!("the changed file {shown} cannot be read: {error}");
        Problem::new(ProblemKind::GateMissed, message).with_hint("mend it, or exclude it")
    })?;
    let lines = testrig_guard::executable_lines(shown, &text).into_iter();
    let changed = lines.filter(|&line| contains(ranges, line));
    Ok(FileCoverage::new(shown, changed.map(|line| LineCoverage::new(line, 0)).collect()))
}

fn contains(ranges: &Ranges, line: u32) -> bool {
    let index = ranges.partition_point(|range| *range.end() < line);
    ranges.get(index).is_some_and(|range| range.contains(&line))
}
