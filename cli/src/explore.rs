//! `testrig explore`.

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Args;
use testrig_explorer::Source;
use testrig_model::{Cancel, Problem, ProblemKind, Run, Runner};
use trx_reader::files::Reports;

use crate::arguments::OutputArguments;
use crate::output::Output;
use crate::project::TestArguments;

#[derive(Args)]
pub(crate) struct ExploreArguments {
    /// Project folders, .NET solutions, projects or modules, or saved reports
    #[arg(default_value = ".")]
    paths: Vec<PathBuf>,
    /// The DAP adapter that the debug key attaches [default: none; the test waits for yours]
    #[arg(long, value_name = "CMD")]
    debugger: Option<String>,
}

pub(crate) fn run(arguments: &ExploreArguments, cancel: &Cancel) -> u8 {
    let mut output = Output::new(&OutputArguments::default(), cancel);
    let sources =
        arguments.paths.iter().map(|path| source(path, arguments.debugger.clone())).collect();
    let hint = "`testrig run` and `testrig report` work without one";
    let failed =
        |error: std::io::Error| Problem::new(ProblemKind::Setup, error.to_string()).with_hint(hint);
    testrig_process::cancel_on_termination(cancel)
        .and_then(|()| testrig_explorer::explore(sources, cancel))
        .map_or_else(|error| output.fail(failed(error)), |()| 0)
}

fn source(path: &Path, debugger: Option<String>) -> Source {
    let has_extension = |wanted: &[&str]| {
        path.extension().is_some_and(|own| wanted.iter().any(|it| own.eq_ignore_ascii_case(it)))
    };
    if has_extension(&["trx", "xml", "json"]) && !path.is_dir() {
        let mut run = Run::default();
        Reports::find([path]).read_tests(&mut run);
        return Source::saved(path.display().to_string(), run);
    }
    let own = path.to_owned();
    let debug = move |ids: &[String]| {
        let mut command =
            Command::new(std::env::current_exe().unwrap_or_else(|_| "testrig".into()));
        command.args(["dotnet", "debug"]).args(ids.iter().map(|id| format!("--id={id}")));
        command
            .args(debugger.iter().map(|it| format!("--debugger={it}")))
            .arg(Path::new(".").join(&own));
        command
    };
    if path.is_file() {
        return Source::project(path, ".", mtp_client::Client::new([path])).debugged_by(debug);
    }
    let runner = TestArguments::default().runner(path);
    let is_dotnet = runner.can_select()
        && par_test::ParRunner::marker(path).is_none()
        && mtp_client::Client::marker(path).is_some();
    let source = Source::project(path, path, runner);
    if is_dotnet { source.debugged_by(debug) } else { source }
}
