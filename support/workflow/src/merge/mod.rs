//! Merges reports that other programs wrote into one run with its coverage, compared and gated.
//!
//! [`Merge::find`] looks for the reports, [`Merge::make_way_for`] checks each file that will be
//! written, and [`Merge::read`] does the rest.

mod collector;
mod rules;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use testrig_model::{Changes, Event, EventSink, MergedFrom, Run, Summary};
use trx_reader::files::{Hints, PathMap, Reports, TestOptions};

use self::collector::Collector;
pub use self::collector::Keep;
pub use self::rules::{CoverageRules, JudgedCoverage};

/// What to merge. Each path is a file, a folder, a glob, or `-` for standard input.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct MergeRequest {
    /// Where the results are. The coverage among them counts too.
    pub tests: Vec<PathBuf>,
    /// Where more coverage is.
    pub coverage: Vec<PathBuf>,
    /// Where the reports of an earlier run are.
    pub baseline: Vec<PathBuf>,
    /// Where source files are, if not where the reports say.
    pub maps: Vec<PathMap>,
    /// What is asked of the coverage.
    pub rules: CoverageRules,
    /// Which results the merged run keeps.
    pub keep: Keep,
}

/// Reports that have been found, and not yet read.
#[derive(Debug)]
pub struct Merge {
    request: MergeRequest,
    reports: Reports,
    baseline: Option<Reports>,
    /// A problem for each output that would have replaced an input.
    refusals: Vec<Event>,
}

/// What a merge came to.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Merged {
    /// The results, and all problems and warnings.
    pub run: Run,
    /// All results, counted by project.
    pub projects: BTreeMap<Option<String>, Summary>,
    /// How the results differ from the baseline's.
    pub changes: Option<Changes>,
    /// The coverage, if there is any or it was asked for.
    pub coverage: Option<JudgedCoverage>,
}

/// The hints of `trx-reader` for users of the `testrig` command, with its commands and flags.
pub fn command_hints() -> Hints {
    let mut hints = Hints::default();
    hints.other_kind = "`testrig report` reads results, and `testrig coverage` coverage";
    hints.mismatched_shards = "give every shard the same count and the same --balance-by";
    hints
}

impl Merge {
    /// Finds the reports. Paths in the result will be from the current folder.
    pub fn find(request: MergeRequest) -> Self {
        let reports = if request.tests.is_empty() {
            Reports::find(&request.coverage)
        } else {
            Reports::find_both(&request.tests, &request.coverage)
        };
        let mut reports = reports.with_hints(command_hints());
        let mut baseline = None;
        if !request.baseline.is_empty() {
            let earlier = Reports::find(&request.baseline).with_hints(command_hints());
            let earlier = earlier.as_baseline();
            // A baseline may be kept among the results.
            reports = reports.without_those_of(&earlier);
            baseline = Some(earlier);
        }
        Self { request, reports, baseline, refusals: Vec::new() }
    }

    /// Whether the result will have coverage.
    pub fn has_coverage(&self) -> bool {
        let MergeRequest { coverage, rules, .. } = &self.request;
        self.reports.has_coverage()
            || !coverage.is_empty()
            || rules.has_gate()
            || rules.diff.is_some()
    }

    /// Says whether a file may be written at `output`. If an input is there, it may not, and the
    /// merge has a problem.
    pub fn make_way_for(&mut self, output: &Path) -> bool {
        let mut sets = std::iter::once(&mut self.reports).chain(&mut self.baseline);
        match sets.try_for_each(|reports| reports.make_way_for(output)) {
            Ok(()) => true,
            Err(problem) => {
                self.refusals.push(problem.into());
                false
            }
        }
    }

    /// What the report that is written to `output`, or to a stream, should record of its inputs.
    pub fn merged_from(&self, output: Option<&Path>) -> MergedFrom {
        self.reports.merged_from(output)
    }

    /// Reads the reports. `watch` is shown each event as it comes.
    pub fn read(mut self, watch: &mut dyn FnMut(&Event)) -> Merged {
        // A comparison needs every result.
        let keep = if self.baseline.is_some() { Keep::All } else { self.request.keep };
        let mut collector = Collector::new(keep, watch);
        let mut merged = Merged::default();
        let mut earlier = None;
        if !self.request.tests.is_empty() {
            let mut options = TestOptions::default();
            options.only_failures = keep == Keep::Failures;
            options.root = Some(".".into());
            options.maps.clone_from(&self.request.maps);
            // One project of several must still be known by its name in the other run.
            options.always_name_projects = self
                .baseline
                .as_ref()
                .is_some_and(|baseline| baseline.spans_projects() || self.reports.spans_projects());
            let tests = self.reports.merge_tests(&options, &mut collector);
            collector.count(tests.unlisted);
            merged.projects = tests.projects;
            earlier = self.earlier_run(&options, &mut collector);
        }
        if self.has_coverage() {
            merged.coverage = Some(self.read_coverage(&mut collector));
        }
        for refusal in self.refusals.drain(..) {
            collector.emit(refusal);
        }
        merged.run = collector.into_run();
        merged.changes = earlier.map(|earlier| Changes::between(&earlier, &merged.run));
        merged
    }

    /// The baseline's results. `None` if it has no report yet.
    fn earlier_run(&self, options: &TestOptions, events: &mut dyn EventSink) -> Option<Run> {
        let mut options = options.clone();
        options.only_failures = false;
        let mut earlier = Run::default();
        let read = self.baseline.as_ref()?.merge_tests(&options, &mut |event| match event {
            Event::TestFinished(_) => earlier.record(event),
            _ => events.emit(event),
        });
        (read.reports > 0).then_some(earlier)
    }

    fn read_coverage(&self, events: &mut dyn EventSink) -> JudgedCoverage {
        let MergeRequest { maps, rules, tests, .. } = &self.request;
        let root = Path::new(".");
        let measured = self.reports.merge_coverage(root, maps, events);
        // A baseline for results need not have coverage, unless a gate asks for it.
        let is_asked = tests.is_empty() || rules.gates.decrease.is_some();
        let baseline =
            self.baseline.as_ref().filter(|baseline| is_asked || baseline.has_coverage());
        let earlier = baseline.map(|baseline| baseline.merge_coverage(root, maps, events));
        let earlier = earlier.filter(|earlier| earlier.reports > 0).map(|earlier| earlier.coverage);
        rules.judge(measured, earlier, root, events)
    }
}
