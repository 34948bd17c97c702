//! The code generator's state, and the order of its work.

use rustc_hash::FxHashMap;

use super::label::{Label, Labels};
use super::{Block, BlockId, Code, Op, Operand, Operands, Slot, liveness};
use crate::check::Findings;
use crate::lower::ir::{Body, Expression, Kind, Poll, Process, Scope, Variable};
use crate::native::{self, Native};
use crate::package::{DefinitionId, Workspace};
use crate::source::Span;

/// How a definition is used from other code.
#[derive(Clone, Copy)]
pub(super) enum Global {
    /// A block without parameters computes it.
    Value(BlockId),
    /// It is a function, which a call with all arguments enters directly.
    Function(BlockId),
    Native(&'static Native, BlockId),
    Atom(Label),
    Missing,
}

/// The code of a block that has a number but no ops yet.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Expression(&'a Expression<'a>),
    Process(&'a Process<'a>),
    Poll(&'a Poll<'a>),
}

pub(super) enum JoinTarget<'a> {
    /// Only one place goes there, so the code can stand in that place.
    Inline(&'a Process<'a>),
    Block(BlockId),
}

/// Where the variables are on one path of a block.
#[derive(Clone, Default)]
pub(super) struct Layout {
    pub(super) slots: FxHashMap<Variable, Slot>,
    pub(super) next: Slot,
}

pub(super) struct Emitter<'a> {
    pub(super) code: Code,
    pub(super) findings: &'a Findings,
    pub(super) globals: Vec<Global>,
    // About the definition at hand.
    pub(super) captures: &'a [Vec<Variable>],
    pub(super) arrivals: &'a [u32],
    pub(super) loops: FxHashMap<Scope, BlockId>,
    pub(super) joins: FxHashMap<Scope, JoinTarget<'a>>,
    pending: Vec<(BlockId, Vec<Variable>, Source<'a>)>,
    // About the block at hand.
    pub(super) layout: Layout,
    pub(super) inlined: usize,
    slots: Slot,
}

/// Compiles the definitions in `order`, and gives for each of `entries` a block that computes it.
pub(crate) fn generate<'a>(
    workspace: &Workspace,
    bodies: &'a [Option<Body<'a>>],
    (order, entries): (&[DefinitionId], &[DefinitionId]),
    findings: &'a Findings,
) -> (Code, Vec<BlockId>) {
    let code = Code {
        ops: vec![Op::Halt],
        spans: vec![Span::default()],
        blocks: Vec::new(),
        choices: Vec::new(),
        constants: Vec::new(),
        labels: Labels::new(&workspace.symbols),
        sources: workspace.sources.clone(),
    };
    let mut emitter = Emitter {
        code,
        findings,
        globals: vec![Global::Missing; bodies.len()],
        captures: &[],
        arrivals: &[],
        loops: FxHashMap::default(),
        joins: FxHashMap::default(),
        pending: Vec::new(),
        layout: Layout::default(),
        inlined: 0,
        slots: 0,
    };
    for &id in order {
        let name = workspace.definition(id).name;
        emitter.globals[id] = match &bodies[id] {
            Some(body) => emitter.definition(body),
            None => {
                native::find(&workspace.module_at(name).path, workspace.symbols.text(name.symbol))
                    .map_or(Global::Missing, |native| emitter.native(native, name.span))
            }
        };
    }
    let entry = |id: &DefinitionId| {
        let (block, span) = (emitter.reserve(0), workspace.definition(*id).name.span);
        emitter.fill(block, &[], |this| {
            let to = this.temporary();
            this.global(*id, to, span);
            this.return_from(to, span);
        });
        block
    };
    let entries = entries.iter().map(entry).collect();
    (emitter.code, entries)
}

impl<'a> Emitter<'a> {
    fn definition(&mut self, body: &'a Body<'a>) -> Global {
        (self.captures, self.arrivals) = (&body.captures, &body.arrivals);
        self.loops.clear();
        self.joins.clear();
        let value = self.bare(&body.value);
        let global = match &value.kind {
            Kind::Function(..) => Global::Function(self.closure_block(&[], value)),
            Kind::Tag(name, payload) if matches!(payload.kind, Kind::Unit) => {
                Global::Atom(self.code.labels.of(name.symbol))
            }
            _ => Global::Value(self.defer(Vec::new(), Source::Expression(value))),
        };
        while let Some((block, parameters, source)) = self.pending.pop() {
            self.fill(block, &parameters, |this| match source {
                Source::Expression(value) => this.tail(value),
                Source::Process(process) => this.process(process),
                Source::Poll(poll) => this.serve(poll),
            });
        }
        global
    }

    fn native(&mut self, native: &'static Native, span: Span) -> Global {
        let block = self.reserve(native.arity());
        self.fill(block, &[], |this| {
            let arguments = (0..native.arity()).map(|_| read(this.temporary())).collect();
            this.push(Op::Native { to: 0, native, arguments }, span);
            this.return_from(0, span);
        });
        Global::Native(native, block)
    }

    fn reserve(&mut self, parameters: usize) -> BlockId {
        self.code.blocks.push(Block { parameters: parameters as u32, ..Block::default() });
        self.code.blocks.len() as BlockId - 1
    }

    /// Gives a block a number now and its code later, so that nesting does not deepen the stack.
    pub(super) fn defer(&mut self, parameters: Vec<Variable>, source: Source<'a>) -> BlockId {
        let block = self.reserve(parameters.len());
        self.pending.push((block, parameters, source));
        block
    }

    fn fill(&mut self, block: BlockId, parameters: &[Variable], emit: impl FnOnce(&mut Self)) {
        let (start, next) = (self.code.ops.len(), parameters.len() as Slot);
        self.layout = Layout { slots: parameters.iter().copied().zip(0..).collect(), next };
        self.slots = next;
        emit(self);
        liveness::mark_last_uses(&mut self.code.ops[start..]);
        let block = &mut self.code.blocks[block as usize];
        (block.start, block.slots) = (start as u32, self.slots);
    }

    pub(super) fn push(&mut self, op: Op, span: Span) {
        self.code.ops.push(op);
        self.code.spans.push(span);
    }

    pub(super) fn temporary(&mut self) -> Slot {
        self.layout.next += 1;
        self.slots = self.slots.max(self.layout.next);
        self.layout.next - 1
    }

    /// The slot of a variable, which gets one if it has none.
    pub(super) fn slot(&mut self, variable: Variable) -> Slot {
        self.layout.slots.get(&variable).copied().unwrap_or_else(|| {
            let slot = self.temporary();
            self.layout.slots.insert(variable, slot);
            slot
        })
    }

    /// `first`, and then the variables that a scope takes.
    pub(super) fn captured(&mut self, first: Option<Operand>, scope: Scope) -> Operands {
        first
            .into_iter()
            .chain(self.captures[scope].iter().map(|it| read(self.slot(*it))))
            .collect()
    }

    /// The parameters that match [`captured`](Self::captured).
    pub(super) fn parameters(&self, first: Option<Variable>, scope: Scope) -> Vec<Variable> {
        first.into_iter().chain(self.captures[scope].iter().copied()).collect()
    }
}

pub(super) fn read(slot: Slot) -> Operand {
    Operand { slot, is_last: false }
}
