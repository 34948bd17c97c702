//! Writes results as TRX, in the shape that `dotnet test` gives it.
//!
//! Each test appears three times, joined by ids: as a result, a definition and an entry of a list.
//! What TRX has no place for goes into a property of the definition, as [`Extras`].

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
/// The counters that the schema has, for outcomes that are never written.
const UNUSED_COUNTERS: &[&str] = &[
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

/// A test with its ids.
struct Entry<'a> {
    test: &'a TestResult,
    test_id: String,
    execution_id: String,
}

pub(crate) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let run = report.run;
    let mut entries = Vec::new();
    for (index, test) in run.tests.iter().enumerate() {
        let key = (index, test.label());
        let test_id = guid((&key, "test"));
        let execution_id = guid((&key, "execution"));
        entries.push(Entry { test, test_id, execution_id });
    }
    // The model has no clock times, and consumers require some.
    let now = &jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S.0000000+00:00").to_string();
    let run_id = guid((now, entries.first().map(|entry| &entry.test_id)));
    let header = [("id", &*run_id), ("name", "testrig"), ("xmlns", NAMESPACE)];
    let times = ["creation", "queuing", "start", "finish"].map(|name| (name, now.as_str()));
    Xml::document(out, &mark::of_tests(report)?, |xml| {
        xml.element("TestRun", &header, |xml| {
            xml.empty("Times", &times)?;
            xml.list("Results", &entries, |xml, entry| entry.write_result(xml, now))?;
            xml.list("TestDefinitions", &entries, |xml, entry| entry.write_definition(xml))?;
            xml.list("TestEntries", &entries, |xml, entry| entry.write_list_entry(xml))?;
            xml.element("TestLists", &[], |xml| {
                xml.empty("TestList", &[("name", "Results Not in a List"), ("id", LIST)])
            })?;
            write_summary(xml, run, now)
        })
    })
}

impl Entry<'_> {
    fn write_list_entry(&self, xml: &mut Xml<'_>) -> io::Result<()> {
        let attributes =
            [("testId", &*self.test_id), ("executionId", &self.execution_id), ("testListId", LIST)];
        xml.empty("TestEntry", &attributes)
    }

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
            if !test.attachments.is_empty() {
                xml.list("ResultFiles", &test.attachments, |xml, path| {
                    xml.empty("ResultFile", &[("path", path)])
                })?;
            }
            Ok(())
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
        let file = match &test.framework {
            Some(framework) => format!("{framework}/{assembly}.dll"),
            None => format!("{assembly}.dll"),
        };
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
        let attributes = [("name", &*test.title()), ("storage", &file), ("id", &self.test_id)];
        let method = [
            ("codeBase", &*file),
            ("adapterTypeName", "executor://testrig"),
            ("className", &class),
            ("name", &test.name),
        ];
        xml.element("UnitTest", &attributes, |xml| {
            if !test.categories.is_empty() {
                xml.list("TestCategory", &test.categories, |xml, category| {
                    xml.empty("TestCategoryItem", &[("TestCategory", category)])
                })?;
            }
            xml.empty("Execution", &[("id", &self.execution_id)])?;
            write_extras(xml, &extras)?;
            xml.empty("TestMethod", &method)
        })
    }
}

fn write_extras(xml: &mut Xml<'_>, extras: &Extras<'_>) -> io::Result<()> {
    xml.element("Properties", &[], |xml| {
        xml.element("Property", &[], |xml| {
            xml.text("Key", &[], PROPERTY)?;
            xml.text("Value", &[], &extras.json()?)
        })
    })
}

fn write_summary(xml: &mut Xml<'_>, run: &Run, now: &str) -> io::Result<()> {
    let tests = run.summary();
    let counts = [
        ("total", &*tests.total.to_string()),
        ("executed", &(tests.total - tests.skipped).to_string()),
        ("passed", &tests.passed.to_string()),
        ("failed", &tests.failed.to_string()),
        ("notExecuted", &tests.skipped.to_string()),
    ];
    let mut counters = counts.to_vec();
    counters.extend(UNUSED_COUNTERS.iter().map(|name| (*name, "0")));
    let outcome = if run.status() >= Status::Failed { "Failed" } else { "Completed" };
    xml.element("ResultSummary", &[("outcome", outcome)], |xml| {
        xml.empty("Counters", &counters)?;
        if run.problems.is_empty() {
            return Ok(());
        }
        let info = [("computerName", "testrig"), ("outcome", "Error"), ("timestamp", now)];
        xml.list("RunInfos", &run.problems, |xml, problem| {
            xml.element("RunInfo", &info, |xml| xml.text("Text", &[], &problem.message))
        })
    })
}

/// .NET's `[days.]hh:mm:ss.fffffff`.
fn time_span(duration: Duration) -> String {
    let seconds = duration.as_secs();
    let days = match seconds / 86_400 {
        0 => String::new(),
        days => format!("{days}."),
    };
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
