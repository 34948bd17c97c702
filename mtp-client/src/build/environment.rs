//! What every project of a root depends on: the variables, the SDK and the solution.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use testrig_files as files;

use super::stamps::Stamps;
use crate::roots::Root;

/// Variables that differ from one terminal or command to the next, by the start of their names.
const VOLATILE: &[&str] = &[
    "CLICOLOR",
    "COLORTERM",
    "COLUMNS",
    "DBUS_",
    "HYPERFINE_",
    "ITERM_",
    "KITTY_",
    "LINES",
    "NO_COLOR",
    "OLDPWD",
    "SHLVL",
    "SSH_",
    "STARSHIP_",
    "TERM",
    "TESTRIG_JOB_",
    "TMUX",
    "VSCODE_",
    "WEZTERM_",
    "WINDOWID",
    "WT_",
    "XDG_SESSION",
];

pub(super) fn is_volatile(name: &str) -> bool {
    name == "_" || name == "PWD" || VOLATILE.iter().any(|start| name.starts_with(start))
}

/// MSBuild takes every variable for a property. Only hashes are kept, since values may be secret.
pub(super) fn variables() -> BTreeMap<String, String> {
    let all = std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into_owned(), value));
    let hashed = |value: std::ffi::OsString| {
        blake3::hash(value.as_encoded_bytes()).to_hex()[..16].to_owned()
    };
    all.filter(|(name, _)| !is_volatile(name)).map(|(name, value)| (name, hashed(value))).collect()
}

pub(super) fn files_of(root: &Root, dotnet: &Path) -> Stamps {
    let mut stamps = Stamps::default();
    let program = files::canonical(dotnet).unwrap_or_else(|_| dotnet.into());
    // A folder's stamp changes when an SDK or a pack is installed in it.
    stamps.add(
        ["sdk", "packs", "sdk-manifests"]
            .map(|it| program.with_file_name(it))
            .into_iter()
            .chain([program]),
    );
    if let Some(solution) = &root.solution {
        let name = solution.file.file_name().unwrap_or_default().display();
        let beside = ["before", "after"]
            .map(|it| solution.file.with_file_name(format!("{it}.{name}.targets")));
        stamps.add(beside.iter().chain([&solution.file, &root.file]));
    }
    let names = [
        "global.json",
        "Directory.Build.rsp",
        "Directory.Solution.props",
        "Directory.Solution.targets",
    ];
    stamps.add(root.folder().ancestors().flat_map(|folder| names.map(|it| folder.join(it))));
    let for_user = std::env::var_os("APPDATA")
        .map(PathBuf::from)
        .or(std::env::home_dir().map(|it| it.join(".nuget")));
    stamps.add(for_user.map(|it| it.join("NuGet/NuGet.Config")));
    // The SDK writes the commit into each assembly.
    stamps.add(
        files::git_folder(root.folder())
            .iter()
            .flat_map(|(_, git)| [git.join("HEAD"), git.join("logs/HEAD")]),
    );
    stamps.renewed()
}
