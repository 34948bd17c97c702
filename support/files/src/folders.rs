//! The folders outside a work tree in which testrig keeps things: git's own, and the user's.

use std::path::{Path, PathBuf};

use etcetera::base_strategy::{BaseStrategy, Windows, Xdg};

use crate::{read_text, sha256};

/// The top of the work tree that holds `project`, and git's folder for that work tree.
pub fn git_folder(project: &Path) -> Option<(&Path, PathBuf)> {
    project.ancestors().find_map(|top| {
        let git = top.join(".git");
        if git.join("HEAD").exists() {
            return Some((top, git));
        }
        let linked = top.join(read_text(&git).ok()?.strip_prefix("gitdir:")?.trim());
        linked.is_dir().then_some((top, linked))
    })
}

/// The folder for what testrig keeps about this user's projects outside them.
pub fn user_folder() -> PathBuf {
    let state = if follows_xdg("XDG_STATE_HOME") {
        Xdg::new().ok().and_then(|folders| folders.state_dir())
    } else {
        local_app_data()
    };
    state.unwrap_or_else(std::env::temp_dir).join("testrig")
}

/// The folder for what testrig can make again, if this user has one.
pub fn cache_folder() -> Option<PathBuf> {
    let cache = if follows_xdg("XDG_CACHE_HOME") {
        Xdg::new().ok()?.cache_dir()
    } else {
        local_app_data()?
    };
    Some(cache.join("testrig"))
}

/// On Windows too, the variable moves the folder.
fn follows_xdg(variable: &str) -> bool {
    !cfg!(windows) || std::env::var_os(variable).is_some()
}

fn local_app_data() -> Option<PathBuf> {
    Some(Windows::new().ok()?.cache_dir())
}

/// A folder name that a person can recognise and that no other `key` shares.
pub fn folder_name_for(label: &str, key: &str) -> String {
    let label: String = label.chars().filter(char::is_ascii_alphanumeric).take(24).collect();
    format!("{label}-{}", &sha256([key])[..16])
}
