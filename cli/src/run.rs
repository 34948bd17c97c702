//! `testrig run`.

use testrig_model::{Cancel, CancelReason, Event, Run, Runner};
use testrig_render::Report;

use crate::arguments::RunArguments;
use crate::output::Output;

pub(crate) const WAITING: &str = "Waiting for changes. Ctrl-C ends the watch.";

pub(crate) fn run(arguments: &RunArguments, cancel: &Cancel) -> u8 {
    let mut output = Output::new(&arguments.output, cancel).catch_signals();
    let runner = arguments.tests.runner(&arguments.path);
    let mut code = 0;
    let mut once = |cancel: &Cancel| {
        let mut run = Run::default();
        runner.run(&arguments.tests.request(cancel), &mut |event| {
            output.show(&event);
            run.record(event);
        });
        code = run.status().exit_code();
        if cancel.reason() != Some(CancelReason::Superseded) {
            let mut report = Report::of_tests(&run);
            report.root = &arguments.path;
            output.finish(&report);
        }
        if arguments.watch && cancel.reason().is_none() {
            output.progress.say(WAITING);
        }
    };
    if !arguments.watch {
        once(cancel);
    } else if let Err(error) = testrig_workflow::watch(&arguments.path, cancel, once) {
        let run = Run::from_iter([Event::Problem(error.into())]);
        code = output.finish(&Report::of_tests(&run));
    }
    output.exit_code(code)
}
