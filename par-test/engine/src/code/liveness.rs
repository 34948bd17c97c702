//! Liveness analysis of one block. It marks the last read of each slot on each path, which then
//! moves the value, and each [`Op::Release`] whose slot is dead, which then cleans it up.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Op, Operand, Slot};

type Live = FxHashSet<Slot>;

/// A block is a tree whose every leaf ends the frame, so one pass from the back is enough.
pub(super) fn mark_last_uses(ops: &mut [Op]) {
    let mut live = Live::default();
    // What is live where each stretch of code starts.
    let mut at_start: FxHashMap<usize, Live> = FxHashMap::default();
    for (index, op) in ops.iter_mut().enumerate().rev() {
        let mut jump = |live: &mut Live, distance: u32| {
            // Two arms may share a target, and the first has then taken its slots already.
            live.extend(at_start.remove(&(index + 1 + distance as usize)).unwrap_or_default());
        };
        match op {
            Op::Case { arms, .. } => {
                for (_, distance) in arms {
                    jump(&mut live, *distance);
                }
            }
            Op::Release { slot, is_due } => *is_due = !live.contains(slot),
            Op::Poll { if_empty, .. } => jump(&mut live, *if_empty),
            Op::Goto { .. } | Op::Return { .. } | Op::Stop | Op::Todo | Op::Unreachable => {
                // What follows is another branch, so nothing of it is live here.
                at_start.insert(index + 1, std::mem::take(&mut live));
            }
            _ => {}
        }
        let (written, kept, operands) = parts(op);
        if let Some(slot) = written {
            live.remove(&slot);
        }
        live.extend(kept);
        // Of two reads of one slot in one op, only the second may move the value.
        for operand in operands.into_iter().rev() {
            operand.is_last = live.insert(operand.slot);
        }
    }
}

/// The slot that an op writes, the one that it uses in place, and what it reads, in order.
fn parts(op: &mut Op) -> (Option<Slot>, Option<Slot>, Vec<&mut Operand>) {
    match op {
        Op::Unit { to }
        | Op::Int { to, .. }
        | Op::Atom { to, .. }
        | Op::Constant { to, .. }
        | Op::NewPool { to } => (Some(*to), None, vec![]),
        Op::Copy { to, from: only }
        | Op::Tag { to, payload: only, .. }
        | Op::Select { to, choice: only, .. }
        | Op::Verdict { to, witness: only, .. } => (Some(*to), None, vec![only]),
        Op::Pair { to, first: left, rest: right }
        | Op::Apply { to, function: left, argument: right, .. }
        | Op::Arithmetic { to, left, right, .. }
        | Op::Compare { to, left, right, .. } => (Some(*to), None, vec![left, right]),
        Op::Closure { to, captures: all, .. }
        | Op::Call { to, arguments: all, .. }
        | Op::Chan { to, captures: all, .. }
        | Op::Native { to, arguments: all, .. } => (Some(*to), None, all.iter_mut().collect()),
        Op::Submit { pool, client } => (None, Some(*pool), vec![client]),
        Op::Finish { value } | Op::Return { value } => (None, None, vec![value]),
        Op::Link { left, right } => (None, None, vec![left, right]),
        Op::Receive { to, pair: kept } | Op::Poll { to, pool: kept, .. } => {
            (Some(*to), Some(*kept), vec![])
        }
        Op::Case { subject, .. } | Op::Unbox { slot: subject } => (None, Some(*subject), vec![]),
        Op::Goto { arguments, .. } => (None, None, arguments.iter_mut().collect()),
        Op::Probe { .. }
        | Op::Release { .. }
        | Op::Todo
        | Op::Halt
        | Op::Stop
        | Op::Unreachable => (None, None, vec![]),
    }
}
