//! TRX, as `dotnet test` writes it.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::time::Duration;

use testrig_model::{Outcome, Reason, Run, Status, TestResult};

use super::{Extras, PROPERTY, Xml};
use crate::{Report, mark};

const NAMESPACE: &str = "http://microsoft.com/schemas/VisualStudio/TeamTest/2010";
/// The ids that every TRX file has for a unit test and for the default list.
const UNIT_TEST: &str = "13cdc9d9-ddb5-4fa4-a97d-d965ccfc6d4b";
const LIST: &str = "8c84fa94-04c1-424b-9868-57a2d4851a1d";

struct Entry<'a> {
    test: &'a TestResult,
    test_id: String,
    execution_id: String,
}

pub(crate) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let run = report.run;
    let entries = run.tests.iter().enumerate().map(|(index, test)| {
        let key = (index, test.label());
        Entry { test, test_id: guid((&key, "test")), execution_id: guid((&key, "execution")) }
    });
    let entries: Vec<Entry<'_>> = entries.collect();
    // The model has no clock times, and consumers require some.
    let now = &jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S.0000000+00:00").to_string();
    Xml::document(out, &mark::of_tests(report)?, |xml| {
        xml.element(
            "TestRun",
            &[
                ("id", &guid((now, entries.first().map(|entry| &entry.test_id)))),
                ("name", "testrig"),
                ("xmlns", NAMESPACE),
            ],
            |xml| {
                xml.empty(
                    "Times",
                    &[("creation", now), ("queuing", now), ("start", now), ("finish", now)],
                )?;
                xml.element("Results", &[], |xml| {
                    entries.iter().try_for_each(|entry| entry.write_result(xml, now))
                })?;
                xml.element("TestDefinitions", &[], |xml| {
                    entries.iter().try_for_each(|entry| entry.write_definition(xml))
                })?;
                xml.element("TestEntries", &[], |xml| {
                    entries.iter().try_for_each(|entry| {
                        xml.empty(
                            "TestEntry",
                            &[
                                ("testId", &entry.test_id),
                                ("executionId", &entry.execution_id),
                                ("testListId", LIST),
                            ],
                        )
                    })
                })?;
                xml.element("TestLists", &[], |xml| {
                    xml.empty("TestList", &[("name", "Results Not in a List"), ("id", LIST)])
                })?;
                write_summary(xml, run, now)
            },
        )
    })
}

impl Entry<'_> {
    fn write_result(&self, xml: &mut Xml<'_>, now: &str) -> io::Result<()> {
        let test = self.test;
        // Consumers know these three words, and some take any other for a pass.
        let outcome = match test.outcome {
            Outcome::Passed => "Passed",
            Outcome::Skipped => "NotExecuted",
            Outcome::Failed => "Failed",
        };
        let attributes = [
            ("executionId", &*self.execution_id),
            ("testId", &self.test_id),
            ("testName", &test.title()),
            ("computerName", "testrig"),
            ("duration", &test.duration.map(time_span).unwrap_or_default()),
            ("startTime", now),
            ("endTime", now),
            ("testType", UNIT_TEST),
            ("outcome", outcome),
            ("testListId", LIST),
        ];
        let has_error = test.message.is_some() || test.stack_trace.is_some();
        if !has_error && test.output.is_none() && test.attachments.is_empty() {
            return xml.empty("UnitTestResult", &attributes);
        }
        xml.element("UnitTestResult", &attributes, |xml| {
            xml.element("Output", &[], |xml| {
                xml.optional("StdOut", test.output.as_deref())?;
                if !has_error {
                    return Ok(());
                }
                xml.element("ErrorInfo", &[], |xml| {
                    xml.optional("Message", test.message.as_deref())?;
                    xml.optional("StackTrace", test.stack_trace.as_deref())
                })
            })?;
            list(xml, ["ResultFiles", "ResultFile", "path"], &test.attachments)
        })
    }

    fn write_definition(&self, xml: &mut Xml<'_>) -> io::Result<()> {
        let test = self.test;
        // Three levels are .NET's assembly, namespace and class.
        let (assembly, class) = match &test.suite[..] {
            [assembly, rest @ ..] if rest.len() == 2 => (assembly.as_str(), rest.join(".")),
            [] => ("tests", "Tests".to_owned()),
            suite => ("tests", suite.join(".")),
        };
        let file = format!(
            "{}{assembly}.dll",
            test.framework.as_ref().map(|framework| format!("{framework}/")).unwrap_or_default()
        );
        let reason = test
            .reason
            .filter(|reason| *reason != Reason::Error || test.outcome == Outcome::Failed);
        let extras = Extras {
            reason,
            attempts: &test.attempts,
            location: test.location.as_ref(),
            ..Extras::place_of(test)
        }
        .with_name_of(test);
        xml.element(
            "UnitTest",
            &[("name", &test.title()), ("storage", &file), ("id", &self.test_id)],
            |xml| {
                list(xml, ["TestCategory", "TestCategoryItem", "TestCategory"], &test.categories)?;
                xml.empty("Execution", &[("id", &self.execution_id)])?;
                xml.element("Properties", &[], |xml| {
                    xml.element("Property", &[], |xml| {
                        xml.text("Key", &[], PROPERTY)?;
                        xml.text("Value", &[], &extras.json()?)
                    })
                })?;
                let adapter = ("adapterTypeName", "executor://testrig");
                xml.empty(
                    "TestMethod",
                    &[("codeBase", &file), adapter, ("className", &class), ("name", &test.name)],
                )
            },
        )
    }
}

fn list(
    xml: &mut Xml<'_>,
    [list, item, attribute]: [&str; 3],
    values: &[String],
) -> io::Result<()> {
    if values.is_empty() {
        return Ok(());
    }
    xml.element(list, &[], |xml| {
        values.iter().try_for_each(|value| xml.empty(item, &[(attribute, value)]))
    })
}

fn write_summary(xml: &mut Xml<'_>, run: &Run, now: &str) -> io::Result<()> {
    let tests = run.summary();
    let counts =
        [tests.total, tests.total - tests.skipped, tests.passed, tests.failed, tests.skipped]
            .map(|count| count.to_string());
    let names = ["total", "executed", "passed", "failed", "notExecuted"];
    let zeros = [
        "error",
        "timeout",
        "aborted",
        "inconclusive",
        "passedButRunAborted",
        "notRunnable",
        "disconnected",
        "warning",
        "completed",
        "inProgress",
        "pending",
    ];
    let counters: Vec<(&str, &str)> = names
        .into_iter()
        .zip(counts.iter().map(String::as_str))
        .chain(zeros.map(|name| (name, "0")))
        .collect();
    let outcome = if run.status() >= Status::Failed { "Failed" } else { "Completed" };
    xml.element("ResultSummary", &[("outcome", outcome)], |xml| {
        xml.empty("Counters", &counters)?;
        if run.problems.is_empty() {
            return Ok(());
        }
        let info = [("computerName", "testrig"), ("outcome", "Error"), ("timestamp", now)];
        xml.element("RunInfos", &[], |xml| {
            run.problems.iter().try_for_each(|problem| {
                xml.element("RunInfo", &info, |xml| xml.text("Text", &[], &problem.message))
            })
        })
    })
}

fn time_span(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let days = Some(seconds / 86_400)
        .filter(|&days| days > 0)
        .map(|days| format!("{days}."))
        .unwrap_or_default();
    format!(
        "{days}{:02}:{:02}:{:02}.{:07}",
        seconds / 3600 % 24,
        seconds / 60 % 60,
        seconds % 60,
        duration.subsec_nanos() / 100
    )
}

/// Ids need only be distinct within a file.
fn guid(key: impl Hash) -> String {
    let [high, low] = [0, 1].map(|seed| {
        let mut hasher = DefaultHasher::new();
        (seed, &key).hash(&mut hasher);
        hasher.finish()
    });
    format!(
        "{:08x}-{:04x}-{:04x}-{:04x}-{:012x}",
        high >> 32,
        high >> 16 & 0xffff,
        high & 0xffff,
        low >> 48,
        low & 0xffff_ffff_ffff
    )
}
