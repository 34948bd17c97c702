//! Finds a project's own files: those that git does not ignore and no build has made.
//!
//! No folder is skipped for being called `bin` or `target`. It is skipped if an ignore file says
//! so, if its maker marked it, or if a manifest beside it makes it that build's output.

use std::path::Path;
use std::sync::mpsc::{self, Sender};

use ignore::{DirEntry, WalkBuilder, WalkState};

use crate::{Stamp, extension, git_folder, slashed};

/// Names that version control, Node and Python reserve for themselves wherever they occur.
const RESERVED: &[&str] = &[".git", ".hg", ".jj", ".svn", "__pycache__", "node_modules"];
/// What a cache, a Python environment and a conda environment have at their top.
const MARKS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg", "conda-meta"];
const GRADLE_FILES: &[&str] =
    &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];

/// All that is under one root. Paths are slashed, relative to the root, and sorted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Tree {
    /// Its files, with the links that it has. No link is followed.
    pub files: Vec<String>,
    /// Its folders, without the root itself.
    pub folders: Vec<String>,
    /// The folders that could not be listed, each with the cause.
    pub unreadable: Vec<(String, String)>,
}

enum Found<T> {
    File(String, T),
    Folder(String),
    Unreadable(String, String),
}

/// What one thread of a walk has found. It is sent as the thread ends, since a message for each
/// file would cost a tenth of the walk.
struct Batch<T> {
    found: Vec<Found<T>>,
    sender: Sender<Vec<Found<T>>>,
}

impl<T> Batch<T> {
    fn add(&mut self, found: Option<Found<T>>) {
        self.found.extend(found);
    }
}

impl<T> Drop for Batch<T> {
    fn drop(&mut self) {
        // The receiver outlives the walk, so this cannot fail.
        let _ = self.sender.send(std::mem::take(&mut self.found));
    }
}

impl Tree {
    /// Walks `root`. A folder that does not exist gives an empty tree.
    pub fn of(root: &Path) -> Self {
        let mut tree = Self::default();
        for found in walk(root, |_| Some(())) {
            match found {
                Found::File(path, ()) => tree.files.push(path),
                Found::Folder(path) => tree.folders.push(path),
                Found::Unreadable(path, cause) => tree.unreadable.push((path, cause)),
            }
        }
        tree.files.sort();
        tree.folders.sort();
        tree.unreadable.sort();
        tree
    }

    /// The files in `folder` and in the folders below it.
    pub fn files_under(&self, folder: &str) -> &[String] {
        if folder.is_empty() {
            return &self.files;
        }
        let prefix = format!("{folder}/");
        let start = self.files.partition_point(|path| *path < prefix);
        let length = self.files[start..].partition_point(|path| path.starts_with(&prefix));
        &self.files[start..start + length]
    }
}

/// The slashed paths of the project's own files under `root`, sorted.
pub fn list(root: &Path) -> Vec<String> {
    Tree::of(root).files
}

/// [`list`], with each file's stamp.
pub fn list_stamped(root: &Path) -> Vec<(String, Stamp)> {
    // A file without metadata has gone since its folder was read.
    let stamp_of = |entry: &DirEntry| entry.metadata().ok().as_ref().map(Stamp::of);
    let mut files = Vec::new();
    for found in walk(root, stamp_of) {
        if let Found::File(path, stamp) = found {
            files.push((path, stamp));
        }
    }
    files.sort_by(|(one, _), (other, _)| one.cmp(other));
    files
}

/// Whether a tool made the folder, going by what is in it and beside it.
pub fn is_generated(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let has = |file: &&str| folder.join(file).exists();
    let is_beside = |file: &&str| folder.with_file_name(file).exists();
    let is_output = match &*name {
        "bin" | "obj" => folder.parent().is_some_and(has_dotnet_project),
        "target" => ["Cargo.toml", "pom.xml"].iter().any(is_beside),
        "build" | ".gradle" => GRADLE_FILES.iter().any(is_beside),
        name => RESERVED.contains(&name),
    };
    // CMake can also build in the folder of the sources.
    is_output || MARKS.iter().any(has) || (has(&"CMakeCache.txt") && !has(&"CMakeLists.txt"))
}

fn has_dotnet_project(folder: &Path) -> bool {
    let mut entries = folder.read_dir().into_iter().flatten().flatten();
    entries.any(|entry| {
        matches!(extension(&entry.file_name().to_string_lossy()), "csproj" | "fsproj" | "vbproj")
    })
}

fn walk<T: Send>(root: &Path, of_file: impl Fn(&DirEntry) -> Option<T> + Sync) -> Vec<Found<T>> {
    let real = crate::canonical(root).unwrap_or_else(|_| root.to_owned());
    let top = git_folder(&real).map(|(top, _)| top);
    let found = walk_with(&real, top.is_some(), &of_file);
    // The repository ignores all of the root, as one of dotfiles does with all of a home folder.
    if found.is_empty() && top.is_some_and(|top| top != real) {
        return walk_with(&real, false, &of_file);
    }
    found
}

fn walk_with<T: Send>(
    root: &Path,
    is_in_repository: bool,
    of_file: &(impl Fn(&DirEntry) -> Option<T> + Sync),
) -> Vec<Found<T>> {
    let mut builder = WalkBuilder::new(root);
    builder.hidden(false).ignore(false);
    // Outside a repository, a project's own ignore files still say what it generates.
    builder.require_git(is_in_repository).parents(is_in_repository).git_global(is_in_repository);
    builder.filter_entry(|entry| match is_folder(entry) {
        true => !is_generated(entry.path()),
        // A worktree or a submodule has a file of this name.
        false => entry.file_name() != ".git",
    });
    // Every path of the walk starts with the root. Cutting it off as text is several times faster
    // than comparing the two part by part.
    let prefix = slashed(&root.join(""));
    let name_of = |path: &Path| slashed(path).strip_prefix(&prefix).unwrap_or_default().to_owned();
    let (sender, receiver) = mpsc::channel();
    builder.build_parallel().run(|| {
        let mut batch = Batch { found: Vec::new(), sender: sender.clone() };
        Box::new(move |entry| {
            let found = match entry {
                Ok(entry) if entry.depth() == 0 => None,
                Ok(entry) if is_folder(&entry) => Some(Found::Folder(name_of(entry.path()))),
                Ok(entry) => of_file(&entry).map(|value| Found::File(name_of(entry.path()), value)),
                Err(error) => unreadable_folder(&error)
                    .map(|(path, cause)| Found::Unreadable(name_of(path), cause)),
            };
            batch.add(found);
            WalkState::Continue
        })
    });
    drop(sender);
    receiver.into_iter().flatten().collect()
}

fn is_folder(entry: &DirEntry) -> bool {
    entry.file_type().is_some_and(|kind| kind.is_dir())
}

/// Other errors are about lines of ignore files, which git passes over too, or about what has gone.
fn unreadable_folder(error: &ignore::Error) -> Option<(&Path, String)> {
    match error {
        ignore::Error::WithDepth { err, .. } => unreadable_folder(err),
        ignore::Error::WithPath { path, err } if path.is_dir() => {
            Some((path, err.io_error()?.to_string()))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn listed(files: &[(&str, &str)], others: &str) -> Vec<String> {
        let root = tempfile::tempdir().unwrap();
        for (path, text) in files.iter().copied().chain(others.split(' ').map(|path| (path, ""))) {
            std::fs::create_dir_all(root.path().join(path).parent().unwrap()).unwrap();
            std::fs::write(root.path().join(path), text).unwrap();
        }
        list(root.path())
    }

    #[test]
    fn ignore_files_apply_below_their_folder_and_the_nearest_wins() {
        let ignore_files = [
            (".gitignore", "*.log\n/top\nout/\n"),
            ("a/.gitignore", "\u{feff}!keep.log\r\n/b/own\r\n"),
        ];
        assert_eq!(
            listed(&ignore_files, "x.log top out/f a/top a/keep.log a/x.log a/b/own a/out"),
            [".gitignore", "a/.gitignore", "a/keep.log", "a/out", "a/top"]
        );
    }

    #[test]
    fn a_folder_is_skipped_for_what_made_it_and_not_for_its_name() {
        let own = "a/A.csproj bin/f build/f c/Cargo.toml c/src/target/f obj/f venv/f";
        let made = "a/bin/f a/obj/f c/target/f env/pyvenv.cfg node_modules/f out/CMakeCache.txt";
        assert_eq!(listed(&[], &format!("{own} {made}")).join(" "), own);
    }
}
