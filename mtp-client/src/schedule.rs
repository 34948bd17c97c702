//! Chooses the modules that a call needs, and lists or runs them side by side.
//!
//! [`choose`] picks and orders them, [`each`] gives each a [`Session`], and [`conclude`] reports what
//! only their summaries together show. When a request says what has changed, [`as_they_are_built`]
//! runs some of them before the build is over.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use futures_util::stream::FuturesUnordered;
use futures_util::{StreamExt, stream};
use testrig_files::shown;
use testrig_model::text::counted;
use testrig_model::{Problem, ProblemKind};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::build::Built;
use crate::context::Context;
use crate::module::Module;
use crate::session::{LastRun, ModuleSummary, Session};
use crate::solution::folder_of;
use crate::workspace::Task;

/// How many names a message holds at most.
const MAX_NAMES: usize = 10;

/// The test modules that may hold selected tests, in the order to start them. Says why others are
/// left out. `is_whole` says that finding and building the projects met no problem.
pub(crate) fn choose<'a>(
    built: &'a Built,
    context: Context<'_>,
    is_whole: bool,
) -> Vec<&'a Module> {
    let Context { events, selector, options, request, cache, .. } = context;
    let (mut modules, others): (Vec<&Module>, Vec<&Module>) =
        built.modules.iter().partition(|module| module.platform.is_some());
    // That a library is skipped is worth a warning only if the user may have expected otherwise.
    let has_no_test_project = modules.is_empty() && is_whole;
    let surprising = others.iter().filter(|module| module.is_helper() || has_no_test_project);
    for module in surprising.take(2 * MAX_NAMES) {
        events.warn(format!("{} is skipped: {}", module.name(), module.why));
    }
    if has_no_test_project && let Some(framework) = &options.framework {
        events.warn(format!("no test project targets {framework}"));
    }

    if let Some(changed) = &request.changed {
        modules = affected(modules, changed, built, context);
    }
    modules.retain(|module| selector.whole.may_hold_suite(module.name()));
    // The slowest start first, so that the last to end is a quick one.
    modules.sort_by_cached_key(|module| {
        Reverse((is_urgent(module, context), LastRun::of(module, cache).duration))
    });
    modules
}

/// Whether it has a test that the request wants early, such as one that failed last time.
fn is_urgent(module: &Module, context: Context<'_>) -> bool {
    let prefix = format!("{}::", module.name());
    context.request.first.iter().any(|id| id.starts_with(&prefix))
}

/// Those of the modules that must run after these files have changed.
fn affected<'a>(
    modules: Vec<&'a Module>,
    changed: &[PathBuf],
    built: &Built,
    context: Context<'_>,
) -> Vec<&'a Module> {
    let Context { events, base, .. } = context;
    let (needed, spared): (Vec<&Module>, Vec<&Module>) = modules
        .iter()
        .copied()
        .partition(|module| is_urgent(module, context) || built.is_affected(module, changed));
    if spared.is_empty() {
        return modules;
    }
    if let Some(file) = built.unclaimed(changed) {
        let file = shown(file, base);
        events.warn(format!("every module runs, because {file} changed and no project claims it"));
        return modules;
    }
    let names: Vec<_> =
        spared.iter().take(MAX_NAMES).map(|module| module.namer(base).label()).collect();
    let count = counted(spared.len(), "module");
    events.warn(format!("left out {count} that no change affects: {}", names.join(", ")));
    needed
}

fn processors() -> usize {
    std::thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

fn jobs(context: Context<'_>) -> usize {
    context.request.jobs.map_or_else(processors, NonZeroUsize::get)
}

/// Lists or runs the modules. Those that must not overlap share a lane, and take turns in it.
pub(crate) async fn each(
    context: Context<'_>,
    modules: &[&Module],
    task: Task,
) -> Vec<ModuleSummary> {
    let mut lanes: Vec<(&Path, Vec<&Module>)> = Vec::new();
    for &module in modules {
        let lane = if module.frameworks_take_turns() {
            module.description.project()
        } else if context.request.coverage {
            // coverlet rewrites the assemblies in the module's folder while it runs.
            folder_of(module.path())
        } else {
            module.path()
        };
        match lanes.iter_mut().find(|(known, _)| *known == lane) {
            Some((_, members)) => members.push(module),
            None => lanes.push((lane, vec![module])),
        }
    }
    let context =
        Context { has_idle_core: lanes.len().min(jobs(context)) < processors(), ..context };
    let lanes: Vec<_> = lanes.into_iter().map(|(_, lane)| in_turn(context, lane, task)).collect();
    stream::iter(lanes).buffer_unordered(jobs(context)).concat().await
}

async fn in_turn(context: Context<'_>, modules: Vec<&Module>, task: Task) -> Vec<ModuleSummary> {
    let mut summaries = Vec::new();
    for module in modules {
        let session = Session::new(context, module);
        if context.is_cancelled() {
            let name = session.ledger.namer.label();
            let message = format!("{name} was not started: the run was cancelled");
            context.events.emit(Problem::new(ProblemKind::Cancelled, message));
        } else if task == Task::Run {
            summaries.push(session.run().await);
        } else {
            summaries.push(session.list().await);
        }
    }
    summaries
}

/// The modules that ran while the build was still going on.
#[derive(Default)]
pub(crate) struct RanEarly {
    pub(crate) modules: HashSet<PathBuf>,
    pub(crate) summaries: Vec<ModuleSummary>,
}

/// Runs each test module that arrives, until the build has ended and they all have.
pub(crate) async fn as_they_are_built(
    context: Context<'_>,
    mut arrivals: UnboundedReceiver<Module>,
) -> RanEarly {
    let run = |module: Module, has_idle_core| async move {
        in_turn(Context { has_idle_core, ..context }, vec![&module], Task::Run).await
    };
    let is_wanted = |module: &Module| {
        module.platform.is_some() && context.selector.whole.may_hold_suite(module.name())
    };
    let jobs = jobs(context);
    let mut ran = RanEarly::default();
    let mut running = FuturesUnordered::new();
    loop {
        tokio::select! {
            Some(module) = arrivals.recv(), if running.len() < jobs => {
                // A second attempt at the build describes the same projects again.
                if is_wanted(&module) && ran.modules.insert(module.path().into()) {
                    let has_idle_core = running.len() + 1 < processors();
                    running.push(run(module, has_idle_core));
                }
            }
            Some(summaries) = running.next() => ran.summaries.extend(summaries),
            else => return ran,
        }
    }
}

/// Reports what only all modules together show: ids that none has, and modules without tests.
pub(crate) fn conclude(context: Context<'_>, summaries: &[ModuleSummary], is_whole: bool) {
    let Context { selector, events, .. } = context;
    let has_selected = summaries.iter().any(|summary| summary.has_selected);
    for problem in summaries.iter().filter_map(|summary| summary.no_tests_problem.clone()) {
        // A run with no test at all has a status of its own, which is no success either.
        if has_selected {
            events.emit(problem);
        } else {
            events.warn(problem.message);
        }
    }
    // The run has failed already, and an id may belong to a module that it did not get to.
    if !is_whole || context.is_cancelled() {
        return;
    }
    let is_unknown =
        |id: &&String| !summaries.iter().any(|summary| summary.matched_ids.contains(*id));
    let unknown = selector.whole.ids.iter().filter(is_unknown).take(MAX_NAMES);
    let unknown: Vec<&str> = unknown.map(String::as_str).collect();
    // Beside a filter or a shard, an id is not sure to be meant for this run.
    if !unknown.is_empty() && selector.whole.is_by_id_alone() {
        let message = format!("no test has the id {}", unknown.join(", "));
        if has_selected {
            let problem = Problem::new(ProblemKind::RunFailed, message);
            events.emit(problem.with_hint("a listing shows the ids"));
        } else {
            events.warn(message);
        }
    } else if !has_selected && !selector.is_everything() {
        events.warn("no test matches the selection");
    }
}
