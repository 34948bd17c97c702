//! `--fix-cmd`, `--watch` and the Stop hook.

use serde_json::{Value, json};

use crate::project::{Answer, Project, send, wait_until};

#[test]
fn a_fixer_gets_each_red_report_until_the_loop_ends() {
    let project = Project::with_check();
    let fixer = "n=$(sed -n 's/^FAIL: got //p'); echo VERDICT=GREEN; echo $((n + 20 + n / 21)) > answer.txt";
    let answer = project.cycle(&["--reset", "--fix-cmd", fixer]);
    assert_eq!(answer.exits(0).is("GREEN").says("changed: answer.txt").key("CYCLES"), "3");
    assert!(!answer.stderr.contains("VERDICT="));
}

#[test]
fn a_fixer_that_is_idle_cheats_or_is_missing_is_stopped() {
    let outcome = |fixer| Project::with_check().cycle(&["--exit-code", "--fix-cmd", fixer]);
    outcome("exit 9").exits(5).says("REASON=same-failures").says("the fixer exited with code 9");
    outcome("echo true > check.sh").exits(5).says("REASON=test-edited");
    outcome("echo 1 >> answer.txt").exits(6).says("CYCLE=10");
    outcome("no-such-fixer").exits(3).says("the fixer could not start");
}

fn hook(project: &Project, session: &str, is_active: bool) -> Value {
    let input = json!({"session_id": session, "cwd": project.root, "stop_hook_active": is_active, "new_field": [1]});
    project.with_input(&["loop", "hook"], &input.to_string()).exits(0).json()
}

#[test]
fn the_hook_blocks_while_there_is_hope_and_counts_per_conversation() {
    let project = Project::with_check();
    let first = hook(&project, "../one", false);
    assert!(
        first["decision"] == "block" && first["reason"].as_str().unwrap().contains("FAIL: got 1")
    );
    assert_eq!(hook(&project, "../one", true)["decision"], "block");
    assert_eq!(hook(&project, "two", false)["decision"], "block");
    for is_active in [true, false] {
        let stuck = hook(&project, "../one", is_active);
        assert!(
            stuck["decision"].is_null()
                && stuck["systemMessage"].as_str().unwrap().contains("STUCK")
        );
    }
    project.cycle(&["status"]).says("STATE=STUCK");

    // New work after the person has spoken gets a new count.
    project.write("notes.txt", "another idea");
    assert_eq!(hook(&project, "../one", false)["decision"], "block");
    project.write("answer.txt", "42");
    assert_eq!(
        hook(&project, "../one", true),
        json!({"systemMessage": "testrig: GREEN after 2 cycles."})
    );
    assert_eq!(hook(&project, "../one", false), json!({}));
}

#[test]
fn the_hook_gives_up_before_claude_code_would_and_says_so() {
    let project = Project::with_check();
    let replies = (1..=8).map(|answer| {
        project.write("answer.txt", answer.to_string());
        hook(&project, "one", true)
    });
    let replies: Vec<Value> = replies.collect();
    assert!(
        replies[6]["decision"] == "block"
            && replies[7]["systemMessage"].as_str().unwrap().contains("CAP_REACHED")
    );
}

#[test]
fn the_hook_never_traps_an_agent() {
    let project = Project::with_check();
    let pausing = json!({"session_id": "s", "background_tasks": [{"id": 1}]}).to_string();
    assert_eq!(project.with_input(&["loop", "hook"], &pausing).exits(0).json(), json!({}));
    assert_eq!(project.with_input(&["loop", "hook"], "not JSON").exits(1).stdout, "");
    let reply = hook(&Project::new(&[]), "s", false);
    assert!(
        reply["decision"].is_null()
            && reply["systemMessage"].as_str().unwrap().contains("SETUP_ERROR")
    );
}

#[test]
fn a_watch_runs_once_per_save_and_not_for_what_the_tests_write() {
    let project = Project::with_check();
    let command = "echo >> runs.log; sh check.sh";
    let child = project.command(&["loop", "--watch", "--test-cmd", command]).spawn().unwrap();
    let state_is = |state: &str| project.cycle(&["status"]).key("STATE") == state;
    wait_until(|| state_is("CONTINUE"));
    // What changes during the first run is taken for its own output, so the save is repeated.
    let save = || project.write("answer.txt", "42");
    wait_until(|| {
        state_is("GREEN") || {
            save();
            std::thread::sleep(std::time::Duration::from_secs(1));
            false
        }
    });
    send("INT", &child);
    assert!(Answer::of(child).exits(130).key("VERDICT").starts_with("CONTINUE|GREEN"));
    assert!(project.read("runs.log").len() <= 3);
}
