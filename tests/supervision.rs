//! Time-outs and signals, through the binary.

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
