//! A test as its source file declares it.

use serde::{Deserialize, Serialize};

/// The lines of a whole test, from its first attribute or decorator to the end of its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct LineRange {
    /// The first line, from 1.
    pub start: u32,
    /// The last line, from 1.
    pub end: u32,
}

impl LineRange {
    /// Whether `line` is one of its lines.
    pub fn contains(self, line: u32) -> bool {
        (self.start..=self.end).contains(&line)
    }
}

/// A test that was found in the syntax of a file, with nothing run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Declaration {
    /// The namespaces, classes, modules or groups around it, outermost first.
    pub scope: Vec<String>,
    /// The name of its function, or its title.
    pub name: String,
    /// Its lines.
    pub range: LineRange,
}

impl Declaration {
    /// A test with this name in this scope.
    pub fn new(scope: Vec<String>, name: impl Into<String>, range: LineRange) -> Self {
        Self { scope, name: name.into(), range }
    }
}
