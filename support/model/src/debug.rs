//! A test process that waits for a debugger.

use serde::{Deserialize, Serialize};

use crate::Location;

/// All that a debugger needs to attach.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct DebugTarget {
    /// The process's id.
    pub pid: u32,
    /// The module that it runs.
    pub module: String,
    /// Where the selected tests begin, with absolute paths.
    pub tests: Vec<Location>,
    /// An entry for an editor's `launch.json`, and the arguments of DAP's `attach`.
    pub attach: AttachConfiguration,
}

/// As JSON, a configuration that attaches a .NET debugger.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
pub struct AttachConfiguration {
    name: String,
    r#type: String,
    request: String,
    process_id: u32,
    just_my_code: bool,
}

impl DebugTarget {
    /// A waiting .NET process.
    pub fn new(pid: u32, module: &str, tests: Vec<Location>) -> Self {
        let attach = AttachConfiguration {
            name: format!("Attach to {module}"),
            r#type: "coreclr".into(),
            request: "attach".into(),
            process_id: pid,
            just_my_code: true,
        };
        Self { pid, module: module.into(), tests, attach }
    }
}
