//! Code for expressions. None of it waits: what may wait gets a frame of its own.

use super::emit::{Emitter, Global, Source, read};
use super::{BlockId, Op, Operand, Operands, Slot, Trigger, label};
use crate::lower::ir::{End, Expression, Kind, Process, Variable};
use crate::native::{self, Native};
use crate::package::DefinitionId;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{Literal, Splice};

fn only_value<'a>(process: &'a Process<'a>) -> Option<&'a Expression<'a>> {
    match &process.end {
        End::Return(value) if process.statements.is_empty() => Some(value),
        _ => None,
    }
}

impl<'a> Emitter<'a> {
    fn is_generic_float(&self, value: &Expression<'_>) -> bool {
        matches!(value.kind, Kind::Apply(..) | Kind::Instantiate(..))
            && self.findings.generic_floats.contains(&value.span)
    }

    /// The expression without the wrappers that do nothing at run time. A closure can be run
    /// any number of times as it is, so it needs no box.
    pub(super) fn bare(&self, mut value: &'a Expression<'a>) -> &'a Expression<'a> {
        loop {
            value = match &value.kind {
                Kind::Instantiate(..) if self.is_generic_float(value) => return value,
                Kind::Forall(_, inner)
                | Kind::Pack(_, inner)
                | Kind::Instantiate(inner, _)
                | Kind::Ascription(_, inner) => inner,
                Kind::Block(_, body) => match only_value(body) {
                    Some(inner) => inner,
                    None => return value,
                },
                Kind::Box(_, inner) => {
                    let inner = self.bare(inner);
                    return if self.is_inert(inner) { inner } else { value };
                }
                _ => return value,
            };
        }
    }

    fn is_inert(&self, value: &Expression<'_>) -> bool {
        match value.kind {
            Kind::Global(id) => !matches!(self.globals[id], Global::Value(_)),
            _ => matches!(
                value.kind,
                Kind::Function(..) | Kind::Choice(..) | Kind::Literal(_) | Kind::Unit
            ),
        }
    }

    /// A block for code that takes `captures`, and then all the arguments that it starts by taking.
    pub(super) fn closure_block(
        &mut self,
        captures: &[Variable],
        body: &'a Expression<'a>,
    ) -> BlockId {
        let (mut parameters, mut source) = (captures.to_vec(), Source::Expression(body));
        while let Source::Expression(value) = source
            && let Kind::Function(_, _, parameter, body) = &self.bare(value).kind
        {
            parameters.push(parameter.variable);
            source = only_value(body).map_or(Source::Process(body), Source::Expression);
        }
        self.defer(parameters, source)
    }

    pub(super) fn operand(&mut self, value: &'a Expression<'a>) -> Operand {
        if let Kind::Variable(variable) = self.bare(value).kind {
            return read(self.slot(variable));
        }
        let to = self.temporary();
        self.expression(value, to);
        read(to)
    }

    fn operands(&mut self, values: impl IntoIterator<Item = &'a Expression<'a>>) -> Operands {
        values.into_iter().map(|value| self.operand(value)).collect()
    }

    /// Only the last op writes `to`, so it may be the slot of a variable that `value` reads.
    pub(super) fn expression(&mut self, value: &'a Expression<'a>, to: Slot) {
        let (value, in_use) = (self.bare(value), self.layout.next);
        let variables = self.layout.slots.len();
        self.compute(value, to);
        if self.is_generic_float(value) {
            self.call_native(&native::AS_FLOAT, [read(to)].into(), to, value.span);
        }
        // Code that the types rule out may name a variable that it never got.
        if self.layout.slots.len() == variables {
            self.layout.next = in_use;
        }
    }

    fn compute(&mut self, value: &'a Expression<'a>, to: Slot) {
        let span = value.span;
        let op = match &value.kind {
            Kind::Literal(literal) => self.literal(literal, to),
            Kind::Unit => Op::Unit { to },
            Kind::Variable(variable) => Op::Copy { to, from: read(self.slot(*variable)) },
            Kind::Global(id) => return self.global(*id, to, span),
            Kind::List(items) => self.list(items, to, span),
            Kind::Template(parts) => return self.template(parts, to, span),
            Kind::Pair(first, rest) => {
                Op::Pair { to, first: self.operand(first), rest: self.operand(rest) }
            }
            Kind::Tag(name, payload) => match (self.code.labels.of(name.symbol), &payload.kind) {
                (label, Kind::Unit) => Op::Atom { to, label },
                (label, _) => Op::Tag { to, label, payload: self.operand(payload) },
            },
            Kind::Function(scope, ..) => {
                let trigger = Trigger::Call(self.closure_block(&self.captures[*scope], value));
                Op::Closure { to, trigger, captures: self.captured(None, *scope) }
            }
            Kind::Choice(scope, branches) => {
                let table = branches.iter().map(|(name, body)| {
                    (
                        self.code.labels.of(name.symbol),
                        self.closure_block(&self.captures[*scope], body),
                    )
                });
                let table = table.collect();
                self.code.choices.push(table);
                let trigger = Trigger::Select(self.code.choices.len() as u32 - 1);
                Op::Closure { to, trigger, captures: self.captured(None, *scope) }
            }
            Kind::Box(scope, body) => {
                let block = self.defer(self.parameters(None, *scope), Source::Expression(body));
                Op::Closure {
                    to,
                    trigger: Trigger::Use(block),
                    captures: self.captured(None, *scope),
                }
            }
            Kind::Chan(scope, channel, body) => {
                let parameters = [&self.captures[*scope][..], &[channel.variable]].concat();
                let block = self.defer(parameters, Source::Process(body));
                Op::Chan { to, block, captures: self.captured(None, *scope) }
            }
            Kind::Block(scope, body) => {
                let block = self.defer(self.parameters(None, *scope), Source::Process(body));
                Op::Call { to, block, arguments: self.captured(None, *scope) }
            }
            Kind::Iterate(point, body) => {
                let block =
                    self.defer(self.parameters(None, point.scope), Source::Expression(body));
                self.loops.insert(point.scope, block);
                Op::Call { to, block, arguments: self.captured(None, point.scope) }
            }
            Kind::Loop(scope, subject) => {
                let subject = subject.as_ref().map(|it| self.operand(it));
                Op::Call { to, block: self.loops[scope], arguments: self.captured(subject, *scope) }
            }
            Kind::Submit(scope, pool, clients) => {
                let pool = self.submit(*pool, clients);
                Op::Call {
                    to,
                    block: self.loops[scope],
                    arguments: self.captured(Some(pool), *scope),
                }
            }
            Kind::Apply(..) => return self.call(value, to),
            Kind::Select(choice, name) => {
                let is_later = self.findings.later_asserts.contains(&name.span);
                let label =
                    self.code.labels.of(if is_later { Symbol::ASSERT } else { name.symbol });
                let choice = self.operand(choice);
                return self.push(Op::Select { to, choice, label, is_tail: false }, name.span);
            }
            Kind::Arithmetic(operator, left, right) => Op::Arithmetic {
                to,
                operator: *operator,
                left: self.operand(left),
                right: self.operand(right),
            },
            Kind::Negation(operand) => {
                Op::Native { to, native: &native::NEGATE, arguments: self.operands([&**operand]) }
            }
            &Kind::Comparison(relation, explains, ref left, ref right) => Op::Compare {
                to,
                relation,
                explains,
                left: self.operand(left),
                right: self.operand(right),
            },
            Kind::Verdict(holds, witness) => {
                Op::Verdict { to, holds: *holds, witness: read(self.slot(*witness)) }
            }
            Kind::Forall(_, inner)
            | Kind::Pack(_, inner)
            | Kind::Instantiate(inner, _)
            | Kind::Ascription(_, inner) => {
                return self.expression(inner, to);
            }
        };
        self.push(op, span);
    }

    fn literal(&mut self, literal: &Literal, to: Slot) -> Op {
        if let Literal::Integer(number) = literal
            && let Ok(value) = i64::try_from(number)
        {
            return Op::Int { to, value };
        }
        self.code.constants.push(literal.clone());
        Op::Constant { to, index: self.code.constants.len() as u32 - 1 }
    }

    pub(super) fn global(&mut self, id: DefinitionId, to: Slot, span: Span) {
        let op = match self.globals[id] {
            Global::Value(block) => Op::Call { to, block, arguments: [].into() },
            Global::Function(block) | Global::Native(_, block) => {
                Op::Closure { to, trigger: Trigger::Call(block), captures: [].into() }
            }
            Global::Atom(label) => Op::Atom { to, label },
            Global::Missing => Op::Unreachable,
        };
        self.push(op, span);
    }

    fn list(&mut self, items: &'a [Expression<'a>], to: Slot, span: Span) -> Op {
        let (items, list) = (self.operands(items), self.temporary());
        self.push(Op::Atom { to: list, label: label::END }, span);
        for first in items.into_iter().rev() {
            self.push(Op::Pair { to: list, first, rest: read(list) }, span);
            self.push(Op::Tag { to: list, label: label::ITEM, payload: read(list) }, span);
        }
        Op::Copy { to, from: read(list) }
    }

    fn template(&mut self, parts: &'a [(Splice, Expression<'a>)], to: Slot, span: Span) {
        let text = |(splice, part): &'a (Splice, Expression<'a>)| {
            if *splice == Splice::String {
                return self.operand(part);
            }
            let (to, data) = (self.temporary(), self.operand(part));
            self.call_native(&native::SHOW, [data].into(), to, part.span);
            read(to)
        };
        let texts = parts.iter().map(text).collect();
        self.call_native(&native::CONCAT, texts, to, span);
    }

    fn call_native(&mut self, native: &'static Native, arguments: Operands, to: Slot, span: Span) {
        self.push(Op::Native { to, native, arguments }, span);
    }

    fn call(&mut self, value: &'a Expression<'a>, to: Slot) {
        let (mut function, mut arguments) = (value, Vec::new());
        while let Kind::Apply(inner, argument) = &function.kind {
            arguments.insert(0, (&**argument, function.span));
            function = self.bare(inner);
        }
        let global =
            if let Kind::Global(id) = function.kind { self.globals[id] } else { Global::Missing };
        let arity = match global {
            Global::Function(block) | Global::Native(_, block) => {
                self.code.blocks[block as usize].parameters as usize
            }
            _ => usize::MAX,
        };
        let direct = if arity <= arguments.len() { arity } else { 0 };
        let between = if arguments.len() - direct + usize::from(direct > 0) > 1 {
            self.temporary()
        } else {
            to
        };
        let target = |taken: usize| if taken == arguments.len() { to } else { between };
        let given = self.operands(arguments[..direct].iter().map(|it| it.0));
        let mut callee = read(target(direct));
        match global {
            _ if direct == 0 => callee = self.operand(function),
            Global::Function(block) => {
                self.push(Op::Call { to: callee.slot, block, arguments: given }, value.span)
            }
            Global::Native(native, _) => self.call_native(native, given, callee.slot, value.span),
            _ => {}
        }
        for (index, (argument, span)) in arguments.iter().enumerate().skip(direct) {
            let (to, argument) = (target(index + 1), self.operand(argument));
            self.push(Op::Apply { to, function: callee, argument, is_tail: false }, *span);
            callee = read(to);
        }
    }

    /// Adds clients to a pool, and gives the pool.
    pub(super) fn submit(&mut self, pool: Variable, clients: &'a [Expression<'a>]) -> Operand {
        let pool = self.slot(pool);
        for client in clients {
            let op = Op::Submit { pool, client: self.operand(client) };
            self.push(op, client.span);
        }
        read(pool)
    }
}
