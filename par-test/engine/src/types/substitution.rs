//! Substitution, duality, and unfolding a type to its outermost constructor.
//!
//! There are two head normal forms. [`Types::head`] is for code that uses a value, and looks
//! through every box. [`Types::shape`] is for code that builds one, which must write `box` itself
//! unless the content can be copied anyway.

use super::{Branches, Node, Ty, Types, Var};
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
                // What is put in may have a dual of its own.
                Node::Dual(inner) => {
                    let inner = put(this, inner);
                    return this.dual(inner);
                }
                Node::Box(captures, inner) => Node::Box(captures, put(this, inner)),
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
            // So that messages say `List<Nat>` of what was `List<a>`.
            if let Some((alias, arguments)) = this.names.get(&within).cloned()
                && arguments.iter().any(|argument| this.mentions(*argument, variable))
            {
                let arguments = arguments.into_iter().map(|argument| put(this, argument)).collect();
                this.name(result, &alias, arguments);
            }
            result
        })
    }

    pub(crate) fn substitute_all(&mut self, mut within: Ty, variables: &[Var], by: &[Ty]) -> Ty {
        for (variable, replacement) in variables.iter().zip(by) {
            within = self.substitute(within, *variable, *replacement);
        }
        within
    }

    fn map_branches(&mut self, all: &Branches, change: impl Fn(&mut Self, Ty) -> Ty) -> Branches {
        Branches::new(all.iter().map(|(name, part)| (*name, change(self, *part))), all.star)
    }

    /// The type of the other end of the channel. What is sent keeps its type; only the direction
    /// and the rest of the protocol are turned around.
    pub(crate) fn dual(&mut self, of: Ty) -> Ty {
        if let Some(known) = self.duals.get(&of) {
            return *known;
        }
        self.descend(of, |this| {
            let node = match this.node(of) {
                Node::Dual(inner) => return inner,
                Node::Primitive(_) | Node::Variable(_) | Node::Box(..) => Node::Dual(of),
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
                    let own_dual = this.dual(own);
                    let body = this.dual(body);
                    let kind = match kind {
                        Fixpoint::Recursive => Fixpoint::Iterative,
                        Fixpoint::Iterative => Fixpoint::Recursive,
                    };
                    Node::Fixpoint(kind, bound, marks, this.substitute(body, bound, own_dual))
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

    /// The same recursive or iterative type, as progress for one more loop.
    pub(crate) fn marked(&mut self, of: Ty, mark: Option<u32>) -> Ty {
        let Node::Fixpoint(kind, bound, mut marks, body) = self.node(of) else { return of };
        if let Some(mark) = mark {
            marks.push(mark);
        }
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
                // The next step of what is being built must not be looked into before it is given.
                Node::Fixpoint(Fixpoint::Iterative, _, marks, _) if !marks.is_empty() => break,
                Node::Fixpoint(kind, ..) if Some(kind) != stop => self.unfold(of),
                Node::Box(_, inner) => inner,
                Node::Dual(boxed) => match self.needless_box(boxed) {
                    Some(inner) => self.dual(inner),
                    None => break,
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
                _ => match self.needless_box(of) {
                    Some(inner) => inner,
                    None => break,
                },
            };
        }
        of
    }

    /// The content of a box, if that could be copied without it.
    fn needless_box(&mut self, of: Ty) -> Option<Ty> {
        let Node::Box(captures, inner) = self.node(of) else { return None };
        (captures <= Constraint::Share && !self.is_linear(inner)).then_some(inner)
    }

    /// What a box may capture and what it holds, if the type is one once it is unfolded.
    pub(crate) fn as_box(&mut self, mut of: Ty) -> Option<(Constraint, Ty)> {
        while !self.is_exhausted {
            self.spend(1);
            match self.node(of) {
                Node::Fixpoint(..) => of = self.unfold(of),
                Node::Box(captures, content) => return Some((captures, content)),
                _ => break,
            }
        }
        None
    }
}
