//! Finds a project's test command from the files at its top.
//!
//! Each [`Ecosystem`] knows its manifests, the command that runs its tests, the members of its
//! workspaces, and what its test files look like. To add one, implement the trait and list it in
//! [`ALL`]. This only chooses a command: reading its results is for the adapters in `tools`.

mod cargo;
mod cmake;
mod go;
mod jvm;
mod make;
mod node;
mod python;
mod reach;

use std::path::{Path, PathBuf};

use testrig_files::Language;

pub use self::python::home_of_loose_test;
pub use self::reach::{Certainty, Reach, Reached};

/// Every ecosystem. Where two would run the same tests, the earlier one does.
pub static ALL: &[&dyn Ecosystem] = &[
    &node::Node,
    &python::Python,
    &cargo::Cargo,
    &go::Go,
    &make::Make,
    &jvm::Maven,
    &jvm::Gradle,
    &cmake::CMake,
];

/// The ecosystem that loose files of tests belong to.
pub static PYTHON: &dyn Ecosystem = &python::Python;
/// The ecosystem whose command may be no more than a way to run the others.
pub static MAKE: &dyn Ecosystem = &make::Make;

/// What is looked for, for a message that says that nothing was found.
pub const MARKERS: &str = "package.json, pyproject.toml, pytest.ini, setup.cfg, tox.ini, \
    Cargo.toml, go.mod, Makefile, pom.xml, build.gradle, CMakeLists.txt, test_*.py";

/// A project's folder, within the root that is being searched. Both paths are absolute.
#[derive(Clone, Copy, Debug)]
pub struct Site<'a> {
    /// The root, above which a project's environment is not looked for unless it is in a repository.
    pub root: &'a Path,
    /// The project's folder.
    pub folder: &'a Path,
}

/// A command, and the file that points to it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Candidate {
    /// The command line.
    pub command: String,
    /// The file's slashed path from the project.
    pub marker: String,
    /// Whether it is preferred to a Makefile that would run the same tests and no others.
    pub outranks_make: bool,
}

/// What the files show of a project's tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// It has none.
    NoTests,
    /// It may have some: only a run shows.
    Possible,
    /// It has files of tests, so a run without any result has lost them.
    TestFiles,
}

/// A language's way of describing projects and running their tests.
pub trait Ecosystem: Sync {
    /// Its name, such as `python`.
    fn name(&self) -> &'static str;

    /// Whether a file of this name may make its folder such a project.
    fn is_manifest(&self, file_name: &str) -> bool;

    /// Whether a call from within this folder means the project here, and not one further up.
    fn is_root(&self, _folder: &Path) -> bool {
        true
    }

    /// The command for the project, if its files give one.
    fn candidate(&self, site: Site<'_>) -> Option<Candidate>;

    /// The folders of the members that a workspace here names.
    fn members(&self, _folder: &Path) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Whether a workspace's command runs the tests of its members.
    fn runs_members(&self) -> bool {
        false
    }

    /// Whether the project in `inner`, which lies below `outer`, is part of that one's build
    /// without being named by it.
    fn absorbs(&self, _outer: &Path, _inner: &Path) -> bool {
        false
    }

    /// Whether the project in `inner` has the settings of the one in `outer`, and is meant to be
    /// run from there.
    fn inherits(&self, _outer: &Path, _inner: &Path) -> bool {
        false
    }

    /// What the project's own files show. Their paths are slashed, from `folder`.
    fn evidence(&self, folder: &Path, files: &mut dyn Iterator<Item = &str>) -> Evidence;

    /// The language of its tests, where each test's id starts with its file.
    fn language_of_ids(&self) -> Option<Language> {
        None
    }

    /// What the ids of the project's tests start with, where its manifest shows that.
    fn id_prefix(&self, _folder: &Path) -> Option<String> {
        None
    }

    /// The names of its runners, as [`TestCommand`](crate::TestCommand) gives them.
    fn runners(&self) -> &'static [&'static str];

    /// Other programs that a Makefile may call to run its tests.
    fn programs(&self) -> &'static [&'static str];

    /// `command`, changed to leave out the projects in these folders, which it would otherwise run
    /// too. `None` if it cannot be.
    fn without(&self, _command: &str, _folder: &Path, _others: &[PathBuf]) -> Option<String> {
        None
    }
}

impl Candidate {
    fn new(command: impl Into<String>, marker: impl Into<String>) -> Self {
        Self { command: command.into(), marker: marker.into(), outranks_make: false }
    }

    fn outranking_make(self) -> Self {
        Self { outranks_make: true, ..self }
    }
}

impl<'a> Site<'a> {
    /// The project's folder and those above it that may hold its lock file or its environment.
    fn upwards(self) -> impl Iterator<Item = &'a Path> {
        let top = testrig_files::git_folder(self.folder).map_or(self.root, |(top, _)| top);
        self.folder.ancestors().take_while(move |folder| folder.starts_with(top))
    }

    /// The first of `names` that is a file in the project's folder.
    fn marker<'n>(self, names: &[&'n str]) -> Option<&'n str> {
        names.iter().copied().find(|name| self.folder.join(name).is_file())
    }

    /// `path`, which lies in the folder `above`, as a shell word from the project's folder.
    fn word_for(self, above: &Path, path: &str) -> String {
        let steps = self.folder.strip_prefix(above).map_or(0, |rest| rest.components().count());
        format!("{}{path}", "../".repeat(steps))
    }
}

fn is_installed(program: &str) -> bool {
    which::which(program).is_ok()
}

/// A manifest that cannot be read gives nothing here: its own tool says best what is wrong with it.
fn read_toml(file: &Path) -> Option<toml::Value> {
    toml::from_str(&testrig_files::read_text(file).ok()?).ok()
}

/// The strings of the array at a path of keys.
fn strings_at(value: &toml::Value, keys: &[&str]) -> Vec<String> {
    let list = keys.iter().try_fold(value, |value, key| value.get(key));
    let items = list.and_then(toml::Value::as_array).into_iter().flatten();
    items.filter_map(toml::Value::as_str).map(str::to_owned).collect()
}
