//! Time-outs and signals, through the binary.

use std::process::{Command, Stdio};
use std::time::Duration;

use crate::project::{Answer, Project, send, wait_until};

const HANGS: &str = "sleep 600 & echo $! > child; trap 'echo asked > polite; exit 0' INT TERM; echo $$ > ready; wait";

fn assert_asked_and_gone(project: &Project) {
    assert_eq!(project.read("polite"), "asked\n");
    project.shell("! ps -o stat= -p $(cat child) | grep -v Z");
}

#[test]
fn a_time_out_is_a_failure_even_if_the_command_then_exits_0() {
    let project = Project::new(&[]);
    project.run(&["--test-cmd", HANGS, "--timeout", "1"]).exits(1).says("timed out after 1 s");
    assert_asked_and_gone(&project);
    project.cycle(&["--test-cmd", HANGS, "--timeout", "0.2"]).is("CONTINUE");
}

#[test]
fn ctrl_c_and_sigterm_end_the_tree_and_cost_no_cycle() {
    for (signal, code) in [("INT", 130), ("TERM", 143)] {
        let project = Project::new(&[]);
        let child = project.command(&["loop", "--test-cmd", HANGS]).spawn().unwrap();
        wait_until(|| !project.read("ready").is_empty());
        send(signal, &child);
        Answer::of(child).exits(code).is("");
        assert_asked_and_gone(&project);
        assert_eq!(project.cycle(&["--test-cmd", "false"]).key("CYCLE"), "1");
    }
}

#[test]
#[ignore = "needs pytest"]
fn pytest_keeps_its_finished_results_at_a_time_out() {
    let tests = "import time\ndef test_quick(): pass\ndef test_slow(): time.sleep(600)\n";
    let answer = Project::new(&[("pytest.ini", ""), ("test_a.py", tests)]).run(&["--timeout", "8"]);
    assert_eq!(answer.exits(1).says("timed out").tests("passed").len(), 1);
}

/// The state of the process whose id is in `file`, as `ps` gives it; empty if it has ended.
fn state_of(project: &Project, file: &str) -> String {
    let output = Command::new("ps").args(["-o", "stat=", "-p", project.read(file).trim()]).output();
    String::from_utf8(output.unwrap().stdout)
        .unwrap()
        .trim()
        .replace("Z", "")
        .chars()
        .filter(char::is_ascii_uppercase)
        .take(1)
        .collect()
}

#[test]
fn when_testrig_is_killed_its_tests_end_and_its_temporary_files_go() {
    for signal in ["KILL", "QUIT"] {
        let mut project = Project::new(&[("tmp/kept", "")]);
        project.variables.push(("TMPDIR", project.root.join("tmp").into()));
        let line = "trap '' TERM; sleep 600 & echo $! > child; wait";
        let mut child = project.command(&["run", "--test-cmd", line]).spawn().unwrap();
        wait_until(|| !project.read("child").is_empty());
        assert_eq!(project.root.join("tmp").read_dir().unwrap().count(), 2);
        send(signal, &child);
        // A shell that starts these tests in the background has SIGQUIT ignored for them.
        std::thread::sleep(Duration::from_millis(200));
        child.kill().unwrap();
        child.wait().unwrap();
        wait_until(|| !matches!(&*state_of(&project, "child"), "R" | "S"));
        wait_until(|| project.root.join("tmp").read_dir().unwrap().count() == 1);
    }
}

#[test]
fn a_hang_up_that_is_ignored_stays_ignored() {
    let project = Project::new(&[]);
    let inner = project.command(&[
        "loop",
        "--test-cmd",
        "touch ready; until [ -e go ]; do sleep 0.05; done",
    ]);
    let mut nohup = Command::new("nohup");
    nohup.arg(inner.get_program()).args(inner.get_args()).current_dir(&project.root);
    nohup
        .env("XDG_STATE_HOME", project.outside())
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let child = nohup.spawn().unwrap();
    wait_until(|| project.root.join("ready").exists());
    send("HUP", &child);
    project.write("go", "");
    Answer::of(child).is("GREEN");
}

#[test]
fn ctrl_z_stops_the_tests_and_the_clock() {
    let project = Project::new(&[]);
    let line = "mkfifo go; echo $$ > shell; read -r _ < go";
    let child = project.command(&["run", "--timeout", "4", "--test-cmd", line]).spawn().unwrap();
    wait_until(|| !project.read("shell").is_empty());
    send("TSTP", &child);
    wait_until(|| state_of(&project, "shell") == "T");
    std::thread::sleep(Duration::from_millis(4200));
    send("CONT", &child);
    std::thread::sleep(Duration::from_millis(100));
    assert_ne!(state_of(&project, "shell"), "");
    project.write("go", "\n");
    Answer::of(child).exits(0);
}

#[test]
#[ignore = "needs python3"]
fn the_explorer_ends_when_its_terminal_closes() {
    let close = "import os, pty, sys, time\nchild, terminal = pty.fork()\nif child == 0: os.execv(sys.argv[1], sys.argv[1:])\n\
        os.read(terminal, 1000)\ntime.sleep(0.5)\nos.close(terminal)\nos.waitpid(child, 0)";
    let report = r#"<testsuite name="s"><testcase name="a"/></testsuite>"#;
    let project = Project::new(&[("close.py", close), ("junit.xml", report)]);
    project.shell(concat!(
        "timeout 60 python3 close.py '",
        env!("CARGO_BIN_EXE_testrig"),
        "' explore junit.xml"
    ));
}
