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

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use testrig_failure::stack;
use testrig_files::{self as files, read_text};
use testrig_model::{
    Cancel, Event, ListedTest, Location, Outcome, Problem, ProblemKind, Summary, TestResult,
};
use testrig_process::Capture;

use super::source::{Declarations, name_of_program};
use crate::probe;
use crate::tools::{LaunchContext, Reader, Results};

const MAX_FAILURES: usize = 100_000;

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

#[derive(Default)]
struct Target {
    /// Its root source file, from the project. Doc tests have none.
    file: Option<String>,
    binary: Option<PathBuf>,
    /// Where the paths that the compiler gives start: the top of the workspace.
    base: Option<PathBuf>,
}

/// A test binary between `running 3 tests` and `test result:`.
#[derive(Default)]
struct Binary {
    /// How many tests it said that it would run.
    announced: usize,
    seen: Summary,
    /// Failed tests, until the block with their output.
    failed: BTreeSet<String>,
    /// Passed tests likewise, where their output is wanted.
    passed: BTreeSet<String>,
    /// Every test that has had its verdict.
    ended: HashSet<String>,
    /// Failed tests that were reported in full.
    reported: HashSet<String>,
    /// With one thread a test's name is printed when it starts.
    pending: Option<String>,
    /// Output that no test captured.
    loose: Capture,
    /// The block that is being read, with its test's name.
    block: Option<(String, Capture)>,
    previous_line: String,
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

impl Binary {
    /// Whether a summary is this binary's own. It may be that of a run which a test started, or,
    /// if this binary left early, that of the next.
    fn may_end(&self, counts: &str) -> bool {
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

    fn line(&mut self, line: &str, target: &Target, results: &mut Results<'_>) {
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
    fn report_held(&mut self, target: &Target, results: &mut Results<'_>) {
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
    fn close(mut self, counts: &str, target: &Target, results: &mut Results<'_>) {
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

fn announced_count(line: &str) -> Option<usize> {
    line.strip_prefix("running ")?.trim_end_matches('s').strip_suffix(" test")?.parse().ok()
}

/// The name and what follows it in `test tests::adds ... ok`.
fn status_line(line: &str) -> Option<(&str, &str)> {
    let (name, verdict) = line.strip_prefix("test ")?.split_once(" ... ")?;
    let name = without_mode(name);
    // trybuild prints such lines for the files that one test compiles.
    (!name.ends_with(".rs") && !name.contains(".rs [")).then_some((name, verdict))
}

fn without_mode(name: &str) -> &str {
    let modes = [" - should panic", " - compile fail", " - compile"];
    modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name)
}

impl Target {
    /// Reads `unittests src/lib.rs (target/debug/deps/demo-1f)`, or with `-v` the binary's command
    /// line in backticks. In a workspace the first path starts at the package. The list of
    /// dependencies beside the binary has the whole of it.
    fn announced(text: &str, folders: &[PathBuf], results: &mut Results<'_>) -> Option<Self> {
        let (named, binary) = match text.strip_prefix('`') {
            Some(line) => (None, binary_in(line)?),
            None => {
                let (file, binary) = text.trim_start_matches("unittests ").rsplit_once(" (")?;
                (Some(file.replace('\\', "/")), binary.strip_suffix(')')?.to_owned())
            }
        };
        for folder in folders {
            let binary = folder.join(&binary);
            let Ok(listing) = read_text(&binary.with_extension("d")) else { continue };
            // Spaces are escaped in the sources, and not in the name that stands before them.
            let (_, sources) = listing.split_once(": ").unwrap_or_default();
            let sources = sources.replace("\\ ", "\0").replace('\\', "/");
            let root = sources.split_whitespace().next().unwrap_or_default().replace('\0', " ");
            // The build folder is usually at the top of the workspace.
            let mut bases = folder
                .ancestors()
                .chain(binary.ancestors())
                .filter(|base| base.join(&root).is_file());
            let is_workspace =
                |base: &&Path| binary.starts_with(base) && base.join("Cargo.toml").is_file();
            if let Some(base) = bases.clone().find(is_workspace).or_else(|| bases.next()) {
                let file = files::shown(&files::tidy(&base.join(&root)), results.project);
                return Some(Self {
                    file: Some(file),
                    base: Some(base.to_owned()),
                    binary: Some(binary),
                });
            }
        }
        let file = named.map(|file| results.find_file(&file).unwrap_or(file));
        file.map(|file| Self { file: Some(file), ..Self::default() })
    }

    /// The result of the test that libtest calls `name`, with nothing but its id and outcome.
    fn result(&self, name: &str, outcome: Outcome, project: &Path) -> TestResult {
        // A doc test: `src/lib.rs - add (line 3)`. Its line moves, so it is no part of the id.
        if let Some((file, rest)) = name.split_once(" - ")
            && let Some((item, line)) = rest.rsplit_once("(line ")
        {
            let whole =
                self.base.as_ref().map(|base| base.join(file)).filter(|whole| whole.is_file());
            let file = whole
                .and_then(|whole| files::relative(project, whole))
                .unwrap_or_else(|| file.replace('\\', "/"));
            let mut test = TestResult::new([&file], format!("{item}(doc)"), outcome);
            test.case = Some(format!(" (line {line}"));
            test.location =
                Some(Location::new(file, line.trim_end_matches(')').parse::<u32>().ok()));
            return test;
        }
        let mut path: Vec<&str> =
            self.file.as_deref().into_iter().chain(name.split("::")).collect();
        let name = path.pop().unwrap_or_default();
        TestResult::new(path, name, outcome)
    }

    /// Makes the place of a panic whole, since the workspace need not be the project.
    fn place(&self, test: &mut TestResult) {
        if self.file.is_some()
            && let Some(base) = &self.base
            && let Some(place) = &mut test.location
            && base.join(&place.file).is_file()
        {
            place.file = files::slashed(&files::tidy(&base.join(&place.file)));
        }
    }
}

/// The test binary in a command line that `-v` shows; `None` for a call of the compiler.
fn binary_in(line: &str) -> Option<String> {
    if line.contains("--crate-name") {
        return None;
    }
    // cargo quotes arguments and not the program, so only the disk can tell where a path starts.
    let line = line.replace('\\', "/");
    let (name, _) =
        line.rmatch_indices("/deps/").chain(line.rmatch_indices("/examples/")).next()?;
    let end = name + line[name..].find([' ', '\'', '"', '`'])?;
    let starts = line[..name].rmatch_indices([' ', '\'', '"']).map(|(at, _)| at + 1).chain([0]);
    let mut paths = starts.map(|start| &line[start..end]);
    paths.find(|path| Path::new(path).is_absolute() && Path::new(path).is_file()).map(str::to_owned)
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
