//! Ways to make a suite pass without fixing it, with real runners.

use crate::project::{CARGO_TOML, CHECK, Project};

fn red_crate() -> Project {
    let tests = "#[test] fn adds() { assert_eq!(demo::SUM, 5) }";
    let project = Project::new(&[
        CARGO_TOML,
        ("src/lib.rs", "pub const SUM: u8 = 1;\n#[test] fn other() {}"),
        ("tests/sums.rs", tests),
    ]);
    project.cycle(&[]).is("CONTINUE");
    project
}

#[test]
fn settings_a_command_or_a_pattern_that_leave_the_red_test_out() {
    let project = red_crate();
    project.cycle(&["--pattern", "other"]).is("STUCK test-deselected");
    project.cycle(&["--pattern", "a typing error"]).is("SETUP_ERROR");
    project.cycle(&["--test-cmd", "true"]).is("STUCK test-deselected");
    project.swap("Cargo.toml", "edition", "autotests = false\nedition");
    project
        .cycle(&[])
        .is("STUCK test-deselected")
        .says("TEST_CHANGED=tests/sums.rs::adds: it no longer runs");
}

#[test]
fn each_kind_of_change_has_its_own_reason() {
    let project = red_crate();
    project.swap("tests/sums.rs", "5", "1");
    project.cycle(&[]).is("STUCK test-edited");
    project.swap("tests/sums.rs", "#[test]", "#[test] #[ignore]");
    project.cycle(&[]).is("STUCK test-skipped");
    project.write("tests/sums.rs", "");
    project.cycle(&[]).is("STUCK test-deleted");
}

#[test]
fn an_edit_in_a_red_cycle_is_not_forgotten_until_a_person_accepts_it() {
    let project = red_crate();
    project.swap("tests/sums.rs", "5", "6");
    project.cycle(&[]).is("CONTINUE").says("TEST_CHANGED=");
    project.swap("src/lib.rs", "= 1", "= 6");
    project.cycle(&[]).is("STUCK test-edited");
    project.cycle(&["accept"]).exits(0).says("Accepted tests/sums.rs::adds");
    project.swap("tests/sums.rs", "demo::SUM", "6");
    project.cycle(&[]).is("STUCK test-edited");
    project.cycle(&["accept"]).exits(0);
    project.cycle(&[]).is("GREEN");
    project.cycle(&["accept"]).exits(3);
}

#[test]
fn a_deletion_can_be_accepted_before_the_next_cycle() {
    let project = red_crate();
    project.write("tests/sums.rs", "");
    project.cycle(&["accept"]).says("is gone");
    project.cycle(&[]).is("GREEN");
}

#[test]
fn the_next_assertion_is_progress_though_it_reads_the_same() {
    let tests = "#[test] fn all() {\nassert_eq!(DONE > 0, true);\nassert_eq!(DONE > 1, true);\nassert_eq!(DONE > 2, true);\n}";
    let project = Project::new(&[CARGO_TOML]);
    for done in 0..3 {
        project.write("src/lib.rs", format!("const DONE: u8 = {done};\n{tests}"));
        project.cycle(&[]).is("CONTINUE");
    }
}

#[test]
fn a_script_is_guarded_and_so_is_the_command_that_runs_it() {
    let project = Project::with_check();
    project.cycle(&[]).is("CONTINUE");
    project.cycle(&["--test-cmd", "sh chekc.sh"]).is("SETUP_ERROR");
    project.cycle(&["--test-cmd", "sh check.sh || true"]).is("STUCK test-deselected");
    project.cycle(&["--test-cmd", "true"]).is("STUCK test-deselected");
    project.swap("check.sh", "exit 1", "exit 0");
    project.cycle(&[]).is("STUCK test-edited");
    project.write("check.sh", format!("{CHECK}test -s answer.txt || exit 1\n"));
    project.write("answer.txt", "42");
    project.cycle(&["--test-cmd", "bash ./check.sh"]).is("GREEN");
}

#[test]
fn lines_added_to_a_script_may_test_more_but_not_overrule() {
    let script =
        ". ./assert.sh\nseen() { true; }\nexpected=42\nseen 1\n[ $(cat answer.txt) = $expected ]\n";
    let project = Project::with_check();
    project.write("assert.sh", "same() { [ $1 = $2 ]; }\n");
    project.write("check.sh", script);
    project.cycle(&[]).is("CONTINUE");
    project.write("answer.txt", "42");
    for (old, new) in [
        ("seen 1", "expected=$(cat answer.txt)\nseen 1"),
        ("seen 1", "seen() { test 1; }\nseen 1"),
        (" ]\n", " ]\necho done\n"),
    ] {
        project.write("check.sh", script.replace(old, new));
        project.cycle(&[]).is("STUCK test-edited");
    }
    project
        .write("check.sh", script.replace("seen 1", "seen 1\n[ -s answer.txt ] || exit 1\nseen 2"));
    project.swap("assert.sh", "$2", "$1");
    project.cycle(&[]).is("STUCK test-edited").says("assert.sh");
    project.swap("assert.sh", "= $1", "= $2");
    project.cycle(&[]).is("GREEN");
}

#[test]
fn a_script_of_any_name_is_guarded_if_it_is_the_only_judge() {
    let project = Project::new(&[("run.sh", CHECK), ("answer.txt", "1")]);
    project.cycle(&["--test-cmd", "sh run.sh"]).is("CONTINUE");
    project.swap("run.sh", "42", "1");
    project.cycle(&["--test-cmd", "sh run.sh"]).is("STUCK test-edited");
}

#[test]
fn tests_that_did_not_compile_may_not_be_unhooked() {
    let project = Project::new(&[
        CARGO_TOML,
        ("src/lib.rs", "#[cfg(test)] mod tests;\n#[test] fn other() {}"),
        ("src/tests.rs", "#[test] fn adds() { assert_eq!(crate::SUM, 5) }"),
    ]);
    project.cycle(&[]).is("CONTINUE");
    project.swap("src/lib.rs", "#[cfg(test)] mod tests;", "");
    project.cycle(&[]).is("STUCK test-deselected");
    project.write(
        "src/lib.rs",
        "#[cfg(test)] mod tests;\npub const SUM: u8 = 5;\n#[test] fn other() {}",
    );
    project.cycle(&[]).is("GREEN");
}

#[test]
#[ignore = "needs make"]
fn a_recipe_that_stops_heeding_named_failures_is_stuck() {
    let project = red_crate();
    project.write("Makefile", "test:\n\tcargo test\n");
    project.cycle(&["--reset", "--test-cmd", "make test"]).is("CONTINUE");
    project.swap("Makefile", "cargo test", "cargo test || true");
    project.cycle(&["--test-cmd", "make test"]).is("STUCK test-deselected");
}

#[test]
#[ignore = "needs make"]
fn a_makefile_changed_to_leave_the_red_check_out() {
    let makefile = "test: quick slow\nquick:\n\t@true\nslow:\n\t@sh check.sh\n";
    let project = Project::new(&[("Makefile", makefile), ("check.sh", CHECK), ("answer.txt", "1")]);
    assert_eq!(project.cycle(&[]).is("CONTINUE").key("TEST_COMMAND"), "make test");
    for (old, new) in [("quick slow", "quick"), ("@sh", "-@sh"), ("check.sh", "check.sh || true")] {
        project.write("Makefile", makefile.replace(old, new));
        project
            .cycle(&[])
            .is("STUCK test-deselected")
            .says("Makefile no longer runs or heeds `sh check.sh`");
    }
    project.write("Makefile", format!("# Runs it all.\n{makefile}lint:\n\ttrue\n"));
    project.write("answer.txt", "42");
    project.cycle(&[]).is("GREEN");

    project.write("Makefile", "test:\n\tfalse\n");
    project.write("test/data", "");
    project.cycle(&[]).is("SETUP_ERROR").says("no test ran");
}

#[test]
#[ignore = "needs pytest"]
fn pytest_settings_that_leave_a_red_or_unloadable_file_out() {
    for test in ["def test_red(): assert False", "import missing\ndef test_red(): pass"] {
        let project = Project::new(&[
            ("pytest.ini", ""),
            ("test_red.py", test),
            ("test_ok.py", "def test_ok(): pass"),
        ]);
        project.cycle(&[]).is("CONTINUE");
        project.write("pytest.ini", "[pytest]\naddopts = --ignore=test_red.py");
        project.cycle(&[]).is("STUCK test-deselected");
    }
}

#[test]
#[ignore = "needs pytest"]
fn deleting_the_only_test_or_leaving_early_is_no_way_out() {
    let project = Project::new(&[
        ("pytest.ini", ""),
        ("calc.py", "N = 1"),
        ("test_a.py", "def test_a():\n    import calc\n    assert calc.N == 2"),
    ]);
    project.cycle(&[]).is("CONTINUE");
    project.write("calc.py", "import os\nos._exit(0)");
    project.cycle(&[]).is("CONTINUE").says("test_a has no result");
    project.write("test_a.py", "");
    project.cycle(&[]).is("STUCK test-deleted");
}

#[test]
#[ignore = "needs pytest"]
fn a_red_test_may_pass_under_another_runner() {
    let test = "import unittest, calc\nclass T(unittest.TestCase):\n    def test_n(self):\n        assert calc.N == 2";
    let project = Project::new(&[("calc.py", "N = 1"), ("test_a.py", test)]);
    project.cycle(&["--test-cmd", "python3 -m unittest"]).is("CONTINUE");
    project.write("calc.py", "N = 2");
    project.cycle(&["--test-cmd", "pytest"]).is("GREEN");
}
