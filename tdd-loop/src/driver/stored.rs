//! Reads and writes a loop's files: JSON with a `version`, which only the user can read.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::LoopError;

const MAX_BYTES: u64 = 512 << 20;

/// What a file turned out to hold.
pub(super) enum Stored<T> {
    Value(T),
    /// It is not there, or is empty. Callers make an empty file to have a name for it.
    Nothing,
    Damaged(serde_json::Error),
}

impl<T> Stored<T> {
    pub(super) fn value(self) -> Option<T> {
        match self {
            Self::Value(value) => Some(value),
            Self::Nothing | Self::Damaged(_) => None,
        }
    }
}

/// It is an error if the file has a version after `newest`.
pub(super) fn load<T: DeserializeOwned>(path: &Path, newest: u64) -> Result<Stored<T>, LoopError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    if !path.is_file() {
        return Ok(Stored::Nothing);
    }
    let text = read(path)?;
    match serde_json::from_str(&text) {
        _ if text.trim().is_empty() => Ok(Stored::Nothing),
        Ok(Versioned { version }) if version > newest => {
            Err(LoopError::TooNew { path: path.to_owned(), version })
        }
        _ => Ok(serde_json::from_str(&text).map_or_else(Stored::Damaged, Stored::Value)),
    }
}

/// The text of a stored file, also if an editor has added a mark or made it UTF-16.
pub(super) fn read(path: &Path) -> Result<String, LoopError> {
    let is_too_large = path.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES);
    let bytes = if is_too_large { Err(io::ErrorKind::FileTooLarge.into()) } else { fs::read(path) };
    Ok(testrig_files::decode(&bytes.map_err(LoopError::file("read", path))?))
}

pub(super) fn save(
    path: &Path,
    value: &impl Serialize,
    action: &'static str,
) -> Result<(), LoopError> {
    let json = serde_json::to_vec(value).map_err(io::Error::from);
    json.and_then(|json| replace(path, &json)).map_err(LoopError::file(action, path))
}

/// Replaces a file in one step, so that a kill leaves either the old content or the new.
///
/// `atomic_write_file` does this for the user's files, but always syncs, which takes longer than
/// the whole of a cycle. A state that a power cut damages only starts a fresh loop.
pub(super) fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    // The lock is held, so the name can be fixed, and the next call clears what a kill left.
    let mut aside = path.as_os_str().to_owned();
    aside.push(".testrig-new");
    create_private(aside.as_ref())
        .and_then(|mut file| file.write_all(content))
        .and_then(|()| move_over(aside.as_ref(), path))
        .inspect_err(|_| drop(fs::remove_file(&aside)))
}

/// The state holds copies of test data, which may be secret.
fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

fn move_over(new: &Path, old: &Path) -> io::Result<()> {
    // ext4 flushes a file that is renamed over another, but not one that is exchanged with it.
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::{CWD, RenameFlags, renameat_with};
        if old.is_file() && renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE).is_ok() {
            return fs::remove_file(new);
        }
    }
    fs::rename(new, old)
}

pub(super) fn remove(path: &Path) -> Result<(), LoopError> {
    match fs::remove_file(path) {
        Err(error) if path.symlink_metadata().is_ok() => {
            Err(LoopError::file("remove", path)(error))
        }
        _ => Ok(()),
    }
}
