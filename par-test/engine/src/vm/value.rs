//! Values at run time. Each is two words.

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

/// A value of an `either` type has several forms, which [`Value::untag`] tells apart.
#[derive(Clone, Default)]
pub(crate) enum Value {
    #[default]
    Unit,
    Int(i64),
    Float(f64),
    /// A label and `!`.
    Atom(Label),
    /// So many of `.step`, and then `.end!`.
    Steps(u64),
    /// A list of so many integers, from this one up.
    Range(u32, i64),
    /// An integer that does not fit an `Int`.
    Big(Rc<(BigInt, Charge)>),
    String(Rc<Text>),
    Bytes(Rc<Text>),
    Pair(Rc<Pair>),
    /// A label and a pair.
    Item(Label, Rc<Pair>),
    /// A label and the first half of the pair.
    Tagged(Label, Rc<Pair>),
    /// A label and a channel.
    Signal(Label, Rc<Port>),
    /// A boolean that knows what decided it.
    Judged(bool, Rc<Evidence>),
    /// One end of a channel, which stands for whatever is linked to the other.
    End(Rc<Port>),
    /// A block and its first parameters.
    Function(BlockId, Rc<Captured>),
    Choice(u32, Rc<Captured>),
    /// A box, whose block runs at each use.
    Thunk(BlockId, Rc<Captured>),
    /// A box that the host fills at each use.
    Hosted(Rc<Provider>),
    Object(Rc<Object>),
    Pool(Rc<Pool>),
}

pub(crate) struct Pair(pub(crate) Value, pub(crate) Value);

const PAIR_SIZE: usize = size_of::<Pair>() + OVERHEAD;

impl Pair {
    #[inline]
    fn new(first: Value, rest: Value) -> Rc<Self> {
        memory::charge(PAIR_SIZE);
        Rc::new(Self(first, rest))
    }

    #[inline]
    pub(crate) fn split(mut this: Rc<Self>) -> (Value, Value) {
        match Rc::get_mut(&mut this) {
            Some(own) => (take(&mut own.0), take(&mut own.1)),
            None => (this.0.clone(), this.1.clone()),
        }
    }
}

impl Drop for Pair {
    #[inline]
    fn drop(&mut self) {
        memory::refund(PAIR_SIZE);
        memory::release(&mut self.0);
        memory::release(&mut self.1);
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

#[derive(Clone)]
pub(crate) struct Captured {
    pub(crate) values: SmallVec<[Value; 4]>,
    _charge: Charge,
}

impl Captured {
    #[inline]
    pub(crate) fn new(values: SmallVec<[Value; 4]>) -> Rc<Self> {
        let spilled = if values.spilled() { values.len() * size_of::<Value>() } else { 0 };
        Rc::new(Self { values, _charge: Charge::new(size_of::<Self>() + spilled + OVERHEAD) })
    }
}

impl Drop for Captured {
    fn drop(&mut self) {
        self.values.iter_mut().for_each(memory::release);
    }
}

/// What a boolean was decided by: a comparison of both values, or a match of the first.
pub(crate) struct Evidence {
    pub(crate) op: u32,
    pub(crate) relation: Option<Relation>,
    pub(crate) values: Rc<Pair>,
}

impl Value {
    #[inline]
    pub(crate) fn is_on_heap(&self) -> bool {
        use Value::{Atom, Float, Int, Range, Steps, Unit};
        !matches!(self, Unit | Int(_) | Float(_) | Atom(_) | Steps(_) | Range(..))
    }

    /// Drops it, with no call for a value that owns nothing.
    #[inline]
    pub(crate) fn discard(self) {
        if self.is_on_heap() { drop(self) } else { std::mem::forget(self) }
    }

    pub(crate) fn of_literal(literal: &Literal) -> Self {
        match literal {
            Literal::Integer(number) => Self::integer(number.clone()),
            Literal::Float(number) => Self::Float(*number),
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

    pub(crate) fn count(count: usize) -> Self {
        Self::Int(count as i64)
    }

    pub(crate) fn string(text: impl Into<String>) -> Self {
        Self::String(Text::new(text.into().into_bytes()))
    }

    pub(crate) fn bytes(bytes: impl Into<Vec<u8>>) -> Self {
        Self::Bytes(Text::new(bytes.into()))
    }

    #[inline]
    pub(crate) fn boolean(holds: bool) -> Self {
        Self::Atom(if holds { label::TRUE } else { label::FALSE })
    }

    pub(crate) fn judged(
        holds: bool,
        op: u32,
        relation: Option<Relation>,
        left: Self,
        right: Self,
    ) -> Self {
        Self::Judged(holds, Rc::new(Evidence { op, relation, values: Pair::new(left, right) }))
    }

    #[inline]
    pub(crate) fn pair(first: Self, rest: Self) -> Self {
        Self::Pair(Pair::new(first, rest))
    }

    #[inline]
    pub(crate) fn tag(label: Label, payload: Self) -> Self {
        match payload {
            Self::Unit => Self::Atom(label),
            Self::Pair(pair) => Self::Item(label, pair),
            Self::End(port) => Self::Signal(label, port),
            other => Self::Tagged(label, Pair::new(other, Self::Unit)),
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
            Self::Item(label::ITEM, Pair::new(item, rest))
        })
    }

    #[inline]
    pub(crate) fn label(&self) -> Option<Label> {
        Some(match self {
            Self::Atom(label)
            | Self::Item(label, _)
            | Self::Tagged(label, _)
            | Self::Signal(label, _) => *label,
            Self::Steps(0) | Self::Range(0, _) => label::END,
            Self::Steps(_) => label::STEP,
            Self::Range(..) => label::ITEM,
            Self::Judged(true, _) => label::TRUE,
            Self::Judged(false, _) => label::FALSE,
            _ => return None,
        })
    }

    /// What follows the [`label`](Self::label).
    #[inline]
    pub(crate) fn payload(self) -> Self {
        match self {
            Self::Item(_, pair) => Self::Pair(pair),
            Self::Tagged(_, pair) => Pair::split(pair).0,
            Self::Signal(_, port) => Self::End(port),
            Self::Steps(left @ 1..) => Self::Steps(left - 1),
            Self::Range(left @ 1.., first) => {
                Self::pair(Self::Int(first), Self::Range(left - 1, first + 1))
            }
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
