//! The processes of a run: their output, their turns, and their end.

use std::process::Command;

use serde_json::json;

use super::client::text_of;
use crate::project::{Project, send, wait_until};

/// A suite that prints a line, and then waits for the file `go` beside the project.
fn waiting() -> Project {
    let script = "echo $$ >> ../pids\necho waiting\nwhile [ ! -e ../go ]; do sleep 0.02; done\n";
    Project::new(&[("testrig.toml", "test-cmd = 'sh wait.sh'"), ("wait.sh", script)])
}

fn pids(project: &Project) -> Vec<String> {
    project.read("../pids").lines().map(str::to_owned).collect()
}

fn is_alive(pid: &str) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", pid]).output().unwrap().stdout;
    !state.trim_ascii().is_empty() && !state.trim_ascii().starts_with(b"Z")
}

#[test]
fn output_comes_as_it_happens_and_runs_of_one_project_take_turns() {
    let project = waiting();
    let mut editor = project.explorer();
    // What cannot be listed is not run in place of that.
    assert_eq!((editor.items.len(), pids(&project).len()), (1, 0));
    for name in ["first", "second", "third"] {
        editor.call("testrig/run", json!({"run": name}));
    }
    let output =
        editor.until_message(|message| message["params"]["text"].to_string().contains("waiting"));
    assert_eq!(output["params"]["run"], "first");

    editor.call("testrig/cancel", json!({"run": "third"}));
    assert_eq!(editor.next("testrig/runFinished")["run"], "third");
    assert_eq!(pids(&project).len(), 1);

    editor.call("testrig/cancel", json!({"run": "first"}));
    let end = editor.next("testrig/runFinished");
    assert_eq!(
        (&end["status"], &end["problems"]),
        (&json!("failed"), &json!(["the run was cancelled"]))
    );
    assert!(!is_alive(&pids(&project)[0]));

    project.write("../go", "");
    let end = editor.next("testrig/runFinished");
    assert_eq!((&end["run"], &end["status"]), (&json!("second"), &json!("passed")));
    assert_eq!(pids(&project).len(), 2);
}

#[test]
fn a_result_is_outdated_if_a_file_changed_while_it_ran() {
    let project = waiting();
    let mut editor = project.explorer();
    editor.call("testrig/run", json!({"run": "a"}));
    wait_until(|| pids(&project).len() == 1);
    project.save("code.py", "x = 1", &mut editor);
    editor.call("testrig/discover", json!({}));
    project.write("../go", "");
    editor.next("testrig/runFinished");
    assert_eq!(editor.tests(), ["my project > sh wait.sh: passed, outdated"]);
}

#[test]
fn a_cancelled_run_leaves_a_failure_standing() {
    let project = waiting();
    project.write("wait.sh", project.read("wait.sh") + "exit 1\n");
    project.write("../go", "");
    let mut editor = project.explorer();
    editor.run(json!({}));
    project.shell("rm ../go");
    editor.call("testrig/run", json!({"run": "a"}));
    editor.until(|editor| editor.tests() == ["my project > sh wait.sh: queued"]);
    editor.call("testrig/cancel", json!({"run": "a"}));
    assert_eq!(editor.next("testrig/runFinished")["cancelled"], true);
    assert_eq!(editor.tests(), ["my project > sh wait.sh: failed"]);
    assert_eq!(editor.diagnostics.len(), 1);
}

#[test]
fn every_process_goes_with_the_client() {
    for ending in ["closed input", "TERM", "KILL"] {
        let project = waiting();
        let mut editor = project.explorer();
        editor.call("testrig/run", json!({"run": "a"}));
        wait_until(|| pids(&project).len() == 1);
        match ending {
            "closed input" => drop(editor.server.stdin.take()),
            signal => send(signal, &editor.server),
        }
        wait_until(|| !is_alive(&pids(&project)[0]));
        assert!(!editor.server.wait().unwrap().success(), "{ending}");
    }
}

#[test]
fn endless_output_is_cut_off_and_what_steers_a_terminal_is_removed() {
    let flood = "printf '\\033]0;title\\007first\\n'; yes 0123456789 | head -c 6000000";
    let project =
        Project::new(&[("testrig.toml", "test-cmd = 'sh flood.sh'"), ("flood.sh", flood)]);
    let mut editor = project.explorer();
    editor.run(json!({}));
    let pieces = editor.log.iter().filter(|message| message["method"] == "testrig/output");
    let output: String = pieces.map(|message| text_of(&message["params"]["text"])).collect();
    assert!(output.contains("\nfirst\n") && output.contains("the rest of the output is left out"));
    assert!(output.len() < 5 << 20);
}

#[test]
fn ndjson_has_the_output_on_request() {
    let project = Project::new(&[]);
    let printed = |flags: &[&str]| {
        let command = ["run", "--format", "ndjson", "--test-cmd", "echo hello"];
        project.testrig(&[&command, flags].concat()).stdout
    };
    let line = r#"{"event":"output","text":"hello\n","run_id":1}"#;
    assert!(printed(&["--show-output"]).contains(line));
    assert!(!printed(&[]).contains(line));
}
