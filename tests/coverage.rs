//! `testrig coverage`: finding, filtering and gating.

use serde_json::json;

use crate::project::Project;

/// A report of these files, each with the hits of its lines from 1. Each first line takes one of
/// two branches.
pub(crate) fn cobertura(files: &[(&str, &[u32])]) -> String {
    let mut text = String::from("<coverage><packages>");
    for (path, hits) in files {
        text += &format!(r#"<class name="C" filename="{path}"><lines>"#);
        for (hits, number) in hits.iter().zip(1..) {
            let branches = if number == 1 { r#"condition-coverage="50% (1/2)""# } else { "" };
            text += &format!(r#"<line number="{number}" hits="{hits}" {branches}/>"#);
        }
        text += "</lines></class>";
    }
    text + "</packages></coverage>"
}

#[test]
fn collectors_merge_and_the_copy_under_in_counts_once() {
    let first = cobertura(&[("src/A.cs", &[1, 0, 0, 0, 1, 0])]);
    let project = Project::new(&[
        ("TestResults/5f1c/coverage.cobertura.xml", &first),
        ("TestResults/_host_2026/In/host/coverage.cobertura.xml", &first),
        ("TestResults/other.cobertura.xml", &cobertura(&[(r"src\A.cs", &[2, 1])])),
        ("TestResults/run.trx", &crate::report::trx("net8.0", &[])),
    ]);
    project.testrig(&["coverage", "TestResults"]).exits(0).says("50.0%  src/A.cs: 3-4, 6\n");
    let document = project.testrig(&["cobertura", "TestResults", "--format", "json"]).json();
    assert_eq!(document["files"][0]["lines"][0]["hits"], 3);
    assert_eq!((&document["summary"]["files"], &document["warnings"]), (&json!(1), &json!([])));
}

#[test]
fn globs_choose_the_files() {
    let report = cobertura(&[("src/A.cs", &[1]), ("src/A.g.cs", &[0, 0]), ("test/T.cs", &[1; 4])]);
    let project = Project::new(&[("c.xml", &report)]);
    let with = |flags: &[&str]| project.testrig(&[&["coverage", "c.xml"], flags].concat());
    with(&["--include", "src"]).says("lines (1/3)");
    with(&["--exclude", "*.g.cs"]).says("lines (5/5)");
    with(&["--include", "src/**", "--exclude", "*.g.cs"]).says("lines (1/1)");
    with(&["--include", "typo", "--fail-under", "1"]).exits(1).says("none was measured");
    with(&["--include", "["]).exits(2).says("not a valid glob");
}

#[test]
fn gates_decide_the_exit_code_unless_a_report_is_unreadable() {
    let project =
        Project::new(&[("c.xml", &cobertura(&[("a.c", &[1, 1, 1, 0])])), ("d.xml", "<cov")]);
    let with = |flags: &[&str]| project.testrig(&[&["coverage", "c.xml"], flags].concat());
    with(&["--fail-under", "75", "--fail-under-branches", "50"]).exits(0);
    with(&["--fail-under", "75.1"]).exits(1).says("line coverage is 75.0% (3 of 4), below 75.1%");
    with(&["--fail-under-branches", "51%"]).exits(1).says("branch coverage is 50.0%");
    with(&["--fail-under", "101"]).exits(2);
    with(&["d.xml", "--fail-under", "90"]).exits(3).says("d.xml:1").says("lines (3/4)");
}

#[test]
fn a_diff_gates_only_the_changed_lines() {
    let project = Project::new(&[("src/my a.c", "1\n2\n3\n4\n"), ("src/b.c", "1\n")]);
    project.shell(
        "git init -q && git add . && git -c user.name=t -c user.email=t@example.com \
         -c commit.gpgsign=false commit -qm start",
    );
    project.write("src/my a.c", "1\nnew\n++ new\n4\n");
    project.write("src/untracked.c", "1\n");
    project.write("src/unmeasured.c", "1\n");
    let files: [(&str, &[u32]); 3] =
        [("/ci/src/my a.c", &[0, 1, 0, 0]), ("/ci/src/b.c", &[0]), ("/ci/src/untracked.c", &[1])];
    project.write("c.xml", cobertura(&files));
    let with =
        |flags: &[&str]| project.testrig(&[&["coverage", "c.xml", "--diff"], flags].concat());
    let answer = with(&["HEAD", "--fail-under", "66"]);
    answer.exits(0).says("66.6% of changed lines (2/3)").says("such as src/unmeasured.c");
    let answer = with(&["HEAD", "--fail-under", "67", "--report", "github=-"]);
    answer.exits(1).says("::warning file=src/my a.c,line=3,");
    with(&["no-such-branch"]).exits(3).says("cannot compare with `no-such-branch`");
}
