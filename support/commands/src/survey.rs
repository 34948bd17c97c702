//! Follows a command line into the Makefiles, package scripts and shell scripts that it calls.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use testrig_files::{self as files, read_text};

use crate::makefile::{MakeCall, Makefile};
use crate::package::{self, ScriptCall};
use crate::shell::{self, Simple};

const MAX_DEPTH: usize = 6;
const MAX_STEPS: usize = 5000;

/// How a command was reached. The order is from the most to the least direct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Line,
    PackageScript,
    Recipe,
    /// A shell script, whose branches may never be taken.
    ShellScript,
}

/// A command that runs no further commands that we can see.
#[derive(Debug)]
pub struct Step {
    pub command: Simple,
    pub source: Source,
}

/// A file that says what to run.
#[derive(Debug, PartialEq, Eq, Hash, Clone)]
pub enum Driver {
    Makefile { file: PathBuf, targets: Vec<String> },
    Package { file: PathBuf, script: String },
    Shell { file: PathBuf },
}

#[derive(Debug, Default)]
pub struct Survey {
    pub steps: Vec<Step>,
    pub drivers: Vec<Driver>,
    seen: HashSet<Driver>,
}

impl Survey {
    pub fn of_line(line: &str, folder: &Path) -> Self {
        let mut survey = Self::default();
        survey.line(line, folder, Source::Line, 0);
        survey
    }

    pub fn of_command(command: &Simple) -> Self {
        let mut survey = Self::default();
        survey.command(command.clone(), Source::Line, 0);
        survey
    }

    fn line(&mut self, line: &str, folder: &Path, source: Source, depth: usize) {
        for command in shell::parse(line, folder) {
            self.command(command, source, depth);
        }
    }

    fn command(&mut self, command: Simple, source: Source, depth: usize) {
        if depth > MAX_DEPTH || self.steps.len() >= MAX_STEPS {
            return;
        }
        let first = self.steps.len();
        if let Some(call) = ScriptCall::of(&command) {
            let file = call.folder.join(package::FILE_NAME);
            if self.enter(Driver::Package { file, script: call.name }) {
                self.line(&call.line, &call.folder, source.max(Source::PackageScript), depth + 1);
            }
        } else if let Some(MakeCall { folder, file: Some(file), targets }) = MakeCall::of(&command)
        {
            let recipe = Makefile::parse(&read_text(&file).unwrap_or_default()).recipe(&targets);
            if self.enter(Driver::Makefile { file, targets }) {
                for line in recipe {
                    self.line(&line.text, &folder, source.max(Source::Recipe), depth + 1);
                }
            }
        } else if let ("sh" | "bash", [_, "-c", line, ..]) =
            (command.program(), &command.values()[..])
        {
            self.line(line, &command.folder, source, depth + 1);
        } else if let Some((file, text)) = shell_script(&command) {
            if self.enter(Driver::Shell { file }) {
                self.line(&text, &command.folder, Source::ShellScript, depth + 1);
            }
        } else {
            return self.steps.push(Step { command, source });
        }
        for step in &mut self.steps[first..] {
            step.command.redirected |= command.redirected;
        }
    }

    fn enter(&mut self, driver: Driver) -> bool {
        let is_new = self.seen.insert(driver.clone());
        self.drivers.extend(is_new.then_some(driver));
        is_new
    }
}

/// The shell script that `command` runs, and its text.
fn shell_script(command: &Simple) -> Option<(PathBuf, String)> {
    let words = command.values();
    let by_shell = matches!(command.program(), "sh" | "bash" | "dash" | "zsh");
    let name = match by_shell {
        true => words[1..].iter().find(|word| !word.starts_with('-'))?,
        false => words.first().filter(|word| word.contains('/') && !word.starts_with('/'))?,
    };
    // Build tools' own start scripts are those tools, not the project's.
    if matches!(files::file_name(name), "gradlew" | "mvnw") || name.contains("bin/") {
        return None;
    }
    let file = files::tidy(&command.folder.join(name));
    let text = read_text(&file).ok()?;
    let has_shell_line =
        text.lines().next().is_some_and(|it| it.starts_with("#!") && it.contains("sh"));
    (by_shell || has_shell_line || name.ends_with(".sh")).then_some((file, text))
}
