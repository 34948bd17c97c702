//! One supervised command, from its start to the end of its last descendant.
//!
//! A job runs until the command exits, runs out of time or is cancelled. Whichever it was, what is
//! left of its [`Tree`] gets a signal that it can handle, some time, and then SIGKILL. Output is read
//! all the while, so that no process blocks on a full pipe, and every wait has an end.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use testrig_model::{Cancel, CancelReason};
use tokio::time::{Instant, MissedTickBehavior, interval_at, sleep};

use crate::pipes::{self, Output};
use crate::scope::Scope;
use crate::tree::{Signal, Tree};

const TICK: Duration = Duration::from_millis(10);
/// How long a tree that was asked to stop may take.
const GRACE: Duration = Duration::from_secs(3);
/// How long what outlives the command may go on writing, as `tee` in `cmd > >(tee log)` does.
const LINGER: Duration = Duration::from_millis(100);
/// How long what outlives the command may take to stop.
const LEFTOVER_GRACE: Duration = Duration::from_millis(500);

/// Why a job ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// The command ended without being asked to.
    Exited,
    /// It ran out of time.
    TimedOut,
    /// It was cancelled.
    Cancelled(CancelReason),
}

/// How a job ended.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Finished {
    /// Why it ended.
    pub ending: Ending,
    /// The exit code as a shell gives it: 128 plus the number of a signal that ended the command.
    pub code: i32,
    /// The signal that ended the command.
    pub signal: Option<i32>,
    /// How long the command ran, less any time that it was stopped by Ctrl-Z.
    pub duration: Duration,
    /// Whether it ended by itself and left processes running, which were then stopped.
    pub left_processes: bool,
}

/// A command to run under supervision.
#[derive(Debug)]
pub struct Job {
    command: Command,
    input: Option<Vec<u8>>,
    timeout: Option<Duration>,
    cancel: Cancel,
    /// The signal that asks it to stop.
    polite: Signal,
    process_id: Arc<OnceLock<u32>>,
}

impl Job {
    /// A job with no time limit. The command's own standard streams are replaced.
    pub fn new(command: Command) -> Self {
        Self {
            command,
            input: None,
            timeout: None,
            cancel: Cancel::default(),
            polite: Signal::Terminate,
            process_id: Arc::default(),
        }
    }

    /// A cell that holds the command's process id once it has started.
    pub fn process_id(&self) -> Arc<OnceLock<u32>> {
        Arc::clone(&self.process_id)
    }

    /// Gives the command these bytes as its whole standard input.
    #[must_use]
    pub fn input(self, bytes: Vec<u8>) -> Self {
        Self { input: Some(bytes), ..self }
    }

    /// Limits how long the command may run.
    #[must_use]
    pub fn timeout(self, timeout: Option<Duration>) -> Self {
        Self { timeout, ..self }
    }

    /// Stops the job when `cancel` is raised.
    #[must_use]
    pub fn cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// Asks it to stop with SIGINT, for programs that save their results on Ctrl-C alone.
    #[must_use]
    pub fn stop_by_interrupt(self) -> Self {
        Self { polite: Signal::Interrupt, ..self }
    }

    /// [`run`](Self::run), for callers that are not async.
    ///
    /// # Errors
    ///
    /// If the command cannot be started.
    pub fn run_blocking(self, on_output: impl FnMut(&[u8])) -> io::Result<Finished> {
        crate::block_on(self.run(on_output))?
    }

    /// Runs the command. Dropping the future kills the tree.
    ///
    /// `on_output` gets standard output and standard error, merged in the order written. It also
    /// gets an empty slice about every 10 ms, for callers that have something to poll.
    ///
    /// # Errors
    ///
    /// If the command cannot be started.
    pub async fn run(mut self, on_output: impl FnMut(&[u8])) -> io::Result<Finished> {
        let output = pipes::connect(&mut self.command, self.input)?;
        tracing::debug!(program = ?self.command.get_program(), arguments = ?self.command.get_args().collect::<Vec<_>>(), "starting");
        let stopwatch = self.cancel.stopwatch();
        let tree = Tree::spawn(self.command)?;
        self.process_id.get_or_init(|| tree.id());
        let mut running = Running { tree, output, on_output, cancel: self.cancel, status: None };

        let is_overdue = || self.timeout.is_some_and(|limit| stopwatch.elapsed() >= limit);
        let ending = running.until_exit(is_overdue).await?;
        let duration = stopwatch.elapsed();
        let mut left_processes = false;
        match ending {
            Ending::Exited => {
                running.until(LINGER, |job| job.output.is_closed()).await?;
                left_processes =
                    running.stop(Scope::Leftovers, Signal::Terminate, LEFTOVER_GRACE).await?;
            }
            // In a session of its own the job did not get the terminal's Ctrl-C, so it gets it now.
            Ending::Cancelled(CancelReason::Interrupted) => {
                running.stop(Scope::All, Signal::Interrupt, GRACE).await?;
            }
            _ => {
                running.stop(Scope::All, self.polite, GRACE).await?;
            }
        }
        // A process that is out of reach may hold the pipe for ever, so this wait has an end.
        running.until(LINGER, |job| job.output.is_closed()).await?;
        running.output.drain(&mut running.on_output);

        let signal = running.status.and_then(signal_of);
        let code = running.status.and_then(|status| status.code());
        let code = code.or(signal.map(|signal| 128 + signal)).unwrap_or(-1);
        tracing::debug!(?ending, code, ?duration, "ended");
        Ok(Finished { ending, code, signal, duration, left_processes })
    }
}

struct Running<F> {
    tree: Tree,
    output: Output,
    on_output: F,
    cancel: Cancel,
    /// The command's own, once it has exited.
    status: Option<ExitStatus>,
}

impl<F: FnMut(&[u8])> Running<F> {
    async fn until_exit(&mut self, is_overdue: impl Fn() -> bool) -> io::Result<Ending> {
        let mut ticks = interval_at(Instant::now() + TICK, TICK);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            self.step(ticks.tick()).await?;
            if let Some(reason) = self.cancel.reason() {
                return Ok(Ending::Cancelled(reason));
            } else if self.status.is_some() {
                return Ok(Ending::Exited);
            } else if is_overdue() {
                return Ok(Ending::TimedOut);
            }
        }
    }

    /// Asks the processes in `scope` to stop, waits, then kills. Says whether there were any.
    async fn stop(&mut self, scope: Scope, polite: Signal, grace: Duration) -> io::Result<bool> {
        let found = self.tree.signal(scope, polite);
        if found || self.status.is_none() {
            self.wait_out_grace(scope, polite, grace).await?;
            self.kill(scope).await?;
        }
        self.tree.release();
        Ok(found)
    }

    /// Waits until the processes are gone, `grace` is over, or the cancellation becomes urgent.
    async fn wait_out_grace(
        &mut self,
        scope: Scope,
        sent: Signal,
        grace: Duration,
    ) -> io::Result<()> {
        let deadline = Instant::now() + grace;
        // A shell's background jobs ignore SIGINT, so what outlives the command gets SIGTERM.
        let mut owes_sigterm = sent == Signal::Interrupt;
        while Instant::now() < deadline && !self.cancel.is_urgent() {
            // Looking for survivors costs too much to do after every piece of output.
            self.until(TICK, |_| false).await?;
            if self.status.is_none() {
                continue;
            }
            let mut signal = Signal::Probe;
            if owes_sigterm && Instant::now() + grace / 2 >= deadline {
                signal = Signal::Terminate;
                owes_sigterm = false;
            }
            if !self.tree.signal(scope, signal) {
                break;
            }
        }
        Ok(())
    }

    /// Kills until nothing is left, since a process can fork between being listed and being killed.
    async fn kill(&mut self, scope: Scope) -> io::Result<()> {
        let deadline = Instant::now() + GRACE;
        while (self.tree.signal(scope, Signal::Kill) || self.status.is_none())
            && Instant::now() < deadline
        {
            self.until(TICK, |_| false).await?;
        }
        Ok(())
    }

    /// Passes on output until `done`, for at most `limit`.
    async fn until(&mut self, limit: Duration, done: impl Fn(&Self) -> bool) -> io::Result<()> {
        let deadline = Instant::now() + limit;
        while !done(self) && Instant::now() < deadline {
            self.step(sleep(TICK)).await?;
        }
        Ok(())
    }

    /// Waits for the next of: the command's exit, a piece of output, and `tick`.
    async fn step(&mut self, tick: impl Future) -> io::Result<()> {
        tokio::select! {
            biased;
            status = self.tree.wait(), if self.status.is_none() => self.status = Some(status?),
            _ = tick => (self.on_output)(&[]),
            bytes = self.output.next(), if !self.output.is_closed() => (self.on_output)(&bytes),
        }
        Ok(())
    }
}

#[cfg(unix)]
fn signal_of(status: ExitStatus) -> Option<i32> {
    std::os::unix::process::ExitStatusExt::signal(&status)
}

#[cfg(not(unix))]
fn signal_of(_: ExitStatus) -> Option<i32> {
    None
}
