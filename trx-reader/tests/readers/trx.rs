//! TRX: outcomes, rows, definitions and failures of the run.

use std::time::Duration;

use trx_reader::trx::{self, Item, TestId};
use trx_reader::{Location, Reason, Run, Status};

use crate::{counts, labels};

const RESULTS: &str = r#"<Results>
  <UnitTestResult testId="1" testName="A.Sums.Adds(a: 1)" outcome="Failed" duration="00:00:01.5">
    <Output><StdOut>hello</StdOut><ErrorInfo><Message>Expected: 5&#xD;
Actual:   4</Message><StackTrace>   at Xunit.Assert.Equal() in /_/Assert.cs:line 9
   at A.Sums.Adds(Int32 a) in C:\src\Sums.cs:line 12</StackTrace></ErrorInfo></Output>
    <ResultFiles><ResultFile path="shot.png"/></ResultFiles>
  </UnitTestResult>
  <UnitTestResult testId="1" testName="A.Sums.Adds(a: 2)" outcome="Passed"/>
</Results>"#;
const DEFINITIONS: &str = r#"<TestDefinitions><UnitTest id="1" name="Adds">
  <TestCategory><TestCategoryItem TestCategory="Fast"/></TestCategory>
  <TestMethod codeBase="bin\net8.0\A.Tests.dll" className="A.Sums" name="Adds"/>
</UnitTest></TestDefinitions>"#;

fn document(body: &str) -> String {
    format!(
        r#"<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">{body}</TestRun>"#
    )
}

fn read(body: &str) -> Run {
    trx::read(document(body).as_bytes()).unwrap()
}

fn one_result(outcome: &str, rest: &str) -> Run {
    read(&format!(r#"<Results><UnitTestResult testName="a" outcome="{outcome}"/></Results>{rest}"#))
}

#[test]
fn definitions_join_in_either_order() {
    let run = read(&[RESULTS, DEFINITIONS].concat());
    assert_eq!(run, read(&[DEFINITIONS, RESULTS].concat()));
    assert_eq!(
        labels(&run),
        ["A.Tests::A::Sums::Adds(a: 1) [net8.0]", "A.Tests::A::Sums::Adds(a: 2) [net8.0]"]
    );
    let failed = &run.tests[0];
    assert_eq!(failed.location, Some(Location::new(r"C:\src\Sums.cs", 12)));
    assert_eq!((failed.expected.as_deref(), failed.actual.as_deref()), (Some("5"), Some("4")));
    assert_eq!(failed.duration, Some(Duration::from_millis(1500)));
    assert_eq!(failed.output.as_deref(), Some("hello"));
    assert_eq!([&failed.categories[..], &failed.attachments].concat(), ["Fast", "shot.png"]);
}

#[test]
fn the_stream_gives_results_and_definitions_apart() {
    let text = document(&[RESULTS, DEFINITIONS, r#"<ResultSummary outcome="Aborted"/>"#].concat());
    let items: Vec<Item> = trx::Reader::new(text.as_bytes()).map(Result::unwrap).collect();
    let [Item::Result(first), Item::Result(_), Item::Definition(test), Item::Problem(_)] =
        &items[..]
    else {
        panic!("{items:?}");
    };
    assert_eq!((first.test_id, &*test.class), (Some(test.id), "A.Sums"));
}

#[test]
fn guids_match_in_any_case() {
    let guid = "8c84fa94-04c1-424b-9868-57a2d4851a1d";
    assert_eq!(TestId::of(&format!("{{{}}}", guid.to_uppercase())).to_string(), guid);
    assert_ne!(TestId::of("first"), TestId::of("second"));
}

#[test]
fn a_result_without_a_definition_counts_and_warns() {
    let run = read(RESULTS);
    assert_eq!(labels(&run), ["A::Sums::Adds(a: 1)", "A::Sums::Adds(a: 2)"]);
    assert!(run.warnings[0].contains("no definition"));
}

#[test]
fn only_known_good_words_pass() {
    for (words, wanted) in [
        ("Passed PassedButRunAborted Warning Completed", [1, 0, 0]),
        ("Failed Error Timeout Aborted Disconnected NotRunnable InProgress Novel ", [0, 1, 0]),
        ("NotExecuted Inconclusive Pending", [0, 0, 1]),
    ] {
        for word in words.split(' ') {
            assert_eq!(counts(&one_result(word, "")), wanted, "{word}");
        }
    }
    assert_eq!(one_result("Timeout", "").tests[0].reason, Some(Reason::TimedOut));
}

#[test]
fn inner_results_count_in_place_of_their_parent() {
    let run = read(
        r#"<Results><TestResultAggregation testName="Ordered" outcome="Failed">
          <Counters total="9"/>
          <InnerResults>
            <UnitTestResult testName="First" outcome="Passed"><InnerResults/></UnitTestResult>
            <UnitTestResult testName="Rows" outcome="Failed"><InnerResults>
              <UnitTestResult testName="Rows" dataRowInfo="1" outcome="Failed"/>
              <UnitTestResult testName="Rows" dataRowInfo="0" outcome="Passed"/>
            </InnerResults><Output><StdOut>after</StdOut></Output></UnitTestResult>
            <UnitTestResult testName="Last" outcome="NotExecuted"/>
          </InnerResults>
        </TestResultAggregation></Results>"#,
    );
    assert_eq!(labels(&run), ["First", "Rows(row 1)", "Rows(row 0)", "Last"]);
    assert_eq!((counts(&run), run.problems.len()), ([2, 1, 1], 0));
}

#[test]
fn a_parent_that_fails_alone_fails_the_run() {
    let run = read(
        r#"<Results><UnitTestResult testName="Rows" outcome="Failed"><InnerResults>
          <UnitTestResult testName="Rows" outcome="Passed"/>
        </InnerResults></UnitTestResult></Results>"#,
    );
    assert_eq!((counts(&run), run.status()), ([1, 0, 0], Status::Failed));
}

#[test]
fn the_run_can_fail_outside_its_tests() {
    let echo = r#"<RunInfo outcome="Error"><Text>[xUnit.net] a [FAIL]</Text></RunInfo>"#;
    let crash = r#"<RunInfo outcome="Error"><Text>El host se bloqueó</Text></RunInfo>"#;
    for (test, summary, info, problems) in [
        ("Passed", "Completed", "", 0),
        ("Passed", "Complete", "", 0),
        ("Passed", "Warning", r#"<RunInfo outcome="Warning"/>"#, 0),
        ("Failed", "Failed", echo, 0),
        ("Passed", "Completed", echo, 1),
        ("Passed", "Completed", "<RunInfo/>", 1),
        ("Failed", "Failed", crash, 1),
        ("Passed", "Failed", "", 1),
        ("Failed", "Aborted", "", 1),
        ("Passed", "PassedButRunAborted", "", 1),
    ] {
        let rest = format!(
            r#"<ResultSummary outcome="{summary}"><RunInfos>{info}</RunInfos></ResultSummary>"#
        );
        assert_eq!(one_result(test, &rest).problems.len(), problems, "{test} {summary} {info}");
    }
}

#[test]
fn counters_alone_are_no_success() {
    let run = read(r#"<ResultSummary outcome="Completed"><Counters passed="3"/></ResultSummary>"#);
    assert_eq!(run.status(), Status::NoTests);
}

#[test]
fn not_runnable_is_a_skip_to_xunit_alone() {
    for (adapter, wanted) in
        [("executor://1/xunit.v3/4.0.0", [0, 0, 1]), ("executor://mstest", [0, 1, 0])]
    {
        let text = format!(
            "<TestRun><Results><UnitTestResult testId='1' outcome='NotRunnable'/></Results>
            <TestDefinitions><UnitTest id='1'><TestMethod name='A' adapterTypeName='{adapter}'/></UnitTest>
            </TestDefinitions><ResultSummary outcome='Completed'/></TestRun>"
        );
        let run = trx_reader::read_tests(text.as_bytes()).unwrap();
        assert_eq!((counts(&run), run.problems.len()), (wanted, 0));
    }
}
