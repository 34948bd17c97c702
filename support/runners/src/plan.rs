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
    /// The commands that a test script expects the code under test to provide.
    pub(crate) tested_commands: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum PlanError {
    #[error("make cannot pass a pattern on: it would take `{0}` for another target")]
    PatternForMake(String),
    #[error("cannot write to the temporary folder: {0}")]
    Scratch(#[from] io::Error),
}

impl From<PlanError> for Problem {
    fn from(error: PlanError) -> Self {
        let hint = match error {
            PlanError::PatternForMake(_) => {
                "name the runner itself with --test-cmd, or drop --pattern"
            }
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
        let (mut used, mut expected) = (Vec::<&dyn Tool>::new(), None);
        for step in &survey.steps {
            if let Some((tool, _)) = tools::called_by(&step.command) {
                let is_heard = !step.command.redirected || tool.writes_reports();
                expected =
                    expected.or((step.source != Source::Conditional && is_heard).then_some(tool));
                if used.iter().all(|known| known.name() != tool.name()) {
                    used.push(tool);
                }
            }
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
        Ok(Self { line: Splice::apply(line, splices), tools: used, expected, tested_commands })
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
    fn edit(&mut self, line: &str, folder: &Path, depth: usize) -> io::Result<Edits> {
        let mut all = Edits::default();
        for command in shell::parse(line, folder) {
            let edits = self.edit_command(&command, depth)?;
            let ends_line = line[command.end()..].trim().is_empty();
            all.suffix = edits.suffix.filter(|_| all.splices.is_empty() && ends_line);
            all.splices.extend(edits.splices);
        }
        Ok(all)
    }

    fn edit_command(&mut self, command: &Simple, depth: usize) -> io::Result<Edits> {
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
        let kept = self.keep_module_path(command);
        let suffix = call.as_suffix().filter(|_| kept.is_none());
        Ok(Edits { splices: call.splices().into_iter().chain(kept).collect(), suffix })
    }

    fn edit_script_call(
        &mut self,
        command: &Simple,
        script: &ScriptCall,
        depth: usize,
    ) -> io::Result<Edits> {
        let inner = self.edit(&script.line, &script.folder, depth + 1)?;
        if let Some(words) = inner.suffix {
            let separator = script.needs_separator.then(|| "--".to_owned());
            let words: Vec<String> = separator.into_iter().chain(words).collect();
            let splices = vec![Splice::insert(command.end(), &words)];
            return Ok(Edits { splices, suffix: Some(words) });
        }
        let overrides_us =
            ["NODE_OPTIONS", "--test-reporter"].iter().any(|it| script.line.contains(it));
        if inner.splices.is_empty() || (self.pattern.is_none() && !overrides_us) {
            self.ask_hidden_tools(command)?;
            return Ok(Edits::default());
        }
        let start = command.words.first().map_or(0, |word| word.span.start);
        let text = in_place_of_manager(script, &Splice::apply(&script.line, inner.splices));
        Ok(Edits { splices: vec![Splice { range: start..command.end(), text }], suffix: None })
    }

    fn ask_hidden_tools(&mut self, command: &Simple) -> io::Result<()> {
        for step in Survey::of_command(command).steps {
            if let Some((tool, first)) = tools::called_by(&step.command)
                && tool.heeds_environment(&Call::new(&step.command, first), self.workspace)
            {
                tool.ask_through_environment(self.workspace)?;
            }
        }
        Ok(())
    }

    /// `PYTHONPATH=src pytest` would hide a plug-in that we put on that path.
    fn keep_module_path(&self, command: &Simple) -> Option<Splice> {
        let ours = self.workspace.environment.get("PYTHONPATH")?;
        let mut words = command.assignments.iter().chain(&command.words);
        let end = words.find(|word| word.value.starts_with("PYTHONPATH="))?.span.end;
        Some(Splice { range: end..end, text: format!(":{}", shell_words::quote(ours)) })
    }
}

/// A command that does what the package manager does for `script`, but runs `line`.
fn in_place_of_manager(script: &ScriptCall, line: &str) -> String {
    let programs = script.folder.ancestors().map(|folder| folder.join("node_modules/.bin"));
    let path: String = programs.filter(|it| it.is_dir()).map(|it| slashed(&it) + ":").collect();
    let hook = |when: &str| script.package.script(&format!("{when}{}", script.name));
    let steps = hook("pre").into_iter().chain([line]).chain(hook("post"));
    let steps: Vec<String> = steps.map(|step| format!("({step}\n)")).collect();
    let (path, event) = (shell_words::quote(&path), shell_words::quote(&script.name));
    let steps = shell_words::quote(&steps.join(" && ")).into_owned();
    format!("env PATH={path}\"$PATH\" npm_lifecycle_event={event} sh -c {steps}")
}
