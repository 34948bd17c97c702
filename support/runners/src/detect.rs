//! Finds a project's test command from the files at its top.

use std::fs;
use std::path::Path;

use testrig_commands::makefile::{self, Makefile};
use testrig_commands::package::{self, Package};
use testrig_files::{self as files, read_text};

pub const MARKERS: &str = "package.json, pyproject.toml, pytest.ini, setup.cfg, tox.ini, \
    Cargo.toml, go.mod, Makefile, pom.xml, build.gradle, CMakeLists.txt, test_*.py, Par.toml, a .NET solution or project";

/// A command, and the file that points to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub command: String,
    pub marker: String,
}

/// Every command that the markers point to, the preferred one first.
pub fn candidates(project: &Path) -> Vec<Candidate> {
    let kinds = [node, pytest, cargo, go, make, maven, gradle, ctest, bun];
    let mut found: Vec<Candidate> = kinds.iter().filter_map(|kind| kind(project)).collect();
    if pytest(project).is_none() {
        found.extend(loose_python_tests(project));
    }
    found
}

fn marked(project: &Path, markers: &[&str], command: impl FnOnce() -> String) -> Option<Candidate> {
    let marker = markers.iter().find(|marker| project.join(marker).is_file())?;
    Some(Candidate { command: command(), marker: (*marker).to_owned() })
}

fn is_installed(program: &str) -> bool {
    which::which(program).is_ok()
}

fn node(project: &Path) -> Option<Candidate> {
    let text = read_text(&project.join(package::FILE_NAME)).ok()?;
    let manager = match Package::parse(&text) {
        Some(package) => package.script("test").map(|_| package.manager(project))?,
        // npm says best what is wrong with the file.
        None => text.contains("\"test\"").then_some("npm")?,
    };
    let command = match manager {
        _ if !is_installed(manager) => "npm test".to_owned(),
        "bun" => "bun run test".to_owned(),
        _ => format!("{manager} test"),
    };
    Some(Candidate { command, marker: package::FILE_NAME.to_owned() })
}

fn bun(project: &Path) -> Option<Candidate> {
    let found = marked(project, &["bunfig.toml", "bun.lock", "bun.lockb"], || "bun test".into());
    found.filter(|_| node(project).is_none())
}

fn pytest(project: &Path) -> Option<Candidate> {
    let markers = ["pyproject.toml", "pytest.ini", "setup.cfg", "tox.ini"];
    marked(project, &markers, || python_command(project, "pytest"))
}

/// How to start a Python module in the project's own environment.
fn python_command(project: &Path, module: &str) -> String {
    let is_pytest = module == "pytest";
    let managed = [("uv.lock", "uv"), ("poetry.lock", "poetry")]
        .into_iter()
        .find(|(lock, tool)| project.join(lock).exists() && is_installed(tool));
    let (scripts, suffix) = if cfg!(windows) { ("Scripts", ".exe") } else { ("bin", "") };
    let in_venv = |program: &str| {
        let paths = [".venv", "venv"].map(|venv| format!("{venv}/{scripts}/{program}{suffix}"));
        paths.into_iter().find(|path| project.join(path).exists())
    };
    let python = || match in_venv("python") {
        Some(python) => python,
        None if cfg!(windows) || !is_installed("python3") => "python".to_owned(),
        None => "python3".to_owned(),
    };
    match (managed, in_venv(module)) {
        (Some((_, tool)), _) if is_pytest => format!("{tool} run pytest"),
        (Some((_, tool)), _) => format!("{tool} run python -m {module}"),
        (None, Some(program)) => program,
        (None, None) if is_pytest && is_installed("pytest") => "pytest".to_owned(),
        (None, None) => format!("{} -m {module}", python()),
    }
}

/// Python tests in a project without any settings file.
fn loose_python_tests(project: &Path) -> Option<Candidate> {
    let (folder, tests) = ["", "tests", "test"].into_iter().find_map(|folder| {
        let entries = fs::read_dir(project.join(folder)).ok()?.filter_map(Result::ok);
        let names = entries.filter_map(|entry| entry.file_name().into_string().ok());
        let mut tests: Vec<String> = names
            .filter(|name| {
                (name.starts_with("test") && name.ends_with(".py")) || name.ends_with("_test.py")
            })
            .collect();
        tests.sort();
        (!tests.is_empty()).then_some((folder, tests))
    })?;
    let folder_path = project.join(folder);
    let texts = tests.iter().take(20).filter_map(|name| read_text(&folder_path.join(name)).ok());
    let texts: Vec<String> = texts.collect();
    let needs_pytest = folder_path.join("conftest.py").exists()
        || tests.iter().any(|name| !name.starts_with("test"))
        || texts.iter().any(|text| text.contains("pytest") || text.contains("\ndef test"))
        || !texts.iter().any(|text| text.contains("TestCase"));
    let command = if needs_pytest {
        python_command(project, "pytest")
    } else if folder.is_empty() || folder_path.join("__init__.py").exists() {
        python_command(project, "unittest")
    } else {
        python_command(project, &format!("unittest discover -s {folder}"))
    };
    Some(Candidate { command, marker: files::slashed(&Path::new(folder).join(tests.first()?)) })
}

fn cargo(project: &Path) -> Option<Candidate> {
    let plain = marked(project, &["Cargo.toml"], || "cargo test".into())?;
    let nextest = marked(project, &[".config/nextest.toml"], || "cargo nextest run".into());
    Some(nextest.filter(|_| is_installed("cargo-nextest")).unwrap_or(plain))
}

fn go(project: &Path) -> Option<Candidate> {
    marked(project, &["go.mod"], || "go test ./...".into())
}

fn make(project: &Path) -> Option<Candidate> {
    let file = makefile::find(project)?;
    let marker = file.file_name()?.to_string_lossy().into_owned();
    let has_tests = Makefile::parse(&read_text(&file).ok()?).has_target("test");
    has_tests.then(|| Candidate { command: "make test".into(), marker })
}

/// The project's own start script for a build tool, or else the installed tool.
fn wrapper_or(project: &Path, wrapper: &str, installed: &str) -> String {
    match which::which_in(format!("./{wrapper}"), None::<&str>, project) {
        Ok(_) => format!("./{wrapper} test"),
        Err(_) => format!("{installed} test"),
    }
}

fn maven(project: &Path) -> Option<Candidate> {
    marked(project, &["pom.xml"], || wrapper_or(project, "mvnw", "mvn"))
}

fn gradle(project: &Path) -> Option<Candidate> {
    let markers = ["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
    marked(project, &markers, || wrapper_or(project, "gradlew", "gradle"))
}

/// CTest does not build, so the command does: otherwise it would test old binaries.
fn ctest(project: &Path) -> Option<Candidate> {
    let text = read_text(&project.join("CMakeLists.txt")).ok()?.to_ascii_lowercase();
    if !text.contains("enable_testing") && !text.contains("ctest") {
        return None;
    }
    let own = ["build", "cmake-build-debug", "out/build", "_build", "."]
        .into_iter()
        .find(|folder| project.join(folder).join("CMakeCache.txt").is_file());
    let (configure, build) = match own {
        Some(folder) => (String::new(), folder.to_owned()),
        None => {
            let key = files::slashed(project);
            let name = files::folder_name_for(files::file_name(&key), &key);
            let folder = files::slashed(&files::user_folder().join("cmake").join(name));
            let folder = shell_words::quote(&folder).into_owned();
            (format!("cmake -S . -B {folder} && "), folder)
        }
    };
    let command = format!("{configure}cmake --build {build} && ctest --test-dir {build}");
    Some(Candidate { command, marker: "CMakeLists.txt".into() })
}
