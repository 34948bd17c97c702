//! Reads what `unittest` prints, where our own runner could not take its place.
//!
//! Tests print in between, so only the closing blocks and counts decide: a test that started and is
//! not named there passed.

use std::collections::HashMap;

use testrig_failure::stack;
use testrig_model::{Location, Outcome, Problem, ProblemKind, Reason, TestResult};
use testrig_process::Capture;

use crate::tools::{LaunchContext, Reader, Results};

const MAX_TESTS: usize = 200_000;
const HEAVY_RULE: &str = "======================================================================";
const LIGHT_RULE: &str = "----------------------------------------------------------------------";

#[derive(Default)]
pub(super) struct OutputReader {
    tests: Vec<TestResult>,
    positions: HashMap<String, usize>,
    /// The last test has started and has no verdict yet.
    is_pending: bool,
    after_heavy_rule: bool,
    block: Option<Block>,
    /// The count in `Ran 5 tests`, until the line after it that says how they went.
    ran: Option<usize>,
    load_errors: usize,
    /// Our own runner prints the same, and its records say more.
    is_off: bool,
}

/// The traceback of one failure, between the rules at the end of the output.
struct Block {
    title: String,
    is_error: bool,
    trace: Capture,
}

impl Reader for OutputReader {
    fn line(&mut self, line: &str, results: &mut Results<'_>) -> Option<String> {
        if self.is_off {
            return None;
        }
        let after_heavy_rule = std::mem::replace(&mut self.after_heavy_rule, line == HEAVY_RULE);
        if after_heavy_rule
            && let Some((kind, title)) = line.split_once(": ")
            && matches!(kind, "FAIL" | "ERROR" | "UNEXPECTED SUCCESS")
        {
            self.close_block(results);
            self.block = Some(Block {
                title: title.to_owned(),
                is_error: kind == "ERROR",
                trace: Capture::default(),
            });
        } else if let Some(count) = ran_count(line) {
            self.close_block(results);
            self.ran = Some(count);
        } else if let Some(ran) = self.ran.take_if(|_| !line.is_empty()) {
            self.close_run(ran, line, results);
        } else if let Some(block) = &mut self.block {
            if line != HEAVY_RULE && line != LIGHT_RULE {
                block.trace.push(line);
            }
        } else {
            self.progress_line(line);
        }
        None
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        self.close_block(results);
        let Some(last) = self.tests.last().map(TestResult::label) else { return };
        if self.is_pending {
            self.tests.pop();
            results.under_way.push(last.clone());
        }
        for test in self.tests.drain(..) {
            results.test(test);
        }
        if !results.was_stopped {
            let message =
                format!("unittest ended before its summary; the last test to start was {last}");
            results.problem(Problem::new(ProblemKind::Crash, message));
        }
    }
}

impl OutputReader {
    pub(super) fn new(context: &LaunchContext) -> Self {
        Self {
            is_off: std::path::Path::new(&context.path("testrig_unittest.py")).exists(),
            ..Self::default()
        }
    }

    /// Takes a line such as `test_add (test_calc.Sums.test_add) ... ok`, which only `-v` prints.
    fn progress_line(&mut self, line: &str) {
        // Most lines of a command can neither name a test nor end one.
        if !self.is_pending && !line.contains('(') {
            return;
        }
        if let Some((test, rest)) = named_test(line).filter(|_| self.tests.len() < MAX_TESTS)
            && (rest.is_empty() || rest.starts_with(" ... "))
            && is_real(&test)
        {
            self.positions.insert(test.id.clone(), self.tests.len());
            self.tests.push(test);
            self.is_pending = true;
        }
        // Before Python 3.11, a test with a failed subtest gets no verdict, and no end of line.
        if let Some((_, next)) =
            line.split_once(" ... ").filter(|(_, next)| named_test(next).is_some())
        {
            return self.progress_line(next);
        }
        let Some(test) = self.tests.last_mut().filter(|_| self.is_pending) else { return };
        let verdict = line.rsplit(" ... ").next().unwrap_or_default();
        match verdict {
            "ok" => {}
            "FAIL" | "ERROR" | "unexpected success" => test.outcome = Outcome::Failed,
            "expected failure" => {
                test.outcome = Outcome::Skipped;
                test.reason = Some(Reason::ExpectedFailure);
            }
            _ => {
                let Some(reason) = verdict.strip_prefix("skipped ") else { return };
                test.outcome = Outcome::Skipped;
                test.message = Some(reason.trim_matches(['\'', '"']).to_owned());
            }
        }
        self.is_pending = false;
    }

    fn close_block(&mut self, results: &mut Results<'_>) {
        let Some(Block { title, is_error, trace }) = self.block.take() else { return };
        let trace = trace.to_string();
        let (frames, message) = split_traceback(&trace);
        let place = stack::failure_location(frames);
        let (test, row) = named_test(&title)
            .unwrap_or_else(|| (TestResult::new(["unittest"], &title, Outcome::Failed), ""));
        if !is_real(&test) {
            let is_import = test.id.contains("_FailedTest");
            self.load_errors += usize::from(is_import);
            let (kind, what) = if is_import {
                (ProblemKind::Build, format!("cannot load {}", test.name))
            } else {
                (ProblemKind::RunFailed, format!("{} failed", test.id))
            };
            let module = test.id.rsplit("_FailedTest").next().unwrap_or_default();
            let file =
                module.trim_start_matches([':', '.']).replace("::", "/").replace('.', "/") + ".py";
            let file = is_import.then(|| results.find_file(&file).unwrap_or(file));
            let problem = Problem::new(kind, format!("{what}: {message}")).in_test_file(file);
            return results.problem(problem.at(place).with_detail(frames));
        }
        let at = *self.positions.entry(test.id.clone()).or_insert(self.tests.len());
        if at == self.tests.len() {
            self.tests.push(test);
        }
        let test = &mut self.tests[at];
        let message = if message.is_empty() {
            "it passed, but is marked as an expected failure"
        } else {
            message
        };
        let earlier =
            test.message.take().filter(|_| test.stack_trace.is_some()).unwrap_or_default();
        test.message = Some(
            testrig_model::text::clip(format!("{earlier}\n{row} {message}").trim(), 16_000)
                .into_owned(),
        );
        test.stack_trace = Some(frames.to_owned());
        test.outcome = Outcome::Failed;
        test.reason = is_error.then_some(Reason::Error);
    }

    /// `verdict` is a line such as `FAILED (failures=2, skipped=1)`.
    fn close_run(&mut self, ran: usize, verdict: &str, results: &mut Results<'_>) {
        if !["OK", "FAILED", "NO TESTS RAN"].iter().any(|word| verdict.starts_with(word)) {
            return;
        }
        let count = |label: &str| {
            let mut parts = verdict.split(['(', ',', ')']).map(str::trim);
            parts.find_map(|part| part.strip_prefix(label)?.parse::<usize>().ok()).unwrap_or(0)
        };
        let Self { tests, load_errors, .. } = std::mem::take(self);
        let unnamed = ran.saturating_sub(tests.len() + load_errors);
        let named_skips = tests.iter().filter(|test| test.outcome == Outcome::Skipped).count();
        let skips = (count("skipped=") + count("expected failures="))
            .saturating_sub(named_skips)
            .min(unnamed);
        for mut test in tests {
            // An `ERROR` in the progress lines may belong to the next class's set-up.
            if test.outcome == Outcome::Failed
                && test.stack_trace.is_none()
                && count("unexpected successes=") == 0
            {
                test.outcome = Outcome::Passed;
            }
            let file = test.suite.first().map(|module| format!("{}.py", module.replace('.', "/")));
            test.location = file
                .and_then(|file| results.find_file(&file))
                .map(|file| Location::new(file, None));
            results.test(test);
        }
        results.unnamed(&[], Outcome::Skipped, skips);
        results.unnamed(&[], Outcome::Passed, unnamed - skips);
    }
}

fn ran_count(line: &str) -> Option<usize> {
    let (count, rest) = line.strip_prefix("Ran ")?.split_once(" test")?;
    rest.trim_start_matches('s').starts_with(" in ").then(|| count.parse().ok())?
}

/// The test in `test_add (test_calc.Sums.test_add)`, and the rest of the line. Before Python 3.11
/// the brackets end at the class.
fn named_test(line: &str) -> Option<(TestResult, &str)> {
    let (name, rest) = line.split_once(' ')?;
    let (path, rest) = rest.strip_prefix('(')?.split_once(')')?;
    let is_dotted = |text: &str| {
        !text.is_empty() && text.chars().all(|c| c.is_alphanumeric() || "_.".contains(c))
    };
    if !is_dotted(name) || !is_dotted(path) || !(path.contains('.') || name.ends_with("Module")) {
        return None;
    }
    let path = path.strip_suffix(name).and_then(|path| path.strip_suffix('.')).unwrap_or(path);
    let suite = path.rsplit_once('.').map_or(vec![path], |(module, class)| vec![module, class]);
    Some((TestResult::new(suite, name, Outcome::Passed), rest))
}

/// Failed imports and failed class or module fixtures are dressed up as tests.
fn is_real(test: &TestResult) -> bool {
    let fixtures = ["setUpClass", "tearDownClass", "setUpModule", "tearDownModule"];
    !test.id.contains("_FailedTest") && !fixtures.contains(&test.name.as_str())
}

/// The frames, and the exception after the last of them.
fn split_traceback(trace: &str) -> (&str, &str) {
    let Some(last_frame) = trace.rfind("  File \"") else { return ("", trace.trim()) };
    let frame = trace[last_frame..].split_inclusive('\n').take_while(|line| line.starts_with(' '));
    let (frames, message) = trace.split_at(last_frame + frame.map(str::len).sum::<usize>());
    (frames, message.trim())
}
