//! Joins and meets. A join is a common supertype: for the branches of a `.case`, the sides of an
//! operator, or the bounds of an implicit type variable.
//!
//! As in `par`, two recursive types are joined only if one holds the other. So a `List<Nat>` and a
//! list with `-1` in it have no common type until one of them is given one.

use super::{Branches, Node, Ty, Types, Var, VarKind, Vars};
use crate::syntax::ast::Constraint;

impl Types {
    /// The least common supertype that `par` would find, if there is one.
    pub(crate) fn join(&mut self, left: Ty, right: Ty) -> Option<Ty> {
        if self.is_subtype(left, right) {
            return Some(right);
        }
        if self.is_subtype(right, left) {
            return Some(left);
        }
        self.descend(None, |this| this.merge(left, right))
    }

    /// The greatest common subtype.
    pub(crate) fn meet(&mut self, left: Ty, right: Ty) -> Option<Ty> {
        // Duality turns subtyping around.
        let left = self.dual(left);
        let right = self.dual(right);
        let joined = self.join(left, right)?;
        Some(self.dual(joined))
    }

    /// Joins two types of which neither holds the other.
    fn merge(&mut self, left: Ty, right: Ty) -> Option<Ty> {
        let node = match (self.node(left), self.node(right)) {
            (Node::Box(own, a), Node::Box(other, b)) => Node::Box(own.min(other), self.join(a, b)?),
            (Node::Box(captures, a), _) if captures >= Constraint::Share => {
                return self.join(a, right);
            }
            (_, Node::Box(captures, b)) if captures >= Constraint::Share => {
                return self.join(left, b);
            }
            (Node::Pair(own, a, b), Node::Pair(other, c, d))
                if own.is_empty() && other.is_empty() =>
            {
                Node::Pair(Vars::new(), self.join(a, c)?, self.join(b, d)?)
            }
            (Node::Function(own, a, b), Node::Function(other, c, d))
                if own.is_empty() && other.is_empty() =>
            {
                Node::Function(Vars::new(), self.meet(a, c)?, self.join(b, d)?)
            }
            (Node::Forall(own, a), Node::Forall(other, b)) => {
                let constraint = self.constraint(own).max(self.constraint(other));
                let (bound, body) = self.join_under(constraint, (own, a), (other, b))?;
                Node::Forall(bound, body)
            }
            (Node::Exists(own, a), Node::Exists(other, b)) => {
                let constraint = self.constraint(own).min(self.constraint(other));
                let (bound, body) = self.join_under(constraint, (own, a), (other, b))?;
                Node::Exists(bound, body)
            }
            (Node::Either(some), Node::Either(others)) => {
                Node::Either(self.all_branches(&some, &others)?)
            }
            (Node::Choice(some), Node::Choice(others)) => {
                Node::Choice(self.shared_branches(&some, &others)?)
            }
            _ => return None,
        };
        Some(self.make(node))
    }

    /// Joins two bodies once both speak of the same variable.
    fn join_under(
        &mut self,
        constraint: Constraint,
        (own, left): (Var, Ty),
        (other, right): (Var, Ty),
    ) -> Option<(Var, Ty)> {
        let (bound, shared) = self.fresh(self.variable_name(own), constraint, VarKind::Rigid);
        let left = self.substitute(left, own, shared);
        let right = self.substitute(right, other, shared);
        Some((bound, self.join(left, right)?))
    }

    /// Either side may come, so whoever takes it must know the star of each.
    fn all_branches(&mut self, some: &Branches, others: &Branches) -> Option<Branches> {
        let star = match (some.star, others.star) {
            (Some(own), Some(other)) if own.name != other.name => return None,
            (Some(own), Some(other)) => Some(if other.is_required { other } else { own }),
            (own, other) => own.or(other),
        };
        let mut all = others.to_vec();
        all.retain(|(name, _)| some.get(*name).is_none());
        for &(name, own) in some.iter() {
            all.push((name, self.join(own, others.get(name).unwrap_or(own))?));
        }
        Some(Branches::new(all, star))
    }

    /// The join of two choices offers only what both do.
    fn shared_branches(&mut self, some: &Branches, others: &Branches) -> Option<Branches> {
        let mut shared = Vec::new();
        for &(name, own) in some.iter() {
            if let Some(other) = others.get(name) {
                shared.push((name, self.join(own, other)?));
            }
        }
        let star = some.star.filter(|own| others.star.is_some_and(|other| other.name == own.name));
        Some(Branches::new(shared, star))
    }
}
