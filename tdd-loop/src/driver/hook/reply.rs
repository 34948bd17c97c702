//! What a hook answers, in the form of the agent that called it.

use serde::Serialize;
use testrig_model::text::clip;

use super::Agent;

/// Claude Code moves a text of over 10,000 characters to a file.
const MAX_TEXT_BYTES: usize = 9000;

/// What a hook prints, as JSON. An empty one lets the agent stop.
///
/// Codex refuses keys that it does not know, so each agent gets only its own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct HookReply {
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    followup_message: Option<String>,
    #[serde(rename = "systemMessage", skip_serializing_if = "Option::is_none")]
    system_message: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    user_message: Option<String>,
}

impl HookReply {
    /// Keeps the agent working, and gives it `text` to read.
    pub(super) fn block(agent: Agent, text: &str) -> Self {
        let text = Some(clip(text, MAX_TEXT_BYTES).into_owned());
        match agent {
            Agent::Cursor => Self { followup_message: text, ..Self::default() },
            _ => Self { decision: Some("block"), reason: text, ..Self::default() },
        }
    }

    /// Lets the agent stop, and shows `text` to the person alone.
    pub(super) fn tell(agent: Agent, text: &str) -> Self {
        let text = Some(format!("testrig: {}", clip(text, MAX_TEXT_BYTES)));
        match agent {
            Agent::Cursor => Self { user_message: text, ..Self::default() },
            _ => Self { system_message: text, ..Self::default() },
        }
    }

    /// What it has to say to the person. Cursor and Copilot promise no place for that, so a hook
    /// does well to write it to its standard error too.
    pub fn message(&self) -> Option<&str> {
        self.system_message.as_deref().or(self.user_message.as_deref())
    }
}
