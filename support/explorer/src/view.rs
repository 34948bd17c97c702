//! Draws the app: a line of totals, the tree, the details pane and a status line.
//!
//! Only the rows that fit are looked at, so a large tree costs no more than a small one.

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Stylize;
use ratatui::text::Line;
use ratatui::widgets::{Block, Borders, Padding, Paragraph, Wrap};
use testrig_model::text::{counted, one_line};

use crate::app::App;
use crate::details::{self, mark};
use crate::tree::{Node, State};

/// A narrower screen has the pane below the tree.
const SIDE_BY_SIDE: u16 = 100;
const KEYS: &str =
    "enter run  a all  f failures  / search  n next  e edit  w watch  ? keys  q quit";

/// What lasts from one frame to the next.
#[derive(Default)]
pub(crate) struct View {
    /// The first row of the tree that is in view.
    top: usize,
    /// How many rows of the tree fit.
    pub(crate) height: usize,
}

impl View {
    pub(crate) fn draw(&mut self, app: &mut App<'_>, frame: &mut Frame<'_>) {
        let [head, body, foot] =
            Layout::vertical([Length(1), Fill(1), Length(1)]).areas(frame.area());
        let ([tree, pane], edge) = if body.width >= SIDE_BY_SIDE {
            (Layout::horizontal([Fill(4), Fill(5)]).areas(body), Borders::LEFT)
        } else {
            (Layout::vertical([Fill(1), Fill(1)]).areas(body), Borders::TOP)
        };
        self.draw_tree(app, frame, tree);
        let block = Block::new()
            .borders(edge)
            .border_style(ratatui::style::Style::new().dim())
            .padding(Padding::left(1));
        let lines = details::lines(app);
        app.scroll = app.scroll.min(lines.len().saturating_sub(1).try_into().unwrap_or(u16::MAX));
        frame.render_widget(
            Paragraph::new(lines).wrap(Wrap { trim: false }).scroll((app.scroll, 0)).block(block),
            pane,
        );
        frame.render_widget(totals_line(app), head);
        frame.render_widget(status_line(app), foot);
    }

    fn draw_tree(&mut self, app: &mut App<'_>, frame: &mut Frame<'_>, area: Rect) {
        self.height = usize::from(area.height).max(1);
        let (rows, place) = app.rows();
        // Leave no space below the last row, and scroll no more than keeps the cursor in view.
        self.top = self.top.min(rows.len().saturating_sub(self.height));
        self.top = self.top.clamp((place + 1).saturating_sub(self.height), place);
        let shown: Vec<usize> = rows.iter().skip(self.top).take(self.height).copied().collect();
        for (&node, area) in shown.iter().zip(area.rows()) {
            // The first nodes are the sources' roots.
            let has_problem = node < app.reports.len() && !app.reports[node].problems.is_empty();
            let line = row(&app.tree.nodes[node], has_problem, !app.filter.is_off());
            frame.render_widget(if node == app.cursor { line.reversed() } else { line }, area);
        }
    }
}

fn row(node: &Node, has_problem: bool, is_forced_open: bool) -> Line<'static> {
    let arrow = match node.test {
        Some(_) => "  ",
        None if node.is_open || is_forced_open => "▾ ",
        None => "▸ ",
    };
    let note = match (&node.test, node.count(State::Failed)) {
        (Some(test), _) if test.results.len() > 1 => format!(" ×{}", test.results.len()),
        (Some(_), _) => String::new(),
        (None, 0) => format!(" {}", node.total()),
        (None, failed) => format!(" {failed} of {} failed", node.total()),
    };
    let mark = if has_problem { "! ".red().bold() } else { mark(node.state()) };
    Line::from(vec![
        " ".repeat(node.depth.min(40)).into(),
        arrow.dim(),
        mark,
        one_line(&node.name).into(),
        note.dim(),
    ])
}

fn totals_line(app: &App<'_>) -> Line<'static> {
    let mut spans = vec!["testrig  ".bold()];
    for (state, word) in [
        (State::Failed, "failed"),
        (State::Passed, "passed"),
        (State::Skipped, "skipped"),
        (State::Running, "running"),
        (State::Queued, "queued"),
        (State::NotRun, "not run"),
    ] {
        let count: usize = app.tree.roots().map(|root| app.tree.nodes[root].count(state)).sum();
        if count > 0 {
            spans.push(mark(state));
            spans.push(format!("{count} {word}  ").into());
        }
    }
    let problems: usize = app.reports.iter().map(|report| report.problems.len()).sum();
    if problems > 0 {
        spans.push(format!("! {}  ", counted(problems, "problem")).red());
    }
    if app.is_watching {
        spans.push("watching  ".cyan());
    }
    if app.filter.only_failed {
        spans.push("failures only  ".cyan());
    }
    if !app.filter.text.is_empty() {
        spans.push(format!("/{}", one_line(&app.filter.text)).cyan());
    }
    Line::from(spans)
}

fn status_line(app: &App<'_>) -> Line<'static> {
    match (app.is_typing, app.status.lines().next()) {
        (true, _) => Line::raw(format!("Search: {}▏", one_line(&app.filter.text))),
        (_, Some(status)) if app.job.is_some() => {
            Line::from(vec![mark(State::Running), one_line(status).into(), "  s stops".dim()])
        }
        (_, Some(status)) => Line::raw(one_line(status)).yellow(),
        (_, None) => Line::raw(KEYS).dim(),
    }
}
