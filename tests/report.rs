//! `testrig report`: finding, merging and comparing results.

use serde_json::json;

use crate::project::Project;

/// A TRX report of these methods of `A.Sums`, each with its outcome and seconds.
pub(crate) fn trx(framework: &str, tests: &[(&str, &str, u8)]) -> String {
    let mut results = String::new();
    let mut definitions = String::new();
    for (name, outcome, seconds) in tests {
        results += &format!(
            r#"<UnitTestResult testId="{name}" testName="{name}" outcome="{outcome}" duration="00:00:{seconds:02}"/>"#
        );
        definitions += &format!(
            r#"<UnitTest id="{name}"><TestMethod codeBase="bin/{framework}/T.dll" className="A.Sums" name="{name}"/></UnitTest>"#
        );
    }
    format!(
        "<TestRun><Results>{results}</Results><TestDefinitions>{definitions}</TestDefinitions></TestRun>"
    )
}

pub(crate) fn failing(name: &str) -> String {
    format!(r#"<testsuite name="s"><testcase name="{name}"><failure/></testcase></testsuite>"#)
}

pub(crate) fn passing(name: &str) -> String {
    format!(r#"<testsuite name="s"><testcase name="{name}"/></testsuite>"#)
}

#[test]
fn standard_input_is_read_and_named() {
    let project = Project::new(&[]);
    project.with_input(&["report", "-"], &passing("a")).exits(0).says("PASSED: 1 passed");
    project.with_input(&["trx"], &trx("net8.0", &[("A", "Failed", 1)])).exits(1);
    project.with_input(&["report"], "<testsuite/>").exits(4).says("NO TESTS RAN");
    project.with_input(&["report"], "").exits(3).says("standard input:1: the report is empty");
}

#[test]
fn folders_and_globs_give_each_report_once() {
    let project = Project::new(&[
        ("out/a.xml", &passing("a")),
        ("out/deep/b.xml", &passing("b")),
        ("out/node_modules/c.xml", &passing("c")),
        ("out/coverage.xml", "<coverage><packages/></coverage>"),
        ("out/pom.xml", "<project/>"),
        ("out/package.json", "{}"),
    ]);
    project.testrig(&["report", "out"]).exits(0).says("2 passed").says("passed over 1 XML file");
    project.testrig(&["report", "**/[ab].xml", "./out/a.xml", "out"]).exits(0).says("2 passed");
    project.testrig(&["report", "out/*/b.xml"]).exits(0).says("1 passed");
    project.testrig(&["report", "out", "*.trx"]).exits(3).says("*.trx: no test report is there");
    project.testrig(&["report", "out/pom.xml"]).exits(3).says("its root element is <project>");
}

#[test]
fn shards_and_frameworks_lose_and_double_nothing() {
    let first = trx("net8.0", &[("Adds", "Passed", 1)]);
    let project = Project::new(&[
        ("r/1.trx", &first),
        ("r/copy.trx", &first),
        ("r/2.trx", &trx("net8.0", &[("Halves", "Passed", 1)])),
        ("r/3.trx", &trx("net472", &[("Adds", "Failed", 1)])),
    ]);
    let answer = project.testrig(&["report", "r", "--format", "json"]);
    answer.exits(1).says("r/copy.trx is a copy of r/1.trx");
    assert_eq!(
        answer.json()["summary"],
        json!({"total": 3, "passed": 2, "failed": 1, "skipped": 0})
    );
    assert_eq!(answer.tests("failed")[0]["id"], answer.tests("passed")[0]["id"]);
    assert_eq!(answer.tests("failed")[0]["framework"], "net472");
}

#[test]
fn a_bad_file_is_an_error_and_the_others_are_still_reported() {
    let project = Project::new(&[
        ("r/a.xml", &passing("a")),
        ("r/b.trx", "<TestRun>\n<Results>\n<UnitTest"),
        ("r/c.xml", &passing("c")),
    ]);
    let document = project.testrig(&["report", "r", "--format", "json"]).exits(3).json();
    assert_eq!((&document["success"], &document["summary"]["passed"]), (&json!(false), &json!(2)));
    assert_eq!(document["problems"][0]["location"], json!({"file": "r/b.trx", "line": 3}));
}

#[test]
fn a_baseline_shows_what_changed() {
    let old = [("Breaks", "Passed", 1), ("Mends", "Failed", 1), ("Goes", "Passed", 1)];
    let new = [("Breaks", "Failed", 1), ("Mends", "Passed", 1), ("Comes", "Passed", 1)];
    let project = Project::new(&[("old.trx", &trx("", &old)), ("new.trx", &trx("", &new))]);
    let answer = project.testrig(&["report", "new.trx", "--baseline", "old.trx"]);
    for (title, name) in [
        ("Newly failing", "Breaks"),
        ("Fixed", "Mends"),
        ("Added", "Comes"),
        ("Disappeared", "Goes"),
    ] {
        answer.exits(1).says(&format!("{title}: 1\n  T::A::Sums::{name}\n"));
    }
    project
        .testrig(&["report", "new.trx", "--baseline", "lost.trx"])
        .exits(1)
        .says("lost.trx has no");
}

#[test]
fn namesakes_in_two_packages_are_told_apart() {
    let project = Project::new(&[
        ("before/billing/junit.xml", &passing("a")),
        ("before/orders/junit.xml", &failing("a")),
        ("packages/billing/pyproject.toml", ""),
        ("packages/billing/out/junit.xml", &failing("a")),
        ("packages/orders/pyproject.toml", ""),
        ("packages/orders/out/junit.xml", &failing("a")),
    ]);
    let answer = project.testrig(&["report", "packages", "--baseline", "before"]);
    answer.exits(1).says("FAIL packages/orders: s::a").says("Disappeared: 0").says("Added: 0");
    answer.says("Newly failing: 1\n  packages/billing: s::a\n");
    let answer = project.testrig(&["report", "packages/billing", "--baseline", "before"]);
    answer.says("Newly failing: 1");

    // Their totals are the same whether the results are kept, only counted, or read again.
    let totals = "      0       1        0  orders\n      1       0        0  billing\n";
    project.testrig(&["report", "before"]).says(totals);
    for format in ["json", "junit", "trx"] {
        project.testrig(&["report", "before", "--report", &format!("{format}=all")]).says(totals);
        project.testrig(&["report", "all"]).says(totals);
    }
    let answer = project.testrig(&["report", "before", "--report", "markdown=-"]);
    answer.says("| ❌ <code>orders</code> | 0 | 1 | 0 |");
}

#[test]
fn namesakes_in_one_folder_go_by_their_reports_names() {
    let project = Project::new(&[
        ("before/junit-billing.xml", &passing("a")),
        ("before/junit-orders.xml", &failing("a")),
        ("now/junit-billing.xml", &failing("a")),
        ("now/junit-orders.xml", &passing("a")),
        ("now/unit.xml", &failing("b")),
    ]);
    let answer = project.testrig(&["report", "now", "--baseline", "before"]);
    answer.says("Newly failing: 2\n  billing: s::a\n  s::b\n").says("Fixed: 1\n  orders: s::a\n");
}

#[test]
fn shards_and_guid_folders_line_up_with_a_baseline() {
    let project = Project::new(&[
        ("before/shard-1/0b1d4c3e-9a8b-4d6e-8f4a-3b2c5f1c2a7e/r.xml", &passing("a")),
        ("before/shard-2/r.xml", &passing("b")),
        ("before/web-1/r.xml", &passing("c")),
        ("before/web-2/r.xml", &passing("d")),
        ("now/shard-2/5f1c2a7e-0b1d-4c3e-9a8b-7d6e5f4a3b2c/r.xml", &failing("a")),
        ("now/shard-1/r.xml", &passing("b")),
        ("now/web-1/r.xml", &passing("d")),
        ("now/web-2/r.xml", &passing("c")),
    ]);
    let answer = project.testrig(&["report", "now", "--baseline", "before"]);
    answer.says("Newly failing: 1\n  s::a\n").says("Disappeared: 0").says("Added: 0");
}

#[test]
fn the_coverage_among_the_inputs_is_shown_filtered_and_gated() {
    let coverage = crate::coverage::lcov(&[("a.js", &[1]), ("b.js", &[0])]);
    let project = Project::new(&[("r/a.xml", &passing("a")), ("r/c/lcov.info", &coverage)]);
    let with = |flags: &[&str]| project.testrig(&[&["report"], flags].concat());
    with(&["r"]).exits(0).says("1 passed, 0 failed, 50.0% of lines");
    with(&["r/a.xml", "r/c/lcov.info", "--fail-under", "60"]).exits(1).says("below 60%");
    with(&["r", "--fail-under", "60", "--exclude", "b.js"]).exits(0);
    with(&["r/a.xml", "--fail-under", "60"]).exits(1).says("none was measured");
    with(&["r/a.xml", "r/c"]).exits(3).says("r/c: no test report is there");
    with(&["r/c/lcov.info"]).exits(3).says("it holds coverage, as LCOV");
}

#[test]
fn a_summary_counts_the_failures_that_it_does_not_keep() {
    let cases = "<testcase name='a'><failure/></testcase>".repeat(3000);
    let project = Project::new(&[("a.xml", &format!("<testsuite>{cases}</testsuite>"))]);
    let answer = project.testrig(&["report", "a.xml", "--report", "markdown=-"]);
    answer.exits(1).says("3000 failed").says("and 2950 more").says("and 2000 more");
}

#[test]
fn the_slowest_come_on_request() {
    let tests = [("Quick", "Passed", 1), ("Slow", "Passed", 9), ("Middling", "Passed", 5)];
    let project = Project::new(&[("a.trx", &trx("", &tests))]);
    assert_eq!(
        project.testrig(&["report", "a.trx", "--slowest", "2"]).stdout,
        "Slowest:\n    9.000 s  T::A::Sums::Slow\n    5.000 s  T::A::Sums::Middling\n\
         PASSED: 3 passed, 0 failed\n"
    );
}

#[test]
fn reports_saved_as_version_1_still_open() {
    let project = Project::new(&[
        ("results.json", include_str!("samples/report-1.json")),
        ("coverage.json", include_str!("samples/report-coverage-1.json")),
    ]);
    let answer = project.testrig(&["report", "results.json"]);
    answer.exits(1).says("FAIL Calc::adds[1]").says("at src/calc.js:3").says("FLAKY Calc::retries");
    answer.says("1 passed, 1 failed, 1 skipped, 50.0% of lines").says("1 problem");
    for file in ["coverage.json", "results.json"] {
        project
            .testrig(&["coverage", file])
            .exits(0)
            .says("50.0% of lines (1/2), 50.0% of branches");
    }
}

#[test]
fn shards_saved_as_version_1_still_merge() {
    let project = Project::new(&[
        ("1.json", include_str!("samples/report-shard-1-of-2.json")),
        ("2.json", include_str!("samples/report-shard-2-of-2.json")),
    ]);
    project.testrig(&["report", "."]).exits(0).says("8 passed");
    project.testrig(&["coverage", "."]).exits(0).says("100.0% of branches (4/4)");
    project.testrig(&["report", "2.json"]).exits(3).says("no report is from shard 1/2");
}

#[test]
fn the_details_of_a_failure_are_shown_though_they_are_no_stack_trace() {
    let report = "<testsuite><testcase name='sums'>\
        <failure message='totals differ'>totals differ\nin the row of March</failure>\
        </testcase></testsuite>";
    let answer = Project::new(&[("junit.xml", report)]).testrig(&["report", "junit.xml"]);
    answer.exits(1).says("  totals differ\n  in the row of March\n");
    assert_eq!(answer.stdout.matches("totals differ").count(), 1, "{}", answer.stdout);
}
