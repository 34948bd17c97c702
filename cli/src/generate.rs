//! `testrig generate`.

use std::path::PathBuf;

use clap::{CommandFactory, Subcommand, ValueEnum};
use clap_complete::Shell;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use tdd_loop::ClosingReport;
use testrig_model::{Cancel, Event, Problem, ProblemKind};
use testrig_render::json::Document;
use testrig_render::ndjson;

use crate::arguments::OutputArguments;
use crate::commands::Arguments;
use crate::dotnet::ExplainDocument;
use crate::guard::GuardDocument;
use crate::output::Output;
use crate::test_loop::CycleDocument;

#[derive(Subcommand)]
pub(crate) enum GenerateCommand {
    /// Print the completions for a shell
    Completions { shell: Shell },
    /// Write a man page for each command to a folder
    Man { folder: PathBuf },
    /// Print the JSON Schema of an output
    Schema { output: Described },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Described {
    /// `--format json` of a run, a listing, a report or coverage
    Report,
    /// One line of `--format ndjson`
    Event,
    /// `testrig loop --format json`
    Loop,
    /// `testrig loop status --format json`
    LoopStatus,
    /// `testrig guard --format json`
    Guard,
    /// `testrig dotnet explain --format json`
    Explain,
    /// `testrig list --projects --format json`
    Projects,
    /// The messages that `testrig lsp` adds to LSP
    Lsp,
}

/// What a line of `--format ndjson` says.
#[derive(JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only its schema is used")]
enum AnyEvent {
    Event(Event),
    Last(Box<LastLine>),
}

#[derive(JsonSchema)]
#[serde(tag = "event", rename_all = "snake_case")]
#[expect(dead_code, reason = "only its schema is used")]
enum LastLine {
    RunFinished(Box<Document<'static>>),
    Verdict(Box<CycleDocument<'static>>),
}

pub(crate) fn run(command: &GenerateCommand) -> u8 {
    let mut output = Output::new(&OutputArguments::default(), &Cancel::default());
    match command {
        GenerateCommand::Completions { shell } => {
            // The generator panics if its output fails.
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Arguments::command(), "testrig", &mut script);
            output.print(|out| out.write_all(&script));
        }
        GenerateCommand::Man { folder } => {
            let written = std::fs::create_dir_all(folder)
                .and_then(|()| clap_mangen::generate_to(Arguments::command(), folder));
            if let Err(error) = written {
                let message = format!("cannot write to {}: {error}", folder.display());
                return output.fail(Problem::new(ProblemKind::Unwritable, message));
            }
        }
        GenerateCommand::Schema { output: described } => {
            let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
            let schema = match described {
                Described::Report => generator.into_root_schema_for::<Document<'_>>(),
                Described::Event => generator.into_root_schema_for::<ndjson::Line<AnyEvent>>(),
                Described::Loop => generator.into_root_schema_for::<CycleDocument<'_>>(),
                Described::LoopStatus => generator.into_root_schema_for::<ClosingReport>(),
                Described::Guard => generator.into_root_schema_for::<GuardDocument<'_>>(),
                Described::Projects => {
                    generator.into_root_schema_for::<crate::run::ProjectsDocument>()
                }
                Described::Lsp => testrig_server::schema(),
                Described::Explain => generator.into_root_schema_for::<ExplainDocument<'_>>(),
            };
            output.print(|out| writeln!(out, "{:#}", schema.as_value()));
        }
    }
    output.exit_code(0)
}
