//! Calls, selections, and generics.
//!
//! An explicit generic, `[type a] B`, is instantiated by substituting the written type. An implicit
//! one, `<a>[A] B`, gets a hole for `a`: the argument is checked against `A`, which bounds the
//! hole, and the solution goes into `B`. Later arguments have no say. Either way the type must
//! satisfy the variable's constraint.
//!
//! Inside a generic, and in a pattern that unpacks an existential, [`Checker::open`] replaces the
//! bound variables by fresh rigid ones, of which only the constraint is known.

use super::Checker;
use super::context::Context;
use crate::diagnostic::{Error, Result};
use crate::lower::ir::Expression;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{Binder, Constraint, Name, Type};
use crate::types::{Node, Ty, Unsolved, Var, VarKind, Vars};

impl<'a> Checker<'a> {
    /// The constructor that a value of this type is used as.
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
        // Sending on a channel of unknown type says that its `chan` gives a pair.
        if let Some(next) = self.types.next_state(found) {
            let takes = self.infer(context, argument)?;
            let used_as = self.types.make(Node::Function(Vars::new(), takes, next));
            self.fit(found, used_as, span)?;
            return Ok(next);
        }
        match self.head(found) {
            Node::Function(bound, takes, gives) => {
                self.argument(context, argument, &bound, takes, gives)
            }
            _ => Err(self.wrong_use(found, "take an argument", argument.span)),
        }
    }

    /// Checks a value against `takes`, infers the `bound` variables from it, and puts them in
    /// `rest`.
    pub(super) fn argument(
        &mut self,
        context: &mut Context,
        value: &Expression<'a>,
        bound: &[Var],
        takes: Ty,
        rest: Ty,
    ) -> Result<Ty> {
        // The rest of the type is known around the holes, so it still guides the check: in
        // `box [a] _`, a function's parameter needs no annotation.
        let mut holes = Vec::new();
        let mut unknown = Vec::new();
        for &variable in bound {
            let name = self.types.variable_name(variable);
            let constraint = self.types.constraint(variable);
            let (hole, hole_type) = self.types.fresh(name, constraint, VarKind::Hole);
            holes.push(hole);
            unknown.push(hole_type);
        }
        let takes = self.types.substitute_all(takes, bound, &unknown);
        self.expression(context, value, Some(takes))?;
        let mut solutions = Vec::new();
        for hole in holes {
            let solution = self.solve(hole, value.span)?;
            self.admit(solution, hole, value.span)?;
            solutions.push(solution);
        }
        Ok(self.types.substitute_all(rest, bound, &solutions))
    }

    pub(super) fn solve(&mut self, hole: Var, span: Span) -> Result<Ty> {
        let why = match self.types.solve(hole) {
            Ok(solution) => return Ok(solution),
            Err(why) => why,
        };
        let name = self.text(self.types.variable_name(hole));
        let label = match why {
            Unsolved::Conflict(one, other) => {
                format!("`{name}` is both `{}` and `{}`", self.show(one), self.show(other))
            }
            Unsolved::Escapes(inner) => {
                format!("`{}` is known only inside this argument", self.show(inner))
            }
        };
        Err(Error::new(span, format!("no type fits the variable `{name}`"))
            .label(label)
            .hint("give the argument a type: `type T in value`"))
    }

    /// Requires that a type keeps the promise of the variable that it is put in for.
    fn admit(&mut self, given: Ty, variable: Var, span: Span) -> Result<()> {
        let constraint = self.types.constraint(variable);
        if constraint == Constraint::Drop && self.types.is_linear(given) {
            self.findings.has_linear_drop_argument = true;
        }
        self.require(given, constraint, span)
    }

    /// Puts a written type in for the variable `bound` of `body`.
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
    ) -> Result<Ty> {
        let found = self.infer(context, generic)?;
        match self.head(found) {
            Node::Forall(bound, body) => self.type_argument(context, argument, bound, body),
            _ => Err(self.wrong_use(found, "take a type", argument.span)),
        }
    }

    pub(super) fn select(
        &mut self,
        context: &mut Context,
        choice: &Expression<'a>,
        name: Name,
    ) -> Result<Ty> {
        let found = self.infer(context, choice)?;
        // Selecting on a channel of unknown type says that its `chan` gives an either.
        if let Some(next) = self.types.next_state(found) {
            let used_as = self.types.choice([(name.symbol, next)]);
            self.fit(found, used_as, name.span)?;
            return Ok(next);
        }
        let offered = match self.head(found) {
            Node::Choice(branches) => Some(branches),
            _ => None,
        };
        // A branch of that name comes first, so the later spellings take nothing away.
        if let Some(result) = offered.as_ref().and_then(|all| all.get(name.symbol)) {
            return Ok(result);
        }
        if name.symbol == Symbol::UNBOX
            && let Some((_, content)) = self.types.as_box(found)
        {
            // A box can stand for a box of itself, with no second layer at run time. Starting it
            // would then use up what must stay a box, so it starts only where it is used.
            let may_be_box = !self.types.is_linear(content)
                && (self.types.as_box(content).is_some()
                    || matches!(self.types.node(content), Node::Variable(_)));
            self.findings.unboxings.insert(name.span, !may_be_box);
            return Ok(content);
        }
        let Some(offered) = offered else {
            let action = format!("offer `.{}`", self.text(name.symbol));
            return Err(self.wrong_use(found, &action, name.span));
        };
        // Types are structural, so `Test` is recognised by its branches.
        let is_test = offered.get(Symbol::LEAK).is_some();
        match offered.get(Symbol::ASSERT) {
            Some(result) if is_test && name.symbol == Symbol::CHECK => {
                self.findings.assert_aliases.insert(name.span);
                Ok(result)
            }
            _ => Err(self.no_branch(found, &offered, name)),
        }
    }

    /// Brings the variables that a type binds into scope, as rigid ones under the code's own names.
    pub(super) fn open(
        &mut self,
        context: &mut Context,
        binders: &[Binder],
        bound: &[Var],
        span: Span,
    ) -> Result<Vec<Ty>> {
        if binders.len() != bound.len() {
            return Err(self.wrong_binders(binders.len(), bound, span));
        }
        let mut opened = Vec::new();
        for (binder, variable) in binders.iter().zip(bound) {
            let wanted = self.types.constraint(*variable);
            if binder.constraint != wanted {
                return Err(self.wrong_constraint(binder.name, wanted));
            }
            let (_, own) = self.declare(&mut context.types, *binder);
            self.current.binders.insert(own, binder.name.span);
            opened.push(own);
        }
        Ok(opened)
    }

    fn wrong_binders(&self, count: usize, bound: &[Var], span: Span) -> Error {
        let name = |variable: &Var| self.text(self.types.variable_name(*variable));
        let names: Vec<_> = bound.iter().map(name).collect();
        let hint = if names.is_empty() {
            "remove the `<...>` before the bracket".to_owned()
        } else {
            format!("write `<{}>` before the bracket", names.join(", "))
        };
        Error::new(span, "the implicit type variables do not match those of the type")
            .label(format!("expected {}, found {count}", bound.len()))
            .hint(hint)
    }

    fn wrong_constraint(&self, binder: Name, wanted: Constraint) -> Error {
        let name = self.text(binder.symbol);
        let label = match wanted {
            Constraint::Any => format!("expected `{name}`"),
            _ => format!("expected `{name}: {}`", wanted.word()),
        };
        Error::new(binder.span, format!("the constraint on `{name}` is not that of the type"))
            .label(label)
            .hint("write the same constraint in both places")
    }
}
