//! The project's files as they were when the work began.
//!
//! A baseline is a commit, with the files that then differed from it. Outside git it is those
//! files alone. Of the code under test the guard needs only names and signatures, so past a small
//! budget its files are kept as hashes.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::io;

use serde::{Deserialize, Serialize};
use testrig_files::{self as files, Content, DiskTree, FileTree, GitTree};
use testrig_guard::conventions::{is_about_tests, is_code};

const MAX_TEST_BYTES: usize = 64 << 20;
const MAX_CODE_BYTES: usize = 4 << 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Baseline {
    pub(super) commit: Option<String>,
    /// How each file differed from that commit.
    #[serde(default)]
    pub(super) differences: BTreeMap<String, Kept>,
    /// It was taken at a loop's first cycle, after edits that nothing recorded.
    #[serde(default)]
    pub(super) is_late: bool,
}

/// What a baseline has of a file that differs from its commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kept {
    Text(String),
    Hash(String),
    Deleted,
}

impl Baseline {
    pub(super) fn of_commit(commit: &str) -> Self {
        Self { commit: Some(commit.to_owned()), ..Self::default() }
    }

    /// The files on the disk, other than those for which `is_left_out`.
    pub(super) fn of_files(
        disk: &DiskTree,
        head: Option<&str>,
        is_left_out: impl Fn(&str) -> bool,
    ) -> Self {
        // If git cannot be read, every file is kept, as outside a repository.
        let git = head.and_then(|commit| GitTree::of(commit, disk).ok());
        let mut baseline =
            Self { commit: head.filter(|_| git.is_some()).map(str::to_owned), ..Self::default() };
        let mut paths = BTreeSet::from_iter(disk.paths());
        paths.extend(git.iter().flat_map(GitTree::paths));
        let mut room_for_tests = MAX_TEST_BYTES;
        let mut room_for_code = MAX_CODE_BYTES;
        for path in paths {
            let is_committed = git.as_ref().is_some_and(|git| git.is_as_on_disk(path));
            if is_committed || !(is_code(path) || is_about_tests(path)) || is_left_out(path) {
                continue;
            }
            let room = if is_about_tests(path) { &mut room_for_tests } else { &mut room_for_code };
            let kept =
                disk.content(path).map_or(Kept::Deleted, |content| Kept::of(path, content, room));
            baseline.differences.insert(path.to_owned(), kept);
        }
        baseline
    }

    pub(super) fn tree<'a>(&'a self, disk: &'a DiskTree) -> BaselineTree<'a> {
        BaselineTree { baseline: self, disk, git: OnceCell::new() }
    }
}

impl Kept {
    /// Keeps the text if it fits in `room`, which it then takes its bytes from.
    fn of(path: &str, content: Content, room: &mut usize) -> Self {
        let text = match &content {
            Content::Bytes(bytes) if bytes.len() > *room => None,
            // Code may be UTF-16. Data is compared as bytes, so only UTF-8 can be kept as text.
            Content::Bytes(bytes) if is_code(path) => Some(files::decode(bytes)),
            Content::Bytes(bytes) => str::from_utf8(bytes).ok().map(str::to_owned),
            Content::Hash(_) => None,
        };
        let Some(text) = text else { return Self::Hash(content.hash()) };
        *room = room.saturating_sub(text.len());
        Self::Text(text)
    }
}

/// A baseline's files. git is not started until one of them is asked for.
pub(super) struct BaselineTree<'a> {
    baseline: &'a Baseline,
    disk: &'a DiskTree,
    git: OnceCell<io::Result<GitTree<'a>>>,
}

impl<'a> BaselineTree<'a> {
    fn git(&self) -> Option<&GitTree<'a>> {
        let commit = self.baseline.commit.as_ref()?;
        self.git.get_or_init(|| GitTree::of(commit, self.disk)).as_ref().ok()
    }

    /// Why the commit's files are missing from what this gave.
    pub(super) fn error(&self) -> Option<&io::Error> {
        self.git.get()?.as_ref().err()
    }
}

impl FileTree for BaselineTree<'_> {
    fn paths(&self) -> Vec<&str> {
        let differences = &self.baseline.differences;
        let mut paths = self.git().map(GitTree::paths).unwrap_or_default();
        paths.retain(|path| !differences.contains_key(*path));
        let kept = differences.iter().filter(|(_, kept)| **kept != Kept::Deleted);
        paths.extend(kept.map(|(path, _)| path.as_str()));
        paths.sort();
        paths
    }

    fn content(&self, path: &str) -> Option<Content> {
        match self.baseline.differences.get(path) {
            Some(Kept::Text(text)) => Some(Content::Bytes(text.clone().into_bytes())),
            Some(Kept::Hash(hash)) => Some(Content::Hash(hash.clone())),
            Some(Kept::Deleted) => None,
            // What lies outside the project is in no baseline.
            None if path.starts_with("..") => self.disk.content(path),
            None => self.git()?.content(path),
        }
    }

    fn is_as_on_disk(&self, path: &str) -> bool {
        !self.baseline.differences.contains_key(path)
            && self.git().is_some_and(|git| git.is_as_on_disk(path))
    }

    fn paths_in(&self, folder: &str) -> Vec<String> {
        if folder.starts_with("..") {
            return self.disk.paths_in(folder);
        }
        let below = self.paths().into_iter().filter(|path| files::within(folder, path).is_some());
        below.map(str::to_owned).collect()
    }
}
