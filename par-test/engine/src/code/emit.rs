//! The code generator's state, and the order of its work.
//!
//! Definitions are compiled after those that they use. Within one, a nested block gets its number
//! at once and its ops later, from a work list, so the ops of each block are contiguous.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::label::{Label, Labels};
use super::{Block, BlockId, Code, Op, Operand, Operands, Slot, liveness};
use crate::check::Findings;
use crate::lower::ir::{Body, Expression, Kind, Poll, Process, Scope, Variable};
use crate::native::{self, Native};
use crate::package::{DefinitionId, Workspace};
use crate::source::Span;

/// Where a run of a definition starts.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) block: BlockId,
    /// The ops that are written in the definition itself.
    pub(crate) own_ops: Range<u32>,
}

/// How a definition is used from other code.
#[derive(Clone, Copy)]
pub(super) enum Global {
    /// A block without parameters computes it, anew at each mention.
    Value(BlockId),
    /// It is a function, which a call with all arguments enters directly.
    Function(BlockId),
    Native(&'static Native, BlockId),
    /// It is `.label!`.
    Atom(Label),
    /// It has no code.
    Missing,
}

/// The code of a block that has a number but no ops yet.
#[derive(Clone, Copy)]
pub(super) enum BlockSource<'a> {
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
    /// The first slot that is free.
    pub(super) next: Slot,
}

pub(super) struct Emitter<'a> {
    pub(super) code: Code,
    pub(super) findings: &'a Findings,
    pub(super) globals: Vec<Global>,
    /// Takes a box, and gives its result.
    pub(super) unbox: BlockId,
    // About the definition at hand.
    pub(super) captures: &'a [Vec<Variable>],
    pub(super) arrivals: &'a [u32],
    pub(super) dropped: Option<&'a FxHashSet<Variable>>,
    pub(super) loops: FxHashMap<Scope, BlockId>,
    pub(super) joins: FxHashMap<Scope, JoinTarget<'a>>,
    pending: Vec<(BlockId, Vec<Variable>, BlockSource<'a>)>,
    // About the block at hand.
    pub(super) layout: Layout,
    /// How many joins are being inlined into one another.
    pub(super) inlined: usize,
    /// The most slots that any path has needed.
    slots: Slot,
}

/// Compiles the definitions in `order`, and gives for each of `entries` a block that computes it.
pub(crate) fn generate<'a>(
    workspace: &Workspace,
    bodies: &'a [Option<Body<'a>>],
    order: &[DefinitionId],
    entries: &[DefinitionId],
    findings: &'a Findings,
) -> (Code, Vec<Entry>) {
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
        unbox: 0,
        captures: &[],
        arrivals: &[],
        dropped: None,
        loops: FxHashMap::default(),
        joins: FxHashMap::default(),
        pending: Vec::new(),
        layout: Layout::default(),
        inlined: 0,
        slots: 0,
    };
    emitter.unbox = emitter.unary(Op::Unbox { slot: 0 });
    let mut own_ops = vec![0..0; bodies.len()];
    for &id in order {
        let start = emitter.code.ops.len() as u32;
        emitter.globals[id] = match &bodies[id] {
            Some(body) => emitter.definition(id, body),
            None => emitter.external(workspace, id),
        };
        own_ops[id] = start..emitter.code.ops.len() as u32;
    }
    let mut starts = Vec::new();
    for &id in entries {
        let block = emitter.reserve(0);
        let span = workspace.definition(id).name.span;
        emitter.fill(block, &[], |this| {
            let to = this.temporary();
            this.global(id, to, span);
            this.return_from(to, span);
        });
        starts.push(Entry { block, own_ops: own_ops[id].clone() });
    }
    (emitter.code, starts)
}

impl<'a> Emitter<'a> {
    fn definition(&mut self, id: DefinitionId, body: &'a Body<'a>) -> Global {
        self.captures = &body.captures;
        self.arrivals = &body.arrivals;
        self.dropped = self.findings.dropped.get(&id);
        self.loops.clear();
        self.joins.clear();
        let value = self.erased(&body.value);
        let global = match &value.kind {
            Kind::Function(..) => Global::Function(self.closure_block(&[], value)),
            Kind::Tag(name, payload) if matches!(payload.kind, Kind::Unit) => {
                Global::Atom(self.code.labels.of(name.symbol))
            }
            _ => Global::Value(self.defer(Vec::new(), BlockSource::Expression(value))),
        };
        while let Some((block, parameters, source)) = self.pending.pop() {
            self.fill(block, &parameters, |this| match source {
                BlockSource::Expression(value) => this.tail(value),
                BlockSource::Process(process) => this.process(process),
                BlockSource::Poll(poll) => this.serve(poll),
            });
        }
        global
    }

    /// A definition of the library that is written in Rust.
    fn external(&mut self, workspace: &Workspace, id: DefinitionId) -> Global {
        let name = workspace.definition(id).name;
        let module = workspace.module_at(name).path.as_str();
        match (module, workspace.symbols.text(name.symbol)) {
            // Cleaning up walks all of a value, so it is left out if no value can need it.
            ("List", "Release") if self.findings.has_linear_drop_argument => {
                Global::Function(self.unary(Op::Release { slot: 0, is_due: true }))
            }
            (_, text) => match native::find(module, text) {
                Some(native) => self.native(native, name.span),
                None => Global::Missing,
            },
        }
    }

    /// A block that does one thing to its argument in place, and gives what is left of that.
    fn unary(&mut self, op: Op) -> BlockId {
        let block = self.reserve(1);
        let start = self.code.ops.len() as u32;
        self.push(op, Span::default());
        self.push(Op::Return { value: Operand { slot: 0, is_last: true } }, Span::default());
        self.code.blocks[block as usize] =
            Block { start, slots: 1, ..self.code.blocks[block as usize] };
        block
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
    pub(super) fn defer(&mut self, parameters: Vec<Variable>, source: BlockSource<'a>) -> BlockId {
        let block = self.reserve(parameters.len());
        self.pending.push((block, parameters, source));
        block
    }

    /// Emits the ops of a block that was reserved.
    fn fill(&mut self, block: BlockId, parameters: &[Variable], emit: impl FnOnce(&mut Self)) {
        let start = self.code.ops.len();
        let next = parameters.len() as Slot;
        self.layout = Layout { slots: parameters.iter().copied().zip(0..).collect(), next };
        self.slots = next;
        for (variable, slot) in parameters.iter().zip(0..) {
            self.release_if_dead(*variable, slot);
        }
        emit(self);
        liveness::mark_last_uses(&mut self.code.ops[start..]);
        let block = &mut self.code.blocks[block as usize];
        block.start = start as u32;
        block.slots = self.slots;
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
        if let Some(slot) = self.layout.slots.get(&variable) {
            return *slot;
        }
        let slot = self.temporary();
        self.layout.slots.insert(variable, slot);
        slot
    }

    /// `first`, and then the variables that a scope takes.
    pub(super) fn captured(&mut self, first: Option<Operand>, scope: Scope) -> Operands {
        let mut operands = Vec::from_iter(first);
        for variable in &self.captures[scope] {
            operands.push(read(self.slot(*variable)));
        }
        operands.into()
    }

    /// The parameters that match [`captured`](Self::captured).
    pub(super) fn parameters(&self, first: Option<Variable>, scope: Scope) -> Vec<Variable> {
        first.into_iter().chain(self.captures[scope].iter().copied()).collect()
    }
}

/// Liveness decides later whether it is the last read.
pub(super) fn read(slot: Slot) -> Operand {
    Operand { slot, is_last: false }
}
