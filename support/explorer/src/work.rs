//! Runs jobs and watches files on other threads, so that keys are never kept waiting.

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
    pub(crate) changed: Option<Vec<PathBuf>>,
    pub(crate) first: BTreeSet<String>,
}

pub(crate) enum News {
    Event(Event),
    Ended,
    Saved(usize, Vec<PathBuf>),
    CannotWatch(String),
}

impl Job {
    pub(crate) fn is_for_everything(&self) -> bool {
        self.ids.is_empty() && self.pattern.is_none() && self.changed.is_none()
    }

    pub(crate) fn start<'s>(
        &self,
        scope: &'s Scope<'s, '_>,
        source: &'s Source,
        cancel: &Cancel,
        news: &Sender<News>,
    ) {
        let mut request = RunRequest::default();
        request.selection.ids.clone_from(&self.ids);
        request.selection.pattern.clone_from(&self.pattern);
        request.changed.clone_from(&self.changed);
        request.first.clone_from(&self.first);
        request.coverage = self.coverage;
        request.keep_output = true;
        request.cancel = cancel.clone();
        let only_lists = self.only_lists;
        let news = news.clone();
        scope.spawn(move || {
            // Without a receiver the explorer is closing.
            let mut emit = |event| drop(news.send(News::Event(event)));
            match (&source.runner, &source.saved) {
                (Some(runner), _) if only_lists => runner.list(&request, &mut emit),
                (Some(runner), _) => runner.run(&request, &mut emit),
                (None, saved) => {
                    for run in saved.iter() {
                        run.tests
                            .iter()
                            .cloned()
                            .for_each(|test| emit(under_its_project(test).into()));
                        run.problems.iter().cloned().for_each(|it| emit(it.into()));
                    }
                }
            }
            drop(news.send(News::Ended));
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
    news: &Sender<News>,
) {
    for (index, source) in sources.iter().enumerate() {
        let (Some(runner), cancel, news) = (&source.runner, cancel.clone(), news.clone()) else {
            continue;
        };
        scope.spawn(move || {
            let roots = || [vec![source.root.clone()], runner.inputs()].concat();
            let tell = |_: &Cancel, changed: &[PathBuf]| {
                // Any other file may be the tests' own output, which would start runs for ever.
                if changed.iter().any(|it| testrig_workflow::is_source(it)) {
                    drop(news.send(News::Saved(index, changed.to_vec())));
                }
            };
            if let Err(error) = testrig_workflow::watch(&roots, &cancel, tell) {
                drop(news.send(News::CannotWatch(error.to_string())));
            }
        });
    }
}
