//! For a pytest without our plug-in: reads its JUnit report back into pytest's own ids, or its
//! closing list if there is none.

use std::path::PathBuf;

use testrig_files::{self as files, Stamp};
use testrig_model::{Event, Location, Outcome, Problem, ProblemKind, TestResult};
use testrig_process::Capture;

use crate::reports::{ReportSlot, junit_events};
use crate::tools::python::import_problem;
use crate::tools::{LaunchContext, Reader, Results};

const MAX_LISTED: usize = 50_000;

pub(super) struct ReportReader {
    slot: ReportSlot,
    /// Reports that go where the user says, each with its stamp from before the run.
    elsewhere: Vec<(PathBuf, Option<Stamp>)>,
    started: std::time::SystemTime,
    /// A `conftest.py` that fails to import ends pytest before it has a report.
    conftest_error: Option<Capture>,
    in_closing_list: bool,
    listed: Vec<TestResult>,
}

impl ReportReader {
    pub(super) fn new(context: &LaunchContext) -> Self {
        Self {
            slot: ReportSlot::new(context.path(super::REPORT)),
            elsewhere: context
                .user_reports
                .iter()
                .map(|path| (path.clone(), Stamp::of_file(path)))
                .collect(),
            started: std::time::SystemTime::now(),
            conftest_error: None,
            in_closing_list: false,
            listed: Vec::new(),
        }
    }

    /// Notes a report that a hidden call of pytest wrote to a place of its own.
    fn note_report(&mut self, path: PathBuf) {
        let is_ours = path.ends_with(super::REPORT) && path.to_string_lossy().contains("testrig-");
        let is_fresh = Stamp::of_file(&path).is_some_and(|stamp| stamp.is_since(self.started));
        if is_fresh && !is_ours && self.elsewhere.iter().all(|(known, _)| *known != path) {
            self.elsewhere.push((path, None));
        }
    }
}

impl Reader for ReportReader {
    fn line(&mut self, line: &str, _: &mut Results<'_>) -> Option<String> {
        if line.starts_with("ImportError while loading conftest") {
            self.conftest_error = Some(Capture::default());
        }
        if let Some(error) = &mut self.conftest_error {
            error.push(line);
        } else if line.starts_with('=') {
            self.in_closing_list = line.contains(" short test summary info ");
        } else if line.starts_with('-')
            && let Some(path) = line.trim_matches(['-', ' ']).strip_prefix("generated xml file: ")
        {
            self.note_report(path.into());
        } else if self.in_closing_list && self.listed.len() < MAX_LISTED {
            self.listed.extend(listed_result(line));
        }
        None
    }

    fn poll(&mut self, _: &mut Results<'_>) {
        self.slot.poll();
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        // The project's own report, and the closing list, only repeat what the plug-in has said.
        if results.runs_begun > 0 {
            self.elsewhere.clear();
            self.listed.clear();
        }
        let written =
            self.elsewhere.drain(..).filter(|(path, before)| Stamp::of_file(path) != *before);
        let reports: Vec<PathBuf> =
            written.map(|(path, _)| path).chain(self.slot.reports()).collect();
        for report in &reports {
            read_report(report, results);
        }
        if let Some(error) = self.conftest_error.take() {
            results.problem(import_problem(&error.to_string(), None));
        } else if reports.is_empty() {
            // Without `-rA` the list has failures alone, and the closing counts are all we have.
            for test in self.listed.drain(..) {
                results.test(test);
            }
        }
    }
}

fn read_report(report: &std::path::Path, results: &mut Results<'_>) {
    results.has_runner_report = true;
    let mut previous: Option<TestResult> = None;
    for event in junit_events(report) {
        let Event::TestFinished(test) = event else {
            // A nameless entry is the test that an interrupt cut short, and is dropped below.
            if !matches!(event, Event::Warning { .. }) {
                results.event(event);
            }
            continue;
        };
        let Some(test) = with_node_id(*test, results) else { continue };
        match &mut previous {
            // A test that fails and whose clean-up fails is listed twice.
            Some(same) if same.label() == test.label() && same.outcome == Outcome::Failed => {
                let messages = [same.message.take(), test.message].into_iter().flatten();
                same.message = Some(messages.collect::<Vec<_>>().join("\n"));
            }
            _ => {
                if let Some(done) = previous.replace(test) {
                    results.test(done);
                }
            }
        }
    }
    if let Some(done) = previous {
        results.test(done);
    }
}

/// The test under pytest's own id; or nothing, if the entry stands for something else.
fn with_node_id(mut test: TestResult, results: &mut Results<'_>) -> Option<TestResult> {
    let declared =
        if test.declared_at.is_some() { &mut test.declared_at } else { &mut test.location };
    // pytest counts lines from 0.
    if let Some(place) = declared {
        place.line = place.line.map(|line| line.saturating_add(1));
    }
    let file = declared.as_ref().map(|place| place.file.replace('\\', "/"));
    let trace = test.stack_trace.as_deref().unwrap_or_default();
    match test.message.as_deref() {
        _ if test.named_by != testrig_model::NamedBy::Source => return None,
        Some("collection failure") => results.problem(import_problem(trace, file)),
        Some("internal error") => {
            results.problem(
                Problem::new(ProblemKind::Crash, "pytest had an internal error").with_detail(trace),
            );
        }
        _ => {
            let class = if test.suite.len() > 1 { test.suite.pop() } else { None };
            test.set_suite(suite_of(&class.unwrap_or_default(), file, results));
            test.output = test.output.as_deref().map(without_banners);
            return Some(test);
        }
    }
    None
}

/// Turns `tests.test_calc.TestSums` into `tests/test_calc.py` and `TestSums`.
fn suite_of(class: &str, file: Option<String>, results: &mut Results<'_>) -> Vec<String> {
    let parts: Vec<&str> = class.split('.').filter(|part| !part.is_empty()).collect();
    let with_classes = |file: String, module_parts: usize| {
        std::iter::once(file)
            .chain(parts.iter().skip(module_parts).map(|&part| part.to_owned()))
            .collect()
    };
    let module = file.as_deref().map(|file| file.trim_end_matches(".py").replace('/', "."));
    if let (Some(file), Some(module)) = (&file, module)
        && (class.is_empty() || format!("{class}.").starts_with(&format!("{module}.")))
    {
        return with_classes(
            results.find_file(file).unwrap_or(file.clone()),
            module.split('.').count(),
        );
    }
    // An inherited test is declared in another file than the one that it is collected from.
    let found = (1..=parts.len()).rev().find_map(|length| {
        Some((results.find_file(&format!("{}.py", parts[..length].join("/")))?, length))
    });
    found.map_or_else(|| vec![class.to_owned()], |(file, length)| with_classes(file, length))
}

fn without_banners(output: &str) -> String {
    let is_banner = |line: &&str| line.starts_with("---") && line.contains(" Captured ");
    output.lines().filter(|line| !is_banner(line)).collect::<Vec<_>>().join("\n")
}

/// `FAILED tests/test_calc.py::test_add[1] - assert -1 == 5`
fn listed_result(line: &str) -> Option<TestResult> {
    let (word, rest) = line.split_once(' ')?;
    let outcome = match word {
        "PASSED" | "XPASS" => Outcome::Passed,
        "FAILED" | "ERROR" => Outcome::Failed,
        "XFAIL" => Outcome::Skipped,
        _ => return None,
    };
    let end = match (rest.find('['), rest.find(" - ")) {
        (Some(bracket), Some(dash)) if bracket < dash => rest.find("] - ").map(|at| at + 1),
        (_, dash) => dash,
    };
    let (id, message) = rest.split_at(end.unwrap_or(rest.len()));
    let (path, case) = id.split_at(id.find('[').unwrap_or(id.len()));
    let (suite, name) = path.rsplit_once("::")?;
    let mut test = TestResult::new(suite.split("::"), name, outcome);
    test.case = Some(case.to_owned()).filter(|case| !case.is_empty());
    test.message = message.strip_prefix(" - ").map(str::to_owned);
    test.location = test
        .suite
        .first()
        .filter(|file| files::extension(file) == "py")
        .map(|file| Location::new(file, None));
    Some(test)
}
