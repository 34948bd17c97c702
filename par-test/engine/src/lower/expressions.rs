//! Expressions. Those that wait or branch become processes; the others keep their shape.
//!
//! [`Lowerer::value`] gives an expression, and wraps such a process in a `Block`. [`Lowerer::tail`]
//! is for tail position, where the process at hand can simply go on.

use super::ir::{Binding, Case, End, Expression, Kind, Origin, Point, Statement, Subject};
use super::probes::ProbeKind;
use super::{Builder, Lowerer, Target};
use crate::diagnostic::Result;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{self, Argument, ExpressionKind as Syntax, Item, Label, Name, Pattern};

impl<'a> Lowerer<'a, '_> {
    pub(super) fn value(&mut self, source: &'a ast::Expression) -> Result<Expression<'a>> {
        let depth = self.depth;
        self.deepen(1, source.span)?;
        self.cover(source.span);
        let kind = self.kind(source)?;
        self.depth = depth;
        Ok(Expression { span: source.span, kind })
    }

    fn inner(&mut self, source: &'a ast::Expression) -> Result<Box<Expression<'a>>> {
        self.value(source).map(Box::new)
    }

    pub(super) fn values(&mut self, sources: &'a [ast::Expression]) -> Result<Vec<Expression<'a>>> {
        sources.iter().map(|source| self.value(source)).collect()
    }

    fn kind(&mut self, source: &'a ast::Expression) -> Result<Kind<'a>> {
        let span = source.span;
        Ok(match &source.kind {
            Syntax::Literal(literal) => Kind::Literal(literal),
            Syntax::Unit => Kind::Unit,
            Syntax::Group(inner) => self.value(inner)?.kind,
            Syntax::Todo => {
                self.todos.push(span);
                Kind::Todo
            }
            Syntax::Variable(symbol) => Kind::Variable((*symbol).into()),
            Syntax::Global(path) => {
                let id = self.workspace.resolve_value(path)?;
                self.mentions.push((id, span));
                Kind::Global(id)
            }
            Syntax::List(items) => Kind::List(self.values(items)?),
            Syntax::Template(parts) => {
                let mut lowered = Vec::new();
                for (splice, part) in parts {
                    lowered.push((*splice, self.value(part)?));
                }
                Kind::Template(lowered)
            }
            Syntax::Pair(arguments, rest) => self.pair(arguments, rest, span)?,
            Syntax::Tag(name, payload) => Kind::Tag(*name, self.inner(payload)?),
            Syntax::Function(parameters, body) => self.function(parameters, body, span)?,
            Syntax::Choice { branches, star, otherwise: Some(otherwise) } => {
                self.delegating(branches, *star, otherwise, span)?
            }
            Syntax::Choice { branches, star, otherwise: None } => {
                let mut lowered = Vec::new();
                for (name, body) in branches {
                    lowered.push((*name, self.suspended(body, ProbeKind::Branch(span))?));
                }
                Kind::Choice(self.scope(), lowered, *star)
            }
            Syntax::Box(captures, body) => {
                let body = match body.kind {
                    Syntax::Function(..) | Syntax::Choice { .. } => self.value(body)?,
                    _ => self.suspended(body, ProbeKind::Other)?,
                };
                Kind::Box(self.scope(), *captures, Box::new(body))
            }
            Syntax::Chan(pattern, block) => {
                let channel = self.binding(pattern);
                let body = self.process(|this, into| {
                    this.unpack(into, channel, pattern)?;
                    this.block(into, block, None)
                })?;
                Kind::Chan(self.scope(), channel, body)
            }
            Syntax::Ascription(annotation, value) => {
                Kind::Ascription(annotation, self.inner(value)?)
            }
            Syntax::Begin(begin, body) => {
                let scope = self.scope();
                self.targets.push((begin.label, Target::Begin { scope, has_subject: false }));
                let body = self.suspended(body, ProbeKind::Other)?;
                self.targets.pop();
                Kind::Iterate(Point { scope, is_unfounded: begin.is_unfounded }, Box::new(body))
            }
            Syntax::Loop(label) => Kind::Loop(self.begin_for(*label, span, false)?, None),
            Syntax::Submit(label, clients) => self.submit(*label, clients, span)?,
            Syntax::Chain(head, steps, None) if steps.iter().all(ast::Step::is_plain) => {
                self.deepen(steps.len(), span)?;
                let head = self.head(head)?;
                let mut value = head;
                for step in steps {
                    value = self.plain_step(value, step)?;
                }
                value.kind
            }
            Syntax::Arithmetic(first, rest) => {
                self.deepen(rest.len(), span)?;
                let mut left = self.value(first)?;
                for (operator, right) in rest {
                    let span = left.span.to(right.span);
                    let kind = Kind::Arithmetic(*operator, Box::new(left), self.inner(right)?);
                    left = Expression { span, kind };
                }
                left.kind
            }
            Syntax::Negation(operand) => Kind::Negation(self.inner(operand)?),
            Syntax::Comparison(left, rest) if rest.len() == 1 => {
                Kind::Comparison(rest[0].0, true, self.inner(left)?, self.inner(&rest[0].1)?)
            }
            Syntax::Comparison(..)
            | Syntax::Not(_)
            | Syntax::And(_)
            | Syntax::Or(_)
            | Syntax::Is(..) => {
                let process = self.process(|this, into| this.verdict(into, source))?;
                Kind::Block(self.scope(), process)
            }
            _ => {
                let process = self.process(|this, into| this.tail(into, source))?;
                Kind::Block(self.scope(), process)
            }
        })
    }

    /// A `case` with an `else`, as a process that hands the selection on.
    fn delegating(
        &mut self,
        branches: &'a [(Name, ast::Expression)],
        star: Option<Name>,
        otherwise: &'a ast::Expression,
        span: Span,
    ) -> Result<Kind<'a>> {
        let subject = Subject { variable: self.fresh(Symbol::BLANK), span };
        let mut answer = |body| {
            self.path(|this, into| {
                this.enter(into, ProbeKind::Branch(span));
                Ok(End::Link(subject.value(), this.value(body)?))
            })
        };
        let branches = branches.iter().map(|(name, body)| Ok((*name, answer(body)?)));
        let branches = branches.collect::<Result<_>>()?;
        let otherwise = Some(answer(otherwise)?);
        let case = Case { origin: Origin::Case, subject, branches, star, otherwise };
        let process = Builder::default().finish(End::Case(Box::new(case)));
        let channel = Binding { variable: subject.variable, span, pattern: None };
        Ok(Kind::Chan(self.scope(), channel, Box::new(process)))
    }

    /// `(a, b) c` is `(a) (b) c`.
    fn pair(
        &mut self,
        arguments: &'a [Argument],
        rest: &'a ast::Expression,
        span: Span,
    ) -> Result<Kind<'a>> {
        let Some((first, others)) = arguments.split_first() else {
            return Ok(self.value(rest)?.kind);
        };
        self.deepen(1, span)?;
        let second = |this: &mut Self| match others {
            [] => this.inner(rest),
            _ => Ok(Box::new(Expression { span, kind: this.pair(others, rest, span)? })),
        };
        Ok(match first {
            Argument::Type(hidden) => Kind::Pack(hidden, second(self)?),
            Argument::Value(first) => Kind::Pair(self.inner(first)?, second(self)?),
        })
    }

    /// `[a, b] c` is `[a] [b] c`. The code generator joins the parameters again.
    fn function(
        &mut self,
        parameters: &'a [Item<Pattern>],
        body: &'a ast::Expression,
        span: Span,
    ) -> Result<Kind<'a>> {
        let Some((first, others)) = parameters.split_first() else {
            return Ok(self.value(body)?.kind);
        };
        self.deepen(1, span)?;
        let rest = |this: &mut Self| match others {
            [] => this.value(body),
            _ => Ok(Expression { span, kind: this.function(others, body, span)? }),
        };
        let (binders, pattern) = match first {
            Item::Type(binder) => return Ok(Kind::Forall(*binder, Box::new(rest(self)?))),
            Item::Value(binders, pattern) => (binders, pattern),
        };
        let parameter = self.binding(pattern);
        let process = self.process(|this, into| {
            this.unpack(into, parameter, pattern)?;
            if !others.is_empty() {
                return rest(this).map(End::Return);
            }
            this.enter(into, ProbeKind::Other);
            this.tail(into, body)
        })?;
        Ok(Kind::Function(self.scope(), binders, parameter, process))
    }

    pub(super) fn submit(
        &mut self,
        label: Label,
        clients: &'a [ast::Expression],
        span: Span,
    ) -> Result<Kind<'a>> {
        let (scope, pool) = self.poll_for(Some(label), span)?;
        Ok(Kind::Submit(scope, pool, self.values(clients)?))
    }

    /// The block of a `do`. Its variables and its `begin`s reach the value after it, but its
    /// `catch`es and the types that it opens do not.
    fn do_block(
        &mut self,
        into: &mut Builder<'a>,
        block: &'a ast::Block,
        rest: Span,
    ) -> Result<()> {
        let outer_targets = self.targets.len();
        let opened_types = self.opened_types;
        self.statements_before(into, block, rest)?;
        let inner = self.targets.split_off(outer_targets);
        let is_kept = |(_, target): &(Label, Target)| !matches!(target, Target::Catch { .. });
        self.targets.extend(inner.into_iter().filter(is_kept));
        if self.opened_types != opened_types {
            into.push(Statement::HideTypes(block.span));
        }
        Ok(())
    }

    /// A branch of an `if` or `poll` expression, which `par` treats as a process of its own.
    fn sealed_tail(
        &mut self,
        into: &mut Builder<'a>,
        source: &'a ast::Expression,
    ) -> Result<End<'a>> {
        self.out_of_reach(true, |this| this.tail(into, source))
    }

    /// Ends the process at hand with the value of `source`.
    pub(super) fn tail(
        &mut self,
        into: &mut Builder<'a>,
        mut source: &'a ast::Expression,
    ) -> Result<End<'a>> {
        self.deepen(1, source.span)?;
        loop {
            self.cover(source.span);
            source = match &source.kind {
                Syntax::Let(pattern, value, rest) => {
                    let value = self.value(value)?;
                    self.bind(into, pattern, value)?;
                    rest
                }
                Syntax::Group(inner) => inner,
                Syntax::Do(block, rest) => {
                    self.do_block(into, block, rest.span)?;
                    rest
                }
                Syntax::Catch(catch, rest) => {
                    self.catch(into, catch, |this, into, handler| this.tail(into, handler))?;
                    rest
                }
                Syntax::Throw(label, value) => {
                    let value = self.value(value)?;
                    return self.throw(into, "throw", *label, source.span, value);
                }
                Syntax::If(form) => return self.branch(into, form, &Self::sealed_tail),
                Syntax::Poll(poll) => return self.poll(poll, &Self::sealed_tail),
                Syntax::Chain(head, steps, cases) => {
                    self.deepen(steps.len(), source.span)?;
                    let head = self.head(head)?;
                    let value = self.steps(into, head, steps, None)?;
                    let Some(cases) = cases else { return Ok(End::Return(value)) };
                    let subject = self.hold(into, value);
                    return self.cases(subject, None, cases, &Self::tail);
                }
                _ => return self.value(source).map(End::Return),
            };
        }
    }
}
