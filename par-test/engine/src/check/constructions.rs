//! Expressions that build a value.

use super::context::{Context, Slot};
use super::{Checker, Goal};
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Binding, Expression, Process};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{Binder, Fixpoint, Name, Type};
use crate::types::{Marks, Node, Ty, Vars, branch};

/// A longer list without a type is a `List`, and not the exact shape of its items.
const MAX_EXACT_LIST: usize = 200;

impl<'a> Checker<'a> {
    /// The wanted type, and what to build for it.
    fn shape(&mut self, wanted: Option<Ty>) -> Option<(Ty, Node)> {
        let shape = self.types.shape(wanted?, None);
        Some((wanted?, self.types.node(shape))).filter(|_| !self.types.is_hole(shape))
    }

    /// The payload that a branch must have, if an `either` with that branch is wanted.
    fn payload(&mut self, wanted: Option<Ty>, name: Symbol) -> Option<Ty> {
        let (_, Node::Either(branches)) = self.shape(wanted)? else { return None };
        branch(&branches, name)
    }

    pub(super) fn tag(
        &mut self,
        context: &mut Context,
        name: Name,
        payload: &Expression<'a>,
        wanted: Option<Ty>,
    ) -> Result<Ty> {
        if let Some((wanted, Node::Either(branches))) = self.shape(wanted) {
            let inner = branch(&branches, name.symbol);
            let inner = inner.ok_or_else(|| self.no_branch(wanted, &branches, name))?;
            return self.expression(context, payload, Some(inner)).map(|_| wanted);
        }
        let found = self.infer(context, payload)?;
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
            return self.expression(context, rest, Some(tail)).map(|_| wanted);
        }
        let (head, tail) = (self.infer(context, first)?, self.infer(context, rest)?);
        Ok(self.types.pair(head, tail))
    }

    pub(super) fn list(
        &mut self,
        context: &mut Context,
        mut items: &[Expression<'a>],
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        let mut rest = wanted;
        while let Some((item, others)) = items.split_first()
            && let cell = self.payload(rest, Symbol::ITEM)
            && let Some((_, Node::Pair(bound, head, tail))) = self.shape(cell)
        {
            (items, rest) = (others, Some(self.argument(context, item, &bound, head, tail)?));
        }
        let found = items.iter().map(|it| self.infer(context, it)).collect::<Result<Vec<_>>>()?;
        let found = self.list_type(&found, items)?;
        match (rest, wanted) {
            (Some(rest), Some(wanted)) => self.fit(found, rest, span).map(|()| wanted),
            _ => Ok(found),
        }
    }

    fn list_type(&mut self, found: &[Ty], items: &[Expression<'a>]) -> Result<Ty> {
        let end = (Symbol::END, self.types.unit());
        if found.len() <= MAX_EXACT_LIST {
            return Ok(found.iter().rfold(self.types.either([end]), |rest, item| {
                let cell = self.types.pair(*item, rest);
                self.types.either([(Symbol::ITEM, cell)])
            }));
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
                self.expression(context, rest, Some(body)).map(|_| wanted)
            }
            Some((wanted, _)) => {
                Err(self.wrong_construction("a value with a hidden type", wanted, span))
            }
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
                let [takes, gives] =
                    [takes, gives].map(|it| self.types.substitute_all(it, &bound, &opened));
                self.bind_received(&mut inner, parameter, takes)?;
                self.returning(Some(gives), span, |this, goal| this.process(inner, body, goal))?;
                Ok(wanted)
            }
            Some((wanted, _)) => Err(self.wrong_construction("a function", wanted, span)),
            None => {
                let bound: Vars =
                    binders.iter().map(|it| self.declare(&mut inner.types, *it).0).collect();
                let takes = self.required_type(&inner, parameter)?;
                self.put(&mut inner, parameter.variable, Slot::new(takes, parameter.span))?;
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
                self.expression(context, body, Some(inner)).map(|_| wanted)?
            }
            Some((wanted, _)) => {
                return Err(self.wrong_construction("a function of a type", wanted, span));
            }
            None => {
                let (bound, _) = self.declare(&mut context.types, binder);
                let inner = self.infer(context, body)?;
                self.types.make(Node::Forall(bound, inner))
            }
        };
        context.types.truncate(outer);
        Ok(found)
    }

    pub(super) fn choice(
        &mut self,
        inner: &Context,
        branches: &[(Name, Expression<'a>)],
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        self.refuse_repeats(branches.iter().map(|it| it.0))?;
        let offered = match self.shape(wanted) {
            Some((wanted, Node::Choice(offered))) => Some((wanted, offered)),
            Some((wanted, _)) => return Err(self.wrong_construction("a choice", wanted, span)),
            None => None,
        };
        let mut found = Vec::new();
        for (name, body) in branches {
            let result = offered.as_ref().map(|(wanted, offered)| {
                branch(offered, name.symbol).ok_or_else(|| self.no_branch(*wanted, offered, *name))
            });
            let mut own = inner.clone();
            found.push((name.symbol, self.expression(&mut own, body, result.transpose()?)?));
            self.finish(&own, &[], body.span)?;
        }
        let Some((wanted, offered)) = offered else { return Ok(self.types.choice(found)) };
        if found.len() < offered.len() {
            let missing = offered.iter().filter(|it| found.iter().all(|own| own.0 != it.0));
            return Err(self.missing_branches(missing, Span { end: span.start + 4, ..span }));
        }
        Ok(wanted)
    }

    pub(super) fn boxed(
        &mut self,
        mut inner: Context,
        body: &Expression<'a>,
        wanted: Option<Ty>,
        span: Span,
    ) -> Result<Ty> {
        if let Some((variable, slot)) = self.first_owed(&inner, &[]) {
            return Err(Error::new(
                span,
                format!("a box cannot capture {}, which is linear", self.describe(variable)),
            )
            .label("may run any number of times")
            .related(slot.bound_at, format!("has the linear type `{}`", self.show(slot.ty)))
            .hint("make the variable a box too, or pass it as an argument"));
        }
        let content = self.shape(wanted).map(|(wanted, node)| match node {
            Node::Box(content) => content,
            _ => wanted,
        });
        let found = self.expression(&mut inner, body, content)?;
        Ok(wanted
            .filter(|_| content.is_some())
            .unwrap_or_else(|| self.types.make(Node::Box(found))))
    }

    pub(super) fn chan(
        &mut self,
        mut inner: Context,
        channel: &Binding<'a>,
        body: &Process<'a>,
        wanted: Option<Ty>,
    ) -> Result<Ty> {
        let written = self.written_type(&inner, channel)?;
        let known = written.or_else(|| Some(self.types.dual(wanted?)));
        let (first, open) = self.types.open_channel();
        self.put(&mut inner, channel.variable, Slot::new(known.unwrap_or(open), channel.span))?;
        self.process(inner, body, Goal::Nothing)?;
        let found = match known {
            Some(known) => Some(self.types.dual(known)),
            None => self.types.close_channel(first),
        };
        found.ok_or_else(|| {
            self.needs_annotation("this channel", channel.span, "chan name: dual Type")
        })
    }
}
