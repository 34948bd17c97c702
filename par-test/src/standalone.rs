//! Running one definition as a program, as `par run` does.

use std::cell::Cell;
use std::io::ErrorKind;
use std::path::Path;
use std::rc::Rc;

use par_engine::{Definition, FaultKind, Program, RunOptions, Type};
use testrig_model::{Problem, ProblemKind};

use crate::discovery::{require_module, some_of, split_target};
use crate::failure::stopped_at;
use crate::reporting::Paths;

const MAIN: &str = "Main";

/// The definition that `target` names, if it can be run.
pub(crate) fn find<'a>(
    program: &'a Program,
    target: Option<&str>,
    file: Option<&Path>,
    paths: &Paths,
) -> Result<Definition<'a>, Problem> {
    let (module, name) = split_target(target.unwrap_or(MAIN));
    let is_in_scope = |definition: &Definition<'_>| match (file, name) {
        (Some(file), None) => definition.place().path() == file,
        _ => definition.module().eq_ignore_ascii_case(module),
    };
    let wanted = match (file, name) {
        // A file is of one module, so a single word can only be a definition.
        (Some(_), None) => module,
        _ => {
            require_module(module, program)?;
            name.unwrap_or(MAIN)
        }
    };
    let in_module: Vec<_> = program.definitions().filter(is_in_scope).collect();
    let can_run = |definition: &Definition<'_>| definition.has_type(&Type::unit()) == Ok(true);

    let Some(found) = in_module.iter().find(|definition| definition.name() == wanted) else {
        let others = in_module.into_iter().filter(can_run).map(|definition| definition.name());
        let hint = format!("the definitions of the type `!` are: {}", some_of(others.collect()));
        let message = format!("there is no definition `{wanted}` to run");
        return Err(Problem::new(ProblemKind::Setup, message).with_hint(hint));
    };
    if !can_run(found) {
        let message =
            format!("`{wanted}` has the type `{}`, and only a `!` can be run", found.type_text());
        return Err(paths.problem_at(ProblemKind::Setup, message, &found.place()));
    }
    Ok(*found)
}

pub(crate) fn run(
    main: Definition<'_>,
    options: &RunOptions,
    paths: &Paths,
) -> Result<(), Problem> {
    let has_ended = Rc::new(Cell::new(false));
    let end = has_ended.clone();
    let report = main.run(&Type::unit(), options, |handle| async move {
        handle.continue_().await?;
        end.set(true);
        Ok(())
    });
    match report.fault {
        None if has_ended.get() => Ok(()),
        None => {
            let message = format!("`{}` waits for a leaked value", main.name());
            Err(paths.problem_at(ProblemKind::RunFailed, message, &main.place()))
        }
        // Whoever read the output has seen enough, as after `| head`.
        Some(fault) if fault.kind == FaultKind::Output(ErrorKind::BrokenPipe) => Ok(()),
        Some(fault) => {
            let place = stopped_at(&fault).cloned().unwrap_or_else(|| main.place());
            Err(paths.problem_at(ProblemKind::RunFailed, fault.message, &place))
        }
    }
}
