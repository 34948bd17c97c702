//! Expressions that build a value: tags, pairs, lists, functions, choices, boxes and `chan`.
//!
//! Each has two modes. If a type is wanted, it is taken apart and its parts are wanted of the
//! subexpressions. Otherwise the most exact type is inferred: `.ok 1` is an `either { .ok Nat }`.

use super::context::{Context, Local};
use super::{Checker, Goal};
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Binding, Expression, Process};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{Binder, Constraint, Fixpoint, Name, Type};
use crate::types::{Branches, Marks, Node, Star, Ty};

/// A longer list without a type is a `List`, and not the exact shape of its items, which would
/// nest too deep.
const MAX_EXACT_LIST: usize = 200;

impl<'a> Checker<'a> {
    /// The wanted type, and what to build for it.
    fn shape(&mut self, wanted: Option<Ty>) -> Option<(Ty, Node)> {
        let wanted = wanted?;
        let shape = self.types.shape(wanted, None);
        if self.types.is_hole(shape) { None } else { Some((wanted, self.types.node(shape))) }
    }

    pub(super) fn tag(
        &mut self,
        context: &mut Context,
        name: Name,
        payload: &Expression<'a>,
        wanted: Option<Ty>,
    ) -> Result<Ty> {
        if let Some((wanted, Node::Either(branches))) = self.shape(wanted) {
            let Some(inner) = branches.get(name.symbol) else {
                return Err(self.no_branch(wanted, &branches, name));
            };
            self.expression(context, payload, Some(inner))?;
            return Ok(wanted);
        }
        let found = self.infer_rest(context, payload)?;
        Ok(self.types.either([(name.symbol, found)]))
    }

    pub(super) fn pair(
        &mut self,
        context: &mut Context,
        first: &Expression<'a>,
        rest: &Expression<'a>,
        wanted: Option<Ty>,
    ) -> Result<Ty> {
        if let Some((wanted, Node::Pair(bound, head, tail))) = self.shape(wanted) {
            let tail = self.argument(context, first, &bound, head, tail)?;
            self.expression(context, rest, Some(tail))?;
            return Ok(wanted);
        }
        let head = self.infer(context, first)?;
        let tail = self.infer_rest(context, rest)?;
        Ok(self.types.pair(head, tail))
    }

    /// `*(a, b)` is `.item(a) .item(b) .end!`, checked by a loop so that it may be long.
    pub(super) fn list(
        &mut self,
        context: &mut Context,
        mut items: &[Expression<'a>],
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        let mut rest = wanted;
        while let Some((item, others)) = items.split_first()
            && let Some((_, Node::Either(branches))) = self.shape(rest)
            && let Some((_, Node::Pair(bound, head, tail))) = self.shape(branches.get(Symbol::ITEM))
        {
            rest = Some(self.argument(context, item, &bound, head, tail)?);
            items = others;
        }
        // What the wanted type had no place for is inferred, and then fits a hole or nothing.
        let mut found = Vec::new();
        for item in items {
            found.push(self.infer(context, item)?);
        }
        let found = self.list_type(&found, items)?;
        match rest.zip(wanted) {
            Some((rest, wanted)) => {
                // A list that is built by hand is a part of nothing, so no marks are asked of it.
                let rest = self.types.shape(rest, None);
                self.fit(found, rest, span)?;
                Ok(wanted)
            }
            None => Ok(found),
        }
    }

    fn list_type(&mut self, found: &[Ty], items: &[Expression<'a>]) -> Result<Ty> {
        let end = (Symbol::END, self.types.unit());
        if found.len() <= MAX_EXACT_LIST {
            let mut list = self.types.either([end]);
            for item in found.iter().rev() {
                let cell = self.types.pair(*item, list);
                list = self.types.either([(Symbol::ITEM, cell)]);
            }
            return Ok(list);
        }
        let mut common = self.types.never();
        for (own, item) in found.iter().zip(items) {
            let joined = self.types.join(common, *own);
            common =
                joined.ok_or_else(|| self.no_common_type("the items", common, *own, item.span))?;
        }
        let (own, reference) = self.types.fresh_self(None);
        let cell = self.types.pair(common, reference);
        let body = self.types.either([end, (Symbol::ITEM, cell)]);
        Ok(self.types.make(Node::Fixpoint(Fixpoint::Recursive, own, Marks::new(), body)))
    }

    /// `(type T) rest`, which hides `T` in an existential.
    pub(super) fn pack(
        &mut self,
        context: &mut Context,
        hidden: &Type,
        rest: &Expression<'a>,
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        match self.shape(wanted) {
            Some((wanted, Node::Exists(bound, body))) => {
                let body = self.type_argument(context, hidden, bound, body)?;
                self.expression(context, rest, Some(body))?;
                Ok(wanted)
            }
            Some((wanted, _)) => {
                Err(self.wrong_construction("a value with a hidden type", wanted, span))
            }
            // Nothing says where in the rest the hidden type is meant.
            None => Err(self.needs_annotation("this value", span, "type (type a) ... in ...")),
        }
    }

    pub(super) fn function(
        &mut self,
        mut inner: Context,
        binders: &[Binder],
        parameter: &Binding<'a>,
        body: &Process<'a>,
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        match self.shape(wanted) {
            Some((wanted, Node::Function(bound, takes, gives))) => {
                let opened = self.open(&mut inner, binders, &bound, parameter.span)?;
                let takes = self.types.substitute_all(takes, &bound, &opened);
                let gives = self.types.substitute_all(gives, &bound, &opened);
                self.bind_received(&mut inner, parameter, takes)?;
                self.returning(Some(gives), span, |this, goal| this.process(inner, body, goal))?;
                Ok(wanted)
            }
            Some((wanted, _)) => Err(self.wrong_construction("a function", wanted, span)),
            None => {
                let bound = self.declare_all(&mut inner.types, binders);
                let takes = self.required_type(&inner, parameter)?;
                self.put(&mut inner, parameter.variable, Local::new(takes, parameter.span))?;
                let gives =
                    self.returning(None, span, |this, goal| this.process(inner, body, goal))?;
                Ok(self.types.make(Node::Function(bound, takes, gives)))
            }
        }
    }

    pub(super) fn forall(
        &mut self,
        context: &mut Context,
        binder: Binder,
        body: &Expression<'a>,
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        let outer = context.types.len();
        let found = match self.shape(wanted) {
            Some((wanted, Node::Forall(bound, inner))) => {
                let opened = self.open(context, &[binder], &[bound], binder.name.span)?;
                let inner = self.types.substitute(inner, bound, opened[0]);
                self.expression(context, body, Some(inner))?;
                wanted
            }
            Some((wanted, _)) => {
                return Err(self.wrong_construction("a function of a type", wanted, span));
            }
            None => {
                let (bound, _) = self.declare(&mut context.types, binder);
                let inner = self.infer_rest(context, body)?;
                self.types.make(Node::Forall(bound, inner))
            }
        };
        context.types.truncate(outer);
        Ok(found)
    }

    /// Only one branch ever runs, so each must use up all that the choice has captured.
    pub(super) fn choice(
        &mut self,
        inner: &Context,
        branches: &[(Name, Expression<'a>)],
        star: Option<Name>,
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        let (wanted, offered) = match self.shape(wanted) {
            Some((wanted, Node::Choice(offered))) => (wanted, offered),
            Some((wanted, _)) => return Err(self.wrong_construction("a choice", wanted, span)),
            None => return self.infer_choice(inner, branches, star),
        };
        for (name, body) in branches {
            let Some(result) = offered.get(name.symbol) else {
                return Err(self.no_branch(wanted, &offered, *name));
            };
            let mut own = inner.clone();
            self.expression(&mut own, body, Some(result))?;
            self.finish(&own, body.span)?;
        }
        let keyword = Span { end: span.start + "case".len() as u32, ..span };
        let written =
            |wanted| branches.iter().map(|(name, _)| *name).find(|name| name.symbol == wanted);
        if branches.len() < offered.len() {
            let missing = offered.names().filter(|name| written(*name).is_none());
            return Err(self.missing_branches(missing, keyword));
        }
        match offered.star {
            Some(promised) if !offered.accepts_star(star.map(|name| name.symbol)) => {
                let place = star.or(written(promised.name)).map_or(keyword, |name| name.span);
                Err(self.wrong_star(promised.name, place))
            }
            _ => Ok(wanted),
        }
    }

    fn infer_choice(
        &mut self,
        inner: &Context,
        branches: &[(Name, Expression<'a>)],
        star: Option<Name>,
    ) -> Result<Ty> {
        let mut found = Vec::new();
        for (name, body) in branches {
            let mut own = inner.clone();
            found.push((name.symbol, self.infer_rest(&mut own, body)?));
            self.finish(&own, body.span)?;
        }
        let star = star.map(|name| Star { name: name.symbol, is_required: true });
        Ok(self.types.make(Node::Choice(Branches::new(found, star))))
    }

    /// A box is copied or dropped with all that it has captured, so that must bear the same.
    pub(super) fn boxed(
        &mut self,
        mut inner: Context,
        written: Option<Constraint>,
        body: &Expression<'a>,
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        let wanted_box = wanted.and_then(|wanted| self.types.as_box(wanted));
        let promised = wanted_box.map_or(Constraint::Share, |(captures, _)| captures);
        let captures = written.unwrap_or(promised);
        self.check_captures(&inner, captures, span)?;
        let content = match wanted_box {
            Some((_, content)) if captures != Constraint::Share => Some(content),
            // `par` unfolds the whole of what is wanted, so `box begin` has nothing to begin.
            _ => wanted.map(|wanted| self.types.head(wanted, None)),
        };
        let found = self.expression(&mut inner, body, content)?;
        self.finish(&inner, body.span)?;
        match wanted {
            Some(wanted) if captures >= promised => Ok(wanted),
            _ => Ok(self.types.make(Node::Box(captures, found))),
        }
    }

    fn check_captures(&mut self, inner: &Context, allowed: Constraint, span: Span) -> Result<()> {
        if self.first_held(inner, |this, _, local| this.is_unconsumed(local)).is_some() {
            self.findings.linear_boxes.insert(span);
        }
        let refused =
            |this: &mut Self, _, local: &Local| !this.types.can_be_captured(local.ty, allowed);
        let Some((variable, local)) = self.first_held(inner, refused) else { return Ok(()) };
        let name = self.describe(variable);
        let shown = self.show(local.ty);
        if allowed == Constraint::Share {
            return Err(Error::new(span, format!("a box cannot capture {name}, which is linear"))
                .label("may run any number of times")
                .related(local.bound_at, format!("has the linear type `{shown}`"))
                .hint("make the variable a box too, or pass it as an argument"));
        }
        let word = allowed.word();
        Err(Error::new(span, format!("a `box<{word}>` cannot capture {name}"))
            .label(format!("may capture only what is `{word}`"))
            .related(local.bound_at, format!("has the type `{shown}`"))
            .hint("allow the box more, or pass the variable as an argument"))
    }

    /// `chan x { ... }` starts a process that holds one end of a new channel as `x`. The expression
    /// is the other end, so its type is the dual of that of `x`.
    pub(super) fn chan(
        &mut self,
        mut inner: Context,
        channel: &Binding<'a>,
        body: &Process<'a>,
        wanted: Option<Ty>,
    ) -> Result<Ty> {
        let known = match self.written_type(&inner, channel)? {
            Some(written) => Some(written),
            None => wanted.map(|wanted| self.types.dual(wanted)),
        };
        if let Some(known) = known {
            self.put(&mut inner, channel.variable, Local::new(known, channel.span))?;
            self.process(inner, body, Goal::Nothing)?;
            return Ok(self.types.dual(known));
        }
        // The commands on the channel are noted as they come, and together make its type.
        let (first, open) = self.types.open_channel();
        self.put(&mut inner, channel.variable, Local::new(open, channel.span))?;
        self.process(inner, body, Goal::Nothing)?;
        self.types.close_channel(first).ok_or_else(|| self.untyped_channel(channel.span))
    }
}
