//! How a run differs from an earlier one, its baseline.
//!
//! The results of both are grouped by test, and then by project. Each project is paired with its
//! counterpart in the baseline, and the two counts of results say what changed.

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
            for pair in projects.pair(now, &mut earlier) {
                changes.note(in_project(pair.project, &test), pair.earlier, pair.now);
            }
            before.insert(test, earlier);
        }
        // Pairing has taken out of the baseline all that the run still has.
        for (test, projects) in before {
            for project in projects.into_keys() {
                changes.disappeared.push(in_project(project, &test));
            }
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

/// The results of one test in one project, now and in the baseline.
struct Pair<'a> {
    project: Project<'a>,
    now: Summary,
    earlier: Option<Summary>,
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
        let old_by_suffix = by_suffix(before.difference(&now).flatten().copied());
        let new_by_suffix = by_suffix(now.difference(&before).flatten().copied());
        for &name in now.difference(&before).flatten() {
            for suffix in suffixes(name) {
                if let Some([old]) = old_by_suffix.get(suffix).map(Vec::as_slice)
                    && new_by_suffix[suffix].len() == 1
                {
                    earlier.insert(Some(name), Some(*old));
                    break;
                }
            }
        }
        Self { matched: earlier.values().copied().collect(), earlier }
    }

    /// Each project that has a test now, with the test's results now and before. Those before are
    /// taken out of `before`.
    fn pair(&self, now: ByProject<'a>, before: &mut ByProject<'a>) -> Vec<Pair<'a>> {
        let mut pairs = Vec::new();
        for (project, results) in now {
            let earlier = self.earlier.get(&project).and_then(|earlier| before.remove(earlier));
            pairs.push(Pair { project, now: results, earlier });
        }
        // A test that is left alone on both sides is the same, unless its projects are known to
        // differ.
        let mut unpaired = pairs.iter_mut().filter(|pair| pair.earlier.is_none());
        if let Some(pair) = unpaired.next()
            && unpaired.next().is_none()
            && before.len() == 1
            && let Some(other) = before.first_entry()
            && self.may_be_same(*other.key(), pair.project)
        {
            pair.earlier = Some(other.remove());
        }
        pairs
    }

    fn may_be_same(&self, old: Project<'a>, new: Project<'a>) -> bool {
        let old_is_free = !self.matched.contains(&old);
        let new_is_free = !self.earlier.contains_key(&new);
        let is_unnamed = (new.is_none() && new_is_free) || (old.is_none() && old_is_free);
        // A test may have moved from the shard `web-1` to `web-2`.
        (old_is_free && new_is_free) || is_unnamed || without_number(old) == without_number(new)
    }
}

fn by_suffix<'a>(names: impl Iterator<Item = &'a str>) -> HashMap<&'a str, Vec<&'a str>> {
    let mut grouped: HashMap<&str, Vec<&str>> = HashMap::new();
    for name in names {
        for suffix in suffixes(name) {
            grouped.entry(suffix).or_default().push(name);
        }
    }
    grouped
}

/// Of `a/b/c`: `a/b/c`, `b/c` and `c`.
fn suffixes(name: &str) -> impl Iterator<Item = &str> {
    std::iter::once(name).chain(name.match_indices('/').map(|(slash, _)| &name[slash + 1..]))
}

fn without_number(project: Project<'_>) -> Project<'_> {
    project.map(|name| name.trim_end_matches(|c: char| c.is_ascii_digit()))
}
