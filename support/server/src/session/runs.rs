//! A run: one order of the user's, which becomes a job for each project and ends with one status.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use testrig_model::{
    Cancel, CancelReason, Coverage, Problem, ProblemKind, Runner, Status, Summary, text,
};

use super::folders::{Folder, id_of_folder};
use super::jobs::{Queued, Task};
use super::messages::Refusal;
use super::saves::Continuous;
use super::{BATCH_SIZE, Session};
use crate::client::{Client, Progress};
use crate::failure::in_full;
use crate::lsp::Severity;
use crate::plan::Target;
use crate::protocol::{CoveredLine, ItemId, ItemState, Mode, Notification, RunParams};

/// What to run, before it is known which projects there are.
pub(super) enum Order {
    Items {
        include: Option<Vec<ItemId>>,
        exclude: Vec<ItemId>,
    },
    /// In the project that has this file.
    InFile(PathBuf, Target),
    Targets(BTreeMap<ItemId, Target>),
}

pub(super) struct Run {
    /// It is taken when the run's jobs are queued.
    order: Option<Order>,
    pub(super) mode: Mode,
    pub(super) cancel: Cancel,
    /// The continuous run that it belongs to.
    pub(super) continuous: Option<String>,
    /// Its end is shown as a message, for a client that has no other view of it.
    pub(super) is_announced: bool,
    pub(super) progress: Progress,
    /// The projects whose jobs have not ended.
    pub(super) unfinished: BTreeSet<ItemId>,
    /// How each of the others ended.
    pub(super) statuses: Vec<Status>,
    pub(super) summary: Summary,
    problems: Vec<Problem>,
    /// With absolute paths.
    pub(super) coverage: Coverage,
    /// What has not been sent yet.
    pub(super) states: Vec<ItemState>,
    pub(super) output: String,
    pub(super) activity: Option<String>,
}

impl Run {
    pub(super) fn new(order: Order, mode: Mode, parent: &Cancel) -> Self {
        Self {
            order: Some(order),
            mode,
            cancel: parent.child(),
            continuous: None,
            is_announced: false,
            progress: Progress(String::new()),
            unfinished: BTreeSet::new(),
            statuses: Vec::new(),
            summary: Summary::default(),
            problems: Vec::new(),
            coverage: Coverage::default(),
            states: Vec::new(),
            output: String::new(),
            activity: None,
        }
    }

    pub(super) fn add_problem(&mut self, problem: Problem) {
        self.output += &format!("error: {}\n", in_full(&problem));
        self.problems.push(problem);
    }

    pub(super) fn send_changes(&mut self, name: &str, client: &mut Client<'_>) {
        if !self.output.is_empty() {
            let text = std::mem::take(&mut self.output);
            client.tell(&Notification::Output { run: name.to_owned(), text });
        }
        let mut states = std::mem::take(&mut self.states).into_iter().peekable();
        while states.peek().is_some() {
            let states = states.by_ref().take(BATCH_SIZE).collect();
            client.tell(&Notification::States { run: name.to_owned(), states });
        }
        if let Some(activity) = self.activity.take() {
            client.report_progress(&self.progress, &activity);
        }
    }

    /// The worst of its jobs and problems. A project that had nothing to run counts only if all did.
    fn status(&self) -> Status {
        let of_jobs = self.statuses.iter().copied().filter(|status| *status != Status::NoTests);
        let of_problems = self.problems.iter().map(|problem| problem.kind.status());
        of_jobs.chain(of_problems).max().unwrap_or(Status::NoTests)
    }
}

impl Session<'_> {
    pub(super) fn request_run(&mut self, params: RunParams) -> Result<(), Refusal> {
        let name = params.run.clone();
        let is_taken = self.runs.contains_key(&name) || self.continuous.contains_key(&name);
        if is_taken || name.starts_with("testrig/") {
            return Err(Refusal::of_params(format!("the name {name:?} is taken; choose another")));
        }
        if let Some(id) = params.include.iter().flatten().find(|id| self.tree.get(**id).is_none()) {
            return Err(Refusal::of_params(format!("the tree has no item {id}")));
        }
        if params.continuous && params.mode == Mode::Debug {
            return Err(Refusal::of_params("a continuous run cannot debug"));
        }
        if params.continuous {
            self.use_folders(None);
            self.continuous.insert(name, Continuous::new(params));
        } else {
            let order = Order::Items { include: params.include, exclude: params.exclude };
            self.begin_run(name, Run::new(order, params.mode, &self.cancel));
        }
        Ok(())
    }

    pub(super) fn begin_run(&mut self, name: String, mut run: Run) {
        match &run.order {
            Some(Order::Items { include: None, .. }) => self.use_folders(None),
            Some(Order::InFile(file, _)) => self.use_folders(Some(file)),
            _ => {}
        }
        let continuous = run.continuous.clone();
        self.client.tell(&Notification::RunStarted { run: name.clone(), continuous });
        run.progress = self.client.begin_progress("Running tests");
        self.runs.insert(name, run);
    }

    /// Has the folders around a file, or all, searched and watched from now on.
    fn use_folders(&mut self, around: Option<&Path>) {
        for (root, folder) in &mut self.folders {
            if around.is_none_or(|file| file.starts_with(root)) {
                folder.needs_search |= folder.watch.is_none() || !folder.problems.is_empty();
            }
        }
    }

    pub(super) fn cancel_runs(&mut self, is_meant: impl Fn(&String, &Run) -> bool) {
        for (_, run) in self.runs.iter().filter(|(name, run)| is_meant(name, run)) {
            run.cancel.cancel(CancelReason::Interrupted);
        }
    }

    /// Makes the jobs of the runs that have none yet, once the projects are known.
    pub(super) fn queue_runs(&mut self) {
        if !self.folders.values().all(Folder::is_ready) {
            return;
        }
        for name in Vec::from_iter(self.runs.keys().cloned()) {
            let Some(mut run) = self.runs.remove(&name) else { continue };
            if let Some(order) = run.order.take() {
                for (project, target) in self.targets_of(order, &mut run) {
                    run.unfinished.insert(project);
                    self.queue_run(Queued { project, task: Task::Run(name.clone(), target) });
                }
            }
            self.runs.insert(name, run);
        }
    }

    /// What to run in each project. What cannot be run is a problem of the run.
    fn targets_of(&self, order: Order, run: &mut Run) -> BTreeMap<ItemId, Target> {
        let mut roots: BTreeSet<&PathBuf> = BTreeSet::new();
        let mut nothing_found = None;
        let targets = match order {
            Order::Targets(targets) => targets,
            Order::InFile(file, target) => {
                roots.extend(self.folders.keys().filter(|root| file.starts_with(root)));
                nothing_found = Some(format!("no project has the tests of {}", file.display()));
                self.owner_of(&file).map(|project| (project, target)).into_iter().collect()
            }
            Order::Items { include, exclude } => {
                let is_included = |root: &&PathBuf| {
                    include.as_ref().is_none_or(|items| items.contains(&id_of_folder(root)))
                };
                roots.extend(self.folders.keys().filter(is_included));
                let mut targets = self.targets_of_items(include.as_deref(), &exclude);
                if include.is_none() && run.mode == Mode::Debug {
                    targets.retain(|id, _| self.projects[id].part.can_debug());
                    nothing_found = Some("no project has tests that can be debugged".to_owned());
                } else if self.projects.is_empty() {
                    nothing_found = Some("no project with tests was found".to_owned());
                }
                targets
            }
        };
        roots.extend(targets.keys().filter_map(|id| Some(&self.projects.get(id)?.root)));
        for folder in roots.into_iter().filter_map(|root| self.folders.get(root)) {
            for problem in &folder.problems {
                run.add_problem(problem.clone());
            }
        }
        if let Some(message) = nothing_found.filter(|_| targets.is_empty()) {
            let hint = "`testrig list --projects` shows each project, and why it is in or out";
            run.add_problem(Problem::new(ProblemKind::Setup, message).with_hint(hint));
        }
        targets
    }

    pub(super) fn targets_of_items(
        &self,
        include: Option<&[ItemId]>,
        exclude: &[ItemId],
    ) -> BTreeMap<ItemId, Target> {
        let by_project = |items: &[ItemId]| {
            let mut by_project: BTreeMap<ItemId, Vec<ItemId>> = BTreeMap::new();
            for (id, node) in items.iter().filter_map(|id| Some((*id, self.tree.get(*id)?))) {
                by_project.entry(node.project).or_default().push(id);
            }
            by_project
        };
        let projects = Vec::from_iter(self.projects.keys().copied());
        let mut excluded = by_project(exclude);
        let mut targets = BTreeMap::new();
        for (project, include) in by_project(include.unwrap_or(&projects)) {
            let exclude = excluded.remove(&project).unwrap_or_default();
            if exclude.contains(&project) || !self.projects.contains_key(&project) {
                continue;
            }
            let is_whole = include.contains(&project) && exclude.is_empty();
            let target =
                if is_whole { Target::Everything } else { Target::Items { include, exclude } };
            targets.insert(project, target);
        }
        targets
    }

    /// Ends the runs that have no job left.
    pub(super) fn finish_runs(&mut self) {
        let is_over = |run: &Run| run.order.is_none() && run.unfinished.is_empty();
        if !self.runs.values().any(is_over) {
            return;
        }
        self.send_changes();
        let over: Vec<(String, Run)> = self.runs.extract_if(.., |_, run| is_over(run)).collect();
        for (name, run) in over {
            self.finish_run(name, run);
        }
    }

    fn finish_run(&mut self, name: String, mut run: Run) {
        let cancelled = run.cancel.reason().is_some();
        if cancelled {
            run.add_problem(Problem::new(ProblemKind::Cancelled, "the run was cancelled"));
        }
        let status = run.status();
        let counts = match status {
            Status::NoTests => format!("no test ran ({})", run.summary),
            _ => run.summary.to_string(),
        };
        run.output += &format!("{counts}\n");
        run.send_changes(&name, &mut self.client);
        for file in run.coverage.files() {
            let lines = file.lines.iter().map(|line| CoveredLine {
                line: line.number.saturating_sub(1),
                hits: line.hits,
                branches: line.branches_valid,
                branches_covered: line.branches_covered,
            });
            let uri = self.client.uris.of(Path::new(&file.path));
            let lines = lines.collect();
            self.client.tell(&Notification::Coverage { run: name.clone(), uri, lines });
        }
        self.client.end_progress(&run.progress);

        let problems: Vec<String> =
            run.problems.iter().map(|problem| text::plain(&problem.to_string()).into()).collect();
        if run.is_announced && !self.client.has_tree {
            let severity = match status {
                Status::Passed => Severity::Info,
                Status::NoTests => Severity::Warning,
                Status::Failed | Status::Broken => Severity::Error,
            };
            let first = problems.first().map(|problem| format!("{problem}; ")).unwrap_or_default();
            self.client.show(severity, &format!("{first}{counts}"));
        }
        let summary = run.summary;
        self.client.tell(&Notification::RunFinished {
            run: name,
            status,
            summary,
            problems,
            cancelled,
        });
    }
}
