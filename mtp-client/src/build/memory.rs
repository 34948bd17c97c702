//! What is remembered of a root's last build, and what has changed since.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Description;
use super::reach::Reach;
use super::stamps::{Change, Stamp, Stamps};
use crate::names::shown;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    pub(super) variables: BTreeMap<String, String>,
    pub(super) shared: Stamps,
    pub(super) records: Vec<Record>,
    /// The projects whose records are all there is to know of them.
    pub(super) complete: BTreeSet<PathBuf>,
}

/// One project and framework, as it was when it last built.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) description: Arc<Description>,
    pub(super) stamps: Stamps,
    /// Why it must always be built.
    pub(super) doubt: Option<String>,
}

impl Record {
    pub(super) fn of(description: Description) -> Self {
        let Reach { mut stamps, doubt, .. } = Reach::of(&description);
        let Description { sources, resources, inputs, copied, outputs, .. } = &description;
        stamps.add(
            [sources, resources, inputs, copied, outputs, &description.restore_files()]
                .into_iter()
                .flatten(),
        );
        stamps.add(
            ["TargetPath", "RunSettingsFilePath"].into_iter().filter_map(|it| description.path(it)),
        );
        let stamps = stamps.renewed();
        let doubt =
            doubt.or(stamps.is_too_large().then(|| "it has too many files to follow".into()));
        Self { description: description.into(), stamps, doubt }
    }

    pub(super) fn fingerprint(&self) -> String {
        blake3::hash(&serde_json::to_vec(&self.stamps.files).unwrap_or_default())
            .to_hex()
            .to_string()
    }
}

impl Memory {
    /// Says of a path whether a build wrote it.
    pub(super) fn generated(&self) -> impl Fn(&Path) -> bool + use<> {
        let folders: BTreeSet<PathBuf> =
            self.records.iter().flat_map(|it| it.description.generated_folders()).collect();
        move |path| path.ancestors().any(|it| folders.contains(it))
    }

    /// Why every project must be built, if something that they all depend on has changed.
    pub(super) fn outdated_by(
        &self,
        variables: &BTreeMap<String, String>,
        shared: &Stamps,
        base: &Path,
    ) -> Option<String> {
        let mut names = variables.keys().chain(self.variables.keys());
        let variable = names.find(|name| variables.get(*name) != self.variables.get(*name));
        let file = self.shared.changes(shared).first().map(|change| words(*change, base));
        file.or(variable.map(|name| format!("the variable {name} changed")))
    }

    /// The projects that must be built, each with the reason. `now` has each record's stamps renewed.
    pub(super) fn stale(
        &self,
        listed: &[PathBuf],
        now: &[Stamps],
        base: &Path,
    ) -> BTreeMap<PathBuf, String> {
        let unknown = listed.iter().filter(|it| !self.complete.contains(*it));
        let mut stale: BTreeMap<_, _> = unknown
            .map(|it| (it.clone(), "no whole build of it is remembered".to_owned()))
            .collect();
        for (record, now) in self.records.iter().zip(now) {
            let reason = record.stamps.changes(now).first().map(|change| words(*change, base));
            stale.extend(
                reason
                    .or(record.doubt.clone())
                    .map(|it| (record.description.project().to_owned(), it)),
            );
        }
        loop {
            let mut fresh = self
                .records
                .iter()
                .map(|it| &it.description)
                .filter(|it| !stale.contains_key(it.project()));
            let is_unsure =
                |other: &&PathBuf| stale.contains_key(*other) || self.of(other).next().is_none();
            let Some((project, other)) =
                fresh.find_map(|it| Some((it.project(), it.references.iter().find(is_unsure)?)))
            else {
                return stale;
            };
            stale.insert(project.into(), format!("it refers to {}", shown(other, base)));
        }
    }

    /// MSBuild only sees an input that is newer than its output, so it misses a file that was put
    /// back from a copy, or saved while the compiler ran. Removing the outputs makes it look.
    pub(super) fn expose(&self, now: &[Stamps], is_stale: impl Fn(&Path) -> bool) {
        let (is_generated, mut doomed) = (self.generated(), Vec::new());
        let written = |file: &Path| Stamp::of(file).map(|it| it.1);
        let mut may_have_old_copies = false;
        for (Record { description, stamps, .. }, now) in self.records.iter().zip(now) {
            let changes = stamps.changes(now);
            let built_at = description.outputs.iter().filter_map(|it| written(it)).max();
            let is_hidden = |file: &&Path| written(file).is_some_and(|it| Some(it) <= built_at);
            for file in
                changes.iter().map(|it| it.0).filter(|it| !is_generated(it)).filter(is_hidden)
            {
                doomed.extend(description.path("IntermediateAssembly"));
                let is_in = |list: &[PathBuf]| list.iter().any(|it| it == file);
                may_have_old_copies |= is_in(&description.resources)
                    || is_in(&description.inputs)
                    || is_in(&description.copied);
            }
        }
        // A copy may have any name, and may lie beside any project that refers to its own.
        let stale =
            self.records.iter().map(|it| &it.description).filter(|it| is_stale(it.project()));
        doomed.extend(stale.filter(|_| may_have_old_copies).flat_map(|it| it.outputs.clone()));
        // What cannot be removed is at worst left to MSBuild's own judgement.
        doomed.iter().filter(|it| is_generated(it)).for_each(|it| drop(std::fs::remove_file(it)));
    }

    pub(super) fn of<'a>(&'a self, project: &Path) -> impl Iterator<Item = &'a Record> {
        self.records.iter().filter(move |it| it.description.project() == project)
    }
}

fn words((file, change): (&Path, Change), base: &Path) -> String {
    let verb = match change {
        Change::Added => "was added",
        Change::Edited => "changed",
        Change::Removed => "was removed",
    };
    format!("{} {verb}", shown(file, base))
}
