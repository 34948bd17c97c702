//! Types, and the operations on them that need no code: duality, subtyping, joins and inference.
//!
//! # Par's types
//!
//! Par is based on classical linear logic. A value is one end of a channel, and its type is the
//! protocol on that channel. The other end has the *dual* type:
//!
//! | Type | Its holder | Dual |
//! |---|---|---|
//! | `!` (unit) | learns that the other side has ended | `?` (continuation) |
//! | `(A) B` (pair) | receives an `A`, and goes on as `B` | `[A] dual B` (function) |
//! | `either { .a A }` (sum) | is told a branch | `choice { .a => dual A }` |
//! | `(type a) B` (existential) | is given a hidden type | `[type a] dual B` (universal) |
//! | `recursive F` (inductive) | has a finite value | `iterative` (coinductive) |
//!
//! In the last row `self` stands for the whole type. Types are structural: an alias is only a name,
//! and a recursive type equals its unfolding.
//!
//! A type is *linear* if its values must be used exactly once. Functions and choices are, and so is
//! whatever holds one. *Data* is not: primitives, and pairs and eithers of data. Nor is `box T`, a
//! suspended computation that yields a fresh `T` at each use. [`Constraint`] orders these classes.
//!
//! `<a>[List<a>] B` is an *implicit* generic, whose `a` is inferred from that one argument. A pair
//! can bind variables in the same way.
//!
//! # Representation
//!
//! [`Types`] interns every type, so a [`Ty`] is an index and results are cached by it. Every binder
//! has a number of its own, and only types that are closed over binders are put in for a variable,
//! so substitution never has to rename. Two types that differ only in those numbers are different
//! `Ty`s, and subtypes of each other.
//!
//! Aliases can describe types of exponential size, so every operation spends from a budget of
//! steps. Once that is gone, operations return arbitrary answers at once, and the caller must ask
//! [`Types::is_exhausted`] before it trusts one.

mod branches;
mod display;
mod inference;
mod join;
mod properties;
mod substitution;
mod subtyping;

use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

pub(crate) use branches::{Branches, Star};
pub(crate) use inference::Unsolved;
use properties::Purpose;

use crate::limits::{MAX_NESTING, MAX_TYPE_STEPS};
use crate::symbol::Symbol;
use crate::syntax::ast::{Constraint, Fixpoint, Primitive};

/// An item of a list or a branch takes two levels, and a type is unfolded into itself.
const MAX_DEPTH: usize = 4 * MAX_NESTING;

/// A type: an index into [`Types`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ty(u32);

/// A type variable. They are numbered in the order in which they are made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Var(u32);

pub(crate) type Vars = SmallVec<[Var; 4]>;

/// The loops for which a value of this type is progress: a part of what `.begin` was given, or a
/// later step of what `begin` builds. This is how totality is checked; see `check::loops`.
pub(crate) type Marks = SmallVec<[u32; 4]>;

/// The outermost constructor of a type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Node {
    Primitive(Primitive),
    Unit,
    Continuation,
    Variable(Var),
    /// Only of a primitive, a variable or a box. The others have duals of their own.
    Dual(Ty),
    /// The constraint is what all of its captured variables satisfy. A plain `box` has `Share`.
    Box(Constraint, Ty),
    /// Its implicit type variables, the value that is sent, and the rest. Likewise a function.
    Pair(Vars, Ty, Ty),
    Function(Vars, Ty, Ty),
    Either(Branches),
    Choice(Branches),
    /// A recursive or iterative type. The variable is its `self`.
    Fixpoint(Fixpoint, Var, Marks, Ty),
    Exists(Var, Ty),
    Forall(Var, Ty),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum VarKind {
    /// Stands for one unknown type.
    Rigid,
    /// The `self` of a recursive or iterative type.
    SelfReference,
    /// An implicit type argument that is being inferred.
    Hole,
    /// What a `chan` without a type has yet to give. It holds the first such variable of the
    /// `chan`.
    Open(Var),
}

impl VarKind {
    fn is_inferred(self) -> bool {
        matches!(self, Self::Hole | Self::Open(_))
    }
}

#[derive(Debug)]
struct Variable {
    name: Symbol,
    constraint: Constraint,
    kind: VarKind,
    /// For a variable that is being inferred, the types that must be subtypes of it.
    lower: Vec<Ty>,
    /// Those that it must be a subtype of.
    upper: Vec<Ty>,
}

#[derive(Debug)]
struct Entry {
    node: Node,
    /// Its free variables, sorted. They let substitution skip the parts that it cannot change.
    free: Vars,
    depth: usize,
}

/// The interner, with the caches of its operations and the budget of steps.
#[derive(Debug, Default)]
pub(crate) struct Types {
    entries: Vec<Entry>,
    by_node: FxHashMap<Node, Ty>,
    variables: Vec<Variable>,
    /// The alias that a type was first written as, for messages.
    names: FxHashMap<Ty, (Arc<str>, Vec<Ty>)>,
    duals: FxHashMap<Ty, Ty>,
    substitutions: FxHashMap<(Ty, Var, Ty), Ty>,
    satisfied: FxHashMap<(Ty, Constraint, Purpose), bool>,
    steps: usize,
    depth: usize,
    is_exhausted: bool,
}

impl Node {
    /// The types directly inside it.
    fn parts(&self) -> SmallVec<[Ty; 4]> {
        match self {
            Self::Primitive(_) | Self::Unit | Self::Continuation | Self::Variable(_) => smallvec![],
            Self::Dual(inner)
            | Self::Box(_, inner)
            | Self::Fixpoint(.., inner)
            | Self::Exists(_, inner)
            | Self::Forall(_, inner) => smallvec![*inner],
            Self::Pair(_, first, rest) | Self::Function(_, first, rest) => smallvec![*first, *rest],
            Self::Either(all) | Self::Choice(all) => all.iter().map(|(_, part)| *part).collect(),
        }
    }

    /// The variables that it binds for its parts.
    fn bound(&self) -> &[Var] {
        match self {
            Self::Pair(bound, ..) | Self::Function(bound, ..) => bound,
            Self::Fixpoint(_, bound, ..) | Self::Exists(bound, _) | Self::Forall(bound, _) => {
                std::slice::from_ref(bound)
            }
            _ => &[],
        }
    }
}

impl Types {
    /// Interns a type.
    pub(crate) fn make(&mut self, node: Node) -> Ty {
        if let Some(known) = self.by_node.get(&node) {
            return *known;
        }
        let parts = node.parts();
        let mut depth = 1;
        let mut free = Vars::new();
        for part in &parts {
            depth = depth.max(self.entry(*part).depth + 1);
            free.extend_from_slice(self.free(*part));
        }
        if let Node::Variable(variable) = node {
            free.push(variable);
        }
        self.spend(free.len() / 8 + parts.len() / 8);
        free.sort();
        free.dedup();
        free.retain(|variable| !node.bound().contains(variable));
        // Every walk over a type recurses, so its depth is bounded here, once.
        if depth > MAX_DEPTH {
            self.is_exhausted = true;
            return self.never();
        }
        let made = Ty(self.entries.len() as u32);
        self.by_node.insert(node.clone(), made);
        self.entries.push(Entry { node, free, depth });
        made
    }

    fn entry(&self, of: Ty) -> &Entry {
        &self.entries[of.0 as usize]
    }

    pub(crate) fn node(&self, of: Ty) -> Node {
        self.entry(of).node.clone()
    }

    fn free(&self, of: Ty) -> &Vars {
        &self.entry(of).free
    }

    pub(crate) fn mentions(&self, within: Ty, variable: Var) -> bool {
        self.free(within).binary_search(&variable).is_ok()
    }

    pub(crate) fn primitive(&mut self, primitive: Primitive) -> Ty {
        self.make(Node::Primitive(primitive))
    }

    pub(crate) fn unit(&mut self) -> Ty {
        self.make(Node::Unit)
    }

    pub(crate) fn pair(&mut self, first: Ty, second: Ty) -> Ty {
        self.make(Node::Pair(Vars::new(), first, second))
    }

    pub(crate) fn either(&mut self, branches: impl IntoIterator<Item = (Symbol, Ty)>) -> Ty {
        self.make(Node::Either(Branches::new(branches, None)))
    }

    pub(crate) fn choice(&mut self, branches: impl IntoIterator<Item = (Symbol, Ty)>) -> Ty {
        self.make(Node::Choice(Branches::new(branches, None)))
    }

    /// `either {}`, which has no values and so fits everywhere.
    pub(crate) fn never(&mut self) -> Ty {
        self.either([])
    }

    pub(crate) fn boolean(&mut self) -> Ty {
        let unit = self.unit();
        let boolean = self.either([(Symbol::TRUE, unit), (Symbol::FALSE, unit)]);
        self.name(boolean, "Bool", Vec::new());
        boolean
    }

    pub(crate) fn fresh(
        &mut self,
        name: Symbol,
        constraint: Constraint,
        kind: VarKind,
    ) -> (Var, Ty) {
        let variable = Var(self.variables.len() as u32);
        self.variables.push(Variable { name, constraint, kind, lower: vec![], upper: vec![] });
        (variable, self.make(Node::Variable(variable)))
    }

    /// The `self` of a new fixpoint. Whether a fixpoint satisfies a constraint depends only on its
    /// other parts, so `self` is assumed to be data.
    pub(crate) fn fresh_self(&mut self, label: Option<Symbol>) -> (Var, Ty) {
        self.fresh(label.unwrap_or(Symbol::BLANK), Constraint::Data, VarKind::SelfReference)
    }

    fn variable(&self, variable: Var) -> &Variable {
        &self.variables[variable.0 as usize]
    }

    pub(crate) fn constraint(&self, variable: Var) -> Constraint {
        self.variable(variable).constraint
    }

    pub(crate) fn variable_name(&self, variable: Var) -> Symbol {
        self.variable(variable).name
    }

    /// Records an alias. Small types read better as they are.
    pub(crate) fn name(&mut self, of: Ty, alias: &str, arguments: Vec<Ty>) {
        let is_large = matches!(
            self.node(of),
            Node::Fixpoint(..) | Node::Either(_) | Node::Choice(_) | Node::Box(..)
        );
        if is_large && self.entry(of).depth > 1 && !arguments.contains(&of) {
            self.names.entry(of).or_insert_with(|| (alias.into(), arguments));
        }
    }

    /// Starts the count of steps anew.
    pub(crate) fn reset_budget(&mut self) {
        self.steps = 0;
        self.is_exhausted = false;
    }

    /// Whether a limit was passed since the last refill. If so, no answer since can be trusted.
    pub(crate) fn is_exhausted(&self) -> bool {
        self.is_exhausted
    }

    pub(crate) fn spend(&mut self, steps: usize) {
        self.steps += steps;
        self.is_exhausted |= self.steps > MAX_TYPE_STEPS;
    }

    /// Runs one level of a recursion over types, unless a limit is passed.
    fn descend<T>(&mut self, fallback: T, work: impl FnOnce(&mut Self) -> T) -> T {
        self.spend(1);
        self.is_exhausted |= self.depth > 2 * MAX_DEPTH;
        if self.is_exhausted {
            return fallback;
        }
        self.depth += 1;
        let result = work(self);
        self.depth -= 1;
        result
    }
}
