//! Where paths meet: after branches that fall through, in a `catch`, and between conditions.

use std::collections::BTreeSet;

use super::context::{Context, Slot, State};
use super::{Checker, Goal};
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Join, Scope, Variable, Written};
use crate::lower::never_reached;
use crate::source::Span;
use crate::types::{Node, Ty};

impl<'a> Checker<'a> {
    pub(super) fn join(&mut self, context: Context, join: &Join<'a>, goal: Goal) -> Result<()> {
        let outer_types = context.types.clone();
        self.process(context, &join.entry, goal)?;
        let Some(mut paths) = self.own.arrivals.remove(&join.scope) else {
            return match join.written {
                Written::No => Ok(()),
                Written::Commands(span) => Err(never_reached(span)),
                Written::Catch(span) => Err(Error::new(span, "nothing is thrown to this `catch`")
                    .label("never reached")
                    .hint("remove it, or give a `try` or `throw` after it the same label")),
            };
        };
        // A path with a `todo` stops there, so it has no say in what the others bring.
        let has_todo = paths.iter().all(|(path, _)| path.has_todo);
        paths.retain(|(path, _)| path.has_todo == has_todo);
        for (path, span) in &mut paths {
            let opened = path.types.iter().filter(|name| !outer_types.contains(name));
            let opened: Vec<Ty> = opened.map(|(_, variable)| *variable).collect();
            self.hide(path, &opened, *span)?;
        }
        let mut merged = Context { types: outer_types, has_todo, ..Context::default() };
        for variable in self.carried(join.scope, &paths) {
            if let Some(slot) = self.merge(variable, join.scope, &paths)? {
                merged.variables.insert(variable, slot);
            }
        }
        self.process(merged, &join.rest, goal)
    }

    pub(super) fn arrive(&mut self, context: Context, scope: Scope, span: Span) {
        self.types.spend(context.variables.len() / 16);
        self.own.arrivals.entry(scope).or_default().push((context, span));
    }

    /// Takes type variables out of scope, and with them each variable whose type has one.
    pub(super) fn hide(&mut self, context: &mut Context, opened: &[Ty], span: Span) -> Result<()> {
        context.types.retain(|(_, variable)| !opened.contains(variable));
        for hidden in opened {
            let Node::Variable(hidden) = self.types.node(*hidden) else { continue };
            let escaping = self.first_held(context, |this, variable, slot| {
                this.types.mentions(slot.ty, hidden) && !this.let_go(variable, slot)
            });
            if let Some((variable, slot)) = escaping {
                return Err(self.escapes(variable, &slot, span));
            }
            for slot in context.variables.values_mut() {
                if slot.is_held() && self.types.mentions(slot.ty, hidden) {
                    slot.state = State::HiddenAt(span);
                }
            }
        }
        Ok(())
    }

    /// The variables that matter after a join: those that are used there, those that must be, and
    /// those that show the code to be unreachable. A linear one that is not used is carried too,
    /// since an `if` that has run out of cases, or an empty `.case`, may yet excuse it.
    fn carried(&mut self, scope: Scope, paths: &[(Context, Span)]) -> BTreeSet<Variable> {
        let used = &self.own.captures[scope];
        let mut carried: BTreeSet<Variable> = used.iter().copied().collect();
        for (variable, slot) in paths.iter().flat_map(|(path, _)| &path.variables) {
            if slot.is_held()
                && used.binary_search(variable).is_err()
                && (!self.let_go(*variable, slot) || self.is_absurd(slot.ty))
            {
                carried.insert(*variable);
            }
        }
        carried
    }

    /// What all paths have in a variable, at a type that holds all of their values.
    fn merge(
        &mut self,
        variable: Variable,
        scope: Scope,
        paths: &[(Context, Span)],
    ) -> Result<Option<Slot>> {
        let mut merged: Option<Slot> = None;
        let mut lack = None;
        for (path, span) in paths {
            match (path.variables.get(&variable), &mut merged) {
                (None, _) => lack = lack.or(Some((Slot::new(self.types.unit(), *span), *span))),
                (Some(other), _) if !other.is_held() => lack = Some((*other, *span)),
                (Some(other), Some(slot)) => self.widen(slot, other, variable)?,
                (Some(other), None) => merged = Some(*other),
            }
        }
        let is_used = self.own.captures[scope].binary_search(&variable).is_ok();
        let Some((gone, lacking_path)) = lack else {
            return match merged {
                Some(slot @ Slot { state: State::Conflicts(other, at), .. }) if !is_used => {
                    Err(self.conflict(variable, &slot, other, at))
                }
                _ => Ok(merged),
            };
        };
        // Some path lacks it. If it is used, the use is the better place for the error.
        if is_used {
            let state = if gone.is_held() { State::MissingFrom(lacking_path) } else { gone.state };
            let is_known = merged.is_some() || !gone.is_held();
            return Ok(is_known.then_some(Slot { state, ..gone }));
        }
        for (path, span) in paths {
            let Some(slot) = path.variables.get(&variable).filter(|slot| slot.is_held()) else {
                continue;
            };
            if !path.has_todo && !self.let_go(variable, slot) {
                return Err(self.left_over(variable, slot, *span));
            }
            if variable.serial == 0 && self.is_absurd(slot.ty) {
                return Err(self.absurd_on_one_path(variable, slot, *span));
            }
        }
        Ok(None)
    }

    fn widen(&mut self, slot: &mut Slot, other: &Slot, variable: Variable) -> Result<()> {
        if slot.ty == other.ty || !slot.is_held() {
            return Ok(());
        }
        // Two states of a channel whose type is being inferred lead to a third.
        if let Some(next) = self.types.next_state(slot.ty) {
            self.fit(slot.ty, next, slot.bound_at)?;
            slot.ty = next;
            return self.fit(other.ty, next, other.bound_at);
        }
        match self.types.join(slot.ty, other.ty) {
            Some(joined) => {
                slot.ty = joined;
                slot.replacement = slot.replacement.or(other.replacement);
            }
            None if self.types.is_linear(slot.ty) || self.types.is_linear(other.ty) => {
                return Err(self.conflict(variable, slot, other.ty, other.bound_at));
            }
            None => slot.state = State::Conflicts(other.ty, other.bound_at),
        }
        Ok(())
    }
}
