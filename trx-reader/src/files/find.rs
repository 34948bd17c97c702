//! Turns a path or a glob into files.

use std::path::{Path, PathBuf, is_separator};

use globset::GlobBuilder;
use testrig_model::{Problem, ProblemKind};
use walkdir::{DirEntry, WalkDir};

use crate::Error;

pub(super) const STDIN: &str = "-";
const EXTENSIONS: &[&str] = &["trx", "xml", "json"];
/// Folders that hold only other people's reports.
const PASSED_OVER: &[&str] = &[".git", ".tox", ".venv", "node_modules"];
const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// How a file came to be read. The more directly it was named, the more is expected of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Origin {
    Named,
    Glob,
    Folder,
}

#[derive(Debug)]
pub(super) struct Found {
    pub(super) path: PathBuf,
    pub(super) origin: Origin,
    pub(super) input: PathBuf,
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

pub(super) fn expand(input: &Path) -> Result<Vec<Found>, Problem> {
    let glob = input.to_str().filter(|text| text.contains(WILDCARDS) && !input.exists());
    let (origin, paths) = match glob {
        Some(glob) => (Origin::Glob, matching(Path::new(""), glob)?),
        None if input.is_dir() => (Origin::Folder, in_folder(input).collect::<Result<_, _>>()?),
        None => (Origin::Named, vec![input.to_owned()]),
    };
    // What a glob finds through a folder that it matches was not named by it.
    let origin_of = |path: &Path| match glob.and_then(|it| Path::new(it).extension()) {
        None if origin == Origin::Glob && has_report_extension(path) => Origin::Folder,
        _ => origin,
    };
    Ok(paths
        .into_iter()
        .map(|path| Found { origin: origin_of(&path), path, input: input.to_owned() })
        .collect())
}

/// The files that `glob` matches, and the possible reports in the folders that it matches, sorted.
/// A relative glob starts at `base`.
///
/// # Errors
///
/// If the glob is not valid.
pub fn matching(base: &Path, glob: &str) -> Result<Vec<PathBuf>, GlobError> {
    let text = glob.trim_end_matches(is_separator);
    let fixed = &text[..text.find(WILDCARDS).unwrap_or(text.len())];
    let (start, rest) = text.split_at(fixed.rfind(is_separator).map_or(0, |at| at + 1));
    let compiled =
        GlobBuilder::new(rest).literal_separator(true).case_insensitive(cfg!(windows)).build();
    let matcher = compiled.map_err(|error| GlobError::new(glob, &error))?.compile_matcher();
    let start = base.join(start);
    let is_here = start.as_os_str().is_empty();
    let start = if is_here { Path::new(".") } else { &start };
    let depth = if rest.contains("**") { usize::MAX } else { rest.matches('/').count() + 1 };

    let mut files = Vec::new();
    for entry in walk(WalkDir::new(start).min_depth(1).max_depth(depth)).filter_map(Result::ok) {
        let Some(within) = entry.path().strip_prefix(start).ok().filter(|it| matcher.is_match(it))
        else {
            continue;
        };
        let path = if is_here { within } else { entry.path() };
        if path.is_dir() {
            files.extend(in_folder(path).filter_map(Result::ok));
        } else if path.is_file() {
            files.push(path.to_owned());
        }
    }
    files.sort();
    files.dedup();
    Ok(files)
}

fn walk(walker: WalkDir) -> impl Iterator<Item = walkdir::Result<DirEntry>> {
    walker.into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !PASSED_OVER.iter().any(|it| entry.file_name() == *it)
    })
}

/// A folder that cannot be listed may hold the failures, so it is an error.
fn in_folder(folder: &Path) -> impl Iterator<Item = Result<PathBuf, Problem>> {
    walk(WalkDir::new(folder)).filter_map(move |entry| match entry {
        Ok(entry) => (has_report_extension(entry.path()) && entry.path().is_file())
            .then(|| Ok(entry.into_path())),
        Err(error) => {
            let path = error.path().unwrap_or(folder).to_owned();
            Some(Err(Error::from(std::io::Error::from(error)).in_file(path).into()))
        }
    })
}

fn has_report_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| EXTENSIONS.iter().any(|it| extension.eq_ignore_ascii_case(it)))
}
