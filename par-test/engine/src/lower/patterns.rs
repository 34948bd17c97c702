//! Patterns, as the commands that take a value apart.
//!
//! `let (a, b)! = v` holds `v` in a temporary, receives `a` and `b` from that, and uses up the `!`.

use super::ir::{
    Binding, Case, End, Expression, Join, Kind, Origin, RestOrigin, Statement, Subject, Variable,
};
use super::probes::ProbeKind;
use super::{Builder, Lowerer};
use crate::diagnostic::Result;
use crate::symbol::Symbol;
use crate::syntax::ast::{self, Item, Label, Name, Pattern, PatternKind};

impl<'a> Lowerer<'a, '_> {
    /// The variable that first holds what a pattern is given.
    pub(super) fn binding(&mut self, pattern: &'a Pattern) -> Binding<'a> {
        let (variable, span) = match &pattern.kind {
            PatternKind::Name(name, _) => (name.symbol.into(), name.span),
            _ => (self.fresh(Symbol::BLANK), pattern.span),
        };
        Binding { variable, span, pattern: Some(pattern) }
    }

    /// Does what is left to do for a pattern once its [`binding`](Self::binding) has the value.
    pub(super) fn unpack(
        &mut self,
        into: &mut Builder<'a>,
        binding: Binding<'a>,
        pattern: &'a Pattern,
    ) -> Result<()> {
        if matches!(pattern.kind, PatternKind::Name(..)) {
            return Ok(());
        }
        self.take_apart(
            into,
            Subject { variable: binding.variable, span: binding.span },
            pattern,
            None,
        )
    }

    pub(super) fn bind(
        &mut self,
        into: &mut Builder<'a>,
        pattern: &'a Pattern,
        value: Expression<'a>,
    ) -> Result<()> {
        let binding = self.binding(pattern);
        into.push(Statement::Let(binding, value));
        self.unpack(into, binding, pattern)
    }

    pub(super) fn take_apart(
        &mut self,
        into: &mut Builder<'a>,
        subject: Subject,
        pattern: &'a Pattern,
        command_variable: Option<Variable>,
    ) -> Result<()> {
        let subject = subject.at(pattern.span);
        let rest = match &pattern.kind {
            PatternKind::Name(..) => return self.bind(into, pattern, subject.value()),
            PatternKind::Unit => {
                into.push(Statement::Continue(subject));
                return Ok(());
            }
            PatternKind::Subject => {
                into.leave(subject, command_variable);
                return Ok(());
            }
            PatternKind::Pair(items, rest) => {
                for item in items {
                    self.receive(into, subject, item)?;
                }
                rest
            }
            PatternKind::Try(label, rest) => {
                self.unwrap_result(into, subject, *label)?;
                rest
            }
            PatternKind::Default(fallback, rest) => {
                self.unwrap_option(into, subject, fallback)?;
                rest
            }
        };
        self.take_apart(into, subject, rest, command_variable)
    }

    pub(super) fn receive(
        &mut self,
        into: &mut Builder<'a>,
        subject: Subject,
        item: &'a Item<Pattern>,
    ) -> Result<()> {
        match item {
            Item::Type(binder) => {
                self.opened_types += 1;
                into.push(Statement::ReceiveType(subject, *binder));
            }
            Item::Value(binders, pattern) => {
                self.opened_types += binders.len();
                let binding = self.binding(pattern);
                into.push(Statement::Receive(subject, binders, binding));
                self.unpack(into, binding, pattern)?;
            }
        }
        Ok(())
    }

    /// `try`: throws the payload of an `.err`, and goes on with that of an `.ok`.
    pub(super) fn unwrap_result(
        &mut self,
        into: &mut Builder<'a>,
        subject: Subject,
        label: Label,
    ) -> Result<()> {
        let span = subject.span;
        let failure = self.path(|this, into| {
            this.enter(into, ProbeKind::Branch(span));
            this.throw(into, "try", label, span, subject.value())
        })?;
        self.nest(into, span, move |rest| {
            let name = |symbol| Name { symbol, span };
            let branches = vec![(name(Symbol::OK), rest), (name(Symbol::ERR), failure)];
            let case = Case { origin: Origin::Try, subject, branches, star: None, otherwise: None };
            End::Case(Box::new(case))
        })?;
        self.enter(into, ProbeKind::Branch(span));
        Ok(())
    }

    /// `default`: goes on with the payload of a `.some`, or with the fallback for a `.none`.
    pub(super) fn unwrap_option(
        &mut self,
        into: &mut Builder<'a>,
        subject: Subject,
        fallback: &'a ast::Expression,
    ) -> Result<()> {
        let scope = self.scope();
        let span = subject.span;
        let present = self.path(|this, into| {
            this.enter(into, ProbeKind::Branch(span));
            Ok(this.goto(scope, span))
        })?;
        let absent = self.path(|this, into| {
            this.enter(into, ProbeKind::Branch(span));
            into.assign(subject.variable, this.value(fallback)?);
            Ok(this.goto(scope, fallback.span))
        })?;
        let name = |symbol| Name { symbol, span };
        let branches = vec![(name(Symbol::SOME), present), (name(Symbol::NONE), absent)];
        let case = Case { origin: Origin::Default, subject, branches, star: None, otherwise: None };
        let entry = Builder::default().finish(End::Case(Box::new(case)));
        self.nest(into, span, move |rest| {
            End::Join(Box::new(Join { scope, entry, rest, origin: RestOrigin::Generated }))
        })
    }
}

impl Pattern {
    pub(super) fn binds(&self, variable: Variable) -> bool {
        match &self.kind {
            PatternKind::Name(name, _) => variable == name.symbol.into(),
            PatternKind::Pair(items, rest) => {
                let binds = |item: &Item<Self>| matches!(item, Item::Value(_, part) if part.binds(variable));
                items.iter().any(binds) || rest.binds(variable)
            }
            PatternKind::Try(_, rest) | PatternKind::Default(_, rest) => rest.binds(variable),
            PatternKind::Unit | PatternKind::Subject => false,
        }
    }

    /// The expression that puts together again what it took apart, if there is one.
    pub(super) fn rebuilt<'a>(&self) -> Option<Expression<'a>> {
        let span = self.span;
        let kind = match &self.kind {
            PatternKind::Name(name, _) => Kind::Variable(name.symbol.into()),
            PatternKind::Unit => Kind::Unit,
            PatternKind::Pair(items, rest) => {
                let mut value = rest.rebuilt()?;
                for item in items.iter().rev() {
                    let Item::Value(_, part) = item else { return None };
                    value =
                        Expression { span, kind: Kind::Pair(part.rebuilt()?.into(), value.into()) };
                }
                value.kind
            }
            PatternKind::Try(..) | PatternKind::Default(..) | PatternKind::Subject => return None,
        };
        Some(Expression { span, kind })
    }
}

impl Builder<'_> {
    /// Moves a subject into `command_variable`, where a `catch` finds it if a pattern on the way
    /// throws.
    pub(super) fn rename(
        &mut self,
        subject: Subject,
        command_variable: Option<Variable>,
    ) -> Subject {
        let Some(variable) = command_variable else { return subject };
        self.assign(variable, subject.value());
        Subject { variable, ..subject }
    }

    /// Gives what is left of a subject back to the variable that it came from, if there is one.
    pub(super) fn leave(&mut self, subject: Subject, command_variable: Option<Variable>) {
        match command_variable {
            Some(variable) if variable == subject.variable => {}
            Some(variable) => self.assign(variable, subject.value()),
            None => self.push(Statement::Discard(subject)),
        }
    }
}
