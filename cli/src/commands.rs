//! The commands, as clap parses them, and the check of `--report` that needs to know the command.

use clap::{Parser, Subcommand};

use crate::arguments::{Format, OutputArguments, usage_error};
use crate::coverage::CoverageArguments;
use crate::dotnet::DotnetCommand;
use crate::explore::ExploreArguments;
use crate::generate::GenerateCommand;
use crate::guard::GuardArguments;
use crate::help;
use crate::loop_arguments::{LoopAction, LoopArguments};
use crate::lsp::LspArguments;
use crate::par::ParCommand;
use crate::report::ReportArguments;
use crate::run::{ListArguments, RunArguments};
use crate::suite::SuiteArguments;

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
    #[command(after_help = help::RUN)]
    Run(RunArguments),
    /// List the tests, or the projects, without running any
    #[command(after_help = help::LIST)]
    List(ListArguments),
    /// Run one cycle of a test-fix loop, and give its verdict
    #[command(after_help = help::LOOP)]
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
    #[command(visible_alias = "trx", after_help = help::REPORT)]
    Report(ReportArguments),
    /// Merge, convert and gate coverage: Cobertura, LCOV, JaCoCo, Go, OpenCover, Clover and JSON
    #[command(visible_alias = "cobertura", after_help = help::COVERAGE)]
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

/// What a command has for `--report` to write.
#[derive(Clone, Copy, PartialEq)]
enum Content {
    /// A listing, or the outcome of a check.
    NoResults,
    Results,
    Coverage,
    ResultsAndCoverage,
    /// The guard's findings.
    Notes,
}

impl Content {
    fn of_run(suite: &SuiteArguments) -> Self {
        if suite.collects_coverage() { Self::ResultsAndCoverage } else { Self::Results }
    }
}

impl Command {
    /// Ends the program if a `--report` asks for what the command cannot give.
    pub(crate) fn check_reports(&self) {
        let Some((output, content)) = self.output() else { return };
        let has_results = matches!(content, Content::Results | Content::ResultsAndCoverage);
        let has_coverage = matches!(content, Content::Coverage | Content::ResultsAndCoverage);
        let formats = || output.reports.iter().map(|report| report.format);
        // A report can take the place of the text for people, but not that of the loop's verdict.
        let is_stdout_free = output.format == Format::Human && !matches!(self, Self::Loop(_));
        let on_stdout = output.reports.iter().filter(|report| report.path.is_none()).count();

        if content == Content::Notes && formats().any(|format| !format.holds_notes()) {
            usage_error("`testrig guard` writes markdown and github; for JSON, use --format json");
        }
        if on_stdout > usize::from(is_stdout_free) {
            usage_error("standard output can hold only one format; give --report a file");
        }
        if !has_coverage && formats().any(|format| format.needs_coverage()) {
            usage_error(
                "cobertura and lcov hold coverage; add --coverage, or use `testrig coverage`",
            );
        }
        if !has_results && formats().any(|format| format.needs_tests()) {
            usage_error("junit and trx hold results; use `testrig report`");
        }
    }

    /// `None` for a command that writes no report.
    fn output(&self) -> Option<(&OutputArguments, Content)> {
        Some(match self {
            Self::Explore(_) | Self::Lsp(_) | Self::Generate(_) => return None,
            Self::Run(run) => (&run.shared.output, Content::of_run(&run.suite)),
            Self::List(list) => (&list.shared.output, Content::NoResults),
            // It inherits the flag, but a usage error would keep its agent from stopping.
            Self::Loop(LoopArguments { action: Some(LoopAction::Hook { .. }), .. }) => return None,
            Self::Loop(command) => (&command.output, Content::Results),
            Self::Guard(guard) => (&guard.output, Content::Notes),
            Self::Dotnet(DotnetCommand::Run { shared, suite, .. }) => {
                (&shared.output, Content::of_run(suite))
            }
            Self::Dotnet(command @ DotnetCommand::Debug { .. }) => {
                (&command.shared().output, Content::Results)
            }
            Self::Dotnet(command) => (&command.shared().output, Content::NoResults),
            Self::Par(ParCommand::Test { shared, suite, .. }) => {
                (&shared.output, Content::of_run(suite))
            }
            Self::Par(ParCommand::List(shared) | ParCommand::Check(shared)) => {
                (&shared.output, Content::NoResults)
            }
            Self::Par(ParCommand::Run(_)) => return None,
            // Whether it has coverage is known only once its inputs are found.
            Self::Report(command) => (&command.output, Content::ResultsAndCoverage),
            Self::Coverage(command) => (&command.output, Content::Coverage),
        })
    }
}
