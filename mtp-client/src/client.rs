//! The way in: each call finds and builds the projects, and then does its one task with them.
//!
//! All the work is [`Workspace`]'s. A client makes a new one for each call, so it sees every edit.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use testrig_model::{EventSink, RunRequest, Runner};

use crate::documents::cannot;
use crate::events::{self, Events};
use crate::explain::Explanation;
use crate::workspace::{Task, Workspace};
use crate::{Options, Terms, roots};

/// Lists, runs and debugs the tests of some .NET solutions, projects or built modules.
///
/// Each call builds what has changed first. None of them fails: whatever goes wrong is an
/// [`Event::Problem`](crate::Event::Problem). The async ones need a tokio runtime with I/O and time
/// on, and dropping their futures kills what they started. As a [`Runner`] it blocks, and needs no
/// runtime.
#[derive(Clone, Debug)]
pub struct Client {
    paths: Vec<PathBuf>,
    options: Options,
    /// The projects as the last call built them, for [`Runner::inputs`].
    last: Arc<Mutex<Option<Arc<Workspace>>>>,
}

impl Client {
    /// Each path is a folder, a project, a `.sln`, `.slnx` or `.slnf`, or a built module.
    pub fn new<P: Into<PathBuf>>(paths: impl IntoIterator<Item = P>) -> Self {
        Self {
            paths: paths.into_iter().map(Into::into).collect(),
            options: Options::default(),
            last: Arc::default(),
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

    pub(crate) fn terms(&self) -> &Terms {
        &self.options.terms
    }

    /// Finds and builds the projects, for a caller that will list or run them more than once.
    ///
    /// It gives `None`, after a problem, if there is no SDK or the request was cancelled. A project
    /// that does not build is a problem too, and the workspace then has the others.
    pub async fn build(
        &self,
        request: &RunRequest,
        events: &mut (impl EventSink + ?Sized),
    ) -> Option<Workspace> {
        let work = |events: Events| async move {
            Workspace::build(&self.paths, &self.options, request, None, &events).await
        };
        let (workspace, _) = events::deliver(request, false, events, work).await?;
        Some(workspace)
    }

    /// Gives an [`Event::TestListed`](crate::Event::TestListed) for each selected test or data row.
    pub async fn list_tests(&self, request: &RunRequest, events: &mut (impl EventSink + ?Sized)) {
        self.call(Task::List, request, events).await;
    }

    /// Runs the selected tests, and gives an [`Event::TestFinished`](crate::Event::TestFinished)
    /// for each.
    pub async fn run_tests(&self, request: &RunRequest, events: &mut (impl EventSink + ?Sized)) {
        self.call(Task::Run, request, events).await;
    }

    /// Starts the selected tests of one module waiting for a debugger, gives an
    /// [`Event::WaitingForDebugger`](crate::Event::WaitingForDebugger), and then the results that
    /// it sees.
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

    async fn call(
        &self,
        task: Task,
        request: &RunRequest,
        sink: &mut (impl EventSink + ?Sized),
    ) -> Vec<Explanation> {
        let work = |events: Events| async move {
            // A collector rewrites assemblies that the build may still copy.
            let may_start_early = task == Task::Run && !request.coverage;
            let changed = if may_start_early { request.changed.as_deref() } else { None };
            let (workspace, ran) =
                Workspace::build(&self.paths, &self.options, request, changed, &events).await?;
            let workspace = Arc::new(workspace);
            *self.last.lock().unwrap_or_else(PoisonError::into_inner) = Some(workspace.clone());
            workspace.perform(task, request, &events, ran).await
        };
        // A call that failed has said why, and has nothing to explain.
        events::deliver(request, task.gives_results(), sink, work).await.unwrap_or_default()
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
}

impl Runner for Client {
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        let task = if request.debug { Task::Debug } else { Task::Run };
        self.block_on(task, request, events);
    }

    fn list(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.block_on(Task::List, request, events);
    }

    fn inputs(&self) -> Vec<PathBuf> {
        let last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        last.as_deref().map(Workspace::inputs).unwrap_or_default()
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

#[cfg(test)]
mod tests {
    use testrig_model::{Run, Status};

    use super::*;

    #[tokio::test]
    async fn a_workspace_repeats_what_went_wrong_in_its_build_and_its_calls_can_be_spawned() {
        let task = tokio::spawn(async {
            let client = Client::new(["no such solution.slnx"]);
            let request = RunRequest::default();
            let mut run = Run::default();
            match client.build(&request, &mut Run::default()).await {
                Some(workspace) => workspace.run_tests(&request, &mut run).await,
                // There is no SDK on this machine.
                None => client.run_tests(&request, &mut run).await,
            }
            run
        });
        let run = task.await.unwrap();
        assert_eq!((run.status(), run.problems.len()), (Status::Broken, 1));
    }
}
