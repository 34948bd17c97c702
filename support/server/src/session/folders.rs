//! The workspace's folders and the projects in them.
//!
//! A folder is neither searched nor watched until tests are first run or discovered.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use lsp_server::{ErrorCode, RequestId};
use serde_json::Value;
use testrig_files as files;
use testrig_model::{Cancel, CancelReason, Problem, Runner};
use testrig_workflow::{Orchestrator, Part};

use super::Session;
use super::jobs::Task;
use super::saves::{Changes, Saves};
use crate::diagnostics::Mark;
use crate::failure::{Sources, in_full};
use crate::lsp::Severity;
use crate::protocol::ItemId;
use crate::tree::{Heading, id_of};
use crate::uris;
use crate::workers::{Inputs, Search, Suite};

/// How many problems the item of a project shows.
const MAX_SHOWN_PROBLEMS: usize = 5;

#[derive(Default)]
pub(super) struct Folder {
    /// Stops its watch. It has one once it is in use.
    pub(super) watch: Option<Cancel>,
    /// Its watch has not had its first look, so a change to what a job has read would go unseen.
    pub(super) is_watch_starting: bool,
    pub(super) inputs: Inputs,
    /// A search is due, and a run must wait for it.
    pub(super) needs_search: bool,
    /// The search under way, with the changes that it follows.
    search: Option<Changes>,
    /// A run must wait for the search under way.
    is_awaited: bool,
    /// All of its projects are to be listed after the next search.
    needs_listing: bool,
    /// The user has discovered its tests, so a new project is listed too.
    is_discovered: bool,
    pub(super) saves: Saves,
    /// What kept the last search from being complete.
    pub(super) problems: Vec<Problem>,
    pub(super) marks: Vec<Mark>,
}

impl Folder {
    /// Whether its projects are known well enough to run them.
    pub(super) fn is_ready(&self) -> bool {
        !self.needs_search && !self.is_awaited && !self.is_watch_starting
    }

    /// Whether it is known which projects each change has reached.
    pub(super) fn is_settled(&self) -> bool {
        self.search.is_none() && self.saves.unsearched.files.is_empty()
    }
}

pub(super) struct Project {
    /// The path of its workspace folder.
    pub(super) root: PathBuf,
    pub(super) part: Arc<Part>,
    pub(super) can_list: bool,
    pub(super) can_select: bool,
    /// It has been listed or run, so saves refresh it.
    pub(super) is_in_use: bool,
    /// The tree has a whole listing of it, and no change has reached it since.
    pub(super) is_fresh: bool,
    /// What went wrong in its last listing.
    pub(super) listing_problems: Vec<Problem>,
    pub(super) listing_marks: Vec<Mark>,
    /// What did not build in its last run.
    pub(super) build_marks: Vec<Mark>,
    /// What else went wrong in that run, outside the tests.
    pub(super) run_marks: Vec<Mark>,
}

impl Project {
    /// As in `services/orders/pytest.ini`.
    pub(super) fn name(&self) -> String {
        let above = self.root.parent().unwrap_or(&self.root);
        files::shown(&self.part.marker(), above)
    }

    pub(super) fn sources(&self) -> Sources {
        Sources::new(self.root.clone(), self.part.folder(), self.part.marker())
    }

    pub(super) fn marks(&self) -> impl Iterator<Item = &Mark> {
        self.listing_marks.iter().chain(&self.build_marks).chain(&self.run_marks)
    }
}

/// The item that shows a folder's own problems.
pub(super) fn id_of_folder(root: &Path) -> ItemId {
    id_of(root)
}

fn error_text(problems: &[Problem]) -> Option<String> {
    let shown: Vec<String> = problems.iter().take(MAX_SHOWN_PROBLEMS).map(in_full).collect();
    (!shown.is_empty()).then(|| shown.join("\n"))
}

fn name_of_folder(folder: &Path) -> String {
    folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy().into_owned()
}

impl Session<'_> {
    pub(super) fn add_folder(&mut self, uri: &str) {
        let Some(root) = self.client.uris.add_folder(uri) else { return };
        let is_discovered = self.folders.values().any(|folder| folder.is_discovered);
        let folder = self.folders.entry(root).or_default();
        folder.needs_search |= is_discovered;
        folder.is_discovered |= is_discovered;
    }

    /// Gives a file that lies in no workspace folder the root that the command line would find.
    pub(super) fn add_folder_around(&mut self, file: &Path) {
        if !self.folders.keys().any(|root| file.starts_with(root)) {
            let root = testrig_workflow::find_root(file.parent().unwrap_or(file), self.kinds);
            self.folders.entry(root).or_default();
        }
    }

    pub(super) fn remove_folder(&mut self, uri: &str) {
        let Some(root) = uris::path_of(uri) else { return };
        let Some(folder) = self.folders.remove(&root) else { return };
        if let Some(watch) = &folder.watch {
            watch.cancel(CancelReason::Superseded);
        }
        self.tree.remove(&[id_of_folder(&root)]);
        self.keep_projects(&root, &[]);
        // A folder that lies around or within it may have the same projects.
        for folder in self.folders.values_mut() {
            folder.needs_search |= folder.watch.is_some();
        }
    }

    /// Removes the other projects of a folder.
    fn keep_projects(&mut self, root: &Path, kept: &[ItemId]) {
        let is_gone =
            |id: &ItemId, project: &mut Project| project.root == root && !kept.contains(id);
        let gone: Vec<ItemId> = self.projects.extract_if(.., is_gone).map(|(id, _)| id).collect();
        for job in gone.iter().filter_map(|id| self.jobs.get(id)) {
            job.cancel.cancel(CancelReason::Interrupted);
        }
        self.tree.remove(&gone);
        self.has_new_marks = true;
    }

    pub(super) fn discover(&mut self, request: RequestId) {
        self.discoveries.push(request);
        for folder in self.folders.values_mut() {
            folder.needs_search = true;
            folder.needs_listing = true;
            folder.is_discovered = true;
        }
    }

    /// Answers the requests to discover, once nothing is left to search or list.
    pub(super) fn finish_discoveries(&mut self) {
        let is_busy = !self.folders.values().all(Folder::is_ready)
            || self.queue.iter().any(|queued| matches!(queued.task, Task::List))
            || self.jobs.values().any(|job| job.run.is_none());
        if !self.discoveries.is_empty() && !is_busy {
            self.send_changes();
            for request in std::mem::take(&mut self.discoveries) {
                self.client.respond(request, Value::Null);
            }
        }
    }

    /// The listings stop when no request is left that waits for them.
    pub(super) fn cancel_discoveries(&mut self, is_meant: impl Fn(&RequestId) -> bool) {
        let cancelled: Vec<RequestId> =
            self.discoveries.extract_if(.., |id| is_meant(id)).collect();
        if !cancelled.is_empty() && self.discoveries.is_empty() {
            for folder in self.folders.values_mut() {
                folder.needs_listing = false;
            }
            self.queue.retain(|queued| !matches!(queued.task, Task::List));
            for job in self.jobs.values().filter(|job| job.run.is_none()) {
                job.cancel.cancel(CancelReason::Interrupted);
            }
        }
        for request in cancelled {
            self.client.refuse(request, ErrorCode::RequestCanceled, "the discovery was cancelled");
        }
    }

    /// A folder has one search at a time, so that their results come in order.
    pub(super) fn start_searches(&mut self) {
        for (root, folder) in &mut self.folders {
            let is_due = folder.needs_search || !folder.saves.unsearched.files.is_empty();
            if !is_due || folder.search.is_some() {
                continue;
            }
            if folder.watch.is_none() {
                folder.is_watch_starting = true;
                let watch = folder.watch.insert(self.cancel.child());
                self.workers.watch(root.clone(), folder.inputs.clone(), watch.clone());
            }
            folder.is_awaited = std::mem::take(&mut folder.needs_search);
            let changes = folder.search.insert(std::mem::take(&mut folder.saves.unsearched));
            let orchestrator = Orchestrator::new(root)
                .kinds(self.kinds)
                .option_names(testrig_workflow::OptionNames::FLAGS);
            self.workers.search(root.clone(), orchestrator, Vec::from_iter(changes.files.clone()));
        }
    }

    pub(super) fn take_watch(&mut self, root: &Path, watching: Result<(), Problem>) {
        if let Some(folder) = self.folders.get_mut(root) {
            folder.is_watch_starting = false;
        }
        if let Err(problem) = watching {
            let message = format!("only this editor's saves will be seen: {problem}");
            self.client.show(Severity::Warning, &message);
        }
    }

    pub(super) fn take_search(&mut self, root: &Path, search: Result<Search, Problem>) {
        let Some(folder) = self.folders.get_mut(root) else { return };
        let changes = folder.search.take().unwrap_or_default();
        folder.is_awaited = false;
        // A request that came during this search is for the next one.
        let lists_all = !folder.needs_search && std::mem::take(&mut folder.needs_listing);
        let lists_new = folder.is_discovered;

        let mut reached = Vec::new();
        match search {
            Ok(Search { suites, problems }) => {
                self.set_folder_problems(root, problems);
                let mut found = Vec::new();
                for suite in suites {
                    let id = id_of((suite.part.marker(), suite.part.kind()));
                    let known = self.projects.get(&id);
                    // Where workspace folders overlap, a project belongs to the first that found it.
                    if known.is_some_and(|project| project.root != root) {
                        continue;
                    }
                    let is_due = lists_all || (lists_new && known.is_none());
                    found.push(id);
                    reached.push((id, suite.reached_by.clone()));
                    self.set_project(id, root, suite);
                    if is_due {
                        self.queue_listing(id);
                    }
                }
                self.keep_projects(root, &found);
            }
            // The old projects stay, and any of them may have been reached.
            Err(problem) => {
                self.set_folder_problems(root, vec![problem]);
                for (id, _) in self.projects.iter().filter(|(_, project)| project.root == root) {
                    reached.push((*id, Vec::from_iter(changes.files.clone())));
                }
            }
        }
        reached.retain(|(_, files)| !files.is_empty());
        self.follow_changes(&changes, &reached);
    }

    fn set_project(&mut self, id: ItemId, root: &Path, suite: Suite) {
        let project = self.projects.entry(id).or_insert_with(|| Project {
            root: root.to_owned(),
            part: suite.part.clone(),
            can_list: false,
            can_select: false,
            is_in_use: false,
            is_fresh: false,
            listing_problems: Vec::new(),
            listing_marks: Vec::new(),
            build_marks: Vec::new(),
            run_marks: Vec::new(),
        });
        project.part = suite.part;
        project.can_list = suite.can_list;
        project.can_select = suite.can_select;
        self.show_project(id);
    }

    /// Updates a project's own item.
    pub(super) fn show_project(&mut self, id: ItemId) {
        let Some(project) = self.projects.get(&id) else { return };
        let marker = project.part.marker();
        let folder = project.part.folder();
        let mut name = files::shown(&folder, &project.root);
        if name.is_empty() {
            name = name_of_folder(&folder);
        }
        let mut description = files::shown(&marker, &folder);
        if !project.can_list {
            description += ", whose tests show as they run";
        } else if !project.listing_problems.is_empty() {
            description += ", whose tests could not be listed";
        }
        let error = error_text(&project.listing_problems);
        let heading = Heading { description, error, can_debug: project.part.can_debug() };
        self.tree.set_project(id, &name, &marker, heading);
    }

    fn set_folder_problems(&mut self, root: &Path, problems: Vec<Problem>) {
        let id = id_of_folder(root);
        let settings = root.join("testrig.toml");
        match error_text(&problems) {
            None => self.tree.remove(&[id]),
            error => {
                let description = "the search for projects".to_owned();
                let heading = Heading { description, error, can_debug: false };
                self.tree.set_project(id, &name_of_folder(root), &settings, heading);
            }
        }
        let Some(folder) = self.folders.get_mut(root) else { return };
        let mut sources = Sources::new(root.to_owned(), root.to_owned(), settings);
        folder.marks = problems.iter().map(|problem| sources.mark_of_problem(problem)).collect();
        folder.problems = problems;
        self.has_new_marks = true;
    }

    /// The project that a file's tests belong to.
    pub(super) fn owner_of(&self, file: &Path) -> Option<ItemId> {
        // A solution may have projects outside its own folder, which only its listing shows.
        let listed = self.tree.tests_in(file).into_iter().filter_map(|id| self.tree.get(id));
        let listed: Vec<ItemId> = listed.map(|node| node.project).collect();
        let candidates = self
            .projects
            .iter()
            .filter(|(id, project)| listed.contains(id) || project.part.may_own(file));
        let nearness = |(id, project): &(&ItemId, &Project)| {
            (listed.contains(id), project.part.folder().components().count(), project.can_select)
        };
        candidates.max_by_key(nearness).map(|(id, _)| *id)
    }
}
