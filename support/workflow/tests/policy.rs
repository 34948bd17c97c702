//! Retries, early stops and shards, around a runner whose results are scripted.
#![allow(clippy::unwrap_used)]

use std::fs::File;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use testrig_model::Outcome::{Failed, Passed, Skipped};
use testrig_model::{
    Event, EventSink, FileCoverage, LineCoverage, ListedTest, Outcome, Reason, Run, RunRequest,
    Runner, Shard, Status,
};
use testrig_render::{Format, Report};
use testrig_workflow::Policy;
use trx_reader::files::Reports;

/// One data row: its test, its outcome in each run, and the line and branch that it covers.
type Row = (u8, Vec<Outcome>, u32, usize);

struct Scripted {
    rows: Vec<Row>,
    runs: AtomicUsize,
}

impl Runner for Scripted {
    fn can_select(&self) -> bool {
        true
    }

    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        let run = self.runs.fetch_add(1, Ordering::Relaxed);
        for (row, (name, outcomes, line, branch)) in self.rows.iter().enumerate() {
            let mut test = ListedTest::new(["suite"], name.to_string());
            test.case = Some(format!("({row})"));
            if request.selection.may_hold(&test) && request.cancel.reason().is_none() {
                let mut result = test.into_result(outcomes[run.min(outcomes.len() - 1)]);
                result.duration = Some(Duration::from_millis(u64::from(*line) * 100));
                events.emit(result.into());
                let line =
                    LineCoverage::new(*line, 1).with_each_branch((0..4).map(|it| it == *branch));
                events.emit(Event::FileCovered(FileCoverage::new("a.cs", vec![line])));
            }
        }
    }
}

fn run(rows: &[Row], policy: Policy, shard: Option<Shard>) -> Run {
    let (mut run, mut request) = (Run::default(), RunRequest::default());
    (run.coverage, request.selection.shard) = (Some(Default::default()), shard);
    policy.run(&Scripted { rows: rows.to_vec(), runs: AtomicUsize::new(0) }, &request, &mut run);
    run.sort();
    run
}

fn rows(outcomes: &[&[Outcome]]) -> Vec<Row> {
    (0..).zip(outcomes).map(|(name, outcomes)| (name, outcomes.to_vec(), 1, 0)).collect()
}

#[test]
fn only_a_pass_ends_the_retries() {
    let mut policy = Policy::default();
    policy.retries = 2;
    let script: [&[_]; 4] = [
        &[Passed, Failed],
        &[Failed, Failed, Passed],
        &[Failed, Skipped],
        &[Failed, Failed, Failed, Passed],
    ];
    let tests = run(&rows(&script), policy, None).tests;
    let ends: Vec<_> = tests.iter().map(|it| (it.outcome, it.reason, it.attempts.len())).collect();
    assert_eq!(
        ends,
        [(Passed, None, 0), (Passed, Some(Reason::Flaky), 2), (Failed, None, 0), (Failed, None, 2)]
    );
}

#[test]
fn an_early_stop_is_a_failure_that_says_so() {
    let mut policy = Policy::default();
    policy.fail_fast = true;
    let run = run(&rows(&[&[Passed], &[Failed], &[Passed]]), policy, None);
    assert_eq!((run.status(), run.tests.len(), run.warnings.len()), (Status::Failed, 2, 1));
}

#[test]
fn a_test_stays_in_its_shard_from_release_to_release() {
    let part = |id| (1..=5).find(|&part| Shard::new(part, 5).unwrap().holds(id)).unwrap();
    assert_eq!(["T::N::C::Adds", "T::N::C::Subtracts", "p::Main::TestSum"].map(part), [3, 4, 5]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(8), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn merged_shards_are_one_run(
        rows in vec((0..12_u8, vec(select(&[Passed, Failed, Skipped]), 1), 1..5_u32, 0..4_usize), 1..30),
        count in 1..6_u32,
        known in proptest::option::of(0..30_usize),
    ) {
        let (whole, folder) = (run(&rows, Policy::default(), None), tempfile::tempdir().unwrap());
        for part in 1..=count {
            let mut shard = Shard::new(part, count).unwrap();
            if let Some(known) = known {
                shard = shard.balanced_by(&whole.tests[..known.min(whole.tests.len())]);
            }
            let mut file = File::create(folder.path().join(format!("{part}.json"))).unwrap();
            let run = run(&rows, Policy::default(), Some(shard));
            let mut report = Report::of_tests(&run);
            report.root = folder.path();
            Format::Json.write(&report, &mut file).unwrap();
        }
        let mut merged = Run::default();
        Reports::find([folder.path()]).read_tests(&mut merged);
        let coverage = Reports::find([folder.path()]).read_coverage(folder.path(), &mut merged);
        merged.sort();
        prop_assert_eq!(merged.problems, []);
        prop_assert_eq!((merged.tests, Some(coverage)), (whole.tests, whole.coverage));
    }
}
