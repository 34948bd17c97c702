//! The engine through its public API. What Par programs compute is tested in `par-test`.
#![allow(clippy::unwrap_used)]

mod errors;
mod host;
mod later;
mod limits;
mod packages;
mod properties;

use std::sync::mpsc;

use par_engine::{Program, Report, RunOptions, Sources, Type};

fn compile(text: &str) -> Program {
    Program::compile(&Sources::lone("Main.par", text)).unwrap_or_else(|errors| panic!("{errors}"))
}

fn errors_of(text: &str) -> String {
    Program::compile(&Sources::lone("Main.par", text)).expect_err(text).to_string()
}

/// Runs `Main`, which is a String.
fn run(program: &Program, options: &RunOptions) -> (Option<String>, Report) {
    let (sender, receiver) = mpsc::channel();
    let report =
        program.definition("Main").unwrap().run(&Type::string(), options, |handle| async move {
            sender.send(handle.string().await?).unwrap();
            Ok(())
        });
    (receiver.try_recv().ok(), report)
}

fn evaluate(text: &str) -> String {
    let (value, report) = run(&compile(text), &RunOptions::default());
    assert!(report.fault.is_none(), "{report:?}");
    value.unwrap()
}
