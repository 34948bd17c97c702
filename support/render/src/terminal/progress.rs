//! Shows a run's events on standard error as they happen.
//!
//! What starts, fails or is slow gets a line that stays. On a terminal, a spinner below those lines
//! keeps the counts up to date.

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};
use testrig_model::text::{clip, one_line};
use testrig_model::{Event, Outcome, Summary};

/// The report at the end has all failures, and whole.
const MAX_LIVE_FAILURES: usize = 20;
const MAX_LINE_BYTES: usize = 200;

/// Says what is being run, what fails and what is slow. On a terminal it also keeps one line up to
/// date, until it is dropped.
#[derive(Debug, Default)]
pub struct Progress {
    bar: Option<ProgressBar>,
    summary: Summary,
    /// The labels of the failures that have had their line.
    shown_failures: HashSet<String>,
    /// A debugger has the terminal.
    is_quiet: bool,
}

impl Progress {
    /// Shows what an event adds.
    pub fn show(&mut self, event: &Event) {
        match event {
            // A run of several projects names each as it starts.
            Event::RunStarted(runner) if runner.name == "projects" => *self = Self::default(),
            Event::ProjectStarted { project, runner } => {
                let folder = project.as_deref().unwrap_or(".");
                self.say(&format!(
                    "Running {} in {folder} (from {})",
                    runner.command, runner.chosen_by
                ));
            }
            Event::RunStarted(runner) => {
                *self = Self::default();
                let others: String =
                    runner.also_seen.iter().map(|other| format!("; also seen: {other}")).collect();
                self.say(&format!(
                    "Running {} (from {}{others})",
                    runner.command, runner.chosen_by
                ));
            }
            Event::WaitingForDebugger(target) => {
                *self = Self { is_quiet: true, ..Self::default() };
                self.say(&format!(
                    "{} waits for a debugger. Process id: {}",
                    target.module, target.pid
                ));
                self.say(&format!("For launch.json: {}", serde_json::json!(target.attach)));
            }
            Event::Progress { message } => {
                if let Some(bar) = self.bar() {
                    bar.set_message(one_line(message));
                }
            }
            Event::TestFailing { .. } => {
                if let Some(label) = event.label() {
                    self.say_failure(label, None);
                }
            }
            Event::TestFinished(test) => {
                self.summary.count(test.outcome);
                if test.outcome == Outcome::Failed {
                    self.say_failure(test.label(), test.message.as_deref());
                }
                let Summary { passed, failed, .. } = self.summary;
                if let Some(bar) = self.bar() {
                    bar.set_prefix(format!("{passed} passed, {failed} failed "));
                }
            }
            Event::TestSlow { id, seconds } => {
                self.say(&format!("slow: {id} is still running after {seconds} s"));
            }
            Event::ProcessExited(_) => *self = Self::default(),
            _ => {}
        }
        if matches!(event, Event::RunStarted(_)) {
            self.bar();
        }
    }

    /// Writes a line that stays.
    pub fn say(&self, line: &str) {
        // Progress that cannot be shown is no reason to stop.
        let write = || drop(writeln!(crate::Inert::text(io::stderr()), "{}", one_line(line)));
        match &self.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }

    /// Names a failure once, though its result may follow the first news of it.
    fn say_failure(&mut self, label: String, message: Option<&str>) {
        let mut line = format!("failed: {label}");
        if self.shown_failures.len() >= MAX_LIVE_FAILURES || !self.shown_failures.insert(label) {
            return;
        }
        if let Some(cause) = message.and_then(|message| message.lines().next()) {
            line = format!("{line}: {}", clip(cause, MAX_LINE_BYTES));
        }
        self.say(&line);
    }

    /// The spinner, which is started on first use. `None` where there can be none.
    fn bar(&mut self) -> Option<&ProgressBar> {
        if self.bar.is_none() && !self.is_quiet && io::stderr().is_terminal() {
            let style =
                ProgressStyle::with_template("{spinner} {elapsed} {prefix}{wide_msg:.dim}").ok()?;
            let bar = ProgressBar::new_spinner()
                .with_style(style)
                .with_finish(indicatif::ProgressFinish::AndClear);
            bar.enable_steady_tick(Duration::from_millis(100));
            self.bar = Some(bar);
        }
        self.bar.as_ref()
    }
}
