//! Constraints, and where `self` may stand.

use super::{Node, Ty, Types, Var};
use crate::syntax::ast::{Constraint, Fixpoint, Primitive};

impl Types {
    pub(crate) fn is_linear(&mut self, of: Ty) -> bool {
        !self.satisfies(of, Constraint::Box)
    }

    pub(crate) fn satisfies(&mut self, of: Ty, wanted: Constraint) -> bool {
        if wanted == Constraint::Any {
            return true;
        }
        if let Some(known) = self.satisfied.get(&(of, wanted)) {
            return *known;
        }
        let (is_box, is_structural) = (wanted == Constraint::Box, wanted <= Constraint::Data);
        let answer = self.descend(false, |this| {
            let node = this.node(of);
            let parts_count = match &node {
                Node::Primitive(Primitive::Int | Primitive::Float) => return true,
                Node::Primitive(Primitive::Nat) => return wanted <= Constraint::Number,
                Node::Primitive(_) | Node::Unit => return is_structural,
                Node::Variable(variable) => return this.constraint(*variable) >= wanted,
                Node::Box(inner) => return is_box || this.satisfies(*inner, wanted),
                Node::Either(all) => is_structural || all.is_empty(),
                Node::Pair(..) | Node::Fixpoint(Fixpoint::Recursive, ..) | Node::Exists(..) => {
                    if node.parts().1.is_empty() || matches!(node, Node::Fixpoint(..)) {
                        is_structural
                    } else {
                        is_box
                    }
                }
                Node::Fixpoint(..) | Node::Forall(..) => is_box,
                Node::Continuation | Node::Dual(_) | Node::Function(..) | Node::Choice(_) => false,
            };
            parts_count && node.parts().0.iter().all(|part| this.satisfies(*part, wanted))
        });
        self.satisfied.insert((of, wanted), answer);
        answer
    }

    /// Whether each `self` is under an `either`, for a recursive type, or else under a `choice`.
    pub(crate) fn is_guarded(&mut self, body: Ty, own: Var, kind: Fixpoint) -> bool {
        !self.mentions(body, own)
            || self.descend(true, |this| match (this.node(body), kind) {
                (Node::Variable(_), _) => false,
                (Node::Either(_), Fixpoint::Recursive) | (Node::Choice(_), Fixpoint::Iterative) => {
                    true
                }
                (node, _) => node.parts().0.iter().all(|part| this.is_guarded(*part, own, kind)),
            })
    }

    /// Whether the type only ever gives a `self` and never takes one, or the reverse.
    pub(crate) fn is_monotone(&mut self, body: Ty, own: Var, gives: bool) -> bool {
        !self.mentions(body, own)
            || self.descend(true, |this| match this.node(body) {
                Node::Variable(_) => gives,
                Node::Dual(inner) => this.is_monotone(inner, own, !gives),
                Node::Function(_, parameter, result) => {
                    this.is_monotone(parameter, own, !gives) && this.is_monotone(result, own, gives)
                }
                node => node.parts().0.iter().all(|part| this.is_monotone(*part, own, gives)),
            })
    }

    /// Closes a type over `own`, as whichever kind guards it.
    pub(crate) fn tie(&mut self, body: Ty, own: Var, kinds: &[Fixpoint]) -> Option<Ty> {
        if !self.mentions(body, own) {
            return Some(body);
        }
        let kind = kinds.iter().find(|kind| self.is_guarded(body, own, **kind))?;
        let (bound, reference) = self.fresh_self(None);
        let body = self.substitute(body, own, reference);
        Some(self.make(Node::Fixpoint(*kind, bound, super::Marks::new(), body)))
    }
}
