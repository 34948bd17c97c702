//! The command that starts a module.

use std::path::{Path, PathBuf};
use std::process::Command;

use testrig_files as files;
use testrig_model::{Problem, ProblemKind};

use super::profile::Profile;
use super::{Module, Platform, settings};
use crate::Options;
use crate::documents::Element;
use crate::solution::{folder_of, has_extension, resolve};

/// All that a launch needs, before its route adds to it.
#[derive(Clone, Debug)]
pub(crate) struct Start {
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<String>,
    pub(crate) folder: PathBuf,
    pub(crate) environment: Vec<(String, String)>,
    pub(crate) settings: Option<Element>,
    pub(crate) warnings: Vec<String>,
}

impl Start {
    pub(crate) fn of(module: &Module, dotnet: &Path, options: &Options) -> Result<Self, Problem> {
        if !module.path().is_file() {
            let message = format!("{} has not been built", module.path().display());
            return Err(Problem::new(ProblemKind::Setup, message)
                .with_hint("build it, or leave out --no-build"));
        }
        let project = &module.description;
        let mut start = Self {
            program: dotnet.into(),
            arguments: Vec::new(),
            folder: project
                .path("RunWorkingDirectory")
                .unwrap_or_else(|| folder_of(module.path()).into()),
            environment: Vec::new(),
            settings: None,
            warnings: Vec::new(),
        };
        let named =
            options.settings.as_deref().map(absolute).or(project.path("RunSettingsFilePath"));
        let profile = Profile::of(project, options.launch_profile.as_deref())?;
        start.environment.extend(profile.environment_variables);
        match module.platform {
            Some(Platform::VsTest) => start.vstest(module, named.as_deref(), options)?,
            _ => start.platform(module, named, profile.command_line_args, options)?,
        }
        Ok(start)
    }

    fn vstest(
        &mut self,
        module: &Module,
        named: Option<&Path>,
        options: &Options,
    ) -> Result<(), Problem> {
        let console = module
            .description
            .path("MSBuildExtensionsPath")
            .map(|it| it.join("vstest.console.dll"));
        self.arguments = match console.filter(|it| it.is_file()) {
            Some(console) => vec!["exec".into(), console.to_string_lossy().into()],
            None => vec!["vstest".into()],
        };
        let mut settings = settings::merged(named)?;
        let mut unknown = options.arguments.iter().filter(|it| !settings::apply(&mut settings, it));
        if let Some(first) = unknown.next().inspect(|_| unknown.for_each(drop)) {
            self.warnings.push(format!(
                "VSTest takes only run settings such as NUnit.Workers=1 after --, not {first}"
            ));
        }
        self.settings = Some(settings);
        Ok(())
    }

    fn platform(
        &mut self,
        module: &Module,
        named: Option<PathBuf>,
        of_profile: Option<String>,
        options: &Options,
    ) -> Result<(), Problem> {
        let (project, path) = (&module.description, module.path());
        let command = Path::new(project.get("RunCommand"));
        let is_launcher = command.parent() == path.parent() && !project.is_true("SelfContained");
        self.arguments = split(project.get("RunArguments"));
        if has_extension(path, &["exe"]) && command.as_os_str().is_empty() {
            self.program = path.into();
        } else if command.as_os_str().is_empty() || (is_launcher && command != path) {
            // Unlike the module's launcher, `dotnet` always finds its runtime.
            self.arguments.splice(..0, ["exec".into(), path.to_string_lossy().into()]);
        } else if command.file_stem().is_none_or(|it| it != "dotnet") {
            self.program = command.into();
        }
        // Before version 9 the SDK does not add these.
        let own = project.get("TestingPlatformCommandLineArguments").trim();
        if !project.get("RunArguments").contains(own) {
            self.arguments.extend(split(own));
        }
        self.arguments.extend(split(&of_profile.unwrap_or_default()));
        let in_project =
            self.take("--settings").and_then(|it| Some(resolve(project.folder(), it.first()?)));
        self.arguments.extend_from_slice(&options.arguments);
        let given = self.take("--settings").and_then(|it| Some(absolute(it.first()?.as_ref())));

        let (packages, file) = (module.packages(), given.or(named).or(in_project));
        // MSTest 4 gives source lines unasked, and starts sooner without settings.
        let needs_none =
            packages.has("MSTest.TestAdapter") && !packages.is_before("MSTest.TestAdapter", 4, 0);
        match file {
            Some(file) if !packages.is_bridged() => self.warnings.push(format!(
                "{} takes no run settings, so {} does not apply",
                project.get("AssemblyName"),
                file.display()
            )),
            None if needs_none || !packages.is_bridged() => {}
            file => self.settings = Some(settings::merged(file.as_deref())?),
        }
        Ok(())
    }

    /// Removes an option, which the platform would refuse to get twice, and returns its values.
    pub(crate) fn take(&mut self, option: &str) -> Option<Vec<String>> {
        let at = self.arguments.iter().position(|it| name_of(it) == option)?;
        let joined = self.arguments.remove(at).get(option.len() + 1..).map(str::to_owned);
        let count = self.arguments[at..].iter().take_while(|it| !it.starts_with('-')).count();
        Some(joined.into_iter().chain(self.arguments.drain(at..at + count)).collect())
    }

    pub(crate) fn add<S: Into<String>>(&mut self, arguments: impl IntoIterator<Item = S>) {
        self.arguments.extend(arguments.into_iter().map(Into::into));
    }

    pub(crate) fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).current_dir(&self.folder);
        command.envs(self.environment.iter().map(|(name, value)| (name, value)));
        command
    }

    /// The command as a shell takes it.
    pub(crate) fn line(&self) -> String {
        let program = self.program.to_string_lossy();
        shell_words::join([&*program].into_iter().chain(self.arguments.iter().map(String::as_str)))
    }
}

fn absolute(path: &Path) -> PathBuf {
    files::tidy(&std::path::absolute(path).unwrap_or_else(|_| path.into()))
}

fn name_of(argument: &str) -> &str {
    argument.split(['=', ':']).next().unwrap_or_default()
}

/// Splits arguments as .NET does on every system: only `"` quotes, and `\` escapes only that.
fn split(line: &str) -> Vec<String> {
    let (mut words, mut word, mut is_quoted, mut slashes) = (Vec::new(), None::<String>, false, 0);
    for c in line.chars() {
        match c {
            '"' => {
                let word = word.get_or_insert_default();
                word.truncate(word.len() - usize::div_ceil(slashes, 2));
                word.extend((slashes % 2 == 1).then_some('"'));
                is_quoted ^= slashes % 2 == 0;
            }
            c if c.is_whitespace() && !is_quoted => words.extend(word.take()),
            c => word.get_or_insert_default().push(c),
        }
        slashes = if c == '\\' { slashes + 1 } else { 0 };
    }
    words.extend(word);
    words
}

#[cfg(test)]
mod tests {
    #[test]
    fn backslashes_in_paths_survive() {
        let words = super::split(r#" exec "C:\a b\\" x\y \"q\" "" it's"#);
        assert_eq!(words, ["exec", r"C:\a b\", r"x\y", "\"q\"", "", "it's"]);
    }
}
