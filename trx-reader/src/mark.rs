//! A report's *mark*: what testrig records about a report that it wrote, such as its shard and what
//! it was merged from.
//!
//! In JSON these are fields. In XML and LCOV they are comments at the start, which other readers
//! pass over.

use serde::Deserialize;
use testrig_model::{MergedFrom, Problem, Shard};

use crate::ErrorKind;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Mark {
    pub(crate) shard: Option<Shard>,
    /// Where its paths start: from the top of the repository, or absolute outside one.
    pub(crate) root: Option<String>,
    pub(crate) merged_from: Option<MergedFrom>,
    /// Its results name their projects.
    pub(crate) has_projects: bool,
    /// Those of a format that has no place for problems.
    pub(crate) problems: Vec<Problem>,
}

impl Mark {
    /// Adds what a comment says, if it is `testrig shard {…}` or `testrig {…}`.
    pub(crate) fn add_comment(&mut self, comment: &str) -> Result<(), ErrorKind> {
        let Some(text) = comment.trim().strip_prefix("testrig ") else { return Ok(()) };
        let damaged =
            |error| ErrorKind::Malformed(format!("testrig's comment is damaged: {error}"));
        if let Some(json) = text.strip_prefix("shard ").filter(|json| json.starts_with('{')) {
            self.set_shard(serde_json::from_str(json).map_err(damaged)?)?;
        } else if text.starts_with('{') {
            let more: Self = serde_json::from_str(text).map_err(damaged)?;
            self.merged_from = more.merged_from;
            self.has_projects = more.has_projects;
            self.problems.extend(more.problems);
        }
        Ok(())
    }

    pub(crate) fn set_shard(&mut self, shard: Shard) -> Result<(), ErrorKind> {
        if Shard::new(shard.index(), shard.count()).is_none() {
            return Err(ErrorKind::Malformed(format!("there can be no shard {shard}")));
        }
        self.shard = Some(shard);
        Ok(())
    }
}
