//! JUnit XML: one flat suite per class, which is what every consumer reads.

use std::io::{self, Write};
use std::time::Duration;

use testrig_model::{NamedBy, Outcome, Problem, Reason, Run, TestResult};

use super::{Extras, PROPERTY, Xml};

pub(crate) fn write(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let mut tests: Vec<&TestResult> = run.tests.iter().collect();
    tests.sort_by_key(|test| (&test.suite, &test.framework));
    Xml::document(out, run.shard.as_ref(), |xml| {
        counted(xml, "testsuites", "testrig", &tests, run.problems.len(), |xml| {
            for suite in tests.chunk_by(|one, next| {
                (&one.suite, &one.framework) == (&next.suite, &next.framework)
            }) {
                write_suite(xml, suite)?;
            }
            write_problems(xml, &run.problems)
        })
    })
}

fn is_error(test: &TestResult) -> bool {
    test.outcome == Outcome::Failed && test.reason == Some(Reason::Error)
}

fn seconds(duration: Duration) -> String {
    format!("{:.6}", duration.as_secs_f64())
}

fn counted<'a>(
    xml: &mut Xml<'a>,
    element: &str,
    name: &str,
    tests: &[&TestResult],
    problems: usize,
    children: impl FnOnce(&mut Xml<'a>) -> io::Result<()>,
) -> io::Result<()> {
    let with = |outcome| tests.iter().filter(|test| test.outcome == outcome).count();
    let errors = tests.iter().filter(|test| is_error(test)).count();
    let counts = [
        tests.len() + problems,
        with(Outcome::Failed) - errors,
        errors + problems,
        with(Outcome::Skipped),
    ];
    let [all, failures, errors, skipped] = &counts.map(|count| count.to_string());
    let time = seconds(
        tests
            .iter()
            .filter_map(|test| test.duration)
            .fold(Duration::ZERO, Duration::saturating_add),
    );
    let attributes = [
        ("name", name),
        ("tests", all),
        ("failures", failures),
        ("errors", errors),
        ("skipped", skipped),
        ("time", &time),
    ];
    xml.element(element, &attributes, children)
}

fn write_extras(xml: &mut Xml<'_>, extras: &Extras<'_>) -> io::Result<()> {
    if *extras == Extras::default() {
        return Ok(());
    }
    xml.element("properties", &[], |xml| {
        xml.empty("property", &[("name", PROPERTY), ("value", &extras.json()?)])
    })
}

fn write_suite(xml: &mut Xml<'_>, tests: &[&TestResult]) -> io::Result<()> {
    let class = tests[0].suite.join(".");
    let name = tests[0]
        .framework
        .as_ref()
        .map_or(class.clone(), |framework| format!("{class} ({framework})"));
    counted(xml, "testsuite", &name, tests, 0, |xml| {
        write_extras(xml, &Extras::place_of(tests[0]))?;
        tests.iter().try_for_each(|test| write_case(xml, &class, test))
    })
}

fn write_case(xml: &mut Xml<'_>, class: &str, test: &TestResult) -> io::Result<()> {
    let (title, time) = (test.title(), test.duration.map(seconds).unwrap_or_default());
    let file = test.location.as_ref().map_or("", |place| &place.file);
    let line = test
        .location
        .as_ref()
        .and_then(|place| place.line)
        .map(|line| line.to_string())
        .unwrap_or_default();
    let attributes =
        [("name", &*title), ("classname", class), ("time", &time), ("file", file), ("line", &line)];

    let is_plain = |c: char| c.is_alphanumeric() || " _.-".contains(c);
    let needs_name = test.case.is_some()
        || test.named_by != NamedBy::Source
        || !title.chars().all(is_plain)
        || title.contains(" with data")
        || title.trim().is_empty();
    let extras = Extras {
        reason: test.reason.filter(|_| !is_error(test)),
        categories: &test.categories,
        ..Extras::default()
    };
    let extras = if needs_name { extras.with_name_of(test) } else { extras };
    let attachments = test.attachments.iter().map(|path| format!("[[ATTACHMENT|{path}]]"));
    let attachments =
        attachments.filter(|line| test.output.as_ref().is_none_or(|output| !output.contains(line)));
    let output = test
        .output
        .iter()
        .cloned()
        .chain(attachments)
        .reduce(|text, line| format!("{text}\n{line}"));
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
                xml.text(
                    element,
                    &[("message", message)],
                    test.stack_trace.as_deref().unwrap_or(message),
                )?;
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

/// Most consumers look only at test cases, so each problem poses as one that had an error.
fn write_problems(xml: &mut Xml<'_>, problems: &[Problem]) -> io::Result<()> {
    if problems.is_empty() {
        return Ok(());
    }
    counted(xml, "testsuite", "testrig", &[], problems.len(), |xml| {
        problems.iter().zip(1..).try_for_each(|(problem, number)| {
            xml.element(
                "testcase",
                &[("name", &format!("problem {number}")), ("classname", "testrig")],
                |xml| {
                    write_extras(
                        xml,
                        &Extras { problem: Some(problem.kind), ..Extras::default() },
                    )?;
                    xml.text(
                        "error",
                        &[("message", &problem.message)],
                        problem.detail.as_deref().unwrap_or_default(),
                    )
                },
            )
        })
    })
}
