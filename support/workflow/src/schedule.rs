//! Launches a repository's suites, side by side within the limit of jobs, and gives one run.
//!
//! Each launch runs on a thread of its own and sends its events to the calling thread, where the
//! [`Ledger`] takes them. The launches' exits and logs are joined into one of each at the end.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, SyncSender};
use std::thread;

use testrig_files as files;
use testrig_model::text::counted;
use testrig_model::{
    Event, EventSink, Goal, Problem, ProblemKind, ProcessExit, RunInfo, RunRequest, Runner, Status,
};
use testrig_process::Scratch;

use crate::Project;
use crate::impact::Impact;
use crate::ledger::{Ended, Ledger};
use crate::route::{Routed, route};
use crate::suite::{Suite, shown_folder};

/// With this many events unread a runner waits, which bounds our memory.
const QUEUED_EVENTS: usize = 256;

/// The suites under a root, as one runner.
pub(crate) struct Schedule<'a> {
    pub(crate) root: &'a Path,
    pub(crate) suites: &'a [Suite],
    /// The projects that are no suite. A change may reach a suite through them.
    pub(crate) others: &'a [Project],
    pub(crate) will_retry: bool,
}

/// What the thread of a launch sends, with the index of its suite.
enum Message {
    Event(Event),
    Ended,
}

/// Sends a launch's events to the main thread, and its end too, even if its runner panics.
struct EventSender {
    index: usize,
    sender: SyncSender<(usize, Message)>,
}

impl EventSink for EventSender {
    fn emit(&mut self, event: Event) {
        // The receiver is gone only if the main thread has panicked.
        let _ = self.sender.send((self.index, Message::Event(event)));
    }
}

impl Drop for EventSender {
    fn drop(&mut self) {
        let _ = self.sender.send((self.index, Message::Ended));
    }
}

impl Runner for Schedule<'_> {
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.carry_out(Goal::Results, request, events);
    }

    fn list(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.carry_out(Goal::Listing, request, events);
    }

    /// Each suite answers for itself when a request is routed to it.
    fn can_select(&self) -> bool {
        true
    }
}

impl Schedule<'_> {
    fn carry_out(&self, goal: Goal, request: &RunRequest, events: &mut dyn EventSink) {
        let stopwatch = request.cancel.stopwatch();
        let mut routed = route(self.root, self.suites, request, goal, self.will_retry);
        if let Some(changed) = &request.changed {
            self.leave_out_unreached(changed, &mut routed, events);
        }
        let logs = match self.divide_log(request, &mut routed) {
            Ok(logs) => logs,
            Err(error) => return events.emit(cannot_log(&error).into()),
        };

        let mut ledger = Ledger::new(self.root, self.suites, &routed, goal, events);
        let first = ledger.first_launches();
        if ledger.has_several && !first.is_empty() {
            ledger.emit(Event::RunStarted(self.describe(&first)));
        }
        for problem in &routed.problems {
            ledger.emit(problem.clone().into());
        }
        self.launch_all(first.into(), &routed, goal, request, &mut ledger);
        ledger.close(request.cancel.reason().is_some());

        let mut ended = std::mem::take(&mut ledger.ended);
        // The end of a log is what gets shown, so the worst comes last.
        ended.sort_by_key(|launch| (launch.status >= Status::Failed, launch.index));
        if let (Some(path), Some(logs)) = (&request.log, &logs)
            && let Err(error) = self.join_logs(path, logs, ended.iter().map(|launch| launch.index))
        {
            ledger.emit(cannot_log(&error).into());
        }
        if let Some(mut exit) = worst_exit(&ended) {
            if ended.len() > 1 {
                exit.duration = Some(stopwatch.elapsed());
            }
            if logs.is_some() {
                exit.log = request.log.as_deref().map(files::slashed);
            }
            ledger.emit(Event::ProcessExited(exit));
        }
    }

    /// A log is written by one process at a time, so each of several suites gets its own, in the
    /// folder that this returns.
    fn divide_log(&self, request: &RunRequest, routed: &mut Routed) -> io::Result<Option<Scratch>> {
        if request.log.is_none() || self.suites.len() < 2 {
            return Ok(None);
        }
        let logs = Scratch::new()?;
        for (index, own) in routed.requests.iter_mut().enumerate() {
            if let Some(own) = own {
                own.log = Some(log_of(&logs, index));
            }
        }
        Ok(Some(logs))
    }

    /// Gives each suite only the changes that can reach it, and leaves out those with none.
    fn leave_out_unreached(
        &self,
        changed: &[PathBuf],
        routed: &mut Routed,
        events: &mut dyn EventSink,
    ) {
        if self.suites.len() < 2 {
            return;
        }
        let others = self.others.iter().map(|project| &*project.path).filter(|path| *path != ".");
        let impact =
            Impact::of(self.root, self.suites.iter().map(|suite| &*suite.folder).chain(others));
        let mut left_out = 0;
        for (suite, slot) in self.suites.iter().zip(&mut routed.requests) {
            let Some(own) = slot.as_mut().filter(|_| !suite.only_wraps) else { continue };
            let reaching = impact.reaching(&suite.folder, changed);
            if reaching.is_empty() && own.first.is_empty() {
                left_out += 1;
                *slot = None;
            } else {
                own.changed = Some(reaching);
            }
        }
        if left_out > 0 {
            routed.bypass_wrappers(self.suites);
            let projects = counted(left_out, "project");
            events.emit(Event::warning(format!("left out {projects} that no change affects")));
        }
    }

    /// Launches the suites in `queue`, and those that a wrapper then turns out not to have run.
    fn launch_all(
        &self,
        mut queue: VecDeque<usize>,
        routed: &Routed,
        goal: Goal,
        request: &RunRequest,
        ledger: &mut Ledger<'_>,
    ) {
        let launch = |index: usize, events: &mut dyn EventSink| {
            let runner = &self.suites[index].runner;
            match &routed.requests[index] {
                Some(own) if goal == Goal::Listing => runner.list(own, events),
                Some(own) => runner.run(own, events),
                None => {}
            }
        };
        let jobs =
            request.jobs.or(thread::available_parallelism().ok()).map_or(1, NonZeroUsize::get);
        thread::scope(|scope| {
            let (sender, receiver) = mpsc::sync_channel(QUEUED_EVENTS);
            let mut running: Vec<usize> = Vec::new();
            loop {
                // A lone suite is launched even so, and says in its own words that it was cancelled.
                if request.cancel.reason().is_some() && self.suites.len() > 1 {
                    queue.clear();
                }
                let must_wait = |index: usize| {
                    let suite = &self.suites[index];
                    suite.takes_turns
                        && running.iter().any(|&other| self.suites[other].kind == suite.kind)
                };
                let ready = queue
                    .iter()
                    .position(|&index| !must_wait(index))
                    .filter(|_| running.len() < jobs);
                if let Some(index) = ready.and_then(|at| queue.remove(at)) {
                    ledger.begin(index);
                    if running.is_empty() && queue.is_empty() {
                        // With nothing to run beside it, it needs no thread.
                        launch(index, &mut |event| ledger.take(index, event));
                        queue.extend(ledger.end(index));
                    } else {
                        running.push(index);
                        let mut events = EventSender { index, sender: sender.clone() };
                        scope.spawn(move || launch(index, &mut events));
                    }
                    continue;
                }
                if running.is_empty() {
                    return;
                }
                match receiver.recv() {
                    Ok((index, Message::Event(event))) => ledger.take(index, event),
                    Ok((index, Message::Ended)) => {
                        running.retain(|&other| other != index);
                        queue.extend(ledger.end(index));
                    }
                    Err(_) => return,
                }
            }
        });
    }

    /// The run as one shell line, from which the loop's guard learns what runs the tests.
    fn describe(&self, launches: &[usize]) -> RunInfo {
        let in_its_folder = |&index: &usize| {
            let suite = &self.suites[index];
            match suite.folder.as_str() {
                "" => suite.info.command.clone(),
                folder => format!("(cd {} && {})", shell_words::quote(folder), suite.info.command),
            }
        };
        let commands: Vec<String> = launches.iter().map(in_its_folder).collect();
        let count = self.suites.iter().filter(|suite| !suite.only_wraps).count();
        RunInfo::new("projects", commands.join(" && "), format!("{count} projects"))
    }

    fn join_logs(
        &self,
        path: &Path,
        logs: &Scratch,
        indexes: impl Iterator<Item = usize>,
    ) -> io::Result<()> {
        let mut whole = File::create(path)?;
        for index in indexes {
            let suite = &self.suites[index];
            writeln!(whole, "[{}] {}", shown_folder(&suite.folder), suite.info.command)?;
            match File::open(log_of(logs, index)) {
                Ok(mut own) => {
                    io::copy(&mut own, &mut whole)?;
                }
                // A runner that could not start has written nothing.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}

/// The exit that stands for all launches: the last that failed, or else the first.
fn worst_exit(ended: &[Ended]) -> Option<ProcessExit> {
    let has_results = ended.iter().any(|launch| launch.status != Status::NoTests);
    // A runner that found no test exits with an error, which is none if another found some.
    let counted = ended.iter().filter(|launch| !has_results || launch.status != Status::NoTests);
    let exits: Vec<&ProcessExit> = counted.filter_map(|launch| launch.exit.as_ref()).collect();
    exits.iter().rfind(|exit| exit.code != 0).or(exits.first()).map(|&exit| exit.clone())
}

fn log_of(logs: &Scratch, index: usize) -> PathBuf {
    logs.path().join(format!("{index}.log"))
}

fn cannot_log(error: &io::Error) -> Problem {
    Problem::new(ProblemKind::Setup, format!("cannot write the log: {error}"))
        .with_hint("make room for it, and make its folder writable")
}
