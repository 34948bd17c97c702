//! What the JavaScript runners share: the script that is loaded into each of them, and patterns.

use std::path::Path;

use testrig_failure::stack;
use testrig_files as files;
use testrig_model::{Location, Problem, ProblemKind};

use super::{Call, LaunchContext, Pattern, Prepared};
use crate::pattern::literal_regex;

const SCRIPTS: &[(&str, &str)] = &[
    ("jest.cjs", include_str!("../scripts/jest.cjs")),
    ("mocha.cjs", include_str!("../scripts/mocha.cjs")),
    ("node-reporter.cjs", include_str!("../scripts/node-reporter.cjs")),
    ("node-tests.cjs", include_str!("../scripts/node-tests.cjs")),
    ("preload.cjs", include_str!("../scripts/preload.cjs")),
    ("records.cjs", include_str!("../scripts/records.cjs")),
    ("vitest.cjs", include_str!("../scripts/vitest.cjs")),
];

/// Has every Node process of the run load our script.
pub(super) fn preload(context: &mut LaunchContext) -> Prepared {
    if !Path::new(&context.path("preload.cjs")).exists() {
        for (name, text) in SCRIPTS {
            context.provide(name, text)?;
        }
        let option = addition_to_options(context);
        context.extend("NODE_OPTIONS", " ", option.trim_start());
    }
    Ok(())
}

/// What a command's own `NODE_OPTIONS` must end in.
pub(crate) fn addition_to_options(context: &LaunchContext) -> String {
    format!(" --require {}", quoted_option(&context.path("preload.cjs")))
}

/// A value in `NODE_OPTIONS`.
pub(super) fn quoted_option(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\""))
}

/// An expression for the full titles that hold a text. Runners differ in what they put between a
/// group's title and a test's.
pub(super) fn titles_with(text: &str) -> String {
    literal_regex(text).replace("::", "(::| | > )")
}

/// Selects for jest, and for vitest, which has its flags. `path_flags` are those that take a path.
pub(super) fn select_as_jest_does(
    pattern: &Pattern<'_>,
    call: &mut Call<'_>,
    context: &mut LaunchContext,
    path_flags: &[&str],
) {
    match select_by_script(pattern, call, context) {
        Some(name) => {
            call.remove_option(&["-t", "--testNamePattern"]);
            call.append([format!("--testNamePattern={}", titles_with(name))]);
        }
        // The script only narrows what the call takes, and the pattern may lie outside that.
        None => call.remove_paths(path_flags),
    }
}

/// Puts a file, a folder or an id in the task, for our script to select. A name is returned, for
/// the runner's own filter.
pub(super) fn select_by_script<'a>(
    pattern: &Pattern<'a>,
    call: &Call<'_>,
    context: &mut LaunchContext,
) -> Option<&'a str> {
    let from_project = |path: &str| {
        files::relative(&context.project, call.folder.join(path)).unwrap_or_else(|| path.to_owned())
    };
    let (path, titles) = match pattern {
        Pattern::Name(name) => return Some(name),
        Pattern::File(path) | Pattern::Folder(path) => (from_project(path), None),
        Pattern::InFile(file, titles) => (from_project(file), Some(titles)),
    };
    context.task.ids = titles.map(|titles| [format!("{path}::{titles}")].into());
    context.task.scope.files = Some([path].into()).filter(|paths| *paths != [String::new()].into());
    None
}

/// The problem of a test file that threw, or did not parse, before its tests could run.
pub(super) fn load_problem(file: Option<&str>, output: &str) -> Problem {
    let cause = error_line(output).unwrap_or("it ended before its tests did");
    let place =
        stack::failure_location(output).or_else(|| file.map(|file| Location::new(file, None)));
    let message = format!("cannot load {}: {cause}", file.unwrap_or("a test file"));
    Problem::new(ProblemKind::Build, message)
        .at(place)
        .in_test_file(file.map(str::to_owned))
        .with_detail(output)
}

/// The line that names the error in what Node or a runner printed about it.
pub(super) fn error_line(output: &str) -> Option<&str> {
    let lines =
        || output.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('●'));
    let names_error = |line: &&str| {
        let head = line.trim_start_matches("Exception during run: ").split([':', ' ']).next();
        head.is_some_and(|head| head.ends_with("Error")) && line.contains(": ")
    };
    lines().find(names_error).or_else(|| lines().next())
}
