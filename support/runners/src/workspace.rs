//! What one run adds around the user's command: a scratch folder and environment variables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use testrig_files::slashed;
use testrig_process::Scratch;

pub(crate) struct Workspace {
    pub(crate) project: PathBuf,
    /// New for every run, so that no report in it can be stale.
    scratch: Scratch,
    pub(crate) environment: BTreeMap<String, String>,
    /// Reports that the user's own arguments ask for.
    pub(crate) user_reports: Vec<PathBuf>,
    /// How many calls have been given a report file of their own.
    pub(crate) calls: usize,
}

impl Workspace {
    pub(crate) fn new(project: &Path) -> io::Result<Self> {
        let scratch = Scratch::new()?;
        let (environment, user_reports) = Default::default();
        Ok(Self { project: project.to_owned(), scratch, environment, user_reports, calls: 0 })
    }

    /// The path of `name` in the scratch folder.
    pub(crate) fn path(&self, name: &str) -> String {
        slashed(&self.scratch.path().join(name))
    }

    /// Writes a helper script to the scratch folder, and returns its path.
    pub(crate) fn provide(&self, name: &str, text: &str) -> io::Result<String> {
        let path = self.path(name);
        fs::write(&path, text)?;
        Ok(path)
    }

    /// The value that the command will see.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.environment.get(name).cloned().or_else(|| env::var(name).ok())
    }

    pub(crate) fn set(&mut self, name: &str, value: impl Into<String>) {
        self.environment.insert(name.to_owned(), value.into());
    }

    /// Adds to a variable that holds a list, and keeps what the user has in it.
    pub(crate) fn extend(&mut self, name: &str, separator: &str, more: &str) {
        match self.variable(name).filter(|value| !value.is_empty()) {
            Some(value) if value.contains(more) => {}
            Some(value) => self.set(name, format!("{value}{separator}{more}")),
            None => self.set(name, more),
        }
    }
}
