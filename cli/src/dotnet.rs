//! `testrig dotnet`.

use std::io::{self, BufReader};
use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use mtp_client::{Client, Debugger, Explanation, Options};
use schemars::JsonSchema;
use serde::Serialize;
use testrig_model::{Cancel, Event, Location, Problem, Run, SCHEMA, Status};
use testrig_render::{Report, json, terminal};
use testrig_workflow::Orchestrator;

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

#[derive(Args, Default)]
#[command(next_help_heading = "Building and starting")]
pub(crate) struct BuildArguments {
    /// The build configuration, such as Release
    #[arg(short, long, value_name = "NAME")]
    configuration: Option<String>,
    /// Use only this target framework
    #[arg(short, long, value_name = "TFM")]
    framework: Option<String>,
    /// An MSBuild property, also as -p:NAME=VALUE; may be repeated
    #[arg(short, long = "property", value_name = "NAME=VALUE", value_parser = property)]
    properties: Vec<String>,
    /// Run what was built before, however old
    #[arg(long)]
    no_build: bool,
    /// Ask MSBuild and the modules, whatever is remembered of their answers
    #[arg(long)]
    no_cache: bool,
    /// How to talk to modules on Microsoft.Testing.Platform
    #[arg(long, value_enum, default_value_t)]
    route: Route,
    /// A .runsettings file, in place of each project's own
    #[arg(long, value_name = "FILE")]
    settings: Option<PathBuf>,
    /// A profile of launchSettings.json [default: the first]
    #[arg(long, value_name = "NAME")]
    launch_profile: Option<String>,
    /// Use no launch profile
    #[arg(long, conflicts_with = "launch_profile")]
    no_launch_profile: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum Route {
    /// JSON-RPC, with live results
    #[default]
    Server,
    /// A JSON listing and a TRX report
    Cli,
}

fn property(text: &str) -> Result<String, &'static str> {
    Some(text.trim_start_matches(':').to_owned())
        .filter(|it| it.contains('='))
        .ok_or("expected NAME=VALUE")
}

fn source_line(text: &str) -> Result<Location, &'static str> {
    let place = Some(Location::parse(text))
        .filter(|it| it.line.is_some() && PathBuf::from(&it.file).is_file());
    place.ok_or("expected a file that exists, a colon and a line")
}

impl BuildArguments {
    pub(crate) fn options(&self) -> Options {
        let mut options = Options::default();
        (options.configuration, options.framework) =
            (self.configuration.clone(), self.framework.clone());
        (options.properties, options.settings) = (self.properties.clone(), self.settings.clone());
        (options.no_build, options.no_cache) = (self.no_build, self.no_cache);
        options.launch_profile =
            self.launch_profile.clone().or(self.no_launch_profile.then(String::new));
        options.route = match self.route {
            Route::Server => mtp_client::Route::Server,
            Route::Cli => mtp_client::Route::CommandLine,
        };
        options
    }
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

pub(crate) fn run(command: &DotnetCommand, cancel: &Cancel) -> u8 {
    let shared = command.shared();
    let mut output = Output::new(&shared.output, cancel).catch_signals();
    let mut request = shared.selection.request(cancel);
    let (roots, places) = mtp_client::roots_and_places(&shared.paths);
    request.selection.places = places;
    let included = match &roots[..] {
        [folder] if folder.is_dir() => {
            Orchestrator::new(folder).kinds(&crate::project::kinds()).included_manifests("dotnet")
        }
        _ => Ok(None),
    };
    let included = match included {
        Ok(included) => included.unwrap_or_else(|| roots.clone()),
        Err(problem) => return output.fail(problem),
    };
    let mut options = shared.build.options();
    options.arguments.clone_from(&shared.arguments);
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
            let words = debugger.as_deref().map(|line| match PathBuf::from(line).is_file() {
                true => vec![line.to_owned()],
                false => shell_words::split(line)
                    .unwrap_or_else(|error| usage_error(format!("--debugger: {error}"))),
            });
            let debugger =
                words.map(|words| Debugger::new(words).breakpoints(breakpoints.iter().cloned()));
            debug(&client, debugger.as_ref(), &request, &mut output)
        }
    }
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
            output.print(|out| projects.iter().try_for_each(|it| writeln!(out, "{it}")));
            output.print_styled(|out| terminal::write_problems(&run, out));
        }
        _ => {
            let (success, problems, warnings) =
                (status == Status::Passed, &run.problems, &run.warnings);
            let document =
                ExplainDocument { schema: SCHEMA, success, projects, problems, warnings };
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
    let mut record = |event: Event| {
        output.show(&event);
        run.record(event);
    };
    match debugger {
        Some(it) => {
            it.debug(client, request, BufReader::new(io::stdin()), io::stderr(), &mut record)
        }
        None => client.debug_blocking(request, &mut record),
    }
    output.finish(&Report::of_tests(&run))
}
