//! Runs one after the other, each of which knows what failed and what changed before it.
//!
//! A [`Series`] narrows each request to the failed or the affected tests. It keeps a change pending
//! until a run has finished without a problem, so that a cancelled run loses none.

use std::path::PathBuf;

use testrig_model::{Event, EventSink, Run, RunRequest, Runner};

use crate::git::changed_files;
use crate::{CoverageRules, Orchestrator};

/// Runs an [`Orchestrator`]'s tests as often as it is asked to.
#[derive(Debug)]
pub struct Series<'a> {
    orchestrator: &'a Orchestrator,
    only_failed: bool,
    changed_since: Option<String>,
    rules: CoverageRules,
    /// The changes that no run has yet seen through. `None` stands for anything.
    pending: Option<Vec<PathBuf>>,
}

impl<'a> Series<'a> {
    /// A series whose first run takes every test.
    pub fn new(orchestrator: &'a Orchestrator) -> Self {
        Self {
            orchestrator,
            only_failed: false,
            changed_since: None,
            rules: CoverageRules::default(),
            pending: None,
        }
    }

    /// Makes the first run take only the tests that have failed and not passed since.
    #[must_use]
    pub fn only_failed(self, only_failed: bool) -> Self {
        Self { only_failed, ..self }
    }

    /// Makes the first run take only what the changes since this git reference can affect.
    #[must_use]
    pub fn changed_since(self, reference: Option<String>) -> Self {
        Self { changed_since: reference, ..self }
    }

    /// Holds the coverage of each run that collects it to these rules.
    #[must_use]
    pub fn gated_by(self, rules: CoverageRules) -> Self {
        Self { rules, ..self }
    }

    /// Runs the tests. After the first run, that is those which `changed` can affect, and those
    /// that have not passed since they last failed.
    pub fn run(
        &mut self,
        request: &RunRequest,
        changed: &[PathBuf],
        events: &mut dyn EventSink,
    ) -> Run {
        let mut run = Run::default();
        run.coverage = request.coverage.then(Default::default);
        let mut emit = |event: Event| {
            events.emit(event.clone());
            run.record(event);
        };
        let mut request = request.clone();
        if let Err(event) = self.narrow(&mut request, changed, &mut emit) {
            emit(*event);
            return run;
        }
        self.orchestrator.run(&request, &mut emit);
        if run.problems.is_empty()
            && request.cancel.reason().is_none()
            && !self.orchestrator.stops_early()
        {
            self.pending = Some(Vec::new());
        }
        self.gate(&mut run, events);
        // These run side by side, so their results come in no order that would hold.
        let is_concurrent = run
            .runner
            .as_ref()
            .is_some_and(|runner| matches!(&*runner.name, "projects" | "dotnet" | "par"));
        if is_concurrent {
            run.sort();
        }
        run
    }

    fn gate(&self, run: &mut Run, events: &mut dyn EventSink) {
        let Some(root) = self.orchestrator.paths().first() else { return };
        // After a problem the coverage is incomplete, and a missed gate would only mislead.
        if !self.rules.has_gate() || !run.problems.is_empty() {
            return;
        }
        let Some(measured) = run.coverage.take() else { return };
        let judged = self.rules.judge(measured, None, root, &mut |event: Event| {
            events.emit(event.clone());
            run.record(event);
        });
        run.coverage = Some(judged.coverage);
    }

    /// Narrows the request to what must run now. The error is the event that says why nothing must.
    fn narrow(
        &mut self,
        request: &mut RunRequest,
        changed: &[PathBuf],
        emit: &mut dyn FnMut(Event),
    ) -> Result<(), Box<Event>> {
        if let Some(pending) = &mut self.pending {
            pending.extend_from_slice(changed);
        }
        let failures = self.orchestrator.last_failures();
        request.first.clone_from(failures.ids());
        if let Some(reference) = self.changed_since.take() {
            let paths = self.orchestrator.paths();
            let found: Result<Vec<_>, _> =
                paths.iter().map(|path| changed_files(&reference, path)).collect();
            let files = found.map_err(|error| Event::Problem(error.into()))?.concat();
            tracing::debug!(?files, "changed since {reference}");
            if self.pending.insert(files).is_empty() {
                let message =
                    format!("no file has changed since {reference}, so every test was left out");
                return Err(Event::warning(message).into());
            }
            if !self.orchestrator.can_follow_changes() {
                emit(Event::warning(
                    "a runner that does not say which tests a file affects runs all of its own",
                ));
            }
            request.first.clear();
        }
        request.changed.clone_from(&self.pending);
        if std::mem::take(&mut self.only_failed) {
            let asked = std::mem::take(&mut request.selection.ids);
            let is_asked = |id: &&String| asked.is_empty() || asked.contains(*id);
            request.selection.ids = failures.ids().iter().filter(is_asked).cloned().collect();
            if request.selection.ids.is_empty() {
                return Err(Event::warning("no test failed in the last run of this project").into());
            }
        }
        Ok(())
    }
}
