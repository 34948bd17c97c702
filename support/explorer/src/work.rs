//! Runs jobs and watches files on other threads, so that keys are never kept waiting.
//!
//! The threads send [`Message`]s to the main loop. Sending fails only when the explorer is closing,
//! and then nobody needs the message.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::mpsc::Sender;
use std::thread::Scope;

use testrig_model::{Cancel, Event, RunRequest, TestResult};

use crate::Source;

/// One call of a source's runner.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Job {
    pub(crate) source: usize,
    pub(crate) only_lists: bool,
    /// With none of these and no pattern, it is for every test.
    pub(crate) ids: BTreeSet<String>,
    /// The test of which `ids` names one data row.
    pub(crate) row_of: Option<String>,
    pub(crate) pattern: Option<String>,
    pub(crate) coverage: bool,
    /// If set, only the tests that these files can affect are run.
    pub(crate) changed: Option<Vec<PathBuf>>,
    /// The ids of the tests to run before the others.
    pub(crate) first: BTreeSet<String>,
}

pub(crate) enum Message {
    Event(Event),
    /// The running job has ended.
    Ended,
    /// These files of this source were saved.
    Saved(usize, Vec<PathBuf>),
    CannotWatch(String),
}

impl Job {
    pub(crate) fn is_for_everything(&self) -> bool {
        self.ids.is_empty() && self.pattern.is_none() && self.changed.is_none()
    }

    /// Whether the test with this id is known to be among those that it runs.
    pub(crate) fn asks_for(&self, id: &str) -> bool {
        self.is_for_everything()
            || self.ids.contains(id)
            || self.pattern.as_deref() == Some(id)
            || self.row_of.as_deref() == Some(id)
    }

    pub(crate) fn start<'s>(
        &self,
        scope: &'s Scope<'s, '_>,
        source: &'s Source,
        cancel: &Cancel,
        sender: &Sender<Message>,
    ) {
        let mut request = RunRequest::default();
        request.selection.ids.clone_from(&self.ids);
        request.selection.filter.clone_from(&self.pattern);
        request.changed.clone_from(&self.changed);
        request.first.clone_from(&self.first);
        request.coverage = self.coverage;
        request.keep_output = true;
        request.cancel = cancel.clone();
        let only_lists = self.only_lists;
        let sender = sender.clone();
        scope.spawn(move || {
            let mut emit = |event| drop(sender.send(Message::Event(event)));
            match (&source.runner, &source.saved) {
                (Some(runner), _) if only_lists => runner.list(&request, &mut emit),
                (Some(runner), _) => runner.run(&request, &mut emit),
                (None, Some(run)) => {
                    for test in &run.tests {
                        emit(under_its_project(test.clone()).into());
                    }
                    for problem in &run.problems {
                        emit(problem.clone().into());
                    }
                }
                (None, None) => {}
            }
            drop(sender.send(Message::Ended));
        });
    }
}

/// A saved run may hold several projects, whose tests need not have different ids.
fn under_its_project(mut test: TestResult) -> TestResult {
    if let Some(project) = test.project.take() {
        test.set_suite([&[project][..], &test.suite].concat());
    }
    test
}

/// Tells of each save in the sources until `cancel` is raised.
pub(crate) fn watch<'s>(
    scope: &'s Scope<'s, '_>,
    sources: &'s [Source],
    cancel: &Cancel,
    sender: &Sender<Message>,
) {
    for (index, source) in sources.iter().enumerate() {
        let Some(runner) = &source.runner else { continue };
        let cancel = cancel.clone();
        let sender = sender.clone();
        scope.spawn(move || {
            let roots = || [vec![source.root.clone()], runner.inputs()].concat();
            let tell = |_: &Cancel, changed: &[PathBuf]| {
                // Any other file may be the tests' own output, which would start runs for ever.
                if changed.iter().any(|file| testrig_workflow::is_source(file)) {
                    drop(sender.send(Message::Saved(index, changed.to_vec())));
                }
            };
            if let Err(error) = testrig_workflow::watch(&roots, &cancel, tell) {
                drop(sender.send(Message::CannotWatch(error.to_string())));
            }
        });
    }
}
