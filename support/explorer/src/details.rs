//! The pane beside the tree.

use ratatui::style::Stylize;
use ratatui::text::{Line, Span};
use testrig_model::text::{counted, one_line, plain};
use testrig_model::{Outcome, Reason, Run, TestResult};
use testrig_render::{Report, terminal};

use crate::app::App;
use crate::tree::{State, Test};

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
    let failed =
        app.tree.walk(app.cursor..app.cursor + 1, |it| it.count(State::Failed) > 0).into_iter();
    let failed = failed
        .filter_map(|it| app.tree.nodes[it].test.as_ref())
        .filter(|it| it.state == State::Failed);
    lines.extend(
        failed
            .take(MAX_LISTED)
            .map(|test| Line::from(vec![mark(State::Failed), one_line(&test.id).into()])),
    );
    lines
}

/// What the terminal's writer writes, in this pane's own styles.
fn written(write: impl FnOnce(&mut Vec<u8>) -> std::io::Result<()>) -> Vec<Line<'static>> {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    let _ = write(&mut bytes);
    let styled = |line: &str| match (Line::raw(line.replace('\t', "    ")), line.trim_start()) {
        (line, text)
            if ["FAIL", "ERROR", "CRASH", "TIMEOUT", "actual:"]
                .iter()
                .any(|it| text.starts_with(it)) =>
        {
            line.red()
        }
        (line, text) if text.starts_with("expected:") => line.green(),
        (line, text) if text.starts_with("warning:") || text.starts_with("hint:") => line.yellow(),
        (line, text) if text.starts_with("at ") => line.cyan(),
        (line, _) => line,
    };
    plain(&String::from_utf8_lossy(&bytes)).lines().map(styled).collect()
}

fn of_report(run: &Run) -> Vec<Line<'static>> {
    written(|out| match &run.coverage {
        Some(coverage) => terminal::write(&Report::of_coverage(coverage, run), out),
        None => terminal::write_problems(run, out),
    })
}

fn of_test(test: &Test, chosen_case: Option<&str>) -> Vec<Line<'static>> {
    let mut lines = vec![Line::raw(one_line(&test.id)).bold()];
    lines.extend(test.location.iter().map(|place| Line::raw(one_line(&place.to_string())).dim()));
    if let Some(case) = chosen_case {
        lines
            .push(Line::raw(format!("Enter runs only the row {}", one_line(case.trim()))).yellow());
    }
    lines.push(Line::default());
    let mut rows: Vec<&TestResult> = test.results.iter().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(row.outcome));
    lines.extend(rows.iter().take(MAX_LISTED).map(|row| of_row(row)));
    lines
        .push(Line::raw(if rows.is_empty() { "It has not run. Enter runs it." } else { "" }).dim());
    for row in rows.iter().take(MAX_LISTED) {
        lines.extend(written(|out| match row.outcome {
            Outcome::Failed => terminal::write_failure(row, out),
            _ => {
                let texts = row
                    .message
                    .iter()
                    .chain(row.attempts.iter().flat_map(|it| &it.message))
                    .chain(&row.output);
                texts.for_each(|text| out.extend(format!("{}:\n{text}\n\n", row.title()).bytes()));
                Ok(())
            }
        }));
    }
    lines
}

fn of_row(row: &TestResult) -> Line<'static> {
    let notes = [
        row.framework.clone(),
        row.duration.map(|time| format!("{:.1} ms", time.as_secs_f64() * 1e3)),
        (row.reason == Some(Reason::Flaky)).then(|| "flaky".into()),
    ];
    let notes: String = notes.into_iter().flatten().map(|note| format!("  {note}")).collect();
    Line::from(vec![
        mark(row.outcome.into()),
        one_line(&row.title()).into(),
        one_line(&notes).dim(),
    ])
}
