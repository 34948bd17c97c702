//! What hints call the options that would mend a problem.

/// The names of a caller's options, for hints such as "raise --timeout". A program that has other
/// names for them than this API's gives its own.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct OptionNames {
    /// The option that names the test command.
    pub command: &'static str,
    /// The one that names the reports which that command writes.
    pub results: &'static str,
    /// The one that gives a pattern.
    pub pattern: &'static str,
    /// The one that gives the ids of tests.
    pub ids: &'static str,
    /// The one that sets the time limit.
    pub timeout: &'static str,
}

impl OptionNames {
    /// The flags of the `testrig` command.
    pub const FLAGS: Self = Self {
        command: "--test-cmd",
        results: "--results",
        pattern: "--pattern",
        ids: "--id",
        timeout: "--timeout",
    };
}

/// The methods and fields of the API.
impl Default for OptionNames {
    fn default() -> Self {
        Self {
            command: "`command()`",
            results: "`results()`",
            pattern: "`Selection::filter`",
            ids: "`Selection::ids`",
            timeout: "`RunRequest::timeout`",
        }
    }
}
