//! A debugger for the terminal, on any adapter that speaks DAP.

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
        if matches!(&command[..], [only] if Path::new(only).file_stem().is_some_and(|name| name == "netcoredbg"))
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
        let mut terminal = Some((input, out));
        own.cancel = request.cancel.child();
        let cancel = &own.cancel;
        let attached = thread::scope(|scope| {
            let mut console = None;
            client.debug_blocking(&own, &mut |event: Event| {
                let target = match &event {
                    Event::WaitingForDebugger(target) => Some(target.clone()),
                    _ => None,
                };
                events.emit(event);
                if let Some((target, (input, mut out))) =
                    target.and_then(|target| Some((target, terminal.take()?)))
                {
                    console =
                        Some(scope.spawn(move || self.attach(&target, input, &mut out, cancel)));
                }
            });
            // An adapter that has not noticed the end must not keep us.
            cancel.cancel(CancelReason::Superseded);
            console.and_then(|thread| thread.join().ok())
        });
        if let Some(Err(error)) = attached {
            events.emit(Event::Problem(error.into()));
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
        let attempt = || {
            let program = self.command.first().cloned().unwrap_or_default();
            let mut command = Command::new(&program);
            command.args(self.command.iter().skip(1));
            let adapter = Adapter::start(command, cancel)
                .map_err(|error| DebuggerError::Start(program, error))?;
            let (sender, commands) = mpsc::sync_channel(0);
            // A read cannot be cancelled, so it has a thread that may be left behind.
            thread::Builder::new().spawn(move || {
                input.lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
            })?;
            let places =
                if self.breakpoints.is_empty() { &target.tests } else { &self.breakpoints };
            Console { adapter, commands, out, cancel, breakpoints: BTreeMap::new() }
                .run(target, places)
        };
        match attempt() {
            Ok(()) | Err(DebuggerError::Cancelled) => Ok(()),
            Err(error) => {
                cancel.cancel_now(CancelReason::Superseded);
                Err(error)
            }
        }
    }
}

struct Console<'a> {
    adapter: Adapter<'a>,
    commands: Receiver<String>,
    out: &'a mut dyn Write,
    cancel: &'a Cancel,
    breakpoints: BTreeMap<String, Vec<u32>>,
}

fn text(value: &Value) -> String {
    one_line(value.as_str().unwrap_or_default())
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

impl Console<'_> {
    fn run(mut self, target: &DebugTarget, places: &[Location]) -> Result<(), DebuggerError> {
        let abilities = json!({ "clientID": "testrig", "adapterID": "coreclr", "linesStartAt1": true, "columnsStartAt1": true, "pathFormat": "path" });
        self.adapter.ask("initialize", &abilities)?;
        // Some adapters answer this only once the configuration is done.
        self.adapter.send("attach", &json!(target.attach))?;
        places.iter().try_for_each(|place| self.add_breakpoint(place))?;
        self.adapter.ask("configurationDone", &json!({}))?;
        writeln!(self.out, "Attached to process {}. Commands: {HELP}", target.pid)?;
        let mut has_stopped = false;
        loop {
            let Some(event) = self.adapter.event()? else { continue };
            let body = &event["body"];
            let reason = text(&body["reason"]);
            match event["event"].as_str() {
                Some("exited" | "terminated") => return Ok(()),
                // The platform breaks once, as soon as it sees the debugger.
                Some("stopped")
                    if !std::mem::replace(&mut has_stopped, true)
                        && !["breakpoint", "exception"].contains(&&*reason) =>
                {
                    self.adapter.ask("continue", &json!({ "threadId": body["threadId"] }))?;
                }
                Some("stopped") => self.at_stop(&body["threadId"], &reason)?,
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
        self.adapter
            .ask("setBreakpoints", &json!({ "source": { "path": file }, "breakpoints": lines }))
            .map(drop)
    }

    fn at_stop(&mut self, thread: &Value, reason: &str) -> Result<(), DebuggerError> {
        let stack =
            self.adapter.ask("stackTrace", &json!({ "threadId": thread, "levels": 100 }))?;
        let frames: Vec<&Value> = items(&stack["stackFrames"]).collect();
        let mut frame = frames.first().copied().unwrap_or(&Value::Null);
        write!(self.out, "Stopped ({reason}) in ")?;
        self.show_frame(frame, true)?;
        loop {
            let line = self.next_command()?;
            let (word, rest) = line.trim().split_once(' ').unwrap_or((line.trim(), ""));
            let resume = [
                ("next", "next"),
                ("step", "stepIn"),
                ("out", "stepOut"),
                ("continue", "continue"),
            ];
            if let Some((_, request)) =
                resume.iter().find(|(name, _)| word == *name || word == &name[..1])
            {
                return self.adapter.ask(request, &json!({ "threadId": thread })).map(drop);
            }
            let done = match word {
                "" => Ok(()),
                "q" | "quit" => {
                    self.cancel.cancel_now(CancelReason::Superseded);
                    return Err(DebuggerError::Cancelled);
                }
                "bt" | "stack" => frames.iter().enumerate().try_for_each(|(index, frame)| {
                    write!(self.out, "#{index} ")?;
                    self.show_frame(frame, false)
                }),
                "f" | "frame" => {
                    frame = rest
                        .trim()
                        .parse()
                        .ok()
                        .and_then(|index: usize| frames.get(index))
                        .unwrap_or(&frame);
                    self.show_frame(frame, true)
                }
                "l" | "locals" => self.show_locals(frame),
                "p" | "print" => self.evaluate(rest, frame),
                "b" | "break" => self.add_breakpoint(&Location::parse(rest.trim())),
                _ => Ok(writeln!(self.out, "Commands: {HELP}")?),
            };
            match done {
                Err(DebuggerError::Refused { cause, .. }) => {
                    writeln!(self.out, "{}", one_line(&cause))?
                }
                done => done?,
            }
        }
    }

    fn next_command(&mut self) -> Result<String, DebuggerError> {
        write!(self.out, "(testrig) ").and_then(|()| self.out.flush())?;
        loop {
            match self.commands.recv_timeout(TICK) {
                _ if self.cancel.reason().is_some() => return Err(DebuggerError::Cancelled),
                Ok(line) => return Ok(line),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Ok(writeln!(self.out).map(|()| "continue".into())?);
                }
            }
        }
    }

    fn show_frame(&mut self, frame: &Value, with_source: bool) -> Result<(), DebuggerError> {
        let (Some(file), Some(line)) = (frame["source"]["path"].as_str(), frame["line"].as_u64())
        else {
            return Ok(writeln!(self.out, "{}", text(&frame["name"]))?);
        };
        writeln!(self.out, "{} at {}:{line}", text(&frame["name"]), one_line(file))?;
        let source =
            with_source.then(|| files::read_text(file.as_ref()).ok()).flatten().unwrap_or_default();
        let shown = source.lines().nth(line.saturating_sub(1) as usize);
        Ok(shown.map_or(Ok(()), |code| writeln!(self.out, "{line:>5} | {}", one_line(code)))?)
    }

    fn show_locals(&mut self, frame: &Value) -> Result<(), DebuggerError> {
        let scopes = self.adapter.ask("scopes", &json!({ "frameId": frame["id"] }))?;
        items(&scopes["scopes"])
            .filter(|scope| scope["expensive"] != true)
            .try_for_each(|scope| self.show_members(scope, ""))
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
