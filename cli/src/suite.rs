//! What `run`, `list`, `dotnet` and `par` have in common: the flags that select tests and shape a
//! run, and the two calls, [`list`] and [`run`], that take an orchestrator to an exit code.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use testrig_model::{Cancel, CancelReason, Event, Problem, Run, RunRequest, Runner, Shard};
use testrig_render::Report;
use testrig_workflow::{CoverageRules, Orchestrator, Policy, Series};

use crate::arguments::{Format, seconds};
use crate::coverage::percent;
use crate::output::Output;

pub(crate) const WAITING: &str = "Waiting for changes. Ctrl-C ends the watch.";

/// For the commands of one kind of project.
#[derive(Args)]
pub(crate) struct SelectionArguments {
    #[command(flatten)]
    choice: ChoiceArguments,
    /// Stop each test process (in Par, each test) after this long
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

#[derive(Args)]
pub(crate) struct ChoiceArguments {
    /// Only the tests with this text in their name, or that match this expression of `dotnet test`; may be repeated
    #[arg(long = "filter", value_name = "TEXT", allow_hyphen_values = true)]
    filters: Vec<String>,
    /// Only the test with this id; may be repeated
    #[arg(long = "id", value_name = "ID", allow_hyphen_values = true)]
    ids: Vec<String>,
    /// Only the tests with this category; may be repeated
    #[arg(long = "category", value_name = "NAME")]
    categories: Vec<String>,
    /// How many projects, modules or tests run at once [default: the number of processors]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroUsize>,
}

#[derive(Args)]
#[command(next_help_heading = "Workflow")]
pub(crate) struct SuiteArguments {
    /// Run again whenever a file changes
    #[arg(long)]
    watch: bool,
    /// Only what the changes since the branch left this git commit can affect [default: HEAD]
    #[arg(long, value_name = "REF", num_args = 0..=1, default_missing_value = "HEAD")]
    changed: Option<String>,
    /// Stop at the first failure
    #[arg(long, conflicts_with = "retries")]
    fail_fast: bool,
    /// Name each test that takes longer, also while it still runs
    #[arg(long, value_name = "SECONDS", value_parser = seconds, default_value = "60")]
    slow_after: Duration,
    /// Collect coverage
    #[arg(long)]
    coverage: bool,
    /// Collect coverage, and fail if less of the lines is covered
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_under: Option<f64>,
    /// Collect coverage, and fail if less of the branches is covered
    #[arg(long, value_name = "PERCENT", value_parser = percent)]
    fail_under_branches: Option<f64>,
    /// Show what the tests that pass print, too
    #[arg(long)]
    show_output: bool,
    /// Only the tests that have failed and not passed since
    #[arg(long)]
    failed: bool,
    /// Run a failed test again up to this often; one that then passes is flaky
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100))]
    retries: Option<u32>,
    /// Only the Kth of N parts of the tests
    #[arg(long, value_name = "K/N", value_parser = shard)]
    partition: Option<Shard>,
    /// Make the parts take equally long, going by these earlier reports; may be repeated
    #[arg(long, value_name = "PATH", requires = "partition")]
    balance_by: Vec<PathBuf>,
}

fn shard(text: &str) -> Result<Shard, String> {
    let parse = |(index, count): (&str, &str)| Shard::new(index.parse().ok()?, count.parse().ok()?);
    text.split_once('/')
        .and_then(parse)
        .ok_or(format!("expected K/N, with K from 1 to N and N at most {}", Shard::MAX_COUNT))
}

impl SelectionArguments {
    pub(crate) fn request(&self, cancel: &Cancel) -> RunRequest {
        let mut request = RunRequest::default();
        self.choice.apply(&mut request);
        request.timeout = self.timeout;
        request.cancel = cancel.clone();
        request
    }
}

impl ChoiceArguments {
    pub(crate) fn apply(&self, request: &mut RunRequest) {
        for text in self.filters.iter().filter(|text| !text.is_empty()) {
            request.selection.matching.push(text.clone());
        }
        request.selection.ids.extend(self.ids.iter().cloned());
        request.selection.categories.clone_from(&self.categories);
        request.jobs = self.jobs;
    }
}

impl SuiteArguments {
    fn shard(&self) -> Result<Option<Shard>, Problem> {
        let Some(shard) = self.partition.clone() else { return Ok(None) };
        testrig_workflow::balance(shard, &self.balance_by).map(Some)
    }

    fn rules(&self) -> CoverageRules {
        let mut rules = CoverageRules::default();
        rules.gates.lines = self.fail_under;
        rules.gates.branches = self.fail_under_branches;
        rules
    }

    pub(crate) fn collects_coverage(&self) -> bool {
        self.coverage || self.rules().has_gate()
    }

    fn policy(&self) -> Policy {
        let mut policy = Policy::default();
        policy.retries = self.retries.unwrap_or(0);
        policy.fail_fast = self.fail_fast;
        policy.slow_after = Some(self.slow_after);
        policy
    }
}

pub(crate) fn list(orchestrator: &Orchestrator, request: &RunRequest, output: &mut Output) -> u8 {
    let mut request = request.clone();
    if output.format == Format::Ndjson {
        request.ranges_from = Some(output.root.clone().unwrap_or_default());
    }
    let mut run = Run::default();
    output.begin_run();
    orchestrator.list(&request, &mut |event: Event| {
        if !matches!(event, Event::RunStarted(_) | Event::ProjectStarted { .. }) {
            output.show(&event);
        }
        run.record(event);
    });
    run.sort();
    output.finish(&Report::of_listing(&run))
}

pub(crate) fn run(
    orchestrator: Orchestrator,
    mut request: RunRequest,
    flags: &SuiteArguments,
    output: &mut Output,
) -> u8 {
    request.coverage = flags.collects_coverage();
    request.keep_output = flags.show_output;
    request.stream_output = flags.show_output && output.format == Format::Ndjson;
    request.selection.shard = match flags.shard() {
        Ok(shard) => shard,
        Err(problem) => return output.fail(problem),
    };
    let orchestrator = orchestrator.policy(flags.policy()).remember_failures();
    let mut series = Series::new(&orchestrator)
        .only_failed(flags.failed)
        .changed_since(flags.changed.clone())
        .gated_by(flags.rules());

    // Under --watch each run has a flag of its own, and this one ends the watch.
    let outer = request.cancel.clone();
    let mut code = 0;
    let mut once = |cancel: &Cancel, changed: &[PathBuf]| {
        request.cancel = cancel.clone();
        output.begin_run();
        let run = series.run(&request, changed, &mut |event| output.show(&event));
        // This is the exit code, unless `exit_code` below finds that something was not written.
        code = run.status().exit_code();
        // A run that a later save cut short has no result worth showing.
        if cancel.reason() != Some(CancelReason::Superseded) {
            let mut report = Report::of_tests(&run);
            report.shows_output = flags.show_output;
            output.finish(&report);
        }
        if flags.watch && cancel.reason().is_none() {
            output.progress.say(WAITING);
        }
    };
    let watched = || [orchestrator.paths(), &orchestrator.inputs()].concat();
    if !flags.watch {
        once(&outer, &[]);
    } else if let Err(error) = testrig_workflow::watch(&watched, &outer, once) {
        code = output.fail(error.into());
    }
    output.exit_code(code)
}
