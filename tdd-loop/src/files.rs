//! A project's files: listing them, reading them, and naming them.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::time::UNIX_EPOCH;

/// Source and settings files larger than this are not read.
const MAX_TEXT_BYTES: u64 = 16 << 20;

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

/// Reads text as people save it: UTF-8 or UTF-16, with or without a mark, with any line ends.
pub(crate) fn read_text(path: &Path) -> io::Result<String> {
    // Opening a named pipe would wait for a writer.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    } else if metadata.len() > MAX_TEXT_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    File::open(path)?.take(MAX_TEXT_BYTES).read_to_end(&mut bytes)?;
    let encoding = match bytes[..] {
        [1..=255, 0, 1..=255, 0, ..] => encoding_rs::UTF_16LE,
        [0, 1..=255, 0, 1..=255, ..] => encoding_rs::UTF_16BE,
        _ if str::from_utf8(&bytes).is_ok() => encoding_rs::UTF_8,
        // Every byte means something here, so different files stay different.
        _ => encoding_rs::WINDOWS_1252,
    };
    Ok(encoding.decode(&bytes).0.replace("\r\n", "\n"))
}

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

/// The path with `/` between its parts on every system.
pub(crate) fn slashed(path: &Path) -> String {
    let text = path.to_string_lossy();
    if cfg!(windows) { text.replace('\\', "/") } else { text.into_owned() }
}

/// The path without `.` and `..` where it can do without them. Links are not followed.
pub(crate) fn tidy(path: &Path) -> PathBuf {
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

/// `path`, which may be relative to `root`, as a name within `root`.
pub(crate) fn relative(root: &Path, path: impl AsRef<Path>) -> Option<String> {
    tidy(&root.join(path)).strip_prefix(root).ok().map(slashed)
}

/// The real, absolute path, in the form that other programs print on Windows too.
pub(crate) fn canonical(path: &Path) -> io::Result<PathBuf> {
    let real = fs::canonicalize(path)?;
    let plain = real.to_str().and_then(|text| text.strip_prefix(r"\\?\"));
    Ok(plain.filter(|text| !text.starts_with("UNC")).map(PathBuf::from).unwrap_or(real))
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

/// The folder for what testrig keeps about this user's projects outside them.
pub(crate) fn user_folder() -> PathBuf {
    let named = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    named("XDG_STATE_HOME")
        .or_else(|| named("LOCALAPPDATA"))
        .or_else(|| std::env::home_dir().map(|home| home.join(".local/state")))
        .unwrap_or_else(std::env::temp_dir)
        .join("testrig")
}

/// A folder name that a person can recognise and that no other `key` shares.
pub(crate) fn folder_name_for(label: &str, key: &str) -> String {
    let label: String = label.chars().filter(char::is_ascii_alphanumeric).take(24).collect();
    format!("{label}-{}", &crate::hash::sha256([key])[..16])
}
