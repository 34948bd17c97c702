//! `testrig lsp`.

use std::io::{self, BufReader};

use clap::Args;
use testrig_model::Cancel;
use testrig_server::Server;

use crate::arguments::OutputArguments;
use crate::output::Output;
use crate::project::kinds;

#[derive(Args)]
pub(crate) struct LspArguments {
    /// Changes nothing. Some editors pass it to every server
    #[arg(long)]
    stdio: bool,
}

pub(crate) fn run(cancel: &Cancel) -> u8 {
    let output = Output::new(&OutputArguments::default(), cancel).catch_signals();
    match Server::new(&kinds()).serve(BufReader::new(io::stdin()), io::stdout(), cancel) {
        Ok(()) => 0,
        Err(error) => {
            output.progress.say(&format!("error: {error}"));
            1
        }
    }
}
