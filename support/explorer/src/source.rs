//! Where the explorer's tests come from: a project with its runner, or a saved run.

use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use testrig_model::{Run, Runner};

type Debugger = dyn Fn(&[String]) -> Command + Send + Sync;

/// One root of the tree.
#[derive(Clone)]
pub struct Source {
    pub(crate) name: String,
    /// What is watched.
    pub(crate) root: PathBuf,
    /// Where relative paths start.
    pub(crate) base: PathBuf,
    pub(crate) runner: Option<Arc<dyn Runner>>,
    pub(crate) can_list: bool,
    pub(crate) can_select: bool,
    pub(crate) can_cover: bool,
    pub(crate) can_select_rows: bool,
    pub(crate) saved: Option<Arc<Run>>,
    pub(crate) debugger: Option<Arc<Debugger>>,
}

impl Source {
    /// The project at `root`, whose runner gives paths relative to `base`. A runner that cannot
    /// list its tests is run at once.
    pub fn project(
        root: impl Into<PathBuf>,
        base: impl Into<PathBuf>,
        runner: impl Runner + 'static,
    ) -> Self {
        let root = root.into();
        let real = root.canonicalize().unwrap_or_else(|_| root.clone());
        Self {
            name: real.file_name().unwrap_or(root.as_os_str()).to_string_lossy().into_owned(),
            root,
            base: base.into(),
            // Asking may mean a search of the project, which is too slow for every key.
            can_list: runner.can_list(),
            can_select: runner.can_select(),
            can_cover: runner.can_cover(),
            can_select_rows: false,
            runner: Some(Arc::new(runner)),
            saved: None,
            debugger: None,
        }
    }

    /// Gives the root of its tree another name than that of its folder.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// Says that its runner takes a test's id followed by a row's case for that one data row.
    #[must_use]
    pub fn selecting_rows(self) -> Self {
        Self { can_select_rows: true, ..self }
    }

    /// Results to look at, which cannot be run again.
    pub fn saved(name: impl Into<String>, run: Run) -> Self {
        Self {
            name: name.into(),
            root: ".".into(),
            base: ".".into(),
            runner: None,
            can_list: false,
            can_select: false,
            can_cover: false,
            can_select_rows: false,
            saved: Some(run.into()),
            debugger: None,
        }
    }

    /// Gives the command that debugs the tests with some ids. It has the terminal while it runs.
    #[must_use]
    pub fn debugged_by(
        self,
        command: impl Fn(&[String]) -> Command + Send + Sync + 'static,
    ) -> Self {
        Self { debugger: Some(Arc::new(command)), ..self }
    }
}
