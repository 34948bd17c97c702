//! The three ways to talk to a module, behind one call.

mod command_line;
mod socket;

use std::path::Path;
use std::time::Duration;

use testrig_model::{Cancel, Problem, ProblemKind};
use testrig_process::{Capture, Finished, Job, Lines, signal_name};

pub(crate) use self::command_line::{lacks as command_line_lacks, shown as command_line_arguments};
pub(crate) use self::socket::arguments as socket_arguments;
use crate::ending::Fault;
use crate::events::Events;
use crate::ledger::{Goal, Ledger};
use crate::module::{Module, Platform, Start};

/// The lines of a module's output that explain a fault.
const EVIDENCE_LINES: usize = 40;

/// One launch of a module.
pub(crate) struct Launch<'a> {
    pub(crate) module: &'a Module,
    pub(crate) start: Start,
    pub(crate) uses_command_line: bool,
    /// Empty, and for this launch alone.
    pub(crate) scratch: &'a Path,
    /// A VSTest filter that narrows a run of everything.
    pub(crate) filter: Option<String>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) cancel: &'a Cancel,
    pub(crate) events: &'a Events,
    /// Makes the module wait for a debugger, and is told the process that does.
    pub(crate) on_waiting: Option<&'a (dyn Fn(u32) + Sync)>,
    /// A collector is on, which may take long to end.
    pub(crate) collects: bool,
}

impl Launch<'_> {
    pub(crate) async fn go(mut self, goal: Goal, ledger: &mut Ledger<'_>) -> Result<(), Fault> {
        let is_vstest = self.module.platform == Some(Platform::VsTest);
        let results = self.scratch.join("results").to_string_lossy().into_owned();
        if is_vstest {
            let settings = self.start.settings.get_or_insert_default();
            let folder = &mut settings.at("RunConfiguration.ResultsDirectory").text;
            if self.collects || folder.is_empty() {
                *folder = results;
            }
        } else {
            if let Some(settings) = &self.start.settings {
                let file = self.write("testrig.runsettings", &settings.to_string())?;
                self.start.add(["--settings", &file]);
            }
            if self.collects || self.uses_command_line {
                self.start.take("--results-directory");
                self.start.add(["--results-directory", &results]);
            }
        }
        if self.on_waiting.is_some() {
            let names: &[&str] = match is_vstest {
                true => &["VSTEST_HOST_DEBUG", "VSTEST_DEBUG_NOBP"],
                false => &["TESTINGPLATFORM_WAIT_ATTACH_DEBUGGER"],
            };
            self.start.environment.extend(names.iter().map(|&name| (name.into(), "1".into())));
        }
        match self.uses_command_line {
            true => command_line::go(&self, goal, ledger).await,
            false => socket::go(&self, goal, ledger).await,
        }
    }

    /// Writes a file to the scratch folder, and returns its path.
    fn write(&self, name: &str, text: &str) -> Result<String, Problem> {
        let file = self.scratch.join(name);
        std::fs::write(&file, text)
            .map_err(|error| cannot(&format!("write {}", file.display()), &error))?;
        Ok(file.to_string_lossy().into_owned())
    }

    /// Runs the process, and returns how it ended and the end of what it printed.
    async fn supervise(
        &self,
        start: &Start,
        prepare: impl FnOnce(Job) -> Job,
        mut on_output: impl FnMut(&[u8]),
    ) -> Result<(Finished, String), Problem> {
        // The platform handles SIGINT, and not SIGTERM.
        let job = prepare(Job::new(start.command()).stop_by_interrupt());
        let (mut lines, mut output, pid) = (Lines::default(), Capture::default(), job.process_id());
        let mut on_waiting =
            self.on_waiting.filter(|_| self.module.platform == Some(Platform::Mtp));
        let mut on_line = |line: &str| {
            // Only the process that was started counts, so nothing that is printed can name another.
            let is_own = |pid: &&u32| {
                line.contains(&format!("Waiting for debugger to attach... Process Id: {pid},"))
            };
            match on_waiting.and_then(|tell| Some((tell, pid.get().filter(is_own)?))) {
                Some((tell, &pid)) => {
                    tell(pid);
                    on_waiting = None;
                }
                None => output.push(line),
            }
        };
        let running = job.run(|bytes| {
            self.events.log(bytes);
            on_output(bytes);
            lines.push(bytes, &mut on_line);
        });
        let finished =
            running.await.map_err(|error| cannot(&format!("start {}", start.line()), &error))?;
        lines.finish(on_line);
        if finished.left_processes {
            let name = self.module.description.get("AssemblyName");
            self.events.warn(format!("{name} left processes running, and they were stopped"));
        }
        Ok((finished, output.last_lines(EVIDENCE_LINES)))
    }
}

pub(crate) fn cannot(action: &str, error: &std::io::Error) -> Problem {
    Problem::new(ProblemKind::Setup, format!("cannot {action}: {error}"))
}

fn exit_words(finished: &Finished) -> String {
    match finished.signal {
        Some(signal) => format!("was killed by {}", signal_name(signal)),
        None => format!("exited with code {}", finished.code),
    }
}
