//! Calls, selections, and generics.

use super::Checker;
use super::context::Context;
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Expression, Kind};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{Binder, Constraint, Name, Primitive, Type};
use crate::types::{Node, Role, Ty, Unsolved, Var, Vars, branch};

impl<'a> Checker<'a> {
    pub(super) fn head(&mut self, of: Ty) -> Node {
        let head = self.types.head(of, None);
        self.types.node(head)
    }

    pub(super) fn apply(
        &mut self,
        context: &mut Context,
        function: &Expression<'a>,
        argument: &Expression<'a>,
        span: Span,
    ) -> Result<Ty> {
        let found = self.infer(context, function)?;
        if let Some(next) = self.types.next_state(found) {
            let takes = self.infer(context, argument)?;
            let used_as = self.types.make(Node::Function(Vars::new(), takes, next));
            return self.fit(found, used_as, span).map(|()| next);
        }
        match self.head(found) {
            Node::Function(bound, takes, gives) => {
                let result = self.argument(context, argument, &bound, takes, gives)?;
                Ok(self.note_float(result, span))
            }
            Node::Either(none) if none.is_empty() => self.infer(context, argument).map(|_| found),
            _ => Err(self.wrong_use(found, "take an argument", argument.span)),
        }
    }

    /// Checks a value against `takes`, infers the `bound` variables from it, and puts them in `rest`.
    pub(super) fn argument(
        &mut self,
        context: &mut Context,
        value: &Expression<'a>,
        bound: &[Var],
        takes: Ty,
        rest: Ty,
    ) -> Result<Ty> {
        let fresh = |it: &Var| {
            self.types.fresh(self.types.variable_name(*it), self.types.constraint(*it), Role::Hole)
        };
        let (holes, unknown): (Vec<_>, Vec<_>) = bound.iter().map(fresh).unzip();
        let takes = self.types.substitute_all(takes, bound, &unknown);
        self.expression(context, value, Some(takes))?;
        let mut solutions = Vec::new();
        for hole in holes {
            let solution =
                self.types.solve(hole).map_err(|why| self.unsolved(hole, why, value.span))?;
            self.admit(solution, hole, value.span)?;
            solutions.push(solution);
        }
        Ok(self.types.substitute_all(rest, bound, &solutions))
    }

    fn unsolved(&self, hole: Var, why: Unsolved, span: Span) -> Error {
        let name = self.text(self.types.variable_name(hole));
        let label = match why {
            Unsolved::Conflict(a, b) => {
                format!("`{name}` is both `{}` and `{}`", self.show(a), self.show(b))
            }
            Unsolved::Escapes(it) => {
                format!("`{}` is known only inside this argument", self.show(it))
            }
        };
        Error::new(span, format!("no type fits the variable `{name}`"))
            .label(label)
            .hint("give the argument a type: `type T in value`")
    }

    /// Requires that a type keeps the promise of the variable that it is put in for.
    fn admit(&mut self, given: Ty, variable: Var, span: Span) -> Result<()> {
        let constraint = self.types.constraint(variable);
        self.has_generic_float |= constraint >= Constraint::Number
            && self.head(given) == Node::Primitive(Primitive::Float);
        self.require(given, constraint, span)
    }

    fn note_float(&mut self, result: Ty, span: Span) -> Ty {
        if self.has_generic_float && self.types.node(result) == Node::Primitive(Primitive::Float) {
            self.findings.generic_floats.insert(span);
        }
        result
    }

    pub(super) fn type_argument(
        &mut self,
        context: &Context,
        written: &Type,
        bound: Var,
        body: Ty,
    ) -> Result<Ty> {
        let given = self.annotation(context, written)?;
        self.admit(given, bound, written.span)?;
        Ok(self.types.substitute(body, bound, given))
    }

    pub(super) fn instantiate(
        &mut self,
        context: &mut Context,
        generic: &Expression<'a>,
        argument: &Type,
        span: Span,
    ) -> Result<Ty> {
        let found = self.infer(context, generic)?;
        let Node::Forall(bound, body) = self.head(found) else {
            return Err(self.wrong_use(found, "take a type", argument.span));
        };
        let result = self.type_argument(context, argument, bound, body)?;
        Ok(self.note_float(result, span))
    }

    pub(super) fn select(
        &mut self,
        context: &mut Context,
        choice: &Expression<'a>,
        name: Name,
    ) -> Result<Ty> {
        let found = self.infer(context, choice)?;
        if let Some(next) = self.types.next_state(found) {
            let used_as = self.types.choice([(name.symbol, next)]);
            return self.fit(found, used_as, name.span).map(|()| next);
        }
        let error = match self.head(found) {
            Node::Choice(branches) => {
                let is_later_assert =
                    name.symbol == Symbol::CHECK && branch(&branches, Symbol::LEAK).is_some();
                match (branch(&branches, name.symbol), branch(&branches, Symbol::ASSERT)) {
                    (Some(result), _) => return Ok(result),
                    (None, Some(result)) if is_later_assert => {
                        self.findings.later_asserts.insert(name.span);
                        return Ok(result);
                    }
                    _ => self.no_branch(found, &branches, name),
                }
            }
            Node::Either(none) if none.is_empty() => return Ok(found),
            _ => self.wrong_use(found, &format!("offer `.{}`", self.text(name.symbol)), name.span),
        };
        if self.text(name.symbol) == "unbox" {
            return Err(error
                .hint("this file seems to be in a dialect from after May 2026; remove `.unbox`"));
        }
        let Kind::Variable(variable) = choice.kind else { return Err(error) };
        Err(match context.variables.get(&variable).and_then(|slot| slot.replaced_box) {
            Some(command) => error.related(command, "this command replaced the box by its result").hint(
                "to take many commands, make it an `iterative box choice` whose branches give `self`",
            ),
            None => error,
        })
    }

    /// Names the variables that a type binds, as a function or a pattern does.
    pub(super) fn open(
        &mut self,
        context: &mut Context,
        binders: &[Binder],
        bound: &[Var],
        span: Span,
    ) -> Result<Vec<Ty>> {
        if binders.len() != bound.len() {
            let names: Vec<_> =
                bound.iter().map(|it| self.text(self.types.variable_name(*it))).collect();
            return Err(Error::new(
                span,
                "the implicit type variables do not match those of the type",
            )
            .label(format!("expected {}, found {}", bound.len(), binders.len()))
            .hint(match names.is_empty() {
                true => "remove the `<...>` before the bracket".to_owned(),
                false => format!("write `<{}>` before the bracket", names.join(", ")),
            }));
        }
        let mut opened = Vec::new();
        for (binder, variable) in binders.iter().zip(bound) {
            if binder.constraint != self.types.constraint(*variable) {
                let name = self.text(binder.name.symbol);
                let wanted = match self.types.constraint(*variable) {
                    Constraint::Any => name.to_owned(),
                    constraint => format!("{name}: {}", constraint.word()),
                };
                return Err(Error::new(
                    binder.name.span,
                    format!("the constraint on `{name}` is not that of the type"),
                )
                .label(format!("expected `{wanted}`"))
                .hint("write the same constraint in both places"));
            }
            opened.push(self.declare(&mut context.types, *binder).1);
        }
        Ok(opened)
    }
}
