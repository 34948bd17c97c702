//! A job is one listing or run of one project. Those that would share a build take turns.

use std::collections::{HashSet, VecDeque};
use std::num::NonZeroUsize;
use std::sync::{Arc, PoisonError};

use testrig_model::{
    Account, Cancel, CancelReason, Event, Problem, ProblemKind, RunRequest, Runner,
};
use testrig_workflow::Part;

use super::folders::Project;
use super::{Session, now};
use crate::client::Progress;
use crate::failure::Sources;
use crate::plan::{Abilities, Plan, Target};
use crate::protocol::{ItemId, ItemState, Mode, State};
use crate::tree::Origin;

/// However few the processors, this many projects may be busy, so that a long run blocks no other.
const MIN_JOBS: usize = 4;

pub(super) enum Task {
    List,
    /// With the name of its run.
    Run(String, Target),
}

pub(super) struct Queued {
    pub(super) project: ItemId,
    pub(super) task: Task,
}

/// A job that is under way.
pub(super) struct Job {
    pub(super) number: u64,
    pub(super) project: ItemId,
    part: Arc<Part>,
    /// The name of its run. A listing has none.
    pub(super) run: Option<String>,
    pub(super) cancel: Cancel,
    /// A listing's own. A run has one for all of its jobs.
    pub(super) progress: Option<Progress>,
    pub(super) plan: Plan,
    pub(super) started: u64,
    /// A file that reaches its project has changed since it started.
    pub(super) is_overtaken: bool,
    pub(super) sources: Sources,
    pub(super) account: Account,
    pub(super) problems: Vec<Problem>,
}

impl Session<'_> {
    pub(super) fn queue_listing(&mut self, project: ItemId) {
        let is_same =
            |queued: &Queued| queued.project == project && matches!(queued.task, Task::List);
        let can_list = self.projects.get(&project).is_some_and(|project| project.can_list);
        if can_list && !self.queue.iter().any(is_same) {
            self.queue.push_back(Queued { project, task: Task::List });
        }
    }

    /// The user waits for a run, so it goes before the listings that it does not depend on.
    pub(super) fn queue_run(&mut self, queued: Queued) {
        let last_run = self.queue.iter().rposition(|other| !matches!(other.task, Task::List));
        let place = match &queued.task {
            Task::Run(_, target) if target.needs_listing(&self.tree) => self.queue.len(),
            _ => last_run.map_or(0, |index| index + 1),
        };
        self.queue.insert(place, queued);
    }

    pub(super) fn has_queued_run(&self, project: ItemId) -> bool {
        let is_run = |queued: &Queued| matches!(queued.task, Task::Run(..));
        self.queue.iter().any(|queued| queued.project == project && is_run(queued))
    }

    pub(super) fn start_jobs(&mut self) {
        let processors = || std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
        let mut waiting = VecDeque::new();
        // The jobs of one project start in their order.
        let mut held_up = HashSet::new();
        while let Some(queued) = self.queue.pop_front() {
            let is_cancelled = matches!(&queued.task, Task::Run(name, _)
                if self.runs.get(name).is_none_or(|run| run.cancel.reason().is_some()));
            match self.projects.get(&queued.project).filter(|_| !is_cancelled) {
                None => self.drop_job(queued),
                Some(project)
                    if held_up.contains(&queued.project)
                        || self.must_wait(queued.project, project)
                        || self.jobs.len() >= MIN_JOBS.max(processors()) =>
                {
                    held_up.insert(queued.project);
                    waiting.push_back(queued);
                }
                Some(_) => self.start_job(queued),
            }
        }
        self.queue = waiting;
    }

    /// Two .NET solutions may build one library, even from different workspace folders.
    fn must_wait(&self, id: ItemId, project: &Project) -> bool {
        let is_of_its_kind = |job: &Job| job.part.kind() == project.part.kind();
        self.jobs.contains_key(&id)
            || self.folders.get(&project.root).is_some_and(|folder| folder.is_watch_starting)
            || (project.part.takes_turns() && self.jobs.values().any(is_of_its_kind))
    }

    /// Ends a job that will never start, since its run is cancelled or its project is gone.
    fn drop_job(&mut self, queued: Queued) {
        let Task::Run(name, target) = queued.task else { return };
        let Some(run) = self.runs.get_mut(&name) else { return };
        run.unfinished.remove(&queued.project);
        match run.cancel.reason() {
            None => {
                run.add_problem(Problem::new(ProblemKind::NotRun, "a project of this run is gone"))
            }
            Some(CancelReason::Superseded) => {}
            Some(_) if matches!(target, Target::Changes(_)) => {
                self.tree.outdate(queued.project, now())
            }
            Some(_) => {}
        }
    }

    fn start_job(&mut self, Queued { project: id, task }: Queued) {
        // Which tests are edited must be known before their results come.
        self.locate_all();
        let number = self.next_number();
        let Some(project) = self.projects.get_mut(&id) else { return };
        project.is_in_use = true;
        let mut job = Job {
            number,
            project: id,
            part: project.part.clone(),
            run: None,
            cancel: self.cancel.child(),
            progress: None,
            plan: Plan::default(),
            started: now(),
            is_overtaken: false,
            sources: project.sources(),
            account: Account::default(),
            problems: Vec::new(),
        };
        match task {
            Task::List => {
                let title = format!("Listing the tests of {}", project.name());
                job.progress = Some(self.client.begin_progress(&title));
                let mut request = RunRequest::default();
                request.cancel = job.cancel.clone();
                self.workers.list(id, job.part.clone(), request);
            }
            Task::Run(name, target) => {
                let Some(run) = self.runs.get_mut(&name) else { return };
                let is_settled =
                    self.folders.get(&project.root).is_some_and(|own| own.is_settled());
                let abilities = Abilities {
                    can_list: project.can_list,
                    can_select: project.can_select,
                    is_fresh: project.is_fresh && is_settled,
                };
                let Some(plan) = target.plan(id, abilities, &self.tree) else {
                    run.unfinished.remove(&id);
                    return;
                };
                for &item in &plan.expected {
                    if let Some(node) = self.tree.get_mut(item) {
                        node.is_waiting = true;
                    }
                    run.states.push(ItemState::new(item, State::Queued));
                }
                job.run = Some(name);
                job.cancel = run.cancel.child();
                job.plan = plan;
                let mut request = job.plan.request.clone();
                request.coverage = run.mode == Mode::Coverage;
                request.debug = run.mode == Mode::Debug;
                request.keep_output = self.client.has_tree;
                request.stream_output = self.client.has_tree;
                request.cancel = job.cancel.clone();
                self.workers.run(id, job.part.clone(), request);
            }
        }
        self.jobs.insert(id, job);
    }

    pub(super) fn take_event(&mut self, project: ItemId, event: Event) {
        let Some(job) = self.jobs.get_mut(&project) else { return };
        match event {
            _ if !self.projects.contains_key(&project) => {}
            // A stop makes its own problems, and none of them is the project's.
            Event::Problem(_) if job.cancel.reason().is_some() => {}
            Event::Problem(problem) => job.problems.push(problem),
            Event::TestListed(test) if job.run.is_none() => {
                let file = test.location.as_ref().map(|place| job.sources.path(&place.file));
                self.tree.place(project, &test, file.as_deref(), Origin::Listing, job.number);
            }
            event => self.take_run_event(project, event),
        }
    }

    pub(super) fn end_job(&mut self, id: ItemId) {
        let Some(mut job) = self.jobs.remove(&id) else { return };
        self.last_job_end = now();
        if let Some(progress) = &job.progress {
            self.client.end_progress(progress);
        }
        if let Some(folder) = self.projects.get(&id).and_then(|own| self.folders.get(&own.root)) {
            let mut inputs = folder.inputs.lock().unwrap_or_else(PoisonError::into_inner);
            inputs.extend(job.part.inputs());
            inputs.sort();
            inputs.dedup();
        }
        if job.run.is_some() {
            let has_test_files = job.part.has_test_files();
            self.end_run_job(job, has_test_files);
        } else if job.cancel.reason().is_none() {
            self.end_listing(&mut job);
        }
        self.has_new_marks = true;
        self.unlocated.extend(self.documents.keys().cloned());
        self.locate_all();
        self.client.refresh_lenses();
    }

    /// A listing that failed may have missed any test, so only a whole one removes some.
    fn end_listing(&mut self, job: &mut Job) {
        let Some(project) = self.projects.get_mut(&job.project) else { return };
        let marks = job.problems.iter().map(|problem| job.sources.mark_of_problem(problem));
        project.listing_marks = marks.collect();
        project.listing_problems = std::mem::take(&mut job.problems);
        // It has just built the project, and so knows better than the last run whether that works.
        project.build_marks.clear();
        project.is_fresh = project.listing_problems.is_empty() && !job.is_overtaken;
        if project.listing_problems.is_empty() {
            self.tree.keep_listed(job.project, job.number);
        }
        self.show_project(job.project);
    }
}
