//! The patterns of `String.Parser` and `Bytes.Parser`, as nondeterministic automata.
//!
//! Matching follows all threads at once, as in Thompson's construction, so it never backtracks. A
//! regex crate would not do: a pattern is a Par value, and has intersection (`.and`). A thread at
//! such a node holds a whole [`State`] for each of its parts.

use super::text::{byte, character};
use crate::code::label;
use crate::limits::MAX_PATTERN_NESTING;
use crate::vm::value::Value;
use crate::vm::{Result, Trap, mismatch};

/// A set of characters or of bytes, by their codes.
#[derive(Clone, Copy)]
pub(super) enum Class {
    Range(u32, u32),
    Test(fn(char) -> bool),
}

impl Class {
    pub(super) fn of(value: &Value) -> Result<Self> {
        let single = |code| Self::Range(code, code);
        Ok(match value.as_branch()? {
            (label::ANY, _) => Self::Range(0, u32::MAX),
            (label::CHAR, value) => single(character(&value)?),
            (label::BYTE, value) => single(byte(&value)?),
            (label::WHITESPACE, _) => Self::Test(char::is_whitespace),
            (label::RANGE, bounds) => {
                let (low, rest) = bounds.as_pair()?;
                Self::Range(byte(low)?, byte(rest.as_pair()?.0)?)
            }
            (label::ASCII, kind) => Self::Test(match kind.label() {
                Some(label::ALPHA) => |found| found.is_ascii_alphabetic(),
                Some(label::ALPHANUM) => |found| found.is_ascii_alphanumeric(),
                Some(label::DIGIT) => |found| found.is_ascii_digit(),
                _ => |found| found.is_ascii(),
            }),
            _ => return mismatch(),
        })
    }

    pub(super) fn holds(self, code: u32) -> bool {
        match self {
            Self::Range(low, high) => (low..=high).contains(&code),
            Self::Test(test) => char::from_u32(code).is_some_and(test),
        }
    }
}

/// Each node names the one that follows it.
enum Node {
    Accept,
    /// One item that is in the class, or with `false` is not.
    One(Class, bool, usize),
    Fork(Vec<usize>),
    AtLeast(usize, usize),
    AtMost(usize, usize),
    /// Patterns that must all match the same stretch.
    All(Vec<usize>, usize),
}

/// One way of matching: the node that it is at, and what that node has to remember.
#[derive(Clone, PartialEq)]
struct Thread {
    node: usize,
    count: usize,
    parts: Vec<State>,
}

#[derive(Clone, Default, PartialEq)]
pub(super) struct State {
    threads: Vec<Thread>,
    /// Whether the pattern matches all that was read.
    pub(super) accepts: bool,
}

impl State {
    /// Whether it could match after reading more.
    pub(super) fn is_alive(&self) -> bool {
        !self.threads.is_empty()
    }
}

pub(super) struct Automaton {
    nodes: Vec<Node>,
    start: usize,
    /// For each node, the last round in which a state took it up, so that none does so twice.
    rounds: Vec<u64>,
    round: u64,
    waiting: Vec<usize>,
    /// How many threads were moved since this was last reset.
    pub(super) work: usize,
}

impl Automaton {
    pub(super) fn new(pattern: &Value) -> Result<Self> {
        let mut this = Self {
            nodes: vec![Node::Accept],
            start: 0,
            rounds: Vec::new(),
            round: 0,
            waiting: Vec::new(),
            work: 0,
        };
        this.start = this.add(pattern, 0, 0)?;
        this.rounds = vec![0; this.nodes.len()];
        Ok(this)
    }

    fn push(&mut self, node: Node) -> usize {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    /// Adds the nodes of a pattern that is followed by `next`, and gives the first.
    fn add(&mut self, pattern: &Value, next: usize, depth: usize) -> Result<usize> {
        if depth > MAX_PATTERN_NESTING {
            return Err(Trap::Unsupported(format!(
                "a pattern nests more than {MAX_PATTERN_NESTING} deep"
            ))
            .into());
        }
        let literal = |this: &mut Self, next, code| {
            this.push(Node::One(Class::Range(code, code), true, next))
        };
        let each = |this: &mut Self, list: Value, next| -> Result<Vec<_>> {
            list.into_items().map(|part| this.add(&part, next, depth + 1)).collect()
        };
        let node = match pattern.as_branch()? {
            (label::EMPTY, _) => return Ok(next),
            // Each node points to the one after it, so a sequence is built from its end.
            (label::STR, text) => {
                let text = text.as_text()?;
                return Ok(text.chars().rfold(next, |next, last| literal(self, next, last.into())));
            }
            (label::BYTES, bytes) => {
                let bytes = bytes.as_bytes()?.iter().copied();
                return Ok(bytes.rfold(next, |next, last| literal(self, next, last.into())));
            }
            (label::CONCAT, parts) => {
                let parts: Vec<_> = parts.into_items().collect();
                return parts.iter().try_rfold(next, |next, part| self.add(part, next, depth + 1));
            }
            (kind @ (label::REPEAT | label::REPEAT1), body) => {
                let fork = self.push(Node::Accept);
                let first = self.add(&body, fork, depth + 1)?;
                self.nodes[fork] = Node::Fork(vec![first, next]);
                return Ok(if kind == label::REPEAT { fork } else { first });
            }
            (kind @ (label::ONE | label::NON), class) => {
                Node::One(Class::of(&class)?, kind == label::ONE, next)
            }
            (label::MIN, count) => Node::AtLeast(count.as_count()?, next),
            (label::MAX, count) => Node::AtMost(count.as_count()?, next),
            (label::OR, parts) => Node::Fork(each(self, parts, next)?),
            (label::AND, parts) => Node::All(each(self, parts, 0)?, next),
            _ => return mismatch(),
        };
        Ok(self.push(node))
    }

    /// Makes `state` that before any input.
    pub(super) fn restart(&mut self, state: &mut State) {
        self.start_at(self.start, state);
    }

    fn start_at(&mut self, node: usize, state: &mut State) {
        let round = self.clear(state);
        self.enter(node, state, round);
    }

    fn clear(&mut self, state: &mut State) -> u64 {
        state.threads.clear();
        state.accepts = false;
        self.round += 1;
        self.round
    }

    /// Makes `after` the state that `before` is in once it has read an item.
    pub(super) fn step(&mut self, before: &State, code: u32, after: &mut State) {
        let round = self.clear(after);
        for thread in &before.threads {
            self.work += 1 + after.threads.len() / 4;
            let node = thread.node;
            let mut parts = Vec::new();
            let count = match self.nodes[node] {
                Node::One(class, wanted, next) if class.holds(code) == wanted => {
                    self.enter(next, after, round);
                    continue;
                }
                Node::AtLeast(least, _) => least.min(thread.count + 1),
                Node::AtMost(most, _) if thread.count < most => thread.count + 1,
                Node::All(..) => {
                    parts.resize(thread.parts.len(), State::default());
                    for (old, new) in thread.parts.iter().zip(&mut parts) {
                        self.step(old, code, new);
                    }
                    0
                }
                _ => continue,
            };
            if let Some(next) = self.keep(Thread { node, count, parts }, after) {
                self.enter(next, after, round);
            }
        }
    }

    /// Adds a thread that has a memory, and gives the node that it may go on to now.
    fn keep(&self, thread: Thread, state: &mut State) -> Option<usize> {
        let (is_alive, next) = match self.nodes[thread.node] {
            Node::AtLeast(least, next) => (true, (thread.count >= least).then_some(next)),
            Node::AtMost(most, next) => (thread.count < most, Some(next)),
            Node::All(_, next) => (
                thread.parts.iter().all(State::is_alive),
                thread.parts.iter().all(|part| part.accepts).then_some(next),
            ),
            _ => (true, None),
        };
        if is_alive && !state.threads.contains(&thread) {
            state.threads.push(thread);
        }
        next
    }

    /// Adds all that can be reached from a node without reading.
    fn enter(&mut self, first: usize, state: &mut State, round: u64) {
        let outer = self.waiting.len();
        self.waiting.push(first);
        while self.waiting.len() > outer
            && let Some(node) = self.waiting.pop()
        {
            state.accepts |= node == 0;
            if std::mem::replace(&mut self.rounds[node], round) == round {
                continue;
            }
            let mut thread = Thread { node, count: 0, parts: Vec::new() };
            match &self.nodes[node] {
                Node::Accept => continue,
                Node::One(..) => {
                    state.threads.push(thread);
                    continue;
                }
                Node::Fork(ways) => {
                    self.waiting.extend(ways);
                    continue;
                }
                Node::All(starts, _) => {
                    for start in starts.clone() {
                        let mut part = State::default();
                        self.start_at(start, &mut part);
                        thread.parts.push(part);
                    }
                }
                Node::AtLeast(..) | Node::AtMost(..) => {}
            }
            if let Some(next) = self.keep(thread, state) {
                self.waiting.push(next);
            }
        }
    }
}
