//! The commands, and the arguments that several of them share.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use testrig_render::Destination;

use crate::coverage::CoverageArguments;
use crate::dotnet::DotnetCommand;
use crate::explore::ExploreArguments;
use crate::generate::GenerateCommand;
use crate::help;
use crate::par::ParCommand;
use crate::report::ReportArguments;
use crate::run::{ListArguments, RunArguments};
use crate::test_loop::LoopArguments;

/// Runs a project's tests, reads their reports, and says whether the work is done.
#[derive(Parser)]
#[command(name = "testrig", version, args_override_self = true, after_help = help::TESTRIG)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub(crate) command: Command,
    /// Show on standard error how testrig decides; twice shows more
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub(crate) verbose: u8,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Run the tests of every project, once
    #[command(
        after_help = help::RUN
    )]
    Run(RunArguments),
    /// List the tests, or the projects, without running any
    #[command(after_help = help::LIST)]
    List(ListArguments),
    /// Run one cycle of a test-fix loop, and give its verdict
    #[command(
        after_help = help::LOOP
    )]
    Loop(LoopArguments),
    /// List, run, debug and cover .NET tests
    #[command(subcommand, visible_alias = "mtp", after_help = help::DOTNET)]
    Dotnet(DotnetCommand),
    /// Check, test and run a Par package
    #[command(subcommand, after_help = help::PAR)]
    Par(ParCommand),
    /// Merge, convert and gate test reports: TRX, JUnit, NUnit, xUnit, CTRF and JSON
    #[command(
        visible_alias = "trx",
        after_help = help::REPORT
    )]
    Report(ReportArguments),
    /// Merge, convert and gate coverage: Cobertura, LCOV, JaCoCo, Go, OpenCover, Clover and JSON
    #[command(
        visible_alias = "cobertura",
        after_help = help::COVERAGE
    )]
    Coverage(CoverageArguments),
    /// Browse and run tests in the terminal
    #[command(after_help = help::EXPLORE)]
    Explore(ExploreArguments),
    /// Write shell completions, man pages or JSON Schemas
    #[command(subcommand, after_help = help::GENERATE)]
    Generate(GenerateCommand),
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

impl Command {
    /// Ends the program if a `--report` asks for what the command cannot give.
    pub(crate) fn check_reports(&self) {
        let (output, has_tests, has_coverage) = match self {
            Self::Explore(_) | Self::Generate(_) => return,
            Self::Run(run) => (&run.shared.output, true, run.suite.collects_coverage()),
            Self::List(list) => (&list.shared.output, false, false),
            Self::Loop(it) => (&it.output, true, false),
            Self::Dotnet(DotnetCommand::Run { shared, suite, .. }) => {
                (&shared.output, true, suite.collects_coverage())
            }
            Self::Dotnet(it) => {
                (&it.shared().output, matches!(it, DotnetCommand::Debug { .. }), false)
            }
            Self::Par(ParCommand::Test { shared, suite, .. }) => {
                (&shared.output, true, suite.collects_coverage())
            }
            Self::Par(ParCommand::List(shared) | ParCommand::Check(shared)) => {
                (&shared.output, false, false)
            }
            Self::Par(ParCommand::Run(_)) => return,
            // Whether it has coverage is known only once its inputs are found.
            Self::Report(it) => (&it.output, true, true),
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

pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.filter(|limit| !limit.is_zero()).ok_or("expected a number of seconds above 0")
}
