//! Branching on an `either`: `.case`, and what `try`, `default`, `is` and conditions become.
//!
//! The branches must cover the type. Each is checked in a copy of the context, with the subject
//! rebound to the payload. In `else` the subject's type is narrowed to the branches that are left.

use super::context::{Context, Local, Replacement};
use super::{Checker, Goal};
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Case, Origin};
use crate::symbol::Symbol;
use crate::types::{Branches, Node, Star, Ty};

impl<'a> Checker<'a> {
    pub(super) fn case(&mut self, mut context: Context, case: &Case<'a>, goal: Goal) -> Result<()> {
        let subject = case.subject;
        let local = self.take(&mut context, subject)?;
        let possible = self.variants(local.ty, case)?;
        self.types.spend(possible.len() * case.branches.len() / 64);
        if self.types.is_exhausted() {
            return Err(Error::follow_up());
        }
        let is_handled = |name: Symbol| case.branches.iter().any(|(own, _)| own.symbol == name);
        let unhandled = possible.iter().filter(|(name, _)| !is_handled(*name));
        let unhandled = Branches::new(unhandled.copied(), possible.star);
        if case.otherwise.is_none() && !unhandled.is_empty() {
            return Err(self.missing_branches(unhandled.names(), subject.span));
        }
        // With no branch there is no result to take a type from.
        if possible.is_empty() && case.otherwise.is_none() && self.is_inferring(&context, goal) {
            let what = "the result of an empty `.case`";
            return Err(self.needs_annotation(what, subject.span, "let name: Type = ..."));
        }
        self.check_star(&possible, case)?;

        // An `is` on a variable of the source rebinds it, which a later error should point out.
        let is_match = case.origin == Origin::Is && subject.variable.serial == 0;
        for (name, body) in &case.branches {
            let Some(payload) = possible.get(name.symbol) else {
                return Err(self.no_branch(local.ty, &possible, *name));
            };
            let mut own = context.clone();
            self.types.spend(1 + own.variables.len() / 16);
            let replacement = is_match.then_some(Replacement::Payload(subject.span));
            let payload = Local { replacement, ..Local::new(payload, name.span) };
            self.put(&mut own, subject.variable, payload)?;
            self.process(own, body, goal)?;
        }
        let Some(body) = &case.otherwise else { return Ok(()) };
        let replacement = is_match.then_some(Replacement::OtherBranches(subject.span));
        let ty = self.types.make(Node::Either(unhandled));
        self.put(&mut context, subject.variable, Local { ty, replacement, ..local })?;
        self.process(context, body, goal)
    }

    /// The branches that the subject may have.
    fn variants(&mut self, found: Ty, case: &Case<'a>) -> Result<Branches> {
        if self.types.is_open(found) {
            return self.offer(found, case);
        }
        let Node::Either(all) = self.head(found) else {
            return Err(self.wrong_subject(found, case));
        };
        // These stand for a `.case` with two branches, which must be just those of the type.
        let needed = match case.origin {
            Origin::Case | Origin::Is => return Ok(all),
            Origin::Try => [Symbol::OK, Symbol::ERR],
            Origin::Default => [Symbol::SOME, Symbol::NONE],
            Origin::Condition => [Symbol::TRUE, Symbol::FALSE],
        };
        if all.len() == 2 && needed.iter().all(|name| all.get(*name).is_some()) {
            return Ok(all);
        }
        let error = self.wrong_subject(found, case);
        if all.names().all(|name| needed.contains(&name)) {
            return Err(
                error.hint("its type lacks a branch; give it one with both: `let name: Type`")
            );
        }
        Err(error)
    }

    /// A `.case` on a channel of unknown type says that the `chan` offers just these branches.
    fn offer(&mut self, channel: Ty, case: &Case<'a>) -> Result<Branches> {
        if case.otherwise.is_some() {
            return Err(self.untyped_channel(case.subject.span));
        }
        let mut states = Vec::new();
        for (name, _) in &case.branches {
            if let Some(next) = self.types.next_state(channel) {
                states.push((name.symbol, next));
            }
        }
        let star = case.star.map(|name| Star { name: name.symbol, is_required: true });
        let offered = Branches::new(states, star);
        let used_as = self.types.make(Node::Either(offered.clone()));
        self.fit(channel, used_as, case.subject.span)?;
        Ok(offered)
    }

    /// The other side may leave its value unused, and then the branch with the star is run. So the
    /// match that has that branch must star it.
    fn check_star(&mut self, possible: &Branches, case: &Case<'a>) -> Result<()> {
        let Some(star) = possible.star else { return Ok(()) };
        if star.is_required {
            self.findings.starred_matches.insert(case.subject.span);
        }
        let handled =
            case.branches.iter().map(|(name, _)| *name).find(|name| name.symbol == star.name);
        match case.star.or(handled) {
            Some(name) if !possible.accepts_star(case.star.map(|name| name.symbol)) => {
                Err(self.wrong_star(star.name, name.span))
            }
            _ => Ok(()),
        }
    }

    fn wrong_subject(&mut self, found: Ty, case: &Case<'a>) -> Error {
        let span = case.subject.span;
        let (message, hint) = match case.origin {
            Origin::Case | Origin::Is => return self.wrong_use(found, "be matched", span),
            Origin::Try => {
                ("`try` needs a Try", "for an Option, use `default(...)` or `Option.ToResult`")
            }
            Origin::Default => {
                ("`default` needs an Option", "for a Try, use `try` or `Try.ToOption`")
            }
            Origin::Condition => ("a condition needs a Bool", "compare it, or match it with `is`"),
        };
        Error::new(span, message).label(format!("this is `{}`", self.show(found))).hint(hint)
    }
}
