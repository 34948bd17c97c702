//! A command line as a [`Runner`]: turns a request into tasks, and launches the line for each.
//!
//! Runners select tests in many ways, and none in all of ours. So any selection but a list of ids
//! is made here: the tests are listed, picked, and then run by their ids.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use testrig_commands::survey::{Step, Survey};
use testrig_files as files;
use testrig_model::text::counted;
use testrig_model::{
    Event, EventSink, ListedTest, Problem, ProcessExit, RunInfo, RunRequest, Runner,
};

use crate::OptionNames;
use crate::call::Call;
use crate::context::LaunchContext;
use crate::plan::{self, Plan, PlanError};
use crate::reports::ReportGlob;
use crate::requested::RequestedIds;
use crate::results::Results;
use crate::session::Session;
use crate::setup;
use crate::task::{Scope, Task};
use crate::tools::{self, Abilities, Tool};

/// A bash command line that runs a project's tests.
#[derive(Clone, Debug)]
pub struct TestCommand {
    project: PathBuf,
    info: RunInfo,
    results: Vec<String>,
    names: OptionNames,
}

/// One request, on its way through one or more launches.
struct Invocation<'a> {
    command: &'a TestCommand,
    survey: Survey,
    request: &'a RunRequest,
}

impl TestCommand {
    /// Runs `info.command` in `project`, which is a real, absolute path.
    pub fn new(project: impl Into<PathBuf>, info: RunInfo) -> Self {
        Self { project: project.into(), info, results: Vec::new(), names: OptionNames::default() }
    }

    /// Takes the results from the reports that the command writes to these globs, which are
    /// relative to the project. Each glob must match a report that the run wrote.
    #[must_use]
    pub fn results<G: Into<String>>(self, globs: impl IntoIterator<Item = G>) -> Self {
        Self { results: globs.into_iter().map(Into::into).collect(), ..self }
    }

    /// Sets what its hints call the caller's options.
    #[must_use]
    pub fn option_names(self, names: OptionNames) -> Self {
        Self { names, ..self }
    }

    fn survey(&self) -> Survey {
        Survey::of_line(&self.info.command, &self.project)
    }

    /// Whether every tool in the command has an ability, and can be told to use it: through the
    /// environment, or through its arguments if it is the only tool and its call can be edited.
    fn can(&self, has_ability: impl Fn(Abilities) -> bool) -> bool {
        let survey = self.survey();
        let calls = calls_in(&survey);
        let is_able = |call: &ToolCall<'_>| {
            let abilities = call.tool.abilities();
            let is_in_line = plan::is_editable(call.step, &survey);
            has_ability(abilities)
                && (abilities.through_environment || (is_in_line && calls.len() == 1))
        };
        // The ids in a report need not be those that the runner goes by.
        self.results.is_empty() && !calls.is_empty() && calls.iter().all(is_able)
    }

    /// Emits the start of a run or a listing, does the `work`, and emits its error as a problem.
    fn carry_out(
        &self,
        request: &RunRequest,
        events: &mut dyn EventSink,
        work: impl FnOnce(&Invocation<'_>, &mut dyn EventSink) -> Result<(), PlanError>,
    ) {
        let invocation = Invocation { command: self, survey: self.survey(), request };
        let mut info = self.info.clone();
        if let Some(call) = calls_in(&invocation.survey).first() {
            call.tool.name().clone_into(&mut info.name);
        }
        events.emit(Event::RunStarted(info));
        if let Some(problem) = setup::placeholder(&invocation.survey) {
            let hint =
                format!("make it run a test runner, or name one with {}", self.names.command);
            events.emit(problem.with_hint(hint).into());
        } else if let Err(error) = work(&invocation, events) {
            events.emit(error.into_problem(self.names).into());
        }
    }
}

impl Runner for TestCommand {
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.carry_out(request, events, |invocation, events| invocation.run(events));
    }

    fn list(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.carry_out(request, events, |invocation, events| {
            let (tests, picks) =
                invocation.list_and_pick(invocation.scope_of_changes(events), events)?;
            for (test, _) in tests.into_iter().zip(picks).filter(|(_, is_picked)| *is_picked) {
                events.emit(Event::TestListed(Box::new(test)));
            }
            Ok(())
        });
    }

    fn can_select(&self) -> bool {
        self.can(|_| true)
    }

    fn can_list(&self) -> bool {
        self.can(|abilities| abilities.can_list_and_cover)
    }

    fn can_cover(&self) -> bool {
        self.can_list()
    }

    fn can_follow_changes(&self) -> bool {
        self.can_list()
    }
}

/// A step of the command that calls a known tool.
struct ToolCall<'a> {
    step: &'a Step,
    tool: &'static dyn Tool,
    /// The index of the word at which the tool's arguments start.
    first_argument: usize,
}

fn calls_in(survey: &Survey) -> Vec<ToolCall<'_>> {
    let mut calls = Vec::new();
    for step in &survey.steps {
        if let Some((tool, first_argument)) = tools::called_by(&step.command) {
            calls.push(ToolCall { step, tool, first_argument });
        }
    }
    calls
}

impl Invocation<'_> {
    fn run(&self, events: &mut dyn EventSink) -> Result<(), PlanError> {
        let request = self.request;
        let selection = &request.selection;
        let mut task = Task {
            scope: self.scope_of_changes(events),
            coverage: request.coverage.then(String::new),
            keep_output: request.keep_output,
            ..Task::default()
        };
        // The changes reach no package. With no result, the run is one without tests.
        if task.scope.packages.as_ref().is_some_and(Vec::is_empty) {
            return Ok(());
        }
        // Ids go to the tool as they are, and so does a pattern alone. The rest needs a listing.
        let is_by_id = selection.is_by_id_alone() && selection.places.is_empty();
        if is_by_id && task.scope == Scope::default() {
            task.ids = Some(selection.ids.clone()).filter(|ids| !ids.is_empty());
        } else if selection.has_more_than_filter() {
            let (tests, picks) = self.list_and_pick(std::mem::take(&mut task.scope), events)?;
            let ids = ids_of_picked(&tests, &picks);
            if ids.is_empty() {
                if !tests.is_empty() {
                    events.emit(Event::warning("no test matches the selection"));
                }
                return Ok(());
            }
            task.ids = Some(ids);
        }
        task.scope.files = task.ids.as_ref().and_then(|ids| self.files_of(ids));
        self.launch_all(&task, events)
    }

    /// The one call of a runner, if the command has no other.
    fn only_call(&self) -> Option<(&'static dyn Tool, Call<'_>)> {
        match &calls_in(&self.survey)[..] {
            [only] => Some((only.tool, Call::new(&only.step.command, only.first_argument))),
            _ => None,
        }
    }

    /// What the request's changes can reach. When unsure, that is everything.
    fn scope_of_changes(&self, events: &mut dyn EventSink) -> Scope {
        let scope = self.reach_of_changes();
        tracing::debug!(?scope, "what the changes reach; everything if none");
        let scope = scope.unwrap_or_default();
        if scope.packages_left_out > 0 {
            events.emit(Event::warning(format!(
                "left out {} that no change affects",
                counted(scope.packages_left_out, "package")
            )));
        }
        scope
    }

    fn reach_of_changes(&self) -> Option<Scope> {
        let changed = self.request.changed.as_ref()?;
        if !self.command.can_follow_changes() {
            return None;
        }
        let project = &self.command.project;
        let (tool, call) = self.only_call()?;
        let mut paths = BTreeSet::new();
        for file in changed {
            paths.insert(files::relative(project, file)?);
        }
        // A test that has not passed since it failed runs again, as if its file had changed.
        for id in &self.request.first {
            paths.insert(tool.file_of(id, project)?);
        }
        tool.affected(&Vec::from_iter(paths), project, &call, &self.request.cancel)
    }

    /// Lists the tests, and says of each whether the request selects it.
    fn list_and_pick(
        &self,
        mut scope: Scope,
        events: &mut dyn EventSink,
    ) -> Result<(Vec<ListedTest>, Vec<bool>), PlanError> {
        let project = &self.command.project;
        let selection = files::places::whole_selection(self.request, project);
        if !self.command.can_list() {
            return Err(PlanError::OnlyById(self.command.info.command.clone()));
        }
        if selection.ids.is_empty() && !selection.places.is_empty() {
            scope.files = selection
                .places
                .iter()
                .map(|place| files::relative(project, &place.file))
                .collect();
        }
        let mut tests = Vec::new();
        self.launch_all(
            &Task { list: true, scope, ..Task::default() },
            &mut |event| match event {
                Event::TestListed(test) => tests.push(*test),
                Event::ProcessExited(_) => {}
                event => events.emit(event),
            },
        )?;
        let picks = files::places::pick(&selection, &Vec::from_iter(&tests), project);
        Ok((tests, picks))
    }

    /// The files of tests that ids start with, if all of them do.
    fn files_of(&self, ids: &BTreeSet<String>) -> Option<BTreeSet<String>> {
        let heads: BTreeSet<&str> = ids.iter().filter_map(|id| id.split("::").next()).collect();
        let are_files = heads.iter().all(|head| self.command.project.join(head).is_file());
        are_files.then(|| heads.into_iter().map(str::to_owned).collect())
    }

    /// Launches the command for a task, or for each part of it, and ends with one exit.
    fn launch_all(&self, task: &Task, events: &mut dyn EventSink) -> Result<(), PlanError> {
        let project = &self.command.project;
        let tasks = match self.only_call().filter(|_| !task.is_plain_run()) {
            Some((tool, call)) => tool.launches(task, &call, &self.request.cancel),
            None => vec![task.clone()],
        };
        let mut requested = task.ids.clone().map(RequestedIds::new);
        let mut exits: Vec<ProcessExit> = Vec::new();
        let mut has_no_problem = true;
        for task in tasks {
            let mut results =
                Results::new(project, &task, requested.as_mut(), self.command.names, events);
            exits.push(self.launch(task.clone(), &mut results)?);
            has_no_problem &= results.problems.is_empty();
            if results.was_stopped {
                break;
            }
        }
        // After a problem, an id may be missing only because its test was never reached.
        if let Some(requested) = requested.filter(|_| has_no_problem)
            && let Some(problem) = requested.unknown()
        {
            // With no test at all, the run is one without tests.
            events.emit(if requested.has_seen_any() {
                problem.into()
            } else {
                Event::warning(problem.message)
            });
        }
        if let Some(worst) = exits.iter().find(|exit| exit.code != 0).or(exits.last()) {
            let mut exit = worst.clone();
            exit.duration = exits.iter().map(|exit| exit.duration).sum();
            events.emit(Event::ProcessExited(exit));
        }
        Ok(())
    }

    fn launch(&self, task: Task, results: &mut Results<'_>) -> Result<ProcessExit, PlanError> {
        let TestCommand { project, info, results: globs, .. } = self.command;
        // A listing or a list of ids has taken the pattern into account already.
        let pattern = self.request.selection.filter().filter(|_| !task.list && task.ids.is_none());
        let mut context = LaunchContext::new(project, task, &self.request.cancel)?;
        let plan = Plan::new(&info.command, &self.survey, pattern, &mut context)?;
        let named_reports = watch_all(project, globs)?;
        results.hide_unselected(context.task.ids.as_ref());
        let session = Session {
            command: &info.command,
            plan: &plan,
            request: self.request,
            context: &context,
            named_reports,
        };
        Ok(session.run(results)?)
    }
}

fn watch_all(project: &Path, globs: &[String]) -> Result<Vec<ReportGlob>, Problem> {
    globs.iter().map(|glob| Ok(ReportGlob::new(project, glob)?)).collect()
}

/// A test is named by its id if all of its rows are picked, and otherwise row by row.
fn ids_of_picked(tests: &[ListedTest], picks: &[bool]) -> BTreeSet<String> {
    let mut is_whole: HashMap<&str, bool> = HashMap::new();
    for (test, is_picked) in tests.iter().zip(picks) {
        *is_whole.entry(&test.id).or_insert(true) &= is_picked;
    }
    let picked = tests.iter().zip(picks).filter(|(_, is_picked)| **is_picked);
    picked
        .map(|(test, _)| if is_whole[&*test.id] { test.id.clone() } else { test.label() })
        .collect()
}
