//! Checks a process: its statements in order, and then its ending against the [`Goal`].
//!
//! A command takes its subject out of the context and puts back what is left of the protocol.
//! Receiving from a `(A) B` binds an `A`, and leaves the subject as a `B`.

use super::context::{Context, Local, Replacement, State};
use super::{Checker, Goal};
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Binding, End, Expression, Kind, Process, Statement, Subject};
use crate::source::Span;
use crate::syntax::ast::Binder;
use crate::types::{Node, Ty};

impl<'a> Checker<'a> {
    /// Takes the context by value, because every path through a process ends inside it.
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
            End::Return(value) => self.return_value(context, value, goal),
            End::Jump(jump) => self.jump(context, jump, goal),
            End::Link(left, right) => {
                // `a <> b` joins two channels, so their types must be dual.
                let found = self.infer(&mut context, left)?;
                let other = self.types.dual(found);
                if self.types.is_open(found) {
                    let given = self.infer_rest(&mut context, right)?;
                    self.fit(given, other, right.span)?;
                } else {
                    self.expression(&mut context, right, Some(other))?;
                }
                self.stop(&context, goal, left.span.to(right.span))
            }
            End::Break(subject) => {
                let found = self.infer(&mut context, subject)?;
                self.require_end(found, Node::Continuation, "end with `!`", subject.span)?;
                self.stop(&context, goal, subject.span)
            }
            End::Case(case) => self.case(context, case, goal),
            End::Begin(point, subject, body) => self.begin(context, *point, *subject, body, goal),
            End::Poll(poll) => self.poll(context, poll, goal),
            End::Join(join) => self.join(context, join, goal),
            End::Goto(scope, span) => {
                self.arrive(context, *scope, *span);
                Ok(())
            }
            End::Exhausted(span) => self.exhausted(&context, *span),
            End::Unfinished(span) => {
                Err(Error::new(*span, "the process must end here, and does not")
                    .label("the commands run out")
                    .hint("end it with a link (`a <> b`), a break (`a!`), `.loop` or `throw`"))
            }
            End::Todo(_) => {
                self.current.todos += 1;
                Ok(())
            }
        }
    }

    /// An `if` needs no `else` if its matches have left some value with no branch at all.
    fn exhausted(&mut self, context: &Context, span: Span) -> Result<()> {
        match self.first_held(context, |this, _, local| this.is_absurd(local.ty)) {
            Some(_) => Ok(()),
            None => Err(Error::new(span, "the conditions do not cover every case")
                .label("this `if` has no `else`")
                .hint("add an `else` branch; only `is` on each branch of a value spares it")),
        }
    }

    /// Ends a process with a value.
    pub(super) fn return_value(
        &mut self,
        mut context: Context,
        value: &Expression<'a>,
        goal: Goal,
    ) -> Result<()> {
        match (goal, &value.kind) {
            (Goal::Nothing, _) => return Err(self.wrong_loop(value.span)),
            (Goal::Value(wanted), _) => {
                self.expression(&mut context, value, Some(wanted))?;
            }
            // Going back as the last thing adds no result to those of the other branches.
            (_, Kind::Loop(scope, Some(_)) | Kind::Submit(scope, ..))
                if self.current.points.get(scope).is_some_and(|point| point.goal == goal) =>
            {
                self.go_back(&mut context, value)?;
            }
            (Goal::Infer(index), _) => {
                let found = self.infer_rest(&mut context, value)?;
                self.add_result(index, found, value.span)?;
            }
            (Goal::Hole(index), _) => {
                let found = self.infer_operand(&mut context, value)?;
                self.add_result(index, found, value.span)?;
            }
        }
        self.finish(&context, value.span)
    }

    /// Ends a process that has no value.
    pub(super) fn stop(&mut self, context: &Context, goal: Goal, span: Span) -> Result<()> {
        if goal != Goal::Nothing {
            return Err(Error::new(span, "this ends a process that has yet to give its value")
                .label("the expression around it gets no result")
                .hint("to return early, write `chan result { ... }` and link to `result`"));
        }
        self.finish(context, span)
    }

    /// Requires that a channel is at its `!` or its `?`, or lets one of unknown type be so.
    fn require_end(&mut self, found: Ty, end: Node, action: &str, span: Span) -> Result<()> {
        if self.types.is_hole(found) {
            let used_as = self.types.make(end);
            return self.fit(found, used_as, span);
        }
        if self.head(found) == end { Ok(()) } else { Err(self.wrong_use(found, action, span)) }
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
                let local = self.take(context, *subject)?;
                self.require_end(local.ty, Node::Unit, "be taken as `!`", subject.span)?;
                let state = State::FinishedAt(subject.span);
                context.variables.insert(subject.variable, Local { state, ..local });
                Ok(())
            }
            Statement::Discard(subject) => {
                let local = self.take(context, *subject)?;
                if context.has_todo || self.try_drop(subject.variable, &local) {
                    return Ok(());
                }
                Err(self.dropped(local.ty, subject.span))
            }
            // The program never reads a witness, so any type that is not linear will do.
            Statement::Peek(witness, subject) => {
                let unit = self.types.unit();
                self.put(context, *witness, Local::new(unit, subject.span))
            }
            Statement::HideTypes(block) => {
                let is_inside = |variable: &Ty| {
                    self.current.binders.get(variable).is_some_and(|span| block.contains(*span))
                };
                let variables = context.types.iter().map(|(_, variable)| *variable);
                let opened: Vec<Ty> = variables.filter(is_inside).collect();
                self.hide(context, &opened, block.last())
            }
            Statement::Probe(_) => Ok(()),
        }
    }

    pub(super) fn written_type(
        &mut self,
        context: &Context,
        binding: &Binding<'a>,
    ) -> Result<Option<Ty>> {
        match binding.pattern {
            Some(pattern) => self.pattern_type(context, pattern),
            None => Ok(None),
        }
    }

    pub(super) fn required_type(&mut self, context: &Context, binding: &Binding<'a>) -> Result<Ty> {
        self.written_type(context, binding)?.ok_or_else(|| {
            self.needs_annotation(&self.describe(binding.variable), binding.span, "name: Type")
        })
    }

    fn assign(
        &mut self,
        context: &mut Context,
        binding: &Binding<'a>,
        value: &Expression<'a>,
    ) -> Result<()> {
        let local = match (self.written_type(context, binding)?, &value.kind) {
            // A value that only changes its name keeps its history, for messages.
            (None, &Kind::Variable(variable)) => {
                let local = self.take(context, Subject { variable, span: value.span })?;
                match binding.pattern {
                    Some(_) => Local::new(local.ty, binding.span),
                    None => local,
                }
            }
            (written, _) => {
                // `x.name` as a command is lowered to `let x = x.name`. If `x` was a box, it no
                // longer is, which is worth a note in a later error.
                let old =
                    context.variables.get(&binding.variable).map(|old| self.types.node(old.ty));
                let is_command_on_box =
                    binding.pattern.is_none() && matches!(old, Some(Node::Box(..)));
                let replacement = is_command_on_box.then_some(Replacement::BoxResult(value.span));
                let found = self.expression(context, value, written)?;
                Local { replacement, ..Local::new(found, binding.span) }
            }
        };
        self.put(context, binding.variable, local)
    }

    /// Binds a value that arrives with a type. An annotation is checked against that type, but
    /// takes its place only where that is not known yet.
    pub(super) fn bind_received(
        &mut self,
        context: &mut Context,
        binding: &Binding<'a>,
        mut found: Ty,
    ) -> Result<()> {
        if self.types.has_holes(found) {
            let written = self.required_type(context, binding)?;
            self.fit(found, written, binding.span)?;
            found = written;
        } else if let Some(written) = self.written_type(context, binding)? {
            self.fit(found, written, binding.span)?;
        }
        self.put(context, binding.variable, Local::new(found, binding.span))
    }

    fn receive(
        &mut self,
        context: &mut Context,
        subject: Subject,
        binders: &[Binder],
        binding: &Binding<'a>,
    ) -> Result<()> {
        let found = self.take(context, subject)?.ty;
        let (first, rest) = if let Some(next) = self.types.next_state(found) {
            // Only the pattern can say what a channel of unknown type is sent.
            let bound = self.declare_all(&mut context.types, binders);
            let first = self.required_type(context, binding)?;
            let used_as = self.types.make(Node::Pair(bound, first, next));
            self.fit(found, used_as, subject.span)?;
            (first, next)
        } else if let Node::Pair(bound, first, rest) = self.head(found) {
            let opened = self.open(context, binders, &bound, subject.span)?;
            let first = self.types.substitute_all(first, &bound, &opened);
            (first, self.types.substitute_all(rest, &bound, &opened))
        } else {
            return Err(self.wrong_use(found, "be taken apart as a pair", subject.span));
        };
        self.put(context, subject.variable, Local::new(rest, subject.span))?;
        self.bind_received(context, binding, first)
    }

    fn receive_type(
        &mut self,
        context: &mut Context,
        subject: Subject,
        binder: Binder,
    ) -> Result<()> {
        let found = self.take(context, subject)?.ty;
        let rest = if let Some(next) = self.types.next_state(found) {
            let (bound, _) = self.declare(&mut context.types, binder);
            let used_as = self.types.make(Node::Exists(bound, next));
            self.fit(found, used_as, subject.span)?;
            next
        } else if let Node::Exists(bound, body) = self.head(found) {
            let opened = self.open(context, &[binder], &[bound], subject.span)?;
            self.types.substitute(body, bound, opened[0])
        } else {
            return Err(self.wrong_use(found, "give a type", subject.span));
        };
        self.put(context, subject.variable, Local::new(rest, subject.span))
    }
}
