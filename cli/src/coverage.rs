//! `testrig coverage`.

use std::path::Path;

use testrig_model::text::counted;
use testrig_model::{Cancel, Coverage, Event, Gates, Run};
use testrig_render::Report;
use testrig_workflow::ChangedLines;
use trx_reader::files::{PathFilter, Reports};

use crate::arguments::{CoverageArguments, usage_error};
use crate::output::Output;

pub(crate) fn run(arguments: &CoverageArguments) -> u8 {
    let filter = PathFilter::new(&arguments.include, &arguments.exclude)
        .unwrap_or_else(|error| usage_error(error));
    let mut output = Output::new(&arguments.output, &Cancel::default());
    let (root, mut run) = (Path::new("."), Run::default());
    let mut record = |event: Event| {
        output.stream(&event);
        run.record(event);
    };
    let mut coverage = Reports::find(&arguments.paths)
        .without(arguments.output.files())
        .read_coverage(root, &mut record);
    coverage.retain(|path| filter.keeps(path));

    let changes = arguments.diff.as_deref().map(|reference| ChangedLines::since(reference, root));
    let changes = changes
        .and_then(|changes| changes.map_err(|error| record(Event::Problem(error.into()))).ok());
    let changed = changes.as_ref().map(|changes| changes.coverage(&coverage));
    let unmeasured: Vec<&str> = changes
        .iter()
        .flat_map(|it| it.unmeasured(&coverage))
        .filter(|it| filter.keeps(it))
        .collect();
    if let Some(first) = unmeasured.first() {
        record(Event::warning(format!(
            "no coverage was measured for {}, such as {first}",
            counted(unmeasured.len(), "changed file")
        )));
    }

    let mut gates = Gates::default();
    (gates.lines, gates.branches) = (arguments.fail_under, arguments.fail_under_branches);
    let whole = coverage.summary();
    gates
        .check(&changed.as_ref().map_or(whole, Coverage::summary), &whole)
        .into_iter()
        .for_each(|it| record(it.into()));
    let mut report = Report::of_coverage(&coverage, &run);
    report.changed_coverage = changed.as_ref();
    output.finish(&report)
}
