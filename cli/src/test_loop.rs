//! `testrig loop`: one cycle, a watch or a whole loop with a fixer, and `status`, `accept` and `init`.
//!
//! `tdd_loop::Loop` gives each verdict. This prints it, in the format that was asked for.

use std::io::{self, IsTerminal};
use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tdd_loop::{Agent, ClosingReport, Cycle, Loop, Progress, Verdict};
use testrig_model::text::one_line;
use testrig_model::{Cancel, Event, Problem, ProblemKind, SCHEMA};
use testrig_render::Report;
use testrig_render::json::{self, Document};
use testrig_workflow::Saves;

use crate::arguments::Format;
use crate::loop_arguments::{LoopAction, LoopArguments};
use crate::output::Output;

pub(crate) fn run(arguments: &LoopArguments, cancel: &Cancel) -> u8 {
    if let Some(LoopAction::Hook { time_limit }) = arguments.action {
        return crate::hook::run(arguments, time_limit, cancel);
    }
    let project = match &arguments.project_dir {
        Some(folder) => folder.clone(),
        None => arguments.tests.root_around(Path::new(".")),
    };
    let output = Output::new(&arguments.output, cancel).catch_signals();
    let mut command = Command { arguments, project: &project, output };
    let code = match (&arguments.action, &arguments.fix_cmd) {
        (Some(LoopAction::Status), _) => command.status(),
        (Some(LoopAction::Init { agent }), _) => command.init(Agent::from(*agent)),
        (Some(_), _) => command.accept(),
        (None, Some(fixer)) => Ok(command.with_fixer(fixer, cancel)),
        (None, None) if arguments.watch => command.watch(cancel),
        (None, None) => {
            let cycle = command.cycle(arguments.reset, cancel);
            Ok(command.report(&cycle))
        }
    };
    let code = code.unwrap_or_else(|problem| command.output.fail(problem));
    command.output.exit_code(code)
}

struct Command<'a> {
    arguments: &'a LoopArguments,
    project: &'a Path,
    output: Output,
}

/// What `testrig loop --format json` prints.
#[derive(Serialize, JsonSchema)]
pub(crate) struct CycleDocument<'a> {
    schema: u32,
    success: bool,
    #[serde(flatten)]
    cycle: &'a Cycle,
    next_step: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    run: Option<Document<'a>>,
}

impl Command<'_> {
    fn driver(&self) -> Loop {
        self.arguments.driver(self.project)
    }

    fn cycle(&mut self, reset: bool, cancel: &Cancel) -> Cycle {
        let runner = self.arguments.runner(self.project);
        let request = self.arguments.tests.request(self.project, cancel);
        self.driver().reset(reset).cycle(&runner, &request, &mut |event| self.show(&event))
    }

    fn watch(&mut self, cancel: &Cancel) -> Result<u8, Problem> {
        let project = self.project;
        let mut reset = self.arguments.reset;
        let mut code = 0;
        let mut saves = Saves::under(project);
        // The command of the last cycle, unless that was cut short and another is due.
        let mut last_command: Option<String> = None;
        testrig_workflow::watch(&|| vec![project.into()], cancel, |cancel, saved| {
            let can_affect_tests =
                saves.can_affect_tests(saved, last_command.as_deref().unwrap_or_default());
            if last_command.is_some() && !can_affect_tests {
                return;
            }
            let cycle = self.cycle(std::mem::take(&mut reset), cancel);
            code = self.report(&cycle);
            last_command = (!cycle.was_cancelled()).then_some(cycle.test_command);
            if cancel.reason().is_none() {
                self.output.progress.say(crate::suite::WAITING);
            }
        })?;
        Ok(code)
    }

    fn with_fixer(&mut self, fixer: &str, cancel: &Cancel) -> u8 {
        let runner = self.arguments.runner(self.project);
        let request = self.arguments.tests.request(self.project, cancel);
        let last =
            self.driver().run_with_fixer(fixer, &runner, &request, |progress| match progress {
                Progress::Event(Event::Warning { message })
                    if self.output.format != Format::Ndjson =>
                {
                    self.output.progress.say(&format!("warning: {message}"));
                }
                Progress::Event(event) => self.show(&event),
                Progress::Red(cycle) if self.output.format == Format::Ndjson => {
                    self.report(cycle);
                }
                Progress::Red(cycle) => {
                    self.output
                        .progress
                        .say(&format!("Cycle {} is red. Running the fixer.", cycle.decision.cycle));
                }
                Progress::FixerOutput(line) => self.output.progress.say(line),
                _ => {}
            });
        let code = self.report(&last);
        if self.output.format == Format::Human && last.decision.verdict != Verdict::SetupError {
            match self.driver().status() {
                Ok(Some(closing_report)) => self.output.print_text(&closing_report),
                Ok(None) => {}
                Err(error) => self.output.progress.say(&format!("warning: {error}")),
            }
        }
        code
    }

    /// Scripts read the report with standard error mixed in, so progress is for terminals alone.
    fn show(&mut self, event: &Event) {
        if self.output.format == Format::Ndjson || io::stderr().is_terminal() {
            self.output.show(event);
        }
    }

    fn report(&mut self, cycle: &Cycle) -> u8 {
        self.output.progress = Default::default();
        let verdict = cycle.decision.verdict;
        let mut report = Report::of_tests(&cycle.run);
        report.root = self.project;
        for problem in self.output.save(&report) {
            self.output.progress.say(&format!("error: {}", problem.message));
        }
        let document = |run| CycleDocument {
            schema: SCHEMA,
            success: verdict == Verdict::Green,
            cycle,
            next_step: cycle.next_step(),
            run,
        };
        match self.output.format {
            Format::Human if cycle.was_cancelled() => {
                self.output.progress.say("Cancelled: this cycle does not count.")
            }
            Format::Human => self.output.print_text(cycle),
            Format::Json => self
                .output
                .print(|out| json::write_document(&document(Some(Document::of(&report))), out)),
            Format::Ndjson => {
                self.output.print(|out| json::write_event("verdict", &document(None), out))
            }
        }
        // An agent reads through a pipe, and is not to learn of this.
        let is_stopped_by_guard = verdict == Verdict::Stuck && !cycle.decision.tampering.is_empty();
        if is_stopped_by_guard && io::stdin().is_terminal() && io::stderr().is_terminal() {
            self.output.progress.say("To approve a deliberate change, run `testrig loop accept`.");
        }
        self.exit_code(verdict)
    }

    fn exit_code(&self, verdict: Verdict) -> u8 {
        if self.arguments.exit_code {
            verdict.exit_code()
        } else {
            u8::from(verdict == Verdict::SetupError)
        }
    }

    fn status(&mut self) -> Result<u8, Problem> {
        let driver = self.driver();
        let report = driver.status().map_err(|error| driver.problem(error))?;
        let report: ClosingReport =
            report.ok_or_else(|| no_loop("no loop has run in this project"))?;
        match self.output.format {
            Format::Human => self.output.print_text(&report),
            _ => self.output.print(|out| json::write_document(&report, out)),
        }
        Ok(report.verdict().filter(|_| self.arguments.exit_code).map_or(0, Verdict::exit_code))
    }

    fn init(&mut self, agent: Agent) -> Result<u8, Problem> {
        // Agents read their settings at the top of the repository, whichever project this is in.
        let project = testrig_workflow::project_folder(self.project)?;
        let top =
            testrig_files::git_folder(&project).filter(|_| self.arguments.project_dir.is_none());
        let driver = Loop::new(top.map_or(&*project, |(top, _)| top)).with_flag_hints();
        let files = driver.install(agent).map_err(|error| driver.problem(error))?;
        match self.output.format {
            Format::Human => {
                self.output.print(|out| files.iter().try_for_each(|file| writeln!(out, "{file}")))
            }
            _ => self.output.print(|out| {
                json::write_document(&json!({ "schema": SCHEMA, "files": files }), out)
            }),
        }
        Ok(0)
    }

    fn accept(&mut self) -> Result<u8, Problem> {
        let driver = self.driver();
        let accepted = driver
            .accept()
            .map_err(|error| driver.problem(error))?
            .ok_or_else(|| no_loop("no loop is under way in this project"))?;
        match self.output.format {
            Format::Human if accepted.is_empty() => {
                self.output.print(|out| writeln!(out, "No test has been changed."))
            }
            Format::Human => self.output.print(|out| {
                for change in &accepted {
                    let test = one_line(&change.test);
                    writeln!(out, "Accepted {test}: {}", one_line(&change.detail))?;
                }
                Ok(())
            }),
            _ => self.output.print(|out| {
                json::write_document(&json!({ "schema": SCHEMA, "accepted": accepted }), out)
            }),
        }
        Ok(0)
    }
}

fn no_loop(message: &str) -> Problem {
    Problem::new(ProblemKind::Setup, message)
        .with_hint("run `testrig loop` first, or name the project with --project-dir")
}
