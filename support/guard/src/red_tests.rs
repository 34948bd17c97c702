//! The tests as they were when they were first red.
//!
//! [`RedTests`] is a list of snapshots. A *snapshot* is what one cycle found newly red, its
//! *subjects*, with a copy of each file that they are in or may use.
//!
//! A red cycle only copies text. Parsing waits until a file is seen to differ. All of this is a
//! stored format: a new field needs a default.

use std::collections::{BTreeMap, HashSet};
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use testrig_files::{Content, FileTree};

use crate::conventions::PLACEHOLDER_SIGNS;
use crate::finding::TestKey;
use crate::settings::Settings;

/// The red tests of one loop, each as it was when it was first red.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct RedTests {
    /// One for each cycle that had something newly red.
    pub(crate) snapshots: Vec<Snapshot>,
    /// The text of the files in them, by its hash. Past a limit, only the hash is kept.
    pub(crate) texts: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub(crate) command: String,
    pub(crate) subjects: Vec<Subject>,
    /// The hash of each file that the subjects are in or may use, by its path.
    pub(crate) files: BTreeMap<String, String>,
    /// The files that say what the command runs.
    #[serde(rename = "drivers")]
    pub(crate) scripts: Vec<ScriptFile>,
    /// Version 1 of the state has none. See [`Inspection::upgrade`](crate::Inspection::upgrade).
    #[serde(default)]
    pub(crate) runner_settings: Option<Settings>,
    /// When it was taken, if the failure named no test and there were too many files to keep.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) partial_since: Option<SystemTime>,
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
    Blocked {
        file: String,
        /// The command selects its tests, so once it builds they must give results.
        must_run: bool,
        /// The lines of the errors that were in this very file.
        #[serde(default)]
        error_lines: Vec<u32>,
        /// The words of those errors.
        #[serde(default)]
        missing: Vec<String>,
    },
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
    /// The words of the errors in which its runner said that something is missing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) missing: Vec<String>,
}

/// A file through which the command reaches the tests, with the part of it that is run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum ScriptFile {
    Makefile { file: String, targets: Vec<String> },
    Package { file: String, script: String },
    Shell { file: String },
}

impl ScriptFile {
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
            Self::Test(test) => Self::identity_of_test(&test.key),
            Self::Unnamed { file } => format!("unnamed {file}"),
            Self::Blocked { file, .. } => format!("blocked {file}"),
            Self::Command => "command".into(),
        }
    }

    pub(crate) fn identity_of_test(key: &TestKey) -> String {
        format!("test {}", key.label())
    }
    pub(crate) fn files(&self) -> Vec<&str> {
        match self {
            Self::Test(test) => test.places.iter().map(|(file, _)| file.as_str()).collect(),
            Self::Unnamed { file } | Self::Blocked { file, .. } => vec![file],
            Self::Command => Vec::new(),
        }
    }
}

impl RedTest {
    /// Whether it is a result of a test that is declared under this title, or is made from it.
    pub(crate) fn is_made_from(&self, title: &str) -> bool {
        let start = title.split(PLACEHOLDER_SIGNS).next().unwrap_or_default();
        self.name == title
            || self.suite.iter().any(|group| group == title)
            || (start.len() < title.len() && self.name.starts_with(start))
    }
}

impl Snapshot {
    /// What a [`Change`](crate::Change) to this subject calls it.
    pub(crate) fn name_of<'a>(&'a self, subject: &'a Subject) -> &'a str {
        match subject {
            Subject::Test(test) => &test.key.id,
            Subject::Unnamed { file } | Subject::Blocked { file, .. } => file,
            Subject::Command => &self.command,
        }
    }
}

impl RedTests {
    /// Whether nothing has been red.
    pub fn is_empty(&self) -> bool {
        self.snapshots.is_empty()
    }

    /// Adds those of another loop.
    pub fn append(&mut self, other: Self) {
        self.snapshots.extend(other.snapshots);
        self.texts.extend(other.texts);
    }

    /// Stops guarding the tests with these names, as [`Change::test`](crate::Change::test) has
    /// them.
    pub fn forget(&mut self, names: &HashSet<&str>) {
        for snapshot in &mut self.snapshots {
            let mut subjects = std::mem::take(&mut snapshot.subjects);
            subjects.retain(|subject| !names.contains(snapshot.name_of(subject)));
            snapshot.subjects = subjects;
        }
        self.snapshots.retain(|snapshot| !snapshot.subjects.is_empty());
    }

    pub(crate) fn tree<'a>(&'a self, snapshot: &'a Snapshot) -> SnapshotTree<'a> {
        SnapshotTree { files: &snapshot.files, texts: &self.texts }
    }
}

/// The files of one snapshot.
pub(crate) struct SnapshotTree<'a> {
    files: &'a BTreeMap<String, String>,
    texts: &'a BTreeMap<String, String>,
}

impl FileTree for SnapshotTree<'_> {
    fn paths(&self) -> Vec<&str> {
        self.files.keys().map(String::as_str).collect()
    }

    fn content(&self, path: &str) -> Option<Content> {
        let hash = self.files.get(path)?;
        Some(match self.texts.get(hash) {
            Some(text) => Content::Bytes(text.clone().into_bytes()),
            None => Content::Hash(hash.clone()),
        })
    }
}
