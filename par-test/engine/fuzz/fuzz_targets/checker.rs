//! No text panics or hangs the checker, each error can be shown, and what it accepts never meets
//! a value of the wrong type or a deadlock.
#![no_main]

use std::sync::mpsc;
use std::time::Duration;

use par_engine::{FaultKind, Program, RunOptions, Sources, Type};
use par_test::{provide_test, test_type};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let sources = Sources::lone("Fuzz.par", text);
    let compile = [Program::compile, Program::compile_for_coverage][text.len() % 2];
    match compile(&sources) {
        Err(errors) => assert!(!errors.is_empty() && !errors.to_string().is_empty()),
        // `Os` writes real files.
        Ok(_) if text.contains("Os") => {}
        Ok(program) => run_tests(&program),
    }
});

fn run_tests(program: &Program) {
    let used_as = Type::function(test_type(), Type::unit());
    let mut options = RunOptions::default();
    options.timeout = Some(Duration::from_millis(20));
    options.memory_limit = 32 << 20;
    for test in program.definitions().filter(|test| test.has_type(&used_as) == Ok(true)) {
        let report = test.run(&used_as, &options, |mut function| async move {
            provide_test(function.send(), mpsc::channel().0);
            function.continue_().await
        });
        let kind = report.fault.as_ref().map(|fault| fault.kind);
        assert!(!matches!(kind, Some(FaultKind::Host | FaultKind::Deadlock)), "{report:?}");
    }
}
