//! The linear type checker. It does no I/O, and reports the first error of each definition.

mod annotations;
mod calls;
mod cases;
mod commands;
mod constructions;
mod context;
mod expressions;
mod loops;
mod messages;
pub(crate) mod order;

use rustc_hash::{FxHashMap, FxHashSet};

use self::annotations::Aliases;
use self::context::Context;
use self::loops::{LoopPoint, Pool};
use crate::diagnostic::{Error, Result};
use crate::lower::ir::{Body, Scope, Variable};
use crate::package::{DefinitionId, Workspace};
use crate::source::Span;
use crate::types::{Ty, Types};

/// What the code generator must know of types, which it otherwise never sees.
#[derive(Debug, Default)]
pub(crate) struct Findings {
    /// Each `.check` that is the later name of `.assert`.
    pub(crate) later_asserts: FxHashSet<Span>,
    /// Calls that may give the generic zero where a `Float` is meant.
    pub(crate) generic_floats: FxHashSet<Span>,
}

pub(crate) struct Checked {
    pub(crate) types: Types,
    pub(crate) of_definitions: Vec<Option<Ty>>,
    pub(crate) findings: Findings,
}

/// What a process must end with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Goal {
    /// A link or a break.
    Nothing,
    Value(Ty),
    /// A value, whose type joins this entry of [`Checker::results`].
    Infer(usize),
}

struct Checker<'a> {
    workspace: &'a Workspace,
    types: Types,
    aliases: Aliases,
    of_definitions: Vec<Option<Ty>>,
    findings: Findings,
    last_mark: u32,
    // The rest is about the definition at hand.
    captures: &'a [Vec<Variable>],
    points: FxHashMap<Scope, LoopPoint>,
    pools: FxHashMap<Variable, Pool>,
    arrivals: FxHashMap<Scope, Vec<(Context, Span)>>,
    results: Vec<Ty>,
    has_generic_float: bool,
}

/// Checks the definitions in `order`. The bodies of built-in ones are trusted unless `is_thorough`.
pub(crate) fn check(
    workspace: &Workspace,
    bodies: &[Option<Body<'_>>],
    order: &[DefinitionId],
    is_thorough: bool,
    errors: &mut Vec<Error>,
) -> Checked {
    let mut checker = Checker {
        workspace,
        types: Types::default(),
        aliases: Aliases::default(),
        of_definitions: vec![None; bodies.len()],
        findings: Findings::default(),
        last_mark: 0,
        captures: &[],
        points: FxHashMap::default(),
        pools: FxHashMap::default(),
        arrivals: FxHashMap::default(),
        results: Vec::new(),
        has_generic_float: false,
    };
    let is_wanted = |name| is_thorough || !workspace.is_built_in(name);
    let aliases = (0..workspace.aliases.len()).filter(|id| is_wanted(workspace.alias(*id).name));
    let aliases = aliases.map(|id| (workspace.alias(id).name, id, true));
    let definitions = order.iter().map(|id| (workspace.definition(*id).name, *id, false));
    for (name, id, is_alias) in aliases.chain(definitions) {
        checker.types.refill();
        let outcome = match is_alias {
            true => checker.check_alias(id),
            false => checker.definition(id, bodies[id].as_ref().filter(|_| is_wanted(name))),
        };
        if checker.types.is_exhausted() {
            errors.push(messages::too_complex(name.span));
            break;
        }
        errors.extend(outcome.err());
    }
    let Checker { types, of_definitions, findings, .. } = checker;
    Checked { types, of_definitions, findings }
}

impl<'a> Checker<'a> {
    fn definition(&mut self, id: DefinitionId, body: Option<&'a Body<'a>>) -> Result<()> {
        let declared = self.declared_type(id)?;
        self.of_definitions[id] = declared;
        let Some(body) = body else { return Ok(()) };
        (self.captures, self.has_generic_float) = (&body.captures, false);
        self.points.clear();
        self.pools.clear();
        self.arrivals.clear();
        self.results.clear();
        let found = self.expression(&mut Context::default(), &body.value, declared)?;
        self.of_definitions[id] = Some(found);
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

    /// Runs a process that returns a value, and gives the value's type.
    fn returning(
        &mut self,
        wanted: Option<Ty>,
        span: Span,
        run: impl FnOnce(&mut Self, Goal) -> Result<()>,
    ) -> Result<Ty> {
        if let Some(wanted) = wanted.filter(|it| !self.types.is_hole(*it)) {
            return run(self, Goal::Value(wanted)).map(|()| wanted);
        }
        let index = self.results.len();
        self.results.push(self.types.never());
        run(self, Goal::Infer(index))?;
        let found = self.results[index];
        wanted.map_or(Ok(found), |wanted| self.fit(found, wanted, span).map(|()| wanted))
    }

    /// Adds one of the results of a process whose type is being inferred.
    fn add_result(&mut self, index: usize, found: Ty, span: Span) -> Result<()> {
        let earlier = self.results[index];
        let joined = self.types.join(earlier, found);
        self.results[index] =
            joined.ok_or_else(|| self.no_common_type("the branches", earlier, found, span))?;
        Ok(())
    }
}
