//! Packages and modules: reading them, and what each name in them refers to.
//!
//! A package is a `Par.toml` and a `src` folder. A module is one file in that, or several named
//! `Name.part.par`. [`Sources`] holds their text, and a [`Workspace`] their trees, with the imports
//! followed and a number for each type alias and definition.

mod imports;
pub(crate) mod library;
mod load;
mod modules;
mod names;

use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use modules::{AliasId, DefinitionId, Owner, Workspace};
pub(crate) use names::Visibility;

use crate::source::SourceFile;

/// The text of a package and of those that it depends on, or of a lone file.
///
/// Only [`load`](Self::load) touches the file system. Everything after it works on this value.
#[derive(Clone, Debug)]
pub struct Sources {
    /// The first is the root.
    pub(crate) packages: Vec<Package>,
    pub(crate) is_lone: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Package {
    pub(crate) name: String,
    /// Only one that was read from the disk has it.
    pub(crate) manifest: Option<PathBuf>,
    /// The alias of each, and its index.
    pub(crate) dependencies: Vec<(String, usize)>,
    /// Each file, with the path of the module that it is a part of.
    pub(crate) files: Vec<(String, Arc<SourceFile>)>,
}

impl Sources {
    /// A lone file, which is in no package. It needs no `module` header or imports: `core` and
    /// `basic` are in scope, with functions such as `Nat.Equals` that operators have replaced.
    pub fn lone(path: impl Into<PathBuf>, text: &str) -> Self {
        let path = path.into();
        let name = path.file_stem().map_or("".into(), |stem| stem.to_string_lossy().into_owned());
        // `par` refuses a byte-order mark, but it never reads a lone file.
        let file = SourceFile::new(path, text.trim_start_matches('\u{feff}'), false);
        let files = vec![(name.clone(), file)];
        let package = Package { name, manifest: None, dependencies: Vec::new(), files };
        Self { packages: vec![package], is_lone: true }
    }

    /// A package from memory. Each file is its path within the `src` folder, and its text.
    ///
    /// ```
    /// use par_engine::{Program, Sources};
    ///
    /// let units = [("Length.par", "export module Length  export type Length = !")];
    /// let shapes = [
    ///     ("flat/Square.par", "module Square  import @units/Length  export type Side = Length"),
    ///     ("Main.par", "module Main  import flat/Square  def Side: Square.Side = !"),
    /// ];
    /// let sources =
    ///     Sources::package("shapes", shapes).with_dependency("units", Sources::package("units", units));
    /// assert!(Program::compile(&sources)?.definition("Side").is_some());
    /// # Ok::<(), par_engine::Diagnostics>(())
    /// ```
    pub fn package(
        name: &str,
        files: impl IntoIterator<Item = (impl Into<PathBuf>, impl AsRef<str>)>,
    ) -> Self {
        let mut read = Vec::new();
        for (path, text) in files {
            let path = path.into();
            read.push((module_path(&path), SourceFile::new(path, text.as_ref(), false)));
        }
        let package = Package {
            name: name.to_owned(),
            manifest: None,
            dependencies: Vec::new(),
            files: read,
        };
        Self { packages: vec![package], is_lone: false }
    }

    /// Lets the root package import the modules of another, as `@alias/Module`.
    #[must_use]
    pub fn with_dependency(mut self, alias: &str, dependency: Self) -> Self {
        let offset = self.packages.len();
        self.packages[0].dependencies.push((alias.to_owned(), offset));
        for mut package in dependency.packages {
            for (_, index) in &mut package.dependencies {
                *index += offset;
            }
            self.packages.push(package);
        }
        self
    }

    /// The name of the root package, or of the lone file without its extension.
    pub fn name(&self) -> &str {
        &self.packages[0].name
    }

    /// The `Par.toml` of each package that was read from the disk, that of the root first.
    pub fn manifests(&self) -> impl Iterator<Item = &Path> {
        self.packages.iter().filter_map(|package| package.manifest.as_deref())
    }

    /// Every source file.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let all = self.packages.iter().flat_map(|package| &package.files);
        all.map(|(_, file)| file.path.as_path())
    }
}

/// `data/Post.extra.par` is a part of `data/Post`.
fn module_path(file: &Path) -> String {
    let mut parts: Vec<_> = file.iter().map(|part| part.to_string_lossy().into_owned()).collect();
    if let Some(last) = parts.last_mut() {
        last.truncate(last.find('.').unwrap_or(last.len()));
    }
    parts.join("/")
}
