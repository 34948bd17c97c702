//! Finds a project's own files: those that git would not ignore and no tool put there.
//!
//! This is a loop's largest cost in a big project. The `ignore` crate's walker asks for each file
//! by its whole path and probes every folder for ignore files, which takes about twice as long.

use std::fs::{self, DirEntry};
use std::path::Path;
use std::sync::Arc;
use std::thread;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::{Stamp, read_text};

/// Folders of tools and installed packages, left out even where no ignore file says so.
const TOOL_FOLDERS: &[&str] = &[
    ".git",
    ".hg",
    ".jj",
    ".svn",
    ".gradle",
    ".mypy_cache",
    ".nox",
    ".pytest_cache",
    ".ruff_cache",
    ".tox",
    ".venv",
    "__pycache__",
    "node_modules",
];

/// The paths of the project's own files under `root`, sorted.
pub fn list(root: &Path) -> Vec<String> {
    walk(root).into_iter().map(|(path, _)| path).collect()
}

/// A walk stops going deeper after this many files.
const MAX_FILES: usize = 500_000;
/// With fewer folders waiting, another thread costs more than it saves.
const FOLDERS_PER_THREAD: usize = 16;
/// A folder with one of these holds a build's output or a Python environment.
const GENERATED_MARKS: &[&str] = &["CACHEDIR.TAG", "pyvenv.cfg"];

struct Folder {
    /// Relative to the root, with a final slash unless empty.
    path: String,
    /// The ignore files above it, outermost first, each with the length of its folder's path.
    rules: Vec<(usize, Arc<Gitignore>)>,
}

#[derive(Default)]
struct Found {
    files: Vec<(String, Stamp)>,
    folders: Vec<Folder>,
}

/// The files under `root`, by their slashed paths relative to it, sorted.
pub(crate) fn walk(root: &Path) -> Vec<(String, Stamp)> {
    let (mut files, mut level) =
        (Vec::new(), vec![Folder { path: String::new(), rules: Vec::new() }]);
    let read = |folders: &[Folder]| {
        let mut found = Found::default();
        folders.iter().for_each(|folder| folder.read(root, &mut found));
        found
    };
    while !level.is_empty() && files.len() < MAX_FILES {
        let parts = if level.len() < 2 * FOLDERS_PER_THREAD {
            vec![read(&level)]
        } else {
            let threads = thread::available_parallelism().map_or(1, usize::from);
            let shares = level.chunks(level.len().div_ceil(threads).max(FOLDERS_PER_THREAD));
            thread::scope(|scope| {
                let workers: Vec<_> =
                    shares.map(|share| (share, scope.spawn(|| read(share)))).collect();
                workers
                    .into_iter()
                    .map(|(share, it)| it.join().unwrap_or_else(|_| read(share)))
                    .collect()
            })
        };
        level.clear();
        for part in parts {
            files.extend(part.files);
            level.extend(part.folders);
        }
    }
    // The files come in sorted runs, which the stable sort merges.
    files.sort_by(|(one, _), (other, _)| one.cmp(other));
    files
}

impl Folder {
    fn read(&self, root: &Path, found: &mut Found) {
        let entries =
            fs::read_dir(root.join(&self.path)).into_iter().flatten().filter_map(Result::ok);
        let named =
            entries.filter_map(|entry| Some((entry.file_name().into_string().ok()?, entry)));
        let mut entries: Vec<(String, DirEntry)> = named.collect();
        entries.sort_unstable_by(|(one, _), (other, _)| one.cmp(other));
        let has =
            |wanted: &str| entries.binary_search_by(|(name, _)| name.as_str().cmp(wanted)).is_ok();
        if !self.path.is_empty() && GENERATED_MARKS.iter().any(|mark| has(mark)) {
            return;
        }
        let mut rules = self.rules.clone();
        if has(".gitignore") {
            rules.extend(
                ignore_file(&root.join(&self.path).join(".gitignore"))
                    .map(|it| (self.path.len(), it)),
            );
        }
        for (name, entry) in entries {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let path = [self.path.as_str(), &name, if is_folder { "/" } else { "" }].concat();
            let mut matches = rules
                .iter()
                .rev()
                .map(|(start, it)| it.matched(path[*start..].trim_end_matches('/'), is_folder));
            if matches.find(|it| !it.is_none()).is_some_and(|it| it.is_ignore())
                || TOOL_FOLDERS.contains(&&*name)
            {
                continue;
            } else if is_folder {
                found.folders.push(Folder { path, rules: rules.clone() });
            } else if let Ok(metadata) = entry.metadata() {
                found.files.push((path, Stamp::of(&metadata)));
            }
        }
    }
}

fn ignore_file(path: &Path) -> Option<Arc<Gitignore>> {
    let mut rules = GitignoreBuilder::new(".");
    for line in read_text(path).ok()?.lines() {
        // git passes over a line that is no valid pattern.
        let _ = rules.add_line(None, line);
    }
    rules.build().ok().map(Arc::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ignore_files_apply_below_their_folder_and_the_nearest_wins() {
        let root = tempfile::tempdir().unwrap();
        let mut all = vec![
            (".gitignore".to_owned(), "*.log\n/top\nout/\n"),
            ("a/.gitignore".to_owned(), "\u{feff}!keep.log\r\n/b/own\r\n"),
        ];
        let others =
            "x.log top out/f node_modules/f env/pyvenv.cfg a/top a/keep.log a/x.log a/b/own a/out";
        all.extend(
            others
                .split(' ')
                .map(str::to_owned)
                .chain((0..40).map(|n| format!("m/{n}/f")))
                .map(|it| (it, "")),
        );
        for (path, text) in all {
            fs::create_dir_all(root.path().join(&path).parent().unwrap()).unwrap();
            fs::write(root.path().join(path), text).unwrap();
        }
        let found: Vec<String> = walk(root.path()).into_iter().map(|(path, _)| path).collect();
        assert_eq!(found[..5], [".gitignore", "a/.gitignore", "a/keep.log", "a/out", "a/top"]);
        assert!(found.len() == 45 && found.is_sorted());
    }
}
