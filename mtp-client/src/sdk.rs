//! The `dotnet` program, and the `global.json` that steers it.

use std::env;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use testrig_model::{Problem, ProblemKind};

use crate::documents::read_json;

pub(crate) const INSTALL_HINT: &str = "install the .NET SDK, and put it on PATH or set DOTNET_ROOT";

pub(crate) fn find_dotnet() -> Result<PathBuf, Problem> {
    let in_root = || which::which_in("dotnet", env::var_os("DOTNET_ROOT"), ".");
    which::which("dotnet").or_else(|_| in_root()).map_err(|_| {
        Problem::new(ProblemKind::Setup, "the .NET SDK is missing: no `dotnet` program was found")
            .with_hint(INSTALL_HINT)
    })
}

/// The file of this name in `folder`, or in the nearest folder above it that has one.
pub(crate) fn nearest(folder: &Path, name: &str) -> Option<PathBuf> {
    folder.ancestors().map(|above| above.join(name)).find(|file| file.is_file())
}

#[derive(Deserialize)]
struct GlobalJson {
    test: Option<Test>,
}

#[derive(Deserialize)]
struct Test {
    runner: Option<String>,
}

/// The nearest `global.json`, if it names the runner for `dotnet test`, and that runner.
pub(crate) fn named_runner(folder: &Path) -> Result<Option<(PathBuf, String)>, Problem> {
    let Some(file) = nearest(folder, "global.json") else { return Ok(None) };
    let runner = read_json::<GlobalJson>(&file)?.test.and_then(|test| test.runner);
    Ok(runner.map(|runner| (file, runner)))
}

/// Whether `dotnet test` in this folder uses Microsoft.Testing.Platform. The SDK passes over a
/// `global.json` that it cannot read.
pub(crate) fn names_the_platform(folder: &Path) -> bool {
    let is_platform = |runner: &str| runner.eq_ignore_ascii_case("Microsoft.Testing.Platform");
    matches!(named_runner(folder), Ok(Some((_, runner))) if is_platform(&runner))
}
