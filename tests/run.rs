//! `testrig run`: detection, unknown commands, reports, settings and output.

use std::io::Read;

use serde_json::{Value, json};
use testrig_model::{Event, Run, Status};

use crate::project::{Answer, CARGO_TOML, Project};

const PASSING: &str = r#"<testsuite name="s"><testcase name="a"/></testsuite>"#;

#[test]
fn the_example_passes() {
    let project = Project::new(&[]);
    project.shell(concat!(
        "cp -r '",
        env!("CARGO_MANIFEST_DIR"),
        "/../examples/rust-calc/'[Cs]* ."
    ));
    project.testrig(&["run"]).exits(0).says("PASSED: 3 passed, 0 failed");
}

#[test]
fn what_cannot_start_is_exit_3_with_one_document() {
    let project = Project::new(&[("plain.sh", "true")]);
    project.run(&[]).exits(3).says("no test command detected").json();
    project.run(&["missing"]).exits(3).says("cannot use missing").json();
    project
        .run(&["--test-cmd", "no-such-runner"])
        .exits(3)
        .says("no-such-runner: command not found");
    project.run(&["--test-cmd", "./plain.sh"]).exits(3).says("chmod +x");
    project.run(&["--test-cmd", "sh missing.sh"]).exits(3);
    project.run(&["--test-cmd", "echo 'unclosed"]).exits(3);
}

#[test]
fn an_unknown_command_is_one_test_and_gets_the_pattern_as_one_argument() {
    let project = Project::new(&[("t.sh", "printf '%s|' \"$@\" > seen; exit $1")]);
    let answer =
        project.run(&["--test-cmd", "sh t.sh 0 | cat # note", "--pattern", "a b; $HOME *"]);
    assert_eq!(answer.exits(0).tests("passed")[0]["named_by"], "command");
    assert_eq!(project.read("seen"), "0|a b; $HOME *|");
    project
        .run(&["--test-cmd", "sh t.sh 2 | cat", "--pattern", ""])
        .exits(1)
        .says("exited with code 2");
    assert_eq!(project.read("seen"), "2|");
}

#[test]
fn named_reports_must_be_fresh_whole_and_backed_by_the_exit_code() {
    let project =
        Project::new(&[("good", PASSING), ("cut", &PASSING[..30]), ("none", "<testsuites/>")]);
    let run = |command| project.run(&["--test-cmd", command, "--results", "out/**/*.xml"]);
    run("true").exits(3).says("wrote no report");
    assert_eq!(
        run("mkdir -p out/a; cp good out/a/r.xml").exits(0).tests("passed")[0]["id"],
        "s::a"
    );
    run("true").exits(3).says("stale");
    run("cp good out/b.xml; exit 7").exits(1).says("exited with code 7, and no test failed");
    run("cp cut out/c.xml").exits(3).says("c.xml:1: the report is cut off");
    run("cp none out/d.xml").exits(4);
    project.cycle(&["--test-cmd", "true", "--results", "out"]).is("SETUP_ERROR");
}

#[test]
fn a_test_binary_that_dies_or_leaves_early_is_no_pass() {
    for (ending, says) in [("abort()", "SIGABRT"), ("exit(0)", "1 of its 2 tests finished")] {
        let tests = format!("#[test] fn a() {{}}\n#[test] fn b() {{ std::process::{ending} }}");
        let project = Project::new(&[CARGO_TOML, ("src/lib.rs", &tests)]);
        let answer = project.run(&["--test-cmd", "cargo test -- --test-threads=1"]);
        assert_eq!(answer.exits(1).says(says).says("during b").tests("passed").len(), 1);
        project.cycle(&[]).is("CONTINUE");
    }
}

#[test]
fn a_test_run_in_a_failed_tests_output_is_only_output() {
    let printed = r#"running 1 test\ntest x ... ok\n\ntest result: ok. 1 passed; 0 failed"#;
    let tests = format!("#[test] fn a() {{ println!(\"{printed}\"); panic!() }}");
    let summary =
        &Project::new(&[CARGO_TOML, ("src/lib.rs", &tests)]).run(&[]).exits(1).json()["summary"];
    assert_eq!(*summary, json!({"total": 1, "passed": 0, "failed": 1, "skipped": 0}));
}

#[test]
fn settings_read_in_any_encoding_and_mistakes_are_placed() {
    let project = Project::new(&[]);
    let text = "\u{feff}test-cmd = ['test', 'a b', '=', 'a b']\r\ntimeout = 30\r\n";
    project
        .write("testrig.toml", text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    project.run(&[]).exits(0);
    project.run(&["--test-cmd", "false"]).exits(1);
    project.write("testrig.toml", "timeout = 1\nmax_cycles = 2");
    project.run(&[]).exits(3).says("testrig.toml:2: unknown field `max_cycles`, expected one of");
}

#[test]
fn ndjson_is_one_event_per_line_and_ends_with_the_totals() {
    let answer = Project::new(&[]).testrig(&["run", "--format", "ndjson", "--test-cmd", "false"]);
    let events: Vec<Value> =
        answer.exits(1).stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let names: Vec<&str> = events.iter().map(|event| event["event"].as_str().unwrap()).collect();
    assert_eq!(
        names,
        ["run_started", "test_finished", "warning", "process_exited", "run_finished"]
    );
    let read = |line| serde_json::from_str::<Event>(line).unwrap();
    let last = answer.stdout.lines().map(read).next_back();
    assert!(matches!(
        last,
        Some(Event::RunFinished { success: false, status: Status::Failed, .. })
    ));
    assert_eq!(read(r#"{"event": "of_next_year", "size": 1}"#), Event::Unknown);
    let problem = read(r#"{"event": "problem", "kind": "of_next_year", "message": ""}"#);
    assert_eq!(Run::from_iter([problem]).status(), Status::Broken);
    assert_eq!((&events[4]["success"], &events[4]["schema"]), (&json!(false), &json!(1)));
}

#[test]
fn colour_follows_the_environment() {
    let project = Project::new(&[]);
    let has_colour = |variables: &[&str]| {
        let mut command = project.command(&["run", "--test-cmd", r"printf '\033[2J'; false"]);
        Answer::of(command.envs(variables.iter().map(|name| (name, "1"))).spawn().unwrap())
            .stdout
            .contains('\x1b')
    };
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&[]) && !has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn a_closed_pipe_ends_the_run_quietly() {
    let project = Project::new(&[]);
    let chatty = "while :; do echo more; sleep 0.1; done";
    let mut child =
        project.command(&["run", "--format", "ndjson", "--test-cmd", chatty]).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    assert_eq!(Answer::of(child).exits(1).stderr, "");
}
