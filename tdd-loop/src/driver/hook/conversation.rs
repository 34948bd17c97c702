//! Decides whether a verdict goes to the agent or to the person, from what each has been told.
//!
//! The agent is kept working while that can help. Once a failure has been handed to the person it
//! is theirs, and blocking for it again would only trap the agent.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use testrig_model::{NamedBy, ProblemKind};

use super::{Agent, HookReply};
use crate::driver::text::value;
use crate::{Cycle, Verdict};

const MAX_NAMED: usize = 10;
const APPROVAL: &str = "If the change is deliberate, approve it with `testrig loop accept`.";

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Conversation {
    /// What to tell the person if the agent stops without another try. Only a block sets it.
    unresolved: Option<Unresolved>,
    /// The failures that have been handed to the person.
    handed_over: BTreeSet<String>,
    /// The tests that the agent has been told to restore.
    told_to_restore: BTreeSet<String>,
    /// The changes that the person has been asked to review.
    shown: BTreeSet<String>,
}

#[derive(Debug, Serialize, Deserialize)]
struct Unresolved {
    message: String,
    failures: BTreeSet<String>,
}

impl Conversation {
    pub(super) fn has_just_blocked(&self) -> bool {
        self.unresolved.is_some()
    }

    /// The reply to a turn that changed no file.
    pub(super) fn reply_to_no_change(&mut self, agent: Agent) -> HookReply {
        let Some(unresolved) = self.unresolved.take() else { return HookReply::default() };
        self.handed_over.extend(unresolved.failures);
        HookReply::tell(agent, &unresolved.message)
    }

    pub(super) fn reply_to(&mut self, cycle: &Cycle, agent: Agent) -> HookReply {
        self.unresolved = None;
        let decision = &cycle.decision;
        let message = summary(cycle);
        match decision.verdict {
            Verdict::Green => self.reply_to_green(cycle, agent),
            Verdict::SetupError => {
                HookReply::tell(agent, &format!("{message} {}", cycle.next_step()))
            }
            _ if decision.is_tampered() => {
                let message = format!("{message} {APPROVAL}");
                let known = self.told_to_restore.len();
                self.told_to_restore
                    .extend(decision.tampering.iter().map(|found| found.test.clone()));
                // The agent gets one chance for each test. After that the person decides.
                if self.told_to_restore.len() == known {
                    return HookReply::tell(agent, &message);
                }
                self.unresolved = Some(Unresolved { message, failures: BTreeSet::new() });
                let lead =
                    "The suite passes only because tests were lost or changed. Restore them.";
                HookReply::block(agent, &format!("{lead}\n{cycle}"))
            }
            Verdict::Continue if !failures(cycle).is_subset(&self.handed_over) => {
                self.unresolved = Some(Unresolved { message, failures: failures(cycle) });
                HookReply::block(
                    agent,
                    &format!("The tests are red, so the work is not done.\n{cycle}"),
                )
            }
            _ => {
                self.handed_over.extend(failures(cycle));
                HookReply::tell(
                    agent,
                    &format!("{message} `testrig loop status` shows what was tried."),
                )
            }
        }
    }

    fn reply_to_green(&mut self, cycle: &Cycle, agent: Agent) -> HookReply {
        self.handed_over.clear();
        self.told_to_restore.clear();
        let review = cycle
            .decision
            .review
            .iter()
            .map(|review| format!("REVIEW={}", value(&review.to_string())));
        let news: Vec<String> = review.filter(|line| self.shown.insert(line.clone())).collect();
        let headline = match cycle.decision.cycle {
            1 if news.is_empty() => return HookReply::default(),
            1 => "GREEN.".to_owned(),
            cycles => format!("GREEN after {cycles} cycles."),
        };
        if news.is_empty() {
            return HookReply::tell(agent, &headline);
        }
        HookReply::tell(agent, &format!("{headline} Tests were changed:\n{}", news.join("\n")))
    }
}

/// What tells this cycle's failures from others: their names, or else how they read.
fn failures(cycle: &Cycle) -> BTreeSet<String> {
    let run = &cycle.run;
    let has_names = run.failures().all(|test| test.named_by == NamedBy::Source)
        && run
            .problems
            .iter()
            .all(|problem| matches!(problem.kind, ProblemKind::Build | ProblemKind::NotRun));
    if !has_names {
        return BTreeSet::from([cycle.signature.clone()]);
    }
    cycle.decision.new.iter().chain(&cycle.decision.still_failing).cloned().collect()
}

/// A verdict other than GREEN, in a line for the person.
fn summary(cycle: &Cycle) -> String {
    let decision = &cycle.decision;
    let mut details: Vec<String> = match &decision.setup_error {
        Some(problem) => vec![problem.message.clone()],
        None if decision.is_tampered() => decision
            .tampering
            .iter()
            .map(|found| format!("{}: {}", found.test, found.detail))
            .collect(),
        None => [&decision.still_failing[..], &decision.new].concat(),
    };
    if details.len() > MAX_NAMED {
        let more = details.len() - MAX_NAMED;
        details.truncate(MAX_NAMED);
        details.push(format!("and {more} more"));
    } else if details.is_empty() {
        details.push(cycle.test_command.clone());
    }
    let headline = match (decision.verdict, decision.reason) {
        (Verdict::Continue, _) => "the tests are still red".to_owned(),
        (verdict, Some(reason)) => format!("{verdict} ({reason})"),
        (verdict, None) => verdict.to_string(),
    };
    format!("{headline}: {}.", value(&details.join("; ")))
}
