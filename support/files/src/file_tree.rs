//! A project's files at one moment, wherever they are kept: on the disk, in git or in memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::hash::sha256_of_stream;
use crate::{join, list, sha256, within};

/// A larger file is known only by its hash.
pub(crate) const MAX_CONTENT_BYTES: u64 = 16 << 20;

/// Files by their slashed paths from one root.
///
/// [`DiskTree`] and [`GitTree`](crate::GitTree) implement it, and so does a map from paths to
/// contents.
pub trait FileTree {
    /// Every path, sorted.
    fn paths(&self) -> Vec<&str>;

    /// What a file holds, or `None` if there is no such file.
    fn content(&self, path: &str) -> Option<Content>;

    /// Whether a file is known to be as it now is on the disk, so that it need not be compared.
    fn is_as_on_disk(&self, _path: &str) -> bool {
        false
    }

    /// The paths below `folder`, which may lead out of the root with `..`.
    fn paths_in(&self, folder: &str) -> Vec<String> {
        paths_below(self, folder)
    }
}

fn paths_below(tree: &(impl FileTree + ?Sized), folder: &str) -> Vec<String> {
    let below = tree.paths().into_iter().filter(|path| within(folder, path).is_some());
    below.map(str::to_owned).collect()
}

/// What a [`FileTree`] knows of a file.
#[derive(Clone, Debug)]
pub enum Content {
    /// All of it.
    Bytes(Vec<u8>),
    /// Only its [hash](Self::hash): it is larger than 16 MiB, or was not kept.
    Hash(String),
}

impl Content {
    /// 64 hex digits that are equal for files with the same bytes.
    pub fn hash(&self) -> String {
        match self {
            Self::Bytes(bytes) => sha256([bytes]),
            Self::Hash(hash) => hash.clone(),
        }
    }

    pub(crate) fn read(mut from: impl Read, size: u64) -> io::Result<Self> {
        if size > MAX_CONTENT_BYTES {
            return sha256_of_stream(from.take(size)).map(Self::Hash);
        }
        let mut bytes = Vec::with_capacity(size as usize);
        from.by_ref().take(size).read_to_end(&mut bytes)?;
        Ok(Self::Bytes(bytes))
    }
}

impl PartialEq for Content {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bytes(one), Self::Bytes(other)) => one == other,
            _ => self.hash() == other.hash(),
        }
    }
}

/// The files of a folder as they are now.
#[derive(Clone, Debug)]
pub struct DiskTree {
    root: PathBuf,
    paths: Vec<String>,
}

impl DiskTree {
    /// Lists the files under `root` that git does not ignore and no build has made.
    pub fn of(root: &Path) -> Self {
        Self::listed(root, list(root))
    }

    /// The same for files that are already listed, in order.
    pub fn listed(root: &Path, paths: Vec<String>) -> Self {
        Self { root: root.to_owned(), paths }
    }

    /// The folder.
    pub fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.paths.binary_search_by(|other| other.as_str().cmp(path)).is_ok()
    }
}

impl FileTree for DiskTree {
    fn paths(&self) -> Vec<&str> {
        self.paths.iter().map(String::as_str).collect()
    }

    fn content(&self, path: &str) -> Option<Content> {
        let path = self.root.join(path);
        // Opening a named pipe would wait for a writer.
        let metadata = path.metadata().ok().filter(|metadata| metadata.is_file())?;
        let content = File::open(&path).and_then(|file| Content::read(file, metadata.len()));
        // A file that cannot be read is there, and is the same as no file that could be.
        Some(content.unwrap_or_else(|error| Content::Hash(sha256([error.to_string()]))))
    }

    fn paths_in(&self, folder: &str) -> Vec<String> {
        if !folder.starts_with("..") {
            return paths_below(self, folder);
        }
        list(&self.root.join(folder)).iter().map(|path| join(folder, path)).collect()
    }
}

impl<P: AsRef<str> + Ord + std::borrow::Borrow<str>, C: AsRef<[u8]>> FileTree for BTreeMap<P, C> {
    fn paths(&self) -> Vec<&str> {
        self.keys().map(AsRef::as_ref).collect()
    }

    fn content(&self, path: &str) -> Option<Content> {
        self.get(path).map(|bytes| Content::Bytes(bytes.as_ref().to_vec()))
    }
}
