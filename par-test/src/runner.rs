//! A Par package as a [`Runner`].

use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use par_engine::{Diagnostics, Program, RunOptions, Sources};
use testrig_files as files;
use testrig_model::text::counted;
use testrig_model::{Event, EventSink, Problem, ProblemKind, RunInfo, RunRequest, Runner};

use crate::discovery::{self, Test};
use crate::execution::Execution;
use crate::reporting::Paths;
use crate::transcript::Transcript;

/// How many compile errors are reported.
const MAX_ERRORS: usize = 50;

/// What only Par's tests have. The rest is in the [`RunRequest`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Only the tests of `dir/Module`, in any letter case, or the one that is `dir/Module.Name`.
    pub target: Option<String>,
    /// Picks the schedule. With 0, the default, processes run in the order in which they can.
    pub seed: u64,
    /// How often each test runs, each time with the next seed, unless it fails.
    pub repeat: NonZeroU32,
    /// How many bytes each test may hold. By default 1 GiB.
    pub memory_limit: usize,
    /// What paths are relative to. By default the current folder if the package is in it, and
    /// otherwise the package's own.
    pub base_folder: Option<PathBuf>,
}

impl Default for Options {
    fn default() -> Self {
        let memory_limit = RunOptions::default().memory_limit;
        Self { target: None, seed: 0, repeat: NonZeroU32::MIN, memory_limit, base_folder: None }
    }
}

/// Checks, lists and runs the tests of one package or lone file. Each call reads it anew.
///
/// A test is a definition of the package itself that is named `Test...` and has the type
/// `[Test] !`, or is named `Run...` and has the type `!`.
#[derive(Debug)]
pub struct ParRunner {
    path: PathBuf,
    options: Options,
    inputs: Mutex<Vec<PathBuf>>,
}

impl ParRunner {
    /// `path` is a package, anything in one, or a lone `.par` file.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), options: Options::default(), inputs: Mutex::default() }
    }

    /// Sets the options.
    #[must_use]
    pub fn options(self, options: Options) -> Self {
        Self { options, ..self }
    }

    /// The file that shows a folder to be a Par package, if it is one.
    pub fn marker(folder: &Path) -> Option<PathBuf> {
        Some(folder.join("Par.toml")).filter(|it| it.is_file())
    }

    /// The folder of the package, or that of the lone file.
    pub fn root(&self) -> PathBuf {
        Sources::package_of(&self.path).unwrap_or_else(|| {
            let path = files::canonical(&self.path).unwrap_or_else(|_| self.path.clone());
            path.parent().filter(|_| path.is_file()).map_or_else(|| path.clone(), Path::to_owned)
        })
    }

    /// Type-checks the package and runs nothing. It gives an [`Event::Problem`] for each error, and
    /// a warning for each definition that is named like a test and is none.
    pub fn check(&self, events: &mut dyn EventSink) {
        self.with_tests(&RunRequest::default(), events, |_, _, _, _| {});
    }

    /// The folder that the paths in its events are relative to.
    pub fn base_folder(&self) -> PathBuf {
        let real = |path: &Path| files::canonical(path).ok();
        let root = self.root();
        let base = match &self.options.base_folder {
            Some(folder) => real(folder),
            None => real(Path::new(".")).filter(|it| root.starts_with(it)),
        };
        base.unwrap_or(root)
    }

    fn compile(
        &self,
        for_coverage: bool,
    ) -> Result<(Sources, Program), (ProblemKind, Diagnostics)> {
        let sources = Sources::load(&self.path).map_err(|errors| (ProblemKind::Setup, errors))?;
        let inputs = sources.manifests().flat_map(|it| [it.to_owned(), it.with_file_name("src")]);
        *self.inputs.lock().unwrap_or_else(PoisonError::into_inner) = inputs.collect();
        let compile = if for_coverage { Program::compile_for_coverage } else { Program::compile };
        let program = compile(&sources).map_err(|errors| (ProblemKind::Build, errors))?;
        Ok((sources, program))
    }

    /// Compiles the package, and calls `then` with the tests that are wanted.
    fn with_tests(
        &self,
        request: &RunRequest,
        events: &mut dyn EventSink,
        then: impl FnOnce(&Program, Vec<Test<'_>>, &Paths, &mut dyn EventSink),
    ) {
        let paths = Paths { base: self.base_folder() };
        let (sources, program) = match self.compile(request.coverage) {
            Ok(compiled) => compiled,
            Err((kind, errors)) => {
                errors
                    .iter()
                    .take(MAX_ERRORS)
                    .for_each(|it| events.emit(paths.problem(kind, it).into()));
                if errors.len() > MAX_ERRORS {
                    events.emit(
                        Problem::new(
                            kind,
                            format!("and {}", counted(errors.len() - MAX_ERRORS, "more error")),
                        )
                        .into(),
                    );
                }
                return;
            }
        };
        let mut tests = discovery::candidates(&program, &sources, &paths);
        if let Some(target) = &self.options.target
            && let Err(problem) = discovery::keep_target(&mut tests, target, &program)
        {
            return events.emit(problem.into());
        }
        discovery::keep_selected(&mut tests, request, &paths.base);
        discovery::keep_well_typed(&mut tests, events);
        discovery::keep_affected(&mut tests, request, &sources, events);
        then(&program, tests, &paths, events);
    }
}

impl Runner for ParRunner {
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        let chosen_by =
            if Sources::package_of(&self.path).is_some() { "Par.toml" } else { "the path" };
        events.emit(Event::RunStarted(RunInfo::new("par", "testrig par test", chosen_by)));
        let mut transcript = Transcript::new(request.log.as_deref(), events);
        self.with_tests(request, &mut transcript, |program, mut tests, paths, events| {
            tests.sort_by_key(|test| !request.first.contains(&test.listed.id));
            let counts =
                Execution { request, options: &self.options, paths }.run_all(&tests, events);
            for file in program.coverage(&counts) {
                events.emit(Event::FileCovered(paths.coverage(file)));
            }
        });
        transcript.finish();
    }

    fn can_select(&self) -> bool {
        true
    }

    fn can_cover(&self) -> bool {
        true
    }

    fn can_follow_changes(&self) -> bool {
        true
    }

    fn list(&self, request: &RunRequest, events: &mut dyn EventSink) {
        self.with_tests(request, events, |_, tests, _, events| {
            tests
                .into_iter()
                .for_each(|test| events.emit(Event::TestListed(Box::new(test.listed))));
        });
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
