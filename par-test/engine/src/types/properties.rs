//! Which constraints a type satisfies, linearity among them, and where `self` may stand.
//!
//! Constraints form a chain, from `Any` to `Signed`. Each constructor has a strongest constraint
//! that it can satisfy, and a type satisfies one if its constructor and all of its parts do.

use super::{Marks, Node, Ty, Types, Var};
use crate::syntax::ast::{Constraint, Fixpoint, Primitive};

/// What a constraint is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    /// To be put in for a type variable, or to be an operand.
    Use,
    /// To be captured by a `box<c>`. Nothing compares captures, so boxes that have captured no
    /// more than `c` allows are as good as data.
    Capture,
}

impl Types {
    /// Whether a value of this type cannot be copied. It may still be one that can be dropped.
    pub(crate) fn is_linear(&mut self, of: Ty) -> bool {
        !self.satisfies(of, Constraint::Share)
    }

    pub(crate) fn satisfies(&mut self, of: Ty, wanted: Constraint) -> bool {
        self.satisfies_for(of, wanted, Purpose::Use)
    }

    pub(crate) fn can_be_captured(&mut self, of: Ty, by: Constraint) -> bool {
        let purpose = if by > Constraint::Share { Purpose::Capture } else { Purpose::Use };
        by != Constraint::Nothing && self.satisfies_for(of, by, purpose)
    }

    fn satisfies_for(&mut self, of: Ty, wanted: Constraint, purpose: Purpose) -> bool {
        if wanted == Constraint::Any {
            return true;
        }
        if let Some(known) = self.satisfied.get(&(of, wanted, purpose)) {
            return *known;
        }
        let answer = self.descend(false, |this| this.satisfies_uncached(of, wanted, purpose));
        self.satisfied.insert((of, wanted, purpose), answer);
        answer
    }

    fn satisfies_uncached(&mut self, of: Ty, wanted: Constraint, purpose: Purpose) -> bool {
        let is_drop = wanted == Constraint::Drop;
        if is_drop && !self.is_linear(of) {
            return true;
        }
        let node = self.node(of);
        // The most that a type of this shape can be, if its parts are so too.
        let at_most = match &node {
            Node::Primitive(Primitive::Int | Primitive::Float) => Constraint::Signed,
            Node::Primitive(Primitive::Nat) => Constraint::Number,
            Node::Variable(variable) => self.constraint(*variable),
            Node::Box(captures, _) if purpose == Purpose::Capture => return *captures >= wanted,
            Node::Box(captures, _) if wanted <= Constraint::Share => return *captures >= wanted,
            // A box of data can stand for the data.
            Node::Box(captures, content) => {
                return *captures >= Constraint::Share && self.satisfies(*content, wanted);
            }
            // Dropping a choice selects its starred branch, whose result is dropped in turn.
            Node::Choice(branches) if is_drop => {
                let result = branches.star.and_then(|star| branches.get(star.name));
                return result.is_some_and(|result| self.satisfies(result, wanted));
            }
            // Cleaning up that came back to `self` would never end, so here `self` counts as
            // something that cannot be dropped.
            Node::Fixpoint(Fixpoint::Iterative, own, _, body) if is_drop => {
                let undroppable = self.make(Node::Continuation);
                let body = self.substitute(*body, *own, undroppable);
                return self.satisfies(body, wanted);
            }
            Node::Primitive(_) | Node::Unit | Node::Either(_) | Node::Fixpoint(..) => {
                Constraint::Data
            }
            Node::Pair(bound, ..) if bound.is_empty() => Constraint::Data,
            // Values of hidden types cannot be compared with one another.
            Node::Pair(..) | Node::Exists(..) | Node::Forall(..) => match purpose {
                Purpose::Use => Constraint::Share,
                Purpose::Capture => Constraint::Data,
            },
            Node::Continuation | Node::Dual(_) | Node::Function(..) | Node::Choice(_) => {
                Constraint::Any
            }
        };
        wanted <= at_most
            && node.parts().iter().all(|part| self.satisfies_for(*part, wanted, purpose))
    }

    /// Whether each `self` is under an `either`, for a recursive type, or else under a `choice`. A
    /// guard is where a value can end, or where its consumer can stop asking.
    pub(crate) fn is_guarded(&mut self, body: Ty, own: Var, kind: Fixpoint) -> bool {
        if !self.mentions(body, own) {
            return true;
        }
        self.descend(true, |this| match (this.node(body), kind) {
            (Node::Variable(_), _) => false,
            (Node::Either(_), Fixpoint::Recursive) | (Node::Choice(_), Fixpoint::Iterative) => true,
            (node, _) => node.parts().iter().all(|part| this.is_guarded(*part, own, kind)),
        })
    }

    /// Whether `self` occurs only positively or, with `gives` false, only negatively. A negative
    /// `self` allows self-application, and so a loop that the checker would not see.
    pub(crate) fn is_monotone(&mut self, body: Ty, own: Var, gives: bool) -> bool {
        if !self.mentions(body, own) {
            return true;
        }
        self.descend(true, |this| match this.node(body) {
            Node::Variable(_) => gives,
            Node::Dual(inner) => this.is_monotone(inner, own, !gives),
            Node::Function(_, parameter, result) => {
                this.is_monotone(parameter, own, !gives) && this.is_monotone(result, own, gives)
            }
            node => node.parts().iter().all(|part| this.is_monotone(*part, own, gives)),
        })
    }

    /// Closes a type over `own`, as whichever kind of fixpoint guards it.
    pub(super) fn close_fixpoint(&mut self, body: Ty, own: Var) -> Option<Ty> {
        if !self.mentions(body, own) {
            return Some(body);
        }
        let kinds = [Fixpoint::Recursive, Fixpoint::Iterative];
        let kind = kinds.into_iter().find(|kind| self.is_guarded(body, own, *kind))?;
        let (bound, reference) = self.fresh_self(None);
        let body = self.substitute(body, own, reference);
        Some(self.make(Node::Fixpoint(kind, bound, Marks::new(), body)))
    }
}
