//! The errors that several parts of the checker raise.

use super::Checker;
use super::context::{Context, Slot, State};
use crate::diagnostic::Error;
use crate::lower::ir::{Subject, Variable};
use crate::source::Span;
use crate::symbol::{Symbol, closest};
use crate::syntax::ast::{Constraint, Name, Primitive};
use crate::types::{Branches, Node, Ty};

const USE_IT_UP: &str = "a linear value must be used exactly once: finish it, or pass it on";

pub(super) fn too_complex(span: Span) -> Error {
    Error::new(span, "the types here are too large to check")
        .label("the checker's limit is reached in this item")
        .hint("split it, and give its parts annotations")
}

impl<'a> Checker<'a> {
    pub(super) fn text(&self, symbol: Symbol) -> &'a str {
        self.workspace.symbols.text(symbol)
    }

    pub(super) fn show(&self, of: Ty) -> String {
        self.types.show(of, &self.workspace.symbols)
    }

    pub(super) fn describe(&self, variable: Variable) -> String {
        match variable.symbol {
            Symbol::BLANK => "this value".to_owned(),
            symbol => format!("`{}`", self.text(symbol)),
        }
    }

    fn spell_branches<'b>(&self, branches: impl Iterator<Item = &'b (Symbol, Ty)>) -> String {
        let mut names: Vec<_> =
            branches.take(12).map(|it| format!("`.{}`", self.text(it.0))).collect();
        names.sort();
        names.join(", ")
    }

    pub(super) fn mismatch(&mut self, found: Ty, wanted: Ty, span: Span) -> Error {
        use Primitive::{Float, Int, Nat};
        let (have, need) = (self.show(found), self.show(wanted));
        let boxed = self.types.make(Node::Box(found));
        let hint = match (self.head(found), self.head(wanted)) {
            (Node::Primitive(Int), Node::Primitive(Nat)) => {
                "an Int may be negative, as any difference may; use `Int.Abs(n)` or `Nat.Max(0, n)`"
            }
            (Node::Primitive(Nat | Int), Node::Primitive(Float)) => {
                "write `1.0` for 1, or use `Float.FromInt`"
            }
            _ if self.types.is_subtype(boxed, wanted) => "write `box` before it",
            _ if have == need => {
                "they differ in a type variable, or in which loop they are a part of"
            }
            (Node::Function(..) | Node::Forall(..), _) => "it may lack an argument",
            _ => "change the value, or the type that asks for it",
        };
        Error::new(span, format!("expected `{need}`, found `{have}`"))
            .label(format!("this is `{have}`"))
            .hint(hint)
    }

    pub(super) fn no_common_type(&self, what: &str, first: Ty, second: Ty, span: Span) -> Error {
        let (first, second) = (self.show(first), self.show(second));
        let is_mixed = [&first, &second].iter().any(|it| *it == "Float");
        Error::new(span, format!("{what} have no common type: `{first}` and `{second}`"))
            .label(format!("this is `{second}`"))
            .hint("convert one of them, or give both a type that holds them")
            .better_hint(is_mixed.then_some("integers and Floats never mix; use `Float.FromInt`"))
    }

    pub(super) fn unsatisfied(&self, found: Ty, constraint: Constraint, span: Span) -> Error {
        let (shown, word) = (self.show(found), constraint.word());
        let hint = match constraint {
            _ if matches!(self.types.node(found), Node::Variable(_)) => {
                format!("declare it as `{shown}: {word}`, in the `dec` and in the `def`")
            }
            Constraint::Data => {
                "only primitives, and pairs and eithers of data, can be compared or shown".into()
            }
            Constraint::Number => {
                "the numbers are Nat, Int and Float; join strings with a template".into()
            }
            Constraint::Signed => "the signed numbers are Int and Float".into(),
            _ => "it would be copied or dropped; put it in a `box`".into(),
        };
        Error::new(span, format!("`{shown}` does not satisfy the constraint `{word}`"))
            .label(format!("must be `{word}`"))
            .hint(hint)
    }

    pub(super) fn wrong_use(&mut self, found: Ty, action: &str, span: Span) -> Error {
        let hint = match self.head(found) {
            Node::Function(bound, ..) if !bound.is_empty() => {
                "it is a function that infers its types; call it with a value alone".into()
            }
            Node::Function(..) => "it is a function; call it with `(value)`".into(),
            Node::Forall(..) => {
                "it takes a type first, as `(type T)`; in the 2025 dialect `(type A, B)` gave two"
                    .into()
            }
            Node::Pair(..) => "it is a pair; take it apart with `let (a) b = ...` or `[a]`".into(),
            Node::Exists(..) => "it hides a type; open it with `let (type a) rest = ...`".into(),
            Node::Either(_) => "it is an either; match it with `.case`".into(),
            Node::Choice(all) => {
                format!("it is a choice; select one of {}", self.spell_branches(all.iter()))
            }
            Node::Continuation => "it is finished; end the process with `name!`".into(),
            Node::Dual(_) => "it waits for a value; give it one with `name <> value`".into(),
            _ => "nothing more can be done with it; look at the steps before this one".to_owned(),
        };
        let shown = self.show(found);
        Error::new(span, format!("a value of type `{shown}` cannot {action}"))
            .label(format!("applied to `{shown}`"))
            .hint(hint)
    }

    pub(super) fn wrong_construction(&mut self, what: &str, wanted: Ty, span: Span) -> Error {
        let shape = self.types.shape(wanted, None);
        let hint = match self.types.node(shape) {
            Node::Box(_) => "write `box` before it",
            Node::Forall(..) => {
                "take the type first, and write `type` before each: `[type a, type b]`"
            }
            _ => "change the value, or the type that asks for it",
        };
        Error::new(span, format!("expected `{}`, found {what}", self.show(wanted)))
            .label(format!("this is {what}"))
            .hint(hint)
    }

    pub(super) fn no_branch(&self, of: Ty, branches: &Branches, name: Name) -> Error {
        let text = self.text(name.symbol);
        let near = closest(text, branches.iter().map(|it| self.text(it.0)));
        let is_old = matches!(text, "ok" | "err") && branches.iter().any(|it| it.0 == Symbol::SOME);
        Error::new(name.span, format!("`{}` has no branch `.{text}`", self.show(of)))
            .label("unknown branch")
            .hint(format!("it has {}", self.spell_branches(branches.iter())))
            .better_hint(branches.is_empty().then_some("it has none at all"))
            .better_hint(near.map(|it| format!("did you mean `.{it}`?")))
            .better_hint(
                is_old.then_some(
                    "this file seems to be in the 2025 dialect; write `.some` and `.none`",
                ),
            )
    }

    pub(super) fn missing_branches<'b>(
        &self,
        missing: impl Iterator<Item = &'b (Symbol, Ty)>,
        span: Span,
    ) -> Error {
        Error::new(span, format!("there is no branch for {}", self.spell_branches(missing)))
            .label("does not cover its type")
            .hint("add a branch for each")
    }

    pub(super) fn needs_annotation(&self, what: &str, span: Span, form: &str) -> Error {
        Error::new(span, format!("the type of {what} cannot be inferred"))
            .label("needs a type")
            .hint(format!("write it, as in `{form}`"))
    }

    pub(super) fn no_type_variable(&self, symbol: Symbol, span: Span) -> Error {
        let name = self.text(symbol);
        Error::new(span, format!("there is no type variable `{name}` here"))
            .label("unknown name")
            .hint(format!("introduce it with `<{name}>` or `type {name}`; in the 2025 dialect one `type` served a whole list"))
    }

    pub(super) fn wrong_loop(&self, span: Span) -> Error {
        Error::new(span, "this goes back to a loop of another kind")
            .label("one of the two gives a value, and the other does not")
            .hint("in a `chan`, loop with a command; in an expression, use the loop's value")
    }

    pub(super) fn unavailable(
        &self,
        context: &Context,
        Subject { variable, span }: Subject,
    ) -> Error {
        let name = self.describe(variable);
        match context.variables.get(&variable).map(|slot| (slot.state, slot.ty)) {
            _ if variable.symbol == Symbol::POOL && variable.serial > 0 => {
                Error::new(span, "the pool is already gone")
                    .label("a second `submit` or `repoll`")
                    .hint("each path through the first branch of a `poll` submits exactly once")
            }
            Some((State::UsedAt(first), ty)) => Error::new(span, format!("{name} is used twice"))
                .label("used again")
                .related(first, "used up here")
                .hint(format!(
                    "`{}` is linear; only data and boxes can be used many times",
                    self.show(ty)
                )),
            Some((State::Conflicts(other, at), _)) => {
                self.conflict(variable, &context.variables[&variable], other, at)
            }
            Some((State::MissingFrom(path), _)) => {
                Error::new(span, format!("{name} is not defined on every path"))
                    .label("used here")
                    .related(path, "this path does not define it")
                    .hint("define it in each branch, or before them")
            }
            _ => {
                let text = self.text(variable.symbol);
                let near = closest(text, context.variables.keys().map(|it| self.text(it.symbol)));
                let later =
                    "this file seems to be in a dialect from after May 2026; write the code out";
                Error::new(span, format!("there is no variable {name} here"))
                    .label("unknown name")
                    .hint("define it with `let`; the names of definitions are upper-case")
                    .better_hint(near.map(|it| format!("did you mean `{it}`?")))
                    .better_hint(
                        matches!(text, "true" | "false").then(|| format!("write `.{text}!`")),
                    )
                    .better_hint((text == "todo").then_some(later))
            }
        }
    }

    pub(super) fn conflict(&self, variable: Variable, slot: &Slot, other: Ty, span: Span) -> Error {
        let what = format!("the values of {}", self.describe(variable));
        self.no_common_type(&what, slot.ty, other, span)
            .related(slot.bound_at, format!("this is `{}`", self.show(slot.ty)))
    }

    pub(super) fn shadowed(&self, variable: Variable, old: &Slot, span: Span) -> Error {
        Error::new(span, format!("{} is replaced before it is used", self.describe(variable)))
            .label("the name is taken again")
            .related(old.bound_at, format!("has the linear type `{}`", self.show(old.ty)))
            .hint(USE_IT_UP)
    }

    pub(super) fn left_over(&self, variable: Variable, slot: &Slot, span: Span) -> Error {
        if variable.symbol == Symbol::POOL && variable.serial > 0 {
            return Error::new(span, "this path leaves the `poll` with clients in its pool")
                .label("no `submit` on this path")
                .hint("each path through the first branch of a `poll` submits exactly once");
        }
        Error::new(span, format!("{} is never used up", self.describe(variable)))
            .label("it is still there when this path ends")
            .related(slot.bound_at, format!("has the linear type `{}`", self.show(slot.ty)))
            .hint(USE_IT_UP)
    }

    pub(super) fn dropped(&self, found: Ty, span: Span) -> Error {
        Error::new(span, "a linear value is dropped")
            .label(format!("leaves `{}`", self.show(found)))
            .hint(USE_IT_UP)
    }
}
