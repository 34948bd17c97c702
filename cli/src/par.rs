//! `testrig par test`, `list` and `check`. Their arguments are those of upstream's `par`.

use std::num::NonZeroU32;
use std::path::PathBuf;

use clap::{Args, Subcommand};
use par_test::{Options, ParRunner};
use testrig_model::{Cancel, Event, Problem, Run, RunRequest};
use testrig_render::Report;
use testrig_workflow::Orchestrator;

use crate::arguments::OutputArguments;
use crate::output::Output;
use crate::par_run::{self, ProgramArguments};
use crate::par_values::{bytes_of, file_of, unreadable_input};
use crate::suite::{SelectionArguments, SuiteArguments};

#[derive(Subcommand)]
pub(crate) enum ParCommand {
    /// Type-check the package, and run its tests
    #[command(after_help = crate::help::PAR)]
    Test {
        #[command(flatten)]
        shared: Shared,
        #[command(flatten)]
        schedule: ScheduleArguments,
        #[command(flatten)]
        suite: SuiteArguments,
    },
    /// Type-check the package, and list its tests
    #[command(after_help = crate::help::PAR)]
    List(Shared),
    /// Type-check the package
    #[command(after_help = crate::help::PAR)]
    Check(Shared),
    /// Run a definition of the type `!`, with the real console
    #[command(after_help = crate::help::PAR_RUN)]
    Run(ProgramArguments),
}

#[derive(Args)]
pub(crate) struct Shared {
    /// dir/Module or dir/Module.Name; or FILE.par or FILE.par:LINE, which need no package
    target: Option<String>,
    /// The package, or anything in it
    #[arg(long, value_name = "PATH", default_value = ".")]
    package: PathBuf,
    #[command(flatten)]
    selection: SelectionArguments,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
    /// Has no effect; `par test` takes it
    #[arg(long = "max_interactions", value_name = "N", hide_short_help = true)]
    _max_interactions: Option<u64>,
    /// Has no effect; `par test` takes it
    #[arg(short = 'f', long = "flag", value_name = "FLAG", hide_short_help = true)]
    _flags: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Running")]
pub(crate) struct ScheduleArguments {
    /// Picks the order in which processes run and `poll` serves; 0 is first come, first served
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Run each test this often, each time with the next seed
    #[arg(long, value_name = "N", default_value = "1")]
    repeat: NonZeroU32,
    /// Fail a test that holds more than this many MiB
    #[arg(long, value_name = "MIB", default_value = "1024")]
    memory_limit: NonZeroU32,
    /// Give each test this file as its standard input
    #[arg(long, value_name = "FILE")]
    input: Option<PathBuf>,
}

impl ScheduleArguments {
    fn options(&self) -> Result<Options, Problem> {
        let mut options = Options::default();
        options.seed = self.seed;
        options.seed_flag = Some("--seed".to_owned());
        options.repeat = self.repeat;
        options.memory_limit = bytes_of(self.memory_limit);
        if let Some(path) = &self.input {
            options.input = std::fs::read(path).map_err(|error| unreadable_input(path, &error))?;
        }
        Ok(options)
    }
}

/// What `test`, `list` and `check` work with.
struct Session {
    runner: ParRunner,
    request: RunRequest,
    output: Output,
    /// The runner has only some of the package's tests, so the others' failures stay on record.
    is_partial: bool,
}

impl Session {
    fn new(shared: &Shared, mut options: Options, cancel: &Cancel) -> Self {
        let mut request = shared.selection.request(cancel);
        let mut path = shared.package.clone();
        match file_of(shared.target.as_deref(), &shared.package) {
            Some(file) => {
                path = PathBuf::from(&file.file);
                request.selection.places.push(file);
            }
            None => options.target.clone_from(&shared.target),
        }
        let is_partial = options.target.is_some();
        let runner = ParRunner::new(path).options(options);
        let mut output = Output::new(&shared.output, cancel).catch_signals();
        output.root = Some(runner.base_folder());
        Self { runner, request, output, is_partial }
    }

    fn test(mut self, suite: &SuiteArguments) -> u8 {
        let orchestrator = orchestrator(self.runner, self.is_partial);
        crate::suite::run(orchestrator, self.request, suite, &mut self.output)
    }

    fn list(mut self) -> u8 {
        let orchestrator = orchestrator(self.runner, self.is_partial);
        crate::suite::list(&orchestrator, &self.request, &mut self.output)
    }

    fn check(mut self) -> u8 {
        let mut run = Run::default();
        self.runner.check(&mut |event: Event| {
            self.output.show(&event);
            run.record(event);
        });
        self.output.finish(&Report::of_check(&run))
    }
}

fn orchestrator(runner: ParRunner, is_partial: bool) -> Orchestrator {
    Orchestrator::of_runner(vec![runner.root()], runner, is_partial).kinds(&crate::project::kinds())
}

pub(crate) fn run(command: &ParCommand, cancel: &Cancel) -> u8 {
    match command {
        ParCommand::Test { shared, schedule, suite } => match schedule.options() {
            Ok(options) => Session::new(shared, options, cancel).test(suite),
            Err(problem) => Output::new(&shared.output, cancel).fail(problem),
        },
        ParCommand::List(shared) => Session::new(shared, Options::default(), cancel).list(),
        ParCommand::Check(shared) => Session::new(shared, Options::default(), cancel).check(),
        ParCommand::Run(arguments) => par_run::run(arguments),
    }
}
