//! `testrig report`.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Args;
use testrig_workflow::Keep;

use crate::arguments::{Format, OutputArguments};
use crate::coverage::MergeArguments;
use crate::merge::merge;

#[derive(Args)]
pub(crate) struct ReportArguments {
    /// Files, folders, globs, or - for standard input
    #[arg(required = std::io::stdin().is_terminal(), default_value = "-", hide_default_value = true)]
    pub(crate) paths: Vec<PathBuf>,
    /// List the slowest tests [default: 10]
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "10")]
    pub(crate) slowest: Option<usize>,
    /// Add the coverage in these reports; may be repeated
    #[arg(long, value_name = "PATH")]
    pub(crate) coverage: Vec<PathBuf>,
    #[command(flatten)]
    pub(crate) merge: MergeArguments,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
}

pub(crate) fn run(arguments: &ReportArguments) -> u8 {
    let output = &arguments.output;
    let slowest = arguments.slowest.unwrap_or(0);
    let mut request = arguments.merge.request();
    request.tests.clone_from(&arguments.paths);
    request.coverage.clone_from(&arguments.coverage);
    // Memory follows what the outputs need: a summary keeps only the failures.
    request.keep = if output.reports.iter().any(|report| report.format.lists_every_test()) {
        Keep::All
    } else if output.format != Format::Human || slowest > 0 {
        Keep::Summary { slowest }
    } else {
        Keep::Failures
    };
    merge(request, output, slowest)
}
