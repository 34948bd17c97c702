//! Reads what `cargo test` and Rust's built-in test harness, libtest, print.
//!
//! ```text
//!      Running unittests src/lib.rs (target/debug/deps/calc-20b4)    cargo names the `Target`
//! running 2 tests                                                    a `Binary` begins
//! test adds ... FAILED                                               a verdict
//! test doubles ... ok
//! ---- adds stdout ----                                              the block of a failed test
//! test result: FAILED. 1 passed; 1 failed; …                         the binary ends
//! ```
//!
//! A failure's message is in its block, which comes only when all tests of the binary have ended.
//! So its verdict gives a `TestFailing` event, which counts for nothing, and its block gives the
//! result. Tests can print in between, so the closing counts are checked against what was seen.

use std::path::PathBuf;

use testrig_model::{Cancel, ListedTest, Location, Outcome, Problem, ProblemKind, TestResult};
use testrig_process::Capture;

use super::binary_run::{Binary, explain, without_mode};
use super::source::{Declarations, name_of_program};
use super::target::Target;
use crate::probe;
use crate::tools::{LaunchContext, Reader, Results};

#[derive(Default)]
pub(in crate::tools) struct LibtestReader {
    /// The folders in which cargo is started.
    folders: Vec<PathBuf>,
    cancel: Cancel,
    /// The test binary that cargo announced last.
    target: Target,
    binary: Option<Binary>,
    /// The output of a binary that has not begun as the harness does, and may have none.
    program: Option<Capture>,
    /// A binary that ended without its summary, until cargo has said how.
    crash: Option<Problem>,
    declarations: Declarations,
}

impl Reader for LibtestReader {
    fn line(&mut self, line: &str, results: &mut Results<'_>) -> Option<String> {
        // A binary that exits in the middle of a line leaves cargo's next words on that line.
        let glued = [" ...      Running ", " ...    Doc-tests ", " ... error: test failed"];
        if line.starts_with("test ")
            && let Some(at) = glued.iter().find_map(|words| line.find(words))
        {
            let (own, cargos) = line.split_at(at + " ... ".len());
            return self.line(own, results).or_else(|| self.line(cargos, results));
        }
        let in_block = self.binary.as_ref().is_some_and(|binary| binary.block.is_some());
        if !in_block && self.cargo_line(line, results) {
            return None;
        }
        if results.is_listing {
            self.listed(line, results);
            return None;
        }
        if let Some(output) = &mut self.program {
            output.push(line);
        }
        let binary = self.binary.as_mut()?;
        if let Some(counts) =
            line.strip_prefix("test result: ").filter(|counts| binary.may_end(counts))
        {
            self.binary.take()?.close(counts, &self.target, results);
        } else {
            binary.line(line, &self.target, results);
        }
        None
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        self.end_program(Outcome::Passed, results);
        self.abandon(results);
        if let Some(crash) = self.crash.take() {
            results.problem(crash);
        }
    }
}

impl LibtestReader {
    pub(super) fn new(context: &LaunchContext) -> Self {
        let mut folders = context.call_folders.clone();
        folders.push(context.project.clone());
        Self { folders, cancel: context.cancel.clone(), ..Self::default() }
    }

    /// Takes the line if it starts or ends a binary.
    fn cargo_line(&mut self, line: &str, results: &mut Results<'_>) -> bool {
        let words = line.trim_start();
        if let Some(rest) = line.strip_prefix("     Running ") {
            // With `-v`, cargo says the same of the compiler.
            let Some(target) = Target::announced(rest, &self.folders, results) else { return true };
            self.finish(results);
            self.target = target;
            self.program = (!results.is_listing).then(Capture::default);
        } else if line.starts_with("   Doc-tests ") {
            self.finish(results);
            self.target = Target { base: self.target.base.take(), ..Target::default() };
        } else if line == "testrig: not selected" {
            self.program = None;
            results.has_runner_report = true;
        } else if let Some(announced) = announced_count(line).filter(|_| self.binary.is_none()) {
            if self.program.take().is_some()
                && let (Some(requested), Some(file)) = (&mut results.requested, &self.target.file)
            {
                // A harness of the target's own is listed as one test, and gives many results.
                requested.widen(&format!("{file}::{}", name_of_program(file)), file);
            }
            self.finish(results);
            self.binary = Some(Binary { announced, ..Binary::default() });
        } else if line.starts_with("error: test failed, to rerun") {
            self.end_program(Outcome::Failed, results);
            self.abandon(results);
        } else if words.starts_with("process didn't exit successfully")
            && let (Some(crash), Some((_, how))) = (&mut self.crash, words.rsplit_once("` "))
        {
            crash.message = format!("{} {how}", crash.message);
        } else {
            return false;
        }
        true
    }

    /// `sums::tests::adds: test`
    fn listed(&mut self, line: &str, results: &mut Results<'_>) {
        results.has_runner_report = true;
        let Some(name) = line.strip_suffix(": test") else { return };
        let named = self.target.result(without_mode(name), Outcome::Skipped, results.project);
        let mut test = ListedTest::new(named.suite, named.name);
        test.case = named.case;
        test.location = named.location.or_else(|| {
            Some(self.declarations.find(&results.project.join(self.target.file.as_ref()?), name))
        });
        results.listed(test);
    }

    /// A target without a harness is one test, which its exit code decides.
    fn end_program(&mut self, outcome: Outcome, results: &mut Results<'_>) {
        let (Some(output), Some(file)) = (self.program.take(), &self.target.file) else { return };
        let mut test = TestResult::new([file], name_of_program(file), outcome);
        if results.was_stopped {
            return results.under_way.push(test.id);
        }
        if outcome == Outcome::Failed {
            explain(&mut test, &output.to_string());
            self.target.place(&mut test);
        } else {
            test.output = Some(output.to_string());
        }
        test.location.get_or_insert_with(|| Location::new(file, None));
        results.test(test);
    }

    /// Ends a binary that printed no summary.
    fn abandon(&mut self, results: &mut Results<'_>) {
        let Some(mut binary) = self.binary.take() else { return };
        let target = &self.target;
        binary.report_held(target, results);
        let loose = binary.loose.to_string();
        let overflowed = loose.lines().find(|line| line.ends_with("has overflowed its stack"));
        let culprit = binary.pending.as_deref().or_else(|| overflowed?.split('\'').nth(1));
        results.has_runner_report = true;
        if results.was_stopped {
            let id = culprit.map(|name| target.result(name, Outcome::Failed, results.project).id);
            return results.under_way.extend(id);
        }
        let during = culprit.map(|name| format!(" during {name}")).unwrap_or_default();
        let file = target.file.as_deref().unwrap_or("a test binary");
        let message = format!(
            "{file} ended{during} with {} of its {} tests finished",
            binary.seen.total, binary.announced
        );
        let place = target.file.as_ref().map(|file| Location::new(file, None));
        self.crash = Some(Problem::new(ProblemKind::Crash, message).at(place).with_detail(&loose));

        // The harness says only how many tests it has, so the binary is asked for their names. If
        // it does not answer, the crash alone fails the run.
        let Some(program) = target.binary.as_ref().and_then(|path| path.to_str()) else { return };
        let listed = probe::output(&[program, "--list"], results.project, &[], &self.cancel)
            .unwrap_or_default();
        let names: Vec<&str> =
            listed.lines().filter_map(|line| line.strip_suffix(": test")).collect();
        if names.len() == binary.announced || results.requested.is_some() {
            for name in names.into_iter().filter(|name| !binary.ended.contains(*name)) {
                results.expect(&target.result(name, Outcome::Skipped, results.project));
            }
        }
    }
}

fn announced_count(line: &str) -> Option<usize> {
    line.strip_prefix("running ")?.trim_end_matches('s').strip_suffix(" test")?.parse().ok()
}
