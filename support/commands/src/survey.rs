//! Follows a command line into the Makefiles, package scripts and shell scripts that it calls.
//!
//! A [`Survey`] has the commands that really run in the end, and the files that lead to them. For
//! `make test`, whose recipe is `npm test`, whose script is `jest`, its one step is `jest`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use testrig_files::{self as files, read_text};

use crate::makefile::{MakeCall, Makefile};
use crate::package::{self, ScriptCall};
use crate::shell::{self, Simple};
use crate::workspace::WorkspaceCall;

const MAX_DEPTH: usize = 8;
const MAX_STEPS: usize = 50_000;

/// How a command was reached. The order is from the most to the least direct.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// The line itself.
    Line,
    /// A script of a `package.json`.
    PackageScript,
    /// A recipe of a Makefile.
    Recipe,
    /// A shell script, whose branches may never be taken, or a package that may not be chosen.
    Conditional,
}

/// A command that runs no further commands that we can see.
#[derive(Debug)]
pub struct Step {
    /// The command.
    pub command: Simple,
    /// The least direct part of the way to it.
    pub source: Source,
}

/// A file that says what to run.
#[derive(Debug, PartialEq, Eq, Hash, Clone)]
pub enum Script {
    /// A Makefile, or a file that one includes.
    Makefile {
        /// Its absolute path.
        file: PathBuf,
        /// Empty for the default target.
        targets: Vec<String>,
    },
    /// A `package.json`.
    Package {
        /// Its absolute path.
        file: PathBuf,
        /// The name of the script.
        script: String,
    },
    /// A shell script.
    Shell {
        /// Its absolute path.
        file: PathBuf,
    },
}

/// All that a command line can be seen to run.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Survey {
    /// The commands.
    pub steps: Vec<Step>,
    /// The files that lead to them.
    pub scripts: Vec<Script>,
    /// The programs that run a script in the members of a workspace, such as `turbo`.
    pub workspace_runners: Vec<String>,
    seen: HashSet<Script>,
}

impl Survey {
    /// Follows `line`, which runs in `folder`.
    pub fn of_line(line: &str, folder: &Path) -> Self {
        let mut survey = Self::default();
        survey.line(line, folder, Source::Line, 0);
        survey
    }

    /// Follows one command of a line.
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
        let first_new = self.steps.len();
        let depth = depth + 1;
        if let Some(call) = WorkspaceCall::of(&command) {
            let source = if call.is_exact { source } else { Source::Conditional };
            for script in call.scripts {
                self.package_script(&script.folder, script.name, &script.line, source, depth);
            }
            self.workspace_runners.push(call.program);
        } else if let Some(call) = ScriptCall::of(&command) {
            self.package_script(&call.folder, call.name, &call.line, source, depth);
        } else if let Some(MakeCall { folder, file: Some(file), targets }) = MakeCall::of(&command)
        {
            self.make(&folder, file, targets, source, depth);
        } else if let ("sh" | "bash", [_, "-c", line, ..]) =
            (command.program(), &command.values()[..])
        {
            self.line(line, &command.folder, source, depth);
        } else if let Some((file, text)) = shell_script(&command) {
            if self.enter(Script::Shell { file }) {
                self.line(&text, &command.folder, Source::Conditional, depth);
            }
        } else {
            return self.steps.push(Step { command, source });
        }
        // Where the outer command's output goes, that of all within it goes.
        for step in &mut self.steps[first_new..] {
            step.command.redirected |= command.redirected;
        }
    }

    fn package_script(
        &mut self,
        folder: &Path,
        name: String,
        line: &str,
        source: Source,
        depth: usize,
    ) {
        if self.enter(Script::Package { file: folder.join(package::FILE_NAME), script: name }) {
            self.line(line, folder, source.max(Source::PackageScript), depth);
        }
    }

    fn make(
        &mut self,
        folder: &Path,
        file: PathBuf,
        targets: Vec<String>,
        source: Source,
        depth: usize,
    ) {
        let makefile = Makefile::read(&file, folder);
        if !self.enter(Script::Makefile { file, targets: targets.clone() }) {
            return;
        }
        for file in makefile.included() {
            self.enter(Script::Makefile { file: file.clone(), targets: targets.clone() });
        }
        for line in makefile.recipe(&targets) {
            self.line(&line.text, folder, source.max(Source::Recipe), depth);
        }
    }

    /// Notes a script, and says whether it is new. Scripts may call each other in a circle.
    fn enter(&mut self, script: Script) -> bool {
        let is_new = self.seen.insert(script.clone());
        if is_new {
            self.scripts.push(script);
        }
        is_new
    }
}

/// The shell script that `command` runs, and its text.
fn shell_script(command: &Simple) -> Option<(PathBuf, String)> {
    let words = command.values();
    let by_shell = matches!(command.program(), "sh" | "bash" | "dash" | "zsh");
    let name = if by_shell {
        words[1..].iter().find(|word| !word.starts_with('-'))?
    } else {
        words.first().filter(|word| word.contains('/') && !word.starts_with('/'))?
    };
    // Build tools' own start scripts are those tools, not the project's.
    if matches!(files::file_name(name), "gradlew" | "mvnw") || name.contains("bin/") {
        return None;
    }
    let file = files::tidy(&command.folder.join(name));
    let text = read_text(&file).ok()?;
    let has_shell_line =
        text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("sh"));
    (by_shell || has_shell_line || name.ends_with(".sh")).then_some((file, text))
}
