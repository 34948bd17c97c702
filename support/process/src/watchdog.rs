//! Keeps the list of this process's jobs and scratch folders, for the moments when it cannot look
//! after them itself.
//!
//! Nothing runs in a process that SIGKILL ends. So a small shell script, in a session of its own,
//! is told of every change to the list. Its pipe closes however this process ends, and it then
//! stops and removes whatever was still listed.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::PathBuf;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use process_wrap::std::{CommandWrap, ProcessSession};

static WATCHDOG: Mutex<Watchdog> =
    Mutex::new(Watchdog { pipe: None, entries: BTreeMap::new(), next_key: 0 });

#[derive(Clone, Debug)]
pub(crate) enum Entry {
    /// A job, by the variable that marks its processes and, once it has started, by its session.
    Job {
        mark: String,
        leader: Option<u32>,
    },
    Folder(PathBuf),
}

struct Watchdog {
    pipe: Option<ChildStdin>,
    entries: BTreeMap<u64, Entry>,
    next_key: u64,
}

/// An entry's place in the list. Dropping it takes the entry off.
#[derive(Debug)]
pub(crate) struct Watched(u64);

impl Watched {
    pub(crate) fn new(entry: Entry) -> Self {
        let mut watchdog = lock();
        watchdog.next_key += 1;
        let key = watchdog.next_key;
        watchdog.set(key, Some(entry));
        Self(key)
    }

    pub(crate) fn update(&self, entry: Entry) {
        lock().set(self.0, Some(entry));
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        lock().set(self.0, None);
    }
}

/// Calls `then` with the session and the mark of each running job. None starts or ends meanwhile.
pub(crate) fn with_jobs(then: impl FnOnce(&[(u32, &str)])) {
    let watchdog = lock();
    let mut jobs = Vec::new();
    for entry in watchdog.entries.values() {
        if let Entry::Job { mark, leader: Some(leader) } = entry {
            jobs.push((*leader, mark.as_str()));
        }
    }
    then(&jobs);
}

fn lock() -> MutexGuard<'static, Watchdog> {
    WATCHDOG.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watchdog {
    fn set(&mut self, key: u64, entry: Option<Entry>) {
        match entry {
            Some(entry) => self.entries.insert(key, entry),
            None => self.entries.remove(&key),
        };
        // The run is sound without a watchdog, and the next change tries to start one again.
        if let Err(error) = self.tell() {
            tracing::debug!(%error, "no watchdog: if this process is killed, its tests run on");
        }
    }

    fn tell(&mut self) -> std::io::Result<()> {
        let mut pipe = match self.pipe.take() {
            Some(pipe) => pipe,
            None => start()?,
        };
        pipe.write_all(self.assignments().as_bytes())?;
        self.pipe = Some(pipe);
        Ok(())
    }

    /// The whole list as one command, so that a line which a kill cuts short changes nothing.
    fn assignments(&self) -> String {
        let mut sessions = Vec::new();
        let mut marks = Vec::new();
        let mut folders = Vec::new();
        for entry in self.entries.values() {
            match entry {
                Entry::Job { mark, leader } => {
                    if let Some(leader) = leader {
                        sessions.push(leader.to_string());
                    }
                    marks.push(mark.as_str());
                }
                // A path that is not UTF-8 could not be spelled exactly, and is left.
                Entry::Folder(path) => folders.extend(path.to_str()),
            }
        }
        format!(
            "{{ sessions='{}' marks='{}' folders={}; }}\n",
            sessions.join(" "),
            marks.join(" "),
            shell_words::quote(&shell_words::join(folders))
        )
    }
}

fn start() -> std::io::Result<ChildStdin> {
    let mut shell = Command::new("/bin/sh");
    // Without our variables, it has no mark of a job that we ourselves may be part of.
    shell.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).current_dir("/");
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
    let mut child = CommandWrap::from(shell).wrap(ProcessSession).spawn()?;
    let mut pipe = child.stdin().take().ok_or(std::io::ErrorKind::BrokenPipe)?;
    pipe.write_all(include_bytes!("watchdog.sh"))?;
    Ok(pipe)
}
