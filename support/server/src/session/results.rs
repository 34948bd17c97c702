//! The events of a run's job, and the account at its end: each test that was to run gets a result
//! or a reason, so that no old pass is left standing in for one.

use std::path::{Path, PathBuf};

use testrig_files as files;
use testrig_model::text::{self, counted};
use testrig_model::{
    CancelReason, Event, ListedTest, Outcome, Problem, ProblemKind, Reason, Status, TestResult,
};

use super::Session;
use super::jobs::Job;
use super::runs::Run;
use crate::protocol::{Failure, ItemId, ItemKind, ItemState, Notification, State};
use crate::tree::{Latest, Node, Origin, Tree, id_of, id_of_test};

/// How many of a job's problems its project's item shows.
const MAX_SHOWN_PROBLEMS: usize = 20;

impl Session<'_> {
    pub(super) fn take_run_event(&mut self, project: ItemId, event: Event) {
        let Some(job) = self.jobs.get_mut(&project) else { return };
        let Some(name) = job.run.clone() else { return };
        let Some(run) = self.runs.get_mut(&name) else { return };
        if matches!(event, Event::TestFinished(_) | Event::ProcessExited(_)) {
            job.account.note(&event);
        }
        match event {
            Event::RunStarted(info) => {
                run.output += &format!("Running {} (from {})\n", info.command, info.chosen_by);
            }
            Event::Output { text } => run.output += &text,
            Event::Warning { message } => {
                run.output += &format!("warning: {}\n", text::plain(&message))
            }
            Event::Progress { message } => run.activity = Some(message),
            Event::FileCovered(mut file) => {
                file.path = files::slashed(&job.sources.path(&file.path));
                run.coverage.add(file);
            }
            Event::WaitingForDebugger(target) => {
                self.client.tell(&Notification::Attach { run: name, configuration: target.attach });
            }
            Event::TestStarted { id, case, .. } => {
                let item = id_of_test(project, &id, case.as_deref());
                // With several frameworks a test starts again, which must not hide a failure.
                let is_due = |node: &&mut Node| node.is_leaf() && !has_result_of(node, job.number);
                if let Some(node) = self.tree.get_mut(item).filter(is_due) {
                    if !std::mem::replace(&mut node.is_waiting, true) {
                        job.plan.expected.push(item);
                    }
                    run.states.push(ItemState::new(item, State::Running));
                }
            }
            Event::TestFinished(result) => self.take_result(project, &name, &result),
            _ => {}
        }
    }

    fn take_result(&mut self, project: ItemId, run: &str, result: &TestResult) {
        let (Some(job), Some(run)) = (self.jobs.get_mut(&project), self.runs.get_mut(run)) else {
            return;
        };
        // Runners make up results for the tests that a stop has cost. The older ones say more.
        if job.cancel.reason().is_some()
            && (result.outcome == Outcome::Skipped || result.reason == Some(Reason::Cancelled))
        {
            return;
        }
        let test = as_listed(result);
        let file = test.location.as_ref().map(|place| job.sources.path(&place.file));
        job.plan.sought.take_if(|sought| sought.is(&test, file.as_deref()));
        let is_fresh = self.projects.get(&project).is_some_and(|project| project.is_fresh);
        let origin = if is_fresh { Origin::RunTime } else { Origin::Result };
        let item = self.tree.place(project, &test, file.as_deref(), origin, job.number);

        let mut latest = latest_of(job, state_of(result));
        let mut sent = ItemState::new(item, latest.state);
        sent.duration = result.duration.map(|duration| duration.as_secs_f64());
        let reason = result.message.as_ref().filter(|_| result.outcome == Outcome::Skipped);
        sent.output = result.output.as_ref().or(reason).map(|output| text::plain(output).into());
        if result.outcome == Outcome::Failed {
            let declared = place_of(&self.tree, id_of_test(project, &result.id, None));
            let (mut failure, marks) = job.sources.of_result(result, declared, &self.client.uris);
            let has_twins = self.tree.get(item).is_some_and(|node| node.listed_count > 1);
            if let Some(framework) = result.framework.as_ref().filter(|_| has_twins) {
                failure.message = format!("[{framework}] {}", failure.message);
            }
            sent.failure = Some(Box::new(failure));
            latest.marks = marks;
        }
        sent.state = self.tree.record(item, latest);
        run.states.push(sent);
        run.summary.count(result.outcome);
        run.activity = Some(run.summary.to_string());
    }

    pub(super) fn end_run_job(&mut self, mut job: Job, has_test_files: bool) {
        let Some(run) = job.run.as_ref().and_then(|name| self.runs.get_mut(name)) else { return };
        run.unfinished.remove(&job.project);
        let Some(project) = self.projects.get_mut(&job.project) else {
            return run
                .add_problem(Problem::new(ProblemKind::NotRun, "a project of this run is gone"));
        };
        let follows_changes = job.plan.request.changed.is_some();
        if let Some(reason) = job.cancel.reason() {
            for &item in &job.plan.expected {
                run.states.extend(earlier_failure(item, &self.tree));
                self.tree.stop_waiting(item);
                if self.tree.get(item).is_some_and(|node| is_half_run(node, job.number)) {
                    self.tree.outdate(item, u64::MAX);
                }
            }
            // The run that supersedes this one follows its changes too.
            if follows_changes && reason != CancelReason::Superseded {
                self.tree.outdate(job.project, job.started);
            }
            return;
        }

        if job.problems.is_empty() {
            let missing = settle_missing(&job, project.is_fresh, &mut self.tree);
            job.problems.extend(problem_of_missing(&job, missing, has_test_files));
        }
        fail_the_rest(&job, run, &mut self.tree);
        if job.problems.is_empty() {
            let continuous = run.continuous.as_ref().and_then(|name| self.continuous.get_mut(name));
            if let Some(continuous) = continuous {
                continuous.pending.remove(&job.project);
            }
        } else if follows_changes {
            // Which tests the changes would have reached is not known.
            self.tree.outdate(job.project, job.started);
        }

        project.build_marks.clear();
        project.run_marks.clear();
        for (index, problem) in job.problems.iter().enumerate() {
            let mark = job.sources.mark_of_problem(problem);
            match problem.kind {
                ProblemKind::Build => project.build_marks.push(mark),
                _ => project.run_marks.push(mark),
            }
            if index < MAX_SHOWN_PROBLEMS {
                let mut sent = ItemState::new(job.project, State::Errored);
                sent.failure = Some(Box::new(job.sources.of_problem(problem, &self.client.uris)));
                run.states.push(sent);
            }
            run.add_problem(problem.clone());
        }
        run.statuses.push(Status::of(&job.account));
        // Whatever kept the last listing from working may have been mended without a save.
        if job.problems.is_empty() && !project.listing_problems.is_empty() {
            self.queue_listing(job.project);
        }
    }
}

/// After a job without problems, removes the tests and rows that it has shown to be gone. Returns
/// how many others are still without a result.
fn settle_missing(job: &Job, is_fresh: bool, tree: &mut Tree) -> usize {
    let is_seen = |id: ItemId| tree.get(id).is_some_and(|node| node.seen_in == job.number);
    let mut gone = Vec::new();
    let mut excused = Vec::new();
    let mut missing = 0;
    for &id in &job.plan.expected {
        let Some(node) = tree.get(id).filter(|node| node.is_waiting) else { continue };
        let Some(parent) = node.parent else { continue };
        let is_row = node.kind == ItemKind::Row;
        if is_row && is_seen(parent) && !job.plan.lone_rows.contains(&id) {
            // Its test has run, with other rows than before.
            gone.push(id);
        } else if is_seen(id_of((parent, ItemKind::Group, &node.name))) {
            // It has made subtests, whose results stand for it.
            excused.push(id);
        } else if job.plan.is_open_ended && !(is_fresh && node.origin == Origin::Listing) {
            gone.push(if is_row { parent } else { id });
        } else {
            missing += 1;
        }
    }
    for id in excused {
        tree.stop_waiting(id);
    }
    tree.remove(&gone);
    missing
}

/// What is wrong with a job whose runner found nothing wrong.
fn problem_of_missing(job: &Job, missing: usize, has_test_files: bool) -> Option<Problem> {
    let request = &job.plan.request;
    let is_whole = request.selection.is_everything() && request.changed.is_none();
    let message = if let Some(test) = &job.plan.sought {
        format!("{} did not run: its runner does not have it", test.declaration().name)
    } else if missing > 0 {
        format!("the runner gave no result for {}", counted(missing, "test"))
    } else if is_whole && has_test_files && job.account.results().total == 0 {
        "the project has files of tests, but its runner ran none".to_owned()
    } else {
        return None;
    };
    let hint = "check the runner's settings, and `testrig list` for the tests that it has";
    Some(Problem::new(ProblemKind::NotRun, message).with_hint(hint))
}

/// Gives the job's first problem as the reason to each test that still lacks a result.
fn fail_the_rest(job: &Job, run: &mut Run, tree: &mut Tree) {
    let Some(problem) = job.problems.first() else { return };
    let cause = problem.to_string();
    let message = format!("it has no result: {}", text::plain(&text::clip(&cause, 300)));
    for &item in &job.plan.expected {
        if tree.get(item).is_some_and(|node| node.is_waiting || is_half_run(node, job.number)) {
            let mut sent = ItemState::new(item, tree.record(item, latest_of(job, State::Errored)));
            sent.failure =
                Some(Box::new(Failure { message: message.clone(), ..Failure::default() }));
            run.states.push(sent);
        }
    }
}

/// The failure that stands for a test which a cancelled job did not come to. VS Code would show the
/// test as skipped, and the groups around it as passed.
fn earlier_failure(item: ItemId, tree: &Tree) -> Option<ItemState> {
    let node = tree.get(item).filter(|node| node.is_waiting)?;
    let latest = node.latest.as_ref().filter(|latest| latest.state >= State::Failed)?;
    let cause = latest.marks.first().map_or("it had no result", |mark| &mark.message);
    let message = format!("the run was cancelled; before it, {cause}");
    let mut sent = ItemState::new(item, latest.state);
    sent.failure = Some(Box::new(Failure { message, ..Failure::default() }));
    Some(sent)
}

fn has_result_of(node: &Node, job: u64) -> bool {
    node.latest.as_ref().is_some_and(|latest| latest.job == job)
}

/// Whether a test has looked well so far, with the results of some frameworks still to come.
fn is_half_run(node: &Node, job: u64) -> bool {
    node.latest.as_ref().is_some_and(|latest| {
        latest.job == job && latest.count < node.listed_count && latest.state < State::Failed
    })
}

fn latest_of(job: &Job, state: State) -> Latest {
    Latest {
        job: job.number,
        started: job.started,
        state,
        count: 1,
        marks: Vec::new(),
        is_outdated: job.is_overtaken,
    }
}

fn state_of(result: &TestResult) -> State {
    match (result.outcome, result.reason) {
        (Outcome::Passed, _) => State::Passed,
        (Outcome::Skipped, _) => State::Skipped,
        (Outcome::Failed, None) => State::Failed,
        (Outcome::Failed, Some(_)) => State::Errored,
    }
}

/// The test that a result is of, at the place of its declaration.
fn as_listed(result: &TestResult) -> ListedTest {
    let mut test = ListedTest::new(result.suite.iter().cloned(), &result.name);
    test.id.clone_from(&result.id);
    test.project.clone_from(&result.project);
    test.case.clone_from(&result.case);
    test.named_by = result.named_by;
    test.location = result.declared_at.clone().or_else(|| result.location.clone());
    test
}

fn place_of(tree: &Tree, test: ItemId) -> Option<(PathBuf, u32)> {
    let node = tree.get(test)?;
    Some((node.file.as_deref().map(Path::to_owned)?, node.line.unwrap_or(1)))
}
