//! A debug adapter's process, and the Debug Adapter Protocol's requests and events.

use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testrig_model::{Cancel, Problem, ProblemKind};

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

impl From<DebuggerError> for Problem {
    fn from(error: DebuggerError) -> Self {
        Self::new(ProblemKind::Setup, error.to_string())
            .with_hint("--debugger takes the command of a DAP adapter for .NET, such as netcoredbg")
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
        let ((sender, messages), output) = (mpsc::channel(), process.stdout.take());
        let adapter = Self { process, messages, events: VecDeque::new(), sequence: 0, cancel };
        std::thread::Builder::new().spawn(move || {
            let garbled = output.and_then(|output| forward(output, &sender).err());
            garbled.map(|cause| sender.send(Err(cause)))
        })?;
        Ok(adapter)
    }

    /// Sends a request without waiting for its answer, and returns its number.
    pub(super) fn send(&mut self, command: &str, arguments: &Value) -> Result<u64, DebuggerError> {
        self.sequence += 1;
        self.write(&json!({ "seq": self.sequence, "type": "request", "command": command, "arguments": arguments }))?;
        Ok(self.sequence)
    }

    /// The body of the answer to a request.
    pub(super) fn ask(&mut self, command: &str, arguments: &Value) -> Result<Value, DebuggerError> {
        let number = self.send(command, arguments)?;
        let asked = Instant::now();
        loop {
            match self.receive()? {
                Some(mut answer) if answer["request_seq"] == number => {
                    return accepted(&answer).map(|()| answer["body"].take());
                }
                Some(message) if message["type"] == "response" => accepted(&message)?,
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
        match self.events.pop_front().map_or_else(|| self.receive(), |event| Ok(Some(event)))? {
            Some(message) if message["type"] == "response" => accepted(&message).map(|()| None),
            event => Ok(event),
        }
    }

    fn receive(&mut self) -> Result<Option<Value>, DebuggerError> {
        match self.messages.recv_timeout(TICK) {
            _ if self.cancel.reason().is_some() => Err(DebuggerError::Cancelled),
            Ok(Ok(request)) if request["type"] == "request" => {
                self.sequence += 1;
                let number = &request["seq"];
                let command = &request["command"];
                let refusal = json!({ "seq": self.sequence, "type": "response", "request_seq": number, "command": command, "success": false });
                self.write(&refusal).map(|()| None)
            }
            Ok(message) => message.map(Some).map_err(DebuggerError::Garbled),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(DebuggerError::Ended),
        }
    }

    fn write(&mut self, message: &Value) -> Result<(), DebuggerError> {
        let mut bytes = Vec::new();
        Framing::Headers.write(&message.to_string(), &mut bytes);
        self.process
            .stdin
            .as_mut()
            .and_then(|input| input.write_all(&bytes).ok())
            .ok_or(DebuggerError::Ended)
    }
}

impl Drop for Adapter<'_> {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

fn accepted(answer: &Value) -> Result<(), DebuggerError> {
    let text = |value: &Value| value.as_str().unwrap_or("no reason given").to_owned();
    match answer["success"] == true {
        true => Ok(()),
        false => Err(DebuggerError::Refused {
            request: text(&answer["command"]),
            cause: text(&answer["message"]),
        }),
    }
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
