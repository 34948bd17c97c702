//! The records of some projects and of all that they refer to, and what follows from them together:
//! which are stale through a reference, and which a changed file can reach.
//!
//! It also makes up for MSBuild's blind spot. MSBuild compiles or copies only when an input is newer
//! than its output, so it overlooks a file that was *put back*: replaced by one with an older time,
//! as `mv` and `cp -p` do. Removing the output makes it do that step again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::record::Record;
use super::stamps::{Stamp, Stamps};
use crate::description::Description;

#[derive(Debug, Default)]
pub(super) struct Graph {
    pub(super) records: BTreeMap<PathBuf, Record>,
}

impl Graph {
    /// The projects, and those that they refer to at any depth.
    pub(super) fn closure<'a>(
        &'a self,
        projects: impl IntoIterator<Item = &'a Path>,
    ) -> BTreeSet<&'a Path> {
        let mut waiting = Vec::from_iter(projects);
        let mut seen = BTreeSet::new();
        while let Some(project) = waiting.pop() {
            if seen.insert(project)
                && let Some(record) = self.records.get(project)
            {
                waiting.extend(record.references.keys().map(PathBuf::as_path));
            }
        }
        seen
    }

    pub(super) fn descriptions(&self) -> impl Iterator<Item = &Description> {
        self.records.values().flat_map(|record| &record.descriptions).map(|shared| &**shared)
    }

    /// Says of a path whether the build of one of the projects wrote it.
    pub(super) fn generated(&self) -> impl Fn(&Path) -> bool + use<> {
        let folders = self.records.values().flat_map(|record| &record.stamps.generated);
        let folders: BTreeSet<PathBuf> = folders.cloned().collect();
        move |path| path.ancestors().any(|above| folders.contains(above))
    }

    /// Adds to `stale` each project that refers to a stale one, or to one that was built anew.
    pub(super) fn spread(&self, stale: &mut BTreeMap<PathBuf, String>, base: &Path) {
        // Each round reaches at least one reference further.
        loop {
            let known = stale.len();
            for (project, record) in &self.records {
                for (other, fingerprint) in &record.references {
                    if stale.contains_key(other) || !self.is_built_as(other, fingerprint) {
                        let reason = format!("it refers to {}", testrig_files::shown(other, base));
                        stale.entry(project.clone()).or_insert(reason);
                        break;
                    }
                }
            }
            if stale.len() == known {
                return;
            }
        }
    }

    fn is_built_as(&self, project: &Path, fingerprint: &str) -> bool {
        let Some(record) = self.records.get(project) else { return false };
        record.fingerprint == fingerprint && !record.descriptions.is_empty()
    }

    /// The project's fingerprint. A new record gets it here, after those that it refers to have theirs.
    pub(super) fn fingerprint(
        &mut self,
        project: &Path,
        is_generated: &impl Fn(&Path) -> bool,
    ) -> String {
        // Meanwhile the record is out of the graph, which also ends a circle of references.
        let Some(mut record) = self.records.remove(project) else { return String::new() };
        if record.fingerprint.is_empty() {
            for (other, fingerprint) in &mut record.references {
                *fingerprint = self.fingerprint(other, is_generated);
            }
            record.set_fingerprint(is_generated);
        }
        let fingerprint = record.fingerprint.clone();
        self.records.insert(project.into(), record);
        fingerprint
    }

    /// Removes the outputs that would keep MSBuild from seeing a change. `now` has the renewed
    /// stamps of the projects that are about to be built.
    pub(super) fn expose_changes(&self, now: &BTreeMap<&Path, &Stamps>) {
        let is_generated = self.generated();
        let mut outdated = Vec::new();
        let mut may_have_old_copies = false;
        for (&project, &now) in now {
            let Some(record) = self.records.get(project) else { continue };
            let mut overlooked = record.overlooked(now);
            overlooked.retain(|file| !is_generated(file));
            for built in &record.descriptions {
                may_have_old_copies |= built.inputs.iter().any(|file| overlooked.contains(file));
                let Some(assembly) = built.path("IntermediateAssembly") else { continue };
                let Some(compiled) = now.get(&assembly) else { continue };
                // An editor's own build may have compiled the change already.
                let is_new = record.stamps.get(&assembly) != Some(compiled);
                let is_compiled = |file: &PathBuf| {
                    is_new && now.get(file).is_some_and(|stamp| stamp.changed < compiled.modified)
                };
                if !overlooked.iter().all(is_compiled) {
                    outdated.push(assembly);
                }
            }
        }
        // A copy may have any name, and may lie beside any project that refers to its own.
        if may_have_old_copies {
            let rebuilt = self.descriptions().filter(|built| now.contains_key(built.project()));
            outdated.extend(rebuilt.flat_map(|built| built.outputs.clone()));
        }
        outdated.retain(|file| is_generated(file));
        remove(&outdated);
    }

    /// Whether a change to these files can reach the project.
    pub(super) fn is_affected(&self, project: &Path, changed: &[PathBuf]) -> bool {
        let is_reached = |project: &Path| match self.records.get(project) {
            Some(record) if record.findings.doubt.is_none() => {
                changed.iter().any(|file| record.stamps.covers(file))
            }
            // Its build may read anything.
            _ => !changed.is_empty(),
        };
        self.closure([project]).into_iter().any(is_reached)
    }

    /// Whether some project's build reads the file. Any test may read one that none claims. A
    /// folder, such as a submodule, may hold anything.
    pub(super) fn claims(&self, file: &Path) -> bool {
        !file.is_dir() && self.records.values().any(|record| record.stamps.covers(file))
    }
}

/// The outputs of a build that MSBuild took for current, although a file was put back after they
/// were written. This is for a build that nothing is remembered of: only the files' times can tell.
pub(super) fn outdated_outputs(built: &Description) -> Vec<PathBuf> {
    let generated = built.generated_folders();
    let is_generated = |file: &Path| generated.iter().any(|folder| file.starts_with(folder));
    let is_put_back = |input: &Path, output: &Path| {
        if is_generated(input) {
            return false;
        }
        let (Some(input), Some(output)) = (Stamp::of(input), Stamp::of(output)) else {
            return false;
        };
        // A copy has the time of its source, so only its last change says when it was made.
        input.modified <= output.modified && input.changed > output.changed
    };
    let mut outdated = Vec::new();
    if let Some(assembly) = built.path("IntermediateAssembly")
        && built.sources.iter().chain(&built.inputs).any(|file| is_put_back(file, &assembly))
    {
        outdated.push(assembly);
    }
    let outputs: BTreeMap<_, _> =
        built.outputs.iter().map(|file| (file.file_name(), file)).collect();
    for input in &built.inputs {
        if let Some(copy) = outputs.get(&input.file_name())
            && is_put_back(input, copy)
        {
            outdated.push(copy.to_path_buf());
        }
    }
    outdated.retain(|file| is_generated(file));
    outdated
}

/// What cannot be removed is at worst left to MSBuild's own judgement.
pub(super) fn remove(outputs: &[PathBuf]) {
    for file in outputs {
        if let Err(error) = std::fs::remove_file(file) {
            tracing::debug!(file = %file.display(), %error, "cannot remove an outdated output");
        }
    }
}
