//! Bun's own runner, `bun test`. It is asked for a JUnit report, which is read when it has ended.

use std::collections::BTreeSet;

use testrig_model::{Cancel, Event, TestResult};

use super::javascript::{load_problem, titles_with};
use super::{Call, LaunchContext, Pattern, Prepared, Reader, Results, Task, Tool};
use crate::reports::{ReportSlot, junit_events};

const REPORT: &str = "bun.xml";

pub(super) struct BunTest;

fn report_arguments(context: &LaunchContext) -> [String; 2] {
    ["--reporter=junit".into(), format!("--reporter-outfile={}", context.path(REPORT))]
}

impl Tool for BunTest {
    fn name(&self) -> &'static str {
        "bun test"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        (program == "bun" && arguments.first() == Some(&"test")).then_some(1)
    }

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        call.remove(|word| word == "--watch");
        call.remove_option(&["--reporter", "--reporter-outfile"]);
        call.append(report_arguments(context));
        if context.task.ids.is_some() {
            let ids = context.task.each_id().map(|id| id.split_once("::").unwrap_or((id, "")));
            let (paths, titles): (BTreeSet<&str>, Vec<&str>) = ids.unzip();
            let titles: Vec<String> = titles.into_iter().map(titles_with).collect();
            narrow(call, paths, Some(format!("^ ?({})$", titles.join("|"))));
        }
        Ok(())
    }

    fn configure_environment(&self, context: &mut LaunchContext) -> Prepared {
        context.extend("BUN_OPTIONS", " ", &report_arguments(context).join(" "));
        Ok(())
    }

    /// `BUN_OPTIONS` reaches every Bun program, compiled ones too.
    fn is_safe_for_unknown_commands(&self) -> bool {
        false
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut LaunchContext,
    ) -> Prepared {
        match pattern {
            Pattern::File(path) | Pattern::Folder(path) => narrow(call, [&**path], None),
            Pattern::InFile(file, titles) => {
                narrow(call, [&**file], Some(format!("^ ?{}$", titles_with(titles))))
            }
            Pattern::Name(name) => narrow(call, [], Some(titles_with(name))),
        }
        Ok(())
    }

    /// bun takes its titles in one argument, and for all of its files alike.
    fn launches(&self, task: &Task, _: &Call<'_>, _: &Cancel) -> Vec<Task> {
        task.in_batches(200)
    }

    fn readers(&self, context: &LaunchContext) -> Vec<Box<dyn Reader>> {
        vec![Box::new(BunReader(ReportSlot::new(context.path(REPORT))))]
    }

    fn rejections(&self) -> &'static [&'static str] {
        &["error: Invalid ", "requires a value"]
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &[
            "matched 0 tests",
            "0 test files matching",
            "No tests found",
            "did not match any test files",
        ]
    }

    fn writes_reports(&self) -> bool {
        true
    }
}

fn narrow<'a>(
    call: &mut Call<'_>,
    paths: impl IntoIterator<Item = &'a str>,
    titles: Option<String>,
) {
    if let Some(titles) = titles {
        call.remove_option(&["-t", "--test-name-pattern"]);
        call.append([format!("--test-name-pattern={titles}")]);
    }
    // Without `./` it is only a part of a path to look for.
    let paths: Vec<String> = paths.into_iter().map(|path| format!("./{path}")).collect();
    if !paths.is_empty() {
        call.remove_paths(&["-r", "--config", "--coverage-dir", "--env-file", "--preload"]);
        call.append(paths);
    }
}

struct BunReader(ReportSlot);

impl Reader for BunReader {
    fn line(&mut self, line: &str, results: &mut Results<'_>) -> Option<String> {
        results.was_cut_short |= line.starts_with("Bailed out after ");
        None
    }

    fn poll(&mut self, _: &mut Results<'_>) {
        self.0.poll();
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        for report in self.0.reports() {
            results.has_runner_report = true;
            for event in junit_events(&report) {
                match event {
                    Event::TestFinished(test) => report_test(*test, results),
                    other => results.event(other),
                }
            }
        }
    }
}

fn report_test(mut test: TestResult, results: &mut Results<'_>) {
    if test.name == "(unhandled error)" {
        let printed = test.stack_trace.or(test.message).unwrap_or_default();
        return results.problem(load_problem(test.suite.first().map(String::as_str), &printed));
    }
    // The class name repeats the groups, innermost first.
    let mut suite = test.suite.clone();
    suite.pop_if(|class| class.contains(" > ") || class.contains(" &gt; "));
    test.name.extend(test.case.take());
    test.set_suite(suite);
    results.test(test);
}
