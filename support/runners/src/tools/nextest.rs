//! cargo-nextest. Its status lines are read, because a project's settings decide where its JUnit
//! report goes and that report leaves out ignored tests.

use std::collections::HashSet;
use std::io;

use testrig_model::{Outcome, Reason, TestResult};
use testrig_process::Capture;

use super::cargo::{self, Selection};
use super::{Call, Pattern, Reader, Results, Tool, Workspace, libtest, seconds};

pub(super) struct Nextest;

impl Tool for Nextest {
    fn name(&self) -> &'static str {
        "nextest"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        let at = cargo::subcommand(program.trim_end_matches("-nextest"), arguments)?;
        matches!(arguments[at..], ["nextest", "run" | "r", ..]).then_some(at + 2)
    }

    fn ask_through_arguments(
        &self,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()> {
        call.remove_option(&["--status-level", "--failure-output"]);
        if !call.has(&["--no-fail-fast", "--nff", "--fail-fast", "--ff", "--max-fail"]) {
            call.append(["--no-fail-fast"]);
        }
        self.ask_through_environment(workspace)
    }

    fn ask_through_environment(&self, workspace: &mut Workspace) -> io::Result<()> {
        workspace.set("NEXTEST_STATUS_LEVEL", "skip");
        workspace.set("NEXTEST_FAILURE_OUTPUT", "immediate");
        Ok(())
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut Workspace,
    ) -> io::Result<()> {
        let selection = Selection::of(pattern, call.folder);
        selection.choose_target(call);
        let Some(filter) = &selection.filter else { return Ok(()) };
        let literal =
            |text: &str| text.replace('\\', r"\\").replace(')', r"\)").replace(',', r"\,");
        let mut choices = vec![format!(
            "test({}{})",
            if selection.is_exact { '=' } else { '~' },
            literal(filter)
        )];
        // An id starts with the binary's, which may itself hold one `::`. The binary is left out
        // of the expression, since naming one that does not exist is an error.
        for (at, _) in filter.match_indices("::").take(2).filter(|(at, _)| at + 2 < filter.len()) {
            choices.push(format!("test(={})", literal(&filter[at + 2..])));
        }
        call.append(["-E".to_owned(), choices.join(" | ")]);
        Ok(())
    }

    fn reader(&self, _: &Workspace) -> Box<dyn Reader> {
        Box::new(NextestReader::default())
    }

    fn rejections(&self) -> &'static [&'static str] {
        cargo::REJECTIONS
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["error: no tests to run"]
    }
}

#[derive(Default)]
struct NextestReader {
    is_running: bool,
    /// The last result, with the output that follows it. A retry replaces it.
    last: Option<(Status, Capture)>,
    /// Failed tries, until the test's last.
    retried: Vec<TestResult>,
    passed: HashSet<String>,
}

struct Status {
    test: TestResult,
    /// Another try may follow.
    is_try: bool,
}

impl Reader for NextestReader {
    fn line(&mut self, line: &str, results: &mut Results<'_>) -> Option<String> {
        if !self.is_running {
            self.is_running = line.starts_with("    Starting ") && line.contains(" across ");
        } else if line.starts_with("     Summary [") {
            self.finish(results);
            // At a quieter status level passing tests are only counted.
            let mut words = line.split([' ', ',']).rev().skip_while(|word| *word != "passed");
            let passed = words.nth(1).and_then(|count| count.parse::<usize>().ok()).unwrap_or(0);
            results.unnamed(&[], Outcome::Passed, passed.saturating_sub(self.passed.len()));
            *self = Self::default();
        } else if let Some(status) = status_line(line) {
            self.settle(results);
            self.last = status.map(|status| (status, Capture::default()));
        } else if let Some((_, output)) = &mut self.last {
            output.push(line.strip_prefix("    ").unwrap_or(line));
        }
        None
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        self.settle(results);
        self.retried.drain(..).for_each(|test| results.test(test));
    }
}

impl NextestReader {
    fn settle(&mut self, results: &mut Results<'_>) {
        let Some((Status { mut test, is_try }, output)) = self.last.take() else { return };
        if test.outcome == Outcome::Failed {
            let status = test.message.take();
            libtest::explain(&mut test, &own_output(&output.to_string()));
            test.message = test.message.take().filter(|it| !it.trim().is_empty()).or(status);
        }
        let earlier = self.retried.extract_if(.., |earlier| earlier.id == test.id).next();
        if earlier.is_some() && test.outcome == Outcome::Passed {
            test.reason = Some(Reason::Flaky);
        }
        if test.outcome == Outcome::Passed {
            self.passed.insert(test.id.clone());
        }
        match is_try && test.outcome == Outcome::Failed {
            true => self.retried.push(test),
            false => results.test(test),
        }
    }
}

/// A test's output without the harness's frame around it.
fn own_output(output: &str) -> String {
    let mut in_list = false;
    let lines = output.lines().filter(|line| {
        in_list = *line == "failures:" || (in_list && line.starts_with("    "));
        let frame = [
            "running 1 test",
            "test result: ",
            "---- ",
            "  std",
            "  output ",
            "--- STD",
            "───",
            "  Cancelling",
        ];
        let is_status = line.starts_with("test ") && line.contains(" ... ");
        !in_list && !is_status && !frame.iter().any(|start| line.starts_with(start))
    });
    lines.collect::<Vec<_>>().join("\n")
}

/// `        PASS [   0.007s] (1/6) demo tests::adds`; the inner option is `None` for a line such as
/// `SLOW`, which is no result.
fn status_line(line: &str) -> Option<Option<Status>> {
    // The status fills twelve columns, which a test's indented output is unlikely to match.
    let (status, rest) = (line.get(..12)?.trim(), line.get(12..)?.strip_prefix(" [")?);
    let (time, rest) = rest.split_once("] ")?;
    let word = status.rsplit(' ').next()?;
    if word.is_empty() || status.contains(|c: char| c.is_lowercase()) {
        return None;
    }
    let (outcome, reason) = match word {
        "LEAK" if status.contains("FAIL") => (Outcome::Failed, None),
        "PASS" | "LEAK" | "TMPASS" | "TIMEOUT-PASS" => (Outcome::Passed, None),
        "SKIP" => (Outcome::Skipped, None),
        "FAIL" | "XFAIL" | "LEAK-FAIL" | "LKFAIL" | "FL+LK" => (Outcome::Failed, None),
        "TIMEOUT" | "TMT" => (Outcome::Failed, Some(Reason::TimedOut)),
        "ABORT" | "ABRT" | "SEGV" | "KILL" | "TERM" | "BUS" | "ILL" => {
            (Outcome::Failed, Some(Reason::Crashed))
        }
        _ if status.contains("SIG") => (Outcome::Failed, Some(Reason::Crashed)),
        _ => return Some(None),
    };
    let rest = if rest.starts_with('(') { rest.split_once(") ")?.1 } else { rest };
    let (binary, name) = rest.trim().split_once(' ')?;
    let mut path: Vec<&str> = std::iter::once(binary).chain(name.trim().split("::")).collect();
    let name = path.pop()?;
    let mut test = TestResult::new(path, name, outcome);
    test.reason = reason;
    test.duration = seconds(time);
    test.message = (outcome == Outcome::Failed).then(|| status.to_owned());
    Some(Some(Status { test, is_try: status.starts_with("TRY") }))
}
