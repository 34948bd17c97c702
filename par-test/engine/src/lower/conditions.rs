//! Conditions, as short-circuit jumps to a `yes` and a `no` join point.
//!
//! An `is` on a variable acts on the variable itself, as a `.case` command does. Where it holds,
//! the variable is the payload, and where it fails, the variable has lost that branch.
//!
//! A name that `is` binds is in scope wherever all paths bound it. That needs no rule here: it is
//! what the checker does at any join.

use super::chains::LowerBody;
use super::ir::{
    Case, End, Expression, Join, Kind, Origin, Process, RestOrigin, Scope, Statement, Subject,
    Variable,
};
use super::probes::ProbeKind;
use super::{Builder, Lowerer};
use crate::diagnostic::Result;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{
    self, ExpressionKind as Syntax, If, Name, Pattern, PatternKind, Relation,
};

/// Where a condition goes.
#[derive(Clone, Copy)]
struct Exits {
    yes: Scope,
    no: Scope,
    /// If the condition is used as a value, the variable that is given what decided it.
    witness: Option<Variable>,
}

pub(super) fn variable_of(source: &ast::Expression) -> Option<Variable> {
    if let Syntax::Variable(symbol) = source.kind { Some(symbol.into()) } else { None }
}

/// For an `is` on a variable: the variable, and the value that it had, made of what was bound.
fn undoing<'a>(condition: &ast::Expression) -> Option<(Variable, Expression<'a>)> {
    let Syntax::Is(value, name, pattern) = &condition.kind else { return None };
    let kind = Kind::Tag(*name, Box::new(pattern.rebuilt()?));
    Some((variable_of(value)?, Expression { span: condition.span, kind }))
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
                this.enter(into, ProbeKind::Branch(form.span));
                lower_body(this, into, body)
            })?;
            self.join(into, exits.no, entry, condition.span)?;
            self.enter(into, ProbeKind::Other);
        }
        let Some(body) = &form.otherwise else { return Ok(End::Exhausted(form.span)) };
        self.enter(into, ProbeKind::Branch(form.span));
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
            End::Join(Box::new(Join { scope, entry, rest, origin: RestOrigin::Generated }))
        })
    }

    /// A condition as a value.
    pub(super) fn verdict(
        &mut self,
        into: &mut Builder<'a>,
        source: &'a ast::Expression,
    ) -> Result<End<'a>> {
        let span = source.span;
        let witness = self.fresh(Symbol::BLANK);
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
        exits: Exits,
    ) -> Result<End<'a>> {
        self.deepen(1, source.span)?;
        match &source.kind {
            Syntax::Not(inner) => {
                self.condition(into, inner, Exits { yes: exits.no, no: exits.yes, ..exits })
            }
            Syntax::And(parts) => self.all_of(into, parts, exits),
            Syntax::Or(parts) => self.any_of(into, parts, exits),
            Syntax::Is(value, name, pattern) => {
                let subject = match variable_of(value) {
                    Some(variable) => Subject { variable, span: source.span },
                    None => {
                        let held = self.value(value)?;
                        self.hold(into, held).at(source.span)
                    }
                };
                self.test(into, subject, Some((*name, pattern)), exits)
            }
            Syntax::Comparison(first, rest) => self.comparisons(into, first, rest, exits),
            _ => {
                let held = self.value(source)?;
                let subject = self.hold(into, held);
                self.test(into, subject, None, exits)
            }
        }
    }

    /// `a and b`: each part but the last goes on to the next if it holds.
    fn all_of(
        &mut self,
        into: &mut Builder<'a>,
        parts: &'a [ast::Expression],
        exits: Exits,
    ) -> Result<End<'a>> {
        let last = parts.len() - 1;
        for (index, part) in parts[..last].iter().enumerate() {
            let yes = self.scope();
            let entry = self.path(|this, into| {
                let no = this.after_undoing(into, &parts[..index], exits.no)?;
                this.condition(into, part, Exits { yes, no, ..exits })
            })?;
            self.join(into, yes, entry, part.span)?;
            self.enter(into, ProbeKind::Other);
        }
        let no = self.after_undoing(into, &parts[..last], exits.no)?;
        self.condition(into, &parts[last], Exits { no, ..exits })
    }

    /// `a or b`: each part but the last goes on to the next if it fails.
    fn any_of(
        &mut self,
        into: &mut Builder<'a>,
        parts: &'a [ast::Expression],
        exits: Exits,
    ) -> Result<End<'a>> {
        let last = parts.len() - 1;
        for part in &parts[..last] {
            let no = self.scope();
            let entry =
                self.path(|this, into| this.condition(into, part, Exits { no, ..exits }))?;
            self.join(into, no, entry, part.span)?;
            self.enter(into, ProbeKind::Other);
        }
        self.condition(into, &parts[last], exits)
    }

    /// A way to `exit` that first makes whole again each variable that the `held` parts of an
    /// `and` took apart, so that the next branch can match it anew.
    fn after_undoing(
        &mut self,
        into: &mut Builder<'a>,
        held: &'a [ast::Expression],
        exit: Scope,
    ) -> Result<Scope> {
        let mut undo = Builder::default();
        for (variable, value) in held.iter().filter_map(undoing) {
            undo.assign(variable, value);
        }
        let Some(latest) = held.last() else { return Ok(exit) };
        if undo.statements.is_empty() {
            return Ok(exit);
        }
        let scope = self.scope();
        let rest = undo.finish(self.goto(exit, latest.span));
        self.nest(into, latest.span, move |entry| {
            End::Join(Box::new(Join { scope, entry, rest, origin: RestOrigin::Generated }))
        })?;
        Ok(scope)
    }

    /// `a < b < c`. Each middle operand is computed once, and before any comparison.
    fn comparisons(
        &mut self,
        into: &mut Builder<'a>,
        first: &'a ast::Expression,
        rest: &'a [(Relation, ast::Expression)],
        exits: Exits,
    ) -> Result<End<'a>> {
        let (last_relation, last) = &rest[rest.len() - 1];
        let mut middles = Vec::new();
        for (relation, middle) in &rest[..rest.len() - 1] {
            let held = self.value(middle)?;
            middles.push((*relation, self.hold(into, held)));
        }
        let mut left = self.value(first)?;
        for (relation, middle) in middles {
            let yes = self.scope();
            let entry = self.path(|this, into| {
                this.compare(into, relation, [left, middle.value()], Exits { yes, ..exits })
            })?;
            self.join(into, yes, entry, middle.span)?;
            left = middle.value();
        }
        let right = self.value(last)?;
        self.compare(into, *last_relation, [left, right], exits)
    }

    fn compare(
        &mut self,
        into: &mut Builder<'a>,
        relation: Relation,
        [left, right]: [Expression<'a>; 2],
        exits: Exits,
    ) -> Result<End<'a>> {
        let span = left.span.to(right.span);
        let kind = Kind::Comparison(relation, exits.witness.is_some(), left.into(), right.into());
        let subject = self.hold(into, Expression { span, kind });
        self.test(into, subject, None, exits)
    }

    /// Without a branch to look for, the subject is a boolean.
    fn test(
        &mut self,
        into: &mut Builder<'a>,
        subject: Subject,
        wanted: Option<(Name, &'a Pattern)>,
        exits: Exits,
    ) -> Result<End<'a>> {
        let span = subject.span;
        if let Some(witness) = exits.witness {
            into.push(Statement::Peek(witness, subject));
        }
        let matched = self.path(|this, into| {
            // `is .name!` does not look at the payload, whatever that is.
            if let Some((_, pattern)) = wanted
                && !matches!(pattern.kind, PatternKind::Unit)
            {
                this.bind(into, pattern, subject.at(pattern.span).value())?;
            }
            Ok(this.goto(exits.yes, span))
        })?;
        let otherwise = Some(Builder::default().finish(self.goto(exits.no, span)));
        let (origin, name) = match wanted {
            Some((name, _)) => (Origin::Is, name),
            None => (Origin::Condition, Name { symbol: Symbol::TRUE, span }),
        };
        let branches = vec![(name, matched)];
        Ok(End::Case(Box::new(Case { origin, subject, branches, star: None, otherwise })))
    }
}
