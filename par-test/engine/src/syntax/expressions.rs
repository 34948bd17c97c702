//! Expressions, apart from their operators and their chains of steps.

use super::ast::{Argument, Begin, Expression, ExpressionKind};
use super::lexer::Kind;
use super::parser::{Parser, Rule, keep_last_of_each};
use crate::diagnostic::Result;

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Result<Expression> {
        if self.sees_operator() && self.at_operand(0) {
            return self.disjunction();
        }
        let value = self.nested(Self::any_form)?;
        self.expression_end = self.position;
        Ok(value)
    }

    fn any_form(&mut self) -> Result<Expression> {
        let start = self.span();
        let kind = if self.at(Kind::Keyword) {
            self.keyword_form()?
        } else if self.at_items(Kind::OpenBracket) {
            ExpressionKind::Function(self.items(Self::pattern)?, self.inner_expression()?)
        } else {
            return self.simple_form(Self::expression);
        };
        Ok(Expression { span: self.since(start), kind })
    }

    /// What can be an operand. `rest` reads the payload of a tag, and the rest of a pair.
    pub(super) fn simple_form(&mut self, rest: Rule<'a, Expression>) -> Result<Expression> {
        let start = self.span();
        let kind = match self.kind(0) {
            Kind::Lower | Kind::Upper | Kind::OpenBrace => return self.chain(),
            Kind::Integer | Kind::Float => ExpressionKind::Literal(self.number()?),
            Kind::String => ExpressionKind::Literal(self.string()?),
            Kind::Backtick => self.template()?,
            Kind::Less if self.at_list_or_bytes(0) => ExpressionKind::Literal(self.bytes()?),
            Kind::Star if self.at_list_or_bytes(0) => {
                self.skip(2);
                ExpressionKind::List(self.list(Kind::CloseParen, Self::expression)?)
            }
            Kind::Bang => {
                self.advance();
                ExpressionKind::Unit
            }
            Kind::Dot => ExpressionKind::Tag(self.branch_name()?, Box::new(rest(self)?)),
            Kind::OpenParen => {
                let arguments = self.arguments()?;
                self.refuse_grouping()?;
                ExpressionKind::Pair(arguments, Box::new(rest(self)?))
            }
            _ => return Err(self.expected("an expression")),
        };
        Ok(Expression { span: self.since(start), kind })
    }

    pub(super) fn at_list_or_bytes(&self, ahead: usize) -> bool {
        matches!(
            (self.kind(ahead), self.kind(ahead + 1)),
            (Kind::Star, Kind::OpenParen) | (Kind::Less, Kind::Less | Kind::Link)
        )
    }

    /// Catches parentheses that are used as in other languages.
    fn refuse_grouping(&self) -> Result<()> {
        let kind = self.kind(0);
        let is_at_operator = kind.is_operator() && kind != Kind::Less && !self.at_list_or_bytes(0);
        if is_at_operator || kind.closes_group() || matches!(kind, Kind::Comma | Kind::End) {
            return Err(self
                .expected("the rest of the pair")
                .hint("`(a) b` is a pair; to group, use braces: `{a + b} * c`"));
        }
        Ok(())
    }

    fn inner_expression(&mut self) -> Result<Box<Expression>> {
        self.expression().map(Box::new)
    }

    fn after_in(&mut self) -> Result<Box<Expression>> {
        self.expect_word("in")?;
        self.inner_expression()
    }

    fn keyword_form(&mut self) -> Result<ExpressionKind> {
        Ok(match self.word(0) {
            "if" => ExpressionKind::If(Box::new(self.branching_if(Self::expression)?)),
            "catch" => ExpressionKind::Catch(self.catch(Self::expression)?, self.after_in()?),
            "poll" | "repoll" => ExpressionKind::Poll(self.poll(Self::expression)?),
            "submit" => {
                let (label, clients) = self.clients()?;
                ExpressionKind::Submit(label, clients)
            }
            "begin" | "unfounded" => ExpressionKind::Begin(self.begin()?, self.inner_expression()?),
            _ if self.eat_word("let") => {
                let pattern = Box::new(self.pattern()?);
                self.expect(Kind::Equal, "`=`")?;
                ExpressionKind::Let(pattern, self.inner_expression()?, self.after_in()?)
            }
            _ if self.eat_word("do") => ExpressionKind::Do(self.block()?, self.after_in()?),
            _ if self.eat_word("chan") => {
                ExpressionKind::Chan(Box::new(self.pattern()?), self.block()?)
            }
            _ if self.eat_word("type") => {
                ExpressionKind::Ascription(Box::new(self.type_()?), self.after_in()?)
            }
            _ if self.eat_word("throw") => {
                ExpressionKind::Throw(self.label(false)?, self.inner_expression()?)
            }
            _ if self.eat_word("case") => self.choice()?,
            _ if self.eat_word("loop") => ExpressionKind::Loop(self.label(false)?),
            _ if self.eat_word("box") => {
                ExpressionKind::Box(self.box_constraint(), self.inner_expression()?)
            }
            _ => return Err(self.expected("an expression")),
        })
    }

    fn choice(&mut self) -> Result<ExpressionKind> {
        let mut branches = Vec::new();
        let mut star = None;
        let mut otherwise = None;
        self.braces(|parser| {
            parser.refuse_after_else(otherwise.is_some())?;
            if parser.eat_word("else") {
                otherwise = Some(Box::new(parser.after_arrow(Self::expression)?));
            } else {
                branches.push((parser.starrable_name(&mut star)?, parser.method()?));
            }
            Ok(())
        })?;
        keep_last_of_each(&mut branches, |(name, _)| *name);
        Ok(ExpressionKind::Choice { branches, star, otherwise })
    }

    /// What follows the name in a branch of a `case`.
    fn method(&mut self) -> Result<Expression> {
        let start = self.span();
        self.nested(|parser| {
            let mut parameters = Vec::new();
            while parser.at_items(Kind::OpenParen) {
                parameters.extend(parser.items(Self::pattern)?);
            }
            let body = parser.after_arrow(Self::expression)?;
            if parameters.is_empty() {
                return Ok(body);
            }
            let kind = ExpressionKind::Function(parameters, Box::new(body));
            Ok(Expression { span: parser.since(start), kind })
        })
    }

    pub(super) fn begin(&mut self) -> Result<Begin> {
        let is_unfounded = self.word(0) == "unfounded";
        self.advance();
        Ok(Begin { label: self.label(false)?, is_unfounded })
    }

    /// `(a, type B, ...)`
    pub(super) fn arguments(&mut self) -> Result<Vec<Argument>> {
        self.advance();
        self.filled_list(Kind::CloseParen, Self::argument)
    }

    fn argument(&mut self) -> Result<Argument> {
        let start = self.span();
        if !self.eat_word("type") {
            return self.expression().map(Argument::Value);
        }
        let written = self.type_()?;
        if self.word(0) != "in" {
            return Ok(Argument::Type(written));
        }
        let kind = ExpressionKind::Ascription(Box::new(written), self.nested(Self::after_in)?);
        Ok(Argument::Value(Expression { span: self.since(start), kind }))
    }
}
