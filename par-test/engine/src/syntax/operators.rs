//! Operators, from the loosest to the tightest.

use super::ast::{Arithmetic, Expression, ExpressionKind, Relation};
use super::lexer::Kind;
use super::parser::Parser;
use crate::diagnostic::Result;

type Operand<'a> = fn(&mut Parser<'a>) -> Result<Expression>;

impl<'a> Parser<'a> {
    pub(super) fn expression(&mut self) -> Result<Expression> {
        self.joined("or", ExpressionKind::Or, |parser| {
            parser.joined("and", ExpressionKind::And, Self::comparison)
        })
    }

    fn joined(
        &mut self,
        word: &str,
        join: fn(Vec<Expression>) -> ExpressionKind,
        operand: Operand<'a>,
    ) -> Result<Expression> {
        let first = operand(self)?;
        if self.keyword() != word {
            return Ok(first);
        }
        let (start, mut operands) = (first.span, vec![first]);
        while self.eat_word(word) {
            operands.push(operand(self)?);
        }
        Ok(Expression { span: self.since(start), kind: join(operands) })
    }

    /// A comparison, an `is`, or anything tighter.
    pub(super) fn comparison(&mut self) -> Result<Expression> {
        let (mut value, mut rest) = (self.sum()?, Vec::new());
        while let Some((relation, length)) = self.relation() {
            self.skip(length);
            rest.push((relation, self.sum()?));
        }
        let start = value.span;
        if !rest.is_empty() {
            value = Expression {
                span: self.since(start),
                kind: ExpressionKind::Comparison(Box::new(value), rest),
            };
        }
        if self.keyword() == "is" {
            self.advance();
            let kind =
                ExpressionKind::Is(Box::new(value), self.branch_name()?, Box::new(self.pattern()?));
            value = Expression { span: self.since(start), kind };
        }
        Ok(value)
    }

    /// The relation at the cursor, and how many tokens spell it.
    fn relation(&self) -> Option<(Relation, usize)> {
        let has_equal = self.kind(1) == Kind::Equal && self.touches(1);
        Some(match self.kind(0) {
            Kind::EqualEqual => (Relation::Equal, 1),
            Kind::Bang if has_equal => (Relation::NotEqual, 2),
            Kind::Less => (Relation::Less, 1),
            Kind::LessOrEqual => (Relation::LessOrEqual, 1),
            Kind::Greater if has_equal => (Relation::GreaterOrEqual, 2),
            Kind::Greater => (Relation::Greater, 1),
            _ => return None,
        })
    }

    /// The operator `ahead` tokens on.
    pub(super) fn arithmetic(&self, ahead: usize) -> Option<Arithmetic> {
        Some(match self.kind(ahead) {
            Kind::Plus => Arithmetic::Add,
            Kind::Minus => Arithmetic::Subtract,
            Kind::Star => Arithmetic::Multiply,
            Kind::Slash => Arithmetic::Divide,
            _ => return None,
        })
    }

    fn sum(&mut self) -> Result<Expression> {
        self.terms([Arithmetic::Add, Arithmetic::Subtract], |parser| {
            parser.terms([Arithmetic::Multiply, Arithmetic::Divide], Self::operand)
        })
    }

    fn terms(&mut self, operators: [Arithmetic; 2], operand: Operand<'a>) -> Result<Expression> {
        let (first, mut rest) = (operand(self)?, Vec::new());
        while let Some(operator) = self.arithmetic(0).filter(|it| operators.contains(it)) {
            self.advance();
            rest.push((operator, operand(self)?));
        }
        if rest.is_empty() {
            return Ok(first);
        }
        let span = self.since(first.span);
        Ok(Expression { span, kind: ExpressionKind::Arithmetic(Box::new(first), rest) })
    }
}
