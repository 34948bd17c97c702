//! Starts a selection waiting for a debugger.

use testrig_files::places::body_line;
use testrig_model::{DebugTarget, Event, Location, Problem, ProblemKind};

use crate::context::Context;
use crate::module::packages::PLATFORM;
use crate::module::{Module, Platform};
use crate::protocol::Purpose;
use crate::session::{Extras, Session, Tally};

const MAX_BREAKPOINTS: usize = 100;

/// What the module needs before it can wait for a debugger.
pub(crate) fn lacks(module: &Module) -> Option<String> {
    let packages = module.packages();
    (module.platform == Some(Platform::Mtp) && packages.is_before(PLATFORM, 1, 6))
        .then(|| format!("{PLATFORM} 1.6 or later: update {}", packages.framework_package()))
}

/// Debugs the one module that holds the selected tests.
pub(crate) async fn start(
    context: Context<'_>,
    modules: &[&Module],
) -> Result<Vec<Tally>, Problem> {
    let events = context.events;
    let mut candidates = Vec::new();
    for module in modules {
        let mut session = Session::new(context, module);
        let start = session.prepare()?;
        match session.launch(&start, Purpose::List, Extras::default()).await {
            Ok(()) if session.ledger.has_selected() => candidates.push((session, start)),
            listed => drop(session.close(listed.err().as_ref())),
        }
    }
    // The newest framework comes last: `net10.0` after `net8.0`, and both after `net48`.
    candidates.sort_by_key(|(session, _)| {
        session.module.framework().map(|name| (name.contains('.'), name.len(), name))
    });
    let Some((mut session, mut start)) = candidates.pop() else { return Ok(Vec::new()) };
    let name = session.ledger.namer.label();
    for (other, _) in &candidates {
        if other.module.description.project() != session.module.description.project() {
            let other = other.ledger.namer.label();
            let message = format!("the selection has tests in both {other} and {name}");
            let hint = "a debugger takes one module: name its project, or the ids of its tests";
            return Err(Problem::new(ProblemKind::Setup, message).with_hint(hint));
        }
    }
    if let Some(lack) = lacks(session.module) {
        return Err(Problem::new(ProblemKind::Setup, format!("debugging {name} needs {lack}")));
    }
    if !candidates.is_empty() {
        events.warn(format!("only {name} is debugged; name a framework to pick another"));
    }
    for option in start.arguments.take_options_for_runs() {
        events.warn(format!("{option} is left out while debugging: it starts a second process"));
    }

    let mut breakpoints: Vec<Location> = Vec::new();
    for test in session.ledger.selected().take(MAX_BREAKPOINTS) {
        let Some(declared) = &test.location else { continue };
        let file = context.base.join(&declared.file).to_string_lossy().into_owned();
        let place = Location::new(file, body_line(test, context.base));
        if !breakpoints.contains(&place) {
            breakpoints.push(place);
        }
    }
    let tell = |process| {
        events.emit(Event::WaitingForDebugger(DebugTarget::new(
            process,
            &name,
            breakpoints.clone(),
        )));
    };
    let extras = Extras { on_waiting: Some(&tell), ..Extras::default() };
    let ran = session.launch(&start, Purpose::Run, extras).await;
    // No result is made up for a test that was not seen to end.
    let unseen: Vec<String> = session.ledger.missing().take(10).map(|test| test.label()).collect();
    if ran.is_ok() && !unseen.is_empty() {
        let message = format!("{name} gave no result for {}", unseen.join(", "));
        events.emit(Problem::new(ProblemKind::RunFailed, message));
    }
    Ok(vec![session.close(ran.err().as_ref())])
}
