//! Conditions, as jumps. A name that `is` binds is in scope wherever all paths bound it.

use super::chains::LowerBody;
use super::ir::{
    Case, End, Expression, Join, Kind, Origin, Process, Scope, Statement, Subject, Variable,
    Written,
};
use super::probes::Role;
use super::{Builder, Lowerer};
use crate::diagnostic::Result;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{self, ExpressionKind as Syntax, If, Name, Pattern, Relation};

/// Where a condition goes.
#[derive(Clone, Copy)]
struct Exits {
    yes: Scope,
    no: Scope,
    /// Is given the value that decided it.
    witness: Option<Variable>,
}

pub(super) fn variable_of(source: &ast::Expression) -> Option<Variable> {
    if let Syntax::Variable(symbol) = source.kind { Some(symbol.into()) } else { None }
}

impl<'a, 'p> Lowerer<'a, 'p> {
    /// `if`
    pub(super) fn branch<Body>(
        &mut self,
        into: &mut Builder<'a>,
        form: &'a If<Body>,
        lower_body: LowerBody<'a, 'p, '_, Body>,
    ) -> Result<End<'a>> {
        for (condition, body) in &form.branches {
            let exits = Exits { yes: self.scope(), no: self.scope(), witness: None };
            let entry = self.path(|this, into| {
                let test = this.path(|this, into| this.condition(into, condition, exits))?;
                this.join(into, exits.yes, test, condition.span)?;
                this.enter(into, Role::Branch(form.span));
                lower_body(this, into, body)
            })?;
            self.join(into, exits.no, entry, condition.span)?;
            self.enter(into, Role::Other);
        }
        let Some(body) = &form.otherwise else { return Ok(End::Exhausted(form.span)) };
        self.enter(into, Role::Branch(form.span));
        lower_body(self, into, body)
    }

    /// Runs `entry`, and makes what is added from here on the code of `scope`.
    fn join(
        &mut self,
        into: &mut Builder<'a>,
        scope: Scope,
        entry: Process<'a>,
        span: Span,
    ) -> Result<()> {
        self.nest(into, span, move |rest| {
            End::Join(Box::new(Join { scope, entry, rest, written: Written::No }))
        })
    }

    /// A condition as a value.
    pub(super) fn verdict(
        &mut self,
        into: &mut Builder<'a>,
        source: &'a ast::Expression,
    ) -> Result<End<'a>> {
        let (span, witness) = (source.span, self.fresh(Symbol::BLANK));
        let exits = Exits { yes: self.scope(), no: self.scope(), witness: Some(witness) };
        let result = |holds| End::Return(Expression { span, kind: Kind::Verdict(holds, witness) });
        let entry = self.path(|this, into| {
            let test = this.path(|this, into| this.condition(into, source, exits))?;
            this.join(into, exits.yes, test, span)?;
            Ok(result(true))
        })?;
        self.join(into, exits.no, entry, span)?;
        Ok(result(false))
    }

    fn condition(
        &mut self,
        into: &mut Builder<'a>,
        source: &'a ast::Expression,
        mut exits: Exits,
    ) -> Result<End<'a>> {
        self.deepen(1, source.span)?;
        match &source.kind {
            Syntax::Not(inner) => {
                self.condition(into, inner, Exits { yes: exits.no, no: exits.yes, ..exits })
            }
            Syntax::And(parts) | Syntax::Or(parts) => {
                for part in &parts[..parts.len() - 1] {
                    let next = self.scope();
                    let early = match source.kind {
                        Syntax::And(_) => Exits { yes: next, ..exits },
                        _ => Exits { no: next, ..exits },
                    };
                    match (&source.kind, &part.kind) {
                        (Syntax::And(_), _) => exits.no = self.undoing(into, part, exits.no)?,
                        (_, Syntax::Not(inner)) => {
                            exits.yes = self.undoing(into, inner, exits.yes)?
                        }
                        _ => {}
                    }
                    let entry = self.path(|this, into| this.condition(into, part, early))?;
                    self.join(into, next, entry, part.span)?;
                    self.enter(into, Role::Other);
                }
                self.condition(into, &parts[parts.len() - 1], exits)
            }
            Syntax::Is(value, name, pattern) => {
                let held = self.value(value)?;
                let subject = self.hold(into, held).at(source.span);
                self.test(into, subject, Some((*name, pattern)), variable_of(value), exits)
            }
            Syntax::Comparison(first, rest) => self.comparisons(into, first, rest, exits),
            _ => {
                let held = self.value(source)?;
                let subject = self.hold(into, held);
                self.test(into, subject, None, variable_of(source), exits)
            }
        }
    }

    /// If `part` matches a variable, a way to `exit` that first makes the variable whole again.
    fn undoing(
        &mut self,
        into: &mut Builder<'a>,
        part: &ast::Expression,
        exit: Scope,
    ) -> Result<Scope> {
        let Syntax::Is(value, _, pattern) = &part.kind else { return Ok(exit) };
        let Some(variable) = variable_of(value) else { return Ok(exit) };
        let (subject, witness) = (Subject { variable, span: part.span }, self.fresh(Symbol::BLANK));
        let (scope, mut parts) = (self.scope(), Vec::new());
        pattern.names(&mut parts);
        into.push(Statement::Peek(witness, subject));
        let statements = vec![Statement::Restore(subject, witness, parts)];
        let rest = Process { statements, end: self.goto(exit, part.span) };
        self.nest(into, part.span, move |entry| {
            End::Join(Box::new(Join { scope, entry, rest, written: Written::No }))
        })?;
        Ok(scope)
    }

    fn comparisons(
        &mut self,
        into: &mut Builder<'a>,
        first: &'a ast::Expression,
        rest: &'a [(Relation, ast::Expression)],
        exits: Exits,
    ) -> Result<End<'a>> {
        let compare = |this: &mut Self,
                       into: &mut _,
                       relation,
                       left: Expression<'a>,
                       right: Expression<'a>,
                       exits: Exits| {
            let span = left.span.to(right.span);
            let kind =
                Kind::Comparison(relation, exits.witness.is_some(), left.into(), right.into());
            let subject = this.hold(into, Expression { span, kind });
            this.test(into, subject, None, None, exits)
        };
        let mut left = self.value(first)?;
        for (relation, middle) in &rest[..rest.len() - 1] {
            let (held, yes) = (self.value(middle)?, self.scope());
            let middle = self.hold(into, held);
            let entry = self.path(|this, into| {
                compare(this, into, *relation, left, middle.value(), Exits { yes, ..exits })
            })?;
            self.join(into, yes, entry, middle.span)?;
            left = middle.value();
        }
        let (relation, last) = &rest[rest.len() - 1];
        let right = self.value(last)?;
        compare(self, into, *relation, left, right, exits)
    }

    /// Without a branch to look for, the subject is a boolean.
    fn test(
        &mut self,
        into: &mut Builder<'a>,
        subject: Subject,
        wanted: Option<(Name, &'a Pattern)>,
        heir: Option<Variable>,
        exits: Exits,
    ) -> Result<End<'a>> {
        let span = subject.span;
        if let Some(witness) = exits.witness {
            into.push(Statement::Peek(witness, subject));
        }
        let matched = self.path(|this, into| {
            wanted.iter().try_for_each(|(_, it)| this.take_apart(into, subject, it, None))?;
            Ok(this.goto(exits.yes, span))
        })?;
        let otherwise = Some(self.path(|this, into| {
            into.leave(subject, heir);
            Ok(this.goto(exits.no, span))
        })?);
        let (origin, name) = match wanted {
            Some((name, _)) => (Origin::Is, name),
            None => (Origin::Condition, Name { symbol: Symbol::TRUE, span }),
        };
        Ok(End::Case(Box::new(Case {
            origin,
            subject,
            branches: vec![(name, matched)],
            otherwise,
        })))
    }
}
