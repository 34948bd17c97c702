//! Bun's own runner, `bun test`.

use std::io;

use testrig_model::{Event, TestResult};

use super::javascript::{load_problem, path_and_titles};
use super::{Call, Pattern, Reader, Results, Tool, Workspace};
use crate::reports::{Slot, junit_events};

const REPORT: &str = "bun.xml";

pub(super) struct BunTest;

fn report_arguments(workspace: &Workspace) -> [String; 2] {
    ["--reporter=junit".into(), format!("--reporter-outfile={}", workspace.path(REPORT))]
}

impl Tool for BunTest {
    fn name(&self) -> &'static str {
        "bun test"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        (program == "bun" && arguments.first() == Some(&"test")).then_some(1)
    }

    fn ask_through_arguments(
        &self,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()> {
        call.remove(|word| word == "--watch");
        call.remove_option(&["--reporter", "--reporter-outfile"]);
        call.append(report_arguments(workspace));
        Ok(())
    }

    fn ask_through_environment(&self, workspace: &mut Workspace) -> io::Result<()> {
        workspace.extend("BUN_OPTIONS", " ", &report_arguments(workspace).join(" "));
        Ok(())
    }

    /// `BUN_OPTIONS` reaches every Bun program, compiled ones too.
    fn is_safe_to_ask_blindly(&self) -> bool {
        false
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut Workspace,
    ) -> io::Result<()> {
        let (path, titles) = path_and_titles(pattern);
        if let Some(titles) = titles {
            call.remove_option(&["-t", "--test-name-pattern"]);
            call.append([format!("--test-name-pattern={titles}")]);
        }
        if let Some(path) = path {
            call.remove_paths(&["-r", "--config", "--coverage-dir", "--env-file", "--preload"]);
            // Without `./` it is only a part of a path to look for.
            call.append([format!("./{path}")]);
        }
        Ok(())
    }

    fn reader(&self, workspace: &Workspace) -> Box<dyn Reader> {
        Box::new(BunReader(Slot::new(workspace.path(REPORT))))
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

struct BunReader(Slot);

impl Reader for BunReader {
    fn poll(&mut self, _: &mut Results<'_>) {
        self.0.poll();
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        for report in self.0.reports() {
            results.heard_runner = true;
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
