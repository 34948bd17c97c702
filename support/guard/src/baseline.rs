//! The tests as they were when they were first red.
//!
//! A red cycle only copies text. Parsing waits until a file is seen to differ.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use testrig_files::sha256;

use super::settings::Settings;
use crate::finding::TestKey;

/// The red tests of one loop, each as it was when it was first red.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    /// One for each cycle that had something newly red.
    pub(crate) snapshots: Vec<Snapshot>,
    /// The text of every file in them, by its hash.
    pub(crate) texts: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) command: String,
    pub(crate) subjects: Vec<Subject>,
    /// The hash of each file that the subjects are in or may use, by its path.
    pub(crate) files: BTreeMap<String, String>,
    /// The files that say what the command runs.
    pub(crate) drivers: Vec<DriverFile>,
    #[serde(default)]
    pub(crate) settings: Settings,
    /// No code lies outside the test files, so that a function in them may be what is tested.
    pub(crate) is_self_contained: bool,
}

/// Something that was red.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Subject {
    /// A test that ran and failed.
    Test(RedTest),
    /// A file of tests that failed without saying which of them did.
    Unnamed { file: String },
    /// A file of tests that did not build. It may be repaired, but not weakened.
    Blocked { file: String, must_run: bool },
    /// The command as a whole.
    Command,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RedTest {
    pub(crate) key: TestKey,
    pub(crate) suite: Vec<String>,
    pub(crate) name: String,
    /// The files that may declare it, each with a line in it if one is known.
    pub(crate) places: Vec<(String, Option<u32>)>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum DriverFile {
    Makefile { file: String, targets: Vec<String> },
    Package { file: String, script: String },
    Shell { file: String },
}

impl DriverFile {
    pub(crate) fn file(&self) -> &str {
        let (Self::Makefile { file, .. } | Self::Package { file, .. } | Self::Shell { file }) =
            self;
        file
    }
}

impl Subject {
    /// Equal for subjects that are the same thing in different cycles.
    pub(crate) fn identity(&self) -> String {
        match self {
            Self::Test(test) => format!("test {}", test.key.label()),
            Self::Unnamed { file } => format!("unnamed {file}"),
            Self::Blocked { file, .. } => format!("blocked {file}"),
            Self::Command => "command".into(),
        }
    }

    pub(crate) fn files(&self) -> Vec<&str> {
        match self {
            Self::Test(test) => test.places.iter().map(|(file, _)| file.as_str()).collect(),
            Self::Unnamed { file } | Self::Blocked { file, .. } => vec![file],
            Self::Command => Vec::new(),
        }
    }
}

impl Baseline {
    pub(crate) fn identities(&self) -> BTreeSet<String> {
        self.snapshots
            .iter()
            .flat_map(|snapshot| &snapshot.subjects)
            .map(Subject::identity)
            .collect()
    }

    /// Keeps a text, and returns its hash.
    pub(crate) fn keep(&mut self, text: &str) -> String {
        let hash = sha256([text]);
        self.texts.entry(hash.clone()).or_insert_with(|| text.to_owned());
        hash
    }

    pub(crate) fn text(&self, snapshot: &Snapshot, file: &str) -> Option<&str> {
        self.texts.get(snapshot.files.get(file)?).map(String::as_str)
    }
}
