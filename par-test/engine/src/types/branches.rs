//! The branches of an `either` or a `choice` type, and the star that one of them may have.
//!
//! A star, as in `choice { .close* => ! }`, names the branch that acts as a destructor: a value
//! that has one may be left unused, and that branch is then selected for it.

use std::ops::Deref;
use std::sync::Arc;

use super::Ty;
use crate::symbol::Symbol;

/// Marks the branch that is selected for a value that is left unused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Star {
    pub(crate) name: Symbol,
    /// Whether whoever provides the branch must write the star too. The library's stars are not
    /// required, because programs from before the stars provide those branches without one. The
    /// code generator knows them by their names instead.
    pub(crate) is_required: bool,
}

/// In the order of their symbols.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Branches {
    all: Arc<[(Symbol, Ty)]>,
    pub(crate) star: Option<Star>,
}

impl Branches {
    /// A star on a name that is not among the branches is left out.
    pub(crate) fn new(all: impl IntoIterator<Item = (Symbol, Ty)>, star: Option<Star>) -> Self {
        let mut all: Vec<_> = all.into_iter().collect();
        all.sort_by_key(|(name, _)| *name);
        let star = star.filter(|star| all.iter().any(|(name, _)| *name == star.name));
        Self { all: all.into(), star }
    }

    pub(crate) fn get(&self, wanted: Symbol) -> Option<Ty> {
        let index = self.all.binary_search_by_key(&wanted, |(name, _)| *name).ok()?;
        Some(self.all[index].1)
    }

    pub(crate) fn names(&self) -> impl Iterator<Item = Symbol> {
        self.all.iter().map(|(name, _)| *name)
    }

    /// Whether code that answers to these branches, with a star on `provided`, can be cleaned up as
    /// they promise.
    pub(crate) fn accepts_star(&self, provided: Option<Symbol>) -> bool {
        match (self.star, provided) {
            (None, _) => true,
            (Some(star), Some(name)) => star.name == name,
            (Some(star), None) => !star.is_required,
        }
    }
}

impl Deref for Branches {
    type Target = [(Symbol, Ty)];

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}
