//! Chooses source files by glob.

use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::GlobError;

/// Keeps the paths that match an included glob, if there is one, and no excluded glob.
///
/// A glob may match at any depth, and one that matches a folder matches all that is in it.
#[derive(Clone, Debug, Default)]
pub struct PathFilter {
    include: GlobSet,
    exclude: GlobSet,
}

impl PathFilter {
    /// A filter of these globs.
    ///
    /// # Errors
    ///
    /// If a glob is not valid.
    pub fn new<G: AsRef<str>>(include: &[G], exclude: &[G]) -> Result<Self, GlobError> {
        Ok(Self { include: compile(include)?, exclude: compile(exclude)? })
    }

    /// Whether the path, with `/` between its parts, is kept.
    pub fn keeps(&self, path: &str) -> bool {
        (self.include.is_empty() || self.include.is_match(path)) && !self.exclude.is_match(path)
    }
}

fn compile<G: AsRef<str>>(globs: &[G]) -> Result<GlobSet, GlobError> {
    let mut set = GlobSetBuilder::new();
    for written in globs.iter().map(AsRef::as_ref) {
        let glob = written.replace('\\', "/");
        let glob = glob.trim_start_matches("./").trim_matches('/');
        for form in [format!("**/{glob}"), format!("**/{glob}/**")] {
            let compiled = GlobBuilder::new(&form).literal_separator(true).build();
            set.add(compiled.map_err(|error| GlobError::new(written, &error))?);
        }
    }
    set.build().map_err(|error| GlobError::new(error.glob().unwrap_or_default(), &error))
}
