//! The options of a run, and what comes of it.

use std::fmt;
use std::io::{BufRead, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::coverage::Counts;
use crate::source::Place;
use crate::vm::Trap;

/// The limits and inputs of one run.
#[derive(Clone)]
#[non_exhaustive]
pub struct RunOptions {
    /// How long it may take. By default there is no limit.
    pub timeout: Option<Duration>,
    /// How many bytes its values and processes may hold, by the engine's own count. By default
    /// 1 GiB.
    pub memory_limit: usize,
    /// Picks the order in which processes run and `poll` serves its clients. With 0, the default,
    /// that is the order in which they become ready.
    pub seed: u64,
    /// What the program reads from standard input. By default nothing.
    pub input: Vec<u8>,
    /// Takes the place of `input` and of [`Report::output`], for a program that talks to a person.
    pub streams: Option<Streams>,
    /// Is asked now and then, and stops the run by giving true.
    pub cancel: Option<Arc<dyn Fn() -> bool + Send + Sync>>,
}

impl Default for RunOptions {
    fn default() -> Self {
        Self {
            timeout: None,
            memory_limit: 1 << 30,
            seed: 0,
            input: Vec::new(),
            streams: None,
            cancel: None,
        }
    }
}

impl fmt::Debug for RunOptions {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("RunOptions")
            .field("timeout", &self.timeout)
            .field("memory_limit", &self.memory_limit)
            .field("seed", &self.seed)
            .finish_non_exhaustive()
    }
}

impl RunOptions {
    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancel.as_ref().is_some_and(|is_cancelled| is_cancelled())
    }
}

/// The standard streams of a run. A read from them stops the whole run until it is answered, and
/// so is made only once no process can go on without it.
#[derive(Clone)]
pub struct Streams(Arc<Mutex<Ends>>);

pub(crate) struct Ends {
    pub(crate) input: Box<dyn BufRead + Send>,
    pub(crate) output: Box<dyn Write + Send>,
    pub(crate) errors: Box<dyn Write + Send>,
}

impl Streams {
    /// `Console` uses the first two, and `Debug.Log` the third. Each write is flushed.
    pub fn new(
        input: impl BufRead + Send + 'static,
        output: impl Write + Send + 'static,
        errors: impl Write + Send + 'static,
    ) -> Self {
        let ends =
            Ends { input: Box::new(input), output: Box::new(output), errors: Box::new(errors) };
        Self(Arc::new(Mutex::new(ends)))
    }

    pub(crate) fn lock(&self) -> MutexGuard<'_, Ends> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Streams {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Streams").finish_non_exhaustive()
    }
}

/// What came of a run.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use = "the run may have ended with a fault"]
pub struct Report {
    /// Why it stopped before all of its processes had ended, if it did.
    pub fault: Option<Fault>,
    /// What it wrote to standard output and standard error, up to
    /// [`MAX_OUTPUT`](crate::limits::MAX_OUTPUT) bytes.
    pub output: String,
    /// What ran, if the program was compiled for coverage.
    pub counts: Counts,
}

/// Why a run stopped early.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Fault {
    /// What kind of thing happened.
    pub kind: FaultKind,
    /// What happened, in one line.
    pub message: String,
    /// Where the program was: first what ran, innermost first, and then what waited.
    pub trace: Vec<Place>,
}

/// The kinds of [`Fault`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// [`RunOptions::timeout`] passed.
    TimedOut,
    /// [`RunOptions::memory_limit`] was reached.
    OutOfMemory,
    /// [`RunOptions::cancel`] gave true.
    Cancelled,
    /// The processes that are left all wait for one another.
    Deadlock,
    /// The program asked for what this engine does not do, such as HTTP.
    Unsupported,
    /// The program came to a `todo`.
    Todo,
    /// One of its [`Streams`] could not be written to, for this reason.
    Output(std::io::ErrorKind),
    /// The host used a handle against its type, dropped one, or named a wrong type.
    Host,
}

impl Fault {
    pub(crate) fn of(trap: Trap, options: &RunOptions, trace: Vec<Place>) -> Self {
        let (kind, message) = match trap {
            Trap::TimedOut => (
                FaultKind::TimedOut,
                format!("timed out after {:?}", options.timeout.unwrap_or(Duration::ZERO)),
            ),
            Trap::OutOfMemory => {
                let limit = options.memory_limit as f64 / f64::from(1 << 20);
                (
                    FaultKind::OutOfMemory,
                    format!("needed more than the memory limit of {limit} MiB"),
                )
            }
            Trap::Cancelled => (FaultKind::Cancelled, "was cancelled".into()),
            Trap::Deadlock => {
                (FaultKind::Deadlock, "deadlock: every process waits for another".into())
            }
            Trap::Unsupported(message) => (FaultKind::Unsupported, message),
            Trap::Todo => (FaultKind::Todo, "reached a `todo`".into()),
            Trap::Output(error) => {
                (FaultKind::Output(error.kind()), format!("cannot print: {error}"))
            }
            Trap::Mismatch => (
                FaultKind::Unsupported,
                "a value is not of the type that was inferred for it; give each `poll` a type"
                    .into(),
            ),
            Trap::Host(error) => (FaultKind::Host, error.to_string()),
        };
        Self { kind, message, trace }
    }
}
