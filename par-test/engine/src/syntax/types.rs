//! Types, and the lists of items that they share with patterns.

use super::Dialect;
use super::ast::{Binder, Constraint, Fixpoint, Item, Name, Type, TypeKind};
use super::lexer::Kind;
use super::parser::{Parser, later_dialect};
use crate::diagnostic::Result;

impl Parser<'_> {
    pub(super) fn annotation(&mut self) -> Result<Option<Type>> {
        if self.eat(Kind::Colon) { self.type_().map(Some) } else { Ok(None) }
    }

    pub(super) fn type_(&mut self) -> Result<Type> {
        let start = self.span();
        let kind = self.nested(Self::type_kind)?;
        Ok(Type { span: self.since(start), kind })
    }

    fn inner_type(&mut self) -> Result<Box<Type>> {
        self.type_().map(Box::new)
    }

    fn type_kind(&mut self) -> Result<TypeKind> {
        Ok(match self.kind(0) {
            Kind::Bang | Kind::Question => {
                let is_unit = self.at(Kind::Bang);
                self.advance();
                if is_unit { TypeKind::Unit } else { TypeKind::Continuation }
            }
            Kind::Upper => {
                let path = self.path()?;
                let has_arguments = self.eat(Kind::Less);
                let arguments = has_arguments.then(|| self.list(Kind::Greater, Self::type_));
                TypeKind::Named(path, arguments.transpose()?.unwrap_or_default())
            }
            Kind::OpenParen | Kind::OpenBracket | Kind::Less => {
                let is_pair = self.kind(self.after_binders()) == Kind::OpenParen;
                let (items, rest) = (self.items(Self::type_)?, self.inner_type()?);
                if is_pair { TypeKind::Pair(items, rest) } else { TypeKind::Function(items, rest) }
            }
            Kind::OpenBrace => {
                self.advance();
                let inner = self.type_()?;
                self.expect(Kind::CloseBrace, "`}`")?;
                inner.kind
            }
            _ if self.at_variable() => TypeKind::Variable(self.variable("a type")?.symbol),
            _ => return self.keyword_type(),
        })
    }

    fn keyword_type(&mut self) -> Result<TypeKind> {
        let word = self.word(0);
        if !matches!(
            word,
            "either" | "choice" | "recursive" | "iterative" | "self" | "box" | "dual"
        ) {
            return Err(self.expected("a type"));
        }
        self.advance();
        Ok(match word {
            "either" => TypeKind::Either(self.branches(Self::type_)?),
            "choice" => TypeKind::Choice(self.branches(Self::method_type)?),
            "self" => TypeKind::SelfReference(self.label(false)?),
            "dual" => TypeKind::Dual(self.inner_type()?),
            "box" if self.at(Kind::Less) && self.touches(0) && self.is_later_box() => {
                return Err(later_dialect(self.span(), "`box<...>`", "write `box` alone"));
            }
            "box" => TypeKind::Box(self.inner_type()?),
            "recursive" => {
                TypeKind::Fixpoint(Fixpoint::Recursive, self.label(false)?, self.inner_type()?)
            }
            _ => TypeKind::Fixpoint(Fixpoint::Iterative, self.label(false)?, self.inner_type()?),
        })
    }

    fn is_later_box(&self) -> bool {
        matches!(self.word(1), "share" | "drop" | "once" | "data")
            || !matches!(self.kind(self.after_binders()), Kind::OpenParen | Kind::OpenBracket)
    }

    fn branches(&mut self, rest: fn(&mut Self) -> Result<Type>) -> Result<Vec<(Name, Type)>> {
        let mut branches = Vec::new();
        self.braces(|parser| {
            let name = parser.branch_name()?;
            if parser.at(Kind::Star) {
                let instead = "remove the `*`, and select the branch where the value is dropped";
                return Err(later_dialect(parser.span(), "a starred branch", instead));
            }
            branches.push((name, rest(parser)?));
            Ok(())
        })?;
        Ok(branches)
    }

    /// What follows the name in a branch of a `choice`.
    fn method_type(&mut self) -> Result<Type> {
        let start = self.span();
        self.nested(|parser| {
            let parameters = parser.method_parameters(Self::type_)?;
            let result = parser.type_()?;
            if parameters.is_empty() {
                return Ok(result);
            }
            let kind = TypeKind::Function(parameters, Box::new(result));
            Ok(Type { span: parser.since(start), kind })
        })
    }

    /// Any number of `(...)`, and then `=>`.
    pub(super) fn method_parameters<T>(
        &mut self,
        value: fn(&mut Self) -> Result<T>,
    ) -> Result<Vec<Item<T>>> {
        let mut parameters = Vec::new();
        while self.at(Kind::OpenParen) || self.at(Kind::Less) {
            parameters.extend(self.items(value)?);
        }
        self.expect(Kind::Arrow, "`=>`")?;
        Ok(parameters)
    }

    /// How far ahead the token after a `<a, b: box>` at the cursor is.
    pub(super) fn after_binders(&self) -> usize {
        if !self.at(Kind::Less) {
            return 0;
        }
        let is_inside = |ahead| matches!(self.kind(ahead), Kind::Lower | Kind::Colon | Kind::Comma);
        (1..).find(|ahead| !is_inside(*ahead)).map_or(0, |close| close + 1)
    }

    /// `(...)` or `[...]`, perhaps after implicit binders. Each item is a level of nesting.
    pub(super) fn items<T>(&mut self, value: fn(&mut Self) -> Result<T>) -> Result<Vec<Item<T>>> {
        let mut outside = if self.at(Kind::Less) { self.implicit_binders()? } else { Vec::new() };
        let close = match self.kind(0) {
            Kind::OpenParen => Kind::CloseParen,
            Kind::OpenBracket => Kind::CloseBracket,
            _ => return Err(self.expected("`(` or `[` after the type variables")),
        };
        self.advance();
        let (is_implicit, mut is_of_types) = (!outside.is_empty(), false);
        if self.at(close) {
            return Err(self.expected("at least one item").hint("`!` stands for nothing"));
        }
        let mut count = 0;
        self.list(close, |parser| {
            parser.deepen()?;
            count += 1;
            if is_implicit && count > 1 {
                return Err(parser.expected("the closing bracket").hint(
                    "implicit type variables are inferred from one item; write `<a>[A] [B] C`",
                ));
            }
            if !is_implicit && (parser.eat_word("type") || is_of_types) {
                is_of_types = parser.dialect == Dialect::Of2025;
                return parser.binder().map(Item::Type);
            }
            let mut binders = std::mem::take(&mut outside);
            if parser.at_inner_binders() {
                binders.extend(parser.implicit_binders()?);
            }
            Ok(Item::Value(binders, value(parser)?))
        })
    }

    /// In `[<a>(a) B] C` the binder is the pair's. With a space after it, it is the function's.
    fn at_inner_binders(&self) -> bool {
        let after = self.after_binders();
        let opens = matches!(self.kind(after), Kind::OpenParen | Kind::OpenBracket);
        after > 0 && !(opens && self.touches(after))
    }

    pub(super) fn implicit_binders(&mut self) -> Result<Vec<Binder>> {
        self.advance();
        self.list(Kind::Greater, |parser| parser.deepen().and_then(|()| parser.binder()))
    }

    fn binder(&mut self) -> Result<Binder> {
        let name = self.variable("a lower-case type variable")?;
        if !self.eat(Kind::Colon) {
            return Ok(Binder { name, constraint: Constraint::Any });
        }
        let constraint = match self.word(0) {
            "box" | "share" => Constraint::Box,
            "data" => Constraint::Data,
            "number" => Constraint::Number,
            "signed" => Constraint::Signed,
            word @ ("drop" | "once") => {
                let what = format!("the constraint `{word}`");
                return Err(later_dialect(self.span(), &what, "write `box`"));
            }
            _ => return Err(self.expected("`box`, `data`, `number` or `signed`")),
        };
        self.advance();
        Ok(Binder { name, constraint })
    }
}
