//! `testrig explore`: makes a source of tests for each path, and hands the terminal to the explorer.

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Args;
use testrig_explorer::Source;
use testrig_model::{Cancel, Problem, ProblemKind, Run, Runner};
use testrig_workflow::Orchestrator;
use trx_reader::files::Reports;

use crate::arguments::OutputArguments;
use crate::output::Output;
use crate::project::TestArguments;

#[derive(Args)]
pub(crate) struct ExploreArguments {
    /// Project folders, .NET solutions, projects or modules, or saved reports [default: the project around this folder]
    paths: Vec<PathBuf>,
    /// The DAP adapter that the debug key attaches [default: none; the test waits for yours]
    #[arg(long, value_name = "CMD")]
    debugger: Option<String>,
}

pub(crate) fn run(arguments: &ExploreArguments, cancel: &Cancel) -> u8 {
    let mut output = Output::new(&OutputArguments::default(), cancel);
    let mut paths = arguments.paths.clone();
    if paths.is_empty() {
        paths.push(TestArguments::default().root_around(Path::new(".")));
    }
    let sources =
        paths.iter().flat_map(|path| sources(path, arguments.debugger.as_deref())).collect();
    let explored = testrig_process::cancel_on_termination(cancel)
        .and_then(|()| testrig_explorer::explore(sources, cancel));
    match explored {
        Ok(()) => 0,
        Err(no_terminal) => {
            let problem = Problem::new(ProblemKind::Setup, no_terminal.to_string());
            output.fail(problem.with_hint("`testrig run` and `testrig report` work without one"))
        }
    }
}

/// The roots of the tree for one path: a saved report, a .NET file, or each suite under a folder.
fn sources(path: &Path, debugger: Option<&str>) -> Vec<Source> {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    if ["trx", "xml", "json"].iter().any(|known| extension == *known) && !path.is_dir() {
        let mut run = Run::default();
        Reports::find([path]).with_hints(testrig_workflow::command_hints()).read_tests(&mut run);
        return vec![Source::saved(path.display().to_string(), run)];
    }
    if path.is_file() {
        let client = mtp_client::Client::new([path]).options(crate::dotnet::default_options());
        let orchestrator =
            Orchestrator::of_runner(vec![path.to_owned()], client, false).remember_failures();
        return vec![
            Source::project(path, ".", orchestrator)
                .selecting_rows()
                .debugged_by(debug_command(vec![path.to_owned()], debugger)),
        ];
    }
    let mut sources = Vec::new();
    for (name, orchestrator) in TestArguments::default().orchestrator(path).split() {
        let debugged = orchestrator.can_debug().then(|| orchestrator.manifests());
        let mut source = Source::project(path, path, orchestrator);
        if let Some(name) = name {
            source = source.named(name);
        }
        if let Some(manifests) = debugged {
            source = source.selecting_rows().debugged_by(debug_command(manifests, debugger));
        }
        sources.push(source);
    }
    sources
}

/// The explorer lends its terminal to `testrig dotnet debug`.
fn debug_command(
    paths: Vec<PathBuf>,
    debugger: Option<&str>,
) -> impl Fn(&[String]) -> Command + use<> {
    let debugger = debugger.map(|line| format!("--debugger={line}"));
    move |ids| {
        let mut command =
            Command::new(std::env::current_exe().unwrap_or_else(|_| "testrig".into()));
        command
            .args(["dotnet", "debug"])
            .args(ids.iter().map(|id| format!("--id={id}")))
            .args(&debugger);
        // With `./` before it, a path cannot pass for a flag.
        command.args(paths.iter().map(|path| Path::new(".").join(path)));
        command
    }
}
