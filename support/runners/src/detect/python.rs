//! Python: pytest where a project has settings, and otherwise what its test files are written for.

use std::path::{Path, PathBuf};

use testrig_files::{self as files, Language, matching_folders, read_text};

use super::{Candidate, Ecosystem, Evidence, Site, is_installed, read_toml, strings_at};

/// Each file that pytest reads, with the text that shows it to hold pytest's settings.
const SETTINGS: &[(&str, &str)] = &[
    ("pyproject.toml", "[tool.pytest"),
    ("pytest.ini", ""),
    ("setup.cfg", "[tool:pytest]"),
    ("tox.ini", "[pytest]"),
    ("pytest.toml", ""),
    (".pytest.ini", ""),
    (".pytest.toml", ""),
];
/// Files that show a Python project, and say nothing about its tests.
const OTHER_MANIFESTS: &[&str] = &["setup.py", "requirements.txt", "Pipfile"];
const TEST_FOLDERS: &[&str] = &["", "tests", "test"];
/// How many test files are read to tell unittest from pytest.
const SAMPLED_FILES: usize = 20;

pub(super) struct Python;

impl Ecosystem for Python {
    fn name(&self) -> &'static str {
        "python"
    }

    fn is_manifest(&self, name: &str) -> bool {
        SETTINGS.iter().any(|(file, _)| *file == name) || OTHER_MANIFESTS.contains(&name)
    }

    /// Folders of tests and of docs often have a `requirements.txt` of their own.
    fn is_root(&self, folder: &Path) -> bool {
        SETTINGS.iter().any(|(file, _)| folder.join(file).is_file())
            || folder.join("setup.py").is_file()
    }

    fn candidate(&self, site: Site<'_>) -> Option<Candidate> {
        let names: Vec<&str> = SETTINGS.iter().map(|(file, _)| *file).collect();
        if let Some(marker) = site.marker(&names) {
            return Some(Candidate::new(python_command(site, "pytest"), marker).outranking_make());
        }
        loose_tests(site).or_else(|| {
            Some(Candidate::new(python_command(site, "pytest"), site.marker(OTHER_MANIFESTS)?))
        })
    }

    fn members(&self, folder: &Path) -> Vec<PathBuf> {
        let Some(manifest) = read_toml(&folder.join("pyproject.toml")) else { return Vec::new() };
        let list = |key| strings_at(&manifest, &["tool", "uv", "workspace", key]);
        let mut globs = list("members");
        globs.extend(list("exclude").iter().map(|glob| format!("!{glob}")));
        matching_folders(folder, &globs)
    }

    fn evidence(&self, folder: &Path, files: &mut dyn Iterator<Item = &str>) -> Evidence {
        for path in files {
            if is_test_file(folder, path) {
                return Evidence::TestFiles;
            }
        }
        // Settings can name other files, and doctests.
        if pytest_settings(folder).is_some() { Evidence::Possible } else { Evidence::NoTests }
    }

    fn language_of_ids(&self) -> Option<Language> {
        Some(Language::Python)
    }

    fn runners(&self) -> &'static [&'static str] {
        &["pytest", "unittest"]
    }

    fn programs(&self) -> &'static [&'static str] {
        &["python", "tox", "nox", "uv", "uvx", "poetry", "hatch", "pdm", "pipenv", "coverage"]
    }

    /// A project's folder of tests is no project of its own, and nor is a folder that pytest
    /// collects and that has no more than a list of requirements.
    fn absorbs(&self, outer: &Path, inner: &Path) -> bool {
        let is_test_folder = inner.parent() == Some(outer)
            && TEST_FOLDERS.iter().any(|name| inner.ends_with(name) && !name.is_empty());
        is_test_folder
            || (!self.is_root(inner)
                && pytest_settings(outer).is_some_and(|text| !text.contains("testpaths")))
    }

    fn inherits(&self, outer: &Path, inner: &Path) -> bool {
        pytest_settings(outer).is_some() && pytest_settings(inner).is_none()
    }

    /// pytest collects every folder below its own.
    fn without(&self, command: &str, folder: &Path, others: &[PathBuf]) -> Option<String> {
        let own_settings = pytest_settings(folder);
        // pytest does not ignore a path that `testpaths` names.
        let names_paths = own_settings.as_ref().is_some_and(|text| text.contains("testpaths"));
        if !command.ends_with("pytest") || names_paths {
            return None;
        }
        let flags = others.iter().map(|other| format!("--ignore={}", files::shown(other, folder)));
        Some(format!("{command} {}", shell_words::join(flags)))
    }
}

/// If the file at a slashed path from `root` holds Python tests, the folder of the project that it
/// would belong to: the one above its folder of tests, or else its own.
pub fn home_of_loose_test<'a>(root: &Path, path: &'a str) -> Option<&'a str> {
    let is_test_folder = |folder: &&str| matches!(files::file_name(folder), "tests" | "test");
    let outermost = || files::ancestors(path).filter(is_test_folder).last().unwrap_or(path);
    is_test_file(root, path).then(|| files::folder(outermost()))
}

/// Whether the file at a slashed path from `folder` is named like Python tests, and holds some.
fn is_test_file(folder: &Path, path: &str) -> bool {
    has_test_name(files::file_name(path))
        && read_text(&folder.join(path))
            .is_ok_and(|text| text.contains("def test") || text.contains("TestCase"))
}

fn has_test_name(name: &str) -> bool {
    (name.starts_with("test") && name.ends_with(".py")) || name.ends_with("_test.py")
}

/// The text of the file in `folder` that has pytest's settings.
fn pytest_settings(folder: &Path) -> Option<String> {
    SETTINGS.iter().find_map(|(file, section)| {
        read_text(&folder.join(file)).ok().filter(|text| text.contains(section))
    })
}

/// How to start a Python module in the project's own environment, which may lie further up.
fn python_command(site: Site<'_>, module: &str) -> String {
    let is_pytest = module == "pytest";
    let program = if is_pytest { "pytest".to_owned() } else { format!("python -m {module}") };
    for folder in site.upwards() {
        let is_own = folder == site.folder;
        let is_locked =
            |tool: &str| folder.join(format!("{tool}.lock")).exists() && is_installed(tool);
        let members = if is_locked("uv") { Python.members(folder) } else { Vec::new() };
        if members.iter().any(|member| is_own || member == site.folder) {
            // The test tools are usually dependencies of the workspace, and the code is its members'.
            return format!("uv run --all-packages {program}");
        } else if is_locked("uv") && is_own {
            return format!("uv run {program}");
        } else if is_locked("poetry") && is_own {
            return format!("poetry run {program}");
        } else if let Some(script) = in_environment(folder, module) {
            return site.word_for(folder, &script);
        } else if let Some(python) = in_environment(folder, "python")
            && !(is_pytest && is_installed("pytest"))
        {
            return format!("{} -m {module}", site.word_for(folder, &python));
        }
    }
    if is_pytest && is_installed("pytest") {
        program
    } else if cfg!(windows) || !is_installed("python3") {
        format!("python -m {module}")
    } else {
        format!("python3 -m {module}")
    }
}

/// The path of a program in the virtual environment in `folder`.
fn in_environment(folder: &Path, program: &str) -> Option<String> {
    let (scripts, suffix) = if cfg!(windows) { ("Scripts", ".exe") } else { ("bin", "") };
    let paths =
        [".venv", "venv"].map(|environment| format!("{environment}/{scripts}/{program}{suffix}"));
    paths.into_iter().find(|path| folder.join(path).exists())
}

/// Python tests in a project without any settings file.
fn loose_tests(site: Site<'_>) -> Option<Candidate> {
    let (folder, tests) = TEST_FOLDERS.iter().find_map(|folder| {
        let entries = site.folder.join(folder).read_dir().ok()?.flatten();
        let mut tests: Vec<String> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        if !folder.is_empty() && !tests.iter().any(|name| has_test_name(name)) {
            tests = files::list(&site.folder.join(folder));
        }
        tests.retain(|path| has_test_name(files::file_name(path)));
        tests.sort();
        (!tests.is_empty()).then_some((*folder, tests))
    })?;
    let path = site.folder.join(folder);
    let texts: Vec<String> = tests
        .iter()
        .take(SAMPLED_FILES)
        .filter_map(|name| read_text(&path.join(name)).ok())
        .collect();
    let needs_pytest = path.join("conftest.py").exists()
        || tests.iter().any(|name| !name.starts_with("test"))
        || texts
            .iter()
            .any(|text| text.contains("pytest") || format!("\n{text}").contains("\ndef test"))
        || !texts.iter().any(|text| text.contains("TestCase"));
    let module = if needs_pytest {
        "pytest".to_owned()
    } else if folder.is_empty() || path.join("__init__.py").exists() {
        "unittest".to_owned()
    } else {
        format!("unittest discover -s {folder}")
    };
    Some(Candidate::new(python_command(site, &module), files::join(folder, tests.first()?)))
}
