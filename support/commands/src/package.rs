//! `package.json`, and the calls of package managers that run one of its scripts.

use std::path::{Path, PathBuf};

use serde_json::Value;
use testrig_files::{matching_folders, read_text};
use yaml_rust2::YamlLoader;

use crate::shell::Simple;

/// The name of a package's manifest.
pub const FILE_NAME: &str = "package.json";

const LOCK_FILES: &[(&str, &str)] = &[
    ("package-lock.json", "npm"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("pnpm-workspace.yaml", "pnpm"),
];

/// A `package.json`.
#[derive(Debug)]
pub struct Package(Value);

impl Package {
    /// The package in `folder`; `None` if there is none, or it is not JSON.
    pub fn read(folder: &Path) -> Option<Self> {
        Self::parse(&read_text(&folder.join(FILE_NAME)).ok()?)
    }

    /// `None` if the text is not JSON.
    pub fn parse(text: &str) -> Option<Self> {
        serde_json::from_str(text).ok().map(Self)
    }

    /// Its name.
    pub fn name(&self) -> Option<&str> {
        self.0["name"].as_str()
    }

    /// The line of one of its scripts.
    pub fn script(&self, name: &str) -> Option<&str> {
        self.0["scripts"][name].as_str()
    }

    /// The JSON text of one of its keys; empty if it has none.
    pub fn section(&self, key: &str) -> String {
        self.0.get(key).map(Value::to_string).unwrap_or_default()
    }

    /// The names of the packages that it depends on, in any way.
    pub fn dependencies(&self) -> impl Iterator<Item = &str> {
        let kinds = ["dependencies", "devDependencies", "peerDependencies", "optionalDependencies"];
        let tables = kinds.into_iter().filter_map(|kind| self.0[kind].as_object());
        tables.flat_map(|table| table.keys()).map(String::as_str)
    }

    /// The package manager that the package in `folder` shows itself to use.
    pub fn manager(&self, folder: &Path) -> Option<&'static str> {
        let named = self.0["packageManager"].as_str().and_then(|text| text.split('@').next());
        let by_name = LOCK_FILES.iter().find(|(_, manager)| named == Some(manager));
        let by_lock = || LOCK_FILES.iter().find(|(file, _)| folder.join(file).exists());
        by_name.or_else(by_lock).map(|(_, manager)| *manager)
    }
}

/// The folders of the members of the npm, yarn, bun, pnpm or lerna workspace in `folder`. A file
/// that cannot be parsed names none: its package manager says best what is wrong with it.
pub fn members(folder: &Path) -> Vec<PathBuf> {
    let mut globs: Vec<String> = Vec::new();
    let mut take = |list: &Value| {
        let texts = list.as_array().into_iter().flatten().filter_map(Value::as_str);
        globs.extend(texts.map(str::to_owned));
    };
    if let Some(Package(json)) = Package::read(folder) {
        take(&json["workspaces"]);
        take(&json["workspaces"]["packages"]);
    }
    let text_of = |name| read_text(&folder.join(name)).ok();
    if let Some(Package(json)) = text_of("lerna.json").as_deref().and_then(Package::parse) {
        take(&json["packages"]);
    }
    let pnpm =
        text_of("pnpm-workspace.yaml").and_then(|text| YamlLoader::load_from_str(&text).ok());
    for document in pnpm.iter().flatten() {
        let list = document["packages"].as_vec().into_iter().flatten();
        globs.extend(list.filter_map(|glob| glob.as_str()).map(str::to_owned));
    }
    let mut found = matching_folders(folder, &globs);
    found.retain(|member| member != folder && member.join(FILE_NAME).is_file());
    found
}

/// A command that runs a script of the `package.json` in its own folder.
#[derive(Debug)]
pub struct ScriptCall {
    /// The package's folder.
    pub folder: PathBuf,
    /// The script's name.
    pub name: String,
    /// The package.
    pub package: Package,
    /// The script, with the arguments that the command passes to it.
    pub line: String,
    /// More arguments reach the script only after a `--`.
    pub needs_separator: bool,
}

impl ScriptCall {
    /// The call that `command` is, if it is one of a script that exists.
    pub fn of(command: &Simple) -> Option<Self> {
        let manager = command.program();
        let mut arguments = command.values().split_off(1);
        arguments.retain(|word| !matches!(*word, "-s" | "--silent" | "--if-present"));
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
            ("pnpm", ["-r" | "--recursive", ..]) => return None,
            _ => rest,
        };
        let package = Package::read(&command.folder)?;
        Some(Self {
            folder: command.folder.clone(),
            name: name.to_owned(),
            line: format!("{} {}", package.script(name)?, shell_words::join(passed)),
            package,
            needs_separator: manager == "npm" && !rest.contains(&"--"),
        })
    }
}
