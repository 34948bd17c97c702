//! A child and its descendants, as one thing to signal.
//!
//! On Unix the child leads a new session, and on Windows it is in a job object. On Linux each process
//! is found and signalled by itself; other systems can only signal the group as a whole.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::atomic::{AtomicU64, Ordering};

use process_wrap::tokio::{ChildWrapper, CommandWrap};

#[cfg(target_os = "linux")]
use crate::descendants::Descendants;
use crate::scope::Scope;
#[cfg(unix)]
use crate::watchdog::{Entry, Watched};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Signal {
    /// Only finds out whether anything is running.
    Probe,
    Interrupt,
    Terminate,
    Kill,
}

pub(crate) struct Tree {
    child: Box<dyn ChildWrapper>,
    #[cfg(target_os = "linux")]
    descendants: Descendants,
    released: bool,
    #[cfg(unix)]
    _watched: Watched,
}

impl Tree {
    pub(crate) fn spawn(command: Command) -> io::Result<Self> {
        // Dropped on return, and with it our copy of the output pipe's writing end.
        let mut command = CommandWrap::from(tokio::process::Command::from(command));
        #[cfg_attr(windows, expect(unused_variables))]
        let mark = mark(command.command_mut());
        // In a session of its own, a test that prompts on the terminal fails instead of waiting.
        #[cfg(unix)]
        command.wrap(process_wrap::tokio::ProcessSession);
        // With both, Windows ends the job when its last handle closes, and so when we are killed.
        #[cfg(windows)]
        command.wrap(process_wrap::tokio::KillOnDrop).wrap(process_wrap::tokio::JobObject);
        // The watchdog hears of the job first, so that there is no moment in which it would be lost.
        #[cfg(unix)]
        let watched = Watched::new(Entry::Job { mark: mark.clone(), leader: None });
        let child = command.spawn()?;
        #[cfg(unix)]
        watched.update(Entry::Job { mark: mark.clone(), leader: child.id() });
        Ok(Self {
            #[cfg(target_os = "linux")]
            descendants: Descendants::of(child.id().unwrap_or(u32::MAX), mark),
            child,
            released: false,
            #[cfg(unix)]
            _watched: watched,
        })
    }

    pub(crate) fn id(&self) -> u32 {
        self.child.id().unwrap_or_default()
    }

    /// Waits for the command itself. The wrapper's `wait` would wait for its descendants too.
    pub(crate) async fn wait(&mut self) -> io::Result<ExitStatus> {
        self.child.inner_mut().wait().await
    }

    /// Signals the tree, and says whether any of it was still running.
    #[cfg(target_os = "linux")]
    pub(crate) fn signal(&mut self, scope: Scope, signal: Signal) -> bool {
        let Some(running) = self.descendants.running(scope) else {
            return self.signal_group(signal);
        };
        for &pid in &running {
            // It may have ended since it was listed.
            let _ = nix::sys::signal::kill(nix::unistd::Pid::from_raw(pid), unix_signal(signal));
        }
        !running.is_empty()
    }

    #[cfg(not(target_os = "linux"))]
    pub(crate) fn signal(&mut self, _: Scope, signal: Signal) -> bool {
        self.signal_group(signal)
    }

    #[cfg(unix)]
    fn signal_group(&mut self, signal: Signal) -> bool {
        // The wrapper has no signal 0, and SIGCONT does nothing to a process that is running.
        let signal = unix_signal(signal).unwrap_or(nix::sys::signal::SIGCONT);
        self.child.signal(signal as i32).is_ok()
    }

    /// Windows has no polite signal for a job.
    #[cfg(not(unix))]
    fn signal_group(&mut self, signal: Signal) -> bool {
        if signal != Signal::Probe {
            // It may have ended already.
            let _ = self.child.start_kill();
        }
        false
    }

    /// Notes that the tree has been stopped, so that dropping it kills nothing more.
    pub(crate) fn release(&mut self) {
        self.released = true;
    }
}

impl Drop for Tree {
    fn drop(&mut self) {
        if !self.released {
            self.signal(Scope::All, Signal::Kill);
        }
    }
}

/// Puts a variable that no other job has into the command's environment, and returns its name.
/// Each job has its own name so that the marks of nested jobs add up.
fn mark(command: &mut tokio::process::Command) -> String {
    static JOBS: AtomicU64 = AtomicU64::new(0);
    let job = JOBS.fetch_add(1, Ordering::Relaxed);
    // Process ids are reused, and a build server keeps the mark of the job that started it.
    let now = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis();
    let name = format!("TESTRIG_JOB_{}_{job}_{now}", std::process::id());
    command.env(&name, "1");
    name
}

#[cfg(unix)]
fn unix_signal(signal: Signal) -> Option<nix::sys::signal::Signal> {
    use nix::sys::signal::{SIGINT, SIGKILL, SIGTERM};
    match signal {
        Signal::Probe => None,
        Signal::Interrupt => Some(SIGINT),
        Signal::Terminate => Some(SIGTERM),
        Signal::Kill => Some(SIGKILL),
    }
}
