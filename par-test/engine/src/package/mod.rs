//! Packages and modules: reading them, and what each name in them refers to.

pub(crate) mod library;
mod load;
mod modules;
mod names;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use modules::{AliasId, DefinitionId, Workspace};
pub(crate) use names::Reach;

use crate::source::SourceFile;

/// The text of a package and of those that it depends on, or of a lone file.
///
/// Only [`load`](Self::load) touches the file system. Everything after it works on this value.
#[derive(Clone, Debug)]
pub struct Sources {
    /// The first is the root.
    pub(crate) packages: Vec<Package>,
}

#[derive(Clone, Debug)]
pub(crate) struct Package {
    pub(crate) name: String,
    /// A lone file has none.
    pub(crate) manifest: Option<PathBuf>,
    pub(crate) dependencies: Vec<(String, usize)>,
    /// Each file, with the path of the module that it is a part of.
    pub(crate) files: Vec<(String, Arc<SourceFile>)>,
}

impl Sources {
    /// A lone file. It needs no `module` header, has `core` and `basic` in scope, and may be in
    /// the dialect of 2025.
    pub fn lone(path: impl Into<PathBuf>, text: &str) -> Self {
        let path = path.into();
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let files = vec![(name.clone(), SourceFile::new(path, text, false))];
        Self { packages: vec![Package { name, manifest: None, dependencies: Vec::new(), files }] }
    }

    /// The name of the root package, or of the lone file without its extension.
    pub fn name(&self) -> &str {
        &self.packages[0].name
    }

    /// The `Par.toml` of each package, that of the root first. A lone file has none.
    pub fn manifests(&self) -> impl Iterator<Item = &Path> {
        self.packages.iter().filter_map(|package| package.manifest.as_deref())
    }

    /// Every source file.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.packages.iter().flat_map(|it| &it.files).map(|(_, file)| file.path.as_path())
    }

    pub(crate) fn is_lone(&self) -> bool {
        self.packages[0].manifest.is_none()
    }
}
