//! Maven and Gradle, which leave a JUnit report for each test class in their build folders.

use std::io;

use testrig_files as files;
use testrig_model::{Event, Location, Problem, ProblemKind, TestResult};

use super::{Call, Pattern, Reader, Results, Tool, Workspace};
use crate::reports::{Watched, junit_events};

/// Has every test task really run, and lets a filter match in some projects of a build only.
const GRADLE_SETTINGS: &str = "allprojects { tasks.withType(Test).configureEach {
    outputs.upToDateWhen { false }
    outputs.cacheIf { false }
    filter.failOnNoMatchingTests = false
} }
";

pub(super) struct Maven;
pub(super) struct Gradle;

/// Globs for the classes and the methods that a pattern means; any one may match.
fn choices(pattern: &Pattern<'_>) -> Vec<(String, Option<String>)> {
    let class_of = |path: &str| files::stem(path).to_owned();
    match pattern {
        Pattern::File(file) => vec![(class_of(file), None)],
        Pattern::InFile(file, name) => vec![(class_of(file), Some((*name).to_owned()))],
        Pattern::Folder(folder) => {
            let package = ["/java/", "/kotlin/"].iter().find_map(|root| folder.split_once(root));
            vec![(
                package.map_or("*".into(), |(_, path)| format!("{}.*", path.replace('/', "."))),
                None,
            )]
        }
        Pattern::Name(text) => match text.rsplit_once("::").or_else(|| text.split_once('#')) {
            Some((class, method)) => vec![(class.to_owned(), Some(method.to_owned()))],
            None => {
                let dotted = text
                    .rsplit_once('.')
                    .map(|(class, method)| (class.to_owned(), Some(method.to_owned())));
                let whole_class = text.contains('.').then(|| ((*text).to_owned(), None));
                let parts = [(format!("*{text}*"), None), ("*".into(), Some(format!("*{text}*")))];
                dotted.into_iter().chain(whole_class).chain(parts).collect()
            }
        },
    }
}

impl Tool for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn recognise(&self, program: &str, _: &[&str]) -> Option<usize> {
        matches!(program, "mvn" | "mvnw" | "mvnd").then_some(0)
    }

    fn ask_through_arguments(&self, call: &mut Call<'_>, _: &mut Workspace) -> io::Result<()> {
        call.append(["--batch-mode"]);
        call.append(
            (!call.has(&["-ff", "--fail-fast", "-fn", "--fail-never"])).then_some("--fail-at-end"),
        );
        Ok(())
    }

    /// Looking for its reports means walking the whole project twice.
    fn is_safe_to_ask_blindly(&self) -> bool {
        false
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut Workspace,
    ) -> io::Result<()> {
        let choices = choices(pattern).into_iter().map(|(class, method)| match method {
            Some(method) => format!("{class}#{method}"),
            None => class,
        });
        // No Java name holds these, and Surefire would read them as "or" and "not".
        let choices: Vec<String> =
            choices.map(|it| it.replace([',', '!', '+', '%'], "?")).collect();
        call.remove(|word| word.starts_with("-Dtest="));
        call.append([format!("-Dtest={}", choices.join(","))]);
        call.append(["-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]);
        Ok(())
    }

    fn reader(&self, workspace: &Workspace) -> Box<dyn Reader> {
        Box::new(ClassReports::new(workspace))
    }

    fn rejections(&self) -> &'static [&'static str] {
        &[
            "Unable to parse command line options",
            "Unknown lifecycle phase",
            "No goals have been specified",
            "there is no POM in this directory",
            "No plugin found for prefix",
            "or one of its dependencies could not be resolved",
            "JAVA_HOME environment variable is not defined correctly",
        ]
    }
}

impl Tool for Gradle {
    fn name(&self) -> &'static str {
        "gradle"
    }

    fn recognise(&self, program: &str, _: &[&str]) -> Option<usize> {
        matches!(program, "gradle" | "gradlew").then_some(0)
    }

    fn ask_through_arguments(
        &self,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> io::Result<()> {
        call.prepend([
            "--init-script".to_owned(),
            workspace.provide("testrig.gradle", GRADLE_SETTINGS)?,
        ]);
        call.prepend((!call.has(&["--continue"])).then_some("--continue"));
        Ok(())
    }

    fn is_safe_to_ask_blindly(&self) -> bool {
        false
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut Workspace,
    ) -> io::Result<()> {
        call.remove_option(&["--tests"]);
        for (class, method) in choices(pattern) {
            call.append([format!(
                "--tests={}",
                method.map_or(class.clone(), |it| format!("{class}.{it}"))
            )]);
        }
        Ok(())
    }

    fn reader(&self, workspace: &Workspace) -> Box<dyn Reader> {
        Box::new(ClassReports::new(workspace))
    }

    fn rejections(&self) -> &'static [&'static str] {
        &[
            "Unknown command-line option",
            "not found in root project",
            "does not contain a Gradle build",
            "ERROR: JAVA_HOME",
        ]
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["No tests found for given includes", "did not discover any tests"]
    }
}

struct ClassReports(Option<Watched>);

impl ClassReports {
    fn new(workspace: &Workspace) -> Self {
        let glob = "**/{surefire-reports,failsafe-reports,test-results}/**/TEST-*.xml";
        Self(Watched::new(&workspace.project, glob).ok())
    }
}

impl Reader for ClassReports {
    fn finish(&mut self, results: &mut Results<'_>) {
        for report in self.0.iter().flat_map(Watched::fresh).flatten() {
            results.heard_runner = true;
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
        .find_map(|it| results.find_file(&format!("{path}.{it}")));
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
