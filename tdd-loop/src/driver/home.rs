//! Where a loop keeps its files: in git's own folder, or else in the user's. Never in the work
//! tree.
//!
//! ```text
//! <a folder for the project>/
//!     lock, shared.json, baseline.json   for all of its loops
//!     default/                           the command line's loop
//!     session…/                          one for each conversation with an agent
//!     file…/                             one for each state file that a caller named
//!         state.json, report.json, files, cycle-N.log
//! ```

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use testrig_files::{self as files, folder_name_for, git_folder, read_text, sha256, slashed};
use testrig_model::{Cancel, Event, EventSink};

use super::{LoopError, stored};

/// How many cycles' logs are kept.
const KEPT_LOGS: u32 = 3;
/// A conversation that has not called for this long is forgotten.
const CONVERSATION_LIFE: Duration = Duration::from_secs(14 * 24 * 3600);
const COMMAND_LINE: &str = "default";
const CONVERSATION: &str = "session";
const STATE_FILE: &str = "state.json";

/// The files of one loop.
#[derive(Clone)]
pub(super) struct Home {
    pub(super) project: PathBuf,
    /// The folder that holds a folder for each of the project's loops.
    loops: PathBuf,
    pub(super) folder: PathBuf,
    pub(super) state: PathBuf,
    /// The caller named its state file, so it shares nothing with other loops.
    stands_alone: bool,
    pub(super) is_conversation: bool,
}

/// Where a project's loops may be kept, the best place first.
fn places_for(project: &Path) -> Vec<PathBuf> {
    let label = project.file_name().unwrap_or_default().to_string_lossy();
    let mut places = Vec::new();
    if let Some((top, git)) = git_folder(project) {
        // Within a repository the name depends on nothing above it, so the repository can move.
        let within = slashed(project.strip_prefix(top).unwrap_or(project));
        let name = folder_name_for(if within.is_empty() { "root" } else { &label }, &within);
        places.push(git.join("testrig").join(name));
    }
    let name = folder_name_for(&label, &slashed(project));
    places.push(files::user_folder().join("loops").join(&name));
    places.push(std::env::temp_dir().join(format!("testrig-{name}")));
    places
}

/// Makes a folder that only the user can enter. It fails for a folder that is someone else's.
fn create_private(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = folder.metadata()?.permissions().mode();
        if mode & 0o077 != 0 {
            fs::set_permissions(folder, fs::Permissions::from_mode(mode & !0o077))?;
        }
    }
    Ok(())
}

fn open_lock(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    File::options().create(true).truncate(false).write(true).open(folder.join("lock"))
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
            (None, Some(session)) => folder_name_for(CONVERSATION, session),
            (None, None) => COMMAND_LINE.to_owned(),
        };
        // A loop whose state is elsewhere can keep its logs anywhere. Any other must stay where
        // its state is, even if that has become read-only, or it would silently start afresh.
        let check = |loops: &PathBuf| {
            create_private(loops)?;
            if state_file.is_some() {
                open_lock(&loops.join(&name))?;
            }
            io::Result::Ok(())
        };
        let places = places_for(project);
        let loops = match places.iter().find(|loops| check(loops).is_ok()) {
            Some(loops) => loops.clone(),
            None => {
                let first = &places[0];
                check(first).map_err(LoopError::file("create", first))?;
                first.clone()
            }
        };
        let folder = loops.join(name);
        Ok(Self {
            project: project.to_owned(),
            stands_alone: state_file.is_some(),
            is_conversation: session.is_some(),
            state: state_file.unwrap_or_else(|| folder.join(STATE_FILE)),
            folder,
            loops,
        })
    }

    /// The same project's loop in another folder, whose state is in this file.
    pub(super) fn other(&self, folder: PathBuf, state: Option<PathBuf>) -> Self {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let is_conversation = name.starts_with(CONVERSATION);
        let stands_alone = !is_conversation && name != COMMAND_LINE;
        let state = state.filter(|_| stands_alone).unwrap_or_else(|| folder.join(STATE_FILE));
        Self { folder, state, stands_alone, is_conversation, ..self.clone() }
    }

    /// The folders of all the project's loops.
    pub(super) fn all_folders(&self) -> Vec<PathBuf> {
        let entries = fs::read_dir(&self.loops).into_iter().flatten().filter_map(Result::ok);
        entries.map(|entry| entry.path()).filter(|path| path.is_dir()).collect()
    }

    /// The other loops that it shares its red tests with.
    pub(super) fn siblings(&self) -> Vec<Self> {
        let others = self.all_folders().into_iter().filter(|folder| *folder != self.folder);
        let others = others.map(|folder| self.other(folder, None));
        others.filter(|other| !self.stands_alone && !other.stands_alone).collect()
    }

    /// For a conversation, the loop that is run from the command line.
    pub(super) fn command_line(&self) -> Option<Self> {
        let shares = self.is_conversation && !self.stands_alone;
        shares.then(|| self.other(self.loops.join(COMMAND_LINE), None))
    }

    /// The file of the red tests that it shares.
    pub(super) fn shared(&self) -> Option<PathBuf> {
        (!self.stands_alone).then(|| self.loops.join("shared.json"))
    }

    /// The file of the project's latest recorded baseline.
    pub(super) fn latest_baseline(&self) -> PathBuf {
        self.loops.join("baseline.json")
    }

    /// The file of the project's listing at the last call.
    pub(super) fn listing(&self) -> PathBuf {
        self.folder.join("files")
    }

    /// Copies a file that is about to be replaced to where nothing ever removes it.
    pub(super) fn set_aside(&self, path: &Path) -> Result<PathBuf, LoopError> {
        let content = fs::read(path).map_err(LoopError::file("read", path))?;
        let copy = self.loops.join(format!("set-aside-{}", &sha256([&content])[..16]));
        stored::replace(&copy, &content).map_err(LoopError::file("keep a copy in", &copy))?;
        Ok(copy)
    }

    /// Removes the folders of conversations that have long been over.
    pub(super) fn prune(&self) {
        for other in self.siblings().into_iter().filter(|other| other.is_conversation) {
            let age = other.folder.metadata().and_then(|metadata| metadata.modified());
            if age.is_ok_and(|time| time.elapsed().is_ok_and(|age| age > CONVERSATION_LIFE)) {
                // A folder that stays costs only space, and the next call tries again.
                let _ = fs::remove_dir_all(&other.folder);
            }
        }
    }

    /// Waits until no other call uses this loop or what it shares. The lock lasts as long as the
    /// file is open.
    pub(super) fn lock(
        &self,
        cancel: &Cancel,
        events: &mut dyn EventSink,
    ) -> Result<File, LoopError> {
        let folder = if self.stands_alone { &self.folder } else { &self.loops };
        let path = folder.join("lock");
        let open = fs::create_dir_all(&self.folder).and_then(|()| open_lock(folder));
        let mut file = open.map_err(LoopError::file("create", &path))?;
        let mut has_reported_wait = false;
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
                    if !has_reported_wait {
                        has_reported_wait = true;
                        events.emit(Event::Progress {
                            message: "waiting for another call of this loop".into(),
                        });
                    }
                    std::thread::sleep(Duration::from_millis(10));
                }
            }
        }
        // See `is_held_by_ancestor`. The padding covers a longer id of an earlier call.
        file.write_all(format!("{:<10}\n", std::process::id()).as_bytes())
            .map_err(LoopError::file("write", &path))?;
        Ok(file)
    }

    /// The path for a cycle's log. Older logs make room for it.
    pub(super) fn log(&self, cycle: u32) -> PathBuf {
        let kept = cycle.saturating_sub(KEPT_LOGS - 1)..cycle;
        // A log that cannot be listed or removed costs only space.
        for entry in fs::read_dir(&self.folder).into_iter().flatten().filter_map(Result::ok) {
            let number = cycle_of_log(&entry.file_name().to_string_lossy());
            if number.is_some_and(|number| !kept.contains(&number)) {
                let _ = fs::remove_file(entry.path());
            }
        }
        self.folder.join(format!("cycle-{cycle}.log"))
    }
}

fn cycle_of_log(name: &str) -> Option<u32> {
    name.strip_prefix("cycle-")?.strip_suffix(".log")?.parse().ok()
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
