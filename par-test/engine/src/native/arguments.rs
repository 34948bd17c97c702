//! Reading the arguments of a native function, which have fully arrived, as Rust values.

use std::borrow::Cow;

use num_bigint::{BigInt, Sign};

use crate::code::label::{self, Label};
use crate::vm::value::{Pair, Value};
use crate::vm::{Result, mismatch};

impl Value {
    pub(super) fn as_big(&self) -> Result<Cow<'_, BigInt>> {
        match self {
            Self::Int(number) => Ok(Cow::Owned(BigInt::from(*number))),
            Self::Big(number) => Ok(Cow::Borrowed(&number.0)),
            _ => mismatch(),
        }
    }

    /// A number too large to count anything counts as the largest.
    pub(super) fn as_count(&self) -> Result<usize> {
        match self {
            Self::Int(number) => Ok(usize::try_from(*number.max(&0)).unwrap_or(usize::MAX)),
            Self::Big(number) => Ok(if number.0.sign() == Sign::Minus { 0 } else { usize::MAX }),
            _ => mismatch(),
        }
    }

    /// Generic code has one zero for all types of numbers, `Number.Zero`, and it is an integer.
    pub(super) fn as_float(&self) -> Result<f64> {
        match self {
            Self::Float(number) => Ok(number.get()),
            Self::Int(0) => Ok(0.0),
            _ => mismatch(),
        }
    }

    pub(super) fn as_bytes(&self) -> Result<&[u8]> {
        match self {
            Self::String(text) | Self::Bytes(text) => Ok(text.bytes()),
            _ => mismatch(),
        }
    }

    pub(super) fn as_text(&self) -> Result<Cow<'_, str>> {
        self.as_bytes().map(String::from_utf8_lossy)
    }

    pub(super) fn is_true(&self) -> bool {
        self.label() == Some(label::TRUE)
    }

    pub(super) fn as_pair(&self) -> Result<(&Self, &Self)> {
        if let Self::Pair(pair) = self { Ok((&pair.0, &pair.1)) } else { mismatch() }
    }

    pub(super) fn as_branch(&self) -> Result<(Label, Self)> {
        self.clone().untag().map_or_else(mismatch, Ok)
    }

    pub(super) fn into_items(self) -> impl Iterator<Item = Self> {
        let mut rest = self;
        std::iter::from_fn(move || {
            let Self::Pair(cell) = std::mem::take(&mut rest).payload() else { return None };
            let item;
            (item, rest) = Pair::split(cell);
            Some(item)
        })
    }
}
