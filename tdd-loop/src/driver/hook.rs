//! The loop as a Stop hook of Claude Code.

use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use testrig_model::{RunRequest, Runner, text};

use super::{Cycle, Loop};
use crate::{Config, Limits, Verdict};

/// Claude Code moves a longer reason to a file.
const MAX_REASON_BYTES: usize = 9000;
/// It ends the turn after this many blocks in a row, unless the variable says otherwise.
const BLOCK_CAP: (&str, u32) = ("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP", 8);
/// It drops a hook after 600 s, which would let the agent stop on tests that hang.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(540);

/// What Claude Code writes to a Stop hook's standard input.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct HookInput {
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    stop_hook_active: Option<bool>,
    background_tasks: Option<Vec<serde::de::IgnoredAny>>,
    session_crons: Option<Vec<serde::de::IgnoredAny>>,
}

impl HookInput {
    /// The folder of the conversation's project. The agent's own may have moved below it.
    pub fn project(&self) -> PathBuf {
        let top = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        let holds_agent = |top: &PathBuf| self.cwd.as_ref().is_none_or(|cwd| cwd.starts_with(top));
        top.filter(holds_agent).or_else(|| self.cwd.clone()).unwrap_or_else(|| ".".into())
    }

    fn is_pausing(&self) -> bool {
        [&self.background_tasks, &self.session_crons]
            .into_iter()
            .flatten()
            .any(|tasks| !tasks.is_empty())
    }
}

/// What a Stop hook prints, as JSON. An empty one lets the agent stop.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct HookReply {
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
}

impl Loop {
    /// Runs a cycle of the conversation's own loop. CONTINUE keeps the agent working; any other
    /// verdict lets it stop, and tells the person unless all was well.
    pub fn stop_hook(
        &self,
        input: &HookInput,
        runner: &dyn Runner,
        request: &RunRequest,
    ) -> HookReply {
        if input.is_pausing() {
            return HookReply::default();
        }
        let config = Config::load(&self.project).unwrap_or_default();
        let cap =
            std::env::var(BLOCK_CAP.0).ok().and_then(|cap| cap.parse().ok()).unwrap_or(BLOCK_CAP.1);
        let mut driver = self.clone();
        driver.session = Some(input.session_id.clone().unwrap_or_default());
        driver.may_resume = input.stop_hook_active != Some(true);
        if config.max_cycles.is_none() && (1..Limits::default().max_cycles).contains(&cap) {
            driver.max_cycles = driver.max_cycles.or(Some(cap));
        }
        let mut request = request.clone();
        request.timeout = request.timeout.or(config.timeout).or(Some(DEFAULT_TIMEOUT));
        HookReply::to(&driver.cycle(runner, &request, &mut |_| ()))
    }
}

impl HookReply {
    fn to(cycle: &Cycle) -> Self {
        let decision = &cycle.decision;
        let details = match (&decision.setup_error, decision.tampering.first()) {
            (Some(problem), _) => problem.message.clone(),
            (None, Some(found)) => format!("{}: {}", found.test, found.detail),
            (None, None) => [&decision.still_failing[..], &decision.new].concat().join(", "),
        };
        let reason = decision.reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
        let system_message = match decision.verdict {
            Verdict::Continue => {
                let report = format!("The tests are red, so the work is not done.\n{cycle}");
                let reason = Some(text::clip(&report, MAX_REASON_BYTES).into_owned());
                return Self { decision: Some("block"), reason, system_message: None };
            }
            Verdict::Green if decision.cycle == 1 => None,
            Verdict::Green => Some(format!("testrig: GREEN after {} cycles.", decision.cycle)),
            verdict => Some(format!(
                "testrig: {verdict}{reason}: {}. {}",
                super::text::value(&details),
                cycle.next_step()
            )),
        };
        Self { system_message, ..Self::default() }
    }
}
