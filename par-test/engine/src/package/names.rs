//! What each module defines, and what a name in a file refers to.

use super::library;
use super::modules::{AliasId, DefinitionId, ItemAt, Module, ModuleId, Owner, Workspace};
use crate::diagnostic::{Error, Result};
use crate::symbol::{Symbol, closest};
use crate::syntax::ast::{self, Name, Path};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Namespace {
    Types,
    Values,
}

impl Namespace {
    fn of(self, module: &Module) -> &rustc_hash::FxHashMap<Symbol, usize> {
        if self == Self::Types { &module.types } else { &module.values }
    }
}

/// How far an item can be seen, from the narrowest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Reach {
    Module,
    Package,
    Everywhere,
}

impl Workspace {
    pub(crate) fn alias(&self, id: AliasId) -> &ast::Alias {
        let at = self.aliases[id];
        &self.files[at.file].tree.aliases[at.index]
    }

    pub(crate) fn definition(&self, id: DefinitionId) -> &ast::Definition {
        let at = self.definitions[id].0;
        &self.files[at.file].tree.definitions[at.index]
    }

    pub(crate) fn declaration(&self, id: DefinitionId) -> Option<&ast::Declaration> {
        self.definitions[id].1.map(|at| &self.files[at.file].tree.declarations[at.index])
    }

    /// The module that a name is written in.
    pub(crate) fn module_at(&self, name: Name) -> &Module {
        &self.modules[self.files[name.span.file as usize].module]
    }

    pub(crate) fn is_in_root(&self, name: Name) -> bool {
        self.module_at(name).owner == Owner::Package(0)
    }

    pub(crate) fn is_built_in(&self, name: Name) -> bool {
        self.sources[name.span.file as usize].is_built_in
    }

    pub(crate) fn reach(&self, name: Name, is_exported: bool) -> Reach {
        match (is_exported, self.module_at(name).is_exported) {
            (false, _) => Reach::Module,
            (true, false) => Reach::Package,
            (true, true) => Reach::Everywhere,
        }
    }

    /// For each file, the files of its own module and of the modules that it imports.
    pub(crate) fn file_dependencies(&self) -> Vec<Vec<usize>> {
        let mut parts = vec![Vec::new(); self.modules.len()];
        self.files.iter().enumerate().for_each(|(index, file)| parts[file.module].push(index));
        let of_file = |file: &super::modules::File| {
            let modules = file.imports.values().flatten().chain([&file.module]);
            modules.flat_map(|module| &parts[*module]).copied().collect()
        };
        self.files.iter().map(of_file).collect()
    }

    pub(super) fn collect_items(&mut self) {
        let mut twice = Vec::new();
        for (file, parsed) in self.files.iter().enumerate() {
            let module = &mut self.modules[parsed.module];
            for (index, alias) in parsed.tree.aliases.iter().enumerate() {
                if let Some(first) = module.types.insert(alias.name.symbol, self.aliases.len()) {
                    let at: ItemAt = self.aliases[first];
                    twice.push((alias.name, self.files[at.file].tree.aliases[at.index].name));
                }
                self.aliases.push(ItemAt { file, index });
            }
            for (index, it) in parsed.tree.definitions.iter().enumerate() {
                if let Some(first) = module.values.insert(it.name.symbol, self.definitions.len()) {
                    let at: ItemAt = self.definitions[first].0;
                    twice.push((it.name, self.files[at.file].tree.definitions[at.index].name));
                }
                self.definitions.push((ItemAt { file, index }, None));
            }
        }
        for (file, parsed) in self.files.iter().enumerate() {
            for (index, it) in parsed.tree.declarations.iter().enumerate() {
                let Some(&id) = self.modules[parsed.module].values.get(&it.name.symbol) else {
                    let name = self.symbols.text(it.name.symbol);
                    let error = Error::new(it.name.span, format!("`{name}` is never defined"));
                    self.errors
                        .push(error.label("declared here").hint(format!("add `def {name} = ...`")));
                    continue;
                };
                if let Some(at) = self.definitions[id].1.replace(ItemAt { file, index }) {
                    twice.push((it.name, self.files[at.file].tree.declarations[at.index].name));
                }
            }
        }
        for (second, first) in twice {
            let message = format!("the module has two of `{}`", self.symbols.text(first.symbol));
            let error = Error::new(second.span, message).label("the second");
            self.errors.push(error.related(first.span, "the first").hint("rename or remove one"));
        }
    }

    /// A name stands for an imported module or for an item of the file, and never for both.
    pub(super) fn refuse_clashes(&mut self) {
        let mut errors = Vec::new();
        for file in &self.files {
            let names = file
                .tree
                .aliases
                .iter()
                .map(|it| it.name)
                .chain(file.tree.definitions.iter().map(|it| it.name));
            let is_foreign =
                |name: &Name| file.imports.get(&name.symbol).is_some_and(|it| *it != [file.module]);
            errors.extend(names.filter(|name| is_foreign(name) && !self.is_built_in(*name)).map(
                |name| {
                    Error::new(
                        name.span,
                        format!(
                            "`{}` is also the name of an import",
                            self.symbols.text(name.symbol)
                        ),
                    )
                    .label("clashes with the import")
                    .hint("rename it, or import the module under another name with `as`")
                },
            ));
        }
        self.errors.extend(errors);
    }

    pub(crate) fn resolve_type(&self, path: &Path) -> Result<AliasId> {
        self.resolve(path, Namespace::Types)
    }

    pub(crate) fn resolve_value(&self, path: &Path) -> Result<DefinitionId> {
        self.resolve(path, Namespace::Values)
    }

    fn resolve(&self, path: &Path, namespace: Namespace) -> Result<usize> {
        let file = &self.files[path.name.span.file as usize];
        let own = &self.modules[file.module];
        let head = path.module.unwrap_or(path.name).symbol;
        let imported = file.imports.get(&head).map_or(&[][..], Vec::as_slice);
        if (path.module.is_none() || (head == own.name && imported.is_empty()))
            && let Some(&id) = namespace.of(own).get(&path.name.symbol)
        {
            return Ok(id);
        }
        let mut private = None;
        for &module in imported {
            let is_primary = path.name.symbol == head;
            let name = if is_primary { self.modules[module].name } else { path.name.symbol };
            let items = namespace.of(&self.modules[module]);
            let exact = path.module.and_then(|_| items.get(&path.name.symbol));
            let Some(&id) = exact.or_else(|| items.get(&name)) else { continue };
            match self.item(id, namespace) {
                (name, false) if module != file.module => private = Some(name),
                _ => return Ok(id),
            }
        }
        Err(match private.filter(|it| !self.is_built_in(*it)) {
            Some(name) => {
                Error::new(path.span(), format!("`{}` is not exported", self.spell(path)))
                    .label("private to its module")
                    .related(name.span, "defined here")
                    .hint(match namespace {
                        Namespace::Types => "write `export type` there",
                        Namespace::Values => "declare it there with `export dec`",
                    })
            }
            None => self.unknown(path, namespace, imported),
        })
    }

    /// An item's name, and whether it is exported.
    fn item(&self, id: usize, namespace: Namespace) -> (Name, bool) {
        match namespace {
            Namespace::Types => (self.alias(id).name, self.alias(id).is_exported),
            Namespace::Values => {
                (self.definition(id).name, self.declaration(id).is_some_and(|it| it.is_exported))
            }
        }
    }

    pub(crate) fn spell(&self, path: &Path) -> String {
        let name = self.symbols.text(path.name.symbol);
        path.module.map_or(name.into(), |it| format!("{}.{name}", self.symbols.text(it.symbol)))
    }

    fn unknown(&self, path: &Path, namespace: Namespace, imported: &[ModuleId]) -> Error {
        let text = |name: Name| self.symbols.text(name.symbol);
        let (head, name) = (text(path.module.unwrap_or(path.name)), text(path.name));
        let module = imported.first().filter(|_| path.module.is_some());
        let module = module.map_or(self.module_at(path.name), |it| &self.modules[*it]);
        let visible = namespace.of(module).iter();
        let visible =
            visible.filter(|(_, id)| path.module.is_none() || self.item(**id, namespace).1);
        let near = closest(name, visible.map(|(symbol, _)| self.symbols.text(*symbol)));
        let sibling = self.modules.iter().find(|it| {
            it.owner == self.module_at(path.name).owner && self.symbols.text(it.name) == head
        });
        let import = library::import_of(head).or(sibling.map(|it| format!("import {}", it.path)));
        let old = library::replacement(name).filter(|_| {
            path.module.is_some()
                && (library::find(library::LEGACY, head).is_some() || head.ends_with("Map"))
        });
        let what = if namespace == Namespace::Types { "type" } else { "definition" };
        Error::new(path.span(), format!("there is no {what} `{}` here", self.spell(path)))
            .label("unknown name")
            .hint("define it, or import the module that does")
            .better_hint(near.map(|it| format!("did you mean `{it}`?")))
            .better_hint(import.filter(|_| imported.is_empty()).map(|it| format!("add `{it}`")))
            .better_hint(
                old.map(|it| format!("this file seems to be in the 2025 dialect; write `{it}`")),
            )
    }
}
