//! The report of a cycle: `KEY=value` lines and closed sections, for scripts and agents alike.

use std::collections::HashSet;
use std::fmt::{self, Display, Formatter};

use testrig_model::text::{clip, one_line, plain};
use testrig_model::{NamedBy, Problem, TestResult};

use super::Cycle;
use crate::Verdict;

const MAX_LINE_BYTES: usize = 1000;
const MAX_LISTED: usize = 20;
const MAX_DETAILED: usize = 10;
const MAX_DETAIL_LINES: usize = 20;
/// How much of what one failed test printed is shown.
const MAX_PRINTED_LINES: usize = 10;

impl Display for Cycle {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        self.write_verdict(out)?;
        if self.decision.verdict == Verdict::SetupError {
            return Ok(());
        }
        let mut failures = String::new();
        self.write_failures(&mut failures)?;
        out.write_str(&failures)?;
        writeln!(out, "=== TEST OUTPUT (last {} lines) ===", self.tail.limit)?;
        for line in self.output_beside(&failures) {
            writeln!(out, "{}", defused(&line))?;
        }
        writeln!(out, "=== END TEST OUTPUT ===")
    }
}

impl Cycle {
    /// The lines of output that add something to the section of `failures`.
    fn output_beside(&self, failures: &str) -> Vec<String> {
        if self.tail.is_asked_for {
            return self.tail.lines.clone();
        }
        let said: HashSet<&str> = failures.lines().map(str::trim).collect();
        let is_news = |line: &&str| !line.trim().is_empty() && !said.contains(line.trim());
        let mut lines: Vec<String> =
            self.tail.lines.iter().map(String::as_str).filter(is_news).map(str::to_owned).collect();
        let named = self.run.failures().filter(|test| test.named_by == NamedBy::Source);
        for test in named.take(MAX_DETAILED).filter(|_| self.tail.lines.is_empty()) {
            let printed = plain(test.output.as_deref().unwrap_or_default());
            let printed: Vec<&str> = printed.lines().filter(is_news).collect();
            if !printed.is_empty() {
                lines.push(format!("- {} printed:", one_line(&test.label())));
                let last = &printed[printed.len().saturating_sub(MAX_PRINTED_LINES)..];
                lines.extend(last.iter().map(|line| format!("    {line}")));
            }
        }
        lines.truncate(self.tail.limit);
        lines
    }

    pub(super) fn write_verdict(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        let decision = &self.decision;
        writeln!(out, "=== TEST CYCLE ===\nVERDICT={}", decision.verdict)?;
        writeln!(out, "TEST_COMMAND={}", one_line(&self.test_command))?;
        if let Some(problem) = &decision.setup_error {
            let hint = problem.hint.as_ref().map(|hint| format!("; {hint}")).unwrap_or_default();
            let log = self
                .log
                .as_ref()
                .map(|log| format!(" (log: {})", log.display()))
                .unwrap_or_default();
            let project =
                problem.project.as_ref().map(|folder| format!("{folder}: ")).unwrap_or_default();
            let others = self.run.runner.iter().flat_map(|runner| &runner.also_seen);
            let others: String = others.map(|other| format!("; also seen: {other}")).collect();
            writeln!(out, "STATUS=ERROR\nISSUE_COUNT=1\nISSUES:")?;
            writeln!(
                out,
                "  - SEVERITY=ERROR TYPE=test_setup MSG={}{log}",
                value(&format!("{project}{}{hint}{others}", problem.message))
            )?;
        } else {
            writeln!(
                out,
                "TEST_EXIT={}",
                self.run
                    .process
                    .as_ref()
                    .map_or(self.run.status().exit_code().into(), |process| process.code)
            )?;
            writeln!(out, "CYCLE={}\nMAX_CYCLES={}", decision.cycle, self.limits.max_cycles)?;
            writeln!(
                out,
                "STUCK_THRESHOLD={}\nFAILURE_SIGNATURE={}",
                self.limits.stuck_threshold, self.signature
            )?;
            writeln!(
                out,
                "STATUS={}",
                if decision.verdict == Verdict::Green { "OK" } else { "WARN" }
            )?;
            writeln!(out, "ISSUE_COUNT={}", u8::from(decision.reason.is_some()))?;
            self.write_additions(out)?;
        }
        writeln!(out, "=== END TEST CYCLE ===")
    }

    /// The lines that the shell driver does not have.
    fn write_additions(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        let decision = &self.decision;
        if let Some(reason) = decision.reason {
            writeln!(out, "REASON={reason}")?;
        }
        if let Some(runner) = &self.run.runner {
            writeln!(out, "RUNNER={} (from {})", runner.name, value(&runner.chosen_by))?;
            list(out, "ALSO_SEEN", &runner.also_seen)?;
        }
        if self.run.tests.iter().all(|test| test.named_by != NamedBy::Command) {
            let tests = self.run.summary();
            writeln!(out, "TESTS={tests}")?;
        }
        let tampering: Vec<String> = decision
            .tampering
            .iter()
            .map(|change| format!("{}: {}", change.test, change.detail))
            .collect();
        list(out, "TEST_CHANGED", &tampering)?;
        let review: Vec<String> = decision.review.iter().map(ToString::to_string).collect();
        list(out, "REVIEW", &review)?;
        list(out, "FIXED", &decision.fixed)?;
        list(out, "NEW", &decision.new)?;
        list(out, "STILL_FAILING", &decision.still_failing)?;
        list(out, "NOT_RUN", &decision.not_run)?;
        list(out, "WARNING", &self.run.warnings)?;
        if let Some(log) = &self.log {
            writeln!(out, "LOG={}", one_line(&log.to_string_lossy()))?;
        }
        writeln!(out, "NEXT={}", self.next_step())
    }

    pub(super) fn write_failures(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        // The output section is all that there is to say of a whole command.
        let tests = self.run.failures().filter(|test| test.named_by != NamedBy::Command);
        let count = self.run.problems.len() + tests.clone().count();
        if count == 0 {
            return Ok(());
        }
        writeln!(out, "=== FAILURES ===")?;
        for entry in
            self.run.problems.iter().map(of_problem).chain(tests.map(of_test)).take(MAX_DETAILED)
        {
            entry.lines().try_for_each(|line| writeln!(out, "{}", defused(line)))?;
        }
        if count > MAX_DETAILED {
            writeln!(out, "- and {} more; see the log", count - MAX_DETAILED)?;
        }
        writeln!(out, "=== END FAILURES ===")
    }
}

fn of_problem(problem: &Problem) -> String {
    let (title, more) = problem.message.split_once('\n').unwrap_or((&problem.message, ""));
    let project = problem.project.as_ref().map(|folder| format!("{folder}: ")).unwrap_or_default();
    let mut entry = format!("- {project}{title}\n{}", indented(more));
    entry.extend(problem.location.as_ref().map(|place| indented(&format!("at {place}"))));
    entry.extend(problem.detail.as_deref().map(indented));
    entry.extend(problem.hint.as_ref().map(|hint| indented(&format!("hint: {hint}"))));
    entry
}

fn of_test(test: &TestResult) -> String {
    let mut entry = format!("- {}\n", one_line(&test.label()));
    entry.extend(test.message.as_deref().map(indented));
    for (label, value) in [("expected:", &test.expected), ("actual:  ", &test.actual)] {
        entry.extend(value.as_ref().map(|value| indented(&format!("{label} {value}"))));
    }
    entry.extend(test.location.as_ref().map(|place| indented(&format!("at {place}"))));
    entry
}

/// The first and last lines of `text`, since errors stand at either end.
fn indented(text: &str) -> String {
    let text = plain(text);
    let mut lines: Vec<&str> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    if lines.len() > MAX_DETAIL_LINES {
        lines.splice(MAX_DETAIL_LINES / 2..lines.len() - MAX_DETAIL_LINES / 2, ["[…]"]);
    }
    lines.iter().map(|line| format!("    {line}\n")).collect()
}

fn list(out: &mut dyn fmt::Write, key: &str, items: &[String]) -> fmt::Result {
    items.iter().take(MAX_LISTED).try_for_each(|item| writeln!(out, "{key}={}", value(item)))?;
    match items.len().saturating_sub(MAX_LISTED) {
        0 => Ok(()),
        more => writeln!(out, "{key}_MORE={more}"),
    }
}

/// Text from a test, made fit to follow a key.
pub(super) fn value(text: &str) -> String {
    clip(&one_line(text), MAX_LINE_BYTES).replace("VERDICT=", "VERDICT =")
}

/// A line from a test, changed if it could pass for a key or the edge of a section.
pub(super) fn defused(line: &str) -> String {
    let line = value(line);
    let is_key = line.split_once('=').is_some_and(|(key, _)| {
        !key.is_empty()
            && key.trim_end().bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    });
    let is_edge = line.starts_with("=== ")
        && ["TEST ", "END ", "FAILURES", "LOOP "].iter().any(|start| line[4..].starts_with(start));
    if is_key || is_edge || line == "ISSUES:" { format!("| {line}") } else { line }
}
