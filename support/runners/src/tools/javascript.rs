//! What the JavaScript runners share.

use std::io;

use testrig_failure::stack;
use testrig_model::{Location, Problem, ProblemKind};

use super::{Pattern, Workspace};
use crate::pattern::{as_argument, literal_regex};

/// Has the preloaded script add `arguments` to every start of `tool`.
pub(super) fn preload(
    tool: &str,
    arguments: &[String],
    workspace: &mut Workspace,
) -> io::Result<()> {
    let script = workspace.path("preload.cjs");
    if !std::path::Path::new(&script).exists() {
        workspace.provide("preload.cjs", include_str!("../scripts/preload.cjs"))?;
    }
    workspace.extend("NODE_OPTIONS", " ", &format!("--require {}", quoted_option(&script)));
    workspace.set(&format!("TESTRIG_ARGUMENTS_{tool}"), serde_json::to_string(arguments)?);
    Ok(())
}

/// A value in `NODE_OPTIONS`.
pub(super) fn quoted_option(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\""))
}

/// The path that a pattern names, and an expression for the full titles that it means.
pub(super) fn path_and_titles(pattern: &Pattern<'_>) -> (Option<String>, Option<String>) {
    // Runners differ in what they put between a group's title and a test's.
    let titles = |path: &str| literal_regex(path).replace("::", "(::| | > )");
    match pattern {
        Pattern::File(path) | Pattern::Folder(path) => (Some(as_argument(path)), None),
        Pattern::InFile(file, path) => {
            (Some(as_argument(file)), Some(format!("^ ?{}$", titles(path))))
        }
        Pattern::Name(name) => (None, Some(titles(name))),
    }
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
