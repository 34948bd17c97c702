//! What a changed file leads to: outdated results, a new listing, and continuous runs.
//!
//! The editor tells of its own saves, and a watch of every other change. Tests write files too, and
//! those must not start runs for ever.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::PoisonError;
use std::time::Duration;

use testrig_files::{self as files, Stamp};
use testrig_model::CancelReason;

use super::runs::{Order, Run};
use super::{Session, now};
use crate::plan::Target;
use crate::protocol::{ItemId, Mode, RunParams};
use crate::tree::id_of;

/// A change is taken to be no older than this when its news comes.
const MAX_AGE_OF_NEWS: Duration = Duration::from_secs(5);
/// A source file that changes during jobs this often in a row is taken to be written by them.
const MAX_CHANGES_DURING_JOBS: u32 = 5;
/// A larger file is compared by its size and time.
const MAX_HASHED_BYTES: u64 = 1 << 20;

/// Files that have changed.
#[derive(Default)]
pub(super) struct Changes {
    pub(super) files: BTreeSet<PathBuf>,
    /// When the last of them did.
    time: u64,
    /// One of them is the user's doing for sure, and so starts listings and runs.
    has_save: bool,
}

/// What one folder knows of its changes.
#[derive(Default)]
pub(super) struct Saves {
    /// Those of which it is not yet known which projects they reach.
    pub(super) unsearched: Changes,
    /// What each file held at its last save, since both the editor and the watch tell of one.
    contents: HashMap<PathBuf, ItemId>,
    changes_during_jobs: HashMap<PathBuf, u32>,
}

/// A request to run some tests after each save.
pub(super) struct Continuous {
    params: RunParams,
    /// For each project, the changes that no run has yet seen through.
    pub(super) pending: BTreeMap<ItemId, BTreeSet<PathBuf>>,
}

impl Continuous {
    pub(super) fn new(params: RunParams) -> Self {
        Self { params, pending: BTreeMap::new() }
    }
}

impl Saves {
    fn note(&mut self, file: PathBuf, is_from_editor: bool, is_during_job: bool) {
        let is_source = testrig_workflow::is_source(&file);
        // A log or a report that a test wrote.
        if !is_from_editor && !is_source && is_during_job {
            return;
        }
        let streak = self.changes_during_jobs.entry(file.clone()).or_default();
        if is_from_editor || !is_during_job {
            *streak = 0;
        }
        let content = content_of(&file);
        // The second news of one save, or a generator that wrote the same again.
        if self.contents.get(&file) == Some(&content) {
            return;
        }
        if is_during_job && !is_from_editor {
            *streak += 1;
        }
        if is_from_editor || (is_source && *streak <= MAX_CHANGES_DURING_JOBS) {
            self.unsearched.has_save = true;
            self.contents.insert(file.clone(), content);
        } else {
            self.contents.remove(&file);
        }
        self.unsearched.time = self.unsearched.time.max(time_of_change(&file).unwrap_or_else(now));
        self.unsearched.files.insert(file);
    }
}

fn content_of(file: &Path) -> ItemId {
    let stamp = Stamp::of_file(file);
    match stamp.filter(|stamp| stamp.size <= MAX_HASHED_BYTES).map(|_| files::read_text(file)) {
        Some(Ok(text)) => id_of(text),
        _ => id_of(stamp.map(|stamp| (stamp.size, stamp.modified))),
    }
}

/// An editor saves and then asks for a run at once, so the news of a save may come after that run
/// has started. The file's own time tells their order. It is believed only if it is recent, since
/// the clock of a network's file system may differ. A deleted file has none.
fn time_of_change(file: &Path) -> Option<u64> {
    let own = files::last_change(&file.metadata().ok()?);
    Some(own.max(oldest_news()).min(now()))
}

fn oldest_news() -> u64 {
    now().saturating_sub(MAX_AGE_OF_NEWS.as_nanos() as u64)
}

impl Session<'_> {
    /// Takes a save of which the editor tells.
    pub(super) fn note_save(&mut self, file: &Path) {
        let is_visible = |within: &Path| {
            within.components().all(|part| !part.as_os_str().as_encoded_bytes().starts_with(b"."))
        };
        let mut roots = Vec::new();
        for (root, folder) in self.folders.iter().filter(|(_, folder)| folder.watch.is_some()) {
            let inputs = folder.inputs.lock().unwrap_or_else(PoisonError::into_inner);
            let mut watched = inputs.iter().chain([root]);
            if watched.any(|path| file.strip_prefix(path).is_ok_and(is_visible)) {
                roots.push(root.clone());
            }
        }
        for root in roots {
            self.note_changes(&root, vec![file.to_owned()], true);
        }
    }

    pub(super) fn note_changes(&mut self, root: &Path, files: Vec<PathBuf>, is_from_editor: bool) {
        let Some(folder) = self.folders.get_mut(root) else { return };
        for file in files {
            if self.documents.contains_key(&file) {
                self.unlocated.insert(file.clone());
            }
            let earliest = time_of_change(&file).unwrap_or_else(oldest_news);
            let is_during_job = !self.jobs.is_empty() || earliest <= self.last_job_end;
            folder.saves.note(file, is_from_editor, is_during_job);
        }
    }

    /// Acts on `changes`, now that it is known which of them have `reached` each project.
    pub(super) fn follow_changes(&mut self, changes: &Changes, reached: &[(ItemId, Vec<PathBuf>)]) {
        for (id, _) in reached {
            let Some(project) = self.projects.get_mut(id) else { continue };
            project.is_fresh = false;
            if changes.has_save && project.is_in_use && self.refreshes_on_save {
                self.queue_listing(*id);
            }
            if let Some(job) = self.jobs.get_mut(id) {
                job.is_overtaken |= job.started < changes.time;
            }
        }
        let mut followed = BTreeSet::new();
        for name in Vec::from_iter(self.continuous.keys().cloned()) {
            followed.extend(self.continue_run(&name, reached, changes.has_save));
        }
        for (id, files) in reached {
            // A run that follows the changes leaves out only the tests that they cannot affect.
            let suspects = match followed.contains(id) {
                true => files.iter().flat_map(|file| self.tree.tests_in(file)).collect(),
                false => vec![*id],
            };
            for item in suspects {
                self.tree.outdate(item, changes.time);
            }
        }
    }

    /// Starts the next run of a continuous one, in place of the one under way. Returns the projects
    /// in which it runs all that the changes can affect.
    fn continue_run(
        &mut self,
        name: &str,
        reached: &[(ItemId, Vec<PathBuf>)],
        has_save: bool,
    ) -> Vec<ItemId> {
        let Some(mut continuous) = self.continuous.remove(name) else { return Vec::new() };
        let RunParams { mode, include, exclude, .. } = &continuous.params;
        let mode = *mode;
        let mut targets = self.targets_of_items(include.as_deref(), exclude);
        let mut due = BTreeSet::new();
        for (id, files) in reached.iter().filter(|(id, _)| targets.contains_key(id)) {
            continuous.pending.entry(*id).or_default().extend(files.iter().cloned());
            due.insert(*id);
        }
        let mut followed = Vec::new();
        if has_save && !due.is_empty() {
            for run in self.runs.values().filter(|run| run.continuous.as_deref() == Some(name)) {
                due.extend(&run.unfinished);
                run.cancel.cancel(CancelReason::Superseded);
            }
            targets.retain(|id, _| due.contains(id));
            for (id, target) in &mut targets {
                // Coverage of only some tests would look like a loss.
                if matches!(target, Target::Everything) && mode == Mode::Run {
                    let changed = continuous.pending.get(id).into_iter().flatten();
                    *target = Target::Changes(changed.cloned().collect());
                    followed.push(*id);
                }
            }
            let mut run = Run::new(Order::Targets(targets), mode, &self.cancel);
            run.continuous = Some(name.to_owned());
            let own_name = format!("testrig/{}", self.next_number());
            self.begin_run(own_name, run);
        }
        self.continuous.insert(name.to_owned(), continuous);
        followed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_tests_write_stops_starting_runs_and_what_the_editor_saves_does_not() {
        let folder = tempfile::tempdir().unwrap();
        let mut saves = Saves::default();
        let mut starts_run = |name: &str, text: u32, is_from_editor: bool| {
            let file = folder.path().join(name);
            std::fs::write(&file, text.to_string()).unwrap();
            saves.note(file, is_from_editor, true);
            std::mem::take(&mut saves.unsearched).has_save
        };
        assert!(!starts_run("results.txt", 0, false));
        assert!(starts_run("results.txt", 0, true));
        assert!(starts_run("same.py", 0, false));
        assert!(!starts_run("same.py", 0, false));
        assert_eq!((0..20).filter(|round| starts_run("made.py", *round, false)).count(), 5);
        assert!(starts_run("made.py", 19, true));
    }
}
