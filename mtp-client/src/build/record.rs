//! What is remembered of one project's last build, whichever solution or project asked for it.
//!
//! A record holds what the build gave (MSBuild's descriptions) and all that it came from: files,
//! environment and other projects. While those stay the same, the descriptions stand in for a build.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::environment::BuildEnvironment;
use super::scan::{Findings, Scanner};
use super::stamps::{Stamp, Stamps};
use crate::cache::digest;
use crate::description::Description;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Record {
    /// One for each framework that was built. There are none if MSBuild passed the project over.
    pub(super) descriptions: Vec<Arc<Description>>,
    pub(super) stamps: Stamps,
    pub(super) findings: Findings,
    #[serde(rename = "surroundings")]
    pub(super) environment: BuildEnvironment,
    /// The root that it was built through, if another one may build it in another way.
    pub(super) only_for: Option<String>,
    /// The fingerprint that each project which it refers to had at this build. A project with
    /// several frameworks may since have been built anew for one that this project does not use.
    pub(super) references: BTreeMap<PathBuf, String>,
    /// Differs whenever a file or a project that it was built from does. Empty in a new record.
    pub(super) fingerprint: String,
}

impl Record {
    /// Stamps the project's files as they are now. The caller fills in what needs other records.
    pub(super) fn new(
        project: &Path,
        mut descriptions: Vec<Arc<Description>>,
        environment: &BuildEnvironment,
    ) -> Self {
        descriptions.sort_by(|one, other| one.framework().cmp(other.framework()));
        let mut stamps = Stamps::default();
        let mut findings = Findings::default();
        let mut references = BTreeMap::new();
        stamps.add(project);
        for description in &descriptions {
            Scanner::scan(description, &mut stamps, &mut findings);
            findings.restore_inputs.extend(description.restore_files());
            let Description { sources, inputs, outputs, .. } = &**description;
            for file in sources.iter().chain(inputs).chain(outputs) {
                stamps.add(file);
            }
            let named = ["TargetPath", "RunSettingsFilePath", "VSTestSetting"];
            for file in named.iter().filter_map(|name| description.path(name)) {
                stamps.add(file);
            }
            for other in &description.references {
                references.insert(other.clone(), String::new());
            }
        }
        for file in &findings.restore_inputs {
            stamps.add(file);
        }
        let stamps = stamps.renewed();
        if stamps.is_too_large() {
            findings.doubt = Some("it has too many files to follow".into());
        }
        Self {
            descriptions,
            stamps,
            findings,
            environment: environment.clone(),
            only_for: None,
            references,
            fingerprint: String::new(),
        }
    }

    /// Sets the fingerprint, once `references` is filled in. The build's own files are no part of
    /// it, so that it stays the same when a project is built again to no effect.
    pub(super) fn set_fingerprint(&mut self, is_generated: impl Fn(&Path) -> bool) {
        let files = self.stamps.files.iter();
        let sources: Vec<_> = files.filter(|(file, _)| !is_generated(file.as_ref())).collect();
        self.fingerprint = digest(format!("{sources:?} {:?}", self.references));
    }

    /// Differs whenever a listing of the project's tests may, as far as the build shows.
    pub(super) fn listing_key(&self) -> String {
        let content = serde_json::to_vec(&(&self.stamps.files, &self.environment));
        // Maps with text for keys always have a form in JSON.
        digest(content.unwrap_or_default())
    }

    /// Whether every framework of the project was built, or the one that is `wanted`.
    pub(super) fn is_whole(&self, wanted: Option<&str>) -> bool {
        let Some(first) = self.descriptions.first() else { return true };
        let is_wanted = |name: &&str| wanted.is_none_or(|only| only.eq_ignore_ascii_case(name));
        first.list("TargetFrameworks").filter(is_wanted).all(|name| self.has_framework(name))
    }

    pub(super) fn has_framework(&self, name: &str) -> bool {
        self.descriptions.iter().any(|description| description.framework() == name)
    }

    pub(super) fn needs_restore(&self, now: &Stamps, environment: &BuildEnvironment) -> bool {
        let Findings { restore_inputs, properties_read, hides_imports, .. } = &self.findings;
        let mut package_folders =
            self.descriptions.iter().filter_map(|built| built.path("NuGetPackageRoot"));
        *hides_imports
            || restore_inputs.iter().any(|file| self.stamps.get(file) != now.get(file))
            || self.environment.needs_restore(environment, |name| properties_read.contains(name))
            || package_folders.any(|folder| !folder.exists())
    }

    /// The changed files that MSBuild would overlook. It sees only an input that is newer than its
    /// output, so it misses one that was put back from a copy, or saved while the compiler ran.
    pub(super) fn overlooked(&self, now: &Stamps) -> BTreeSet<PathBuf> {
        let outputs = self.descriptions.iter().flat_map(|built| &built.outputs);
        let last_output =
            outputs.filter_map(|file| now.get(file)).map(|stamp| stamp.modified).max();
        let is_older = |stamp: Stamp| Some(stamp.modified) <= last_output;
        let changed = self.stamps.changes(now).into_iter().map(|(file, _)| file);
        changed.filter(|file| now.get(file).is_some_and(is_older)).collect()
    }
}
