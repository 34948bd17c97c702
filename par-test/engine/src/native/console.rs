//! The standard streams of a run: the caller's own, or else a given input and a kept output.

use std::io::{self, BufRead};

use super::{Native, Runtime, native};
use crate::code::label;
use crate::limits::MAX_OUTPUT;
use crate::run::{RunOptions, Streams};
use crate::vm::value::Value;
use crate::vm::{Result, Trap, port};

pub(super) static ALL: &[Native] = &[
    native("Debug.Log", "d", |runtime, args| {
        print(runtime, Sink::Errors, &[args[0].as_bytes()?, b"\n"])?;
        Ok(Value::Unit)
    }),
    native("Console.Print", "dd", |runtime, args| {
        print(runtime, Sink::Output, &[args[0].as_bytes()?, args[1].as_bytes()?])?;
        Ok(Value::Atom(label::DONE))
    }),
    native("Console.Idle", "_", |runtime, _| Ok(when_idle(runtime))),
    native("Console.ReadLine", "_", |runtime, _| {
        // The type of `.prompt` has one error for the end of the input and for a failed read.
        Ok(match runtime.console.read(|input| input.lines().next()) {
            Some(Ok(line)) => Value::tag(label::OK, Value::string(line)),
            Some(Err(_)) | None => Value::Atom(label::ERR),
        })
    }),
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Sink {
    Output,
    Errors,
}

pub(crate) struct Console<'a> {
    streams: Option<&'a Streams>,
    input: &'a [u8],
    output: Vec<u8>,
    /// How many bytes of output were not kept.
    overflow: usize,
}

impl<'a> Console<'a> {
    pub(super) fn new(options: &'a RunOptions) -> Self {
        let streams = options.streams.as_ref();
        Self { streams, input: &options.input, output: Vec::new(), overflow: 0 }
    }

    pub(super) fn read<T>(&mut self, read: impl FnOnce(&mut dyn BufRead) -> T) -> T {
        match self.streams {
            Some(streams) => read(&mut *streams.lock().input),
            None => read(&mut self.input),
        }
    }

    pub(super) fn write(&mut self, sink: Sink, parts: &[&[u8]]) -> io::Result<()> {
        let Some(streams) = self.streams else {
            for part in parts {
                let kept = part.len().min(MAX_OUTPUT - self.output.len());
                self.output.extend_from_slice(&part[..kept]);
                self.overflow = self.overflow.saturating_add(part.len() - kept);
            }
            return Ok(());
        };
        let mut ends = streams.lock();
        let stream = if sink == Sink::Output { &mut ends.output } else { &mut ends.errors };
        for part in parts {
            stream.write_all(part)?;
        }
        // A question without a line break must show before its answer is read.
        stream.flush()
    }

    pub(crate) fn kept_output(&self) -> String {
        let text = String::from_utf8_lossy(&self.output);
        match self.overflow {
            0 => text.into_owned(),
            lost => format!("{text}\n[{lost} more bytes were not kept]\n"),
        }
    }
}

/// Printing has no way to fail in Par, so a failure ends the run.
fn print(runtime: &mut Runtime<'_>, sink: Sink, parts: &[&[u8]]) -> Result<()> {
    runtime.console.write(sink, parts).map_err(|error| Trap::Output(error).into())
}

/// Gives `.done!`. If a read may block the whole machine, that comes only once it has run dry.
pub(super) fn when_idle(runtime: &mut Runtime<'_>) -> Value {
    if runtime.console.streams.is_none() {
        return Value::Atom(label::DONE);
    }
    let (near, far) = port::channel();
    runtime.idle_readers.push_back(Value::End(far));
    Value::End(near)
}
