//! `package.json` and the package managers that run its scripts.

use std::path::{Path, PathBuf};

use serde_json::Value;
use testrig_files::read_text;

use crate::shell::Simple;

pub const FILE_NAME: &str = "package.json";

const LOCK_FILES: &[(&str, &str)] = &[
    ("package-lock.json", "npm"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
];

pub struct Package(Value);

impl Package {
    pub fn read(folder: &Path) -> Option<Self> {
        Self::parse(&read_text(&folder.join(FILE_NAME)).ok()?)
    }

    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self)
    }

    pub fn script(&self, name: &str) -> Option<&str> {
        self.0["scripts"][name].as_str()
    }

    /// The package manager that the project in `folder` uses.
    pub fn manager(&self, folder: &Path) -> &'static str {
        let named = self.0["packageManager"].as_str().and_then(|it| it.split('@').next());
        let by_name = LOCK_FILES.iter().find(|(_, manager)| named == Some(manager));
        let by_lock = || LOCK_FILES.iter().find(|(file, _)| folder.join(file).exists());
        by_name.or_else(by_lock).map_or("npm", |(_, manager)| manager)
    }
}

/// A command that runs a script of a `package.json`.
pub struct ScriptCall {
    pub folder: PathBuf,
    pub name: String,
    pub package: Package,
    /// The script, with the arguments that the command passes to it.
    pub line: String,
    /// More arguments reach the script only after a `--`.
    pub needs_separator: bool,
}

impl ScriptCall {
    pub fn of(command: &Simple) -> Option<Self> {
        let manager = command.program();
        let words = command.values();
        let is_quiet = |word: &&str| matches!(*word, "-s" | "--silent" | "--if-present");
        let arguments: Vec<&str> = words[1..].iter().copied().filter(|it| !is_quiet(it)).collect();
        let (name, rest) = match (manager, &arguments[..]) {
            ("npm" | "pnpm" | "yarn" | "bun", ["run" | "run-script", name, rest @ ..])
            | ("pnpm" | "yarn", [name, rest @ ..])
            | ("npm", [name @ "test", rest @ ..]) => (*name, rest),
            ("npm", ["t", rest @ ..]) => ("test", rest),
            _ => return None,
        };
        let passed = match (manager, rest) {
            ("npm" | "yarn", ["--", passed @ ..]) => passed,
            // Flags such as `--workspaces` choose other packages' scripts.
            ("npm", _) if rest.iter().any(|word| word.starts_with('-')) => return None,
            _ => rest,
        };
        let package = Package::read(&command.folder)?;
        let line = format!("{} {}", package.script(name)?, shell_words::join(passed));
        let needs_separator = manager == "npm" && !rest.contains(&"--");
        let (folder, name) = (command.folder.clone(), name.to_owned());
        Some(Self { folder, name, package, line, needs_separator })
    }
}
