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
pub(crate) enum Visibility {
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

    pub(crate) fn visibility(&self, name: Name, is_exported: bool) -> Visibility {
        match (is_exported, self.module_at(name).is_exported) {
            (false, _) => Visibility::Module,
            (true, false) => Visibility::Package,
            (true, true) => Visibility::Everywhere,
        }
    }

    /// For each file, the files of its own module and of the modules that it imports.
    pub(crate) fn file_dependencies(&self) -> Vec<Vec<usize>> {
        let mut parts = vec![Vec::new(); self.modules.len()];
        for (index, file) in self.files.iter().enumerate() {
            parts[file.module].push(index);
        }
        let of_file = |file: &super::modules::File| {
            let modules = file.imports.values().flatten().chain([&file.module]);
            modules.flat_map(|module| &parts[*module]).copied().collect()
        };
        self.files.iter().map(of_file).collect()
    }

    /// Numbers every alias and definition, and pairs each `dec` with its `def`.
    pub(super) fn collect_items(&mut self) {
        let mut duplicates = Vec::new();
        for (file, parsed) in self.files.iter().enumerate() {
            let module = &mut self.modules[parsed.module];
            for (index, alias) in parsed.tree.aliases.iter().enumerate() {
                if let Some(first) = module.types.insert(alias.name.symbol, self.aliases.len()) {
                    let at: ItemAt = self.aliases[first];
                    duplicates.push((alias.name, self.files[at.file].tree.aliases[at.index].name));
                }
                self.aliases.push(ItemAt { file, index });
            }
            for (index, item) in parsed.tree.definitions.iter().enumerate() {
                if let Some(first) = module.values.insert(item.name.symbol, self.definitions.len())
                {
                    let at: ItemAt = self.definitions[first].0;
                    duplicates
                        .push((item.name, self.files[at.file].tree.definitions[at.index].name));
                }
                self.definitions.push((ItemAt { file, index }, None));
            }
        }
        for (file, parsed) in self.files.iter().enumerate() {
            for (index, item) in parsed.tree.declarations.iter().enumerate() {
                let Some(&id) = self.modules[parsed.module].values.get(&item.name.symbol) else {
                    let name = self.symbols.text(item.name.symbol);
                    let error = Error::new(item.name.span, format!("`{name}` is never defined"));
                    self.errors
                        .push(error.label("declared here").hint(format!("add `def {name} = ...`")));
                    continue;
                };
                if let Some(at) = self.definitions[id].1.replace(ItemAt { file, index }) {
                    duplicates
                        .push((item.name, self.files[at.file].tree.declarations[at.index].name));
                }
            }
        }
        for (second, first) in duplicates {
            let message = format!("the module has two of `{}`", self.symbols.text(first.symbol));
            let error = Error::new(second.span, message).label("the second");
            self.errors.push(error.related(first.span, "the first").hint("rename or remove one"));
        }
    }

    /// A name stands for an imported module or for an item of the file, and never for both.
    pub(super) fn refuse_clashes(&mut self, file: usize) {
        let file = &self.files[file];
        let aliases = file.tree.aliases.iter().map(|alias| alias.name);
        let declarations = file.tree.declarations.iter().map(|declaration| declaration.name);
        let definitions = file.tree.definitions.iter().map(|definition| definition.name);
        for name in aliases.chain(declarations).chain(definitions) {
            if file.imports.contains_key(&name.symbol) {
                let text = self.symbols.text(name.symbol);
                let error =
                    Error::new(name.span, format!("`{text}` is also the name of an import"))
                        .label("clashes with the import")
                        .hint("rename it, or import the module under another name with `as`");
                self.errors.push(error);
            }
        }
    }

    pub(crate) fn resolve_type(&self, path: &Path) -> Result<AliasId> {
        self.resolve(path, Namespace::Types)
    }

    pub(crate) fn resolve_value(&self, path: &Path) -> Result<DefinitionId> {
        self.resolve(path, Namespace::Values)
    }

    /// Looks in the file's own module first, and then in the import that the path starts with.
    fn resolve(&self, path: &Path, namespace: Namespace) -> Result<usize> {
        let file = &self.files[path.name.span.file as usize];
        let own = &self.modules[file.module];
        let head = path.module.unwrap_or(path.name).symbol;
        let imported = file.imports.get(&head).map_or(&[][..], Vec::as_slice);
        if path.module.is_none()
            && let Some(&id) = namespace.of(own).get(&path.name.symbol)
        {
            return Ok(id);
        }
        let is_own_module = imported == [file.module] || (imported.is_empty() && head == own.name);
        if path.module.is_some() && is_own_module {
            return Err(Error::new(path.span(), "a module cannot use its own name")
                .label("names the module that it is in")
                .hint(format!("write `{}` alone", self.symbols.text(path.name.symbol))));
        }
        let mut private = None;
        for &module in imported {
            // A module's name alone stands for its item of the same name, whatever its alias.
            let name =
                if path.module.is_none() { self.modules[module].name } else { path.name.symbol };
            let Some(&id) = namespace.of(&self.modules[module]).get(&name) else { continue };
            match self.item(id, namespace) {
                (name, false) if module != file.module => private = Some(name),
                _ => return Ok(id),
            }
        }
        let Some(name) = private.filter(|name| !self.is_built_in(*name)) else {
            return Err(self.unknown(path, namespace, imported));
        };
        Err(Error::new(path.span(), format!("`{}` is not exported", self.spell(path)))
            .label("private to its module")
            .related(name.span, "defined here")
            .hint(match namespace {
                Namespace::Types => "write `export type` there",
                Namespace::Values => "declare it there with `export dec`",
            }))
    }

    /// An item's name, and whether it is exported.
    fn item(&self, id: usize, namespace: Namespace) -> (Name, bool) {
        match namespace {
            Namespace::Types => (self.alias(id).name, self.alias(id).is_exported),
            Namespace::Values => {
                let is_exported =
                    self.declaration(id).is_some_and(|declaration| declaration.is_exported);
                (self.definition(id).name, is_exported)
            }
        }
    }

    pub(crate) fn spell(&self, path: &Path) -> String {
        let name = self.symbols.text(path.name.symbol);
        path.module
            .map_or(name.into(), |module| format!("{}.{name}", self.symbols.text(module.symbol)))
    }

    fn unknown(&self, path: &Path, namespace: Namespace, imported: &[ModuleId]) -> Error {
        let head = self.symbols.text(path.module.unwrap_or(path.name).symbol);
        let name = self.symbols.text(path.name.symbol);
        let own = self.module_at(path.name);
        let searched = match imported.first() {
            Some(module) if path.module.is_some() => &self.modules[*module],
            _ => own,
        };
        let is_visible = |id: usize| path.module.is_none() || self.item(id, namespace).1;
        let visible = namespace.of(searched).iter().filter(|(_, id)| is_visible(**id));
        let near = closest(name, visible.map(|(symbol, _)| self.symbols.text(*symbol)));
        let is_sibling =
            |module: &&Module| module.owner == own.owner && self.symbols.text(module.name) == head;
        let sibling = self.modules.iter().find(is_sibling).filter(|module| module.path != own.path);
        let import = library::import_of(head)
            .or(sibling.map(|module| format!("import {}", module.path)))
            .filter(|_| imported.is_empty());
        let is_type = namespace == Namespace::Values && self.resolve_type(path).is_ok();
        let as_type =
            is_type.then(|| format!("it is a type; to pass it, write `type {}`", self.spell(path)));
        let what = if namespace == Namespace::Types { "type" } else { "definition" };
        Error::new(path.span(), format!("there is no {what} `{}` here", self.spell(path)))
            .label("unknown name")
            .hint("define it, or import the module that does")
            .better_hint(near.map(|near| format!("did you mean `{near}`?")))
            .better_hint(import.map(|import| format!("add `{import}`")))
            .better_hint(as_type)
            .better_hint(library::replacement(head, name))
    }
}
