//! What the builds of all roots gave, and what can be asked of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::graph::Graph;
use crate::module::Module;
use crate::solution::folder_of;

#[derive(Debug, Default)]
pub(crate) struct Built {
    pub(crate) modules: Vec<Module>,
    /// The projects that lack a module for some framework, or for all.
    pub(crate) unbuilt: Vec<PathBuf>,
    /// Why each project that was not up to date was built.
    pub(super) reasons: BTreeMap<PathBuf, String>,
    pub(super) graph: Graph,
}

impl Built {
    /// Whether this call built the project, and why.
    pub(crate) fn reason(&self, project: &Path) -> &str {
        self.reasons.get(project).map_or("none: it is up to date", String::as_str)
    }

    /// The folders of the projects, and the files outside them that people write and builds read.
    pub(crate) fn inputs(&self) -> Vec<PathBuf> {
        let is_generated = self.graph.generated();
        let mut inputs = BTreeSet::new();
        inputs.extend(self.unbuilt.iter().map(|project| folder_of(project).to_owned()));
        for (project, record) in &self.graph.records {
            inputs.extend(record.stamps.globs.iter().map(|glob| glob.folder.clone()));
            for (file, stamp) in &record.stamps.files {
                let file = Path::new(file);
                let is_outside = stamp.is_some() && !file.starts_with(folder_of(project));
                if is_outside && !is_generated(file) && file.is_file() {
                    inputs.insert(file.into());
                }
            }
        }
        inputs.into_iter().collect()
    }

    /// Whether a change to these files can reach the module, by the project graph.
    pub(crate) fn is_affected(&self, module: &Module, changed: &[PathBuf]) -> bool {
        self.graph.is_affected(module.description.project(), changed)
    }

    /// The first of these files that no project claims, and so any test may read.
    pub(crate) fn unclaimed<'a>(&self, changed: &'a [PathBuf]) -> Option<&'a PathBuf> {
        changed.iter().find(|file| !self.graph.claims(file))
    }
}
