//! Maven and Gradle, which leave a JUnit report for each test class in their build folders.

mod reports;

use testrig_files as files;
use testrig_model::Cancel;

use self::reports::ClassReports;
use super::{Call, Pattern, Prepared, Reader, Task, Tool, Workspace};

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

fn narrow_gradle(call: &mut Call<'_>, choices: Vec<Choice>, workspace: &Workspace) -> Prepared {
    if !choices.is_empty() {
        call.remove_option(&["--tests"]);
    }
    let as_line = |(class, method): Choice| match method {
        Some(method) => format!("{class}.{method}\n"),
        None => format!("{class}\n"),
    };
    workspace.provide("filters", &choices.into_iter().map(as_line).collect::<String>())?;
    Ok(())
}

impl Tool for Maven {
    fn name(&self) -> &'static str {
        "maven"
    }

    fn recognise(&self, program: &str, _: &[&str]) -> Option<usize> {
        matches!(program, "mvn" | "mvnw" | "mvnd").then_some(0)
    }

    fn ask_through_arguments(&self, call: &mut Call<'_>, workspace: &mut Workspace) -> Prepared {
        call.append(["--batch-mode"]);
        if !call.has(&["-ff", "--fail-fast", "-fn", "--fail-never"]) {
            call.append(["--fail-at-end"]);
        }
        if workspace.task.ids.is_some() {
            narrow_maven(call, choices_of_ids(&workspace.task));
        }
        Ok(())
    }

    /// Surefire takes all of its filters in one argument.
    fn launches(&self, task: &Task, _: &Call<'_>, _: &Cancel) -> Vec<Task> {
        task.in_batches(400)
    }

    /// Looking for its reports means walking the whole project twice.
    fn is_safe_to_ask_blindly(&self) -> bool {
        false
    }

    fn select(&self, pattern: &Pattern<'_>, call: &mut Call<'_>, _: &mut Workspace) -> Prepared {
        narrow_maven(call, choices(pattern));
        Ok(())
    }

    fn readers(&self, workspace: &Workspace) -> Vec<Box<dyn Reader>> {
        vec![Box::new(ClassReports::new(workspace))]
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

    fn ask_through_arguments(&self, call: &mut Call<'_>, workspace: &mut Workspace) -> Prepared {
        call.prepend([
            "--init-script".to_owned(),
            workspace.provide("testrig.gradle", GRADLE_SETTINGS)?,
        ]);
        if !call.has(&["--continue"]) {
            call.prepend(["--continue"]);
        }
        narrow_gradle(call, choices_of_ids(&workspace.task), workspace)
    }

    fn is_safe_to_ask_blindly(&self) -> bool {
        false
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        workspace: &mut Workspace,
    ) -> Prepared {
        narrow_gradle(call, choices(pattern), workspace)
    }

    fn readers(&self, workspace: &Workspace) -> Vec<Box<dyn Reader>> {
        vec![Box::new(ClassReports::new(workspace))]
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
