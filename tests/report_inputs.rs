//! Nothing that is found is passed over, and nothing counts twice.

use crate::coverage::{cobertura, lcov};
use crate::project::Project;
use crate::report::{failing, passing, trx};

#[test]
fn a_failing_report_in_any_format_fails_the_folder() {
    for (name, text) in [
        ("nunit.xml", "<test-run><test-case name='a' result='Failed'/></test-run>"),
        (
            "xunit.xml",
            "<assemblies><assembly><test name='a' result='Fail'/></assembly></assemblies>",
        ),
        ("ctrf.json", r#"{"results": {"tests": [{"name": "a", "status": "failed"}]}}"#),
    ] {
        let project =
            Project::new(&[("unit.trx", &trx("", &[("Adds", "Passed", 1)])), (name, text)]);
        project.testrig(&["report", "."]).exits(1).says("1 passed, 1 failed");
    }
}

#[test]
fn coverage_in_any_format_is_gated() {
    let project = Project::new(&[
        ("c.xml", &cobertura(&[("api.py", &[1, 1])])),
        ("lcov.info", &lcov(&[("web.js", &[0, 0, 0])])),
    ]);
    project.testrig(&["coverage", ".", "--fail-under", "90"]).exits(1).says("lines (2/5)");
}

#[test]
fn a_report_that_no_reader_knows_is_an_error_unless_it_repeats_its_neighbour() {
    for (name, text, code) in [
        ("output.xml", "<robot/>", 3),
        ("cppunit.xml", "<TestRun><FailedTests/></TestRun>", 3),
        ("jest.json", r#"{"numFailedTests": 1}"#, 3),
        ("cucumber.json", r#"[{"uri": "a", "keyword": "Feature", "elements": []}]"#, 3),
        ("ctrf.json", r#"> npm test {"results": {"tool": {}, "summary": {}, "tests": []}}"#, 3),
        ("node.tap", "not ok 1", 3),
        ("other/testng-results.xml", "<testng-results/>", 3),
        ("testng-results.xml", "<testng-results/>", 0),
        ("tsconfig.json", "{\n  // A comment.\n  \"files\": []\n}", 0),
        ("data.json", r#"{"results": [1], "tests": 2}"#, 0),
    ] {
        let project = Project::new(&[("a.xml", &passing("a")), (name, text)]);
        project.testrig(&["report", "."]).exits(code);
    }
}

#[test]
fn an_empty_or_cut_off_report_is_an_error() {
    let cut = r#"{"tests":[{"id":"a","suite":[],"name":"a","outcome":"passed"},"#;
    for (name, text) in [("web.json", ""), ("web.json", cut), ("lcov.info", ""), ("cover.out", "")]
    {
        let project = Project::new(&[("a.xml", &passing("a")), (name, text)]);
        project.testrig(&["report", "."]).exits(3).says(name);
    }
}

#[test]
#[cfg(unix)]
fn links_are_followed_and_a_dangling_one_is_an_error() {
    let project = Project::new(&[("results/a.xml", &passing("a")), ("far/b.xml", &failing("b"))]);
    project.shell("ln -s ../far results/web && ln -s ../far results/again && ln -s . results/loop");
    for input in ["results", "results/**/*.xml"] {
        project.testrig(&["report", input]).exits(1).says("1 passed, 1 failed");
    }
    project.shell("rm -r far");
    for input in ["results", "results/**/*.xml", "results/*/b.xml"] {
        project.testrig(&["report", input]).exits(3).says("results/web: the link leads nowhere");
    }
    project.testrig(&["report", "results/*.xml"]).exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn a_folder_that_cannot_be_listed_is_an_error() {
    let project = Project::new(&[("r/unit/a.xml", &passing("a")), ("r/web/b.xml", &failing("b"))]);
    // Root reads any folder, unless it gives that right up.
    project.shell(&format!(
        "chmod 000 r/web; [ $(id -u) = 0 ] && plain='setpriv --inh-caps=-all \
         --bounding-set=-dac_override,-dac_read_search'
         for input in r 'r/**/*.xml' 'r/u*/*.xml'; do
             $plain '{}' report \"$input\" >> ../log; echo $? >> ../codes
         done; chmod 755 r/web",
        env!("CARGO_BIN_EXE_testrig")
    ));
    assert_eq!(project.read("../codes"), "3\n3\n0\n", "{}", project.read("../log"));
}

#[test]
fn an_input_is_never_hidden_or_overwritten() {
    let project = Project::new(&[("r/unit.xml", &passing("a")), ("r/junit.xml", &failing("b"))]);
    for report in ["junit=r/junit.xml", "markdown=./r/../r/junit.xml"] {
        let answer = project.testrig(&["report", "r", "--report", report]);
        answer.exits(3).says("1 failed").says("r/junit.xml is an input");
        assert_eq!(project.read("r/junit.xml"), failing("b"));
    }
    // Nor is a merge of other reports.
    project.testrig(&["report", "r/junit.xml", "--report", "junit=all/junit.xml"]).exits(1);
    project.write("all/unit.xml", passing("a"));
    project
        .testrig(&["report", "all", "--report", "junit=all/junit.xml"])
        .exits(3)
        .says("1 failed");
}

#[test]
fn an_earlier_merge_is_not_counted_again() {
    let project = Project::new(&[
        ("r/a.xml", &passing("a")),
        ("r/b.xml", &failing("b")),
        ("r/lcov.info", &lcov(&[("a.js", &[2, 0])])),
    ]);
    let mut merge = vec!["report", "r"];
    for report in ["junit=r/all.xml", "trx=r/all.trx", "json=r/out/all.json", "lcov=r/all.info"] {
        merge.extend(["--report", report]);
    }
    for _ in 0..2 {
        project.testrig(&merge).exits(1).says("1 passed, 1 failed");
    }
    project.write("r/b.xml", passing("b"));
    let again = project.testrig(&["report", "r", "--format", "json"]).exits(0).json();
    assert_eq!(again["summary"]["total"], 2);
    assert_eq!(again["coverage"]["files"][0]["lines"][0]["hits"], 2);

    project.shell("mv r/b.xml r/c.xml");
    project.testrig(&["report", "r"]).exits(3).says("r/all.xml merges some of these reports");
    project.testrig(&merge).exits(0).says("2 passed, 0 failed");
}

#[test]
fn merges_of_reports_that_are_gone_do_count() {
    let project = Project::new(&[("junit.xml", &failing("web"))]);
    project.testrig(&["report", "junit.xml", "--report", "json=out/web.json"]).exits(1);
    project.write("junit.xml", passing("api"));
    project.testrig(&["report", "junit.xml", "--report", "json=out/api.json"]).exits(0);
    project.testrig(&["report", "."]).exits(1).says("1 passed, 1 failed");
}

#[test]
#[cfg(unix)]
fn the_file_that_standard_output_goes_to_is_no_input() {
    let project = Project::new(&[("a.xml", &passing("a"))]);
    project
        .shell(&format!("'{}' report . --format json > all.json", env!("CARGO_BIN_EXE_testrig")));
    project.testrig(&["report", "."]).exits(0).says("1 passed");
}

#[test]
fn one_run_in_several_formats_counts_once() {
    let junit = |class, body| {
        format!(
            "<testsuite><testcase classname='A.{class}' name='Adds'>{body}</testcase></testsuite>"
        )
    };
    let project = Project::new(&[
        ("r/a.trx", &trx("net8.0", &[("Adds", "Passed", 1)])),
        (
            "r/ctrf/a.json",
            r#"{"results": {"tests": [{"name": "A.Sums.Adds", "status": "passed"}]}}"#,
        ),
        ("r/a.xml", &junit("Sums", "")),
    ]);
    project
        .testrig(&["report", "r"])
        .exits(0)
        .says("1 passed")
        .says("the run in r/a.trx counts once");
    project.write("r/a.xml", junit("Sums", "<failure/>"));
    project.testrig(&["report", "r"]).exits(1).says("1 passed, 1 failed");
    project.write("r/a.xml", junit("Lists", ""));
    project.testrig(&["report", "r"]).exits(0).says("2 passed");
}

#[test]
fn a_shard_is_known_by_its_mark_and_by_nothing_else() {
    let shard: serde_json::Value =
        serde_json::from_str(include_str!("samples/report-shard-1-of-2.json")).unwrap();
    let mark = r#"<!-- testrig shard {"index":1,"count":2} -->"#;
    let project = Project::new(&[
        // With sorted keys, the mark comes after all the coverage.
        ("sorted.json", &serde_json::to_string_pretty(&shard).unwrap()),
        ("marked.xml", &format!("<!-- {} -->{mark}{}", "long ".repeat(9000), passing("a"))),
        (
            "quoted.xml",
            &format!("<testsuite><testcase name='a'><![CDATA[{mark}]]></testcase></testsuite>"),
        ),
    ]);
    for file in ["sorted.json", "marked.xml"] {
        project.testrig(&["report", file]).exits(3).says("no report is from shard 2/2");
    }
    project.testrig(&["report", "quoted.xml"]).exits(0);
}

#[test]
fn problems_of_coverage_survive_being_written_and_read_again() {
    let project =
        Project::new(&[("in/a.xml", &cobertura(&[("a.c", &[1])])), ("in/b--c.xml", "<coverage>")]);
    for format in ["json", "cobertura", "lcov"] {
        project.testrig(&["coverage", "in", "--report", &format!("{format}=out")]).exits(3);
        project.testrig(&["coverage", "out", "--fail-under", "100"]).exits(3).says("in/b--c.xml");
    }
}
