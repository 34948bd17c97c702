//! What a failed test says. A [`Tally`] collects the assertions of one run, and then writes the
//! result's message, place and compared values from the failed ones and from the fault, if any.

use std::collections::BTreeMap;

use par_engine::{Evidence, Fault, FaultKind, Place};
use testrig_model::text::{clip, counted, one_line};
use testrig_model::{Outcome, Reason, TestResult};

use crate::difference::{SHORT_VALUE, diff};
use crate::handle::AssertionResult;
use crate::reporting::Paths;

/// How many failed assertions of one test are shown.
const MAX_SHOWN: usize = 20;
const MAX_LINE: usize = 400;

/// The assertions of one run of a test.
#[derive(Default)]
pub(crate) struct Tally {
    pub(crate) assertions: usize,
    failures: usize,
    /// The earliest failures, by their index.
    shown: BTreeMap<usize, Failure>,
}

struct Failure {
    headline: String,
    /// The way from the test to the comparison, each line once: the call of a helper, the
    /// assertion, and the comparison itself.
    places: Vec<Place>,
    values: Vec<String>,
    sides: Option<Sides>,
}

/// The sides of a failed `==`, if they are short.
struct Sides {
    actual: String,
    expected: String,
}

impl Tally {
    pub(crate) fn add(&mut self, result: AssertionResult) {
        self.assertions += 1;
        if result.passed {
            return;
        }
        self.failures += 1;
        // Results come in the order in which they are decided, so a late one may be an early one.
        let is_early =
            self.shown.len() < MAX_SHOWN || self.shown.keys().next_back() > Some(&result.index);
        if is_early {
            self.shown.insert(result.index, Failure::of(result));
        }
        if self.shown.len() > MAX_SHOWN {
            self.shown.pop_last();
        }
    }

    pub(crate) fn has_failures(&self) -> bool {
        self.failures > 0
    }

    /// Makes `result` a failure that tells all that was seen.
    pub(crate) fn fail(
        self,
        result: &mut TestResult,
        fault: Option<&Fault>,
        reproduction: Option<String>,
        paths: &Paths,
    ) {
        let mut parts = Vec::new();
        if let Some(fault) = fault {
            parts.push(describe_fault(fault, paths));
            result.stack_trace = stack_trace(fault, paths);
            result.reason = Some(match fault.kind {
                FaultKind::TimedOut => Reason::TimedOut,
                FaultKind::Cancelled => Reason::Cancelled,
                _ => Reason::Error,
            });
        }
        parts.extend(self.shown.values().map(|failure| failure.describe(paths)));
        if self.failures > self.shown.len() {
            let rest = counted(self.failures - self.shown.len(), "more failed assertion");
            parts.push(format!("and {rest}"));
        }
        if let Some(reproduction) = reproduction {
            parts.push(reproduction);
        }
        result.outcome = Outcome::Failed;
        result.message = Some(parts.join("\n\n"));

        let first = self.shown.values().next();
        let is_only_cause = self.failures == 1 && fault.is_none();
        if is_only_cause && let Some(Failure { sides: Some(sides), .. }) = first {
            result.actual = Some(sides.actual.clone());
            result.expected = Some(sides.expected.clone());
        }
        let asserted_at = first.and_then(|failure| failure.places.first());
        if let Some(place) = fault.and_then(stopped_at).or(asserted_at) {
            result.set_failure_location(paths.location(place));
        }
    }
}

/// The innermost place of a fault that is in the user's own code.
pub(crate) fn stopped_at(fault: &Fault) -> Option<&Place> {
    fault.trace.iter().find(|place| !place.is_built_in())
}

fn describe_fault(fault: &Fault, paths: &Paths) -> String {
    match stopped_at(fault) {
        Some(place) => format!("{}\n{}", fault.message, paths.quote(place)),
        None => fault.message.clone(),
    }
}

/// A trace of one frame says no more than the message does.
fn stack_trace(fault: &Fault, paths: &Paths) -> Option<String> {
    let frames: Vec<_> =
        fault.trace.iter().map(|place| format!("at {}", paths.location(place))).collect();
    (frames.len() > 1).then(|| frames.join("\n"))
}

impl Failure {
    fn of(result: AssertionResult) -> Self {
        let what = if result.is_decided { "failed" } else { "waits for a leaked value" };
        let mut failure = Self {
            headline: format!("assertion {what}: {}", one_line(&clip(&result.label, MAX_LINE))),
            places: Vec::new(),
            values: Vec::new(),
            sides: None,
        };
        failure.add_place(result.called_from);
        failure.add_place(result.place);
        let mut evidence = result.evidence;
        failure.sides = evidence.as_ref().and_then(Sides::of);
        while let Some(step) = evidence {
            failure.values.extend(values(&step));
            failure.add_place(step.place);
            evidence = step.cause.map(|cause| *cause);
        }
        failure
    }

    fn add_place(&mut self, place: Option<Place>) {
        let Some(place) = place else { return };
        let is_same_line =
            |known: &Place| known.path() == place.path() && known.line() == place.line();
        if !place.is_built_in() && !self.places.iter().any(is_same_line) {
            self.places.push(place);
        }
    }

    fn describe(&self, paths: &Paths) -> String {
        let mut lines = vec![self.headline.clone()];
        lines.extend(self.places.iter().map(|place| paths.quote(place)));
        lines.extend(self.values.iter().map(|line| format!("  {line}")));
        lines.join("\n")
    }
}

impl Sides {
    fn of(evidence: &Evidence) -> Option<Self> {
        let left = &evidence.left;
        let right = evidence.right.as_ref()?;
        let is_short = left.len().max(right.len()) <= SHORT_VALUE;
        (evidence.operator == "==" && left != right && is_short)
            .then(|| Self { actual: left.clone(), expected: right.clone() })
    }
}

fn values(evidence: &Evidence) -> Vec<String> {
    let short = |value: &str| clip(value, MAX_LINE).replace('\n', " ");
    let left = &evidence.left;
    let Some(right) = &evidence.right else {
        let name = match evidence.index {
            Some(index) => format!("item {index}"),
            None if evidence.operator == "list" => "list".to_owned(),
            None => "value".to_owned(),
        };
        return vec![format!("{name}: {}", short(left))];
    };
    if left != right && left.len().max(right.len()) > SHORT_VALUE {
        return diff(left, right);
    }
    let mut lines = vec![format!("left:  {}", short(left)), format!("right: {}", short(right))];
    if let Some(tolerance) = &evidence.tolerance {
        lines.push(format!("tolerance: {tolerance}"));
    }
    lines
}
