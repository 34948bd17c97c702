//! The manifests under a root, from one walk of its tree, and what the files beside them show.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use testrig_files::{self as files, Tree};
use testrig_model::ProjectKind;
use testrig_runners::detect::{self, Candidate, Ecosystem, Evidence, Site};

/// Folders of other people's code, and of projects that are there to be read or to be tested on.
const SAMPLE_FOLDERS: &[&str] = &[
    "3rdparty",
    "__fixtures__",
    "demos",
    "example",
    "examples",
    "fixture",
    "fixtures",
    "sample",
    "samples",
    "template",
    "templates",
    "test-data",
    "test-fixtures",
    "test_data",
    "testassets",
    "testdata",
    "third-party",
    "third_party",
    "thirdparty",
    "vendor",
    "vendored",
];

/// How a project's tests are run.
#[derive(Clone, Copy)]
pub(super) enum Kind<'a> {
    /// A command line runs its tests.
    Command(&'static dyn Ecosystem),
    /// A runner of its own does.
    Engine(&'a dyn ProjectKind),
}

/// A possible project. An ecosystem has one for each folder, and an engine one for each manifest.
pub(super) struct Manifest<'a> {
    pub(super) kind: Kind<'a>,
    /// The project's folder, slashed and from the root.
    pub(super) folder: String,
    /// The file's path, likewise.
    pub(super) path: String,
    /// The file is one of tests, and no manifest.
    pub(super) is_loose: bool,
    evidence: OnceCell<Evidence>,
    is_absorbed: OnceCell<bool>,
}

/// Every manifest under a root. Elsewhere, one is known by its index in `all`.
pub(super) struct Manifests<'a> {
    pub(super) root: &'a Path,
    pub(super) tree: Tree,
    pub(super) all: Vec<Manifest<'a>>,
    kinds: &'a [Arc<dyn ProjectKind>],
    by_folder: HashMap<String, Vec<usize>>,
    /// The trees of folders that git ignores and that were named all the same.
    ignored_trees: HashMap<String, Tree>,
}

impl Kind<'_> {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Command(ecosystem) => ecosystem.name(),
            Self::Engine(kind) => kind.name(),
        }
    }
}

impl<'a> Manifests<'a> {
    pub(super) fn find(root: &'a Path, kinds: &'a [Arc<dyn ProjectKind>]) -> Self {
        let mut manifests = Self {
            root,
            tree: Tree::default(),
            all: Vec::new(),
            kinds,
            by_folder: HashMap::new(),
            ignored_trees: HashMap::new(),
        };
        // The root's own manifests count even if git ignores them, as it may a generated Makefile.
        manifests.note_folder("");
        let tree = Tree::of(root);
        for path in &tree.files {
            manifests.note_file(path);
        }
        manifests.note_loose_tests(&tree.files);
        manifests.tree = tree;
        manifests
    }

    /// Looks into a folder that a workspace or the settings name, in case the walk left it out.
    pub(super) fn note_named(&mut self, folder: &str) {
        let is_walked =
            self.tree.folders.binary_search_by(|known| known.as_str().cmp(folder)).is_ok();
        if !folder.is_empty() && !is_walked && !self.ignored_trees.contains_key(folder) {
            self.note_folder(folder);
            self.ignored_trees.insert(folder.to_owned(), Tree::of(&self.root.join(folder)));
        }
    }

    fn note_folder(&mut self, folder: &str) {
        let entries = self.root.join(folder).read_dir().into_iter().flatten().flatten();
        let names: BTreeSet<String> =
            entries.filter_map(|entry| entry.file_name().into_string().ok()).collect();
        for name in names {
            self.note_file(&files::join(folder, &name));
        }
    }

    fn note_file(&mut self, path: &str) {
        let name = files::file_name(path);
        let kind = match detect::ALL.iter().find(|ecosystem| ecosystem.is_manifest(name)) {
            Some(ecosystem) => Kind::Command(*ecosystem),
            None => match self.kinds.iter().find(|kind| kind.is_manifest(name)) {
                Some(kind) => Kind::Engine(&**kind),
                None => return,
            },
        };
        let folder = files::folder(path);
        let is_known = match kind {
            Kind::Command(_) => self.of_kind(folder, kind).is_some(),
            Kind::Engine(_) => self.at_path(path).is_some(),
        };
        if !is_known {
            self.add(kind, folder, path, false);
        }
    }

    fn add(&mut self, kind: Kind<'a>, folder: &str, path: &str, is_loose: bool) {
        self.by_folder.entry(folder.to_owned()).or_default().push(self.all.len());
        self.all.push(Manifest {
            kind,
            folder: folder.to_owned(),
            path: path.to_owned(),
            is_loose,
            evidence: OnceCell::new(),
            is_absorbed: OnceCell::new(),
        });
    }

    /// Python tests need no manifest.
    fn note_loose_tests(&mut self, paths: &[String]) {
        let python = Kind::Command(detect::PYTHON);
        let mut loose: Vec<(&str, &String)> = Vec::new();
        for path in paths
            .iter()
            .filter(|path| path.ends_with(".py") && files::file_name(path).contains("test"))
        {
            let is_near_last =
                loose.last().is_some_and(|(home, _)| files::within(home, path).is_some());
            if !is_near_last
                && self.nearest(files::folder(path), python).is_none()
                && let Some(home) = detect::home_of_loose_test(self.root, path)
            {
                loose.push((home, path));
            }
        }
        // A folder comes before those below it, whose tests then belong to it.
        loose.sort();
        for (home, path) in loose {
            if self.nearest(home, python).is_none() {
                self.add(python, home, path, true);
            }
        }
    }

    pub(super) fn in_folder(&self, folder: &str) -> &[usize] {
        self.by_folder.get(folder).map_or(&[], Vec::as_slice)
    }

    pub(super) fn of_kind(&self, folder: &str, kind: Kind<'_>) -> Option<usize> {
        self.in_folder(folder)
            .iter()
            .copied()
            .find(|&index| self.all[index].kind.name() == kind.name())
    }

    pub(super) fn at_path(&self, path: &str) -> Option<usize> {
        self.in_folder(files::folder(path))
            .iter()
            .copied()
            .find(|&index| self.all[index].path == path)
    }

    /// The manifest of this kind in `folder`, or else the nearest above it.
    pub(super) fn nearest(&self, folder: &str, kind: Kind<'_>) -> Option<usize> {
        files::ancestors(folder).find_map(|above| self.of_kind(above, kind))
    }

    /// The nearest manifest of the same kind in a folder further up.
    fn outer(&self, index: usize) -> Option<usize> {
        let manifest = &self.all[index];
        self.nearest(files::ancestors(&manifest.folder).nth(1)?, manifest.kind)
    }

    /// Whether the project is part of the build above it, without being named by that.
    pub(super) fn is_absorbed(&self, index: usize) -> bool {
        let Kind::Command(ecosystem) = self.all[index].kind else { return false };
        *self.all[index].is_absorbed.get_or_init(|| {
            let whole = self.whole_above(index);
            whole.is_some_and(|whole| {
                ecosystem.absorbs(&self.folder_path(whole), &self.folder_path(index))
            })
        })
    }

    /// The nearest project of the same kind further up that is not itself part of another's build.
    pub(super) fn whole_above(&self, index: usize) -> Option<usize> {
        std::iter::successors(self.outer(index), |&outer| self.outer(outer))
            .find(|&outer| !self.is_absorbed(outer))
    }

    pub(super) fn folder_path(&self, index: usize) -> PathBuf {
        files::tidy(&self.root.join(&self.all[index].folder))
    }

    pub(super) fn candidate(&self, index: usize) -> Option<Candidate> {
        let Kind::Command(ecosystem) = self.all[index].kind else { return None };
        ecosystem.candidate(Site { root: self.root, folder: &self.folder_path(index) })
    }

    /// What the project's own files show of its tests.
    pub(super) fn evidence(&self, index: usize) -> Evidence {
        let manifest = &self.all[index];
        *manifest.evidence.get_or_init(|| match manifest.kind {
            Kind::Command(ecosystem) => {
                ecosystem.evidence(&self.folder_path(index), &mut self.own_files(index, ecosystem))
            }
            Kind::Engine(kind) => {
                let file = self.root.join(&manifest.path);
                let has_tests = kind.may_have_tests(&file)
                    || kind.members(&file).iter().any(|member| kind.may_have_tests(member));
                if has_tests { Evidence::Possible } else { Evidence::NoTests }
            }
        })
    }

    /// The files below a project that belong to no other of its kind, by their paths from it.
    fn own_files(
        &self,
        index: usize,
        ecosystem: &'static dyn Ecosystem,
    ) -> impl Iterator<Item = &str> {
        let manifest = &self.all[index];
        let is_own = move |path: &&String| {
            let nearest = self.nearest(files::folder(path), manifest.kind);
            let within = files::within(&manifest.folder, path).unwrap_or(path);
            ecosystem.runs_members()
                || (sample_folder(files::folder(within)).is_none()
                    && nearest.is_none_or(|nearest| nearest == index || self.is_absorbed(nearest)))
        };
        let walked = self.tree.files_under(&manifest.folder).iter().filter(is_own);
        let ignored =
            self.ignored_trees.get(&manifest.folder).into_iter().flat_map(|tree| &tree.files);
        walked
            .filter_map(|path| files::within(&manifest.folder, path))
            .chain(ignored.map(String::as_str))
    }
}

/// The first part of a slashed path that is named like a folder of samples.
pub(super) fn sample_folder(path: &str) -> Option<&str> {
    path.split('/').find(|part| SAMPLE_FOLDERS.iter().any(|name| name.eq_ignore_ascii_case(part)))
}
