//! Starts a selection waiting for a debugger.

mod adapter;
mod console;

use std::collections::HashSet;

use testrig_model::{DebugTarget, Event, Location, Problem, ProblemKind};

pub use self::console::Debugger;
use crate::events::Events;
use crate::ledger::Goal;
use crate::module::packages::PLATFORM;
use crate::module::{Module, Platform, Start};
use crate::session::{Context, Extras, Session};

/// Each of these makes the module start a second process, which would wait too.
const TWO_PROCESS_OPTIONS: &[&str] = &[
    "--report-trx",
    "--coverage",
    "--coverlet",
    "--crashdump",
    "--hangdump",
    "--retry-failed-tests",
];
const MAX_BREAKPOINTS: usize = 100;

pub(crate) fn lacks(module: &Module) -> Option<String> {
    let packages = module.packages();
    (module.platform == Some(Platform::Mtp) && packages.is_before(PLATFORM, 1, 6))
        .then(|| format!("{PLATFORM} 1.6 or later: update {}", packages.framework_package()))
}

pub(crate) fn keep_to_one_process(start: &mut Start, events: &Events) {
    let starts_one = |it: &&String| TWO_PROCESS_OPTIONS.iter().any(|option| it.starts_with(option));
    while let Some(option) = start.arguments.iter().find(starts_one).cloned() {
        start.take(option.split(['=', ':']).next().unwrap_or_default());
        events.warn(format!("{option} is left out while debugging: it starts a second process"));
    }
}

/// Debugs the one module that holds the selected tests, and returns their ids.
pub(crate) async fn start(
    context: Context<'_>,
    modules: &[&Module],
) -> Result<HashSet<String>, Problem> {
    let mut sessions = Vec::new();
    for module in modules {
        let mut session = Session::new(context, module);
        match session.launch(Goal::List, Extras::default()).await {
            Ok(()) if session.ledger.has_selected() => sessions.push(session),
            listed => drop(session.ledger.close(listed.err().as_ref())),
        }
    }
    sessions
        .sort_by_key(|it| it.module.framework().map(|name| (name.contains('.'), name.len(), name)));
    let Some(mut session) = sessions.pop() else { return Ok(HashSet::new()) };
    let (module, name) = (session.module, session.ledger.namer.label());
    if let Some(other) =
        sessions.iter().find(|it| it.module.description.project() != module.description.project())
    {
        let message =
            format!("the selection has tests in both {} and {name}", other.ledger.namer.label());
        return Err(Problem::new(ProblemKind::Setup, message)
            .with_hint("a debugger takes one module: name its project, or use --id"));
    } else if let Some(lack) = lacks(module) {
        return Err(Problem::new(ProblemKind::Setup, format!("debugging {name} needs {lack}")));
    } else if !sessions.is_empty() {
        context.events.warn(format!("only {name} is debugged; --framework picks another"));
    }

    let mut tests: Vec<Location> = Vec::new();
    for test in session.ledger.selected().take(MAX_BREAKPOINTS) {
        let Some(place) = &test.location else { continue };
        let file = context.base.join(&place.file).to_string_lossy().into_owned();
        let place = Location::new(file, testrig_files::places::body_line(test, context.base));
        tests.extend((!tests.contains(&place)).then_some(place));
    }
    let tell = |pid| {
        context.events.emit(Event::WaitingForDebugger(DebugTarget::new(pid, &name, tests.clone())))
    };
    let ran =
        session.launch(Goal::Run, Extras { on_waiting: Some(&tell), ..Extras::default() }).await;
    // No result is made up for a test that was not seen to end.
    let unseen: Vec<String> = session.ledger.missing().take(10).map(|test| test.label()).collect();
    if ran.is_ok() && !unseen.is_empty() {
        context.events.emit(Problem::new(
            ProblemKind::RunFailed,
            format!("{name} gave no result for {}", unseen.join(", ")),
        ));
    }
    Ok(session.ledger.close(ran.err().as_ref()).into_iter().collect())
}
