//! Follows one run of a test binary: takes libtest's lines, and gives each test's result.

use std::collections::{BTreeSet, HashSet};

use testrig_failure::stack;
use testrig_model::{Event, Outcome, Summary, TestResult};
use testrig_process::Capture;

use super::target::Target;
use crate::tools::Results;

const MAX_FAILURES: usize = 100_000;

/// A test binary between `running 3 tests` and `test result:`.
#[derive(Default)]
pub(super) struct Binary {
    /// How many tests it said that it would run.
    pub(super) announced: usize,
    pub(super) seen: Summary,
    /// Failed tests, until the block with their output.
    pub(super) failed: BTreeSet<String>,
    /// Passed tests likewise, where their output is wanted.
    pub(super) passed: BTreeSet<String>,
    /// Every test that has had its verdict.
    pub(super) ended: HashSet<String>,
    /// Failed tests that were reported in full.
    pub(super) reported: HashSet<String>,
    /// With one thread a test's name is printed when it starts.
    pub(super) pending: Option<String>,
    /// Output that no test captured.
    pub(super) loose: Capture,
    /// The block that is being read, with its test's name.
    pub(super) block: Option<(String, Capture)>,
    pub(super) previous_line: String,
}

impl Binary {
    /// Whether a summary is this binary's own. It may be that of a run which a test started, or,
    /// if this binary left early, that of the next.
    pub(super) fn may_end(&self, counts: &str) -> bool {
        let total: usize = ["passed", "failed", "ignored", "measured"]
            .iter()
            .map(|word| count(counts, word))
            .sum();
        let is_listed = |name: &str| {
            self.ended.contains(name) || self.reported.contains(name) || self.is_held(name)
        };
        total == self.announced
            && (self.block.is_none()
                || self.previous_line.strip_prefix("    ").is_some_and(is_listed))
    }

    /// Whether a test has had its verdict, and its result still waits for its block.
    fn is_held(&self, name: &str) -> bool {
        self.block.as_ref().is_some_and(|(own, _)| own == name)
            || self.failed.contains(name)
            || self.passed.contains(name)
    }

    pub(super) fn line(&mut self, line: &str, target: &Target, results: &mut Results<'_>) {
        let title = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"));
        // Where results were garbled by other output, a block is the first we hear of a failure.
        if let Some(name) =
            title.filter(|name| self.is_held(name) || self.previous_line == "failures:")
        {
            self.close_block(target, results);
            self.failed.remove(name);
            self.block = Some((name.to_owned(), Capture::default()));
        } else if let Some((_, block)) = &mut self.block {
            block.push(line);
        } else if let Some((name, verdict)) = status_line(line) {
            self.pending = Some(name.to_owned());
            self.verdict(verdict, target, results);
        } else if let Some(name) = line.strip_suffix(" has been running for over 60 seconds") {
            let id = name.trim_start_matches("test ").to_owned();
            results.event(Event::TestSlow { id, seconds: 60 });
        } else if let Some(name) = line.strip_suffix(" --- FAILED") {
            self.pending = Some(name.to_owned());
            self.verdict("FAILED", target, results);
        } else {
            self.verdict(line, target, results);
        }
        if !line.is_empty() {
            line.clone_into(&mut self.previous_line);
        }
    }

    /// Takes `ok`, `FAILED` or `ignored` for the pending test. Any other text is loose output.
    fn verdict(&mut self, text: &str, target: &Target, results: &mut Results<'_>) {
        let outcome = match text.split([',', '<']).next().unwrap_or_default().trim_end() {
            "ok" => Some(Outcome::Passed),
            "FAILED" => Some(Outcome::Failed),
            "ignored" => Some(Outcome::Skipped),
            _ => None,
        };
        let Some(outcome) = outcome else { return self.loose.push(text) };
        let Some(name) = self.pending.take() else {
            return self.loose.push(text);
        };
        self.seen.count(outcome);
        self.ended.insert(name.clone());
        match outcome {
            Outcome::Failed if self.failed.len() < MAX_FAILURES => {
                let test = target.result(&name, outcome, results.project);
                results.event(Event::failing(test.id, test.case));
                self.failed.insert(name);
            }
            // `close` counts these from the summary, without their names.
            Outcome::Failed => {}
            Outcome::Passed if results.keeps_output => {
                self.passed.insert(name);
            }
            _ => {
                let mut test = target.result(&name, outcome, results.project);
                test.message = text.strip_prefix("ignored, ").map(str::to_owned);
                results.test(test);
            }
        }
    }

    /// Gives the result of the test whose block was being read.
    fn close_block(&mut self, target: &Target, results: &mut Results<'_>) {
        let Some((name, block)) = self.block.take() else { return };
        let block = block.to_string();
        if self.passed.remove(&name) {
            let mut test = target.result(&name, Outcome::Passed, results.project);
            test.output = Some(
                block.rsplit_once("\nsuccesses:\n    ").map_or(&*block, |(own, _)| own).to_owned(),
            );
            return results.test(test);
        }
        let mut test = target.result(&name, Outcome::Failed, results.project);
        explain(&mut test, block.rsplit_once("\nfailures:\n    ").map_or(&block, |(own, _)| own));
        target.place(&mut test);
        results.test(test);
        self.reported.insert(name);
    }

    /// Reports the tests that were waiting for a block of output, and got none.
    pub(super) fn report_held(&mut self, target: &Target, results: &mut Results<'_>) {
        self.close_block(target, results);
        for name in std::mem::take(&mut self.passed) {
            results.test(target.result(&name, Outcome::Passed, results.project));
        }
        let loose = self.loose.to_string();
        for name in std::mem::take(&mut self.failed) {
            let mut test = target.result(&name, Outcome::Failed, results.project);
            // Under `--nocapture` the panic is among everything else that was printed.
            if let Some(at) = loose.find(&format!("thread '{name}'")) {
                explain(&mut test, loose[at..].split("\n\n").next().unwrap_or_default());
                target.place(&mut test);
            }
            results.test(test);
            self.reported.insert(name);
        }
    }

    /// `counts` is `ok. 2 passed; 0 failed; 1 ignored; …`, and covers tests whose lines we missed.
    pub(super) fn close(mut self, counts: &str, target: &Target, results: &mut Results<'_>) {
        self.report_held(target, results);
        let suite = Vec::from_iter(target.file.clone());
        for (word, outcome, seen) in [
            ("passed", Outcome::Passed, self.seen.passed),
            ("failed", Outcome::Failed, self.reported.len()),
            ("ignored", Outcome::Skipped, self.seen.skipped),
        ] {
            results.unnamed(&suite, outcome, count(counts, word).saturating_sub(seen));
        }
    }
}

fn count(counts: &str, word: &str) -> usize {
    let mut parts = counts.split([';', '.']);
    parts.find_map(|part| part.strip_suffix(word)?.trim().parse::<u32>().ok()).unwrap_or(0) as usize
}

/// The name and what follows it in `test tests::adds ... ok`.
fn status_line(line: &str) -> Option<(&str, &str)> {
    let (name, verdict) = line.strip_prefix("test ")?.split_once(" ... ")?;
    let name = without_mode(name);
    // trybuild prints such lines for the files that one test compiles.
    (!name.ends_with(".rs") && !name.contains(".rs [")).then_some((name, verdict))
}

pub(super) fn without_mode(name: &str) -> &str {
    let modes = [" - should panic", " - compile fail", " - compile"];
    modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name)
}

/// Splits what a failed Rust test printed into its own output, the panic and the backtrace.
pub(in crate::tools) fn explain(test: &mut TestResult, printed: &str) {
    let is_panic = |line: &&str| line.starts_with("thread '") && line.contains(" panicked at ");
    let lines: Vec<&str> = printed.lines().collect();
    let start = lines.iter().position(is_panic);
    let start = start.or_else(|| {
        lines
            .iter()
            .position(|line| line.starts_with("Error: ") || line.starts_with("note: test did"))
    });
    let (output, mut failure) = lines.split_at(start.unwrap_or(0));
    if let Some((first, rest)) = failure.split_first().filter(|(first, _)| is_panic(first)) {
        let place =
            first.rsplit(" panicked at ").next().filter(|place| !stack::is_library_frame(place));
        // A doc test's panic names a line of the program that rustdoc made of it.
        let place = place.and_then(stack::frame).filter(|_| test.location.is_none());
        if let Some(place) = place {
            test.set_failure_location(place);
        }
        failure = rest;
    }
    let mut message = Vec::new();
    let mut trace = Vec::new();
    let mut in_trace = false;
    for &line in failure {
        in_trace =
            line.eq_ignore_ascii_case("stack backtrace:") || (in_trace && line.starts_with(' '));
        if in_trace {
            if line.trim_start().starts_with("at ") {
                trace.push(line.trim_start());
            }
        } else if !line.contains("RUST_BACKTRACE") {
            message.push(line);
        }
    }
    test.message = Some(message.join("\n"));
    test.output = Some(output.join("\n"));
    test.stack_trace = Some(trace.join("\n"));
}
