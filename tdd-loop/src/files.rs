//! A project's files: listing them, reading them, and naming them.

use std::fs::Metadata;
use std::path::Path;
use std::time::UNIX_EPOCH;

pub(crate) use testrig_model::files::{
    canonical, decode, git_folder, read_text, slashed, tidy, user_folder,
};

/// Folders of tools and installed packages, left out even where no ignore file says so.
pub(crate) const TOOL_FOLDERS: &[&str] = &[
    ".git",
    ".hg",
    ".jj",
    ".svn",
    ".gradle",
    ".mypy_cache",
    ".nox",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "__pycache__",
    "node_modules",
];

/// The paths of the project's own files under `root`, sorted.
pub(crate) fn list(root: &Path) -> Vec<String> {
    crate::walk::walk(root).into_iter().map(|(path, _)| path).collect()
}

/// A file's size and its time of last change, in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Stamp {
    pub(crate) size: u64,
    pub(crate) changed: u64,
}

impl Stamp {
    pub(crate) fn of(metadata: &Metadata) -> Self {
        let changed = metadata.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
        Self { size: metadata.len(), changed: changed.map_or(0, |age| age.as_nanos() as u64) }
    }
}

/// `path`, which may be relative to `root`, as a name within `root`.
pub(crate) fn relative(root: &Path, path: impl AsRef<Path>) -> Option<String> {
    tidy(&root.join(path)).strip_prefix(root).ok().map(slashed)
}

/// `rsplit_once` for an ASCII mark. On names this short it is several times faster, and every
/// path of a project comes through here.
fn cut_at_last(text: &str, mark: u8) -> Option<(&str, &str)> {
    text.bytes().rposition(|byte| byte == mark).map(|at| (&text[..at], &text[at + 1..]))
}

/// The last part of a slashed path.
pub(crate) fn file_name(path: &str) -> &str {
    cut_at_last(path, b'/').map_or(path, |(_, name)| name)
}

/// All but the last part of a slashed path; empty at the top.
pub(crate) fn folder(path: &str) -> &str {
    cut_at_last(path, b'/').map_or("", |(folder, _)| folder)
}

/// What follows the last dot of the file's name.
pub(crate) fn extension(path: &str) -> &str {
    cut_at_last(file_name(path), b'.').map_or("", |(_, extension)| extension)
}

/// What precedes the first dot of the file's name.
pub(crate) fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

/// Whether `path` is `tail` or ends in `/tail`.
pub(crate) fn ends_in(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|head| head.is_empty() || head.ends_with('/'))
}

/// A folder name that a person can recognise and that no other `key` shares.
pub(crate) fn folder_name_for(label: &str, key: &str) -> String {
    let label: String = label.chars().filter(char::is_ascii_alphanumeric).take(24).collect();
    format!("{label}-{}", &crate::hash::sha256([key])[..16])
}
