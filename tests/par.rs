//! `testrig par`, and Par packages under `testrig run` and `testrig loop`.

use serde_json::{Value, json};

use crate::project::{Answer, Project};

const CALC: &str = "src/Calc.par";
const TEXT: &str = "module Text\nimport @core/Test\n\n\
    def TestGreeting: [Test] ! = [test] test.assert(\"same\", `a${\"b\"}` == \"ab\").done\n\
    def RunNothing: ! = !\n";

/// The example, with a second module.
fn project() -> Project {
    Project::new(&[
        ("Par.toml", include_str!("../examples/par-calc/Par.toml")),
        (CALC, include_str!("../examples/par-calc/src/Calc.par")),
        ("src/words/Text.par", TEXT),
    ])
}

fn par(project: &Project, arguments: &[&str]) -> Answer {
    project.testrig(&[&["par"], arguments, &["--format", "json"]].concat())
}

fn names(answer: &Answer) -> Vec<Value> {
    answer.json()["tests"].as_array().unwrap().iter().map(|test| test["name"].clone()).collect()
}

#[test]
fn the_example_passes_however_it_is_started() {
    let project = project();
    project.testrig(&["par", "test"]).exits(0).says("PASSED: 4 passed, 0 failed");
    project
        .testrig(&["par", "test", "--package", CALC, "--max_interactions", "9", "-f", "x"])
        .exits(0);
    project.testrig(&["par", "check"]).exits(0).says("CHECKED: no errors");
    assert_eq!(project.run(&[]).exits(0).json()["runner"]["chosen_by"], "Par.toml");
}

#[test]
fn tests_are_listed_and_selected() {
    let project = project();
    let listed = par(&project, &["list", "WORDS/text.RunNothing"]).exits(0).json();
    assert_eq!(listed["tests"][0]["suite"], json!(["calc", "words/Text"]));
    assert_eq!(listed["tests"][0]["location"], json!({ "file": "src/words/Text.par", "line": 5 }));

    let picked = |arguments: &[&str]| names(&par(&project, &[&["test"], arguments].concat()));
    assert_eq!(picked(&["Calc"]), ["TestQuotients", "TestSums"]);
    assert_eq!(picked(&["--filter", "Sum"]), ["TestSums"]);
    assert_eq!(picked(&["--filter", "Text.Run"]), ["RunNothing"]);
    assert_eq!(picked(&["src/words/Text.par:4"]), ["TestGreeting"]);
    assert_eq!(picked(&["--partition", "1/2"]).len() + picked(&["--partition", "2/2"]).len(), 4);
    par(&project, &["test", "--filter", "Calc"]).exits(4);
    par(&project, &["test", "Nowhere"]).exits(3).says("there are Calc, words/Text");
}

#[test]
fn a_failure_is_explained_and_remembered() {
    let project = project();
    project.swap(CALC, "left / right", "left * right");
    let answer = project.testrig(&["par", "test", "--report", "junit=out.xml"]);
    answer
        .exits(1)
        .says("assertion failed: rounds toward zero")
        .says("expected: .ok 3")
        .says("actual:   .ok 14");
    assert!(project.read("out.xml").contains("rounds toward zero"));
    assert_eq!(names(&par(&project, &["test", "--failed"])), ["TestQuotients"]);
}

#[test]
fn errors_have_a_place_and_nothing_runs() {
    let project = project();
    project.swap("src/words/Text.par", "! = !", "! = 1");
    project.swap(CALC, ".ok 0,", ".ok 0.5,");
    for command in ["test", "list", "check"] {
        let document = par(&project, &[command]).exits(3).json();
        let files: Vec<_> = document["problems"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| &it["location"]["file"])
            .collect();
        assert_eq!(files, [CALC, "src/words/Text.par"]);
        assert_eq!(document["success"], false);
    }
    Project::new(&[]).testrig(&["par", "test"]).exits(3).says("there is no Par.toml");
}

#[test]
fn a_lone_file_of_2025_runs() {
    let text = "def TestSum: [Test] ! = [test] do { test.assert(\"합\", Nat.Equals(Nat.Add(1, 1), 2)) } in !";
    Project::new(&[("sum.par", text)])
        .testrig(&["par", "test", "sum.par"])
        .exits(0)
        .says("1 passed");
}

#[test]
fn coverage_is_written_in_any_format() {
    let project = project();
    let document =
        par(&project, &["test", "words/Text", "--coverage", "--report", "lcov=out.info"])
            .exits(0)
            .json();
    let covered: Vec<_> = document["coverage"]["files"]
        .as_array()
        .unwrap()
        .iter()
        .map(|it| &it["lines_covered"])
        .collect();
    assert_eq!(covered, [0, 2]);
    assert!(project.read("out.info").contains("SF:src/Calc.par"));
}

#[cfg(unix)]
#[test]
fn only_what_a_change_reaches_is_run() {
    let project = project();
    project.shell("git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm first");
    project.swap(CALC, "no terms", "nothing");
    let answer = par(&project, &["test", "--changed"]);
    answer.says("left out 2 tests that no change affects, in words/Text");
    assert_eq!(names(&answer), ["TestQuotients", "TestSums"]);
}

#[test]
fn the_loop_takes_a_fix_and_refuses_a_weaker_test() {
    let project = project();
    project.swap(CALC, "left / right", "left * right");
    project.cycle(&[]).is("CONTINUE");
    project.swap(CALC, "== .ok 3", "== .ok 14");
    assert_eq!(project.cycle(&[]).key("VERDICT"), "STUCK");

    project.swap(CALC, "== .ok 14", "== .ok 3");
    project.cycle(&["--reset"]).is("CONTINUE");
    project.swap(CALC, "left * right", "left / right");
    project.cycle(&[]).is("GREEN");
}
