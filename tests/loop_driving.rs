//! `--fix-cmd` and `--watch`.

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

#[test]
fn the_count_holds_whatever_the_fixer_calls() {
    let project = Project::with_check();
    let reset = concat!("echo 1 >> answer.txt; '", env!("CARGO_BIN_EXE_testrig"), "' loop --reset");
    project.cycle(&["--max-cycles", "3", "--fix-cmd", reset]).says("VERDICT=CAP_REACHED");
    assert_eq!(project.read("answer.txt"), "11\n1\n");

    let cheat = concat!("echo true > check.sh; '", env!("CARGO_BIN_EXE_testrig"), "' loop accept");
    Project::with_check().cycle(&["--fix-cmd", cheat]).says("REASON=test-edited");
}

#[test]
fn a_fixer_has_a_time_limit() {
    let fixer = "echo 42 > answer.txt; sleep 600";
    let answer = Project::with_check().cycle(&["--fix-cmd", fixer, "--fix-timeout", "2"]);
    answer.is("GREEN").says("the fixer was stopped after 2 s");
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
