//! Inference variables, whose types are worked out from how they are used.
//!
//! Inference is local: [`Types::fits`] collects subtyping bounds on a variable, and the construct
//! that made the variable solves it. There are two kinds.
//!
//! - A *hole* is an implicit type argument. It is solved once its one argument has been checked.
//! - An *open* variable is what a `chan` without an annotation has yet to produce. Each command on
//!   the channel bounds one such variable and starts the next, so they are the states of a
//!   protocol. [`Types::close_channel`] folds them into one type.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::{Node, Ty, Types, Var, VarKind};
use crate::symbol::Symbol;
use crate::syntax::ast::{Constraint, Primitive};

/// Why a variable has no solution.
pub(crate) enum Unsolved {
    Conflict(Ty, Ty),
    /// It would have to be a type that exists only inside the argument.
    Escapes(Ty),
}

/// A side of a subtyping question that is being inferred, and what the other side is to it.
struct Bound {
    variable: Var,
    is_hole: bool,
    is_lower: bool,
    /// Whether the side is the variable's dual, so that the bound must be turned around too.
    is_dual: bool,
    other: Ty,
}

impl Types {
    /// The variable that a type is, or is the dual of, if that is being inferred.
    fn inferred(&self, of: Ty) -> Option<(Var, VarKind, bool)> {
        let (bare, is_dual) = match self.entry(of).node {
            Node::Dual(inner) => (inner, true),
            _ => (of, false),
        };
        let Node::Variable(variable) = self.entry(bare).node else { return None };
        let kind = self.variable(variable).kind;
        kind.is_inferred().then_some((variable, kind, is_dual))
    }

    /// Whether nothing is known of the type yet.
    pub(crate) fn is_hole(&self, of: Ty) -> bool {
        self.inferred(of).is_some()
    }

    pub(crate) fn has_holes(&self, of: Ty) -> bool {
        self.free(of).iter().any(|variable| self.variable(*variable).kind.is_inferred())
    }

    /// Whether it is the type of the channel of a `chan` whose type is being inferred.
    pub(crate) fn is_open(&self, of: Ty) -> bool {
        matches!(self.inferred(of), Some((_, VarKind::Open(_), true)))
    }

    /// The bound that `other` is on `side`, if `side` is being inferred. `is_right` says that
    /// `side` is the supertype. A dual flips the direction.
    fn bound_on(&self, side: Ty, other: Ty, is_right: bool) -> Option<Bound> {
        let (variable, kind, is_dual) = self.inferred(side)?;
        let is_lower = is_right != is_dual;
        let is_hole = kind == VarKind::Hole;
        // What a `chan` gives is known only from what is put into it.
        (is_hole || is_lower).then_some(Bound { variable, is_hole, is_lower, is_dual, other })
    }

    /// Records `left <: right` on a variable that is being inferred, if either side is one.
    pub(super) fn add_bound(&mut self, left: Ty, right: Ty) -> bool {
        let candidates = [self.bound_on(left, right, false), self.bound_on(right, left, true)];
        // The newest hole is solved first, so it is the one that may mention the other.
        let best = candidates.into_iter().flatten().max_by_key(|own| (own.is_hole, own.variable));
        let Some(best) = best else { return false };
        let bound = if best.is_dual { self.dual(best.other) } else { best.other };
        let variable = &mut self.variables[best.variable.0 as usize];
        let bounds = if best.is_lower { &mut variable.lower } else { &mut variable.upper };
        if bounds.last() != Some(&bound) {
            bounds.push(bound);
        }
        true
    }

    /// The least type within the bounds of a hole.
    pub(crate) fn solve(&mut self, hole: Var) -> Result<Ty, Unsolved> {
        let lower = take(&mut self.variables[hole.0 as usize].lower);
        let upper = take(&mut self.variables[hole.0 as usize].upper);
        let never = self.never();
        let mut least = never;
        for bound in lower {
            least = self.join(least, bound).ok_or(Unsolved::Conflict(least, bound))?;
        }
        // With no value to go by, the widest type that is allowed serves best.
        if least == never
            && let Some(first) = upper.first()
        {
            least = *first;
            for bound in &upper {
                least = self.meet(least, *bound).ok_or(Unsolved::Conflict(least, *bound))?;
            }
        }
        let least = self.widen_for(least, self.constraint(hole));
        if let Some(bound) = upper.into_iter().find(|bound| !self.fits(least, *bound)) {
            return Err(Unsolved::Conflict(least, bound));
        }
        // Variables are numbered in order, so those from the hole on were made in the argument.
        let is_inner = |variable: &Var| {
            *variable >= hole && !matches!(self.variable(*variable).kind, VarKind::Open(_))
        };
        if self.free(least).iter().any(is_inner) {
            Err(Unsolved::Escapes(least))
        } else {
            Ok(least)
        }
    }

    /// The type that arithmetic takes a value as: `Nat` minus `Nat` is an `Int`.
    pub(crate) fn widen_for(&mut self, of: Ty, constraint: Constraint) -> Ty {
        if constraint == Constraint::Signed && self.satisfies(of, Constraint::Number) {
            let nat = self.primitive(Primitive::Nat);
            if self.is_subtype(of, nat) {
                return self.primitive(Primitive::Int);
            }
        }
        of
    }

    /// The first open variable of a `chan`, and the type of its channel.
    pub(crate) fn open_channel(&mut self) -> (Var, Ty) {
        let first = Var(self.variables.len() as u32);
        let (_, gives) = self.fresh(Symbol::BLANK, Constraint::Any, VarKind::Open(first));
        (first, self.dual(gives))
    }

    /// If `channel` is open, another state of the same channel.
    pub(crate) fn next_state(&mut self, channel: Ty) -> Option<Ty> {
        let (_, kind @ VarKind::Open(_), true) = self.inferred(channel)? else { return None };
        let (_, next) = self.fresh(Symbol::BLANK, Constraint::Any, kind);
        Some(self.dual(next))
    }

    /// What a `chan` gives, going by all that was done with its channel.
    pub(crate) fn close_channel(&mut self, first: Var) -> Option<Ty> {
        self.close(first, first, &mut FxHashMap::default())
    }

    /// The type of one state: the join of its lower bounds, with the later states put in.
    ///
    /// `states` has `None` for a state that is still being closed. To meet that again is a cycle in
    /// the protocol, made by a `submit`, and it becomes the `self` of a fixpoint.
    fn close(
        &mut self,
        state: Var,
        first: Var,
        states: &mut FxHashMap<Var, Option<Ty>>,
    ) -> Option<Ty> {
        let own = self.make(Node::Variable(state));
        if let Some(known) = states.get(&state) {
            return Some(known.unwrap_or(own));
        }
        states.insert(state, None);
        let closed = self.descend(None, |this| {
            let mut least = this.never();
            for mut bound in this.variable(state).lower.clone() {
                for next in this.free(bound).clone() {
                    if this.variable(next).kind == VarKind::Open(first) {
                        let closed = this.close(next, first, states)?;
                        bound = this.substitute(bound, next, closed);
                    }
                }
                if bound != own {
                    least = this.join(least, bound)?;
                }
            }
            this.close_fixpoint(least, state)
        })?;
        states.insert(state, Some(closed));
        Some(closed)
    }
}
