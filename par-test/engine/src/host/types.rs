//! Par types as the host builds them, and their translation into the checker's interned ones.

use std::fmt;
use std::sync::Arc;

use crate::symbol::Symbols;
use crate::syntax::ast::{Constraint, Fixpoint, Primitive};
use crate::types::{Marks, Node, Ty, Types, VarKind, Vars};

/// A Par type. It displays as it is written in Par.
///
/// ```
/// use par_engine::Type;
///
/// let counter = Type::iterative_box_choice(
///     None,
///     [("add", Type::function(Type::nat(), Type::self_(None))), ("total", Type::nat())],
/// );
/// assert_eq!(counter.to_string(), "iterative box choice { .add => [Nat] self, .total => Nat }");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Type(pub(super) Arc<Form>);

type Label = Option<String>;

/// No written label has a space, so the `self`s of a list's item keep their meaning.
const LIST_LABEL: &str = "the list";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Primitive(Primitive),
    Unit,
    Continuation,
    Variable(String),
    SelfReference(Label),
    Dual(Type),
    Box(Type),
    Pair(Type, Type),
    Function(Type, Type),
    Either(Vec<(String, Type)>),
    Choice(Vec<(String, Type)>),
    Fixpoint(Fixpoint, Label, Type),
    Exists(String, Type),
    Forall(String, Type),
}

/// Why a [`Type`] is not a type of Par, or could not be compared with one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TypeError {
    /// A variable or a `self` is outside what binds it.
    #[error("`{0}` is not bound in the type")]
    Unbound(String),
    /// `self` is not under an `either` of its recursive type, or a `choice` of its iterative one.
    #[error("the `self` of `{0}` is not guarded")]
    Unguarded(String),
    /// Two branches have this name.
    #[error("the type has two branches `.{0}`")]
    RepeatedBranch(String),
    /// The checker could not compare it with another type, for this reason.
    #[error("the types could not be compared: {0}")]
    Undecided(String),
}

macro_rules! primitives {
    ($($method:ident $name:ident)*) => {$(
        #[doc = concat!("`", stringify!($name), "`")]
        pub fn $method() -> Self {
            Form::Primitive(Primitive::$name).into_type()
        }
    )*};
}

impl Form {
    fn into_type(self) -> Type {
        Type(Arc::new(self))
    }
}

fn owned<'a>(branches: impl IntoIterator<Item = (&'a str, Type)>) -> Vec<(String, Type)> {
    branches.into_iter().map(|(name, part)| (name.to_owned(), part)).collect()
}

impl Type {
    primitives!(nat Nat int Int float Float string String char Char byte Byte bytes Bytes);

    /// `!`
    pub fn unit() -> Self {
        Form::Unit.into_type()
    }

    /// `?`
    pub fn continuation() -> Self {
        Form::Continuation.into_type()
    }

    /// `either { .false!, .true! }`
    pub fn bool() -> Self {
        Self::either([("false", Self::unit()), ("true", Self::unit())])
    }

    /// `List<item>`
    pub fn list(item: Self) -> Self {
        let label = Some(LIST_LABEL);
        let cell = Self::pair(item, Self::self_(label));
        Self::recursive(label, Self::either([("end", Self::unit()), ("item", cell)]))
    }

    /// `(first) rest`
    pub fn pair(first: Self, rest: Self) -> Self {
        Form::Pair(first, rest).into_type()
    }

    /// `[parameter] result`
    pub fn function(parameter: Self, result: Self) -> Self {
        Form::Function(parameter, result).into_type()
    }

    /// `either { .name payload, ... }`
    pub fn either<'a>(branches: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Form::Either(owned(branches)).into_type()
    }

    /// `choice { .name => result, ... }`
    pub fn choice<'a>(branches: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        Form::Choice(owned(branches)).into_type()
    }

    /// `box content`
    pub fn box_(content: Self) -> Self {
        Form::Box(content).into_type()
    }

    /// `dual other`
    pub fn dual(other: Self) -> Self {
        Form::Dual(other).into_type()
    }

    /// `recursive@label body`
    pub fn recursive(label: Option<&str>, body: Self) -> Self {
        Form::Fixpoint(Fixpoint::Recursive, label.map(Into::into), body).into_type()
    }

    /// `iterative@label body`
    pub fn iterative(label: Option<&str>, body: Self) -> Self {
        Form::Fixpoint(Fixpoint::Iterative, label.map(Into::into), body).into_type()
    }

    /// `iterative@label box choice { ... }`: an object that can be copied and dropped, and whose
    /// methods can give a fresh one, so that a process can send it one command after another.
    pub fn iterative_box_choice<'a>(
        label: Option<&str>,
        branches: impl IntoIterator<Item = (&'a str, Self)>,
    ) -> Self {
        Self::iterative(label, Self::box_(Self::choice(branches)))
    }

    /// `self@label`
    pub fn self_(label: Option<&str>) -> Self {
        Form::SelfReference(label.map(Into::into)).into_type()
    }

    /// `[type name] body`
    pub fn forall(name: &str, body: Self) -> Self {
        Form::Forall(name.into(), body).into_type()
    }

    /// `(type name) body`
    pub fn exists(name: &str, body: Self) -> Self {
        Form::Exists(name.into(), body).into_type()
    }

    /// The variable of a [`forall`](Self::forall) or an [`exists`](Self::exists).
    pub fn variable(name: &str) -> Self {
        Form::Variable(name.into()).into_type()
    }

    /// The type of the items, if [`list`](Self::list) made it.
    fn list_item(&self) -> Option<&Self> {
        let Form::Fixpoint(_, Some(label), body) = &*self.0 else { return None };
        let Form::Either(branches) = &*body.0 else { return None };
        let Form::Pair(item, _) = &*branches.last()?.1.0 else { return None };
        (label == LIST_LABEL).then_some(item)
    }

    pub(crate) fn intern(&self, types: &mut Types, symbols: &mut Symbols) -> Result<Ty, TypeError> {
        Interner { types, symbols, bound: Vec::new() }.intern(self)
    }
}

struct Interner<'a> {
    types: &'a mut Types,
    symbols: &'a mut Symbols,
    /// Each variable and `self` in scope, as it is written.
    bound: Vec<(Type, Ty)>,
}

impl Interner<'_> {
    fn intern(&mut self, source: &Type) -> Result<Ty, TypeError> {
        let node = match &*source.0 {
            Form::Primitive(primitive) => Node::Primitive(*primitive),
            Form::Unit => Node::Unit,
            Form::Continuation => Node::Continuation,
            Form::Variable(_) | Form::SelfReference(_) => {
                let found = self.bound.iter().rfind(|(written, _)| written == source);
                return found
                    .map(|(_, meaning)| *meaning)
                    .ok_or_else(|| TypeError::Unbound(source.to_string()));
            }
            Form::Dual(other) => return self.intern(other).map(|other| self.types.dual(other)),
            Form::Box(content) => Node::Box(Constraint::Share, self.intern(content)?),
            Form::Pair(a, b) => Node::Pair(Vars::new(), self.intern(a)?, self.intern(b)?),
            Form::Function(a, b) => Node::Function(Vars::new(), self.intern(a)?, self.intern(b)?),
            Form::Either(all) => return self.branches(all).map(|all| self.types.either(all)),
            Form::Choice(all) => return self.branches(all).map(|all| self.types.choice(all)),
            Form::Fixpoint(kind, label, body) => {
                let (own, reference) = self.types.fresh_self(None);
                let body = self.under(Type::self_(label.as_deref()), reference, body)?;
                if !self.types.is_guarded(body, own, *kind) {
                    return Err(TypeError::Unguarded(source.to_string()));
                }
                Node::Fixpoint(*kind, own, Marks::new(), body)
            }
            Form::Exists(name, body) | Form::Forall(name, body) => {
                let (own, reference) =
                    self.types.fresh(self.symbols.intern(name), Constraint::Any, VarKind::Rigid);
                let body = self.under(Type::variable(name), reference, body)?;
                if matches!(*source.0, Form::Exists(..)) {
                    Node::Exists(own, body)
                } else {
                    Node::Forall(own, body)
                }
            }
        };
        Ok(self.types.make(node))
    }

    fn under(&mut self, written: Type, meaning: Ty, body: &Type) -> Result<Ty, TypeError> {
        self.bound.push((written, meaning));
        let body = self.intern(body);
        self.bound.pop();
        body
    }

    fn branches(
        &mut self,
        all: &[(String, Type)],
    ) -> Result<Vec<(crate::symbol::Symbol, Ty)>, TypeError> {
        let mut interned = Vec::new();
        for (index, (name, part)) in all.iter().enumerate() {
            if all[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(TypeError::RepeatedBranch(name.clone()));
            }
            interned.push((self.symbols.intern(name), self.intern(part)?));
        }
        Ok(interned)
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let at = |label: &Label| label.as_ref().map_or(String::new(), |label| format!("@{label}"));
        let list = |all: &[(String, Self)], between: &str| {
            all.iter()
                .map(|(name, part)| format!(".{name}{between}{part}"))
                .collect::<Vec<_>>()
                .join(", ")
        };
        match &*self.0 {
            Form::Primitive(primitive) => write!(out, "{primitive:?}"),
            Form::Unit => out.write_str("!"),
            Form::Continuation => out.write_str("?"),
            Form::Variable(name) => out.write_str(name),
            Form::SelfReference(label) => write!(out, "self{}", at(label)),
            Form::Dual(other) => write!(out, "dual {other}"),
            Form::Box(content) => write!(out, "box {content}"),
            Form::Pair(first, rest) => write!(out, "({first}) {rest}"),
            Form::Function(parameter, result) => write!(out, "[{parameter}] {result}"),
            Form::Either(all) => write!(out, "either {{ {} }}", list(all, " ")),
            Form::Choice(all) => write!(out, "choice {{ {} }}", list(all, " => ")),
            Form::Fixpoint(..) if let Some(item) = self.list_item() => write!(out, "List<{item}>"),
            Form::Fixpoint(Fixpoint::Recursive, label, body) => {
                write!(out, "recursive{} {body}", at(label))
            }
            Form::Fixpoint(Fixpoint::Iterative, label, body) => {
                write!(out, "iterative{} {body}", at(label))
            }
            Form::Exists(name, body) => write!(out, "(type {name}) {body}"),
            Form::Forall(name, body) => write!(out, "[type {name}] {body}"),
        }
    }
}
