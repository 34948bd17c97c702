//! The threads that search, watch, list and run, and the news that they send to the session.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};

use testrig_model::{Cancel, Event, Problem, ProblemKind, RunRequest, Runner};
use testrig_workflow::{Orchestrator, Part};

use crate::protocol::ItemId;
use crate::transport::Incoming;

/// With this much news unread a thread waits, which bounds our memory.
const QUEUED_NEWS: usize = 1024;
/// How much of what one job prints is passed on.
const MAX_OUTPUT_BYTES: usize = 4 << 20;

pub(crate) enum News {
    Incoming(Incoming),
    InputEnded(io::Result<()>),
    /// The search of the folder at this path has ended.
    Searched(PathBuf, Result<Search, Problem>),
    /// Files that the folder at this path depends on have changed.
    Changed(PathBuf, Vec<PathBuf>),
    /// The watch of the folder at this path sees every change from now on, or says why it cannot.
    Watching(PathBuf, Result<(), Problem>),
    /// From the job of this project. A project has one at a time.
    Event(ItemId, Event),
    JobEnded(ItemId),
}

pub(crate) struct Search {
    pub(crate) suites: Vec<Suite>,
    pub(crate) problems: Vec<Problem>,
}

/// A suite, with what would take too long to ask it on the session's thread.
pub(crate) struct Suite {
    pub(crate) part: Arc<Part>,
    pub(crate) can_list: bool,
    pub(crate) can_select: bool,
    /// The changed files that reach it.
    pub(crate) reached_by: Vec<PathBuf>,
}

/// The files and folders outside a workspace folder that its projects are built from.
pub(crate) type Inputs = Arc<Mutex<Vec<PathBuf>>>;

pub(crate) struct Workers {
    sender: SyncSender<News>,
    threads: Vec<JoinHandle<()>>,
    /// Why a thread could not be started. It ends the session.
    pub(crate) failure: Option<io::Error>,
}

impl Workers {
    pub(crate) fn new() -> (Self, Receiver<News>) {
        let (sender, receiver) = mpsc::sync_channel(QUEUED_NEWS);
        (Self { sender, threads: Vec::new(), failure: None }, receiver)
    }

    pub(crate) fn sender(&self) -> SyncSender<News> {
        self.sender.clone()
    }

    fn spawn(&mut self, work: impl FnOnce(&dyn Fn(News)) + Send + 'static) {
        let sender = self.sender();
        self.threads.retain(|thread| !thread.is_finished());
        // Without a receiver the session has ended, and has cancelled the work.
        match thread::Builder::new().spawn(move || work(&|news| drop(sender.send(news)))) {
            Ok(thread) => self.threads.push(thread),
            Err(error) => self.failure = Some(error),
        }
    }

    /// Finds the projects under `root`, and which of them the `changed` files reach.
    pub(crate) fn search(&mut self, root: PathBuf, of: Orchestrator, changed: Vec<PathBuf>) {
        let search = move || {
            let found = of.parts()?;
            let reached = found.reached_by(&changed);
            let mut suites = Vec::new();
            for (part, reached_by) in found.parts.into_iter().zip(reached) {
                let can_list = part.can_list();
                let can_select = part.can_select();
                suites.push(Suite { part: Arc::new(part), can_list, can_select, reached_by });
            }
            Ok(Search { suites, problems: found.problems })
        };
        self.spawn(move |send| send(News::Searched(root, guarded(search).flatten())));
    }

    pub(crate) fn watch(&mut self, root: PathBuf, inputs: Inputs, cancel: Cancel) {
        self.spawn(move |send| {
            let roots = || {
                let mut roots = vec![root.clone()];
                roots.extend_from_slice(&inputs.lock().unwrap_or_else(PoisonError::into_inner));
                roots
            };
            let tell = |_: &Cancel, changed: &[PathBuf]| {
                send(match changed {
                    [] => News::Watching(root.clone(), Ok(())),
                    _ => News::Changed(root.clone(), changed.to_vec()),
                });
            };
            let watch = || testrig_workflow::watch(&roots, &cancel, tell).map_err(Problem::from);
            if let Err(problem) = guarded(watch).flatten() {
                send(News::Watching(root, Err(problem)));
            }
        });
    }

    pub(crate) fn list(&mut self, project: ItemId, part: Arc<Part>, request: RunRequest) {
        self.job(project, move |mut emit| part.list(&request, &mut emit));
    }

    pub(crate) fn run(&mut self, project: ItemId, part: Arc<Part>, request: RunRequest) {
        self.job(project, move |mut emit| part.run(&request, &mut emit));
    }

    fn job(&mut self, project: ItemId, work: impl FnOnce(&mut dyn FnMut(Event)) + Send + 'static) {
        self.spawn(move |send| {
            let mut printed = 0;
            let mut emit = |mut event: Event| {
                if let Event::Output { text } = &mut event {
                    if printed > MAX_OUTPUT_BYTES {
                        return;
                    }
                    printed += text.len();
                    if printed > MAX_OUTPUT_BYTES {
                        text.push_str("[… the rest of the output is left out …]\n");
                    }
                }
                send(News::Event(project, event));
            };
            if let Err(problem) = guarded(|| work(&mut emit)) {
                send(News::Event(project, problem.into()));
            }
            send(News::JobEnded(project));
        });
    }

    /// Waits for every thread. Their work must have been cancelled, and the receiver dropped.
    pub(crate) fn join(&mut self) {
        for thread in self.threads.drain(..) {
            // A panic has been printed, and nobody is left to tell of it.
            let _ = thread.join();
        }
    }
}

/// A panic costs one job, which must not then look as if it had ended well.
fn guarded<T>(work: impl FnOnce() -> T) -> Result<T, Problem> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|_| {
        Problem::new(ProblemKind::Crash, "testrig itself failed")
            .with_hint("the server's standard error has the cause")
    })
}
