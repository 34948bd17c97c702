//! From types as they are written to types as they are compared. Aliases are expanded on the way.
//!
//! It also checks that a written type is well formed: names are bound, no alias uses itself, `self`
//! is guarded and positive, and an exported item mentions no type that is less visible.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Checker;
use super::context::Context;
use crate::diagnostic::{Error, Result};
use crate::limits::MAX_NESTING;
use crate::package::{AliasId, DefinitionId, Visibility};
use crate::source::Span;
use crate::symbol::Symbol;
use crate::syntax::ast::{
    self, Binder, Constraint, Fixpoint, Item, Label, Path, Pattern, PatternKind, Type, TypeKind,
};
use crate::types::{Branches, Marks, Node, Star, Ty, Var, VarKind, Vars};

#[derive(Default)]
pub(super) struct Aliases {
    expanded: FxHashMap<(AliasId, Vec<Ty>), Ty>,
    /// Those that are being expanded. To meet one again is a cycle.
    open: FxHashSet<AliasId>,
    depth: usize,
}

/// What the names in a type mean.
#[derive(Default)]
struct Names {
    variables: Vec<(Symbol, Ty)>,
    selves: Vec<(Label, Ty)>,
    /// How far the item that has this type can be seen, if that matters.
    visibility: Option<Visibility>,
}

impl Names {
    fn of(context: &Context) -> Self {
        Self { variables: context.types.clone(), ..Self::default() }
    }
}

/// One entry between brackets: the variables that it binds, and its type unless it is one itself.
type Entry = (Vars, Option<Ty>);

/// Whether each part of a pattern has an annotation.
fn is_typed(pattern: &Pattern) -> bool {
    match &pattern.kind {
        PatternKind::Name(_, written) => written.is_some(),
        PatternKind::Unit => true,
        PatternKind::Pair(items, rest) => {
            let has_type = |item: &Item<Pattern>| match item {
                Item::Type(_) => true,
                Item::Value(_, part) => is_typed(part),
            };
            items.iter().all(has_type) && is_typed(rest)
        }
        PatternKind::Default(_, rest) => is_typed(rest),
        PatternKind::Try(..) | PatternKind::Subject => false,
    }
}

impl Checker<'_> {
    pub(super) fn annotation(&mut self, context: &Context, written: &Type) -> Result<Ty> {
        self.evaluate(written, &mut Names::of(context))
    }

    /// The type of a pattern that has an annotation for each of its parts.
    pub(super) fn pattern_type(
        &mut self,
        context: &Context,
        pattern: &Pattern,
    ) -> Result<Option<Ty>> {
        if !is_typed(pattern) {
            return Ok(None);
        }
        self.typed_pattern(pattern, &mut Names::of(context)).map(Some)
    }

    fn typed_pattern(&mut self, pattern: &Pattern, names: &mut Names) -> Result<Ty> {
        match &pattern.kind {
            PatternKind::Name(_, Some(written)) => self.evaluate(written, names),
            PatternKind::Pair(items, rest) => {
                self.items(items, rest, true, names, Self::typed_pattern)
            }
            PatternKind::Default(..) => {
                Err(Error::new(pattern.span, "a pattern with `default` cannot have a type")
                    .label("`par` would ask that type of the Option itself")
                    .hint("leave the type out, or write `let name: Type = value.default(...)`"))
            }
            _ => Ok(self.types.unit()),
        }
    }

    /// Finds the mistakes in an alias even if nothing uses it.
    pub(super) fn check_alias(&mut self, id: AliasId) -> Result<()> {
        let alias = self.workspace.alias(id);
        let visibility = Some(self.workspace.visibility(alias.name, alias.is_exported));
        let mut names = Names { visibility, ..Names::default() };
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
        match (&workspace.definition(id).annotation, workspace.declaration(id)) {
            (None, None) => Ok(None),
            (Some(own), None) => self.evaluate(own, &mut Names::default()).map(Some),
            (None, Some(declaration)) => {
                let visibility =
                    Some(workspace.visibility(declaration.name, declaration.is_exported));
                let mut names = Names { visibility, ..Names::default() };
                self.evaluate(&declaration.annotation, &mut names).map(Some)
            }
            (Some(own), Some(declaration)) => {
                Err(Error::new(own.span, "the type of this definition is given twice")
                    .label("in the `def`")
                    .related(declaration.annotation.span, "in the `dec`")
                    .hint("remove one of them"))
            }
        }
    }

    /// Brings a new type variable into scope.
    pub(super) fn declare(&mut self, scope: &mut Vec<(Symbol, Ty)>, binder: Binder) -> (Var, Ty) {
        let (variable, own) =
            self.types.fresh(binder.name.symbol, binder.constraint, VarKind::Rigid);
        scope.push((binder.name.symbol, own));
        (variable, own)
    }

    pub(super) fn declare_all(
        &mut self,
        scope: &mut Vec<(Symbol, Ty)>,
        binders: &[Binder],
    ) -> Vars {
        binders.iter().map(|binder| self.declare(scope, *binder).0).collect()
    }

    /// Aliases can nest deeper than any one of them is written, so the depth is counted again.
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
        let span = written.span;
        let node = match &written.kind {
            TypeKind::Primitive(primitive) => Node::Primitive(*primitive),
            TypeKind::Unit => Node::Unit,
            TypeKind::Continuation => Node::Continuation,
            TypeKind::Named(path, arguments) => return self.expand(path, arguments, span, names),
            TypeKind::Variable(symbol) => {
                let found = innermost(&names.variables, symbol);
                return found.ok_or_else(|| self.no_type_variable(*symbol, span));
            }
            TypeKind::SelfReference(label) => {
                return innermost(&names.selves, label).ok_or_else(|| {
                    Error::new(span, "this `self` is in no `recursive` or `iterative` type")
                        .label("refers to nothing")
                        .hint("both must have the same label, or none")
                });
            }
            TypeKind::Dual(inner) => {
                let inner = self.evaluate(inner, names)?;
                return Ok(self.types.dual(inner));
            }
            TypeKind::Box(captures, inner) => Node::Box(*captures, self.evaluate(inner, names)?),
            TypeKind::Pair(items, rest) => {
                return self.items(items, rest, true, names, Self::evaluate);
            }
            TypeKind::Function(items, rest) => {
                return self.items(items, rest, false, names, Self::evaluate);
            }
            TypeKind::Either(branches) => Node::Either(self.branches(branches, names)?),
            TypeKind::Choice(branches) => Node::Choice(self.branches(branches, names)?),
            TypeKind::Fixpoint(kind, label, body) => {
                let (own, reference) = self.types.fresh_self(*label);
                names.selves.push((*label, reference));
                let body = self.evaluate(body, names)?;
                names.selves.pop();
                self.check_self(*kind, own, body, span)?;
                Node::Fixpoint(*kind, own, Marks::new(), body)
            }
        };
        Ok(self.types.make(node))
    }

    fn branches(&mut self, written: &ast::Branches, names: &mut Names) -> Result<Branches> {
        let mut all = Vec::new();
        for (name, part) in &written.all {
            all.push((name.symbol, self.evaluate(part, names)?));
        }
        let star = written
            .star
            .map(|name| Star { name: name.symbol, is_required: !self.workspace.is_built_in(name) });
        Ok(Branches::new(all, star))
    }

    /// These two rules are what makes every loop over the type end, or give a step.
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

    /// `(A, B) C` is `(A) (B) C`. A binder reaches to the end, so the entries are read from the
    /// left and then nested from the right.
    fn items<T>(
        &mut self,
        items: &[Item<T>],
        rest: &T,
        is_pair: bool,
        names: &mut Names,
        type_of: fn(&mut Self, &T, &mut Names) -> Result<Ty>,
    ) -> Result<Ty> {
        let outer = names.variables.len();
        let mut entries: Vec<Entry> = Vec::new();
        for item in items {
            entries.push(match item {
                Item::Type(binder) => (self.declare_all(&mut names.variables, &[*binder]), None),
                Item::Value(binders, value) => {
                    let bound = self.declare_all(&mut names.variables, binders);
                    (bound, Some(type_of(self, value, names)?))
                }
            });
        }
        let mut whole = type_of(self, rest, names)?;
        names.variables.truncate(outer);
        for (bound, value) in entries.into_iter().rev() {
            whole = self.types.make(match (value, is_pair) {
                (Some(value), true) => Node::Pair(bound, value, whole),
                (Some(value), false) => Node::Function(bound, value, whole),
                (None, true) => Node::Exists(bound[0], whole),
                (None, false) => Node::Forall(bound[0], whole),
            });
        }
        Ok(whole)
    }

    /// Expands an alias with its arguments.
    fn expand(
        &mut self,
        path: &Path,
        arguments: &[Type],
        span: Span,
        names: &mut Names,
    ) -> Result<Ty> {
        let workspace = self.workspace;
        let id = workspace.resolve_type(path)?;
        let alias = workspace.alias(id);
        if names.visibility > Some(workspace.visibility(alias.name, alias.is_exported)) {
            let spelled = workspace.spell(path);
            return Err(Error::new(
                span,
                format!("`{spelled}` is hidden from some who can see this item"),
            )
            .label("less visible than the item that mentions it")
            .hint("export the type and its module too, or write the type out"));
        }
        if arguments.len() != alias.parameters.len() {
            return Err(self.wrong_arity(path, alias, arguments.len(), span));
        }
        let mut given = Vec::new();
        for argument in arguments {
            given.push(self.evaluate(argument, names)?);
        }
        // Each expansion makes new binders, so only this cache makes two mentions the same type.
        if let Some(known) = self.aliases.expanded.get(&(id, given.clone())) {
            return Ok(*known);
        }
        if !self.aliases.open.insert(id) {
            return Err(Error::new(
                span,
                format!("the type `{}` uses itself", workspace.spell(path)),
            )
            .label("closes the cycle")
            .hint("write `recursive` or `iterative` before the type, and `self` in it"));
        }
        let parameters = alias.parameters.iter().map(|name| name.symbol);
        let variables = parameters.zip(given.iter().copied()).collect();
        let expanded = self.evaluate(&alias.body, &mut Names { variables, ..Names::default() });
        self.aliases.open.remove(&id);
        let expanded = expanded?;
        self.types.name(expanded, &workspace.spell(path), given.clone());
        self.aliases.expanded.insert((id, given), expanded);
        Ok(expanded)
    }

    fn wrong_arity(&self, path: &Path, alias: &ast::Alias, count: usize, span: Span) -> Error {
        let spelled = self.workspace.spell(path);
        let parameters: Vec<_> =
            alias.parameters.iter().map(|name| self.text(name.symbol)).collect();
        let hint = if parameters.is_empty() {
            format!("its form is `{spelled}`")
        } else {
            format!("its form is `{spelled}<{}>`", parameters.join(", "))
        };
        Error::new(span, format!("`{spelled}` has the wrong number of type arguments"))
            .label(format!("expected {}, found {count}", parameters.len()))
            .hint(hint)
    }
}

fn innermost<Key: PartialEq>(scope: &[(Key, Ty)], wanted: &Key) -> Option<Ty> {
    scope.iter().rfind(|(key, _)| key == wanted).map(|(_, meaning)| *meaning)
}
