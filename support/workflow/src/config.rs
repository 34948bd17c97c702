//! Reads `testrig.toml` into a [`Config`]. A mistake in it is an error with its line.

use std::io;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Deserializer, de};
use testrig_files as files;
use testrig_model::{Location, Problem, ProblemKind};

use crate::root::{SETTINGS_FILE as FILE_NAME, upwards};

/// A project's settings. A flag of the same name wins over a setting.
///
/// ```toml
/// test-cmd = "pytest -x"    # or ["pytest", "-x"], which no shell reads
/// results = ["build/reports/*.xml"]
/// timeout = 300
/// max-cycles = 10
/// stuck-threshold = 3
/// tail-lines = 100
/// exclude = ["legacy/**"]
///
/// [[project]]
/// path = "services/orders"
/// test-cmd = "./check.sh"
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
    /// Globs for the folders and manifests of projects that are not to run.
    #[serde(deserialize_with = "exclusions")]
    pub exclude: Vec<String>,
    /// The `[[project]]` tables, each with its `path`.
    #[serde(rename = "project", deserialize_with = "tables")]
    pub(crate) projects: Vec<(String, Config)>,
}

/// A `[[project]]` table. serde cannot both flatten a struct and refuse unknown keys.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
struct Table {
    path: String,
    #[serde(default, deserialize_with = "command_line")]
    test_cmd: Option<String>,
    #[serde(default, deserialize_with = "globs")]
    results: Vec<String>,
    #[serde(default, deserialize_with = "seconds")]
    timeout: Option<Duration>,
    max_cycles: Option<NonZeroU32>,
    stuck_threshold: Option<NonZeroU32>,
    tail_lines: Option<usize>,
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
    /// The settings of the project in this folder: its `testrig.toml`, or else the `[[project]]`
    /// table that one further up has for it. Without either, nothing is set.
    ///
    /// # Errors
    ///
    /// If a file cannot be read, is not TOML, or has an unknown key or a value out of range.
    pub fn load(project: &Path) -> Result<Self, ConfigError> {
        if let Some(own) = Self::in_folder(project)? {
            return Ok(own);
        }
        let project = files::canonical(project).unwrap_or_else(|_| project.to_owned());
        for above in upwards(&project).skip(1) {
            let tables = Self::in_folder(above)?.into_iter().flat_map(|config| config.projects);
            let mut own = tables.filter(|(path, _)| files::tidy(&above.join(path)) == project);
            if let Some((_, config)) = own.next() {
                return Ok(config);
            }
        }
        Ok(Self::default())
    }

    /// The nearest `testrig.toml` at or above a real path, with its folder.
    pub(crate) fn nearest(path: &Path) -> Result<Option<(&Path, Self)>, ConfigError> {
        for folder in upwards(path) {
            if let Some(config) = Self::in_folder(folder)? {
                return Ok(Some((folder, config)));
            }
        }
        Ok(None)
    }

    pub(crate) fn in_folder(folder: &Path) -> Result<Option<Self>, ConfigError> {
        let file = folder.join(FILE_NAME);
        let text = match files::read_text(&file) {
            Ok(text) => text,
            Err(error)
                if matches!(
                    error.kind(),
                    io::ErrorKind::NotFound | io::ErrorKind::NotADirectory
                ) =>
            {
                return Ok(None);
            }
            Err(error) => return Err(ConfigError { file, line: None, cause: error.to_string() }),
        };
        tracing::debug!(file = %file.display(), "reading settings");
        toml::from_str(&text).map(Some).map_err(|error| {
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

fn exclusions<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let globs = globs(from)?;
    for glob in &globs {
        globset::Glob::new(glob).map_err(de::Error::custom)?;
    }
    Ok(globs)
}

fn tables<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(String, Config)>, D::Error> {
    let as_config = |table: Table| {
        let config = Config {
            test_cmd: table.test_cmd,
            results: table.results,
            timeout: table.timeout,
            max_cycles: table.max_cycles,
            stuck_threshold: table.stuck_threshold,
            tail_lines: table.tail_lines,
            ..Config::default()
        };
        (table.path, config)
    };
    Ok(Vec::<Table>::deserialize(from)?.into_iter().map(as_config).collect())
}

fn seconds<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Duration>, D::Error> {
    match Duration::try_from_secs_f64(f64::deserialize(from)?) {
        Ok(limit) if !limit.is_zero() => Ok(Some(limit)),
        _ => Err(de::Error::custom("expected a number of seconds above 0")),
    }
}
