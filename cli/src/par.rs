//! `testrig par`.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use par_test::{Options, ParRunner};
use testrig_files as files;
use testrig_model::{Cancel, Event, Location, Run};
use testrig_render::Report;
use testrig_workflow::Orchestrator;

use crate::arguments::OutputArguments;
use crate::output::Output;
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
}

impl ParCommand {
    pub(crate) fn shared(&self) -> &Shared {
        let (Self::Test { shared, .. } | Self::List(shared) | Self::Check(shared)) = self;
        shared
    }
}

impl Shared {
    /// The target, if it is a file: in the current folder, or else in the package's.
    fn file(&self) -> Option<Location> {
        let place = Location::parse(self.target.as_ref()?);
        let path = Some(Path::new(&place.file))
            .filter(|it| it.extension().is_some_and(|it| it == "par"))?;
        let real = files::canonical(path).or_else(|_| files::canonical(&self.package.join(path)));
        Some(Location::new(real.as_deref().unwrap_or(path).to_string_lossy(), place.line))
    }
}

pub(crate) fn run(command: &ParCommand, cancel: &Cancel) -> u8 {
    let (shared, file) = (command.shared(), command.shared().file());
    let mut output = Output::new(&shared.output, cancel).catch_signals();
    let (mut request, mut options) = (shared.selection.request(cancel), Options::default());
    options.target = shared.target.clone().filter(|_| file.is_none());
    if let ParCommand::Test { schedule, .. } = command {
        (options.seed, options.repeat) = (schedule.seed, schedule.repeat);
        options.memory_limit = (schedule.memory_limit.get() as usize).saturating_mul(1 << 20);
    }
    let path = file.as_ref().map_or(shared.package.as_path(), |it| Path::new(&it.file));
    let is_partial = options.target.is_some();
    let runner = ParRunner::new(path).options(options);
    request.selection.places.extend(file);
    output.root = Some(runner.base_folder());
    let orchestrator =
        |runner: ParRunner| Orchestrator::of_runner(vec![runner.root()], runner, is_partial);
    match command {
        ParCommand::Test { suite, .. } => {
            crate::suite::run(orchestrator(runner), request, suite, &mut output)
        }
        ParCommand::List(_) => crate::suite::list(&orchestrator(runner), &request, &mut output),
        ParCommand::Check(_) => {
            let mut run = Run::default();
            runner.check(&mut |event: Event| {
                output.show(&event);
                run.record(event);
            });
            output.finish(&Report::of_check(&run))
        }
    }
}
