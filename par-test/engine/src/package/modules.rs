//! Parses the sources, and groups them into modules.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::Sources;
use super::library::BuiltIn;
use crate::diagnostic::Error;
use crate::limits::MAX_FILE_SIZE;
use crate::source::{SourceFile, Span};
use crate::symbol::{Symbol, Symbols};
use crate::syntax::{self, ast};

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
    /// By its path in lower case.
    pub(super) by_path: FxHashMap<(Owner, String), ModuleId>,
}

impl Workspace {
    /// Stops after the syntax if that has errors: a tree that lacks items would only give errors
    /// that follow from that.
    pub(crate) fn new(sources: &Sources) -> Self {
        let mut workspace = Self::parse(sources);
        if workspace.errors.is_empty() {
            workspace.connect(sources);
        }
        workspace
    }

    pub(crate) fn parse(sources: &Sources) -> Self {
        let mut workspace = Self::default();
        for (index, package) in sources.packages.iter().enumerate() {
            for (path, file) in &package.files {
                workspace.add_file(Owner::Package(index), path, file.clone());
            }
        }
        workspace
    }

    /// Follows the imports, and finds what each module defines.
    pub(crate) fn connect(&mut self, sources: &Sources) {
        let own_files = self.files.len();
        if sources.is_lone {
            self.import_everything();
        }
        for file in usize::from(sources.is_lone)..own_files {
            self.check_header(file);
        }
        // An import of a built-in module adds a file, whose imports are followed in their turn.
        let mut file = 0;
        while file < self.files.len() {
            self.follow_imports(file, sources);
            file += 1;
        }
        self.collect_items();
        for file in usize::from(sources.is_lone)..own_files {
            self.refuse_clashes(file);
        }
    }

    fn add_file(&mut self, owner: Owner, path: &str, source: Arc<SourceFile>) -> ModuleId {
        let file = self.files.len() as u32;
        let tree = if source.text.len() > MAX_FILE_SIZE {
            let message = format!("the file is larger than {} MiB", MAX_FILE_SIZE >> 20);
            self.errors.push(Error::new(Span { file, start: 0, end: 0 }, message).hint("split it"));
            ast::File::default()
        } else {
            syntax::parse(&source, file, &mut self.symbols, &mut self.errors)
        };
        let module = *self.by_path.entry((owner, path.to_lowercase())).or_insert_with(|| {
            self.modules.push(Module {
                owner,
                path: path.to_owned(),
                name: tree.header.map_or(Symbol::BLANK, |header| header.name.symbol),
                is_exported: tree.header.is_some_and(|header| header.is_exported),
                types: FxHashMap::default(),
                values: FxHashMap::default(),
            });
            self.modules.len() - 1
        });
        self.sources.push(source);
        self.files.push(File { tree, module, imports: FxHashMap::default() });
        module
    }

    pub(super) fn built_in(&mut self, module: &'static BuiltIn) -> ModuleId {
        let BuiltIn { package, name, text } = *module;
        let owner = Owner::BuiltIn(package);
        if let Some(known) = self.by_path.get(&(owner, name.to_lowercase())) {
            return *known;
        }
        self.add_file(
            owner,
            name,
            SourceFile::new(format!("@{package}/{name}.par").into(), text, true),
        )
    }

    fn check_header(&mut self, file: usize) {
        let module = &self.modules[self.files[file].module];
        let wanted = module.path.rsplit_once('/').map_or(module.path.as_str(), |(_, name)| name);
        let error = match self.files[file].tree.header {
            None => {
                let start = Span { file: file as u32, start: 0, end: 0 };
                Error::new(start, "the file has no `module` header").label("expected here").hint(
                    format!(
                        "write `module {wanted}` and the imports; only a lone file, outside any \
                         package, needs neither"
                    ),
                )
            }
            Some(header) if !self.symbols.text(header.name.symbol).eq_ignore_ascii_case(wanted) => {
                Error::new(header.name.span, "the module's name is not that of its file")
                    .label(format!("expected `{wanted}`"))
                    .hint("rename the module or the file")
            }
            Some(header) if header.name.symbol != module.name && module.name != Symbol::BLANK => {
                Error::new(header.name.span, "the parts of this module spell its name differently")
                    .label(format!("expected `{}`", self.symbols.text(module.name)))
                    .hint("use the same letter case in all of its files")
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
}
