//! The variables in scope, and the rule that a linear one is used exactly once.
//!
//! Three operations enforce it. [`Checker::take`] uses a variable up, so a second use fails.
//! [`Checker::put`] refuses to shadow one that is unused. [`Checker::finish`] refuses to end a path
//! while one is left. The exception to the last two is a type that satisfies `drop`, for which the
//! code generator inserts a cleanup.
//!
//! Branches each get a copy of the context. A nested process, such as a function's body, gets a
//! context of its own, into which the linear variables that it names are moved.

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
    pub(super) variables: FxHashMap<Variable, Local>,
    /// The type variables in scope, the innermost last.
    pub(super) types: Vec<(Symbol, Ty)>,
    /// Whether the path has met a `todo`, which stands for code that uses whatever is left.
    pub(super) has_todo: bool,
}

/// A variable. One that is gone stays in the context, so that a later use can be told why.
#[derive(Clone, Copy, Debug)]
pub(super) struct Local {
    pub(super) ty: Ty,
    pub(super) bound_at: Span,
    pub(super) state: State,
    pub(super) replacement: Option<Replacement>,
    /// For a pool, the type of the client that is being served.
    pub(super) served: Option<Ty>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    /// It can be used.
    Held,
    /// It is linear, and was used up here.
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

impl Local {
    pub(super) fn new(ty: Ty, bound_at: Span) -> Self {
        Self { ty, bound_at, state: State::Held, replacement: None, served: None }
    }

    pub(super) fn is_held(&self) -> bool {
        self.state == State::Held
    }
}

impl Checker<'_> {
    /// Whether it is linear and has yet to be used.
    pub(super) fn is_unconsumed(&mut self, local: &Local) -> bool {
        local.is_held() && self.types.is_linear(local.ty)
    }

    /// Reads a variable, and uses it up if it is linear.
    pub(super) fn take(&mut self, context: &mut Context, subject: Subject) -> Result<Local> {
        let local = match context.variables.get_mut(&subject.variable) {
            Some(local) if local.is_held() => local,
            _ => return Err(self.unavailable(context, subject)),
        };
        let found = *local;
        if self.types.is_linear(local.ty) {
            local.state = State::UsedAt(subject.span);
        }
        if let Some(replacement) = found.replacement {
            self.current.last_replaced = Some((subject, replacement));
        }
        Ok(found)
    }

    /// Binds a variable. An earlier value of that name must be one that may be left unused.
    pub(super) fn put(
        &mut self,
        context: &mut Context,
        variable: Variable,
        local: Local,
    ) -> Result<()> {
        match context.variables.insert(variable, local) {
            Some(old) if !context.has_todo && !self.try_drop(variable, &old) => {
                Err(self.shadowed(variable, &old, local.bound_at))
            }
            _ => Ok(()),
        }
    }

    /// Gives whether a variable may be left unused. If it then needs cleaning up, that is noted for
    /// the code generator, which finds the earliest place for it.
    pub(super) fn try_drop(&mut self, variable: Variable, local: &Local) -> bool {
        if !self.is_unconsumed(local) {
            return true;
        }
        let can_be_dropped = self.types.satisfies(local.ty, Constraint::Drop);
        if can_be_dropped {
            self.current.dropped.insert(variable);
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
        let todos_before = self.current.todos;
        let found = check(self, inner)?;
        context.has_todo |= self.current.todos > todos_before;
        Ok(found)
    }

    /// Moves what a nested process uses into a context of its own.
    fn capture(&mut self, context: &mut Context, scope: Scope, span: Span) -> Result<Context> {
        let mut inner = Context { types: context.types.clone(), ..Context::default() };
        self.types.spend(self.current.captures[scope].len() / 16);
        for variable in &self.current.captures[scope] {
            // One that is missing is reported where the nested process uses it.
            let Some(local) = context.variables.get_mut(variable) else { continue };
            if local.is_held() && self.types.is_open(local.ty) {
                return Err(self.untyped_channel(span));
            }
            inner.variables.insert(*variable, *local);
            if self.is_unconsumed(local) {
                local.state = State::UsedAt(span);
            }
        }
        Ok(inner)
    }

    /// Of the variables that are held and that `is_wrong` picks, the one that was bound first.
    pub(super) fn first_held(
        &mut self,
        context: &Context,
        mut is_wrong: impl FnMut(&mut Self, Variable, &Local) -> bool,
    ) -> Option<(Variable, Local)> {
        // `is_wrong` must see every variable, since it may note one for cleanup.
        let mut wrong = Vec::new();
        for (variable, local) in &context.variables {
            if local.is_held() && is_wrong(self, *variable, local) {
                wrong.push((*variable, *local));
            }
        }
        wrong.into_iter().min_by_key(|(variable, local)| (local.bound_at, *variable))
    }

    /// Requires that nothing is left, where a process ends, that cannot be cleaned up.
    pub(super) fn finish(&mut self, context: &Context, span: Span) -> Result<()> {
        match self.first_held(context, |this, variable, local| !this.try_drop(variable, local)) {
            Some((variable, local)) if !context.has_todo => {
                Err(self.left_over(variable, &local, span))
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
