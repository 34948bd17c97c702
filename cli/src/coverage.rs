//! `testrig coverage`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use clap::Args;
use testrig_model::{Cancel, Coverage, Event, Gates, Run};
use testrig_render::Report;
use testrig_workflow::ChangedLines;
use trx_reader::files::{PathFilter, Reports};

use crate::arguments::{OutputArguments, usage_error};
use crate::output::Output;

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

fn percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number.filter(|number| (0.0..=100.0).contains(number)).ok_or("expected a number from 0 to 100")
}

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
    changes
        .iter()
        .filter_map(|it| it.warning(&coverage, |path| filter.keeps(path)))
        .for_each(&mut record);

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
