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
            .map(|problem| &problem["location"]["file"])
            .collect();
        assert_eq!(files, [CALC, "src/words/Text.par"]);
        assert_eq!(document["success"], false);
    }
    Project::new(&[]).testrig(&["par", "test"]).exits(3).says("there is no Par.toml");
}

#[test]
fn a_lone_file_of_2025_runs() {
    Project::new(&[("sums.par", include_str!("../examples/par-lone/Arithmetic.par"))])
        .testrig(&["par", "test", "sums.par"])
        .exits(0)
        .says("2 passed");
}

/// A package of one module, `Main`, whose own text starts on line 3.
fn package(imports: &str, text: &str) -> Project {
    let main = format!("module Main\nimport {{ {imports} }}\n{text}");
    Project::new(&[("Par.toml", "[package]\nname = \"demo\"\n"), ("src/Main.par", &main)])
}

#[test]
fn a_failure_in_a_helper_names_the_call() {
    let text = r#"def Same = [test: Test, got: Nat, wanted: Nat] test.assert("same", got == wanted)
        def TestSums: [Test] ! = [test] do {
          test->Same(1 + 1, 2)
          test->Same(2 + 2, 5)
        } in !"#;
    let answer = package("@core/Nat @core/Test", text).testrig(&["par", "test"]);
    answer.exits(1).says("src/Main.par:6: test->Same(2 + 2, 5)");
}

#[test]
fn a_test_that_lacks_its_done_is_an_error() {
    let text = r#"def TestRight: [Test] ! = [test] test.assert("right", 2 + 2 == 4).done
        def TestWrong = [test: Test] test.assert("wrong", 2 + 2 == 5)"#;
    let answer = package("@core/Test", text).testrig(&["par", "test"]);
    answer.exits(3).says("`TestWrong` has the type").says("src/Main.par:4");
}

#[test]
fn is_has_the_meaning_that_par_gives_it() {
    let text = r#"def Term: either { .plus Nat, .minus Nat } = .minus 4
        def TestIs: [Test] ! = [test] let term = Term in test
          .assert("a bang looks at the label alone", Term is .minus!)
          .assert("the subject becomes the payload", {if { term is .minus _ => `#{term}`, else => "" }} == "4")
          .done"#;
    package("@core/Nat @core/Test", text).testrig(&["par", "test"]).exits(0);
}

#[test]
fn a_text_is_parsed_into_a_stream() {
    let text = r#"def TestLines: [Test] ! = [test] test
          .assert("two", String.Parse("a\nb")->String.Lines->Stream.ToList == {.ok *("a", "b")})
          .done"#;
    package("@core/Stream @core/String @core/Test", text).testrig(&["par", "test"]).exits(0);
}

#[test]
fn a_loop_without_an_annotation_is_refused_as_in_par() {
    let text = "def Total = [all: List<Nat>] all.begin.case { .end! => 0, .item(n) rest => n + rest.loop }";
    package("@core/List @core/Nat", text).testrig(&["par", "test"]).exits(3).says("src/Main.par:3");
}

const GREETER: &str = r#"def Main: ! = chan exit {
      let console = Console.Open
      console.prompt("name? ")[name]
      console.print(`hello #{name}`).close?
      exit!
    }
    def Unfinished: ! = todo
    def Number = 1
    def RunGreeting = Main"#;

#[test]
fn a_program_runs_with_the_real_console() {
    let project = package("@basic/Console", GREETER);
    project.write("name.txt", "Par\n");
    for target in [&[][..], &["main"], &["Main.Main"], &["src/Main.par"]] {
        let answer = project.testrig(&[&["par", "run", "--input", "name.txt"], target].concat());
        assert_eq!(answer.exits(0).stdout, "name? hello .ok \"Par\"\n");
    }
    assert_eq!(project.testrig(&["par", "run"]).exits(0).stdout, "name? hello .err!\n");
}

#[test]
fn a_program_that_cannot_start_or_end_says_why_on_standard_error() {
    let project = package("@basic/Console", GREETER);
    let run = |arguments: &[&str]| project.testrig(&[&["par", "run"], arguments].concat());
    assert_eq!(run(&["Main.Unfinished"]).exits(1).says("reached a `todo`").stdout, "");
    run(&["Main.Number"]).exits(3).says("only a `!` can be run");
    run(&["Main.Other"]).exits(3).says("Main, RunGreeting, Unfinished");
    run(&["--input", "missing.txt"]).exits(3).says("cannot read --input missing.txt");
}

#[test]
fn a_test_reads_the_input_file() {
    let project = package("@basic/Console", GREETER);
    project.write("name.txt", "Par\n");
    let document = par(&project, &["test", "--input", "name.txt"]).exits(0).json();
    assert_eq!(document["tests"][0]["output"], "name? hello .ok \"Par\"");
    par(&project, &["test", "--input", "missing.txt"]).exits(3);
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
        .map(|file| &file["lines_covered"])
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
