//! How a run differs from an earlier one.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::Serialize;

use crate::result::{in_project, label_of};
use crate::{Outcome, Run, Summary};

/// The [labels](crate::TestResult::label) of the results that differ from a baseline's, sorted.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Changes {
    /// They fail now and did not before. New tests that fail are among them.
    pub newly_failing: Vec<String>,
    /// They failed, and pass now.
    pub fixed: Vec<String>,
    /// They ran, and are skipped now.
    pub newly_skipped: Vec<String>,
    /// The baseline does not have them.
    pub added: Vec<String>,
    /// Only the baseline has them.
    pub disappeared: Vec<String>,
}

impl Changes {
    /// What changed from `baseline` to `run`.
    ///
    /// A baseline is often kept in other folders, so projects need not have the same names in both.
    /// Of several results with one label the worst counts, and one more failure is a new one.
    pub fn between(baseline: &Run, run: &Run) -> Self {
        let projects = Projects::new(baseline, run);
        let mut before = by_test(baseline);
        let mut changes = Self::default();
        for (test, now) in by_test(run) {
            let mut earlier = before.remove(&test).unwrap_or_default();
            for (project, now, earlier) in projects.pair(now, &mut earlier) {
                changes.note(in_project(project, &test), earlier, now);
            }
            before.insert(test, earlier);
        }
        for (test, projects) in before {
            changes
                .disappeared
                .extend(projects.into_keys().map(|project| in_project(project, &test)));
        }
        for labels in [
            &mut changes.newly_failing,
            &mut changes.fixed,
            &mut changes.newly_skipped,
            &mut changes.added,
            &mut changes.disappeared,
        ] {
            labels.sort();
        }
        changes
    }

    fn note(&mut self, label: String, earlier: Option<Summary>, now: Summary) {
        if earlier.is_none() {
            self.added.push(label.clone());
        }
        if now.failed > earlier.map_or(0, |earlier| earlier.failed) {
            self.newly_failing.push(label);
            return;
        }
        match (earlier.map(worst), worst(now)) {
            (Some(Outcome::Failed), Outcome::Passed) => self.fixed.push(label),
            (Some(Outcome::Passed | Outcome::Failed), Outcome::Skipped) => {
                self.newly_skipped.push(label);
            }
            _ => {}
        }
    }

    /// Each list with its title, the most urgent first.
    pub fn sections(&self) -> impl Iterator<Item = (&'static str, &[String])> {
        [
            ("Newly failing", &self.newly_failing[..]),
            ("Disappeared", &self.disappeared),
            ("Newly skipped", &self.newly_skipped),
            ("Fixed", &self.fixed),
            ("Added", &self.added),
        ]
        .into_iter()
    }
}

type Project<'a> = Option<&'a str>;
/// The results of one test in each project that has it.
type ByProject<'a> = BTreeMap<Project<'a>, Summary>;

/// By label, less the project.
fn by_test(run: &Run) -> HashMap<String, ByProject<'_>> {
    let mut tests: HashMap<String, ByProject<'_>> = HashMap::new();
    for test in &run.tests {
        let label = label_of(&test.id, test.case.as_deref(), test.framework.as_deref());
        let results = tests.entry(label).or_default().entry(test.project.as_deref()).or_default();
        results.count(test.outcome);
    }
    tests
}

fn worst(results: Summary) -> Outcome {
    match results {
        Summary { failed: 1.., .. } => Outcome::Failed,
        Summary { skipped: 1.., .. } => Outcome::Skipped,
        _ => Outcome::Passed,
    }
}

/// Which project of the baseline each project of the run is.
struct Projects<'a> {
    earlier: HashMap<Project<'a>, Project<'a>>,
    /// The baseline's projects that are known to be one of the run's.
    matched: BTreeSet<Project<'a>>,
}

impl<'a> Projects<'a> {
    /// Projects match by their names, or else by the longest end of those that only they share.
    fn new(baseline: &'a Run, run: &'a Run) -> Self {
        let names = |run: &'a Run| -> BTreeSet<Project<'a>> {
            run.tests.iter().map(|test| test.project.as_deref()).collect()
        };
        let before = names(baseline);
        let now = names(run);
        let mut earlier: HashMap<_, _> =
            now.intersection(&before).map(|name| (*name, *name)).collect();
        let mut by_end: HashMap<&str, [Vec<&str>; 2]> = HashMap::new();
        for (side, names) in
            [before.difference(&now), now.difference(&before)].into_iter().enumerate()
        {
            for &name in names.flatten() {
                for end in ends_of(name) {
                    by_end.entry(end).or_default()[side].push(name);
                }
            }
        }
        for &name in now.difference(&before).flatten() {
            let only_pair = ends_of(name).find_map(|end| match &by_end[end] {
                [before, now] if before.len() == 1 && now.len() == 1 => Some(before[0]),
                _ => None,
            });
            earlier.extend(only_pair.map(|before| (Some(name), Some(before))));
        }
        Self { matched: earlier.values().copied().collect(), earlier }
    }

    /// Each project that has a test now, with the test's results now and before. Those before are
    /// taken out of `before`.
    fn pair(
        &self,
        now: ByProject<'a>,
        before: &mut ByProject<'a>,
    ) -> Vec<(Project<'a>, Summary, Option<Summary>)> {
        let mut pairs = Vec::new();
        for (project, results) in now {
            let earlier = self.earlier.get(&project).and_then(|earlier| before.remove(earlier));
            pairs.push((project, results, earlier));
        }
        // A test that is left alone on both sides is the same, unless its projects are known to
        // differ. It may have moved from the shard `web-1` to `web-2`.
        let mut unpaired = pairs.iter_mut().filter(|(_, _, earlier)| earlier.is_none());
        if let (Some(pair), None, 1) = (unpaired.next(), unpaired.next(), before.len())
            && let Some(other) = before.first_entry()
        {
            let is_unknown =
                !self.earlier.contains_key(&pair.0) && !self.matched.contains(other.key());
            let is_unnamed = (pair.0.is_none() && !self.earlier.contains_key(&None))
                || (other.key().is_none() && !self.matched.contains(&None));
            if is_unknown || is_unnamed || without_number(pair.0) == without_number(*other.key()) {
                pair.2 = Some(other.remove());
            }
        }
        pairs
    }
}

fn ends_of(name: &str) -> impl Iterator<Item = &str> {
    std::iter::once(name).chain(name.match_indices('/').map(|(slash, _)| &name[slash + 1..]))
}

fn without_number(project: Project<'_>) -> Project<'_> {
    project.map(|name| name.trim_end_matches(|c: char| c.is_ascii_digit()))
}
