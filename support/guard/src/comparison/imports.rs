//! Whether a name that a test uses now comes from somewhere else.
//!
//! Importing `price` from a stub leaves a test's text as it was, and makes it test nothing. So an
//! import may change only to follow the code, to follow the test's own move, or to mend an error.
//! An import's *source* is its path as text, such as `shop.price` or `./shop#price`.

use testrig_files as files;

use super::{Comparison, place};
use crate::conventions::{is_assertion, module_name, words};
use crate::outline::{Unit, UnitKind};

impl Comparison<'_> {
    /// Whether two sources name one thing. `file` has the new one.
    fn leads_to_the_same(&self, old: &str, new: &str, file: &str) -> bool {
        if old == new || self.is_corrected(old, new) {
            return true;
        }
        if !file.ends_with(".rs") {
            return resolved(self.old.file, old) == resolved(file, new)
                || self.follows_code(old, new);
        }
        // `super::add` is `crate::add`, and has the crate's name in a test that moved out of it.
        let (Some((old_root, old)), Some((root, new))) =
            (old.split_once("::"), new.split_once("::"))
        else {
            return false;
        };
        let is_own = |root| matches!(root, "crate" | "super");
        let is_crate_name = file != self.old.file && !self.has_module(root, None);
        let home = format!("{}::{old}", module_name(self.old.file));
        is_own(old_root) && (is_own(root) || is_crate_name) && (old == new || home == new)
    }

    fn has_module(&self, name: &str, item: Option<&str>) -> bool {
        self.evidence().difference.has_module(name, item)
    }

    /// Whether an import differs only in modules and items of the project that were renamed.
    fn is_corrected(&self, old: &str, new: &str) -> bool {
        let renames = &self.equivalence.renames;
        let mut pairs = words(old).zip(words(new));
        words(old).count() == words(new).count()
            && words(old).ne(words(new))
            && pairs.all(|(old, new)| old == new || renames.follows_code(old, new))
    }

    /// Whether an import changed because what it names has moved to another module of the project.
    fn follows_code(&self, old: &str, new: &str) -> bool {
        let Some(item) = words(old).last().filter(|last| words(new).last() == Some(last)) else {
            return false;
        };
        let has_item = |source: &str, other: &str| {
            let mut modules =
                words(source).filter(|word| words(other).all(|others| others != *word));
            modules.any(|module| self.has_module(module, Some(item)))
        };
        !is_assertion(item) && has_item(new, old) && !has_item(old, new)
    }

    /// Describes the first name that the test uses and that now leads elsewhere.
    pub(super) fn changed_import(&self) -> Option<String> {
        let mut old: Vec<&Unit> =
            self.before.of_kind(UnitKind::Import).map(|(_, unit)| unit).collect();
        // A test that never built may not have reached the import that it meant.
        if self.evidence().did_not_build
            && let Some(outline) = self.old.files.get(self.old.file)
        {
            old.extend(outline.units.iter().filter(|unit| unit.kind == UnitKind::Import));
        }
        for (file, import) in self.after.of_kind(UnitKind::Import) {
            let Some(name) = import.names.first() else { continue };
            let source = &import.tree.text;
            let is_used = name == "*" || self.is_used(name);
            if is_used
                && self.is_redirected(import, file, &old)
                && !self.is_from_test_code(source)
                && !self.is_repaired(import, &old)
            {
                return Some(format!(
                    "`{name}` now comes from `{source}` ({})",
                    place(file, import)
                ));
            }
        }
        None
    }

    /// Whether an import in `file` gives its name another meaning than the `old` imports did.
    fn is_redirected(&self, import: &Unit, file: &str, old: &[&Unit]) -> bool {
        let name = import.name();
        let source = import.tree.text.as_str();
        let sources_of = |name: &str| -> Vec<&str> {
            let namesakes = old.iter().filter(|unit| unit.name() == name);
            namesakes.map(|unit| unit.tree.text.as_str()).collect()
        };
        let earlier = sources_of(name);
        if name == "*" {
            // In Python a later wildcard wins over an earlier name; elsewhere it is a fallback.
            return file.ends_with(".py") && !earlier.contains(&source);
        }
        if !earlier.is_empty() {
            return !earlier.iter().any(|old| self.leads_to_the_same(old, source, file));
        }
        // The name had no import of its own, so it may have come through a wildcard.
        let wildcards = sources_of("*");
        let covers_it = |wildcard: &&str| {
            let start = wildcard.trim_end_matches('*');
            source.starts_with(start)
                || self.leads_to_the_same(&format!("{start}{name}"), source, file)
        };
        !wildcards.is_empty()
            && !wildcards.iter().any(covers_it)
            && !self.evidence().difference.code().has_gained(name)
    }

    /// What comes from test code is compared as a definition, wherever it has moved.
    fn is_from_test_code(&self, source: &str) -> bool {
        words(source).any(|word| self.new.files.keys().any(|file| module_name(file) == word))
    }

    /// A missing import may be added. A misspelt one may be corrected, if it leads into the
    /// project.
    fn is_repaired(&self, import: &Unit, old: &[&Unit]) -> bool {
        let evidence = self.evidence();
        let was_imported = old.iter().any(|unit| unit.names == import.names);
        (evidence.did_not_build || evidence.is_missing(import.name()))
            && (!was_imported || words(&import.tree.text).any(|word| self.has_module(word, None)))
    }
}

/// A JavaScript import's path from the root, so that it holds when its file moves.
fn resolved(file: &str, source: &str) -> String {
    if !source.starts_with("./") && !source.starts_with("../") {
        return source.to_owned();
    }
    files::slashed(&files::tidy(&std::path::Path::new(files::folder(file)).join(source)))
}
