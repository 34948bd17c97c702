//! A suite: the tests that one runner runs in one folder.

use std::sync::Arc;
use std::time::Duration;

use testrig_files::{self as files, Language};
use testrig_model::{RunInfo, Runner};

/// A suite that is to run. Other suites are known by their index in the list of all.
#[derive(Clone)]
pub(crate) struct Suite {
    /// Slashed, from the root; empty for the root itself.
    pub(crate) folder: String,
    /// The name of its ecosystem or kind of project.
    pub(crate) kind: &'static str,
    pub(crate) info: RunInfo,
    pub(crate) runner: Arc<dyn Runner>,
    /// The manifests that a kind of project made the runner from.
    pub(crate) manifests: Vec<std::path::PathBuf>,
    pub(crate) timeout: Option<Duration>,
    /// It has files of tests, so that a run of everything without any result has lost them.
    pub(crate) has_test_files: bool,
    /// The language of its tests, where each test's id starts with its file.
    pub(crate) language: Option<Language>,
    /// What its tests' ids start with, where that is known.
    pub(crate) id_prefix: Option<String>,
    /// Another suite whose command runs this one's tests too, or may.
    pub(crate) run_by: Option<RunBy>,
    /// Its command does nothing but run other suites.
    pub(crate) only_wraps: bool,
    /// It must not run beside another suite of its kind.
    pub(crate) takes_turns: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct RunBy {
    pub(crate) wrapper: usize,
    /// The wrapper calls this suite's runner or script. Otherwise it only may come across its tests.
    pub(crate) is_certain: bool,
    /// This suite's runner names its tests, so that the wrapper's results show whether it ran.
    pub(crate) is_visible: bool,
}

impl Suite {
    /// A suite at the root of which nothing is known but its runner.
    pub(crate) fn of_runner(kind: &'static str, info: RunInfo, runner: Arc<dyn Runner>) -> Self {
        Self {
            folder: String::new(),
            kind,
            info,
            runner,
            manifests: Vec::new(),
            timeout: None,
            has_test_files: false,
            language: None,
            id_prefix: None,
            run_by: None,
            only_wraps: false,
            takes_turns: false,
        }
    }

    /// The `project` of its results.
    pub(crate) fn project(&self) -> Option<String> {
        Some(self.folder.clone()).filter(|folder| !folder.is_empty())
    }

    /// Its name in a message, as in `services/orders (pytest.ini)`.
    pub(crate) fn name(&self) -> String {
        format!("{} ({})", shown_folder(&self.folder), self.info.chosen_by)
    }

    /// The line of `testrig.toml` that leaves it out, and nothing else.
    pub(crate) fn exclusion(&self) -> String {
        let marker = files::join(&self.folder, &self.info.chosen_by);
        format!("exclude = [{}]", serde_json::Value::from(globset::escape(&marker)))
    }

    /// Whether a source file may hold tests of this suite, going by its language.
    pub(crate) fn may_own(&self, file: &str) -> bool {
        let language = Language::of(file);
        match (self.kind, language) {
            (_, None) | ("command" | "make", _) => true,
            _ if self.language.is_some() => self.language == language,
            ("cargo", _) => language == Some(Language::Rust),
            ("go", _) => language == Some(Language::Go),
            (_, Some(own)) => !matches!(
                own,
                Language::Python | Language::JavaScript | Language::Rust | Language::Go
            ),
        }
    }

    /// Whether a test's id shows that it is one of this suite's.
    pub(crate) fn has_prefix_of(&self, id: &str) -> bool {
        let rest = self.id_prefix.as_deref().and_then(|prefix| id.strip_prefix(prefix));
        rest.is_some_and(|rest| rest.starts_with(['/', ':']))
    }
}

/// A folder from the root, with `.` for the root itself.
pub(crate) fn shown_folder(folder: &str) -> &str {
    if folder.is_empty() { "." } else { folder }
}

/// The suite that runs the one at `index`, the one that runs that, and so on.
pub(crate) fn wrappers_of(suites: &[Suite], index: usize) -> impl Iterator<Item = usize> {
    let wrapper_of = |index: usize| suites[index].run_by.map(|run_by| run_by.wrapper);
    std::iter::successors(wrapper_of(index), move |&wrapper| wrapper_of(wrapper))
}
