//! The loop's state on disk.

use std::fs;

use crate::project::{Answer, CHECK, Project, send, wait_until};

#[test]
fn the_work_tree_stays_clean_inside_and_outside_git() {
    for in_git in [true, false] {
        let project = Project::with_check();
        project.write(if in_git { ".git/HEAD" } else { "notes" }, "");
        let log = project.cycle(&[]).is("CONTINUE").key("LOG");
        assert_eq!(
            (fs::read_dir(&project.root).unwrap().count(), log.contains("/.git/")),
            (4, in_git)
        );
    }
}

#[test]
fn green_removes_the_state_file_and_the_report_outlives_it() {
    let project = Project::with_check();
    project.cycle(&["status"]).exits(3).says("no loop has run");
    project.cycle(&["--state-file", "state"]).is("CONTINUE");
    assert!(project.read("state").starts_with("{\"version\":2,"));
    project.write("answer.txt", "42");
    project.cycle(&["--state-file", "state"]).is("GREEN");
    assert!(!project.root.join("state").exists());
    let report = project.cycle(&["status", "--format", "json"]).json();
    assert_eq!(report["rounds"][1]["changed_files"].to_string(), r#"["answer.txt"]"#);
}

#[test]
fn state_that_cannot_be_used_is_never_passed_over_in_silence() {
    let project = Project::with_check();
    for path in ["answer.txt/state", "missing/state", "."] {
        project.cycle(&["--state-file", path]).exits(1).is("SETUP_ERROR").says("--state-file");
    }
    project.write("state", b"{\"version\": 1, \xff");
    project.cycle(&["--state-file", "state"]).is("CONTINUE").says("is corrupt");
    project.write("state", r#"{"version": 99}"#);
    project.cycle(&["--state-file", "state"]).is("SETUP_ERROR").says("upgrade testrig");
    project.cycle(&["--state-file", "state", "--reset"]).is("CONTINUE");
}

#[test]
fn a_state_file_that_is_something_else_is_never_lost() {
    let project = Project::with_check();
    for (text, flags) in [("first notes", &["--reset"][..]), ("second notes", &[])] {
        project.write("notes.txt", text);
        project
            .cycle(&[&["--state-file", "notes.txt"], flags].concat())
            .is("CONTINUE")
            .says("a copy is in");
    }
    project.shell("grep -rq 'first notes' ../state && grep -rq 'second notes' ../state");
}

#[test]
fn a_state_file_works_where_gits_folder_cannot_be_used() {
    let project = Project::with_check();
    project.write(".git/HEAD", "");
    let log = project.cycle(&["--state-file", "../own"]).is("CONTINUE").key("LOG");
    // Unlike a mode, this stops root too.
    let lock = std::path::Path::new(&log).with_file_name("lock");
    fs::remove_file(&lock).and_then(|()| fs::create_dir(&lock)).unwrap();
    assert_eq!(project.cycle(&["--state-file", "../own"]).is("CONTINUE").key("CYCLE"), "2");
}

#[test]
#[cfg(unix)]
fn state_and_logs_are_private_and_old_conversations_go() {
    use std::os::unix::fs::PermissionsExt;
    let is_private =
        |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o077 == 0;
    let project = Project::with_check();
    let log = std::path::PathBuf::from(project.cycle(&["--state-file", "state"]).key("LOG"));
    let loops = log.ancestors().nth(2).unwrap();
    assert!(is_private(loops) && is_private(&project.root.join("state")));

    let conversations = || {
        fs::read_dir(loops)
            .unwrap()
            .filter(|entry| format!("{entry:?}").contains("session-"))
            .count()
    };
    let call =
        |id: &str| project.with_input(&["loop", "hook"], &format!(r#"{{"session_id": "{id}"}}"#));
    call("old").exits(0);
    project.shell("touch -t 202001010000 ../state/testrig/loops/*/session-*");
    call("one").exits(0);
    call("two").exits(0);
    assert_eq!(conversations(), 2);
}

#[test]
fn state_of_version_1_opens_with_its_count_and_its_guard() {
    let project = Project::with_check();
    project.write("state", include_str!("samples/state-1.json"));
    project.swap("check.sh", "42", "1");
    assert_eq!(project.cycle(&["--state-file", "state"]).is("STUCK test-edited").key("CYCLE"), "3");
}

#[test]
fn state_of_version_2_opens_with_its_count_and_its_baseline() {
    let project = Project::with_check();
    project.write("state", include_str!("samples/state-2.json"));
    project.write("answer.txt", "42");
    let answer = project.cycle(&["--state-file", "state"]);
    assert_eq!(answer.is("STUCK test-deleted").says("test_a.py::test_a").key("CYCLE"), "2");
}

#[test]
fn version_1_kept_data_without_its_line_ends_and_that_is_no_edit() {
    let project = Project::with_check();
    let script = format!("{CHECK}# expected.txt\n");
    project.write("check.sh", &script);
    project.write("answer.txt", "42");
    let mut state: serde_json::Value =
        serde_json::from_str(include_str!("samples/state-1.json")).unwrap();
    for (file, text) in [("check.sh", script.as_str()), ("expected.txt", "a\n")] {
        let hash = testrig_files::sha256([text]);
        state["baseline"]["snapshots"][0]["files"][file] = hash.clone().into();
        state["baseline"]["texts"][hash] = text.into();
    }
    for (data, verdict) in [("a\r\n", "GREEN"), ("b\r\n", "STUCK test-edited")] {
        project.write("expected.txt", data);
        project.write("state", state.to_string());
        project.cycle(&["--state-file", "state"]).is(verdict);
    }
}

#[test]
fn a_closing_report_saved_as_version_1_still_opens() {
    let project = Project::with_check();
    project.cycle(&[]).is("CONTINUE");
    project.write("saved", include_str!("samples/closing-1.json"));
    project.shell("cp saved ../state/testrig/loops/*/default/report.json");
    project.cycle(&["status"]).exits(0).says("Cycle 2: GREEN").says("Calc/Numbers.cs");
}

#[test]
fn calls_at_once_each_get_a_cycle() {
    let project = Project::with_check();
    let children: Vec<_> = (0..8).map(|_| project.command(&["loop"]).spawn().unwrap()).collect();
    let mut cycles: Vec<String> =
        children.into_iter().map(|child| Answer::of(child).key("CYCLE")).collect();
    cycles.sort();
    assert_eq!(cycles.concat(), "12345678");
}

#[test]
fn a_kill_loses_no_finished_cycle_and_leaves_no_lock() {
    let project = Project::with_check();
    project.cycle(&[]).is("CONTINUE");
    let mut child =
        project.command(&["loop", "--test-cmd", "echo > ready; sleep 2"]).spawn().unwrap();
    wait_until(|| !project.read("ready").is_empty());
    send("KILL", &child);
    child.wait().unwrap();
    assert_eq!(project.cycle(&[]).key("CYCLE"), "2");
}

#[test]
#[cfg(target_os = "linux")]
fn a_loop_that_calls_itself_does_not_wait_for_ever() {
    let nested = concat!("'", env!("CARGO_BIN_EXE_testrig"), "' loop");
    Project::with_check()
        .cycle(&["--test-cmd", nested])
        .says("calls `testrig loop` on its own project");
}
