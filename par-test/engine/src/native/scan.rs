//! What the parsers of `String` and `Bytes` do to the input that they hold.
//!
//! Each function takes the bytes so far, an offset, and whether those bytes are all. It answers
//! `.more!` if it cannot tell without the next chunk, and `.end!` if nothing is left.

use std::mem::swap;

use super::pattern::{Automaton, State};
use super::{Native, World, native};
use crate::code::label;
use crate::vm::Result;
use crate::vm::value::Value;

pub(super) static ALL: &[Native] = &[
    native("String.Next", "ddd", |world, it| next(world, it, true)),
    native("Bytes.Next", "ddd", |world, it| next(world, it, false)),
    native("String.Find", "dddddd", |world, it| find(world, it, true)),
    native("Bytes.Find", "dddddd", |world, it| find(world, it, false)),
    native("Scan.Shift", "ddd", |world, it| {
        let (held, chunk) = (it[0].as_bytes()?, it[2].as_bytes()?);
        let rest = held.get(it[1].as_count()?..).unwrap_or_default();
        world.handle_bytes(rest.len() + chunk.len())?;
        Ok(Value::bytes([rest, chunk].concat()))
    }),
];

struct Input<'a> {
    bytes: &'a [u8],
    start: usize,
    is_whole: bool,
    is_text: bool,
}

enum Item {
    /// A code, and the offset after it.
    Some(u32, usize),
    End,
    Unknown,
}

impl<'a> Input<'a> {
    fn new(arguments: &'a [Value], is_text: bool) -> Result<Self> {
        let (bytes, start) = (arguments[0].as_bytes()?, arguments[1].as_count()?);
        Ok(Self { bytes, start, is_whole: arguments[2].is_true(), is_text })
    }

    #[inline]
    fn item(&self, at: usize) -> Item {
        match self.bytes.get(at) {
            Some(byte) if byte.is_ascii() || !self.is_text => Item::Some((*byte).into(), at + 1),
            Some(_) => self.wide_character(at),
            None if self.is_whole => Item::End,
            None => Item::Unknown,
        }
    }

    /// What is not UTF-8 reads as the replacement character.
    fn wide_character(&self, at: usize) -> Item {
        let window = &self.bytes[at..self.bytes.len().min(at + 4)];
        let Some(chunk) = window.utf8_chunks().next() else { return Item::End };
        match chunk.valid().chars().next() {
            Some(character) => Item::Some(character.into(), at + character.len_utf8()),
            None if !self.is_whole && at + chunk.invalid().len() == self.bytes.len() => {
                Item::Unknown
            }
            None => Item::Some(char::REPLACEMENT_CHARACTER.into(), at + chunk.invalid().len()),
        }
    }

    fn slice(&self, from: usize, to: usize) -> Value {
        let bytes = &self.bytes[from..to];
        if self.is_text {
            Value::string(String::from_utf8_lossy(bytes))
        } else {
            Value::bytes(bytes)
        }
    }
}

fn next(world: &mut World<'_>, arguments: &[Value], is_text: bool) -> Result<Value> {
    let input = Input::new(arguments, is_text)?;
    let (code, after) = match input.item(input.start) {
        Item::Some(code, after) => (code as usize, after),
        Item::End => return Ok(Value::Atom(label::END)),
        Item::Unknown => return Ok(Value::Atom(label::MORE)),
    };
    let item = if is_text && code < 128 {
        world.characters.resize(128, None);
        world.characters[code].get_or_insert_with(|| input.slice(input.start, after)).clone()
    } else {
        input.slice(input.start, after)
    };
    Ok(Value::tag(label::SOME, Value::pair(item, Value::count(after))))
}

/// An automaton on its way through the input.
struct Cursor {
    automaton: Automaton,
    state: State,
    spare: State,
}

impl Cursor {
    fn new(pattern: &Value) -> Result<Self> {
        let mut cursor = Self {
            automaton: Automaton::new(pattern)?,
            state: State::default(),
            spare: State::default(),
        };
        cursor.automaton.restart(&mut cursor.state);
        Ok(cursor)
    }

    fn read(&mut self, code: u32, world: &mut World<'_>) -> Result<()> {
        self.automaton.step(&self.state, code, &mut self.spare);
        swap(&mut self.state, &mut self.spare);
        world.guard.spend(std::mem::take(&mut self.automaton.work))
    }

    /// Where the longest match from `at` ends, or `Err` if that depends on input to come.
    fn longest(
        &mut self,
        input: &Input<'_>,
        mut at: usize,
        to_end: bool,
        world: &mut World<'_>,
    ) -> Result<std::result::Result<Option<usize>, ()>> {
        self.automaton.restart(&mut self.state);
        let mut best = None;
        loop {
            let item = input.item(at);
            if self.state.accepts && (!to_end || matches!(item, Item::End)) {
                best = Some(at);
            }
            match item {
                Item::Unknown if self.state.is_alive() || (to_end && self.state.accepts) => {
                    return Ok(Err(()));
                }
                Item::Some(code, after) if self.state.is_alive() => {
                    self.read(code, world)?;
                    at = after;
                }
                _ => return Ok(Ok(best)),
            }
        }
    }
}

/// The last three arguments are the two patterns, and whether the second must reach the end.
fn find(world: &mut World<'_>, arguments: &[Value], is_text: bool) -> Result<Value> {
    let (input, to_end) = (Input::new(arguments, is_text)?, arguments[5].is_true());
    match input.item(input.start) {
        Item::End => return Ok(Value::Atom(label::END)),
        Item::Unknown => return Ok(Value::Atom(label::MORE)),
        Item::Some(..) => {}
    }
    let (mut prefix, mut suffix, mut split) =
        (Cursor::new(&arguments[3])?, Cursor::new(&arguments[4])?, input.start);
    loop {
        if prefix.state.accepts {
            match suffix.longest(&input, split, to_end, world)? {
                Err(()) => return Ok(Value::Atom(label::MORE)),
                Ok(Some(end)) if end > input.start => {
                    let rest = Value::pair(input.slice(split, end), Value::count(end));
                    return Ok(Value::tag(
                        label::MATCH,
                        Value::pair(input.slice(input.start, split), rest),
                    ));
                }
                Ok(_) => {}
            }
        }
        match input.item(split) {
            Item::Some(code, after) if prefix.state.is_alive() => {
                prefix.read(code, world)?;
                split = after;
            }
            Item::Unknown if prefix.state.is_alive() => return Ok(Value::Atom(label::MORE)),
            _ => return Ok(Value::Atom(label::FAIL)),
        }
    }
}
