//! Patterns, and the forms with branches that expressions and processes share.

use super::ast::{Cases, Catch, Expression, If, Label, Pattern, PatternKind, Poll};
use super::lexer::Kind;
use super::parser::Parser;
use crate::diagnostic::{Error, Result};

type Body<'a, T> = fn(&mut Parser<'a>) -> Result<T>;

impl<'a> Parser<'a> {
    pub(super) fn pattern(&mut self) -> Result<Pattern> {
        self.pattern_of(false)
    }

    /// If `may_stop`, the pattern's last part may be left out.
    fn pattern_of(&mut self, may_stop: bool) -> Result<Pattern> {
        let start = self.span();
        let kind = self.nested(|parser| {
            let rest = |parser: &mut Self| parser.pattern_of(may_stop).map(Box::new);
            Ok(match parser.kind(0) {
                Kind::Arrow if may_stop => PatternKind::Subject,
                Kind::Bang => {
                    parser.advance();
                    PatternKind::Unit
                }
                Kind::OpenParen | Kind::Less
                    if parser.kind(parser.after_binders()) == Kind::OpenParen =>
                {
                    PatternKind::Pair(parser.items(Self::pattern)?, rest(parser)?)
                }
                _ if parser.eat_word("try") => {
                    PatternKind::Try(parser.label(false)?, rest(parser)?)
                }
                _ if parser.eat_word("default") => {
                    PatternKind::Default(Box::new(parser.fallback()?), rest(parser)?)
                }
                _ => PatternKind::Name(parser.variable("a pattern")?, parser.annotation()?),
            })
        })?;
        let span =
            if start.start < self.previous().end { self.since(start) } else { self.previous() };
        Ok(Pattern { span, kind })
    }

    /// The `(value)` after `default`.
    pub(super) fn fallback(&mut self) -> Result<Expression> {
        self.expect(Kind::OpenParen, "`(`")?;
        let value = self.in_condition(false, Self::expression)?;
        self.expect(Kind::CloseParen, "`)`")?;
        Ok(value)
    }

    pub(super) fn after_arrow<T>(&mut self, body: Body<'a, T>) -> Result<T> {
        self.expect(Kind::Arrow, "`=>`")?;
        body(self)
    }

    /// `.case { ... }`
    pub(super) fn cases<T>(&mut self, is_command: bool, body: Body<'a, T>) -> Result<Cases<T>> {
        let span = self.branch_name()?.span;
        let mut cases = Cases { span, branches: Vec::new(), otherwise: None };
        self.braces(|parser| {
            parser.refuse_after_else(cases.otherwise.is_some())?;
            if parser.eat_word("else") {
                cases.otherwise = Some((parser.pattern_of(true)?, parser.after_arrow(body)?));
            } else {
                let (name, pattern) = (parser.branch_name()?, parser.pattern_of(is_command)?);
                cases.branches.push((name, pattern, parser.after_arrow(body)?));
            }
            Ok(())
        })?;
        Ok(cases)
    }

    pub(super) fn refuse_after_else(&self, has_else: bool) -> Result<()> {
        if !has_else {
            return Ok(());
        }
        Err(self.expected("`}`").hint("`else` must be the last branch"))
    }

    pub(super) fn guarded<T>(&mut self, body: Body<'a, T>) -> Result<(Expression, T)> {
        Ok((self.in_condition(true, Self::expression)?, self.after_arrow(body)?))
    }

    /// `if { ... }`
    pub(super) fn branching_if<T>(&mut self, body: Body<'a, T>) -> Result<If<T>> {
        let mut form = If { span: self.advance(), branches: Vec::new(), otherwise: None };
        self.braces(|parser| {
            parser.refuse_after_else(form.otherwise.is_some())?;
            if parser.eat_word("else") {
                form.otherwise = Some(parser.after_arrow(body)?);
            } else {
                form.branches.push(parser.guarded(body)?);
            }
            Ok(())
        })?;
        Ok(form)
    }

    pub(super) fn catch<T>(&mut self, body: Body<'a, T>) -> Result<Box<Catch<T>>> {
        self.advance();
        let (label, pattern) = (self.label(false)?, self.pattern()?);
        Ok(Box::new(Catch { label, pattern, handler: self.after_arrow(body)? }))
    }

    /// The keyword `poll`, `repoll` or `submit`, its label, and `(clients)`.
    pub(super) fn clients(&mut self) -> Result<(Label, Vec<Expression>)> {
        self.advance();
        let label = self.label(false)?;
        self.expect(Kind::OpenParen, "`(`")?;
        Ok((label, self.list(Kind::CloseParen, Self::expression)?))
    }

    pub(super) fn poll<T>(&mut self, body: Body<'a, T>) -> Result<Box<Poll<T>>> {
        let (span, is_repoll) = (self.span(), self.word(0) == "repoll");
        let (label, clients) = self.clients()?;
        if clients.is_empty() && !is_repoll {
            return Err(Error::new(self.since(span), "a `poll` needs at least one client")
                .label("the pool starts empty")
                .hint("put the first clients between the parentheses"));
        }
        self.expect(Kind::OpenBrace, "`{`")?;
        self.in_condition(false, |parser| {
            let (client, active) = (parser.pattern()?, parser.after_arrow(body)?);
            parser.eat(Kind::Comma);
            parser.expect_word("else")?;
            let otherwise = parser.after_arrow(body)?;
            parser.eat(Kind::Comma);
            parser.expect(Kind::CloseBrace, "`}`")?;
            Ok(Box::new(Poll { span, label, is_repoll, clients, client, active, otherwise }))
        })
    }
}
