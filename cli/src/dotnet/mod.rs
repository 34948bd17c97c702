//! `testrig dotnet`: its commands, and the client that each of them gets.
//!
//! Listing and running go through the orchestrator, as for any project. `explain` and `debug` exist
//! only for .NET, and call the client themselves.

pub(crate) mod familiar;
mod flags;

use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use mtp_client::{Client, Debugger, Explanation, Options};
use schemars::JsonSchema;
use serde::Serialize;
use testrig_model::{Cancel, Event, Location, Problem, Run, SCHEMA, Status};
use testrig_render::{Report, json, terminal};
use testrig_workflow::Orchestrator;

use self::flags::{BuildArguments, RunArguments};
use crate::arguments::{Format, OutputArguments, usage_error};
use crate::output::Output;
use crate::suite::{SelectionArguments, SuiteArguments};

#[derive(Subcommand)]
pub(crate) enum DotnetCommand {
    /// Build, and list the tests
    #[command(after_help = crate::help::DOTNET)]
    List(Shared),
    /// Build, and run the tests
    #[command(after_help = crate::help::DOTNET)]
    Run {
        #[command(flatten)]
        shared: Shared,
        #[command(flatten)]
        running: RunArguments,
        #[command(flatten)]
        suite: SuiteArguments,
    },
    /// Build, and start the selected tests waiting for a debugger
    #[command(after_help = crate::help::DOTNET)]
    Debug {
        #[command(flatten)]
        shared: Shared,
        /// Attach this DAP adapter, and take commands from standard input [default: netcoredbg]
        #[arg(long, help_heading = "Debugging", value_name = "CMD", num_args = 0..=1, default_missing_value = "netcoredbg")]
        debugger: Option<String>,
        /// Stop here, and not at the start of each test; may be repeated
        #[arg(long = "break", help_heading = "Debugging", value_name = "FILE:LINE", requires = "debugger", value_parser = source_line)]
        breakpoints: Vec<Location>,
    },
    /// Say what each project is and why, what it lacks, and how it is run
    #[command(after_help = crate::help::DOTNET)]
    Explain(Shared),
}

#[derive(Args)]
pub(crate) struct Shared {
    /// Folders, projects, solutions or built modules; or FILE:LINE for the test there [default: .]
    paths: Vec<PathBuf>,
    /// The same as a path
    #[arg(long = "project", visible_alias = "solution", value_name = "PATH")]
    projects: Vec<PathBuf>,
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
    /// Arguments for each module
    #[arg(last = true)]
    arguments: Vec<String>,
    #[command(flatten)]
    build: BuildArguments,
}

fn source_line(text: &str) -> Result<Location, &'static str> {
    let place = Location::parse(text);
    if place.line.is_none() || !Path::new(&place.file).is_file() {
        return Err("expected a file that exists, a colon and a line");
    }
    Ok(place)
}

impl DotnetCommand {
    pub(crate) fn shared(&self) -> &Shared {
        let (Self::List(shared)
        | Self::Explain(shared)
        | Self::Run { shared, .. }
        | Self::Debug { shared, .. }) = self;
        shared
    }
}

/// The client's defaults, with messages that name this program's commands and flags.
pub(crate) fn default_options() -> Options {
    let mut options = Options::default();
    options.terms.explain = "`testrig dotnet explain`";
    options.terms.debug = "debug";
    options.terms.debugger = "--debugger";
    options.terms.coverage = "--coverage";
    options.terms.command_line_route = "--route cli";
    options.terms.in_arguments = "after --";
    options
}

pub(crate) fn run(command: &DotnetCommand, cancel: &Cancel) -> u8 {
    let shared = command.shared();
    let mut options = shared.build.options();
    options.arguments.clone_from(&shared.arguments);
    let mut reports = shared.output.reports.clone();
    if let DotnetCommand::Run { running, .. } = command {
        options.test_timeout = running.test_timeout;
        reports.extend(running.reports(&shared.build));
    }
    let outputs = OutputArguments { reports, ..shared.output };
    let mut output = Output::new(&outputs, cancel).catch_signals();

    let mut request = shared.selection.request(cancel);
    let (roots, places) =
        mtp_client::roots_and_places(&[&shared.projects[..], &shared.paths].concat());
    request.selection.places = places;
    let included = match included_roots(&roots) {
        Ok(included) => included,
        Err(problem) => return output.fail(problem),
    };
    // Each of these may leave tests out, although nothing is selected.
    let is_partial =
        options.framework.is_some() || options.settings.is_some() || !options.arguments.is_empty();
    let client = Client::new(included).options(options);
    let orchestrator = Orchestrator::of_runner(roots, client.clone(), is_partial);
    match command {
        DotnetCommand::List(_) => crate::suite::list(&orchestrator, &request, &mut output),
        DotnetCommand::Run { suite, .. } => {
            crate::suite::run(orchestrator, request, suite, &mut output)
        }
        DotnetCommand::Explain(_) => explain(&client, &request, &mut output),
        DotnetCommand::Debug { debugger, breakpoints, .. } => {
            let debugger = debugger.as_deref().map(|line| {
                Debugger::new(adapter_command(line)).breakpoints(breakpoints.iter().cloned())
            });
            debug(&client, debugger.as_ref(), &request, &mut output)
        }
    }
}

/// The roots or, for one folder, what the `exclude` of its `testrig.toml` leaves of it.
fn included_roots(roots: &[PathBuf]) -> Result<Vec<PathBuf>, Problem> {
    if let [folder] = roots
        && folder.is_dir()
    {
        let orchestrator = Orchestrator::new(folder).kinds(&crate::project::kinds());
        if let Some(manifests) = orchestrator.included_manifests("dotnet")? {
            return Ok(manifests);
        }
    }
    Ok(roots.to_vec())
}

/// The words of `--debugger`. A file's path is one word, whatever spaces and backslashes it has.
fn adapter_command(line: &str) -> Vec<String> {
    if Path::new(line).is_file() {
        return vec![line.to_owned()];
    }
    shell_words::split(line).unwrap_or_else(|error| usage_error(format!("--debugger: {error}")))
}

/// What `testrig dotnet explain --format json` prints.
#[derive(Serialize, JsonSchema)]
pub(crate) struct ExplainDocument<'a> {
    schema: u32,
    success: bool,
    projects: Vec<Explanation>,
    problems: &'a [Problem],
    warnings: &'a [String],
}

fn explain(client: &Client, request: &mtp_client::RunRequest, output: &mut Output) -> u8 {
    let mut run = Run::default();
    let projects = client.explain_blocking(request, &mut run);
    let status = Report::of_check(&run).status();
    match output.format {
        Format::Human => {
            output.print(|out| projects.iter().try_for_each(|project| writeln!(out, "{project}")));
            output.print_styled(|out| terminal::write_problems(&run, out));
        }
        _ => {
            let document = ExplainDocument {
                schema: SCHEMA,
                success: status == Status::Passed,
                projects,
                problems: &run.problems,
                warnings: &run.warnings,
            };
            output.print(|out| json::write_document(&document, out));
        }
    }
    output.exit_code(status.exit_code())
}

fn debug(
    client: &Client,
    debugger: Option<&Debugger>,
    request: &mtp_client::RunRequest,
    output: &mut Output,
) -> u8 {
    let mut run = Run::default();
    output.begin_run();
    let mut record = |event: Event| {
        output.show(&event);
        run.record(event);
    };
    match debugger {
        Some(debugger) => {
            debugger.debug(client, request, BufReader::new(io::stdin()), io::stderr(), &mut record)
        }
        None => client.debug_blocking(request, &mut record),
    }
    output.finish(&Report::of_tests(&run))
}
