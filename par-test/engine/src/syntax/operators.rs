//! Operators, from the loosest to the tightest, and their operands.
//!
//! An operand is a literal, a chain, or a pair or tag of operands. Any other expression needs
//! braces.

use super::ast::{Arithmetic, Expression, ExpressionKind, Relation};
use super::lexer::Kind;
use super::parser::{Parser, Rule};
use crate::diagnostic::Result;

impl<'a> Parser<'a> {
    /// An expression with any operators, which is also what a condition is.
    pub(super) fn disjunction(&mut self) -> Result<Expression> {
        let value = self.joined("or", ExpressionKind::Or, Self::conjunction)?;
        self.expression_end = self.position;
        Ok(value)
    }

    fn conjunction(&mut self) -> Result<Expression> {
        self.joined("and", ExpressionKind::And, Self::negated_condition)
    }

    fn joined(
        &mut self,
        word: &str,
        join: fn(Vec<Expression>) -> ExpressionKind,
        operand: Rule<'a, Expression>,
    ) -> Result<Expression> {
        let first = operand(self)?;
        if self.word(0) != word {
            return Ok(first);
        }
        let start = first.span;
        let mut operands = vec![first];
        while self.eat_word(word) {
            operands.push(operand(self)?);
        }
        Ok(Expression { span: self.since(start), kind: join(operands) })
    }

    fn negated_condition(&mut self) -> Result<Expression> {
        // Without an operand after it, `not` is the name of a variable. So is `neg`.
        if self.word(0) != "not" || !self.at_operand(1) {
            return self.matching();
        }
        let start = self.advance();
        let inner = self.nested(Self::negated_condition)?;
        Ok(Expression { span: self.since(start), kind: ExpressionKind::Not(Box::new(inner)) })
    }

    /// `value is .name pattern`, or anything tighter.
    fn matching(&mut self) -> Result<Expression> {
        let value = self.comparison()?;
        if !self.eat_word("is") {
            return Ok(value);
        }
        let start = value.span;
        let name = self.branch_name()?;
        if !matches!(self.kind(0), Kind::OpenParen | Kind::Bang | Kind::Lower) {
            return Err(self
                .expected("`!`, a name or `(`")
                .hint("to ignore the payload, write `_`"));
        }
        let kind = ExpressionKind::Is(Box::new(value), name, Box::new(self.pattern()?));
        Ok(Expression { span: self.since(start), kind })
    }

    fn comparison(&mut self) -> Result<Expression> {
        let first = self.sum()?;
        let mut rest = Vec::new();
        while let Some(relation) = self.relation() {
            self.advance();
            rest.push((relation, self.sum()?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        let span = self.since(first.span);
        Ok(Expression { span, kind: ExpressionKind::Comparison(Box::new(first), rest) })
    }

    fn relation(&self) -> Option<Relation> {
        Some(match self.kind(0) {
            Kind::EqualEqual => Relation::Equal,
            Kind::NotEqual => Relation::NotEqual,
            Kind::Less => Relation::Less,
            Kind::LessOrEqual => Relation::LessOrEqual,
            Kind::Greater => Relation::Greater,
            Kind::GreaterOrEqual => Relation::GreaterOrEqual,
            _ => return None,
        })
    }

    fn sum(&mut self) -> Result<Expression> {
        let operators = [(Kind::Plus, Arithmetic::Add), (Kind::Minus, Arithmetic::Subtract)];
        self.terms(operators, Self::product)
    }

    fn product(&mut self) -> Result<Expression> {
        let operators = [(Kind::Star, Arithmetic::Multiply), (Kind::Slash, Arithmetic::Divide)];
        self.terms(operators, Self::negated_number)
    }

    fn terms(
        &mut self,
        operators: [(Kind, Arithmetic); 2],
        operand: Rule<'a, Expression>,
    ) -> Result<Expression> {
        let first = operand(self)?;
        let mut rest = Vec::new();
        while let Some((_, operator)) = operators.iter().find(|(sign, _)| self.at(*sign)) {
            self.advance();
            rest.push((*operator, operand(self)?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        let span = self.since(first.span);
        Ok(Expression { span, kind: ExpressionKind::Arithmetic(Box::new(first), rest) })
    }

    fn negated_number(&mut self) -> Result<Expression> {
        if self.word(0) != "neg" || !self.at_operand(1) {
            return self.operand();
        }
        let start = self.advance();
        let inner = self.nested(Self::negated_number)?;
        Ok(Expression { span: self.since(start), kind: ExpressionKind::Negation(Box::new(inner)) })
    }

    /// Whether an operand starts so far ahead. A tag is one if its payload is.
    pub(super) fn at_operand(&self, mut ahead: usize) -> bool {
        use Kind::{Backtick, Bang, Float, Integer, Lower, OpenBrace, OpenParen, String, Upper};
        while self.kind(ahead) == Kind::Dot && self.kind(ahead + 1) == Lower {
            ahead += 2;
        }
        let kind = self.kind(ahead);
        matches!(kind, Integer | Float | String | Backtick | Lower | Upper)
            || matches!(kind, OpenBrace | OpenParen | Bang)
            || self.at_list_or_bytes(ahead)
    }

    fn operand(&mut self) -> Result<Expression> {
        if matches!(self.kind(0), Kind::Keyword | Kind::OpenBracket) {
            return Err(self.expected("an operand").hint(
                "beside an operator, or with one further on, this needs braces: `1 + {if { ... }}`",
            ));
        }
        self.nested(|parser| parser.simple_form(Self::operand))
    }
}
