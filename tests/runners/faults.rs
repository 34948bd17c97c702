//! Ways in which a runner's own word is not the whole truth.

use serde_json::Value;

use super::basics::{JAVA, maven_project};
use crate::project::{Answer, CARGO_TOML, Project};

const PYTEST_INI: (&str, &str) = ("pytest.ini", "[pytest]");
const GO_MOD: (&str, &str) = ("go.mod", "module example.com/calc\n\ngo 1.22\n");
/// The scripts of the JavaScript runners, each with the line that gives a file `describe` and `it`.
const JAVASCRIPT: [(&str, &str); 4] = [
    ("jest", ""),
    ("vitest run --globals", ""),
    ("mocha", ""),
    ("node --test", "const { describe, it, before } = require('node:test');"),
];

fn javascript(script: &str, tests: &str) -> Project {
    let package = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
    Project::new(&[("package.json", &package), ("test/shop.test.js", tests)])
}

fn go(tests: &str) -> Project {
    let text = format!("package calc\nimport (\"os\"; \"testing\")\nvar _ = os.Exit\n{tests}\n");
    Project::new(&[GO_MOD, ("calc_test.go", &text)])
}

fn ctest(tests: &str) -> Project {
    let head = "cmake_minimum_required(VERSION 3.20)\nproject(demo NONE)\nenable_testing()\n";
    Project::new(&[("CMakeLists.txt", &format!("{head}{tests}\n"))])
}

/// The only result of a run.
#[track_caller]
fn only_test(answer: &Answer) -> Value {
    let document = answer.json();
    assert_eq!(document["tests"].as_array().unwrap().len(), 1, "{document}");
    document["tests"][0].clone()
}

#[track_caller]
fn has_lost(answer: &Answer, name: &str) {
    assert!(matches!(answer.code, 1 | 3), "{answer:?}");
    answer.says(name);
}

#[test]
fn a_cargo_test_that_ends_its_process_loses_no_other() {
    let tests =
        "#[test] fn a_exits() { std::process::exit(0) }\n#[test] fn b_is_broken() { panic!() }";
    let project = Project::new(&[CARGO_TOML, ("src/lib.rs", tests)]);
    has_lost(&project.run(&["--test-cmd", "cargo test -- --test-threads=1"]), "b_is_broken");
}

#[test]
#[ignore = "needs pytest"]
fn a_python_test_that_ends_its_process_loses_no_other() {
    for exit in ["pytest.exit('no database', returncode=0)", "os._exit(0)"] {
        let tests = format!(
            "import os, pytest\ndef test_loads(): pass\ndef test_ends(): {exit}\ndef test_is_broken(): assert 0\n"
        );
        has_lost(&Project::new(&[PYTEST_INI, ("test_a.py", &tests)]).run(&[]), "test_is_broken");
    }
    let tests = "import os, unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n    \
        def test_b(self): os._exit(0)\n    def test_is_broken(self): self.fail()\n";
    has_lost(&Project::new(&[("test_a.py", tests)]).run(&[]), "test_is_broken");
}

#[test]
#[ignore = "needs npm, jest, vitest and mocha"]
fn a_javascript_test_that_ends_its_process_is_no_pass() {
    for (script, head) in JAVASCRIPT {
        let tests = format!(
            "{head}it('loads', () => {{}});\n\
             it('shows help', async () => {{ await new Promise((done) => setTimeout(done, 300)); process.exit(0); }});\n\
             it('is broken', () => {{ throw new Error('no'); }});"
        );
        has_lost(&javascript(script, &tests).run(&[]), "is broken");
    }
}

#[test]
#[ignore = "needs go"]
fn a_go_test_that_ends_its_process_is_no_pass() {
    let tests =
        "func TestExits(t *testing.T) { os.Exit(0) }\nfunc TestIsBroken(t *testing.T) { t.Fail() }";
    has_lost(&go(tests).run(&[]), "TestExits");
    let skips_all =
        "func TestMain(m *testing.M) { os.Exit(0) }\nfunc TestIsBroken(t *testing.T) { t.Fail() }";
    assert_ne!(go(skips_all).run(&[]).code, 0);
    let hides = "func TestMain(m *testing.M) { m.Run(); os.Exit(0) }\nfunc TestIsBroken(t *testing.T) { t.Fail() }";
    go(hides).run(&[]).exits(1);
}

#[test]
#[ignore = "needs pytest, mocha and go"]
fn a_dry_run_is_no_pass() {
    let python = Project::new(&[PYTEST_INI, ("test_a.py", "def test_adds(): assert 2 + 3 == 6")]);
    let mocha = javascript("mocha", "it('adds', () => { throw new Error('no'); });");
    let go = go("func TestAdds(t *testing.T) { t.Fail() }");
    for (project, command) in [
        (&python, "pytest --setup-plan"),
        (&python, "pytest --setup-only"),
        (&python, "pytest --collect-only"),
        (&mocha, "mocha --dry-run"),
        (&go, "go test -list . ./..."),
        (&go, "go test -n ./..."),
    ] {
        assert_ne!(project.run(&["--test-cmd", command]).code, 0, "{command}");
    }
}

#[test]
#[ignore = "needs pytest-rerunfailures, jest, vitest, mocha and CMake"]
fn a_runners_own_retries_are_one_result() {
    let is_flaky = |answer: Answer| {
        let test = only_test(answer.exits(0));
        assert_eq!(
            (&test["reason"], test["attempts"].as_array().map(Vec::len)),
            (&"flaky".into(), Some(1))
        );
    };
    let settings = ("pytest.ini", "[pytest]\naddopts = --reruns 2");
    let tests = "tries = []\ndef test_wobbles():\n    tries.append(1)\n    assert len(tries) > 1\n";
    is_flaky(Project::new(&[settings, ("test_a.py", tests)]).run(&[]));
    let never = Project::new(&[settings, ("test_a.py", "def test_never(): assert 0")]);
    assert_eq!(only_test(never.run(&[]).exits(1))["outcome"], "failed");

    let tests =
        "let tries = 0;\nit('wobbles', () => { if (++tries < 2) throw new Error('not now'); });";
    is_flaky(javascript("jest", &format!("jest.retryTimes(2);{tests}")).run(&[]));
    is_flaky(javascript("vitest run --globals --retry 2", tests).run(&[]));
    is_flaky(javascript("mocha --retries 2", tests).run(&[]));

    let project =
        ctest("add_test(NAME a COMMAND sh -c \"test -e tried || { touch tried; exit 1; }\")");
    project.shell("cmake -S . -B build");
    is_flaky(project.run(&["--test-cmd", "ctest --test-dir build --repeat until-pass:3"]));
}

#[test]
#[ignore = "needs go"]
fn go_subtests_leave_their_parents_and_namesakes_alone() {
    let project = go("func TestZero(t *testing.T) {}\nfunc TestAdd(t *testing.T) {\n\
        if add(2, 3) != 5 { t.Fatal(\"wrong\") }\nt.Run(\"live\", func(t *testing.T) { t.Skip() })\n}");
    project.write("calc.go", "package calc\nfunc add(a, b int) int { return a - b }\n");
    project.cycle(&[]).is("CONTINUE");
    project.swap("calc.go", "a - b", "a + b");
    project.cycle(&[]).is("GREEN");

    let paths =
        go("func TestPaths(t *testing.T) {\nt.Run(\"a\", func(t *testing.T) { t.Fail() })\n\
        t.Run(\"a/b\", func(t *testing.T) { t.Fail() })\nt.Run(\"ab\", func(t *testing.T) {})\n}");
    let answer = paths.run(&[]);
    assert_eq!((answer.tests("failed").len(), answer.tests("passed").len()), (2, 1), "{answer:?}");
}

#[test]
#[ignore = "needs go and make"]
fn a_go_benchmark_or_output_without_a_newline_is_no_crash() {
    let project = go("func TestDots(t *testing.T) { os.Stdout.WriteString(\"...\") }\n\
        func BenchmarkAdds(b *testing.B) { for i := 0; i < b.N; i++ {} }");
    project.run(&["--test-cmd", "go test -bench=. -benchtime=1x ./..."]).exits(0);
    project.write(
        "Makefile",
        "test:\n\t@for p in $$(go list ./...); do go test $$p || exit 1; done\n",
    );
    project.run(&["--test-cmd", "make test"]).exits(0);
}

#[test]
#[ignore = "needs npm, jest, vitest, mocha and pytest"]
fn bail_keeps_names_and_messages() {
    let tests = "it('rounds the price', () => { throw new Error('off by ' + 42 * 101); });\nit('later', () => {});";
    for script in ["jest --bail", "vitest run --globals --bail 1", "mocha --bail"] {
        let failed = javascript(script, tests).run(&[]).exits(1).tests("failed");
        assert_eq!(failed[0]["name"], "rounds the price");
        assert!(failed[0]["message"].as_str().unwrap().contains("4242"), "{script}");
    }
    let project =
        Project::new(&[PYTEST_INI, ("test_a.py", "def test_a(): assert 0\ndef test_b(): pass")]);
    assert_eq!(
        project.run(&["--test-cmd", "pytest -x"]).exits(1).tests("failed")[0]["name"],
        "test_a"
    );
}

#[test]
#[ignore = "needs npm, jest, vitest and mocha"]
fn a_failed_hook_shows_its_error() {
    for (script, head) in JAVASCRIPT {
        let tests = format!(
            "{head}describe('orders', () => {{\n\
             (typeof beforeAll === 'undefined' ? before : beforeAll)(() => {{ throw new Error('no ' + 'database'); }});\n\
             it('saves', () => {{}});\n}});"
        );
        has_lost(&javascript(script, &tests).run(&[]), "no database");
    }
}

#[test]
#[ignore = "needs npm, jest, vitest and mocha"]
fn an_id_selects_no_namesake() {
    for (script, head) in JAVASCRIPT {
        let tests = format!(
            "{head}describe('basket', () => {{ it('starts empty', () => {{ throw new Error('no'); }}); }});\n\
             describe('list', () => {{ it('starts empty', () => {{}}); \
             it('starts empty again', () => {{ throw new Error('no'); }}); }});"
        );
        let project = javascript(script, &tests);
        project.write("test/other.test.js", tests.replace("() => {})", "() => { throw 1; })"));
        for flag in ["--pattern", "--id"] {
            only_test(project.run(&[flag, "test/shop.test.js::list::starts empty"]).exits(0));
        }
    }
}

#[test]
#[ignore = "needs mocha"]
fn a_pattern_narrows_mochas_own_spec() {
    let project = javascript("mocha", "it('rounds', () => { throw new Error('not selected'); });");
    project.write(".mocharc.json", r#"{"spec": "test/*.js"}"#);
    project.write("test/sums.js", "it('adds', () => {});");
    only_test(project.run(&["--pattern", "test/sums.js"]).exits(0));
}

#[test]
#[ignore = "needs mocha"]
fn mocha_is_followed_when_it_starts_itself_again() {
    let project = javascript("mocha", "it('adds', () => {}); it('rounds', () => { throw 1; });");
    project.write(".mocharc.json", r#"{"node-option": ["no-warnings"]}"#);
    only_test(project.run(&["--id", "test/shop.test.js::adds"]).exits(0));
}

#[test]
fn a_test_target_without_a_harness_is_a_test() {
    let manifest = format!("{}[[test]]\nname = 'table'\nharness = false\n", CARGO_TOML.1);
    let project = Project::new(&[
        ("Cargo.toml", &manifest),
        ("src/lib.rs", "pub fn add(a: i32, b: i32) -> i32 { a - b }\n#[test] fn zero() {}"),
        ("tests/table.rs", "fn main() { assert_eq!(demo::add(2, 3), 5); }"),
    ]);
    assert_eq!(project.run(&[]).exits(1).tests("failed").len(), 1);
    project.cycle(&[]).is("CONTINUE");
    project.write("tests/table.rs", "fn main() {}");
    assert_eq!(project.cycle(&[]).key("VERDICT"), "STUCK");
}

#[test]
fn cargos_own_flags_change_no_result() {
    let tests = "#[test] fn adds() { assert_eq!(1, 2); }\n#[test] fn doubles() {}";
    let project = Project::new(&[CARGO_TOML, ("src/lib.rs", tests)]);
    for command in ["cargo test -v", "cargo test -vv", "cargo --config build.jobs=1 test"] {
        let answer = project.run(&["--test-cmd", command]);
        assert_eq!(answer.exits(1).tests("failed")[0]["id"], "src/lib.rs::adds", "{command}");
        only_test(project.run(&["--test-cmd", command, "--id", "src/lib.rs::doubles"]).exits(0));
    }
}

#[test]
#[ignore = "needs cargo-nextest"]
fn a_stress_run_has_one_result_for_each_test() {
    let tests =
        "#[test] fn wobbles() { std::fs::create_dir(\"once\").unwrap(); }\n#[test] fn holds() {}";
    let project = Project::new(&[CARGO_TOML, ("src/lib.rs", tests)]);
    let answer = project.run(&["--test-cmd", "cargo nextest run --no-fail-fast --stress-count 3"]);
    assert_eq!((answer.exits(1).tests("failed").len(), answer.tests("passed").len()), (1, 1));
}

#[test]
#[ignore = "needs pytest"]
fn a_failed_subtest_fails_the_run() {
    let tests = "import unittest\nclass A(unittest.TestCase):\n    def test_rows(self):\n        \
        for n in (1, 2):\n            with self.subTest(n=n): self.assertEqual(n, 1)\n";
    let project = Project::new(&[("test_a.py", tests)]);
    for command in ["python3 -m unittest", "pytest"] {
        let failed = project.run(&["--test-cmd", command]).exits(1).tests("failed");
        assert_eq!((failed.len(), &failed[0]["name"]), (1, &"test_rows".into()), "{command}");
    }
}

#[test]
#[ignore = "needs pytest"]
fn the_projects_own_report_is_still_written() {
    let settings = ("pytest.ini", "[pytest]\naddopts = --junitxml=out/report.xml");
    let project = Project::new(&[settings, ("test_a.py", "def test_adds(): pass")]);
    project.run(&[]).exits(0);
    assert!(project.read("out/report.xml").contains("test_adds"));
}

#[test]
#[ignore = "needs make"]
fn a_test_target_in_an_included_makefile_is_found() {
    let files = [("Makefile", "include mk/rules.mk\n"), ("mk/rules.mk", "test:\n\t@echo fine\n")];
    assert_eq!(Project::new(&files).run(&[]).exits(0).json()["runner"]["command"], "make test");
}

#[test]
#[ignore = "needs CMake"]
fn ctest_names_a_failure_by_regular_expression_and_runs_it_again() {
    let project = ctest(
        "add_test(NAME greets_all COMMAND true)\nadd_test(NAME greets COMMAND echo goodbye)\n\
         set_tests_properties(greets PROPERTIES PASS_REGULAR_EXPRESSION hello)",
    );
    assert_eq!(project.run(&[]).exits(1).tests("failed")[0]["name"], "greets");
    assert_eq!(only_test(project.run(&["--failed"]).exits(1))["name"], "greets");
}

#[test]
#[ignore = "needs bun"]
fn bun_runs_a_failed_test_again() {
    let tests = "it('adds', () => { throw new Error('no'); });\nit('adds up', () => {});";
    let project = Project::new(&[("bunfig.toml", ""), ("a.test.js", tests)]);
    project.run(&[]).exits(1);
    assert_eq!(only_test(project.run(&["--failed"]).exits(1))["name"], "adds");
}

#[test]
#[ignore = "needs Debian's Maven and its plug-ins"]
fn mavens_reports_are_found_where_its_settings_put_them() {
    let project = maven_project("<reportsDirectory>target/reports</reportsDirectory>");
    assert_eq!(project.run(&[]).exits(1).tests("passed").len(), 1);
    assert_eq!(only_test(project.run(&["--failed"]).exits(1))["name"], "adds");
}

#[test]
#[ignore = "needs Gradle and Debian's JUnit"]
fn a_gradle_pattern_or_id_works_with_other_tasks() {
    let project = JAVA.project(&super::basics::GRADLE_FILES);
    only_test(project.run(&["--test-cmd", "gradle check", "--pattern", "doubles"]).exits(0));
    only_test(project.run(&["--test-cmd", "gradle check", "--id", "demo.CalcTest::adds"]).exits(1));
}

#[test]
#[ignore = "needs Node.js"]
fn node_counts_no_test_as_covered_code_and_no_trace_shows_our_scripts() {
    let tests = "const { add } = require('../calc.js');\n\
        require('node:test')('adds', () => require('assert').equal(add(2, 3), 5));";
    let project = javascript("node --test", tests);
    project.write("calc.js", "exports.add = (a, b) => a - b;\n");
    let answer = project.run(&["--coverage"]);
    let document = answer.exits(1).json();
    let files = document["coverage"]["files"].as_array().unwrap();
    assert_eq!(files.iter().map(|file| &file["path"]).collect::<Vec<_>>(), ["calc.js"]);
    let trace = answer.tests("failed")[0]["stack_trace"].to_string();
    assert!(trace.contains("shop.test.js:2") && !trace.contains(".cjs"), "{trace}");
}
