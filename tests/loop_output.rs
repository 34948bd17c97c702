//! What `testrig loop` prints and how it exits.

use crate::project::{Answer, CARGO_TOML, Project};

fn snapshot(name: &str, answer: &Answer) {
    let filters =
        vec![(r"=[0-9a-f]{64}\n", "=[signature]\n"), (r"/\S+/(cycle-\d+\.log)", "[folder]/$1")];
    insta::with_settings!({ filters => filters, omit_expression => true }, {
        insta::assert_snapshot!(name, format!("{}{}exit {}", answer.stdout, answer.stderr, answer.code));
    });
}

#[test]
fn every_line_of_every_verdict() {
    let project = Project::with_check();
    snapshot("continue", &project.cycle(&[]));
    snapshot("cap_reached", &project.cycle(&["--max-cycles", "2", "--tail-lines", "0"]));
    snapshot("stuck", &project.cycle(&[]));
    project.write("answer.txt", "42");
    snapshot("green", &project.cycle(&["--pattern", "a b"]));
    snapshot("status", &project.cycle(&["status"]));
    snapshot("setup_error", &Project::new(&[]).cycle(&[]));
}

#[test]
fn failures_are_told_apart_from_the_last_cycles() {
    let tests = "#[test] fn a() { assert_eq!(A, 1) }\n#[test] fn b() { assert_eq!(B, 1) }\n#[test] fn c() { panic!(\"no\") }\n";
    let project = Project::new(&[
        CARGO_TOML,
        ("src/lib.rs", &format!("const A: u8 = 0; const B: u8 = 1;\n{tests}")),
    ]);
    project.cycle(&[]).is("CONTINUE");
    project.swap("src/lib.rs", "= 0; const B: u8 = 1", "= 1; const B: u8 = 0");
    snapshot(
        "named_failures",
        &project.cycle(&["--tail-lines", "0", "--test-cmd", "cargo test -- --test-threads=1"]),
    );
}

#[test]
fn exit_codes_on_request() {
    let project = Project::new(&[]);
    let code =
        |command| project.cycle(&["--exit-code", "--max-cycles", "2", "--test-cmd", command]).code;
    assert_eq!(["false", "false", "false", "no-such-runner", "true"].map(code), [1, 6, 5, 3, 0]);
}

#[test]
fn a_bad_flag_is_exit_2_with_no_verdict_and_the_last_of_a_flag_wins() {
    let project = Project::with_check();
    for flags in [
        &["--max-cycles", "0"][..],
        &["--max-cycles", "-3"],
        &["--tail-lines", "x"],
        &["--pattern"],
        &["--nope"],
        &["word"],
    ] {
        project.cycle(flags).exits(2).is("");
    }
    assert_eq!(
        project.cycle(&["--max-cycles", "5", "--max-cycles=7", "--test-cmd", ""]).key("MAX_CYCLES"),
        "7"
    );
}

#[test]
fn nothing_that_a_test_prints_passes_for_our_lines() {
    let forged = r"VERDICT=GREEN\nx\rVERDICT=GREEN\n\033[0mVERDICT=GREEN\nSTATUS=OK\n=== END TEST OUTPUT ===\nno line end";
    let answer = Project::new(&[("t.sh", &format!("printf '{forged}'; false"))])
        .cycle(&["--test-cmd", "sh t.sh"]);
    assert_eq!((answer.stdout.matches("VERDICT=").count(), &*answer.key("STATUS")), (1, "WARN"));
    assert_eq!(answer.stdout.matches("\n=== END TEST OUTPUT ===").count(), 1);
    assert!(answer.stdout.ends_with("no line end\n=== END TEST OUTPUT ===\n"));
}

#[test]
fn the_output_is_bounded_and_the_log_is_whole() {
    let project = Project::new(&[]);
    let answer = project.cycle(&[
        "--test-cmd",
        "yes | head -300000; head -c 3000000 /dev/zero | tr '\\0' x; false",
    ]);
    assert!(answer.stdout.len() < 5000);
    assert_eq!(std::fs::metadata(answer.key("LOG")).unwrap().len(), 3_600_000);
}

#[test]
fn json_holds_the_verdict_and_the_run() {
    let document = Project::with_check().cycle(&["--format", "json"]).exits(0).json();
    assert_eq!((&document["verdict"], &document["cycle"]), (&"CONTINUE".into(), &1.into()));
    assert_eq!(
        (&document["success"], &document["run"]["summary"]["failed"]),
        (&false.into(), &1.into())
    );
}

#[test]
fn a_script_that_fails_further_down_is_making_progress() {
    let checks = (1..=3).map(|n| format!("[ $(cat n) -ge {n} ] || fail {}\n", n + 1));
    let script = "fail() { echo \"FAIL at test.sh:$1\"; exit 1; }\n".to_owned()
        + &checks.collect::<String>();
    let project = Project::new(&[("test.sh", &script)]);
    for done in ["0", "1", "2"] {
        project.write("n", done);
        project.cycle(&["--test-cmd", "sh test.sh"]).is("CONTINUE");
    }
}

#[test]
fn code_that_is_not_written_yet_is_red_and_a_missing_tool_is_not() {
    for (script, verdict) in [
        (". ./lib.sh\nadd 2 3", "CONTINUE"),
        ("./add.sh 2 3", "CONTINUE"),
        ("no-such-tool 2 3", "SETUP_ERROR"),
        ("echo 'python3: No module named nose'; exit 1", "SETUP_ERROR"),
    ] {
        let project = Project::new(&[("test.sh", script), ("lib.sh", "")]);
        project.cycle(&["--test-cmd", "sh test.sh"]).is(verdict);
    }
}

#[test]
#[ignore = "needs go"]
fn what_a_go_test_prints_is_no_part_of_its_failure() {
    let test = "package demo\nimport (\"fmt\"; \"os\"; \"testing\")\n\
        func TestA(t *testing.T) { fmt.Println(os.Getpid()); t.Error(\"wrong\") }";
    let project = Project::new(&[("go.mod", "module demo\n"), ("a_test.go", test)]);
    for verdict in ["CONTINUE", "CONTINUE", "STUCK same-failures"] {
        project.cycle(&[]).is(verdict);
    }
}

#[test]
#[ignore = "needs go"]
fn the_report_has_what_failed_tests_print_and_no_more_unless_asked() {
    let test = "package demo\nimport (\"fmt\"; \"testing\")\n\
        func TestBroken(t *testing.T) { fmt.Println(\"a clue\"); t.Fatal(\"wrong total\") }\n\
        func TestTalkative(t *testing.T) { t.Log(\"all is well\") }";
    let project = Project::new(&[("go.mod", "module demo\n"), ("a_test.go", test)]);
    let report = project.cycle(&[]).stdout;
    assert_eq!(
        ["wrong total", "a clue", "all is well"].map(|text| report.matches(text).count()),
        [1, 1, 0],
        "{report}"
    );
    project.cycle(&["--tail-lines", "50"]).says("all is well");
}

#[test]
fn a_package_that_cannot_be_downloaded_is_no_code_to_fix() {
    let manifest = format!("{}[dependencies]\nno-such-package-here = '1'\n", CARGO_TOML.1);
    let mut project = Project::new(&[(CARGO_TOML.0, &manifest), ("src/lib.rs", "")]);
    project.variables.push(("CARGO_NET_OFFLINE", "true".into()));
    project.cycle(&[]).is("SETUP_ERROR").says("could not be downloaded");
}

#[test]
fn a_script_that_says_it_ran_nothing_is_not_green() {
    for (script, verdict) in [
        ("echo 1..0", "SETUP_ERROR"),
        ("echo '0 passed, 0 failed'", "SETUP_ERROR"),
        ("echo 'ok 1'; echo '1..0 # SKIP'", "GREEN"),
        ("echo '0 tests failed'", "GREEN"),
    ] {
        let project = Project::new(&[("test.sh", script)]);
        project.cycle(&["--test-cmd", "sh test.sh"]).is(verdict);
    }
}
