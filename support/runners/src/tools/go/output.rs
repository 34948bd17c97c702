//! Reads what `go test` prints, with `-json`, with `-v` or with neither.
//!
//! With `-json` a test is reported as soon as it ends. Plain text names a package only at its end,
//! so there its tests wait for that.

use std::collections::HashMap;
use std::time::Duration;

use serde::Deserialize;
use testrig_model::Outcome;

use super::package_run::Package;
use super::source::Modules;
use crate::tools::{LaunchContext, Reader, Results, seconds};

#[derive(Default)]
pub(in crate::tools) struct GoReader {
    /// Packages under way. In plain text, the one whose name is not known yet is "".
    packages: HashMap<String, Package>,
    modules: Modules,
    /// No result is certain before its package ends: a test may run several times, or pass only
    /// because the filter matched none of its subtests.
    waits_for_package: bool,
    /// The command's own flags leave tests out, so that a test without a result is not lost.
    is_filtered: bool,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    action: String,
    #[serde(default)]
    package: String,
    test: Option<String>,
    output: Option<String>,
    elapsed: Option<f64>,
}

impl Reader for GoReader {
    fn line(&mut self, line: &str, results: &mut Results<'_>) -> Option<String> {
        if line.starts_with("{\"")
            && let Ok(record) = serde_json::from_str::<Record>(line)
        {
            return Some(self.record(record, results));
        }
        self.text_line(line, results);
        None
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        for (_, package) in self.packages.drain().filter(|(_, package)| !package.tests.is_empty()) {
            package.close(None, self.is_filtered, results);
        }
    }
}

impl GoReader {
    pub(super) fn new(context: &LaunchContext) -> Self {
        let has_any = |flags: &[&str]| flags.iter().any(|flag| context.has_argument(flag));
        let mut folders = context.call_folders.clone();
        folders.push(context.project.clone());
        let has_saved_filter = context
            .variable("GOFLAGS")
            .is_some_and(|flags| flags.contains("run=") || flags.contains("skip="));
        let names_subtests = context.task.text.is_some()
            || has_any(&["-run"])
            || context
                .task
                .each_id()
                .any(|id| id.rsplit("::").next().is_some_and(|name| name.contains('/')));
        let repeats_tests = has_any(&["-count", "-cpu"])
            && !context.call_arguments.iter().any(|word| word == "-count=1");
        Self {
            packages: HashMap::new(),
            modules: Modules::around(&folders),
            waits_for_package: repeats_tests || names_subtests,
            is_filtered: has_any(&["-run", "-skip", "-list", "-fuzz", "-test.run"])
                || has_saved_filter
                || context.task.text.is_some(),
        }
    }

    /// Takes one line of `-json`, and returns the text in it that people should see.
    fn record(&mut self, record: Record, results: &mut Results<'_>) -> String {
        let output = record.output.unwrap_or_default();
        if record.action.starts_with("build-") {
            return output;
        }
        let package =
            self.packages.entry(record.package.clone()).or_insert_with_key(|name| Package {
                name: name.clone(),
                folder: self.modules.folder_of(name),
                ..Package::default()
            });
        match (record.test, outcome_of(&record.action)) {
            (Some(name), Some(outcome)) => {
                let duration =
                    record.elapsed.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
                package.end(&name, outcome, duration, results.keeps_output);
                if !self.waits_for_package {
                    package.report_ended(&name, results);
                }
            }
            (Some(name), None) => {
                if record.action == "run" && !name.contains('/') && !name.starts_with("Benchmark") {
                    results.started(format!("{}::{name}", package.name), None);
                }
                // Go may put a line on a test's account after the test has been reported.
                let is_late = record.action != "run" && !package.positions.contains_key(&name);
                package.current = if is_late { None } else { package.position(&name) };
                for line in output.lines().filter(|line| frame_line(line).is_none()) {
                    package.print(line);
                }
            }
            (None, None) => {
                for line in output.lines() {
                    package.output.push(line);
                    if results.is_listing && is_test_name(line) {
                        package.listed.push(line.to_owned());
                    }
                }
            }
            (None, Some(outcome)) => {
                let package = self.packages.remove(&record.package).unwrap_or_default();
                package.close(Some(outcome), self.is_filtered, results);
            }
        }
        // The log is for people, who would not have asked for `-v`.
        let is_frame = output.starts_with("=== ") || output.trim_start().starts_with("--- PASS");
        if is_frame { String::new() } else { output }
    }

    /// Takes one line of plain output. A package ends with a line such as `ok  <tab>calc<tab>0.1s`.
    fn text_line(&mut self, line: &str, results: &mut Results<'_>) {
        if let Some((word, rest)) =
            line.split_once('\t').filter(|(word, _)| matches!(*word, "ok  " | "FAIL" | "?   "))
        {
            let name = rest.split(['\t', ' ']).next().unwrap_or_default();
            // Other tools write `FAIL<tab>name` too; go adds a time or a reason.
            if rest[name.len()..].starts_with(['\t', ' ']) && rest.contains(['[', '\t']) {
                let mut package = self.packages.remove("").unwrap_or_default();
                package.name = name.to_owned();
                package.folder = self.modules.folder_of(name);
                package.output.push(line);
                // Without `-v`, go names no test that passes.
                let is_verbose = !package.started.is_empty() && package.has_run_lines;
                if word == "ok  " && package.tests.is_empty() && !rest.contains("[no tests to run]")
                {
                    results.unnamed(&[name.to_owned()], Outcome::Passed, 1);
                }
                let outcome = if word == "FAIL" { Outcome::Failed } else { Outcome::Passed };
                return package.close(Some(outcome), self.is_filtered || !is_verbose, results);
            }
        }
        // What a test prints without a line end stands before go's next words.
        // `contains` is several times faster than `find`, and every line comes this way.
        if line.contains("--- ")
            && let Some(at) = line.find("--- ")
            && !line[..at].trim().is_empty()
            && frame_line(&line[at..]).is_some()
        {
            self.text_line(&line[..at], results);
            return self.text_line(&line[at..], results);
        }
        if let Some((word, rest)) = frame_line(line) {
            let package = self.packages.entry(String::new()).or_default();
            let (name, time) = rest.split_once(" (").unwrap_or((rest, ""));
            package.current = package.position(name);
            package.has_run_lines |= word == "RUN";
            if let Some(outcome) = outcome_of(&word.to_ascii_lowercase()) {
                package.end(
                    name,
                    outcome,
                    seconds(time.trim_end_matches(')')),
                    results.keeps_output,
                );
            }
        } else if let Some(package) = self.packages.get_mut("") {
            if matches!(line, "PASS" | "FAIL") {
                package.current = None;
            }
            package.print(line);
        }
    }
}

/// What `-list` prints for a test. It lists benchmarks too, which a run leaves out.
fn is_test_name(line: &str) -> bool {
    ["Test", "Example", "Fuzz"].iter().any(|start| line.starts_with(start))
        && line.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// The word and the rest in `=== RUN   TestAdd` and `--- FAIL: TestAdd (0.00s)`.
fn frame_line(line: &str) -> Option<(&str, &str)> {
    let ending = || {
        line.trim_start()
            .strip_prefix("--- ")?
            .split_once(": ")
            .filter(|(_, rest)| rest.ends_with("s)"))
    };
    let (word, rest) =
        line.strip_prefix("=== ").and_then(|rest| rest.split_once(' ')).or_else(ending)?;
    let is_known = matches!(word, "RUN" | "PAUSE" | "CONT" | "NAME" | "PASS" | "FAIL" | "SKIP");
    let is_test =
        ["Test", "Example", "Fuzz", "Benchmark"].iter().any(|start| rest.trim().starts_with(start));
    (is_known && is_test).then(|| (word, rest.trim()))
}

fn outcome_of(action: &str) -> Option<Outcome> {
    match action {
        "pass" => Some(Outcome::Passed),
        "fail" => Some(Outcome::Failed),
        "skip" => Some(Outcome::Skipped),
        _ => None,
    }
}
