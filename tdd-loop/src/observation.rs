//! What one cycle showed, reduced to what the verdict needs.
//!
//! It takes a [`Run`], and gives its state, the signature of its failures, and each test's outcomes
//! under a key that holds from run to run. The loop then adds what the guard found.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;
use std::sync::OnceLock;

use testrig_files::sha256;
use testrig_guard::TestKey;
use testrig_model::{NamedBy, Outcome, Problem, ProblemKind, Run, Status, Summary, TestResult};

use crate::caller::Caller;
use crate::fingerprint::Noise;
use crate::fingerprint::place::SourceLines;
use crate::{Review, Tampering};

/// What one run showed: the input to [`judge`](crate::judge).
#[derive(Clone, Debug)]
pub struct Observation {
    pub(crate) state: RunState,
    /// The command exited with 0, whatever its tests did.
    pub(crate) claims_success: bool,
    pub(crate) signature: String,
    /// The command and the pattern, on a line each.
    pub(crate) selection: String,
    pub(crate) has_pattern: bool,
    /// Whom the hints of a setup error are for.
    pub(crate) caller: Caller,
    /// The labels of failed tests and the messages of problems.
    pub(crate) failures: Vec<String>,
    pub(crate) reds: Vec<TestKey>,
    /// The named results, by id.
    results: HashMap<String, Results>,
    noise: Noise,
    pub(crate) summary: Summary,
    /// Some passing tests were counted but not named.
    pub(crate) has_unnamed_passes: bool,
    pub(crate) tampering: Vec<Tampering>,
    pub(crate) review: Vec<Review>,
    /// Red tests that need no result: they passed under another name, or went with their code.
    pub(crate) excused: HashSet<TestKey>,
}

/// The outcomes of one test, by the name of each data row.
type Rows = BTreeMap<Option<String>, Vec<Outcome>>;

/// The results that have one id.
#[derive(Clone, Debug, Default)]
struct Results {
    /// Each data row's name as the runner gave it, with its outcome.
    reported: Vec<(Option<String>, Outcome)>,
    /// The same without noise in the names. Only tests that have been red are looked up.
    masked: OnceLock<Rows>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum RunState {
    Green,
    Red,
    NoTests,
    /// The run says nothing about the code, because of this.
    Unusable(Problem),
}

/// What a cycle knows beside the run itself.
pub(crate) struct Context<'a> {
    pub(crate) noise: &'a Noise,
    pub(crate) source: Option<SourceLines<'a>>,
    pub(crate) pattern: Option<&'a str>,
    /// Gives the fingerprint of the whole output, for failures that no test accounts for.
    pub(crate) output: Option<&'a dyn Fn() -> String>,
}

impl Observation {
    /// Reduces a run. This reads no file, so it finds no edit to a test; [`Loop`](crate::Loop)
    /// does. Times that are close to the clock's are taken for noise.
    pub fn of(run: &Run) -> Self {
        let noise = Noise::new(Path::new(""), jiff::Timestamp::now().as_second());
        Self::in_context(run, Context { noise: &noise, source: None, pattern: None, output: None })
    }

    /// Adds changes to red tests that were found by other means.
    #[must_use]
    pub fn with_tampering(mut self, found: impl IntoIterator<Item = Tampering>) -> Self {
        self.tampering.extend(found);
        self
    }

    /// 64 hex digits that are equal for runs with the same failures.
    pub fn signature(&self) -> &str {
        &self.signature
    }

    pub(crate) fn in_context(run: &Run, context: Context<'_>) -> Self {
        let noise = context.noise;
        let command = run.runner.as_ref().map_or("", |runner| &runner.command);
        let pattern = context.pattern.unwrap_or_default();
        let mut results: HashMap<String, Results> = HashMap::new();
        for test in run.tests.iter().filter(|test| test.named_by == NamedBy::Source) {
            let of_id = results.entry(test.full_id()).or_default();
            of_id.reported.push((test.case.clone(), test.outcome));
        }
        let reds: Vec<TestKey> = named_failures(run).map(|test| noise.key(test)).collect();

        // Which tests a failure kept from running changes with their order, and is no failure of
        // its own.
        let mut problems: Vec<&Problem> = run.problems.iter().collect();
        if !reds.is_empty() {
            problems.retain(|problem| problem.kind != ProblemKind::NotRun);
        }
        let mut failures: Vec<String> = reds.iter().map(TestKey::label).collect();
        for problem in &problems {
            failures.push(problem.message.lines().next().unwrap_or_default().to_owned());
        }
        Self {
            state: state_of(run),
            claims_success: run.process.as_ref().is_some_and(|process| process.code == 0),
            signature: signature_of(run, &reds, &problems, context),
            selection: format!("{command}\n{pattern}"),
            has_pattern: !pattern.is_empty(),
            caller: Caller::default(),
            failures,
            reds,
            results,
            noise: noise.clone(),
            summary: run.summary(),
            has_unnamed_passes: run
                .tests
                .iter()
                .any(|test| test.named_by == NamedBy::Position && test.outcome == Outcome::Passed),
            tampering: Vec::new(),
            review: Vec::new(),
            excused: HashSet::new(),
        }
    }

    fn rows(&self, id: &str) -> Option<&Rows> {
        let results = self.results.get(id)?;
        Some(results.masked.get_or_init(|| {
            let mut rows = Rows::new();
            for (case, outcome) in &results.reported {
                rows.entry(self.noise.case(case.as_deref())).or_default().push(*outcome);
            }
            rows
        }))
    }

    /// Whether results under other names stand for `key`, as subtests do for their parent.
    pub(crate) fn has_rows(&self, key: &TestKey) -> bool {
        let own = self.rows(&key.id).and_then(|rows| rows.get(&key.case));
        own.map_or(0, Vec::len) < self.outcomes(key).total
    }

    /// The outcomes of the results that stand for `key` in this run.
    pub(crate) fn outcomes(&self, key: &TestKey) -> Summary {
        let Some(rows) = self.rows(&key.id) else { return Summary::default() };
        // A test that failed before its rows began has rows now, or the reverse.
        let Some(case) = &key.case else { return rows.values().flatten().copied().collect() };
        // A subtest may have gained subtests of its own. `0` is the character after `/`.
        let below = rows.range(Some(format!("{case}/"))..Some(format!("{case}0")));
        let own = rows.get(&None).into_iter().chain(rows.get(&key.case));
        own.chain(below.map(|(_, outcomes)| outcomes)).flatten().copied().collect()
    }
}

fn named_failures(run: &Run) -> impl Iterator<Item = &TestResult> {
    run.failures().filter(|test| test.named_by == NamedBy::Source)
}

/// A hash of the fingerprints of all failures, each with how often it occurs. `reds` has the key of
/// each named failure, in order.
fn signature_of(
    run: &Run,
    reds: &[TestKey],
    problems: &[&Problem],
    context: Context<'_>,
) -> String {
    let Context { noise, mut source, output, .. } = context;
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    for (test, key) in named_failures(run).zip(reds) {
        let place = source.as_mut().map(|source| source.of_test(test)).unwrap_or_default();
        *counts.entry(key.label() + &noise.of_test(test, &place)).or_default() += 1;
    }
    for problem in problems {
        let place = source.as_mut().map(|source| source.of_problem(problem)).unwrap_or_default();
        *counts.entry(noise.of_problem(problem, &place)).or_default() += 1;
    }
    if needs_output(run) {
        let fingerprint = match output {
            Some(of_log) => of_log(),
            None => {
                let printed = run.failures().filter_map(|test| test.output.as_deref());
                let details = run.problems.iter().filter_map(|problem| problem.detail.as_deref());
                noise.of_output(printed.chain(details).flat_map(str::lines))
            }
        };
        // Some scripts print nothing, and exit with the number of failures.
        let code = run.process.as_ref().map_or(0, |process| process.code.unsigned_abs() as usize);
        counts.insert(fingerprint, code);
    }
    sha256(counts.iter().map(|(fingerprint, count)| format!("{count} {fingerprint}")))
}
/// Whether something failed that no test or compiler describes.
fn needs_output(run: &Run) -> bool {
    let is_unexplained = |problem: &Problem| {
        problem.location.is_none()
            && matches!(problem.kind, ProblemKind::RunFailed | ProblemKind::Crash)
    };
    run.failures().any(|test| test.named_by != NamedBy::Source)
        || run.problems.iter().any(is_unexplained)
}

fn state_of(run: &Run) -> RunState {
    let exited_well = run.process.as_ref().is_none_or(|process| process.code == 0);
    // After a failed command, a missing or cut-off report is part of the failure.
    let is_unusable = |problem: &&Problem| match problem.kind {
        ProblemKind::Setup => true,
        ProblemKind::Unreadable => exited_well,
        _ => false,
    };
    match (run.problems.iter().find(is_unusable), run.status()) {
        (Some(problem), _) => RunState::Unusable(problem.clone()),
        (None, Status::Passed) => RunState::Green,
        (None, Status::NoTests) => RunState::NoTests,
        (None, _) => RunState::Red,
    }
}
