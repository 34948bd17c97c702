//! Reads what Rust's built-in test harness prints.

use std::collections::HashSet;
use std::path::Path;

use testrig_failure::stack;
use testrig_files::{self as files, read_text};
use testrig_model::{Location, Outcome, Problem, ProblemKind, Summary, TestResult};
use testrig_process::Capture;

use super::{Reader, Results};

const MAX_FAILURES: usize = 100_000;

#[derive(Default)]
pub(super) struct LibtestReader {
    /// The root source file of the test binary that cargo announced last.
    target: Option<String>,
    binary: Option<Binary>,
    /// A binary that ended without its summary, until cargo has said how.
    crash: Option<Problem>,
}

/// A test binary between `running 3 tests` and `test result:`.
#[derive(Default)]
struct Binary {
    announced: usize,
    seen: Summary,
    /// Failed tests, until the block with their output.
    failed: Vec<String>,
    /// Tests that were reported in full.
    reported: HashSet<String>,
    /// With one thread a test's name is printed when it starts.
    pending: Option<String>,
    /// Output that no test captured.
    loose: Capture,
    block: Option<(String, Capture)>,
    previous_line: String,
}

impl Reader for LibtestReader {
    fn line(&mut self, line: &str, results: &mut Results<'_>) -> Option<String> {
        // A binary that exits in the middle of a line leaves cargo's next words on that line.
        let glued = [" ...      Running ", " ...    Doc-tests ", " ... error: test failed"];
        if let Some(at) =
            glued.iter().find_map(|words| line.find(words)).filter(|_| line.starts_with("test "))
        {
            let (own, cargos) = line.split_at(at + " ... ".len());
            return self.line(own, results).or_else(|| self.line(cargos, results));
        }
        let in_block = self.binary.as_ref().is_some_and(|binary| binary.block.is_some());
        if !in_block && self.cargo_line(line, results) {
            return None;
        }
        let target = self.target.as_deref();
        let binary = self.binary.as_mut()?;
        if let Some(counts) = line.strip_prefix("test result: ").filter(|it| binary.may_end(it)) {
            self.binary.take()?.close(counts, target, results);
        } else {
            binary.line(line, target, results);
        }
        None
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        self.abandon(results);
        self.crash.take().into_iter().for_each(|crash| results.problem(crash));
    }
}

impl LibtestReader {
    /// Takes the line if it starts or ends a binary.
    fn cargo_line(&mut self, line: &str, results: &mut Results<'_>) -> bool {
        let words = line.trim_start();
        if let Some(rest) = words.strip_prefix("Running ").filter(|_| line.starts_with(' ')) {
            self.finish(results);
            self.target = root_file(rest, results);
        } else if line.starts_with("   Doc-tests ") {
            self.finish(results);
            self.target = None;
        } else if let Some(announced) = announced_count(line).filter(|_| self.binary.is_none()) {
            self.finish(results);
            self.binary = Some(Binary { announced, ..Binary::default() });
        } else if line.starts_with("error: test failed, to rerun") {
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

    /// Ends a binary that printed no summary.
    fn abandon(&mut self, results: &mut Results<'_>) {
        let Some(mut binary) = self.binary.take() else { return };
        let target = self.target.as_deref();
        binary.report_failures(target, results);
        let loose = binary.loose.to_string();
        let overflowed = loose.lines().find(|line| line.ends_with("has overflowed its stack"));
        let culprit = binary.pending.as_deref().or_else(|| overflowed?.split('\'').nth(1));
        results.heard_runner = true;
        if results.was_stopped {
            return results
                .under_way
                .extend(culprit.map(|name| result(target, name, Outcome::Failed).id));
        }
        let during = culprit.map(|name| format!(" during {name}")).unwrap_or_default();
        let (done, all, file) =
            (binary.seen.total, binary.announced, target.unwrap_or("a test binary"));
        let message = format!("{file} ended{during} with {done} of its {all} tests finished");
        let place = target.map(|file| Location::new(file, None));
        self.crash = Some(Problem::new(ProblemKind::Crash, message).at(place).with_detail(&loose));
    }
}

impl Binary {
    /// Whether a summary is this binary's own. It may be that of a run which a test started, or,
    /// if this binary left early, that of the next.
    fn may_end(&self, counts: &str) -> bool {
        let total: usize =
            ["passed", "failed", "ignored", "measured"].iter().map(|it| count(counts, it)).sum();
        let is_listed = |name: &str| self.reported.contains(name) || self.is_failed(name);
        total == self.announced
            && (self.block.is_none()
                || self.previous_line.strip_prefix("    ").is_some_and(is_listed))
    }

    fn is_failed(&self, name: &str) -> bool {
        self.block.as_ref().is_some_and(|(own, _)| own == name)
            || self.failed.iter().any(|it| it == name)
    }

    fn line(&mut self, line: &str, target: Option<&str>, results: &mut Results<'_>) {
        let title = line.strip_prefix("---- ").and_then(|rest| rest.strip_suffix(" stdout ----"));
        // Where results were garbled by other output, a block is the first we hear of a failure.
        if let Some(name) =
            title.filter(|name| self.is_failed(name) || self.previous_line == "failures:")
        {
            self.close_block(target, results);
            self.failed.retain(|failed| failed != name);
            self.block = Some((name.to_owned(), Capture::default()));
        } else if let Some((_, block)) = &mut self.block {
            block.push(line);
        } else if let Some((name, verdict)) = status_line(line) {
            self.pending = Some(name.to_owned());
            self.verdict(verdict, target, results);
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

    fn verdict(&mut self, text: &str, target: Option<&str>, results: &mut Results<'_>) {
        let outcome = match text.split([',', '<']).next().unwrap_or_default().trim_end() {
            "ok" => Some(Outcome::Passed),
            "FAILED" => Some(Outcome::Failed),
            "ignored" => Some(Outcome::Skipped),
            _ => None,
        };
        let Some((outcome, name)) = outcome.and_then(|it| Some((it, self.pending.take()?))) else {
            return self.loose.push(text);
        };
        self.seen.count(outcome);
        if outcome != Outcome::Failed {
            let mut test = result(target, &name, outcome);
            test.message = text.strip_prefix("ignored, ").map(str::to_owned);
            results.test(test);
        } else if self.failed.len() < MAX_FAILURES {
            self.failed.push(name);
        }
    }

    fn close_block(&mut self, target: Option<&str>, results: &mut Results<'_>) {
        let Some((name, block)) = self.block.take() else { return };
        let block = block.to_string();
        let mut test = result(target, &name, Outcome::Failed);
        explain(&mut test, block.rsplit_once("\nfailures:\n    ").map_or(&block, |(own, _)| own));
        results.test(test);
        self.reported.insert(name);
    }

    fn report_failures(&mut self, target: Option<&str>, results: &mut Results<'_>) {
        self.close_block(target, results);
        let loose = self.loose.to_string();
        for name in self.failed.drain(..) {
            let mut test = result(target, &name, Outcome::Failed);
            // Under `--nocapture` the panic is among everything else that was printed.
            if let Some(at) = loose.find(&format!("thread '{name}'")) {
                explain(&mut test, loose[at..].split("\n\n").next().unwrap_or_default());
            }
            results.test(test);
            self.reported.insert(name);
        }
    }

    /// `counts` is `ok. 2 passed; 0 failed; 1 ignored; …`, and covers tests whose lines we missed.
    fn close(mut self, counts: &str, target: Option<&str>, results: &mut Results<'_>) {
        self.report_failures(target, results);
        let suite: Vec<String> = target.into_iter().map(str::to_owned).collect();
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
    let modes = [" - should panic", " - compile fail", " - compile"];
    let name = modes.iter().find_map(|mode| name.strip_suffix(mode)).unwrap_or(name);
    // trybuild prints such lines for the files that one test compiles.
    (!name.ends_with(".rs") && !name.contains(".rs [")).then_some((name, verdict))
}

/// The root source file in `unittests src/lib.rs (target/debug/deps/demo-1f)`. In a workspace that
/// path starts at the package; the list of dependencies beside the binary has the whole of it.
fn root_file(announcement: &str, results: &mut Results<'_>) -> Option<String> {
    let (file, binary) = announcement.trim_start_matches("unittests ").rsplit_once(" (")?;
    let file = file.replace('\\', "/");
    let listing = results.project.join(Path::new(binary.strip_suffix(')')?).with_extension("d"));
    let sources = read_text(&listing).unwrap_or_default().replace("\\ ", "\0").replace('\\', "/");
    let whole = sources.split_whitespace().find(|source| files::ends_in(source, &file));
    let found = whole.and_then(|whole| results.find_file(&whole.replace('\0', " ")));
    Some(found.or_else(|| results.find_file(&file)).unwrap_or(file))
}

fn result(target: Option<&str>, name: &str, outcome: Outcome) -> TestResult {
    // A doc test: `src/lib.rs - add (line 3)`. Its line moves, so it is no part of the id.
    if let Some((file, rest)) = name.split_once(" - ")
        && let Some((item, line)) = rest.rsplit_once("(line ")
    {
        let mut test = TestResult::new([file.replace('\\', "/")], format!("{item}(doc)"), outcome);
        test.case = Some(format!(" (line {line}"));
        test.location = Some(Location::new(file, line.trim_end_matches(')').parse::<u32>().ok()));
        return test;
    }
    let mut path: Vec<&str> = target.into_iter().chain(name.split("::")).collect();
    let name = path.pop().unwrap_or_default();
    TestResult::new(path, name, outcome)
}

/// Splits what a failed Rust test printed into its own output, the panic and the backtrace.
pub(super) fn explain(test: &mut TestResult, printed: &str) {
    let is_panic = |line: &&str| line.starts_with("thread '") && line.contains(" panicked at ");
    let lines: Vec<&str> = printed.lines().collect();
    let start = lines.iter().position(is_panic);
    let start = start.or_else(|| {
        lines.iter().position(|it| it.starts_with("Error: ") || it.starts_with("note: test did"))
    });
    let (output, mut failure) = lines.split_at(start.unwrap_or(0));
    if let Some((first, rest)) = failure.split_first().filter(|(first, _)| is_panic(first)) {
        let place = first.rsplit(" panicked at ").next().filter(|it| !stack::is_library_frame(it));
        // A doc test's panic names a line of the program that rustdoc made of it.
        let place = place.and_then(stack::frame).filter(|_| test.location.is_none());
        place.into_iter().for_each(|place| test.set_failure_location(place));
        failure = rest;
    }
    let (mut message, mut trace, mut in_trace) = (Vec::new(), Vec::new(), false);
    for &line in failure {
        in_trace =
            line.eq_ignore_ascii_case("stack backtrace:") || (in_trace && line.starts_with(' '));
        if in_trace {
            trace.extend(line.trim_start().starts_with("at ").then(|| line.trim_start()));
        } else if !line.contains("RUST_BACKTRACE") {
            message.push(line);
        }
    }
    test.message = Some(message.join("\n"));
    test.output = Some(output.join("\n"));
    test.stack_trace = Some(trace.join("\n"));
}
