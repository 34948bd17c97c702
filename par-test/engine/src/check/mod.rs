//! The type checker. It takes lowered definitions, and gives their types, the [`Findings`] that the
//! code generator needs, and the first error of each definition. It does no I/O.
//!
//! It is bidirectional: an expected type (`wanted`) is pushed into an expression, and without one
//! the type is inferred. It infers exactly as much as `par` does, though more would be possible,
//! since what passes here must compile there. [`crate::types`] introduces the types.
//!
//! One walk over a body checks three things:
//!
//! - **Linearity** ([`context`], [`joins`]). Each path through a process has its own [`Context`].
//!   Reading a linear variable marks it as used, and where the path ends none may be left.
//! - **Totality** ([`loops`], [`polls`], [`order`]). Definitions cannot be recursive, so all
//!   repetition is a `begin` and `loop`, or a `poll`. Marks on types show that each round descends
//!   into a value or produces a step. `unfounded` opts out.
//! - **Generics** ([`calls`]). Inside a generic its variables are rigid. At a use they are either
//!   written, or inferred from one argument.
//!
//! An expression has one type, but a command changes the type of its variable: after `x.next`, `x`
//! has the type of that branch. So a protocol is followed by rebinding `x` in the context.

mod annotations;
mod calls;
mod cases;
mod commands;
mod constructions;
mod context;
mod expressions;
mod joins;
mod loops;
mod messages;
pub(crate) mod order;
mod polls;

use rustc_hash::{FxHashMap, FxHashSet};

use self::annotations::Aliases;
use self::context::{Context, Replacement};
use self::loops::LoopPoint;
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Body, Scope, Subject, Variable};
use crate::package::{DefinitionId, Workspace};
use crate::source::Span;
use crate::types::{Ty, Types};

/// What the code generator must know of types, which it otherwise never sees.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// Each `.check` on a `Test`, which is a later name for `.assert`.
    pub(crate) assert_aliases: FxHashSet<Span>,
    /// Each `.unbox` on a box, and whether it must start the box at once.
    pub(crate) unboxings: FxHashMap<Span, bool>,
    /// The boxes that capture something linear.
    pub(crate) linear_boxes: FxHashSet<Span>,
    /// The matches on a type whose star is required, so that no other branch stands in for it.
    pub(crate) starred_matches: FxHashSet<Span>,
    /// For each definition, the variables that are left unused while they need cleaning up.
    pub(crate) dropped: FxHashMap<DefinitionId, FxHashSet<Variable>>,
    /// Whether a linear type is ever put in for a `drop` variable.
    pub(crate) has_linear_drop_argument: bool,
}

pub(crate) struct Checked {
    pub(crate) types: Types,
    /// The type of each definition that was checked.
    pub(crate) of_definitions: Vec<Option<Ty>>,
    pub(crate) findings: Findings,
}

/// What a process must end with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Goal {
    /// No value. It is the body of a `chan`, and ends with a link (`a <> b`) or a break (`a!`).
    Nothing,
    Value(Ty),
    /// A value of which nothing is known. Its type joins this entry of
    /// [`DefinitionState::results`].
    Infer(usize),
    /// Like `Infer`, for a value that an implicit type variable is inferred from. `par` allows a
    /// little more there, such as a loop that never uses its own result.
    Hole(usize),
}

struct Checker<'a> {
    workspace: &'a Workspace,
    types: Types,
    aliases: Aliases,
    of_definitions: Vec<Option<Ty>>,
    findings: Findings,
    last_mark: u32,
    current: DefinitionState<'a>,
}

/// What the checker keeps of the definition at hand.
#[derive(Default)]
struct DefinitionState<'a> {
    /// The free variables of each scope, from lowering.
    captures: &'a [Vec<Variable>],
    points: FxHashMap<Scope, LoopPoint>,
    /// The type of the clients of each pool.
    pools: FxHashMap<Variable, Ty>,
    /// The paths that have come to each join so far.
    arrivals: FxHashMap<Scope, Vec<(Context, Span)>>,
    /// For each process whose result is inferred, the join of what its paths have returned so far.
    results: Vec<Ty>,
    /// The linear variables that some path leaves unused.
    dropped: FxHashSet<Variable>,
    /// How many `todo`s have been met.
    todos: usize,
    /// Where each type variable that a pattern opened is bound.
    binders: FxHashMap<Ty, Span>,
    /// The last use of a variable whose value was replaced in a way that may surprise.
    last_replaced: Option<(Subject, Replacement)>,
}

/// Checks the definitions in `order`. The bodies of built-in ones are trusted unless
/// `checks_library`.
pub(crate) fn check(
    workspace: &Workspace,
    bodies: &[Option<Body<'_>>],
    order: &[DefinitionId],
    checks_library: bool,
    errors: &mut Vec<Error>,
) -> Checked {
    let mut checker = Checker {
        workspace,
        types: Types::default(),
        aliases: Aliases::default(),
        of_definitions: vec![None; bodies.len()],
        findings: Findings::default(),
        last_mark: 0,
        current: DefinitionState::default(),
    };
    // The error is that a limit was passed, after which no answer about a type can be trusted.
    if let Err(error) = checker.all_items(bodies, order, checks_library, errors) {
        errors.push(error);
    }
    let Checker { types, of_definitions, findings, .. } = checker;
    Checked { types, of_definitions, findings }
}

impl<'a> Checker<'a> {
    fn all_items(
        &mut self,
        bodies: &'a [Option<Body<'a>>],
        order: &[DefinitionId],
        checks_library: bool,
        errors: &mut Vec<Error>,
    ) -> Result<()> {
        let workspace = self.workspace;
        let is_wanted = |name| checks_library || !workspace.is_built_in(name);
        for id in 0..workspace.aliases.len() {
            let name = workspace.alias(id).name;
            if is_wanted(name) {
                self.item(name.span, errors, |this| this.check_alias(id))?;
            }
        }
        for &id in order {
            let name = workspace.definition(id).name;
            let body = if is_wanted(name) { bodies[id].as_ref() } else { None };
            self.item(name.span, errors, |this| this.definition(id, body))?;
        }
        Ok(())
    }

    /// Checks one item, with a count of steps of its own.
    fn item(
        &mut self,
        name: Span,
        errors: &mut Vec<Error>,
        check: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        self.types.reset_budget();
        let outcome = check(self);
        if self.types.is_exhausted() {
            return Err(messages::too_complex(name));
        }
        if let Err(error) = outcome {
            errors.push(error);
        }
        Ok(())
    }

    fn definition(&mut self, id: DefinitionId, body: Option<&'a Body<'a>>) -> Result<()> {
        // Those who use it can be checked against its declared type even if its body is wrong.
        let declared = self.declared_type(id)?;
        self.of_definitions[id] = declared;
        let Some(body) = body else { return Ok(()) };
        self.current = DefinitionState { captures: &body.captures, ..DefinitionState::default() };
        let found = self.expression(&mut Context::default(), &body.value, declared);
        let found = found.map_err(|error| self.explain_replacement(error))?;
        self.of_definitions[id] = Some(found);
        if !self.current.dropped.is_empty() {
            self.findings.dropped.insert(id, std::mem::take(&mut self.current.dropped));
        }
        Ok(())
    }

    /// Requires that `found` fits `wanted`.
    fn fit(&mut self, found: Ty, wanted: Ty, span: Span) -> Result<()> {
        if self.types.fits(found, wanted) {
            Ok(())
        } else {
            Err(self.mismatch(found, wanted, span))
        }
    }

    /// Checks a process that returns a value, and gives the value's type.
    fn returning(
        &mut self,
        wanted: Option<Ty>,
        span: Span,
        run: impl FnOnce(&mut Self, Goal) -> Result<()>,
    ) -> Result<Ty> {
        let index = self.current.results.len();
        let goal = match wanted {
            None => Goal::Infer(index),
            Some(wanted) if self.types.is_hole(wanted) => Goal::Hole(index),
            Some(wanted) => {
                run(self, Goal::Value(wanted))?;
                return Ok(wanted);
            }
        };
        // `either {}` joins with any type to that type.
        self.current.results.push(self.types.never());
        run(self, goal)?;
        let found = self.current.results[index];
        match wanted {
            Some(hole) => self.fit(found, hole, span).map(|()| hole),
            None => Ok(found),
        }
    }

    /// Adds one of the results of a process whose type is being inferred.
    fn add_result(&mut self, index: usize, found: Ty, span: Span) -> Result<()> {
        let earlier = self.current.results[index];
        let Some(joined) = self.types.join(earlier, found) else {
            return Err(self.no_common_type("the branches", earlier, found, span));
        };
        self.current.results[index] = joined;
        Ok(())
    }

    /// Whether the process at hand gives a value, or serves a channel, of which nothing is known.
    fn is_inferring(&self, context: &Context, goal: Goal) -> bool {
        matches!(goal, Goal::Infer(_))
            || context
                .variables
                .values()
                .any(|local| local.is_held() && self.types.is_open(local.ty))
    }
}
