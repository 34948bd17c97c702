//! One launch of a module: its process, whichever route talks to it.
//!
//! This completes the command, runs it as a job, and reads its output for a crash's stack trace and
//! for the notice that it waits for a debugger. Results never come from that output.

use std::path::Path;

use testrig_model::Problem;
use testrig_process::{Capture, Finished, Job, Lines};

use crate::context::Context;
use crate::documents::cannot;
use crate::ending::{Fault, Phase, Stop};
use crate::hang;
use crate::module::{Module, Platform, StartInfo};
use crate::protocol::Purpose;
use crate::results::ResultsFolder;
use crate::traces::{CrashReader, Trace};

/// The lines of a module's output that explain a fault.
const EVIDENCE_LINES: usize = 40;

pub(crate) struct Launch<'a> {
    pub(crate) context: Context<'a>,
    pub(crate) module: &'a Module,
    pub(crate) start: StartInfo,
    pub(crate) purpose: Purpose,
    pub(crate) uses_command_line: bool,
    /// Empty, temporary, and for this launch alone.
    pub(crate) scratch: &'a Path,
    pub(crate) results: &'a ResultsFolder,
    /// About how many tests the module has.
    pub(crate) expected_tests: usize,
    /// Makes the module wait for a debugger, and is told the process that does.
    pub(crate) on_waiting: Option<&'a (dyn Fn(u32) + Sync)>,
    /// A collector is on, which may take long to end.
    pub(crate) collects: bool,
}

/// A process that has ended.
pub(super) struct Exit {
    pub(super) finished: Finished,
    /// The end of what it printed.
    output: String,
    crash: Option<Trace>,
}

impl Exit {
    pub(super) fn fault(self, phase: Phase, stop: Stop) -> Fault {
        // If the process did not die, what looks like a crash was printed by a test.
        let traces = match self.crash {
            Some(trace) if stop.is_death() => vec![trace],
            _ => Vec::new(),
        };
        Fault { phase, stop, output: self.output, traces }
    }
}

impl Launch<'_> {
    pub(super) fn is_vstest(&self) -> bool {
        self.module.platform == Some(Platform::VsTest)
    }

    /// Adds what is new at each launch, and takes away what this one must not have.
    pub(super) fn complete_command(&mut self) -> Result<(), Problem> {
        if self.is_vstest() {
            let settings = self.start.settings.get_or_insert_default();
            settings.set_results_folder(&self.results.path);
        } else {
            if let Some(settings) = &self.start.settings {
                let file = self.write("testrig.runsettings", &settings.to_string())?;
                self.start.arguments.add(["--settings", &file]);
            }
            if self.results.is_private {
                self.start.arguments.take("--results-directory");
                let folder = self.results.path.to_string_lossy();
                self.start.arguments.add(["--results-directory", &folder]);
            }
            if self.purpose == Purpose::List {
                self.start.arguments.take_options_for_runs();
            }
        }
        if self.on_waiting.is_some() {
            let names: &[&str] = if self.is_vstest() {
                &["VSTEST_HOST_DEBUG", "VSTEST_DEBUG_NOBP"]
            } else {
                &["TESTINGPLATFORM_WAIT_ATTACH_DEBUGGER"]
            };
            for &name in names {
                self.start.environment.push((name.into(), "1".into()));
            }
        }
        Ok(())
    }

    /// Writes a file to the scratch folder, and returns its path.
    pub(super) fn write(&self, name: &str, text: &str) -> Result<String, Problem> {
        let file = self.scratch.join(name);
        std::fs::write(&file, text)
            .map_err(|error| cannot(&format!("write {}", file.display()), &error))?;
        Ok(file.to_string_lossy().into_owned())
    }

    /// Runs the job, which is that of `start`, to its end.
    pub(super) async fn supervise(
        &self,
        start: &StartInfo,
        job: Job,
        mut on_output: impl FnMut(&[u8]),
    ) -> Result<Exit, Problem> {
        let events = self.context.events;
        tracing::debug!(command = start.line(), folder = %start.folder.display(), "module");
        let process = job.process_id();
        let mut lines = Lines::default();
        let mut output = Capture::default();
        let mut crash = CrashReader::default();
        // VSTest gives that notice over its socket.
        let mut on_waiting = self.on_waiting.filter(|_| !self.is_vstest());
        let mut on_line = |line: &str| {
            // Only the process that was started counts, so nothing that is printed can name another.
            if let (Some(tell), Some(&id)) = (on_waiting, process.get())
                && line.contains(&format!("Waiting for debugger to attach... Process Id: {id},"))
            {
                tell(id);
                on_waiting = None;
            } else if !line.starts_with(hang::OUTPUT_MARK) {
                events.output(line);
                output.push(line);
                crash.read_line(line);
            }
        };
        // The platform handles SIGINT, and not SIGTERM.
        let running = job.stop_by_interrupt().run(|bytes| {
            events.log(bytes);
            on_output(bytes);
            lines.push(bytes, &mut on_line);
        });
        let finished =
            running.await.map_err(|error| cannot(&format!("start {}", start.line()), &error))?;
        lines.finish(on_line);
        if finished.left_processes {
            let name = self.module.name();
            events.warn(format!("{name} left processes running, and they were stopped"));
        }
        Ok(Exit { finished, output: output.last_lines(EVIDENCE_LINES), crash: crash.finish() })
    }
}
