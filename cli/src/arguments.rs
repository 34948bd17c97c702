//! The command line.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use tdd_loop::CommandRunner;
use testrig_model::{Cancel, RunRequest};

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
}

#[derive(Args)]
pub(crate) struct RunArguments {
    /// The project's folder
    #[arg(default_value = ".")]
    pub(crate) path: PathBuf,
    #[command(flatten)]
    pub(crate) tests: TestArguments,
    /// Run again whenever a file changes
    #[arg(long)]
    pub(crate) watch: bool,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
}

#[derive(Args)]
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

#[derive(Args)]
pub(crate) struct OutputArguments {
    /// What standard output holds
    #[arg(long, global = true, value_enum, default_value_t)]
    pub(crate) format: Format,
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

impl TestArguments {
    pub(crate) fn runner(&self, project: &Path) -> CommandRunner {
        CommandRunner::new(project)
            .command(self.test_cmd.as_deref().unwrap_or_default())
            .results(&self.results)
    }

    pub(crate) fn request(&self, cancel: &Cancel) -> RunRequest {
        let mut request = RunRequest::default();
        request.pattern.clone_from(&self.pattern);
        request.timeout = self.timeout;
        request.cancel = cancel.clone();
        request
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a number of seconds above 0")
}

fn count(text: &str) -> Result<NonZeroU32, &'static str> {
    text.parse().map_err(|_| "expected a whole number from 1")
}
