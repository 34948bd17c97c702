//! What one coverage report says, before its paths are tied to files.
//!
//! Every coverage format is read into a [`Listing`]. Unlike a [`Coverage`], it can hold
//! *namesakes*: different files that the report lists under one path.

use std::collections::HashMap;

use testrig_model::{Coverage, FileCoverage, Problem, Ratio};

use crate::paths;

#[derive(Default)]
pub(crate) struct Listing {
    /// The folders that relative paths may start at, normalised.
    pub(crate) roots: Vec<String>,
    pub(crate) files: Vec<Listed>,
    /// Lines that the report counts and does not list.
    pub(crate) unlisted: Ratio,
    /// The problems that testrig recorded in it.
    pub(crate) problems: Vec<Problem>,
}

pub(crate) struct Listed {
    /// Its path is normalised, and its lines are in order.
    pub(crate) coverage: FileCoverage,
    /// What tells it from other entries with its path, which are then other files.
    pub(crate) namesake: Namesake,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Namesake {
    /// It is the first entry with its path, the second, and so on, from 0.
    Number(usize),
    /// It is in this module of the report.
    Module(String),
}

impl Listed {
    pub(crate) fn new(coverage: FileCoverage) -> Self {
        let mut coverage = paths::normalised(coverage);
        coverage.put_in_order();
        Self { coverage, namesake: Namesake::Number(0) }
    }
}

impl Listing {
    pub(crate) fn of(files: Vec<FileCoverage>) -> Self {
        Self { files: files.into_iter().map(Listed::new).collect(), ..Self::default() }
    }

    /// A file's path as far as the report alone tells. Nothing in it says which of several roots.
    pub(crate) fn written_path(roots: &[String], file: &str) -> String {
        match roots {
            [root] => paths::under_only_root(root, file),
            _ => file.to_owned(),
        }
    }

    /// The coverage, with namesakes kept apart by a number or a module in brackets.
    pub(crate) fn into_coverage(self) -> Coverage {
        let mut first_with_path = HashMap::new();
        let mut coverage = Coverage::default();
        for Listed { coverage: mut file, namesake } in self.files {
            file.path = Self::written_path(&self.roots, &file.path);
            let first = first_with_path.entry(file.path.clone()).or_insert(namesake.clone());
            if *first != namesake {
                file.path = match namesake {
                    Namesake::Number(index) => format!("[{}]/{}", index + 1, file.path),
                    Namesake::Module(name) => format!("[{name}]/{}", file.path),
                };
            }
            coverage.add(file);
        }
        coverage
    }
}
