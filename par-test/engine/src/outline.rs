//! The definitions of a package as they are written, for tools that read code and do not run it.

use crate::compile::on_deep_stack;
use crate::diagnostic::{Diagnostics, locate};
use crate::package::{DefinitionId, Owner, Sources, Workspace};
use crate::source::{Place, Span};
use crate::syntax::ast::{ExpressionKind, Item, PatternKind, Type, TypeKind};
use crate::syntax::lexer;

/// A `def`, as [`read_definitions`] finds it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct WrittenDefinition {
    /// The name of its package.
    pub package: String,
    /// Whether that is the root package, and not a dependency.
    pub is_in_root: bool,
    /// The path of its module, such as `data/Post`.
    pub module: String,
    /// Its name.
    pub name: String,
    /// All of it, from its name on.
    pub place: Place,
    /// What can be told of its type without checking it.
    pub shape: Shape,
    /// The tokens of its body, without spaces and comments. A text in a template has backticks
    /// of its own, so that it cannot be taken for punctuation.
    pub tokens: Vec<String>,
    /// The definitions that it names, as indices into the same list, each once and in order.
    /// Built-in ones are left out, and so are names that stand for nothing.
    pub uses: Vec<usize>,
}

/// What the `dec`, the annotation or else the start of the body says of a definition's type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Shape {
    /// It is declared as `!`.
    Unit,
    /// A function, of which one parameter is declared as a `Test`.
    TakesTest,
    /// It is neither.
    Other,
    /// Only the type checker could tell.
    Unknown,
}

/// Every definition of a package and its dependencies, by file and in the order of each file.
///
/// Only the syntax has to be right. Wrong types and unknown names, which are usual while a test is
/// ahead of its code, change nothing about the other definitions.
///
/// # Errors
///
/// Every syntax error.
pub fn read_definitions(sources: &Sources) -> Result<Vec<WrittenDefinition>, Diagnostics> {
    on_deep_stack(|| {
        let mut workspace = Workspace::parse(sources);
        if !workspace.errors.is_empty() {
            return Err(Diagnostics(locate(workspace.errors, &workspace.sources)));
        }
        workspace.connect(sources);
        Reader::new(&workspace, sources).all()
    })?
}

struct Reader<'a> {
    workspace: &'a Workspace,
    sources: &'a Sources,
    /// How many definitions are not built in. Their files are parsed first, so theirs are the first
    /// ids.
    own: usize,
}

impl<'a> Reader<'a> {
    fn new(workspace: &'a Workspace, sources: &'a Sources) -> Self {
        let all = 0..workspace.definitions.len();
        let own =
            all.take_while(|id| !workspace.is_built_in(workspace.definition(*id).name)).count();
        Self { workspace, sources, own }
    }

    fn all(&self) -> Result<Vec<WrittenDefinition>, Diagnostics> {
        (0..self.own).map(|id| self.definition(id)).collect()
    }

    fn definition(&self, id: DefinitionId) -> Result<WrittenDefinition, Diagnostics> {
        let workspace = self.workspace;
        let definition = workspace.definition(id);
        let module = workspace.module_at(definition.name);
        let package = match module.owner {
            Owner::Package(index) => &self.sources.packages[index].name,
            Owner::BuiltIn(name) => name,
        };
        // A name that stands for nothing is passed over: the code under test may be yet to come.
        let resolved = definition.mentions.iter().flat_map(|path| workspace.resolve_value(path));
        let mut uses: Vec<_> = resolved.filter(|used| *used < self.own).collect();
        uses.sort_unstable();
        uses.dedup();
        let tokens = match &definition.body {
            Some(body) => self.tokens(Span { start: body.span.start, ..definition.span })?,
            None => Vec::new(),
        };
        Ok(WrittenDefinition {
            package: package.to_owned(),
            is_in_root: workspace.is_in_root(definition.name),
            module: module.path.clone(),
            name: workspace.symbols.text(definition.name.symbol).to_owned(),
            place: Place::new(&workspace.sources[definition.span.file as usize], definition.span),
            shape: self.shape(id),
            tokens,
            uses,
        })
    }

    fn tokens(&self, span: Span) -> Result<Vec<String>, Diagnostics> {
        let sources = &self.workspace.sources;
        let text = &sources[span.file as usize].text[span.range()];
        let mut tokens = lexer::tokens(text, span.file)
            .map_err(|error| Diagnostics(locate(vec![error], sources)))?;
        tokens.retain(|token| token.kind != lexer::Kind::End);
        let spell = |token: &lexer::Token| match token.kind {
            lexer::Kind::TemplateText => format!("`{}`", &text[token.span.range()]),
            _ => text[token.span.range()].to_owned(),
        };
        Ok(tokens.iter().map(spell).collect())
    }

    fn shape(&self, id: DefinitionId) -> Shape {
        let definition = self.workspace.definition(id);
        let declared = self.workspace.declaration(id).map(|declaration| &declaration.annotation);
        if let Some(declared) = declared.or(definition.annotation.as_ref()) {
            return self.shape_of_type(declared);
        }
        let Some(mut body) = definition.body.as_ref() else { return Shape::Unknown };
        let mut shape = Shape::Unknown;
        while let ExpressionKind::Function(parameters, rest) = &body.kind {
            for parameter in parameters {
                if let Item::Value(_, pattern) = parameter
                    && let PatternKind::Name(_, Some(annotation)) = &pattern.kind
                    && self.is_test(annotation)
                {
                    return Shape::TakesTest;
                }
            }
            shape = Shape::Other;
            body = rest;
        }
        match body.kind {
            ExpressionKind::Literal(_)
            | ExpressionKind::List(_)
            | ExpressionKind::Template(_)
            | ExpressionKind::Pair(..)
            | ExpressionKind::Tag(..)
            | ExpressionKind::Choice { .. }
            | ExpressionKind::Arithmetic(..) => Shape::Other,
            _ => shape,
        }
    }

    fn shape_of_type(&self, declared: &Type) -> Shape {
        let declared = self.behind_aliases(declared);
        if matches!(declared.kind, TypeKind::Unit) {
            return Shape::Unit;
        }
        let mut rest = declared;
        loop {
            rest = match &rest.kind {
                TypeKind::Box(_, inner) => inner,
                TypeKind::Function(parameters, result) => {
                    let is_test = |item: &Item<Type>| matches!(item, Item::Value(_, given) if self.is_test(given));
                    if parameters.iter().any(is_test) {
                        return Shape::TakesTest;
                    }
                    result
                }
                _ => return Shape::Other,
            };
        }
    }

    /// Follows the user's own aliases. A cycle of them is an error that is not looked for here, so
    /// the count of all aliases bounds the way.
    fn behind_aliases<'t>(&'t self, mut written: &'t Type) -> &'t Type {
        for _ in 0..self.workspace.aliases.len() {
            let TypeKind::Named(path, _) = &written.kind else { break };
            let Ok(id) = self.workspace.resolve_type(path) else { break };
            let alias = self.workspace.alias(id);
            if self.workspace.is_built_in(alias.name) {
                break;
            }
            written = &alias.body;
        }
        written
    }

    /// A file that has yet to import `Test` names it all the same.
    fn is_test(&self, written: &Type) -> bool {
        let TypeKind::Named(path, _) = &self.behind_aliases(written).kind else { return false };
        let name = match self.workspace.resolve_type(path) {
            Ok(id) => self.workspace.alias(id).name,
            Err(_) => path.name,
        };
        self.workspace.symbols.text(name.symbol) == "Test"
    }
}
