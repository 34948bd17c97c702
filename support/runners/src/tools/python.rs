//! What pytest and unittest share.

use testrig_failure::stack;
use testrig_model::{Location, Problem, ProblemKind};

use super::{LaunchContext, Prepared};

const PATH_SEPARATOR: &str = if cfg!(windows) { ";" } else { ":" };

/// Recognises `python [flags] -m module` and `coverage run -m module`.
pub(super) fn module_call(program: &str, arguments: &[&str], module: &str) -> Option<usize> {
    let at = arguments.windows(2).position(|pair| pair == ["-m", module])?;
    matches!(program, "python" | "coverage").then_some(at + 2)
}

/// Bytecode is checked by a file's size and its time in whole seconds, so that after a quick edit
/// Python would run the old code.
pub(super) fn forbid_bytecode(context: &mut LaunchContext) {
    context.set("PYTHONDONTWRITEBYTECODE", "1");
}

/// Writes the module that our scripts share, and lets Python find the scratch folder.
pub(super) fn provide_records(context: &mut LaunchContext) -> Prepared {
    forbid_bytecode(context);
    context.provide("testrig_records.py", include_str!("../scripts/testrig_records.py"))?;
    // Ours comes first, in case this run is itself a test in another run of testrig.
    let ours = context.path("");
    match context.variable("PYTHONPATH").filter(|path| !path.is_empty()) {
        Some(path) if path.starts_with(&ours) => {}
        Some(path) => context.set("PYTHONPATH", format!("{ours}{PATH_SEPARATOR}{path}")),
        None => context.set("PYTHONPATH", ours),
    }
    Ok(())
}

/// What a command's own `PYTHONPATH` must end in.
pub(crate) fn addition_to_path(context: &LaunchContext) -> String {
    format!("{PATH_SEPARATOR}{}", context.path(""))
}

/// The problem in pytest's traceback. `file` is the test file that could not be collected.
pub(super) fn import_problem(trace: &str, file: Option<String>) -> Problem {
    let errors: Vec<&str> =
        trace.lines().filter_map(|line| line.strip_prefix("E ")).map(str::trim).collect();
    let is_exception =
        |line: &&&str| line.split(':').next().is_some_and(|name| name.ends_with("Error"));
    let cause = errors.iter().rfind(is_exception).or(errors.last()).copied();
    let cause = cause.or_else(|| trace.lines().last()).unwrap_or_default();
    let of_syntax = errors.iter().find_map(|line| stack::frame(line));
    let place = of_syntax.or_else(|| stack::failure_location(trace));
    let what = file.clone().unwrap_or_else(|| "conftest.py".into());
    Problem::new(ProblemKind::Build, format!("cannot load {what}: {cause}"))
        .in_test_file(what)
        .at(place.or(file.map(|file| Location::new(file, None))))
        .with_detail(trace)
}
