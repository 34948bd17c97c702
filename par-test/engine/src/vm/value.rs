//! Values at run time. Each is two words, and what does not fit is reference-counted.
//!
//! A value that has one holder is taken apart or changed in place, and one that has several is
//! copied first. Linear values always have one, and the last read of a slot moves its value, so
//! most data has one too.

use std::mem::take;
use std::rc::Rc;

use num_bigint::BigInt;
use smallvec::SmallVec;

use super::memory::{self, Charge, OVERHEAD};
use super::pool::Pool;
use super::port::Port;
use crate::code::BlockId;
use crate::code::label::{self, Label};
use crate::host::Provider;
use crate::native::Object;
use crate::syntax::ast::{Literal, Relation};

/// A value of an `either` type has several forms, such as `Atom` and `Item`, which save
/// allocations. [`Value::label`] and [`Value::payload`] read them all.
///
/// Each variant holds one integer or pointer of a word at most, so that a value is passed in two
/// registers. Any other field would halve the speed of the machine.
#[derive(Clone, Default)]
pub(crate) enum Value {
    #[default]
    Unit,
    Int(i64),
    Float(Bits),
    /// A label and `!`.
    Atom(Label),
    /// So many of `.step`, and then `.end!`.
    Steps(u64),
    /// A list of consecutive integers, whose cells are made as it is read.
    Range(Range),
    /// The consumer of a value that is left unused. It selects whichever branch cleans up.
    Release,
    /// An integer that does not fit an `Int`.
    Big(Rc<(BigInt, Charge)>),
    String(Rc<Text>),
    Bytes(Rc<Text>),
    Pair(Rc<Pair>),
    /// A label and a pair.
    Item(Rc<Pair>),
    /// A label and any other payload, which is the first half of the pair.
    Tagged(Rc<Pair>),
    /// A selection on its way to a choice. The port holds the label, and is itself the payload.
    Signal(Rc<Port>),
    /// A boolean that knows what decided it.
    Explained(Rc<Evidence>),
    /// One end of a channel, which stands for whatever is linked to the other.
    End(Rc<Port>),
    /// A block and its first parameters.
    Function(Rc<Captured>),
    /// A table of blocks, and the first parameters of each.
    Choice(Rc<Captured>),
    /// A box, whose block runs at each use.
    Thunk(Rc<Captured>),
    /// A box that the host fills at each use.
    Hosted(Rc<Provider>),
    Object(Rc<Object>),
    Pool(Rc<Pool>),
}

/// A float, held as an integer.
#[derive(Clone, Copy)]
pub(crate) struct Bits(u64);

impl Bits {
    pub(crate) fn get(self) -> f64 {
        f64::from_bits(self.0)
    }
}

/// A list of integers in a row: the first in the upper half, and the end in the lower.
#[derive(Clone, Copy)]
pub(crate) struct Range(i64);

impl Range {
    pub(crate) fn new(first: i32, end: i32) -> Self {
        Self(i64::from(first) << 32 | i64::from(end.cast_unsigned()))
    }

    fn split(self) -> Option<(i32, Self)> {
        let first = (self.0 >> 32) as i32;
        let end = self.0 as i32;
        (first < end).then(|| (first, Self::new(first + 1, end)))
    }
}

/// Two values, and a label that counts only in a [`Value::Item`] or a [`Value::Tagged`].
pub(crate) struct Pair(pub(crate) Value, pub(crate) Value, Label);

const PAIR_SIZE: usize = size_of::<Pair>() + OVERHEAD;

impl Pair {
    #[inline]
    fn new(first: Value, rest: Value, label: Label) -> Rc<Self> {
        memory::charge(PAIR_SIZE);
        Rc::new(Self(first, rest, label))
    }

    #[inline(always)]
    pub(crate) fn split(mut this: Rc<Self>) -> (Value, Value) {
        match Rc::get_mut(&mut this) {
            Some(own) => (take(&mut own.0), take(&mut own.1)),
            None => (this.0.copy(), this.1.copy()),
        }
    }
}

impl Drop for Pair {
    #[inline]
    fn drop(&mut self) {
        memory::refund(PAIR_SIZE);
        memory::drop_child(&mut self.0);
        memory::drop_child(&mut self.1);
    }
}

/// The bytes of a string are always UTF-8.
#[derive(Clone)]
pub(crate) struct Text {
    bytes: Vec<u8>,
    charge: Charge,
}

impl Text {
    pub(crate) fn new(bytes: Vec<u8>) -> Rc<Self> {
        Rc::new(Self { charge: Charge::new(bytes.capacity() + 3 * OVERHEAD), bytes })
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn append(&mut self, more: &[u8]) {
        self.bytes.extend_from_slice(more);
        self.charge = Charge::new(self.bytes.capacity() + 3 * OVERHEAD);
    }
}

/// A closure: its code, its captured variables, and then the arguments that it has been given.
#[derive(Clone)]
pub(crate) struct Captured {
    /// A block, or for a choice its table.
    pub(crate) target: BlockId,
    pub(crate) values: SmallVec<[Value; 4]>,
    _charge: Charge,
}

impl Captured {
    #[inline(always)]
    pub(crate) fn new(target: BlockId, values: impl ExactSizeIterator<Item = Value>) -> Rc<Self> {
        let charge = Charge::new(size_of::<Self>() + values.len() * size_of::<Value>());
        let mut captured = Rc::new(Self { target, values: SmallVec::new(), _charge: charge });
        let own = &mut Rc::make_mut(&mut captured).values;
        for value in values {
            own.push(value);
        }
        captured
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        self.values.iter_mut().for_each(memory::drop_child);
    }
}

/// What a boolean was decided by.
#[derive(Clone)]
pub(crate) struct Evidence {
    pub(crate) holds: bool,
    /// The op that decided it, unless that was a function of the library.
    pub(crate) op: Option<u32>,
    pub(crate) basis: Basis,
    /// A pair, so that it is counted and dropped as any other.
    pub(crate) values: Rc<Pair>,
}

/// How to read the two values of an [`Evidence`].
#[derive(Clone, Copy)]
pub(crate) enum Basis {
    /// The two sides.
    Comparison(Relation),
    /// The subject of an `is`.
    Match,
    /// One float, and a pair of the other and the tolerance.
    Nearness,
    /// The item of a list that settled the question, and a pair of its index and its own boolean.
    Item,
    /// A list in which no item settled the question.
    AllItems,
}

impl Value {
    #[inline(always)]
    pub(crate) fn is_on_heap(&self) -> bool {
        use Value::{Atom, Float, Int, Range, Release, Steps, Unit};
        !matches!(self, Unit | Int(_) | Float(_) | Atom(_) | Steps(_) | Range(..) | Release)
    }

    /// A clone, made without a jump through a table for the commonest values.
    #[inline(always)]
    pub(crate) fn copy(&self) -> Self {
        match self {
            Self::Int(number) => Self::Int(*number),
            Self::Item(pair) => Self::Item(pair.clone()),
            _ => self.rare_copy(),
        }
    }

    #[inline(never)]
    fn rare_copy(&self) -> Self {
        self.clone()
    }

    /// Drops it, with no call for a value that owns nothing.
    #[inline(always)]
    pub(crate) fn discard(self) {
        if self.is_on_heap() { drop(self) } else { std::mem::forget(self) }
    }

    pub(crate) fn of_literal(literal: &Literal) -> Self {
        match literal {
            Literal::Integer(number) => Self::integer(number.clone()),
            Literal::Float(number) => Self::float(*number),
            Literal::String(text) => Self::string(text.as_str()),
            Literal::Bytes(bytes) => Self::bytes(bytes.as_slice()),
        }
    }

    pub(crate) fn integer(number: BigInt) -> Self {
        i64::try_from(&number).map(Self::Int).unwrap_or_else(|_| {
            let charge = Charge::new(number.bits() as usize / 8 + 3 * OVERHEAD);
            Self::Big(Rc::new((number, charge)))
        })
    }

    pub(crate) fn float(number: f64) -> Self {
        Self::Float(Bits(number.to_bits()))
    }

    pub(crate) fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }

    pub(crate) fn string(text: impl Into<String>) -> Self {
        Self::String(Text::new(text.into().into_bytes()))
    }

    pub(crate) fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Bytes(Text::new(bytes.into()))
    }

    #[inline(always)]
    pub(crate) fn boolean(holds: bool) -> Self {
        Self::Atom(if holds { label::TRUE } else { label::FALSE })
    }

    pub(crate) fn explained(
        holds: bool,
        op: Option<u32>,
        basis: Basis,
        left: Self,
        right: Self,
    ) -> Self {
        Self::Explained(Rc::new(Evidence {
            holds,
            op,
            basis,
            values: Pair::new(left, right, label::ITEM),
        }))
    }

    #[inline(always)]
    pub(crate) fn pair(first: Self, rest: Self) -> Self {
        Self::Pair(Pair::new(first, rest, label::ITEM))
    }

    #[inline(always)]
    pub(crate) fn tag(label: Label, payload: Self) -> Self {
        match payload {
            Self::Unit => Self::Atom(label),
            // A label and a pair are the cell of most lists, so they share one allocation.
            Self::Pair(mut pair) => {
                if pair.2 != label {
                    match Rc::get_mut(&mut pair) {
                        Some(own) => own.2 = label,
                        None => pair = Pair::new(pair.0.clone(), pair.1.clone(), label),
                    }
                }
                Self::Item(pair)
            }
            other => Self::Tagged(Pair::new(other, Self::Unit, label)),
        }
    }

    pub(crate) fn option(value: Option<Self>) -> Self {
        value.map_or(Self::Atom(label::NONE), |value| Self::tag(label::SOME, value))
    }

    pub(crate) fn result(value: Result<Self, impl ToString>) -> Self {
        match value {
            Ok(value) => Self::tag(label::OK, value),
            Err(error) => Self::tag(label::ERR, Self::string(error.to_string())),
        }
    }

    pub(crate) fn list(items: impl DoubleEndedIterator<Item = Self>) -> Self {
        items.rfold(Self::Atom(label::END), |rest, item| {
            Self::Item(Pair::new(item, rest, label::ITEM))
        })
    }

    #[inline(always)]
    pub(crate) fn label(&self) -> Option<Label> {
        match self {
            Self::Atom(label) => Some(*label),
            Self::Item(pair) => Some(pair.2),
            _ => self.rare_label(),
        }
    }

    #[inline(never)]
    fn rare_label(&self) -> Option<Label> {
        Some(match self {
            Self::Tagged(pair) => pair.2,
            Self::Signal(port) => port.selection.get()?.label,
            Self::Release => label::RELEASE,
            Self::Steps(1..) => label::STEP,
            Self::Range(range) if range.split().is_some() => label::ITEM,
            Self::Steps(_) | Self::Range(_) => label::END,
            Self::Explained(evidence) => {
                if evidence.holds {
                    label::TRUE
                } else {
                    label::FALSE
                }
            }
            _ => return None,
        })
    }

    /// What follows the [`label`](Self::label).
    #[inline(always)]
    pub(crate) fn payload(self) -> Self {
        match self {
            Self::Item(pair) => Self::Pair(pair),
            Self::Atom(_) => Self::Unit,
            other => other.rare_payload(),
        }
    }

    #[inline(never)]
    fn rare_payload(self) -> Self {
        match self {
            Self::Tagged(pair) => Pair::split(pair).0,
            Self::Signal(port) => Self::End(port),
            // What the branch gives is left unused in its turn.
            Self::Release => Self::Release,
            Self::Steps(left @ 1..) => Self::Steps(left - 1),
            Self::Range(range) => range.split().map_or(Self::Unit, |(first, rest)| {
                Self::pair(Self::Int(first.into()), Self::Range(rest))
            }),
            other => {
                other.discard();
                Self::Unit
            }
        }
    }

    pub(crate) fn untag(self) -> Option<(Label, Self)> {
        Some((self.label()?, self.payload()))
    }
}
