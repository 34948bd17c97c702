//! Maven and Gradle, which leave a JUnit report for each test class in their build folders.

mod reports;

use testrig_files as files;
use testrig_model::Cancel;

use self::reports::ClassReports;
use super::{Call, LaunchContext, Pattern, Prepared, Reader, Task, Tool};

/// Has every test task really run, with the filters in the file beside it. Those are set here, since
/// `--tests` belongs to one task, and a filter must be free to match in some projects only.
const GRADLE_SETTINGS: &str =
    "def filters = new File(buildscript.sourceFile.parentFile, 'filters').readLines('UTF-8')
allprojects { tasks.withType(Test).configureEach {
    outputs.upToDateWhen { false }
    outputs.cacheIf { false }
    filter.failOnNoMatchingTests = false
    if (filters) { filter.setCommandLineIncludePatterns(filters) }
} }
";

/// A glob for classes, and one for their methods.
type Choice = (String, Option<String>);

pub(super) struct Maven;
pub(super) struct Gradle;

/// Globs for the classes and the methods that a pattern means; any one may match.
fn choices(pattern: &Pattern<'_>) -> Vec<Choice> {
    let class_of = |path: &str| files::stem(path).to_owned();
    match pattern {
        Pattern::File(file) => vec![(class_of(file), None)],
        Pattern::InFile(file, name) => vec![(class_of(file), Some((*name).to_owned()))],
        Pattern::Folder(folder) => {
            let package = ["/java/", "/kotlin/"].iter().find_map(|root| folder.split_once(root));
            match package {
                Some((_, path)) => vec![(format!("{}.*", path.replace('/', ".")), None)],
                None => vec![("*".into(), None)],
            }
        }
        Pattern::Name(text) => match text.rsplit_once("::").or_else(|| text.split_once('#')) {
            Some((class, method)) => vec![(class.to_owned(), Some(method.to_owned()))],
            None => {
                let mut choices = Vec::new();
                // `a.b` may be the method `b` of a class, or the class `b` of a package.
                if let Some((class, method)) = text.rsplit_once('.') {
                    choices.push((class.to_owned(), Some(method.to_owned())));
                    choices.push(((*text).to_owned(), None));
                }
                choices.push((format!("*{text}*"), None));
                choices.push(("*".into(), Some(format!("*{text}*"))));
                choices
            }
        },
    }
}

/// The same for the ids of a task. A method's rows have their number or their values after it.
fn choices_of_ids(task: &Task) -> Vec<Choice> {
    let mut choices = Vec::new();
    for id in task.each_id() {
        match id.rsplit_once("::") {
            Some((class, method)) => {
                let method = method.split(['[', '(']).next().unwrap_or(method);
                choices.extend(
                    [method.to_owned(), format!("{method}[*]")]
                        .map(|glob| (class.to_owned(), Some(glob))),
                );
            }
            None => choices.push((id.to_owned(), None)),
        }
    }
    choices
}

fn narrow_maven(call: &mut Call<'_>, choices: Vec<Choice>) {
    let as_filter = |(class, method): Choice| {
        let filter = method.map_or(class.clone(), |method| format!("{class}#{method}"));
        // No Java name holds these, and Surefire would read them as "or" and "not".
        filter.replace([',', '!', '+', '%'], "?")
    };
    let filters: Vec<String> = choices.into_iter().map(as_filter).collect();
    call.remove(|word| word.starts_with("-Dtest="));
    call.append([format!("-Dtest={}", filters.join(","))]);
    call.append(["-DfailIfNoTests=false", "-Dsurefire.failIfNoSpecifiedTests=false"]);
}

fn narrow_gradle(call: &mut Call<'_>, choices: Vec<Choice>, context: &LaunchContext) -> Prepared {
    if !choices.is_empty() {
        call.remove_option(&["--tests"]);
    }
    let as_line = |(class, method): Choice| match method {
        Some(method) => format!("{class}.{method}\n"),
        None => format!("{class}\n"),
    };
    context.provide("filters", &choices.into_iter().map(as_line).collect::<String>())?;
    Ok(())
}

impl Tool for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn recognise(&self, program: &str, _: &[&str]) -> Option<usize> {
        matches!(program, "mvn" | "mvnw" | "mvnd").then_some(0)
    }

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        call.append(["--batch-mode"]);
        if !call.has(&["-ff", "--fail-fast", "-fn", "--fail-never"]) {
            call.append(["--fail-at-end"]);
        }
        if context.task.ids.is_some() {
            narrow_maven(call, choices_of_ids(&context.task));
        }
        Ok(())
    }

    /// Surefire takes all of its filters in one argument.
    fn launches(&self, task: &Task, _: &Call<'_>, _: &Cancel) -> Vec<Task> {
        task.in_batches(400)
    }

    /// Looking for its reports means walking the whole project twice.
    fn is_safe_for_unknown_commands(&self) -> bool {
        false
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut LaunchContext,
    ) -> Prepared {
        narrow_maven(call, choices(pattern));
        Ok(())
    }

    fn readers(&self, context: &LaunchContext) -> Vec<Box<dyn Reader>> {
        vec![Box::new(ClassReports::new(context))]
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

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        call.prepend([
            "--init-script".to_owned(),
            context.provide("testrig.gradle", GRADLE_SETTINGS)?,
        ]);
        if !call.has(&["--continue"]) {
            call.prepend(["--continue"]);
        }
        narrow_gradle(call, choices_of_ids(&context.task), context)
    }

    fn is_safe_for_unknown_commands(&self) -> bool {
        false
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        context: &mut LaunchContext,
    ) -> Prepared {
        narrow_gradle(call, choices(pattern), context)
    }

    fn readers(&self, context: &LaunchContext) -> Vec<Box<dyn Reader>> {
        vec![Box::new(ClassReports::new(context))]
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
