//! Writes one failed test, or one problem, for a terminal.
//!
//! A failure is its title, message, compared values, place, stack trace and output, in that order.
//! Long texts lose their middle, and library frames are folded.

use std::collections::HashSet;
use std::io::{self, Write};

use anstyle::Style;
use similar::{ChangeTag, TextDiff};
use testrig_failure::stack;
use testrig_model::text::{clip, counted, one_line, plain};
use testrig_model::{Problem, Reason, TestResult};

use super::style::{ACTUAL, BAD, DIM, EXPECTED, NOTE, PLACE, PLAIN, STRONG};

const MAX_LINES: usize = 40;
const MAX_LINE_BYTES: usize = 500;
/// How many unchanged lines a diff shows around each change.
const CONTEXT_LINES: usize = 3;
const VALUE_LABELS: &[&str] = &["left:", "right:", "expected:", "actual:", "received:", "but was:"];

pub(super) fn write_title(test: &TestResult, out: &mut dyn Write) -> io::Result<()> {
    let word = match test.reason {
        Some(Reason::TimedOut) => "TIMEOUT",
        Some(Reason::Crashed) => "CRASH",
        _ => "FAIL",
    };
    writeln!(
        out,
        "{BAD}{word}{BAD:#} {STRONG}{}{STRONG:#}",
        clip(&one_line(&test.label()), MAX_LINE_BYTES)
    )
}

/// What a test printed, if anything, under its name.
pub(super) fn write_output(test: &TestResult, out: &mut dyn Write) -> io::Result<()> {
    let Some(output) = &test.output else { return Ok(()) };
    writeln!(out, "{DIM}OUTPUT{DIM:#} {}", clip(&one_line(&test.label()), MAX_LINE_BYTES))?;
    for line in plain(output).lines() {
        writeln!(out, "  {line}")?;
    }
    Ok(())
}

pub(super) fn write_test(test: &TestResult, out: &mut dyn Write) -> io::Result<()> {
    write_title(test, out)?;
    let message = test.message.as_deref().unwrap_or_default();
    match test.expected.as_deref().zip(test.actual.as_deref()) {
        Some((expected, actual)) if !testrig_failure::needs_its_layout(message) => {
            // The values are shown below, so lines that only repeat them are left out.
            let others = message.lines().filter(|line| !repeats(line, [expected, actual]));
            write_message(others, out)?;
            write_values(&plain(expected), &plain(actual), out)?;
        }
        _ => write_message(message.lines(), out)?,
    }
    if let Some(place) = &test.location {
        writeln!(out, "  at {PLACE}{}{PLACE:#}", one_line(&place.to_string()))?;
    }
    let trace = test.stack_trace.as_deref().unwrap_or_default();
    if !trace.lines().any(is_frame) {
        // JUnit's writers put any details where a trace would be, often with the message again.
        let said: HashSet<&str> = message.lines().map(str::trim).collect();
        let details = trace.lines().filter(|line| !said.contains(line.trim()));
        block(&details.collect::<Vec<_>>().join("\n"), DIM, out)?;
    } else if !message.starts_with("Multiple failures or warnings") {
        // NUnit has the trace of each of several failures in that message.
        block(&folded(trace), DIM, out)?;
    }
    for file in &test.attachments {
        writeln!(out, "  {DIM}attached:{DIM:#} {}", one_line(file))?;
    }
    if let Some(output) = &test.output {
        writeln!(out, "  {DIM}output:{DIM:#}")?;
        block(&output.lines().map(|line| format!("  {line}\n")).collect::<String>(), PLAIN, out)?;
    }
    writeln!(out)
}

/// Whether a line is one of the values, with its label.
fn repeats(line: &str, values: [&str; 2]) -> bool {
    VALUE_LABELS.iter().any(|label| {
        line.trim().split_at_checked(label.len()).is_some_and(|(start, value)| {
            start.eq_ignore_ascii_case(label) && values.contains(&value.trim())
        })
    })
}

fn write_message<'a>(lines: impl Iterator<Item = &'a str>, out: &mut dyn Write) -> io::Result<()> {
    let mut lines: Vec<&str> = lines.collect();
    lines.dedup_by(|next, line| next.is_empty() && line.is_empty());
    // .NET puts a whole chain of inner exceptions on one line.
    let mut text = lines.join("\n");
    if text.contains("Exception: ") {
        text = text.replace(" ---> ", "\n---> ");
    }
    block(text.trim_end(), PLAIN, out)
}

pub(super) fn write_problem(problem: &Problem, out: &mut dyn Write) -> io::Result<()> {
    let (title, more) = problem.message.split_once('\n').unwrap_or((&problem.message, ""));
    let project = problem.project.as_ref().map(|folder| format!("{folder}: ")).unwrap_or_default();
    writeln!(out, "{BAD}ERROR{BAD:#} {STRONG}{}{STRONG:#}", one_line(&(project + title)))?;
    block(more, PLAIN, out)?;
    let place = problem.location.as_ref().map(ToString::to_string);
    if let Some(place) = place.filter(|place| !title.starts_with(place)) {
        writeln!(out, "  at {PLACE}{}{PLACE:#}", one_line(&place))?;
    }
    block(problem.detail.as_deref().unwrap_or_default(), DIM, out)?;
    if let Some(hint) = &problem.hint {
        writeln!(out, "  {NOTE}hint:{NOTE:#} {}", one_line(hint))?;
    }
    writeln!(out)
}

fn write_values(expected: &str, actual: &str, out: &mut dyn Write) -> io::Result<()> {
    if !expected.contains('\n') && !actual.contains('\n') {
        writeln!(out, "  expected: {EXPECTED}{}{EXPECTED:#}", clip(expected, MAX_LINE_BYTES))?;
        return writeln!(out, "  actual:   {ACTUAL}{}{ACTUAL:#}", clip(actual, MAX_LINE_BYTES));
    }
    writeln!(out, "  {EXPECTED}- expected{EXPECTED:#}, {ACTUAL}+ actual{ACTUAL:#}")?;
    let diff = TextDiff::from_lines(expected, actual);
    let edits = diff.grouped_ops(CONTEXT_LINES).concat();
    let changes = edits.iter().flat_map(|edit| diff.iter_changes(edit));
    for change in changes.take(MAX_LINES) {
        let style = match change.tag() {
            ChangeTag::Delete => EXPECTED,
            ChangeTag::Insert => ACTUAL,
            ChangeTag::Equal => PLAIN,
        };
        writeln!(
            out,
            "  {style}{} {}{style:#}",
            change.tag(),
            clip(change.value().trim_end(), MAX_LINE_BYTES)
        )?;
    }
    Ok(())
}

fn is_frame(line: &str) -> bool {
    stack::frame(line).is_some() || line.trim_start().starts_with("at ")
}

/// The frames of a trace, with each stretch of library code as one line. Nothing, if the failure's
/// place is the only frame of the user's own.
fn folded(trace: &str) -> String {
    // NUnit repeats the trace for each failed assertion, with its number.
    let trace = match trace.split_once("\n1) ") {
        Some((first, rest)) if !rest.contains("\n2) ") => first,
        _ => trace,
    };
    let frames: Vec<&str> =
        trace.lines().filter(|line| is_frame(line) || stack::is_divider(line)).collect();
    if !adds_to_the_place(&frames) {
        return String::new();
    }
    let mut text = String::new();
    let are_library =
        |one: &&str, next: &&str| stack::is_library_frame(one) && stack::is_library_frame(next);
    for stretch in frames.chunk_by(are_library) {
        if stack::is_library_frame(stretch[0]) {
            text.push_str(&format!("  … {}\n", counted(stretch.len(), "library frame")));
        } else {
            text.push_str(&format!("  {}\n", stretch[0].trim()));
        }
    }
    text
}

/// Whether the frames say more than the failure's place, which is shown anyway.
fn adds_to_the_place(frames: &[&str]) -> bool {
    if frames.iter().any(|line| stack::is_divider(line)) {
        return true;
    }
    let mut own_frames = frames.iter().filter(|line| !stack::is_library_frame(line));
    let Some(first) = own_frames.next() else { return false };
    // A frame without a file still names a method.
    let Some(place) = stack::frame(first) else { return true };
    own_frames.filter_map(|line| stack::frame(line)).any(|other| other != place)
}

/// Writes both ends of a text, indented.
fn block(text: &str, style: Style, out: &mut dyn Write) -> io::Result<()> {
    let text = plain(text);
    let count = text.lines().count();
    let left_out = MAX_LINES / 2..count.saturating_sub(MAX_LINES / 2);
    for (index, line) in text.lines().enumerate() {
        if !left_out.contains(&index) {
            writeln!(
                out,
                "{style}{}{style:#}",
                format!("  {}", clip(line, MAX_LINE_BYTES)).trim_end()
            )?;
        } else if index == left_out.start {
            writeln!(out, "  {DIM}… {}{DIM:#}", counted(left_out.len(), "more line"))?;
        }
    }
    Ok(())
}
