//! What an agent writes to a hook's standard input. Five agents have five forms of it, and the
//! form is all that tells which of them is calling.

use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Map, Value};
use testrig_files::git_folder;

/// A coding agent whose hooks the loop can serve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Agent {
    /// Claude Code.
    Claude,
    /// Codex CLI.
    Codex,
    /// Gemini CLI.
    Gemini,
    /// Cursor.
    Cursor,
    /// GitHub Copilot's CLI and cloud agent.
    Copilot,
}

impl Agent {
    /// How long it waits for a hook by default. After that it stops as if all were well.
    pub(super) fn time_limit(self) -> Duration {
        Duration::from_secs(match self {
            Self::Claude | Self::Codex => 600,
            // Cursor's documentation gives none.
            Self::Gemini | Self::Cursor => 60,
            Self::Copilot => 30,
        })
    }

    /// After how many blocks in a row it stops anyway, without a word to the person.
    pub(super) fn block_cap(self) -> Option<u32> {
        match self {
            Self::Claude => {
                let set = std::env::var("CLAUDE_CODE_STOP_HOOK_BLOCK_CAP").ok();
                Some(set.and_then(|cap| cap.parse().ok()).unwrap_or(8))
            }
            Self::Cursor => Some(5),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HookEvent {
    Start,
    Stop,
    Other,
}

/// The JSON object that an agent writes to the standard input of a start or stop hook.
///
/// A field that is missing or has another type counts as not given, so that a new version of an
/// agent does not switch the hook off.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(transparent)]
pub struct HookInput(Map<String, Value>);

impl HookInput {
    /// The folder of the project that is being worked in.
    pub fn project(&self) -> PathBuf {
        let root = self.0.get("workspace_roots").and_then(|roots| roots.get(0)?.as_str());
        let cwd = root.or(self.text("cwd")).map(Path::new);
        let opened = std::env::var_os("CLAUDE_PROJECT_DIR").map(PathBuf::from);
        match (cwd, opened) {
            (Some(cwd), Some(opened)) => project_around(cwd, &opened),
            (Some(cwd), None) => cwd.to_owned(),
            (None, opened) => opened.unwrap_or_else(|| ".".into()),
        }
    }

    /// Which agent wrote it.
    pub fn agent(&self) -> Agent {
        let has = |field: &str| self.0.contains_key(field);
        match self.text("hook_event_name") {
            _ if has("cursor_version") || has("conversation_id") => Agent::Cursor,
            Some("AfterAgent") => Agent::Gemini,
            Some("agentStop") => Agent::Copilot,
            // Copilot's `Stop` has Claude Code's spelling, and these two fields besides.
            _ if has("sessionId") || has("stop_reason") => Agent::Copilot,
            Some("Stop") if has("timestamp") => Agent::Copilot,
            _ if has("turn_id") => Agent::Codex,
            _ => Agent::Claude,
        }
    }

    pub(super) fn event(&self) -> HookEvent {
        match self.text("hook_event_name") {
            Some("SessionStart" | "sessionStart") => HookEvent::Start,
            Some("Stop" | "stop" | "AfterAgent" | "agentStop" | "SubagentStop") => HookEvent::Stop,
            Some(_) => HookEvent::Other,
            // Copilot's own spelling has no name for the event.
            None if self.0.contains_key("source") => HookEvent::Start,
            None => HookEvent::Stop,
        }
    }

    pub(super) fn conversation(&self) -> &str {
        let fields =
            ["conversation_id", "session_id", "sessionId", "transcript_path", "transcriptPath"];
        fields.into_iter().find_map(|field| self.text(field)).unwrap_or_default()
    }

    /// Whether the agent went on because the hook blocked. `None` if this agent does not say.
    pub(super) fn is_repeat(&self) -> Option<bool> {
        let count = self.0.get("loop_count").and_then(Value::as_u64);
        let is_active = self.0.get("stop_hook_active").and_then(Value::as_bool);
        let stated = count.map(|count| count > 0).or(is_active);
        if self.agent() == Agent::Copilot { stated } else { stated.or(Some(false)) }
    }

    /// Whether this stop is no claim that the work is done: the agent is only planning, was
    /// interrupted, or waits for other agents that may still be editing.
    pub(super) fn is_pause(&self) -> bool {
        let tasks = self.0.get("background_tasks").and_then(Value::as_array);
        // A shell command in the background may be a server, which never ends.
        let is_agent = |task: &Value| {
            let is_running = task["status"]
                .as_str()
                .is_none_or(|status| matches!(status, "running" | "pending"));
            is_running
                && task["type"]
                    .as_str()
                    .is_some_and(|kind| kind.ends_with("agent") || kind == "workflow")
        };
        self.text("permission_mode") == Some("plan")
            || matches!(self.text("status"), Some("aborted" | "error"))
            || tasks.is_some_and(|tasks| tasks.iter().any(is_agent))
    }

    fn text(&self, field: &str) -> Option<&str> {
        self.0.get(field)?.as_str()
    }
}

/// The agent's folder may have moved below the one that was opened, or into another worktree of it.
fn project_around(cwd: &Path, opened: &Path) -> PathBuf {
    let opened_top = git_folder(opened).map(|(top, _)| top);
    // A submodule has a git folder of its own too, but no `commondir` in it.
    if let Some((top, git)) = git_folder(cwd)
        && Some(top) != opened_top
        && git.join("commondir").is_file()
    {
        let within = opened_top.and_then(|opened_top| opened.strip_prefix(opened_top).ok());
        let same_place = top.join(within.unwrap_or(Path::new("")));
        return if same_place.is_dir() { same_place } else { top.to_owned() };
    }
    if cwd.starts_with(opened) { opened } else { cwd }.to_owned()
}
