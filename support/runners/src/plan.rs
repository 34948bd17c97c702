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
use testrig_commands::survey::{Source, Step, Survey};
use testrig_files::slashed;
use testrig_model::{Problem, ProblemKind};

use super::OptionNames;
use super::call::{Call, Splice};
use super::context::LaunchContext;
use super::pattern::Pattern;
use super::setup;
use super::tools::{self, Tool};

const MAX_SCRIPT_DEPTH: usize = 6;

/// The edited line, and what is known beforehand of how it will behave.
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

/// Why a launch could not be made.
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

impl PlanError {
    pub(crate) fn into_problem(self, names: OptionNames) -> Problem {
        let OptionNames { command, pattern, ids, .. } = names;
        let hint = match self {
            Self::PatternForMake(_) => {
                format!("name the runner itself with {command}, or drop {pattern}")
            }
            Self::OnlyById(_) => format!("name the tests with {ids} or {pattern}"),
            Self::OutOfReach(_) => format!("name the runner itself with {command}"),
            Self::Refused(problem) => return *problem,
            Self::Scratch(_) => "make room there, or point TMPDIR elsewhere".to_owned(),
        };
        Problem::new(ProblemKind::Setup, self.to_string()).with_hint(hint)
    }
}

/// Whether we can change a step's arguments: it is in the line itself, or in a package script that
/// no task runner such as turbo starts.
pub(crate) fn is_editable(step: &Step, survey: &Survey) -> bool {
    step.source <= Source::PackageScript && survey.workspace_runners.is_empty()
}

impl Plan {
    pub(crate) fn new(
        line: &str,
        survey: &Survey,
        pattern: Option<&str>,
        context: &mut LaunchContext,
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
            if is_editable(step, survey) && tool.abilities().through_environment {
                chained_runs += 1;
            }
            context.call_folders.push(step.command.folder.clone());
            context
                .call_arguments
                .extend(step.command.words[first..].iter().map(|word| word.value.clone()));
        }
        if used.is_empty() {
            // The command may still start a tool in a way that we cannot see.
            for tool in tools::ALL.iter().filter(|tool| tool.is_safe_for_unknown_commands()) {
                tool.configure_environment(context)?;
            }
        }
        // These would replay an earlier run's output, and keep our variables from the tests.
        if survey.workspace_runners.iter().any(|name| matches!(&**name, "turbo" | "nx" | "lerna")) {
            context.set("TURBO_FORCE", "true");
            context.set("TURBO_ENV_MODE", "loose");
            context.set("NX_SKIP_NX_CACHE", "true");
        }
        let project = context.project.clone();
        let mut planner = Planner { pattern, context, has_selected: false };
        let mut splices = planner.edit(line, &project, 0)?.splices;
        if let Some(pattern) = pattern.filter(|_| !planner.has_selected) {
            splices.extend(as_last_argument(line, &project, pattern)?);
        }
        let tested_commands =
            if used.is_empty() { setup::tested_commands(survey) } else { Vec::new() };
        context.write_task()?;
        Ok(Self {
            line: Splice::apply(line, splices),
            tools: used,
            expected,
            chained_runs,
            tested_commands,
        })
    }
}

/// Gives the pattern to a command in which no tool took it.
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
    let mut words = Vec::new();
    if last.program() == "npm" && !last.values().contains(&"--") {
        words.push("--".to_owned());
    }
    words.push(pattern.to_owned());
    Ok(Some(Splice::insert(last.end(), &words)))
}

/// Walks a line and the package scripts that it calls, and collects the edits.
struct Planner<'a> {
    pattern: Option<&'a str>,
    context: &'a mut LaunchContext,
    /// A tool has taken the pattern.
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
            self.configure_hidden_tools(command)?;
            return Ok(Edits::default());
        };
        let mut call = Call::new(command, first);
        tool.configure_call(&mut call, self.context)?;
        if let Some(pattern) = self.pattern {
            tool.select(&Pattern::of(pattern, &command.folder), &mut call, self.context)?;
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
        // The package manager passes words at the end of its call on to the script.
        if let Some(mut words) = inner.suffix {
            if words.is_empty() {
                return Ok(Edits { splices: Vec::new(), suffix: Some(words) });
            }
            if script.needs_separator {
                words.insert(0, "--".to_owned());
            }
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
        if self.pattern.is_none() && self.context.task.is_plain_run() && !overrides_us {
            self.configure_hidden_tools(command)?;
            return Ok(Edits::default());
        }
        let start = command.words.first().map_or(0, |word| word.span.start);
        let text = in_place_of_manager(script, &Splice::apply(&script.line, inner.splices));
        Ok(Edits { splices: vec![Splice { range: start..command.end(), text }], suffix: None })
    }

    /// Sets up the tools behind a command that we cannot edit, such as `make test`. If one of them
    /// would ignore the task, running it would quietly run other tests than were asked for.
    fn configure_hidden_tools(&mut self, command: &Simple) -> Result<(), PlanError> {
        for step in Survey::of_command(command).steps {
            let Some((tool, first)) = tools::called_by(&step.command) else { continue };
            let sets_our_variable = !self.keep_our_variables(&step.command).is_empty();
            let is_heeded = tool.heeds_environment(&Call::new(&step.command, first), self.context);
            if is_heeded {
                tool.configure_environment(self.context)?;
            }
            let is_in_reach =
                is_heeded && tool.abilities().through_environment && !sets_our_variable;
            if !self.context.task.is_plain_run() && !is_in_reach {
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
                Some(("PYTHONPATH", _)) => tools::python::addition_to_path(self.context),
                Some(("NODE_OPTIONS", own)) if !own.contains("$NODE_OPTIONS") => {
                    tools::javascript::addition_to_options(self.context)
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
