//! Statements and commands.

use super::ast::{Block, Ending, If, Statement, StatementKind, Step, StepKind};
use super::lexer::Kind;
use super::parser::Parser;
use crate::diagnostic::Result;

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Result<Block> {
        let start = self.expect(Kind::OpenBrace, "`{`")?;
        let mut statements = Vec::new();
        while !self.eat(Kind::CloseBrace) {
            let start = self.span();
            let kind = self.in_condition(false, |parser| parser.nested(Self::statement))?;
            statements.push(Statement { span: self.since(start), kind });
            self.eat(Kind::Semicolon);
        }
        Ok(Block { span: self.since(start), statements })
    }

    fn statement(&mut self) -> Result<StatementKind> {
        Ok(match self.keyword() {
            "let" => {
                self.advance();
                let pattern = self.pattern()?;
                self.expect(Kind::Equal, "`=`")?;
                StatementKind::Let(pattern, self.expression()?)
            }
            "catch" => StatementKind::Catch(self.catch(Self::block)?),
            "throw" => {
                self.advance();
                StatementKind::Throw(self.label(false)?, self.expression()?)
            }
            "if" if self.at_branching_if() => StatementKind::If(self.branching_if(Self::block)?),
            "if" => {
                let span = self.advance();
                let branches = vec![self.guarded(Self::block)?];
                let otherwise = Some(Block { span, statements: Vec::new() });
                StatementKind::If(If { span, branches, otherwise })
            }
            "poll" | "repoll" => StatementKind::Poll(self.poll(Self::block)?),
            "submit" => {
                let (label, clients) = self.clients()?;
                StatementKind::Submit(label, clients)
            }
            _ => match self.arithmetic(1) {
                Some(operator) if self.at_variable() && self.kind(2) == Kind::Equal => {
                    let name = self.variable("a name")?;
                    self.skip(2);
                    StatementKind::Update(name, operator, self.expression()?)
                }
                _ => self.command()?,
            },
        })
    }

    /// The condition of a single `if` may start with a brace too, but then it goes on after it.
    fn at_branching_if(&self) -> bool {
        if self.kind(1) != Kind::OpenBrace {
            return false;
        }
        let after = self.after_group(1);
        let is_word = matches!(self.word(after), "and" | "or" | "is");
        let ends = [Kind::Lower, Kind::Upper, Kind::OpenBrace, Kind::CloseBrace, Kind::Semicolon];
        !is_word && (ends.contains(&self.kind(after)) || self.kind(after) == Kind::End)
    }

    fn command(&mut self) -> Result<StatementKind> {
        if !self.at_subject() {
            return Err(self.expected("a command or `}`"));
        }
        let (subject, mut steps) = (self.subject()?, Vec::new());
        loop {
            if self.kind(self.after_binders()) == Kind::OpenBracket {
                let start = self.span();
                let items = self.items(Self::pattern)?;
                let span = self.since(start);
                steps
                    .extend(items.into_iter().map(|it| Step { span, kind: StepKind::Receive(it) }));
            } else if !self.step(&mut steps)? {
                break;
            }
        }
        let ending = match self.kind(0) {
            _ if self.eat(Kind::Question) => Ending::Continue,
            _ if self.eat(Kind::Bang) => Ending::Break,
            _ if self.eat(Kind::Link) => Ending::Link(self.expression()?),
            _ if self.at_case() => Ending::Case(Box::new(self.cases(true, Self::block)?)),
            Kind::Equal => {
                return Err(self.expected("a command").hint("to assign, write `let name = value`"));
            }
            _ if steps.is_empty() => {
                return Err(self.expected("a command such as `.name` or `(value)`"));
            }
            _ => Ending::None,
        };
        Ok(StatementKind::Command(subject, steps, ending))
    }
}
