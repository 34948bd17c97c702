//! Places the files of Go and the JVM, whose reports name them by package and not by folder.

use super::{Place, Placing};
use crate::Format;
use crate::files::checkout::{MAX_RIVALS, go_module_in, is_file};
use crate::listing::{Listed, Namesake};
use crate::paths::{is_absolute, join, within};

impl Placing<'_> {
    /// A Go file's path starts with its module's name, also in formats that it was converted to.
    pub(super) fn by_go_modules(&mut self, format: Format) {
        let is_go = |listed: &Listed| listed.coverage.path.ends_with(".go");
        if !self.files.iter().any(is_go) {
            return;
        }
        let near: Vec<(String, &String)> = self
            .near_folders
            .iter()
            .filter_map(|folder| Some((go_module_in(folder)?, folder)))
            .collect();
        for (index, listed) in self.files.iter().enumerate() {
            let path = &listed.coverage.path;
            if self.places[index].is_some() || !is_go(listed) || is_absolute(path) {
                continue;
            }
            let in_module = |module: &str, folder: &str| Some(join(folder, within(path, module)?));
            let mut in_near = near.iter().filter_map(|(module, folder)| in_module(module, folder));
            if let Some(file) = in_near.find_map(|path| self.checkout.file(&path)) {
                self.places[index] = Some(Place::Found(file));
                continue;
            }
            let modules = self.checkout.go_modules();
            let mut names = testrig_files::ancestors(path);
            let Some((module, folders)) = names.find_map(|name| modules.get_key_value(name)) else {
                continue;
            };
            let mut files: Vec<String> = folders
                .iter()
                .take(MAX_RIVALS)
                .filter_map(|folder| in_module(module, folder))
                .collect();
            if files.len() > 1 || format != Format::Go {
                files.retain(|path| is_file(path));
            }
            self.places[index] = self.one_of(files.iter().map(String::as_str), &self.report_name);
        }
    }

    /// JaCoCo's paths lack the source folder, and one module may have several of those.
    pub(super) fn by_packages(&mut self) {
        let open = self.open(false);
        let holders_of = |index: usize| self.checkout.holders(&self.files[index].coverage.path);
        let known: Vec<usize> =
            open.iter().copied().filter(|&index| holders_of(index).len() > 0).collect();
        let holds_most = |folder: &&String| {
            let held = known.iter().filter(|&&index| holders_of(index).under(folder).len() > 0);
            2 * held.count() > known.len() || known.is_empty()
        };
        let module =
            self.near_folders.iter().find(holds_most).unwrap_or(&self.checkout.top).clone();
        let is_own_module = module != self.checkout.top;
        for index in open {
            let Listed { coverage, namesake } = &self.files[index];
            let mut holders = self.checkout.holders(&coverage.path).under(&module);
            // Kotlin's folders need not follow its packages.
            if holders.len() == 0 && coverage.path.ends_with(".kt") && is_own_module {
                holders =
                    self.checkout.holders(testrig_files::file_name(&coverage.path)).under(&module);
            }
            let name = match namesake {
                Namesake::Module(name) => name,
                Namesake::Number(_) => &self.report_name,
            };
            let measured = holders
                .iter()
                .take(MAX_RIVALS)
                .filter(|file| holders.len() == 1 || !file[module.len()..].contains("/src/test/"));
            self.places[index] = self.one_of(measured, name);
        }
    }
}
