//! A command line as a [`Runner`]: surveys it, plans the run, and starts a session.

use std::path::PathBuf;

use testrig_commands::survey::Survey;
use testrig_model::{Event, EventSink, Problem, RunInfo, RunRequest, Runner};

use crate::plan::{Plan, PlanError};
use crate::reports::Watched;
use crate::results::Results;
use crate::session::Session;
use crate::workspace::Workspace;
use crate::{setup, tools};

/// A bash command line that runs a project's tests.
#[derive(Clone, Debug)]
pub struct TestCommand {
    project: PathBuf,
    info: RunInfo,
    results: Vec<String>,
}

impl TestCommand {
    /// Runs `info.command` in `project`, which is a real, absolute path.
    pub fn new(project: impl Into<PathBuf>, info: RunInfo) -> Self {
        Self { project: project.into(), info, results: Vec::new() }
    }

    /// Takes the results from the reports that the command writes to these globs, which are
    /// relative to the project. A report that the run did not write does not count.
    #[must_use]
    pub fn results<G: Into<String>>(self, globs: impl IntoIterator<Item = G>) -> Self {
        Self { results: globs.into_iter().map(Into::into).collect(), ..self }
    }

    fn try_run(&self, request: &RunRequest, events: &mut dyn EventSink) -> Result<(), Problem> {
        let project = &self.project;
        let globs = &self.results;
        let mut info = self.info.clone();
        let survey = Survey::of_line(&info.command, project);
        if let Some(name) = name_in(&survey) {
            name.clone_into(&mut info.name);
        }
        events.emit(Event::RunStarted(info.clone()));
        if let Some(problem) = setup::placeholder(&survey) {
            return Err(problem);
        }

        let mut workspace = Workspace::new(project).map_err(PlanError::from)?;
        let pattern = request.pattern.as_deref().filter(|pattern| !pattern.is_empty());
        let plan = Plan::new(&info.command, &survey, pattern, &mut workspace)?;
        let named_reports: Result<Vec<_>, _> =
            globs.iter().map(|glob| Watched::new(project, glob)).collect();
        let named_reports = named_reports?;
        let (command, workspace) = (&info.command, &workspace);
        Session { command, plan: &plan, request, workspace, named_reports }
            .run(&mut Results::new(project, events))
    }
}

impl Runner for TestCommand {
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        if let Err(problem) = self.try_run(request, events) {
            events.emit(problem.into());
        }
    }
}

fn name_in(survey: &Survey) -> Option<&'static str> {
    survey
        .steps
        .iter()
        .find_map(|step| tools::called_by(&step.command))
        .map(|(tool, _)| tool.name())
}
