//! Runs something again whenever a project's files change.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::{Duration, SystemTime};

use ignore::WalkBuilder;
use notify::{RecommendedWatcher, RecursiveMode, Watcher};
use testrig_files as files;
use testrig_model::{Cancel, CancelReason, Problem, ProblemKind};

/// One save is a burst of events, which ends after this much quiet, or at the latest after `BURST`.
const QUIET: Duration = Duration::from_millis(20);
const BURST: u32 = 25;

const GENERATED_FOLDERS: &[&str] = &["__pycache__", "bin", "node_modules", "obj", "target", "venv"];
/// Saving one of these ends the run under way. Any other file may be the tests' own output.
const SOURCE_EXTENSIONS: &[&str] = &[
    "c", "cc", "cjs", "cpp", "cs", "csproj", "cts", "fs", "fsproj", "go", "gradle", "h", "hpp",
    "java", "props", "targets", "vb", "vbproj", "js", "jsx", "kt", "kts", "mjs", "mts", "par",
    "php", "py", "rb", "rs", "sh", "swift", "toml", "ts", "tsx",
];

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
/// Hidden and git-ignored files do not count. Saving a source file raises the flag that the run
/// under way was given, and another run follows.
///
/// # Errors
///
/// If one of them cannot be watched.
pub fn watch(
    roots: &dyn Fn() -> Vec<PathBuf>,
    cancel: &Cancel,
    mut run: impl FnMut(&Cancel, &[PathBuf]),
) -> Result<(), WatchError> {
    let mut project = Project::new(&roots())?;
    // Tests write files too. What changes during the first run, or during a run that only such a
    // change started, is taken for their work until it is seen to be saved between runs.
    let (mut written_by_tests, mut is_learning) = (HashSet::new(), true);
    let (mut before, mut changed) = (Vec::new(), Vec::new());
    while cancel.reason().is_none() {
        let (during, mut saved) =
            project.observe(cancel, &written_by_tests, &mut |cancel| run(cancel, &changed))?;
        saved.extend(project.add_roots(&roots())?);
        let has_source = during.iter().any(|path| is_source(path));
        let is_due = !during.is_empty() && (has_source || !is_learning);
        if is_learning {
            written_by_tests.extend(
                during.iter().filter(|path| !is_source(path) || before.contains(*path)).cloned(),
            );
        }
        before = during;
        while !is_due && saved.is_empty() && cancel.reason().is_none() {
            saved = project.changes()?;
        }
        written_by_tests.retain(|path| !saved.contains(path));
        is_learning = saved.is_empty();
        changed = [&before[..], &saved].concat();
    }
    Ok(())
}

/// Whether a file is source code by its extension, and so hardly something that tests write.
pub fn is_source(path: &Path) -> bool {
    path.extension().is_some_and(|it| SOURCE_EXTENSIONS.iter().any(|known| it == *known))
}

/// Events only say when to look: comparing listings is what tells a change, so that ignored files
/// and an editor's temporary ones need no rules of their own.
struct Project {
    roots: Vec<PathBuf>,
    watcher: RecommendedWatcher,
    events: Receiver<()>,
    folders: HashSet<PathBuf>,
    files: HashMap<PathBuf, (u64, Option<SystemTime>)>,
}

impl Project {
    fn new(roots: &[PathBuf]) -> Result<Self, WatchError> {
        let failed = |root: &Path, cause: &dyn ToString| WatchError {
            folder: root.into(),
            cause: cause.to_string(),
        };
        roots
            .iter()
            .try_for_each(|root| root.metadata().map(drop).map_err(|error| failed(root, &error)))?;
        let (sender, events) = mpsc::sync_channel(1);
        let watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if !event.is_ok_and(|event| event.kind.is_access()) {
                // If the channel is full, a look is due already.
                let _ = sender.try_send(());
            }
        });
        let watcher = watcher.map_err(|error| failed(".".as_ref(), &error))?;
        let (known, folders, files) = Default::default();
        let mut project = Self { roots: known, watcher, events, folders, files };
        project.add_roots(roots)?;
        Ok(project)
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
        let mut changed = if self.roots == earlier { Vec::new() } else { self.look()? };
        changed.retain(|file| earlier.iter().any(|root| file.starts_with(root)));
        Ok(changed)
    }

    /// Calls `run`, and returns the files that changed during it and those that changed just after.
    fn observe(
        &mut self,
        cancel: &Cancel,
        ignored: &HashSet<PathBuf>,
        run: &mut impl FnMut(&Cancel),
    ) -> Result<(Vec<PathBuf>, Vec<PathBuf>), WatchError> {
        let (this_run, ended) = (cancel.child(), OnceLock::new());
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
        let is_later =
            |path: &PathBuf| self.files.get(path).is_some_and(|(_, at)| at.as_ref() > ended.get());
        let (after, mut during): (Vec<_>, Vec<_>) = changed.into_iter().partition(is_later);
        during.retain(|path| !ignored.contains(path));
        Ok((during, after))
    }

    /// The files that have changed, after a short wait for any to.
    fn changes(&mut self) -> Result<Vec<PathBuf>, WatchError> {
        match (0..BURST).take_while(|_| self.events.recv_timeout(QUIET).is_ok()).count() {
            0 => Ok(Vec::new()),
            _ => self.look(),
        }
    }

    fn look(&mut self) -> Result<Vec<PathBuf>, WatchError> {
        let is_wanted = |entry: &ignore::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_generated =
                || GENERATED_FOLDERS.contains(&&*name) && !entry.path().ends_with("src/bin");
            !(name.ends_with('~') || name.starts_with('#') || is_generated())
        };
        let Some((first, others)) = self.roots.split_first() else { return Ok(Vec::new()) };
        let mut walk = WalkBuilder::new(first);
        let walk = others
            .iter()
            .fold(&mut walk, |walk, root| walk.add(root))
            .require_git(false)
            .parents(false)
            .filter_entry(is_wanted)
            .build();
        let (mut before, known) =
            (std::mem::take(&mut self.files), std::mem::take(&mut self.folders));
        let mut changed = Vec::new();
        for (metadata, mut path) in
            walk.filter_map(Result::ok).filter_map(|it| Some((it.metadata().ok()?, it.into_path())))
        {
            if !metadata.is_dir() {
                let stamp = (metadata.len(), metadata.modified().ok());
                changed.extend((before.remove(&path) != Some(stamp)).then(|| path.clone()));
                self.files.insert(path.clone(), stamp);
                // Editors replace a file, so a watch must be on its folder.
                if !self.roots.contains(&path) || !path.pop() {
                    continue;
                }
            }
            // Watching folders one by one keeps build output from using up the system's watches.
            if !known.contains(&path)
                && let Err(error) = self.watcher.watch(&path, RecursiveMode::NonRecursive)
                && path.exists()
            {
                return Err(WatchError { folder: path, cause: error.to_string() });
            }
            self.folders.insert(path);
        }
        changed.extend(before.into_keys());
        Ok(changed)
    }
}
