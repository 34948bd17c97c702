//! Coverage probes. A probe is a counter at the start of a stretch of code that runs as a whole.

use crate::source::Span;
use crate::syntax::ast::Name;

/// Why a stretch of code has a counter of its own.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ProbeKind {
    Definition(Name),
    /// One way out of the decision at this place.
    Branch(Span),
    Other,
}

#[derive(Debug, Default)]
pub(crate) struct Probes {
    pub(crate) kinds: Vec<ProbeKind>,
    /// Where a piece of code starts, and the probe that counts it.
    pub(crate) lines: Vec<(Span, u32)>,
}

impl Probes {
    pub(super) fn add(&mut self, kind: ProbeKind) -> u32 {
        self.kinds.push(kind);
        self.kinds.len() as u32 - 1
    }
}
