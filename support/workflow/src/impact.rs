//! Which changes in other projects can reach a project.
//!
//! Projects lean on one another in many ways: a manifest's dependency, a relative import, a script
//! that starts a program. In all of them one names the other, so that is what counts here, and it
//! errs towards more. A change outside every project reaches them all.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use testrig_files::{self as files, Language, Tree, read_text};

/// A larger file is data, or is generated.
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The root's files that lie in no other project. Every project may use those.
const ROOT: &str = "";

/// Folders are slashed, from the root.
pub(crate) struct Impact<'a> {
    root: &'a Path,
    folders: BTreeSet<&'a str>,
    /// For each project, those that name it.
    users: HashMap<&'a str, BTreeSet<&'a str>>,
}

impl<'a> Impact<'a> {
    /// Reads the files of the projects in `folders`.
    pub(crate) fn of(root: &'a Path, folders: impl IntoIterator<Item = &'a str>) -> Self {
        let mut impact =
            Self { root, folders: BTreeSet::from_iter(folders), users: HashMap::new() };
        impact.folders.remove(ROOT);
        let tree = Tree::of(root);
        let mut by_name: HashMap<String, Vec<&str>> = HashMap::new();
        for &folder in &impact.folders {
            for name in names_of(root, folder, &tree) {
                by_name.entry(name).or_default().push(folder);
            }
            // A project may build or import all that lies within it.
            let outer = impact.owner_of(files::folder(folder));
            if outer != ROOT {
                impact.users.entry(folder).or_default().insert(outer);
                impact.users.entry(outer).or_default().insert(folder);
            }
        }
        for file in tree.files_under(ROOT) {
            let user = impact.owner_of(file);
            let Some(text) = text_that_may_name(root, file, user) else { continue };
            for word in naming_words(file, &text) {
                for &used in by_name.get(&word).into_iter().flatten() {
                    impact.users.entry(used).or_default().insert(user);
                }
            }
        }
        tracing::debug!(users = ?impact.users, "the projects that name each project");
        impact
    }

    /// The changes that can reach the project in `folder`.
    pub(crate) fn reaching(&self, folder: &str, changed: &[PathBuf]) -> Vec<PathBuf> {
        let mut is_reached: HashMap<&str, bool> = HashMap::new();
        let can_reach = |file: &&PathBuf| {
            let Some(path) = files::relative(self.root, file) else { return true };
            let owner = self.owner_of(&path);
            *is_reached.entry(owner).or_insert_with(|| {
                let users = self.all_users(owner);
                users.contains(folder) || users.contains(ROOT)
            })
        };
        // A suite at the root may hold tests of any project below it.
        if folder == ROOT {
            return changed.to_vec();
        }
        changed.iter().filter(can_reach).cloned().collect()
    }

    /// The folder of the innermost project that holds `path`.
    fn owner_of(&self, path: &str) -> &'a str {
        files::ancestors(path).find_map(|folder| self.folders.get(folder).copied()).unwrap_or(ROOT)
    }

    /// A project, and all that use it, directly or not.
    fn all_users(&self, project: &'a str) -> HashSet<&'a str> {
        let mut reached = HashSet::new();
        let mut pending = vec![project];
        while let Some(next) = pending.pop() {
            if reached.insert(next) {
                pending.extend(self.users.get(next).into_iter().flatten());
            }
        }
        reached
    }
}

/// What others may call a project: its folder, its package, and its Python modules.
fn names_of(root: &Path, folder: &str, tree: &Tree) -> HashSet<String> {
    // Most of these manifests are not there. One that is broken leaves the folder's name to go by.
    let read = |manifest: &str| read_text(&root.join(folder).join(manifest)).unwrap_or_default();
    let mut names = vec![files::file_name(folder).to_owned()];

    let package: serde_json::Value =
        serde_json::from_str(&read("package.json")).unwrap_or_default();
    names.extend(package["name"].as_str().map(str::to_owned));
    names.extend(
        read("go.mod").lines().find_map(|line| line.strip_prefix("module ")).map(str::to_owned),
    );
    for (manifest, table) in [("Cargo.toml", "package"), ("pyproject.toml", "project")] {
        let document: toml::Table = toml::from_str(&read(manifest)).unwrap_or_default();
        let name = document.get(table).and_then(|table| table.get("name")?.as_str());
        names.extend(name.map(str::to_owned));
    }
    for file in tree.files_under(folder).iter().filter(|file| files::extension(file) == "py") {
        let within = files::within(folder, file).unwrap_or(file);
        let module = within.trim_start_matches("src/").split(['/', '.']).next().unwrap_or_default();
        // Every project has its own of these.
        if !module.starts_with("test") && !matches!(module, "conftest" | "setup") {
            names.push(module.to_owned());
        }
    }
    // Whoever writes `@shop/prices` or `example.com/prices` writes its last word.
    names.iter().filter_map(|name| words(name).last()).collect()
}

/// The text of a file, unless naming a project there is no use of it.
fn text_that_may_name(root: &Path, file: &str, owner: &str) -> Option<String> {
    let name = files::file_name(file);
    let is_prose = matches!(files::extension(file), "md" | "rst") || name.starts_with("LICEN");
    // The root's manifests and lock files list every project, and use none by that. Its code and its
    // aliases for imports do.
    let is_shared = Language::of(file).is_some_and(|language| language != Language::Shell)
        || name.starts_with("tsconfig")
        || name.starts_with("jsconfig");
    if is_prose || (owner == ROOT && !is_shared) {
        return None;
    }
    let path = root.join(file);
    if path.metadata().ok()?.len() > MAX_FILE_BYTES {
        return None;
    }
    read_text(&path).ok()
}

/// The words of a file that could name another project. In code, those are in strings and imports.
fn naming_words(file: &str, text: &str) -> HashSet<String> {
    if Language::of(file).is_none_or(|language| language == Language::Shell) {
        return words(text).collect();
    }
    let mut found = HashSet::new();
    for line in text.lines().map(str::trim_start) {
        if line.starts_with("import ") || line.starts_with("from ") {
            found.extend(words(line));
        } else if let (Some(first), Some(last)) = (line.find(QUOTES), line.rfind(QUOTES)) {
            // One quote alone starts or ends a text of several lines.
            found.extend(words(if first == last { line } else { &line[first..last] }));
        }
    }
    found
}

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Package names are alike whatever their case, and whether they have `-` or `_`.
fn words(text: &str) -> impl Iterator<Item = String> {
    let parts = text.split(|c: char| !c.is_alphanumeric() && c != '-' && c != '_');
    parts.filter(|part| !part.is_empty()).map(|part| part.to_lowercase().replace('-', "_"))
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// The projects that a change to `changed` reaches, among `libs/prices` and those with `files`.
    fn reached(tree: &[(&str, &str)], changed: &str) -> Vec<&'static str> {
        const FOLDERS: [&str; 3] = ["libs/prices", "shop", "web"];
        let root = tempfile::tempdir().unwrap();
        let own = [
            ("libs/prices/package.json", r#"{"name": "@acme/money"}"#),
            ("libs/prices/src/tax/a.py", ""),
        ];
        for (file, text) in own.iter().chain(tree) {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        let impact = Impact::of(root.path(), FOLDERS);
        let changed = [root.path().join(changed)];
        FOLDERS.into_iter().filter(|folder| !impact.reaching(folder, &changed).is_empty()).collect()
    }

    #[test]
    fn a_change_reaches_the_projects_that_name_its_own() {
        for use_of_it in [
            ("shop/package.json", r#"{"dependencies": {"@acme/money": "*"}}"#),
            ("shop/cart.js", "require('../libs/prices/src')"),
            ("shop/cart.py", "from tax import a"),
            ("shop/check.sh", "cat ../libs/prices/rates.csv"),
        ] {
            assert_eq!(reached(&[use_of_it], "libs/prices/a.js"), ["libs/prices", "shop"]);
            assert_eq!(reached(&[use_of_it], "shop/a.js"), ["shop"]);
        }
        let unrelated = [("shop/a.js", "let prices = 1;"), ("package.json", "libs/prices")];
        assert_eq!(reached(&unrelated, "libs/prices/a.js"), ["libs/prices"]);
    }

    #[test]
    fn a_change_goes_on_through_other_projects_and_the_roots_files() {
        let chain = [("shop/a.js", "require('@acme/money')"), ("web/a.js", "require('../shop')")];
        assert_eq!(reached(&chain, "libs/prices/a.js").len(), 3);
        let alias = [("tsconfig.base.json", r#"{"paths": {"~p": ["libs/prices"]}}"#)];
        assert_eq!(reached(&alias, "libs/prices/a.js").len(), 3);
        assert_eq!(reached(&[], "package-lock.json").len(), 3);
    }
}
