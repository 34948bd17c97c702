//! The functions of `core` and `basic` that are written in Rust. Each takes values and gives one;
//! whatever has a protocol is written in Par on top of them.
//!
//! A module of the library declares one as `def Name = external`, and [`find`] looks it up in the
//! tables of the files here. The machine has no types, so a function that meets a value of the
//! wrong shape ends the run with [`mismatch`](crate::vm::mismatch).

mod absent;
mod arguments;
mod console;
mod floats;
mod integers;
mod json;
mod os;
mod pattern;
mod scan;
mod tables;
mod text;
mod time;
#[cfg(feature = "url")]
mod urls;

use std::collections::VecDeque;

pub(crate) use integers::{NEGATE, arithmetic, small_arithmetic};
pub(crate) use tables::Object;
pub(crate) use text::{CONCAT, RELATE, SHOW};

use self::console::Console;
use crate::code::label::Labels;
use crate::run::RunOptions;
use crate::vm::Result;
use crate::vm::budget::Budget;
use crate::vm::value::Value;

type Function = fn(&mut Runtime<'_>, &mut [Value]) -> Result<Value>;

#[derive(Debug)]
pub(crate) struct Native {
    name: &'static str,
    /// One letter for each: `d` for data, which has fully arrived before the call, and `_` for a
    /// value that is passed as it is.
    parameters: &'static str,
    function: Function,
}

const fn native(name: &'static str, parameters: &'static str, function: Function) -> Native {
    Native { name, parameters, function }
}

impl Native {
    pub(crate) fn arity(&self) -> usize {
        self.parameters.len()
    }

    #[inline]
    pub(crate) fn needs_data(&self, index: usize) -> bool {
        self.parameters.as_bytes().get(index) != Some(&b'_')
    }

    #[inline]
    pub(crate) fn call(&self, runtime: &mut Runtime<'_>, arguments: &mut [Value]) -> Result<Value> {
        (self.function)(runtime, arguments)
    }
}

/// What a `def Name = external` of a built-in module stands for.
pub(crate) fn find(module: &str, name: &str) -> Option<&'static Native> {
    let tables = [
        absent::ALL,
        console::ALL,
        floats::ALL,
        integers::ALL,
        json::ALL,
        os::ALL,
        scan::ALL,
        tables::ALL,
        text::ALL,
        time::ALL,
        #[cfg(feature = "url")]
        urls::ALL,
    ];
    // No Url can be made without the first function, so the others are never called.
    if module == "Url" && !cfg!(feature = "url") {
        return Some(&absent::URL);
    }
    tables.into_iter().flatten().find(|native| native.name.split_once('.') == Some((module, name)))
}

/// What native functions share in one run.
pub(crate) struct Runtime<'a> {
    pub(crate) budget: Budget<'a>,
    labels: &'a Labels,
    pub(crate) console: Console<'a>,
    /// The channels of those who wait for their turn to read from a terminal.
    pub(crate) idle_readers: VecDeque<Value>,
    /// The strings of one ASCII character, made as they are needed.
    characters: Vec<Option<Value>>,
    automata: scan::Automata,
}

impl<'a> Runtime<'a> {
    pub(crate) fn new(labels: &'a Labels, budget: Budget<'a>, options: &'a RunOptions) -> Self {
        Self {
            budget,
            labels,
            console: Console::new(options),
            idle_readers: VecDeque::new(),
            characters: vec![None; 128],
            automata: scan::Automata::default(),
        }
    }

    /// Accounts for making or reading so many bytes.
    fn handle_bytes(&mut self, count: usize) -> Result<()> {
        self.budget.make_room(count)?;
        self.budget.spend(count / 16)
    }
}
