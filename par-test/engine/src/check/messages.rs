//! The errors that several parts of the checker raise, and the choice of a hint for each.

use super::Checker;
use super::context::{Context, Local, Replacement, State};
use crate::diagnostic::Error;
use crate::lower::ir::{Subject, Variable};
use crate::source::Span;
use crate::symbol::{Symbol, closest};
use crate::syntax::ast::{Constraint, Fixpoint, Name, Primitive};
use crate::types::{Branches, Node, Ty};

const USE_IT_UP: &str = "a linear value must be used exactly once: finish it, or pass it on";
const SUBMIT_ONCE: &str = "each path through the first branch of a `poll` submits exactly once";

pub(super) fn too_complex(span: Span) -> Error {
    Error::new(span, "the types here are too large to check")
        .label("the checker's limit is reached in this item")
        .hint("split it, and give its parts annotations")
}

fn is_pool(variable: Variable) -> bool {
    variable.symbol == Symbol::POOL && variable.serial > 0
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

    fn spell_branches(&self, names: impl Iterator<Item = Symbol>) -> String {
        let mut names: Vec<_> =
            names.take(12).map(|name| format!("`.{}`", self.text(name))).collect();
        names.sort();
        names.join(", ")
    }

    /// If an error is about a variable that was silently given another value, it says where.
    pub(super) fn explain_replacement(&self, error: Error) -> Error {
        let Some((used, replacement)) = self.current.last_replaced else { return error };
        let at = error.span();
        let is_about_it = at.contains(used.span) || used.span.end == at.start;
        if !is_about_it || error.has_related() {
            return error;
        }
        let name = self.describe(used.variable);
        match replacement {
            Replacement::BoxResult(command) => {
                error.related(command, "this command replaced the box by its result").hint(
                    "to take many commands, make it an `iterative box choice` whose branches give `self`",
                )
            }
            Replacement::Payload(condition) => error
                .related(condition, format!("where this holds, {name} is the payload"))
                .hint("to keep the whole value, put its name in braces: `{name} is ...`"),
            Replacement::OtherBranches(condition) => error
                .related(condition, format!("where this fails, {name} has lost that branch"))
                .hint("to keep its type, put its name in braces: `{name} is ...`"),
        }
    }

    pub(super) fn mismatch(&mut self, found: Ty, wanted: Ty, span: Span) -> Error {
        use Primitive::{Float, Int, Nat};
        let have = self.show(found);
        let need = self.show(wanted);
        let boxed = self.types.make(Node::Box(Constraint::Share, found));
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
        let is_float = |side| self.types.node(side) == Node::Primitive(Primitive::Float);
        let is_part = |side| match self.types.node(side) {
            Node::Fixpoint(Fixpoint::Recursive, _, marks, _) => !marks.is_empty(),
            _ => false,
        };
        let hint = if is_float(first) || is_float(second) {
            "integers and Floats never mix; use `Float.FromInt`"
        } else if is_part(first) || is_part(second) {
            "one is a part of a loop's subject; give it a plain type, as in `type List<Nat> in rest`"
        } else {
            "convert one of them, or give both a type that holds them"
        };
        let first = self.show(first);
        let second = self.show(second);
        Error::new(span, format!("{what} have no common type: `{first}` and `{second}`"))
            .label(format!("this is `{second}`"))
            .hint(hint)
    }

    pub(super) fn unsatisfied(&mut self, found: Ty, constraint: Constraint, span: Span) -> Error {
        let shown = self.show(found);
        let word = constraint.word();
        let hint = match constraint {
            _ if matches!(self.types.node(found), Node::Variable(_)) => {
                &format!("declare it as `{shown}: {word}`, in the `dec` and in the `def`")
            }
            _ if found == self.types.never() => {
                "nothing in the value says what it holds; give it a type: `type T in value`"
            }
            Constraint::Data => {
                "only primitives, and pairs and eithers of data, can be compared or shown"
            }
            Constraint::Number => {
                "the numbers are Nat, Int and Float; join strings with a template"
            }
            Constraint::Signed => "the signed numbers are Int and Float",
            Constraint::Drop => {
                "a choice can be dropped if it has a starred branch whose result can"
            }
            _ => "it would be copied or dropped; put it in a `box`",
        };
        Error::new(span, format!("`{shown}` does not satisfy the constraint `{word}`"))
            .label(format!("must be `{word}`"))
            .hint(hint)
    }

    pub(super) fn wrong_use(&mut self, found: Ty, action: &str, span: Span) -> Error {
        if self.types.is_open(found) {
            return self.untyped_channel(span);
        }
        let hint = match self.head(found) {
            Node::Function(bound, ..) if !bound.is_empty() => {
                "it is a function that infers its types; call it with a value alone"
            }
            Node::Function(..) => "it is a function; call it with `(value)`",
            Node::Forall(..) => {
                "it takes a type first; write `type` before each: `(type A, type B)`"
            }
            Node::Pair(..) => "it is a pair; take it apart with `let (a) b = ...` or `[a]`",
            Node::Exists(..) => "it hides a type; open it with `let (type a) rest = ...`",
            Node::Either(all) if all.get(Symbol::READY).is_some() => {
                "a parser is `.empty!` or `.ready parser`; match it with `.case` first"
            }
            Node::Either(_) => "it is an either; match it with `.case`",
            Node::Choice(all) => {
                &format!("it is a choice; select one of {}", self.spell_branches(all.names()))
            }
            Node::Fixpoint(..) => {
                "it is the next step of the `begin` around it, which must give it"
            }
            Node::Continuation => "it is finished; end the process with `name!`",
            Node::Dual(_) => "it waits for a value; give it one with `name <> value`",
            _ => "nothing more can be done with it; look at the steps before this one",
        };
        let shown = self.show(found);
        Error::new(span, format!("a value of type `{shown}` cannot {action}"))
            .label(format!("applied to `{shown}`"))
            .hint(hint)
    }

    pub(super) fn wrong_construction(&mut self, what: &str, wanted: Ty, span: Span) -> Error {
        let shape = self.types.shape(wanted, None);
        let hint = match self.types.node(shape) {
            Node::Box(..) => "write `box` before it",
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
        let has = |wanted: &str| branches.names().any(|own| self.text(own) == wanted);
        let near = closest(text, branches.names().map(|own| self.text(own)));
        let renamed = match text {
            "ok" | "err" if has("some") => Some("an Option is `.some` or `.none`"),
            "match" if has("minMax") => Some("write `.minMax`, which gives a Try"),
            "matchEnd" if has("minMaxEnd") => Some("write `.minMaxEnd`, which gives a Try"),
            _ => None,
        };
        Error::new(name.span, format!("`{}` has no branch `.{text}`", self.show(of)))
            .label("unknown branch")
            .hint(format!("it has {}", self.spell_branches(branches.names())))
            .better_hint(branches.is_empty().then_some("it has none at all"))
            .better_hint(near.map(|near| format!("did you mean `.{near}`?")))
            .better_hint(renamed)
    }

    pub(super) fn missing_branches(
        &self,
        missing: impl Iterator<Item = Symbol>,
        span: Span,
    ) -> Error {
        Error::new(span, format!("there is no branch for {}", self.spell_branches(missing)))
            .label("does not cover its type")
            .hint("add a branch for each")
    }

    pub(super) fn wrong_star(&self, promised: Symbol, span: Span) -> Error {
        let name = self.text(promised);
        Error::new(span, format!("the type says that `.{name}` cleans up, and this does not"))
            .label(format!("expected `.{name}*`"))
            .hint(format!(
                "write the branch as `.{name}*` in a `case` or `.case`, and star no other"
            ))
    }

    pub(super) fn needs_annotation(&self, what: &str, span: Span, form: &str) -> Error {
        Error::new(span, format!("the type of {what} cannot be inferred"))
            .label("needs a type")
            .hint(format!("write it, as in `{form}`"))
    }

    pub(super) fn untyped_channel(&self, span: Span) -> Error {
        self.needs_annotation("this channel", span, "chan name: dual Type")
    }

    pub(super) fn no_type_variable(&self, symbol: Symbol, span: Span) -> Error {
        let name = self.text(symbol);
        Error::new(span, format!("there is no type variable `{name}` here"))
            .label("unknown name")
            .hint(format!(
                "introduce it with `<{name}>` or `type {name}`; each needs its own `type`"
            ))
    }

    pub(super) fn wrong_loop(&self, span: Span) -> Error {
        Error::new(span, "this goes back to a loop of another kind")
            .label("one of the two gives a value, and the other does not")
            .hint("in a `chan`, loop with a command; in an expression, use the loop's value")
    }

    pub(super) fn unavailable(&self, context: &Context, subject: Subject) -> Error {
        let Subject { variable, span } = subject;
        let name = self.describe(variable);
        if is_pool(variable) {
            return Error::new(span, "the pool is already gone")
                .label("a second `submit` or `repoll`")
                .hint(SUBMIT_ONCE);
        }
        let Some(local) = context.variables.get(&variable) else {
            return self.no_variable(context, subject);
        };
        match local.state {
            State::Held => Error::follow_up(),
            State::UsedAt(first) => Error::new(span, format!("{name} is used twice"))
                .label("used again")
                .related(first, "used up here")
                .hint(format!(
                    "`{}` is linear; only data and boxes can be used many times",
                    self.show(local.ty)
                )),
            State::FinishedAt(pattern) => Error::new(span, format!("nothing is left of {name}"))
                .label("used here")
                .related(pattern, "this took it apart to its end")
                .hint("a `.case` command uses up its subject; match a copy instead"),
            State::Conflicts(other, at) => self.conflict(variable, local, other, at),
            State::MissingFrom(path) => {
                Error::new(span, format!("{name} is not defined on every path"))
                    .label("used here")
                    .related(path, "this path does not define it")
                    .hint("define it in each branch, or before them")
            }
            State::HiddenAt(_) => self.escapes(variable, local, span),
        }
    }

    fn no_variable(&self, context: &Context, subject: Subject) -> Error {
        let text = self.text(subject.variable.symbol);
        let near = closest(text, context.variables.keys().map(|known| self.text(known.symbol)));
        Error::new(subject.span, format!("there is no variable `{text}` here"))
            .label("unknown name")
            .hint("define it with `let`; a name that `is` binds does not reach out of braces")
            .better_hint(near.map(|near| format!("did you mean `{near}`?")))
            .better_hint(matches!(text, "true" | "false").then(|| format!("write `.{text}!`")))
    }

    pub(super) fn escapes(&self, variable: Variable, local: &Local, span: Span) -> Error {
        Error::new(span, format!("{} outlives a type that it has in it", self.describe(variable)))
            .label("the hidden type is not known here")
            .related(local.bound_at, format!("has the type `{}`", self.show(local.ty)))
            .hint("use it in the block that opens the type, or open that with `let ... in`")
    }

    pub(super) fn absurd_on_one_path(
        &self,
        variable: Variable,
        local: &Local,
        span: Span,
    ) -> Error {
        let name = self.text(variable.symbol);
        Error::new(span, format!("`{name}` has no values, and this path goes on with it"))
            .label("falls through to code that other paths reach without it")
            .related(local.bound_at, "has the type `either {}`")
            .hint(format!("end the path with `{name}.case {{}}`"))
    }

    pub(super) fn conflict(
        &self,
        variable: Variable,
        local: &Local,
        other: Ty,
        span: Span,
    ) -> Error {
        let what = format!("the values of {}", self.describe(variable));
        let error = self
            .no_common_type(&what, local.ty, other, span)
            .related(local.bound_at, format!("this is `{}`", self.show(local.ty)));
        match local.replacement {
            Some(Replacement::Payload(_) | Replacement::OtherBranches(_)) => error.hint(
                "`is` replaces a variable by its payload; to keep it whole, write `{name} is ...`",
            ),
            _ => error,
        }
    }

    pub(super) fn shadowed(&self, variable: Variable, old: &Local, span: Span) -> Error {
        Error::new(span, format!("{} is replaced before it is used", self.describe(variable)))
            .label("the name is taken again")
            .related(old.bound_at, format!("has the linear type `{}`", self.show(old.ty)))
            .hint(USE_IT_UP)
    }

    pub(super) fn left_over(&self, variable: Variable, local: &Local, span: Span) -> Error {
        if is_pool(variable) {
            return Error::new(span, "this path leaves the `poll` with clients in its pool")
                .label("no `submit` on this path")
                .hint(SUBMIT_ONCE);
        }
        Error::new(span, format!("{} is never used up", self.describe(variable)))
            .label("it is still there when this path ends")
            .related(local.bound_at, format!("has the linear type `{}`", self.show(local.ty)))
            .hint(USE_IT_UP)
    }

    pub(super) fn dropped(&self, found: Ty, span: Span) -> Error {
        Error::new(span, "a linear value is dropped")
            .label(format!("leaves `{}`", self.show(found)))
            .hint(USE_IT_UP)
    }
}
