//! A temporary folder for one run.

use std::io;
use std::path::Path;

use tempfile::TempDir;

#[cfg(unix)]
use crate::watchdog::{Entry, Watched};

/// A new folder that only this user can enter. It is removed when it is dropped and, on Unix, also
/// when this process is killed.
#[derive(Debug)]
pub struct Scratch {
    folder: TempDir,
    #[cfg(unix)]
    _watched: Watched,
}

impl Scratch {
    /// Makes the folder in the system's temporary one.
    ///
    /// # Errors
    ///
    /// If that cannot be written to.
    pub fn new() -> io::Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("testrig-");
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder.tempdir()?;
        Ok(Self {
            #[cfg(unix)]
            _watched: Watched::new(Entry::Folder(folder.path().to_owned())),
            folder,
        })
    }

    /// Its absolute path.
    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}
