//! The report of a cycle: `KEY=value` lines and closed sections, for scripts and agents alike.
//!
//! Its reader acts on `VERDICT=`, and tests can print anything. So all text from a test goes
//! through [`value`] or [`escaped`], and every list and section has a bound.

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
            writeln!(out, "{}", escaped(&line))?;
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
        let shown: HashSet<&str> = failures.lines().map(str::trim).collect();
        let is_new = |line: &&str| !line.trim().is_empty() && !shown.contains(line.trim());
        if !self.tail.lines.is_empty() {
            return self.tail.lines.iter().filter(|line| is_new(&line.as_str())).cloned().collect();
        }
        let mut lines = Vec::new();
        let named = self.run.failures().filter(|test| test.named_by == NamedBy::Source);
        for test in named.take(MAX_DETAILED) {
            let printed = plain(test.output.as_deref().unwrap_or_default());
            let printed: Vec<&str> = printed.lines().filter(is_new).collect();
            if !printed.is_empty() {
                lines.push(format!("- {} printed:", one_line(&test.label())));
                let last = &printed[printed.len().saturating_sub(MAX_PRINTED_LINES)..];
                lines.extend(last.iter().map(|line| format!("    {line}")));
            }
        }
        lines.truncate(self.tail.limit);
        lines
    }

    fn write_verdict(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        writeln!(out, "=== TEST CYCLE ===")?;
        writeln!(out, "VERDICT={}", self.decision.verdict)?;
        writeln!(out, "TEST_COMMAND={}", one_line(&self.test_command))?;
        match &self.decision.setup_error {
            Some(problem) => self.write_setup_error(problem, out)?,
            None => {
                self.write_status(out)?;
                self.write_additions(out)?;
            }
        }
        writeln!(out, "=== END TEST CYCLE ===")
    }

    fn write_setup_error(&self, problem: &Problem, out: &mut dyn fmt::Write) -> fmt::Result {
        let mut message = project_prefix(problem) + &problem.message;
        if let Some(hint) = &problem.hint {
            message += &format!("; {hint}");
        }
        for other in self.run.runner.iter().flat_map(|runner| &runner.also_seen) {
            message += &format!("; also seen: {other}");
        }
        writeln!(out, "STATUS=ERROR\nISSUE_COUNT=1\nISSUES:")?;
        write!(out, "  - SEVERITY=ERROR TYPE=test_setup MSG={}", value(&message))?;
        if let Some(log) = &self.log {
            write!(out, " (log: {})", log.display())?;
        }
        writeln!(out)
    }

    /// The lines of `run-test-cycle.sh`, the script that this report can stand in for, in its
    /// order.
    fn write_status(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        let decision = &self.decision;
        let exit_code = match &self.run.process {
            Some(process) => process.code,
            None => self.run.status().exit_code().into(),
        };
        let status = if decision.verdict == Verdict::Green { "OK" } else { "WARN" };
        writeln!(out, "TEST_EXIT={exit_code}")?;
        writeln!(out, "CYCLE={}", decision.cycle)?;
        writeln!(out, "MAX_CYCLES={}", self.limits.max_cycles)?;
        writeln!(out, "STUCK_THRESHOLD={}", self.limits.stuck_threshold)?;
        writeln!(out, "FAILURE_SIGNATURE={}", self.signature)?;
        writeln!(out, "STATUS={status}")?;
        writeln!(out, "ISSUE_COUNT={}", u8::from(decision.reason.is_some()))
    }

    /// The lines that that script does not have.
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

    fn write_failures(&self, out: &mut dyn fmt::Write) -> fmt::Result {
        // The output section is all that there is to say of a whole command.
        let tests = self.run.failures().filter(|test| test.named_by != NamedBy::Command);
        let count = self.run.problems.len() + tests.clone().count();
        if count == 0 {
            return Ok(());
        }
        writeln!(out, "=== FAILURES ===")?;
        let entries = self.run.problems.iter().map(of_problem).chain(tests.map(of_test));
        for entry in entries.take(MAX_DETAILED) {
            for line in entry.lines() {
                writeln!(out, "{}", escaped(line))?;
            }
        }
        if count > MAX_DETAILED {
            writeln!(out, "- and {} more; see the log", count - MAX_DETAILED)?;
        }
        writeln!(out, "=== END FAILURES ===")
    }
}

fn project_prefix(problem: &Problem) -> String {
    problem.project.as_ref().map(|folder| format!("{folder}: ")).unwrap_or_default()
}

fn of_problem(problem: &Problem) -> String {
    let (title, more) = problem.message.split_once('\n').unwrap_or((&problem.message, ""));
    let mut entry = format!("- {}{title}\n{}", project_prefix(problem), indented(more));
    if let Some(place) = &problem.location {
        entry += &indented(&format!("at {place}"));
    }
    if let Some(detail) = &problem.detail {
        entry += &indented(detail);
    }
    if let Some(hint) = &problem.hint {
        entry += &indented(&format!("hint: {hint}"));
    }
    entry
}

fn of_test(test: &TestResult) -> String {
    let mut entry = format!("- {}\n", one_line(&test.label()));
    if let Some(message) = &test.message {
        entry += &indented(message);
    }
    if let Some(expected) = &test.expected {
        entry += &indented(&format!("expected: {expected}"));
    }
    if let Some(actual) = &test.actual {
        entry += &indented(&format!("actual:   {actual}"));
    }
    if let Some(place) = &test.location {
        entry += &indented(&format!("at {place}"));
    }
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
    for item in items.iter().take(MAX_LISTED) {
        writeln!(out, "{key}={}", value(item))?;
    }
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
pub(super) fn escaped(line: &str) -> String {
    let line = value(line);
    let is_key = line.split_once('=').is_some_and(|(key, _)| {
        !key.is_empty()
            && key.trim_end().bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    });
    let is_edge = line.starts_with("=== ")
        && ["TEST ", "END ", "FAILURES", "LOOP "].iter().any(|start| line[4..].starts_with(start));
    if is_key || is_edge || line == "ISSUES:" { format!("| {line}") } else { line }
}
