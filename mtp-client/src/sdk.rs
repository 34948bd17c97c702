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
    let nearest = folder.ancestors().map(|it| it.join("global.json")).find(|it| it.is_file());
    let Some(file) = nearest else { return Ok(None) };
    let runner = read_json::<GlobalJson>(&file)?.test.and_then(|test| test.runner);
    Ok(runner.map(|runner| (file, runner)))
}
