//! Calls MSBuild, which restores, builds and describes any number of a root's projects at once.
//!
//! It takes projects and gives an [`Attempt`]. `describe.targets` is imported into every project, and
//! writes a description to a scratch folder as each is built. So one call both builds and tells.
//!
//! MSBuild's server stays warm between calls. The first call goes through `dotnet msbuild`, which
//! chooses the SDK. Later ones start that SDK's `MSBuild.dll` directly, which halves their time.

use std::env;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use testrig_files::shown;
use testrig_model::{Problem, ProblemKind};
use testrig_process::{Capture, Job, Lines, Scratch};

use super::errors::Errors;
use super::inbox::Inbox;
use super::{Builder, graph};
use crate::cache::digest;
use crate::description::Description;
use crate::documents::cannot;
use crate::sdk::INSTALL_HINT;

const TARGETS: &str = include_str!("describe.targets");
/// The SDK imports the files in this list last. As a variable, it still takes a project's own.
const IMPORT_LIST: &str = "AfterMicrosoftNETSdkTargets";
/// The one file that the outer build of a project with several frameworks imports likewise.
const OUTER_IMPORT: &str = "CustomAfterMicrosoftCommonCrossTargetingTargets";
/// Each of the common CI services sets one of these.
const CI_VARIABLES: [&str; 4] = ["CI", "TF_BUILD", "JENKINS_URL", "TEAMCITY_VERSION"];
/// Only the server's own node is sure to be warm. Starting a second takes as long as this many
/// small builds.
const MAX_BUILDS_ON_ONE_NODE: usize = 8;

/// What came of asking for some projects.
#[derive(Default)]
pub(super) struct Attempt {
    /// One for each project and framework that built, those that were only referred to as well.
    pub(super) descriptions: Vec<Arc<Description>>,
    pub(super) errors: Errors,
    /// A failure that no error accounts for.
    problem: Option<Problem>,
    pub(super) has_failed: bool,
}

impl Attempt {
    pub(super) fn problems(&self, base: &Path) -> impl Iterator<Item = Problem> {
        self.errors.problems(base).chain(self.problem.clone())
    }

    /// Whether it succeeded, or each failure names its project.
    pub(super) fn is_accounted_for(&self) -> bool {
        !self.has_failed || (self.problem.is_none() && self.errors.all_name_a_project())
    }

    /// Whether a project that cannot be restored or loaded kept MSBuild from building any.
    fn is_blocked(&self) -> bool {
        self.descriptions.is_empty() && !self.errors.are_all_from_compilers()
    }
}

/// The SDK that `dotnet` chose.
#[derive(Serialize, Deserialize)]
struct Sdk {
    host: PathBuf,
    folder: PathBuf,
}

impl Sdk {
    fn of(built: &Description) -> Option<Self> {
        Some(Self {
            host: built.path("DOTNET_HOST_PATH")?,
            folder: built.path("MSBuildToolsPath")?,
        })
    }

    fn any_installed(dotnet: &Path) -> Option<Self> {
        let host = testrig_files::canonical(dotnet).ok()?;
        let entries = host.with_file_name("sdk").read_dir().ok()?.flatten();
        let folders = entries.map(|entry| entry.path()).filter(|sdk| sdk.join("Roslyn").exists());
        Some(Self { folder: folders.max()?, host })
    }

    /// Starts MSBuild with what `dotnet msbuild` would give it.
    fn msbuild(&self) -> Command {
        let mut command = Command::new(&self.host);
        command.arg("exec").arg(self.folder.join("MSBuild.dll"));
        command.env("DOTNET_HOST_PATH", &self.host);
        let defaults = [
            ("MSBuildExtensionsPath", self.folder.join("")),
            ("MSBuildSDKsPath", self.folder.join("Sdks")),
            ("MSBUILDFAILONDRIVEENUMERATINGWILDCARD", "1".into()),
        ];
        for (name, value) in defaults {
            if env::var_os(name).is_none() {
                command.env(name, value);
            }
        }
        command
    }
}

#[derive(Clone, Copy)]
pub(super) struct MsBuild<'a> {
    pub(super) builder: &'a Builder<'a>,
    /// Names the SDK in the cache.
    pub(super) sdk_key: &'a str,
    /// Keeps this build from MSBuild's server.
    pub(super) avoids_server: bool,
    /// How many projects and frameworks are to be built, if that is known.
    pub(super) builds: Option<usize>,
    pub(super) on_described: &'a (dyn Fn(&Arc<Description>) + Sync),
}

impl MsBuild<'_> {
    /// Whether no process may outlive the build.
    fn leaves_no_server(&self) -> bool {
        let is_set = |name: &&str| {
            env::var(name).is_ok_and(|value| !["", "0", "false"].contains(&&*value.to_lowercase()))
        };
        self.builder.options.no_build_server || CI_VARIABLES.iter().any(is_set)
    }

    fn may_use_server(&self) -> bool {
        !self.avoids_server && !self.leaves_no_server()
    }

    /// Builds the projects.
    pub(super) async fn build(&self, projects: &[PathBuf], restores: bool) -> Attempt {
        let attempt = self.build_what_loads(projects, restores).await;
        // On a busy machine the server's client can lose the result, and exit with 1 and no error
        // after a build that succeeded (dotnet/msbuild#14172). A build without the server decides.
        // An error that was printed must stand: with `-warnaserror` a second build would not repeat it.
        let has_failed_silently = attempt.problem.is_some() && attempt.errors.is_empty();
        if has_failed_silently && self.may_use_server() {
            tracing::debug!("MSBuild failed without an error, so it runs again without its server");
            // Errors may have been lost too, and only compiling again prints them.
            for built in &attempt.descriptions {
                graph::remove(built.path("IntermediateAssembly").as_slice());
            }
            let serverless = Self { avoids_server: true, ..*self };
            return serverless.build_what_loads(projects, restores).await;
        }
        attempt
    }

    /// A project that cannot be restored or loaded stops MSBuild from building any, so the others
    /// are then tried without it.
    async fn build_what_loads(&self, projects: &[PathBuf], restores: bool) -> Attempt {
        let mut attempt = Attempt::default();
        self.call(projects, restores, &mut attempt).await;
        if !attempt.is_blocked() {
            return attempt;
        }
        let mut rest = projects.to_vec();
        rest.retain(|project| !attempt.errors.names(project));
        if rest.is_empty() || rest.len() == projects.len() {
            return attempt;
        }
        self.call(&rest, restores, &mut attempt).await;
        // Some of the rest refer to the broken one, so each is built alone.
        if rest.len() > 1 && attempt.is_blocked() {
            for project in rest.chunks(1) {
                self.call(project, restores, &mut attempt).await;
            }
        }
        attempt
    }

    async fn call(&self, projects: &[PathBuf], restores: bool, attempt: &mut Attempt) {
        if self.builder.cancel.reason().is_some() {
            attempt.has_failed = true;
        } else if let Err(problem) = self.try_call(projects, restores, attempt).await {
            attempt.problem = Some(problem);
            attempt.has_failed = true;
        }
    }

    async fn try_call(
        &self,
        projects: &[PathBuf],
        restores: bool,
        attempt: &mut Attempt,
    ) -> Result<(), Problem> {
        let Builder { root, base, options, cache, cancel, events, .. } = *self.builder;
        let unwritable = |error| cannot("write to a temporary folder", &error);
        let scratch = Scratch::new().map_err(unwritable)?;
        let scratch = scratch.path();
        let sdk = cache.load::<Sdk>("sdk", self.sdk_key).filter(|sdk| sdk.folder.is_dir());
        let command =
            self.command(sdk.as_ref(), projects, restores, scratch).map_err(unwritable)?;
        tracing::debug!(program = ?command.get_program(), arguments = ?command.get_args(), "MSBuild");
        let name = shown(&root.file, base);
        let verb = if options.no_build { "Reading" } else { "Building" };
        events.progress(&format!("{verb} {name}"));

        let mut lines = Lines::default();
        let mut output = Capture::default();
        let mut inbox = Inbox::new(scratch);
        let mut on_line = |line: &str| {
            attempt.errors.read_line(line, root.folder());
            events.output(line);
            output.push(line);
            if let Some((name, _)) = line.split_once(" -> ") {
                events.progress(&format!("Built {}", name.trim()));
            }
        };
        // On SIGINT the client tells the server to stop building.
        let running = Job::new(command).cancel(cancel).stop_by_interrupt().run(|bytes| {
            events.log(bytes);
            lines.push(bytes, &mut on_line);
            // A file that is still being written is read at the next look.
            let _ = inbox.read(&mut attempt.descriptions, self.on_described);
        });
        let finished = running.await.map_err(|error| cannot("start MSBuild", &error))?;
        lines.finish(on_line);
        let last_look = inbox.read(&mut attempt.descriptions, self.on_described);

        let chosen = attempt.descriptions.first().and_then(|built| Sdk::of(built));
        if let (None, Some(chosen)) = (&sdk, &chosen) {
            cache.save("sdk", self.sdk_key, chosen);
        }
        if self.leaves_no_server() {
            self.stop_compiler_server(sdk.or(chosen), scratch).await;
        }
        attempt.has_failed |= finished.code != 0 || cancel.reason().is_some();
        if finished.code == 0 {
            // A target may print what looks like an error, and go on.
            if !attempt.has_failed {
                attempt.errors = Errors::default();
            }
            // A project without a description would be passed over, as one that has no tests is.
            return last_look
                .map_err(|error| cannot("read MSBuild's description of a project", &error));
        }
        if !attempt.errors.is_empty() || cancel.reason().is_some() {
            return Ok(());
        }
        Err(unexplained_failure(&name, finished.code, &output.last_lines(40)))
    }

    fn command(
        &self,
        sdk: Option<&Sdk>,
        projects: &[PathBuf],
        restores: bool,
        scratch: &Path,
    ) -> io::Result<Command> {
        let Builder { root, dotnet, options, .. } = *self.builder;
        let mut command = match sdk {
            Some(sdk) => sdk.msbuild(),
            None => {
                let mut command = Command::new(dotnet);
                command.arg("msbuild");
                command
            }
        };
        command.current_dir(root.folder());
        self.name_projects(&mut command, projects, scratch)?;
        let is_small = self.builds.is_some_and(|count| count <= MAX_BUILDS_ON_ONE_NODE);
        command.arg(if is_small { "-maxCpuCount:1" } else { "-maxCpuCount" });
        // `Errors` reads the plain logger's lines, each whole and once.
        command.args(["-nologo", "-verbosity:minimal"]);
        command.arg("-consoleLoggerParameters:NoSummary;ForceNoAlign");
        command.env("MSBUILDTERMINALLOGGER", "off");
        command.arg(if options.no_build { "-target:TestrigDescribe" } else { "-target:Build" });
        if restores && !options.no_build && !options.no_restore {
            command.arg("-restore");
        }
        if let Some(name) = &options.configuration {
            command.arg(format!("-property:Configuration={name}"));
        }
        for property in &options.properties {
            command.arg(format!("-property:{property}"));
        }
        self.choose_servers(&mut command, scratch);
        self.import_targets(&mut command, scratch)?;
        Ok(command)
    }

    /// Names the root or, for a part of a solution, a solution filter that keeps that part.
    fn name_projects(
        &self,
        command: &mut Command,
        projects: &[PathBuf],
        scratch: &Path,
    ) -> io::Result<()> {
        let root = self.builder.root;
        match &root.solution {
            Some(solution) if solution.projects != projects => {
                let filter = scratch.join("projects.slnf");
                fs::write(&filter, solution.filter(projects))?;
                // MSBuild would look for this file above the filter, and not above the solution.
                command.arg(filter).arg("-noAutoResponse");
                if let Some(file) = root.nearest("Directory.Build.rsp") {
                    command.arg(format!("@{}", file.display()));
                }
            }
            _ => {
                command.arg(&root.file);
            }
        }
        Ok(())
    }

    fn choose_servers(&self, command: &mut Command, scratch: &Path) {
        if !self.may_use_server() {
            command.arg("-nodeReuse:false");
        } else if env::var_os("MSBUILDUSESERVER").is_none() {
            command.env("MSBUILDUSESERVER", "1").env("DOTNET_CLI_USE_MSBUILD_SERVER", "1");
        }
        if self.leaves_no_server() {
            // Without any compiler server each project takes seconds longer, so this build has
            // one of its own, which is stopped afterwards.
            command.env("SharedCompilationId", compiler_pipe(scratch));
            command.env("UseRazorBuildServer", "false");
        }
    }

    /// Has every project import `describe.targets`, and write its description to `scratch`.
    fn import_targets(&self, command: &mut Command, scratch: &Path) -> io::Result<()> {
        let targets = scratch.join("describe.targets");
        let mut file = File::create(&targets)?;
        file.write_all(TARGETS.as_bytes())?;
        // An import that is newer than the outputs would make every project compile again.
        file.set_modified(UNIX_EPOCH + Duration::from_secs(1_000_000_000))?;
        let own = env::var(IMPORT_LIST).map(|list| list + ";").unwrap_or_default();
        command.env(IMPORT_LIST, format!("{own}{}", targets.display()));
        command.env(OUTER_IMPORT, env::var_os(OUTER_IMPORT).unwrap_or(targets.into()));
        command.env("TestrigDescriptions", scratch);
        let framework = self.builder.options.framework.as_deref();
        command.env("TestrigFramework", framework.unwrap_or_default());
        Ok(())
    }

    async fn stop_compiler_server(&self, sdk: Option<Sdk>, scratch: &Path) {
        // If no project was built, any SDK's client will do.
        let Some(Sdk { host, folder }) = sdk.or_else(|| Sdk::any_installed(self.builder.dotnet))
        else {
            return;
        };
        let mut command = Command::new(host);
        command.arg("exec").arg(folder.join("Roslyn/bincore/VBCSCompiler.dll"));
        command.arg(format!("-pipename:{}", compiler_pipe(scratch))).arg("-shutdown");
        if let Err(error) =
            Job::new(command).timeout(Some(Duration::from_secs(30))).run(|_| ()).await
        {
            self.builder.events.warn(format!("cannot stop the compiler's server: {error}"));
        }
    }
}

/// The problem of a build that failed without printing an error.
fn unexplained_failure(name: &str, code: i32, output: &str) -> Problem {
    let problem = if output.contains("SDK") {
        Problem::new(ProblemKind::Setup, format!("no .NET SDK here can build {name}"))
            .with_hint(format!("{INSTALL_HINT}; a global.json may ask for a certain version"))
    } else {
        Problem::new(ProblemKind::Build, format!("MSBuild exited with code {code} for {name}"))
    };
    problem.with_detail(output)
}

/// A name for a compiler server that no other build shares.
fn compiler_pipe(scratch: &Path) -> String {
    format!("testrig-{}", &digest(scratch.as_os_str().as_encoded_bytes())[..16])
}
