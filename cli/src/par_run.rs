//! `testrig par run`. The standard streams are the program's, so all else goes to standard error.

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::num::NonZeroU32;
use std::path::PathBuf;

use anstream::AutoStream;
use clap::Args;
use par_test::{Options, ParRunner, Streams};
use testrig_model::{Event, Problem, ProblemKind, Run, Status};
use testrig_render::terminal;

use crate::par_values::{bytes_of, file_of, unreadable_input};

#[derive(Args)]
pub(crate) struct ProgramArguments {
    /// dir/Module.Name, or dir/Module for its Main; or a lone FILE.par [default: Main.Main]
    target: Option<String>,
    /// The package, or anything in it, or a lone file
    #[arg(long, value_name = "PATH", default_value = ".")]
    package: PathBuf,
    /// Read this file in place of standard input
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
    /// Picks the order in which processes run and `poll` serves; 0 is first come, first served
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Stop the program if it holds more than this many MiB
    #[arg(long, value_name = "MIB", default_value = "1024")]
    memory_limit: NonZeroU32,
}

impl ProgramArguments {
    fn runner(&self) -> ParRunner {
        let mut options = Options::default();
        options.seed = self.seed;
        options.memory_limit = bytes_of(self.memory_limit);
        if let Some(file) = file_of(self.target.as_deref(), &self.package) {
            return ParRunner::new(file.file).options(options);
        }
        options.target.clone_from(&self.target);
        ParRunner::new(&self.package).options(options)
    }

    fn streams(&self) -> Result<Streams, Problem> {
        let input: Box<dyn BufRead + Send> = match &self.input {
            Some(path) => {
                let file = File::open(path).map_err(|error| unreadable_input(path, &error))?;
                Box::new(BufReader::new(file))
            }
            None => Box::new(BufReader::new(io::stdin())),
        };
        Ok(Streams::new(input, io::stdout(), io::stderr()))
    }
}

/// Signals are not caught: the program may be waiting for a line, and there is nothing to clean up.
pub(crate) fn run(arguments: &ProgramArguments) -> u8 {
    let outcome = match arguments.streams() {
        Ok(streams) => arguments.runner().run_program(streams),
        Err(problem) => Err(vec![problem]),
    };
    let Err(problems) = outcome else { return Status::Passed.exit_code() };
    let has_started = problems.iter().any(|problem| problem.kind == ProblemKind::RunFailed);
    let run: Run = problems.into_iter().map(Event::Problem).collect();
    // If standard error is closed, the exit code is all that is left to tell it by.
    _ = terminal::write_problems(&run, &mut AutoStream::auto(io::stderr().lock()));
    if has_started { Status::Failed.exit_code() } else { Status::Broken.exit_code() }
}
