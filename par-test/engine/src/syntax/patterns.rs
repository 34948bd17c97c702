//! Patterns, and the forms with branches that expressions and processes share.

use super::ast::{Cases, Catch, Expression, If, Label, Pattern, PatternKind, Poll};
use super::lexer::Kind;
use super::parser::{Parser, Rule, keep_last_of_each};
use crate::diagnostic::{Error, Result};

/// Where a pattern stands, which decides how it may end.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Site {
    /// Its last name may have a type.
    Binding,
    /// In a `.case` expression.
    Branch,
    /// In a `.case` command, where its last part may be left out.
    CommandBranch,
}

impl<'a> Parser<'a> {
    pub(super) fn pattern(&mut self) -> Result<Pattern> {
        self.pattern_at(Site::Binding)
    }

    fn pattern_at(&mut self, site: Site) -> Result<Pattern> {
        if site == Site::CommandBranch && self.at(Kind::Arrow) {
            return Ok(Pattern { span: self.previous(), kind: PatternKind::Subject });
        }
        let start = self.span();
        let kind = self.nested(|parser| parser.pattern_kind(site))?;
        Ok(Pattern { span: self.since(start), kind })
    }

    fn pattern_kind(&mut self, site: Site) -> Result<PatternKind> {
        let rest = |parser: &mut Self| parser.pattern_at(site).map(Box::new);
        if self.eat(Kind::Bang) {
            return Ok(PatternKind::Unit);
        }
        if self.at_items(Kind::OpenParen) {
            return Ok(PatternKind::Pair(self.items(Self::pattern)?, rest(self)?));
        }
        if self.eat_word("try") {
            return Ok(PatternKind::Try(self.label(false)?, rest(self)?));
        }
        if self.eat_word("default") {
            return Ok(PatternKind::Default(Box::new(self.fallback()?), rest(self)?));
        }
        self.binds_todo |= self.word(0) == "todo";
        let name = self.name(Kind::Lower, "a pattern")?;
        if site != Site::Binding && self.at(Kind::Colon) {
            return Err(self.expected("`=>`").hint("the last name of a branch takes no type"));
        }
        Ok(PatternKind::Name(name, self.annotation()?))
    }

    /// The `(value)` after `default`.
    pub(super) fn fallback(&mut self) -> Result<Expression> {
        self.expect(Kind::OpenParen, "`(`")?;
        let value = self.expression()?;
        self.expect(Kind::CloseParen, "`)`")?;
        Ok(value)
    }

    pub(super) fn after_arrow<T>(&mut self, body: Rule<'a, T>) -> Result<T> {
        self.expect(Kind::Arrow, "`=>`")?;
        body(self)
    }

    /// `.case { ... }`
    pub(super) fn cases<T>(&mut self, is_command: bool, body: Rule<'a, T>) -> Result<Cases<T>> {
        let span = self.advance().to(self.advance());
        let site = if is_command { Site::CommandBranch } else { Site::Branch };
        let mut cases = Cases { span, branches: Vec::new(), star: None, otherwise: None };
        self.braces(|parser| {
            parser.refuse_after_else(cases.otherwise.is_some())?;
            if parser.eat_word("else") {
                cases.otherwise = Some((parser.pattern_at(site)?, parser.after_arrow(body)?));
            } else {
                let name = parser.starrable_name(&mut cases.star)?;
                cases.branches.push((name, parser.pattern_at(site)?, parser.after_arrow(body)?));
            }
            Ok(())
        })?;
        keep_last_of_each(&mut cases.branches, |(name, ..)| *name);
        Ok(cases)
    }

    pub(super) fn refuse_after_else(&self, has_else: bool) -> Result<()> {
        if has_else {
            return Err(self.expected("`}`").hint("`else` must be the last branch"));
        }
        Ok(())
    }

    /// `if { ... }`
    pub(super) fn branching_if<T>(&mut self, body: Rule<'a, T>) -> Result<If<T>> {
        let mut form = If { span: self.advance(), branches: Vec::new(), otherwise: None };
        self.braces(|parser| {
            parser.refuse_after_else(form.otherwise.is_some())?;
            if parser.eat_word("else") {
                form.otherwise = Some(parser.after_arrow(body)?);
            } else {
                form.branches.push((parser.disjunction()?, parser.after_arrow(body)?));
            }
            Ok(())
        })?;
        if form.branches.is_empty() {
            return Err(Error::new(form.span, "an `if` needs at least one condition")
                .label("has none")
                .hint("add a branch `condition => ...`, or remove the `if`"));
        }
        Ok(form)
    }

    pub(super) fn catch<T>(&mut self, body: Rule<'a, T>) -> Result<Box<Catch<T>>> {
        self.advance();
        let label = self.label(false)?;
        let pattern = self.pattern()?;
        Ok(Box::new(Catch { label, pattern, handler: self.after_arrow(body)? }))
    }

    /// The keyword `poll`, `repoll` or `submit`, its label, and `(clients)`.
    pub(super) fn clients(&mut self) -> Result<(Label, Vec<Expression>)> {
        self.advance();
        let label = self.label(false)?;
        self.expect(Kind::OpenParen, "`(`")?;
        Ok((label, self.list(Kind::CloseParen, Self::expression)?))
    }

    pub(super) fn poll<T>(&mut self, body: Rule<'a, T>) -> Result<Box<Poll<T>>> {
        let span = self.span();
        let is_repoll = self.word(0) == "repoll";
        let (label, clients) = self.clients()?;
        if clients.is_empty() && !is_repoll {
            return Err(Error::new(self.since(span), "a `poll` needs at least one client")
                .label("the pool starts empty")
                .hint("put the first clients between the parentheses"));
        }
        self.expect(Kind::OpenBrace, "`{`")?;
        self.binds_todo |= self.word(0) == "todo";
        let name = self.name(Kind::Lower, "a name for the client")?;
        let client = Pattern { span: name.span, kind: PatternKind::Name(name, None) };
        let active = self.after_arrow(body)?;
        self.eat(Kind::Comma);
        self.expect_word("else")?;
        let otherwise = self.after_arrow(body)?;
        self.eat(Kind::Comma);
        self.expect(Kind::CloseBrace, "`}`")?;
        Ok(Box::new(Poll { span, label, is_repoll, clients, client, active, otherwise }))
    }
}
