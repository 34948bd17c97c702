//! Carries a conversation over a socket that the module dials.

use std::io::{self, Read};
use std::net::Ipv4Addr;
use std::time::{Duration, Instant};

use testrig_model::{Cancel, CancelReason};
use tokio::io::Interest;
use tokio::net::{TcpListener, TcpStream};

use super::{Launch, cannot, exit_words};
use crate::ending::{Fault, Stop};
use crate::ledger::{Goal, Ledger};
use crate::module::Platform;
use crate::protocol::{Conversation, DesignMode, Dialect, JsonRpc, Phase};

const TICK: Duration = Duration::from_millis(20);
const CONNECT_LIMIT: Duration = Duration::from_secs(90);
/// How long a module that was asked to cancel has before it is killed.
const GRACE: Duration = Duration::from_secs(3);
/// How long a module may take to end after its last answer, unless it has coverage to write.
const EXIT_LIMIT: Duration = Duration::from_secs(30);

/// What tells a module of this platform to dial `port`.
pub(crate) fn arguments(platform: Option<Platform>, port: &str, parent: &str) -> Vec<String> {
    match platform {
        Some(Platform::VsTest) => {
            vec![format!("/Port:{port}"), format!("/ParentProcessId:{parent}")]
        }
        _ => ["--server", "--client-port", port].map(Into::into).into(),
    }
}

struct Line<'a, 'l> {
    conversation: Conversation,
    ledger: &'a mut Ledger<'l>,
    socket: Option<TcpStream>,
    /// Parent processes, whose connections must stay open.
    parked: Vec<TcpStream>,
    is_listening: bool,
    buffer: Vec<u8>,
    /// Why it is being stopped, in which phase, and since when.
    stop: Option<(Stop, Phase, Instant)>,
    over_at: Option<Instant>,
}

pub(super) async fn go(
    launch: &Launch<'_>,
    goal: Goal,
    ledger: &mut Ledger<'_>,
) -> Result<(), Fault> {
    let listener =
        TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await.and_then(|it| Ok((it.local_addr()?, it)));
    let (address, listener) =
        listener.map_err(|error| cannot("listen on the loopback address", &error))?;
    let (module, mut start) = (launch.module, launch.start.clone());
    start.add(arguments(
        module.platform,
        &address.port().to_string(),
        &std::process::id().to_string(),
    ));
    let dialect: Box<dyn Dialect> = match module.platform {
        Some(Platform::VsTest) => Box::new(DesignMode::new(
            module.path().to_string_lossy().into(),
            start.settings.clone().unwrap_or_default(),
            launch.filter.clone(),
            ledger.listed().count(),
        )),
        _ => Box::new(JsonRpc::default()),
    };
    let mut line = Line {
        conversation: Conversation::new(dialect, goal),
        ledger,
        socket: None,
        parked: Vec::new(),
        is_listening: true,
        buffer: vec![0; 64 << 10],
        stop: None,
        over_at: None,
    };

    let (kill, started) = (Cancel::default(), Instant::now());
    let mut process = std::pin::pin!(launch.supervise(&start, |job| job.cancel(&kill), |_| ()));
    let mut on_waiting = launch.on_waiting.filter(|_| module.platform == Some(Platform::VsTest));
    let mut ticks = tokio::time::interval(TICK);
    let (finished, output) = loop {
        tokio::select! {
            ended = &mut process => break ended?,
            Ok((socket, _)) = listener.accept(), if line.is_listening => line.connect(socket),
            () = ready(line.socket.as_ref(), &line.conversation.outgoing) => line.exchange(),
            _ = ticks.tick() => line.keep_time(launch, started, &kill),
        }
        // Before the debugger is there no test has run, so the first notice is the host's own.
        if let Some((tell, pid)) = on_waiting.zip(line.ledger.waiting) {
            tell(pid);
            on_waiting = None;
        }
    };
    line.drain();

    let was_stopped = kill.reason().is_some();
    // VSTest's own exit code says nothing about its host, and is now and then 1 for no reason.
    let has_ended_well =
        finished.code == 0 || was_stopped || module.platform == Some(Platform::VsTest);
    let (phase, stop) = match line.stop {
        Some((stop, phase, _)) => (phase, stop),
        None => match line.conversation.end(exit_words(&finished), has_ended_well) {
            Some(shortfall) => shortfall,
            None if was_stopped => {
                launch.events.warn(format!(
                    "{} did not end after its tests, and was stopped",
                    line.ledger.namer.label()
                ));
                return Ok(());
            }
            None => return Ok(()),
        },
    };
    Err(Fault { phase, stop, output })
}

async fn ready(socket: Option<&TcpStream>, outgoing: &[u8]) {
    let Some(socket) = socket else { return std::future::pending().await };
    let interest = if outgoing.is_empty() {
        Interest::READABLE
    } else {
        Interest::READABLE | Interest::WRITABLE
    };
    // An error shows again when the socket is read.
    let _ = socket.ready(interest).await;
    // A socket that is always ready would otherwise keep the events from being delivered.
    tokio::task::yield_now().await;
}

impl Line<'_, '_> {
    fn connect(&mut self, socket: TcpStream) {
        // This only saves time.
        let _ = socket.set_nodelay(true);
        (self.socket, self.is_listening) = (Some(socket), false);
        self.conversation.connect();
    }

    fn exchange(&mut self) {
        let Some(socket) = &self.socket else { return };
        let outgoing = &mut self.conversation.outgoing;
        match socket.try_write(outgoing) {
            Ok(length) => drop(outgoing.drain(..length)),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            Err(_) => outgoing.clear(),
        }
        // The module writes a header and its body apart, and waits for an acknowledgement between.
        #[cfg(target_os = "linux")]
        let _ = socket.set_quickack(true);
        match socket.try_read(&mut self.buffer) {
            Ok(length @ 1..) => self.receive(length),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
            _ => self.socket = None,
        }
        if self.conversation.has_wrong_peer {
            self.parked.extend(self.socket.take());
            self.is_listening = true;
        }
    }

    fn receive(&mut self, length: usize) {
        if let Err(cause) = self.conversation.receive(&self.buffer[..length], self.ledger) {
            self.socket = None;
            self.begin_to_stop(Stop::Garbled(cause));
        }
    }

    /// Takes what the process sent just before it ended.
    fn drain(&mut self) {
        let Some(mut socket) = self.socket.take().and_then(|it| it.into_std().ok()) else { return };
        while let Ok(length @ 1..) = socket.read(&mut self.buffer) {
            if let Err(cause) = self.conversation.receive(&self.buffer[..length], self.ledger) {
                return self.begin_to_stop(Stop::Garbled(cause));
            }
        }
    }

    fn begin_to_stop(&mut self, stop: Stop) {
        if self.stop.is_none() {
            self.ledger.interrupt(stop.reason());
            self.stop = Some((stop, self.conversation.phase, Instant::now()));
            self.conversation.cancel();
        }
    }

    fn keep_time(&mut self, launch: &Launch<'_>, started: Instant, kill: &Cancel) {
        let (phase, age) = (self.conversation.phase, started.elapsed());
        if launch.cancel.reason().is_some() {
            self.begin_to_stop(Stop::Cancelled);
        } else if let Some(limit) = launch.timeout.filter(|limit| age > *limit) {
            self.begin_to_stop(Stop::TimedOut(limit));
        } else if phase == Phase::Greeting && age > CONNECT_LIMIT && launch.on_waiting.is_none() {
            self.begin_to_stop(Stop::Silent(CONNECT_LIMIT));
        }
        if let Some((_, phase, since)) = &self.stop {
            let is_unwanted =
                launch.cancel.reason() == Some(CancelReason::Superseded) && !launch.collects;
            if since.elapsed() > GRACE || launch.cancel.is_urgent() || is_unwanted {
                kill.cancel_now(CancelReason::Terminated);
            } else if *phase == Phase::Greeting || self.socket.is_none() {
                kill.cancel(CancelReason::Terminated);
            }
        } else if phase == Phase::Over || (self.socket.is_none() && !self.is_listening) {
            let since = self.over_at.get_or_insert_with(Instant::now);
            if since.elapsed() > EXIT_LIMIT && !launch.collects && launch.on_waiting.is_none() {
                kill.cancel(CancelReason::Terminated);
            }
        }
    }
}
