//! How long it takes to find the projects in a large tree.

use std::fs;

use tempfile::TempDir;

use crate::measure::{TESTRIG, command, median, seconds, verdict};

const FILES_IN_A_PROJECT: usize = 200;
const FILES_IN_A_FOLDER: usize = 10;
/// The manifest of each kind of project, its content, and the end of its test files' names.
const KINDS: [(&str, &str, &str); 4] = [
    ("package.json", r#"{"scripts": {"test": "jest"}}"#, ".test.js"),
    ("pyproject.toml", "[tool.pytest.ini_options]\n", "_test.py"),
    ("go.mod", "module example.com/part\n", "_test.go"),
    ("Cargo.toml", "[package]\nname = 'part'\n", ".rs"),
];

/// A repository of `files` files, in projects of four kinds.
fn repository(files: usize) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    command(&["git", "init", "-q"]).current_dir(&root).status().unwrap();
    fs::write(root.path().join(".gitignore"), "target/\nnode_modules/\n*.log\n").unwrap();
    for number in 0..files / FILES_IN_A_PROJECT {
        let (manifest, content, ending) = KINDS[number % KINDS.len()];
        let project = root.path().join(format!("services/part{number}"));
        // In these languages only its content shows that a file has tests.
        let source = match ending {
            ".rs" => "#[test]\nfn works() {}\n",
            "_test.py" => "def test_works(): pass\n",
            _ => "",
        };
        for file in 1..FILES_IN_A_PROJECT {
            let folder = project.join(format!("src/area{}", file / FILES_IN_A_FOLDER));
            fs::create_dir_all(&folder).unwrap();
            fs::write(folder.join(format!("piece{file}{ending}")), source).unwrap();
        }
        fs::write(project.join(manifest), content).unwrap();
    }
    root
}

pub(crate) fn finding() {
    println!("| Files | Projects | testrig | `git ls-files` | Target |\n|---|---|---|---|---|");
    for files in [5_000, 20_000, 80_000] {
        let root = repository(files);
        let mut list = command(&[TESTRIG, "list", "--projects"]);
        list.current_dir(&root);
        let listed = String::from_utf8(list.output().unwrap().stdout).unwrap();
        let projects = listed.lines().filter(|line| line.starts_with("in ")).count();
        assert_eq!(projects, files / FILES_IN_A_PROJECT, "{listed}");

        let time = median((0..21).map(|_| seconds(&mut list) * 1000.0).collect());
        // No file is tracked, so git walks the same tree.
        let mut git = command(&["git", "ls-files", "--others", "--exclude-standard"]);
        git.current_dir(&root);
        let peer = median((0..21).map(|_| seconds(&mut git) * 1000.0).collect());
        let target = match files {
            20_000 => format!("50 ms: {}", verdict(time < 50.0)),
            _ => String::new(),
        };
        println!("| {files} | {projects} | {time:.1} ms | {peer:.1} ms | {target} |");
    }
}
