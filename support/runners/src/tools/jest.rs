//! jest, and vitest, which writes the same JSON report.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use testrig_failure::stack;
use testrig_model::{Location, Outcome, Problem, ProblemKind, Reason, TestResult};

use super::javascript::{load_problem, path_and_titles, preload};
use super::{Call, Pattern, Reader, Results, Tool, Workspace};

const PATH_FLAGS: &[&str] = &[
    "-c",
    "-r",
    "--config",
    "--coverageDirectory",
    "--dir",
    "--env",
    "--exclude",
    "--outputFile",
    "--project",
    "--projects",
    "--root",
    "--rootDir",
    "--roots",
    "--setupFiles",
    "--setupFilesAfterEnv",
    "--testMatch",
    "--testPathIgnorePatterns",
    "--testRegex",
];
const NAME_FLAGS: &[&str] = &["-t", "--testNamePattern"];

pub(super) struct Jest;
pub(super) struct Vitest;

/// `%pid%` keeps the reports of several hidden calls apart.
fn report_path(workspace: &Workspace, call: &str) -> String {
    workspace.path(&format!("report-{call}.json"))
}

/// A name for the next call's report.
fn next_call(workspace: &mut Workspace) -> String {
    workspace.calls += 1;
    format!("call{}", workspace.calls)
}

impl Jest {
    fn arguments(report: &str) -> Vec<String> {
        ["--json", "--testLocationInResults", &format!("--outputFile={report}")]
            .map(str::to_owned)
            .into()
    }
}

impl Tool for Jest {
    fn name(&self) -> &'static str {
        "jest"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        match (program, arguments) {
            ("jest", _) => Some(0),
            ("react-scripts" | "craco", ["test", ..]) => Some(1),
            _ => None,
        }
    }

    fn ask_through_arguments(
        &self,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()> {
        call.remove(|word| word.starts_with("--watchAll") || matches!(word, "--watch" | "--json"));
        call.remove_option(&["--outputFile"]);
        let name = next_call(workspace);
        call.append(Self::arguments(&report_path(workspace, &name)));
        call.append(["--watchAll=false"]);
        Ok(())
    }

    fn ask_through_environment(&self, workspace: &mut Workspace) -> io::Result<()> {
        preload("jest", &Self::arguments(&report_path(workspace, "%pid%")), workspace)
    }

    fn heeds_environment(&self, call: &Call<'_>, _: &Workspace) -> bool {
        !call.has(&["--outputFile"])
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut Workspace,
    ) -> io::Result<()> {
        select(pattern, call, |path| match pattern {
            // jest reads a bare path as an expression.
            Pattern::Folder(_) => vec![crate::pattern::literal_regex(&format!("{path}/"))],
            _ => vec!["--runTestsByPath".into(), path],
        });
        Ok(())
    }

    fn reader(&self, workspace: &Workspace) -> Box<dyn Reader> {
        Box::new(JsonReader { folder: workspace.path("").into() })
    }

    fn rejections(&self) -> &'static [&'static str] {
        &[
            "Unrecognized option",
            "Unrecognized CLI Parameter",
            "Validation Error",
            "Could not find a config file",
            "Can't find a root directory",
        ]
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["No tests found"]
    }

    fn writes_reports(&self) -> bool {
        true
    }
}

impl Vitest {
    fn arguments(report: &str) -> Vec<String> {
        let report = format!("--outputFile.json={report}");
        ["--reporter=default", "--reporter=json", &report].map(str::to_owned).into()
    }
}

impl Tool for Vitest {
    fn name(&self) -> &'static str {
        "vitest"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        let has_subcommand = matches!(arguments.first(), Some(&("run" | "watch" | "dev")));
        (program == "vitest").then_some(usize::from(has_subcommand))
    }

    fn ask_through_arguments(
        &self,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()> {
        call.remove(|word| matches!(word, "--watch" | "-w"));
        call.remove_option(&["--outputFile", "--outputFile.json"]);
        let name = next_call(workspace);
        call.append(Self::arguments(&report_path(workspace, &name)));
        call.append((!call.has(&["--run"])).then_some("--run"));
        Ok(())
    }

    fn ask_through_environment(&self, workspace: &mut Workspace) -> io::Result<()> {
        preload("vitest", &Self::arguments(&report_path(workspace, "%pid%")), workspace)
    }

    fn heeds_environment(&self, call: &Call<'_>, _: &Workspace) -> bool {
        !call.has(&["--outputFile", "--outputFile.json"])
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut Workspace,
    ) -> io::Result<()> {
        // vitest takes any part of a path, so only a whole one cannot match another file too.
        let folder = call.folder;
        select(pattern, call, |path| {
            vec![testrig_files::slashed(&testrig_files::tidy(&folder.join(path)))]
        });
        Ok(())
    }

    fn reader(&self, workspace: &Workspace) -> Box<dyn Reader> {
        Jest.reader(workspace)
    }

    fn rejections(&self) -> &'static [&'static str] {
        &["CACError", "failed to load config from"]
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["No test files found"]
    }

    fn writes_reports(&self) -> bool {
        true
    }
}

fn select(
    pattern: &Pattern<'_>,
    call: &mut Call<'_>,
    path_arguments: impl FnOnce(String) -> Vec<String>,
) {
    let (path, titles) = path_and_titles(pattern);
    if let Some(titles) = titles {
        call.remove_option(NAME_FLAGS);
        call.append([format!("--testNamePattern={titles}")]);
    }
    if let Some(path) = path {
        call.remove_paths(PATH_FLAGS);
        call.append(path_arguments(path));
    }
}

struct JsonReader {
    folder: PathBuf,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Report {
    test_results: Vec<FileResult>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct FileResult {
    name: String,
    status: String,
    #[serde(default)]
    message: String,
    assertion_results: Vec<Assertion>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Assertion {
    ancestor_titles: Vec<String>,
    title: String,
    status: String,
    duration: Option<f64>,
    failure_messages: Option<Vec<String>>,
    invocations: Option<u32>,
    location: Option<Position>,
}

#[derive(Deserialize)]
struct Position {
    line: u32,
}

impl Reader for JsonReader {
    fn finish(&mut self, results: &mut Results<'_>) {
        let files = fs::read_dir(&self.folder).into_iter().flatten().filter_map(Result::ok);
        let mut reports: Vec<PathBuf> = files.map(|entry| entry.path()).collect();
        reports.retain(|path| path.extension().is_some_and(|it| it == "json"));
        reports.sort();
        for path in reports {
            results.heard_runner = true;
            match read(&path) {
                Ok(report) => report.test_results.into_iter().for_each(|file| file.report(results)),
                Err(error) => {
                    let message = format!("the runner's JSON report cannot be read: {error}");
                    results.problem(Problem::new(ProblemKind::Unreadable, message));
                }
            }
        }
    }
}

fn read(path: &Path) -> io::Result<Report> {
    serde_json::from_reader(BufReader::new(File::open(path)?)).or_else(|_| {
        // JavaScript can write half of a surrogate pair, which is not valid in JSON.
        let text = fs::read_to_string(path)?.replace("\\ud", "\\u0");
        Ok(serde_json::from_str(&text)?)
    })
}

impl FileResult {
    fn report(self, results: &mut Results<'_>) {
        let file = results.find_file(&self.name).unwrap_or(self.name);
        let has_failed_test = self.assertion_results.iter().any(|test| test.status == "failed");
        if self.status == "failed" && !has_failed_test {
            let message = testrig_model::text::plain(&self.message);
            let mut problem = load_problem(Some(&file), &message);
            if !self.assertion_results.is_empty() {
                problem.kind = ProblemKind::RunFailed;
                problem.message = problem.message.replacen("cannot load", "a hook failed in", 1);
            }
            results.problem(problem);
        }
        for assertion in self.assertion_results {
            results.test(assertion.into_result(&file));
        }
    }
}

impl Assertion {
    fn into_result(self, file: &str) -> TestResult {
        let outcome = match self.status.as_str() {
            "passed" => Outcome::Passed,
            "pending" | "skipped" | "todo" | "disabled" => Outcome::Skipped,
            _ => Outcome::Failed,
        };
        let groups = self.ancestor_titles.into_iter().filter(|title| !title.is_empty());
        let mut test =
            TestResult::new(std::iter::once(file.to_owned()).chain(groups), self.title, outcome);
        test.duration = self.duration.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok());
        test.location = Some(Location::new(file, self.location.map(|it| it.line)));
        let failures = self.failure_messages.unwrap_or_default();
        if outcome == Outcome::Failed {
            let (messages, traces): (Vec<_>, Vec<_>) =
                failures.iter().map(|it| stack::split(it)).unzip();
            test.message = Some(messages.join("\n"));
            test.stack_trace = Some(traces.join("\n"));
        } else if self.invocations > Some(1) || !failures.is_empty() {
            test.reason = (outcome == Outcome::Passed).then_some(Reason::Flaky);
        }
        test
    }
}
