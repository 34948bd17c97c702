//! A debug adapter's process, and the requests and events of the Debug Adapter Protocol (DAP).
//!
//! Requests go to its standard input. A thread reads its output, so that every wait here can end
//! after a tick and look whether the run was cancelled.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testrig_model::{Cancel, Problem, ProblemKind};

use crate::Terms;
use crate::protocol::frames::{Frames, Framing};

pub(super) const TICK: Duration = Duration::from_millis(20);
const ANSWER_LIMIT: Duration = Duration::from_secs(60);

/// Why a debugging session could not go on.
#[derive(Debug, thiserror::Error)]
pub(super) enum DebuggerError {
    #[error("cannot start the debugger {0}: {1}")]
    Start(String, #[source] io::Error),
    #[error("the debugger ended before the tests did")]
    Ended,
    #[error("the debugger did not answer `{0}`")]
    Silent(String),
    #[error("the debugger does not speak DAP: {0}")]
    Garbled(String),
    #[error("the debugger refused `{request}`: {cause}")]
    Refused { request: String, cause: String },
    #[error("debugging was cancelled")]
    Cancelled,
    #[error("cannot use the terminal: {0}")]
    Terminal(#[from] io::Error),
}

impl DebuggerError {
    pub(super) fn problem(&self, terms: &Terms) -> Problem {
        let debugger = terms.debugger;
        let hint =
            format!("{debugger} takes the command of a DAP adapter for .NET, such as netcoredbg");
        Problem::new(ProblemKind::Setup, self.to_string()).with_hint(hint)
    }
}

pub(super) struct Adapter<'a> {
    process: Child,
    messages: Receiver<Result<Value, String>>,
    /// Events that came while an answer was awaited.
    events: VecDeque<Value>,
    sequence: u64,
    cancel: &'a Cancel,
}

impl<'a> Adapter<'a> {
    pub(super) fn start(mut command: Command, cancel: &'a Cancel) -> io::Result<Self> {
        let mut process =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
        let output = process.stdout.take();
        let (sender, messages) = mpsc::channel();
        // Made before the thread, so that the process is killed if that cannot be started.
        let adapter = Self { process, messages, events: VecDeque::new(), sequence: 0, cancel };
        std::thread::Builder::new().spawn(move || {
            if let Some(output) = output
                && let Err(cause) = forward(output, &sender)
            {
                // Without a receiver the adapter has been dropped.
                let _ = sender.send(Err(cause));
            }
        })?;
        Ok(adapter)
    }

    /// Sends a request without waiting for its answer, and returns its number.
    pub(super) fn send(&mut self, command: &str, arguments: &Value) -> Result<u64, DebuggerError> {
        self.sequence += 1;
        let request = json!({
            "seq": self.sequence,
            "type": "request",
            "command": command,
            "arguments": arguments,
        });
        self.write(&request)?;
        Ok(self.sequence)
    }

    /// The body of the answer to a request.
    pub(super) fn ask(&mut self, command: &str, arguments: &Value) -> Result<Value, DebuggerError> {
        let number = self.send(command, arguments)?;
        let asked = Instant::now();
        loop {
            match self.receive()? {
                Some(mut answer) if answer["request_seq"] == number => {
                    check_success(&answer)?;
                    return Ok(answer["body"].take());
                }
                // The answer to a request that was only sent.
                Some(message) if message["type"] == "response" => check_success(&message)?,
                Some(event) => self.events.push_back(event),
                None if asked.elapsed() > ANSWER_LIMIT => {
                    return Err(DebuggerError::Silent(command.into()));
                }
                None => {}
            }
        }
    }

    /// The next event, if one comes soon.
    pub(super) fn event(&mut self) -> Result<Option<Value>, DebuggerError> {
        if let Some(event) = self.events.pop_front() {
            return Ok(Some(event));
        }
        match self.receive()? {
            Some(message) if message["type"] == "response" => {
                check_success(&message)?;
                Ok(None)
            }
            event => Ok(event),
        }
    }

    /// The next answer or event, if one comes within a tick.
    fn receive(&mut self) -> Result<Option<Value>, DebuggerError> {
        let received = self.messages.recv_timeout(TICK);
        if self.cancel.reason().is_some() {
            return Err(DebuggerError::Cancelled);
        }
        match received {
            Ok(Ok(request)) if request["type"] == "request" => {
                self.refuse(&request)?;
                Ok(None)
            }
            Ok(Ok(message)) => Ok(Some(message)),
            Ok(Err(cause)) => Err(DebuggerError::Garbled(cause)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(DebuggerError::Ended),
        }
    }

    /// An adapter may make requests of its own, such as for a terminal, and waits for the answer.
    fn refuse(&mut self, request: &Value) -> Result<(), DebuggerError> {
        self.sequence += 1;
        let refusal = json!({
            "seq": self.sequence,
            "type": "response",
            "request_seq": request["seq"],
            "command": request["command"],
            "success": false,
        });
        self.write(&refusal)
    }

    fn write(&mut self, message: &Value) -> Result<(), DebuggerError> {
        let mut bytes = Vec::new();
        Framing::Headers.write(&message.to_string(), &mut bytes);
        let input = self.process.stdin.as_mut().ok_or(DebuggerError::Ended)?;
        input.write_all(&bytes).map_err(|_| DebuggerError::Ended)
    }
}

impl Drop for Adapter<'_> {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn check_success(answer: &Value) -> Result<(), DebuggerError> {
    if answer["success"] == true {
        return Ok(());
    }
    let text = |value: &Value| value.as_str().unwrap_or("no reason given").to_owned();
    Err(DebuggerError::Refused {
        request: text(&answer["command"]),
        cause: text(&answer["message"]),
    })
}

fn forward(mut output: impl Read, sender: &Sender<Result<Value, String>>) -> Result<(), String> {
    let mut frames = Frames::new(Framing::Headers);
    let mut buffer = [0; 8192];
    while let Ok(length @ 1..) = output.read(&mut buffer) {
        frames.push(&buffer[..length]);
        while let Some(frame) = frames.next().map_err(|error| error.to_string())? {
            let message: serde_json::Map<_, _> =
                serde_json::from_slice(frame).map_err(|error| error.to_string())?;
            sender.send(Ok(message.into())).map_err(|error| error.to_string())?;
        }
    }
    Ok(())
}
