//! Statements and commands, and which of them may follow which.

use super::ast::{Arithmetic, Block, Ending, If, Statement, StatementKind, Step, StepKind};
use super::chains::ends_in_loop;
use super::lexer::Kind;
use super::parser::Parser;
use crate::diagnostic::{Error, Result};

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Result<Block> {
        let start = self.expect(Kind::OpenBrace, "`{`")?;
        let mut statements: Vec<Statement> = Vec::new();
        while !self.at(Kind::CloseBrace) {
            let start = self.span();
            let kind = self.nested(Self::statement)?;
            let statement = Statement { span: self.since(start), kind };
            if let Some(before) = statements.last() {
                check_order(before, &statement)?;
            }
            if let StatementKind::Command(_, steps, Ending::None) = &statement.kind
                && !ends_in_loop(steps)
            {
                self.eat(Kind::Semicolon);
            }
            statements.push(statement);
        }
        self.advance();
        Ok(Block { span: self.since(start), statements })
    }

    fn statement(&mut self) -> Result<StatementKind> {
        Ok(match self.word(0) {
            "if" => StatementKind::If(self.if_statement()?),
            "catch" => StatementKind::Catch(self.catch(Self::block)?),
            "poll" | "repoll" => StatementKind::Poll(self.poll(Self::block)?),
            "submit" => {
                let (label, clients) = self.clients()?;
                StatementKind::Submit(label, clients)
            }
            _ if self.eat_word("let") => {
                let pattern = self.pattern()?;
                self.expect(Kind::Equal, "`=`")?;
                StatementKind::Let(pattern, self.expression()?)
            }
            _ if self.eat_word("throw") => {
                StatementKind::Throw(self.label(false)?, self.expression()?)
            }
            _ if self.eat_todo() => StatementKind::Todo,
            _ => match self.update_operator() {
                Some(operator) => {
                    let name = self.name(Kind::Lower, "a name")?;
                    self.advance();
                    StatementKind::Update(name, operator, self.expression()?)
                }
                None => self.command()?,
            },
        })
    }

    /// The operator of a `name += value` at the cursor.
    fn update_operator(&self) -> Option<Arithmetic> {
        Some(match self.kind(1) {
            Kind::PlusEqual => Arithmetic::Add,
            Kind::MinusEqual => Arithmetic::Subtract,
            Kind::StarEqual => Arithmetic::Multiply,
            Kind::SlashEqual => Arithmetic::Divide,
            _ => return None,
        })
    }

    /// `if { ... }`, `if condition => { ... }` or `if {condition} => { ... }`
    fn if_statement(&mut self) -> Result<If<Block>> {
        let has_braces = self.kind(1) == Kind::OpenBrace;
        if has_braces && self.kind(self.after_group(1)) != Kind::Arrow {
            let after = self.after_group(1);
            if self.kind(after).is_operator() || matches!(self.word(after), "and" | "or" | "is") {
                return Err(Error::new(self.span(), "this condition cannot start with a brace")
                    .label("the brace would start the branches of this `if`")
                    .hint("put braces around the whole condition too"));
            }
            return self.branching_if(Self::block);
        }
        let span = self.advance();
        // These braces are a part of the `if`, and so hide no name that the condition binds.
        if has_braces {
            self.advance();
        }
        let condition = self.disjunction()?;
        if has_braces {
            self.expect(Kind::CloseBrace, "`}`")?;
        }
        let branches = vec![(condition, self.after_arrow(Self::block)?)];
        Ok(If { span, branches, otherwise: Some(Block { span, statements: Vec::new() }) })
    }

    fn command(&mut self) -> Result<StatementKind> {
        if self.at(Kind::OpenBrace) {
            return Err(self.expected("a command").hint("name the value with `let` first"));
        }
        if !matches!(self.kind(0), Kind::Lower | Kind::Upper) {
            return Err(self.expected("a command or `}`"));
        }
        let subject = self.subject()?;
        let mut steps = Vec::new();
        while !ends_in_loop(&steps) {
            if self.at_items(Kind::OpenBracket) {
                self.receives(&mut steps)?;
            } else if !self.step(&mut steps)? {
                break;
            }
        }
        let ending = match self.kind(0) {
            _ if ends_in_loop(&steps) => Ending::None,
            _ if self.eat(Kind::Question) => Ending::Continue,
            _ if self.eat(Kind::Bang) => Ending::Break,
            _ if self.eat(Kind::Link) => Ending::Link(self.expression()?),
            _ if self.at_case() => Ending::Case(Box::new(self.cases(true, Self::block)?)),
            Kind::Equal => {
                return Err(self.expected("a command").hint("to assign, write `let name = value`"));
            }
            _ => Ending::None,
        };
        Ok(StatementKind::Command(subject, steps, ending))
    }

    /// `[a, b]` as a command.
    fn receives(&mut self, steps: &mut Vec<Step>) -> Result<()> {
        let start = self.span();
        for item in self.items(Self::pattern)? {
            steps.push(Step { span: self.since(start), kind: StepKind::Receive(item) });
        }
        Ok(())
    }
}

/// Refuses the orders of statements that `par` has no grammar for.
fn check_order(before: &Statement, next: &Statement) -> Result<()> {
    if let StatementKind::Poll(poll) = &before.kind {
        return Err(Error::new(next.span, "nothing can follow a `poll`")
            .label("comes after it")
            .related(poll.span, "ends its block")
            .hint("move this into the `else` branch"));
    }
    let has_branches =
        matches!(before.kind, StatementKind::If(_) | StatementKind::Command(_, _, Ending::Case(_)));
    let (what, hint) = match next.kind {
        _ if !has_branches => return Ok(()),
        StatementKind::Update(..) => ("an update", "write it out: `let n = n + 1`"),
        StatementKind::Catch(_) => ("`catch`", "put `let _ = !` between the two"),
        StatementKind::Throw(..) => ("`throw`", "put `let _ = !` between the two"),
        StatementKind::Poll(_) => ("`poll`", "put `let _ = !` between the two"),
        StatementKind::Submit(..) => ("`submit`", "move it into the branches"),
        _ => return Ok(()),
    };
    Err(Error::new(next.span, format!("{what} cannot come straight after `if` or `.case`"))
        .label("only `let`, `if` or a command can")
        .hint(hint))
}
