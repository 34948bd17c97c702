//! The functions of `core` and `basic` that are written in Rust. Each takes values and gives one;
//! whatever has a protocol is written in Par on top of them.

mod arguments;
mod floats;
mod formats;
mod integers;
mod os;
mod pattern;
mod scan;
mod tables;
mod text;

pub(crate) use floats::AS_FLOAT;
pub(crate) use integers::{NEGATE, arithmetic, small_arithmetic};
pub(crate) use tables::Object;
pub(crate) use text::{CONCAT, RELATE, SHOW};

use crate::code::label::Labels;
use crate::limits::MAX_OUTPUT;
use crate::vm::Result;
use crate::vm::guard::Guard;
use crate::vm::value::Value;

type Function = fn(&mut World<'_>, &mut [Value]) -> Result<Value>;

#[derive(Debug)]
pub(crate) struct Native {
    name: &'static str,
    /// One letter for each: `d` for data, which is waited for in full, and `_` for any value.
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
    pub(crate) fn call(&self, world: &mut World<'_>, arguments: &mut [Value]) -> Result<Value> {
        (self.function)(world, arguments)
    }
}

/// What a `def Name = external` of a built-in module stands for.
pub(crate) fn find(module: &str, name: &str) -> Option<&'static Native> {
    let all =
        [integers::ALL, floats::ALL, text::ALL, scan::ALL, tables::ALL, formats::ALL, os::ALL];
    all.into_iter().flatten().find(|it| it.name.split_once('.') == Some((module, name)))
}

/// What native functions share in one run.
pub(crate) struct World<'a> {
    pub(crate) guard: Guard<'a>,
    labels: &'a Labels,
    input: &'a [u8],
    output: Vec<u8>,
    /// How many bytes of output were not kept.
    overflow: usize,
    /// The strings of one ASCII character, made as they are needed.
    characters: Vec<Option<Value>>,
}

impl<'a> World<'a> {
    pub(crate) fn new(labels: &'a Labels, guard: Guard<'a>, input: &'a [u8]) -> Self {
        Self { guard, labels, input, output: Vec::new(), overflow: 0, characters: Vec::new() }
    }

    fn print(&mut self, bytes: &[u8]) {
        let kept = bytes.len().min(MAX_OUTPUT - self.output.len());
        self.output.extend_from_slice(&bytes[..kept]);
        self.overflow = self.overflow.saturating_add(bytes.len() - kept);
    }

    pub(crate) fn output(&self) -> String {
        let text = String::from_utf8_lossy(&self.output);
        match self.overflow {
            0 => text.into_owned(),
            lost => format!("{text}\n[{lost} more bytes were not kept]\n"),
        }
    }

    /// Accounts for making or reading so many bytes.
    fn handle_bytes(&mut self, count: usize) -> Result<()> {
        self.guard.make_room(count)?;
        self.guard.spend(count / 16)
    }
}
