//! `testrig coverage`: finding, filtering and gating.

use serde_json::json;

use crate::project::Project;

pub(crate) const COMMIT: &str = "git add . && git -c user.name=t -c user.email=t@example.com \
    -c commit.gpgsign=false commit -qm work";

/// A tracefile of these files, each with the hits of its lines from 1.
pub(crate) fn lcov(files: &[(&str, &[u32])]) -> String {
    let mut text = String::new();
    for (path, hits) in files {
        text += &format!("SF:{path}\n");
        for (hits, number) in hits.iter().zip(1..) {
            text += &format!("DA:{number},{hits}\n");
        }
        text += "end_of_record\n";
    }
    text
}

/// [`cobertura`], with source roots.
pub(crate) fn rooted(roots: &[&str], files: &[(&str, &[u32])]) -> String {
    let sources: String = roots.iter().map(|root| format!("<source>{root}</source>")).collect();
    cobertura(files).replace("<packages>", &format!("<sources>{sources}</sources><packages>"))
}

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
fn a_baseline_shows_each_files_change_and_gates_a_decrease() {
    let project = Project::new(&[
        ("old.info", &lcov(&[("a.c", &[1, 1]), ("same.c", &[1, 0]), ("gone.c", &[1])])),
        ("new.info", &lcov(&[("a.c", &[1, 0]), ("same.c", &[1, 0]), ("new.c", &[1])])),
    ]);
    let with =
        |baseline, flag| project.testrig(&["coverage", "new.info", "--baseline", baseline, flag]);
    let answer = with("old.info", "--fail-on-decrease");
    answer.exits(1).says("line coverage fell from 80.0% (4 of 5) to 60.0% (3 of 5)");
    answer.says("100.0% → 50.0% (-50.0)    a.c\n  gone, was 100.0%          gone.c\n  new, 100.0%");
    with("old.info", "--fail-on-decrease=20").exits(0);
    let changes = &with("old.info", "--format=json").exits(0).json()["baseline"]["files"];
    assert_eq!(changes[0]["before"], json!({"covered": 2, "valid": 2}));

    with("first-run", "--fail-on-decrease").exits(0).says("first-run has no coverage report yet");
    project.write("cut.info", "SF:a.c\nDA:1,1\n");
    with("cut.info", "--fail-on-decrease").exits(3).says("cut.info");
    project.testrig(&["coverage", "new.info", "--fail-on-decrease"]).exits(2);
}

#[test]
fn a_baseline_may_be_replaced_by_its_successor() {
    let project = Project::new(&[("lcov.info", &lcov(&[("a.c", &[1, 1])]))]);
    let arguments = "coverage . --baseline last.json --fail-on-decrease --report json=last.json";
    let arguments: Vec<&str> = arguments.split(' ').collect();
    project.testrig(&arguments).exits(0);
    project.write("lcov.info", lcov(&[("a.c", &[1, 0])]));
    project.testrig(&arguments).exits(1).says("fell from 100.0%");
}

#[test]
fn folders_have_totals() {
    let files: [(&str, &[u32]); 4] = [
        ("packages/api/src/a.c", &[1, 1]),
        ("packages/web/src/b.c", &[1, 0]),
        ("packages/web/src/ui/c.c", &[0, 0]),
        ("tools/d.c", &[1]),
    ];
    let project = Project::new(&[("lcov.info", &lcov(&files))]);
    project.testrig(&["coverage", ".", "--report", "markdown=a.md"]).says(
        " Lines      Branches  Folder\n \
          50.0% 3/6         -  packages/\n\
         100.0% 2/2         -    packages/api/src/\n \
          25.0% 1/4         -    packages/web/src/\n  \
           0.0% 0/2         -      packages/web/src/ui/\n\
         100.0% 1/1         -  tools/\n",
    );
    assert!(project.read("a.md").contains("| &emsp;<code>packages/web/src</code> | 25.0% (1/4) |"));
}
