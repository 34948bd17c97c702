//! What one call of a loop gives back, and the advice that goes with each verdict.

use std::path::PathBuf;

use serde::Serialize;
use testrig_model::{Problem, ProblemKind, Run};

use crate::{Decision, History, Limits, Observation, StopReason, Verdict, judge};

/// All that one call of a loop found. It displays as the `KEY=value` report of `testrig loop`.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Cycle {
    /// The verdict, and how the failures differ from the last cycle's.
    #[serde(flatten)]
    pub decision: Decision,
    /// The limits that applied.
    #[serde(flatten)]
    pub limits: Limits,
    /// The command, then a space and the pattern if there is one.
    pub test_command: String,
    /// 64 hex digits that are equal for cycles with the same failures.
    pub signature: String,
    /// The files that were added, changed or removed since the last cycle.
    pub changed_files: Vec<String>,
    /// The file with all of the command's output.
    pub log: Option<PathBuf>,
    /// What the tests reported.
    #[serde(skip)]
    pub run: Run,
    #[serde(skip)]
    pub(super) tail: Tail,
}

/// The end of the command's output, for the report.
#[derive(Clone, Debug, Default)]
pub(super) struct Tail {
    pub(super) lines: Vec<String>,
    pub(super) limit: usize,
    /// The caller asked for these lines, so they are shown whatever else the report says.
    pub(super) is_asked_for: bool,
}

impl Cycle {
    /// A cycle that did not count because of `problem`.
    pub(super) fn void(mut run: Run, problem: Problem, limits: Limits) -> Self {
        // A run without tests is judged to be a setup error. Only the cause needs replacing.
        let mut decision = judge(&History::default(), &Observation::of(&Run::default()), limits);
        if !run.problems.contains(&problem) {
            run.problems.push(problem.clone());
        }
        decision.setup_error = Some(problem);
        let test_command =
            run.runner.as_ref().map(|runner| runner.command.clone()).unwrap_or_default();
        Self {
            decision,
            limits,
            test_command,
            signature: String::new(),
            changed_files: Vec::new(),
            log: None,
            run,
            tail: Tail::default(),
        }
    }

    /// Whether the run was cancelled. Such a cycle does not count, and its verdict means nothing.
    pub fn was_cancelled(&self) -> bool {
        self.decision
            .setup_error
            .as_ref()
            .is_some_and(|problem| problem.kind == ProblemKind::Cancelled)
    }

    /// What to do now, in a sentence.
    pub fn next_step(&self) -> String {
        next_step(&self.decision)
    }
}

/// An agent reads this, so it names none of the commands with which a person overrules the loop.
fn next_step(decision: &Decision) -> String {
    let approval = "If the change is deliberate, stop and tell a person why.";
    match (decision.verdict, decision.reason) {
        (Verdict::Green, _) if !decision.review.is_empty() => {
            "Done. Tell a person of the changes to the tests that are listed for review.".into()
        }
        (Verdict::Green, _) => "Done. Refactor if you wish, then run the loop again.".into(),
        (Verdict::Continue, _) => {
            "Make the smallest fix to the code, not to the tests, and run the loop again.".into()
        }
        (Verdict::SetupError, _) => {
            let hint = decision.setup_error.as_ref().and_then(|problem| problem.hint.as_deref());
            format!("Mend the set-up: {}.", hint.unwrap_or("see the error"))
        }
        (Verdict::CapReached, _) => "Stop and report what still fails.".into(),
        (Verdict::Stuck, Some(StopReason::SameFailures)) => {
            "Stop: the last edits did not change the failures. Rethink the fix, or ask a person."
                .into()
        }
        (Verdict::Stuck, Some(StopReason::GoingInCircles)) => {
            "Stop: the last edits undo each other. Rethink the fix, or ask a person.".into()
        }
        (Verdict::Stuck, Some(StopReason::TestDeselected)) => {
            format!(
                "Run those tests too: undo the change to the pattern, the command or the settings. {approval}"
            )
        }
        (Verdict::Stuck, _) => {
            format!("Restore the tests and fix the code instead. {approval}")
        }
    }
}
