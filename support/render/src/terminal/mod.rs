//! A run for people: live progress, then failures, then one summary line.
//!
//! The text has ANSI styles. Write it through `anstream`, which drops them where they do not belong.

mod coverage;
mod failure;
mod progress;
mod projects;
mod style;
mod totals;
mod tree;

use std::io::{self, Write};

use testrig_model::text::one_line;
use testrig_model::{Outcome, Reason, Run, Status, TestResult};

pub use self::progress::Progress;
use self::style::{BAD, DIM, GOOD, NOTE, STRONG};
use crate::{Inert, Report};

/// Further failures get a line each, and past `MAX_NAMED` they are counted.
const MAX_DETAILED: usize = 50;
const MAX_NAMED: usize = 1000;

/// Writes the failures, the coverage table, the problems, any lists and the summary line.
///
/// # Errors
///
/// If `out` fails.
pub fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let out = &mut Inert::text(out);
    let run = report.run;
    tree::write(&run.listed, out)?;
    if report.shows_output {
        for test in run.tests.iter().filter(|test| test.outcome != Outcome::Failed) {
            failure::write_output(test, out)?;
        }
    }
    let mut failures: Vec<_> = run.failures().collect();
    failures.sort_by_key(|test| (&test.project, &test.suite));
    for (index, test) in failures.iter().enumerate().take(MAX_NAMED) {
        if index < MAX_DETAILED {
            failure::write_test(test, out)?;
        } else {
            failure::write_title(test, out)?;
        }
    }
    write_rest(run.summary().failed, MAX_NAMED, out)?;
    coverage::write(report, out)?;
    totals::write(report, out)?;
    for problem in &run.problems {
        failure::write_problem(problem, out)?;
    }
    for test in run.tests.iter().filter(|test| test.reason == Some(Reason::Flaky)).take(MAX_NAMED) {
        writeln!(out, "{NOTE}FLAKY{NOTE:#} {}", one_line(&test.label()))?;
    }
    write_lists(report, out)?;
    write_warnings(run, out)?;
    projects::write(&run.projects, out)?;
    write_summary(report, out)
}

/// Writes one failed test.
///
/// # Errors
///
/// If `out` fails.
pub fn write_failure(test: &TestResult, out: &mut dyn Write) -> io::Result<()> {
    failure::write_test(test, &mut Inert::text(out))
}

/// Writes the problems and warnings alone.
///
/// # Errors
///
/// If `out` fails.
pub fn write_problems(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    let out = &mut Inert::text(out);
    for problem in &run.problems {
        failure::write_problem(problem, out)?;
    }
    write_warnings(run, out)
}

fn write_warnings(run: &Run, out: &mut dyn Write) -> io::Result<()> {
    for warning in &run.warnings {
        writeln!(out, "{NOTE}warning:{NOTE:#} {}", one_line(warning))?;
    }
    Ok(())
}

fn write_lists(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    for (title, labels) in report.changes.iter().flat_map(|changes| changes.sections()) {
        writeln!(out, "{STRONG}{title}: {}{STRONG:#}", labels.len())?;
        for label in labels.iter().take(MAX_DETAILED) {
            writeln!(out, "  {}", one_line(label))?;
        }
        write_rest(labels.len(), MAX_DETAILED, out)?;
    }
    let slowest = report.run.slowest(report.slowest);
    if !slowest.is_empty() {
        writeln!(out, "{STRONG}Slowest:{STRONG:#}")?;
    }
    for test in slowest {
        let seconds = test.duration.unwrap_or_default().as_secs_f64();
        writeln!(out, "{seconds:>9.3} s  {}", one_line(&test.label()))?;
    }
    Ok(())
}

fn write_rest(count: usize, shown: usize, out: &mut dyn Write) -> io::Result<()> {
    match count.saturating_sub(shown) {
        0 => Ok(()),
        more => writeln!(out, "{DIM}… and {more} more; --format json lists them all{DIM:#}"),
    }
}

fn write_summary(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let style = match report.status() {
        Status::Passed => GOOD,
        Status::Failed | Status::Broken => BAD,
        Status::NoTests => NOTE,
    };
    write!(out, "{style}{}:{style:#} {}", report.headline(), report.figures())?;
    if let Some(duration) = report.run.process.as_ref().and_then(|process| process.duration) {
        write!(out, " {DIM}in {:.2} s{DIM:#}", duration.as_secs_f64())?;
    }
    writeln!(out)
}

#[cfg(test)]
mod tests {
    use testrig_model::{Event, Location, Problem, ProblemKind};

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
        testrig_failure::infer_details(&mut compared);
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
        write(&Report::of_tests(&run), &mut text).unwrap();
        insta::assert_snapshot!(anstream::adapter::strip_str(str::from_utf8(&text).unwrap()));
    }
}
