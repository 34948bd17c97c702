//! The ledger's rules, each as a short exchange with a module whose class `C` has A, B and Z.

use testrig_model::{Run, RunRequest, Status};

use super::*;
use crate::Terms;
use crate::ending::{Fault, Phase, Stop};
use crate::update::RawResult;

fn node(method: &str) -> TestNode {
    TestNode {
        uid: format!("uid of {method}"),
        display: method.into(),
        class: Some("C".into()),
        method: Some(method.into()),
        ..TestNode::default()
    }
}

fn ended(node: TestNode, outcome: Outcome) -> Update {
    Update::Ended(node, Box::new(RawResult::new(outcome, None)))
}

/// Lists the tests, selects `ids` or else all, plays `exchange`, and closes with `fault`.
fn play(ids: &[&str], fault: Option<Fault>, exchange: impl FnOnce(&mut Ledger<'_>)) -> Run {
    let mut request = RunRequest::default();
    request.selection.ids = ids.iter().map(|name| format!("T::C::{name}")).collect();
    let selector = Selector::new(&request, "/".as_ref()).unwrap();
    let (events, mut receiver) = Events::new();
    let namer = Namer { assembly: "T".into(), framework: None, base: "/".into() };
    let mut ledger = Ledger::new(namer, &selector, &events);
    for method in ["A", "B", "Z"] {
        ledger.update(Update::Listed(node(method)));
    }
    ledger.end_listing();
    exchange(&mut ledger);
    ledger.account_for_missing(fault.as_ref());
    ledger.report_problems(fault.as_ref(), &Terms::default());
    std::iter::from_fn(|| receiver.try_recv().ok()).collect()
}

fn outcomes(run: &Run) -> Vec<String> {
    run.tests.iter().map(|test| format!("{} {:?}", test.name, test.outcome)).collect()
}

#[test]
fn a_crash_fails_the_test_under_way_and_skips_the_rest() {
    let crash = Fault::new(Phase::Running, Stop::HostDied);
    let run = play(&[], Some(crash), |ledger| {
        ledger.update(ended(node("A"), Outcome::Passed));
        ledger.update(Update::Started(node("B")));
    });
    assert_eq!(outcomes(&run), ["A Passed", "B Failed", "Z Skipped"]);
    assert_eq!(run.problems[0].message, "T lost its test host during T::C::B");
}

#[test]
fn a_test_that_was_named_and_not_run_fails() {
    let run = play(&["A", "B"], None, |ledger| ledger.update(ended(node("A"), Outcome::Passed)));
    assert_eq!(outcomes(&run), ["A Passed", "B Failed"]);
}

#[test]
fn a_wider_run_reports_only_the_unmatched_test_even_under_a_new_uid() {
    let run = play(&["A", "B"], None, |ledger| {
        ledger.update(ended(node("A"), Outcome::Passed));
        ledger.widen();
        assert!(ledger.request().is_none());
        ledger.update(ended(node("A"), Outcome::Passed));
        ledger.update(ended(TestNode { uid: "new".into(), ..node("B") }, Outcome::Passed));
        ledger.update(ended(node("Z"), Outcome::Failed));
    });
    assert_eq!(outcomes(&run), ["A Passed", "B Passed"]);
    assert_eq!(run.status(), Status::Passed);
}

#[test]
fn a_failure_of_no_listed_test_fails_any_selection() {
    let run = play(&["A"], None, |ledger| {
        ledger.update(ended(node("A"), Outcome::Passed));
        ledger.update(ended(node("CleanUp"), Outcome::Failed));
    });
    assert_eq!(outcomes(&run), ["A Passed"]);
    assert_eq!(run.status(), Status::Failed);
}

#[test]
fn after_a_hang_only_the_rest_is_asked_for() {
    let limit = Duration::from_secs(1);
    let run = play(&[], None, |ledger| {
        ledger.update(ended(node("A"), Outcome::Passed));
        ledger.update(Update::Started(node("B")));
        ledger.age = 2 * limit;
        let overdue = ledger.overdue(limit);
        assert!(ledger.time_out(&overdue, limit, &[]));
        let rest = ledger.request().unwrap();
        assert_eq!(Vec::from_iter(rest.iter().map(|test| &test.uid)), ["uid of Z"]);
        ledger.update(ended(node("Z"), Outcome::Passed));
    });
    assert_eq!(outcomes(&run), ["A Passed", "B Failed", "Z Passed"]);
}

#[test]
fn a_hint_names_the_api() {
    let run = play(&[], Some(Fault::new(Phase::Greeting, Stop::HostDied)), |_| ());
    assert!(run.problems[0].hint.as_ref().unwrap().starts_with("`Client::explain` shows"));
}
