//! `--report`: every writer, and other programs reading what it writes.

use serde_json::json;

use crate::coverage::cobertura;
use crate::project::Project;

pub(crate) const HOSTILE: &str =
    "</script><img src=x onerror=alert(1)>]]>\"'&amp;|```[a](b)\n::error::forged%0A\nend_of_record";

/// `in.json` has a passed, a skipped and a failed test, and `c.xml` covers two lines of three.
pub(crate) fn project() -> Project {
    let test = |name: &str, outcome: &str, seconds: f64| json!({"id": name, "suite": ["Calc"], "name": name, "outcome": outcome, "duration": seconds});
    let mut failed = test(HOSTILE, "failed", 0.5);
    failed["message"] = format!("{HOSTILE}\x1b[2J\0").into();
    failed["location"] = json!({"file": "src/a.c", "line": 2});
    let tests = [test("adds", "passed", 2.0), test("waits", "skipped", 0.0), failed];
    Project::new(&[
        ("in.json", &json!({"schema": 1, "tests": tests}).to_string()),
        ("c.xml", &cobertura(&[("src/a.c", &[1, 0]), ("b&#10;end_of_record&lt;i>.c", &[7])])),
        ("src/a.c", "int one;\n</script><b>two</b>\n"),
    ])
}

pub(crate) fn write(project: &Project, format: &str) -> String {
    let report = format!("{format}=out/{format}");
    let answer =
        project.testrig(&["report", "in.json", "--coverage", "c.xml", "--report", &report]);
    assert!(!answer.exits(1).stdout.contains(['\x1b', '\0']));
    project.read(&format!("out/{format}"))
}

#[test]
fn our_own_readers_get_the_same_back() {
    let project = project();
    for format in ["json", "junit", "trx"] {
        write(&project, format);
        let answer = project.testrig(&["report", &format!("out/{format}"), "--format", "json"]);
        assert_eq!(answer.exits(1).json()["summary"]["total"], 3);
        assert_eq!(answer.tests("failed")[0]["name"], HOSTILE);
    }
    write(&project, "cobertura");
    project.testrig(&["coverage", "out/cobertura"]).exits(0).says("lines (2/3)").says("(2/4)");
}

#[test]
fn names_stay_text_in_annotations_and_lcov() {
    let project = project();
    let annotations = write(&project, "github");
    assert!(annotations.starts_with("::error file=src/a.c,line=2,title="), "{annotations}");
    assert!(annotations.contains("%0A::error::forged%250A"));
    assert_eq!(annotations.lines().count(), 2);

    let lcov = write(&project, "lcov");
    assert_eq!(lcov.lines().filter(|line| line.starts_with("end_of_record")).count(), 2);
    assert!(lcov.ends_with("BRF:2\nBRH:1\nDA:1,1\nDA:2,0\nLF:2\nLH:1\nend_of_record\n"), "{lcov}");
}

#[test]
fn names_stay_text_in_markdown_and_html() {
    let project = project();
    let markdown = write(&project, "markdown");
    let [before, fenced, after] = markdown.split("\n````").collect::<Vec<_>>()[..] else {
        panic!("{markdown}");
    };
    assert!(before.starts_with("## ❌ FAILED: 1 passed, 1 failed") && fenced.contains(HOSTILE));
    for markup in ["<img", "<i>", "[a]", "`"] {
        assert!(!before.contains(markup) && !after.contains(markup), "{markup} in {markdown}");
    }
    let page = write(&project, "html");
    assert_eq!((page.matches("</script>").count(), page.matches("<img").count()), (2, 0));
}

#[test]
fn markdown_fits_a_job_summary() {
    let text = "x".repeat(5000);
    let case = format!("<testcase name='{text}'><failure message='{text}'/></testcase>");
    let project =
        Project::new(&[("a.xml", &format!("<testsuite>{}</testsuite>", case.repeat(300)))]);
    let answer = project.testrig(&["report", "a.xml", "--report", "markdown=-"]);
    assert!(answer.exits(1).says("… and 250 more.").stdout.len() < 1 << 20);
}

#[test]
fn a_crash_survives_conversion() {
    let crashed = r#"<TestRun><Results><UnitTestResult testName="a" outcome="Passed"/></Results>
        <ResultSummary outcome="Aborted"/></TestRun>"#;
    let project = Project::new(&[("a.trx", crashed)]);
    for format in ["json", "junit", "trx"] {
        project.testrig(&["report", "a.trx", "--report", &format!("{format}=out")]).exits(1);
        project.testrig(&["report", "out"]).exits(1).says("1 passed, 0 failed, 1 problem");
    }
}

#[test]
fn a_report_written_among_its_inputs_is_not_read_next_time() {
    let project = project();
    for _ in 0..2 {
        project.testrig(&["report", ".", "--report", "junit=all.xml"]).says("1 passed, 1 failed");
    }
}

#[test]
fn commands_that_run_tests_write_reports() {
    let project = Project::with_check();
    project.testrig(&["run", "--report", "junit=run.xml"]).exits(1);
    project.cycle(&["--report", "trx=loop.trx"]).is("CONTINUE");
    for file in ["run.xml", "loop.trx"] {
        project.testrig(&["report", file]).exits(1);
    }
}

#[test]
fn a_report_that_cannot_be_written_is_an_error() {
    let project = project();
    let with = |report| project.testrig(&["report", "in.json", "--report", report]);
    with("junit=in.json/x").exits(3).says("cannot write in.json/x");
    with("pdf=x").exits(2).says("FORMAT=PATH");
    with("lcov=x").exits(2).says("--coverage");
}

#[test]
#[ignore = "needs junitparser and pycobertura"]
fn independent_readers_get_the_same_figures() {
    let project = project();
    write(&project, "junit");
    write(&project, "cobertura");
    project.write(
        "read.py",
        r#"
import junitparser, pycobertura
xml = junitparser.JUnitXml.fromfile("out/junit")
cases = [case for suite in xml for case in suite]
print(xml.tests, xml.failures, xml.skipped, [[type(it).__name__ for it in c.result] for c in cases])
report = pycobertura.Cobertura("out/cobertura")
lines = [hit for file in report.files() for _, hit in report.line_statuses(file)]
print(report.total_statements(), sorted(lines), round(report.line_rate(), 2), report.branch_rate())
print(cases[2].name, end="")
"#,
    );
    project.shell("python3 read.py > figures");
    assert_eq!(
        project.read("figures"),
        format!(
            "3 1 1 [[], ['Skipped'], ['Failure']]\n3 ['miss', 'partial', 'partial'] 0.67 0.5\n{HOSTILE}"
        )
    );
}
