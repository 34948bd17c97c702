//! The type of a [`Handle`](super::Handle), followed step by step while the host uses it.
//!
//! The machine has no types, so this is what keeps a wrong value from the host out of a program.

use std::fmt;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::types::{Form, Type};
use crate::syntax::ast::Primitive;

/// A part of a [`Type`], with what its variables and its `self`s stand for.
#[derive(Clone)]
pub(crate) struct Protocol {
    written: Type,
    scope: Option<Rc<Binding>>,
    /// Whether the handle is at the other end: it must give what `written` is.
    is_dual: bool,
}

struct Binding {
    /// A variable or a `self`.
    name: Type,
    meaning: Meaning,
    outer: Option<Rc<Binding>>,
}

enum Meaning {
    Fixpoint(Protocol),
    /// A type that the host picks. It never says which, so anything goes.
    Picked,
    /// A type that the program picks. The host can only pass its values on.
    Hidden,
}

/// What comes next on a handle.
pub(super) enum Step {
    Unit,
    Continuation,
    Primitive(Primitive),
    /// The program waits for a value of this primitive type.
    Needs(Primitive),
    Pair(Protocol, Protocol),
    Function(Protocol, Protocol),
    Either(Branches),
    Choice(Branches),
    Box(Protocol),
    /// The program waits for a box. Its content is given through a handle of this type.
    NeedsBox(Protocol),
    /// Of a picked type, and so is whatever follows it.
    Any(Protocol),
    Hidden(Type, bool),
}

pub(super) struct Branches(Protocol);

impl Branches {
    fn all(&self) -> &[(String, Type)] {
        match &*self.0.written.0 {
            Form::Either(all) | Form::Choice(all) => all,
            _ => &[],
        }
    }

    pub(super) fn get(&self, wanted: &str) -> Option<Protocol> {
        let (_, rest) = self.all().iter().find(|(name, _)| name == wanted)?;
        Some(self.0.part(rest, self.0.is_dual))
    }

    fn iter(&self) -> impl Iterator<Item = (&str, Protocol)> {
        self.all().iter().map(|(name, rest)| (name.as_str(), self.0.part(rest, self.0.is_dual)))
    }
}

/// Tells one place in a type from another, so that a walk knows when it has come round.
type Position = (*const Form, bool);

impl Protocol {
    /// The type must be well formed, or following it may not end.
    pub(crate) fn new(written: Type) -> Self {
        Self { written, scope: None, is_dual: false }
    }

    pub(super) fn dual(&self) -> Self {
        Self { is_dual: !self.is_dual, ..self.clone() }
    }

    fn part(&self, written: &Type, is_dual: bool) -> Self {
        Self { written: written.clone(), scope: self.scope.clone(), is_dual }
    }

    fn position(&self) -> Position {
        (Arc::as_ptr(&self.written.0), self.is_dual)
    }

    fn under(&self, name: Type, meaning: Meaning, body: &Type) -> Self {
        let scope = Some(Rc::new(Binding { name, meaning, outer: self.scope.clone() }));
        Self { written: body.clone(), scope, is_dual: self.is_dual }
    }

    /// What a variable or a `self` stands for.
    fn meaning(&self) -> Option<&Meaning> {
        let mut bindings = std::iter::successors(self.scope.as_deref(), |own| own.outer.as_deref());
        bindings.find(|binding| binding.name == self.written).map(|binding| &binding.meaning)
    }

    pub(super) fn step(&self) -> Step {
        let is_dual = self.is_dual;
        match &*self.written.0 {
            Form::Unit if is_dual => Step::Continuation,
            Form::Unit => Step::Unit,
            Form::Continuation if is_dual => Step::Unit,
            Form::Continuation => Step::Continuation,
            Form::Primitive(primitive) if is_dual => Step::Needs(*primitive),
            Form::Primitive(primitive) => Step::Primitive(*primitive),
            Form::Box(content) if is_dual => Step::NeedsBox(self.part(content, true)),
            Form::Box(content) => Step::Box(self.part(content, false)),
            // What is sent is the same at both ends. Only its direction turns around.
            form @ (Form::Pair(first, rest) | Form::Function(first, rest)) => {
                let is_sent_here = matches!(form, Form::Pair(..)) != is_dual;
                let step = if is_sent_here { Step::Pair } else { Step::Function };
                step(self.part(first, false), self.part(rest, is_dual))
            }
            form @ (Form::Either(_) | Form::Choice(_)) => {
                let is_picked_there = matches!(form, Form::Either(_)) != is_dual;
                let step = if is_picked_there { Step::Either } else { Step::Choice };
                step(Branches(self.clone()))
            }
            Form::Dual(other) => self.part(other, !is_dual).step(),
            Form::Fixpoint(_, label, body) => {
                let whole = Meaning::Fixpoint(self.part(&self.written, false));
                self.under(Type::self_(label.as_deref()), whole, body).step()
            }
            form @ (Form::Forall(name, body) | Form::Exists(name, body)) => {
                let is_picked_here = matches!(form, Form::Forall(..)) != is_dual;
                let meaning = if is_picked_here { Meaning::Picked } else { Meaning::Hidden };
                self.under(Type::variable(name), meaning, body).step()
            }
            Form::Variable(_) | Form::SelfReference(_) => match self.meaning() {
                Some(Meaning::Fixpoint(whole)) => Self { is_dual, ..whole.clone() }.step(),
                Some(Meaning::Picked) => Step::Any(self.clone()),
                Some(Meaning::Hidden) | None => Step::Hidden(self.written.clone(), is_dual),
            },
        }
    }

    /// The next step of a handle that is used: a box starts by itself, and what can be copied
    /// needs no box.
    pub(super) fn next(&self) -> Step {
        match self.step() {
            Step::Box(content) => content.next(),
            Step::NeedsBox(content) if content.dual().is_shareable() => content.next(),
            step => step,
        }
    }

    /// Whether a handle of this type may be left unused.
    pub(super) fn is_shareable(&self) -> bool {
        self.is_shareable_given(&mut FxHashSet::default())
    }

    /// `assumed` holds the places that the walk has come to. To meet one again is no objection.
    fn is_shareable_given(&self, assumed: &mut FxHashSet<Position>) -> bool {
        if !assumed.insert(self.position()) {
            return true;
        }
        match self.step() {
            Step::Unit | Step::Primitive(_) | Step::Box(_) => true,
            Step::Any(picked) => !picked.is_dual,
            Step::Pair(first, rest) => {
                first.is_shareable_given(assumed) && rest.is_shareable_given(assumed)
            }
            Step::Either(all) => all.iter().all(|(_, rest)| rest.is_shareable_given(assumed)),
            _ => false,
        }
    }

    /// Whether a value of this type can stand for one of `wanted`.
    pub(super) fn fits(&self, wanted: &Self) -> bool {
        self.fits_given(wanted, &mut FxHashSet::default())
    }

    fn fits_given(&self, wanted: &Self, assumed: &mut FxHashSet<(Position, Position)>) -> bool {
        use Primitive::{Byte, Bytes, Char, Int, Nat, String};
        if !assumed.insert((self.position(), wanted.position())) {
            return true;
        }
        match (self.step(), wanted.step()) {
            (Step::Any(_), _) | (_, Step::Any(_)) => true,
            (Step::Unit, Step::Unit) | (Step::Continuation, Step::Continuation) => true,
            (Step::Primitive(own), Step::Primitive(other))
            | (Step::Needs(other), Step::Needs(own)) => {
                own == other
                    || matches!(
                        (own, other),
                        (Nat, Int) | (Char, String) | (Char | String | Byte, Bytes)
                    )
            }
            (Step::Hidden(own, side), Step::Hidden(other, same)) => own == other && side == same,
            (_, Step::Box(content)) => self.is_shareable() && self.fits_given(&content, assumed),
            (Step::Box(content), _) => content.fits_given(wanted, assumed),
            (Step::NeedsBox(content), _) => {
                wanted.dual().is_shareable() && content.fits_given(wanted, assumed)
            }
            (_, Step::NeedsBox(content)) => self.fits_given(&content, assumed),
            (Step::Pair(first, rest), Step::Pair(wanted_first, wanted_rest)) => {
                first.fits_given(&wanted_first, assumed) && rest.fits_given(&wanted_rest, assumed)
            }
            (Step::Function(takes, gives), Step::Function(offered, needed)) => {
                offered.fits_given(&takes, assumed) && gives.fits_given(&needed, assumed)
            }
            (Step::Either(some), Step::Either(all)) => some.iter().all(|(name, own)| {
                all.get(name).is_some_and(|other| own.fits_given(&other, assumed))
            }),
            (Step::Choice(all), Step::Choice(some)) => some.iter().all(|(name, other)| {
                all.get(name).is_some_and(|own| own.fits_given(&other, assumed))
            }),
            _ => false,
        }
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let written = match self.meaning() {
            Some(Meaning::Fixpoint(whole)) => &whole.written,
            _ => &self.written,
        };
        if self.is_dual { write!(out, "dual {written}") } else { write!(out, "{written}") }
    }
}
