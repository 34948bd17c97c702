//! Reads the JUnit report that Maven and Gradle leave for each test class.

use testrig_files as files;
use testrig_model::{Event, Location, Problem, ProblemKind, TestResult};

use crate::reports::{ReportGlob, junit_events};
use crate::tools::{LaunchContext, Reader, Results};

/// Settings can put the reports in any folder, and only those that this run wrote are read.
const GLOB: &str = "**/TEST-*.xml";
/// A build copies the tests' own data to these, and some of that may be reports.
const RESOURCE_FOLDERS: &[&str] = &["classes", "resources", "test-classes"];

pub(super) struct ClassReports(Option<ReportGlob>);

impl ClassReports {
    pub(super) fn new(context: &LaunchContext) -> Self {
        // The only error, here and in `finish`, is that of an invalid glob.
        Self(ReportGlob::new(&context.project, GLOB).ok())
    }
}

impl Reader for ClassReports {
    /// Maven leaves out the modules that depend on one whose tests failed.
    fn line(&mut self, line: &str, results: &mut Results<'_>) -> Option<String> {
        results.was_cut_short |= line.starts_with("[INFO] ") && line.ends_with(". SKIPPED");
        None
    }

    fn finish(&mut self, results: &mut Results<'_>) {
        for report in self.0.iter().flat_map(ReportGlob::fresh).flatten() {
            let path = files::shown(&report, results.project);
            if path.split('/').any(|folder| RESOURCE_FOLDERS.contains(&folder)) {
                continue;
            }
            results.has_runner_report = true;
            for event in junit_events(&report) {
                match event {
                    Event::TestFinished(test) => report_test(*test, results),
                    // The nameless entries are failed class fixtures, which become problems.
                    Event::Warning { .. } => {}
                    other => results.event(other),
                }
            }
        }
    }
}

fn report_test(mut test: TestResult, results: &mut Results<'_>) {
    // The suite before the class is at most its display name.
    let class = test.suite.last().cloned().unwrap_or_default();
    test.set_suite(vec![class.clone()]);
    let path = class.split('$').next().unwrap_or_default().replace('.', "/");
    let file = ["java", "kt", "groovy", "scala"]
        .iter()
        .find_map(|extension| results.find_file(&format!("{path}.{extension}")));
    match (&mut test.location, file) {
        (Some(place), Some(file)) if files::ends_in(&file, &place.file) => place.file = file,
        (Some(_), file) => test.declared_at = file.map(|file| Location::new(file, None)),
        (place, file) => *place = file.map(|file| Location::new(file, None)),
    }
    let is_fixture = test.named_by != testrig_model::NamedBy::Source
        || ["initializationError", "classMethod", "executionError", &class]
            .contains(&test.name.as_str());
    if is_fixture && test.outcome == testrig_model::Outcome::Failed {
        let message =
            format!("{class} failed outside its tests: {}", test.message.unwrap_or_default());
        let problem = Problem::new(ProblemKind::RunFailed, message).at(test.location);
        return results.problem(problem.with_detail(&test.stack_trace.unwrap_or_default()));
    }
    results.test(test);
}
