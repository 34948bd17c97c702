//! Finds where a Rust test is declared, from its crate's root file and its path of modules.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use testrig_files::{self as files, read_text};
use testrig_model::Location;

/// The functions of each file that has been read, with their lines.
#[derive(Default)]
pub(in crate::tools) struct Declarations(HashMap<PathBuf, Functions>);

#[derive(Default)]
struct Functions {
    lines: HashMap<String, Vec<u32>>,
    /// Where each inline module starts.
    modules: HashMap<String, u32>,
}

impl Declarations {
    /// `name` is the test's path, as in `sums::tests::adds`.
    pub(in crate::tools) fn find(&mut self, root: &Path, name: &str) -> Location {
        let parts: Vec<&str> = name.split("::").collect();
        let mut file = root.to_owned();
        let mut folder = root.with_file_name("");
        // The parts from this index on are within `file`.
        let mut inline = 0;
        for (index, module) in parts[..parts.len() - 1].iter().enumerate() {
            let is_inline = self.of(&file).modules.contains_key(*module);
            let own_files =
                [folder.join(format!("{module}.rs")), folder.join(module).join("mod.rs")];
            if let Some(own) = own_files.into_iter().find(|own| !is_inline && own.is_file()) {
                file = own;
                inline = index + 1;
            }
            folder.push(module);
        }
        let functions = self.of(&file);
        let start =
            parts[inline..].iter().filter_map(|module| functions.modules.get(*module)).max();
        // A macro may make a module of a function, with a test for each of its cases.
        let lines = parts[inline..].iter().rev().find_map(|part| functions.lines.get(*part));
        let line =
            lines.and_then(|lines| lines.iter().find(|&line| Some(line) > start).or(lines.first()));
        Location::new(files::slashed(&file), line.copied())
    }

    fn of(&mut self, file: &Path) -> &Functions {
        self.0.entry(file.to_owned()).or_insert_with(|| {
            let mut functions = Functions::default();
            // Without the source, a test is listed with its file alone.
            for (line, text) in (1..).zip(read_text(file).unwrap_or_default().lines()) {
                if let Some(name) = name_after("fn ", text) {
                    functions.lines.entry(name.to_owned()).or_default().push(line);
                } else if let Some(name) = name_after("mod ", text).filter(|_| text.contains('{')) {
                    functions.modules.entry(name.to_owned()).or_insert(line);
                }
            }
            functions
        })
    }
}

fn name_after<'a>(keyword: &str, line: &'a str) -> Option<&'a str> {
    let (before, rest) = line.split_once(keyword)?;
    let is_keyword =
        (before.is_empty() || before.ends_with([' ', '\t', ']'])) && !before.contains("//");
    rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().filter(|_| is_keyword)
}

/// The name of the one test that a target without a harness is, from its root file.
pub(super) fn name_of_program(file: &str) -> &str {
    match files::stem(file) {
        "main" => files::file_name(files::folder(file)),
        stem => stem,
    }
}
