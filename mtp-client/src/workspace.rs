//! Projects that have been found and built, and what can be done with them.
//!
//! Building goes from paths to [`roots`], and through [`Builder`] to modules. A task then has
//! [`schedule`] choose among those modules, and list or run each in a session of its own.

use std::path::{Path, PathBuf};

use testrig_files::shown;
use testrig_model::{Event, EventSink, Problem, ProblemKind, RunInfo, RunRequest};
use tokio::sync::mpsc::{self, UnboundedSender};

use crate::build::{Builder, Built, EarlyStart};
use crate::cache::Cache;
use crate::context::Context;
use crate::documents::cannot;
use crate::events::{self, Events};
use crate::explain::{self, Explanation};
use crate::module::Module;
use crate::roots::Root;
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

/// The projects of a [`Client`](crate::Client), found and built once by
/// [`Client::build`](crate::Client::build).
///
/// It lists and runs their tests any number of times, without reading a project or calling MSBuild
/// again. So it sees no edit: after one, build anew. [`inputs`](Self::inputs) says what to watch.
/// The [front page](crate#listing-and-then-running) has an example.
#[derive(Debug)]
pub struct Workspace {
    setup: Setup,
    built: Built,
    /// What runs the tests, for the first event of each call.
    info: Option<RunInfo>,
    /// What kept a project from being found or built. No run without that project is a success.
    problems: Vec<Problem>,
}

/// What every call of a workspace needs, and is known before any project is.
#[derive(Debug)]
struct Setup {
    dotnet: PathBuf,
    base: PathBuf,
    options: Options,
    cache: Cache,
}

impl Setup {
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

    /// Finds and builds the projects. If `changed` is given, each module that those files affect is
    /// run as soon as it is built.
    pub(crate) async fn build(
        paths: &[PathBuf],
        options: &Options,
        request: &RunRequest,
        changed: Option<&[PathBuf]>,
        events: &Events,
    ) -> Result<(Self, RanEarly), Problem> {
        let setup = Setup::new(options)?;
        // A malformed filter is refused before the build, which may take long.
        let selector = Selector::new(request, &setup.base)?;
        let context = setup.context(request, &selector, events);

        let (roots, problems) = roots::find(paths);
        let info = run_info(&roots, context.base);
        if let Some(info) = &info {
            events.emit(Event::RunStarted(info.clone()));
        }
        for problem in problems {
            events.emit(problem);
        }

        let (sender, arrivals) = mpsc::unbounded_channel();
        let (built, ran) = tokio::join!(
            build_roots(&roots, context, changed, sender),
            schedule::as_they_are_built(context, arrivals),
        );
        Ok((Self { setup, built: built?, info, problems: events.problems() }, ran))
    }

    /// Does the task with each module that has not run already. Only `Explain` returns anything.
    pub(crate) async fn perform(
        &self,
        task: Task,
        request: &RunRequest,
        events: &Events,
        ran: RanEarly,
    ) -> Result<Vec<Explanation>, Problem> {
        let selector = Selector::new(request, &self.setup.base)?;
        let context = self.setup.context(request, &selector, events);
        if task == Task::Explain {
            return Ok(explain::all(&self.built, context));
        }
        // A test that is nowhere to be found is excused only by a problem, which fails the run.
        let is_whole = self.problems.is_empty();
        let mut modules = schedule::choose(&self.built, context, is_whole);
        modules.retain(|module| !ran.modules.contains(module.path()));
        let mut summaries = match task {
            Task::Debug => debug::start(context, &modules).await?,
            _ => schedule::each(context, &modules, task).await,
        };
        summaries.extend(ran.summaries);
        schedule::conclude(context, &summaries, is_whole);
        Ok(Vec::new())
    }
}

/// Builds one root after another. Each module that may start early goes to `sender`, which closes
/// when the build ends.
async fn build_roots(
    roots: &[Root],
    context: Context<'_>,
    changed: Option<&[PathBuf]>,
    sender: UnboundedSender<Module>,
) -> Result<Built, Problem> {
    let Context { dotnet, base, options, cache, events, request, .. } = context;
    let cancel = &request.cancel;
    let early = changed.map(|changed| EarlyStart { changed, sender: &sender });
    let mut built = Built::default();
    for root in roots {
        let builder = Builder { root, dotnet, base, options, cache, cancel, events, early };
        builder.build(&mut built).await;
        if context.is_cancelled() {
            return Err(Problem::new(ProblemKind::Cancelled, "the build was cancelled"));
        }
    }
    Ok(built)
}

fn run_info(roots: &[Root], base: &Path) -> Option<RunInfo> {
    const MAX_NAMES: usize = 3;
    if roots.is_empty() {
        return None;
    }
    let mut names = Vec::new();
    for root in roots.iter().take(MAX_NAMES) {
        names.push(shown(&root.file, base));
    }
    if roots.len() > MAX_NAMES {
        names.push("…".into());
    }
    Some(RunInfo::new("dotnet", "the .NET tests", names.join(", ")))
}

#[cfg(test)]
mod tests {
    use testrig_model::Run;

    use super::*;

    /// `-p:TargetFramework=…` leaves a project with several frameworks partly built, and is no error.
    #[tokio::test]
    async fn a_project_that_is_only_partly_built_does_not_excuse_an_unknown_id() {
        let options = Options { no_cache: true, ..Options::default() };
        let cache = Cache::new(&options);
        let setup = Setup { dotnet: "dotnet".into(), base: ".".into(), options, cache };
        let mut built = Built::default();
        built.unbuilt.push("T.csproj".into());
        let workspace = Workspace { setup, built, info: None, problems: Vec::new() };

        let mut request = RunRequest::default();
        request.selection.ids.insert("T::C::Gone".into());
        let mut run = Run::default();
        workspace.run_tests(&request, &mut run).await;
        assert_eq!(run.warnings, ["no test has the id T::C::Gone"]);
    }
}
