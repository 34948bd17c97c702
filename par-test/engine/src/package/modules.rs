//! Parses the sources, groups them into modules, and follows the imports.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::{Sources, library};
use crate::diagnostic::Error;
use crate::limits::MAX_FILE_SIZE;
use crate::source::{SourceFile, Span};
use crate::symbol::{Symbol, Symbols, closest};
use crate::syntax::{self, Dialect, ast};

pub(crate) type ModuleId = usize;
pub(crate) type AliasId = usize;
pub(crate) type DefinitionId = usize;

/// An entry of one of the lists of a file's tree.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ItemAt {
    pub(crate) file: usize,
    pub(crate) index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Owner {
    Package(usize),
    BuiltIn(&'static str),
}

#[derive(Debug)]
pub(crate) struct Module {
    pub(crate) owner: Owner,
    pub(crate) path: String,
    pub(crate) name: Symbol,
    pub(crate) is_exported: bool,
    pub(crate) types: FxHashMap<Symbol, AliasId>,
    pub(crate) values: FxHashMap<Symbol, DefinitionId>,
}

#[derive(Debug)]
pub(crate) struct File {
    pub(crate) tree: ast::File,
    pub(crate) module: ModuleId,
    /// A name stands for several modules only in a lone file. The first that has an item wins.
    pub(crate) imports: FxHashMap<Symbol, Vec<ModuleId>>,
}

/// Everything that was parsed. Of the built-in modules it holds only those that are imported.
#[derive(Debug, Default)]
pub(crate) struct Workspace {
    pub(crate) symbols: Symbols,
    pub(crate) sources: Vec<Arc<SourceFile>>,
    pub(crate) files: Vec<File>,
    pub(crate) modules: Vec<Module>,
    pub(crate) aliases: Vec<ItemAt>,
    /// Each `def`, with its `dec`.
    pub(crate) definitions: Vec<(ItemAt, Option<ItemAt>)>,
    pub(crate) errors: Vec<Error>,
    by_path: FxHashMap<(Owner, String), ModuleId>,
}

impl Workspace {
    pub(crate) fn new(sources: &Sources, dialect: Dialect) -> Self {
        let mut workspace = Self::default();
        for (index, package) in sources.packages.iter().enumerate() {
            for (path, file) in &package.files {
                workspace.add_file(Owner::Package(index), path, file.clone(), dialect);
            }
        }
        // A tree that lacks items would only give errors that follow from that.
        if !workspace.errors.is_empty() {
            return workspace;
        }
        if sources.is_lone() {
            workspace.import_everything(dialect);
        } else {
            (0..workspace.files.len()).for_each(|file| workspace.check_header(file));
        }
        let mut file = 0;
        while file < workspace.files.len() {
            workspace.follow_imports(file, sources);
            file += 1;
        }
        workspace.collect_items();
        if !sources.is_lone() {
            workspace.refuse_clashes();
        }
        workspace
    }

    fn add_file(&mut self, owner: Owner, path: &str, source: Arc<SourceFile>, dialect: Dialect) {
        let file = self.files.len() as u32;
        let tree = if source.text.len() > MAX_FILE_SIZE {
            let message = format!("the file is larger than {} MiB", MAX_FILE_SIZE >> 20);
            self.errors.push(Error::new(Span { file, start: 0, end: 0 }, message).hint("split it"));
            ast::File::default()
        } else {
            syntax::parse(&source.text, file, dialect, &mut self.symbols, &mut self.errors)
        };
        let module = *self.by_path.entry((owner, path.to_lowercase())).or_insert_with(|| {
            self.modules.push(Module {
                owner,
                path: path.to_owned(),
                name: tree.header.map_or(Symbol::BLANK, |it| it.name.symbol),
                is_exported: tree.header.is_some_and(|it| it.is_exported),
                types: FxHashMap::default(),
                values: FxHashMap::default(),
            });
            self.modules.len() - 1
        });
        self.sources.push(source);
        self.files.push(File { tree, module, imports: FxHashMap::default() });
    }

    fn built_in(&mut self, package: &str, name: &str) -> Option<ModuleId> {
        let (package, name, text) = library::MODULES[library::find(package, name)?];
        let key = (Owner::BuiltIn(package), name.to_lowercase());
        if !self.by_path.contains_key(&key) {
            let source = SourceFile::new(format!("@{package}/{name}.par").into(), text, true);
            self.add_file(key.0, name, source, Dialect::Library);
        }
        self.by_path.get(&key).copied()
    }

    /// Gives a lone file each built-in module whose name it holds anywhere.
    fn import_everything(&mut self, dialect: Dialect) {
        let order = match dialect {
            Dialect::Of2025 => [library::LEGACY, "core", "basic"],
            _ => ["core", "basic", library::LEGACY],
        };
        let names = library::MODULES.iter().map(|it| it.1).chain(["Try"]);
        let used: Vec<_> = names.filter_map(|it| Some((it, self.symbols.find(it)?))).collect();
        for (name, symbol) in used {
            let modules = order.iter().filter_map(|it| self.built_in(it, name)).collect();
            self.files[0].imports.insert(symbol, modules);
        }
    }

    fn check_header(&mut self, file: usize) {
        let module = &self.modules[self.files[file].module];
        let wanted = module.path.rsplit('/').next().unwrap_or_default();
        let error = match self.files[file].tree.header {
            None => Error::new(
                Span { file: file as u32, start: 0, end: 0 },
                "the file has no `module` header",
            )
            .label("expected here")
            .hint(format!(
                "write `module {wanted}` and the imports; a file in the 2025 dialect has \
                     neither, and runs as it is only outside a package"
            )),
            Some(header) if !self.symbols.text(header.name.symbol).eq_ignore_ascii_case(wanted) => {
                Error::new(header.name.span, "the module's name is not that of its file")
                    .label(format!("expected `{wanted}`"))
                    .hint("rename the module or the file")
            }
            Some(header) if header.is_exported != module.is_exported => {
                Error::new(header.name.span, "only some parts of this module are exported")
                    .label("differs from the first part")
                    .hint("write `export module` in all of its files, or in none")
            }
            Some(_) => return,
        };
        self.errors.push(error);
    }

    fn follow_imports(&mut self, file: usize, sources: &Sources) {
        let owner = self.modules[self.files[file].module].owner;
        let mut named: FxHashMap<Symbol, Span> = FxHashMap::default();
        for import in std::mem::take(&mut self.files[file].tree.imports) {
            let module = match self.imported(&import, owner, sources) {
                Ok(module) => module,
                Err(error) => {
                    self.errors.push(error);
                    continue;
                }
            };
            let is_upper = self.symbols.text(import.name).starts_with(char::is_uppercase);
            let name = if is_upper { import.name } else { self.modules[module].name };
            let known = self.files[file].imports.entry(name).or_default();
            match named.insert(name, import.span) {
                _ if known.contains(&module) => {}
                None => *known = vec![module],
                Some(first) => self.errors.push(
                    Error::new(import.span, "two imports have the same name")
                        .label("the second")
                        .related(first, "the first")
                        .hint("rename one with `as`"),
                ),
            }
        }
    }

    fn imported(
        &mut self,
        import: &ast::Import,
        from: Owner,
        sources: &Sources,
    ) -> Result<ModuleId, Error> {
        let owner = match (import.package.as_deref(), from) {
            (None, _) => from,
            (Some("core"), _) => Owner::BuiltIn("core"),
            (Some("basic"), _) => Owner::BuiltIn("basic"),
            (Some(alias), _) => {
                let Owner::Package(index) = from else { return Err(Error::follow_up()) };
                let known = sources.packages[index].dependencies.iter().find(|it| it.0 == alias);
                Owner::Package(known.map(|it| it.1).ok_or_else(|| {
                    Error::new(import.span, format!("there is no dependency `{alias}`"))
                        .label("unknown package")
                        .hint("add it under `[dependencies]` in Par.toml")
                })?)
            }
        };
        let found = match owner {
            Owner::BuiltIn(package) => self.built_in(package, &import.path),
            Owner::Package(_) => self.by_path.get(&(owner, import.path.to_lowercase())).copied(),
        };
        let module = found.ok_or_else(|| self.no_module(import, owner))?;
        if owner != from && !self.modules[module].is_exported {
            return Err(Error::new(
                import.span,
                format!("`{}` is private to its package", import.path),
            )
            .label("not exported")
            .hint("start its file with `export module`"));
        }
        Ok(module)
    }

    fn no_module(&self, import: &ast::Import, owner: Owner) -> Error {
        let own = self.modules.iter().filter(|it| it.owner == owner).map(|it| it.path.as_str());
        let built_in = library::MODULES.iter().filter(|it| owner == Owner::BuiltIn(it.0));
        let near = closest(&import.path, own.chain(built_in.map(|it| it.1)));
        let is_later = matches!(owner, Owner::BuiltIn(_))
            && matches!(import.path.as_str(), "Stream" | "Time" | "Sql" | "WebSocket");
        Error::new(import.span, format!("there is no module `{}`", import.path))
            .label("unknown module")
            .hint("a module's path starts at its package's `src` folder")
            .better_hint(near.map(|it| format!("did you mean `{it}`?")))
            .better_hint(library::import_of(&import.path).map(|it| format!("write `{it}`")))
            .better_hint(is_later.then_some(
                "this file seems to be in a dialect from after May 2026; `basic` has only \
                 Console, Http, Os and Time, and `List` serves as a stream",
            ))
    }
}
