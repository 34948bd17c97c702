//! Bytecode, and its generation from the checked process language. Types are erased.
//!
//! The machine has registers. A *block* is a function: it works on the numbered *slots* of its
//! frame, of which the first are its parameters. Every scope of the process language becomes a
//! block whose parameters include its free variables, so there are no environments.
//!
//! Jumps within a block go only forward, and its branches never meet again. A loop, or a join with
//! several ways in, is a block of its own, entered by the tail call [`Op::Goto`].

mod cleanup;
mod emit;
mod endings;
mod expressions;
pub(crate) mod label;
mod liveness;

use std::sync::Arc;

pub(crate) use cleanup::LIBRARY_CLEANUPS;
pub(crate) use emit::{Entry, generate};
use label::{Label, Labels};

use crate::native::Native;
use crate::source::{Place, SourceFile, Span};
use crate::syntax::ast::{Arithmetic, Literal, Relation};

pub(crate) type Slot = u32;
pub(crate) type BlockId = u32;

/// A slot that is read. Its last reader moves the value out instead of copying it. That keeps
/// reference counts at one, so the machine can take values apart and change them in place.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operand {
    pub(crate) slot: Slot,
    pub(crate) is_last: bool,
}

pub(crate) type Operands = Box<[Operand]>;

/// What makes a closure run.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Trigger {
    /// Its last argument.
    Call(BlockId),
    /// A selection from this entry of [`Code::choices`].
    Select(u32),
    /// Each use of a box.
    Use(BlockId),
}

/// An instruction. `to` is the slot that it writes.
///
/// Only `Receive`, `Case`, `Poll` and `Unbox` wait. They work in place, so that they can be run
/// again once their value has come.
#[derive(Debug)]
pub(crate) enum Op {
    Unit {
        to: Slot,
    },
    Int {
        to: Slot,
        value: i64,
    },
    /// `.label!`
    Atom {
        to: Slot,
        label: Label,
    },
    Constant {
        to: Slot,
        index: u32,
    },
    Copy {
        to: Slot,
        from: Operand,
    },
    Pair {
        to: Slot,
        first: Operand,
        rest: Operand,
    },
    Tag {
        to: Slot,
        label: Label,
        payload: Operand,
    },
    Closure {
        to: Slot,
        trigger: Trigger,
        captures: Operands,
    },
    /// Calls a block that is known here.
    Call {
        to: Slot,
        block: BlockId,
        arguments: Operands,
    },
    /// Starts a block whose last parameter is the other end of the channel that `to` gets.
    Chan {
        to: Slot,
        block: BlockId,
        captures: Operands,
    },
    /// Gives a function one argument. With `is_tail`, a call that this starts replaces the frame.
    Apply {
        to: Slot,
        function: Operand,
        argument: Operand,
        is_tail: bool,
    },
    /// Selects a branch of a choice.
    Select {
        to: Slot,
        choice: Operand,
        label: Label,
        is_tail: bool,
    },
    Native {
        to: Slot,
        native: &'static Native,
        arguments: Operands,
    },
    Arithmetic {
        to: Slot,
        operator: Arithmetic,
        left: Operand,
        right: Operand,
    },
    /// With `explains`, the result keeps both operands, for a failed assertion to show.
    Compare {
        to: Slot,
        relation: Relation,
        explains: bool,
        left: Operand,
        right: Operand,
    },
    /// A boolean that keeps the value that decided it.
    Verdict {
        to: Slot,
        holds: bool,
        witness: Operand,
    },
    NewPool {
        to: Slot,
    },
    Submit {
        pool: Slot,
        client: Operand,
    },
    /// Links a value with `!`.
    Finish {
        value: Operand,
    },
    Link {
        left: Operand,
        right: Operand,
    },
    Probe {
        index: u32,
    },
    /// Cleans up what is in the slot, if no later op reads it.
    Release {
        slot: Slot,
        is_due: bool,
    },
    /// Starts the box that is in the slot, and puts its result there.
    Unbox {
        slot: Slot,
    },
    Todo,
    /// Takes the first half of a pair, and leaves the rest in its slot.
    Receive {
        to: Slot,
        pair: Slot,
    },
    /// Jumps ahead by the distance of the matching arm, and leaves the payload in the slot. If no
    /// arm matches, it goes on with the next op.
    Case {
        subject: Slot,
        arms: Box<[(Label, u32)]>,
    },
    /// Takes a client that is ready, or jumps ahead by `if_empty` if the pool has none left.
    Poll {
        to: Slot,
        pool: Slot,
        if_empty: u32,
    },
    /// A tail call.
    Goto {
        block: BlockId,
        arguments: Operands,
    },
    Return {
        value: Operand,
    },
    /// Ends a frame that has no result.
    Stop,
    /// The stack is empty. It is the first op of all, and in no block.
    Halt,
    /// The types rule this out.
    Unreachable,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Block {
    /// The index of its first op.
    pub(crate) start: u32,
    pub(crate) parameters: u32,
    pub(crate) slots: u32,
    /// Whether it is the body of a box whose captures must be cleaned up if the box is dropped.
    pub(crate) has_linear_captures: bool,
}

#[derive(Debug)]
pub(crate) struct Code {
    pub(crate) ops: Vec<Op>,
    /// One for each op.
    pub(crate) spans: Vec<Span>,
    pub(crate) blocks: Vec<Block>,
    /// For each choice in the source, its table of branches.
    pub(crate) choices: Vec<Box<[(Label, BlockId)]>>,
    pub(crate) constants: Vec<Literal>,
    pub(crate) labels: Labels,
    pub(crate) sources: Vec<Arc<SourceFile>>,
}

impl Code {
    pub(crate) fn place(&self, span: Span) -> Place {
        Place::new(&self.sources[span.file as usize], span)
    }

    pub(crate) fn place_of_op(&self, index: u32) -> Option<Place> {
        self.spans.get(index as usize).map(|span| self.place(*span))
    }
}
