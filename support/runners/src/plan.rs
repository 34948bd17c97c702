//! Turns the user's command into one that reports each test and honours the pattern.
//!
//! A runner in the line itself gets more arguments. One in a package script gets them through the
//! package manager, or, if they cannot go at the end, the script runs in the manager's place. One
//! that is out of reach, as in a Makefile, is asked through its environment variables.

use std::io;
use std::path::Path;

use testrig_commands::makefile::MakeCall;
use testrig_commands::package::ScriptCall;
use testrig_commands::shell::{self, Simple};
use testrig_commands::survey::{Source, Survey};
use testrig_files::slashed;
use testrig_model::{Problem, ProblemKind};

use super::call::{Call, Splice};
use super::pattern::Pattern;
use super::setup;
use super::tools::{self, Tool};
use super::workspace::Workspace;

const MAX_SCRIPT_DEPTH: usize = 6;

pub(crate) struct Plan {
    pub(crate) line: String,
    /// The runners that the command was seen to call.
    pub(crate) tools: Vec<&'static dyn Tool>,
    /// One of them that is sure to be called, so that its silence means that it ran no test.
    pub(crate) expected: Option<&'static dyn Tool>,
    /// How many runners the line itself starts one after the other, of those that say when they begin.
    pub(crate) chained_runs: usize,
    /// The commands that a test script expects the code under test to provide.
    pub(crate) tested_commands: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum PlanError {
    #[error("make cannot pass a pattern on: it would take `{0}` for another target")]
    PatternForMake(String),
    #[error("`{0}` selects tests by their ids alone, and cannot list them")]
    OnlyById(String),
    #[error("{0} is started where testrig cannot change its arguments")]
    OutOfReach(&'static str),
    #[error("{}", .0.message)]
    Refused(Box<Problem>),
    #[error("cannot write to the temporary folder: {0}")]
    Scratch(#[from] io::Error),
}

impl From<Problem> for PlanError {
    fn from(problem: Problem) -> Self {
        Self::Refused(Box::new(problem))
    }
}

impl From<PlanError> for Problem {
    fn from(error: PlanError) -> Self {
        let hint = match error {
            PlanError::PatternForMake(_) => {
                "name the runner itself with --test-cmd, or drop --pattern"
            }
            PlanError::OnlyById(_) => "name the tests with --id or --pattern",
            PlanError::OutOfReach(_) => "name the runner itself with --test-cmd",
            PlanError::Refused(problem) => return *problem,
            PlanError::Scratch(_) => "make room there, or point TMPDIR elsewhere",
        };
        Self::new(ProblemKind::Setup, error.to_string()).with_hint(hint)
    }
}

impl Plan {
    pub(crate) fn new(
        line: &str,
        survey: &Survey,
        pattern: Option<&str>,
        workspace: &mut Workspace,
    ) -> Result<Self, PlanError> {
        let mut used: Vec<&dyn Tool> = Vec::new();
        let mut expected = None;
        let mut chained_runs = 0;
        for step in &survey.steps {
            let Some((tool, first)) = tools::called_by(&step.command) else { continue };
            let is_heard = !step.command.redirected || tool.writes_reports();
            if expected.is_none() && is_heard && step.source != Source::Conditional {
                expected = Some(tool);
            }
            if used.iter().all(|known| known.name() != tool.name()) {
                used.push(tool);
            }
            let is_in_line =
                step.source <= Source::PackageScript && survey.workspace_runners.is_empty();
            chained_runs += usize::from(is_in_line && tool.abilities().through_environment);
            workspace.call_folders.push(step.command.folder.clone());
            workspace
                .call_arguments
                .extend(step.command.words[first..].iter().map(|word| word.value.clone()));
        }
        if used.is_empty() {
            for tool in tools::ALL.iter().filter(|tool| tool.is_safe_to_ask_blindly()) {
                tool.ask_through_environment(workspace)?;
            }
        }
        // These would replay an earlier run's output, and keep our variables from the tests.
        if survey.workspace_runners.iter().any(|name| matches!(&**name, "turbo" | "nx" | "lerna")) {
            workspace.set("TURBO_FORCE", "true");
            workspace.set("TURBO_ENV_MODE", "loose");
            workspace.set("NX_SKIP_NX_CACHE", "true");
        }
        let project = workspace.project.clone();
        let mut planner = Planner { pattern, workspace, has_selected: false };
        let mut splices = planner.edit(line, &project, 0)?.splices;
        if let Some(pattern) = pattern.filter(|_| !planner.has_selected) {
            splices.extend(as_last_argument(line, &project, pattern)?);
        }
        let tested_commands =
            if used.is_empty() { setup::tested_commands(survey) } else { Vec::new() };
        workspace.write_task()?;
        Ok(Self {
            line: Splice::apply(line, splices),
            tools: used,
            expected,
            chained_runs,
            tested_commands,
        })
    }
}

fn as_last_argument(line: &str, folder: &Path, pattern: &str) -> Result<Option<Splice>, PlanError> {
    let mut commands = shell::parse(line, folder);
    // In `run-tests | tee log` the argument is for the head of the pipeline.
    while commands.len() > 1 && commands[commands.len() - 2].operator == "|" {
        commands.pop();
    }
    let Some(last) = commands.last() else { return Ok(None) };
    if MakeCall::of(last).is_some() {
        return Err(PlanError::PatternForMake(pattern.to_owned()));
    }
    let separator = (last.program() == "npm" && !last.values().contains(&"--")).then_some("--");
    let words: Vec<String> = separator.into_iter().chain([pattern]).map(str::to_owned).collect();
    Ok(Some(Splice::insert(last.end(), &words)))
}

struct Planner<'a> {
    pattern: Option<&'a str>,
    workspace: &'a mut Workspace,
    has_selected: bool,
}

#[derive(Default)]
struct Edits {
    splices: Vec<Splice>,
    /// The same edits as words to add to the line, where that is all they are.
    suffix: Option<Vec<String>>,
}

impl Planner<'_> {
    fn edit(&mut self, line: &str, folder: &Path, depth: usize) -> Result<Edits, PlanError> {
        let mut all = Edits::default();
        for command in shell::parse(line, folder) {
            let edits = self.edit_command(&command, depth)?;
            let ends_line = line[command.end()..].trim().is_empty();
            all.suffix = edits.suffix.filter(|_| all.splices.is_empty() && ends_line);
            all.splices.extend(edits.splices);
        }
        Ok(all)
    }

    fn edit_command(&mut self, command: &Simple, depth: usize) -> Result<Edits, PlanError> {
        if let Some(script) = ScriptCall::of(command).filter(|_| depth < MAX_SCRIPT_DEPTH) {
            return self.edit_script_call(command, &script, depth);
        }
        let Some((tool, first)) = tools::called_by(command) else {
            self.ask_hidden_tools(command)?;
            return Ok(Edits::default());
        };
        let mut call = Call::new(command, first);
        tool.ask_through_arguments(&mut call, self.workspace)?;
        if let Some(pattern) = self.pattern {
            tool.select(&Pattern::of(pattern, &command.folder), &mut call, self.workspace)?;
            self.has_selected = true;
        }
        let kept = if tool.abilities().through_environment {
            self.keep_our_variables(command)
        } else {
            Vec::new()
        };
        let suffix = call.as_suffix().filter(|_| kept.is_empty());
        Ok(Edits { splices: call.splices().into_iter().chain(kept).collect(), suffix })
    }

    fn edit_script_call(
        &mut self,
        command: &Simple,
        script: &ScriptCall,
        depth: usize,
    ) -> Result<Edits, PlanError> {
        let inner = self.edit(&script.line, &script.folder, depth + 1)?;
        if let Some(words) = inner.suffix {
            if words.is_empty() {
                return Ok(Edits { splices: Vec::new(), suffix: Some(words) });
            }
            let separator = script.needs_separator.then(|| "--".to_owned());
            let words: Vec<String> = separator.into_iter().chain(words).collect();
            let splices = vec![Splice::insert(command.end(), &words)];
            return Ok(Edits { splices, suffix: Some(words) });
        }
        // A script that needs no edit runs as it is, and so does one for which asking through the
        // environment is enough.
        if inner.splices.iter().all(Splice::is_empty) {
            return Ok(Edits::default());
        }
        let overrides_us = ["NODE_OPTIONS", "--test-reporter", "--watch"]
            .iter()
            .any(|text| script.line.contains(text));
        if self.pattern.is_none() && !self.workspace.task.is_special() && !overrides_us {
            self.ask_hidden_tools(command)?;
            return Ok(Edits::default());
        }
        let start = command.words.first().map_or(0, |word| word.span.start);
        let text = in_place_of_manager(script, &Splice::apply(&script.line, inner.splices));
        Ok(Edits { splices: vec![Splice { range: start..command.end(), text }], suffix: None })
    }

    fn ask_hidden_tools(&mut self, command: &Simple) -> Result<(), PlanError> {
        for step in Survey::of_command(command).steps {
            let Some((tool, first)) = tools::called_by(&step.command) else { continue };
            let sets_our_variable = !self.keep_our_variables(&step.command).is_empty();
            let is_heeded =
                tool.heeds_environment(&Call::new(&step.command, first), self.workspace);
            if is_heeded {
                tool.ask_through_environment(self.workspace)?;
            }
            let is_in_reach =
                is_heeded && tool.abilities().through_environment && !sets_our_variable;
            if self.workspace.task.is_special() && !is_in_reach {
                return Err(PlanError::OutOfReach(tool.name()));
            }
        }
        Ok(())
    }

    /// `PYTHONPATH=src pytest` or `NODE_OPTIONS=--flag jest` would drop what we put in that variable.
    fn keep_our_variables(&self, command: &Simple) -> Vec<Splice> {
        let mut splices = Vec::new();
        for word in command.assignments.iter().chain(&command.words) {
            let ours = match word.value.split_once('=') {
                Some(("PYTHONPATH", _)) => tools::python::addition_to_path(self.workspace),
                Some(("NODE_OPTIONS", own)) if !own.contains("$NODE_OPTIONS") => {
                    tools::javascript::addition_to_options(self.workspace)
                }
                _ => continue,
            };
            let end = word.span.end;
            splices.push(Splice { range: end..end, text: shell_words::quote(&ours).into_owned() });
        }
        splices
    }
}

/// A command that does what the package manager does for `script`, but runs `line`.
fn in_place_of_manager(script: &ScriptCall, line: &str) -> String {
    let programs = script.folder.ancestors().map(|folder| folder.join("node_modules/.bin"));
    let path: String =
        programs.filter(|folder| folder.is_dir()).map(|folder| slashed(&folder) + ":").collect();
    let hook = |when: &str| script.package.script(&format!("{when}{}", script.name));
    let steps = hook("pre").into_iter().chain([line]).chain(hook("post"));
    let steps: Vec<String> = steps.map(|step| format!("({step}\n)")).collect();
    let steps = shell_words::quote(&steps.join(" && ")).into_owned();
    let path = shell_words::quote(&path);
    let event = shell_words::quote(&script.name);
    format!("env PATH={path}\"$PATH\" npm_lifecycle_event={event} sh -c {steps}")
}
