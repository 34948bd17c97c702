//! The commands.

use clap::{Parser, Subcommand};

use crate::arguments::{Format, usage_error};
use crate::coverage::CoverageArguments;
use crate::dotnet::DotnetCommand;
use crate::explore::ExploreArguments;
use crate::generate::GenerateCommand;
use crate::guard::GuardArguments;
use crate::help;
use crate::lsp::LspArguments;
use crate::par::ParCommand;
use crate::report::ReportArguments;
use crate::run::{ListArguments, RunArguments};
use crate::test_loop::{LoopAction, LoopArguments};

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
    /// List the tests that a branch deleted, skipped, weakened or changed, without running any
    #[command(after_help = help::GUARD)]
    Guard(GuardArguments),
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
    /// Serve tests to an editor, by the Language Server Protocol
    #[command(after_help = help::LSP)]
    Lsp(LspArguments),
    /// Write shell completions, man pages or JSON Schemas
    #[command(subcommand, after_help = help::GENERATE)]
    Generate(GenerateCommand),
}

impl Command {
    /// Ends the program if a `--report` asks for what the command cannot give.
    pub(crate) fn check_reports(&self) {
        let (output, has_tests, has_coverage) = match self {
            Self::Explore(_) | Self::Lsp(_) | Self::Generate(_) => return,
            Self::Run(run) => (&run.shared.output, true, run.suite.collects_coverage()),
            Self::List(list) => (&list.shared.output, false, false),
            // It writes no report, and a usage error would keep its agent from stopping.
            Self::Loop(LoopArguments { action: Some(LoopAction::Hook { .. }), .. }) => return,
            Self::Guard(guard)
                if guard.output.reports.iter().any(|it| !it.format.holds_notes()) =>
            {
                usage_error(
                    "`testrig guard` writes markdown and github; for JSON, use --format json",
                )
            }
            Self::Guard(guard) => (&guard.output, false, false),
            Self::Loop(command) => (&command.output, true, false),
            Self::Dotnet(DotnetCommand::Run { shared, suite, .. }) => {
                (&shared.output, true, suite.collects_coverage())
            }
            Self::Dotnet(command) => {
                (&command.shared().output, matches!(command, DotnetCommand::Debug { .. }), false)
            }
            Self::Par(ParCommand::Test { shared, suite, .. }) => {
                (&shared.output, true, suite.collects_coverage())
            }
            Self::Par(ParCommand::List(shared) | ParCommand::Check(shared)) => {
                (&shared.output, false, false)
            }
            Self::Par(ParCommand::Run(_)) => return,
            // Whether it has coverage is known only once its inputs are found.
            Self::Report(command) => (&command.output, true, true),
            Self::Coverage(command) => (&command.output, false, true),
        };
        let is_free = output.format == Format::Human && !matches!(self, Self::Loop(_));
        if output.reports.len() - output.files().count() > usize::from(is_free) {
            usage_error("standard output can hold only one format; give --report a file");
        } else if !has_coverage
            && output.reports.iter().any(|report| report.format.needs_coverage())
        {
            usage_error(
                "cobertura and lcov hold coverage; add --coverage, or use `testrig coverage`",
            );
        } else if !has_tests && output.reports.iter().any(|report| report.format.needs_tests()) {
            usage_error("junit and trx hold results; use `testrig report`");
        }
    }
}
