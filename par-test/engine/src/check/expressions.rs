//! The entry point for expressions, with literals, templates and operators.
//!
//! [`Checker::expression`] serves both directions. Forms that build a value take the wanted type
//! apart (`constructions`); forms that use one infer it (`calls`). Subtyping then has the last
//! word.

use super::Checker;
use super::context::Context;
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Expression, Kind, Subject};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{Arithmetic, Constraint, Literal, Primitive, Splice};
use crate::types::{Ty, VarKind};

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
        let found = self.by_kind(context, expression, wanted)?;
        let Some(wanted) = wanted else { return Ok(found) };
        // A channel whose type is still being worked out can only be given commands.
        if self.types.is_open(found) {
            return Err(self.untyped_channel(expression.span));
        }
        self.fit(found, wanted, expression.span)?;
        Ok(wanted)
    }

    pub(super) fn infer(
        &mut self,
        context: &mut Context,
        expression: &Expression<'a>,
    ) -> Result<Ty> {
        self.expression(context, expression, None)
    }

    /// Infers the type of the rest of a value whose own type is being inferred: a payload, a
    /// result, the second part of a pair. `par` makes a `chan` there a part of the outer process,
    /// and then has no type for its channel, even if one is written.
    pub(super) fn infer_rest(
        &mut self,
        context: &mut Context,
        rest: &Expression<'a>,
    ) -> Result<Ty> {
        if matches!(rest.kind, Kind::Chan(..)) {
            let keyword = Span { end: rest.span.start + "chan".len() as u32, ..rest.span };
            return Err(Error::new(keyword, "the type of this `chan` cannot be inferred here")
                .label("is the rest of a value that has no type")
                .hint("give the value around it a type, or write `type T in chan ...`"));
        }
        self.infer(context, rest)
    }

    /// Infers the type of an operand. An operator is a generic function, so this is done as for
    /// the argument of one, where a process is allowed more than with no type at all.
    pub(super) fn infer_operand(
        &mut self,
        context: &mut Context,
        operand: &Expression<'a>,
    ) -> Result<Ty> {
        if !matches!(operand.kind, Kind::Block(..) | Kind::Submit(..)) {
            return self.infer(context, operand);
        }
        let (hole, unknown) = self.types.fresh(Symbol::BLANK, Constraint::Any, VarKind::Hole);
        self.expression(context, operand, Some(unknown))?;
        self.solve(hole, operand.span)
    }

    fn by_kind(
        &mut self,
        context: &mut Context,
        expression: &Expression<'a>,
        wanted: Option<Ty>,
    ) -> Result<Ty> {
        let span = expression.span;
        // A hole says nothing of how to build a value. It only collects the type afterwards.
        let known = wanted.filter(|wanted| !self.types.is_hole(*wanted));
        match &expression.kind {
            Kind::Literal(literal) => Ok(self.types.primitive(primitive_of(literal))),
            Kind::Unit => Ok(self.types.unit()),
            Kind::Todo => {
                self.current.todos += 1;
                context.has_todo = true;
                Ok(known.unwrap_or_else(|| self.types.never()))
            }
            Kind::Variable(variable) => {
                Ok(self.take(context, Subject { variable: *variable, span })?.ty)
            }
            Kind::Global(id) => self.of_definitions[*id].ok_or_else(Error::follow_up),
            Kind::List(items) => self.list(context, items, known, span),
            Kind::Template(parts) => self.template(context, parts),
            Kind::Pair(first, rest) => self.pair(context, first, rest, known),
            Kind::Pack(hidden, rest) => self.pack(context, hidden, rest, known, span),
            Kind::Tag(name, payload) => self.tag(context, *name, payload, known),
            Kind::Function(scope, binders, parameter, body) => {
                self.nested(context, *scope, span, |this, inner| {
                    this.function(inner, binders, parameter, body, known, span)
                })
            }
            Kind::Forall(binder, body) => self.forall(context, *binder, body, known, span),
            Kind::Choice(scope, branches, star) => {
                self.nested(context, *scope, span, |this, inner| {
                    this.choice(&inner, branches, *star, known, span)
                })
            }
            Kind::Box(scope, captures, body) => {
                self.nested(context, *scope, span, |this, inner| {
                    this.boxed(inner, *captures, body, known, span)
                })
            }
            Kind::Chan(scope, channel, body) => {
                self.nested(context, *scope, span, |this, inner| {
                    this.chan(inner, channel, body, known)
                })
            }
            Kind::Block(scope, body) => self.nested(context, *scope, span, |this, inner| {
                this.returning(wanted, span, |this, goal| this.process(inner, body, goal))
            }),
            Kind::Iterate(point, body) => self.nested(context, point.scope, span, |this, inner| {
                this.iterate(inner, *point, body, known, span)
            }),
            Kind::Apply(function, argument) => self.apply(context, function, argument, span),
            Kind::Instantiate(generic, argument) => self.instantiate(context, generic, argument),
            Kind::Select(choice, name) => self.select(context, choice, *name),
            Kind::Ascription(written, value) => {
                let ascribed = self.annotation(context, written)?;
                self.expression(context, value, Some(ascribed))
            }
            Kind::Inferred(value) => self.infer(context, value),
            Kind::Arithmetic(operator, left, right) => {
                let is_signed = *operator == Arithmetic::Subtract;
                let constraint = if is_signed { Constraint::Signed } else { Constraint::Number };
                self.operands(context, left, right, constraint)
            }
            Kind::Negation(operand) => {
                let found = self.infer_operand(context, operand)?;
                self.constrained(found, Constraint::Signed, operand.span)
            }
            Kind::Comparison(_, _, left, right) => {
                self.operands(context, left, right, Constraint::Data)?;
                Ok(self.types.boolean())
            }
            Kind::Verdict(..) => Ok(self.types.boolean()),
            Kind::Loop(scope, None) => self.next_step(context, *scope, known, span),
            Kind::Loop(..) | Kind::Submit(..) => {
                let scope = self.go_back(context, expression)?;
                self.loop_result(scope, expression, wanted)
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
            if *splice == Splice::Data {
                let found = self.infer_operand(context, part)?;
                self.require(found, Constraint::Data, part.span)?;
            } else {
                let found = self.by_kind(context, part, Some(string))?;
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
        let first = self.infer_operand(context, left)?;
        let second = self.infer_operand(context, right)?;
        let joined = self.types.join(first, second);
        if let Some(joined) = joined {
            let widened = self.types.widen_for(joined, constraint);
            if self.types.satisfies(widened, constraint) {
                return Ok(widened);
            }
        }
        // Only the common type counts. Once that is wrong, blame the side that is wrong by itself.
        self.constrained(first, constraint, left.span)?;
        self.constrained(second, constraint, right.span)?;
        Err(self
            .no_common_type("the two sides", first, second, right.span)
            .related(left.span, format!("this is `{}`", self.show(first))))
    }

    fn constrained(&mut self, found: Ty, constraint: Constraint, span: Span) -> Result<Ty> {
        let widened = self.types.widen_for(found, constraint);
        self.require(widened, constraint, span)?;
        Ok(widened)
    }

    pub(super) fn require(&mut self, found: Ty, constraint: Constraint, span: Span) -> Result<()> {
        if self.types.satisfies(found, constraint) {
            return Ok(());
        }
        Err(self.unsatisfied(found, constraint, span))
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
