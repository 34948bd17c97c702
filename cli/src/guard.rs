//! `testrig guard`, and the guard that the loop has.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use schemars::JsonSchema;
use serde::Serialize;
use tdd_loop::guard::{Guard, Severity};
use testrig_model::text::counted;
use testrig_model::{Cancel, SCHEMA};
use testrig_render::{Note, Notes, json};
use testrig_workflow::BranchChanges;

use crate::arguments::{Format, OutputArguments};
use crate::output::Output;
use crate::par_parser::ParParser;

#[derive(Args)]
pub(crate) struct GuardArguments {
    /// The branch or commit that this work branched from [default: the main branch]
    #[arg(value_name = "REF")]
    reference: Option<String>,
    /// Look only at this folder [default: the whole repository]
    #[arg(long, value_name = "DIR")]
    project_dir: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
}

/// What `testrig guard --format json` prints.
#[derive(Serialize, JsonSchema)]
pub(crate) struct GuardDocument<'a> {
    schema: u32,
    /// Whether no change has the severity `stop`.
    success: bool,
    #[serde(flatten)]
    branch: &'a BranchChanges,
}

/// The guard with the parsers that the binary has beside its own.
pub(crate) fn guard() -> Guard {
    Guard::default().with_parser(Arc::new(ParParser))
}

pub(crate) fn run(arguments: &GuardArguments, cancel: &Cancel) -> u8 {
    let mut output = Output::new(&arguments.output, cancel);
    let here = std::env::current_dir().unwrap_or_else(|_| ".".into());
    let top = testrig_files::git_folder(&here).map_or(Path::new("."), |(top, _)| top);
    let root = arguments.project_dir.as_deref().unwrap_or(top);
    let branch = match BranchChanges::since(arguments.reference.as_deref(), root, &guard()) {
        Ok(branch) => branch,
        Err(problem) => return output.fail(problem),
    };
    let stops = branch.count(Severity::Stop);
    let notes = notes_of(&branch, root);
    output.save_notes(&notes);
    let on_stdout = arguments.output.reports.iter().find(|report| report.path.is_none());
    match (on_stdout, output.format) {
        (Some(report), _) => output.print(|out| report.format.write_notes(&notes, out)),
        (None, Format::Human) => output.print_text(&notes),
        (None, _) => {
            let document = GuardDocument { schema: SCHEMA, success: stops == 0, branch: &branch };
            output.print(|out| json::write_document(&document, out));
        }
    }
    output.exit_code(u8::from(stops > 0))
}

fn notes_of<'a>(branch: &'a BranchChanges, root: &'a Path) -> Notes<'a> {
    let since = format!("since {} ({:.7})", branch.reference, branch.merge_base);
    let to_review = counted(branch.count(Severity::Review), "change");
    let headline = match branch.count(Severity::Stop) {
        0 => format!("No test was lost {since}; {to_review} to review"),
        stops => format!(
            "Tests were lost {since}: {}, and {to_review} to review",
            counted(stops, "finding")
        ),
    };
    let notes = branch.changes.iter().map(|change| Note {
        is_error: change.severity == Severity::Stop,
        subject: &change.test,
        message: &change.detail,
        location: change.location.as_ref(),
    });
    Notes { headline, notes: notes.collect(), root }
}
