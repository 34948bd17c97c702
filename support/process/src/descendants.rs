//! Finds a job's processes in Linux's `/proc`, including those that left its session.
//!
//! The job's command is the *leader* of a session. A process is the job's if it is in that session,
//! has the job's *mark* among its variables, was seen to be the job's before, or is a child of such
//! a process. A daemon has left the session and lost its parent, but it keeps the mark.

use std::collections::HashSet;
use std::fs;
use std::time::{Duration, Instant};

use memchr::memmem;

use crate::scope::Scope;

/// Parts of the command lines of servers that build tools keep between runs on purpose.
const BUILD_SERVERS: &[&str] = &[
    "GradleDaemon",
    "KotlinCompileDaemon",
    "mvnd",
    "sccache",
    "VBCSCompiler",
    "/nodeReuse:true",
    // MSBuild Server.
    "/nodemode:8",
    "watchman",
    "bazel(",
];

/// Within this time process ids cannot wrap all the way round, so new ones lie in one range.
const NO_WRAP: Duration = Duration::from_millis(250);

pub(crate) struct Descendants {
    leader: i32,
    mark: String,
    started: Instant,
    /// Processes seen to be ours, with their start times: they stay ours when their parent dies.
    known: HashSet<(i32, u64)>,
}

struct Process {
    pid: i32,
    parent: i32,
    session: i32,
    start: u64,
}

impl Descendants {
    pub(crate) fn of(leader: u32, mark: String) -> Self {
        let leader = i32::try_from(leader).unwrap_or(i32::MAX);
        Self { leader, mark, started: Instant::now(), known: HashSet::new() }
    }

    /// The job's live processes, or `None` if `/proc` cannot be read.
    pub(crate) fn running(&mut self, scope: Scope) -> Option<Vec<i32>> {
        let mut others: Vec<Process> = self.candidates()?.filter_map(Process::read).collect();
        if scope == Scope::Leftovers {
            self.spare_build_servers(&mut others);
        }
        let mut ours: Vec<Process> = others.extract_if(.., |process| self.owns(process)).collect();
        // Their children are ours too, at any depth.
        let mut next = 0;
        while let Some(parent) = ours.get(next).map(|process| process.pid) {
            ours.extend(others.extract_if(.., |process| process.parent == parent));
            next += 1;
        }
        self.known.extend(ours.iter().map(|process| (process.pid, process.start)));
        Some(ours.iter().map(|process| process.pid).collect())
    }

    /// Removes each build server and, if it has a session of its own, all that is in that session.
    fn spare_build_servers(&self, processes: &mut Vec<Process>) {
        let mut spared_sessions = Vec::new();
        for server in processes.extract_if(.., |process| process.is_build_server()) {
            // MSBuild's nodes and the C# compiler's server stay in the session that started them.
            if server.session != self.leader {
                spared_sessions.push(server.session);
            }
        }
        processes.retain(|process| !spared_sessions.contains(&process.session));
    }

    /// The ids that may be the job's. Reading every process costs milliseconds, which would double
    /// the cost of a short job, so for one of those only the ids given out since its start are read.
    fn candidates(&self) -> Option<Box<dyn Iterator<Item = i32>>> {
        if self.started.elapsed() < NO_WRAP
            && let Some(newest) = newest_pid()
            && (self.leader..self.leader.saturating_add(64)).contains(&newest)
        {
            return Some(Box::new(self.leader..=newest));
        }
        let entries = fs::read_dir("/proc").ok()?;
        Some(Box::new(entries.filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())))
    }

    fn owns(&self, process: &Process) -> bool {
        process.session == self.leader
            || self.known.contains(&(process.pid, process.start))
            || process.file_contains("environ", &[&self.mark])
    }
}

fn newest_pid() -> Option<i32> {
    fs::read_to_string("/proc/loadavg").ok()?.split_whitespace().last()?.parse().ok()
}

impl Process {
    /// `None` for what is not a live process: a zombie, a thread, or one that has gone.
    fn read(pid: i32) -> Option<Self> {
        let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
        // The name before the fields is in parentheses and can hold anything.
        let fields = str::from_utf8(&stat[memchr::memrchr(b')', &stat)? + 1..]).ok()?;
        let fields: Vec<&str> = fields.split_whitespace().collect();
        // They count from the state, which is field 3 in proc_pid_stat(5). A thread has no exit signal.
        let is_thread = *fields.get(35)? == "-1";
        if is_thread || matches!(*fields.first()?, "Z" | "X") {
            return None;
        }
        Some(Self {
            pid,
            parent: fields.get(1)?.parse().ok()?,
            session: fields.get(3)?.parse().ok()?,
            start: fields.get(19)?.parse().ok()?,
        })
    }

    fn is_build_server(&self) -> bool {
        self.file_contains("cmdline", BUILD_SERVERS)
    }

    fn file_contains(&self, file: &str, texts: &[&str]) -> bool {
        // The process may have gone, or be another user's.
        let bytes = fs::read(format!("/proc/{}/{file}", self.pid)).unwrap_or_default();
        texts.iter().any(|text| memmem::find(&bytes, text.as_bytes()).is_some())
    }
}
