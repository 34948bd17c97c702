//! Runs something again whenever a project's files change.
//!
//! The hard part is that tests write files too, and must not start themselves again without end.
//! [`watch`] learns which files those are from what changes while a run is under way.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, SystemTime};

use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use testrig_files::{self as files, Stamp, Tree};
use testrig_model::{Cancel, CancelReason, Problem, ProblemKind};

/// One save is a burst of events, which ends after this much quiet, or after `BURST` events.
const QUIET: Duration = Duration::from_millis(20);
const BURST: u32 = 25;

/// A folder that cannot be watched.
#[derive(Debug, thiserror::Error)]
#[error("cannot watch {}: {cause}", folder.display())]
pub struct WatchError {
    folder: PathBuf,
    cause: String,
}

impl From<WatchError> for Problem {
    fn from(error: WatchError) -> Self {
        let hint = "check the path; in a large project, list generated folders in .gitignore";
        Self::new(ProblemKind::Setup, error.to_string()).with_hint(hint)
    }
}

/// Calls `run` now, and after every change with the files that changed, until `cancel` is raised.
///
/// `roots` gives the files and folders to watch, and is asked again after each run.
/// A file counts if git tracks it, or if it is not hidden, ignored or made by a build. Saving a
/// source file raises the flag that the run under way was given, and another run follows.
///
/// # Errors
///
/// If one of them cannot be watched.
pub fn watch(
    roots: &dyn Fn() -> Vec<PathBuf>,
    cancel: &Cancel,
    mut run: impl FnMut(&Cancel, &[PathBuf]),
) -> Result<(), WatchError> {
    let mut watched = WatchedFiles::new(&roots())?;
    // Tests write files too. What changes during the first run, or during a run that only such a
    // change started, is taken for their work until it is seen to be saved between runs.
    let mut written_by_tests = HashSet::new();
    let mut is_learning = true;
    let mut during_last_run = Vec::new();
    let mut changed = Vec::new();
    while cancel.reason().is_none() {
        let (during, mut saved) =
            watched.observe(cancel, &written_by_tests, &mut |cancel| run(cancel, &changed))?;
        saved.extend(watched.add_roots(&roots())?);
        let has_source = during.iter().any(|path| is_source(path));
        let is_due = !during.is_empty() && (has_source || !is_learning);
        if is_learning {
            // A source file counts as generated only once two runs in a row have changed it.
            let is_generated =
                |path: &&PathBuf| !is_source(path) || during_last_run.contains(*path);
            written_by_tests.extend(during.iter().filter(is_generated).cloned());
        }
        during_last_run = during;
        while !is_due && saved.is_empty() && cancel.reason().is_none() {
            saved = watched.changes()?;
        }
        written_by_tests.retain(|path| !saved.contains(path));
        is_learning = saved.is_empty();
        changed = [&during_last_run[..], &saved].concat();
        tracing::debug!(?changed, "files have changed");
    }
    Ok(())
}

/// Whether saving a file ends the run under way. Any other file may be the tests' own output.
pub fn is_source(path: &Path) -> bool {
    files::is_written_by_hand(&files::slashed(path))
}

/// The files under the roots, as they were at the last look.
///
/// Events only say when to look: comparing listings is what tells a change, so that ignored files
/// and an editor's temporary ones need no rules of their own.
struct WatchedFiles {
    roots: Vec<PathBuf>,
    watcher: RecommendedWatcher,
    events: Receiver<()>,
    folders: HashSet<PathBuf>,
    files: HashMap<PathBuf, Stamp>,
    /// The files that git tracks under each root. Ignore rules do not apply to those.
    tracked: Vec<PathBuf>,
}

impl WatchedFiles {
    fn new(roots: &[PathBuf]) -> Result<Self, WatchError> {
        let failed = |root: &Path, cause: &dyn ToString| WatchError {
            folder: root.into(),
            cause: cause.to_string(),
        };
        for root in roots {
            root.metadata().map_err(|error| failed(root, &error))?;
        }
        let (sender, events) = mpsc::sync_channel(1);
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                // If the channel is full, a look is due already.
                let _ = sender.try_send(());
            }
        });
        let watcher = watcher.map_err(|error| failed(".".as_ref(), &error))?;
        let mut watched = Self {
            roots: Vec::new(),
            watcher,
            events,
            folders: HashSet::new(),
            files: HashMap::new(),
            tracked: Vec::new(),
        };
        watched.add_roots(roots)?;
        Ok(watched)
    }

    /// Returns the files under the earlier roots that have changed meanwhile.
    fn add_roots(&mut self, roots: &[PathBuf]) -> Result<Vec<PathBuf>, WatchError> {
        let earlier = self.roots.clone();
        for root in roots.iter().filter_map(|root| files::canonical(root).ok()) {
            if !self.roots.iter().any(|known| root.starts_with(known)) {
                self.roots.retain(|known| !known.starts_with(&root));
                self.roots.push(root);
            }
        }
        let tracked: Vec<PathBuf> =
            self.roots.iter().flat_map(|root| tracked_files(root)).collect();
        if self.roots == earlier && tracked == self.tracked {
            return Ok(Vec::new());
        }
        // A file that git has only just begun to track was there before, and has not changed.
        let newly_seen: HashSet<PathBuf> =
            tracked.iter().filter(|file| !self.files.contains_key(*file)).cloned().collect();
        self.tracked = tracked;
        let mut changed = self.look()?;
        changed.retain(|file| {
            !newly_seen.contains(file) && earlier.iter().any(|root| file.starts_with(root))
        });
        Ok(changed)
    }

    /// Calls `run`, and returns the files that changed during it and those that changed just after.
    fn observe(
        &mut self,
        cancel: &Cancel,
        ignored: &HashSet<PathBuf>,
        run: &mut impl FnMut(&Cancel),
    ) -> Result<(Vec<PathBuf>, Vec<PathBuf>), WatchError> {
        let this_run = cancel.child();
        let ended = OnceLock::new();
        let changed = thread::scope(|scope| {
            let listener = scope.spawn(|| {
                let mut changed = Vec::new();
                loop {
                    let is_last_look = ended.get().is_some();
                    changed.extend(self.changes()?);
                    if changed.iter().any(|path| is_source(path) && !ignored.contains(path)) {
                        this_run.cancel(CancelReason::Superseded);
                    }
                    if is_last_look {
                        return Ok(changed);
                    }
                }
            });
            run(&this_run);
            ended.get_or_init(SystemTime::now);
            listener.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })?;
        let is_later = |path: &PathBuf| {
            self.files
                .get(path)
                .zip(ended.get())
                .is_some_and(|(stamp, ended)| stamp.is_since(*ended))
        };
        let (after, mut during): (Vec<_>, Vec<_>) = changed.into_iter().partition(is_later);
        during.retain(|path| !ignored.contains(path));
        Ok((during, after))
    }

    /// The files that have changed, after a short wait for any to.
    fn changes(&mut self) -> Result<Vec<PathBuf>, WatchError> {
        let mut events = 0;
        while events < BURST && self.events.recv_timeout(QUIET).is_ok() {
            events += 1;
        }
        if events == 0 { Ok(Vec::new()) } else { self.look() }
    }

    /// Lists the roots anew, watches any new folders, and returns the files that differ.
    fn look(&mut self) -> Result<Vec<PathBuf>, WatchError> {
        let mut paths: HashSet<PathBuf> = self.tracked.iter().cloned().collect();
        let mut folders = HashSet::new();
        for root in &self.roots {
            if !root.is_dir() {
                paths.insert(root.clone());
                continue;
            }
            let tree = Tree::of(root);
            paths.extend(
                tree.files.iter().filter(|path| is_visible(path)).map(|path| root.join(path)),
            );
            folders.extend(
                tree.folders.iter().filter(|path| is_visible(path)).map(|path| root.join(path)),
            );
            folders.insert(root.clone());
        }
        // Editors replace a file, so a watch must be on its folder.
        folders.extend(paths.iter().filter_map(|path| path.parent()).map(Path::to_owned));
        // Watching folders one by one keeps build output from using up the system's watches.
        folders.retain(|folder| folder.is_dir());
        for folder in folders.difference(&self.folders) {
            if let Err(error) = self.watcher.watch(folder, RecursiveMode::NonRecursive)
                && folder.exists()
            {
                return Err(WatchError { folder: folder.clone(), cause: error.to_string() });
            }
        }
        self.folders = folders;

        let mut before = std::mem::take(&mut self.files);
        let mut changed = Vec::new();
        for path in paths {
            // git lists a submodule that is not checked out as one entry, which is a folder.
            let Some(metadata) = path.metadata().ok().filter(|metadata| !metadata.is_dir()) else {
                continue;
            };
            let stamp = Stamp::of(&metadata);
            if before.remove(&path) != Some(stamp) {
                changed.push(path.clone());
            }
            self.files.insert(path, stamp);
        }
        changed.extend(before.into_keys());
        Ok(changed)
    }
}

/// Not hidden, and no editor's copy of a file.
fn is_visible(path: &str) -> bool {
    !path.ends_with('~') && path.split('/').all(|part| !part.starts_with(['.', '#']))
}

/// None outside a repository, or without git.
fn tracked_files(root: &Path) -> Vec<PathBuf> {
    let mut git = Command::new("git");
    git.args(["ls-files", "--recurse-submodules", "-z"]).current_dir(root).stdin(Stdio::null());
    let listed = files::git_folder(root).and_then(|_| git.output().ok());
    let listed = listed.map(|output| output.stdout).unwrap_or_default();
    String::from_utf8_lossy(&listed).split_terminator('\0').map(|path| root.join(path)).collect()
}
