//! What each agent needs in a project: where its hooks go and in which form, its skill, and its
//! rules against the commands with which a person overrules the loop.

use serde_json::{Value, json};

use crate::Agent;

/// How long each agent is told to wait for the hook.
const SECONDS: u32 = 600;
pub(super) const HOOK: &str = "testrig loop hook";
const SKILL: &str = include_str!("SKILL.md");
const CODEX_RULES: &str = r#"# Only a person may overrule testrig's loop.
prefix_rule(
    pattern = ["testrig", "loop", ["accept", "--reset"]],
    decision = "forbidden",
    justification = "Restore the tests, or ask the user.",
)
"#;

/// Something that a file must have.
pub(super) enum Need {
    /// A file of our own, with what it is.
    File { what: &'static str, text: &'static str },
    /// A hook in the list at this path of keys.
    Hook { keys: [&'static str; 2], entry: Value },
    /// Rules in the list at this path of keys.
    Rules { keys: [&'static str; 2], rules: &'static [&'static str] },
    /// `"version": 1`, unless it has a version.
    Version,
}

/// The files of an agent, from the project's folder, each with what it must have.
pub(super) fn needs(agent: Agent) -> Vec<(&'static str, Vec<Need>)> {
    // The hook cannot see that these agents were told to wait longer than they do by default.
    let hook_with_limit = format!("{HOOK} --time-limit {SECONDS}");
    let hooks = |events: [&'static str; 2], entry: Value| {
        Vec::from(events.map(|event| Need::Hook { keys: ["hooks", event], entry: entry.clone() }))
    };
    let group = |command: &str, timeout: u32| {
        let hook = json!({ "type": "command", "command": command, "timeout": timeout });
        json!({ "hooks": [hook] })
    };
    let skill = |path| (path, vec![Need::File { what: "the skill", text: SKILL }]);
    match agent {
        Agent::Claude => {
            let mut settings = hooks(["SessionStart", "Stop"], group(HOOK, SECONDS));
            let rules = &[
                "Bash(testrig loop accept:*)",
                "Bash(testrig loop * accept*)",
                "Bash(testrig loop *--reset*)",
            ];
            settings.push(Need::Rules { keys: ["permissions", "deny"], rules });
            vec![(".claude/settings.json", settings), skill(".claude/skills/test-loop/SKILL.md")]
        }
        Agent::Codex => vec![
            (".codex/hooks.json", hooks(["SessionStart", "Stop"], group(HOOK, SECONDS))),
            (
                ".codex/rules/testrig.rules",
                vec![Need::File { what: "the deny rules", text: CODEX_RULES }],
            ),
            skill(".agents/skills/test-loop/SKILL.md"),
        ],
        // Gemini's time-out is in milliseconds.
        Agent::Gemini => {
            let mut settings =
                hooks(["SessionStart", "AfterAgent"], group(&hook_with_limit, SECONDS * 1000));
            let rules = &[
                "run_shell_command(testrig loop accept)",
                "run_shell_command(testrig loop --reset)",
            ];
            settings.push(Need::Rules { keys: ["tools", "exclude"], rules });
            vec![(".gemini/settings.json", settings), skill(".gemini/skills/test-loop/SKILL.md")]
        }
        // Cursor's rules name only a program, so they would deny the loop itself.
        Agent::Cursor => {
            let mut settings = vec![Need::Version];
            settings.extend(hooks(
                ["sessionStart", "stop"],
                json!({ "command": hook_with_limit, "timeout": SECONDS }),
            ));
            vec![(".cursor/hooks.json", settings), skill(".cursor/skills/test-loop/SKILL.md")]
        }
        Agent::Copilot => {
            let entry = json!({
                "type": "command",
                "bash": hook_with_limit,
                "powershell": hook_with_limit,
                "timeoutSec": SECONDS,
            });
            let mut settings = vec![Need::Version];
            settings.extend(hooks(["sessionStart", "agentStop"], entry));
            vec![
                (".github/hooks/testrig.json", settings),
                skill(".github/skills/test-loop/SKILL.md"),
            ]
        }
    }
}
