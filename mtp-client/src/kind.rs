//! .NET as a kind of project, for an orchestrator that searches a whole repository.

use std::path::{Path, PathBuf};

use testrig_files::read_text;
use testrig_model::{ProjectKind, Runner};

use crate::solution::{PROJECT_EXTENSIONS, Solution, folder_of, has_extension};
use crate::{Client, Options};

const SOLUTION_EXTENSIONS: &[&str] = &["sln", "slnx"];
/// In lower case. A test project, or a file that it imports, has one of them.
const SIGNS_OF_TESTS: &[&str] = &[
    "xunit",
    "nunit",
    "mstest",
    "tunit",
    "expecto",
    "test.sdk",
    "testing",
    "testproject",
    "<import ",
];

/// Solutions and C#, F# and Visual Basic projects, each run by a [`Client`].
#[derive(Clone, Debug, Default)]
pub struct DotnetProjects {
    options: Options,
}

impl DotnetProjects {
    /// Builds and starts their tests with these options.
    pub fn new(options: Options) -> Self {
        Self { options }
    }
}

impl ProjectKind for DotnetProjects {
    fn name(&self) -> &'static str {
        "dotnet"
    }

    fn command(&self) -> &'static str {
        "dotnet run"
    }

    fn is_manifest(&self, file_name: &str) -> bool {
        let extension = testrig_files::extension(file_name);
        SOLUTION_EXTENSIONS
            .iter()
            .chain(PROJECT_EXTENSIONS)
            .any(|known| known.eq_ignore_ascii_case(extension))
    }

    fn members(&self, manifest: &Path) -> Vec<PathBuf> {
        if !has_extension(manifest, SOLUTION_EXTENSIONS) {
            return Vec::new();
        }
        match Solution::read(manifest) {
            Ok(solution) => solution.projects,
            // `may_have_tests` has such a solution run, and the run says what is wrong with it.
            Err(_) => Vec::new(),
        }
    }

    /// Only MSBuild knows for sure, so this errs towards yes. What cannot be read is run, and the
    /// run says what is wrong with it.
    fn may_have_tests(&self, manifest: &Path) -> bool {
        if has_extension(manifest, SOLUTION_EXTENSIONS) {
            // A solution has no tests of its own: its members do.
            return Solution::read(manifest).is_err();
        }
        let has_sign =
            |text: String| SIGNS_OF_TESTS.iter().any(|sign| text.to_lowercase().contains(sign));
        let imported = folder_of(manifest).ancestors().flat_map(|folder| {
            ["Directory.Build.props", "Directory.Build.targets"].map(|name| folder.join(name))
        });
        let name = manifest.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        name.contains("test")
            || read_text(manifest).map_or(true, has_sign)
            || imported.filter_map(|file| read_text(&file).ok()).any(has_sign)
    }

    /// Two solutions may refer to one library.
    fn shares_builds(&self) -> bool {
        true
    }

    fn is_run_by(&self, words: &[&str]) -> bool {
        let [program, "test", ..] = words else { return false };
        Path::new(program).file_stem().is_some_and(|name| name == "dotnet")
    }

    fn runner(&self, folder: &Path, manifests: &[PathBuf]) -> Box<dyn Runner> {
        let mut options = self.options.clone();
        options.base_folder = Some(folder.to_owned());
        Box::new(Client::new(manifests).options(options))
    }
}
