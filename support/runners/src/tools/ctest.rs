//! CTest. Its status lines are read, because they come as tests end and through `make test` too.

use std::io;

use testrig_files as files;
use testrig_model::{Outcome, Reason, TestResult};
use testrig_process::Capture;

use super::{Call, Pattern, Reader, Results, Tool, Workspace, seconds};
use crate::pattern::literal_regex;

pub(super) struct CTest;

impl Tool for CTest {
    fn name(&self) -> &'static str {
        "ctest"
    }

    fn recognise(&self, program: &str, _: &[&str]) -> Option<usize> {
        (program == "ctest").then_some(0)
    }

    fn ask_through_arguments(
        &self,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()> {
        call.remove(|word| matches!(word, "-Q" | "--quiet"));
        self.ask_through_environment(workspace)
    }

    fn ask_through_environment(&self, workspace: &mut Workspace) -> io::Result<()> {
        workspace.set("CTEST_OUTPUT_ON_FAILURE", "1");
        Ok(())
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut Workspace,
    ) -> io::Result<()> {
        // CTest knows no files, but a test is usually named after its own.
        let name = match *pattern {
            Pattern::File(ref path) | Pattern::Folder(ref path) => files::stem(path),
            Pattern::InFile(_, name) | Pattern::Name(name) => name,
        };
        call.remove_option(&["-R", "--tests-regex"]);
        call.append(["-R".to_owned(), format!("({})", literal_regex(name))]);
        Ok(())
    }

    fn reader(&self, _: &Workspace) -> Box<dyn Reader> {
        Box::new(CTestReader::default())
    }

    fn rejections(&self) -> &'static [&'static str] {
        &[
            "CMake Error: Unknown argument",
            "Failed to change working directory",
            "No test configuration file found",
        ]
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["No tests were found!!!"]
    }
}

#[derive(Default)]
struct CTestReader {
    has_begun: bool,
    started: Vec<String>,
    /// A failed test, with the output that follows it.
    failed: Option<(TestResult, Capture)>,
}

impl Reader for CTestReader {
    fn line(&mut self, line: &str, results: &mut Results<'_>) -> Option<String> {
        if !self.has_begun {
            self.has_begun = line.starts_with("Test project ");
            results.heard_runner |= self.has_begun;
        } else if let Some(name) = start_line(line) {
            self.settle(results);
            self.started.push(name.to_owned());
        } else if let Some(test) = status_line(line) {
            self.settle(results);
            self.started.retain(|name| *name != test.name);
            match test.outcome {
                Outcome::Failed => self.failed = Some((test, Capture::default())),
                _ => results.test(test),
            }
        } else if line.contains("% tests passed, ") {
            self.settle(results);
        } else if let Some((_, output)) = &mut self.failed {
            output.push(line);
        }
        None
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        self.settle(results);
        results.under_way.append(&mut self.started);
    }
}

impl CTestReader {
    fn settle(&mut self, results: &mut Results<'_>) {
        let Some((mut test, output)) = self.failed.take() else { return };
        // What a test program prints is the only account of its failure.
        let output = output.to_string();
        test.location =
            output.lines().flat_map(|line| line.split(' ')).find_map(testrig_failure::stack::frame);
        test.message = Some(format!("{}\n{output}", test.message.unwrap_or_default()));
        results.test(test);
    }
}

/// `    Start 1: adds`
fn start_line(line: &str) -> Option<&str> {
    let (number, name) =
        line.strip_prefix("  ")?.trim_start().strip_prefix("Start ")?.split_once(": ")?;
    number.trim().parse::<u32>().ok().map(|_| name)
}

/// `1/2 Test #1: adds .......***Failed    0.01 sec`
fn status_line(line: &str) -> Option<TestResult> {
    let (head, rest) = line.strip_suffix(" sec")?.split_once(": ")?;
    let (rest, time) =
        rest.rsplit_once(' ').filter(|_| head.contains(" Test ") && head.contains('#'))?;
    let (name, status) = rest.rsplit_once(" .")?;
    let status = status.trim_matches(['.', '*', ' ']);
    let (outcome, reason) = match status {
        "Passed" => (Outcome::Passed, None),
        "Skipped" | "Not Run (Disabled)" => (Outcome::Skipped, None),
        "Timeout" => (Outcome::Failed, Some(Reason::TimedOut)),
        _ => (Outcome::Failed, status.contains("Exception").then_some(Reason::Crashed)),
    };
    let mut test = TestResult::new::<String>([], name, outcome);
    test.reason = reason;
    test.duration = seconds(time);
    test.message = (outcome != Outcome::Passed).then(|| status.to_owned());
    Some(test)
}
