//! Code for expressions. None of it waits: what may wait gets a frame of its own.
//!
//! That is what makes every expression concurrent with the code after it. If such a frame has to
//! wait, the machine sets it aside, and its caller goes on with a channel for the result.

use super::cleanup::add_release;
use super::emit::{BlockSource, Emitter, Global, read};
use super::{BlockId, Op, Operand, Operands, Slot, Trigger, label};
use crate::lower::ir::{End, Expression, Kind, Process, Scope, Variable};
use crate::native::{self, Native};
use crate::package::DefinitionId;
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{Literal, Name, Splice};

fn only_value<'a>(process: &'a Process<'a>) -> Option<&'a Expression<'a>> {
    match &process.end {
        End::Return(value) if process.statements.is_empty() => Some(value),
        _ => None,
    }
}

impl<'a> Emitter<'a> {
    /// The expression without the wrappers that do nothing at run time. A closure can be run
    /// any number of times as it is, so it needs no box.
    pub(super) fn erased(&self, mut value: &'a Expression<'a>) -> &'a Expression<'a> {
        loop {
            value = match &value.kind {
                Kind::Forall(_, inner)
                | Kind::Pack(_, inner)
                | Kind::Instantiate(inner, _)
                | Kind::Ascription(_, inner)
                | Kind::Inferred(inner) => inner,
                Kind::Block(_, body) => match only_value(body) {
                    Some(inner) => inner,
                    None => return value,
                },
                Kind::Box(_, _, inner) if !self.findings.linear_boxes.contains(&value.span) => {
                    let inner = self.erased(inner);
                    return if self.is_inert(inner) { inner } else { value };
                }
                _ => return value,
            };
        }
    }

    /// Whether evaluating it does no work, so that one value can serve every use of a box.
    fn is_inert(&self, value: &Expression<'_>) -> bool {
        match value.kind {
            Kind::Global(id) => !matches!(self.globals[id], Global::Value(_)),
            // Dropping a box runs nothing, so one that could be cleaned up must stay in its box.
            Kind::Choice(_, ref branches, star) => {
                self.cleanup_branch(branches.iter().map(|(name, _)| *name), star).is_none()
            }
            _ => matches!(value.kind, Kind::Function(..) | Kind::Literal(_) | Kind::Unit),
        }
    }

    /// A block for code that takes `captures`, and then all the arguments that it starts by taking.
    pub(super) fn closure_block(
        &mut self,
        captures: &[Variable],
        body: &'a Expression<'a>,
    ) -> BlockId {
        let mut parameters = captures.to_vec();
        let mut source = BlockSource::Expression(body);
        while let BlockSource::Expression(value) = source
            && let Kind::Function(_, _, parameter, body) = &self.erased(value).kind
        {
            parameters.push(parameter.variable);
            source = only_value(body).map_or(BlockSource::Process(body), BlockSource::Expression);
        }
        self.defer(parameters, source)
    }

    pub(super) fn operand(&mut self, value: &'a Expression<'a>) -> Operand {
        if let Kind::Variable(variable) = self.erased(value).kind {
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
        let value = self.erased(value);
        let in_use = self.layout.next;
        let variables = self.layout.slots.len();
        self.compute(value, to);

        // The temporaries are free again, unless code after a `todo` named a variable that it
        // never got, which then has a slot among them.
        if self.layout.slots.len() == variables {
            self.layout.next = in_use;
        }
    }

    fn compute(&mut self, value: &'a Expression<'a>, to: Slot) {
        let span = value.span;
        let op = match &value.kind {
            Kind::Literal(literal) => self.literal(literal, to),
            Kind::Unit => Op::Unit { to },
            Kind::Todo => Op::Todo,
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
            Kind::Choice(scope, branches, star) => self.choice(*scope, branches, *star, to),
            Kind::Box(scope, _, body) => {
                let block =
                    self.defer(self.parameters(None, *scope), BlockSource::Expression(body));
                self.code.blocks[block as usize].has_linear_captures =
                    self.findings.linear_boxes.contains(&span);
                Op::Closure {
                    to,
                    trigger: Trigger::Use(block),
                    captures: self.captured(None, *scope),
                }
            }
            Kind::Chan(scope, channel, body) => {
                let parameters = [&self.captures[*scope][..], &[channel.variable]].concat();
                let block = self.defer(parameters, BlockSource::Process(body));
                Op::Chan { to, block, captures: self.captured(None, *scope) }
            }
            Kind::Block(scope, body) => {
                let block = self.defer(self.parameters(None, *scope), BlockSource::Process(body));
                Op::Call { to, block, arguments: self.captured(None, *scope) }
            }
            Kind::Iterate(point, body) => {
                let block =
                    self.defer(self.parameters(None, point.scope), BlockSource::Expression(body));
                self.loops.insert(point.scope, block);
                Op::Call { to, block, arguments: self.captured(None, point.scope) }
            }
            Kind::Loop(scope, subject) => {
                let subject = subject.as_ref().map(|subject| self.operand(subject));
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
            Kind::Select(choice, name) => return self.select(choice, *name, to),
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
            | Kind::Ascription(_, inner)
            | Kind::Inferred(inner) => {
                return self.expression(inner, to);
            }
        };
        self.push(op, span);
    }

    fn choice(
        &mut self,
        scope: Scope,
        branches: &'a [(Name, Expression<'a>)],
        star: Option<Name>,
        to: Slot,
    ) -> Op {
        let mut table = Vec::new();
        for (name, body) in branches {
            let block = self.closure_block(&self.captures[scope], body);
            table.push((self.code.labels.of(name.symbol), block));
        }
        add_release(&mut table, self.cleanup_branch(branches.iter().map(|(name, _)| *name), star));
        self.code.choices.push(table.into());
        let trigger = Trigger::Select(self.code.choices.len() as u32 - 1);
        Op::Closure { to, trigger, captures: self.captured(None, scope) }
    }

    fn select(&mut self, choice: &'a Expression<'a>, name: Name, to: Slot) {
        let choice = self.operand(choice);
        let op = match self.findings.unboxings.get(&name.span) {
            Some(true) => Op::Call { to, block: self.unbox, arguments: [choice].into() },
            Some(false) => Op::Copy { to, from: choice },
            None => {
                let is_alias = self.findings.assert_aliases.contains(&name.span);
                let label =
                    self.code.labels.of(if is_alias { Symbol::ASSERT } else { name.symbol });
                Op::Select { to, choice, label, is_tail: false }
            }
        };
        self.push(op, name.span);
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
        let items = self.operands(items);
        let list = self.temporary();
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
            let to = self.temporary();
            let data = self.operand(part);
            self.call_native(&native::SHOW, [data].into(), to, part.span);
            read(to)
        };
        let texts = parts.iter().map(text).collect();
        self.call_native(&native::CONCAT, texts, to, span);
    }

    fn call_native(&mut self, native: &'static Native, arguments: Operands, to: Slot, span: Span) {
        self.push(Op::Native { to, native, arguments }, span);
    }

    /// `f(a, b, c)` is three calls in the source. A definition that is given all the arguments that
    /// it starts by taking is entered at once, with no closure between them.
    fn call(&mut self, value: &'a Expression<'a>, to: Slot) {
        let mut function = value;
        let mut arguments = Vec::new();
        while let Kind::Apply(inner, argument) = &function.kind {
            arguments.push(&**argument);
            function = self.erased(inner);
        }
        arguments.reverse();
        let global = match function.kind {
            Kind::Global(id) => self.globals[id],
            _ => Global::Missing,
        };
        let arity = match global {
            Global::Function(block) | Global::Native(_, block) => {
                self.code.blocks[block as usize].parameters as usize
            }
            _ => usize::MAX,
        };
        // So many arguments go to a direct call. The others are applied one by one.
        let direct = if arity <= arguments.len() { arity } else { 0 };
        // Only the last call may write `to`, which an argument may still read.
        let calls = arguments.len() - direct + usize::from(direct > 0);
        let between = if calls > 1 { self.temporary() } else { to };
        let target = |taken: usize| if taken == arguments.len() { to } else { between };
        let given = self.operands(arguments[..direct].iter().copied());
        let mut callee = read(target(direct));
        match global {
            _ if direct == 0 => callee = self.operand(function),
            Global::Function(block) => {
                self.push(Op::Call { to: callee.slot, block, arguments: given }, function.span);
            }
            Global::Native(native, _) => {
                self.call_native(native, given, callee.slot, function.span)
            }
            _ => {}
        }
        for (index, argument) in arguments.iter().enumerate().skip(direct) {
            // In a chain of several lines, a call is on the line of its step. In a pipe, that is
            // where the function is.
            let place = function.span.max(argument.span);
            let to = target(index + 1);
            let argument = self.operand(argument);
            self.push(Op::Apply { to, function: callee, argument, is_tail: false }, place);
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
