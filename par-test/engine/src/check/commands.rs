//! Processes: their statements and their endings.

use super::context::{Context, Slot};
use super::{Checker, Goal};
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{
    Binding, End, Expression, Join, Kind, Process, Statement, Subject, Written,
};
use crate::lower::never_reached;
use crate::source::Span;
use crate::syntax::ast::{Binder, PatternKind};
use crate::types::{Node, Ty, Vars};

impl<'a> Checker<'a> {
    pub(super) fn process(
        &mut self,
        mut context: Context,
        process: &Process<'a>,
        goal: Goal,
    ) -> Result<()> {
        for statement in &process.statements {
            self.statement(&mut context, statement)?;
        }
        match &process.end {
            End::Return(value) => self.give(context, value, goal),
            End::Jump(jump) => self.jump(context, jump, goal),
            End::Link(left, right) => {
                let found = match left.kind {
                    Kind::Variable(variable) => {
                        self.take(&mut context, Subject { variable, span: left.span })?.ty
                    }
                    _ => self.infer(&mut context, left)?,
                };
                let other = self.types.dual(found);
                self.expression(&mut context, right, Some(other))?;
                self.stop(&context, goal, left.span.to(right.span))
            }
            End::Break(subject) => {
                let (found, wanted) =
                    (self.infer(&mut context, subject)?, self.types.make(Node::Continuation));
                if !self.types.fits(found, wanted) {
                    return Err(self.wrong_use(found, "end with `!`", subject.span));
                }
                self.stop(&context, goal, subject.span)
            }
            End::Case(case) => self.case(context, case, goal),
            End::Begin(point, subject, body) => self.begin(context, *point, *subject, body, goal),
            End::Poll(poll) => self.poll(context, poll, goal),
            End::Join(join) => self.join(context, join, goal),
            End::Goto(scope, span) => {
                self.types.spend(context.variables.len() / 16);
                self.finish(&context, &self.captures[*scope], *span)?;
                self.arrivals.entry(*scope).or_default().push((context, *span));
                Ok(())
            }
            End::Exhausted(_) | End::Unfinished(_) if context.is_absurd => Ok(()),
            End::Exhausted(span) => {
                Err(Error::new(*span, "the conditions do not cover every case")
                    .label("this `if` has no `else`")
                    .hint("add an `else` branch"))
            }
            End::Unfinished(span) => {
                Err(Error::new(*span, "the process must end here, and does not")
                    .label("the commands run out")
                    .hint("end it with a link (`a <> b`), a break (`a!`), `.loop` or `throw`"))
            }
        }
    }

    fn join(&mut self, context: Context, join: &Join<'a>, goal: Goal) -> Result<()> {
        self.process(context, &join.entry, goal)?;
        let Some(paths) = self.arrivals.remove(&join.scope) else {
            return match join.written {
                Written::No => Ok(()),
                Written::Commands(span) => Err(never_reached(span)),
                Written::Catch(span) => Err(Error::new(span, "nothing is thrown to this `catch`")
                    .label("never reached")
                    .hint("remove it, or give a `try` or `throw` after it the same label")),
            };
        };
        let merged = self.merge(join.scope, paths)?;
        self.process(merged, &join.rest, goal)
    }

    /// Ends a process with a value.
    pub(super) fn give(
        &mut self,
        mut context: Context,
        value: &Expression<'a>,
        goal: Goal,
    ) -> Result<()> {
        match (goal, &value.kind) {
            (Goal::Infer(_), Kind::Loop(scope, Some(_)) | Kind::Submit(scope, ..))
                if self.points.get(scope).is_some_and(|point| point.goal == goal) =>
            {
                self.go_back(&mut context, value)?;
            }
            (Goal::Infer(index), _) => {
                let found = self.infer(&mut context, value)?;
                self.add_result(index, found, value.span)?;
            }
            (Goal::Value(wanted), _) => drop(self.expression(&mut context, value, Some(wanted))?),
            (Goal::Nothing, _) => return Err(self.wrong_loop(value.span)),
        }
        self.finish(&context, &[], value.span)
    }

    /// Ends a process without one.
    pub(super) fn stop(&mut self, context: &Context, goal: Goal, span: Span) -> Result<()> {
        if goal != Goal::Nothing && !context.is_absurd {
            return Err(Error::new(span, "this ends a process that has yet to give its value")
                .label("the expression around it gets no result")
                .hint("to return early, write `chan result { ... }` and link to `result`"));
        }
        self.finish(context, &[], span)
    }

    fn statement(&mut self, context: &mut Context, statement: &Statement<'a>) -> Result<()> {
        match statement {
            Statement::Let(binding, value) => self.assign(context, binding, value),
            Statement::Receive(subject, binders, binding) => {
                self.receive(context, *subject, binders, binding)
            }
            Statement::ReceiveType(subject, binder) => {
                self.receive_type(context, *subject, *binder)
            }
            Statement::Continue(subject) => {
                let (found, unit) = (self.take(context, *subject)?.ty, self.types.unit());
                match self.types.fits(found, unit) {
                    true => Ok(()),
                    false => Err(self.wrong_use(found, "be taken as `!`", subject.span)),
                }
            }
            Statement::Discard(subject) => {
                let slot = self.take(context, *subject)?;
                match self.types.is_linear(slot.ty) && !context.is_absurd {
                    true => Err(self.dropped(slot.ty, subject.span)),
                    false => Ok(()),
                }
            }
            Statement::Peek(witness, subject) => {
                let seen = context
                    .variables
                    .get(&subject.variable)
                    .map(|it| (it.ty, it.whole, it.bound_at));
                let slot = Slot { seen, ..Slot::new(self.types.unit(), subject.span) };
                self.put(context, *witness, slot)
            }
            Statement::Restore(subject, witness, parts) => {
                self.restore(context, *subject, *witness, parts)
            }
            Statement::Probe(_) => Ok(()),
        }
    }

    pub(super) fn written_type(
        &mut self,
        context: &Context,
        binding: &Binding<'a>,
    ) -> Result<Option<Ty>> {
        binding.pattern.map_or(Ok(None), |pattern| self.pattern_type(context, pattern))
    }

    pub(super) fn required_type(&mut self, context: &Context, binding: &Binding<'a>) -> Result<Ty> {
        let written = self.written_type(context, binding)?;
        written.ok_or_else(|| {
            self.needs_annotation(&self.describe(binding.variable), binding.span, "name: Type")
        })
    }

    fn assign(
        &mut self,
        context: &mut Context,
        binding: &Binding<'a>,
        value: &Expression<'a>,
    ) -> Result<()> {
        let slot = match (self.written_type(context, binding)?, &value.kind) {
            (None, &Kind::Variable(variable)) => {
                let slot = self.take(context, Subject { variable, span: value.span })?;
                Slot { bound_at: binding.pattern.map_or(slot.bound_at, |_| binding.span), ..slot }
            }
            (written, _) => {
                let old =
                    context.variables.get(&binding.variable).filter(|_| binding.pattern.is_none());
                let was_box = old.is_some_and(|it| matches!(self.types.node(it.ty), Node::Box(_)));
                let found = self.expression(context, value, written)?;
                Slot {
                    replaced_box: was_box.then_some(value.span),
                    ..Slot::new(found, binding.span)
                }
            }
        };
        self.put(context, binding.variable, slot)
    }

    /// Binds a value that arrives with a type. The parts of a pattern are checked as they are bound.
    pub(super) fn bind_received(
        &mut self,
        context: &mut Context,
        binding: &Binding<'a>,
        found: Ty,
    ) -> Result<()> {
        let is_name = binding.pattern.is_some_and(|it| matches!(it.kind, PatternKind::Name(..)));
        let written = match self.types.has_holes(found) {
            true => Some(self.required_type(context, binding)?),
            false if is_name => self.written_type(context, binding)?,
            false => None,
        };
        written.iter().try_for_each(|written| self.fit(found, *written, binding.span))?;
        self.put(context, binding.variable, Slot::new(written.unwrap_or(found), binding.span))
    }

    fn receive(
        &mut self,
        context: &mut Context,
        subject: Subject,
        binders: &[Binder],
        binding: &Binding<'a>,
    ) -> Result<()> {
        let found = self.take(context, subject)?.ty;
        let (first, rest) = match (self.types.next_state(found), self.head(found)) {
            (Some(next), _) => {
                let bound: Vars =
                    binders.iter().map(|it| self.declare(&mut context.types, *it).0).collect();
                let first = self.required_type(context, binding)?;
                let used_as = self.types.make(Node::Pair(bound, first, next));
                self.fit(found, used_as, subject.span).map(|()| (first, next))?
            }
            (_, Node::Pair(bound, first, rest)) => {
                let opened = self.open(context, binders, &bound, subject.span)?;
                [first, rest].map(|it| self.types.substitute_all(it, &bound, &opened)).into()
            }
            (_, Node::Either(none)) if none.is_empty() && binders.is_empty() => (found, found),
            _ => return Err(self.wrong_use(found, "be taken apart as a pair", subject.span)),
        };
        self.put(context, subject.variable, Slot::new(rest, subject.span))?;
        self.bind_received(context, binding, first)
    }

    fn receive_type(
        &mut self,
        context: &mut Context,
        subject: Subject,
        binder: Binder,
    ) -> Result<()> {
        let found = self.take(context, subject)?.ty;
        let rest = match (self.types.next_state(found), self.head(found)) {
            (Some(next), _) => {
                let (bound, _) = self.declare(&mut context.types, binder);
                let used_as = self.types.make(Node::Exists(bound, next));
                self.fit(found, used_as, subject.span).map(|()| next)?
            }
            (_, Node::Exists(bound, body)) => {
                let opened = self.open(context, &[binder], &[bound], subject.span)?;
                self.types.substitute(body, bound, opened[0])
            }
            _ => return Err(self.wrong_use(found, "give a type", subject.span)),
        };
        self.put(context, subject.variable, Slot::new(rest, subject.span))
    }
}
