//! `testrig report`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;
use testrig_model::{Cancel, Changes, Event, Outcome, Reason, Run};
use testrig_render::Report;
use trx_reader::files::Reports;

use crate::arguments::{Format, OutputArguments};
use crate::output::Output;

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

pub(crate) fn run(arguments: &ReportArguments) -> u8 {
    let mut output = Output::new(&arguments.output, &Cancel::default());
    let find = |paths: &[PathBuf]| Reports::find(paths).without(arguments.output.files());
    let baseline = (!arguments.baseline.is_empty()).then(|| {
        let mut baseline = Run::default();
        Reports::find(&arguments.baseline).read_tests(&mut baseline);
        baseline
    });

    // A summary needs only the results that it shows, which keeps memory small for any report.
    let keeps_all =
        !arguments.output.reports.is_empty() || baseline.is_some() || arguments.slowest.is_some();
    let mut run = Run::default();
    let mut record = |event: Event| {
        output.stream(&event);
        match event {
            Event::TestFinished(test)
                if !keeps_all
                    && test.outcome != Outcome::Failed
                    && test.reason != Some(Reason::Flaky) =>
            {
                run.unlisted.count(test.outcome);
            }
            event => run.record(event),
        }
    };
    let mut unlisted = None;
    match keeps_all || arguments.output.format != Format::Human {
        true => find(&arguments.paths).read_tests(&mut record),
        false => unlisted = Some(find(&arguments.paths).read_failures(&mut record)),
    }
    let coverage = (!arguments.coverage.is_empty())
        .then(|| find(&arguments.coverage).read_coverage(Path::new("."), &mut record));
    // That the earlier run failed is no failure of this one; that it cannot be read is.
    let unreadable = baseline
        .iter()
        .flat_map(|it| &it.problems)
        .filter(|it| it.kind.status() == testrig_model::Status::Broken);
    unreadable.for_each(|problem| record(problem.clone().into()));
    run.unlisted = unlisted.unwrap_or(run.unlisted);

    let changes = baseline.map(|baseline| Changes::between(&baseline, &run));
    let mut report = Report::of_tests(&run);
    (report.coverage, report.changes) = (coverage.as_ref(), changes.as_ref());
    report.slowest = arguments.slowest.unwrap_or(0);
    output.finish(&report)
}
