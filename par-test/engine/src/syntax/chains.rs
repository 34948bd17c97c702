//! A value and the steps that are taken on it, as in `list.begin.case { ... }` or `x->F(y)`.

use super::ast::{Argument, Expression, ExpressionKind, Step, StepKind};
use super::lexer::Kind;
use super::parser::Parser;
use crate::diagnostic::Result;

impl Parser<'_> {
    /// A name, or an expression in braces.
    pub(super) fn subject(&mut self) -> Result<Expression> {
        let start = self.span();
        let kind = if self.at(Kind::Upper) {
            let path = self.path()?;
            self.mentions.push(path);
            ExpressionKind::Global(path)
        } else if self.eat(Kind::OpenBrace) {
            let inner = self.expression()?;
            self.expect(Kind::CloseBrace, "`}`")?;
            ExpressionKind::Group(Box::new(inner))
        } else if self.eat_todo() {
            ExpressionKind::Todo
        } else {
            ExpressionKind::Variable(self.name(Kind::Lower, "a name")?.symbol)
        };
        Ok(Expression { span: self.since(start), kind })
    }

    /// `todo` is a later feature. To `par` it is a name like any other, so it is a keyword only in
    /// a definition that has not bound it.
    pub(super) fn eat_todo(&mut self) -> bool {
        !self.binds_todo && self.eat_word("todo")
    }

    pub(super) fn chain(&mut self) -> Result<Expression> {
        let head = self.subject()?;
        let mut steps = Vec::new();
        while !ends_in_loop(&steps) && self.step(&mut steps)? {}
        let mut cases = None;
        if self.at_case() && !ends_in_loop(&steps) {
            cases = Some(Box::new(self.cases(false, Self::expression)?));
        }
        if steps.is_empty() && cases.is_none() {
            return Ok(head);
        }
        let span = self.since(head.span);
        Ok(Expression { span, kind: ExpressionKind::Chain(Box::new(head), steps, cases) })
    }

    pub(super) fn at_case(&self) -> bool {
        self.at(Kind::Dot) && self.word(1) == "case"
    }

    /// Adds the step at the cursor, if there is one that both expressions and commands have.
    pub(super) fn step(&mut self, steps: &mut Vec<Step>) -> Result<bool> {
        let start = self.span();
        let kind = match self.kind(0) {
            Kind::OpenParen => return self.sends(steps).map(|()| true),
            Kind::Pipe => {
                self.advance();
                StepKind::Pipe(self.subject()?)
            }
            Kind::Dot if !self.at_case() => self.dotted_step()?,
            _ => return Ok(false),
        };
        steps.push(Step { span: self.since(start), kind });
        Ok(true)
    }

    /// Each argument is a step of its own, which spans from the opening parenthesis.
    fn sends(&mut self, steps: &mut Vec<Step>) -> Result<()> {
        let start = self.span();
        for argument in self.arguments()? {
            let end = match &argument {
                Argument::Type(written) => written.span,
                Argument::Value(value) => value.span,
            };
            steps.push(Step { span: start.to(end), kind: StepKind::Send(argument) });
        }
        if let Some(last) = steps.last_mut() {
            last.span = self.since(start);
        }
        Ok(())
    }

    fn dotted_step(&mut self) -> Result<StepKind> {
        let word = self.word(1);
        if !matches!(word, "begin" | "unfounded" | "loop" | "try" | "default") {
            return self.branch_name().map(StepKind::Select);
        }
        self.advance();
        Ok(match word {
            _ if self.eat_word("loop") => StepKind::Loop(self.label(true)?),
            _ if self.eat_word("try") => StepKind::Try(self.label(true)?),
            _ if self.eat_word("default") => StepKind::Default(self.fallback()?),
            _ => StepKind::Begin(self.begin()?),
        })
    }
}

/// No step can follow a `.loop`.
pub(super) fn ends_in_loop(steps: &[Step]) -> bool {
    matches!(steps.last(), Some(Step { kind: StepKind::Loop(_), .. }))
}
