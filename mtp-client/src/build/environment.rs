//! What a build depends on beside the projects' own files: the SDK, the variables, the properties
//! that were given, the commit, and the files that MSBuild finds from where it is started.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::stamps::Stamp;
use crate::Options;
use crate::cache::digest;
use crate::roots::Root;

/// Variables that differ from one terminal or command to the next, by the start of their names.
const VOLATILE: &str = "CLICOLOR COLORTERM COLUMNS DBUS_ HYPERFINE_ ITERM_ KITTY_ LINES NO_COLOR \
    OLDPWD SHLVL SSH_ STARSHIP_ TERM TESTRIG_JOB_ TMUX VSCODE_ WEZTERM_ WINDOWID WT_ XDG_SESSION";

pub(super) fn is_volatile(name: &str) -> bool {
    name == "_" || name == "PWD" || VOLATILE.split(' ').any(|start| name.starts_with(start))
}

/// Only hashes are kept, since a variable or a property may be secret.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct BuildEnvironment {
    /// Differs whenever `dotnet` may choose another SDK.
    pub(super) sdk: String,
    /// The properties that were given, and the files of settings for MSBuild and NuGet.
    settings: String,
    /// The SDK writes the commit into each assembly.
    commit: String,
    /// MSBuild takes every variable for a property.
    variables: BTreeMap<String, String>,
}

impl BuildEnvironment {
    pub(super) fn of(root: &Root, dotnet: &Path, options: &Options) -> Self {
        let program = testrig_files::canonical(dotnet).unwrap_or_else(|_| dotnet.into());
        // A folder's stamp changes when an SDK or a pack is installed in it.
        let mut sdk = vec![program.clone()];
        sdk.extend(["sdk", "packs", "sdk-manifests"].map(|name| program.with_file_name(name)));
        sdk.extend(root.nearest("global.json"));

        let mut settings = Vec::from_iter(root.nearest("Directory.Build.rsp"));
        settings.extend(root.solution_imports());
        // NuGet's own rule, which is no platform's convention.
        let in_home = || Some(std::env::home_dir()?.join(".nuget"));
        let for_user = std::env::var_os("APPDATA").map(PathBuf::from).or_else(in_home);
        if let Some(folder) = for_user {
            settings.push(folder.join("NuGet/NuGet.Config"));
        }

        let mut commit = Vec::new();
        if let Some((_, git)) = testrig_files::git_folder(root.folder()) {
            // A checkout changes the first, and a commit the second.
            commit = vec![git.join("HEAD"), git.join("logs/HEAD")];
        }
        let mut variables = BTreeMap::new();
        for (name, value) in std::env::vars_os() {
            let name = name.to_string_lossy().into_owned();
            if !is_volatile(&name) {
                variables.insert(name, digest(value.as_encoded_bytes()));
            }
        }
        Self {
            sdk: digest(stamped(&sdk)),
            settings: digest(format!("{} {:?}", stamped(&settings), options.properties)),
            commit: digest(stamped(&commit)),
            variables,
        }
    }

    /// What differs in `now`, in words, if anything does.
    pub(super) fn change(&self, now: &Self) -> Option<String> {
        if self.sdk != now.sdk {
            Some("the SDK or global.json changed".into())
        } else if self.settings != now.settings {
            Some("the properties or settings for MSBuild changed".into())
        } else if self.commit != now.commit {
            Some("git's HEAD changed".into())
        } else {
            self.changed_variables(now).next().map(|name| format!("the variable {name} changed"))
        }
    }

    /// Whether a restore may come out otherwise in `now`. `is_read` says whether the project's own
    /// files read a property, by its name in lower case.
    pub(super) fn needs_restore(&self, now: &Self, is_read: impl Fn(&str) -> bool) -> bool {
        const STEER_RESTORE: [&str; 7] =
            ["nuget", "restore", "dotnet", "msbuild", "target", "runtime", "configuration"];
        let steers = |name: &String| {
            let name = name.to_lowercase();
            is_read(&name) || STEER_RESTORE.iter().any(|start| name.starts_with(start))
        };
        self.sdk != now.sdk
            || self.settings != now.settings
            || self.changed_variables(now).any(steers)
    }

    fn changed_variables<'a>(&'a self, now: &'a Self) -> impl Iterator<Item = &'a String> {
        let names = now.variables.keys().chain(self.variables.keys());
        names.filter(|name| now.variables.get(*name) != self.variables.get(*name))
    }
}

/// The files with their stamps, as text to compare.
pub(super) fn stamped(files: &[PathBuf]) -> String {
    files.iter().map(|file| format!("{file:?} {:?} ", Stamp::of(file))).collect()
}
