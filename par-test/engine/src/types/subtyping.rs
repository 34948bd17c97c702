//! Subtyping: whether a value of one type can stand for one of another.
//!
//! It is structural. An `either` with fewer branches is a subtype, and so is a `choice` with more;
//! functions are contravariant in their parameter. Recursive and iterative types are compared by
//! unfolding them until a pair of types comes up again, which closes a cyclic proof.

use rustc_hash::FxHashMap;

use super::{Branches, Node, Ty, Types, Var, VarKind};
use crate::syntax::ast::{Constraint, Fixpoint, Primitive};

/// The state of one subtyping question.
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
        self.subtype(found, wanted, &mut Query { infers: true, ..Query::default() })
    }

    pub(crate) fn is_subtype(&mut self, found: Ty, wanted: Ty) -> bool {
        self.subtype(found, wanted, &mut Query::default())
    }

    fn subtype(&mut self, left: Ty, right: Ty, query: &mut Query) -> bool {
        left == right
            || (query.infers && self.add_bound(left, right))
            || self.descend(false, |this| this.compare(left, right, query))
    }

    fn compare(&mut self, left: Ty, right: Ty, query: &mut Query) -> bool {
        use Primitive::{Byte, Bytes, Char, Int, Nat, String};
        match (self.node(left), self.node(right)) {
            // `either {}` has no values, and nothing can be asked of a `choice {}`.
            (Node::Either(none), _) | (_, Node::Choice(none)) if none.is_empty() => true,
            (_, Node::Box(allowed, content)) => self.subtype_of_box(left, allowed, content, query),
            (Node::Fixpoint(own, _, have, _), Node::Fixpoint(other, _, need, _))
                if own == other =>
            {
                // A part of a value may stand for a whole one, and a whole iterative value for a
                // later step, but not the reverse.
                let (all, some) = match own {
                    Fixpoint::Recursive => (have, need),
                    Fixpoint::Iterative => (need, have),
                };
                some.iter().all(|mark| all.contains(mark)) && self.unfolded(left, right, query)
            }
            // Unfolding would lose the marks: a value that was built by hand is a part of nothing,
            // and a `loop` that is looked into would run at once.
            (_, Node::Fixpoint(Fixpoint::Recursive, _, marks, _))
            | (Node::Fixpoint(Fixpoint::Iterative, _, marks, _), _)
                if !marks.is_empty() =>
            {
                false
            }
            // The box may be needed to match one that unfolding brings out, so it comes off last.
            (Node::Fixpoint(..), _) | (_, Node::Fixpoint(..)) => self.unfolded(left, right, query),
            // A linear box may hold what must be used, so it cannot pass for its content, which
            // might be dropped.
            (Node::Box(captures, content), _) => {
                captures >= Constraint::Share && self.subtype(content, right, query)
            }
            (Node::Dual(_), _) | (_, Node::Dual(_)) => {
                let lower = self.dual(right);
                let upper = self.dual(left);
                // If a side is still a dual, turning them around again would never end.
                let is_dual = |side| matches!(self.node(side), Node::Dual(_));
                !is_dual(lower) && !is_dual(upper) && self.subtype(lower, upper, query)
            }
            (Node::Primitive(a), Node::Primitive(b)) => {
                matches!((a, b), (Nat, Int) | (Char, String) | (Char | String | Byte, Bytes))
            }
            // The provider picks the type variables of a pair or an existential, and the consumer
            // those of a function or a universal. So the last two open their sides in reverse.
            (Node::Pair(own, a, b), Node::Pair(other, c, d)) => {
                let Some(([a, b], [c, d])) = self.open_both(&own, [a, b], &other, [c, d]) else {
                    return false;
                };
                self.subtype(a, c, query) && self.subtype(b, d, query)
            }
            (Node::Exists(own, a), Node::Exists(other, b)) => {
                let Some(([a], [b])) = self.open_both(&[own], [a], &[other], [b]) else {
                    return false;
                };
                self.subtype(a, b, query)
            }
            (Node::Function(own, a, b), Node::Function(other, c, d)) => {
                let Some(([c, d], [a, b])) = self.open_both(&other, [c, d], &own, [a, b]) else {
                    return false;
                };
                self.subtype(c, a, query) && self.subtype(b, d, query)
            }
            (Node::Forall(own, a), Node::Forall(other, b)) => {
                let Some(([b], [a])) = self.open_both(&[other], [b], &[own], [a]) else {
                    return false;
                };
                self.subtype(a, b, query)
            }
            (Node::Either(some), Node::Either(all)) => {
                covers(&all, &some, |b, a| self.subtype(a, b, query))
            }
            (Node::Choice(all), Node::Choice(some)) => {
                covers(&all, &some, |a, b| self.subtype(a, b, query))
            }
            _ => false,
        }
    }

    /// Whether `left` is a subtype of `box<allowed> content`.
    fn subtype_of_box(
        &mut self,
        left: Ty,
        allowed: Constraint,
        content: Ty,
        query: &mut Query,
    ) -> bool {
        // Whatever can be copied is as good as a plain box of it.
        if allowed <= Constraint::Share && !self.is_linear(left) {
            return self.subtype(left, content, query);
        }
        match self.node(left) {
            Node::Box(captures, own) => captures >= allowed && self.subtype(own, content, query),
            Node::Fixpoint(..) if allowed != Constraint::Share => {
                let unfolded = self.unfold(left);
                self.subtype_of_box(unfolded, allowed, content, query)
            }
            _ => false,
        }
    }

    /// Compares two types of which one at least is recursive or iterative. Coming back to a pair
    /// that is under way proves it, if progress was made on the way.
    fn unfolded(&mut self, left: Ty, right: Ty, query: &mut Query) -> bool {
        if let Some(earlier) = query.seen.get(&(left, right)) {
            return earlier.is_none_or(|progress| progress < query.progress);
        }
        query.seen.insert((left, right), Some(query.progress));
        let is_progress = matches!(self.node(left), Node::Fixpoint(Fixpoint::Recursive, ..))
            || matches!(self.node(right), Node::Fixpoint(Fixpoint::Iterative, ..));
        query.progress += usize::from(is_progress);
        let lower = self.unfold(left);
        let upper = self.unfold(right);
        let holds = self.subtype(lower, upper, query);
        query.progress -= usize::from(is_progress);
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
            let promised = self.constraint(*own);
            if promised < self.constraint(*other) {
                return None;
            }
            let (_, shared) = self.fresh(self.variable_name(*own), promised, VarKind::Rigid);
            picking = picking.map(|part| self.substitute(part, *own, shared));
            asking = asking.map(|part| self.substitute(part, *other, shared));
        }
        Some((picking, asking))
    }
}

/// Whether the side that answers has each branch that the other may pick, its star among them.
/// `agree` is given the answering side's type first.
fn covers(answered: &Branches, picked: &Branches, mut agree: impl FnMut(Ty, Ty) -> bool) -> bool {
    picked.accepts_star(answered.star.map(|star| star.name))
        && picked
            .iter()
            .all(|&(name, own)| answered.get(name).is_some_and(|other| agree(other, own)))
}
