//! `--report`: every writer, and other programs reading what it writes.

use serde_json::json;

use crate::coverage::cobertura;
use crate::project::Project;
use crate::report::{passing, trx};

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
    assert!(
        before.starts_with("## ❌ FAILED: 1 passed, 1 failed")
            && fenced.contains(&HOSTILE.replace("\n::", "\n: :"))
    );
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
fn no_output_holds_a_command_of_a_ci_system() {
    let text = "::stop-commands::a\n \u{a0}::error::b\r::debug::c ##[error]d ##vso[task.complete]e";
    let test = json!({"id": text, "suite": [], "name": text, "outcome": "failed", "message": text,
        "stack_trace": text, "output": text, "location": {"file": text}});
    let problem = json!({"kind": "build", "message": text, "detail": text});
    let file = json!({"path": "##vso[a]", "lines": [{"number": 1, "hits": 0}]});
    let document = json!({"schema": 1, "tests": [test], "problems": [problem], "warnings": [text],
        "coverage": {"files": [file]}});
    let project = Project::new(&[("in.json", &document.to_string())]);
    let formats = ["json", "junit", "trx", "markdown", "github", "cobertura", "lcov", "html"];
    let reports = formats.map(|format| format!("--report={format}=-"));
    for flag in reports.iter().map(String::as_str).chain(["--format=json", "--format=ndjson"]) {
        let answer = project.testrig(&["report", "in.json", flag]);
        for line in answer.stdout.split(['\n', '\r']).chain(answer.stderr.split(['\n', '\r'])) {
            let is_own =
                flag.contains("github") && line.starts_with("::") && line.contains("title=");
            assert!(is_own || !line.trim_start().starts_with("::"), "{flag}: {line}");
            assert!(!line.contains("##[") && !line.contains("##vso["), "{flag}: {line}");
        }
        if flag.contains("json") || flag.contains("junit") || flag.contains("trx") {
            let read = project.with_input(&["report", "--format=json"], &answer.stdout);
            assert!(flag.contains("ndjson") || read.tests("failed")[0]["name"] == text, "{flag}");
        }
    }
}

#[test]
#[cfg(unix)]
fn streams_and_the_job_summary_are_added_to() {
    let project = Project::new(&[("a.xml", &passing("a"))]);
    for (path, redirection) in [
        ("/dev/stderr", "2>>log"),
        ("/dev/fd/3", "3>>log"),
        ("link", "3>>log"),
        ("$GITHUB_STEP_SUMMARY", ""),
    ] {
        project.write("log", "earlier\n");
        project.shell(&format!(
            "ln -sf /dev/fd/3 link; export GITHUB_STEP_SUMMARY=log
             '{}' report a.xml --report markdown={path} {redirection}",
            env!("CARGO_BIN_EXE_testrig")
        ));
        let log = project.read("log");
        assert!(log.starts_with("earlier\n") && log.contains("\n## ✅ PASSED"), "{path}: {log}");
    }
}

#[test]
fn annotations_name_paths_from_the_top_of_the_repository() {
    let junit =
        "<testsuite><testcase name='a' file='src/a.ts' line='6'><failure/></testcase></testsuite>";
    let project = Project::new(&[
        (".git/HEAD", ""),
        ("src/a.ts", ""),
        ("packages/ui/src/a.ts", ""),
        ("packages/ui/out/junit.xml", junit),
    ]);
    for folder in ["", "packages", "packages/ui/out"] {
        let mut command = project.command(&["report", ".", "--report", "github=-"]);
        let child = command.current_dir(project.root.join(folder)).spawn().unwrap();
        crate::project::Answer::of(child).says("::error file=packages/ui/src/a.ts,line=6,");
    }
}

#[test]
fn junit_has_what_its_consumers_show() {
    let pytest = "<testsuite name='pytest'><testcase classname='tests.test_a' name='a'>\
        <failure message='wrong'>at a.py:1</failure></testcase></testsuite>";
    let project = Project::new(&[("a.trx", &trx("", &[("Adds", "Passed", 1)])), ("b.xml", pytest)]);
    let answer = project.testrig(&["report", ".", "--report", "junit=-"]);
    answer.says(r#"classname="A.Sums""#).says(r#"classname="tests.test_a""#);
    answer.says(">wrong\nat a.py:1</failure>").says(r#" timestamp="20"#);
    let again = project.with_input(&["report", "--format=json"], &answer.stdout);
    assert_eq!(again.tests("failed")[0]["stack_trace"], "at a.py:1");
}

#[test]
#[cfg(unix)]
fn the_page_embeds_no_file_from_outside_the_project() {
    let project = Project::new(&[("../private/a.py", "KEY = 'made-up'"), ("own.py", "OWN = 1")]);
    project.shell("ln -s ../private/a.py link.py");
    let absolute = project.root.with_file_name("private/a.py");
    let paths = ["../private/a.py", "link.py", absolute.to_str().unwrap(), "own.py"];
    project.write("c.xml", cobertura(&paths.map(|path| (path, &[1_u32][..]))));
    let page = project.testrig(&["coverage", "c.xml", "--report", "html=-"]).stdout;
    assert!(page.contains("OWN = 1") && !page.contains("made-up"));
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
