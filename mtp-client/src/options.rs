//! How to build and start tests.

use std::path::PathBuf;
use std::time::Duration;

/// How to talk to a module that runs on Microsoft.Testing.Platform.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Route {
    /// JSON-RPC, which gives live results. A module that turns it off gets the command line.
    #[default]
    Server,
    /// A JSON listing and a TRX report. It needs version 2.3 and the package for TRX.
    CommandLine,
}

/// How a [`Client`](crate::Client) builds and starts tests.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The build configuration, such as `Release`.
    pub configuration: Option<String>,
    /// The one target framework to use, such as `net10.0`.
    pub framework: Option<String>,
    /// MSBuild properties, each as `NAME=VALUE`.
    pub properties: Vec<String>,
    /// Runs what was built before, however old.
    pub no_build: bool,
    /// Builds with the packages that were restored before.
    pub no_restore: bool,
    /// Leaves no build server running. In CI none is left anyway.
    pub no_build_server: bool,
    /// Asks MSBuild and the modules, whatever is remembered of their earlier answers, and uses no
    /// start-up profile.
    pub no_cache: bool,
    /// Where to remember them, in place of the user's cache folder.
    pub cache_folder: Option<PathBuf>,
    /// How to talk to modules.
    pub route: Route,
    /// A `.runsettings` file, in place of each project's own.
    pub settings: Option<PathBuf>,
    /// A profile of `launchSettings.json`, in place of the first. An empty name means none.
    /// VSTest uses one only if it is named.
    pub launch_profile: Option<String>,
    /// Arguments for each module. VSTest takes them as run settings, such as `NUnit.Workers=1`.
    pub arguments: Vec<String>,
    /// Variables for the tests, as names and values. They win over those of a launch profile.
    pub environment: Vec<(String, String)>,
    /// Where modules put their attachments, dumps and reports.
    pub results_folder: Option<PathBuf>,
    /// The time limit for each test. One that outlasts it fails, and the rest run in a new process.
    pub test_timeout: Option<Duration>,
    /// Modules start in this folder, and paths within it are reported relative to it. The default
    /// is the current folder.
    pub base_folder: Option<PathBuf>,
    /// What messages call the things that they point to.
    pub terms: Terms,
}

/// What messages call the parts of this API. A program that shows them to its own users puts the
/// names of its commands or settings here.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Terms {
    /// [`Client::explain`](crate::Client::explain), as in "… shows why".
    pub explain: &'static str,
    /// [`Client::debug_tests`](crate::Client::debug_tests), as in "… needs a newer version".
    pub debug: &'static str,
    /// [`Debugger::new`](crate::Debugger::new), as in "… takes the command of an adapter".
    pub debugger: &'static str,
    /// [`RunRequest::coverage`](crate::RunRequest::coverage), as in "… needs a package".
    pub coverage: &'static str,
    /// [`Route::CommandLine`], as in "… needs a package".
    pub command_line_route: &'static str,
    /// Where [`Options::arguments`] are given, as in "VSTest takes only run settings …".
    pub in_arguments: &'static str,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            explain: "`Client::explain`",
            debug: "`Client::debug_tests`",
            debugger: "`Debugger::new`",
            coverage: "`RunRequest::coverage`",
            command_line_route: "`Route::CommandLine`",
            in_arguments: "in `Options::arguments`",
        }
    }
}
