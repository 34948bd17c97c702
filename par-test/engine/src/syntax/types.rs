//! Types, and the lists of items that they share with patterns.

use super::ast::{Binder, Branches, Constraint, Fixpoint, Item, Type, TypeKind};
use super::lexer::Kind;
use super::parser::{Parser, Rule, keep_last_of_each};
use crate::diagnostic::Result;

impl<'a> Parser<'a> {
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
            Kind::Lower => TypeKind::Variable(self.name(Kind::Lower, "a type")?.symbol),
            Kind::Upper => {
                let path = self.path()?;
                let mut arguments = Vec::new();
                if self.eat(Kind::Less) {
                    arguments = self.filled_list(Kind::Greater, Self::type_)?;
                }
                TypeKind::Named(path, arguments)
            }
            _ if self.eat(Kind::Bang) => TypeKind::Unit,
            _ if self.eat(Kind::Question) => TypeKind::Continuation,
            _ if self.at_items(Kind::OpenParen) => {
                TypeKind::Pair(self.items(Self::type_)?, self.inner_type()?)
            }
            _ if self.at_items(Kind::OpenBracket) => {
                TypeKind::Function(self.items(Self::type_)?, self.inner_type()?)
            }
            _ if self.eat_word("either") => TypeKind::Either(self.branches(Self::type_)?),
            _ if self.eat_word("choice") => TypeKind::Choice(self.branches(Self::method_type)?),
            _ if self.eat_word("self") => TypeKind::SelfReference(self.label(false)?),
            _ if self.eat_word("dual") => TypeKind::Dual(self.inner_type()?),
            _ if self.eat_word("box") => {
                let captures = self.box_constraint().unwrap_or(Constraint::Share);
                TypeKind::Box(captures, self.inner_type()?)
            }
            _ if self.eat_word("recursive") => {
                TypeKind::Fixpoint(Fixpoint::Recursive, self.label(false)?, self.inner_type()?)
            }
            _ if self.eat_word("iterative") => {
                TypeKind::Fixpoint(Fixpoint::Iterative, self.label(false)?, self.inner_type()?)
            }
            Kind::OpenBrace => {
                return Err(self.expected("a type").hint("a type needs no braces; remove them"));
            }
            _ => return Err(self.expected("a type")),
        })
    }

    /// The `<c>` after `box`. In `box <data>[data] T` it binds a variable of that name instead,
    /// which shows in the space before it and the bracket that touches it.
    pub(super) fn box_constraint(&mut self) -> Option<Constraint> {
        let constraint = match self.word(1) {
            "any" => Constraint::Any,
            "none" => Constraint::Nothing,
            word => constraint_named(word)?,
        };
        let is_binder = matches!(self.kind(3), Kind::OpenParen | Kind::OpenBracket)
            && self.touches(3)
            && !self.follows_closely();
        if !self.at(Kind::Less) || self.kind(2) != Kind::Greater || is_binder {
            return None;
        }
        self.skip(3);
        Some(constraint)
    }

    fn follows_closely(&self) -> bool {
        self.previous().end == self.span().start
    }

    fn branches(&mut self, rest: Rule<'a, Type>) -> Result<Branches> {
        let mut branches = Branches { all: Vec::new(), star: None };
        self.braces(|parser| {
            let name = parser.starrable_name(&mut branches.star)?;
            branches.all.push((name, rest(parser)?));
            Ok(())
        })?;
        keep_last_of_each(&mut branches.all, |(name, _)| *name);
        Ok(branches)
    }

    /// What follows the name in a branch of a `choice`.
    fn method_type(&mut self) -> Result<Type> {
        let start = self.span();
        self.nested(|parser| {
            let mut parameters = Vec::new();
            while parser.at(Kind::OpenParen) {
                parameters.extend(parser.items(Self::type_)?);
            }
            let result = parser.after_arrow(Self::type_)?;
            if parameters.is_empty() {
                return Ok(result);
            }
            let kind = TypeKind::Function(parameters, Box::new(result));
            Ok(Type { span: parser.since(start), kind })
        })
    }

    /// How far ahead the token after a `<a, b: box>` at the cursor is. Without one, 0.
    fn after_binders(&self) -> usize {
        if !self.at(Kind::Less) {
            return 0;
        }
        let mut close = 1;
        while matches!(self.kind(close), Kind::Lower | Kind::Keyword | Kind::Colon | Kind::Comma) {
            close += 1;
        }
        if self.kind(close) == Kind::Greater { close + 1 } else { 0 }
    }

    /// Whether [`items`](Self::items) in this kind of bracket are at the cursor.
    pub(super) fn at_items(&self, open: Kind) -> bool {
        self.kind(self.after_binders()) == open
    }

    /// `(...)` or `[...]`, perhaps after implicit binders. Each item is a level of nesting.
    pub(super) fn items<T>(&mut self, value: Rule<'a, T>) -> Result<Vec<Item<T>>> {
        let binders = if self.at(Kind::Less) { self.implicit_binders()? } else { Vec::new() };
        let close = if self.at(Kind::OpenParen) { Kind::CloseParen } else { Kind::CloseBracket };
        self.advance();
        if binders.is_empty() {
            return self.filled_list(close, |parser| parser.item(value));
        }
        self.deepen()?;
        let only = Item::Value(binders, value(self)?);
        if !self.eat(close) {
            return Err(self
                .expected("the closing bracket")
                .hint("implicit type variables are inferred from one item; write `<a>[A] [B] C`"));
        }
        Ok(vec![only])
    }

    fn item<T>(&mut self, value: Rule<'a, T>) -> Result<Item<T>> {
        self.deepen()?;
        if self.eat_word("type") {
            return self.binder().map(Item::Type);
        }
        let binders = if self.at_inner_binders() { self.implicit_binders()? } else { Vec::new() };
        Ok(Item::Value(binders, value(self)?))
    }

    /// Whether the binders at the cursor are those of an item, as later versions write them.
    /// In `[<a>(a) B] C` they are the pair's; with a space before the parenthesis, the item's.
    fn at_inner_binders(&self) -> bool {
        let after = self.after_binders();
        let opens = matches!(self.kind(after), Kind::OpenParen | Kind::OpenBracket);
        after > 0 && !(opens && self.touches(after))
    }

    pub(super) fn implicit_binders(&mut self) -> Result<Vec<Binder>> {
        self.advance();
        self.filled_list(Kind::Greater, |parser| {
            parser.deepen()?;
            parser.binder()
        })
    }

    fn binder(&mut self) -> Result<Binder> {
        let name = self.name(Kind::Lower, "a lower-case type variable")?;
        if !self.eat(Kind::Colon) {
            return Ok(Binder { name, constraint: Constraint::Any });
        }
        let Some(constraint) = constraint_named(self.word(0)) else {
            return Err(self
                .expected("a constraint")
                .hint("write `drop`, `box` or `share`, `data`, `number` or `signed`"));
        };
        self.advance();
        Ok(Binder { name, constraint })
    }
}

fn constraint_named(word: &str) -> Option<Constraint> {
    Some(match word {
        "drop" => Constraint::Drop,
        "box" | "share" => Constraint::Share,
        "data" => Constraint::Data,
        "number" => Constraint::Number,
        "signed" => Constraint::Signed,
        _ => return None,
    })
}
