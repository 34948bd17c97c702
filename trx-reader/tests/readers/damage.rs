//! Empty, cut-off, foreign and oversized files.

use std::io::{self, BufReader, Read};

use trx_reader::limits::{MAX_DEPTH, MAX_TAG_BYTES, MAX_TEXT_BYTES};
use trx_reader::{ErrorKind, Problem, cobertura, junit, read_coverage, read_tests, trx};

#[test]
fn a_report_cut_at_any_byte_is_an_error() {
    for text in [
        "<testsuite><!-- c --><testcase name='é'><failure><![CDATA[x]]></failure></testcase></testsuite>",
        "<TestRun><Results><UnitTestResult outcome='Passed'/></Results><ResultSummary/></TestRun>",
        "<coverage><packages><class><lines><line number='1' hits='1'/></lines></class></packages></coverage>",
        r#"{"schema": 1, "tests": []}"#,
        r#"{"results": {"tests": [{"name": "a", "status": "passed"}]}}"#,
        "<test-run><test-suite><test-case name='a' result='Passed'/></test-suite></test-run>",
        "<assemblies><assembly><test name='a' result='Pass'/></assembly></assemblies>",
        "<report><package><sourcefile name='A'><line nr='1' ci='1'/></sourcefile></package></report>",
        "<CoverageSession><Modules><Module><Files/></Module></Modules></CoverageSession>",
        "<coverage><project><file name='a'><line num='1' count='1'/></file></project></coverage>",
        "SF:a.c\nDA:1,10\nend_of_record",
    ] {
        let reads = |bytes: &[u8]| read_tests(bytes).is_ok() || read_coverage(bytes).is_ok();
        assert!(reads(text.as_bytes()));
        for end in 0..text.len() {
            assert!(!reads(&text.as_bytes()[..end]), "{text} cut at {end}");
        }
    }
}

#[test]
fn an_error_names_file_line_and_cause() {
    for (text, wanted) in [
        (" \n", "a.xml:2: the report is empty"),
        ("<testsuite>\n<testcase/>\n<testc", "a.xml:3: the report is cut off"),
        ("<testsuite>\n<testcase></testsuite>", "a.xml:2: the report is malformed: expected"),
        (
            "<testsuite>\n\n<testcase name=a/></testsuite>",
            "a.xml:3: the report is malformed: an at",
        ),
        ("<testsuite/>\n<testsuite/>", "a.xml:2: the report is malformed: <testsuite> follows"),
        ("<html/>", "its root element is <html>"),
        ("404", "it is not XML"),
        ("<TestRun><FailedTests/></TestRun>", "neither TRX's namespace nor its sections"),
        ("<coverage><project/></coverage>", "it holds coverage, as Clover"),
        ("<coverage><packages/></coverage>", "this is not a test report: it holds coverage"),
        (r#"{"tests": []}"#, "it has no `schema`"),
        (r#"{"schema": 2, "tests": []}"#, "its schema 2 is newer"),
    ] {
        let problem = Problem::from(read_tests(text.as_bytes()).unwrap_err().in_file("a.xml"));
        assert!(problem.message.starts_with("a.xml") && problem.hint.is_some());
        assert!(problem.message.contains(wanted), "{text}: {}", problem.message);
    }
}

#[test]
fn each_reader_refuses_the_other_formats() {
    for error in [
        trx::read(&b"<testsuite/>"[..]).unwrap_err(),
        junit::read(&b"<TestRun/>"[..]).unwrap_err(),
        cobertura::read(&b"<testsuite/>"[..]).unwrap_err(),
    ] {
        assert!(matches!(error.kind(), ErrorKind::WrongFormat { .. }), "{error}");
    }
}

#[test]
fn depth_has_a_limit() {
    let nested = |depth| "<testsuite>".repeat(depth) + &"</testsuite>".repeat(depth);
    assert!(junit::read(nested(MAX_DEPTH).as_bytes()).is_ok());
    let error = junit::read(nested(MAX_DEPTH + 1).as_bytes()).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::TooDeep));
}

#[test]
fn long_text_is_clipped_and_its_test_still_counts() {
    let text = "x".repeat(MAX_TEXT_BYTES + 10);
    let text = format!("<testsuite><testcase><failure>{text}</failure></testcase></testsuite>");
    let message = junit::read(text.as_bytes()).unwrap().tests.remove(0).message.unwrap();
    assert_eq!(&message[MAX_TEXT_BYTES..], "\n[… 10 more bytes …]");
}

#[test]
fn an_endless_tag_is_refused() {
    let endless = b"<testsuite name='".chain(io::repeat(b'x').take(2 * MAX_TAG_BYTES as u64));
    let error = junit::read(BufReader::new(endless)).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::TooLong), "{error}");
}
