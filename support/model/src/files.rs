//! Reads and names files the same way in every testrig crate.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

/// Source and settings files larger than this are not read.
const MAX_TEXT_BYTES: u64 = 16 << 20;

/// Reads text as people save it: UTF-8 or UTF-16, with or without a mark, with any line ends.
pub fn read_text(path: &Path) -> io::Result<String> {
    // Opening a named pipe would wait for a writer.
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    } else if metadata.len() > MAX_TEXT_BYTES {
        return Err(io::Error::other(format!("it is larger than {} MiB", MAX_TEXT_BYTES >> 20)));
    }
    let mut bytes = Vec::with_capacity(metadata.len() as usize + 1);
    File::open(path)?.take(MAX_TEXT_BYTES).read_to_end(&mut bytes)?;
    Ok(decode(&bytes).replace("\r\n", "\n"))
}

/// The text that `bytes` hold, without a byte-order mark.
pub fn decode(bytes: &[u8]) -> String {
    let wide = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>())
    };
    let mut text = match (bytes, str::from_utf8(bytes)) {
        ([0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..], _) => wide(u16::from_le_bytes),
        ([0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..], _) => wide(u16::from_be_bytes),
        (_, Ok(text)) => text.to_owned(),
        // Every byte means something in Latin-1, so different files stay different.
        _ => bytes
            .strip_prefix(b"\xef\xbb\xbf")
            .unwrap_or(bytes)
            .iter()
            .copied()
            .map(char::from)
            .collect(),
    };
    text.drain(..if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 });
    text
}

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
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    let real = fs::canonicalize(path)?;
    let plain = real.to_str().and_then(|text| text.strip_prefix(r"\\?\"));
    Ok(plain.filter(|text| !text.starts_with("UNC")).map(PathBuf::from).unwrap_or(real))
}

/// The top of the work tree that holds `project`, and git's folder for that work tree.
pub fn git_folder(project: &Path) -> Option<(&Path, PathBuf)> {
    project.ancestors().find_map(|top| {
        let git = top.join(".git");
        if git.join("HEAD").exists() {
            return Some((top, git));
        }
        let linked = top.join(read_text(&git).ok()?.strip_prefix("gitdir:")?.trim());
        linked.is_dir().then_some((top, linked))
    })
}

/// The folder for what testrig keeps about this user's projects outside them.
pub fn user_folder() -> PathBuf {
    own_folder("XDG_STATE_HOME", ".local/state")
        .unwrap_or_else(|| std::env::temp_dir().join("testrig"))
}

/// The folder for what testrig can make again, if this user has one.
pub fn cache_folder() -> Option<PathBuf> {
    own_folder("XDG_CACHE_HOME", ".cache")
}

fn own_folder(variable: &str, in_home: &str) -> Option<PathBuf> {
    let named = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let folder = named(variable).or_else(|| named("LOCALAPPDATA"));
    Some(folder.or_else(|| Some(std::env::home_dir()?.join(in_home)))?.join("testrig"))
}
