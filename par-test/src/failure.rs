//! What a failed test says.

use std::collections::BTreeMap;

use par_engine::{Evidence, Fault, FaultKind, Place};
use similar::{ChangeTag, TextDiff};
use testrig_model::text::{clip, counted, one_line};
use testrig_model::{Outcome, Reason, TestResult};

use crate::handle::AssertionResult;
use crate::reporting::Paths;

/// How many failed assertions of one test are shown.
const MAX_SHOWN: usize = 20;
/// Longer values are shown as a diff.
const SHORT_VALUE: usize = 100;
const MAX_LINE: usize = 400;
/// How many pieces of each value, from just before their first difference, are compared.
const DIFF_WINDOW: usize = 500;
const DIFF_CONTEXT: usize = 2;
const MAX_DIFF_LINES: usize = 30;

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
    place: Option<Place>,
    /// The comparison, if it is on another line than the assertion.
    cause: Option<Place>,
    values: Vec<String>,
    /// The short sides of a failed `==`: what came, and what was wanted.
    sides: Option<(String, String)>,
}

impl Tally {
    pub(crate) fn add(&mut self, result: AssertionResult) {
        self.assertions += 1;
        self.failures += usize::from(!result.passed);
        let is_early =
            self.shown.len() < MAX_SHOWN || self.shown.keys().next_back() > Some(&result.index);
        if !result.passed && is_early {
            self.shown.insert(result.index, Failure::of(result));
            if self.shown.len() > MAX_SHOWN {
                self.shown.pop_last();
            }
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
        seed: Option<u64>,
        paths: &Paths,
    ) {
        let first = self.shown.values().next();
        let stopped_at = fault.and_then(|it| it.trace.iter().find(|place| !place.is_built_in()));
        let mut parts: Vec<String> = Vec::new();
        if let Some(fault) = fault {
            let place = stopped_at.map(|it| format!("\n{}", paths.quote(it))).unwrap_or_default();
            parts.push(format!("{}{place}", fault.message));
            let frames: Vec<_> =
                fault.trace.iter().map(|it| format!("at {}", paths.location(it))).collect();
            result.stack_trace = (frames.len() > 1).then(|| frames.join("\n"));
            result.reason = Some(match fault.kind {
                FaultKind::TimedOut => Reason::TimedOut,
                FaultKind::Cancelled => Reason::Cancelled,
                _ => Reason::Error,
            });
        }
        parts.extend(self.shown.values().map(|failure| failure.describe(paths)));
        if self.failures > self.shown.len() {
            parts.push(format!(
                "and {}",
                counted(self.failures - self.shown.len(), "more failed assertion")
            ));
        }
        parts.extend(seed.map(|seed| format!("reproduce it with --seed {seed}")));
        if let (1, None, Some(Failure { sides: Some((actual, expected)), .. })) =
            (self.failures, fault, first)
        {
            (result.actual, result.expected) = (Some(actual.clone()), Some(expected.clone()));
        }
        if let Some(place) = stopped_at.or(first.and_then(|it| it.place.as_ref())) {
            result.set_failure_location(paths.location(place));
        }
        (result.outcome, result.message) = (Outcome::Failed, Some(parts.join("\n\n")));
    }
}

impl Failure {
    fn of(result: AssertionResult) -> Self {
        let what = if result.is_decided { "failed" } else { "waits for a leaked value" };
        let headline = format!("assertion {what}: {}", one_line(&clip(&result.label, MAX_LINE)));
        let line_of = |place: &Place| (place.path().to_owned(), place.line());
        let cause = result.evidence.as_ref().and_then(|it| it.place.clone());
        let cause = cause.filter(|it| {
            !it.is_built_in() && Some(line_of(it)) != result.place.as_ref().map(line_of)
        });
        let values = result.evidence.as_ref().map(values).unwrap_or_default();
        let sides = result
            .evidence
            .filter(|it| it.operator == "==")
            .and_then(|it| Some((it.left, it.right?)));
        let sides = sides
            .filter(|(left, right)| left != right && left.len().max(right.len()) <= SHORT_VALUE);
        Self { headline, place: result.place, cause, values, sides }
    }

    fn describe(&self, paths: &Paths) -> String {
        let quotes = self.place.iter().chain(&self.cause).map(|place| paths.quote(place));
        let values = self.values.iter().map(|line| format!("  {line}"));
        std::iter::once(self.headline.clone())
            .chain(quotes)
            .chain(values)
            .collect::<Vec<_>>()
            .join("\n")
    }
}

fn values(evidence: &Evidence) -> Vec<String> {
    let (left, short) = (&evidence.left, |value| clip(value, MAX_LINE).replace('\n', " "));
    match &evidence.right {
        None => vec![format!("value: {}", short(left))],
        Some(right) if left != right && left.len().max(right.len()) > SHORT_VALUE => {
            diff(left, right)
        }
        Some(right) => vec![format!("left:  {}", short(left)), format!("right: {}", short(right))],
    }
}

/// Cuts a value before each branch and after each line of a string, so that a diff has lines.
fn pieces(value: &str) -> Vec<&str> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for (at, _) in value.char_indices() {
        let (before, rest) = (&value[start..at], &value[at..]);
        let is_full = before.len() >= SHORT_VALUE
            || (before.len() >= SHORT_VALUE / 2 && before.ends_with(' '));
        if is_full
            || before.ends_with("\\n")
            || (before.ends_with(") ") && rest.starts_with(['.', '(']))
        {
            pieces.push(before);
            start = at;
        }
    }
    pieces.push(&value[start..]);
    pieces
}

fn diff(left: &str, right: &str) -> Vec<String> {
    let (left, right) = (pieces(left), pieces(right));
    let same = left.iter().zip(&right).take_while(|(a, b)| a == b).count();
    let skipped = same.saturating_sub(DIFF_CONTEXT);
    let [old, new] = [&left, &right].map(|all| &all[skipped..all.len().min(skipped + DIFF_WINDOW)]);
    let is_whole = left.len().max(right.len()) <= skipped + DIFF_WINDOW;
    let (diff, mut lines) = (TextDiff::from_slices(old, new), vec!["- left, + right".to_owned()]);
    let gap = |count: usize| (count > 0).then(|| format!("  … {}", counted(count, "equal part")));
    let mut shown = 0;
    // Where the windows end they differ for that reason alone, so then only the first change counts.
    for group in diff.grouped_ops(DIFF_CONTEXT).iter().take(if is_whole { usize::MAX } else { 1 }) {
        let (Some(first), Some(last)) = (group.first(), group.last()) else { continue };
        lines.extend(gap(skipped + first.old_range().start - shown));
        shown = skipped + last.old_range().end;
        for op in group {
            for tag in [ChangeTag::Equal, ChangeTag::Delete, ChangeTag::Insert] {
                let mut changes = diff.iter_changes(op).filter(|it| it.tag() == tag);
                let shown = changes.by_ref().take(MAX_DIFF_LINES / 3);
                lines.extend(shown.map(|it| format!("{tag} {}", it.value().trim_end())));
                lines.extend(changes.next().map(|_| format!("{tag} …")));
            }
        }
    }
    if lines.len() > MAX_DIFF_LINES || !is_whole || shown < left.len() {
        lines.truncate(MAX_DIFF_LINES);
        lines.push("  …".to_owned());
    }
    lines
}
