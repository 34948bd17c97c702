//! `testrig.toml`.

use std::io;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};
use testrig_files::read_text;
use testrig_model::{Location, Problem, ProblemKind};

pub(crate) const FILE_NAME: &str = "testrig.toml";

/// A project's settings. Each has a flag of the same name, which wins over it.
///
/// ```toml
/// test-cmd = "pytest -x"    # or ["pytest", "-x"], which no shell reads
/// results = ["build/reports/*.xml"]
/// timeout = 300
/// max-cycles = 10
/// stuck-threshold = 3
/// tail-lines = 100
/// ```
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct Config {
    /// The command line that runs the tests.
    #[serde(deserialize_with = "command_line")]
    pub test_cmd: Option<String>,
    /// Globs for the reports that the command writes.
    #[serde(deserialize_with = "globs")]
    pub results: Vec<String>,
    /// The time limit for the command.
    #[serde(deserialize_with = "seconds")]
    pub timeout: Option<Duration>,
    /// The number of red cycles at which a loop stops.
    pub max_cycles: Option<NonZeroU32>,
    /// How many equal failures in a row mean that a loop is stuck.
    pub stuck_threshold: Option<NonZeroU32>,
    /// How many of the last lines of output a cycle shows.
    pub tail_lines: Option<usize>,
}

/// A `testrig.toml` that cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {cause}", file.display(), line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct ConfigError {
    file: PathBuf,
    line: Option<u32>,
    cause: String,
}

impl Config {
    /// Reads `testrig.toml` in `project`. Without that file, nothing is set.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, is not TOML, or has an unknown key or a value out of range.
    pub fn load(project: &Path) -> Result<Self, ConfigError> {
        let file = project.join(FILE_NAME);
        let text = match read_text(&file) {
            Ok(text) => text,
            Err(error) => {
                return match error.kind() {
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory => Ok(Self::default()),
                    _ => Err(ConfigError { file, line: None, cause: error.to_string() }),
                };
            }
        };
        toml::from_str(&text).map_err(|error| {
            let before = error.span().and_then(|span| text.get(..span.start));
            let line = before.map(|before| before.matches('\n').count() as u32 + 1);
            ConfigError { file, line, cause: error.message().to_owned() }
        })
    }
}

impl From<ConfigError> for Problem {
    fn from(error: ConfigError) -> Self {
        Self::new(ProblemKind::Setup, error.to_string())
            .at(Location::new(FILE_NAME, error.line))
            .with_hint("correct or remove that setting")
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or an array of strings")]
enum OneOrMany {
    One(String),
    Many(Vec<String>),
}

fn command_line<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    let line = match OneOrMany::deserialize(from)? {
        OneOrMany::One(line) => line,
        OneOrMany::Many(words) => shell_words::join(words),
    };
    Ok(Some(line).filter(|line| !line.trim().is_empty()))
}

fn globs<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Ok(match OneOrMany::deserialize(from)? {
        OneOrMany::One(glob) => vec![glob],
        OneOrMany::Many(globs) => globs,
    })
}

fn seconds<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    match Duration::try_from_secs_f64(f64::deserialize(from)?) {
        Ok(limit) if !limit.is_zero() => Ok(Some(limit)),
        _ => Err(de::Error::custom("expected a number of seconds above 0")),
    }
}
