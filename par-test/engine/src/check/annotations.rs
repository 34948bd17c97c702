//! From types as they are written to types as they are compared.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use super::context::Context;
use crate::diagnostic::{Error, Result};
use crate::limits::MAX_NESTING;
use crate::package::{AliasId, DefinitionId, Reach};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{
    Binder, Constraint, Fixpoint, Item, Label, Name, Path, Pattern, PatternKind, Type, TypeKind,
};
use crate::types::{Marks, Node, Role, Ty, Var, Vars};

#[derive(Default)]
pub(super) struct Aliases {
    expanded: FxHashMap<(AliasId, Vec<Ty>), Ty>,
    open: FxHashSet<AliasId>,
    depth: usize,
}

/// What the names in a type mean.
#[derive(Default)]
struct Names {
    variables: Vec<(Symbol, Ty)>,
    selves: Vec<(Label, Ty)>,
    /// How far the item that has this type can be seen, if that matters.
    reach: Option<Reach>,
}

impl Checker<'_> {
    pub(super) fn annotation(&mut self, context: &Context, written: &Type) -> Result<Ty> {
        self.evaluate(written, &mut Names { variables: context.types.clone(), ..Names::default() })
    }

    /// The type of a pattern that has an annotation for each of its parts.
    pub(super) fn pattern_type(
        &mut self,
        context: &Context,
        pattern: &Pattern,
    ) -> Result<Option<Ty>> {
        Ok(match &pattern.kind {
            PatternKind::Name(_, Some(written)) => Some(self.annotation(context, written)?),
            PatternKind::Unit => Some(self.types.unit()),
            PatternKind::Pair(items, rest) => {
                let mut parts = Vec::new();
                for item in items {
                    let Item::Value(binders, part) = item else { return Ok(None) };
                    let known =
                        if binders.is_empty() { self.pattern_type(context, part)? } else { None };
                    let Some(part) = known else { return Ok(None) };
                    parts.push(part);
                }
                let rest = self.pattern_type(context, rest)?;
                rest.map(|rest| {
                    parts.into_iter().rfold(rest, |rest, part| self.types.pair(part, rest))
                })
            }
            _ => None,
        })
    }

    pub(super) fn check_alias(&mut self, id: AliasId) -> Result<()> {
        let alias = self.workspace.alias(id);
        let reach = Some(self.workspace.reach(alias.name, alias.is_exported));
        let mut names = Names { reach, ..Names::default() };
        for name in &alias.parameters {
            self.declare(&mut names.variables, Binder { name: *name, constraint: Constraint::Any });
        }
        self.aliases.open.insert(id);
        let outcome = self.evaluate(&alias.body, &mut names);
        self.aliases.open.remove(&id);
        outcome.map(drop)
    }

    pub(super) fn declared_type(&mut self, id: DefinitionId) -> Result<Option<Ty>> {
        let workspace = self.workspace;
        let own = workspace.definition(id).annotation.as_ref();
        let own =
            own.map(|it| Ok((self.evaluate(it, &mut Names::default())?, it.span))).transpose()?;
        let Some(declaration) = workspace.declaration(id) else { return Ok(own.map(|it| it.0)) };
        if let Some((_, span)) = own {
            return Err(Error::new(span, "the type of this definition is given twice")
                .label("in the `def`")
                .related(declaration.annotation.span, "in the `dec`")
                .hint("remove one of them"));
        }
        let reach = Some(workspace.reach(declaration.name, declaration.is_exported));
        self.evaluate(&declaration.annotation, &mut Names { reach, ..Names::default() }).map(Some)
    }

    /// Brings a new type variable into scope.
    pub(super) fn declare(&mut self, scope: &mut Vec<(Symbol, Ty)>, binder: Binder) -> (Var, Ty) {
        let fresh = self.types.fresh(binder.name.symbol, binder.constraint, Role::Rigid);
        scope.push((binder.name.symbol, fresh.1));
        fresh
    }

    fn evaluate(&mut self, written: &Type, names: &mut Names) -> Result<Ty> {
        self.types.spend(1);
        if self.aliases.depth > MAX_NESTING || self.types.is_exhausted() {
            return Err(Error::too_deep(written.span));
        }
        self.aliases.depth += 1;
        let result = self.evaluate_kind(written, names);
        self.aliases.depth -= 1;
        result
    }

    fn evaluate_kind(&mut self, written: &Type, names: &mut Names) -> Result<Ty> {
        let node = match &written.kind {
            TypeKind::Primitive(primitive) => Node::Primitive(*primitive),
            TypeKind::Unit => Node::Unit,
            TypeKind::Continuation => Node::Continuation,
            TypeKind::Named(path, arguments) => {
                return self.expand(path, arguments, written.span, names);
            }
            TypeKind::Variable(symbol) => {
                let found = names.variables.iter().rfind(|it| it.0 == *symbol);
                return found
                    .map(|it| it.1)
                    .ok_or_else(|| self.no_type_variable(*symbol, written.span));
            }
            TypeKind::SelfReference(label) => {
                return names.selves.iter().rfind(|it| it.0 == *label).map(|it| it.1).ok_or_else(
                    || {
                        Error::new(
                            written.span,
                            "this `self` is in no `recursive` or `iterative` type",
                        )
                        .label("refers to nothing")
                        .hint("both must have the same label, or none")
                    },
                );
            }
            TypeKind::Dual(inner) => {
                let inner = self.evaluate(inner, names)?;
                return Ok(self.types.dual(inner));
            }
            TypeKind::Box(inner) => Node::Box(self.evaluate(inner, names)?),
            TypeKind::Pair(items, rest) => return self.items(items, rest, true, names),
            TypeKind::Function(items, rest) => return self.items(items, rest, false, names),
            TypeKind::Either(branches) | TypeKind::Choice(branches) => {
                self.refuse_repeats(branches.iter().map(|it| it.0))?;
                let all =
                    branches.iter().map(|(name, it)| Ok((name.symbol, self.evaluate(it, names)?)));
                let all = all.collect::<Result<Vec<_>>>()?;
                let is_either = matches!(written.kind, TypeKind::Either(_));
                return Ok(if is_either { self.types.either(all) } else { self.types.choice(all) });
            }
            TypeKind::Fixpoint(kind, label, body) => {
                let (own, reference) = self.types.fresh_self(*label);
                names.selves.push((*label, reference));
                let body = self.evaluate(body, names)?;
                names.selves.pop();
                self.check_self(*kind, own, body, written.span)?;
                Node::Fixpoint(*kind, own, Marks::new(), body)
            }
        };
        Ok(self.types.make(node))
    }

    fn check_self(&mut self, kind: Fixpoint, own: Var, body: Ty, span: Span) -> Result<()> {
        if !self.types.is_guarded(body, own, kind) {
            let (name, guard) = match kind {
                Fixpoint::Recursive => ("a recursive", "an `either`"),
                Fixpoint::Iterative => ("an iterative", "a `choice`"),
            };
            return Err(Error::new(span, format!("`self` of {name} type must be under {guard}"))
                .label("has an unguarded `self`")
                .hint(format!("put {guard} between the two, with a branch that has no `self`")));
        }
        if !self.types.is_monotone(body, own, true) {
            return Err(Error::new(span, "this type takes a value of itself")
                .label("has `self` as a parameter, or under `dual`")
                .hint("such a type would allow endless loops; take `dual self` instead"));
        }
        Ok(())
    }

    pub(super) fn refuse_repeats(&self, names: impl Iterator<Item = Name>) -> Result<()> {
        let mut seen = FxHashMap::default();
        for name in names {
            if let Some(first) = seen.insert(name.symbol, name.span) {
                return Err(Error::new(
                    name.span,
                    format!("there are two branches `.{}`", self.text(name.symbol)),
                )
                .label("the second")
                .related(first, "the first")
                .hint("rename or remove one"));
            }
        }
        Ok(())
    }

    fn items(
        &mut self,
        items: &[Item<Type>],
        rest: &Type,
        is_pair: bool,
        names: &mut Names,
    ) -> Result<Ty> {
        let (outer, mut parts) = (names.variables.len(), Vec::new());
        for item in items {
            let (binders, value) = match item {
                Item::Type(binder) => (std::slice::from_ref(binder), None),
                Item::Value(binders, value) => (&binders[..], Some(value)),
            };
            let bound: Vars =
                binders.iter().map(|it| self.declare(&mut names.variables, *it).0).collect();
            parts.push((bound, value.map(|it| self.evaluate(it, names)).transpose()?));
        }
        let rest = self.evaluate(rest, names)?;
        names.variables.truncate(outer);
        Ok(parts.into_iter().rfold(rest, |rest, (bound, value)| {
            self.types.make(match (value, is_pair) {
                (Some(value), true) => Node::Pair(bound, value, rest),
                (Some(value), false) => Node::Function(bound, value, rest),
                (None, true) => Node::Exists(bound[0], rest),
                (None, false) => Node::Forall(bound[0], rest),
            })
        }))
    }

    fn expand(
        &mut self,
        path: &Path,
        arguments: &[Type],
        span: Span,
        names: &mut Names,
    ) -> Result<Ty> {
        let workspace = self.workspace;
        let id = workspace.resolve_type(path)?;
        let (alias, spelled) = (workspace.alias(id), || workspace.spell(path));
        if names.reach > Some(workspace.reach(alias.name, alias.is_exported)) {
            return Err(Error::new(
                span,
                format!("`{}` is hidden from some who can see this item", spelled()),
            )
            .label("less visible than the item that mentions it")
            .hint("export the type and its module too, or write the type out"));
        }
        if arguments.len() != alias.parameters.len() {
            let parameters: Vec<_> =
                alias.parameters.iter().map(|it| self.text(it.symbol)).collect();
            let form = if parameters.is_empty() {
                spelled()
            } else {
                format!("{}<{}>", spelled(), parameters.join(", "))
            };
            return Err(Error::new(
                span,
                format!("`{}` has the wrong number of type arguments", spelled()),
            )
            .label(format!("expected {}, found {}", parameters.len(), arguments.len()))
            .hint(format!("its form is `{form}`")));
        }
        let arguments =
            arguments.iter().map(|it| self.evaluate(it, names)).collect::<Result<Vec<_>>>()?;
        let key = (id, arguments);
        if let Some(known) = self.aliases.expanded.get(&key) {
            return Ok(*known);
        }
        if !self.aliases.open.insert(id) {
            return Err(Error::new(span, format!("the type `{}` uses itself", spelled()))
                .label("closes the cycle")
                .hint("write `recursive` or `iterative` before the type, and `self` in it"));
        }
        let variables =
            alias.parameters.iter().map(|it| it.symbol).zip(key.1.iter().copied()).collect();
        let expanded = self.evaluate(&alias.body, &mut Names { variables, ..Names::default() });
        self.aliases.open.remove(&id);
        let expanded = expanded?;
        self.types.name(expanded, &spelled(), key.1.clone());
        self.aliases.expanded.insert(key, expanded);
        Ok(expanded)
    }
}
