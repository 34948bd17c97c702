//! `begin` and `loop`, `poll` and `submit`, and the checks that make them end.

use super::context::{Context, Slot, State};
use super::{Checker, Goal};
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Expression, Kind, Point, Poll, Process, Scope, Subject, Variable};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{Constraint, Fixpoint};
use crate::types::{Node, Role, Ty};

/// How many wider types are tried for a loop whose result has no annotation.
const MAX_GUESSES: usize = 4;

#[derive(Clone)]
pub(super) struct LoopPoint {
    pub(super) goal: Goal,
    /// The type that `.loop` takes, or that `loop` gives.
    subject: Ty,
    /// `None` for `unfounded`.
    mark: Option<u32>,
    variables: Vec<(Variable, Slot)>,
    /// What the result is taken to be while it is inferred, and whether that was needed.
    guess: (Ty, bool),
}

#[derive(Clone, Copy)]
pub(super) struct Pool {
    client: Ty,
    mark: u32,
}

impl<'a> Checker<'a> {
    fn fresh_mark(&mut self) -> u32 {
        self.last_mark += 1;
        self.last_mark
    }

    fn loop_point(
        &mut self,
        context: &mut Context,
        scope: Scope,
        subject: Ty,
        mark: Option<u32>,
    ) -> LoopPoint {
        // What a failed match has ruled out may come back in a later round.
        for slot in context.variables.values_mut() {
            let linear = self.types.is_linear(slot.ty);
            slot.ty = slot
                .whole
                .take()
                .filter(|it| self.types.is_linear(*it) == linear)
                .unwrap_or(slot.ty);
        }
        let held = |it: &Variable| {
            Some((*it, *context.variables.get(it)?)).filter(|it| it.1.state == State::Held)
        };
        let variables = self.captures[scope].iter().filter_map(held).collect();
        LoopPoint { goal: Goal::Nothing, subject, mark, variables, guess: (subject, false) }
    }

    /// Checks the body of a loop. If its result has no type yet but is used by the body itself, it
    /// is first taken as the `self` of a new type, and then as ever wider types until one holds.
    fn loop_body(
        &mut self,
        (scope, point): (Scope, LoopPoint),
        (context, goal, span): (Context, Goal, Span),
        run: impl Fn(&mut Self, Context, Goal) -> Result<()>,
    ) -> Result<()> {
        let Goal::Infer(index) = goal else {
            self.points.insert(scope, LoopPoint { goal, ..point });
            return run(self, context, goal);
        };
        let attempt = |this: &mut Self, guess| {
            let found = this.returning(None, span, |this, goal| {
                this.points
                    .insert(scope, LoopPoint { goal, guess: (guess, false), ..point.clone() });
                run(this, context.clone(), goal)
            });
            (found, this.points[&scope].guess.1)
        };
        let (own, reference) =
            self.types.fresh(Symbol::BLANK, Constraint::Any, Role::SelfReference);
        let (found, was_guessed) = attempt(self, reference);
        let found = if was_guessed { found.ok() } else { Some(found?) };
        let kinds = [Fixpoint::Recursive, Fixpoint::Iterative];
        if let Some(found) = found.and_then(|it| self.types.tie(it, own, &kinds)) {
            return self.add_result(index, found, span);
        }
        let mut guess = self.types.never();
        for _ in 0..MAX_GUESSES {
            let found = attempt(self, guess).0?;
            if self.types.is_subtype(found, guess) {
                return self.add_result(index, guess, span);
            }
            guess = found;
        }
        Err(self.needs_annotation("the result of this loop", span, "let name: Type = ..."))
    }

    /// The recursive type that a value is, if it is one.
    fn recursive(&mut self, found: Ty, span: Span, what: &str) -> Result<Ty> {
        let head = self.types.head(found, Some(Fixpoint::Recursive));
        if matches!(self.types.node(head), Node::Fixpoint(..)) {
            return Ok(head);
        }
        Err(Error::new(span, format!("{what} needs a value of a recursive type"))
            .label(format!("this is `{}`", self.show(found)))
            .hint("give the value a type such as `List<a>`; to count, use `Nat.Repeat(n)`"))
    }

    pub(super) fn begin(
        &mut self,
        mut context: Context,
        point: Point,
        subject: Subject,
        body: &Process<'a>,
        goal: Goal,
    ) -> Result<()> {
        let found = self.take(&mut context, subject)?.whole_type();
        let whole = self.recursive(found, subject.span, "`.begin`")?;
        let mark = (!point.is_unfounded).then(|| self.fresh_mark());
        let marked = self.types.with_marks(whole, |marks| marks.extend(mark));
        let own = self.loop_point(&mut context, point.scope, whole, mark);
        let unfolded = self.types.unfold(marked);
        self.put(&mut context, subject.variable, Slot::new(unfolded, subject.span))?;
        self.loop_body((point.scope, own), (context, goal, subject.span), |this, context, goal| {
            this.process(context, body, goal)
        })
    }

    pub(super) fn poll(&mut self, mut context: Context, poll: &Poll<'a>, goal: Goal) -> Result<()> {
        let pool = if poll.is_repoll {
            self.reopen(&mut context, poll)?
        } else {
            self.new_pool(&mut context, poll)?
        };
        let marked = self.types.with_marks(pool.client, |marks| marks.push(pool.mark));
        let (client, linear) = (self.types.unfold(marked), self.types.make(Node::Continuation));
        let own = self.loop_point(&mut context, poll.scope, pool.client, Some(pool.mark));
        self.loop_body((poll.scope, own), (context, goal, poll.span), |this, context, goal| {
            let mut active = context.clone();
            this.put(&mut active, poll.pool, Slot::new(linear, poll.span))?;
            this.bind_received(&mut active, &poll.client, client)?;
            this.process(active, &poll.active, goal)?;
            this.process(context, &poll.otherwise, goal)
        })
    }

    fn new_pool(&mut self, context: &mut Context, poll: &Poll<'a>) -> Result<Pool> {
        let mut common = self.types.never();
        for client in &poll.clients {
            let found = self.infer(context, client)?;
            let joined = self.types.join(common, found);
            common = joined
                .ok_or_else(|| self.no_common_type("the clients", common, found, client.span))?;
        }
        let client = self.recursive(common, poll.clients[0].span, "`poll`")?;
        let pool = Pool { client, mark: self.fresh_mark() };
        self.pools.insert(poll.pool, pool);
        Ok(pool)
    }

    fn reopen(&mut self, context: &mut Context, poll: &Poll<'a>) -> Result<Pool> {
        let pool = *self.pools.get(&poll.pool).ok_or_else(Error::follow_up)?;
        for client in &poll.clients {
            self.expression(context, client, Some(pool.client))?;
        }
        self.take(context, Subject { variable: poll.pool, span: poll.span })?;
        Ok(pool)
    }

    /// `begin` as an expression.
    pub(super) fn iterate(
        &mut self,
        mut inner: Context,
        point: Point,
        body: &Expression<'a>,
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        let shape = wanted.map(|it| self.types.shape(it, Some(Fixpoint::Iterative)));
        let whole = shape.filter(|it| matches!(self.types.node(*it), Node::Fixpoint(..)));
        let mark = (!point.is_unfounded && whole.is_some()).then(|| self.fresh_mark());
        let (own, reference) =
            self.types.fresh(Symbol::BLANK, Constraint::Any, Role::SelfReference);
        let loop_point = self.loop_point(&mut inner, point.scope, whole.unwrap_or(reference), mark);
        self.points.insert(point.scope, loop_point);
        let unfolded = whole.map(|whole| {
            let marked = self.types.with_marks(whole, |marks| marks.extend(mark));
            self.types.unfold(marked)
        });
        let found =
            self.expression(&mut inner, body, unfolded).map_err(|error| match (whole, wanted) {
                (None, Some(wanted)) => self.wrong_construction("an iterative value", wanted, span),
                _ => error,
            })?;
        self.finish(&inner, &[], body.span)?;
        whole
            .or_else(|| self.types.tie(found, own, &[Fixpoint::Iterative]))
            .ok_or_else(|| unproductive(span))
    }

    /// `loop` as an expression.
    pub(super) fn next_step(
        &mut self,
        context: &mut Context,
        scope: Scope,
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        let point = self.point(scope)?;
        self.pass_variables(context, &point, span)?;
        let shape = wanted.map(|it| self.types.shape(it, Some(Fixpoint::Iterative)));
        match (point.mark, shape.map(|it| self.types.node(it))) {
            (None, _) => Ok(point.subject),
            (Some(mark), Some(Node::Fixpoint(_, _, marks, _))) if marks.contains(&mark) => {
                Ok(point.subject)
            }
            _ => Err(unproductive(span)),
        }
    }

    fn point(&self, scope: Scope) -> Result<LoopPoint> {
        self.points.get(&scope).cloned().ok_or_else(Error::follow_up)
    }

    /// Checks a `.loop` or a `submit`, apart from its result.
    pub(super) fn go_back(
        &mut self,
        context: &mut Context,
        jump: &Expression<'a>,
    ) -> Result<Scope> {
        let (scope, pool, parts) = match &jump.kind {
            Kind::Loop(scope, Some(subject)) => (*scope, None, std::slice::from_ref(&**subject)),
            Kind::Submit(scope, pool, clients) => (*scope, Some(*pool), &clients[..]),
            _ => return Err(self.wrong_loop(jump.span)),
        };
        let point = self.point(scope)?;
        for part in parts {
            let Some(mark) = point.mark else {
                self.expression(context, part, Some(point.subject))?;
                continue;
            };
            let found = self.infer(context, part)?;
            self.fit(found, point.subject, part.span)?;
            let head = self.types.head(found, Some(Fixpoint::Recursive));
            let is_part = matches!(self.types.node(head), Node::Fixpoint(_, _, marks, _) if marks.contains(&mark));
            if !is_part && head != self.types.never() {
                return Err(endless(part.span, pool.is_some()));
            }
        }
        if let Some(variable) = pool {
            self.take(context, Subject { variable, span: jump.span })?;
        }
        self.pass_variables(context, &point, jump.span).map(|()| scope)
    }

    fn pass_variables(
        &mut self,
        context: &mut Context,
        point: &LoopPoint,
        span: Span,
    ) -> Result<()> {
        for (variable, before) in &point.variables {
            let now = self.take(context, Subject { variable: *variable, span });
            let now = now.map_err(|error| {
                error.hint("the next round uses it too, so it must be there again")
            })?;
            let wanted = before.ty;
            if !self.types.fits(now.whole_type(), wanted) && !self.types.fits(now.ty, wanted) {
                let (name, wanted) = (self.describe(*variable), self.show(wanted));
                return Err(Error::new(span, format!("{name} changes its type in the loop"))
                    .label(format!("here it is `{}`", self.show(now.ty)))
                    .related(before.bound_at, format!("it starts as `{wanted}`"))
                    .hint(
                        "give it a type that holds both where it starts: `let name: Type = ...`",
                    ));
            }
        }
        Ok(())
    }

    pub(super) fn loop_result(&mut self, scope: Scope, span: Span) -> Result<Ty> {
        match self.points.get_mut(&scope) {
            Some(LoopPoint { goal: Goal::Value(result), .. }) => Ok(*result),
            Some(LoopPoint { goal: Goal::Infer(_), guess, .. }) => {
                guess.1 = true;
                Ok(guess.0)
            }
            _ => Err(self.wrong_loop(span)),
        }
    }

    /// `.loop` or `submit` as a command.
    pub(super) fn jump(
        &mut self,
        mut context: Context,
        jump: &Expression<'a>,
        goal: Goal,
    ) -> Result<()> {
        let (Kind::Loop(scope, _) | Kind::Submit(scope, ..)) = jump.kind else {
            return Err(self.wrong_loop(jump.span));
        };
        if self.point(scope)?.goal != Goal::Nothing {
            return self.give(context, jump, goal);
        }
        self.go_back(&mut context, jump)?;
        self.stop(&context, goal, jump.span)
    }
}

fn endless(span: Span, is_submit: bool) -> Error {
    let (message, label, hint) = match is_submit {
        true => (
            "this `submit` may never end",
            "not a part of the client that is served",
            "submit what is left of the client, or use `repoll`",
        ),
        false => (
            "this `.loop` may never end",
            "not a part of the value that `.begin` was given",
            "loop on a part of that value, or write `.unfounded` for `.begin`",
        ),
    };
    Error::new(span, message).label(label).hint(hint)
}

fn unproductive(span: Span) -> Error {
    Error::new(span, "this `loop` may run forever and give nothing")
        .label("not where the iterative type has `self`")
        .hint("use `loop` only as the next step, or write `unfounded` for `begin`")
}
