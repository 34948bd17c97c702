//! `testrig run`.

use std::path::PathBuf;

use clap::Args;
use testrig_model::Cancel;

use crate::arguments::OutputArguments;
use crate::output::Output;
use crate::project::TestArguments;
use crate::suite::SuiteArguments;

#[derive(Args)]
pub(crate) struct RunArguments {
    /// The project's folder
    #[arg(default_value = ".")]
    pub(crate) path: PathBuf,
    #[command(flatten)]
    pub(crate) tests: TestArguments,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
    #[command(flatten)]
    pub(crate) suite: SuiteArguments,
}

pub(crate) fn run(arguments: &RunArguments, cancel: &Cancel) -> u8 {
    let mut output = Output::new(&arguments.output, cancel).catch_signals();
    output.root = Some(arguments.path.clone());
    let (runner, request) =
        (arguments.tests.runner(&arguments.path), arguments.tests.request(cancel));
    crate::suite::run(
        &runner,
        std::slice::from_ref(&arguments.path),
        request,
        &arguments.suite,
        &mut output,
    )
}
