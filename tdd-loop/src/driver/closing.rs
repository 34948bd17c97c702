//! The closing report: what each cycle of a loop fixed and broke.
//!
//! It is a file of its own, written after every call, so that it is still there when GREEN has
//! removed the state.

use std::collections::BTreeSet;
use std::fmt::{self, Display, Formatter};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use testrig_model::Summary;

use super::text::value;
use super::{Cycle, LoopError, stored};
use crate::{Decision, Verdict};

const VERSION: u64 = 1;
pub(super) const FILE_NAME: &str = "report.json";
/// How many names of each kind a round keeps, and how many of them are shown.
const MAX_KEPT: usize = 200;
const MAX_SHOWN: usize = 10;

/// One cycle, as the closing report remembers it. Each of its lists keeps 200 names at most.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Round {
    /// Its verdict, and what it fixed and broke.
    #[serde(flatten)]
    pub decision: Decision,
    /// Its results, counted.
    pub summary: Summary,
    /// The files that changed before it.
    pub changed_files: Vec<String>,
    /// The changes to tests that a person approved after it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub accepted: Vec<String>,
}

impl Round {
    pub(super) fn of(cycle: &Cycle) -> Self {
        let mut decision = cycle.decision.clone();
        let mut changed_files = cycle.changed_files.clone();
        let Decision { fixed, new, still_failing, not_run, .. } = &mut decision;
        for names in [fixed, new, still_failing, not_run, &mut changed_files] {
            names.truncate(MAX_KEPT);
        }
        Self { decision, summary: cycle.run.summary(), changed_files, accepted: Vec::new() }
    }
}

/// What a loop has done so far, or did before it ended. It displays as `testrig loop status`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct ClosingReport {
    version: u64,
    /// The command of the last call.
    pub test_command: String,
    /// Every cycle, and a last call that ended in a setup error.
    pub rounds: Vec<Round>,
    /// What to do now.
    pub next_step: String,
    /// The last call's log.
    pub log: Option<PathBuf>,
    /// Where the loop's state is, or was.
    pub state_file: PathBuf,
}

impl ClosingReport {
    pub(super) fn new(rounds: Vec<Round>, last: &Cycle, state_file: &Path) -> Self {
        Self {
            version: VERSION,
            test_command: last.test_command.clone(),
            rounds,
            next_step: last.next_step(),
            log: last.log.clone(),
            state_file: state_file.to_owned(),
        }
    }

    /// The last verdict.
    pub fn verdict(&self) -> Option<Verdict> {
        self.rounds.last().map(|round| round.decision.verdict)
    }

    /// `None` if there is none, or it is damaged: the next cycle writes it anew.
    pub(super) fn load(folder: &Path) -> Result<Option<Self>, LoopError> {
        Ok(stored::load(&folder.join(FILE_NAME), VERSION)?.value())
    }

    pub(super) fn save(&self, folder: &Path) -> Result<(), LoopError> {
        stored::save(&folder.join(FILE_NAME), self, "save the closing report to")
    }
}

impl Display for ClosingReport {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let cycles =
            self.rounds.iter().filter(|round| round.decision.verdict != Verdict::SetupError);
        writeln!(out, "=== LOOP STATUS ===")?;
        if let Some(last) = self.rounds.last() {
            writeln!(out, "STATE={}", last.decision.verdict)?;
            if let Some(reason) = last.decision.reason {
                writeln!(out, "REASON={reason}")?;
            }
        }
        writeln!(out, "TEST_COMMAND={}\nCYCLES={}", value(&self.test_command), cycles.count())?;
        let changed: BTreeSet<&String> =
            self.rounds.iter().flat_map(|round| &round.changed_files).collect();
        writeln!(out, "FILES_CHANGED={}", changed.len())?;
        if let Some(log) = &self.log {
            writeln!(out, "LOG={}", value(&log.to_string_lossy()))?;
        }
        writeln!(
            out,
            "NEXT={}\n=== END LOOP STATUS ===\n=== LOOP CYCLES ===",
            value(&self.next_step)
        )?;
        for (index, round) in self.rounds.iter().enumerate() {
            round.write(out, index == 0, index + 1 == self.rounds.len())?;
        }
        writeln!(out, "=== END LOOP CYCLES ===")
    }
}

impl Round {
    fn write(&self, out: &mut Formatter<'_>, is_first: bool, is_last: bool) -> fmt::Result {
        let decision = &self.decision;
        let summary = self.summary;
        if let Some(problem) = &decision.setup_error {
            return writeln!(out, "Last call: {}: {}", decision.verdict, value(&problem.message));
        }
        let reason = decision.reason.map(|reason| format!(", {reason}")).unwrap_or_default();
        let cycle = decision.cycle;
        let verdict = decision.verdict;
        writeln!(out, "Cycle {cycle}: {verdict}{reason} ({summary})")?;
        let tampering: Vec<String> = decision
            .tampering
            .iter()
            .map(|change| format!("{}: {}", change.test, change.detail))
            .collect();
        let review: Vec<String> = decision.review.iter().map(ToString::to_string).collect();
        let lists: [(&str, &[String]); 7] = [
            ("changed", &self.changed_files),
            ("fixed", &decision.fixed),
            (if is_first { "failing" } else { "broke" }, &decision.new),
            ("still failing", if is_last { &decision.still_failing } else { &[] }),
            ("test changed", &tampering),
            ("to review", &review),
            ("accepted", &self.accepted),
        ];
        for (label, names) in lists {
            for name in names.iter().take(MAX_SHOWN) {
                writeln!(out, "  {label}: {}", value(name))?;
            }
            if names.len() > MAX_SHOWN {
                writeln!(out, "  {label}: and more; `--format json` lists them")?;
            }
        }
        Ok(())
    }
}
