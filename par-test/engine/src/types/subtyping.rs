//! Whether a value of one type can stand for one of another.

use rustc_hash::FxHashMap;

use super::{Node, Role, Ty, Types, Var, branch};
use crate::syntax::ast::{Constraint, Fixpoint, Primitive};

#[derive(Default)]
struct Query {
    /// Whether variables that are being inferred take what they meet as a bound.
    infers: bool,
    /// Each pair that was unfolded, with the progress at the time; `None` once it is proved.
    seen: FxHashMap<(Ty, Ty), Option<usize>>,
    /// How often a recursive type on the left or an iterative one on the right was unfolded. A
    /// cycle without that would let an endless value pass for a finite one.
    progress: usize,
}

impl Types {
    /// Whether `found` is a subtype of `wanted`, given the bounds that this adds.
    pub(crate) fn fits(&mut self, found: Ty, wanted: Ty) -> bool {
        self.below(found, wanted, &mut Query { infers: true, ..Query::default() })
    }

    pub(crate) fn is_subtype(&mut self, found: Ty, wanted: Ty) -> bool {
        self.below(found, wanted, &mut Query::default())
    }

    fn below(&mut self, left: Ty, right: Ty, query: &mut Query) -> bool {
        left == right
            || (query.infers && self.add_bound(left, right))
            || self.descend(false, |this| this.compare(left, right, query))
    }

    fn compare(&mut self, left: Ty, right: Ty, query: &mut Query) -> bool {
        use Primitive::{Byte, Bytes, Char, Int, Nat, String};
        match (self.node(left), self.node(right)) {
            (Node::Either(none), _) | (_, Node::Choice(none)) if none.is_empty() => true,
            (Node::Box(a), Node::Box(b)) if self.is_hole(b) => self.below(a, b, query),
            (_, Node::Box(inner)) => !self.is_linear(left) && self.below(left, inner, query),
            // The box may be needed to match one that unfolding brings out.
            (Node::Box(inner), Node::Fixpoint(..))
                if self.is_linear(inner) && !self.is_linear(right) =>
            {
                self.unfolded(left, right, query)
            }
            (Node::Box(inner), _) => self.below(inner, right, query),
            (Node::Fixpoint(a, _, have, _), Node::Fixpoint(b, _, need, _)) if a == b => {
                let (all, some) =
                    if a == Fixpoint::Recursive { (have, need) } else { (need, have) };
                some.iter().all(|mark| all.contains(mark)) && self.unfolded(left, right, query)
            }
            (Node::Fixpoint(..), _) | (_, Node::Fixpoint(..)) => self.unfolded(left, right, query),
            (Node::Dual(_), _) | (_, Node::Dual(_)) => {
                let (a, b) = (self.dual(right), self.dual(left));
                let is_turned = |it| matches!(self.node(it), Node::Dual(_));
                !is_turned(a) && !is_turned(b) && self.below(a, b, query)
            }
            (Node::Primitive(a), Node::Primitive(b)) => {
                matches!((a, b), (Nat, Int) | (Char, String) | (Char | String | Byte, Bytes))
            }
            (Node::Pair(own, a, b), Node::Pair(other, c, d)) => self
                .open_both(&own, [a, b], &other, [c, d])
                .is_some_and(|([a, b], [c, d])| self.below(a, c, query) && self.below(b, d, query)),
            (Node::Function(own, a, b), Node::Function(other, c, d)) => self
                .open_both(&other, [c, d], &own, [a, b])
                .is_some_and(|([c, d], [a, b])| self.below(c, a, query) && self.below(b, d, query)),
            (Node::Exists(own, a), Node::Exists(other, b)) => self
                .open_both(&[own], [a], &[other], [b])
                .is_some_and(|([a], [b])| self.below(a, b, query)),
            (Node::Forall(own, a), Node::Forall(other, b)) => self
                .open_both(&[other], [b], &[own], [a])
                .is_some_and(|([b], [a])| self.below(a, b, query)),
            (Node::Either(some), Node::Either(all)) => some
                .iter()
                .all(|(name, a)| branch(&all, *name).is_some_and(|b| self.below(*a, b, query))),
            (Node::Choice(all), Node::Choice(some)) => some
                .iter()
                .all(|(name, b)| branch(&all, *name).is_some_and(|a| self.below(a, *b, query))),
            _ => false,
        }
    }

    fn unfolded(&mut self, left: Ty, right: Ty, query: &mut Query) -> bool {
        if let Some(earlier) = query.seen.get(&(left, right)) {
            return earlier.is_none_or(|progress| progress < query.progress);
        }
        query.seen.insert((left, right), Some(query.progress));
        let step = matches!(self.node(left), Node::Fixpoint(Fixpoint::Recursive, ..))
            || matches!(self.node(right), Node::Fixpoint(Fixpoint::Iterative, ..));
        query.progress += usize::from(step);
        let (a, b) = (self.unfold(left), self.unfold(right));
        let holds = self.below(a, b, query);
        query.progress -= usize::from(step);
        // A failure ends the whole query, so this is read only after a success.
        query.seen.insert((left, right), None);
        holds
    }

    /// Gives two types the same variables. The side that picks them must promise at least as much
    /// as the other asks for.
    fn open_both<const N: usize>(
        &mut self,
        picker: &[Var],
        mut picking: [Ty; N],
        asker: &[Var],
        mut asking: [Ty; N],
    ) -> Option<([Ty; N], [Ty; N])> {
        if picker.len() != asker.len() {
            return None;
        }
        for (own, other) in picker.iter().zip(asker) {
            let promised: Constraint = self.constraint(*own);
            if promised < self.constraint(*other) {
                return None;
            }
            let (_, shared) = self.fresh(self.variable_name(*own), promised, Role::Rigid);
            picking = picking.map(|it| self.substitute(it, *own, shared));
            asking = asking.map(|it| self.substitute(it, *other, shared));
        }
        Some((picking, asking))
    }
}
