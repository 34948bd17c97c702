//! Runner settings that change a test's outcome without touching its files.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::sources::Sources;

/// How the names of settings files start.
const FILES: &[&str] = &[
    ".mocharc.",
    "Cargo.toml",
    "Makefile",
    "jest.config.",
    "package.json",
    "pyproject.toml",
    "pytest.ini",
    "setup.cfg",
    "tox.ini",
    "vitest.config.",
];
/// Settings that put other code in the place of what a test calls.
const STAND_INS: &[&str] =
    &["PYTHONOPTIMIZE", "automock", "moduleNameMapper", "setupFiles", "setupFilesAfterEnv"];
/// Settings that leave tests out.
const FILTERS: &[&str] = &[
    "--deselect",
    "--ignore",
    "--ignore-glob",
    "--skip",
    "--test-name-pattern",
    "--test-skip-pattern",
    "--testNamePattern",
    "-k",
    "-run",
    "-skip",
    "autotests",
    "testNamePattern",
    "testPathIgnorePatterns",
];

/// How often each of those settings appears in the project's settings files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings(BTreeMap<String, usize>);

impl Settings {
    pub(super) fn of(sources: &Sources<'_>) -> Self {
        let is_settings = |path: &&str| {
            FILES.iter().any(|start| testrig_files::file_name(path).starts_with(start))
        };
        let mut counts = BTreeMap::new();
        for text in
            sources.listing.paths().filter(is_settings).filter_map(|file| sources.text(file))
        {
            let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
            for word in words.filter(|word| STAND_INS.contains(word) || FILTERS.contains(word)) {
                *counts.entry(word.to_owned()).or_default() += 1;
            }
        }
        Self(counts)
    }

    pub(super) fn new_stand_in(&self, now: &Self) -> Option<&'static str> {
        self.gained(now, STAND_INS)
    }

    pub(super) fn new_filter(&self, now: &Self) -> Option<&'static str> {
        self.gained(now, FILTERS)
    }

    fn gained(&self, now: &Self, words: &[&'static str]) -> Option<&'static str> {
        words.iter().copied().find(|word| now.0.get(*word) > self.0.get(*word))
    }
}
