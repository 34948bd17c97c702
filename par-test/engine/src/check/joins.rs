//! Where paths meet: after branches that fall through, in a `catch`, and between conditions.
//!
//! The code after a join is checked once. Each path that jumps there leaves its context behind, and
//! the contexts are then merged variable by variable, as by a phi node: the type is the join of the
//! paths' types, and a linear variable must be there on all paths or on none.

use std::collections::BTreeSet;

use super::context::{Context, Local, State};
use super::{Checker, Goal};
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Join, RestOrigin, Scope, Variable};
use crate::lower::never_reached;
use crate::source::Span;
use crate::types::{Node, Ty};

impl<'a> Checker<'a> {
    pub(super) fn join(&mut self, context: Context, join: &Join<'a>, goal: Goal) -> Result<()> {
        let outer_types = context.types.clone();
        self.process(context, &join.entry, goal)?;
        let Some(mut paths) = self.current.arrivals.remove(&join.scope) else {
            return match join.origin {
                RestOrigin::Generated => Ok(()),
                RestOrigin::Commands(span) => Err(never_reached(span)),
                RestOrigin::Catch(span) => {
                    Err(Error::new(span, "nothing is thrown to this `catch`")
                        .label("never reached")
                        .hint("remove it, or give a `try` or `throw` after it the same label"))
                }
            };
        };
        // A path with a `todo` stops there, so it has no say in what the others bring.
        let has_todo = paths.iter().all(|(path, _)| path.has_todo);
        paths.retain(|(path, _)| path.has_todo == has_todo);
        // A hidden type that one path has opened means nothing on the others.
        for (path, span) in &mut paths {
            let opened = path.types.iter().filter(|name| !outer_types.contains(name));
            let opened: Vec<Ty> = opened.map(|(_, variable)| *variable).collect();
            self.hide(path, &opened, *span)?;
        }
        let mut merged = Context { types: outer_types, has_todo, ..Context::default() };
        for variable in self.carried(join.scope, &paths) {
            if let Some(local) = self.merge(variable, join.scope, &paths)? {
                merged.variables.insert(variable, local);
            }
        }
        self.process(merged, &join.rest, goal)
    }

    pub(super) fn arrive(&mut self, context: Context, scope: Scope, span: Span) {
        self.types.spend(context.variables.len() / 16);
        self.current.arrivals.entry(scope).or_default().push((context, span));
    }

    /// Takes type variables out of scope, and with them each variable whose type has one.
    pub(super) fn hide(&mut self, context: &mut Context, opened: &[Ty], span: Span) -> Result<()> {
        context.types.retain(|(_, variable)| !opened.contains(variable));
        for hidden in opened {
            let Node::Variable(hidden) = self.types.node(*hidden) else { continue };
            let escaping = self.first_held(context, |this, variable, local| {
                this.types.mentions(local.ty, hidden) && !this.try_drop(variable, local)
            });
            if let Some((variable, local)) = escaping {
                return Err(self.escapes(variable, &local, span));
            }
            for local in context.variables.values_mut() {
                if local.is_held() && self.types.mentions(local.ty, hidden) {
                    local.state = State::HiddenAt(span);
                }
            }
        }
        Ok(())
    }

    /// The variables that matter after a join: those that are used there, those that must be, and
    /// those that show the code to be unreachable. A linear one that is not used is carried too,
    /// since an `if` that has run out of cases, or an empty `.case`, may yet excuse it.
    fn carried(&mut self, scope: Scope, paths: &[(Context, Span)]) -> BTreeSet<Variable> {
        let used = &self.current.captures[scope];
        let mut carried: BTreeSet<Variable> = used.iter().copied().collect();
        for (variable, local) in paths.iter().flat_map(|(path, _)| &path.variables) {
            if local.is_held()
                && used.binary_search(variable).is_err()
                && (!self.try_drop(*variable, local) || self.is_absurd(local.ty))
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
    ) -> Result<Option<Local>> {
        let mut merged: Option<Local> = None;
        // What some path has in place of a usable value, and where that path ends.
        let mut lack = None;
        for (path, span) in paths {
            match (path.variables.get(&variable), &mut merged) {
                (None, _) => lack = lack.or(Some((Local::new(self.types.unit(), *span), *span))),
                (Some(other), _) if !other.is_held() => lack = Some((*other, *span)),
                (Some(other), Some(local)) => self.widen(local, other, variable)?,
                (Some(other), None) => merged = Some(*other),
            }
        }
        let is_used = self.current.captures[scope].binary_search(&variable).is_ok();
        let Some((gone, lacking_path)) = lack else {
            return match merged {
                Some(local @ Local { state: State::Conflicts(other, at), .. }) if !is_used => {
                    Err(self.conflict(variable, &local, other, at))
                }
                _ => Ok(merged),
            };
        };
        // Some path lacks it. If it is used, the use is the better place for the error.
        if is_used {
            let state = if gone.is_held() { State::MissingFrom(lacking_path) } else { gone.state };
            let is_known = merged.is_some() || !gone.is_held();
            return Ok(is_known.then_some(Local { state, ..gone }));
        }
        for (path, span) in paths {
            let Some(local) = path.variables.get(&variable).filter(|local| local.is_held()) else {
                continue;
            };
            if !path.has_todo && !self.try_drop(variable, local) {
                return Err(self.left_over(variable, local, *span));
            }
            if variable.serial == 0 && self.is_absurd(local.ty) {
                return Err(self.absurd_on_one_path(variable, local, *span));
            }
        }
        Ok(None)
    }

    /// Widens the type of `local` to hold the value of another path too. If no type does and
    /// neither is linear, that is an error only once the variable is used.
    fn widen(&mut self, local: &mut Local, other: &Local, variable: Variable) -> Result<()> {
        if local.ty == other.ty || !local.is_held() {
            return Ok(());
        }
        // Two states of a channel whose type is being inferred lead to a third.
        if let Some(next) = self.types.next_state(local.ty) {
            self.fit(local.ty, next, local.bound_at)?;
            local.ty = next;
            return self.fit(other.ty, next, other.bound_at);
        }
        match self.types.join(local.ty, other.ty) {
            Some(joined) => {
                local.ty = joined;
                local.replacement = local.replacement.or(other.replacement);
            }
            None if self.types.is_linear(local.ty) || self.types.is_linear(other.ty) => {
                return Err(self.conflict(variable, local, other.ty, other.bound_at));
            }
            None => local.state = State::Conflicts(other.ty, other.bound_at),
        }
        Ok(())
    }
}
