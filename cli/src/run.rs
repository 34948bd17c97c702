//! `testrig run`.

use testrig_model::Cancel;

use crate::arguments::RunArguments;
use crate::output::Output;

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
