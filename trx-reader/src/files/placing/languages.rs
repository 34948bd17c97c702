//! Places the files of Go and the JVM, whose reports name them by package and not by folder.

use super::{Place, Placing};
use crate::Format;
use crate::files::checkout::{MAX_CANDIDATES, go_module_in, is_file};
use crate::listing::{Listed, Namesake};
use crate::paths::{is_absolute, join, within};

impl Placing<'_> {
    /// A Go file's path starts with its module's name, also in formats that it was converted to.
    pub(super) fn by_go_modules(&mut self, format: Format) {
        let is_go = |listed: &Listed| listed.coverage.path.ends_with(".go");
        if !self.files.iter().any(is_go) {
            return;
        }
        // The modules near the report, each with its folder. They spare a search of the checkout.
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
                .take(MAX_CANDIDATES)
                .filter_map(|folder| in_module(module, folder))
                .collect();
            // A profile's path is always an import path, so one module settles it even if the file
            // is gone.
            if files.len() > 1 || format != Format::Go {
                files.retain(|path| is_file(path));
            }
            self.places[index] = self.one_of(files.iter().map(String::as_str), &self.report_name);
        }
    }

    /// JaCoCo's paths lack the source folder, and one module may have several of those.
    pub(super) fn by_packages(&mut self) {
        let open = self.open(false);
        let matches_of = |index: usize| self.checkout.ending_with(&self.files[index].coverage.path);
        let known: Vec<usize> =
            open.iter().copied().filter(|&index| !matches_of(index).is_empty()).collect();
        let holds_most = |folder: &&String| {
            let held = known.iter().filter(|&&index| !matches_of(index).under(folder).is_empty());
            2 * held.count() > known.len() || known.is_empty()
        };
        // The report's module is the nearest folder that has most of its files.
        let module =
            self.near_folders.iter().find(holds_most).unwrap_or(&self.checkout.top).clone();
        let is_own_module = module != self.checkout.top;
        for index in open {
            let Listed { coverage, namesake } = &self.files[index];
            let mut matches = self.checkout.ending_with(&coverage.path).under(&module);
            // Kotlin's folders need not follow its packages.
            if matches.is_empty() && coverage.path.ends_with(".kt") && is_own_module {
                matches = self
                    .checkout
                    .ending_with(testrig_files::file_name(&coverage.path))
                    .under(&module);
            }
            let name = match namesake {
                Namesake::Module(name) => name,
                Namesake::Number(_) => &self.report_name,
            };
            // A class of the tests may have the same package and name, and JaCoCo does not measure
            // it.
            let measured = matches
                .iter()
                .take(MAX_CANDIDATES)
                .filter(|file| matches.len() == 1 || !file[module.len()..].contains("/src/test/"));
            self.places[index] = self.one_of(measured, name);
        }
    }
}
