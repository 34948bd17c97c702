//! NUnit, xUnit and CTRF.

use std::time::Duration;

use trx_reader::{Reason, Run, Status, read_tests};

use crate::{counts, labels};

pub(crate) const NUNIT: &str = include_str!("../samples/nunit.xml");
pub(crate) const XUNIT: &str = include_str!("../samples/xunit.xml");
pub(crate) const CTRF: &str = include_str!("../samples/ctrf.json");

fn read(text: &str) -> Run {
    read_tests(text.as_bytes()).unwrap()
}

#[test]
fn nunit_gives_the_ids_of_trx_and_fails_what_cannot_run() {
    let run = read(NUNIT);
    assert_eq!((counts(&run), run.problems.len()), ([1, 2, 1], 0));
    assert_eq!(
        labels(&run)[..2],
        ["Shop::Shop::Café::Adds(1)(2) [net8.0]", "Shop::Shop::Cart::Warns [net8.0]"]
    );
    let failed = &run.tests[0];
    assert_eq!((failed.expected.as_deref(), failed.actual.as_deref()), (Some("5"), Some("4")));
    assert_eq!(failed.location.as_ref().unwrap().to_string(), "/src/Cart.cs:9");
    assert_eq!(failed.duration, Some(Duration::from_millis(250)));
    assert_eq!([&failed.categories, &failed.attachments], [&["fast"], &["shot.png"]]);
    assert_eq!(run.tests[2].message.as_deref(), Some("later"));
}

#[test]
fn an_nunit_suite_fails_the_run_only_with_a_failure_of_its_own() {
    for (site, result, problems) in
        [("Child", "Failed", 0), ("TearDown", "Failed", 1), ("", "Passed", 1)]
    {
        let run = read(&format!(
            "<test-run result='Failed'><test-suite name='S' result='Failed' site='{site}'>
            <failure><message>no</message></failure><test-case name='a' result='{result}'/>
            </test-suite></test-run>"
        ));
        assert_eq!((run.status(), run.problems.len()), (Status::Failed, problems), "{site}");
    }
}

#[test]
fn nunit_2_has_other_words_and_at_first_had_none() {
    let run = read(
        "<test-results><test-suite success='False'><results>
          <test-case name='A.B.c' result='Success'/><test-case name='A.B.d' result='NotRunnable'/>
          <test-case name='A.B.e' executed='True' success='True'/><test-case name='A.B.f' executed='False'/>
          <test-case name='A.B.g' executed='True' success='False'/><test-case name='A.B.h'/>
        </results></test-suite></test-results>",
    );
    assert_eq!((counts(&run), run.problems.len()), ([2, 3, 1], 0));
    assert_eq!(labels(&run)[0], "A::B::c");
}

#[test]
fn xunit_fails_on_an_unknown_word_and_on_a_failed_clean_up() {
    let run = read(XUNIT);
    assert_eq!((counts(&run), run.problems.len()), ([1, 2, 1], 0));
    assert_eq!(labels(&run)[0], "Shop::Shop::Café::Adds(n: 2) [net9.0]");
    assert_eq!(labels(&run)[3], "Shop::Shop::Cart::Odd [net9.0]");
    assert_eq!(run.tests[0].declared_at.as_ref().unwrap().to_string(), "Cart.cs:5");

    let error = "<errors><error type='test-class-cleanup' name='Cart'>\
        <failure><message>locked</message></failure></error></errors>";
    let run = read(&XUNIT.replace("<errors/>", error));
    assert_eq!(run.problems[0].message, "test-class-cleanup of Cart failed: locked");
}

#[test]
fn ctrf_has_suites_in_two_forms_and_retries_as_attempts() {
    let run = read(CTRF);
    assert_eq!((counts(&run), run.problems.len()), ([1, 2, 1], 0));
    assert_eq!(
        labels(&run),
        ["shop::café::adds", "shop::cart::retries", "cart.test.js::waits", "odd"]
    );
    let failed = &run.tests[0];
    assert_eq!(
        (failed.message.as_deref(), failed.output.as_deref()),
        (Some("wrong"), Some("a\nb"))
    );
    assert_eq!(failed.duration, Some(Duration::from_millis(250)));
    assert_eq!((run.tests[1].reason, run.tests[1].attempts.len()), (Some(Reason::Flaky), 1));
}

#[test]
fn a_failure_that_ctrf_has_outside_its_tests_fails_the_run() {
    for rest in [
        r#""summary": {"other": 1}"#,
        r#""summary": {"failed": "1"}"#,
        r#""extra": {"suites": [{"errors": [{"message": "no"}]}]}"#,
    ] {
        let tests = r#""tests": [{"name": "a", "status": "passed"}]"#;
        assert_eq!(
            read(&format!(r#"{{"results": {{{tests}, {rest}}}}}"#)).status(),
            Status::Failed
        );
    }
}
