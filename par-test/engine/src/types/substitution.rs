//! Substitution, unfolding and duality.

use super::{Branches, Marks, Node, Ty, Types, Var};
use crate::syntax::ast::{Constraint, Fixpoint};

impl Types {
    pub(crate) fn substitute(&mut self, within: Ty, variable: Var, by: Ty) -> Ty {
        if !self.mentions(within, variable) {
            return within;
        }
        if let Some(known) = self.substitutions.get(&(within, variable, by)) {
            return *known;
        }
        self.descend(within, |this| {
            let put = |this: &mut Self, part| this.substitute(part, variable, by);
            let node = match this.node(within) {
                Node::Variable(_) => return by,
                Node::Dual(inner) => {
                    let inner = put(this, inner);
                    return this.dual(inner);
                }
                Node::Box(inner) => Node::Box(put(this, inner)),
                Node::Pair(bound, a, b) => Node::Pair(bound, put(this, a), put(this, b)),
                Node::Function(bound, a, b) => Node::Function(bound, put(this, a), put(this, b)),
                Node::Either(all) => Node::Either(this.map_branches(&all, put)),
                Node::Choice(all) => Node::Choice(this.map_branches(&all, put)),
                Node::Fixpoint(kind, bound, marks, body) => {
                    Node::Fixpoint(kind, bound, marks, put(this, body))
                }
                Node::Exists(bound, body) => Node::Exists(bound, put(this, body)),
                Node::Forall(bound, body) => Node::Forall(bound, put(this, body)),
                closed => closed,
            };
            let result = this.make(node);
            this.substitutions.insert((within, variable, by), result);
            if let Some((alias, arguments)) = this.names.get(&within).cloned()
                && arguments.iter().any(|it| this.mentions(*it, variable))
            {
                let arguments = arguments.into_iter().map(|it| put(this, it)).collect();
                this.name(result, &alias, arguments);
            }
            result
        })
    }

    pub(crate) fn substitute_all(&mut self, within: Ty, variables: &[Var], by: &[Ty]) -> Ty {
        variables
            .iter()
            .zip(by)
            .fold(within, |it, (variable, by)| self.substitute(it, *variable, *by))
    }

    fn map_branches(&mut self, all: &Branches, change: impl Fn(&mut Self, Ty) -> Ty) -> Branches {
        all.iter().map(|(name, part)| (*name, change(self, *part))).collect()
    }

    pub(crate) fn dual(&mut self, of: Ty) -> Ty {
        if let Some(known) = self.duals.get(&of) {
            return *known;
        }
        self.descend(of, |this| {
            let node = match this.node(of) {
                Node::Dual(inner) => return inner,
                Node::Primitive(_) | Node::Variable(_) | Node::Box(_) => Node::Dual(of),
                Node::Unit => Node::Continuation,
                Node::Continuation => Node::Unit,
                Node::Pair(bound, first, rest) => Node::Function(bound, first, this.dual(rest)),
                Node::Function(bound, first, rest) => Node::Pair(bound, first, this.dual(rest)),
                Node::Either(all) => Node::Choice(this.map_branches(&all, Self::dual)),
                Node::Choice(all) => Node::Either(this.map_branches(&all, Self::dual)),
                Node::Exists(bound, body) => Node::Forall(bound, this.dual(body)),
                Node::Forall(bound, body) => Node::Exists(bound, this.dual(body)),
                Node::Fixpoint(kind, bound, marks, body) => {
                    // From here on `self` means the dual, so what meant the original turns around.
                    let own = this.make(Node::Variable(bound));
                    let (turned, body) = (this.dual(own), this.dual(body));
                    let kind = match kind {
                        Fixpoint::Recursive => Fixpoint::Iterative,
                        Fixpoint::Iterative => Fixpoint::Recursive,
                    };
                    Node::Fixpoint(kind, bound, marks, this.substitute(body, bound, turned))
                }
            };
            let result = this.make(node);
            this.duals.extend([(of, result), (result, of)]);
            result
        })
    }

    /// The body of a recursive or iterative type, with the type itself for `self`.
    pub(crate) fn unfold(&mut self, of: Ty) -> Ty {
        match self.node(of) {
            Node::Fixpoint(_, bound, _, body) => self.substitute(body, bound, of),
            _ => of,
        }
    }

    pub(crate) fn with_marks(&mut self, of: Ty, change: impl FnOnce(&mut Marks)) -> Ty {
        let Node::Fixpoint(kind, bound, mut marks, body) = self.node(of) else { return of };
        change(&mut marks);
        let marked = self.make(Node::Fixpoint(kind, bound, marks, body));
        if let Some((alias, arguments)) = self.names.get(&of).cloned() {
            self.name(marked, &alias, arguments);
        }
        marked
    }

    /// What a value of this type can be used as: unfolded and out of its boxes, up to `stop`.
    pub(crate) fn head(&mut self, mut of: Ty, stop: Option<Fixpoint>) -> Ty {
        while !self.is_exhausted {
            self.spend(1);
            of = match self.node(of) {
                Node::Fixpoint(kind, ..) if Some(kind) != stop => self.unfold(of),
                Node::Box(inner) => inner,
                Node::Dual(boxed) => match self.node(boxed) {
                    Node::Box(inner) if self.satisfies(inner, Constraint::Box) => self.dual(inner),
                    _ => break,
                },
                _ => break,
            };
        }
        of
    }

    /// What a value must be built as to have this type: unfolded, and out of needless boxes.
    pub(crate) fn shape(&mut self, mut of: Ty, stop: Option<Fixpoint>) -> Ty {
        while !self.is_exhausted {
            self.spend(1);
            of = match self.node(of) {
                Node::Fixpoint(kind, ..) if Some(kind) != stop => self.unfold(of),
                Node::Box(inner) if self.satisfies(inner, Constraint::Box) => inner,
                _ => break,
            };
        }
        of
    }
}
