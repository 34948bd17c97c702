//! What the parsers of `String` and `Bytes` do to the input that they hold.
//!
//! Each function takes the bytes so far, an offset, and whether those bytes are all. It answers
//! `.more!` if it needs the next chunk first. It needs as much as `par` reads ahead, which is more
//! than the answer depends on: whether a reader's failure comes before a match shows in results.

use std::mem::swap;

use super::pattern::{Automaton, State};
use super::{Native, Runtime, native};
use crate::code::label;
use crate::vm::value::Value;
use crate::vm::{Result, data, mismatch};

pub(super) static ALL: &[Native] = &[
    native("String.Next", "ddd", |runtime, args| next(runtime, Input::new(args, true)?)),
    native("Bytes.Next", "ddd", |runtime, args| next(runtime, Input::new(args, false)?)),
    native("String.Search", "dddddd", |runtime, args| search(runtime, args, true)),
    native("Bytes.Search", "dddddd", |runtime, args| search(runtime, args, false)),
    native("String.AcceptsNothing", "d", |_, args| accepts_nothing(&args[0])),
    native("Bytes.AcceptsNothing", "d", |_, args| accepts_nothing(&args[0])),
    native("Scan.Shift", "ddd", |runtime, args| {
        let Some(rest) = args[0].as_bytes()?.get(args[1].as_count()?..) else { return mismatch() };
        let chunk = args[2].as_bytes()?;
        runtime.handle_bytes(rest.len() + chunk.len())?;
        Ok(Value::bytes([rest, chunk].concat()))
    }),
];

/// A character is read once this many bytes are there, however short it is.
const CHARACTER_WINDOW: usize = 4;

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
        Ok(Self {
            bytes: arguments[0].as_bytes()?,
            start: arguments[1].as_count()?,
            is_whole: arguments[2].is_true(),
            is_text,
        })
    }

    #[inline]
    fn item(&self, at: usize) -> Item {
        let window = if self.is_text { CHARACTER_WINDOW } else { 1 };
        if !self.is_whole && at + window > self.bytes.len() {
            return Item::Unknown;
        }
        match self.bytes.get(at) {
            Some(byte) if byte.is_ascii() || !self.is_text => Item::Some((*byte).into(), at + 1),
            Some(_) => self.wide_character(at),
            None => Item::End,
        }
    }

    /// What is not UTF-8 reads as the replacement character.
    fn wide_character(&self, at: usize) -> Item {
        let window = &self.bytes[at..self.bytes.len().min(at + CHARACTER_WINDOW)];
        let Some(chunk) = window.utf8_chunks().next() else { return Item::End };
        match chunk.valid().chars().next() {
            Some(character) => Item::Some(character.into(), at + character.len_utf8()),
            None => Item::Some(char::REPLACEMENT_CHARACTER.into(), at + chunk.invalid().len()),
        }
    }

    /// Whether the item at an offset and the one after it are there, or are known not to be.
    fn can_look_past(&self, at: usize) -> bool {
        match self.item(at) {
            Item::Some(_, after) => !matches!(self.item(after), Item::Unknown),
            Item::End => true,
            Item::Unknown => false,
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

fn next(runtime: &mut Runtime<'_>, input: Input<'_>) -> Result<Value> {
    let Item::Some(code, after) = input.item(input.start) else {
        // A parser that is ready has an item, so this is never the end.
        return if input.is_whole { mismatch() } else { Ok(Value::Atom(label::MORE)) };
    };
    let item = match char::from_u32(code) {
        Some(character) if input.is_text => runtime.character(character),
        _ => input.slice(input.start, after),
    };
    Ok(Value::tag(label::SOME, Value::pair(item, Value::count(after))))
}

fn accepts_nothing(pattern: &Value) -> Result<Value> {
    Ok(Value::boolean(Cursor::new(pattern)?.state.accepts))
}

/// An automaton on its way through the input.
struct Cursor {
    pattern: Value,
    automaton: Automaton,
    state: State,
    spare: State,
}

/// The cursors of the last search. A loop mostly searches for the same again, and comparing two
/// patterns costs much less than compiling one.
#[derive(Default)]
pub(super) struct Automata {
    prefix: Option<Cursor>,
    suffix: Option<Cursor>,
}

impl Cursor {
    fn new(pattern: &Value) -> Result<Self> {
        let mut cursor = Self {
            pattern: pattern.clone(),
            automaton: Automaton::new(pattern)?,
            state: State::default(),
            spare: State::default(),
        };
        cursor.restart();
        Ok(cursor)
    }

    fn reusing(last: Option<Self>, pattern: &Value) -> Result<Self> {
        match last {
            Some(mut cursor) if data::are_same(&cursor.pattern, pattern) => {
                cursor.restart();
                Ok(cursor)
            }
            _ => Self::new(pattern),
        }
    }

    fn restart(&mut self) {
        self.automaton.restart(&mut self.state);
    }

    fn read(&mut self, code: u32, runtime: &mut Runtime<'_>) -> Result<()> {
        self.automaton.step(&self.state, code, &mut self.spare);
        swap(&mut self.state, &mut self.spare);
        runtime.budget.spend(std::mem::take(&mut self.automaton.work))
    }

    /// Whether what was read is a match, or the start of one.
    fn is_on_track(&self) -> bool {
        self.state.accepts || self.state.is_alive()
    }
}

/// One search for a prefix and a suffix.
struct Search<'a> {
    input: Input<'a>,
    /// Whether the suffix must reach the end of the input.
    to_end: bool,
    /// The furthest offset up to which some way of matching held.
    reach: usize,
}

/// The last three arguments are the two patterns, and whether the second must reach the end.
fn search(runtime: &mut Runtime<'_>, arguments: &[Value], is_text: bool) -> Result<Value> {
    let input = Input::new(arguments, is_text)?;
    let mut prefix = Cursor::reusing(runtime.automata.prefix.take(), &arguments[3])?;
    let mut suffix = Cursor::reusing(runtime.automata.suffix.take(), &arguments[4])?;
    let mut search = Search { reach: input.start, input, to_end: arguments[5].is_true() };
    let found = search.leftmost(&mut prefix, &mut suffix, runtime)?;
    runtime.automata = Automata { prefix: Some(prefix), suffix: Some(suffix) };

    let Search { input, reach, .. } = search;
    // The item at `reach` ends the last way of matching, and `par` reads one more.
    if !input.can_look_past(reach) {
        return Ok(Value::Atom(label::MORE));
    }
    let Some((split, end)) = found else { return Ok(Value::Atom(label::FAIL)) };
    let rest = Value::pair(input.slice(split, end), Value::count(end));
    Ok(Value::tag(label::MATCH, Value::pair(input.slice(input.start, split), rest)))
}

impl Search<'_> {
    /// Where the suffix of the first match starts and ends, going by the bytes that are there.
    fn leftmost(
        &mut self,
        prefix: &mut Cursor,
        suffix: &mut Cursor,
        runtime: &mut Runtime<'_>,
    ) -> Result<Option<(usize, usize)>> {
        let mut split = self.input.start;
        loop {
            // A match that takes nothing would let a loop go on forever.
            if prefix.state.accepts
                && let Some(end) = self.longest(suffix, split, runtime)?
                && end > self.input.start
            {
                return Ok(Some((split, end)));
            }
            match self.input.item(split) {
                Item::Some(code, after) if prefix.state.is_alive() => {
                    prefix.read(code, runtime)?;
                    split = after;
                }
                _ => return Ok(None),
            }
            if prefix.is_on_track() {
                self.reach = self.reach.max(split);
            }
        }
    }

    /// Where the longest match from `at` ends.
    fn longest(
        &mut self,
        suffix: &mut Cursor,
        mut at: usize,
        runtime: &mut Runtime<'_>,
    ) -> Result<Option<usize>> {
        suffix.restart();
        let mut best = None;
        while suffix.is_on_track() {
            self.reach = self.reach.max(at);
            let item = self.input.item(at);
            if suffix.state.accepts && (!self.to_end || matches!(item, Item::End)) {
                best = Some(at);
            }
            let Item::Some(code, after) = item else { break };
            suffix.read(code, runtime)?;
            at = after;
        }
        Ok(best)
    }
}
