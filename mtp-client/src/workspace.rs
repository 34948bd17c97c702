//! Projects that have been found and built, and what can be done with them.

use std::path::PathBuf;

use testrig_files::shown;
use testrig_model::{Event, EventSink, Problem, ProblemKind, RunInfo, RunRequest};
use tokio::sync::mpsc;

use crate::build::{Builder, Built, Early};
use crate::cache::Cache;
use crate::context::Context;
use crate::documents::cannot;
use crate::events::{self, Events};
use crate::explain::{self, Explanation};
use crate::module::Module;
use crate::schedule::{self, RanEarly};
use crate::selector::Selector;
use crate::{Options, debug, roots, sdk};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Task {
    List,
    Run,
    Debug,
    Explain,
}

impl Task {
    pub(crate) fn gives_results(self) -> bool {
        matches!(self, Self::Run | Self::Debug)
    }
}

/// The projects of a [`Client`](crate::Client), found and built once.
///
/// It lists and runs their tests any number of times, without looking at the projects again, so it
/// goes on running what was built then. After an edit, [build](crate::Client::build) anew.
#[derive(Debug)]
pub struct Workspace {
    setting: Setting,
    built: Built,
    /// What runs the tests, for the first event of each call.
    info: Option<RunInfo>,
    /// What kept a project from being found or built. No run without that project is a success.
    problems: Vec<Problem>,
}

/// What is known before any project is.
#[derive(Debug)]
struct Setting {
    dotnet: PathBuf,
    base: PathBuf,
    options: Options,
    cache: Cache,
}

impl Setting {
    fn new(options: &Options) -> Result<Self, Problem> {
        let base = options.base_folder.as_deref().unwrap_or(".".as_ref());
        let unusable = |error| cannot(&format!("use {}", base.display()), &error);
        Ok(Self {
            base: testrig_files::canonical(base).map_err(unusable)?,
            dotnet: sdk::find_dotnet()?,
            options: options.clone(),
            cache: Cache::new(options),
        })
    }

    fn context<'a>(
        &'a self,
        request: &'a RunRequest,
        selector: &'a Selector,
        events: &'a Events,
    ) -> Context<'a> {
        let Self { dotnet, base, options, cache } = self;
        Context { dotnet, base, options, request, selector, cache, events, has_idle_core: false }
    }
}

impl Workspace {
    /// Gives an [`Event::TestListed`] for each selected test or data row.
    pub async fn list_tests(&self, request: &RunRequest, events: &mut (impl EventSink + ?Sized)) {
        self.call(Task::List, request, events).await;
    }

    /// Runs the selected tests, and gives an [`Event::TestFinished`] for each. The problems of the
    /// build come again first, since the tests of a project that did not build cannot run.
    pub async fn run_tests(&self, request: &RunRequest, events: &mut (impl EventSink + ?Sized)) {
        self.call(Task::Run, request, events).await;
    }

    /// As [`Client::debug_tests`](crate::Client::debug_tests).
    pub async fn debug_tests(&self, request: &RunRequest, events: &mut (impl EventSink + ?Sized)) {
        self.call(Task::Debug, request, events).await;
    }

    /// The folders and files that the projects were built from.
    pub fn inputs(&self) -> Vec<PathBuf> {
        self.built.inputs()
    }

    async fn call(&self, task: Task, request: &RunRequest, sink: &mut (impl EventSink + ?Sized)) {
        let work = |events: Events| async move {
            if let Some(info) = &self.info {
                events.emit(Event::RunStarted(info.clone()));
            }
            for problem in &self.problems {
                events.emit(problem.clone());
            }
            self.perform(task, request, &events, RanEarly::default()).await
        };
        events::deliver(request, task.gives_results(), sink, work).await;
    }

    /// Finds and builds the projects. If a run is to follow and the request says what has changed,
    /// the modules that this affects are run as soon as each is built.
    pub(crate) async fn build(
        paths: &[PathBuf],
        options: &Options,
        request: &RunRequest,
        will_run: bool,
        events: &Events,
    ) -> Result<(Self, RanEarly), Problem> {
        let setting = Setting::new(options)?;
        // A malformed filter is refused before the build, which may take long.
        let selector = Selector::new(request, &setting.base)?;
        let context = setting.context(request, &selector, events);
        let Context { dotnet, base, cache, .. } = context;

        let (roots, problems) = roots::find(paths);
        let names: Vec<String> = roots.iter().take(3).map(|root| shown(&root.file, base)).collect();
        let more = if roots.len() > names.len() { ", …" } else { "" };
        let info = RunInfo::new("dotnet", "the .NET tests", names.join(", ") + more);
        let info = (!roots.is_empty()).then_some(info);
        if let Some(info) = &info {
            events.emit(Event::RunStarted(info.clone()));
        }
        for problem in problems {
            events.emit(problem);
        }

        let (sender, arrivals) = mpsc::unbounded_channel();
        // A collector rewrites assemblies that the build may still copy.
        let changed = request.changed.as_deref().filter(|_| will_run && !request.coverage);
        let building = async move {
            // The receiver is dropped only with this whole call.
            let take = |module: Module| drop(sender.send(module));
            let early = changed.map(|changed| Early { changed, take: &take });
            let cancel = &request.cancel;
            let mut built = Built::default();
            for root in &roots {
                let builder = Builder { root, dotnet, base, options, cache, cancel, events, early };
                builder.build(&mut built).await;
                if context.is_cancelled() {
                    return Err(Problem::new(ProblemKind::Cancelled, "the build was cancelled"));
                }
            }
            Ok(built)
        };
        let (built, ran) = tokio::join!(building, schedule::as_they_are_built(context, arrivals));
        Ok((Self { setting, built: built?, info, problems: events.problems() }, ran))
    }

    pub(crate) async fn perform(
        &self,
        task: Task,
        request: &RunRequest,
        events: &Events,
        ran: RanEarly,
    ) -> Result<Vec<Explanation>, Problem> {
        let selector = Selector::new(request, &self.setting.base)?;
        let context = self.setting.context(request, &selector, events);
        if task == Task::Explain {
            return Ok(explain::all(&self.built, context));
        }
        let is_whole = self.problems.is_empty() && self.built.unbuilt.is_empty();
        let mut modules = schedule::choose(&self.built, context, is_whole);
        modules.retain(|module| !ran.modules.contains(module.path()));
        let mut tallies = match task {
            Task::Debug => debug::start(context, &modules).await?,
            _ => schedule::each(context, &modules, task == Task::Run).await,
        };
        tallies.extend(ran.tallies);
        schedule::conclude(context, &tallies, is_whole);
        Ok(Vec::new())
    }
}
