//! Node's own runner, `node --test`. Our reporter gives the results, and `scripts/node-tests.cjs`
//! selects and lists the tests within each file.

use std::path::Path;

use testrig_files as files;
use testrig_model::Cancel;

use super::javascript::{preload, quoted_option, select_by_script};
use super::records::RecordReader;
use super::{Abilities, Call, LaunchContext, Pattern, Prepared, Reader, Scope, Tool};
use crate::imports;
use crate::pattern::{as_argument, literal_regex};

const REPORTER: &str = "--test-reporter";
const DESTINATION: &str = "--test-reporter-destination";
const PATH_FLAGS: &[&str] =
    &["-r", "--env-file", "--import", "--loader", "--require", REPORTER, DESTINATION];

/// The name of Node's own report in a launch's folder for coverage.
pub(crate) const COVERAGE_REPORT: &str = "node.info";

/// More files than this might not fit in a command line.
const MAX_NAMED_FILES: usize = 200;

pub(super) struct NodeTest;

/// Reporters and destinations pair up in order, so these go before the user's own.
fn reporter_options(has_reporter: bool, context: &LaunchContext) -> Vec<(&'static str, String)> {
    let path = context.path("node-reporter.cjs");
    let ours = if cfg!(windows) { format!("file:///{path}") } else { path };
    let mut options = vec![(REPORTER, ours), (DESTINATION, "stderr".into())];
    if let Some(folder) = &context.task.coverage {
        options.extend([
            (REPORTER, "lcov".into()),
            (DESTINATION, format!("{folder}/{COVERAGE_REPORT}")),
        ]);
    }
    if !has_reporter {
        options.extend([(REPORTER, "spec".into()), (DESTINATION, "stdout".into())]);
    }
    options
}

fn inherits_reporter(context: &LaunchContext) -> bool {
    context.variable("NODE_OPTIONS").is_some_and(|options| options.contains(REPORTER))
}

impl Tool for NodeTest {
    fn name(&self) -> &'static str {
        "node:test"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        (matches!(program, "node" | "tsx") && arguments.contains(&"--test")).then_some(0)
    }

    fn abilities(&self) -> Abilities {
        Abilities::BY_SCRIPT
    }

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        call.remove(|word| word == "--watch");
        preload(context)?;
        let task = &context.task;
        if !task.is_plain_run() {
            // Our script knows a file of tests by its having a process of its own.
            call.remove_option(&["--test-isolation", "--experimental-test-isolation"]);
            call.remove(|word| {
                ["lines", "branches", "functions"]
                    .iter()
                    .any(|kind| word.starts_with(&format!("--test-coverage-{kind}=")))
            });
        }
        if task.coverage.is_some() {
            call.prepend(["--experimental-test-coverage"]);
        }
        // Node starts a process for each file, even one that our script then ends at once.
        if let Some(paths) = task
            .scope
            .files
            .as_ref()
            .filter(|paths| task.ids.is_some() && paths.len() <= MAX_NAMED_FILES)
        {
            call.remove_paths(PATH_FLAGS);
            call.append(
                paths.iter().map(|path| {
                    as_argument(&files::shown(&context.project.join(path), call.folder))
                }),
            );
        }
        if inherits_reporter(context) {
            return Ok(());
        }
        let mut options = reporter_options(call.has(&[REPORTER]), context);
        if call.has(&[REPORTER]) && !call.has(&[DESTINATION]) {
            options.push((DESTINATION, "stdout".into()));
        }
        call.prepend(options.into_iter().map(|(flag, value)| format!("{flag}={value}")));
        Ok(())
    }

    fn configure_environment(&self, context: &mut LaunchContext) -> Prepared {
        preload(context)?;
        for (flag, value) in reporter_options(false, context) {
            context.extend("NODE_OPTIONS", " ", &format!("{flag}={}", quoted_option(&value)));
        }
        Ok(())
    }

    fn heeds_environment(&self, call: &Call<'_>, context: &LaunchContext) -> bool {
        let has_ours = context
            .variable("NODE_OPTIONS")
            .is_some_and(|options| options.contains(&context.path("node-reporter.cjs")));
        // Node takes the flag for coverage on its command line alone.
        (has_ours || !inherits_reporter(context))
            && call.has(&[REPORTER]) == call.has(&[DESTINATION])
            && context.task.coverage.is_none()
    }

    /// A Node that is too old for these options would refuse to start at all.
    fn is_safe_for_unknown_commands(&self) -> bool {
        false
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        context: &mut LaunchContext,
    ) -> Prepared {
        select_by_script(pattern, call, context);
        let paths = match pattern {
            Pattern::File(file) | Pattern::InFile(file, _) => vec![as_argument(file)],
            // Node 20 searches a folder, but later ones take it for a file.
            Pattern::Folder(folder) => test_files(call, folder),
            Pattern::Name(name) => {
                call.remove_option(&["--test-name-pattern"]);
                call.prepend([format!("--test-name-pattern=/{}/", literal_regex(name))]);
                return Ok(());
            }
        };
        call.remove_paths(PATH_FLAGS);
        call.append(paths);
        Ok(())
    }

    fn affected(
        &self,
        changed: &[String],
        project: &Path,
        call: &Call<'_>,
        _: &Cancel,
    ) -> Option<Scope> {
        imports::javascript::unaffected(changed, project, call)
    }

    fn readers(&self, context: &LaunchContext) -> Vec<Box<dyn Reader>> {
        vec![Box::new(RecordReader::new(context))]
    }

    fn rejections(&self) -> &'static [&'static str] {
        &[
            "bad option: ",
            "Could not find '",
            "is not allowed in NODE_OPTIONS",
            "ERR_INVALID_ARG_VALUE",
        ]
    }

    fn writes_reports(&self) -> bool {
        true
    }
}

/// Whether Node takes a file for tests, by its path from the project.
pub(crate) fn is_test_file(path: &str) -> bool {
    let name = files::file_name(path);
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    files::folder(path).split('/').any(|folder| folder == "test")
        || stem == "test"
        || stem.starts_with("test-")
        || [".test", "-test", "_test", ".spec"].iter().any(|ending| stem.ends_with(ending))
}

fn test_files(call: &Call<'_>, folder: &str) -> Vec<String> {
    let paths =
        files::list(&call.folder.join(folder)).into_iter().map(|file| format!("./{folder}/{file}"));
    let is_script = |path: &String| files::Language::of(path) == Some(files::Language::JavaScript);
    let is_test =
        |path: &String| path.contains("/test/") || files::file_name(path).contains("test");
    let found: Vec<String> = paths.filter(is_script).filter(is_test).collect();
    if found.is_empty() { vec![as_argument(folder)] } else { found }
}
