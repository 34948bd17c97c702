//! The state file of a loop that is under way.

use std::path::Path;
use std::{fs, io};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use testrig_guard::Baseline;

use super::home::{self, Home};
use super::{LoopError, Round};
use crate::History;

/// The version of the state file and of the closing report.
pub(super) const VERSION: u64 = 1;
const MAX_BYTES: u64 = 512 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct State {
    version: u64,
    pub(super) history: History,
    pub(super) rounds: Vec<Round>,
    pub(super) baseline: Baseline,
}

impl Default for State {
    fn default() -> Self {
        Self {
            version: VERSION,
            history: History::default(),
            rounds: Vec::new(),
            baseline: Baseline::default(),
        }
    }
}

impl State {
    /// The stored state, or a fresh one. A warning says if what was stored could not be used.
    pub(super) fn load(home: &Home) -> Result<(Self, Option<String>), LoopError> {
        let path = &home.state;
        if !path.is_file() {
            return Ok((Self::default(), None));
        }
        let text = read(path)?;
        Ok(match parse(path, &text)? {
            Ok(state) => (state, None),
            // Callers make an empty file to have a name for it.
            Err(_) if text.trim().is_empty() => (Self::default(), None),
            Err(cause) => {
                let copy = home.folder.join("state.corrupt");
                let kept =
                    fs::copy(path, &copy).map(|_| format!("; a copy is in {}", copy.display()));
                let path = path.display();
                let kept = kept.unwrap_or_default();
                (
                    Self::default(),
                    Some(format!(
                        "the state in {path} is corrupt ({cause}), so a fresh loop starts{kept}"
                    )),
                )
            }
        })
    }

    pub(super) fn save(&self, home: &Home) -> Result<(), LoopError> {
        save(&home.state, self, "save the loop's state to")
    }

    pub(super) fn remove(home: &Home) -> Result<(), LoopError> {
        home::remove(&home.state)
    }
}

/// The text of a stored file, also if an editor has added a mark or made it UTF-16.
pub(super) fn read(path: &Path) -> Result<String, LoopError> {
    let is_too_large = path.metadata().is_ok_and(|metadata| metadata.len() > MAX_BYTES);
    let bytes = if is_too_large { Err(io::ErrorKind::FileTooLarge.into()) } else { fs::read(path) };
    Ok(testrig_files::decode(&bytes.map_err(LoopError::file("read", path))?))
}

/// The inner error means that the text is corrupt; the outer, that it is from a later release.
pub(super) fn parse<T: DeserializeOwned>(
    path: &Path,
    text: &str,
) -> Result<serde_json::Result<T>, LoopError> {
    #[derive(Deserialize)]
    struct Versioned {
        version: u64,
    }
    match serde_json::from_str(text) {
        Ok(Versioned { version }) if version > VERSION => {
            Err(LoopError::TooNew { path: path.to_owned(), version })
        }
        _ => Ok(serde_json::from_str(text)),
    }
}

pub(super) fn save(
    path: &Path,
    value: &impl Serialize,
    action: &'static str,
) -> Result<(), LoopError> {
    let json = serde_json::to_vec(value).map_err(io::Error::from);
    json.and_then(|json| home::replace(path, &json)).map_err(LoopError::file(action, path))
}
