//! What one cycle showed, reduced to what the verdict needs.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::Path;

use testrig_files::sha256;
use testrig_guard::TestKey;
use testrig_model::{NamedBy, Outcome, Problem, ProblemKind, Run, Status, Summary};

use crate::fingerprint::Noise;
use crate::fingerprint::place::Places;
use crate::{Review, Tampering};

/// What one run showed: the input to [`judge`](crate::judge).
#[derive(Clone, Debug)]
pub struct Observation {
    pub(crate) colour: Colour,
    /// The command exited with 0, whatever its tests did.
    pub(crate) claims_success: bool,
    pub(crate) signature: String,
    /// The command and the pattern.
    pub(crate) selection: String,
    /// The labels of failed tests and the messages of problems.
    pub(crate) failures: Vec<String>,
    pub(crate) reds: Vec<TestKey>,
    /// The outcomes of the named results, by id and then by case.
    pub(crate) results: HashMap<String, Rows>,
    pub(crate) summary: Summary,
    /// Some passing tests were counted but not named.
    pub(crate) has_unnamed_passes: bool,
    pub(crate) tampering: Vec<Tampering>,
    pub(crate) review: Vec<Review>,
    /// Red tests that need no result: they passed under another name, or went with their code.
    pub(crate) excused: HashSet<TestKey>,
}

type Rows = BTreeMap<Option<String>, Vec<Outcome>>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Colour {
    Green,
    Red,
    NoTests,
    Unusable(Problem),
}

/// What a cycle knows beside the run itself.
pub(crate) struct Context<'a> {
    pub(crate) noise: &'a Noise,
    pub(crate) places: Option<Places<'a>>,
    pub(crate) pattern: Option<&'a str>,
    /// Gives the fingerprint of the whole output, for failures that no test accounts for.
    pub(crate) output: Option<&'a dyn Fn() -> String>,
}

impl Observation {
    /// Reduces a run. This reads no file, so it finds no edit to a test; [`Loop`](crate::Loop)
    /// does. Times that are close to the clock's are taken for noise.
    pub fn of(run: &Run) -> Self {
        let noise = Noise::new(Path::new(""), jiff::Timestamp::now().as_second());
        Self::in_context(run, Context { noise: &noise, places: None, pattern: None, output: None })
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

    pub(crate) fn in_context(run: &Run, mut context: Context<'_>) -> Self {
        let noise = context.noise;
        let command = run.runner.as_ref().map_or("", |runner| &runner.command);
        let mut results: HashMap<String, Rows> = HashMap::new();
        for test in run.tests.iter().filter(|test| test.named_by == NamedBy::Source) {
            let rows = results.entry(test.full_id()).or_default();
            rows.entry(noise.case(test)).or_default().push(test.outcome);
        }
        let named_failures = || run.failures().filter(|test| test.named_by == NamedBy::Source);
        let reds: Vec<TestKey> = named_failures().map(|test| noise.key(test)).collect();

        let mut prints: BTreeMap<String, usize> = BTreeMap::new();
        for (test, key) in named_failures().zip(&reds) {
            let place =
                context.places.as_mut().map(|places| places.of_test(test)).unwrap_or_default();
            *prints.entry(key.label() + &noise.of_test(test, &place)).or_default() += 1;
        }
        // Which tests a failure kept from running changes with their order, and is no failure of
        // its own.
        let problems = run.problems.iter();
        let problems =
            problems.filter(|problem| reds.is_empty() || problem.kind != ProblemKind::NotRun);
        for problem in problems.clone() {
            let place = context
                .places
                .as_mut()
                .map(|places| places.of_problem(problem))
                .unwrap_or_default();
            *prints.entry(noise.of_problem(problem, &place)).or_default() += 1;
        }
        if needs_output(run) {
            let texts = run.failures().filter_map(|test| test.output.as_deref());
            let texts =
                texts.chain(run.problems.iter().filter_map(|problem| problem.detail.as_deref()));
            let of_kept_output = || noise.of_output(texts.flat_map(str::lines));
            // Some scripts print nothing, and exit with the number of failures.
            let code =
                run.process.as_ref().map_or(0, |process| process.code.unsigned_abs() as usize);
            prints.insert(context.output.map_or_else(of_kept_output, |output| output()), code);
        }

        let problems =
            problems.map(|problem| problem.message.lines().next().unwrap_or_default().to_owned());
        let failures = reds.iter().map(TestKey::label).chain(problems).collect();
        Self {
            colour: colour_of(run),
            claims_success: run.process.as_ref().is_some_and(|process| process.code == 0),
            signature: sha256(prints.iter().map(|(print, count)| format!("{count} {print}"))),
            selection: format!("{command}\n{}", context.pattern.unwrap_or_default()),
            failures,
            reds,
            results,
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

    /// Whether results under other names stand for `key`, as subtests do for their parent.
    pub(crate) fn has_rows(&self, key: &TestKey) -> bool {
        let own = self.results.get(&key.id).and_then(|rows| rows.get(&key.case));
        own.map_or(0, Vec::len) < self.outcomes(key).total
    }

    /// The outcomes of the results that stand for `key` in this run.
    pub(crate) fn outcomes(&self, key: &TestKey) -> Summary {
        let Some(rows) = self.results.get(&key.id) else { return Summary::default() };
        // A test that failed before its rows began has rows now, or the reverse.
        let Some(case) = &key.case else { return rows.values().flatten().copied().collect() };
        // A subtest may have gained subtests of its own. `0` is the character after `/`.
        let below = rows.range(Some(format!("{case}/"))..Some(format!("{case}0")));
        let own = rows.get(&None).into_iter().chain(rows.get(&key.case));
        own.chain(below.map(|(_, outcomes)| outcomes)).flatten().copied().collect()
    }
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

fn colour_of(run: &Run) -> Colour {
    let exited_well = run.process.as_ref().is_none_or(|process| process.code == 0);
    // After a failed command, a missing or cut-off report is part of the failure.
    let is_unusable = |problem: &&Problem| match problem.kind {
        ProblemKind::Setup => true,
        ProblemKind::Unreadable => exited_well,
        _ => false,
    };
    match (run.problems.iter().find(is_unusable), run.status()) {
        (Some(problem), _) => Colour::Unusable(problem.clone()),
        (None, Status::Passed) => Colour::Green,
        (None, Status::NoTests) => Colour::NoTests,
        (None, _) => Colour::Red,
    }
}
