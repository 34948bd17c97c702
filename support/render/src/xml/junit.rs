//! Writes results as JUnit XML: one flat suite per class, which is what every consumer reads.
//!
//! What JUnit has no place for goes into a property, as [`Extras`]. Problems get a suite of their
//! own.

use std::io::{self, Write};
use std::time::Duration;

use testrig_model::{NamedBy, Outcome, Problem, Reason, TestResult};

use super::{Extras, PROPERTY, Xml, class_of};
use crate::{Report, mark};

pub(crate) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let run = report.run;
    let mut tests: Vec<&TestResult> = run.tests.iter().collect();
    tests.sort_by(|one, other| place_of(one).cmp(&place_of(other)));
    // The model has no clock times. Ant's schema, which consumers check, allows no time zone.
    let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S").to_string();
    Xml::document(out, &mark::of_tests(report)?, |xml| {
        let head =
            Head { name: "testrig", tests: &tests, problems: run.problems.len(), time: &now };
        head.write(xml, "testsuites", |xml| {
            for suite in tests.chunk_by(|one, next| place_of(one) == place_of(next)) {
                write_suite(xml, suite, &now)?;
            }
            write_problems(xml, &run.problems, &now)
        })
    })
}

/// What the results of one suite share.
fn place_of(test: &TestResult) -> (&Option<String>, &[String], [&Option<String>; 2]) {
    (&test.project, &test.suite, [&test.framework, &test.class_name])
}

fn is_error(test: &TestResult) -> bool {
    test.outcome == Outcome::Failed && test.reason == Some(Reason::Error)
}

fn seconds(duration: Duration) -> String {
    format!("{:.6}", duration.as_secs_f64())
}

/// What the start tag of a suite, or of all suites, says.
struct Head<'a> {
    name: &'a str,
    tests: &'a [&'a TestResult],
    problems: usize,
    time: &'a str,
}

impl Head<'_> {
    fn write<'a>(
        &self,
        xml: &mut Xml<'a>,
        element: &str,
        children: impl FnOnce(&mut Xml<'a>) -> io::Result<()>,
    ) -> io::Result<()> {
        let with = |outcome| self.tests.iter().filter(|test| test.outcome == outcome).count();
        let errors = self.tests.iter().filter(|test| is_error(test)).count();
        let durations = self.tests.iter().filter_map(|test| test.duration);
        let attributes = [
            ("name", self.name),
            ("tests", &(self.tests.len() + self.problems).to_string()),
            ("failures", &(with(Outcome::Failed) - errors).to_string()),
            ("errors", &(errors + self.problems).to_string()),
            ("skipped", &with(Outcome::Skipped).to_string()),
            ("time", &seconds(durations.fold(Duration::ZERO, Duration::saturating_add))),
            ("timestamp", self.time),
        ];
        xml.element(element, &attributes, children)
    }
}

/// GitLab and others show a failure's text and not its attribute, so the text has both parts.
fn failure_text(message: &str, trace: Option<&str>) -> String {
    match trace {
        Some(trace) if message.is_empty() => trace.to_owned(),
        Some(trace) => format!("{message}\n{trace}"),
        None => message.to_owned(),
    }
}

fn write_extras(xml: &mut Xml<'_>, extras: &Extras<'_>) -> io::Result<()> {
    if *extras == Extras::default() {
        return Ok(());
    }
    xml.element("properties", &[], |xml| {
        xml.empty("property", &[("name", PROPERTY), ("value", &extras.json()?)])
    })
}

fn write_suite(xml: &mut Xml<'_>, tests: &[&TestResult], time: &str) -> io::Result<()> {
    let first = tests[0];
    let mut name = first.suite.join(".");
    if let Some(project) = &first.project {
        name = format!("{project}: {name}");
    }
    if let Some(framework) = &first.framework {
        name = format!("{name} ({framework})");
    }
    let class = class_of(first);
    Head { name: &name, tests, problems: 0, time }.write(xml, "testsuite", |xml| {
        write_extras(xml, &Extras::place_of(first))?;
        tests.iter().try_for_each(|test| write_case(xml, &class, test))
    })
}

fn write_case(xml: &mut Xml<'_>, class: &str, test: &TestResult) -> io::Result<()> {
    let title = test.title();
    let time = test.duration.map(seconds).unwrap_or_default();
    let file = test.location.as_ref().map_or("", |place| &place.file);
    let line = match test.location.as_ref().and_then(|place| place.line) {
        Some(line) => line.to_string(),
        None => String::new(),
    };
    let attributes =
        [("name", &*title), ("classname", class), ("time", &time), ("file", file), ("line", &line)];
    let extras = extras_of(test, &title);
    let output = output_of(test);
    if test.outcome == Outcome::Passed
        && extras == Extras::default()
        && output.is_none()
        && test.attempts.is_empty()
    {
        return xml.empty("testcase", &attributes);
    }
    xml.element("testcase", &attributes, |xml| {
        write_extras(xml, &extras)?;
        let message = test.message.as_deref().unwrap_or_default();
        match test.outcome {
            Outcome::Passed => {}
            Outcome::Skipped => xml.empty("skipped", &[("message", message)])?,
            Outcome::Failed => {
                let element = if is_error(test) { "error" } else { "failure" };
                let text = failure_text(message, test.stack_trace.as_deref());
                xml.text(element, &[("message", message)], &text)?;
            }
        }
        let rerun = if test.outcome == Outcome::Failed { "rerunFailure" } else { "flakyFailure" };
        for attempt in &test.attempts {
            let message = [("message", attempt.message.as_deref().unwrap_or_default())];
            xml.element(rerun, &message, |xml| {
                xml.optional("stackTrace", attempt.stack_trace.as_deref())
            })?;
        }
        xml.optional("system-out", output.as_deref())
    })
}

fn extras_of<'a>(test: &'a TestResult, title: &str) -> Extras<'a> {
    let extras = Extras {
        reason: test.reason.filter(|_| !is_error(test)),
        categories: &test.categories,
        ..Extras::default()
    };
    // A reader splits a title into name and case. Where it could go wrong, both are spelled out.
    let is_plain = |c: char| c.is_alphanumeric() || " _.-".contains(c);
    let needs_name = test.case.is_some()
        || test.named_by != NamedBy::Source
        || !title.chars().all(is_plain)
        || title.contains(" with data")
        || title.trim().is_empty();
    if needs_name { extras.with_name_of(test) } else { extras }
}

/// What the test printed, and a line for each attachment, as Jenkins and GitLab look for it.
fn output_of(test: &TestResult) -> Option<String> {
    let mut parts = Vec::from_iter(test.output.clone());
    for path in &test.attachments {
        let line = format!("[[ATTACHMENT|{path}]]");
        if test.output.as_ref().is_none_or(|output| !output.contains(&line)) {
            parts.push(line);
        }
    }
    if parts.is_empty() { None } else { Some(parts.join("\n")) }
}

/// Most consumers look only at test cases, so each problem poses as one that had an error.
fn write_problems(xml: &mut Xml<'_>, problems: &[Problem], time: &str) -> io::Result<()> {
    if problems.is_empty() {
        return Ok(());
    }
    let head = Head { name: "testrig", tests: &[], problems: problems.len(), time };
    head.write(xml, "testsuite", |xml| {
        for (problem, number) in problems.iter().zip(1..) {
            write_problem(xml, problem, number)?;
        }
        Ok(())
    })
}

fn write_problem(xml: &mut Xml<'_>, problem: &Problem, number: usize) -> io::Result<()> {
    let name = format!("problem {number}");
    xml.element("testcase", &[("name", &name), ("classname", "testrig")], |xml| {
        write_extras(xml, &Extras { problem: Some(problem.kind), ..Extras::default() })?;
        let text = failure_text(&problem.message, problem.detail.as_deref());
        xml.text("error", &[("message", &problem.message)], &text)
    })
}
