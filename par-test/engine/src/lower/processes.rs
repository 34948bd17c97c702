//! Statements. Where branches fall through, what follows them becomes a join.

use super::chains::LowerBody;
use super::conditions::variable_of;
use super::ir::{End, Expression, Join, Kind, Poll, RestOrigin, Scope, Statement, Subject};
use super::probes::ProbeKind;
use super::{Builder, Lowerer, Target};
use crate::diagnostic::{Error, Result};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{self, Block, Catch, Ending, StatementKind as Syntax};

pub(crate) fn never_reached(span: Span) -> Error {
    Error::new(span, "this code is never reached")
        .label("the process has ended on every path before it")
        .hint("remove it, or let a branch fall through to it")
}

/// What comes after a statement.
#[derive(Clone, Copy)]
struct After {
    /// The next statement of its block, or the value of its `do`.
    written: Option<Span>,
    /// Where its block goes on.
    next: Option<Scope>,
}

impl<'a, 'p> Lowerer<'a, 'p> {
    /// Lowers a block that goes on at `next` if it does not end the process.
    pub(super) fn block(
        &mut self,
        into: &mut Builder<'a>,
        block: &'a Block,
        next: Option<Scope>,
    ) -> Result<End<'a>> {
        self.deepen(1, block.span)?;
        let end = self.sequence(into, &block.statements, After { written: None, next })?;
        Ok(end.unwrap_or_else(|| match next {
            Some(scope) => self.goto(scope, block.span.last()),
            None => End::Unfinished(block.span.last()),
        }))
    }

    /// Adds statements that must fall through to the code at `rest`.
    pub(super) fn statements_before(
        &mut self,
        into: &mut Builder<'a>,
        block: &'a Block,
        rest: Span,
    ) -> Result<()> {
        self.sequence(into, &block.statements, After { written: Some(rest), next: None }).map(drop)
    }

    /// Gives the ending, if the statements have one. `last` is what comes after them all.
    fn sequence(
        &mut self,
        into: &mut Builder<'a>,
        statements: &'a [ast::Statement],
        last: After,
    ) -> Result<Option<End<'a>>> {
        for (index, statement) in statements.iter().enumerate() {
            let written = statements.get(index + 1).map(|next| next.span).or(last.written);
            self.cover(statement.span);
            if let Some(end) = self.statement(into, statement, After { written, ..last })? {
                return match written {
                    Some(following) => Err(never_reached(following)),
                    None => Ok(Some(end)),
                };
            }
        }
        Ok(None)
    }

    /// Adds branches that may fall through. It gives an ending if they are the last of a block that
    /// has a place to go on at; otherwise what is added from here on is that place.
    fn branching(
        &mut self,
        into: &mut Builder<'a>,
        span: Span,
        after: After,
        lower: impl FnOnce(&mut Self, &mut Builder<'a>, LowerBody<'a, 'p, '_, Block>) -> Result<End<'a>>,
    ) -> Result<Option<End<'a>>> {
        if after.written.is_none() && after.next.is_some() {
            return lower(self, into, &|this, into, block| this.block(into, block, after.next))
                .map(Some);
        }
        let scope = self.scope();
        let entry = self.path(|this, into| {
            lower(this, into, &|this, into, block| this.block(into, block, Some(scope)))
        })?;
        let origin = after.written.map_or(RestOrigin::Generated, RestOrigin::Commands);
        self.nest(into, span, move |rest| {
            End::Join(Box::new(Join { scope, entry, rest, origin }))
        })?;
        self.enter(into, ProbeKind::Other);
        Ok(None)
    }

    fn statement(
        &mut self,
        into: &mut Builder<'a>,
        statement: &'a ast::Statement,
        after: After,
    ) -> Result<Option<End<'a>>> {
        let span = statement.span;
        match &statement.kind {
            Syntax::Let(pattern, value) => {
                let value = self.value(value)?;
                self.bind(into, pattern, value)?;
            }
            Syntax::Update(name, operator, value) => {
                let old = Expression { span: name.span, kind: Kind::Variable(name.symbol.into()) };
                let kind = Kind::Arithmetic(*operator, Box::new(old), Box::new(self.value(value)?));
                into.assign(name.symbol.into(), Expression { span, kind });
            }
            Syntax::Catch(catch) => {
                self.catch(into, catch, |this, into, handler| this.block(into, handler, None))?;
            }
            Syntax::Throw(label, value) => {
                let value = self.value(value)?;
                return self.throw(into, "throw", *label, span, value).map(Some);
            }
            Syntax::If(form) => {
                return self.branching(into, span, after, |this, into, body| {
                    this.branch(into, form, body)
                });
            }
            Syntax::Poll(poll) => {
                return self.branching(into, span, after, |this, _, body| this.poll(poll, body));
            }
            Syntax::Submit(label, clients) => {
                let kind = self.submit(*label, clients, span)?;
                return Ok(Some(End::Jump(Expression { span, kind })));
            }
            Syntax::Todo => {
                self.todos.push(span);
                return Ok(Some(End::Todo(span)));
            }
            Syntax::Command(head, steps, ending) => {
                return self.command(into, head, steps, ending, span, after);
            }
        }
        Ok(None)
    }

    /// A subject, the steps on it, and its ending. Gives the ending of the process, if it is one.
    fn command(
        &mut self,
        into: &mut Builder<'a>,
        head: &'a ast::Expression,
        steps: &'a [ast::Step],
        ending: &'a Ending,
        span: Span,
        after: After,
    ) -> Result<Option<End<'a>>> {
        let command_variable = variable_of(head);
        self.deepen(steps.len(), span)?;
        let head = self.value(head)?;
        let value = self.steps(into, head, steps, command_variable)?;
        self.depth -= steps.len();
        match ending {
            Ending::Break => Ok(Some(End::Break(value))),
            Ending::Link(other) => Ok(Some(End::Link(value, self.value(other)?))),
            Ending::Case(cases) => {
                let subject = self.hold(into, value);
                self.branching(into, span, after, |this, _, body| {
                    this.cases(subject, command_variable, cases, body)
                })
            }
            Ending::Continue => {
                let subject = self.hold(into, value).at(span);
                into.push(Statement::Continue(subject));
                Ok(None)
            }
            Ending::None if matches!(value.kind, Kind::Loop(..)) => Ok(Some(End::Jump(value))),
            Ending::None => {
                match command_variable {
                    Some(variable) => into.assign(variable, value),
                    None => {
                        let subject = self.hold(into, value);
                        into.push(Statement::Discard(subject));
                    }
                }
                Ok(None)
            }
        }
    }

    /// A `catch` is written before the code that it covers. So its handler is the rest of a join,
    /// and what is added from here on is the entry.
    pub(super) fn catch<Body>(
        &mut self,
        into: &mut Builder<'a>,
        catch: &'a Catch<Body>,
        lower_handler: impl FnOnce(&mut Self, &mut Builder<'a>, &'a Body) -> Result<End<'a>>,
    ) -> Result<()> {
        let scope = self.scope();
        let span = catch.pattern.span;
        let error = Subject { variable: self.fresh(Symbol::BLANK), span };
        let rest = self.path(|this, into| {
            this.enter(into, ProbeKind::Other);
            this.bind(into, &catch.pattern, error.value())?;
            lower_handler(this, into, &catch.handler)
        })?;
        self.targets.push((catch.label, Target::Catch { scope, error }));
        self.nest(into, span, move |entry| {
            End::Join(Box::new(Join { scope, entry, rest, origin: RestOrigin::Catch(span) }))
        })
    }

    pub(super) fn poll<Body>(
        &mut self,
        source: &'a ast::Poll<Body>,
        lower_body: LowerBody<'a, 'p, '_, Body>,
    ) -> Result<End<'a>> {
        let ast::Poll { span, is_repoll, .. } = *source;
        self.deepen(1, span)?;
        let pool = if is_repoll { self.poll_for(None, span)?.1 } else { self.fresh(Symbol::POOL) };
        let scope = self.scope();
        let client = self.binding(&source.client);
        let clients = self.values(&source.clients)?;
        let active = self.path(|this, into| {
            this.targets.push((source.label, Target::Poll { scope, pool }));
            this.enter(into, ProbeKind::Branch(span));

            lower_body(this, into, &source.active)
        })?;
        let otherwise = self.path(|this, into| {
            this.enter(into, ProbeKind::Branch(span));
            lower_body(this, into, &source.otherwise)
        })?;
        let poll = Poll { span, scope, pool, is_repoll, clients, client, active, otherwise };
        Ok(End::Poll(Box::new(poll)))
    }
}
