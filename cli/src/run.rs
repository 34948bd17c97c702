//! `testrig run` and `testrig list`.

use std::path::{Path, PathBuf};

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;
use testrig_model::{Cancel, Event, Problem, Run, RunRequest, SCHEMA, Status};
use testrig_render::{Report, json, terminal};
use testrig_workflow::{Orchestrator, Projects};

use crate::arguments::{Format, OutputArguments};
use crate::output::Output;
use crate::project::TestArguments;
use crate::suite::{ChoiceArguments, SuiteArguments};

#[derive(Args)]
pub(crate) struct Shared {
    /// The root folder, and any FILE or FILE:LINE to take the tests there [default: the project around this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    tests: TestArguments,
    #[command(flatten)]
    choice: ChoiceArguments,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
}

#[derive(Args)]
pub(crate) struct RunArguments {
    #[command(flatten)]
    pub(crate) shared: Shared,
    #[command(flatten)]
    pub(crate) suite: SuiteArguments,
}

#[derive(Args)]
pub(crate) struct ListArguments {
    /// List the projects in place of their tests, each with its command and why it is in or out
    #[arg(long)]
    projects: bool,
    #[command(flatten)]
    pub(crate) shared: Shared,
}

/// What `testrig list --projects --format json` prints.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ProjectsDocument {
    schema: u32,
    success: bool,
    #[serde(flatten)]
    found: Projects,
}

impl Shared {
    fn prepare(
        &self,
        output: &mut Output,
        cancel: &Cancel,
    ) -> Result<(Orchestrator, RunRequest), Problem> {
        let (root, places) = testrig_workflow::root_and_places(&self.paths)?;
        let root = root.unwrap_or_else(|| self.tests.root_around(Path::new(".")));
        let mut request = self.tests.request(&root, cancel);
        self.choice.apply(&mut request);
        request.selection.places = places;
        let orchestrator = self.tests.orchestrator(&root);
        output.root = Some(root);
        Ok((orchestrator, request))
    }
}

pub(crate) fn run(arguments: &RunArguments, cancel: &Cancel) -> u8 {
    let mut output = Output::new(&arguments.shared.output, cancel).catch_signals();
    match arguments.shared.prepare(&mut output, cancel) {
        Ok((orchestrator, request)) => {
            crate::suite::run(orchestrator, request, &arguments.suite, &mut output)
        }
        Err(problem) => output.fail(problem),
    }
}

pub(crate) fn list(arguments: &ListArguments, cancel: &Cancel) -> u8 {
    let mut output = Output::new(&arguments.shared.output, cancel).catch_signals();
    match arguments.shared.prepare(&mut output, cancel) {
        Ok((orchestrator, _)) if arguments.projects => {
            list_projects(orchestrator.projects(), &mut output)
        }
        Ok((orchestrator, request)) => crate::suite::list(&orchestrator, &request, &mut output),
        Err(problem) => output.fail(problem),
    }
}

fn list_projects(found: Projects, output: &mut Output) -> u8 {
    let run = Run::from_iter(found.problems.iter().cloned().map(Event::Problem));
    let status = Report::of_check(&run).status();
    if output.format == Format::Human {
        output.print(|out| write!(out, "{found}"));
        output.print_styled(|out| terminal::write_problems(&run, out));
    } else {
        let document =
            ProjectsDocument { schema: SCHEMA, success: status == Status::Passed, found };
        output.print(|out| json::write_document(&document, out));
    }
    output.exit_code(status.exit_code())
}
