//! Turns one `testcase` element into a result.
//!
//! It is read in two steps, `start` and `finish`, since a start tag borrows the cursor that must go
//! on to read its children.

use std::io::BufRead;

use testrig_failure::stack;
use testrig_model::text::non_blank;
use testrig_model::{Attempt, Location, NamedBy, Outcome, Reason, TestResult};

use super::Suite;
use crate::names::split_case;
use crate::numbers;
use crate::properties::{self, Extras};
use crate::xml::{self, Element, Value, Xml, append, filled};

/// A case whose start tag has been read.
pub(super) struct Case(TestResult);

impl Case {
    pub(super) fn start(tag: &Element<'_>, suites: &[Suite], position: usize) -> xml::Result<Self> {
        let [name, class, time, file, line, status, result] =
            tag.attributes(["name", "classname", "time", "file", "line", "status", "result"])?;
        let full_name = name.as_ref().map(Value::text).unwrap_or_default();
        let (name, case) = split_case(&full_name);

        let mut path: Vec<String> = suites.iter().filter_map(|suite| suite.name.clone()).collect();
        let class = class.as_ref().map(Value::text).unwrap_or_default();
        // The class is a level of the tree, unless it only repeats the case's name or the suite's.
        let repeats = |other: &str| other == class;
        if !class.is_empty()
            && !repeats(&full_name)
            && !path.last().is_some_and(|suite| repeats(suite))
        {
            path.push(class.to_string());
        }
        let is_whole_path = matches!(&path[..], [only] if *only == class);
        let class_name = (!class.is_empty() && !is_whole_path).then(|| class.into_owned());

        let outcome = outcome_of(status).max(outcome_of(result));
        let mut test = if name.trim().is_empty() {
            let mut test = TestResult::new(path, format!("#{position}"), outcome);
            test.named_by = NamedBy::Position;
            test
        } else {
            TestResult::new(path, name, outcome)
        };
        test.class_name = class_name;
        test.case = case.map(str::to_owned);
        test.duration = time.and_then(|time| numbers::seconds(time.raw()));
        let file =
            filled(file).or_else(|| suites.iter().rev().find_map(|suite| suite.file.clone()));
        let line = line.and_then(|line| line.raw().parse().ok());
        test.location = file.map(|file| Location::new(file, line));
        Ok(Self(test))
    }

    /// Adds its failures, errors and reruns to `faults`.
    pub(super) fn finish(
        self,
        xml: &mut Xml<impl BufRead>,
        faults: &mut u64,
    ) -> xml::Result<(TestResult, Option<Extras>)> {
        let Self(mut test) = self;
        let mut extras = None;
        let mut skip_message = None;
        let mut has_assertion_failure = false;
        while let Some(child) = xml.child()? {
            match child.name() {
                kind @ ("failure" | "error") => {
                    *faults += 1;
                    has_assertion_failure |= kind == "failure";
                    let fault = Fault::start(&child)?.finish(xml)?;
                    test.outcome = Outcome::Failed;
                    test.reason = (!has_assertion_failure).then_some(Reason::Error);
                    append(&mut test.message, fault.message);
                    append(&mut test.stack_trace, fault.trace);
                }
                "skipped" => {
                    let [message, kind] = child.attributes(["message", "type"])?;
                    if test.outcome != Outcome::Failed {
                        let is_xfail = kind.is_some_and(|kind| kind.raw().ends_with("xfail"));
                        test.outcome = Outcome::Skipped;
                        test.reason = is_xfail.then_some(Reason::ExpectedFailure);
                    }
                    skip_message = filled(message).or(non_blank(&xml.text()?));
                }
                "flakyFailure" | "flakyError" | "rerunFailure" | "rerunError" => {
                    *faults += 1;
                    test.attempts.push(Fault::start(&child)?.finish_attempt(xml)?);
                }
                "system-out" | "system-err" => append(&mut test.output, non_blank(&xml.text()?)),
                "properties" => extras = read_extras(xml)?,
                _ => xml.skip()?,
            }
        }
        let attached = test.output.iter().flat_map(|output| output.lines());
        let attached = attached
            .filter_map(|line| line.trim().strip_prefix("[[ATTACHMENT|")?.strip_suffix("]]"));
        test.attachments = attached.map(str::to_owned).collect();
        match test.outcome {
            Outcome::Failed => {
                let texts = [&mut test.message, &mut test.stack_trace, &mut test.output];
                for text in texts.into_iter().flatten() {
                    drop_colours(text);
                }
                testrig_failure::infer_details(&mut test);
                test.location = test.location.or_else(|| panic_site(test.message.as_deref()?));
            }
            Outcome::Skipped => test.message = skip_message,
            Outcome::Passed if !test.attempts.is_empty() => test.reason = Some(Reason::Flaky),
            Outcome::Passed => {}
        }
        Ok((test, extras))
    }
}

/// testrig puts the message before the trace too, for readers that show only the text.
pub(super) fn drop_repeated_message(test: &mut TestResult) {
    if let (Some(message), Some(text)) = (&test.message, &test.stack_trace)
        && let Some(trace) = text.strip_prefix(message).filter(|trace| trace.starts_with('\n'))
    {
        test.stack_trace = non_blank(trace);
    }
}

/// Under `--color=yes`, pytest leaves its colours in the report, with `#x1B` for each escape.
fn drop_colours(text: &mut String) {
    if text.contains("#x1B[") {
        *text = testrig_model::text::plain(&text.replace("#x1B[", "\x1b[")).into_owned();
    }
}

/// Rust prints no trace unless asked to, but says where it panicked.
fn panic_site(message: &str) -> Option<Location> {
    stack::frame(message.split_once(" panicked at ")?.1.lines().next()?)
}

/// The outcome of a case that has a name and no children and did not fail, and so has nothing else
/// to tell.
pub(super) fn plain_outcome(tag: &Element<'_>) -> xml::Result<Option<Outcome>> {
    if !tag.is_plainly_empty() {
        return Ok(None);
    }
    let [name, status, result] = tag.attributes(["name", "status", "result"])?;
    let is_named = name.is_some_and(|name| !name.text().trim().is_empty());
    let outcome = outcome_of(status).max(outcome_of(result));
    Ok((is_named && outcome != Outcome::Failed).then_some(outcome))
}

/// Reads a `properties` element for the one that testrig writes.
pub(super) fn read_extras(xml: &mut Xml<impl BufRead>) -> xml::Result<Option<Extras>> {
    let mut extras = None;
    xml.visit(|property| {
        if let [Some(name), Some(value)] = property.attributes(["name", "value"])?
            && name.raw() == properties::NAME
        {
            extras = Extras::parse(&value.text());
        }
        Ok(())
    })?;
    Ok(extras)
}

fn outcome_of(status: Option<Value<'_>>) -> Outcome {
    if xml::is_any(&status, &["notrun", "disabled", "skipped", "suppressed"]) {
        Outcome::Skipped
    } else if xml::is_any(&status, &["fail", "failed", "failure", "error", "errored"]) {
        Outcome::Failed
    } else {
        Outcome::Passed
    }
}

/// A `failure`, an `error`, or either of a rerun.
pub(super) struct Fault {
    pub(super) message: Option<String>,
    pub(super) trace: Option<String>,
    kind: Option<String>,
}

impl Fault {
    pub(super) fn start(tag: &Element<'_>) -> xml::Result<Self> {
        let [message, kind] = tag.attributes(["message", "type"])?;
        let message = message.and_then(|message| non_blank(&message.text()));
        Ok(Self { message, trace: None, kind: filled(kind) })
    }

    pub(super) fn finish(mut self, xml: &mut Xml<impl BufRead>) -> xml::Result<Self> {
        let body = xml.text()?;
        if self.message.is_some() {
            self.trace = non_blank(&body).filter(|body| Some(body) != self.message.as_ref());
        } else {
            let (message, trace) = stack::split(&body);
            self.message = non_blank(message).or(self.kind.take());
            self.trace = non_blank(trace);
        }
        Ok(self)
    }

    /// Surefire and nextest put a rerun's trace in a child, beside its output.
    fn finish_attempt(self, xml: &mut Xml<impl BufRead>) -> xml::Result<Attempt> {
        let mut attempt = Attempt::default();
        attempt.message = self.message.or(self.kind);
        while let Some(child) = xml.child()? {
            match child.name() {
                "stackTrace" => attempt.stack_trace = non_blank(&xml.text()?),
                _ => xml.skip()?,
            }
        }
        Ok(attempt)
    }
}
