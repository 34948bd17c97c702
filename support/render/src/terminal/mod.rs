//! A run for people: live progress, then failures, then one summary line.
//!
//! The text has ANSI styles. Write it through `anstream`, which drops them where they do not belong.

mod failure;
mod progress;
mod style;

use std::io::{self, Write};

use testrig_model::text::{counted, one_line};
use testrig_model::{Reason, Run, Status};

pub use self::progress::Progress;
use self::style::{BAD, DIM, GOOD, NOTE};

/// Further failures get a line each, and past `MAX_NAMED` they are counted.
const MAX_DETAILED: usize = 50;
const MAX_NAMED: usize = 1000;

/// Writes the failures, the problems, the warnings and the summary line.
///
/// # Errors
///
/// If `out` fails.
pub fn write(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let mut failures: Vec<_> = run.failures().collect();
    failures.sort_by_key(|test| &test.suite);
    for (index, test) in failures.iter().enumerate().take(MAX_NAMED) {
        match index < MAX_DETAILED {
            true => failure::write_test(test, out)?,
            false => failure::write_title(test, out)?,
        }
    }
    if failures.len() > MAX_NAMED {
        writeln!(
            out,
            "{DIM}… and {} more; --format json lists them all{DIM:#}",
            failures.len() - MAX_NAMED
        )?;
    }
    run.problems.iter().try_for_each(|problem| failure::write_problem(problem, out))?;
    for test in run.tests.iter().filter(|test| test.reason == Some(Reason::Flaky)).take(MAX_NAMED) {
        writeln!(out, "{NOTE}FLAKY{NOTE:#} {}", one_line(&test.label()))?;
    }
    for warning in &run.warnings {
        writeln!(out, "{NOTE}warning:{NOTE:#} {}", one_line(warning))?;
    }
    write_summary(run, out)
}

fn write_summary(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let summary = run.summary();
    let (style, word) = match run.status() {
        Status::Passed => (GOOD, "PASSED"),
        Status::Failed => (BAD, "FAILED"),
        Status::Broken => (BAD, "ERROR"),
        Status::NoTests => (NOTE, "NO TESTS RAN"),
    };
    write!(out, "{style}{word}:{style:#} {} passed, {} failed", summary.passed, summary.failed)?;
    if summary.skipped > 0 {
        write!(out, ", {} skipped", summary.skipped)?;
    }
    if !run.problems.is_empty() {
        write!(out, ", {}", counted(run.problems.len(), "problem"))?;
    }
    if let Some(duration) = run.process.as_ref().and_then(|process| process.duration) {
        write!(out, " {DIM}in {:.2} s{DIM:#}", duration.as_secs_f64())?;
    }
    writeln!(out)
}

#[cfg(test)]
mod tests {
    use testrig_model::{Event, Location, Outcome, Problem, ProblemKind, TestResult};

    use super::*;

    #[test]
    fn failures_come_first_and_stay_text() {
        let mut compared = TestResult::new(["calc"], "adds\x1b[2J\nrows", Outcome::Failed);
        compared.case = Some("[1]".into());
        compared.message = Some("not equal\n  left: -1\n right: 5".into());
        compared.stack_trace = Some(
            "at add (calc.js:3:1)\nat a (node:x:1:1)\nat b (node:y:1:1)\nat t (t.js:9:1)".into(),
        );
        compared.output = Some("bell\x07".into());
        compared.infer_details();
        let mut long = TestResult::new(["calc"], "lists", Outcome::Failed);
        (long.expected, long.actual) = (Some("a\nb\nc".into()), Some("a\nx\nc".into()));
        let problem = Problem::new(ProblemKind::Build, "no `c`")
            .at(Location::new("a.rs", 2))
            .with_hint("declare it");
        let passed = TestResult::new(["calc"], "doubles", Outcome::Passed);
        let run = Run::from_iter([
            passed.into(),
            compared.into(),
            long.into(),
            problem.into(),
            Event::warning("slow"),
        ]);

        let mut text = Vec::new();
        write(&run, &mut text).unwrap();
        insta::assert_snapshot!(anstream::adapter::strip_str(str::from_utf8(&text).unwrap()));
    }
}
