//! A Par package as a [`Runner`]. Each call loads and compiles the package, finds its tests,
//! narrows them to the request, and then lists or runs them. Whatever goes wrong is an event.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use par_engine::{Diagnostics, Program, Sources, Streams};
use testrig_files as files;
use testrig_model::text::counted;
use testrig_model::{Event, EventSink, Problem, ProblemKind, RunInfo, RunRequest, Runner};

use crate::discovery::{self, Test};
use crate::execution::Execution;
use crate::options::Options;
use crate::reporting::Paths;
use crate::standalone;
use crate::transcript::Transcript;

/// How many compile errors are reported.
const MAX_ERRORS: usize = 50;

/// Checks, lists and runs the tests of one package or lone file. Each call reads it anew.
///
/// A test is a definition of the package itself that is named `Test...` and has the type
/// `[Test] !`, or is named `Run...` and has the type `!`. One that was meant as a test and has
/// another type is an error.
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
        Some(folder.join("Par.toml")).filter(|manifest| manifest.is_file())
    }

    /// The folder of the package, or that of the lone file.
    pub fn root(&self) -> PathBuf {
        if let Some(package) = Sources::package_of(&self.path) {
            return package;
        }
        // A path that does not exist is reported when it is loaded.
        let path = files::canonical(&self.path).unwrap_or_else(|_| self.path.clone());
        match path.parent() {
            Some(folder) if path.is_file() => folder.to_owned(),
            _ => path,
        }
    }

    /// Type-checks the package and runs nothing. It gives an [`Event::Problem`] for each error, and
    /// a warning for each `todo`.
    pub fn check(&self, events: &mut dyn EventSink) {
        self.with_tests(&RunRequest::default(), events, |_, _, _, _| {});
    }

    /// Runs one definition of the type `!` as a program, with these streams as its console. It is
    /// the one that [`Options::target`] names, `Main` if that is only a module, and `Main.Main` if
    /// there is no target. If the runner was given a `.par` file, the target is a name in that.
    ///
    /// # Errors
    ///
    /// Why it could not start; or, as a [`ProblemKind::RunFailed`], why it did not reach its end.
    pub fn run_program(&self, streams: Streams) -> Result<(), Vec<Problem>> {
        let paths = Paths { base: self.base_folder() };
        let (_, program) = self.compile(false, &paths)?;
        let file = files::canonical(&self.path)
            .ok()
            .filter(|path| path.extension() == Some("par".as_ref()));
        let target = self.options.target.as_deref();
        let main = standalone::find(&program, target, file.as_deref(), &paths)
            .map_err(|problem| vec![problem])?;
        let mut options = self.options.of_one_run();
        options.streams = Some(streams);
        standalone::run(main, &options, &paths).map_err(|problem| vec![problem])
    }

    /// The folder that the paths in its events are relative to.
    pub fn base_folder(&self) -> PathBuf {
        let root = self.root();
        let wanted = self.options.base_folder.as_deref();
        match files::canonical(wanted.unwrap_or(Path::new("."))) {
            Ok(folder) if wanted.is_some() || root.starts_with(&folder) => folder,
            _ => root,
        }
    }

    fn compile(
        &self,
        for_coverage: bool,
        paths: &Paths,
    ) -> Result<(Sources, Program), Vec<Problem>> {
        let sources = Sources::load(&self.path)
            .map_err(|errors| problems(ProblemKind::Setup, &errors, paths))?;
        let inputs = sources
            .manifests()
            .flat_map(|manifest| [manifest.to_owned(), manifest.with_file_name("src")]);
        *self.inputs.lock().unwrap_or_else(PoisonError::into_inner) = inputs.collect();
        let compile = if for_coverage { Program::compile_for_coverage } else { Program::compile };
        let program =
            compile(&sources).map_err(|errors| problems(ProblemKind::Build, &errors, paths))?;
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
        let (sources, program) = match self.compile(request.coverage, &paths) {
            Ok(compiled) => compiled,
            Err(problems) => return emit_all(problems, events),
        };
        for place in program.todos() {
            events.emit(Event::warning(format!("{}: a `todo` is left", paths.location(&place))));
        }
        let mut tests = match discovery::all(&program, &sources, &paths) {
            Ok(tests) => tests,
            Err(problems) => return emit_all(problems, events),
        };
        if let Some(target) = &self.options.target
            && let Err(problem) = discovery::keep_target(&mut tests, target, &program)
        {
            return events.emit(problem.into());
        }
        discovery::keep_selected(&mut tests, request, &paths.base);
        discovery::keep_affected(&mut tests, request, &sources, events);
        then(&program, tests, &paths, events);
    }
}

fn problems(kind: ProblemKind, errors: &Diagnostics, paths: &Paths) -> Vec<Problem> {
    let mut problems: Vec<_> =
        errors.iter().take(MAX_ERRORS).map(|error| paths.problem(kind, error)).collect();
    if errors.len() > MAX_ERRORS {
        let rest = counted(errors.len() - MAX_ERRORS, "more error");
        problems.push(Problem::new(kind, format!("and {rest}")));
    }
    problems
}

fn emit_all(problems: Vec<Problem>, events: &mut dyn EventSink) {
    for problem in problems {
        events.emit(problem.into());
    }
}

impl Runner for ParRunner {
    fn run(&self, request: &RunRequest, events: &mut dyn EventSink) {
        let chosen_by =
            if Sources::package_of(&self.path).is_some() { "Par.toml" } else { "the path" };
        events.emit(Event::RunStarted(RunInfo::new("par", "testrig par test", chosen_by)));
        let mut transcript = Transcript::new(request.log.as_deref(), events);
        self.with_tests(request, &mut transcript, |program, mut tests, paths, events| {
            // The sort is stable, so those that are to start first keep their order, as do the
            // rest.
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
            for test in tests {
                events.emit(Event::TestListed(Box::new(test.listed)));
            }
        });
    }

    fn inputs(&self) -> Vec<PathBuf> {
        self.inputs.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
