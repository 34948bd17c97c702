//! Variables whose types are worked out from how they are used.

use rustc_hash::FxHashMap;

use super::{Node, Role, Ty, Types, Var};
use crate::symbol::Symbol;
use crate::syntax::ast::{Constraint, Fixpoint, Primitive};

/// Why a variable has no solution.
pub(crate) enum Unsolved {
    Conflict(Ty, Ty),
    /// It would have to be a type that exists only inside the argument.
    Escapes(Ty),
}

impl Types {
    fn inferred(&self, of: Ty) -> Option<(Var, Role)> {
        let Node::Variable(variable) = self.entries[of.0 as usize].node else { return None };
        let role = self.variable(variable).role;
        matches!(role, Role::Hole | Role::Open(_)).then_some((variable, role))
    }

    /// Whether nothing is known of the type yet.
    pub(crate) fn is_hole(&self, of: Ty) -> bool {
        match self.entries[of.0 as usize].node {
            Node::Dual(inner) => self.inferred(inner).is_some(),
            _ => self.inferred(of).is_some(),
        }
    }

    pub(crate) fn has_holes(&self, of: Ty) -> bool {
        self.free(of).iter().any(|it| matches!(self.variable(*it).role, Role::Hole | Role::Open(_)))
    }

    /// Records `left <: right` on a variable that is being inferred, if either side is one.
    pub(super) fn add_bound(&mut self, left: Ty, right: Ty) -> bool {
        let mut candidates = Vec::new();
        for (own, other, is_lower) in [(left, right, false), (right, left, true)] {
            let (own, is_turned) = match self.entries[own.0 as usize].node {
                Node::Dual(inner) => (inner, true),
                _ => (own, false),
            };
            match self.inferred(own) {
                Some((variable, Role::Hole)) => {
                    candidates.push((true, variable, is_lower != is_turned, other, is_turned));
                }
                Some((variable, _)) if is_lower != is_turned => {
                    candidates.push((false, variable, true, other, is_turned));
                }
                _ => {}
            }
        }
        // The newest hole is solved first, so it is the one that may mention the other.
        let best = candidates.into_iter().max_by_key(|it| (it.0, it.1));
        let Some((_, variable, is_lower, other, is_turned)) = best else { return false };
        let bound = if is_turned { self.dual(other) } else { other };
        let variable = &mut self.variables[variable.0 as usize];
        let bounds = if is_lower { &mut variable.lower } else { &mut variable.upper };
        if bounds.last() != Some(&bound) {
            bounds.push(bound);
        }
        true
    }

    /// The least type within the bounds of a hole.
    pub(crate) fn solve(&mut self, hole: Var) -> Result<Ty, Unsolved> {
        let variable = &mut self.variables[hole.0 as usize];
        let (lower, upper) =
            (std::mem::take(&mut variable.lower), std::mem::take(&mut variable.upper));
        let (constraint, never) = (variable.constraint, self.never());
        let mut least = never;
        for bound in lower {
            least = self.join(least, bound).ok_or(Unsolved::Conflict(least, bound))?;
        }
        if let (true, Some(first)) = (least == never, upper.first()) {
            least = *first;
            for bound in &upper {
                least = self.meet(least, *bound).ok_or(Unsolved::Conflict(least, *bound))?;
            }
        }
        let least = self.widen_for(least, constraint);
        if let Some(bound) = upper.into_iter().find(|bound| !self.fits(least, *bound)) {
            return Err(Unsolved::Conflict(least, bound));
        }
        let is_inner = |it: &Var| *it >= hole && !matches!(self.variable(*it).role, Role::Open(_));
        if self.free(least).iter().any(is_inner) {
            Err(Unsolved::Escapes(least))
        } else {
            Ok(least)
        }
    }

    /// The type that arithmetic takes a value as: `Nat` minus `Nat` is an `Int`.
    pub(crate) fn widen_for(&mut self, of: Ty, constraint: Constraint) -> Ty {
        if constraint < Constraint::Number {
            return of;
        }
        let (bare, nat) =
            (self.head(of, Some(Fixpoint::Recursive)), self.primitive(Primitive::Nat));
        match self.is_subtype(bare, nat) {
            true if constraint == Constraint::Signed => self.primitive(Primitive::Int),
            true => nat,
            false if self.satisfies(bare, Constraint::Number) => bare,
            false => of,
        }
    }

    /// The type of the channel of a `chan` of which nothing is known.
    pub(crate) fn open_channel(&mut self) -> (Var, Ty) {
        let first = Var(self.variables.len() as u32);
        let (_, gives) = self.fresh(Symbol::BLANK, Constraint::Any, Role::Open(first));
        (first, self.dual(gives))
    }

    /// If `channel` is open, another state of the same channel.
    pub(crate) fn next_state(&mut self, channel: Ty) -> Option<Ty> {
        let Node::Dual(gives) = self.node(channel) else { return None };
        let (_, role @ Role::Open(_)) = self.inferred(gives)? else { return None };
        let (_, next) = self.fresh(Symbol::BLANK, Constraint::Any, role);
        Some(self.dual(next))
    }

    /// What a `chan` gives, going by all that was done with its channel.
    pub(crate) fn close_channel(&mut self, first: Var) -> Option<Ty> {
        self.close(first, first, &mut FxHashMap::default())
    }

    /// A state that is under way has `None` in `states`, and coming back to it is a loop.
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
            this.tie(least, state, &[Fixpoint::Recursive, Fixpoint::Iterative])
        })?;
        states.insert(state, Some(closed));
        Some(closed)
    }
}
