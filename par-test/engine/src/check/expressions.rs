//! Expressions. A type that is wanted is pushed inwards; without one, the type is inferred.

use super::Checker;
use super::context::Context;
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Expression, Kind, Subject};
use crate::source::Span;
use crate::syntax::ast::{Arithmetic, Constraint, Literal, Primitive, Splice};
use crate::types::Ty;

impl<'a> Checker<'a> {
    /// Gives `wanted` if there is one, and the inferred type otherwise.
    pub(super) fn expression(
        &mut self,
        context: &mut Context,
        expression: &Expression<'a>,
        wanted: Option<Ty>,
    ) -> Result<Ty> {
        self.types.spend(1);
        if self.types.is_exhausted() {
            return Err(Error::follow_up());
        }
        let known = wanted.filter(|it| !self.types.is_hole(*it));
        let found = self.by_kind(context, expression, known)?;
        let Some(wanted) = wanted else { return Ok(found) };
        self.fit(found, wanted, expression.span).map(|()| wanted)
    }

    pub(super) fn infer(
        &mut self,
        context: &mut Context,
        expression: &Expression<'a>,
    ) -> Result<Ty> {
        self.expression(context, expression, None)
    }

    fn by_kind(
        &mut self,
        context: &mut Context,
        expression: &Expression<'a>,
        wanted: Option<Ty>,
    ) -> Result<Ty> {
        let span = expression.span;
        match &expression.kind {
            Kind::Literal(literal) => Ok(self.types.primitive(primitive_of(literal))),
            Kind::Unit => Ok(self.types.unit()),
            Kind::Variable(variable) => {
                let slot = self.take(context, Subject { variable: *variable, span })?;
                let is_exact = wanted.is_some_and(|it| !self.types.has_holes(it));
                Ok(if is_exact { slot.ty } else { slot.whole_type() })
            }
            Kind::Global(id) => self.of_definitions[*id].ok_or_else(Error::follow_up),
            Kind::List(items) => self.list(context, items, wanted, span),
            Kind::Template(parts) => self.template(context, parts),
            Kind::Pair(first, rest) => self.pair(context, first, rest, wanted),
            Kind::Pack(hidden, rest) => self.pack(context, hidden, rest, wanted, span),
            Kind::Tag(name, payload) => self.tag(context, *name, payload, wanted),
            Kind::Function(scope, binders, parameter, body) => {
                let inner = self.capture(context, *scope, span);
                self.function(inner, binders, parameter, body, wanted, span)
            }
            Kind::Forall(binder, body) => self.forall(context, *binder, body, wanted, span),
            Kind::Choice(scope, branches) => {
                let inner = self.capture(context, *scope, span);
                self.choice(&inner, branches, wanted, span)
            }
            Kind::Box(scope, body) => {
                let inner = self.capture(context, *scope, span);
                self.boxed(inner, body, wanted, span)
            }
            Kind::Chan(scope, channel, body) => {
                let inner = self.capture(context, *scope, span);
                self.chan(inner, channel, body, wanted)
            }
            Kind::Block(scope, body) => {
                let inner = self.capture(context, *scope, span);
                self.returning(wanted, span, |this, goal| this.process(inner, body, goal))
            }
            Kind::Iterate(point, body) => {
                let inner = self.capture(context, point.scope, span);
                self.iterate(inner, *point, body, wanted, span)
            }
            Kind::Apply(function, argument) => self.apply(context, function, argument, span),
            Kind::Instantiate(generic, argument) => {
                self.instantiate(context, generic, argument, span)
            }
            Kind::Select(choice, name) => self.select(context, choice, *name),
            Kind::Ascription(written, value) => {
                let ascribed = self.annotation(context, written)?;
                self.expression(context, value, Some(ascribed))
            }
            Kind::Arithmetic(operator, left, right) => {
                let is_signed = *operator == Arithmetic::Subtract;
                let constraint = if is_signed { Constraint::Signed } else { Constraint::Number };
                self.operands(context, left, right, constraint)
            }
            Kind::Negation(operand) => {
                let found = self.infer(context, operand)?;
                self.constrained(found, Constraint::Signed, operand.span)
            }
            Kind::Comparison(_, _, left, right) => {
                self.operands(context, left, right, Constraint::Data)?;
                Ok(self.types.boolean())
            }
            Kind::Verdict(..) => Ok(self.types.boolean()),
            Kind::Loop(scope, None) => self.next_step(context, *scope, wanted, span),
            Kind::Loop(..) | Kind::Submit(..) => {
                let scope = self.go_back(context, expression)?;
                self.loop_result(scope, span)
            }
        }
    }

    fn template(
        &mut self,
        context: &mut Context,
        parts: &[(Splice, Expression<'a>)],
    ) -> Result<Ty> {
        let string = self.types.primitive(Primitive::String);
        for (splice, part) in parts {
            let found = self.infer(context, part)?;
            if *splice == Splice::Data {
                self.constrained(found, Constraint::Data, part.span)?;
            } else {
                let hint = "`${...}` takes a String; `#{...}` shows any data";
                self.fit(found, string, part.span).map_err(|error| error.hint(hint))?;
            }
        }
        Ok(string)
    }

    /// The type that both sides of an operator are taken as.
    fn operands(
        &mut self,
        context: &mut Context,
        left: &Expression<'a>,
        right: &Expression<'a>,
        constraint: Constraint,
    ) -> Result<Ty> {
        let first = self.infer(context, left)?;
        let first = self.constrained(first, constraint, left.span)?;
        let second = self.infer(context, right)?;
        let second = self.constrained(second, constraint, right.span)?;
        self.types.join(first, second).ok_or_else(|| {
            self.no_common_type("the two sides", first, second, right.span)
                .related(left.span, format!("this is `{}`", self.show(first)))
        })
    }

    pub(super) fn constrained(
        &mut self,
        found: Ty,
        constraint: Constraint,
        span: Span,
    ) -> Result<Ty> {
        let is_never = found == self.types.never();
        let widened = if is_never { found } else { self.types.widen_for(found, constraint) };
        self.require(widened, constraint, span).map(|()| widened)
    }

    pub(super) fn require(&mut self, found: Ty, constraint: Constraint, span: Span) -> Result<()> {
        match self.types.satisfies(found, constraint) {
            true => Ok(()),
            false => Err(self.unsatisfied(found, constraint, span)),
        }
    }
}

fn primitive_of(literal: &Literal) -> Primitive {
    match literal {
        Literal::Integer(number) if number.sign() == num_bigint::Sign::Minus => Primitive::Int,
        Literal::Integer(_) => Primitive::Nat,
        Literal::Float(_) => Primitive::Float,
        Literal::String(text) if text.chars().take(2).count() == 1 => Primitive::Char,
        Literal::String(_) => Primitive::String,
        Literal::Bytes(bytes) if bytes.len() == 1 => Primitive::Byte,
        Literal::Bytes(_) => Primitive::Bytes,
    }
}
