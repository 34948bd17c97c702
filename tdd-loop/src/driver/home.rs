//! Where a loop keeps its files: in git's own folder, or else in the user's. Never in the work tree.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use testrig_files::{self as files, folder_name_for, git_folder, read_text, slashed};
use testrig_model::{Cancel, Event, EventSink};

use super::LoopError;

/// How many cycles' logs are kept.
const KEPT_LOGS: u32 = 3;

/// The files of one loop.
pub(super) struct Home {
    pub(super) folder: PathBuf,
    pub(super) state: PathBuf,
}

/// The folder that holds a folder for each of a project's loops.
pub(super) fn loops_folder(project: &Path) -> PathBuf {
    let label = project.file_name().unwrap_or_default().to_string_lossy();
    // Within a repository the name depends on nothing above it, so the repository can move.
    let in_git = git_folder(project).map(|(top, git)| {
        let within = slashed(project.strip_prefix(top).unwrap_or(project));
        git.join("testrig")
            .join(folder_name_for(if within.is_empty() { "root" } else { &label }, &within))
    });
    let name = folder_name_for(&label, &slashed(project));
    let for_user = || files::user_folder().join("loops").join(&name);
    let is_usable = |folder: &PathBuf| fs::create_dir_all(folder).is_ok();
    in_git
        .filter(is_usable)
        .or_else(|| Some(for_user()).filter(is_usable))
        .unwrap_or_else(|| std::env::temp_dir().join(format!("testrig-{name}")))
}

impl Home {
    pub(super) fn new(
        project: &Path,
        state_file: Option<&Path>,
        session: Option<&str>,
    ) -> Result<Self, LoopError> {
        let state_file = state_file.map(real_path).transpose()?;
        let name = match (&state_file, session) {
            (Some(file), _) => folder_name_for("file", &slashed(file)),
            (None, Some(session)) => folder_name_for("session", session),
            (None, None) => "default".to_owned(),
        };
        let folder = loops_folder(project).join(name);
        Ok(Self { state: state_file.unwrap_or_else(|| folder.join("state.json")), folder })
    }

    /// Waits until no other call uses this loop. The lock lasts as long as the file is open.
    pub(super) fn lock(
        &self,
        cancel: &Cancel,
        events: &mut dyn EventSink,
    ) -> Result<File, LoopError> {
        let path = self.folder.join("lock");
        let open = fs::create_dir_all(&self.folder)
            .and_then(|()| File::options().create(true).truncate(false).write(true).open(&path));
        let mut file = open.map_err(LoopError::file("create", &path))?;
        let mut has_said = false;
        loop {
            match file.try_lock() {
                Ok(()) => break,
                Err(TryLockError::Error(error)) => {
                    return Err(LoopError::file("lock", &path)(error));
                }
                Err(TryLockError::WouldBlock) if cancel.reason().is_some() => {
                    return Err(LoopError::Cancelled);
                }
                Err(TryLockError::WouldBlock) if is_held_by_ancestor(&path) => {
                    return Err(LoopError::Nested);
                }
                Err(TryLockError::WouldBlock) => {
                    if !std::mem::replace(&mut has_said, true) {
                        events.emit(Event::Progress {
                            message: "waiting for another call of this loop".into(),
                        });
                    }
                    std::thread::sleep(Duration::from_millis(10));
                }
            }
        }
        file.write_all(format!("{:<10}\n", std::process::id()).as_bytes())
            .map_err(LoopError::file("write", &path))?;
        Ok(file)
    }

    /// The path for a cycle's log. Older logs make room for it.
    pub(super) fn log(&self, cycle: u32) -> PathBuf {
        for entry in fs::read_dir(&self.folder).into_iter().flatten().filter_map(Result::ok) {
            let name = entry.file_name();
            let number = name
                .to_str()
                .and_then(|name| name.strip_prefix("cycle-")?.strip_suffix(".log")?.parse().ok());
            if number.is_some_and(|number: u32| {
                !(cycle.saturating_sub(KEPT_LOGS - 1)..cycle).contains(&number)
            }) {
                // A log that stays costs only space.
                let _ = fs::remove_file(entry.path());
            }
        }
        self.folder.join(format!("cycle-{cycle}.log"))
    }
}

/// A job leaves the id of the process that started it in the environment of all that it starts.
fn is_held_by_ancestor(lock: &Path) -> bool {
    let mark = format!("TESTRIG_JOB_{}_", read_text(lock).unwrap_or_default().trim());
    std::env::vars_os().any(|(name, _)| name.to_string_lossy().starts_with(&mark))
}

/// One name for a file however it is reached, so that all calls take the same lock.
fn real_path(file: &Path) -> Result<PathBuf, LoopError> {
    let failed = || LoopError::file("keep the loop's state in", file);
    let file = std::path::absolute(file).map_err(failed())?;
    if file.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        return Err(failed()(io::Error::other("it is not a regular file")));
    }
    let in_real_folder = || Some(files::canonical(file.parent()?).ok()?.join(file.file_name()?));
    Ok(files::canonical(&file).ok().or_else(in_real_folder).unwrap_or(file))
}

/// Replaces a file in one step, so that a kill leaves either the old content or the new.
///
/// Nothing is synced: that would double the cost of a cycle, and a state that a power cut damages
/// only starts a fresh loop.
pub(super) fn replace(path: &Path, content: &[u8]) -> io::Result<()> {
    // The lock is held, so the name can be fixed, and the next call clears what a kill left.
    let mut aside = path.as_os_str().to_owned();
    aside.push(".new");
    fs::write(&aside, content)
        .and_then(|()| move_over(aside.as_ref(), path))
        .inspect_err(|_| drop(fs::remove_file(&aside)))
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
