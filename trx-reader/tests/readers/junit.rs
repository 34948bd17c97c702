//! JUnit's dialects.

use trx_reader::{Event, Reason, Run, Status, junit};

use crate::{counts, labels};

fn read(text: &str) -> Run {
    junit::read(text.as_bytes()).unwrap()
}

#[test]
fn ctest_says_much_by_status() {
    let run = read(
        r#"<testsuite name="(empty)" tests="4" failures="1" disabled="1" skipped="1">
          <testcase name="a" classname="a" time="0.01" status="run"><system-out>ok</system-out></testcase>
          <testcase name="b" classname="b" status="fail"><failure message="Failed"/></testcase>
          <testcase name="c" classname="c" status="disabled"><system-out>Disabled</system-out></testcase>
          <testcase name="d" classname="d" status="notrun"><skipped message="SKIP_RETURN_CODE=77"/></testcase>
        </testsuite>"#,
    );
    assert_eq!(counts(&run), [1, 1, 2]);
    assert_eq!(run.tests[3].message.as_deref(), Some("SKIP_RETURN_CODE=77"));
}

#[test]
fn a_status_that_says_failed_needs_no_failure_element() {
    let run = read(
        r#"<testsuite><testcase name="a" status="FAILED"/><testcase name="b" result="error"/>
          <testcase name="c" status="fail"><system-out>no</system-out></testcase></testsuite>"#,
    );
    assert_eq!(counts(&run), [0, 3, 0]);
}

#[test]
fn reruns_are_attempts_and_not_tests() {
    let run = read(
        r#"<testsuite name="s" tests="5">
          <testcase name="flaky"><flakyFailure message="once"><stackTrace>t</stackTrace></flakyFailure></testcase>
          <testcase name="broken"><failure message="no"/><rerunFailure/><rerunError/></testcase>
        </testsuite>"#,
    );
    assert_eq!(counts(&run), [1, 1, 0]);
    assert_eq!(run.tests[0].reason, Some(Reason::Flaky));
    assert_eq!(run.tests[0].attempts[0].stack_trace.as_deref(), Some("t"));
    assert_eq!(run.tests[1].attempts.len(), 2);
}

#[test]
fn a_panic_gives_its_place() {
    let run = read(
        "<testsuite><testcase name='a'><failure>thread 'a' panicked at src/a.rs:19:5:\nno</failure>
        </testcase></testsuite>",
    );
    assert_eq!(run.tests[0].location.as_ref().unwrap().to_string(), "src/a.rs:19");
}

#[test]
fn a_failure_outweighs_a_skip_in_any_order() {
    let run = read(
        r#"<testsuite><testcase name="a"><skipped/><error/></testcase>
          <testcase name="b" status="skipped"><failure/><skipped/></testcase></testsuite>"#,
    );
    assert_eq!(counts(&run), [0, 2, 0]);
}

#[test]
fn cases_count_at_any_depth() {
    let run = read(
        r#"<testrun><testsuite name="outer"><testcase name="a[1]"/>
          <testsuite name="inner"><group><testcase name="b" classname="C"/></group></testsuite>
          <testcase/></testsuite></testrun>"#,
    );
    assert_eq!(labels(&run), ["outer::a[1]", "outer::inner::C::b", "outer::#3"]);
    assert!(run.warnings[0].contains("no name"));
}

#[test]
fn a_suite_that_did_not_load_fails_the_run() {
    let run =
        read(r#"<testsuite name="s"><testcase name="a"/><error message="no class"/></testsuite>"#);
    assert_eq!(run.status(), Status::Failed);
    assert_eq!(run.problems[0].message, "the suite s failed: no class");
}

#[test]
fn counters_alone_are_no_success() {
    assert_eq!(read(r#"<testsuite tests="3" failures="0"/>"#).status(), Status::NoTests);
}

#[test]
fn the_stream_gives_what_precedes_an_error_and_nothing_after() {
    let mut reader = junit::Reader::new(&br#"<testsuite><testcase name="a"/><testca"#[..]);
    assert!(matches!(reader.next(), Some(Ok(Event::TestFinished(test))) if test.name == "a"));
    assert!(matches!(reader.next(), Some(Err(_))));
    assert!(reader.next().is_none());
}

#[test]
fn pytests_colours_are_dropped() {
    let failure = r##"<failure message="#x1B[91massert 4 == 3#x1B[39;49;00m"/>"##;
    let run = read(&format!(r#"<testsuite><testcase name="a">{failure}</testcase></testsuite>"#));
    assert_eq!(run.tests[0].message.as_deref(), Some("assert 4 == 3"));
    assert_eq!(run.tests[0].expected.as_deref(), Some("3"));
}

#[test]
fn a_suites_errors_fail_the_run_unless_something_in_it_explains_them() {
    let with = |body| {
        read(&format!(
            "<testsuites errors='1'><testsuite name='s' errors='1'>{body}</testsuite></testsuites>"
        ))
    };
    let run = with("<testcase name='a'/><system-err>could not dispose</system-err>");
    assert_eq!((run.status(), run.problems.len()), (Status::Failed, 1));
    assert_eq!(run.problems[0].detail.as_deref(), Some("could not dispose"));
    assert_eq!(with("<testcase name='a'><flakyError/></testcase>").status(), Status::Passed);
    assert_eq!(with("<testcase name='a'><error/></testcase>").problems, []);
}
