//! What a merged report records of its inputs, so that a later merge does not count them twice.

use serde::{Deserialize, Serialize};

/// The reports that a merge read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MergedFrom {
    /// Those that gave its results.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tests: Vec<MergedReport>,
    /// Those that gave its coverage.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub coverage: Vec<MergedReport>,
}

/// One report that a merge read.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct MergedReport {
    /// A hash of its bytes, unless it was a stream.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// Its path from the merged report's folder, if that report was written into the folder that
    /// it sums up. It then also stands for what is at this path later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
}
