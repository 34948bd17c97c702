//! Operands: constructions, and chains of steps on a value.

use super::Dialect;
use super::ast::{Argument, Begin, Expression, ExpressionKind, Step, StepKind, Type};
use super::lexer::Kind;
use super::parser::Parser;
use crate::diagnostic::Result;

impl Parser<'_> {
    pub(super) fn operand(&mut self) -> Result<Expression> {
        self.nested(|parser| {
            if parser.at_subject() {
                let head = parser.subject()?;
                return parser.chain(head);
            }
            let start = parser.span();
            let kind = if parser.at(Kind::Lower) { parser.keyword_form() } else { parser.form() }?;
            let value = Expression { span: parser.since(start), kind };
            if parser.at(Kind::Pipe) { parser.chain(value) } else { Ok(value) }
        })
    }

    fn inner_operand(&mut self) -> Result<Box<Expression>> {
        self.operand().map(Box::new)
    }

    fn inner_expression(&mut self) -> Result<Box<Expression>> {
        self.expression().map(Box::new)
    }

    fn after_in(&mut self) -> Result<Box<Expression>> {
        self.expect_word("in")?;
        self.inner_expression()
    }

    pub(super) fn at_subject(&self) -> bool {
        self.at_variable() || self.at(Kind::Upper) || self.at(Kind::OpenBrace)
    }

    /// A name, or an expression in braces.
    pub(super) fn subject(&mut self) -> Result<Expression> {
        let start = self.span();
        let kind = if self.at(Kind::Upper) {
            ExpressionKind::Global(self.path()?)
        } else if self.eat(Kind::OpenBrace) {
            let inner = self.in_condition(false, Self::expression)?;
            self.expect(Kind::CloseBrace, "`}`")?;
            inner.kind
        } else {
            ExpressionKind::Variable(self.variable("a name")?.symbol)
        };
        Ok(Expression { span: self.since(start), kind })
    }

    fn form(&mut self) -> Result<ExpressionKind> {
        Ok(match self.kind(0) {
            Kind::Integer | Kind::Float | Kind::Minus | Kind::Plus => {
                ExpressionKind::Literal(self.number()?)
            }
            Kind::String => ExpressionKind::Literal(self.string()?),
            Kind::Less if matches!(self.kind(1), Kind::Less | Kind::Link) => {
                ExpressionKind::Literal(self.bytes()?)
            }
            Kind::Backtick => self.template()?,
            Kind::Bang => {
                self.advance();
                ExpressionKind::Unit
            }
            Kind::Star if self.kind(1) == Kind::OpenParen => {
                self.skip(2);
                ExpressionKind::List(self.list(Kind::CloseParen, Self::expression)?)
            }
            Kind::Dot => ExpressionKind::Tag(self.branch_name()?, self.inner_operand()?),
            Kind::OpenParen => {
                let arguments = self.arguments()?;
                let hint = "`(a) b` is a pair; to group, use braces: `{a + b} * c`";
                if !self.may_start_operand() {
                    return Err(self.expected("the rest of the pair").hint(hint));
                }
                ExpressionKind::Pair(arguments, self.inner_operand()?)
            }
            Kind::OpenBracket | Kind::Less
                if self.kind(self.after_binders()) == Kind::OpenBracket =>
            {
                ExpressionKind::Function(self.items(Self::pattern)?, self.inner_expression()?)
            }
            _ => return Err(self.expected("an expression")),
        })
    }

    fn may_start_operand(&self) -> bool {
        match self.kind(0) {
            Kind::Star => self.kind(1) == Kind::OpenParen,
            Kind::Minus | Kind::Plus => self.touches(1),
            Kind::Slash | Kind::EqualEqual | Kind::Comma | Kind::CloseParen | Kind::End => false,
            _ => true,
        }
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
            _ if self.eat_word("box") => ExpressionKind::Box(self.inner_operand()?),
            _ if self.eat_word("neg") => ExpressionKind::Negation(self.inner_operand()?),
            _ if self.eat_word("not") => ExpressionKind::Not(Box::new(self.comparison()?)),
            _ => return Err(self.expected("an expression")),
        })
    }

    fn choice(&mut self) -> Result<ExpressionKind> {
        let (mut branches, mut otherwise) = (Vec::new(), None);
        self.braces(|parser| {
            parser.refuse_after_else(otherwise.is_some())?;
            if parser.eat_word("else") {
                otherwise = Some(Box::new(parser.after_arrow(Self::expression)?));
            } else {
                branches.push((parser.branch_name()?, parser.method()?));
            }
            Ok(())
        })?;
        Ok(ExpressionKind::Choice(branches, otherwise))
    }

    /// What follows the name in a branch of a `case`.
    fn method(&mut self) -> Result<Expression> {
        let start = self.span();
        self.nested(|parser| {
            let parameters = parser.method_parameters(Self::pattern)?;
            let body = parser.expression()?;
            if parameters.is_empty() {
                return Ok(body);
            }
            let kind = ExpressionKind::Function(parameters, Box::new(body));
            Ok(Expression { span: parser.since(start), kind })
        })
    }

    fn begin(&mut self) -> Result<Begin> {
        let is_unfounded = self.word(0) == "unfounded";
        self.advance();
        Ok(Begin { label: self.label(false)?, is_unfounded })
    }

    fn arguments(&mut self) -> Result<Vec<Argument>> {
        self.advance();
        if self.at(Kind::CloseParen) {
            return Err(self.expected("at least one value").hint("`!` stands for nothing"));
        }
        let mut is_of_types = false;
        self.list(Kind::CloseParen, |parser| {
            let start = parser.span();
            if parser.eat_word("type") || is_of_types {
                let argument = parser.type_()?;
                if parser.word(0) != "in" {
                    is_of_types = parser.dialect == Dialect::Of2025;
                    return Ok(Argument::Type(argument));
                }
                let kind = ExpressionKind::Ascription(Box::new(argument), parser.after_in()?);
                return Ok(Argument::Value(Expression { span: parser.since(start), kind }));
            }
            parser.expression().map(Argument::Value)
        })
    }

    fn chain(&mut self, mut head: Expression) -> Result<Expression> {
        loop {
            let mut steps = Vec::new();
            while self.step(&mut steps)? {}
            let cases = self.at_case().then(|| self.cases(false, Self::expression)).transpose()?;
            if steps.is_empty() && cases.is_none() {
                return Ok(head);
            }
            let (span, is_last) = (self.since(head.span), cases.is_none());
            let kind = ExpressionKind::Chain(Box::new(head), steps, cases.map(Box::new));
            head = Expression { span, kind };
            if is_last || self.at(Kind::OpenParen) || self.at_next_branch() {
                return Ok(head);
            }
            self.deepen()?;
        }
    }

    pub(super) fn at_case(&self) -> bool {
        self.at(Kind::Dot) && self.word(1) == "case"
    }

    /// Adds the step at the cursor, if there is one that both expressions and commands have.
    pub(super) fn step(&mut self, steps: &mut Vec<Step>) -> Result<bool> {
        let start = self.span();
        let kind = match self.kind(0) {
            Kind::OpenParen => {
                let arguments = self.arguments()?;
                steps.extend(arguments.into_iter().map(|argument| {
                    let (Argument::Type(Type { span, .. })
                    | Argument::Value(Expression { span, .. })) = argument;
                    Step { span: start.to(span), kind: StepKind::Send(argument) }
                }));
                steps.last_mut().into_iter().for_each(|last| last.span = self.since(start));
                return Ok(true);
            }
            Kind::Pipe => {
                self.advance();
                StepKind::Pipe(self.subject()?)
            }
            Kind::Dot if self.at_case() || (self.starts_line() && self.at_next_branch()) => {
                return Ok(false);
            }
            Kind::Dot => self.dotted_step()?,
            _ => return Ok(false),
        };
        steps.push(Step { span: self.since(start), kind });
        Ok(true)
    }

    fn dotted_step(&mut self) -> Result<StepKind> {
        let word = self.word(1);
        let is_default = word == "default" && self.kind(2) == Kind::OpenParen;
        if !is_default && !matches!(word, "begin" | "unfounded" | "loop" | "try") {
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

    /// Whether `.name pattern =>` is ahead: commas between branches may be left out.
    fn at_next_branch(&self) -> bool {
        if self.is_in_condition || !self.at(Kind::Dot) {
            return false;
        }
        let mut ahead = 2;
        while self.kind(ahead) == Kind::OpenParen {
            ahead = self.after_group(ahead);
        }
        ahead += usize::from(self.word(ahead) == "try");
        if self.kind(ahead) == Kind::Lower && self.kind(ahead + 1) == Kind::Colon {
            return true;
        }
        let is_name = self.kind(ahead) == Kind::Lower && self.word(ahead) != "else";
        ahead += usize::from(is_name || self.kind(ahead) == Kind::Bang);
        self.kind(ahead) == Kind::Arrow
    }
}
