//! The folder in which MSBuild leaves a description of each project, as soon as it has built it.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use testrig_files::read_text;

use crate::description::Description;
use crate::solution::has_extension;

pub(super) struct Inbox<'a> {
    folder: &'a Path,
    already_read: HashSet<PathBuf>,
}

impl<'a> Inbox<'a> {
    pub(super) fn new(folder: &'a Path) -> Self {
        Self { folder, already_read: HashSet::new() }
    }

    /// Adds the descriptions that have appeared since the last look, and tells `on_new` of each.
    /// One that cannot be read is an error, but is tried again next time and holds up no other.
    pub(super) fn read(
        &mut self,
        descriptions: &mut Vec<Arc<Description>>,
        on_new: impl Fn(&Arc<Description>),
    ) -> io::Result<()> {
        let mut outcome = Ok(());
        for entry in self.folder.read_dir()? {
            let file = entry?.path();
            if self.already_read.contains(&file) || !has_extension(&file, &["txt"]) {
                continue;
            }
            let new = match read_description(&file) {
                Ok(description) => Arc::new(description),
                Err(error) => {
                    outcome = Err(error);
                    continue;
                }
            };
            self.already_read.insert(file);
            // A project may be built twice, with other global properties.
            let is_same = |known: &Arc<Description>| {
                known.project() == new.project() && known.framework() == new.framework()
            };
            if !descriptions.iter().any(is_same) {
                on_new(&new);
                descriptions.push(new);
            }
        }
        outcome
    }
}

fn read_description(file: &Path) -> io::Result<Description> {
    Description::parse(&read_text(file)?).ok_or_else(|| io::Error::other("it is not whole"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_description_that_is_cut_off_is_an_error_until_it_is_whole() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("a.txt");
        let mut inbox = Inbox::new(folder.path());
        let mut descriptions = Vec::new();
        std::fs::write(&file, "testrig:AssemblyName=A\n").unwrap();
        assert!(inbox.read(&mut descriptions, |_| ()).is_err());
        std::fs::write(&file, "testrig:AssemblyName=A\ntestrig:End=\n").unwrap();
        inbox.read(&mut descriptions, |_| ()).unwrap();
        assert_eq!(descriptions.len(), 1);
    }
}
