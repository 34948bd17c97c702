//! What `testrig report` and `testrig coverage` share: wiring a merge to the output.

use testrig_model::Cancel;
use testrig_render::Report;
use testrig_workflow::{Merge, MergeRequest};

use crate::arguments::{Format, OutputArguments, usage_error};
use crate::output::Output;

pub(crate) fn merge(request: MergeRequest, arguments: &OutputArguments, slowest: usize) -> u8 {
    let has_tests = !request.tests.is_empty();
    let mut merge = Merge::find(request);
    let mut reports = arguments.reports.clone();
    // An output that would overwrite an input is dropped, and the merge says so as a problem.
    reports.retain(|report| report.path.as_ref().is_none_or(|path| merge.make_way_for(path)));
    if !merge.has_coverage() && reports.iter().any(|report| report.format.needs_coverage()) {
        usage_error("cobertura and lcov hold coverage, and the inputs have none; add --coverage");
    }
    // What can be read again records its inputs, so that a later merge does not count both.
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
