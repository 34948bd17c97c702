//! All that the server knows, and the loop that keeps it right.
//!
//! Each piece of news changes the state. After it, whatever can now start is started, and what has
//! changed is sent to the client in batches. The methods are parted by job:
//!
//! - [`messages`] takes the client's requests and notifications, and [`commands`] those of lenses.
//! - [`folders`] finds projects, and [`saves`] decides what a changed file leads to.
//! - [`runs`] makes a job for each project of a run, and adds up how they ended.
//! - [`jobs`] lets them take turns, and [`results`] accounts for each one's tests.

mod commands;
mod folders;
mod jobs;
mod messages;
mod results;
mod runs;
mod saves;

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use lsp_server::RequestId;
use testrig_model::{Cancel, CancelReason, ProjectKind};

use self::folders::{Folder, Project};
use self::jobs::{Job, Queued};
use self::runs::Run;
use self::saves::Continuous;
use crate::ServeError;
use crate::client::Client;
use crate::diagnostics::Published;
use crate::documents::Document;
use crate::protocol::{ItemId, Notification};
use crate::tree::Tree;
use crate::workers::{News, Workers};

/// How long changes gather before they are sent.
const BATCH_TIME: Duration = Duration::from_millis(25);
/// How many items one notification holds at most.
const BATCH_SIZE: usize = 2000;
/// An edited document is parsed once typing has paused for this long.
const TYPING_PAUSE: Duration = Duration::from_millis(150);

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    New,
    Serving,
    ShutDown,
}

pub(crate) struct Session<'a> {
    client: Client<'a>,
    workers: Workers,
    kinds: &'a [Arc<dyn ProjectKind>],
    /// The parent of every other flag, so that raising it stops all work.
    cancel: Cancel,
    phase: Phase,
    ending: Option<Result<(), ServeError>>,
    refreshes_on_save: bool,

    /// By their real paths.
    folders: BTreeMap<PathBuf, Folder>,
    projects: BTreeMap<ItemId, Project>,
    tree: Tree,
    documents: HashMap<PathBuf, Document>,
    /// The documents whose tests must be located again.
    unlocated: HashSet<PathBuf>,
    last_keystroke: Instant,
    diagnostics: Published,
    /// Something that the diagnostics show has changed outside the tree.
    has_new_marks: bool,

    /// The `testrig/discover` requests that have no answer yet.
    discoveries: Vec<RequestId>,
    runs: BTreeMap<String, Run>,
    continuous: BTreeMap<String, Continuous>,
    queue: VecDeque<Queued>,
    /// The jobs under way, by their projects.
    jobs: HashMap<ItemId, Job>,
    /// In the unit of a file's stamp.
    last_job_end: u64,
    /// Numbers jobs, and the runs that the server starts itself.
    counter: u64,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        client: Client<'a>,
        workers: Workers,
        kinds: &'a [Arc<dyn ProjectKind>],
        cancel: Cancel,
    ) -> Self {
        Self {
            client,
            workers,
            kinds,
            cancel,
            phase: Phase::New,
            ending: None,
            refreshes_on_save: true,
            folders: BTreeMap::new(),
            projects: BTreeMap::new(),
            tree: Tree::default(),
            documents: HashMap::new(),
            unlocated: HashSet::new(),
            last_keystroke: Instant::now(),
            diagnostics: Published::default(),
            has_new_marks: false,
            discoveries: Vec::new(),
            runs: BTreeMap::new(),
            continuous: BTreeMap::new(),
            queue: VecDeque::new(),
            jobs: HashMap::new(),
            last_job_end: 0,
            counter: 0,
        }
    }

    pub(crate) fn serve(mut self, news: Receiver<News>) -> Result<(), ServeError> {
        let mut last_batch = Instant::now();
        let ending = loop {
            if let Ok(news) = news.recv_timeout(BATCH_TIME) {
                self.take(news);
            }
            if last_batch.elapsed() >= BATCH_TIME {
                if self.last_keystroke.elapsed() >= TYPING_PAUSE {
                    self.locate_all();
                }
                self.send_changes();
                last_batch = Instant::now();
            }
            if let Some(ending) = self.ending() {
                break ending;
            }
        };
        self.cancel.cancel(CancelReason::Terminated);
        // A thread may be waiting for room in the channel.
        drop(news);
        self.workers.join();
        ending
    }

    fn ending(&mut self) -> Option<Result<(), ServeError>> {
        if let Some(error) = self.client.failure.take() {
            Some(Err(ServeError::Write(error)))
        } else if let Some(error) = self.workers.failure.take() {
            Some(Err(ServeError::Thread(error)))
        } else if self.cancel.reason().is_some() {
            Some(Ok(()))
        } else {
            self.ending.take()
        }
    }

    fn take(&mut self, news: News) {
        match news {
            // These are many, and let nothing else start.
            News::Event(project, event) => return self.take_event(project, event),
            News::Incoming(incoming) => self.take_incoming(incoming),
            News::InputEnded(Ok(())) => self.exit(),
            News::InputEnded(Err(error)) => self.ending = Some(Err(ServeError::Read(error))),
            News::Searched(root, search) => self.take_search(&root, search),
            News::Changed(root, files) => self.note_changes(&root, files, false),
            News::Watching(root, watching) => self.take_watch(&root, watching),
            News::JobEnded(project) => self.end_job(project),
        }
        if self.phase == Phase::Serving {
            self.start_searches();
            self.queue_runs();
            self.start_jobs();
            self.finish_runs();
            self.finish_discoveries();
        }
    }

    fn exit(&mut self) {
        let is_orderly = self.phase == Phase::ShutDown;
        self.ending = Some(if is_orderly { Ok(()) } else { Err(ServeError::NoShutdown) });
    }

    fn next_number(&mut self) -> u64 {
        self.counter += 1;
        self.counter
    }

    /// Parses a document, and finds the tree's tests in it.
    fn locate(&mut self, path: &Path) -> Vec<(ItemId, Option<usize>)> {
        self.unlocated.remove(path);
        let Some(document) = self.documents.get_mut(path) else { return Vec::new() };
        document.parse(self.kinds);
        self.has_new_marks = true;
        document.locate(&mut self.tree)
    }

    fn locate_all(&mut self) {
        for path in std::mem::take(&mut self.unlocated) {
            self.locate(&path);
        }
    }

    /// Items go first, since everything else names them.
    fn send_changes(&mut self) {
        if self.phase != Phase::Serving {
            return;
        }
        let (removed, changed) = self.tree.take_changes();
        if self.client.has_tree {
            if !removed.is_empty() {
                self.client.tell(&Notification::Tree { removed, items: Vec::new() });
            }
            for batch in changed.chunks(BATCH_SIZE) {
                let items = batch.iter().filter_map(|id| self.tree.item(*id, &self.client.uris));
                let items = items.collect();
                self.client.tell(&Notification::Tree { removed: Vec::new(), items });
            }
        }
        for (name, run) in &mut self.runs {
            run.send_changes(name, &mut self.client);
        }
        let awaited = self.runs.values().flat_map(|run| &run.unfinished).copied();
        let awaited: HashSet<ItemId> = awaited.filter(|id| self.has_queued_run(*id)).collect();
        let has_outdated = self.tree.has_outdated();
        let outdated = self.tree.take_outdated(&awaited);
        for batch in outdated.chunks(BATCH_SIZE) {
            self.client.tell(&Notification::Outdated { items: batch.to_vec() });
        }
        if has_outdated {
            self.client.refresh_lenses();
        }
        if self.has_new_marks || self.tree.has_new_results {
            self.has_new_marks = false;
            self.tree.has_new_results = false;
            self.publish_diagnostics();
        }
    }

    fn publish_diagnostics(&mut self) {
        let of_folders = self.folders.values().flat_map(|folder| &folder.marks);
        let of_projects = self.projects.values().flat_map(Project::marks);
        let of_problems = of_folders.chain(of_projects).map(|mark| (mark, false));
        let failures = self.tree.failing().filter_map(|(_, node)| node.latest.as_deref());
        let of_failures =
            failures.flat_map(|latest| latest.marks.iter().map(|mark| (mark, latest.is_outdated)));
        self.diagnostics.update(of_problems.chain(of_failures), &self.documents, &mut self.client);
    }
}

/// The time in the unit of a file's stamp.
fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |age| age.as_nanos() as u64)
}
