//! Where a program was when it was stopped.

use rustc_hash::FxHashSet;

use super::Machine;
use super::scheduler::Task;
use crate::code::Op;
use crate::source::Place;

const MAX_TRACE: usize = 8;

impl Machine<'_> {
    /// The frames on the stack from the top, and then those that wait. Each line is there once.
    pub(crate) fn trace(&self) -> Vec<Place> {
        let mut seen = FxHashSet::default();
        let mut trace: Vec<Place> = Vec::new();
        for op in self.running_ops().chain(self.waiting_ops()) {
            if trace.len() == MAX_TRACE {
                break;
            }
            if !seen.insert(op) {
                continue;
            }
            let Some(place) = self.written_place(op) else { continue };
            let is_same_line =
                |known: &Place| known.path() == place.path() && known.line() == place.line();
            // The library matters only if the program was in it at the end.
            if !trace.iter().any(is_same_line) && (trace.is_empty() || !place.is_built_in()) {
                trace.push(place);
            }
        }
        trace
    }

    /// A frame's `next` is past the op that it is at, unless the frame has only just begun.
    fn running_ops(&self) -> impl Iterator<Item = u32> {
        let next = self.frame.next;
        let has_just_begun = self.code.blocks.iter().any(|block| block.start == next);
        let top = match next {
            0 => None,
            _ if has_just_begun => Some(next),
            _ => Some(next - 1),
        };
        top.into_iter().chain(self.callers.iter().rev().map(|caller| caller.next - 1))
    }

    fn waiting_ops(&self) -> impl Iterator<Item = u32> {
        self.tasks.iter().flatten().filter_map(|task| match task {
            Task::Frame(frame) => Some(frame.next),
            Task::PendingCall(call) => Some(call.op),
            _ => None,
        })
    }

    /// The place of the first op from `op` on that is written in the source.
    fn written_place(&self, mut op: u32) -> Option<Place> {
        loop {
            match self.code.ops.get(op as usize)? {
                Op::Probe { .. } | Op::Release { .. } => op += 1,
                Op::Unbox { .. } => return None,
                _ => return self.code.place_of_op(op),
            }
        }
    }
}
