//! Branching on an `either`.

use super::context::{Context, Slot};
use super::{Checker, Goal};
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Case, Origin};
use crate::types::{Branches, Node, Ty, branch};

impl<'a> Checker<'a> {
    pub(super) fn case(&mut self, mut context: Context, case: &Case<'a>, goal: Goal) -> Result<()> {
        let (subject, slot) = (case.subject, self.take(&mut context, case.subject)?);
        self.refuse_repeats(case.branches.iter().map(|it| it.0))?;
        let possible = self.variants(slot.ty, case)?;
        self.types.spend(possible.len() * case.branches.len() / 64);
        if self.types.is_exhausted() {
            return Err(Error::follow_up());
        }
        let unhandled =
            possible.iter().filter(|it| case.branches.iter().all(|own| own.0.symbol != it.0));
        let unhandled: Vec<_> = unhandled.copied().collect();
        if case.otherwise.is_none() && !unhandled.is_empty() {
            return Err(match case.origin {
                Origin::Case => self.missing_branches(unhandled.iter(), subject.span),
                _ => self.wrong_subject(slot.ty, case),
            });
        }
        let written = match slot.whole.map(|whole| self.head(whole)) {
            Some(Node::Either(all)) => all,
            _ => possible.clone(),
        };
        for (name, body) in &case.branches {
            let mut own = context.clone();
            self.types.spend(1 + own.variables.len() / 16);
            let payload = branch(&possible, name.symbol);
            own.is_absurd |= payload.is_none();
            let is_written = matches!(case.origin, Origin::Case | Origin::Is);
            let payload = match payload.or(branch(&written, name.symbol)) {
                Some(payload) => payload,
                None if is_written && !written.is_empty() => {
                    return Err(self.no_branch(slot.whole_type(), &written, *name));
                }
                None => self.types.never(),
            };
            self.put(&mut own, subject.variable, Slot::new(payload, name.span))?;
            self.process(own, body, goal)?;
        }
        let Some(body) = &case.otherwise else { return Ok(()) };
        context.is_absurd |= unhandled.is_empty();
        let rest =
            Slot { ty: self.types.either(unhandled), whole: Some(slot.whole_type()), ..slot };
        self.put(&mut context, subject.variable, rest)?;
        self.process(context, body, goal)
    }

    fn variants(&mut self, found: Ty, case: &Case<'a>) -> Result<Branches> {
        let mut seen_as = found;
        if self.types.next_state(found).is_some() && case.otherwise.is_none() {
            let states = case
                .branches
                .iter()
                .filter_map(|it| Some((it.0.symbol, self.types.next_state(found)?)));
            let states: Vec<_> = states.collect();
            seen_as = self.types.either(states);
            self.fit(found, seen_as, case.subject.span)?;
        }
        let boolean = self.types.boolean();
        match self.head(seen_as) {
            Node::Either(all)
                if case.origin != Origin::Condition || self.types.is_subtype(found, boolean) =>
            {
                Ok(all)
            }
            _ => Err(self.wrong_subject(found, case)),
        }
    }

    fn wrong_subject(&mut self, found: Ty, case: &Case<'a>) -> Error {
        let span = case.subject.span;
        let (what, needs, hint) = match case.origin {
            Origin::Case | Origin::Is => return self.wrong_use(found, "be matched", span),
            Origin::Try => {
                ("`try`", "a Result", "for an Option, use `default(...)` or `Option.ToResult`")
            }
            Origin::Default => {
                ("`default`", "an Option", "for a Result, use `try` or `Result.ToOption`")
            }
            Origin::Condition => ("a condition", "a Bool", "compare it, or match it with `is`"),
        };
        Error::new(span, format!("{what} needs {needs}"))
            .label(format!("this is `{}`", self.show(found)))
            .hint(hint)
    }
}
