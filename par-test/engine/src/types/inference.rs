//! Variables whose types are worked out from how they are used.
//!
//! A hole stands for an implicit type argument. Subtyping records on it each type that it meets,
//! and it is solved once the argument has been checked. An open variable stands for what a `chan`
//! without a type has yet to give. Each command on the channel bounds one and starts the next.

use std::mem::take;

use rustc_hash::FxHashMap;

use super::{Node, Role, Ty, Types, Var};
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
    is_turned: bool,
    other: Ty,
}

impl Types {
    /// The variable that a type is, or is the dual of, if that is being inferred.
    fn inferred(&self, of: Ty) -> Option<(Var, Role, bool)> {
        let (bare, is_turned) = match self.entry(of).node {
            Node::Dual(inner) => (inner, true),
            _ => (of, false),
        };
        let Node::Variable(variable) = self.entry(bare).node else { return None };
        let role = self.variable(variable).role;
        role.is_inferred().then_some((variable, role, is_turned))
    }

    /// Whether nothing is known of the type yet.
    pub(crate) fn is_hole(&self, of: Ty) -> bool {
        self.inferred(of).is_some()
    }

    pub(crate) fn has_holes(&self, of: Ty) -> bool {
        self.free(of).iter().any(|variable| self.variable(*variable).role.is_inferred())
    }

    /// Whether it is the type of the channel of a `chan` of which nothing is known.
    pub(crate) fn is_open(&self, of: Ty) -> bool {
        matches!(self.inferred(of), Some((_, Role::Open(_), true)))
    }

    fn bound_on(&self, side: Ty, other: Ty, is_right: bool) -> Option<Bound> {
        let (variable, role, is_turned) = self.inferred(side)?;
        let is_lower = is_right != is_turned;
        let is_hole = role == Role::Hole;
        // What a `chan` gives is known only from what is put into it.
        (is_hole || is_lower).then_some(Bound { variable, is_hole, is_lower, is_turned, other })
    }

    /// Records `left <: right` on a variable that is being inferred, if either side is one.
    pub(super) fn add_bound(&mut self, left: Ty, right: Ty) -> bool {
        let candidates = [self.bound_on(left, right, false), self.bound_on(right, left, true)];
        // The newest hole is solved first, so it is the one that may mention the other.
        let best = candidates.into_iter().flatten().max_by_key(|own| (own.is_hole, own.variable));
        let Some(best) = best else { return false };
        let bound = if best.is_turned { self.dual(best.other) } else { best.other };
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
            *variable >= hole && !matches!(self.variable(*variable).role, Role::Open(_))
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
        let (_, gives) = self.fresh(Symbol::BLANK, Constraint::Any, Role::Open(first));
        (first, self.dual(gives))
    }

    /// If `channel` is open, another state of the same channel.
    pub(crate) fn next_state(&mut self, channel: Ty) -> Option<Ty> {
        let (_, role @ Role::Open(_), true) = self.inferred(channel)? else { return None };
        let (_, next) = self.fresh(Symbol::BLANK, Constraint::Any, role);
        Some(self.dual(next))
    }

    /// What a `chan` gives, going by all that was done with its channel.
    pub(crate) fn close_channel(&mut self, first: Var) -> Option<Ty> {
        self.close(first, first, &mut FxHashMap::default())
    }

    /// A state that is under way has `None` in `states`, and coming back to it is a `submit`.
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
                    if this.variable(next).role == Role::Open(first) {
                        let closed = this.close(next, first, states)?;
                        bound = this.substitute(bound, next, closed);
                    }
                }
                if bound != own {
                    least = this.join(least, bound)?;
                }
            }
            this.tie(least, state)
        })?;
        states.insert(state, Some(closed));
        Some(closed)
    }
}
