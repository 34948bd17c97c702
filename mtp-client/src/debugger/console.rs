//! A debugger for the terminal, on any adapter that speaks DAP.
//!
//! The calling thread runs the tests. When their process waits, a second thread starts the adapter
//! and attaches it. At each stop that thread's [`Console`] turns typed commands into requests.

use std::collections::BTreeMap;
use std::io::{BufRead, Write};
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::thread;

use serde_json::{Value, json};
use testrig_files as files;
use testrig_model::text::one_line;
use testrig_model::{Cancel, CancelReason, DebugTarget, Event, EventSink, Location, RunRequest};

use super::adapter::{Adapter, DebuggerError, TICK};
use crate::Client;

const HELP: &str =
    "stack, locals, print EXPRESSION, frame N, next, step, out, continue, break FILE:LINE, quit";

/// Attaches a debug adapter to a waiting test process, and takes a person's commands at each stop.
#[derive(Clone, Debug)]
pub struct Debugger {
    command: Vec<String>,
    breakpoints: Vec<Location>,
}

impl Debugger {
    /// `command` is the adapter's program and its arguments. netcoredbg alone gets the flag for DAP.
    pub fn new<S: Into<String>>(command: impl IntoIterator<Item = S>) -> Self {
        let mut command: Vec<String> = command.into_iter().map(Into::into).collect();
        if let [program] = &command[..]
            && Path::new(program).file_stem().is_some_and(|name| name == "netcoredbg")
        {
            command.push("--interpreter=vscode".into());
        }
        Self { command, breakpoints: Vec::new() }
    }

    /// Stops at these lines, in place of the start of each selected test.
    #[must_use]
    pub fn breakpoints(self, places: impl IntoIterator<Item = Location>) -> Self {
        Self { breakpoints: places.into_iter().collect(), ..self }
    }

    /// Starts the selected tests as [`Client::debug_tests`] does, attaches, and blocks until they
    /// end. Commands come from `input`, and at its end the tests run on without stops.
    pub fn debug(
        &self,
        client: &Client,
        request: &RunRequest,
        input: impl BufRead + Send + 'static,
        out: impl Write + Send,
        events: &mut dyn EventSink,
    ) {
        // `quit` must not raise the caller's flag.
        let mut own = request.clone();
        own.cancel = request.cancel.child();
        let cancel = &own.cancel;
        let mut terminal = Some((input, out));
        let attached = thread::scope(|scope| {
            let mut console = None;
            client.debug_blocking(&own, &mut |event: Event| {
                let target = match &event {
                    Event::WaitingForDebugger(target) => Some(target.clone()),
                    _ => None,
                };
                // The event goes first, so that what it shows comes before the console's prompt.
                events.emit(event);
                if let Some(target) = target
                    && let Some((input, mut out)) = terminal.take()
                {
                    let attach = move || self.attach(&target, input, &mut out, cancel);
                    console = Some(scope.spawn(attach));
                }
            });
            // An adapter that has not noticed the end must not keep us.
            cancel.cancel(CancelReason::Superseded);
            match console {
                // A console that panicked has ended before the tests did.
                Some(thread) => thread.join().unwrap_or(Err(DebuggerError::Ended)),
                None => Ok(()),
            }
        });
        if let Err(error) = attached {
            events.emit(Event::Problem(error.problem(client.terms())));
        }
    }

    /// `quit` and any error raise `cancel`, so that no process is left waiting.
    fn attach(
        &self,
        target: &DebugTarget,
        input: impl BufRead + Send + 'static,
        out: &mut dyn Write,
        cancel: &Cancel,
    ) -> Result<(), DebuggerError> {
        match self.run_console(target, input, out, cancel) {
            Ok(()) | Err(DebuggerError::Cancelled) => Ok(()),
            Err(error) => {
                cancel.cancel_now(CancelReason::Superseded);
                Err(error)
            }
        }
    }

    fn run_console(
        &self,
        target: &DebugTarget,
        input: impl BufRead + Send + 'static,
        out: &mut dyn Write,
        cancel: &Cancel,
    ) -> Result<(), DebuggerError> {
        let program = self.command.first().cloned().unwrap_or_default();
        let mut command = Command::new(&program);
        command.args(self.command.iter().skip(1));
        let adapter = Adapter::start(command, cancel)
            .map_err(|error| DebuggerError::Start(program, error))?;

        let (sender, commands) = mpsc::sync_channel(0);
        // A read cannot be cancelled, so it has a thread that may be left behind.
        thread::Builder::new().spawn(move || {
            // Input that cannot be read has ended.
            for line in input.lines().map_while(Result::ok) {
                if sender.send(line).is_err() {
                    break;
                }
            }
        })?;
        let places = if self.breakpoints.is_empty() { &target.tests } else { &self.breakpoints };
        let console = Console { adapter, commands, out, cancel, breakpoints: BTreeMap::new() };
        console.run(target, places)
    }
}

struct Console<'a> {
    adapter: Adapter<'a>,
    commands: Receiver<String>,
    out: &'a mut dyn Write,
    cancel: &'a Cancel,
    /// The lines by file. DAP sets all of a file's breakpoints at once.
    breakpoints: BTreeMap<String, Vec<u32>>,
}

fn text(value: &Value) -> String {
    one_line(value.as_str().unwrap_or_default())
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

/// A stack frame's file and line.
fn place_of(frame: &Value) -> Option<(&str, u64)> {
    Some((frame["source"]["path"].as_str()?, frame["line"].as_u64()?))
}

/// DAP's request for a command that lets the tests go on.
fn resuming_request(command: &str) -> Option<&'static str> {
    match command {
        "n" | "next" => Some("next"),
        "s" | "step" => Some("stepIn"),
        "o" | "out" => Some("stepOut"),
        "c" | "continue" => Some("continue"),
        _ => None,
    }
}

impl Console<'_> {
    fn run(mut self, target: &DebugTarget, places: &[Location]) -> Result<(), DebuggerError> {
        let capabilities = json!({
            "clientID": "testrig",
            "adapterID": "coreclr",
            "linesStartAt1": true,
            "columnsStartAt1": true,
            "pathFormat": "path",
        });
        self.adapter.ask("initialize", &capabilities)?;
        // Some adapters answer this only once the configuration is done.
        self.adapter.send("attach", &json!(target.attach))?;
        for place in places {
            self.add_breakpoint(place)?;
        }
        self.adapter.ask("configurationDone", &json!({}))?;
        writeln!(self.out, "Attached to process {}. Commands: {HELP}", target.pid)?;

        let mut is_first_stop = true;
        loop {
            let Some(event) = self.adapter.event()? else { continue };
            match event["event"].as_str() {
                Some("exited" | "terminated") => return Ok(()),
                Some("stopped") => {
                    let thread = &event["body"]["threadId"];
                    let reason = text(&event["body"]["reason"]);
                    // The platform breaks once, as soon as it sees the debugger.
                    if is_first_stop && reason != "breakpoint" && reason != "exception" {
                        self.adapter.ask("continue", &json!({ "threadId": thread }))?;
                    } else {
                        self.at_stop(thread, &reason)?;
                    }
                    is_first_stop = false;
                }
                _ => {}
            }
        }
    }

    fn add_breakpoint(&mut self, place: &Location) -> Result<(), DebuggerError> {
        let (Ok(file), Some(line)) = (files::canonical(place.file.as_ref()), place.line) else {
            return Ok(writeln!(self.out, "There is no line {}", one_line(&place.to_string()))?);
        };
        let file = file.to_string_lossy().into_owned();
        let lines = self.breakpoints.entry(file.clone()).or_default();
        lines.push(line);
        let lines: Vec<Value> = lines.iter().map(|line| json!({ "line": line })).collect();
        let arguments = json!({ "source": { "path": file }, "breakpoints": lines });
        self.adapter.ask("setBreakpoints", &arguments)?;
        Ok(())
    }

    /// Takes commands until one lets the tests go on.
    fn at_stop(&mut self, thread: &Value, reason: &str) -> Result<(), DebuggerError> {
        let stack =
            self.adapter.ask("stackTrace", &json!({ "threadId": thread, "levels": 100 }))?;
        let frames: Vec<&Value> = items(&stack["stackFrames"]).collect();
        let mut frame = frames.first().copied().unwrap_or(&Value::Null);
        write!(self.out, "Stopped ({reason}) in ")?;
        self.show_frame_and_source(frame)?;
        loop {
            let line = self.next_command()?;
            let (command, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
            if let Some(request) = resuming_request(command) {
                self.adapter.ask(request, &json!({ "threadId": thread }))?;
                return Ok(());
            }
            let done = match command {
                "" => Ok(()),
                "q" | "quit" => {
                    self.cancel.cancel_now(CancelReason::Superseded);
                    return Err(DebuggerError::Cancelled);
                }
                "bt" | "stack" => self.show_stack(&frames),
                "f" | "frame" => {
                    if let Ok(index) = rest.trim().parse::<usize>()
                        && let Some(&chosen) = frames.get(index)
                    {
                        frame = chosen;
                    }
                    self.show_frame_and_source(frame)
                }
                "l" | "locals" => self.show_locals(frame),
                "p" | "print" => self.evaluate(rest, frame),
                "b" | "break" => self.add_breakpoint(&Location::parse(rest.trim())),
                _ => Ok(writeln!(self.out, "Commands: {HELP}")?),
            };
            match done {
                // A mistyped expression must not end the session.
                Err(DebuggerError::Refused { cause, .. }) => {
                    writeln!(self.out, "{}", one_line(&cause))?
                }
                done => done?,
            }
        }
    }

    /// Prompts for a line. At the end of the input, every command is `continue`.
    fn next_command(&mut self) -> Result<String, DebuggerError> {
        write!(self.out, "(testrig) ")?;
        self.out.flush()?;
        loop {
            let received = self.commands.recv_timeout(TICK);
            if self.cancel.reason().is_some() {
                return Err(DebuggerError::Cancelled);
            }
            match received {
                Ok(line) => return Ok(line),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    writeln!(self.out)?;
                    return Ok("continue".into());
                }
            }
        }
    }

    fn show_stack(&mut self, frames: &[&Value]) -> Result<(), DebuggerError> {
        for (index, frame) in frames.iter().enumerate() {
            write!(self.out, "#{index} ")?;
            self.show_frame(frame)?;
        }
        Ok(())
    }

    fn show_frame(&mut self, frame: &Value) -> Result<(), DebuggerError> {
        let name = text(&frame["name"]);
        match place_of(frame) {
            Some((file, line)) => writeln!(self.out, "{name} at {}:{line}", one_line(file))?,
            None => writeln!(self.out, "{name}")?,
        }
        Ok(())
    }

    fn show_frame_and_source(&mut self, frame: &Value) -> Result<(), DebuggerError> {
        self.show_frame(frame)?;
        // The source of a library's frame is on another machine.
        if let Some((file, line)) = place_of(frame)
            && let Ok(source) = files::read_text(file.as_ref())
            && let Some(code) = source.lines().nth(line.saturating_sub(1) as usize)
        {
            writeln!(self.out, "{line:>5} | {}", one_line(code))?;
        }
        Ok(())
    }

    fn show_locals(&mut self, frame: &Value) -> Result<(), DebuggerError> {
        let scopes = self.adapter.ask("scopes", &json!({ "frameId": frame["id"] }))?;
        for scope in items(&scopes["scopes"]) {
            if scope["expensive"] != true {
                self.show_members(scope, "")?;
            }
        }
        Ok(())
    }

    fn evaluate(&mut self, expression: &str, frame: &Value) -> Result<(), DebuggerError> {
        let value = self.adapter.ask(
            "evaluate",
            &json!({ "expression": expression, "frameId": frame["id"], "context": "repl" }),
        )?;
        writeln!(self.out, "{}", text(&value["result"]))?;
        self.show_members(&value, "  ")
    }

    fn show_members(&mut self, of: &Value, indent: &str) -> Result<(), DebuggerError> {
        let Some(reference) = of["variablesReference"].as_u64().filter(|number| *number > 0) else {
            return Ok(());
        };
        let members = self.adapter.ask("variables", &json!({ "variablesReference": reference }))?;
        for member in items(&members["variables"]).take(200) {
            writeln!(self.out, "{indent}{} = {}", text(&member["name"]), text(&member["value"]))?;
        }
        Ok(())
    }
}
