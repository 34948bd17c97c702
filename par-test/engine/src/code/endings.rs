//! Code for processes: their statements, and the branches, loops, joins and tail calls that end
//! them.

use super::cleanup::add_release;
use super::emit::{BlockSource, Emitter, JoinTarget, read};
use super::{Op, Slot};
use crate::lower::ir::{Case, End, Expression, Kind, Poll, Process, Scope, Statement};
use crate::source::Span;

/// How many joins may be inlined into one another.
const MAX_INLINED: usize = 32;

impl<'a> Emitter<'a> {
    pub(super) fn process(&mut self, process: &'a Process<'a>) {
        for statement in &process.statements {
            self.statement(statement);
        }
        match &process.end {
            End::Return(value) | End::Jump(value) => self.tail(value),
            End::Link(left, right) => {
                let op = Op::Link { left: self.operand(left), right: self.operand(right) };
                self.push(op, left.span);
                self.push(Op::Stop, left.span);
            }
            End::Break(subject) => {
                let value = self.operand(subject);
                self.push(Op::Finish { value }, subject.span);
                self.push(Op::Stop, subject.span);
            }
            End::Case(case) => self.case(case),
            End::Begin(point, subject, body) => {
                let parameters = self.parameters(Some(subject.variable), point.scope);
                let block = self.defer(parameters, BlockSource::Process(body));
                self.loops.insert(point.scope, block);
                let first = read(self.slot(subject.variable));
                let arguments = self.captured(Some(first), point.scope);
                self.push(Op::Goto { block, arguments }, subject.span);
            }
            End::Poll(poll) => {
                let block = self
                    .defer(self.parameters(Some(poll.pool), poll.scope), BlockSource::Poll(poll));
                self.loops.insert(poll.scope, block);
                if !poll.is_repoll {
                    let to = self.slot(poll.pool);
                    self.push(Op::NewPool { to }, poll.span);
                }
                let pool = self.submit(poll.pool, &poll.clients);
                let arguments = self.captured(Some(pool), poll.scope);
                self.push(Op::Goto { block, arguments }, poll.span);
            }
            End::Join(join) => {
                self.joins.insert(join.scope, JoinTarget::Inline(&join.rest));
                self.process(&join.entry);
            }
            End::Goto(scope, span) => self.goto(*scope, *span),
            End::Exhausted(span) | End::Unfinished(span) => self.push(Op::Unreachable, *span),
            End::Todo(span) => self.push(Op::Todo, *span),
        }
    }

    fn statement(&mut self, statement: &'a Statement<'a>) {
        match statement {
            Statement::Let(binding, value) => {
                let slot = match value.kind {
                    // A made-up variable is never read after it is given a name, so the name can
                    // take its slot.
                    Kind::Variable(source) if source.serial > 0 => {
                        let slot = self.slot(source);
                        self.layout.slots.remove(&source);
                        self.layout.slots.insert(binding.variable, slot);
                        slot
                    }
                    _ => {
                        let to = self.slot(binding.variable);
                        self.expression(value, to);
                        to
                    }
                };
                self.release_if_dead(binding.variable, slot);
            }
            Statement::Receive(subject, _, binding) => {
                let pair = self.slot(subject.variable);
                let to = self.slot(binding.variable);
                self.push(Op::Receive { pair, to }, subject.span);
                self.release_if_dead(subject.variable, pair);
                self.release_if_dead(binding.variable, to);
            }
            Statement::Continue(subject) => {
                let value = read(self.slot(subject.variable));
                self.push(Op::Finish { value }, subject.span);
            }
            Statement::Peek(witness, subject) => {
                let op =
                    Op::Copy { from: read(self.slot(subject.variable)), to: self.slot(*witness) };
                self.push(op, subject.span);
            }

            Statement::Probe(index) => self.push(Op::Probe { index: *index }, Span::default()),
            Statement::ReceiveType(..) | Statement::HideTypes(_) | Statement::Discard(_) => {}
        }
    }

    /// Ends the frame with a value. A call in this place takes the frame over.
    pub(super) fn tail(&mut self, value: &'a Expression<'a>) {
        let value = self.erased(value);
        match &value.kind {
            Kind::Block(_, body) => self.process(body),
            Kind::Variable(variable) => {
                let op = Op::Return { value: read(self.slot(*variable)) };
                self.push(op, value.span);
            }
            _ => {
                let to = self.temporary();
                self.expression(value, to);
                self.return_from(to, value.span);
            }
        }
    }

    /// Returns what the last op wrote, and makes that op a tail call if it is a call. An `Apply` or
    /// a `Select` keeps its `Return`, since it may give a value without entering a block.
    pub(super) fn return_from(&mut self, slot: Slot, span: Span) {
        match self.code.ops.last_mut() {
            Some(Op::Apply { is_tail, .. } | Op::Select { is_tail, .. }) => *is_tail = true,
            Some(op @ Op::Call { .. }) => {
                if let Op::Call { block, arguments, .. } = std::mem::replace(op, Op::Stop) {
                    *op = Op::Goto { block, arguments };
                }
                return;
            }
            _ => {}
        }
        self.push(Op::Return { value: read(slot) }, span);
    }

    /// Jumps to a join, whose code is inlined if this is the only way there.
    fn goto(&mut self, scope: Scope, span: Span) {
        let block = match self.joins[&scope] {
            JoinTarget::Inline(rest) if self.arrivals[scope] == 1 && self.inlined < MAX_INLINED => {
                self.inlined += 1;
                self.process(rest);
                self.inlined -= 1;
                return;
            }
            JoinTarget::Inline(rest) => {
                self.defer(self.parameters(None, scope), BlockSource::Process(rest))
            }
            JoinTarget::Block(block) => block,
        };
        self.joins.insert(scope, JoinTarget::Block(block));
        let arguments = self.captured(None, scope);
        self.push(Op::Goto { block, arguments }, span);
    }

    /// How far the next op will be from the one after that at `from`.
    fn distance(&self, from: usize) -> u32 {
        (self.code.ops.len() - from - 1) as u32
    }

    fn case(&mut self, case: &'a Case<'a>) {
        let subject = self.slot(case.subject.variable);
        let layout = self.layout.clone();
        // The op is put in last, once it is known where its arms start.
        let at = self.code.ops.len();
        self.push(Op::Unreachable, case.subject.span);
        match &case.otherwise {
            Some(body) => self.branch(body),
            None => self.push(Op::Unreachable, case.subject.span),
        }
        let mut arms = Vec::new();
        for (name, body) in &case.branches {
            arms.push((self.code.labels.of(name.symbol), self.distance(at)));
            self.layout.clone_from(&layout);
            self.branch(body);
        }
        // Where the type asks for a star that is not here, the `else` branch leads to it.
        if case.star.is_some() || !self.findings.starred_matches.contains(&case.subject.span) {
            let names = case.branches.iter().map(|(name, _)| *name);
            add_release(&mut arms, self.cleanup_branch(names, case.star));
        }
        self.code.ops[at] = Op::Case { subject, arms: arms.into() };
    }

    fn branch(&mut self, body: &'a Process<'a>) {
        self.release_all_dead();
        self.process(body);
    }

    /// The block that `submit` goes back to.
    pub(super) fn serve(&mut self, poll: &'a Poll<'a>) {
        let pool = self.slot(poll.pool);
        let layout = self.layout.clone();
        let at = self.code.ops.len();
        let to = self.temporary();
        self.layout.slots.insert(poll.client.variable, to);
        self.push(Op::Unreachable, poll.span);
        self.branch(&poll.active);
        self.code.ops[at] = Op::Poll { to, pool, if_empty: self.distance(at) };
        self.layout = layout;
        self.branch(&poll.otherwise);
    }
}
