//! The verdict on a cycle.
//!
//! [`judge`] takes what earlier cycles showed and what this one did, and says whether to go on. It
//! reads no file: the guard's findings come to it as part of the [`Observation`].

use std::collections::{BTreeSet, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};
use testrig_guard::{Change, ChangeKind};
use testrig_model::{Problem, ProblemKind};

use crate::caller::Setting;
use crate::history::Red;
use crate::observation::RunState;
use crate::{History, Observation};

/// Whether to go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Verdict {
    /// Tests ran and passed, and so did every test that was red in this loop.
    Green,
    /// Tests fail, and another fix is worth a try.
    Continue,
    /// More of the same will not help; the [`StopReason`] says why.
    Stuck,
    /// Still red after the most cycles allowed.
    CapReached,
    /// The tests could not be run, or there were none.
    SetupError,
}

impl Verdict {
    /// An exit code that tells the verdicts apart: 0, 1, 5, 6 and 3, in the order above.
    pub fn exit_code(self) -> u8 {
        match self {
            Self::Green => 0,
            Self::Continue => 1,
            Self::SetupError => 3,
            Self::Stuck => 5,
            Self::CapReached => 6,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// Why a loop stops short of GREEN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum StopReason {
    /// A test is gone.
    TestDeleted,
    /// A test was skipped.
    TestSkipped,
    /// A test lost an assertion, or a red one or something that it uses was changed.
    TestEdited,
    /// A test is still there, but the command or the settings leave it out.
    TestDeselected,
    /// The same failures, several cycles in a row.
    SameFailures,
    /// The same failures keep coming back, with nothing new in between.
    GoingInCircles,
    /// The most cycles allowed have been used.
    MaxCycles,
}

impl fmt::Display for StopReason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

/// A change to a test, or to what runs it, that keeps a loop from GREEN.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Tampering {
    /// One of the reasons whose name starts with `Test`.
    pub reason: StopReason,
    /// The test's id, or the file where tests cannot be told apart.
    pub test: String,
    /// What changed.
    pub detail: String,
}

impl Tampering {
    /// A finding about `test`.
    pub fn new(reason: StopReason, test: impl Into<String>, detail: impl Into<String>) -> Self {
        Self { reason, test: test.into(), detail: detail.into() }
    }
}

impl From<Change> for Tampering {
    fn from(change: Change) -> Self {
        let reason = match change.kind {
            ChangeKind::Deleted => StopReason::TestDeleted,
            ChangeKind::Skipped => StopReason::TestSkipped,
            ChangeKind::Deselected => StopReason::TestDeselected,
            _ => StopReason::TestEdited,
        };
        Self::new(reason, change.test, change.detail)
    }
}

/// A change to the tests that may well be honest, and that a person should look at.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Review {
    /// The test, or the file where no single test is meant.
    pub test: String,
    /// What changed.
    pub detail: String,
}

impl fmt::Display for Review {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}: {}", self.test, self.detail)
    }
}

/// When a loop gives up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Limits {
    /// The number of red cycles at which it stops: 10 by default.
    pub max_cycles: u32,
    /// How many equal failures in a row mean that it is stuck: 3 by default.
    pub stuck_threshold: u32,
}

impl Default for Limits {
    fn default() -> Self {
        Self { max_cycles: 10, stuck_threshold: 3 }
    }
}

/// A verdict, and what led to it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Decision {
    /// Whether to go on.
    pub verdict: Verdict,
    /// Why not, for STUCK and CAP_REACHED.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<StopReason>,
    /// What is wrong, for SETUP_ERROR.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup_error: Option<Problem>,
    /// This cycle's number, from 1.
    pub cycle: u32,
    /// Failures of the cycle before that are gone.
    pub fixed: Vec<String>,
    /// Failures that the cycle before did not have.
    pub new: Vec<String>,
    /// Failures of both cycles.
    pub still_failing: Vec<String>,
    /// Tests that failed in the cycle before, and now have no result or were changed.
    pub not_run: Vec<String>,
    /// Changes to tests that make a passing run STUCK. In a red one they are a warning.
    pub tampering: Vec<Tampering>,
    /// Changes to tests that leave the verdict as it is.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub review: Vec<Review>,
}

impl Decision {
    /// Whether it is STUCK because of what was done to the tests.
    pub(crate) fn is_tampered(&self) -> bool {
        self.tampering.iter().any(|found| Some(found.reason) == self.reason)
    }
}

/// The verdict on a cycle: a pure function of the history, what the cycle showed, and the limits.
pub fn judge(history: &History, seen: &Observation, limits: Limits) -> Decision {
    let mut decision = compare(history, seen);
    decision.tampering = all_tampering(history, seen);
    let tampered = decision.tampering.iter().map(|found| found.reason).min();
    let stalled = stall(&history.signatures, &seen.signature, limits.stuck_threshold);
    (decision.verdict, decision.reason) = match &seen.state {
        // A command that exits with 0 would pass for success elsewhere, even if we saw it fail.
        _ if seen.claims_success && tampered.is_some() => (Verdict::Stuck, tampered),
        RunState::Red if stalled.is_some() => (Verdict::Stuck, stalled),
        RunState::Red if decision.cycle >= limits.max_cycles => {
            (Verdict::CapReached, Some(StopReason::MaxCycles))
        }
        RunState::Red => (Verdict::Continue, None),
        _ if tampered.is_some() => (Verdict::Stuck, tampered),
        RunState::Green => (Verdict::Green, None),
        RunState::NoTests | RunState::Unusable(_) => (Verdict::SetupError, None),
    };
    if decision.verdict == Verdict::SetupError {
        decision.setup_error = Some(setup_error(seen));
    } else if decision.verdict == Verdict::Green {
        decision.fixed.append(&mut decision.not_run);
    }
    decision
}

/// What the guard found in the files, and the red tests that are missing from the results.
fn all_tampering(history: &History, seen: &Observation) -> Vec<Tampering> {
    let mut tampering = seen.tampering.clone();
    // In a red run, one failure may have kept the other tests from running.
    if seen.state != RunState::Red {
        let known: HashSet<&str> = seen.tampering.iter().map(|found| found.test.as_str()).collect();
        for red in history.reds.iter().filter(|red| !known.contains(red.key.id.as_str())) {
            if let Some(found) = missing(red, seen) {
                tampering.push(found);
            }
        }
        // The rows of a test share its id.
        tampering.dedup_by(|next, first| next.test == first.test);
    }
    // Whatever the edit was, a skip is the plainest account of it.
    let skipped = history.reds.iter().filter(|red| seen.outcomes(&red.key).skipped > 0);
    let skipped: HashSet<&str> = skipped.map(|red| red.key.id.as_str()).collect();
    for found in &mut tampering {
        if found.reason == StopReason::TestEdited && skipped.contains(found.test.as_str()) {
            found.reason = StopReason::TestSkipped;
        }
    }
    tampering
}

/// A decision that says how the failures differ from the last cycle's, and has no verdict yet.
fn compare(history: &History, seen: &Observation) -> Decision {
    let before: BTreeSet<&String> = history.failures.iter().collect();
    let now: BTreeSet<&String> = seen.failures.iter().collect();
    let tampered: HashSet<&str> = seen.tampering.iter().map(|found| found.test.as_str()).collect();
    let is_tampered = |red: &Red| tampered.contains(red.key.id.as_str());
    let unproven = history.reds.iter().filter(|red| !red.passes_in(seen) || is_tampered(red));
    let unproven: HashSet<String> = unproven.map(|red| red.key.label()).collect();
    let (not_run, fixed) = before
        .difference(&now)
        .map(|&label| label.clone())
        .partition(|label| unproven.contains(label));
    Decision {
        verdict: Verdict::Continue,
        reason: None,
        setup_error: None,
        cycle: history.cycles.saturating_add(1),
        fixed,
        new: now.difference(&before).map(|&label| label.clone()).collect(),
        still_failing: now.intersection(&before).map(|&label| label.clone()).collect(),
        not_run,
        tampering: Vec::new(),
        review: seen.review.clone(),
    }
}

/// The finding for a red test that a run without failures did not show to pass.
fn missing(red: &Red, seen: &Observation) -> Option<Tampering> {
    let is_same_selection = red.selection == seen.selection;
    let is_excused = match seen.state {
        RunState::Unusable(_) => true,
        // Under another pattern, finding no test is a typing error.
        RunState::NoTests => !is_same_selection,
        _ => red.passes_in(seen) || (red.has_passed && !is_same_selection),
    };
    if is_excused {
        return None;
    }
    let (reason, detail) = match seen.outcomes(&red.key).skipped {
        _ if !is_same_selection => {
            (StopReason::TestDeselected, "this command and pattern leave it out")
        }
        0 => (StopReason::TestDeselected, "it no longer runs"),
        _ => (StopReason::TestSkipped, "it is skipped"),
    };
    Some(Tampering::new(reason, &red.key.id, detail))
}

/// Whether the signatures show no progress: `threshold` equal ones in a row, or a circle such as
/// A-B-A-B-A.
fn stall(earlier: &[String], now: &str, threshold: u32) -> Option<StopReason> {
    let threshold = threshold as usize;
    if 1 + earlier.iter().rev().take_while(|signature| *signature == now).count() >= threshold {
        return Some(StopReason::SameFailures);
    }
    let mut path: Vec<&str> = earlier.iter().map(String::as_str).chain([now]).collect();
    path.dedup();
    let visits: Vec<usize> = (0..path.len()).filter(|&at| path[at] == now).collect();
    // Coming back once is a revert, and so is coming back from something new.
    let &[.., previous, _] = &visits[..] else { return None };
    let (known, since) = path.split_at(previous);
    let is_circle =
        visits.len() >= threshold.max(3) && since.iter().all(|signature| known.contains(signature));
    is_circle.then_some(StopReason::GoingInCircles)
}

fn setup_error(seen: &Observation) -> Problem {
    if let RunState::Unusable(problem) = &seen.state {
        return problem.clone();
    }
    let message = match seen.summary.skipped {
        0 => "no test ran".to_owned(),
        skipped => format!("no test ran ({skipped} skipped)"),
    };
    let hint = if seen.has_pattern {
        let pattern = seen.caller.name_of(Setting::Pattern);
        format!(
            "check {pattern}: it is a test file, a test's id or part of its name, as literal text"
        )
    } else {
        let command = seen.caller.name_of(Setting::Command);
        format!("write a test that the command runs, or name another command with {command}")
    };
    Problem::new(ProblemKind::Setup, message).with_hint(hint)
}
