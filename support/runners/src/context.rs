//! What one launch adds around the user's command: its task, a scratch folder and environment
//! variables. Adapters fill it while the launch is planned, and readers are made from it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use testrig_files::slashed;
use testrig_model::Cancel;
use testrig_process::Scratch;

use crate::task::Task;

pub(crate) struct LaunchContext {
    pub(crate) project: PathBuf,
    pub(crate) task: Task,
    pub(crate) cancel: Cancel,
    /// New for every launch, so that no report in it can be stale.
    scratch: Scratch,
    pub(crate) environment: BTreeMap<String, String>,
    /// Reports that the user's own arguments ask for.
    pub(crate) user_reports: Vec<PathBuf>,
    /// The folders in which the command starts its runners.
    pub(crate) call_folders: Vec<PathBuf>,
    /// The arguments of all those calls, for readers that must know of a flag.
    pub(crate) call_arguments: Vec<String>,
}

impl LaunchContext {
    /// `task.coverage` only says whether it is wanted, and gets its folder here.
    pub(crate) fn new(project: &Path, mut task: Task, cancel: &Cancel) -> io::Result<Self> {
        let scratch = Scratch::new()?;
        if let Some(folder) = &mut task.coverage {
            *folder = slashed(&scratch.path().join("coverage"));
            fs::create_dir(folder)?;
        }
        Ok(Self {
            project: project.to_owned(),
            task,
            cancel: cancel.clone(),
            scratch,
            environment: BTreeMap::new(),
            user_reports: Vec::new(),
            call_folders: Vec::new(),
            call_arguments: Vec::new(),
        })
    }

    /// The path of `name` in the scratch folder.
    pub(crate) fn path(&self, name: &str) -> String {
        slashed(&self.scratch.path().join(name))
    }

    /// Writes a helper script to the scratch folder, and returns its path.
    pub(crate) fn provide(&self, name: &str, text: &str) -> io::Result<String> {
        let path = self.path(name);
        if let Some((folder, _)) = name.rsplit_once('/') {
            fs::create_dir_all(self.path(folder))?;
        }
        fs::write(&path, text)?;
        Ok(path)
    }

    /// Writes the task for our scripts, once the plan has settled it.
    pub(crate) fn write_task(&self) -> io::Result<()> {
        let mut json = serde_json::to_value(&self.task)?;
        json["project"] = self.project.to_string_lossy().into();
        self.provide("task.json", &json.to_string()).map(drop)
    }

    /// Whether one of the runners is given `flag`, alone or with `=value`.
    pub(crate) fn has_argument(&self, flag: &str) -> bool {
        self.call_arguments.iter().any(|word| word.split('=').next() == Some(flag))
    }

    /// The value that the command will see.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.environment.get(name).cloned().or_else(|| env::var(name).ok())
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<String>) {
        self.environment.insert(name.to_owned(), value.into());
    }

    /// Adds to the end of a variable that holds a list, and keeps what the user has in it.
    pub(crate) fn extend(&mut self, name: &str, separator: &str, more: &str) {
        match self.variable(name).filter(|value| !value.is_empty()) {
            Some(value) if value.contains(more) => {}
            Some(value) => self.set(name, format!("{value}{separator}{more}")),
            None => self.set(name, more),
        }
    }
}
