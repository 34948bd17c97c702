//! The interpreter's loop.

use std::mem::take;
use std::rc::Rc;

use super::port;
use super::value::{Captured, Pair, Value};
use super::{Destination, Machine, Result, data, mismatch};
use crate::code::label::{self, Label};
use crate::code::{Op, Operand, Slot, Trigger};
use crate::native::{self, Native};
use crate::syntax::ast::{Arithmetic, Relation};

impl Machine<'_> {
    /// Runs until the stack is empty.
    pub(super) fn execute(&mut self) -> Result<()> {
        let ops = &self.code.ops[..];
        loop {
            let op = &ops[self.frame.next as usize];
            self.frame.next += 1;
            if !self.step(op)? {
                return Ok(());
            }
        }
    }

    /// Gives whether the stack still has a frame.
    #[inline(always)]
    fn step(&mut self, op: &Op) -> Result<bool> {
        let (to, value) = match *op {
            Op::Unit { to } => (to, Value::Unit),
            Op::Int { to, value } => (to, Value::Int(value)),
            Op::Atom { to, label } => (to, Value::Atom(label)),
            Op::Constant { to, index } => (to, self.constant(index as usize)),
            Op::Copy { to, from } => (to, self.get(from)),
            Op::Pair { to, first, rest } => (to, Value::pair(self.get(first), self.get(rest))),
            Op::Tag { to, label, payload } => (to, Value::tag(label, self.get(payload))),
            Op::Closure { to, trigger, ref captures } => (to, self.closure(trigger, captures)),
            Op::Native { to, native, ref arguments } => (to, self.native(native, arguments)?),
            Op::Arithmetic { to, operator, left, right } => {
                (to, self.arithmetic(operator, left, right)?)
            }
            Op::Compare { to, relation, explains, left, right } => {
                (to, self.compare(relation, explains, left, right)?)
            }
            Op::Verdict { to, holds, witness } => (to, self.verdict(holds, witness)),
            Op::NewPool { to } => (to, Value::Pool(Rc::default())),
            Op::Call { to, block, ref arguments } => {
                let start = self.push_operands(arguments);
                return self.invoke(block, start, to, false);
            }
            Op::Goto { block, ref arguments } => {
                let start = self.push_operands(arguments);
                return self.jump(block, start);
            }
            Op::Chan { to, block, ref captures } => {
                let (start, (near, far)) = (self.push_operands(captures), port::channel());
                self.stack.push(Value::End(far));
                self.set(to, Value::End(near));
                return self.call(block, start, Destination::Nowhere);
            }
            Op::Apply { to, function, argument, is_tail } => {
                return self.apply(to, function, argument, is_tail);
            }
            Op::Select { to, choice, label, is_tail } => {
                return self.select(to, choice, label, is_tail);
            }
            Op::Receive { to, pair } => return self.receive(to, pair),
            Op::Case { subject, ref arms } => return self.case(subject, arms),
            Op::Poll { to, pool, if_empty } => return self.poll(to, pool, if_empty),
            Op::Submit { pool, client } => return self.submit(pool, client).map(|()| true),
            Op::Finish { value } => {
                return match self.get(value) {
                    Value::Unit => Ok(true),
                    other => self.link(other, Value::Unit).map(|()| true),
                };
            }
            Op::Link { left, right } => {
                let (left, right) = (self.get(left), self.get(right));
                return self.link(left, right).map(|()| true);
            }
            Op::Probe { index } => {
                self.counts[index as usize] += 1;
                return Ok(true);
            }
            Op::Return { value } => {
                let result = self.get(value);
                return self.finish(result);
            }
            Op::Stop => return Ok(self.leave()),
            Op::Unreachable => return mismatch(),
        };
        self.set(to, value);
        Ok(true)
    }

    fn constant(&mut self, index: usize) -> Value {
        if self.constants.len() <= index {
            self.constants.resize(index + 1, None);
        }
        self.constants[index]
            .get_or_insert_with(|| Value::of_literal(&self.code.constants[index]))
            .clone()
    }

    #[inline]
    fn closure(&mut self, trigger: Trigger, captures: &[Operand]) -> Value {
        let captured = Captured::new(captures.iter().map(|it| self.get(*it)).collect());
        match trigger {
            Trigger::Call(block) => Value::Function(block, captured),
            Trigger::Select(table) => Value::Choice(table, captured),
            Trigger::Use(block) => Value::Thunk(block, captured),
        }
    }

    fn native(&mut self, native: &'static Native, operands: &[Operand]) -> Result<Value> {
        let mut arguments: smallvec::SmallVec<[Value; 6]> = smallvec::SmallVec::new();
        for operand in operands {
            arguments.push(self.get(*operand));
        }
        self.run_native(native, &mut arguments)
    }

    #[inline]
    fn arithmetic(&mut self, operator: Arithmetic, left: Operand, right: Operand) -> Result<Value> {
        if let Value::Int(a) = *self.slot(left.slot)
            && let Value::Int(b) = *self.slot(right.slot)
            && let Some(result) = native::small_arithmetic(operator, a, b)
        {
            return Ok(Value::Int(result));
        }
        self.native(native::arithmetic(operator), &[left, right])
    }

    #[inline]
    fn compare(
        &mut self,
        relation: Relation,
        explains: bool,
        left: Operand,
        right: Operand,
    ) -> Result<Value> {
        if !explains
            && let Value::Int(a) = *self.slot(left.slot)
            && let Value::Int(b) = *self.slot(right.slot)
        {
            return Ok(Value::boolean(relation.holds(a.cmp(&b))));
        }
        let (left, right, op) = (self.get(left), self.get(right), self.frame.next - 1);
        match data::compare(&left, &right, &mut || self.world.guard.spend(1))? {
            Some(order) if explains => {
                Ok(Value::judged(relation.holds(order), op, Some(relation), left, right))
            }
            Some(order) => Ok(Value::boolean(relation.holds(order))),
            None => {
                let mut arguments =
                    [left, right, Value::Int(relation as i64), Value::Int(op.into())];
                self.run_native(&native::RELATE, &mut arguments)
            }
        }
    }

    fn verdict(&mut self, holds: bool, witness: Operand) -> Value {
        match self.get(witness).arrived() {
            Value::Judged(_, evidence) => Value::Judged(holds, evidence),
            Value::Atom(label::TRUE | label::FALSE) => Value::boolean(holds),
            matched => Value::judged(holds, self.frame.next - 1, None, matched, Value::Unit),
        }
    }

    #[inline]
    fn apply(
        &mut self,
        to: Slot,
        function: Operand,
        argument: Operand,
        is_tail: bool,
    ) -> Result<bool> {
        let (function, argument) = (self.get(function).sole_partner(), self.get(argument));
        let result = match function {
            Value::Function(block, captured) if self.lacks(block, &captured) == 1 => {
                let start = self.push_captured(captured);
                self.stack.push(argument);
                return self.invoke(block, start, to, is_tail);
            }
            Value::Function(block, mut captured) => {
                Rc::make_mut(&mut captured).values.push(argument);
                Value::Function(block, captured)
            }
            other => {
                let (near, far) = port::channel();
                self.link(other, Value::pair(argument, Value::End(far)))?;
                Value::End(near)
            }
        };
        self.set(to, result);
        Ok(true)
    }

    #[inline]
    fn select(&mut self, to: Slot, choice: Operand, label: Label, is_tail: bool) -> Result<bool> {
        let result = match self.get(choice).sole_partner() {
            Value::Choice(table, captured) => {
                let block = self.method(table, label)?;
                if self.lacks(block, &captured) == 0 {
                    let start = self.push_captured(captured);
                    return self.invoke(block, start, to, is_tail);
                }
                Value::Function(block, captured)
            }
            other => {
                let (near, far) = port::channel();
                far.origin.set(Some(self.frame.next - 1));
                self.link(other, Value::Signal(label, far))?;
                Value::End(near)
            }
        };
        self.set(to, result);
        Ok(true)
    }

    #[inline]
    fn receive(&mut self, to: Slot, slot: Slot) -> Result<bool> {
        match take(self.slot(slot)).arrived() {
            Value::Pair(pair) => {
                let (first, rest) = Pair::split(pair);
                self.set(slot, rest);
                self.set(to, first);
                Ok(true)
            }
            other => self.wait_for(slot, other),
        }
    }

    #[inline]
    fn case(&mut self, slot: Slot, arms: &[(Label, u32)]) -> Result<bool> {
        let subject = take(self.slot(slot)).arrived();
        let Some(label) = subject.label() else { return self.wait_for(slot, subject) };
        match arms.iter().find(|arm| arm.0 == label) {
            Some(arm) => {
                self.frame.next += arm.1;
                self.set(slot, subject.payload());
            }
            None => self.set(slot, subject),
        }
        Ok(true)
    }

    /// Suspends the frame until the value for this slot has come.
    fn wait_for(&mut self, slot: Slot, value: Value) -> Result<bool> {
        let port = self.port_of(value)?;
        self.set(slot, Value::End(port.clone()));
        Ok(self.block(|waiter| port.wait(waiter)))
    }
}
