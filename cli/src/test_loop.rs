//! `testrig loop`.

use std::io::{self, IsTerminal};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::json;
use tdd_loop::{Agent, ClosingReport, Cycle, Loop, Progress, Verdict};
use testrig_model::text::one_line;
use testrig_model::{Cancel, Event, Problem, ProblemKind, SCHEMA};
use testrig_render::Report;
use testrig_render::json::{self, Document};
use testrig_workflow::{Orchestrator, Policy, Saves};

use crate::arguments::{Format, OutputArguments, seconds};
use crate::output::Output;
use crate::project::TestArguments;

#[derive(Args)]
pub(crate) struct LoopArguments {
    #[command(subcommand)]
    pub(crate) action: Option<LoopAction>,
    /// The root folder [default: the project around this folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub(crate) project_dir: Option<PathBuf>,
    #[command(flatten)]
    pub(crate) tests: TestArguments,
    /// Stop at this many red cycles [default: 10]
    #[arg(long, global = true, value_name = "N", value_parser = count)]
    pub(crate) max_cycles: Option<NonZeroU32>,
    /// Stop at this many equal failures in a row [default: 3]
    #[arg(long, global = true, value_name = "N", value_parser = count)]
    pub(crate) stuck_threshold: Option<NonZeroU32>,
    /// Run a failed test again up to this often; one that then passes is flaky
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u32).range(..=100))]
    pub(crate) retries: Option<u32>,
    /// End the report with this many of the last lines of output, whatever they say
    #[arg(long, global = true, value_name = "N")]
    pub(crate) tail_lines: Option<usize>,
    /// Keep the state here [default: in git's own folder]
    #[arg(long, global = true, value_name = "PATH")]
    pub(crate) state_file: Option<PathBuf>,
    /// Forget the state first, and so begin a new loop
    #[arg(long)]
    pub(crate) reset: bool,
    /// Exit with 0 for GREEN, 1 CONTINUE, 3 SETUP_ERROR, 5 STUCK and 6 CAP_REACHED
    #[arg(long, global = true)]
    pub(crate) exit_code: bool,
    /// Run a cycle whenever a file changes
    #[arg(long, conflicts_with = "fix_cmd")]
    pub(crate) watch: bool,
    /// Run the whole loop, and give each red report to this bash line on its standard input
    #[arg(long, value_name = "CMD", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub(crate) fix_cmd: Option<String>,
    /// Stop each call of --fix-cmd after this long [default: 1800]
    #[arg(long, value_name = "SECONDS", value_parser = seconds, requires = "fix_cmd")]
    pub(crate) fix_timeout: Option<Duration>,
    #[command(flatten)]
    pub(crate) output: OutputArguments,
}

#[derive(Subcommand)]
pub(crate) enum LoopAction {
    /// Show the closing report of the latest loop
    Status,
    /// Approve the changes made so far to the tests
    Accept,
    /// Answer a coding agent's start or stop hook
    Hook {
        /// How long the agent waits for the hook [default: as long as that agent does]
        #[arg(long, value_name = "SECONDS", value_parser = seconds)]
        time_limit: Option<Duration>,
    },
    /// Install the hooks, the skill and the deny rules for a coding agent
    Init {
        /// The agent
        #[arg(long, value_enum)]
        agent: AgentName,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum AgentName {
    Claude,
    Codex,
    Gemini,
    Cursor,
    Copilot,
}

impl From<AgentName> for Agent {
    fn from(name: AgentName) -> Self {
        match name {
            AgentName::Claude => Self::Claude,
            AgentName::Codex => Self::Codex,
            AgentName::Gemini => Self::Gemini,
            AgentName::Cursor => Self::Cursor,
            AgentName::Copilot => Self::Copilot,
        }
    }
}

fn count(text: &str) -> Result<NonZeroU32, &'static str> {
    text.parse().map_err(|_| "expected a whole number from 1")
}

pub(crate) fn run(arguments: &LoopArguments, cancel: &Cancel) -> u8 {
    let project = &arguments
        .project_dir
        .clone()
        .unwrap_or_else(|| arguments.tests.root_around(Path::new(".")));
    let mut command = match arguments.action {
        Some(LoopAction::Hook { time_limit }) => {
            return crate::hook::run(arguments, time_limit, cancel);
        }
        _ => Command {
            arguments,
            project,
            output: Output::new(&arguments.output, cancel).catch_signals(),
        },
    };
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

pub(crate) fn driver(arguments: &LoopArguments, project: &Path) -> Loop {
    Loop::new(project)
        .state_file(arguments.state_file.clone())
        .max_cycles(arguments.max_cycles)
        .stuck_threshold(arguments.stuck_threshold)
        .tail_lines(arguments.tail_lines)
        .fix_timeout(arguments.fix_timeout)
        .guard(crate::guard::guard())
        .reset(arguments.reset)
}

pub(crate) fn runner(arguments: &LoopArguments, project: &Path) -> Orchestrator {
    let mut policy = Policy::default();
    policy.retries = arguments.retries.unwrap_or(0);
    arguments.tests.orchestrator(project).policy(policy)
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
        driver(self.arguments, self.project)
    }

    fn cycle(&mut self, reset: bool, cancel: &Cancel) -> Cycle {
        let runner = runner(self.arguments, self.project);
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
        let runner = runner(self.arguments, self.project);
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
        let has_ended =
            self.output.format == Format::Human && last.decision.verdict != Verdict::SetupError;
        if let Some(report) = self.driver().status().ok().flatten().filter(|_| has_ended) {
            self.output.print_text(&report);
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
        let (verdict, mut report) = (cycle.decision.verdict, Report::of_tests(&cycle.run));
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
        let report: ClosingReport =
            self.driver().status()?.ok_or_else(|| no_loop("no loop has run in this project"))?;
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
        let files = Loop::new(top.map_or(&*project, |(top, _)| top)).install(agent)?;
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
        let accepted = self
            .driver()
            .accept()?
            .ok_or_else(|| no_loop("no loop is under way in this project"))?;
        match self.output.format {
            Format::Human if accepted.is_empty() => {
                self.output.print(|out| writeln!(out, "No test has been changed."))
            }
            Format::Human => self.output.print(|out| {
                accepted.iter().try_for_each(|it| {
                    writeln!(out, "Accepted {}: {}", one_line(&it.test), one_line(&it.detail))
                })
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
