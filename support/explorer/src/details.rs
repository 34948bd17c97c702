//! The lines of the pane beside the tree: the keys, or the details of the node under the cursor.
//!
//! Failures, problems and coverage are worded by `testrig_render`, so they read as in `testrig
//! run`.

use std::io::{self, Write};

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use testrig_model::text::{counted, one_line, plain};
use testrig_model::{Outcome, Reason, Run, TestResult};
use testrig_render::{Report, terminal};

use crate::app::App;
use crate::tree::{Node, State, Test};

const MAX_LISTED: usize = 200;
const HELP: &str = "\
↑ ↓ j k     move; PgUp PgDn g G jump
← → space   close and open
/           search; Esc clears
F           show only failures
n           go to the next failure
[ ]         choose one data row of a test
Enter r     run the selection
a           run everything
f           run the failures again
c           run the selection with coverage
d           debug the selection
w           turn watching on or off
s           stop
u           list the tests again
o           open the test in $EDITOR
e           open the failing line
J K         scroll this pane
q           quit";

/// The sign of a state, here and in the tree.
pub(crate) fn mark(state: State) -> Span<'static> {
    match state {
        State::Passed => "✓ ".green(),
        State::Failed => "✗ ".red(),
        State::Skipped => "- ".yellow(),
        State::NotRun => "○ ".dim(),
        State::Queued => "… ".dim(),
        State::Running => "● ".cyan(),
    }
}

pub(crate) fn lines(app: &App<'_>) -> Vec<Line<'static>> {
    let Some(node) = app.tree.nodes.get(app.cursor).filter(|_| !app.shows_help) else {
        return HELP.lines().map(Line::raw).collect();
    };
    if let Some(test) = &node.test {
        return of_test(test, app.chosen_case());
    }
    let mut lines = vec![
        Line::raw(one_line(&node.name)).bold(),
        Line::raw(counted(node.total(), "test")),
        Line::default(),
    ];
    if node.parent.is_none() {
        lines.extend(of_report(&app.reports[node.source]));
    }
    let has_failures = |group: &Node| group.count(State::Failed) > 0;
    let below = app.tree.walk(app.cursor..app.cursor + 1, has_failures);
    let tests = below.into_iter().filter_map(|node| app.tree.nodes[node].test.as_ref());
    for test in tests.filter(|test| test.state == State::Failed).take(MAX_LISTED) {
        lines.push(Line::from(vec![mark(State::Failed), one_line(&test.id).into()]));
    }
    lines
}

/// What the terminal's writer writes, in this pane's own styles.
fn written(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Vec<Line<'static>> {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    let _ = write(&mut bytes);
    plain(&String::from_utf8_lossy(&bytes)).lines().map(coloured).collect()
}

fn coloured(text: &str) -> Line<'static> {
    let line = Line::raw(text.replace('\t', "    "));
    let starts_with = |words: &[&str]| words.iter().any(|word| text.trim_start().starts_with(word));
    if starts_with(&["FAIL", "ERROR", "CRASH", "TIMEOUT", "actual:"]) {
        line.red()
    } else if starts_with(&["expected:"]) {
        line.green()
    } else if starts_with(&["warning:", "hint:"]) {
        line.yellow()
    } else if starts_with(&["at "]) {
        line.cyan()
    } else {
        line
    }
}

fn of_report(run: &Run) -> Vec<Line<'static>> {
    written(|out| match &run.coverage {
        Some(coverage) => terminal::write(&Report::of_coverage(coverage, run), out),
        None => terminal::write_problems(run, out),
    })
}

/// A test's name and place, a line for each data row, and then what each row said.
fn of_test(test: &Test, chosen_case: Option<&str>) -> Vec<Line<'static>> {
    let mut lines = vec![Line::raw(one_line(&test.id)).bold()];
    if let Some(place) = &test.location {
        lines.push(Line::raw(one_line(&place.to_string())).dim());
    }
    if let Some(case) = chosen_case {
        let note = format!("Enter runs only the row {}", one_line(case.trim()));
        lines.push(Line::raw(note).yellow());
    }
    lines.push(Line::default());

    let mut rows: Vec<&TestResult> = test.results.iter().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.outcome));
    rows.truncate(MAX_LISTED);
    lines.extend(rows.iter().map(|row| of_row(row)));
    let note = if rows.is_empty() { "It has not run. Enter runs it." } else { "" };
    lines.push(Line::raw(note).dim());
    for row in rows {
        lines.extend(written(|out| write_texts(row, out)));
    }
    lines
}

fn write_texts(row: &TestResult, out: &mut dyn Write) -> io::Result<()> {
    if row.outcome == Outcome::Failed {
        return terminal::write_failure(row, out);
    }
    let of_attempts = row.attempts.iter().flat_map(|attempt| &attempt.message);
    for text in row.message.iter().chain(of_attempts).chain(&row.output) {
        write!(out, "{}:\n{text}\n\n", row.title())?;
    }
    Ok(())
}

fn of_row(row: &TestResult) -> Line<'static> {
    let mut notes = String::new();
    if let Some(framework) = &row.framework {
        notes.push_str(&format!("  {framework}"));
    }
    if let Some(duration) = row.duration {
        notes.push_str(&format!("  {:.1} ms", duration.as_secs_f64() * 1e3));
    }
    if row.reason == Some(Reason::Flaky) {
        notes.push_str("  flaky");
    }
    Line::from(vec![
        mark(row.outcome.into()),
        one_line(&row.title()).into(),
        one_line(&notes).dim(),
    ])
}
