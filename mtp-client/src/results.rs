//! The folder in which one launch leaves its files: attachments, reports, dumps and coverage.
//!
//! It is never temporary, since a test may attach a file from it. A launch whose files testrig must
//! read gets a new folder within the usual one, which goes again if nothing else was put there.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use testrig_files::Stamp;
use testrig_model::Problem;
use walkdir::WalkDir;

use crate::documents::cannot;
use crate::solution::has_extension;

pub(crate) struct ResultsFolder {
    pub(crate) path: PathBuf,
    /// It was made for this launch alone.
    pub(crate) is_private: bool,
    since: SystemTime,
}

impl ResultsFolder {
    pub(crate) fn new(usual: &Path, is_private: bool) -> Result<Self, Problem> {
        let mut path = usual.to_owned();
        if is_private {
            let made = fs::create_dir_all(usual)
                .and_then(|()| tempfile::Builder::new().prefix("testrig-").tempdir_in(usual));
            let action = format!("make a folder in {}", usual.display());
            path = made.map_err(|error| cannot(&action, &error))?.keep();
        }
        Ok(Self { path, is_private, since: SystemTime::now() })
    }

    /// Its files, at any depth.
    pub(crate) fn files(&self) -> impl Iterator<Item = PathBuf> {
        // A module that wrote nothing has not made the folder.
        let entries = WalkDir::new(&self.path).into_iter().flatten();
        entries.filter(|entry| entry.file_type().is_file()).map(|entry| entry.into_path())
    }

    /// The memory dumps that appeared during the launch. The process that writes one may have no
    /// way left to announce it.
    pub(crate) fn dumps(&self) -> impl Iterator<Item = PathBuf> {
        let is_new =
            |file: &PathBuf| Stamp::of_file(file).is_some_and(|at| at.is_since(self.since));
        self.files().filter(|file| has_extension(file, &["dmp"])).filter(is_new)
    }
}

impl Drop for ResultsFolder {
    fn drop(&mut self) {
        if self.is_private {
            for entry in WalkDir::new(&self.path).contents_first(true).into_iter().flatten() {
                // This removes only an empty folder, so failing is what keeps the rest.
                let _ = fs::remove_dir(entry.path());
            }
        }
    }
}
