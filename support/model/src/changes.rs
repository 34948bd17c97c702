//! How a run differs from an earlier one.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{Outcome, Run};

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
    /// What changed from `baseline` to `run`. Of results with one label, the worst counts.
    pub fn between(baseline: &Run, run: &Run) -> Self {
        let (mut before, mut changes) = (outcomes(baseline), Self::default());
        for (label, now) in outcomes(run) {
            let earlier = before.remove(&label);
            changes.added.extend(earlier.is_none().then(|| label.clone()));
            match (earlier, now) {
                _ if earlier == Some(now) => {}
                (_, Outcome::Failed) => changes.newly_failing.push(label),
                (Some(Outcome::Failed), Outcome::Passed) => changes.fixed.push(label),
                (Some(_), Outcome::Skipped) => changes.newly_skipped.push(label),
                _ => {}
            }
        }
        changes.disappeared = before.into_keys().collect();
        changes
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

fn outcomes(run: &Run) -> BTreeMap<String, Outcome> {
    let mut outcomes = BTreeMap::new();
    for test in &run.tests {
        let worst = outcomes.entry(test.label()).or_insert(test.outcome);
        *worst = test.outcome.max(*worst);
    }
    outcomes
}
