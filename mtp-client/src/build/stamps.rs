//! Tells whether files have changed, without reading them.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

/// A folder with more files is not followed, and its project is always built.
const MAX_FILES: usize = 200_000;

/// Size, time of the last write, and time of the last change of any kind. No program can set the
/// third, so it shows a file that was swapped for one of the same size and age.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp(pub(super) u64, pub(super) u64, pub(super) u64);

pub(super) fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_nanos() as u64)
}

impl Stamp {
    pub(super) fn of(path: impl AsRef<Path>) -> Option<Self> {
        let metadata = path.as_ref().metadata().ok()?;
        Some(Self(metadata.len(), metadata.modified().map_or(0, nanoseconds), changed(&metadata)))
    }
}

#[cfg(unix)]
fn changed(metadata: &Metadata) -> u64 {
    use std::os::unix::fs::MetadataExt;
    metadata
        .ctime()
        .saturating_mul(1_000_000_000)
        .saturating_add(metadata.ctime_nsec())
        .unsigned_abs()
}

#[cfg(not(unix))]
fn changed(metadata: &Metadata) -> u64 {
    metadata.created().into_iter().chain(metadata.modified()).map(nanoseconds).max().unwrap_or(0)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Change {
    Added,
    Edited,
    Removed,
}

/// Some files, whether they exist or not, and every file in some folders.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Stamps {
    pub(super) files: BTreeMap<String, Option<Stamp>>,
    pub(super) trees: Vec<PathBuf>,
    /// Folders within the trees that do not count.
    pub(super) pruned: Vec<PathBuf>,
}

impl Stamps {
    pub(super) fn add<P: AsRef<Path>>(&mut self, files: impl IntoIterator<Item = P>) {
        self.files
            .extend(files.into_iter().map(|it| (it.as_ref().to_string_lossy().into_owned(), None)));
    }

    /// The same files and folders as they are now.
    pub(super) fn renewed(&self) -> Self {
        let mut now = self.clone();
        for tree in &self.trees {
            let walk = WalkDir::new(tree).follow_links(true).into_iter().filter_entry(|entry| {
                let name = entry.file_name().to_string_lossy();
                match entry.file_type().is_dir() {
                    true => {
                        entry.depth() == 0
                            || !(is_tool_folder(&name)
                                || self.pruned.iter().any(|it| it == entry.path()))
                    }
                    false => !is_editors_own(&name),
                }
            });
            let files = walk.filter_map(Result::ok).filter(|it| !it.file_type().is_dir());
            now.add(files.take(MAX_FILES).map(walkdir::DirEntry::into_path));
        }
        now.files.iter_mut().for_each(|(file, stamp)| *stamp = self.stamp_of(file.as_ref()));
        now
    }

    /// coverlet puts the assemblies back as they were, which must not count as a change.
    pub(super) fn stamp_of(&self, file: &Path) -> Option<Stamp> {
        let is_output = self.pruned.iter().any(|folder| file.starts_with(folder));
        Stamp::of(file).map(|it| if is_output { Stamp(it.0, it.1, 0) } else { it })
    }

    pub(super) fn is_too_large(&self) -> bool {
        self.files.len() >= MAX_FILES
    }

    /// How `now`, which is these stamps renewed, differs.
    pub(super) fn changes<'a>(&self, now: &'a Self) -> Vec<(&'a Path, Change)> {
        let change = |(file, stamp): (&'a String, &Option<Stamp>)| match (
            self.files.get(file).copied().flatten(),
            *stamp,
        ) {
            (old, new) if old == new => None,
            (None, _) => Some((file.as_ref(), Change::Added)),
            (_, None) => Some((file.as_ref(), Change::Removed)),
            _ => Some((file.as_ref(), Change::Edited)),
        };
        now.files.iter().filter_map(change).collect()
    }

    /// Makes each file that may have changed during a build count as changed at the next look.
    /// `before` holds stamps from before the build, which clear a file that was saved just then.
    pub(super) fn distrust_since(
        &mut self,
        started: u64,
        before: Option<&Self>,
        is_generated: impl Fn(&Path) -> bool,
    ) {
        // A file's time may lag the clock by a tick of the system.
        const TICK: u64 = 20_000_000;
        for (file, stamp) in &mut self.files {
            let old = before.and_then(|it| it.files.get(file).copied().flatten());
            let is_recent = stamp.map_or(old.is_some(), |it| it.2 + TICK >= started);
            if is_recent && *stamp != old && !is_generated(file.as_ref()) {
                *stamp = Some(Stamp::default());
            }
        }
    }

    pub(super) fn covers(&self, file: &Path) -> bool {
        self.files.contains_key(&*file.to_string_lossy())
            || self.trees.iter().any(|tree| file.starts_with(tree))
    }
}

/// MSBuild's own globs leave out hidden folders too.
fn is_tool_folder(name: &str) -> bool {
    name.starts_with('.') || name == "node_modules" || name == "TestResults"
}

fn is_editors_own(name: &str) -> bool {
    name.ends_with('~')
        || name.starts_with(".#")
        || (name.starts_with('.') && name.ends_with(".swp"))
}
