//! What is said while the tests still run, and what passing tests print.

use std::io::{BufRead, BufReader};

use crate::project::{Answer, CARGO_TOML, Project};

/// Runs tests that end only once the file `go` exists, and makes it when all `lines` were said.
fn says_before_it_ends(project: &Project, lines: &[&str]) {
    let arguments = ["run", "--slow-after", "0.5", "--timeout", "60"];
    let mut child = project.command(&arguments).spawn().unwrap();
    let mut awaited = lines.to_vec();
    let mut said = BufReader::new(child.stderr.take().unwrap()).lines();
    while !awaited.is_empty() {
        let line = said.next().unwrap_or_else(|| panic!("it never said {awaited:?}")).unwrap();
        awaited.retain(|start| !line.starts_with(start));
    }
    project.write("go", "");
    Answer::of(child).exits(1).says("1 passed, 1 failed");
}

#[test]
fn cargo_names_a_failure_before_its_binary_ends() {
    let tests = "#[test] fn fails() { panic!(\"no\") }\n#[test] fn waits() {\n\
        while !std::path::Path::new(\"go\").exists() { std::thread::sleep(std::time::Duration::from_millis(50)) }\n}";
    let project = Project::new(&[CARGO_TOML, ("src/lib.rs", tests)]);
    says_before_it_ends(&project, &["failed: src/lib.rs::fails"]);
}

#[test]
#[ignore = "needs pytest"]
fn pytest_names_a_failure_and_a_slow_test_at_once() {
    let tests = "import os, time\ndef test_fails(): assert 1 == 2\n\
        def test_waits():\n    while not os.path.exists('go'): time.sleep(0.05)\n";
    let project = Project::new(&[("pytest.ini", "[pytest]"), ("test_a.py", tests)]);
    says_before_it_ends(
        &project,
        &["failed: test_a.py::test_fails", "slow: test_a.py::test_waits"],
    );
}

#[test]
#[ignore = "needs npm, jest, vitest and mocha"]
fn javascript_runners_name_a_failure_and_a_slow_test_at_once() {
    let tests = "it('fails', () => { throw new Error('no'); });\nit('waits', async () => {\n\
        while (!require('fs').existsSync('go')) await new Promise((done) => setTimeout(done, 50));\n});";
    for script in [
        "jest --testTimeout 100000",
        "vitest run --globals --testTimeout 100000",
        "mocha --timeout 100000",
    ] {
        let package = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
        let project = Project::new(&[("package.json", &package), ("test/a.test.js", tests)]);
        says_before_it_ends(
            &project,
            &["failed: test/a.test.js::fails", "slow: test/a.test.js::waits"],
        );
    }
}

#[test]
#[ignore = "needs go"]
fn go_names_a_failure_and_a_slow_test_at_once() {
    let tests = "package a\nimport (\"os\"; \"testing\"; \"time\")\n\
        func TestFails(t *testing.T) { t.Error(1) }\nfunc TestWaits(t *testing.T) {\n\
        for { if _, err := os.Stat(\"go\"); err == nil { return }; time.Sleep(time.Second / 20) }\n}";
    let project = Project::new(&[("go.mod", "module a\n\ngo 1.22\n"), ("a_test.go", tests)]);
    says_before_it_ends(&project, &["failed: a::TestFails", "slow: a::TestWaits"]);
}

fn shows_output_on_request(files: &[(&str, &str)]) {
    let project = Project::new(files);
    assert!(!project.testrig(&["run"]).exits(0).stdout.contains("a word from the test"));
    project.testrig(&["run", "--show-output"]).exits(0).says("a word from the test");
}

#[test]
fn cargo_shows_what_a_passing_test_prints() {
    let tests = "#[test] fn talks() { println!(\"a word from the test\"); }";
    shows_output_on_request(&[CARGO_TOML, ("src/lib.rs", tests)]);
}

#[test]
#[ignore = "needs pytest, go, npm, jest, vitest, mocha and cargo-nextest"]
fn other_runners_show_what_a_passing_test_prints() {
    let python = "import unittest\nclass A(unittest.TestCase):\n    \
        def test_talks(self): print('a word from the test')\n";
    shows_output_on_request(&[("test_a.py", python), ("pytest.ini", "[pytest]")]);
    shows_output_on_request(&[("test_a.py", python)]);

    let go = "package a\nimport \"testing\"\nfunc TestTalks(t *testing.T) { t.Log(\"a word from the test\") }";
    shows_output_on_request(&[("go.mod", "module a\n\ngo 1.22\n"), ("a_test.go", go)]);

    let rust = "#[test] fn talks() { println!(\"a word from the test\"); }";
    shows_output_on_request(&[CARGO_TOML, (".config/nextest.toml", ""), ("src/lib.rs", rust)]);

    for script in ["jest", "vitest run --globals", "mocha", "node --test"] {
        let head =
            if script == "node --test" { "const { it } = require('node:test');" } else { "" };
        let tests = format!("{head}it('talks', () => console.log('a word from the test'));");
        let package = format!(r#"{{"scripts": {{"test": "{script}"}}}}"#);
        shows_output_on_request(&[("package.json", &package), ("test/a.test.js", &tests)]);
    }
}
