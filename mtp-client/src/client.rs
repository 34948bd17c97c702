//! The way in: finds, builds, and hands each module to a session.

use std::collections::{BTreeMap, HashSet};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use futures_util::{StreamExt, stream};
use testrig_files as files;
use testrig_model::text::counted;
use testrig_model::{
    Account, Event, EventSink, Problem, ProblemKind, ProcessExit, RunInfo, RunRequest, Runner,
    Status,
};
use testrig_process::Log;

use crate::build::{Builder, Built, Cache};
use crate::events::{Events, deliver};
use crate::explain::{self, Explanation};
use crate::module::Module;
use crate::names::shown;
use crate::route::cannot;
use crate::session::{Context, Session};
use crate::{Options, debug, roots, sdk};

/// Lists, runs and debugs the tests of some .NET solutions, projects or built modules.
///
/// Each call builds what has changed first. None of them fails: whatever goes wrong is an
/// [`Event::Problem`]. The async ones need a tokio runtime with I/O and time on, and dropping
/// their futures kills what they started. As a [`Runner`] it blocks, and needs no runtime.
#[derive(Clone, Debug)]
pub struct Client {
    paths: Vec<PathBuf>,
    options: Options,
    /// What the last build read.
    inputs: Arc<Mutex<Vec<PathBuf>>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Task {
    List,
    Run,
    Debug,
    Explain,
}

impl Client {
    /// Each path is a folder, a project, a `.sln`, `.slnx` or `.slnf`, or a built module.
    pub fn new<P: Into<PathBuf>>(paths: impl IntoIterator<Item = P>) -> Self {
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            options: Options::default(),
            inputs: Arc::default(),
        }
    }

    /// The solution or project that makes `folder` a .NET project, if it has one at its top or at
    /// most two folders down.
    pub fn marker(folder: &Path) -> Option<PathBuf> {
        roots::marker(folder)
    }

    /// Sets how to build and start the tests.
    #[must_use]
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// Gives an [`Event::TestListed`] for each selected test or data row.
    pub async fn list_tests(&self, request: &RunRequest, events: &mut (impl EventSink + ?Sized)) {
        self.call(Task::List, request, events).await;
    }

    /// Runs the selected tests, and gives an [`Event::TestFinished`] for each.
    pub async fn run_tests(&self, request: &RunRequest, events: &mut (impl EventSink + ?Sized)) {
        self.call(Task::Run, request, events).await;
    }

    /// Starts the selected tests of one module waiting for a debugger, gives an
    /// [`Event::WaitingForDebugger`], and then the results that it sees.
    pub async fn debug_tests(&self, request: &RunRequest, events: &mut (impl EventSink + ?Sized)) {
        self.call(Task::Debug, request, events).await;
    }

    /// Says of each project and framework what it is, why, and how it would be run.
    pub async fn explain(
        &self,
        request: &RunRequest,
        events: &mut (impl EventSink + ?Sized),
    ) -> Vec<Explanation> {
        self.call(Task::Explain, request, events).await
    }

    async fn call(
        &self,
        task: Task,
        request: &RunRequest,
        sink: &mut (impl EventSink + ?Sized),
    ) -> Vec<Explanation> {
        let started = Instant::now();
        let log = request.log.as_deref().map(|path| {
            Log::create(path)
                .map_err(|error| cannot(&format!("write the log {}", path.display()), &error))
        });
        let log = log.transpose().unwrap_or_else(|problem| {
            sink.emit(problem.into());
            None
        });
        let (events, mut receiver) = Events::new(log);
        let work = async {
            let done = self.work(task, request, &events).await;
            events.close_log();
            done.map_err(|problem| events.emit(problem)).unwrap_or_default()
        };
        let mut account = Account::default();
        let mut watch = |event: Event| {
            account.note(&event);
            sink.emit(event);
        };
        let explanations = deliver(work, &mut receiver, &mut watch).await;
        if matches!(task, Task::Run | Task::Debug) {
            let mut exit = ProcessExit::new(Status::of(&account).exit_code().into());
            (exit.duration, exit.log) =
                (Some(started.elapsed()), request.log.as_deref().map(files::slashed));
            sink.emit(Event::ProcessExited(exit));
        }
        explanations
    }

    async fn work(
        &self,
        task: Task,
        request: &RunRequest,
        events: &Events,
    ) -> Result<Vec<Explanation>, Problem> {
        let options = &self.options;
        let base = options.base_folder.as_deref().unwrap_or(".".as_ref());
        let base = &files::canonical(base)
            .map_err(|error| cannot(&format!("use {}", base.display()), &error))?;
        let (roots, problems) = roots::find(&self.paths);
        if !roots.is_empty() {
            let names: Vec<String> =
                roots.iter().take(3).map(|root| shown(&root.file, base)).collect();
            let more = if roots.len() > names.len() { ", …" } else { "" };
            events.emit(Event::RunStarted(RunInfo::new(
                "dotnet",
                "the .NET tests",
                names.join(", ") + more,
            )));
        }
        let mut is_whole = problems.is_empty();
        problems.into_iter().for_each(|problem| events.emit(problem));
        let (dotnet, cache) = (&sdk::find_dotnet()?, &Cache::new(options));

        let mut built = Built::default();
        for root in &roots {
            Builder { root, dotnet, base, options, cache, cancel: &request.cancel, events }
                .build(&mut built)
                .await;
            if request.cancel.reason().is_some() {
                return Err(Problem::new(ProblemKind::Cancelled, "the build was cancelled"));
            }
        }
        *self.inputs.lock().unwrap_or_else(PoisonError::into_inner) = built.inputs();
        is_whole &= built.unbuilt.is_empty();
        let selection = &files::places::whole_selection(request, base);
        let context = Context { dotnet, base, options, request, selection, cache, events };
        if task == Task::Explain {
            return Ok(explain::all(&built, context));
        }
        let modules = runnable(&built, context, is_whole);
        let ids = match task {
            Task::Debug => debug::start(context, &modules).await?,
            _ => each(context, &modules, task == Task::Run).await,
        };
        let unmatched: Vec<&str> =
            selection.ids.iter().filter(|id| !ids.contains(*id)).map(String::as_str).collect();
        if !unmatched.is_empty()
            && is_whole
            && selection.is_by_id_alone()
            && request.cancel.reason().is_none()
        {
            let message =
                format!("no test has the id {}", unmatched[..unmatched.len().min(10)].join(", "));
            match ids.is_empty() {
                true => events.warn(message),
                false => events.emit(
                    Problem::new(ProblemKind::RunFailed, message)
                        .with_hint("`testrig dotnet list` shows the ids"),
                ),
            }
        } else if ids.is_empty() && is_whole && !selection.is_everything() {
            events.warn("no test matches the selection");
        }
        Ok(Vec::new())
    }

    fn block_on(
        &self,
        task: Task,
        request: &RunRequest,
        events: &mut dyn EventSink,
    ) -> Vec<Explanation> {
        let explanations = testrig_process::block_on(self.call(task, request, events));
        explanations.unwrap_or_else(|error| {
            events.emit(cannot("start an async runtime", &error).into());
            Vec::new()
        })
    }

    /// [`debug_tests`](Self::debug_tests), for callers that are not async.
    pub fn debug_blocking(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.block_on(Task::Debug, request, events);
    }

    /// [`explain`](Self::explain), for callers that are not async.
    pub fn explain_blocking(
        &self,
        request: &RunRequest,
        events: &mut dyn EventSink,
    ) -> Vec<Explanation> {
        self.block_on(Task::Explain, request, events)
    }
}

impl Runner for Client {
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.block_on(Task::Run, request, events);
    }

    fn list(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.block_on(Task::List, request, events);
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn can_select(&self) -> bool {
        true
    }

    fn can_cover(&self) -> bool {
        true
    }

    fn can_follow_changes(&self) -> bool {
        true
    }

    fn can_debug(&self) -> bool {
        true
    }
}

/// The test modules that may hold selected tests. Says why others are left out.
fn runnable<'a>(built: &'a Built, context: Context<'_>, is_whole: bool) -> Vec<&'a Module> {
    let Context { events, base, selection, options, request, .. } = context;
    let (mut modules, others): (Vec<&Module>, Vec<_>) =
        built.modules.iter().partition(|it| it.platform.is_some());
    for module in
        others.iter().filter(|it| it.is_helper() || (modules.is_empty() && is_whole)).take(20)
    {
        events.warn(format!(
            "{} is skipped: {}",
            module.description.get("AssemblyName"),
            module.why
        ));
    }
    if let Some(framework) = options.framework.as_ref().filter(|_| modules.is_empty() && is_whole) {
        events.warn(format!("no test project targets {framework}"));
    }
    let has_failed = |module: &Module| {
        let prefix = format!("{}::", module.description.get("AssemblyName"));
        request.first.iter().any(|id| id.starts_with(&prefix))
    };
    if let Some(changed) = &request.changed {
        let unaffected: Vec<_> = modules
            .extract_if(.., |it| !has_failed(it) && !built.is_affected(it, changed))
            .collect();
        let names: Vec<String> =
            unaffected.iter().take(10).map(|it| it.namer(base).label()).collect();
        if !names.is_empty() {
            let count = counted(unaffected.len(), "module");
            events.warn(format!("left out {count} that no change affects: {}", names.join(", ")));
        }
    }
    modules.retain(|module| selection.may_hold_suite(module.description.get("AssemblyName")));
    // The slowest start first, so that the last to end is a quick one.
    modules
        .sort_by_cached_key(|it| std::cmp::Reverse((has_failed(it), context.cache.duration(it))));
    modules
}

/// Lists or runs modules side by side, and returns the ids that were selected.
async fn each(context: Context<'_>, modules: &[&Module], runs: bool) -> HashSet<String> {
    let mut lanes: BTreeMap<PathBuf, (usize, Vec<&Module>)> = BTreeMap::new();
    for (rank, &module) in modules.iter().enumerate() {
        let project = &module.description;
        let takes_turns = ["TestTfmsInParallel", "BuildInParallel"]
            .map(|it| project.get(it))
            .into_iter()
            .find(|it| !it.is_empty());
        let lane = match takes_turns.is_some_and(|it| it.eq_ignore_ascii_case("false")) {
            true => project.project(),
            // coverlet rewrites the assemblies in the module's folder while it runs.
            false if context.request.coverage => crate::solution::folder_of(module.path()),
            false => module.path(),
        };
        lanes.entry(lane.into()).or_insert((rank, Vec::new())).1.push(module);
    }
    let mut lanes: Vec<_> = lanes.into_values().collect();
    lanes.sort_by_key(|(rank, _)| *rank);
    let lanes: Vec<_> = lanes.into_iter().map(|(_, lane)| in_turn(context, lane, runs)).collect();
    let jobs = context
        .request
        .jobs
        .or(std::thread::available_parallelism().ok())
        .map_or(1, NonZeroUsize::get);
    stream::iter(lanes).buffer_unordered(jobs).concat().await.into_iter().collect()
}

async fn in_turn(context: Context<'_>, modules: Vec<&Module>, runs: bool) -> Vec<String> {
    let mut ids = Vec::new();
    for module in modules {
        if context.request.cancel.reason().is_some() {
            let message = format!(
                "{} was not started: the run was cancelled",
                module.namer(context.base).label()
            );
            context.events.emit(Problem::new(ProblemKind::Cancelled, message));
            continue;
        }
        let (session, started) = (Session::new(context, module), Instant::now());
        ids.extend(if runs { session.run().await } else { session.list().await });
        if runs && context.selection.is_everything() && context.request.cancel.reason().is_none() {
            context.cache.keep_duration(module, started.elapsed());
        }
    }
    ids
}
