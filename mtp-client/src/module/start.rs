//! How a module is started: the command, its variables, its settings and its folders, each as
//! `dotnet test` would have them.
//!
//! [`StartInfo::of`] merges three sources, of which a later one wins: the project's properties, its
//! launch profile, and the caller's options. For MTP the command is the module itself. For VSTest it
//! is `vstest.console`, and all else goes in the run settings.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;
use testrig_model::{Problem, ProblemKind};

use super::arguments::{Arguments, split};
use super::packages::PLATFORM;
use super::profile::LaunchProfile;
use super::settings::RunSettings;
use super::{Module, Platform};
use crate::context::Context;
use crate::documents::read_json;
use crate::ending::ZERO_TESTS;
use crate::solution::{folder_of, has_extension, resolve};

const RESULTS: &str = "TestResults";
/// Options whose relative paths are the caller's, even if the project runs in a folder of its own.
const PATH_OPTIONS: [&str; 2] = ["--config-file", "--diagnostic-output-directory"];

/// All that a launch needs, before its route adds to it.
#[derive(Clone, Debug, Default)]
pub(crate) struct StartInfo {
    pub(crate) program: PathBuf,
    pub(crate) arguments: Arguments,
    pub(crate) folder: PathBuf,
    /// The variables of the launch profile and of the options. A later one wins.
    pub(crate) environment: Vec<(String, String)>,
    /// The variables that `dotnet test` adds of its own accord.
    pub(crate) sdk_environment: Vec<(String, String)>,
    pub(crate) settings: Option<RunSettings>,
    /// The expression by which the project or its settings keep tests out.
    pub(crate) filter: Option<String>,
    pub(crate) results_folder: PathBuf,
    pub(crate) minimum_tests: usize,
    /// A run in which it has no test is in order.
    pub(crate) may_be_empty: bool,
    /// A run in which it skips every test is not.
    pub(crate) counts_skips_as_none: bool,
    ignored_exit_codes: Vec<i32>,
    pub(crate) warnings: Vec<String>,
}

impl StartInfo {
    pub(crate) fn of(module: &Module, context: Context<'_>) -> Result<Self, Problem> {
        let options = context.options;
        if !module.path().is_file() {
            let message = format!("{} has not been built", module.path().display());
            return Err(Problem::new(ProblemKind::Setup, message).with_hint("build it first"));
        }
        let is_vstest = module.platform == Some(Platform::VsTest);
        let profile = match options.launch_profile.as_deref() {
            Some("") => LaunchProfile::default(),
            None if is_vstest => LaunchProfile::default(),
            wanted => LaunchProfile::of(&module.description, wanted)?,
        };
        let mut start = Self { program: context.dotnet.into(), ..Self::default() };
        start.environment.extend(profile.environment_variables);
        start.environment.extend_from_slice(&options.environment);
        start.locate_runtime(module, context.dotnet);
        if is_vstest {
            start.set_up_vstest(module, context)?;
        } else {
            start.set_up_command(module, &profile.command_line_args.unwrap_or_default());
            start.set_up_platform(module, context)?;
        }
        Ok(start)
    }

    /// Without these, a program that a test starts cannot find an SDK that is only on the `PATH`.
    /// xUnit v3 on VSTest is such a program.
    fn locate_runtime(&mut self, module: &Module, dotnet: &Path) {
        let program = testrig_files::canonical(dotnet).unwrap_or_else(|_| dotnet.into());
        let root = module.description.dotnet_root().unwrap_or_else(|| folder_of(&program).into());
        let host = root.join(program.file_name().unwrap_or_default());
        // The SDK's own runtime identifier, such as `linux-x64`, ends in its architecture.
        let identifier = module.description.get("NETCoreSdkPortableRuntimeIdentifier");
        let architecture = match (identifier.rsplit_once('-'), env::consts::ARCH) {
            (Some((_, named)), _) => named.to_uppercase(),
            (None, "x86_64") => "X64".into(),
            (None, "aarch64") => "ARM64".into(),
            (None, other) => other.to_uppercase(),
        };
        let root = root.to_string_lossy().into_owned();
        let mut variables = vec![(format!("DOTNET_ROOT_{architecture}"), root.clone())];
        if module.platform == Some(Platform::VsTest) {
            variables.push(("DOTNET_HOST_PATH".into(), host.to_string_lossy().into()));
            variables.push(("VSTEST_DOTNET_ROOT_PATH".into(), root));
            variables.push(("VSTEST_DOTNET_ROOT_ARCHITECTURE".into(), architecture));
        }
        variables.retain(|(name, _)| env::var_os(name).is_none());
        self.sdk_environment = variables;
    }

    fn set_up_vstest(&mut self, module: &Module, context: Context<'_>) -> Result<(), Problem> {
        let Context { options, selector, .. } = context;
        let project = &module.description;
        self.folder = project.folder().into();
        let console = project.path("MSBuildToolsPath").map(|sdk| sdk.join("vstest.console.dll"));
        match console.filter(|file| file.is_file()) {
            Some(console) => self.arguments.add(["exec", &console.to_string_lossy()]),
            None => self.arguments.add(["vstest"]),
        }

        let of_project = || project.path("VSTestSetting").or(project.path("RunSettingsFilePath"));
        let file = options.settings.as_deref().map(absolute).or_else(of_project);
        let mut settings = RunSettings::read(file.as_deref())?;
        settings.add_project_properties(project);
        let given = options.arguments.iter().map(String::as_str);
        for argument in project.list("VSTestCLIRunSettings").chain(given) {
            if !settings.apply(argument) {
                self.warnings.push(format!(
                    "VSTest takes only run settings such as NUnit.Workers=1 {}, not {argument}",
                    options.terms.in_arguments
                ));
            }
        }

        self.add_filter(settings.get("RunConfiguration.TestCaseFilter"));
        // In `dotnet test`, an expression on the command line is this very property.
        if !selector.has_expressions() {
            self.add_filter(project.get("VSTestTestCaseFilter"));
        }
        // A filter may well keep all of a project's tests out, and VSTest does not mind.
        let requires_tests =
            settings.get("RunConfiguration.TreatNoTestsAsError").eq_ignore_ascii_case("true");
        let is_filtered = self.filter.is_some() || !settings.get("NUnit.Where").is_empty();
        self.may_be_empty = is_filtered && !requires_tests;

        // Reports go where `dotnet test` puts them. Anything else stays out of the sources' way.
        let beside =
            if settings.writes_reports() { project.folder() } else { folder_of(module.path()) };
        let named = options.results_folder.as_deref().map(absolute);
        let named = named.or(project.path("VSTestResultsDirectory")).or(settings.results_folder());
        self.results_folder = named.unwrap_or_else(|| beside.join(RESULTS));
        self.settings = Some(settings);
        Ok(())
    }

    /// Sets the program, and the arguments that the project and its launch profile give.
    fn set_up_command(&mut self, module: &Module, of_profile: &str) {
        let project = &module.description;
        let path = module.path();
        let command = Path::new(project.get("RunCommand"));
        let has_no_command = command.as_os_str().is_empty();
        // The launcher, or app host, is the native program that the SDK puts beside the `.dll`.
        let is_launcher = command.parent() == path.parent() && !project.is_true("SelfContained");
        if has_no_command && has_extension(path, &["exe"]) {
            self.program = path.into();
        } else if has_no_command || (is_launcher && command != path) {
            // Unlike the module's launcher, `dotnet` always finds its runtime.
            self.arguments.add(["exec", &path.to_string_lossy()]);
        } else if command.file_stem().is_none_or(|name| name != "dotnet") {
            self.program = command.into();
        }
        self.arguments.add(split(project.get("RunArguments")));
        // Before version 9 the SDK does not add these.
        let own = project.get("TestingPlatformCommandLineArguments");
        if !project.get("RunArguments").contains(own) {
            self.arguments.add(split(own));
        }
        self.arguments.add(split(of_profile));
    }

    /// Adds the caller's arguments for an MTP module, and settles what several sources may name.
    fn set_up_platform(&mut self, module: &Module, context: Context<'_>) -> Result<(), Problem> {
        let options = context.options;
        let project = &module.description;
        // The module starts in the caller's folder, so that any relative path among its arguments
        // means what the caller meant. The frameworks move to the module's folder by themselves.
        self.folder = project.path("RunWorkingDirectory").unwrap_or_else(|| context.base.into());

        let mut given = Arguments(options.arguments.clone());
        for option in PATH_OPTIONS {
            if let Some(path) = given.take_value(option) {
                self.arguments.take(option);
                given.add([option, &absolute(path.as_ref()).to_string_lossy()]);
            }
        }
        let given_settings = given.take_value("--settings").map(PathBuf::from);
        let given_results = given.take_value("--results-directory").map(PathBuf::from);
        self.arguments.add(given.0);

        let own_settings = self.arguments.take_value("--settings").map(|written| {
            let from_caller = resolve(&self.folder, &written);
            if from_caller.exists() { from_caller } else { resolve(project.folder(), &written) }
        });
        let given_settings = given_settings.or(options.settings.clone()).as_deref().map(absolute);
        let file = given_settings.or(own_settings).or(project.path("RunSettingsFilePath"));
        self.set_settings(module, file)?;

        let given_results =
            given_results.or(options.results_folder.clone()).as_deref().map(absolute);
        self.set_results_folder(module, given_results, context.base);
        self.read_policy(module)
    }

    /// `given` is the caller's folder, which wins over the project's and that of the run settings.
    fn set_results_folder(&mut self, module: &Module, given: Option<PathBuf>, base: &Path) {
        let own = self.arguments.take_value("--results-directory");
        let own = own.map(|written| resolve(&self.folder, &written));
        let of_settings = self.settings.as_ref().and_then(RunSettings::results_folder);
        if let Some(folder) = given.or(own).or(of_settings) {
            self.arguments.add(["--results-directory", &folder.to_string_lossy()]);
            self.results_folder = folder;
        } else if self.arguments.has_options_for_runs() {
            // Reports go where `dotnet test` puts them. Anything else stays beside the module.
            let variable = "DOTNET_CLI_TEST_COMMAND_WORKING_DIRECTORY".into();
            self.sdk_environment.push((variable, base.to_string_lossy().into()));
            self.results_folder = base.join(RESULTS);
        } else {
            self.results_folder = folder_of(module.path()).join(RESULTS);
        }
    }

    fn set_settings(&mut self, module: &Module, file: Option<PathBuf>) -> Result<(), Problem> {
        let packages = module.packages();
        if !packages.is_bridged() {
            if let Some(file) = file {
                let name = module.name();
                let file = file.display();
                self.warnings
                    .push(format!("{name} takes no run settings, so {file} does not apply"));
            }
            return Ok(());
        }
        self.add_filter(&self.arguments.value("--filter").unwrap_or_default());
        // MSTest 4 gives source lines unasked, and starts sooner without settings.
        let needs_none =
            packages.has("MSTest.TestAdapter") && !packages.is_before("MSTest.TestAdapter", 4, 0);
        if file.is_some() || !needs_none {
            let settings = RunSettings::read(file.as_deref())?;
            self.add_filter(settings.get("RunConfiguration.TestCaseFilter"));
            self.settings = Some(settings);
        }
        Ok(())
    }

    /// Reads how many tests the module must run, and which of its exit codes do not count.
    fn read_policy(&mut self, module: &Module) -> Result<(), Problem> {
        let named = self.arguments.value("--config-file").map(|file| resolve(&self.folder, &file));
        let file = named.unwrap_or_else(|| module.path().with_extension("testconfig.json"));
        let config: Value = if file.is_file() { read_json(&file)? } else { Value::Null };
        let configured = |option: &str| match &config["commandLineOptions"][option] {
            Value::Null => None,
            Value::String(text) => Some(text.clone()),
            other => Some(other.to_string()),
        };

        // The module would apply it to a selection too, and to each launch of several.
        let minimum = self.arguments.take_value("--minimum-expected-tests");
        if let Some(text) = minimum.or_else(|| configured("minimum-expected-tests")) {
            self.minimum_tests = text.trim().parse().map_err(|_| {
                let message = format!("--minimum-expected-tests takes a number, not `{text}`");
                Problem::new(ProblemKind::Setup, message)
            })?;
        }
        let ignored = self.variable("TESTINGPLATFORM_EXITCODE_IGNORE");
        let ignored = ignored.or_else(|| self.arguments.value("--ignore-exit-code"));
        let ignored = ignored.or_else(|| configured("ignore-exit-code")).unwrap_or_default();
        // The platform passes over what is no number, too.
        let codes =
            ignored.split(|c: char| !c.is_ascii_digit()).filter_map(|code| code.parse().ok());
        self.ignored_exit_codes = codes.collect();
        self.may_be_empty = self.ignores(ZERO_TESTS);
        let policy = self.arguments.value("--zero-tests-policy");
        let policy = policy.or_else(|| configured("zero-tests-policy"));
        let is_strict =
            policy.as_deref() == Some("strict") || module.packages().is_before(PLATFORM, 2, 3);
        self.counts_skips_as_none = is_strict && !self.may_be_empty;
        Ok(())
    }

    pub(crate) fn ignores(&self, exit_code: i32) -> bool {
        self.ignored_exit_codes.contains(&exit_code)
    }

    /// The value that the module will see.
    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        let own = self.environment.iter().rfind(|(own, _)| own == name);
        own.map(|(_, value)| value.clone()).or_else(|| env::var(name).ok())
    }

    /// Narrows [`filter`](Self::filter). A blank text changes nothing.
    pub(crate) fn add_filter(&mut self, filter: &str) {
        if !filter.trim().is_empty() {
            self.filter = Some(match &self.filter {
                Some(known) => format!("({known})&({filter})"),
                None => filter.into(),
            });
        }
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments.0).current_dir(&self.folder);
        for (name, value) in self.sdk_environment.iter().chain(&self.environment) {
            command.env(name, value);
        }
        command
    }

    /// The command as a shell takes it.
    pub(crate) fn line(&self) -> String {
        let program = self.program.to_string_lossy().into_owned();
        shell_words::join([&program].into_iter().chain(&self.arguments.0))
    }
}

/// A path that the caller gave, from the current folder.
fn absolute(path: &Path) -> PathBuf {
    testrig_files::tidy(&std::path::absolute(path).unwrap_or_else(|_| path.into()))
}
