//! The command line.

use std::io::IsTerminal;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use tdd_loop::CommandRunner;
use testrig_model::{Cancel, RunRequest};
use testrig_render::Destination;

use crate::dotnet::DotnetCommand;
use crate::explore::ExploreArguments;
use crate::generate::GenerateCommand;
use crate::par::ParCommand;
use crate::suite::SuiteArguments;

/// Runs a project's tests, reads their reports, and says whether the work is done.
#[derive(Parser)]
#[command(name = "testrig", version, args_override_self = true)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run a project's tests once
    #[command(
        after_help = "Exit codes: 0 passed, 1 failed, 2 bad usage, 3 could not build or start, 4 no test ran"
    )]
    Run(RunArguments),
    /// Run one cycle of a test-fix loop, and give its verdict
    #[command(
        after_help = "Verdicts: GREEN, CONTINUE, STUCK, CAP_REACHED (all exit 0) and SETUP_ERROR (exit 1)"
    )]
    Loop(LoopArguments),
    /// List, run, debug and cover .NET tests
    #[command(subcommand, visible_alias = "mtp")]
    Dotnet(DotnetCommand),
    /// Check, list and run the tests of a Par package
    #[command(subcommand)]
    Par(ParCommand),
    /// Read and merge TRX, JUnit and testrig JSON reports
    #[command(
        visible_alias = "trx",
        after_help = "Exit codes: 0 passed, 1 failed, 2 bad usage, 3 could not read, 4 no test ran"
    )]
    Report(ReportArguments),
    /// Read and merge Cobertura and testrig JSON coverage
    #[command(
        visible_alias = "cobertura",
        after_help = "Exit codes: 0 gates met, 1 a gate was missed, 2 bad usage, 3 could not read"
    )]
    Coverage(CoverageArguments),
    /// Browse and run tests in the terminal
    Explore(ExploreArguments),
    /// Write shell completions, man pages or JSON Schemas
    #[command(subcommand)]
    Generate(GenerateCommand),
}

#[derive(Args)]
pub(crate) struct ReportArguments {
    /// Files, folders, globs, or - for standard input
    #[arg(required = std::io::stdin().is_terminal(), default_value = "-", hide_default_value = true)]
    pub(crate) paths: Vec<PathBuf>,
    /// Show what changed since these earlier reports; may be repeated
    #[arg(long, value_name = "PATH")]
    pub(crate) baseline: Vec<PathBuf>,
    /// List the slowest tests [default: 10]
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "10")]
    pub(crate) slowest: Option<usize>,
    /// Add the coverage in these reports; may be repeated
    #[arg(long, value_name = "PATH")]
    pub(crate) coverage: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
}

#[derive(Args)]
pub(crate) struct CoverageArguments {
    /// Files, folders, globs, or - for standard input
    #[arg(required = std::io::stdin().is_terminal(), default_value = "-", hide_default_value = true)]
    pub(crate) paths: Vec<PathBuf>,
    /// Count only the source files that match; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub(crate) include: Vec<String>,
    /// Leave out the source files that match; may be repeated
    #[arg(long, value_name = "GLOB")]
    pub(crate) exclude: Vec<String>,
    /// Fail if less of the lines is covered
    #[arg(long, alias = "fail-under-lines", value_name = "PERCENT", value_parser = percent)]
    pub(crate) fail_under: Option<f64>,
    /// Fail if less of the branches is covered
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    pub(crate) fail_under_branches: Option<f64>,
    /// List and gate only the lines changed since the branch left this git commit
    #[arg(long, value_name = "REF")]
    pub(crate) diff: Option<String>,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
}

#[derive(Args)]
pub(crate) struct RunArguments {
    /// The project's folder
    #[arg(default_value = ".")]
    pub(crate) path: PathBuf,
    #[command(flatten)]
    pub(crate) tests: TestArguments,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
    #[command(flatten)]
    pub(crate) suite: SuiteArguments,
}

#[derive(Args, Default)]
pub(crate) struct TestArguments {
    /// A test file, a test's id or part of its name, as literal text
    #[arg(long, global = true, value_name = "TEXT", allow_hyphen_values = true)]
    pattern: Option<String>,
    /// The bash command line that runs the tests [default: detected]
    #[arg(long, global = true, value_name = "CMD")]
    test_cmd: Option<String>,
    /// Take the results from the reports that the command writes here; may be repeated
    #[arg(long, global = true, value_name = "GLOB")]
    results: Vec<String>,
    /// Stop the tests after this long
    #[arg(long, global = true, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

#[derive(Args, Default)]
pub(crate) struct OutputArguments {
    /// What standard output holds
    #[arg(long, global = true, value_enum, default_value_t)]
    pub(crate) format: Format,
    /// Also write json, junit, trx, markdown, github, cobertura, lcov or html to a file, or to - for standard output; may be repeated
    #[arg(long = "report", global = true, value_name = "FORMAT=PATH")]
    pub(crate) reports: Vec<Destination>,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
pub(crate) enum Format {
    /// Text
    #[default]
    Human,
    /// One document at the end
    Json,
    /// One event per line, as they happen
    Ndjson,
}

#[derive(Args)]
pub(crate) struct LoopArguments {
    #[command(subcommand)]
    pub(crate) action: Option<LoopAction>,
    /// The project's folder [default: .]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) project_dir: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) tests: TestArguments,
    /// Stop at this many red cycles [default: 10]
    #[arg(long, global = true, value_name = "N", value_parser = count)]
    pub(crate) max_cycles: Option<NonZeroU32>,
    /// Stop at this many equal failures in a row [default: 3]
    #[arg(long, global = true, value_name = "N", value_parser = count)]
    pub(crate) stuck_threshold: Option<NonZeroU32>,
    /// Show this many of the last lines of output [default: 100]
    #[arg(long, global = true, value_name = "N")]
    pub(crate) tail_lines: Option<usize>,
    /// Keep the state here [default: in git's own folder]
    #[arg(long, global = true, value_name = "PATH")]
    pub(crate) state_file: Option<PathBuf>,
    /// Forget the state first, and so begin a new loop
    #[arg(long)]
    pub(crate) reset: bool,
    /// Exit with 0 for GREEN, 1 CONTINUE, 3 SETUP_ERROR, 5 STUCK and 6 CAP_REACHED
    #[arg(long, global = true)]
    pub(crate) exit_code: bool,
    /// Run a cycle whenever a file changes
    #[arg(long, conflicts_with = "fix_cmd")]
    pub(crate) watch: bool,
    /// Run the whole loop, and give each red report to this bash line on its standard input
    #[arg(long, value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) fix_cmd: Option<String>,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
}

#[derive(Subcommand)]
pub(crate) enum LoopAction {
    /// Show the closing report of the latest loop
    Status,
    /// Approve the changes made so far to its red tests
    Accept,
    /// Run a cycle as a Stop hook of Claude Code
    Hook,
}

impl Command {
    /// Ends the program if a `--report` asks for what the command cannot give.
    pub(crate) fn check_reports(&self) {
        let (output, has_tests, has_coverage) = match self {
            Self::Explore(_) | Self::Generate(_) => return,
            Self::Run(it) => (&it.output, true, it.suite.coverage),
            Self::Loop(it) => (&it.output, true, false),
            Self::Dotnet(DotnetCommand::Run { shared, suite }) => {
                (&shared.output, true, suite.coverage)
            }
            Self::Dotnet(it) => {
                (&it.shared().output, matches!(it, DotnetCommand::Debug { .. }), false)
            }
            Self::Par(ParCommand::Test { shared, suite, .. }) => {
                (&shared.output, true, suite.coverage)
            }
            Self::Par(it) => (&it.shared().output, false, false),
            Self::Report(it) => (&it.output, true, !it.coverage.is_empty()),
            Self::Coverage(it) => (&it.output, false, true),
        };
        let is_free = output.format == Format::Human && !matches!(self, Self::Loop(_));
        if output.reports.len() - output.files().count() > usize::from(is_free) {
            usage_error("standard output can hold only one format; give --report a file");
        } else if !has_coverage && output.reports.iter().any(|it| it.format.needs_coverage()) {
            usage_error(
                "cobertura and lcov hold coverage; add --coverage, or use `testrig coverage`",
            );
        } else if !has_tests && output.reports.iter().any(|it| it.format.needs_tests()) {
            usage_error("junit and trx hold results; use `testrig report`");
        }
    }
}

pub(crate) fn usage_error(message: impl std::fmt::Display) -> ! {
    Arguments::command().error(clap::error::ErrorKind::InvalidValue, message).exit()
}

impl OutputArguments {
    pub(crate) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.reports.iter().filter_map(|report| report.path.as_ref())
    }
}

impl TestArguments {
    pub(crate) fn runner(&self, project: &Path) -> CommandRunner {
        let command = self.test_cmd.as_deref().unwrap_or_default();
        let mut runner = CommandRunner::new(project).command(command).results(&self.results);
        if par_test::ParRunner::marker(project).is_some() {
            let mut options = par_test::Options::default();
            options.base_folder = Some(project.into());
            runner = runner.or_else("Par.toml", par_test::ParRunner::new(project).options(options));
        }
        if let Some(marker) = command.is_empty().then(|| mtp_client::marker(project)).flatten() {
            let mut options = mtp_client::Options::default();
            options.base_folder = Some(project.into());
            let marker = marker.strip_prefix(project).unwrap_or(&marker).display().to_string();
            runner = runner.or_else(marker, mtp_client::Client::new([project]).options(options));
        }
        runner
    }

    pub(crate) fn request(&self, cancel: &Cancel) -> RunRequest {
        let mut request = RunRequest::default();
        request.pattern.clone_from(&self.pattern);
        request.timeout = self.timeout;
        request.cancel = cancel.clone();
        request
    }
}

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a number of seconds above 0")
}

fn count(text: &str) -> Result<NonZeroU32, &'static str> {
    text.parse().map_err(|_| "expected a whole number from 1")
}

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100")
}
