//! Turns a path or a glob into the files that may be reports.
//!
//! Links are followed, and a folder or link that cannot be reached is given back as an error. The
//! walk pays no heed to `.gitignore`, since reports are mostly written to ignored folders.

use std::collections::HashSet;
use std::path::{Path, PathBuf, is_separator};
use std::{fs, io};

use globset::{GlobBuilder, GlobMatcher};
use testrig_model::{Problem, ProblemKind};

use crate::Error;

pub(super) const STDIN: &str = "-";
/// A file with one of these is taken for a report until it shows itself to be something else.
const TEST_EXTENSIONS: &[&str] = &["trx", "xml", "json", "ctrf", "junit", "nunit", "xunit"];
const COVERAGE_EXTENSIONS: &[&str] = &["info", "lcov", "coverprofile"];
/// LCOV and Go profiles go by any name, so files with these are looked into as well.
const LOOSE_EXTENSIONS: &[&str] =
    &["", "cov", "cover", "dat", "out", "prof", "profile", "tap", "txt"];
/// With Python's environments, the folders that hold only other people's reports. Those that git
/// ignores or a build made are searched: that is where reports are written.
const PASSED_OVER: &[&str] = &[".git", "node_modules"];
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// How a file came to be read. The more directly it was named, the more is expected of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Named,
    Glob,
    Folder,
}

/// What one input stands for.
#[derive(Default)]
pub(super) struct Expansion {
    /// The folder that all of the files are under.
    pub(super) folder: PathBuf,
    pub(super) files: Vec<(PathBuf, Origin)>,
    /// Folders that cannot be listed and links that lead nowhere. They may hide the failures.
    pub(super) unreachable: Vec<(PathBuf, io::Error)>,
}

/// A glob that is not valid.
#[derive(Debug, thiserror::Error)]
#[error("`{glob}` is not a valid glob: {cause}")]
pub struct GlobError {
    glob: String,
    cause: String,
}

impl GlobError {
    pub(super) fn new(glob: &str, error: &globset::Error) -> Self {
        Self { glob: glob.to_owned(), cause: error.kind().to_string() }
    }
}

impl From<GlobError> for Problem {
    fn from(error: GlobError) -> Self {
        Self::new(ProblemKind::Setup, error.to_string())
            .with_hint("`*` stands for part of a name, and `**` for any folders")
    }
}

pub(super) fn expand(input: &Path) -> Result<Expansion, GlobError> {
    let is_there = input.symlink_metadata().is_ok();
    if let Some(glob) = input.to_str().filter(|text| text.contains(WILDCARDS) && !is_there) {
        return expand_glob(Path::new(""), glob);
    }
    if input.is_dir() && input != Path::new(STDIN) {
        return Ok(Walk::of(input, None));
    }
    Ok(Expansion {
        folder: input.parent().unwrap_or(input).to_owned(),
        files: vec![(input.to_owned(), Origin::Named)],
        unreachable: Vec::new(),
    })
}

/// The files that `glob` matches, and the possible reports in the folders that it matches, sorted.
/// A relative glob starts at `base`. What cannot be reached is among them, so that opening it fails.
///
/// # Errors
///
/// If the glob is not valid.
pub fn matching(base: &Path, glob: &str) -> Result<Vec<PathBuf>, GlobError> {
    let expansion = expand_glob(base, glob)?;
    let mut paths: Vec<PathBuf> = expansion.unreachable.into_iter().map(|(path, _)| path).collect();
    for (path, origin) in expansion.files {
        if origin == Origin::Glob || has_extension(&path, TEST_EXTENSIONS) {
            paths.push(path);
        }
    }
    paths.sort();
    Ok(paths)
}

/// Walks from the last folder before the first wildcard.
fn expand_glob(base: &Path, glob: &str) -> Result<Expansion, GlobError> {
    let text = glob.trim_end_matches(is_separator);
    let fixed = &text[..text.find(WILDCARDS).unwrap_or(text.len())];
    let (start, rest) = text.split_at(fixed.rfind(is_separator).map_or(0, |slash| slash + 1));
    let pattern = Pattern::new(rest).map_err(|error| GlobError::new(glob, &error))?;
    Ok(Walk::of(&base.join(start), Some(&pattern)))
}

struct Pattern {
    whole: GlobMatcher,
    /// What the folders on the way must match, outermost first, as far as that is known.
    folders: Vec<GlobMatcher>,
    max_depth: usize,
    /// As `*.xml` does and `results/*` does not, it asks for files of one kind.
    names_files: bool,
}

impl Pattern {
    fn new(glob: &str) -> Result<Self, globset::Error> {
        let compile = |glob: &str| {
            let mut builder = GlobBuilder::new(glob);
            builder.literal_separator(true).case_insensitive(cfg!(windows));
            builder.build().map(|glob| glob.compile_matcher())
        };
        let parts: Vec<&str> = glob.split(is_separator).collect();
        // A part does not compile alone where braces span a separator. From there on, anything goes.
        let plain = parts[..parts.len() - 1].iter().take_while(|part| !part.contains("**"));
        Ok(Self {
            whole: compile(glob)?,
            folders: plain.map_while(|part| compile(part).ok()).collect(),
            max_depth: if glob.contains("**") { usize::MAX } else { parts.len() },
            names_files: Path::new(glob).extension().is_some(),
        })
    }

    /// Whether something in the folder at this path may match.
    fn may_match_in(&self, folder: &Path) -> bool {
        let mut parts = folder.iter().zip(&self.folders);
        folder.iter().count() < self.max_depth && parts.all(|(part, glob)| glob.is_match(part))
    }
}

struct Walk<'a> {
    expansion: Expansion,
    /// Folders still to list, by their path from the start. Those without a pattern are taken whole.
    pending: Vec<(PathBuf, Option<&'a Pattern>)>,
    /// Where the links that were followed lead. Following each place once bounds the walk.
    followed: HashSet<PathBuf>,
}

impl<'a> Walk<'a> {
    fn of(start: &Path, pattern: Option<&'a Pattern>) -> Expansion {
        let mut walk = Self {
            expansion: Expansion { folder: start.to_owned(), ..Expansion::default() },
            pending: vec![(PathBuf::new(), pattern)],
            followed: HashSet::new(),
        };
        while let Some((within, pattern)) = walk.pending.pop() {
            let folder = Path::new(".").join(start).join(&within);
            if let Err(error) = walk.list(&folder, &within, pattern) {
                walk.expansion.unreachable.push((start.join(within), error));
            }
        }
        walk.expansion
    }

    /// Adds the files of one folder, and queues its folders. `within` is its path from the start.
    fn list(
        &mut self,
        folder: &Path,
        within: &Path,
        pattern: Option<&'a Pattern>,
    ) -> io::Result<()> {
        let entries = match fs::read_dir(folder) {
            // A glob that starts nowhere just matches nothing.
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            entries => entries?,
        };
        let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_cached_key(fs::DirEntry::file_name);
        for entry in entries {
            let name = entry.file_name();
            let within = within.join(&name);
            let is_match = pattern.is_none_or(|pattern| pattern.whole.is_match(&within));
            let may_hold_matches = pattern.is_some_and(|pattern| pattern.may_match_in(&within));
            if !(is_match || may_hold_matches) || PASSED_OVER.iter().any(|other| name == *other) {
                continue;
            }
            let path = self.expansion.folder.join(&within);
            let mut kind = entry.file_type()?;
            if kind.is_symlink() {
                match self.follow(&path, folder) {
                    Ok(Some(target)) => kind = target,
                    Ok(None) => continue,
                    Err(error) => {
                        self.expansion.unreachable.push((path, error));
                        continue;
                    }
                }
            }
            if kind.is_dir() && !path.join("pyvenv.cfg").exists() {
                // A folder that matches is taken whole.
                self.pending.push((within, pattern.filter(|_| !is_match)));
            } else if kind.is_file() && is_match {
                self.add_file(path, pattern);
            }
        }
        Ok(())
    }

    /// What the link leads to; `None` for a folder that is walked anyway.
    fn follow(&mut self, link: &Path, folder: &Path) -> io::Result<Option<fs::FileType>> {
        let kind = fs::metadata(link)?.file_type();
        if !kind.is_dir() {
            return Ok(Some(kind));
        }
        let target = fs::canonicalize(link)?;
        let is_loop = fs::canonicalize(folder)?.starts_with(&target);
        Ok((!is_loop && self.followed.insert(target)).then_some(kind))
    }

    fn add_file(&mut self, path: PathBuf, pattern: Option<&Pattern>) {
        let origin = match pattern {
            Some(pattern) if pattern.names_files || !has_report_extension(&path) => Origin::Glob,
            _ if has_report_extension(&path) || may_be_coverage(&path) => Origin::Folder,
            _ => return,
        };
        self.expansion.files.push((path, origin));
    }
}

pub(super) fn unreachable_problem(path: &Path, error: io::Error) -> Problem {
    let is_dangling = path.is_symlink() && error.kind() == io::ErrorKind::NotFound;
    if !is_dangling {
        return Error::from(error).in_file(path).into();
    }
    Problem::new(ProblemKind::Unreadable, format!("{}: the link leads nowhere", path.display()))
        .with_hint("restore what it points to, or remove it")
}

pub(super) fn has_report_extension(path: &Path) -> bool {
    has_extension(path, TEST_EXTENSIONS) || has_extension(path, COVERAGE_EXTENSIONS)
}

fn may_be_coverage(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    has_extension(path, LOOSE_EXTENSIONS) || name.contains("cov")
}

pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let own = path.extension().unwrap_or_default();
    extensions.iter().any(|extension| own.eq_ignore_ascii_case(extension))
}
