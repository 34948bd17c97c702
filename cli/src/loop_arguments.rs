//! The arguments of `testrig loop`, and the loop and the runner that they describe.

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};
use tdd_loop::{Agent, Loop};
use testrig_workflow::{Orchestrator, Policy};

use crate::arguments::{OutputArguments, seconds};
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

impl LoopArguments {
    pub(crate) fn driver(&self, project: &Path) -> Loop {
        Loop::new(project)
            .with_flag_hints()
            .state_file(self.state_file.clone())
            .max_cycles(self.max_cycles)
            .stuck_threshold(self.stuck_threshold)
            .tail_lines(self.tail_lines)
            .fix_timeout(self.fix_timeout)
            .guard(crate::guard::guard())
            .reset(self.reset)
    }

    pub(crate) fn runner(&self, project: &Path) -> Orchestrator {
        let mut policy = Policy::default();
        policy.retries = self.retries.unwrap_or(0);
        self.tests.orchestrator(project).policy(policy)
    }
}
