//! The least type that holds the values of two others.

use super::{Node, Ty, Types, Vars, branch};
use crate::syntax::ast::{Fixpoint, Primitive};

impl Types {
    pub(crate) fn join(&mut self, left: Ty, right: Ty) -> Option<Ty> {
        if left == right {
            return Some(left);
        }
        let (left, right) = (self.unmarked_beside(left, right), self.unmarked_beside(right, left));
        if self.is_subtype(left, right) {
            return Some(right);
        }
        if self.is_subtype(right, left) {
            return Some(left);
        }
        self.descend(None, |this| this.merge(left, right))
    }

    /// The greatest type whose values both others hold.
    pub(crate) fn meet(&mut self, left: Ty, right: Ty) -> Option<Ty> {
        let (left, right) = (self.dual(left), self.dual(right));
        let joined = self.join(left, right)?;
        Some(self.dual(joined))
    }

    /// A value that was built by hand is a part of nothing, so neither is the join.
    fn unmarked_beside(&mut self, of: Ty, other: Ty) -> Ty {
        match (self.node(of), self.node(other)) {
            (Node::Fixpoint(Fixpoint::Recursive, ..), Node::Either(some)) if !some.is_empty() => {
                self.with_marks(of, |marks| marks.clear())
            }
            _ => of,
        }
    }

    fn merge(&mut self, left: Ty, right: Ty) -> Option<Ty> {
        use Primitive::{Byte, Bytes, Char, String};
        let node = match (self.node(left), self.node(right)) {
            (Node::Box(a), Node::Box(b)) => Node::Box(self.join(a, b)?),
            (Node::Box(a), _) => return self.join(a, right),
            (_, Node::Box(b)) => return self.join(left, b),
            (Node::Fixpoint(kind, own, mut marks, a), Node::Fixpoint(same, other, more, b)) => {
                if kind != same {
                    return None;
                }
                match kind {
                    Fixpoint::Recursive => marks.retain(|mark| more.contains(mark)),
                    Fixpoint::Iterative => marks.extend(more),
                }
                let (bound, shared) = self.fresh_self(None);
                let (a, b) = (self.substitute(a, own, shared), self.substitute(b, other, shared));
                Node::Fixpoint(kind, bound, marks, self.join(a, b)?)
            }
            (Node::Fixpoint(..), _) | (_, Node::Fixpoint(..)) => {
                let (a, b) = (self.unfold(left), self.unfold(right));
                return self.join(a, b);
            }
            (Node::Primitive(Char | String | Byte), Node::Primitive(Char | String | Byte)) => {
                Node::Primitive(Bytes)
            }
            (Node::Pair(own, a, b), Node::Pair(other, c, d)) if own == other => {
                Node::Pair(own, self.join(a, c)?, self.join(b, d)?)
            }
            (Node::Function(own, a, b), Node::Function(other, c, d))
                if own.is_empty() && other.is_empty() =>
            {
                Node::Function(Vars::new(), self.meet(a, c)?, self.join(b, d)?)
            }
            (Node::Either(some), Node::Either(others)) => {
                let mut all: Vec<_> =
                    others.iter().filter(|it| branch(&some, it.0).is_none()).copied().collect();
                for (name, own) in some.iter() {
                    all.push((*name, self.join(*own, branch(&others, *name).unwrap_or(*own))?));
                }
                return Some(self.either(all));
            }
            (Node::Choice(some), Node::Choice(others)) => {
                let shared = |(name, own): &(_, Ty)| {
                    Some((*name, self.join(*own, branch(&others, *name)?)?))
                };
                let shared: Vec<_> = some.iter().filter_map(shared).collect();
                return (!shared.is_empty()).then(|| self.choice(shared));
            }
            _ => return None,
        };
        Some(self.make(node))
    }
}
