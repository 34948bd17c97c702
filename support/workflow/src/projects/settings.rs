//! What all the `testrig.toml` files under a root say, with their paths made to start at the root.

use globset::{GlobBuilder, GlobMatcher};
use testrig_files as files;
use testrig_model::{Location, Problem, ProblemKind};

use super::manifests::{Manifests, sample_folder};
use crate::Config;
use crate::root::SETTINGS_FILE;

const TEST_FOLDERS: &[&str] = &["__tests__", "spec", "test", "tests"];

#[derive(Default)]
pub(super) struct Settings {
    /// Each `testrig.toml` and each `[[project]]` table, with its folder. The root's is first.
    pub(super) configs: Vec<(String, Config)>,
    /// The folders that `[[project]]` tables name.
    pub(super) named: Vec<String>,
    exclusions: Vec<(String, GlobMatcher)>,
}

impl Settings {
    pub(super) fn read(manifests: &mut Manifests<'_>, of_root: Config) -> Result<Self, Problem> {
        let mut settings = Self::default();
        settings.add(manifests, "", of_root)?;
        let paths =
            manifests.tree.files.iter().filter(|path| files::file_name(path) == SETTINGS_FILE);
        let mut folders: Vec<String> = paths.map(|path| files::folder(path).to_owned()).collect();
        folders.sort();
        for folder in folders.iter().filter(|folder| !folder.is_empty()) {
            // A sample's settings are part of the sample.
            let below = settings.below_named(folder);
            let is_out = settings.exclusion_of(folder).is_some()
                || sample_folder(below).is_some()
                || test_folder_around(below).is_some()
                || settings.repository_around(manifests, folder).is_some();
            if !is_out && let Some(config) = Config::in_folder(&manifests.root.join(folder))? {
                settings.add(manifests, folder, config)?;
            }
        }
        Ok(settings)
    }

    fn add(
        &mut self,
        manifests: &mut Manifests<'_>,
        folder: &str,
        mut config: Config,
    ) -> Result<(), Problem> {
        for glob in &config.exclude {
            let own = glob.trim_start_matches("./").trim_end_matches('/');
            let whole = files::join(&globset::escape(folder), own);
            // The glob was checked when it was read.
            if let Ok(compiled) = GlobBuilder::new(&whole).literal_separator(true).build() {
                self.exclusions.push((glob.clone(), compiled.compile_matcher()));
            }
        }
        let tables = std::mem::take(&mut config.projects);
        self.configs.push((folder.to_owned(), config));
        for (path, table) in tables {
            let named = files::relative(manifests.root, files::join(folder, &path));
            let Some(named) = named.filter(|named| manifests.root.join(named).is_dir()) else {
                let message = format!("the [[project]] `{path}` is no folder within the root");
                return Err(Problem::new(ProblemKind::Setup, message)
                    .at(Location::new(files::join(folder, SETTINGS_FILE), None))
                    .with_hint("correct its path, which starts at the folder of testrig.toml"));
            };
            manifests.note_named(&named);
            self.named.push(named.clone());
            self.configs.push((named, table));
        }
        Ok(())
    }

    pub(super) fn has_exclusions(&self) -> bool {
        !self.exclusions.is_empty()
    }

    /// The glob that excludes `path` or a folder above it.
    pub(super) fn exclusion_of(&self, path: &str) -> Option<&str> {
        let excludes = |matcher: &GlobMatcher| {
            files::ancestors(path).any(|own| !own.is_empty() && matcher.is_match(own))
        };
        self.exclusions.iter().find(|(_, matcher)| excludes(matcher)).map(|(glob, _)| glob.as_str())
    }

    /// The part of `folder` that lies below the nearest folder that a table names, or below the root.
    pub(super) fn below_named<'a>(&self, folder: &'a str) -> &'a str {
        let parts = self.named.iter().filter_map(|named| files::within(named, folder));
        parts.min_by_key(|part| part.len()).unwrap_or(folder)
    }

    /// The submodule, or other repository within the root's own, that holds `folder`.
    pub(super) fn repository_around<'a>(
        &self,
        manifests: &Manifests<'_>,
        folder: &'a str,
    ) -> Option<&'a str> {
        let mut below_named =
            files::ancestors(folder).take_while(|own| !self.below_named(own).is_empty());
        let inner = below_named.find(|own| manifests.root.join(own).join(".git").exists())?;
        // In a folder of several clones, each clone is what was meant.
        files::git_folder(&manifests.root.join(files::folder(inner))).map(|_| inner)
    }

    /// The folder of the nearest settings, at or above `folder`, that name a command.
    pub(super) fn command_around(&self, folder: &str) -> Option<&str> {
        // A table without a command asks for the folder's projects to be detected.
        let deciding = self
            .configs
            .iter()
            .filter(|(own, config)| config.test_cmd.is_some() || self.named.contains(own));
        let around = deciding.filter(|(own, _)| files::within(own, folder).is_some());
        let (own, config) =
            around.max_by_key(|(own, config)| (own.len(), config.test_cmd.is_some()))?;
        config.test_cmd.as_ref().map(|_| own.as_str())
    }

    /// The time limit of the nearest settings that have one.
    pub(super) fn timeout(&self, folder: &str) -> Option<std::time::Duration> {
        let around = self.configs.iter().filter(|(own, config)| {
            config.timeout.is_some() && files::within(own, folder).is_some()
        });
        around.max_by_key(|(own, _)| own.len())?.1.timeout
    }
}

/// The outermost folder of tests that `folder` lies in. Such a folder does not lie in itself.
pub(super) fn test_folder_around(folder: &str) -> Option<&str> {
    let is_for_tests = |above: &&str| {
        TEST_FOLDERS.iter().any(|name| name.eq_ignore_ascii_case(files::file_name(above)))
    };
    files::ancestors(folder).skip(1).filter(is_for_tests).last()
}
