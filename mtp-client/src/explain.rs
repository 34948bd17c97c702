//! What each project is, why, and how it would be run.

use std::fmt;

use serde::Serialize;
use testrig_model::text::one_line;

use crate::build::Built;
use crate::coverage::Collector;
use crate::module::packages::PLATFORM;
use crate::module::{Module, Platform, Start};
use crate::names::shown;
use crate::session::Context;
use crate::{route, sdk};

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
    /// What `global.json` says, which only steers `dotnet test`.
    pub global_json: Option<String>,
    /// Whether this call built it, and why.
    pub build: String,
    /// What it lacks for some feature.
    pub missing: Vec<String>,
    /// The command that runs it. Words in capitals stand for what is new at each launch.
    pub command: Option<String>,
    /// The folder that the command runs in.
    pub folder: Option<String>,
    /// The variables that its launch profile sets, by name alone.
    pub variables: Vec<String>,
}

pub(crate) fn all(built: &Built, context: Context<'_>) -> Vec<Explanation> {
    let unbuilt = built.unbuilt.iter().map(|project| Explanation {
        project: shown(project, context.base),
        why: "it did not build".into(),
        build: built.reason(project),
        ..Explanation::default()
    });
    built.modules.iter().map(|module| of(module, built, context)).chain(unbuilt).collect()
}

fn of(module: &Module, built: &Built, context: Context<'_>) -> Explanation {
    let project = module.description.project();
    let mut it = Explanation {
        project: shown(project, context.base),
        framework: module.framework().map(Into::into),
        platform: module.platform,
        why: module.why.clone(),
        build: built.reason(project),
        ..Explanation::default()
    };
    let Some(platform) = module.platform else { return it };
    it.platform_version = match platform {
        Platform::Mtp => module.packages().version(PLATFORM).map(Into::into),
        Platform::VsTest => Some(format!("of SDK {}", module.description.get("NETCoreSdkVersion")))
            .filter(|it| it != "of SDK "),
    };
    it.global_json = match sdk::named_runner(&module.root) {
        Ok(named) => {
            named.map(|(file, runner)| format!("{} names {runner}", shown(&file, context.base)))
        }
        Err(problem) => Some(problem.message),
    };
    let for_route = route::command_line_lacks(module, true).filter(|_| platform == Platform::Mtp);
    it.missing.extend(for_route.map(|lack| format!("--route cli needs {lack}")));
    it.missing.extend(
        Collector::of(module)
            .err()
            .map(|package| format!("--coverage needs the package {package}")),
    );
    it.missing.extend(crate::debug::lacks(module).map(|lack| format!("debug needs {lack}")));
    match Start::of(module, context.dotnet, context.options) {
        Ok(mut start) => {
            if start.settings.is_some() && platform == Platform::Mtp {
                start.add(["--settings", "MERGED.runsettings"]);
            }
            match module.uses_command_line(context.options) {
                true => start.add(
                    ["--results-directory", "RESULTS"]
                        .into_iter()
                        .chain(route::command_line_arguments()),
                ),
                false => start.add(route::socket_arguments(module.platform, "PORT", "PID")),
            }
            (it.command, it.folder) =
                (Some(start.line()), Some(shown(&start.folder, context.base)));
            it.variables = start.environment.into_iter().map(|(name, _)| name).collect();
            start.warnings.into_iter().for_each(|warning| context.events.warn(warning));
        }
        Err(problem) => context.events.emit(problem),
    }
    it
}

impl fmt::Display for Explanation {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let framework = self.framework.as_ref().map(|it| format!(" ({it})")).unwrap_or_default();
        writeln!(out, "{}", one_line(&format!("{}{framework}", self.project)))?;
        let platform = match self.platform {
            Some(Platform::Mtp) => PLATFORM,
            Some(Platform::VsTest) => "VSTest",
            None => "nothing: it is skipped",
        };
        let platform =
            format!("{platform} {}", self.platform_version.as_deref().unwrap_or_default());
        let variables = Some(self.variables.join(", ")).filter(|it| !it.is_empty());
        let rows = [("runs on", Some(&platform)), ("because", Some(&self.why))].into_iter();
        let rows =
            rows.chain([("global.json", self.global_json.as_ref()), ("build", Some(&self.build))]);
        let rows = rows.chain(self.missing.iter().map(|it| ("missing", Some(it))));
        rows.chain([
            ("command", self.command.as_ref()),
            ("folder", self.folder.as_ref()),
            ("variables", variables.as_ref()),
        ])
        .filter_map(|(name, value)| Some((name, value?)))
        .try_for_each(|(name, value)| writeln!(out, "  {name:<12} {}", one_line(value.trim_end())))
    }
}
