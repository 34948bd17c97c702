//! `testrig loop hook`: an agent's event on standard input, and the reply to it on standard output.

use std::ffi::OsString;
use std::io::{self, Read};
use std::time::Duration;

use tdd_loop::{Agent, HookInput};
use testrig_model::Cancel;
use testrig_render::json;

use crate::arguments::OutputArguments;
use crate::loop_arguments::LoopArguments;
use crate::output::Output;

/// Agents show this exit code to the person and stop. They take 2 as an order to go on working.
pub(crate) const FAILED: u8 = 1;
const MAX_INPUT_BYTES: u64 = 64 << 20;

/// Whether a command line that may not parse is a call of the hook.
pub(crate) fn is_meant(words: &[OsString]) -> bool {
    words.iter().skip_while(|word| *word != "loop").any(|word| word == "hook")
}

pub(crate) fn run(arguments: &LoopArguments, time_limit: Option<Duration>, cancel: &Cancel) -> u8 {
    // Only the first value is read, so a caller that keeps the pipe open is no hang.
    let stdin = io::stdin().lock().take(MAX_INPUT_BYTES);
    let input = serde_json::Deserializer::from_reader(stdin).into_iter::<HookInput>().next();
    let mut output = Output::new(&OutputArguments::default(), cancel).catch_signals();
    let input = match input {
        Some(Ok(input)) => input,
        unusable => {
            let cause = match unusable {
                Some(Err(error)) => error.to_string(),
                _ => "it is empty".to_owned(),
            };
            output
                .progress
                .say(&format!("error: standard input must hold a hook's JSON object: {cause}"));
            return FAILED;
        }
    };
    let project = match &arguments.project_dir {
        Some(folder) => folder.clone(),
        None => arguments.tests.root_around(&input.project()),
    };
    let request = arguments.tests.request(&project, cancel);
    let driver = arguments.driver(&project).hook_time_limit(time_limit);
    let reply = driver.stop_hook(&input, &arguments.runner(&project), &request);
    // These two have no field in their reply that is sure to reach the person.
    if let (Some(message), Agent::Cursor | Agent::Copilot) = (reply.message(), input.agent()) {
        output.progress.say(message);
    }
    output.print(|out| json::write_document(&reply, out));
    0
}
