//! The interpreter's loop, and what each op does. This is the hot path.
//!
//! An op that uses a value first tries the direct way: call the closure, split the pair, read the
//! label. If it finds a channel end instead, an op that gives (`Apply`, `Select`) sends a message
//! and goes on, and an op that takes (`Receive`, `Case`) suspends the frame.
//!
//! The `then_*` methods and the other uses of `upcoming` fuse common pairs of ops, as
//! superinstructions would, with no change to the bytecode.

use std::mem::take;
use std::rc::Rc;

use super::port::{self, Selection};
use super::value::{Basis, Captured, Pair, Value};
use super::{Destination, Machine, Result, Trap, data, mismatch};
use crate::code::label::{self, Label};
use crate::code::{Op, Operand, Slot, Trigger};
use crate::native::{self, Native};
use crate::syntax::ast::{Arithmetic, Relation};

impl<'a> Machine<'a> {
    /// Runs until the stack is empty.
    pub(super) fn execute(&mut self) -> Result<()> {
        let ops = &self.code.ops[..];
        loop {
            let op = &ops[self.frame.next as usize];
            self.frame.next += 1;
            if matches!(op, Op::Halt) {
                // Op 0 is `Halt`, so the empty frame stays one that halts.
                self.frame.next = 0;
                return Ok(());
            }
            self.step(op)?;
        }
    }

    #[inline(always)]
    fn step(&mut self, op: &Op) -> Result<()> {
        // An arm that only computes a value gives it with its slot. Any other returns by itself.
        let (to, value) = match *op {
            Op::Unit { to } => (to, Value::Unit),
            Op::Int { to, value } => {
                self.set(to, Value::Int(value));
                return self.then_operator();
            }
            Op::Atom { to, label } => (to, Value::Atom(label)),
            Op::Constant { to, index } => (to, self.constant(index as usize)),
            Op::Copy { to, from } => {
                let value = self.get(from);
                self.set(to, value);
                return self.then_case();
            }
            Op::Pair { to, first, rest } => {
                let pair = Value::pair(self.get(first), self.get(rest));
                match *self.upcoming() {
                    Op::Tag { to: tagged, label, payload: Operand { slot, is_last: true } }
                        if slot == to =>
                    {
                        self.frame.next += 1;
                        (tagged, Value::tag(label, pair))
                    }
                    _ => (to, pair),
                }
            }
            Op::Tag { to, label, payload } => (to, Value::tag(label, self.get(payload))),
            Op::Closure { to, trigger, ref captures } => (to, self.closure(trigger, captures)),
            Op::Native { to, native, ref arguments } => (to, self.native(native, arguments)?),
            Op::Arithmetic { to, operator, left, right } => {
                (to, self.arithmetic(operator, left, right)?)
            }
            Op::Compare { to, relation, explains, left, right } => {
                let holds = self.compare(relation, explains, left, right)?;
                self.set(to, holds);
                return self.then_case();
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
                let start = self.push_operands(captures);
                let (near, far) = port::channel();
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
            Op::Submit { pool, client } => return self.submit(pool, client),
            Op::Finish { value } => {
                return match self.get(value) {
                    Value::Unit => Ok(()),
                    // The channel may stand for either side of the `!`, and a link serves both.
                    other => self.link(other, Value::Unit),
                };
            }
            Op::Link { left, right } => {
                let left = self.get(left);
                let right = self.get(right);
                return self.link(left, right);
            }
            Op::Probe { index } => {
                self.counts[index as usize] += 1;
                return Ok(());
            }
            Op::Release { slot, is_due } => return self.release_slot(slot, is_due),
            Op::Unbox { slot } => return self.start_box(slot),
            Op::Todo => return Err(Trap::Todo.into()),
            Op::Return { value } => {
                let result = self.get(value);
                return self.finish(result);
            }
            Op::Stop => {
                self.leave();
                return Ok(());
            }
            Op::Unreachable | Op::Halt => return mismatch(),
        };
        self.set(to, value);
        if let Op::Return { value } = *self.upcoming() {
            let result = self.get(value);
            return self.finish(result);
        }
        Ok(())
    }

    /// Some ops mostly come in pairs. Testing for the second is much quicker than the jump through
    /// the table in [`step`](Self::step), which processors predict badly.
    #[inline(always)]
    fn upcoming(&self) -> &'a Op {
        &self.code.ops[self.frame.next as usize]
    }

    #[inline(always)]
    fn then_case(&mut self) -> Result<()> {
        let Op::Case { subject, arms } = self.upcoming() else { return Ok(()) };
        self.frame.next += 1;
        self.case(*subject, arms)
    }

    #[inline(always)]
    fn then_receive(&mut self) -> Result<()> {
        let Op::Receive { to, pair } = *self.upcoming() else { return Ok(()) };
        self.frame.next += 1;
        self.receive(to, pair)
    }

    #[inline(always)]
    fn then_operator(&mut self) -> Result<()> {
        if let Op::Arithmetic { to, operator, left, right } = *self.upcoming() {
            self.frame.next += 1;
            let result = self.arithmetic(operator, left, right)?;
            self.set(to, result);
        }
        Ok(())
    }

    #[inline(never)]
    fn release_slot(&mut self, slot: Slot, is_due: bool) -> Result<()> {
        if !is_due {
            return Ok(());
        }
        // Taking it makes a second release of the same slot do nothing.
        let unused = take(self.slot(slot));
        self.link(Value::Release, unused)
    }

    #[inline(never)]
    fn start_box(&mut self, slot: Slot) -> Result<()> {
        let content = match take(self.slot(slot)).arrived() {
            pending @ Value::End(_) => return self.wait_for(slot, pending),
            boxed @ (Value::Thunk(_) | Value::Hosted(_)) => Value::End(self.port_of(boxed)?),
            // A box of what needs no computing is left out by the code generator.
            content => content,
        };
        self.set(slot, content);
        Ok(())
    }

    /// A literal is made once in a run, when it is first needed.
    fn constant(&mut self, index: usize) -> Value {
        if self.constants.len() <= index {
            self.constants.resize(index + 1, None);
        }
        self.constants[index]
            .get_or_insert_with(|| Value::of_literal(&self.code.constants[index]))
            .clone()
    }

    #[inline(always)]
    fn closure(&mut self, trigger: Trigger, captures: &[Operand]) -> Value {
        let (Trigger::Call(target) | Trigger::Select(target) | Trigger::Use(target)) = trigger;
        let captured = Captured::new(target, captures.iter().map(|capture| self.get(*capture)));
        match trigger {
            Trigger::Call(_) => Value::Function(captured),
            Trigger::Select(_) => Value::Choice(captured),
            Trigger::Use(_) => Value::Thunk(captured),
        }
    }

    fn native(&mut self, native: &'static Native, operands: &[Operand]) -> Result<Value> {
        let start = self.push_operands(operands);
        // Most arguments are numbers or texts, which cannot be on their way, and then the function
        // can work on the stack in place.
        let is_ready =
            |(index, value): (usize, &Value)| value.is_leaf() || !native.needs_data(index);
        let result = if self.stack[start..].iter().enumerate().all(is_ready) {
            native.call(&mut self.runtime, &mut self.stack[start..])
        } else {
            let mut arguments: smallvec::SmallVec<[Value; 6]> = self.stack.drain(start..).collect();
            self.run_native(native, &mut arguments)
        };
        self.shrink_to(start);
        result
    }

    #[inline(always)]
    fn arithmetic(&mut self, operator: Arithmetic, left: Operand, right: Operand) -> Result<Value> {
        if let Value::Int(a) = *self.slot(left.slot)
            && let Value::Int(b) = *self.slot(right.slot)
            && let Some(result) = native::small_arithmetic(operator, a, b)
        {
            return Ok(Value::Int(result));
        }
        self.native(native::arithmetic(operator), &[left, right])
    }

    #[inline(always)]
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
        self.compare_data(relation, explains, left, right)
    }

    fn compare_data(
        &mut self,
        relation: Relation,
        explains: bool,
        left: Operand,
        right: Operand,
    ) -> Result<Value> {
        let left = self.get(left);
        let right = self.get(right);
        let op = self.frame.next - 1;
        match data::compare(&left, &right, &mut || self.runtime.budget.spend(1))? {
            Some(order) if explains => Ok(Value::explained(
                relation.holds(order),
                Some(op),
                Basis::Comparison(relation),
                left,
                right,
            )),
            Some(order) => Ok(Value::boolean(relation.holds(order))),
            // A part has yet to come. An expression never waits, so a task finishes the comparison.
            None => {
                let mut arguments =
                    [left, right, Value::Int(relation as i64), Value::Int(op.into())];
                self.run_native(&native::RELATE, &mut arguments)
            }
        }
    }

    /// The value of a condition. It keeps what decided the last part that ran, for a failed
    /// assertion to show.
    fn verdict(&mut self, holds: bool, witness: Operand) -> Value {
        match self.get(witness).arrived() {
            Value::Explained(mut evidence) => {
                Rc::make_mut(&mut evidence).holds = holds;
                Value::Explained(evidence)
            }
            Value::Atom(label::TRUE | label::FALSE) => Value::boolean(holds),
            matched => Value::explained(
                holds,
                Some(self.frame.next - 1),
                Basis::Match,
                matched,
                Value::Unit,
            ),
        }
    }

    #[inline(always)]
    fn apply(
        &mut self,
        to: Slot,
        function: Operand,
        argument: Operand,
        is_tail: bool,
    ) -> Result<()> {
        let function = self.get(function).arrived_for_write();
        let argument = self.get(argument);
        let result = match function {
            Value::Function(captured)
                if self.missing_arguments(captured.target, &captured) == 1 =>
            {
                let block = captured.target;
                let start = self.push_captured(captured);
                self.stack.push(argument);
                return self.invoke(block, start, to, is_tail);
            }
            // More arguments are to come, so this one joins the captured values.
            Value::Function(mut captured) => {
                Rc::make_mut(&mut captured).values.push(argument);
                Value::Function(captured)
            }
            // The function is a process, or is still being made: send it the argument together with
            // a channel for the result, and go on with the other end of that.
            other => {
                let (near, far) = port::channel();
                self.send(other, Value::pair(argument, Value::End(far)))?;
                Value::End(near)
            }
        };
        self.set(to, result);
        Ok(())
    }

    #[inline(always)]
    fn select(&mut self, to: Slot, choice: Operand, label: Label, is_tail: bool) -> Result<()> {
        let result = match self.get(choice).arrived_for_write() {
            Value::Choice(mut captured) => {
                let block = self.method(captured.target, label)?;
                if self.missing_arguments(block, &captured) == 0 {
                    let start = self.push_captured(captured);
                    return self.invoke(block, start, to, is_tail);
                }
                // `.name(argument)` is common enough to skip the closure between the two.
                if let Op::Apply { to: result, function, argument, is_tail } = *self.upcoming()
                    && (function.slot, function.is_last) == (to, true)
                    && argument.slot != to
                    && self.missing_arguments(block, &captured) == 1
                {
                    self.frame.next += 1;
                    let argument = self.get(argument);
                    let start = self.push_captured(captured);
                    self.stack.push(argument);
                    return self.invoke(block, start, result, is_tail);
                }
                // The branch takes arguments, so the choice becomes that function.
                Rc::make_mut(&mut captured).target = block;
                Value::Function(captured)
            }
            other => {
                let (near, far) = port::channel();
                // The choice is a process, or is still being made. The label travels in the channel
                // for the result, which saves an allocation.
                far.selection.set(Some(Selection {
                    label,
                    op: self.frame.next - 1,
                    site: self.site(),
                }));
                self.send(other, Value::Signal(far))?;
                Value::End(near)
            }
        };
        self.set(to, result);
        self.then_receive()
    }

    #[inline(always)]
    fn receive(&mut self, to: Slot, slot: Slot) -> Result<()> {
        match take(self.slot(slot)).arrived() {
            Value::Pair(pair) => {
                let (first, rest) = Pair::split(pair);
                self.set(slot, rest);
                self.set(to, first);
                Ok(())
            }
            other => self.wait_for(slot, other),
        }
    }

    #[inline(always)]
    fn case(&mut self, slot: Slot, arms: &[(Label, u32)]) -> Result<()> {
        let subject = take(self.slot(slot)).arrived();
        let Some(label) = subject.label() else { return self.wait_for(slot, subject) };
        let Some((_, distance)) = arms.iter().find(|(own, _)| *own == label) else {
            self.set(slot, subject);
            return Ok(());
        };
        self.frame.next += distance;
        self.set(slot, subject.payload());
        self.then_receive()
    }

    /// Suspends the frame until the value for this slot has come.
    fn wait_for(&mut self, slot: Slot, value: Value) -> Result<()> {
        let port = self.port_of(value)?;
        self.set(slot, Value::End(port.clone()));
        self.park(|waiter| port.wait(waiter));
        Ok(())
    }
}
