//! Tells whether the files of a build have changed, without reading them.
//!
//! A [`Stamp`] is a file's size and times. [`Stamps`] holds those of a project's files, and the
//! [`Glob`]s in which new ones may appear. MSBuild compiles what git ignores too, so the folders are
//! walked whole, less what the build itself leaves out.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use walkdir::{DirEntry, WalkDir};

/// A folder with more files is not followed, and its project is always built.
const MAX_FILES: usize = 200_000;
/// How far a file's time may lag the clock, in nanoseconds.
const CLOCK_TICK: u64 = 20_000_000;

/// The times are in nanoseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Stamp {
    size: u64,
    pub(super) modified: u64,
    /// The last change of any kind, which shows a file that was put back.
    pub(super) changed: u64,
}

pub(super) fn nanoseconds(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |age| age.as_nanos() as u64)
}

impl Stamp {
    pub(super) fn of(path: &Path) -> Option<Self> {
        let metadata = path.metadata().ok()?;
        let testrig_files::Stamp { size, modified, .. } = testrig_files::Stamp::of(&metadata);
        Some(Self { size, modified, changed: testrig_files::last_change(&metadata) })
    }
}

/// The files that a glob may match.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Glob {
    pub(super) folder: PathBuf,
    /// How their names end, in lower case.
    pub(super) ending: String,
    /// The names of folders that the glob leaves out. One may end in `*`.
    pub(super) excluded: Vec<String>,
}

impl Glob {
    fn excludes(&self, name: &str) -> bool {
        self.excluded.iter().any(|pattern| match pattern.strip_suffix('*') {
            Some(start) => name.starts_with(start),
            None => name == pattern,
        })
    }

    fn matches(&self, name: &str) -> bool {
        // An editor's backup and swap files come and go without a save.
        let is_editors_own =
            name.ends_with('~') || name.starts_with(".#") || name.ends_with(".swp");
        !is_editors_own && name.to_lowercase().ends_with(&self.ending)
    }
}

/// Some files, whether they exist or not, and all that some globs match.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Stamps {
    pub(super) files: BTreeMap<String, Option<Stamp>>,
    #[serde(rename = "trees")]
    pub(super) globs: Vec<Glob>,
    /// The folders that the build writes to. Only files that are named count in them.
    pub(super) generated: Vec<PathBuf>,
}

impl Stamps {
    pub(super) fn add(&mut self, file: impl AsRef<Path>) {
        self.files.insert(file.as_ref().to_string_lossy().into_owned(), None);
    }

    pub(super) fn get(&self, file: &Path) -> Option<Stamp> {
        self.files.get(&*file.to_string_lossy()).copied().flatten()
    }

    fn is_generated(&self, file: &Path) -> bool {
        self.generated.iter().any(|folder| file.starts_with(folder))
    }

    /// The same files and globs as they are now.
    pub(super) fn renewed(&self) -> Self {
        let mut now = self.clone();
        for glob in &self.globs {
            let is_wanted = |entry: &DirEntry| {
                let name = entry.file_name().to_string_lossy();
                if !entry.file_type().is_dir() {
                    return glob.matches(&name);
                }
                entry.depth() == 0 || !(glob.excludes(&name) || self.is_generated(entry.path()))
            };
            let walk = WalkDir::new(&glob.folder).follow_links(true).into_iter();
            // What cannot be listed, MSBuild cannot list either.
            let entries = walk.filter_entry(is_wanted).flatten();
            for file in entries.filter(|entry| !entry.file_type().is_dir()).take(MAX_FILES) {
                now.add(file.path());
            }
        }
        for (file, stamp) in &mut now.files {
            *stamp = Stamp::of(file.as_ref());
            // coverlet puts the assemblies back as they were, which must not count as a change.
            if let Some(stamp) = stamp
                && self.is_generated(file.as_ref())
            {
                stamp.changed = 0;
            }
        }
        now
    }

    pub(super) fn is_too_large(&self) -> bool {
        self.files.len() >= MAX_FILES
    }

    /// The files that differ in `now`, which is these stamps renewed, each with what happened to it.
    pub(super) fn changes(&self, now: &Self) -> Vec<(PathBuf, &'static str)> {
        let mut changes = Vec::new();
        for (file, &stamp) in &now.files {
            let verb = match (self.get(file.as_ref()), stamp) {
                (old, new) if old == new => continue,
                (None, _) => "was added",
                (_, None) => "was removed",
                _ => "changed",
            };
            changes.push((file.into(), verb));
        }
        changes
    }

    /// Makes each file that may have changed during a build count as changed at the next look.
    /// `before` holds stamps from before the build, which clear a file that was saved just then.
    pub(super) fn distrust_since(
        &mut self,
        started: u64,
        before: Option<&Self>,
        is_generated: impl Fn(&Path) -> bool,
    ) {
        for (file, stamp) in &mut self.files {
            let old = before.and_then(|stamps| stamps.get(file.as_ref()));
            let is_recent = match stamp {
                Some(now) => now.changed + CLOCK_TICK >= started,
                // It was there before the build, so it was removed since.
                None => old.is_some(),
            };
            if is_recent && *stamp != old && !is_generated(file.as_ref()) {
                // No real file has this stamp.
                *stamp = Some(Stamp::default());
            }
        }
    }

    /// Whether the build reads `file`, or would if it were there.
    pub(super) fn covers(&self, file: &Path) -> bool {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let holds = |glob: &Glob| file.starts_with(&glob.folder) && glob.matches(&name);
        self.files.contains_key(&*file.to_string_lossy()) || self.globs.iter().any(holds)
    }
}
