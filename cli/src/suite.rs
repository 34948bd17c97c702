//! What the commands that select, list and run tests have in common.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use testrig_model::{Cancel, Event, Run, RunRequest, Runner};
use testrig_render::Report;

use crate::arguments::seconds;
use crate::output::Output;

#[derive(Args)]
pub(crate) struct SelectionArguments {
    /// Only the tests with this text in their full name
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    filter: Option<String>,
    /// Only the test with this id; may be repeated
    #[arg(long = "id", value_name = "ID", allow_hyphen_values = true)]
    ids: Vec<String>,
    /// Only the tests with this category; may be repeated
    #[arg(long = "category", value_name = "NAME")]
    categories: Vec<String>,
    /// Stop each test process after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
    /// How many run at once [default: the number of processors]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Args)]
pub(crate) struct SuiteArguments {
    /// Collect coverage
    #[arg(long)]
    pub(crate) coverage: bool,
}

impl SelectionArguments {
    pub(crate) fn request(&self, cancel: &Cancel) -> RunRequest {
        let mut request = RunRequest::default();
        request.selection.filter = self.filter.clone().filter(|text| !text.is_empty());
        request.selection.ids.extend(self.ids.iter().cloned());
        request.selection.categories.clone_from(&self.categories);
        (request.timeout, request.jobs, request.cancel) = (self.timeout, self.jobs, cancel.clone());
        request
    }
}

pub(crate) fn list(runner: &dyn Runner, request: &RunRequest, output: &mut Output) -> u8 {
    let mut run = Run::default();
    runner.list(request, &mut |event: Event| {
        if !matches!(event, Event::RunStarted(_)) {
            output.show(&event);
        }
        run.record(event);
    });
    run.sort();
    output.finish(&Report::of_listing(&run))
}

pub(crate) fn run(
    runner: &dyn Runner,
    _roots: &[PathBuf],
    mut request: RunRequest,
    suite: &SuiteArguments,
    output: &mut Output,
) -> u8 {
    request.coverage = suite.coverage;
    let mut run = Run::default();
    runner.run(&request, &mut |event: Event| {
        output.show(&event);
        run.record(event);
    });
    run.sort();
    output.finish(&Report::of_tests(&run))
}
