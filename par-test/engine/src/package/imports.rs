//! Which module each import names, and what the file then calls it.

use rustc_hash::FxHashMap;

use super::modules::{ModuleId, Owner, Workspace};
use super::{Sources, library};
use crate::diagnostic::{Error, Result};
use crate::source::Span;
use crate::symbol::{Symbol, closest};
use crate::syntax::ast::Import;

impl Workspace {
    /// Gives a lone file each built-in module whose name it holds anywhere.
    pub(super) fn import_everything(&mut self) {
        let mut used = Vec::new();
        // `Scan` is a helper of this library's own, and no module of Par's.
        for module in library::MODULES.iter().filter(|module| module.name != "Scan") {
            if let Some(symbol) = self.symbols.find(module.name) {
                used.push((symbol, module));
            }
        }
        // The library's own text has names too, so it is read only once they have been looked for.
        for (symbol, module) in used {
            let id = self.built_in(module);
            self.files[0].imports.entry(symbol).or_default().push(id);
        }
    }

    pub(super) fn follow_imports(&mut self, file: usize, sources: &Sources) {
        let own = self.files[file].module;
        // A module's own name is taken from the start.
        let mut named: FxHashMap<Symbol, Span> = FxHashMap::default();
        if let Some(header) = self.files[file].tree.header
            && !self.sources[file].is_built_in
        {
            named.insert(header.name.symbol, header.name.span);
        }
        for import in std::mem::take(&mut self.files[file].tree.imports) {
            let module = match self.imported(&import, self.modules[own].owner, sources) {
                Ok(module) => module,
                Err(error) => {
                    self.errors.push(error);
                    continue;
                }
            };
            let name = import.alias.unwrap_or(self.modules[module].name);
            if let Some(first) = named.insert(name, import.span) {
                let message = format!("the name `{}` is taken", self.symbols.text(name));
                let error = Error::new(import.span, message)
                    .label("imported here")
                    .related(first, "already a module's name here")
                    .hint("remove this import, or give it another name with `as`");
                self.errors.push(error);
                continue;
            }
            // In a lone file it is there already, with its `legacy` module beside it.
            let known = self.files[file].imports.entry(name).or_default();
            if !known.contains(&module) {
                *known = vec![module];
            }
        }
    }

    fn imported(&mut self, import: &Import, from: Owner, sources: &Sources) -> Result<ModuleId> {
        let owner = match (import.package.as_deref(), from) {
            (None, _) => from,
            (Some("core"), _) => Owner::BuiltIn("core"),
            (Some("basic"), _) => Owner::BuiltIn("basic"),
            (Some(_), Owner::BuiltIn(_)) => return Err(Error::follow_up()),
            (Some(wanted), Owner::Package(index)) => {
                let mut dependencies = sources.packages[index].dependencies.iter();
                let Some((_, found)) = dependencies.find(|(alias, _)| alias == wanted) else {
                    return Err(Error::new(
                        import.span,
                        format!("there is no dependency `{wanted}`"),
                    )
                    .label("unknown package")
                    .hint("add it under `[dependencies]` in Par.toml"));
                };
                Owner::Package(*found)
            }
        };
        let found = match owner {
            Owner::BuiltIn(package) => {
                library::find(package, &import.path).map(|module| self.built_in(module))
            }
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

    fn no_module(&self, import: &Import, owner: Owner) -> Error {
        let path = import.path.as_str();
        let loaded = self.modules.iter().filter(|module| module.owner == owner);
        let built_in =
            library::MODULES.iter().filter(|module| owner == Owner::BuiltIn(module.package));
        let known =
            loaded.map(|module| module.path.as_str()).chain(built_in.map(|module| module.name));
        Error::new(import.span, format!("there is no module `{path}`"))
            .label("unknown module")
            .hint("a module's path starts at its package's `src` folder")
            .better_hint(closest(path, known).map(|near| format!("did you mean `{near}`?")))
            .better_hint(library::import_of(path).map(|import| format!("write `{import}`")))
            .better_hint(library::successor(path).filter(|_| matches!(owner, Owner::BuiltIn(_))))
    }
}
