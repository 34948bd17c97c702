//! `testrig report`, and the wiring that it shares with `testrig coverage`.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::Args;
use testrig_model::Cancel;
use testrig_render::Report;
use testrig_workflow::{Keep, Merge, MergeRequest};

use crate::arguments::{Format, OutputArguments, usage_error};
use crate::coverage::MergeArguments;
use crate::output::Output;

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
    request.keep = if output.reports.iter().any(|report| report.format.lists_every_test()) {
        Keep::All
    } else if output.format != Format::Human || slowest > 0 {
        Keep::Summary { slowest }
    } else {
        Keep::Failures
    };
    merge(request, output, slowest)
}

pub(crate) fn merge(request: MergeRequest, arguments: &OutputArguments, slowest: usize) -> u8 {
    let has_tests = !request.tests.is_empty();
    let mut merge = Merge::find(request);
    let mut reports = arguments.reports.clone();
    reports.retain(|report| report.path.as_ref().is_none_or(|path| merge.make_way_for(path)));
    if !merge.has_coverage() && reports.iter().any(|report| report.format.needs_coverage()) {
        usage_error("cobertura and lcov hold coverage, and the inputs have none; add --coverage");
    }
    for report in reports.iter_mut().filter(|report| report.format.can_be_read()) {
        report.merged_from = Some(merge.merged_from(report.path.as_deref()));
    }
    let has_stream = arguments.format == Format::Json
        || reports.iter().any(|report| report.path.is_none() && report.format.can_be_read());
    let merged_from = has_stream.then(|| merge.merged_from(None));

    let arguments = OutputArguments { format: arguments.format, reports };
    let mut output = Output::new(&arguments, &Cancel::default());
    let merged = merge.read(&mut |event| output.stream(event));

    let mut report = match &merged.coverage {
        Some(judged) if !has_tests => Report::of_coverage(&judged.coverage, &merged.run),
        _ => Report::of_tests(&merged.run),
    };
    if let Some(judged) = &merged.coverage {
        report.coverage = Some(&judged.coverage);
        report.changed_coverage = judged.changed.as_ref();
        report.coverage_changes = judged.changes.as_ref();
    }
    report.changes = merged.changes.as_ref();
    report.project_totals = Some(&merged.projects);
    report.merged_from = merged_from.as_ref();
    report.slowest = slowest;
    output.finish(&report)
}
