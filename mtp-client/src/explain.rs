//! What each project is, why, and how it would be run.
//!
//! It asks the same code that a run does, and starts no module.

use std::fmt;

use serde::Serialize;
use testrig_files::shown;
use testrig_model::text::one_line;

use crate::build::Built;
use crate::context::Context;
use crate::coverage::Collector;
use crate::module::packages::PLATFORM;
use crate::module::{Module, Platform, StartInfo};
use crate::protocol::Purpose;
use crate::{Terms, debug, route, sdk};

/// One project, as built for one framework. It displays as `testrig dotnet explain` prints it.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Explanation {
    /// The project file, or the module if there is none.
    pub project: String,
    /// The target framework.
    pub framework: Option<String>,
    /// What runs its tests. `None` if it is skipped.
    pub platform: Option<Platform>,
    /// Why.
    pub why: String,
    /// The version of Microsoft.Testing.Platform, or of the SDK that brings VSTest.
    pub platform_version: Option<String>,
    /// The runner that `global.json` names, which decides for a project that can run on both.
    pub global_json: Option<String>,
    /// Whether this call built it, and why.
    pub build: String,
    /// The expression by which the project or its run settings keep tests out.
    pub filter: Option<String>,
    /// What it lacks for some feature.
    pub missing: Vec<String>,
    /// The command that runs it. Words in capitals stand for what is new at each launch.
    pub command: Option<String>,
    /// The folder that the command runs in.
    pub folder: Option<String>,
    /// The variables that its launch profile and the options set, by name alone.
    pub variables: Vec<String>,
}

pub(crate) fn all(built: &Built, context: Context<'_>) -> Vec<Explanation> {
    let unbuilt = built.unbuilt.iter().map(|project| Explanation {
        project: shown(project, context.base),
        why: "it did not build".into(),
        build: built.reason(project).into(),
        ..Explanation::default()
    });
    built.modules.iter().map(|module| of(module, built, context)).chain(unbuilt).collect()
}

fn of(module: &Module, built: &Built, context: Context<'_>) -> Explanation {
    let base = context.base;
    let project = module.description.project();
    let mut explanation = Explanation {
        project: shown(project, base),
        framework: module.framework().map(Into::into),
        platform: module.platform,
        why: module.why.clone(),
        build: built.reason(project).into(),
        ..Explanation::default()
    };
    let Some(platform) = module.platform else { return explanation };
    explanation.platform_version = match (platform, module.description.get("NETCoreSdkVersion")) {
        (Platform::Mtp, _) => module.packages().version(PLATFORM).map(Into::into),
        (Platform::VsTest, "") => None,
        (Platform::VsTest, version) => Some(format!("of SDK {version}")),
    };
    explanation.global_json = match sdk::named_runner(&module.root) {
        Ok(named) => named.map(|(file, runner)| format!("{} names {runner}", shown(&file, base))),
        Err(problem) => Some(problem.message),
    };
    explanation.missing = missing(module, &context.options.terms);

    let mut start = match StartInfo::of(module, context) {
        Ok(start) => start,
        Err(problem) => {
            context.events.emit(problem);
            return explanation;
        }
    };
    // What a launch would add, with words in capitals for its files and numbers.
    if start.settings.is_some() && platform == Platform::Mtp {
        start.arguments.add(["--settings", "MERGED.runsettings"]);
    }
    if module.uses_command_line(context.options) {
        start.arguments.take("--results-directory");
        start.arguments.add(["--results-directory", "RESULTS"]);
        start.arguments.add(route::COMMAND_LINE_ARGUMENTS);
    } else {
        start.arguments.add(route::socket_arguments(module.platform, "PORT", "PID"));
    }
    explanation.command = Some(start.line());
    let folder = shown(&start.folder, base);
    explanation.folder = Some(if folder.is_empty() { ".".into() } else { folder });
    explanation.filter = start.filter;
    explanation.variables = start.environment.into_iter().map(|(name, _)| name).collect();
    for warning in start.warnings {
        context.events.warn(warning);
    }
    explanation
}

/// What the module lacks for each feature that needs something of it.
fn missing(module: &Module, terms: &Terms) -> Vec<String> {
    let mut missing = Vec::new();
    if module.platform == Some(Platform::Mtp)
        && let Some(lack) = route::command_line_lacks(module, Purpose::Run)
    {
        missing.push(format!("{} needs {lack}", terms.command_line_route));
    }
    if let Err(package) = Collector::of(module) {
        missing.push(format!("{} needs the package {package}", terms.coverage));
    }
    if let Some(lack) = debug::lacks(module) {
        missing.push(format!("{} needs {lack}", terms.debug));
    }
    missing
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let framework =
            self.framework.as_ref().map(|name| format!(" ({name})")).unwrap_or_default();
        writeln!(out, "{}", one_line(&format!("{}{framework}", self.project)))?;
        let mut row = |name: &str, value: Option<&str>| match value.map(str::trim_end) {
            None | Some("") => Ok(()),
            Some(value) => writeln!(out, "  {name:<12} {}", one_line(value)),
        };
        let platform = match self.platform {
            Some(Platform::Mtp) => PLATFORM,
            Some(Platform::VsTest) => "VSTest",
            None => "nothing: it is skipped",
        };
        let version = self.platform_version.as_deref().unwrap_or_default();
        row("runs on", Some(&format!("{platform} {version}")))?;
        row("because", Some(&self.why))?;
        row("global.json", self.global_json.as_deref())?;
        row("build", Some(&self.build))?;
        row("filter", self.filter.as_deref())?;
        for lack in &self.missing {
            row("missing", Some(lack))?;
        }
        row("command", self.command.as_deref())?;
        row("folder", self.folder.as_deref())?;
        row("variables", Some(&self.variables.join(", ")))
    }
}
