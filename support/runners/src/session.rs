//! One launch of a planned command, from its start to its exit.
//!
//! Each line of output goes to the tools' readers, which give results as the tests end. Afterwards
//! the reports are read, and the way the command ended is checked against those results: a
//! time-out, a crash or a failed exit that no test accounts for becomes a problem.

use std::collections::HashMap;
use std::path::Path;
use std::time::{Duration, Instant};

use testrig_files::slashed;
use testrig_model::{
    Account, Event, Expected, NamedBy, Outcome, Problem, ProblemKind, ProcessExit, RunRequest,
    TestResult, text,
};
use testrig_process::{Capture, Ending, Finished, Job, Lines, Log, signal_name};

use super::compilers::Compilers;
use super::context::LaunchContext;
use super::plan::{Plan, PlanError};
use super::reports::{self, ReportGlob};
use super::results::Results;
use super::tallies::Tallies;
use super::tools::{self, Reader};
use super::{coverage, setup, shell};

const PROGRESS_EVERY: Duration = Duration::from_millis(200);
/// How much of the output explains a failure that no test accounts for.
const EVIDENCE_LINES: usize = 40;

/// Linux takes no single argument of 128 KiB, and the shell gets the whole line as one.
const MAX_LINE_BYTES: usize = 100_000;

pub(crate) struct Session<'a> {
    /// The command as the user gave it.
    pub(crate) command: &'a str,
    pub(crate) plan: &'a Plan,
    pub(crate) request: &'a RunRequest,
    pub(crate) context: &'a LaunchContext,
    /// The reports that the caller named, which take the place of what the runners say.
    pub(crate) named_reports: Vec<ReportGlob>,
}

/// All that reads or keeps the command's output.
struct Listener {
    readers: Vec<Box<dyn Reader>>,
    compilers: Compilers,
    tallies: Tallies,
    output: Capture,
    log: Option<Log>,
    /// The log gets lines that a reader has made readable, not the bytes as they came.
    logs_lines: bool,
    /// The lines that have not been passed on yet, if the request asks for them.
    unsent: Option<String>,
}

impl Session<'_> {
    pub(crate) fn run(self, results: &mut Results<'_>) -> Result<ProcessExit, Problem> {
        let mut listener = self.listener()?;
        let finished = self.supervise(&mut listener, results)?;
        results.was_stopped = finished.ending != Ending::Exited;
        if let Some(Err(error)) = listener.log.map(Log::finish) {
            results.warn(format!("the log is incomplete: {error}"));
        }
        results.evidence = Some(listener.output.last_lines(EVIDENCE_LINES));
        for reader in &mut listener.readers {
            reader.finish(results);
        }
        self.read_named_reports(&finished, results)?;
        // Output that looks like a compiler's error is believed only if the command failed.
        if finished.code != 0 && !results.was_stopped {
            add_build_errors(listener.compilers, results);
        }
        // In `pytest && jest`, a failure of the first keeps the second from starting.
        results.was_cut_short |=
            finished.code != 0 && (1..self.plan.chained_runs).contains(&results.runs_begun);
        results.close();
        self.account_for(&finished, &listener.output, &listener.tallies, results);
        self.read_coverage(&listener.output, results);
        if finished.left_processes {
            results.warn("the test command left processes running, and they were stopped");
        }
        let mut exit = ProcessExit::new(finished.code);
        exit.duration = Some(finished.duration);
        exit.log = self.request.log.as_deref().map(slashed);
        Ok(exit)
    }

    fn listener(&self) -> Result<Listener, Problem> {
        let log = self.request.log.as_deref().map(create_log).transpose()?;
        Ok(Listener {
            logs_lines: self.plan.tools.iter().any(|tool| tool.prints_for_machines()),
            readers: self.readers(),
            compilers: Compilers::default(),
            tallies: Tallies::default(),
            output: Capture::default(),
            log,
            unsent: self.request.stream_output.then(String::new),
        })
    }

    fn readers(&self) -> Vec<Box<dyn Reader>> {
        let mut readers: Vec<Box<dyn Reader>> = Vec::new();
        if !self.named_reports.is_empty() {
            return readers;
        }
        let mut tools = self.plan.tools.clone();
        if tools.is_empty() {
            tools.extend(tools::ALL.iter().filter(|tool| tool.is_safe_for_unknown_commands()));
        }
        for reader in tools.iter().flat_map(|tool| tool.readers(self.context)) {
            // Tools that share a format share a reader, which must not count twice.
            if readers.iter().all(|known| known.kind() != reader.kind()) {
                readers.push(reader);
            }
        }
        readers
    }

    /// Runs the command to its end, and gives the listener its output as it comes.
    fn supervise(
        &self,
        listener: &mut Listener,
        results: &mut Results<'_>,
    ) -> Result<Finished, Problem> {
        tracing::debug!(line = self.plan.line, environment = ?self.context.environment, "the command as it runs");
        let mut line = self.plan.line.clone();
        if line.len() > MAX_LINE_BYTES {
            let script = self.context.provide("line.sh", &line);
            let script =
                script.map_err(|error| PlanError::from(error).into_problem(results.names))?;
            line = format!(". {}", shell_words::quote(&script));
        }
        let mut command = shell::shell_command(&line, &self.context.project);
        command.envs(&self.context.environment);
        let mut job = Job::new(command).timeout(self.request.timeout).cancel(&self.request.cancel);
        if self.plan.tools.iter().any(|tool| tool.reports_on_interrupt()) {
            job = job.stop_by_interrupt();
        }
        let mut lines = Lines::default();
        let mut shown_at = Instant::now();
        let mut has_news = false;
        let finished = job.run_blocking(|bytes| {
            if let Some(log) = listener.log.as_mut().filter(|_| !listener.logs_lines) {
                log.write(bytes);
            }
            lines.push(bytes, |line| listener.line(line, results));
            listener.send_output(results);
            has_news |= !bytes.is_empty();
            // A call without bytes is the job's regular tick.
            if bytes.is_empty() {
                for reader in &mut listener.readers {
                    reader.poll(results);
                }
            }
            if has_news && shown_at.elapsed() >= PROGRESS_EVERY {
                shown_at = Instant::now();
                has_news = false;
                let message = text::clip(listener.output.last_lines(1).trim(), 200).into_owned();
                results.event(Event::Progress { message });
            }
        });
        lines.finish(|line| listener.line(line, results));
        listener.send_output(results);
        finished.map_err(|error| {
            Problem::new(ProblemKind::Setup, format!("the test command could not start: {error}"))
                .with_hint(
                    "check that bash is installed and that the project folder can be entered",
                )
        })
    }

    /// Each glob needs a report of this run. A file that two of them match is read once.
    fn read_named_reports(
        &self,
        finished: &Finished,
        results: &mut Results<'_>,
    ) -> Result<(), Problem> {
        let mut account = Account::default();
        let mut holds_results = HashMap::new();
        for watched in &self.named_reports {
            let expected = Expected::Report(watched.glob.clone());
            account.expect_or(expected.clone(), watched.missing());
            for report in watched.fresh()? {
                let is_read = holds_results.entry(report).or_insert_with_key(|report| {
                    let Some(events) = reports::named_events(report) else { return false };
                    results.has_runner_report = true;
                    for event in events {
                        results.event(event);
                    }
                    true
                });
                if *is_read {
                    account.tick(&expected);
                }
            }
        }
        // A command that failed or was stopped may not have come as far as its reports.
        if finished.code == 0 && !results.was_stopped {
            for problem in account.close() {
                results.problem(problem);
            }
        }
        Ok(())
    }

    fn read_coverage(&self, output: &Capture, results: &mut Results<'_>) {
        let Some(folder) = self.context.task.coverage.as_ref().filter(|_| !results.was_stopped)
        else {
            return;
        };
        for tool in &self.plan.tools {
            if let Err(problem) = tool.finish_coverage(self.context) {
                return results.problem(problem);
            }
        }
        let has_report = coverage::read(Path::new(folder), results);
        if !has_report
            && results.problems.is_empty()
            && results.summary().passed > 0
            && results.summary().failed == 0
        {
            let problem = Problem::new(
                ProblemKind::Unreadable,
                "the tests ran, but their collector measured no file",
            );
            results.problem(
                problem
                    .with_detail(&output.last_lines(EVIDENCE_LINES))
                    .with_hint("check which files its settings include"),
            );
        }
    }

    /// Makes sure that a run which did not end well has a failure or a problem to show for it.
    fn account_for(
        &self,
        finished: &Finished,
        output: &Capture,
        tallies: &Tallies,
        results: &mut Results<'_>,
    ) {
        let evidence = output.last_lines(EVIDENCE_LINES);
        let output = output.to_string();
        if let Some(problem) = self.stop_problem(finished, results) {
            return results.problem(problem.with_detail(&evidence));
        }
        if !results.has_runner_report && !results.is_listing && self.named_reports.is_empty() {
            for &(outcome, count) in tallies.counts() {
                results.unnamed(&[], outcome, count);
            }
        }
        if results.summary().failed > 0 || !results.problems.is_empty() {
            return;
        }
        if results.summary().passed == 0 && setup::found_no_tests(&output, &self.plan.tools) {
            return;
        }
        if finished.code != 0 {
            self.explain_failed_exit(finished, &output, &evidence, results);
        } else if let Some(line) = setup::idle_make(&output) {
            results.warn(format!("{line} Mark the target .PHONY and give it a recipe."));
        } else if !results.has_runner_report {
            self.explain_silent_exit(finished, &output, &evidence, results);
        }
    }

    /// The command exited with an error, and neither a test nor a problem says why.
    fn explain_failed_exit(
        &self,
        finished: &Finished,
        output: &str,
        evidence: &str,
        results: &mut Results<'_>,
    ) {
        let tools = &self.plan.tools;
        // A missing command that the tests are about is a red test, and no fault of the set-up.
        let may_be_setup =
            results.summary().passed == 0 && !setup::misses_any(output, &self.plan.tested_commands);
        if may_be_setup
            && let Some(problem) = setup::diagnose(finished.code, output, tools, results.names)
        {
            results.problem(problem.with_detail(evidence));
        } else if !results.has_runner_report && tools.is_empty() {
            self.whole_command(finished, evidence, results);
        } else {
            let message = format!("the test command {}, and no test failed", ending(finished));
            results.problem(Problem::new(ProblemKind::RunFailed, message).with_detail(evidence));
        }
    }

    /// The command exited with 0, and no runner reported anything. Where this adds nothing, the run
    /// has no result, and so is one without tests.
    fn explain_silent_exit(
        &self,
        finished: &Finished,
        output: &str,
        evidence: &str,
        results: &mut Results<'_>,
    ) {
        match self.plan.expected {
            Some(tool) if tool.writes_reports() => {
                let message = format!("{} exited with code 0 but wrote no report", tool.name());
                let hint =
                    "look for code that ends the process early, or a flag that runs no tests";
                let problem = Problem::new(ProblemKind::Crash, message);
                results.problem(problem.with_detail(evidence).with_hint(hint));
            }
            Some(_) => {}
            None if setup::admits_no_tests(output) => {}
            None => self.whole_command(finished, evidence, results),
        }
    }

    /// The problem of a command that did not exit by itself.
    fn stop_problem(&self, finished: &Finished, results: &Results<'_>) -> Option<Problem> {
        let during = match &results.under_way[..] {
            [] => String::new(),
            names => format!(" during {}", names[..names.len().min(10)].join(", ")),
        };
        Some(match (finished.ending, finished.signal) {
            (Ending::Exited, None) => return None,
            (Ending::Exited, Some(_)) => Problem::new(
                ProblemKind::Crash,
                format!("the test command {}{during}", ending(finished)),
            ),
            (Ending::TimedOut, _) => {
                let limit = self.request.timeout.unwrap_or_default().as_secs_f64();
                Problem::new(
                    ProblemKind::TimedOut,
                    format!("the tests timed out after {limit} s{during}"),
                )
                .with_hint(format!(
                    "look for an endless loop or wait, or raise {}",
                    results.names.timeout
                ))
            }
            _ => Problem::new(ProblemKind::Cancelled, format!("the run was cancelled{during}")),
        })
    }

    /// Reports a command whose tests cannot be told apart as one test.
    fn whole_command(&self, finished: &Finished, evidence: &str, results: &mut Results<'_>) {
        let outcome = if finished.code == 0 { Outcome::Passed } else { Outcome::Failed };
        let mut test = TestResult::new::<String>([], self.command, outcome);
        test.named_by = NamedBy::Command;
        test.duration = Some(finished.duration);
        test.message = (finished.code != 0).then(|| format!("the command {}", ending(finished)));
        test.output = Some(evidence.to_owned());
        results.test(test);
        results.warn(format!(
            "no known test runner was seen, so the exit code alone decides; {} can name reports",
            results.names.results
        ));
    }
}

fn create_log(path: &Path) -> Result<Log, Problem> {
    Log::create(path).map_err(|error| {
        let message = format!("cannot write the log {}: {error}", path.display());
        Problem::new(ProblemKind::Setup, message).with_hint("make that folder writable")
    })
}

fn add_build_errors(compilers: Compilers, results: &mut Results<'_>) {
    // Beside failed tests, what looks like a compiler's error is usually a test's output. Only go
    // tests some packages while others do not build.
    let is_explained =
        results.summary().failed > 0 && !results.problems.contains(&ProblemKind::Build);
    for error in compilers.finish() {
        let is_go = error.location.as_ref().is_some_and(|place| place.file.ends_with(".go"));
        if !is_explained || is_go {
            results.problem(error);
        }
    }
}

fn ending(finished: &Finished) -> String {
    match finished.signal {
        Some(signal) => format!("was killed by {}", signal_name(signal)),
        None => format!("exited with code {}", finished.code),
    }
}

impl Listener {
    fn line(&mut self, line: &str, results: &mut Results<'_>) {
        let mut readable = None;
        for reader in &mut self.readers {
            readable = reader.line(line, results).or(readable);
        }
        match &readable {
            Some(text) => {
                for line in text::plain(text).lines() {
                    self.keep(line);
                }
            }
            None => self.keep(line),
        }
    }

    fn send_output(&mut self, results: &mut Results<'_>) {
        if let Some(unsent) = self.unsent.as_mut().filter(|unsent| !unsent.is_empty()) {
            results.event(Event::Output { text: std::mem::take(unsent) });
        }
    }

    fn keep(&mut self, line: &str) {
        if let Some(unsent) = &mut self.unsent {
            unsent.push_str(line);
            unsent.push('\n');
        }
        self.compilers.line(line);
        self.tallies.line(line);
        self.output.push(line);
        if let Some(log) = self.log.as_mut().filter(|_| self.logs_lines) {
            log.write(line.as_bytes());
            log.write(b"\n");
        }
    }
}
