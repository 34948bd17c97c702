//! Par as a kind of project, for an orchestrator that searches a whole repository.

use std::path::{Path, PathBuf};

use par_engine::Sources;
use testrig_files as files;
use testrig_model::{Declaration, LineRange, ProjectKind, Runner};

use crate::{Options, Outline, ParRunner};

/// Packages with a `Par.toml`, each run by a [`ParRunner`].
#[derive(Clone, Debug, Default)]
pub struct ParPackages {
    options: Options,
}

impl ParPackages {
    /// Runs their tests with these options.
    pub fn new(options: Options) -> Self {
        Self { options }
    }
}

impl ProjectKind for ParPackages {
    fn name(&self) -> &'static str {
        "par"
    }

    fn command(&self) -> &'static str {
        "par test"
    }

    fn is_manifest(&self, file_name: &str) -> bool {
        file_name == "Par.toml"
    }

    /// A test's name starts with `Test` or `Run`. A file that cannot be read may hold one.
    fn may_have_tests(&self, manifest: &Path) -> bool {
        let sources = manifest.with_file_name("src");
        files::list(&sources).iter().filter(|path| path.ends_with(".par")).any(|path| {
            files::read_text(&sources.join(path))
                .map_or(true, |text| text.contains("Test") || text.contains("Run"))
        })
    }

    fn is_run_by(&self, words: &[&str]) -> bool {
        matches!(words, ["par", "test", ..] | ["testrig", "par", "test", ..])
    }

    /// The file is read as a package of its own. While its syntax is wrong, it declares none.
    fn declarations(&self, path: &str, text: &str) -> Option<Vec<Declaration>> {
        if files::extension(path) != "par" {
            return None;
        }
        let sources = Sources::package("file", [(files::file_name(path), text)]);
        let mut declarations = Vec::new();
        let Ok(outline) = Outline::of(&sources) else { return Some(declarations) };
        for test in outline.tests() {
            let name = test.name.as_str();
            let start = test.place.line();
            let end = start + test.place.text().trim_end().matches('\n').count() as u32;
            declarations.push(Declaration::new(Vec::new(), name, LineRange { start, end }));
        }
        Some(declarations)
    }

    fn runner(&self, folder: &Path, manifests: &[PathBuf]) -> Box<dyn Runner> {
        let mut options = self.options.clone();
        options.base_folder = Some(folder.to_owned());
        let package = manifests.first().and_then(|manifest| manifest.parent()).unwrap_or(folder);
        Box::new(ParRunner::new(package).options(options))
    }
}
