//! The source files that a page shows.
//!
//! A report decides which files are read, and the page may be published. So only source code is
//! read, and only inside the project, wherever links lead.

use std::path::{Path, PathBuf};

use testrig_files::{self as files, Language};

const MAX_FILE_BYTES: u64 = 2 << 20;
const MAX_TOTAL_BYTES: usize = 64 << 20;

pub(super) struct Sources {
    /// `None` if the folder is not there.
    root: Option<PathBuf>,
    total: usize,
}

impl Sources {
    pub(super) fn new(root: &Path) -> Self {
        Self { root: files::canonical(root).ok(), total: 0 }
    }

    /// `None` for a file that is not to be shown or cannot be read. The page says so.
    pub(super) fn read(&mut self, file: &str) -> Option<String> {
        let root = self.root.as_ref().filter(|_| self.total < MAX_TOTAL_BYTES)?;
        let path = files::canonical(&root.join(files::relative(root, file)?)).ok()?;
        let is_source = Language::of(&files::slashed(&path)).is_some();
        if !path.starts_with(root) || !is_source || path.metadata().ok()?.len() > MAX_FILE_BYTES {
            return None;
        }
        let text = files::read_text(&path).ok()?;
        self.total += text.len();
        Some(text)
    }
}
