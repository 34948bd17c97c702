//! A root's suites one by one, for a caller that keeps a tree of them and runs each by itself.

use std::path::{Path, PathBuf};

use testrig_files::{self as files, Language};
use testrig_model::{EventSink, Problem, RunRequest, Runner};

use crate::Project;
use crate::impact::Impact;
use crate::projects::Found;
use crate::schedule::Schedule;
use crate::suite::Suite;

/// The suites under a root, as one search found them.
#[non_exhaustive]
pub struct Parts {
    /// Each suite, less those whose command only runs others.
    pub parts: Vec<Part>,
    /// What kept the search from being complete.
    pub problems: Vec<Problem>,
    root: PathBuf,
    others: Vec<Project>,
}

/// One suite, as a runner whose events give paths from the root.
pub struct Part {
    root: PathBuf,
    suite: Suite,
}

impl Parts {
    pub(crate) fn new(root: PathBuf, found: Found) -> Self {
        let mut parts = Vec::new();
        for suite in found.suites.into_iter().filter(|suite| !suite.only_wraps) {
            parts.push(Part { root: root.clone(), suite: Suite { run_by: None, ..suite } });
        }
        Self { parts, problems: found.problems, root, others: found.others }
    }

    /// For each part, those of the `changed` files that can reach it. Paths are absolute.
    pub fn reached_by(&self, changed: &[PathBuf]) -> Vec<Vec<PathBuf>> {
        if changed.is_empty() || self.parts.len() < 2 {
            return vec![changed.to_vec(); self.parts.len()];
        }
        let folders = self.parts.iter().map(|part| &*part.suite.folder);
        let others = self.others.iter().map(|project| &*project.path).filter(|path| *path != ".");
        let impact = Impact::of(&self.root, folders.chain(others));
        self.parts.iter().map(|part| impact.reaching(&part.suite.folder, changed)).collect()
    }
}

impl Part {
    /// The name of its ecosystem or kind of project, such as `python` or `dotnet`.
    pub fn kind(&self) -> &'static str {
        self.suite.kind
    }

    /// Its folder, as an absolute path.
    pub fn folder(&self) -> PathBuf {
        files::tidy(&self.root.join(&self.suite.folder))
    }

    /// The file that made it a suite, as an absolute path.
    pub fn marker(&self) -> PathBuf {
        self.folder().join(&self.suite.info.chosen_by)
    }

    /// Whether it has files of tests, so that a run of everything without a result has lost them.
    pub fn has_test_files(&self) -> bool {
        self.suite.has_test_files
    }

    /// Whether it must not run beside another of its kind.
    pub fn takes_turns(&self) -> bool {
        self.suite.takes_turns
    }

    /// Whether a file may hold tests of it, going by the file's folder and language.
    pub fn may_own(&self, file: &Path) -> bool {
        let path = files::slashed(file);
        let is_its_language = match (self.suite.kind, Language::of(&path)) {
            ("dotnet", Some(Language::CSharp | Language::FSharp | Language::VisualBasic)) => true,
            ("par", Some(Language::Par)) => true,
            ("dotnet" | "par", _) => false,
            _ => self.suite.may_own(&path),
        };
        is_its_language && file.starts_with(self.folder())
    }

    fn schedule(&self) -> Schedule<'_> {
        let suites = std::slice::from_ref(&self.suite);
        Schedule { root: &self.root, suites, others: &[], will_retry: false }
    }
}

impl Runner for Part {
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.schedule().run(request, events);
    }

    fn list(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.schedule().list(request, events);
    }

    fn can_select(&self) -> bool {
        self.suite.runner.can_select()
    }

    fn can_list(&self) -> bool {
        self.suite.runner.can_list()
    }

    fn can_cover(&self) -> bool {
        self.suite.runner.can_cover()
    }

    fn can_follow_changes(&self) -> bool {
        self.suite.runner.can_follow_changes()
    }

    fn can_debug(&self) -> bool {
        self.suite.runner.can_debug()
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.suite.runner.inputs()
    }
}
