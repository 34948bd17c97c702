//! The rules of the verdict, on runs that are made up.

use tdd_loop::Outcome::{Failed, Passed, Skipped};
use tdd_loop::StopReason::{
    GoingInCircles, MaxCycles, SameFailures, TestDeselected, TestEdited, TestSkipped,
};
use tdd_loop::Verdict::{CapReached, Continue, Green, SetupError, Stuck};
use tdd_loop::{
    Decision, History, Limits, Observation, Outcome, Problem, ProblemKind, Run, StopReason,
    Tampering, TestResult, Verdict, judge,
};

#[derive(Default)]
struct Played {
    history: History,
    limits: Limits,
}

impl Played {
    fn with_limits(max_cycles: u32, stuck_threshold: u32) -> Self {
        let mut played = Self::default();
        (played.limits.max_cycles, played.limits.stuck_threshold) = (max_cycles, stuck_threshold);
        played
    }

    fn cycle(&mut self, seen: &Observation) -> Decision {
        let decision = judge(&self.history, seen, self.limits);
        self.history.record(seen, &decision);
        decision
    }

    fn verdict(&mut self, seen: &Observation) -> (Verdict, Option<StopReason>) {
        let decision = self.cycle(seen);
        (decision.verdict, decision.reason)
    }

    /// Fails once for each letter, and gives the first cycle that is not CONTINUE, with its reason.
    fn first_stop(mut self, letters: &str) -> Option<(u32, StopReason)> {
        let mut decisions = letters.chars().map(|letter| self.cycle(&failure(letter)));
        decisions.find(|it| it.verdict != Continue).and_then(|it| Some((it.cycle, it.reason?)))
    }
}

fn results(tests: &[(&str, Outcome)]) -> Observation {
    let tests = tests.iter().map(|&(name, outcome)| TestResult::new(["s"], name, outcome).into());
    Observation::of(&Run::from_iter(tests))
}

/// The test `a` fails, in a way that `letter` stands for.
fn failure(letter: char) -> Observation {
    let mut test = TestResult::new(["s"], "a", Failed);
    test.message = Some(format!("got {letter}"));
    Observation::of(&Run::from_iter([test.into()]))
}

fn problem(kind: ProblemKind) -> Observation {
    Observation::of(&Run::from_iter([Problem::new(kind, "oh no").into()]))
}

#[test]
fn the_same_failures_three_times_in_a_row_are_stuck() {
    assert_eq!(Played::default().first_stop("AAA"), Some((3, SameFailures)));
    assert_eq!(Played::default().first_stop("AABBB"), Some((5, SameFailures)));
    assert_eq!(Played::default().first_stop("AABBCCDD"), None);
}

#[test]
fn the_order_of_failures_is_no_difference() {
    let one = results(&[("a", Failed), ("b", Failed)]);
    assert_eq!(one.signature(), results(&[("b", Failed), ("a", Failed)]).signature());
    assert_ne!(one.signature(), results(&[("a", Failed), ("b", Passed)]).signature());
}

#[test]
fn circles_are_stuck() {
    for (letters, cycle) in [("ABABA", 5), ("ABCABCA", 7), ("CABABA", 6), ("AABBAABBA", 9)] {
        assert_eq!(Played::default().first_stop(letters), Some((cycle, GoingInCircles)));
    }
}

#[test]
fn reverts_are_no_circle() {
    for letters in ["ABA", "ABAB", "ABAA", "ABACA", "ABACADA"] {
        assert_eq!(Played::default().first_stop(letters), None, "{letters}");
    }
}

#[test]
fn the_threshold_counts_repeats_and_rounds() {
    for (threshold, letters, stop) in [
        (0, "A", (1, SameFailures)),
        (1, "A", (1, SameFailures)),
        (2, "ABB", (3, SameFailures)),
        (2, "ABABA", (5, GoingInCircles)),
        (4, "AAAA", (4, SameFailures)),
        (4, "ABABABA", (7, GoingInCircles)),
    ] {
        assert_eq!(Played::with_limits(10, threshold).first_stop(letters), Some(stop));
    }
}

#[test]
fn the_cap_comes_after_stuck_and_green() {
    assert_eq!(Played::default().first_stop("ABCDEFGHIJ"), Some((10, MaxCycles)));
    assert_eq!(Played::with_limits(3, 3).first_stop("AAA"), Some((3, SameFailures)));

    let mut played = Played::with_limits(1, 3);
    assert_eq!(played.cycle(&failure('A')).verdict, CapReached);
    assert_eq!(played.cycle(&failure('B')).verdict, CapReached);
    let last = played.cycle(&results(&[("a", Passed)]));
    assert_eq!((last.verdict, last.cycle), (Green, 3));
    assert_eq!(played.history, History::default());
}

#[test]
fn every_test_that_was_ever_red_must_be_seen_to_pass() {
    let mut played = Played::default();
    played.cycle(&results(&[("a", Failed), ("b", Passed)]));
    played.cycle(&results(&[("a", Passed), ("b", Failed)]));
    assert_eq!(played.verdict(&results(&[("b", Passed)])), (Stuck, Some(TestDeselected)));
    assert_eq!(played.verdict(&results(&[])), (Stuck, Some(TestDeselected)));
    let skipped = results(&[("a", Skipped), ("b", Passed)]);
    assert_eq!(played.verdict(&skipped), (Stuck, Some(TestSkipped)));
    assert_eq!(played.verdict(&results(&[("a", Passed), ("b", Passed)])), (Green, None));
}

#[test]
fn a_namesake_that_passes_does_not_stand_in() {
    let mut played = Played::default();
    played.cycle(&results(&[("a", Failed), ("a", Passed)]));
    assert_eq!(played.cycle(&results(&[("a", Passed)])).verdict, Stuck);
}

#[test]
fn an_edit_stops_a_passing_run_and_only_warns_in_a_red_one() {
    let edit = || [Tampering::new(TestEdited, "s::a", "changed")];
    let mut played = Played::default();
    let red = played.cycle(&failure('A').with_tampering(edit()));
    assert_eq!((red.verdict, red.tampering.len()), (Continue, 1));
    let green = results(&[("a", Passed)]).with_tampering(edit());
    assert_eq!(played.verdict(&green), (Stuck, Some(TestEdited)));
}

#[test]
fn a_setup_error_is_no_cycle_and_a_build_error_is_a_red() {
    let mut played = Played::default();
    for seen in [results(&[]), results(&[("a", Skipped)]), problem(ProblemKind::Setup)] {
        let decision = played.cycle(&seen);
        assert_eq!((decision.verdict, decision.setup_error.is_some()), (SetupError, true));
    }
    assert_eq!(played.history.cycles(), 0);
    assert_eq!(played.cycle(&problem(ProblemKind::Build)).verdict, Continue);
}

#[test]
fn failures_are_sorted_by_what_became_of_them() {
    let mut played = Played::default();
    played.cycle(&results(&[("a", Failed), ("b", Failed), ("c", Failed)]));
    let now = played.cycle(&results(&[("a", Passed), ("b", Failed), ("d", Failed)]));
    let lists = [now.fixed, now.still_failing, now.not_run, now.new];
    assert_eq!(lists, [["s::a"], ["s::b"], ["s::c"], ["s::d"]]);
}
