//! Carries a conversation over a socket that the module dials, and keeps its time limits.
//!
//! We listen on a loopback port, and start the module with that port among its arguments. One loop
//! then waits for the process to end, for a connection, for bytes, and for a tick at which the limits
//! are checked. A module that must stop is asked to cancel, and is killed if it does not.

use std::io::{self, Read};
use std::net::Ipv4Addr;
use std::time::Duration;

use testrig_model::{Cancel, CancelReason, Problem};
use testrig_process::Job;
use tokio::io::Interest;
use tokio::net::{TcpListener, TcpStream};

use super::launch::{Exit, Launch};
use crate::documents::cannot;
use crate::ending::{COVERAGE_TOO_LOW, Fault, Phase, Stop};
use crate::hang;
use crate::jit_profile::{self, JitProfile};
use crate::ledger::Ledger;
use crate::module::{Platform, StartInfo};
use crate::protocol::{Conversation, DesignMode, Dialect, JsonRpc, Purpose};
use crate::traces::Trace;

const TICK: Duration = Duration::from_millis(20);
const CONNECT_LIMIT: Duration = Duration::from_secs(90);
/// How long a module that was asked to cancel has before it is killed.
const GRACE: Duration = Duration::from_secs(3);
/// How long a module may take to end after its last answer, unless it has coverage to write.
const EXIT_LIMIT: Duration = Duration::from_secs(30);
/// How late the news that a test has ended may come. The platform sends its news in batches.
const NEWS_DELAY: Duration = Duration::from_millis(500);
/// VSTest loses the batch that it is filling when its host dies, so up to this many tests each
/// result is sent alone. Beyond, that would cost too much time.
const MAX_UNBATCHED: usize = 2000;

/// What tells a module of this platform to dial `port`.
pub(crate) fn arguments(platform: Option<Platform>, port: &str, parent: &str) -> Vec<String> {
    match platform {
        Some(Platform::VsTest) => {
            vec![format!("/Port:{port}"), format!("/ParentProcessId:{parent}")]
        }
        _ => ["--server", "--client-port", port].map(Into::into).into(),
    }
}

struct Connection<'a, 'l> {
    launch: &'a Launch<'a>,
    conversation: Conversation,
    ledger: &'a mut Ledger<'l>,
    socket: Option<TcpStream>,
    /// The connections of MTP's test host controllers, which must stay open. An option such as
    /// `--crashdump` makes the module start as one, and run its tests in a child.
    controllers: Vec<TcpStream>,
    is_listening: bool,
    buffer: Vec<u8>,
    /// Raised to end the process by force.
    kill: Cancel,
    stopping: Option<Stopping>,
    /// The launch's age when the conversation was first seen to be over.
    over_at: Option<Duration>,
}

/// Why a module is being stopped, in which phase, and since which age of the launch.
struct Stopping {
    stop: Stop,
    phase: Phase,
    since: Duration,
    traces: Vec<Trace>,
}

pub(super) async fn carry_out(launch: &Launch<'_>, ledger: &mut Ledger<'_>) -> Result<(), Fault> {
    let unable = |error| cannot("listen on the loopback address", &error);
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.map_err(unable)?;
    let port = listener.local_addr().map_err(unable)?.port().to_string();
    let mut start = launch.start.clone();
    start.arguments.add(arguments(launch.module.platform, &port, &std::process::id().to_string()));
    let mut profile = use_jit_profile(launch, &mut start)?;

    let mut connection = Connection::new(launch, ledger);
    let job = Job::new(start.command()).cancel(&connection.kill);
    let process_id = job.process_id();
    let mut process = std::pin::pin!(launch.supervise(&start, job, |_| ()));
    let mut on_waiting = launch.on_waiting.filter(|_| launch.is_vstest());
    let mut ticks = tokio::time::interval(TICK);
    let mut clock = launch.context.request.cancel.stopwatch();
    // The clock starts anew after a pause that must not count, and this is the age until then.
    let mut age_before = Duration::ZERO;
    let exit = loop {
        connection.ledger.age = age_before + clock.elapsed();
        let outgoing = &connection.conversation.outgoing;
        tokio::select! {
            exit = &mut process => break exit?,
            Ok((socket, _)) = listener.accept(), if connection.is_listening => {
                connection.connect(socket);
            }
            () = ready(connection.socket.as_ref(), outgoing) => connection.exchange(),
            _ = ticks.tick() => {
                if let Some(stop) = connection.reason_to_stop() {
                    let mut traces = Vec::new();
                    if connection.hangs(&stop) && let Some(&id) = process_id.get() {
                        traces = hang::traces(id, launch.is_vstest(), launch.scratch).await;
                        // That took time, in which the module could not be heard.
                        age_before = connection.ledger.age;
                        clock = launch.context.request.cancel.stopwatch();
                    }
                    connection.begin_to_stop(stop, traces);
                }
                connection.enforce_end();
            }
        }
        // A request is sent only in the next round, so the folder goes or comes before it.
        if let Some(profile) = &mut profile {
            let is_at_work =
                matches!(connection.conversation.phase, Phase::Listing | Phase::Running);
            profile
                .set_hidden(is_at_work)
                .map_err(|error| cannot("use a temporary folder", &error))?;
        }
        // Before the debugger is there no test has run, so the first notice is the host's own.
        if let Some((tell, id)) = on_waiting.zip(connection.conversation.waiting) {
            tell(id);
            on_waiting = None;
        }
    };
    let has_controller = !connection.controllers.is_empty();
    connection.drain();

    // A controller, or a child that was left, may have written to the same profile.
    let is_clean = exit.finished.code == 0 && !exit.finished.left_processes;
    let was_alone = !has_controller && connection.kill.reason().is_none();
    let has_run = launch.purpose != Purpose::List && connection.ledger.reported > 0;
    connection.judge(exit)?;
    if is_clean
        && was_alone
        && has_run
        && let Some(profile) = profile
        && let Err(error) = profile.keep()
    {
        tracing::debug!(%error, "cannot keep the start-up profile");
    }
    Ok(())
}

/// Gives the launch a start-up profile, where that is safe and pays. VSTest gets none: it ends its
/// test host before it says so, which leaves no moment at which only that host could write one.
fn use_jit_profile<'a>(
    launch: &Launch<'a>,
    start: &mut StartInfo,
) -> Result<Option<JitProfile<'a>>, Problem> {
    let cache = launch.context.cache;
    // Compiling ahead is more work in all, so it only pays on a core that has nothing else to do.
    let pays = launch.context.has_idle_core && cache.is_on();
    let has_own = start.variable(jit_profile::VARIABLE).is_some();
    if launch.is_vstest() || launch.on_waiting.is_some() || !pays || has_own {
        return Ok(None);
    }
    let profile = JitProfile::lay_out(cache, launch.module.path(), launch.scratch)
        .map_err(|error| cannot("write to a temporary folder", &error))?;
    start.environment.push((jit_profile::VARIABLE.into(), profile.path()));
    Ok(Some(profile))
}

fn dialect(launch: &Launch<'_>, ledger: &Ledger<'_>) -> Box<dyn Dialect> {
    if !launch.is_vstest() {
        return Box::new(JsonRpc::new(launch.start.arguments.value("--treenode-filter")));
    }
    Box::new(DesignMode::new(
        launch.module.path().to_string_lossy().into(),
        launch.start.settings.clone().unwrap_or_default(),
        launch.start.filter.clone(),
        launch.expected_tests,
        // A limit for each test needs to hear of each start at once.
        if ledger.test_timeout().is_some() { usize::MAX } else { MAX_UNBATCHED },
    ))
}

/// Waits until the socket can be read or, if there is something to send, written.
async fn ready(socket: Option<&TcpStream>, outgoing: &[u8]) {
    let Some(socket) = socket else { return std::future::pending().await };
    let mut interest = Interest::READABLE;
    if !outgoing.is_empty() {
        interest |= Interest::WRITABLE;
    }
    // An error shows again when the socket is read.
    let _ = socket.ready(interest).await;
    // A socket that is always ready would otherwise keep the events from being delivered.
    tokio::task::yield_now().await;
}

impl<'a, 'l> Connection<'a, 'l> {
    fn new(launch: &'a Launch<'a>, ledger: &'a mut Ledger<'l>) -> Self {
        Self {
            launch,
            conversation: Conversation::new(dialect(launch, ledger), launch.purpose),
            ledger,
            socket: None,
            controllers: Vec::new(),
            is_listening: true,
            buffer: vec![0; 64 << 10],
            kill: Cancel::default(),
            stopping: None,
            over_at: None,
        }
    }

    fn connect(&mut self, socket: TcpStream) {
        // This only saves time.
        let _ = socket.set_nodelay(true);
        self.socket = Some(socket);
        self.is_listening = false;
        self.conversation.connect();
    }

    /// Sends and receives what it can without waiting.
    fn exchange(&mut self) {
        let Some(socket) = &self.socket else { return };
        let outgoing = &mut self.conversation.outgoing;
        match socket.try_write(outgoing) {
            Ok(length) => {
                outgoing.drain(..length);
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            // The module has gone, which its exit will tell.
            Err(_) => outgoing.clear(),
        }
        // The module writes a header and its body apart, and waits for an acknowledgement between.
        #[cfg(target_os = "linux")]
        let _ = socket.set_quickack(true);
        match socket.try_read(&mut self.buffer) {
            Ok(length @ 1..) => {
                if !self.receive(length) {
                    self.socket = None;
                }
            }
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.socket = None,
        }
        if self.conversation.peer_is_controller {
            self.controllers.extend(self.socket.take());
            self.is_listening = true;
        }
    }

    /// Says whether the bytes in the buffer made sense.
    fn receive(&mut self, length: usize) -> bool {
        match self.conversation.receive(&self.buffer[..length], self.ledger) {
            Ok(()) => true,
            Err(cause) => {
                self.begin_to_stop(Stop::Garbled(cause), Vec::new());
                false
            }
        }
    }

    /// Takes what the process sent just before it ended, and then its controller's list of files.
    fn drain(&mut self) {
        for socket in self.socket.take().into_iter().chain(std::mem::take(&mut self.controllers)) {
            // What cannot be read leaves the conversation unfinished, which is a fault.
            let Ok(mut socket) = socket.into_std() else { continue };
            while let Ok(length @ 1..) = socket.read(&mut self.buffer)
                && self.receive(length)
            {}
            self.conversation.forget_peer();
        }
    }

    fn reason_to_stop(&self) -> Option<Stop> {
        let request = self.launch.context.request;
        let age = self.ledger.age;
        let phase = self.conversation.phase;
        if self.stopping.is_some() {
            return None;
        }
        if request.cancel.reason().is_some() {
            return Some(Stop::Cancelled);
        }
        if let Some(limit) = request.timeout.filter(|limit| age > *limit) {
            return Some(Stop::TimedOut(limit));
        }
        if phase == Phase::Greeting && age > CONNECT_LIMIT && self.launch.on_waiting.is_none() {
            return Some(Stop::Silent(CONNECT_LIMIT));
        }
        if phase != Phase::Running {
            return None;
        }
        let limit = self.ledger.test_timeout()?;
        let overdue = self.ledger.overdue(limit.saturating_add(NEWS_DELAY));
        if overdue.is_empty() {
            None
        } else if self.ledger.cannot_resume() {
            Some(Stop::TimedOut(limit))
        } else {
            Some(Stop::TestsTimedOut(overdue, limit))
        }
    }

    fn hangs(&self, stop: &Stop) -> bool {
        self.conversation.phase == Phase::Running
            && matches!(stop, Stop::TimedOut(_) | Stop::TestsTimedOut(..))
    }

    fn begin_to_stop(&mut self, stop: Stop, traces: Vec<Trace>) {
        if self.stopping.is_some() {
            return;
        }
        if matches!(stop, Stop::TestsTimedOut(..)) {
            // Asked to cancel, it would fail the other tests under way, which are to run again.
            self.kill.cancel_now(CancelReason::Terminated);
        } else {
            self.ledger.interrupt(stop.reason());
            self.conversation.cancel();
        }
        let phase = self.conversation.phase;
        self.stopping = Some(Stopping { stop, phase, since: self.ledger.age, traces });
    }

    /// Ends a process that was asked to stop, or has nothing left to do, and is still there.
    fn enforce_end(&mut self) {
        let Launch { context, collects, on_waiting, .. } = *self.launch;
        let cancel = &context.request.cancel;
        let age = self.ledger.age;
        let has_hung_up = self.socket.is_none() && !self.is_listening;
        if let Some(Stopping { phase, since, .. }) = self.stopping {
            // A collector must get the time to put the assemblies back as they were.
            let is_unwanted = cancel.reason() == Some(CancelReason::Superseded) && !collects;
            if age > since + GRACE || cancel.is_urgent() || is_unwanted {
                self.kill.cancel_now(CancelReason::Terminated);
            } else if phase == Phase::Greeting || self.socket.is_none() {
                // It cannot have heard the request to cancel, so it gets a signal.
                self.kill.cancel(CancelReason::Terminated);
            }
        } else if self.conversation.phase == Phase::Over || has_hung_up {
            let since = *self.over_at.get_or_insert(age);
            if age > since + EXIT_LIMIT && !collects && on_waiting.is_none() {
                self.kill.cancel(CancelReason::Terminated);
            }
        }
    }

    /// Whether the launch did all that it was asked to.
    fn judge(self, exit: Exit) -> Result<(), Fault> {
        if let Some(Stopping { stop, phase, traces, .. }) = self.stopping {
            return Err(Fault { traces, ..exit.fault(phase, stop) });
        }
        let launch = self.launch;
        let code = exit.finished.code;
        let was_stopped = self.kill.reason().is_some();
        let is_threshold = code == COVERAGE_TOO_LOW && self.conversation.phase == Phase::Over;
        let stop = if is_threshold { Stop::CoverageTooLow } else { Stop::exited(&exit.finished) };
        // VSTest's own exit code says nothing about its host, and is now and then 1 for no reason.
        let has_ended_well = code == 0 || was_stopped || launch.is_vstest();
        if let Some(Fault { phase, stop, .. }) = self.conversation.end(stop, has_ended_well) {
            return Err(exit.fault(phase, stop));
        }
        if was_stopped {
            let name = self.ledger.namer.label();
            let message = format!("{name} did not end after its tests, and was stopped");
            launch.context.events.warn(message);
        }
        Ok(())
    }
}
