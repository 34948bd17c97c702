//! Starts a selection waiting for a debugger.
//!
//! It lists every module to find the one that has the selected tests, launches that one waiting, and
//! emits its process id with a breakpoint for each test. Attaching is up to the caller.

use std::path::Path;

use testrig_files::places::body_line;
use testrig_model::{DebugTarget, Event, ListedTest, Location, Problem, ProblemKind};

use crate::context::Context;
use crate::module::packages::PLATFORM;
use crate::module::{Module, Platform};
use crate::protocol::Purpose;
use crate::session::{LaunchOptions, ModuleSummary, Session};

const MAX_BREAKPOINTS: usize = 100;

/// What the module needs before it can wait for a debugger.
pub(crate) fn lacks(module: &Module) -> Option<String> {
    let packages = module.packages();
    if module.platform == Some(Platform::Mtp) && packages.is_before(PLATFORM, 1, 6) {
        return Some(format!("{PLATFORM} 1.6 or later: update {}", packages.framework_package()));
    }
    None
}

/// Debugs the one module that holds the selected tests.
pub(crate) async fn start(
    context: Context<'_>,
    modules: &[&Module],
) -> Result<Vec<ModuleSummary>, Problem> {
    let events = context.events;
    let mut candidates = Vec::new();
    for module in modules {
        let mut session = Session::new(context, module);
        let start = session.prepare()?;
        match session.launch(&start, Purpose::List, LaunchOptions::default()).await {
            Ok(()) if session.ledger.has_selected() => candidates.push((session, start)),
            listed => {
                session.close(listed.err().as_ref());
            }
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

    let breakpoints = breakpoints_of(session.ledger.selected(), context.base);
    let tell = |process| {
        let target = DebugTarget::new(process, &name, breakpoints.clone());
        events.emit(Event::WaitingForDebugger(target));
    };
    let launch_options = LaunchOptions { on_waiting: Some(&tell), ..LaunchOptions::default() };
    let ran = session.launch(&start, Purpose::Run, launch_options).await;
    // No result is made up for a test that was not seen to end.
    let unseen: Vec<String> = session.ledger.missing().take(10).map(|test| test.label()).collect();
    if ran.is_ok() && !unseen.is_empty() {
        let message = format!("{name} gave no result for {}", unseen.join(", "));
        events.emit(Problem::new(ProblemKind::RunFailed, message));
    }
    Ok(vec![session.close(ran.err().as_ref())])
}

/// The first line of each test's body, by absolute path. Rows share theirs.
fn breakpoints_of<'a>(tests: impl Iterator<Item = &'a ListedTest>, base: &Path) -> Vec<Location> {
    let mut breakpoints = Vec::new();
    for test in tests.take(MAX_BREAKPOINTS) {
        let Some(declared) = &test.location else { continue };
        let file = base.join(&declared.file).to_string_lossy().into_owned();
        let place = Location::new(file, body_line(test, base));
        if !breakpoints.contains(&place) {
            breakpoints.push(place);
        }
    }
    breakpoints
}
