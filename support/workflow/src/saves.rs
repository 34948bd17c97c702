//! Tells a save that may change a test's result from one that cannot.
//!
//! It cannot if the file holds what it held, or if it is prose that no code, script or setting
//! names. Anything else may.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use testrig_files::{self as files, Language, read_text};
use testrig_guard::conventions::is_about_tests;

/// A larger file is taken to differ whenever it is saved.
const MAX_HASHED_BYTES: u64 = 1 << 20;
const PROSE: &[&str] = &["adoc", "md", "rst", "txt"];

/// The files under a root, as they were when they were last seen.
#[derive(Debug)]
pub struct Saves {
    root: PathBuf,
    hashes: HashMap<PathBuf, blake3::Hash>,
}

impl Saves {
    /// Notes what the files under `root` hold now.
    pub fn under(root: &Path) -> Self {
        let root = files::canonical(root).unwrap_or_else(|_| root.to_owned());
        let paths = files::list(&root).into_iter().map(|path| root.join(path));
        let hashes = paths.filter_map(|path| Some((path.clone(), hash_of(&path)?))).collect();
        Self { root, hashes }
    }

    /// Whether saving these files can affect the tests that `command` runs.
    pub fn can_affect_tests(&mut self, saved: &[PathBuf], command: &str) -> bool {
        let mut changed = Vec::new();
        for path in saved {
            let before = self.hashes.remove(path);
            let now = hash_of(path);
            if now.is_none() || now != before {
                changed.push(files::shown(path, &self.root));
            }
            if let Some(hash) = now {
                self.hashes.insert(path.clone(), hash);
            }
        }
        changed.iter().any(|path| !is_prose(path) || self.is_named(path, command))
    }

    fn is_named(&self, prose: &str, command: &str) -> bool {
        let extension = files::extension(prose);
        // A test may name the file, its folder, or all files of its kind.
        let mut names = vec![files::file_name(prose).to_owned(), "doctest".to_owned()];
        names.extend(["*.", "\".", "'."].map(|start| format!("{start}{extension}")));
        let folder = files::file_name(files::folder(prose));
        if !folder.is_empty() {
            names.push(folder.to_owned());
        }
        let names_it = |text: &str| names.iter().any(|name| text.contains(name));
        let may_read_it = |path: &&String| {
            // A manifest names the README for its package's page.
            let is_manifest = matches!(files::file_name(path), "Cargo.toml" | "package.json");
            Language::of(path).is_some() || (is_about_tests(path) && !is_manifest)
        };
        let text_of = |path: &String| {
            let text = read_text(&self.root.join(path)).unwrap_or_default();
            text.lines().filter(|line| !line.starts_with("readme")).collect::<Vec<_>>().join("\n")
        };
        names_it(command)
            || files::list(&self.root)
                .iter()
                .filter(may_read_it)
                .any(|path| names_it(&text_of(path)))
    }
}

fn is_prose(path: &str) -> bool {
    let name = files::file_name(path);
    let is_build_input = name == "CMakeLists.txt" || name.starts_with("requirements");
    (PROSE.contains(&files::extension(path)) || name.starts_with("LICEN"))
        && !is_build_input
        && !is_about_tests(path)
}

/// `None` for a file that is large or cannot be read, which then counts as changed.
fn hash_of(path: &Path) -> Option<blake3::Hash> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_HASHED_BYTES {
        return None;
    }
    Some(blake3::hash(&fs::read(path).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_save_that_changes_something_that_may_be_read_counts() {
        let folder = tempfile::tempdir().unwrap();
        let root = files::canonical(folder.path()).unwrap();
        fs::write(root.join("calc.py"), "open('rates.txt')").unwrap();
        let mut saves = Saves::under(&root);
        let mut save = |name: &str, text: &str| {
            fs::write(root.join(name), text).unwrap();
            saves.can_affect_tests(&[root.join(name)], "cat answer.txt")
        };
        assert!(!save("calc.py", "open('rates.txt')"));
        assert!(!save("README.md", "new") && !save("notes.txt", "new"));
        assert!(save("rates.txt", "1") && save("answer.txt", "1") && save("rates.csv", "1"));
        assert!(save("calc.py", "other"));
    }
}
