//! The variables in scope, and the rule that a linear one is used exactly once.

use rustc_hash::FxHashMap;

use super::Checker;
use crate::diagnostic::Result;
use crate::lower::ir::{Scope, Subject, Variable};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::types::Ty;

#[derive(Clone, Debug, Default)]
pub(super) struct Context {
    pub(super) variables: FxHashMap<Variable, Slot>,
    pub(super) types: Vec<(Symbol, Ty)>,
    /// Whether the types say that this code cannot run. Then nothing needs to be used up.
    pub(super) is_absurd: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Slot {
    pub(super) ty: Ty,
    /// Its type before failed matches ruled out some branches.
    pub(super) whole: Option<Ty>,
    pub(super) bound_at: Span,
    pub(super) state: State,
    /// The command that replaced a box in this variable by its result.
    pub(super) replaced_box: Option<Span>,
    /// For a witness, the `ty`, `whole` and `bound_at` of what it saw.
    pub(super) seen: Option<(Ty, Option<Ty>, Span)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum State {
    Held,
    UsedAt(Span),
    /// The path that arrives from here does not have it.
    MissingFrom(Span),
    /// On another path it has this type, which shares no values with its own.
    Conflicts(Ty, Span),
}

impl Slot {
    pub(super) fn new(ty: Ty, bound_at: Span) -> Self {
        Self { ty, whole: None, bound_at, state: State::Held, replaced_box: None, seen: None }
    }

    pub(super) fn whole_type(&self) -> Ty {
        self.whole.unwrap_or(self.ty)
    }
}

impl Checker<'_> {
    fn is_owed(&mut self, slot: &Slot) -> bool {
        slot.state == State::Held && self.types.is_linear(slot.ty)
    }

    /// Reads a variable, and uses it up if it is linear.
    pub(super) fn take(&mut self, context: &mut Context, subject: Subject) -> Result<Slot> {
        match context.variables.get_mut(&subject.variable) {
            Some(slot) if slot.state == State::Held => {
                let found = *slot;
                if self.types.is_linear(slot.ty) {
                    slot.state = State::UsedAt(subject.span);
                }
                Ok(found)
            }
            _ => Err(self.unavailable(context, subject)),
        }
    }

    pub(super) fn put(
        &mut self,
        context: &mut Context,
        variable: Variable,
        slot: Slot,
    ) -> Result<()> {
        match context.variables.insert(variable, slot) {
            Some(old) if self.is_owed(&old) && !context.is_absurd => {
                Err(self.shadowed(variable, &old, slot.bound_at))
            }
            _ => Ok(()),
        }
    }

    /// Undoes a match, unless a linear part that it bound has been used since.
    pub(super) fn restore(
        &mut self,
        context: &mut Context,
        subject: Subject,
        witness: Variable,
        parts: &[Subject],
    ) -> Result<()> {
        let Some((ty, whole, bound_at)) = context.variables.get(&witness).and_then(|it| it.seen)
        else {
            return Ok(());
        };
        if self.types.is_linear(ty) {
            let is_intact = |part: &Subject| {
                let slot = context.variables.get(&part.variable);
                slot.is_some_and(|it| {
                    it.state == State::Held
                        && (it.bound_at == part.span || self.text(part.variable.symbol) == "_")
                })
            };
            if !parts.iter().all(is_intact) {
                let used =
                    Slot { state: State::UsedAt(subject.span), ..Slot::new(ty, subject.span) };
                return self.put(context, subject.variable, used);
            }
            parts.iter().for_each(|part| _ = context.variables.remove(&part.variable));
        }
        self.put(context, subject.variable, Slot { whole, ..Slot::new(ty, bound_at) })
    }

    /// Moves what a nested process uses into a context of its own.
    pub(super) fn capture(&mut self, context: &mut Context, scope: Scope, span: Span) -> Context {
        let mut inner = Context {
            types: context.types.clone(),
            is_absurd: context.is_absurd,
            ..Context::default()
        };
        self.types.spend(self.captures[scope].len() / 16);
        for variable in &self.captures[scope] {
            if let Some(slot) = context.variables.get_mut(variable) {
                inner.variables.insert(*variable, *slot);
                if self.is_owed(slot) {
                    slot.state = State::UsedAt(span);
                }
            }
        }
        inner
    }

    /// The first linear variable that is still there, other than those in `kept`.
    pub(super) fn first_owed(
        &mut self,
        context: &Context,
        kept: &[Variable],
    ) -> Option<(Variable, Slot)> {
        let all = context.variables.iter().filter(|it| kept.binary_search(it.0).is_err());
        let owed = all.filter(|it| self.is_owed(it.1));
        owed.map(|(variable, slot)| (*variable, *slot)).min_by_key(|it| (it.1.bound_at, it.0))
    }

    /// Requires that nothing linear is left where a process ends.
    pub(super) fn finish(
        &mut self,
        context: &Context,
        kept: &[Variable],
        span: Span,
    ) -> Result<()> {
        match self.first_owed(context, kept) {
            Some((variable, slot)) if !context.is_absurd => {
                Err(self.left_over(variable, &slot, span))
            }
            _ => Ok(()),
        }
    }

    /// The context after a join: what all paths have, at the types that hold all of their values.
    pub(super) fn merge(
        &mut self,
        scope: Scope,
        mut paths: Vec<(Context, Span)>,
    ) -> Result<Context> {
        let is_absurd = paths.iter().all(|it| it.0.is_absurd);
        paths.retain(|it| it.0.is_absurd == is_absurd);
        let mut merged =
            Context { types: paths[0].0.types.clone(), is_absurd, ..Context::default() };
        merged.types.retain(|known| paths.iter().all(|it| it.0.types.contains(known)));
        for variable in &self.captures[scope] {
            let Some(mut slot) = paths.iter().find_map(|it| it.0.variables.get(variable)).copied()
            else {
                continue;
            };
            for (path, span) in &paths {
                match path.variables.get(variable) {
                    None => slot.state = State::MissingFrom(*span),
                    Some(other) if other.state != State::Held => slot.state = other.state,
                    Some(other) if slot.state == State::Held => {
                        self.widen(&mut slot, other, *variable)?
                    }
                    Some(_) => {}
                }
            }
            merged.variables.insert(*variable, slot);
        }
        Ok(merged)
    }

    fn widen(&mut self, slot: &mut Slot, other: &Slot, variable: Variable) -> Result<()> {
        if (slot.ty, slot.whole) == (other.ty, other.whole) {
            return Ok(());
        }
        // Two states of a channel whose type is being inferred lead to a third.
        if let Some(next) = self.types.next_state(slot.ty) {
            self.fit(slot.ty, next, slot.bound_at)?;
            slot.ty = next;
            return self.fit(other.ty, next, other.bound_at);
        }
        let whole = slot
            .whole
            .or(other.whole)
            .and_then(|_| self.types.join(slot.whole_type(), other.whole_type()));
        let Some(ty) = self.types.join(slot.ty, other.ty) else {
            if self.types.is_linear(slot.ty) || self.types.is_linear(other.ty) {
                return Err(self.conflict(variable, slot, other.ty, other.bound_at));
            }
            slot.state = State::Conflicts(other.ty, other.bound_at);
            return Ok(());
        };
        (slot.ty, slot.whole) = (ty, whole);
        Ok(())
    }
}
