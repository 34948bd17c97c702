//! The engine's places, errors and counts, in the terms of the model.

use std::path::{Path, PathBuf};

use par_engine::{Diagnostic, FileCounts, Place};
use testrig_files as files;
use testrig_model::{FileCoverage, LineCoverage, Location, MethodCoverage, Problem, ProblemKind};

/// Makes paths relative to a folder, where they are under it.
pub(crate) struct Paths {
    pub(crate) base: PathBuf,
}

impl Paths {
    fn relative(&self, path: &Path) -> String {
        files::shown(path, &self.base)
    }

    pub(crate) fn location(&self, place: &Place) -> Location {
        Location::new(self.relative(place.path()), place.line())
    }

    /// `FILE:LINE: code`, indented.
    pub(crate) fn quote(&self, place: &Place) -> String {
        format!("  {}: {}", self.location(place), place.line_text().trim())
    }

    pub(crate) fn problem(&self, kind: ProblemKind, diagnostic: &Diagnostic) -> Problem {
        let location = diagnostic.place.as_ref().map(|place| self.location(place));
        let mut problem =
            Problem::new(kind, &diagnostic.message).at(location).with_detail(&diagnostic.excerpt());
        problem.hint.clone_from(&diagnostic.hint);
        problem
    }

    pub(crate) fn problem_at(&self, kind: ProblemKind, message: String, place: &Place) -> Problem {
        Problem::new(kind, message).at(Some(self.location(place))).with_detail(&place.excerpt(""))
    }

    pub(crate) fn coverage(&self, counts: FileCounts) -> FileCoverage {
        let lines = counts.lines.into_iter().map(|(number, line)| {
            LineCoverage::new(number, line.hits).with_each_branch(line.branches)
        });
        let mut file = FileCoverage::new(self.relative(&counts.path), lines.collect());
        let methods = counts.definitions.into_iter();
        file.methods =
            methods.map(|(name, line, hits)| MethodCoverage::new(name, line, hits)).collect();
        file
    }
}
