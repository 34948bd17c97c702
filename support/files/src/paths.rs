//! Names files the same way on every system. Most functions take a path with `/` between its parts.

use std::io;
use std::path::{Component, Path, PathBuf};

/// The path with `/` between its parts on every system.
pub fn slashed(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/") } else { text.into_owned() }
}

/// [`slashed`], and relative to `base` if it lies within it.
pub fn shown(path: &Path, base: &Path) -> String {
    slashed(path.strip_prefix(base).unwrap_or(path))
}

/// The path without `.` and `..` where it can do without them. Links are not followed.
pub fn tidy(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if tidy.file_name().is_some() => drop(tidy.pop()),
            part => tidy.push(part),
        }
    }
    tidy
}

/// The real, absolute path, in the form that other programs print on Windows too.
///
/// # Errors
///
/// If there is nothing at `path`.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    dunce::canonicalize(path)
}

/// `path`, which may be relative to `root`, as a name within `root`.
pub fn relative(root: &Path, path: impl AsRef<Path>) -> Option<String> {
    tidy(&root.join(path)).strip_prefix(root).ok().map(slashed)
}

/// `rsplit_once` for an ASCII mark. On names this short it is several times faster, and every
/// path of a project comes through here.
fn cut_at_last(text: &str, mark: u8) -> Option<(&str, &str)> {
    text.bytes().rposition(|byte| byte == mark).map(|at| (&text[..at], &text[at + 1..]))
}

/// The last part of a slashed path.
pub fn file_name(path: &str) -> &str {
    cut_at_last(path, b'/').map_or(path, |(_, name)| name)
}

/// All but the last part of a slashed path; empty at the top.
pub fn folder(path: &str) -> &str {
    cut_at_last(path, b'/').map_or("", |(folder, _)| folder)
}

/// What follows the last dot of the file's name.
pub fn extension(path: &str) -> &str {
    cut_at_last(file_name(path), b'.').map_or("", |(_, extension)| extension)
}

/// What precedes the first dot of the file's name.
pub fn stem(path: &str) -> &str {
    file_name(path).split('.').next().unwrap_or_default()
}

/// Whether `path` is `tail` or ends in `/tail`.
pub fn ends_in(path: &str, tail: &str) -> bool {
    path.strip_suffix(tail).is_some_and(|head| head.is_empty() || head.ends_with('/'))
}

/// `path` below `folder`. An empty one of them gives the other.
pub fn join(folder: &str, path: &str) -> String {
    match (folder, path) {
        ("", _) => path.to_owned(),
        (_, "") => folder.to_owned(),
        _ => format!("{folder}/{path}"),
    }
}

/// `path` from `folder`, if it is that folder or lies in it. Everything lies in the empty one.
pub fn within<'a>(folder: &str, path: &'a str) -> Option<&'a str> {
    match path.strip_prefix(folder)? {
        rest if folder.is_empty() || rest.is_empty() => Some(rest),
        rest => rest.strip_prefix('/'),
    }
}

/// `path`, each folder above it, and last the empty path.
pub fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(path), |path| (!path.is_empty()).then(|| folder(path)))
}
