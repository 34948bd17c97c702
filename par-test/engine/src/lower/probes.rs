//! What coverage counts.

use crate::source::Span;
use crate::syntax::ast::Name;

/// Why a stretch of code has a counter of its own.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Role {
    Definition(Name),
    /// One way out of the decision at this place.
    Branch(Span),
    Other,
}

#[derive(Debug, Default)]
pub(crate) struct Probes {
    pub(crate) roles: Vec<Role>,
    /// Where a piece of code starts, and the probe that counts it.
    pub(crate) lines: Vec<(Span, u32)>,
}

impl Probes {
    pub(super) fn add(&mut self, role: Role) -> u32 {
        self.roles.push(role);
        self.roles.len() as u32 - 1
    }
}
