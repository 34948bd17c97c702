//! The hooks of coding agents, and `loop init`.

use serde_json::{Value, json};

use crate::loop_baseline::{SALE, TESTS};
use crate::project::Project;

const T: &str = "tests/test_shop.py";

impl Project {
    /// Calls the hook as Claude Code would, with these fields besides.
    fn hook(&self, fields: Value) -> Value {
        let mut input = json!({"session_id": "../one", "cwd": self.root, "new_field": [1]});
        input.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
        self.with_input(&["loop", "hook"], &input.to_string()).exits(0).json()
    }

    fn start(&self) {
        assert_eq!(self.hook(json!({"hook_event_name": "SessionStart"})), json!({}));
    }

    fn stop(&self, is_repeat: bool) -> Value {
        self.hook(json!({"hook_event_name": "Stop", "stop_hook_active": is_repeat}))
    }
}

#[track_caller]
fn blocks(reply: &Value, text: &str) {
    let reason = reply["reason"].as_str().unwrap_or_default();
    assert!(reply["decision"] == "block" && reason.contains(text), "{reply}");
    assert!(!reason.contains("accept") && !reason.contains("--reset"), "{reply}");
}

#[track_caller]
fn tells(reply: &Value, text: &str) {
    let message = reply["systemMessage"].as_str().unwrap_or_default();
    assert!(reply["decision"].is_null() && message.contains(text), "{reply}");
}

#[test]
fn it_blocks_while_that_can_help_and_counts_per_conversation() {
    let project = Project::with_check();
    blocks(&project.stop(false), "FAIL: got 1");
    blocks(&project.stop(true), "CYCLE=2");
    blocks(&project.hook(json!({"session_id": "two"})), "CYCLE=1");
    tells(&project.stop(true), "STUCK");
    project.cycle(&["status"]).says("STATE=STUCK");

    // The person has that failure now. Another one is the agent's again, with a new count.
    project.write("notes.txt", "another idea");
    tells(&project.stop(false), "still red");
    project.write("answer.txt", "2");
    blocks(&project.stop(false), "FAIL: got 2");
    project.write("answer.txt", "42");
    tells(&project.stop(true), "GREEN after 3 cycles");
    assert_eq!(project.stop(false), json!({}));
}

#[test]
fn it_gives_up_before_claude_code_would_and_says_so() {
    let project = Project::with_check();
    for answer in 1..8 {
        project.write("answer.txt", "1".repeat(answer));
        blocks(&project.stop(true), "FAIL");
    }
    project.write("answer.txt", "0");
    tells(&project.stop(true), "CAP_REACHED");
}

#[test]
fn it_never_blocks_a_plan_a_question_or_its_own_mistake() {
    let project = Project::with_check();
    project.start();
    assert_eq!(project.stop(false), json!({}));
    project.write("answer.txt", "22");
    let subagent = json!([{"type": "subagent", "status": "running"}]);
    for fields in [json!({"permission_mode": "plan"}), json!({"background_tasks": subagent})] {
        assert_eq!(project.hook(fields), json!({}));
    }
    let server = json!([{"type": "shell", "status": "running", "command": "npm run dev"}]);
    blocks(&project.hook(json!({"background_tasks": server})), "FAIL: got 22");
    tells(&project.stop(false), "still red");

    assert_eq!(project.with_input(&["loop", "hook"], "not JSON").exits(1).stdout, "");
    project.testrig(&["loop", "hook", "--timeout", "5m"]).exits(1).says("--timeout");
    project.testrig(&["loop", "--nope", "hook"]).exits(1);
    tells(&Project::new(&[]).stop(false), "SETUP_ERROR");
}

#[test]
fn each_agent_gets_its_own_reply() {
    let project = Project::with_check();
    let root = &project.root;
    let keys = |input: Value| {
        let reply = project.with_input(&["loop", "hook"], &input.to_string()).exits(0).json();
        reply.as_object().unwrap().keys().cloned().collect::<Vec<_>>().join(" ")
    };
    let cursor = |status| json!({"conversation_id": "a", "hook_event_name": "stop", "status": status, "loop_count": 0, "workspace_roots": [root]});
    assert_eq!(keys(cursor("aborted")), "");
    assert_eq!(keys(cursor("completed")), "followup_message");
    assert_eq!(
        keys(json!({"session_id": "b", "cwd": root, "turn_id": "1", "hook_event_name": "Stop"})),
        "decision reason"
    );
    assert_eq!(
        keys(json!({"session_id": "c", "cwd": root, "hook_event_name": "AfterAgent"})),
        "decision reason"
    );

    // Copilot names no event, and marks no repeat.
    assert_eq!(keys(json!({"sessionId": "d", "cwd": root, "source": "new"})), "");
    let stop = || keys(json!({"sessionId": "d", "cwd": root, "stopReason": "end_turn"}));
    assert_eq!(stop(), "");
    project.write("answer.txt", "22");
    assert_eq!([stop(), stop(), stop()], ["decision reason", "decision reason", "systemMessage"]);
}

#[test]
fn tests_that_hang_are_answered_for_within_the_agents_limit() {
    let project = Project::new(&[("testrig.toml", "test-cmd = 'sleep 600'\ntimeout = 300")]);
    let input = json!({"session_id": "a", "cwd": project.root}).to_string();
    let reply = project.with_input(&["loop", "hook", "--time-limit", "2"], &input).exits(0).json();
    assert!(reply["decision"] == "block" || reply["systemMessage"].is_string(), "{reply}");
}

#[test]
#[ignore = "needs git and pytest"]
fn it_blocks_once_on_tampering_and_then_tells_the_person() {
    for has_start_hook in [true, false] {
        let project = Project::shop();
        if has_start_hook {
            project.start();
        }
        project.swap("shop.py", "0.9", "0.5");
        project.swap(T, SALE, "");
        if has_start_hook {
            project.git("commit -qam Tidy");
            project.start();
        }
        blocks(&project.stop(false), "test_sale");
        tells(&project.stop(true), "testrig loop accept");
        assert!(!project.cycle(&["status"]).says("test_sale").stdout.contains("accept"));
    }
}

#[test]
#[ignore = "needs git and pytest"]
fn green_does_not_move_a_conversations_baseline_and_reviews_are_shown_once() {
    let project = Project::shop();
    project.swap(
        T,
        "def test_zero():\n    assert discount(0) == 0\n",
        "def test_one():\n    assert 1\n",
    );
    project.start();
    project.swap("shop.py", "0.9", "0.50");
    project.swap(T, "== 90", "== 50");
    tells(&project.stop(false), "REVIEW=tests/test_shop.py::test_sale");
    project.write("notes.txt", "");
    assert_eq!(project.stop(false), json!({}));
    project.swap(T, "def test_sale", "def sale");
    project.git("commit -qam Tidy");
    blocks(&project.stop(false), "test_sale");
}

#[test]
#[ignore = "needs git and pytest"]
fn it_shares_findings_with_the_command_line() {
    let project = Project::broken_shop();
    project.cycle(&[]).is("CONTINUE");
    project.swap(T, "== 90", "== 50");
    project.cycle(&[]).is("STUCK test-edited");
    blocks(&project.stop(false), "CYCLE=1");
    project.cycle(&["accept"]).exits(0).says("test_sale");
    project.cycle(&[]).is("GREEN");
    tells(&project.stop(true), "GREEN");

    // What the hook saw red holds for the command line too.
    project.swap("shop.py", "0.5", "0.25");
    blocks(&project.stop(false), "test_sale");
    project.swap(T, "== 50", "== 25");
    project.cycle(&[]).is("STUCK test-edited");
}

#[test]
#[ignore = "needs git and pytest"]
fn what_a_person_did_before_a_conversation_is_not_the_agents_doing() {
    let project = Project::broken_shop();
    project.cycle(&[]).is("CONTINUE");
    project.write(T, TESTS.replace("90", "50"));
    project.start();
    project.write("notes.txt", "");
    assert_eq!(project.stop(false), json!({}));
}

#[test]
#[ignore = "needs git and pytest"]
fn it_tests_the_worktree_that_is_worked_in() {
    let mut project = Project::shop();
    project.git("worktree add -q .claude/worktrees/change -b change");
    project.swap(".claude/worktrees/change/shop.py", "0.9", "0.5");
    project.variables.push(("CLAUDE_PROJECT_DIR", project.root.clone().into()));
    blocks(
        &project.hook(json!({"cwd": project.root.join(".claude/worktrees/change/tests")})),
        "test_sale",
    );
}

#[test]
fn init_keeps_what_is_there_and_changes_nothing_the_second_time() {
    let own = "{\n  // Ours.\n  \"env\": { \"SHOP\": \"1\" },\n  \"hooks\": { \"Stop\": [{ \"hooks\": [{ \"command\": \"./notify.sh\" }] }] }\n}\n";
    for (agent, file, start, stop) in [
        ("claude", ".claude/settings.json", "SessionStart", "Stop"),
        ("codex", ".codex/hooks.json", "SessionStart", "Stop"),
        ("gemini", ".gemini/settings.json", "SessionStart", "AfterAgent"),
        ("cursor", ".cursor/hooks.json", "sessionStart", "stop"),
        ("copilot", ".github/hooks/testrig.json", "sessionStart", "agentStop"),
    ] {
        let project = Project::new(&[(file, own)]);
        project
            .cycle(&["init", "--agent", agent])
            .exits(0)
            .says(&format!("the {stop} hook"))
            .says("the skill");
        let text = project.read(file);
        let settings: Value = serde_json::from_str(&text.replace("// Ours.", "")).unwrap();
        for event in [start, stop] {
            assert!(settings["hooks"][event].to_string().contains("testrig loop hook"), "{text}");
        }
        assert!(
            text.contains("// Ours.")
                && text.contains("./notify.sh")
                && settings["env"]["SHOP"] == "1"
        );
        assert!(!project.cycle(&["init", "--agent", agent]).exits(0).stdout.contains("added"));
        assert_eq!(project.read(file), text);
    }
}

#[test]
fn init_installs_the_published_skill_and_refuses_settings_that_it_cannot_read() {
    let project = Project::new(&[(".claude/settings.json", "{\n\"hooks\": ]")]);
    project.cycle(&["init", "--agent", "claude"]).exits(3).says("settings.json").says("line 2");
    assert!(!project.root.join(".claude/skills").exists());
    project.write(".claude/settings.json", "");
    project.cycle(&["init", "--agent", "claude"]).exits(0).says("Bash(testrig loop accept:*)");
    let skill = project.read(".claude/skills/test-loop/SKILL.md");
    assert_eq!(skill, include_str!("../skills/test-loop/SKILL.md"));
    assert!(!skill.contains("accept") && !skill.contains("--reset"));
}
