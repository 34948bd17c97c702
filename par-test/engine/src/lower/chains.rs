//! Chains, such as `list.begin.case { ... }` or `x->F(y).try`: a value and the steps taken on it.
//!
//! Sends, selections, pipes and `.loop` stay expressions. Any other step needs the value in a
//! variable, and becomes a command on that. Where the whole chain is a command on a variable, that
//! variable (`command_variable`) gets what is left at the end.

use super::ir::{Case, End, Expression, Kind, Origin, Point, Subject, Variable};
use super::probes::ProbeKind;
use super::{Builder, Lowerer, Target};
use crate::diagnostic::{Error, Result};
use crate::syntax::ast::{self, Argument, Cases, ExpressionKind, Item, Pattern, Step, StepKind};

/// Lowers the body of a branch, which is an expression or a block.
pub(super) type LowerBody<'a, 'p, 'f, Body> =
    &'f dyn Fn(&mut Lowerer<'a, 'p>, &mut Builder<'a>, &'a Body) -> Result<End<'a>>;

impl Step {
    /// Whether it makes a value from a value, with no waiting.
    pub(super) fn is_plain(&self) -> bool {
        use StepKind::{Loop, Pipe, Select, Send};
        matches!(self.kind, Send(_) | Select(_) | Pipe(_) | Loop(_))
    }
}

impl<'a, 'p> Lowerer<'a, 'p> {
    /// The value that a chain starts with. It is typed before any step is looked at, so even the
    /// function that it is piped to says nothing of its type.
    pub(super) fn head(&mut self, source: &'a ast::Expression) -> Result<Expression<'a>> {
        let value = self.value(source)?;
        Ok(match source.kind {
            ExpressionKind::Group(_) => {
                Expression { span: value.span, kind: Kind::Inferred(value.into()) }
            }
            _ => value,
        })
    }

    pub(super) fn plain_step(
        &mut self,
        value: Expression<'a>,
        step: &'a Step,
    ) -> Result<Expression<'a>> {
        self.cover(step.span);
        let span = value.span.to(step.span);
        let value = Box::new(value);
        let kind = match &step.kind {
            StepKind::Send(Argument::Value(argument)) => {
                Kind::Apply(value, Box::new(self.value(argument)?))
            }
            StepKind::Send(Argument::Type(argument)) => Kind::Instantiate(value, argument),
            StepKind::Select(name) => Kind::Select(value, *name),
            StepKind::Pipe(function) => Kind::Apply(Box::new(self.value(function)?), value),
            StepKind::Loop(label) => {
                Kind::Loop(self.begin_for(*label, step.span, true)?, Some(value))
            }
            _ => return Err(Error::new(step.span, "this step is only for commands")),
        };
        Ok(Expression { span, kind })
    }

    /// Adds the commands that the steps need, and gives the value after the last.
    pub(super) fn steps(
        &mut self,
        into: &mut Builder<'a>,
        mut value: Expression<'a>,
        steps: &'a [Step],
        command_variable: Option<Variable>,
    ) -> Result<Expression<'a>> {
        for step in steps {
            if step.is_plain() {
                value = self.plain_step(value, step)?;
                continue;
            }
            let span = value.span.to(step.span);
            let mut subject = self.hold(into, value).at(step.span);
            match &step.kind {
                StepKind::Begin(begin) => {
                    let point = Point { scope: self.scope(), is_unfounded: begin.is_unfounded };
                    let target = Target::Begin { scope: point.scope, has_subject: true };
                    self.targets.push((begin.label, target));
                    self.nest(into, span, move |rest| End::Begin(point, subject, Box::new(rest)))?;
                    self.enter(into, ProbeKind::Other);
                }
                StepKind::Try(label) => self.unwrap_result(into, subject, *label)?,
                StepKind::Default(_) if command_variable.is_some() => {
                    return Err(Error::new(
                        step.span,
                        "`.default` cannot be a command on a variable",
                    )
                    .label("`par` would lose the default value")
                    .hint("use it as an expression: `let name = name.default(...)`"));
                }
                StepKind::Default(fallback) => self.unwrap_option(into, subject, fallback)?,
                StepKind::Receive(item) => {
                    let is_taken = |variable: &Variable| match item {
                        Item::Value(_, pattern) => pattern.binds(*variable),
                        Item::Type(_) => false,
                    };
                    subject = into
                        .rename(subject, command_variable.filter(|variable| !is_taken(variable)));
                    self.receive(into, subject, item)?;
                }
                _ => {}
            }
            value = subject.at(span).value();
        }
        Ok(value)
    }

    /// `.case`. In a command, `command_variable` becomes what a branch's pattern leaves.
    pub(super) fn cases<Body>(
        &mut self,
        subject: Subject,
        command_variable: Option<Variable>,
        cases: &'a Cases<Body>,
        lower_body: LowerBody<'a, 'p, '_, Body>,
    ) -> Result<End<'a>> {
        self.deepen(1, cases.span)?;
        let mut branch = |span, pattern: &'a Pattern, body| {
            self.path(|this, into| {
                this.enter(into, ProbeKind::Branch(cases.span));
                this.cover(span);
                let subject = into
                    .rename(subject, command_variable.filter(|variable| !pattern.binds(*variable)));
                this.take_apart(into, subject, pattern, command_variable)?;
                lower_body(this, into, body)
            })
        };
        let mut branches = Vec::new();
        for (name, pattern, body) in &cases.branches {
            branches.push((*name, branch(name.span, pattern, body)?));
        }
        let otherwise = match &cases.otherwise {
            Some((pattern, body)) => Some(branch(pattern.span, pattern, body)?),
            None => None,
        };
        let subject = subject.at(cases.span);
        let case = Case { origin: Origin::Case, subject, branches, star: cases.star, otherwise };
        Ok(End::Case(Box::new(case)))
    }
}
