//! What Go's source files say: where a package lies, and which tests it declares.

use std::path::{Path, PathBuf};

use testrig_files::{self as files, read_text};

/// The modules in which a command starts go, each with its folder.
#[derive(Default)]
pub(super) struct Modules(Vec<(String, PathBuf)>);

/// A function that `go test` runs.
pub(super) struct Declared {
    pub(super) name: String,
    pub(super) file: PathBuf,
    pub(super) line: u32,
    /// It runs wherever its package is tested: it is no example, and no constraint is on its file.
    pub(super) is_sure: bool,
}

impl Modules {
    pub(super) fn around(folders: &[PathBuf]) -> Self {
        let module_in = |folder: &Path| {
            let text = read_text(&folder.join("go.mod")).ok()?;
            let path = text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
            Some((path.split_whitespace().next()?.trim_matches('"').to_owned(), folder.to_owned()))
        };
        Self(folders.iter().filter_map(|folder| folder.ancestors().find_map(module_in)).collect())
    }

    /// The folder of the package with this import path.
    pub(super) fn folder_of(&self, package: &str) -> Option<PathBuf> {
        let within = self
            .0
            .iter()
            .filter_map(|(module, folder)| Some((files::within(module, package)?, folder)));
        let (rest, folder) = within.min_by_key(|(rest, _)| rest.len())?;
        Some(files::tidy(&folder.join(rest))).filter(|folder| folder.is_dir())
    }
}

/// The files of tests in a package's folder, each with its text. One that cannot be read is left
/// out, since go fails on it too.
pub(super) fn test_files(folder: &Path) -> Vec<(PathBuf, String)> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let is_test = |name: &str| name.ends_with("_test.go") && !name.starts_with(['.', '_']);
    let mut paths: Vec<PathBuf> = entries
        .filter(|entry| is_test(&entry.file_name().to_string_lossy()))
        .map(|entry| entry.path())
        .collect();
    paths.sort();
    paths.into_iter().filter_map(|path| Some((path.clone(), read_text(&path).ok()?))).collect()
}

pub(super) fn declared_in(folder: &Path) -> Vec<Declared> {
    let mut declared = Vec::new();
    for (file, text) in test_files(folder) {
        // A name such as `poll_linux_test.go` may be a constraint too.
        let parts = file.file_name().unwrap_or_default().to_string_lossy().matches('_').count();
        let is_constrained = text.contains("//go:build") || parts > 1;
        let mut is_in_text = false;
        for (index, line) in text.lines().enumerate() {
            let signature = line.strip_prefix("func ").filter(|_| !is_in_text);
            // Tests of tools hold Go source in raw strings, or have some commented out.
            is_in_text ^= line.matches('`').count() % 2 == 1
                || line.starts_with("/*") != line.ends_with("*/");
            let Some((name, parameters)) = signature.and_then(|rest| rest.split_once('(')) else {
                continue;
            };
            if ["Test", "Fuzz", "Example"].iter().any(|start| name.starts_with(start))
                && !parameters.contains("testing.M")
            {
                let is_sure = !is_constrained
                    && name
                        .strip_prefix("Test")
                        .is_some_and(|rest| !rest.starts_with(char::is_lowercase));
                declared.push(Declared {
                    name: name.to_owned(),
                    file: file.clone(),
                    line: index as u32 + 1,
                    is_sure,
                });
            }
        }
    }
    declared
}
