//! `begin` and `loop`, and the totality check that makes them end.
//!
//! **Recursion.** `list.begin` makes a fresh *mark*, and unfolds the subject's type with that mark
//! on each `self`. So exactly the strict parts of the subject have a marked type:
//!
//! ```text
//! list.begin.case {               // list: either { .end!, .item(Nat) List<Nat>{1} }
//!   .end! => 0,
//!   .item(n) rest => n + rest.loop,  // rest: List<Nat>{1}, where {1} is the mark
//! }
//! ```
//!
//! `.loop` takes only a value with the mark, so each round descends. Marks travel with types
//! through `let`, pairs and generic functions, and subtyping can forget one but never add one.
//!
//! **Corecursion.** `begin` as an expression builds an iterative value, and it is the other way
//! round: `loop` gives a marked value, which fits only where the type has its `self`. That is under
//! a `choice`, so each round waits for a request.
//!
//! A loop has no parameter list. The variables that its body uses are passed on by name, and must
//! have at each `loop` a subtype of what they had at `begin`.

use super::context::{Context, Local};
use super::{Checker, Goal};
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Expression, Kind, Point, Process, Scope, Subject, Variable};
use crate::source::Span;
use crate::syntax::ast::Fixpoint;
use crate::types::{Marks, Node, Ty};

/// A place that `loop` or `submit` goes back to.
#[derive(Clone)]
pub(super) struct LoopPoint {
    /// What the process around the loop must end with, and so the result of a `.loop`.
    pub(super) goal: Goal,
    /// The marked type that `.loop` or `submit` takes, or that `loop` gives.
    pub(super) subject: Ty,
    /// What each round starts with.
    variables: Vec<(Variable, Local)>,
}

impl<'a> Checker<'a> {
    pub(super) fn fresh_mark(&mut self) -> u32 {
        self.last_mark += 1;
        self.last_mark
    }

    /// Records what a loop starts with, for each jump back to be checked against.
    pub(super) fn add_point(&mut self, context: &Context, scope: Scope, subject: Ty, goal: Goal) {
        let mut variables = Vec::new();
        for variable in &self.current.captures[scope] {
            if let Some(local) = context.variables.get(variable).filter(|local| local.is_held()) {
                variables.push((*variable, *local));
            }
        }
        self.current.points.insert(scope, LoopPoint { goal, subject, variables });
    }

    pub(super) fn point(&self, scope: Scope) -> Result<LoopPoint> {
        self.current.points.get(&scope).cloned().ok_or_else(Error::follow_up)
    }

    /// Marks a type for a loop, unless that is `unfounded`.
    fn mark_for(&mut self, point: Point, whole: Ty) -> Ty {
        let mark = if point.is_unfounded { None } else { Some(self.fresh_mark()) };
        self.types.marked(whole, mark)
    }

    /// The recursive type that a value is, if it is one.
    pub(super) fn recursive(&mut self, found: Ty, span: Span, what: &str) -> Result<Ty> {
        let head = self.types.head(found, Some(Fixpoint::Recursive));
        if matches!(self.types.node(head), Node::Fixpoint(Fixpoint::Recursive, ..)) {
            return Ok(head);
        }
        Err(Error::new(span, format!("{what} needs a value of a recursive type"))
            .label(format!("this is `{}`", self.show(found)))
            .hint("give the value a type such as `List<a>`; to count, use `Nat.Repeat(n)`"))
    }

    /// `.begin` on a subject.
    pub(super) fn begin(
        &mut self,
        mut context: Context,
        point: Point,
        subject: Subject,
        body: &Process<'a>,
        goal: Goal,
    ) -> Result<()> {
        // A `.loop` stands for the result, so that must have a type before the body is read.
        if self.is_inferring(&context, goal) {
            return Err(untyped_loop(subject.span));
        }
        let found = self.take(&mut context, subject)?.ty;
        let whole = self.recursive(found, subject.span, "`.begin`")?;
        let marked = self.mark_for(point, whole);
        self.add_point(&context, point.scope, marked, goal);
        // Unfolding puts the marked type in for each `self`, and leaves the whole without a mark.
        let unfolded = self.types.unfold(marked);
        self.put(&mut context, subject.variable, Local::new(unfolded, subject.span))?;
        self.process(context, body, goal)
    }

    /// `begin` as an expression.
    pub(super) fn iterate(
        &mut self,
        mut inner: Context,
        point: Point,
        body: &Expression<'a>,
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        let Some(wanted) = wanted else {
            return Err(self.needs_annotation(
                "this iterative value",
                span,
                "let name: Type = ...",
            ));
        };
        let whole = self.types.shape(wanted, Some(Fixpoint::Iterative));
        if !matches!(self.types.node(whole), Node::Fixpoint(..)) {
            return Err(self.wrong_construction("an iterative value", wanted, span));
        }
        let marked = self.mark_for(point, whole);
        self.add_point(&inner, point.scope, marked, Goal::Nothing);
        let unfolded = self.types.unfold(marked);
        self.expression(&mut inner, body, Some(unfolded))?;
        self.finish(&inner, body.span)?;
        Ok(wanted)
    }

    /// `loop` as an expression.
    pub(super) fn next_step(
        &mut self,
        context: &mut Context,
        scope: Scope,
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        let point = self.point(scope)?;
        self.pass_variables(context, &point, span)?;
        let Some(wanted) = wanted else { return Ok(point.subject) };
        let shape = self.types.shape(wanted, Some(Fixpoint::Iterative));
        let is_iterative = matches!(self.types.node(shape), Node::Fixpoint(..));
        if is_iterative && self.types.fits(point.subject, shape) {
            return Ok(wanted);
        }
        Err(Error::new(span, "this `loop` is not where the iterative type has `self`")
            .label(format!("`{}` is expected here", self.show(wanted)))
            .hint("use `loop` only as the next step, or it may run forever and give nothing"))
    }

    /// Checks a `.loop` or a `submit`, apart from its result.
    pub(super) fn go_back(
        &mut self,
        context: &mut Context,
        jump: &Expression<'a>,
    ) -> Result<Scope> {
        let scope = match &jump.kind {
            Kind::Loop(scope, Some(subject)) => {
                self.descend(context, *scope, subject)?;
                *scope
            }
            Kind::Submit(scope, pool, clients) => {
                self.submit(
                    context,
                    *scope,
                    Subject { variable: *pool, span: jump.span },
                    clients,
                )?;
                *scope
            }
            _ => return Err(self.wrong_loop(jump.span)),
        };
        let point = self.point(scope)?;
        self.pass_variables(context, &point, jump.span)?;
        Ok(scope)
    }

    /// Requires that the subject of a `.loop` is a strict part of that of its `.begin`.
    fn descend(
        &mut self,
        context: &mut Context,
        scope: Scope,
        part: &Expression<'a>,
    ) -> Result<()> {
        let wanted = self.point(scope)?.subject;
        let found = self.infer(context, part)?;
        let found = self.recursive(found, part.span, "`.loop`")?;
        if self.types.fits(found, wanted) {
            return Ok(());
        }
        self.fit_unmarked(found, wanted, part.span)?;
        Err(Error::new(part.span, "this `.loop` may never end")
            .label("not a part of the value that `.begin` was given")
            .hint("loop on a part of that value, or write `.unfounded` for `.begin`"))
    }

    /// Tells a value of the wrong type from one that only is no part of the right value.
    pub(super) fn fit_unmarked(&mut self, found: Ty, wanted: Ty, span: Span) -> Result<()> {
        let Node::Fixpoint(kind, own, _, body) = self.types.node(wanted) else {
            return self.fit(found, wanted, span);
        };
        let unmarked = self.types.make(Node::Fixpoint(kind, own, Marks::new(), body));
        self.fit(found, unmarked, span)
    }

    /// The next round takes the variables by name, so each must be there with a type that fits.
    fn pass_variables(
        &mut self,
        context: &mut Context,
        point: &LoopPoint,
        span: Span,
    ) -> Result<()> {
        for (variable, before) in &point.variables {
            let now =
                self.take(context, Subject { variable: *variable, span }).map_err(|error| {
                    error.hint("the next round uses it too, so it must be there again")
                })?;
            if self.types.fits(now.ty, before.ty) {
                continue;
            }
            let message = format!("{} changes its type in the loop", self.describe(*variable));
            let error = Error::new(span, message)
                .label(format!("here it is `{}`", self.show(now.ty)))
                .hint("give it a type that holds both where it starts: `let name: Type = ...`");
            if now.replacement.is_some() {
                return Err(error);
            }
            return Err(
                error.related(before.bound_at, format!("it starts as `{}`", self.show(before.ty)))
            );
        }
        Ok(())
    }

    /// The type of a `.loop` or `submit` whose result is used.
    pub(super) fn loop_result(
        &mut self,
        scope: Scope,
        jump: &Expression<'a>,
        wanted: Option<Ty>,
    ) -> Result<Ty> {
        let is_submit = matches!(jump.kind, Kind::Submit(..));
        match self.point(scope)?.goal {
            Goal::Nothing => Err(self.wrong_loop(jump.span)),
            // `par` takes the type of a `.loop` from its `.begin`, but not that of a `submit`.
            Goal::Value(_) if is_submit && wanted.is_none() => Err(self.needs_annotation(
                "this `submit`",
                jump.span,
                "let name: Type = submit(...)",
            )),
            Goal::Value(result) => Ok(result),
            // Only a `poll` gets here. `par` lets its `submit` add nothing to the type.
            Goal::Infer(_) => Ok(self.types.never()),
            Goal::Hole(_) => Err(untyped_loop(jump.span)),
        }
    }

    /// `.loop` or `submit` as a command.
    pub(super) fn jump(
        &mut self,
        mut context: Context,
        jump: &Expression<'a>,
        goal: Goal,
    ) -> Result<()> {
        let (Kind::Loop(scope, _) | Kind::Submit(scope, ..)) = jump.kind else {
            return Err(self.wrong_loop(jump.span));
        };
        // In a `do` block, the next round is what gives the value.
        if self.point(scope)?.goal != Goal::Nothing {
            return self.return_value(context, jump, goal);
        }
        self.go_back(&mut context, jump)?;
        self.stop(&context, goal, jump.span)
    }
}

fn untyped_loop(span: Span) -> Error {
    Error::new(span, "the type of the result of this loop cannot be inferred")
        .label("needs a type")
        .hint("write it, as in `def Name: [A] B = ...`, `let name: B = ...` or `type B in ...`")
}
