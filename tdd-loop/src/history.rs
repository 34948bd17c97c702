//! What a loop remembers of its cycles: their signatures, which show a stall, and each test that
//! has been red, which must be seen to pass before GREEN. It is part of the stored state.

use serde::{Deserialize, Serialize};
use testrig_guard::TestKey;

use crate::observation::RunState;
use crate::{Decision, Observation, Verdict};

/// The earlier cycles of one loop. It starts empty, and GREEN empties it again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// How many cycles have counted.
    pub(crate) cycles: u32,
    /// The signature of each, oldest first.
    pub(crate) signatures: Vec<String>,
    /// What was failing after the last.
    pub(crate) failures: Vec<String>,
    /// Every test that has been red.
    pub(crate) reds: Vec<Red>,
}

/// A test that has been red in this loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Red {
    #[serde(flatten)]
    pub(crate) key: TestKey,
    /// The command and pattern under which it last failed.
    pub(crate) selection: String,
    /// How many results had its name and were not skipped. Names need not be unique.
    pub(crate) namesakes: usize,
    /// How many tests ran and how many were skipped in that run, for runners that only count.
    pub(crate) ran: usize,
    pub(crate) skipped: usize,
    /// It has passed since.
    pub(crate) has_passed: bool,
}

impl Red {
    /// Whether the run shows it to pass: by its name, or where the runner only counts its passes,
    /// by running as many tests as when it was red.
    pub(crate) fn passes_in(&self, seen: &Observation) -> bool {
        let outcomes = seen.outcomes(&self.key);
        let by_name = outcomes.failed == 0 && outcomes.passed >= self.namesakes.max(1);
        let by_count = outcomes.total == 0
            && seen.has_unnamed_passes
            && seen.summary.skipped <= self.skipped
            && seen.summary.passed + seen.summary.failed >= self.ran;
        by_name || by_count || seen.excused.contains(&self.key)
    }
}

impl History {
    /// How many cycles have counted so far.
    pub fn cycles(&self) -> u32 {
        self.cycles
    }

    /// Adds a cycle that [`judge`](crate::judge) has decided. A setup error is no cycle.
    pub fn record(&mut self, seen: &Observation, decision: &Decision) {
        match decision.verdict {
            Verdict::SetupError => return,
            Verdict::Green => return *self = Self::default(),
            _ => {}
        }
        self.cycles = decision.cycle;
        self.signatures.push(seen.signature.clone());
        // A red test that was not reached this time is still failing, for all we know.
        self.failures = [&decision.new[..], &decision.still_failing, &decision.not_run].concat();
        for red in &mut self.reds {
            red.has_passed |= red.passes_in(seen);
        }
        if seen.state == RunState::Red {
            let again: std::collections::BTreeSet<&TestKey> = seen.reds.iter().collect();
            self.reds.retain(|red| !again.contains(&red.key));
            self.reds.extend(again.into_iter().map(|key| {
                let outcomes = seen.outcomes(key);
                Red {
                    key: key.clone(),
                    selection: seen.selection.clone(),
                    // A parent's rows come and go with its own failure.
                    namesakes: if seen.has_rows(key) {
                        1
                    } else {
                        outcomes.total - outcomes.skipped
                    },
                    ran: seen.summary.passed + seen.summary.failed,
                    skipped: seen.summary.skipped,
                    has_passed: false,
                }
            }));
        }
    }

    /// Gives the loop its full number of cycles again. The red tests must still pass.
    pub(crate) fn restart_count(&mut self) {
        self.cycles = 0;
        self.signatures.clear();
    }
}
