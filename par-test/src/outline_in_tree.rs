//! Reads the [`Outline`] of a package from a tree of files, which may be a commit or a snapshot.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use par_engine::Sources;
use testrig_files::{self as files, Content, FileTree};

use crate::{Item, Outline};

const MANIFEST: &str = "Par.toml";
/// Far more than any package depends on. A package that several others use is read for each.
const MAX_PACKAGES: usize = 500;

/// The outline of the package around one file of a [`FileTree`].
///
/// A file with a syntax error is left out, so that the rest can still be read.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PackageOutline {
    /// `None` if nothing could be read.
    pub outline: Option<Outline>,
    /// The package's own source files that are in the outline.
    pub parsed: Vec<String>,
    /// Every manifest and source file that was read, those of dependencies too.
    pub inputs: Vec<String>,
    /// The folder of each package's sources, by the package's name.
    folders: HashMap<String, String>,
}

impl PackageOutline {
    /// Reads the package that `file` is in, or the file alone if it is in none.
    pub fn around(tree: &dyn FileTree, file: &str) -> Self {
        let mut read =
            Self { outline: None, parsed: Vec::new(), inputs: Vec::new(), folders: HashMap::new() };
        let is_its_package = |folder: &&str| {
            files::within(&files::join(folder, "src"), file).is_some()
                && tree.content(&files::join(folder, MANIFEST)).is_some()
        };
        let sources = match files::ancestors(files::folder(file)).find(is_its_package) {
            Some(folder) => read.package(tree, folder, &mut Vec::new()),
            None => text_of(tree, file).map(|text| {
                read.parsed.push(file.to_owned());
                Sources::lone(file, &text)
            }),
        };
        read.outline = sources.and_then(|sources| Outline::of(&sources).ok());
        if read.outline.is_none() {
            read.parsed.clear();
        }
        read
    }

    /// The path in the tree of the file that an item is written in.
    pub fn file_of(&self, item: &Item) -> String {
        let folder = self.folders.get(&item.package).map_or("", String::as_str);
        files::join(folder, &files::slashed(item.place.path()))
    }

    /// `open` holds the packages whose dependencies are being read.
    fn package(
        &mut self,
        tree: &dyn FileTree,
        folder: &str,
        open: &mut Vec<String>,
    ) -> Option<Sources> {
        if open.iter().any(|other| other == folder) || self.folders.len() >= MAX_PACKAGES {
            return None;
        }
        let path = files::join(folder, MANIFEST);
        // Only the dependencies come from it, so a broken manifest must not hide the package's own
        // tests. Running them reports it.
        let manifest: toml::Table = toml::from_str(&text_of(tree, &path)?).unwrap_or_default();
        self.inputs.push(path);
        // Items are traced to their package by its name, so each needs one of its own.
        let name = format!("p{}", self.folders.len());
        let source_folder = files::join(folder, "src");
        self.folders.insert(name.clone(), source_folder.clone());

        let mut texts = Vec::new();
        for path in tree.paths_in(&source_folder) {
            let is_source = path.ends_with(".par") && !files::file_name(&path).starts_with('.');
            if is_source && let Some(text) = text_of(tree, &path) {
                texts.push((files::within(&source_folder, &path)?.to_owned(), text));
                self.inputs.push(path);
            }
        }
        if let Err(errors) = Outline::of(&Sources::package(&name, texts.clone())) {
            let places = errors.iter().filter_map(|error| error.place.as_ref());
            let broken: HashSet<&Path> = places.map(|place| place.path()).collect();
            texts.retain(|(path, _)| !broken.contains(Path::new(path)));
        }
        if open.is_empty() {
            self.parsed.extend(texts.iter().map(|(path, _)| files::join(&source_folder, path)));
        }
        let mut sources = Sources::package(&name, texts);

        open.push(folder.to_owned());
        let dependencies = manifest.get("dependencies").and_then(|table| table.as_table());
        for (alias, reference) in dependencies.into_iter().flatten() {
            // One that `par add` has fetched is no part of the project's tests.
            let Some(path) = reference.as_str().filter(|path| path.starts_with('.')) else {
                continue;
            };
            let place = files::slashed(&files::tidy(&Path::new(folder).join(path)));
            if let Some(dependency) = self.package(tree, place.trim_end_matches('.'), open) {
                sources = sources.with_dependency(alias, dependency);
            }
        }
        open.pop();
        Some(sources)
    }
}

fn text_of(tree: &dyn FileTree, path: &str) -> Option<String> {
    match tree.content(path)? {
        Content::Bytes(bytes) => Some(files::decode(&bytes)),
        Content::Hash(_) => None,
    }
}
