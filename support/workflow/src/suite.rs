//! A project's runs, one after the other: each knows what failed and what changed before it.

use std::path::PathBuf;

use testrig_model::{Event, EventSink, Run, RunRequest, Runner};

use crate::{LastFailures, Policy, changed_files};

/// Runs a project's tests as often as it is asked to.
pub struct Suite<'a> {
    runner: &'a dyn Runner,
    roots: &'a [PathBuf],
    policy: Policy,
    failures: LastFailures,
    only_failed: bool,
    changed_since: Option<String>,
    /// The changes that no run has yet seen through. `None` stands for anything.
    pending: Option<Vec<PathBuf>>,
}

impl<'a> Suite<'a> {
    /// `roots` are the paths that name the project.
    pub fn new(runner: &'a dyn Runner, roots: &'a [PathBuf], policy: Policy) -> Self {
        Self {
            runner,
            roots,
            policy,
            failures: LastFailures::of(roots),
            only_failed: false,
            changed_since: None,
            pending: None,
        }
    }

    /// Makes the first run take only the tests that failed last time.
    #[must_use]
    pub fn only_failed(self, only_failed: bool) -> Self {
        Self { only_failed, ..self }
    }

    /// Makes the first run take only what the changes since this git reference can affect.
    #[must_use]
    pub fn changed_since(self, reference: Option<String>) -> Self {
        Self { changed_since: reference, ..self }
    }

    /// Runs the tests. After the first run, that is those which `changed` can affect, and those
    /// that have not passed since they last failed.
    pub fn run(
        &mut self,
        request: &RunRequest,
        changed: &[PathBuf],
        events: &mut dyn EventSink,
    ) -> Run {
        let (mut run, mut request) = (Run::default(), request.clone());
        run.coverage = request.coverage.then(Default::default);
        let mut emit = |event: Event| {
            events.emit(event.clone());
            run.record(event);
        };
        if let Err(event) = self.narrow(&mut request, changed, &mut emit) {
            emit(*event);
            return run;
        }
        self.policy.run(self.runner, &request, &mut emit);
        if run.problems.is_empty() && request.cancel.reason().is_none() && !self.policy.fail_fast {
            self.pending = Some(Vec::new());
        }
        if self.runner.can_select() {
            run.sort();
            if let Err(error) =
                self.failures.record(&run, request.changed.is_none() && !self.policy.fail_fast)
            {
                let warning =
                    Event::warning(format!("cannot save the failures for --failed: {error}"));
                events.emit(warning.clone());
                run.record(warning);
            }
        }
        run
    }

    /// The error says why there is nothing to run.
    fn narrow(
        &mut self,
        request: &mut RunRequest,
        changed: &[PathBuf],
        emit: &mut dyn FnMut(Event),
    ) -> Result<(), Box<Event>> {
        self.pending.iter_mut().for_each(|pending| pending.extend_from_slice(changed));
        request.first.clone_from(self.failures.ids());
        if let Some(reference) = self.changed_since.take() {
            let found: Result<Vec<_>, _> =
                self.roots.iter().map(|root| changed_files(&reference, root)).collect();
            let files = found.map_err(|error| Event::Problem(error.into()))?.concat();
            if self.pending.insert(files).is_empty() {
                return Err(Event::warning(format!(
                    "no file has changed since {reference}, so every test was left out"
                ))
                .into());
            } else if !self.runner.can_select() {
                emit(Event::warning(
                    "this runner does not say which tests a file affects, so none was left out",
                ));
            }
            request.first.clear();
        }
        request.changed.clone_from(&self.pending);
        if std::mem::take(&mut self.only_failed) {
            let asked = std::mem::take(&mut request.selection.ids);
            request.selection.ids = self
                .failures
                .ids()
                .iter()
                .filter(|id| asked.is_empty() || asked.contains(*id))
                .cloned()
                .collect();
            if request.selection.ids.is_empty() {
                return Err(Event::warning("no test failed in the last run of this project").into());
            }
        }
        Ok(())
    }
}
