//! Finds out whether a suite passes because its tests were changed.
//!
//! [`Baseline::capture`] keeps the text of each test when it is first red. [`Baseline::check`] later
//! compares it with
//! the files as they are: by syntax tree where there is a grammar, and by token elsewhere.

mod additions;
mod baseline;
mod capture;
mod check;
mod closure;
mod comparison;
pub mod conventions;
mod data;
mod declared;
mod drivers;
mod equivalence;
mod examples;
mod executable;
mod finding;
mod fsharp;
mod helpers;
mod hooks;
mod outline;
mod par;
mod settings;
mod sources;
#[cfg(feature = "syntax-trees")]
mod syntax;
mod tokens;

use std::path::Path;

pub use self::baseline::Baseline;
pub use self::capture::RedRun;
pub use self::check::Findings;
pub use self::declared::{DeclaredTest, declared_tests};
pub use self::executable::executable_lines;
pub use self::finding::{Change, ChangeKind, TestKey};
pub use self::sources::Sources;
use testrig_commands::survey::{Script, Survey};

fn parse(path: &str, text: &str) -> Option<outline::Outline> {
    match testrig_files::extension(path) {
        "fs" | "fsx" => Some(fsharp::parse(path, text)),
        "par" => Some(par::parse(path, text)),
        #[cfg(feature = "syntax-trees")]
        _ => syntax::parse(path, text),
        #[cfg(not(feature = "syntax-trees"))]
        _ => None,
    }
}

/// Whether `command` runs `file`, or hands it to something that it runs.
fn runs_file(command: &str, file: &str, project: &Path) -> bool {
    let survey = Survey::of_line(command, project);
    let path = project.join(file);
    let mut words = survey.steps.iter().flat_map(|step| {
        step.command.words.iter().map(|word| step.command.folder.join(&word.value))
    });
    survey.scripts.contains(&Script::Shell { file: path.clone() })
        || words.any(|word| testrig_files::tidy(&word) == path)
}
