//! The variables in scope, and the rule that a linear one is used exactly once, or else cleaned up.

use rustc_hash::FxHashMap;

use super::Checker;
use crate::diagnostic::Result;
use crate::lower::ir::{Scope, Subject, Variable};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::Constraint;
use crate::types::Ty;

/// What is known at one place of one path through a process.
#[derive(Clone, Debug, Default)]
pub(super) struct Context {
    pub(super) variables: FxHashMap<Variable, Slot>,
    /// The type variables in scope, the innermost last.
    pub(super) types: Vec<(Symbol, Ty)>,
    /// Whether the path has met a `todo`, which stands for code that uses whatever is left.
    pub(super) has_todo: bool,
}

/// A variable. One that is gone stays in the context, so that a later use can be told why.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub(super) ty: Ty,
    pub(super) bound_at: Span,
    pub(super) state: State,
    pub(super) replacement: Option<Replacement>,
    /// For a pool, the type of the client that is being served.
    pub(super) served: Option<Ty>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Held,
    UsedAt(Span),
    /// It was matched with `!` here, which leaves nothing.
    FinishedAt(Span),
    /// The path that arrives from here does not have it.
    MissingFrom(Span),
    /// On another path it has this type, which shares no values with its own.
    Conflicts(Ty, Span),
    /// Its type is known only in the code that ends here.
    HiddenAt(Span),
}

/// How a variable came by a new value without a `let`, for errors that follow from that.
#[derive(Clone, Copy, Debug)]
pub(super) enum Replacement {
    /// A command replaced a box by its result.
    BoxResult(Span),
    /// An `is` held, and left the payload.
    Payload(Span),
    /// An `is` failed, and left the other branches.
    OtherBranches(Span),
}

impl Slot {
    pub(super) fn new(ty: Ty, bound_at: Span) -> Self {
        Self { ty, bound_at, state: State::Held, replacement: None, served: None }
    }

    pub(super) fn is_held(&self) -> bool {
        self.state == State::Held
    }
}

impl Checker<'_> {
    pub(super) fn is_owed(&mut self, slot: &Slot) -> bool {
        slot.is_held() && self.types.is_linear(slot.ty)
    }

    /// Reads a variable, and uses it up if it is linear.
    pub(super) fn take(&mut self, context: &mut Context, subject: Subject) -> Result<Slot> {
        let Some(slot) = context.variables.get_mut(&subject.variable).filter(|slot| slot.is_held())
        else {
            return Err(self.unavailable(context, subject));
        };
        let found = *slot;
        if self.types.is_linear(slot.ty) {
            slot.state = State::UsedAt(subject.span);
        }
        if let Some(replacement) = found.replacement {
            self.own.surprise = Some((subject, replacement));
        }
        Ok(found)
    }

    pub(super) fn put(
        &mut self,
        context: &mut Context,
        variable: Variable,
        slot: Slot,
    ) -> Result<()> {
        match context.variables.insert(variable, slot) {
            Some(old) if !context.has_todo && !self.let_go(variable, &old) => {
                Err(self.shadowed(variable, &old, slot.bound_at))
            }
            _ => Ok(()),
        }
    }

    /// Gives whether a variable may be left unused. If it then needs cleaning up, that is noted for
    /// the code generator, which finds the earliest place for it.
    pub(super) fn let_go(&mut self, variable: Variable, slot: &Slot) -> bool {
        if !self.is_owed(slot) {
            return true;
        }
        let can_be_dropped = self.types.satisfies(slot.ty, Constraint::Drop);
        if can_be_dropped {
            self.own.dropped.insert(variable);
        }
        can_be_dropped
    }

    /// Checks a nested process. It captures only what it names, but a `todo` in it stands for code
    /// that could have named anything, so that excuses what is left outside too.
    pub(super) fn nested(
        &mut self,
        context: &mut Context,
        scope: Scope,
        span: Span,
        check: impl FnOnce(&mut Self, Context) -> Result<Ty>,
    ) -> Result<Ty> {
        let inner = self.capture(context, scope, span)?;
        let todos_before = self.own.todos;
        let found = check(self, inner)?;
        context.has_todo |= self.own.todos > todos_before;
        Ok(found)
    }

    /// Moves what a nested process uses into a context of its own.
    fn capture(&mut self, context: &mut Context, scope: Scope, span: Span) -> Result<Context> {
        let mut inner = Context { types: context.types.clone(), ..Context::default() };
        self.types.spend(self.own.captures[scope].len() / 16);
        for variable in &self.own.captures[scope] {
            // One that is missing is reported where the nested process uses it.
            let Some(slot) = context.variables.get_mut(variable) else { continue };
            if slot.is_held() && self.types.is_open(slot.ty) {
                return Err(self.untyped_channel(span));
            }
            inner.variables.insert(*variable, *slot);
            if self.is_owed(slot) {
                slot.state = State::UsedAt(span);
            }
        }
        Ok(inner)
    }

    /// Of the variables that are held and that `is_wrong` picks, the one that was bound first.
    pub(super) fn first_held(
        &mut self,
        context: &Context,
        mut is_wrong: impl FnMut(&mut Self, Variable, &Slot) -> bool,
    ) -> Option<(Variable, Slot)> {
        let all = context.variables.iter().map(|(variable, slot)| (*variable, *slot));
        all.filter(|(variable, slot)| slot.is_held() && is_wrong(self, *variable, slot))
            .min_by_key(|(variable, slot)| (slot.bound_at, *variable))
    }

    /// Requires that nothing is left, where a process ends, that cannot be cleaned up.
    pub(super) fn finish(&mut self, context: &Context, span: Span) -> Result<()> {
        match self.first_held(context, |this, variable, slot| !this.let_go(variable, slot)) {
            Some((variable, slot)) if !context.has_todo => {
                Err(self.left_over(variable, &slot, span))
            }
            _ => Ok(()),
        }
    }

    /// Whether a value of this type proves that the code that holds it never runs.
    pub(super) fn is_absurd(&mut self, of: Ty) -> bool {
        let never = self.types.never();
        self.types.head(of, None) == never
    }
}
