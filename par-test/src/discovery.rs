//! Which definitions of a compiled program are tests, and which of those a request selects.
//!
//! A test is told by its name and its type together. The `keep_*` functions then narrow the list:
//! by target, by selection, and by what has changed.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use par_engine::{Definition, Program, Sources, Type, TypeError};
use testrig_files as files;
use testrig_model::text::counted;
use testrig_model::{Event, EventSink, ListedTest, Problem, ProblemKind, RunRequest};

use crate::handle::test_type;
use crate::reporting::Paths;

/// How many names a message lists.
const MAX_NAMES: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    /// Is given a `Test`, and passes if no assertion fails.
    Test,
    /// Passes by ending.
    Run,
}

impl Kind {
    /// The kind that a name asks for, and the rest of the name, which is never empty.
    pub(crate) fn of(name: &str) -> Option<(Self, &str)> {
        let (kind, rest) = match name.strip_prefix("Test") {
            Some(rest) => (Self::Test, rest),
            None => (Self::Run, name.strip_prefix("Run")?),
        };
        (!rest.is_empty()).then_some((kind, rest))
    }

    pub(crate) fn wanted_type(self) -> Type {
        match self {
            Self::Test => Type::function(test_type(), Type::unit()),
            Self::Run => Type::unit(),
        }
    }
}

pub(crate) struct Test<'a> {
    pub(crate) definition: Definition<'a>,
    pub(crate) kind: Kind,
    pub(crate) listed: ListedTest,
}

/// Every test of the package.
///
/// # Errors
///
/// Each definition that was meant as a test and cannot be run as one. They count wherever they
/// are, as compile errors do: no selection may leave a run green with a test dropped from it.
pub(crate) fn all<'a>(
    program: &'a Program,
    sources: &Sources,
    paths: &Paths,
) -> Result<Vec<Test<'a>>, Vec<Problem>> {
    let mut tests = Vec::new();
    let mut problems = Vec::new();
    for definition in program.definitions() {
        let Some((kind, rest)) = Kind::of(definition.name()) else { continue };
        match classify(definition, kind, rest) {
            Ok(Candidate::Test) => {
                let mut listed =
                    ListedTest::new([sources.name(), definition.module()], definition.name());
                listed.location = Some(paths.location(&definition.place()));
                tests.push(Test { definition, kind, listed });
            }
            Ok(Candidate::WrongType { hint }) => {
                problems.push(wrong_type(definition, kind, paths).with_hint(hint));
            }
            Ok(Candidate::NoTest) => {}
            Err(error) => {
                let name = definition.name();
                let message = format!("cannot tell whether `{name}` is a test: {error}");
                problems.push(paths.problem_at(ProblemKind::Build, message, &definition.place()));
            }
        }
    }
    if problems.is_empty() { Ok(tests) } else { Err(problems) }
}

/// What a definition that has a test's name turns out to be.
enum Candidate {
    Test,
    /// It was meant as a test, and cannot be run as one.
    WrongType {
        hint: String,
    },
    /// It plainly is something else, such as `RunLength`, `Testimony` or a table named `TestCases`.
    NoTest,
}

/// `rest` is the definition's name after `Test` or `Run`.
fn classify(definition: Definition<'_>, kind: Kind, rest: &str) -> Result<Candidate, TypeError> {
    if definition.has_type(&kind.wanted_type())? {
        return Ok(Candidate::Test);
    }
    let starts_a_word = !rest.starts_with(char::is_lowercase);
    let hint = match kind {
        Kind::Test if definition.takes(&test_type())? => {
            "a test takes only its `Test` and ends with `.done` or `!`; \
             if this is a helper, give it a name that does not start with `Test`"
                .to_owned()
        }
        Kind::Test if starts_a_word && definition.has_type(&Type::unit())? => {
            format!("give it a `[test]` to assert on, or name it `Run{rest}`")
        }
        Kind::Test if starts_a_word && definition.has_type(&Type::bool())? => {
            "assert it: `[test] test.assert(\"label\", ...).done`".to_owned()
        }
        Kind::Run if definition.has_type(&Kind::Test.wanted_type())? => {
            format!("name it `Test{rest}`")
        }
        _ => return Ok(Candidate::NoTest),
    };
    Ok(Candidate::WrongType { hint })
}

fn wrong_type(definition: Definition<'_>, kind: Kind, paths: &Paths) -> Problem {
    let wanted = match kind {
        Kind::Test => "a `Test...` definition must have the type `[Test] !`",
        Kind::Run => "a `Run...` definition must have the type `!`",
    };
    let message =
        format!("`{}` has the type `{}`, and {wanted}", definition.name(), definition.type_text());
    paths.problem_at(ProblemKind::Build, message, &definition.place())
}

/// Keeps the tests of `dir/Module`, or the one that is `dir/Module.Name`.
pub(crate) fn keep_target(
    tests: &mut Vec<Test<'_>>,
    target: &str,
    program: &Program,
) -> Result<(), Problem> {
    let (module, name) = split_target(target);
    require_module(module, program)?;
    tests.retain(|Test { definition, .. }| {
        definition.module().eq_ignore_ascii_case(module)
            && name.is_none_or(|name| name == definition.name())
    });
    Ok(())
}

/// The module of `dir/Module` or `dir/Module.Name`, and the name if there is one.
pub(crate) fn split_target(target: &str) -> (&str, Option<&str>) {
    match target.split_once('.') {
        Some((module, name)) => (module, Some(name)),
        None => (target, None),
    }
}

pub(crate) fn require_module(module: &str, program: &Program) -> Result<(), Problem> {
    let modules: BTreeSet<_> =
        program.definitions().map(|definition| definition.module()).collect();
    if modules.iter().any(|known| known.eq_ignore_ascii_case(module)) {
        return Ok(());
    }
    let message = format!("the package has no module `{module}` with definitions");
    let hint = format!(
        "a target is `dir/Module`, `dir/Module.Name` or a .par file; there are {}",
        some_of(modules)
    );
    Err(Problem::new(ProblemKind::Setup, message).with_hint(hint))
}

pub(crate) fn keep_selected(tests: &mut Vec<Test<'_>>, request: &RunRequest, base: &Path) {
    let listed: Vec<_> = tests.iter().map(|test| &test.listed).collect();
    let selection = files::places::whole_selection(request, base);
    let mut picked = files::places::pick(&selection, &listed, base).into_iter();
    // As in `par test`, a filter that could be part of a name looks at nothing else.
    let passes_filters = |name: &str| {
        let mut filters = request.selection.matching.iter().peekable();
        filters.peek().is_none()
            || filters.any(|text| text.contains(['.', ':', '/']) || name.contains(text))
    };
    tests.retain(|test| picked.next() == Some(true) && passes_filters(&test.listed.name));
}

/// Keeps the tests that a change can affect and those that are to start first, and names the rest.
pub(crate) fn keep_affected(
    tests: &mut Vec<Test<'_>>,
    request: &RunRequest,
    sources: &Sources,
    events: &mut dyn EventSink,
) {
    let Some(changed) = &request.changed else { return };
    // A file that was deleted has no real path, and keeps the one that it was given by.
    let changed: Vec<PathBuf> = changed
        .iter()
        .map(|path| files::canonical(path).unwrap_or_else(|_| path.clone()))
        .collect();
    if changed.iter().any(|path| affects_all(path, sources)) {
        return;
    }
    let known: BTreeSet<&Path> = sources.files().collect();
    let is_source = |path: &Path| known.contains(path) || path.extension() == Some("par".as_ref());
    let has_data_changed = changed.iter().any(|path| !is_source(path));
    let mut affected_modules = BTreeMap::new();
    let mut left_out = Vec::new();
    tests.retain(|test| {
        let is_affected = *affected_modules.entry(test.definition.module()).or_insert_with(|| {
            let files = test.definition.files();
            // Only a module that can reach `Os` can read a file of data.
            changed.iter().any(|path| files.contains(path.as_path()))
                || (has_data_changed && files.contains(Path::new("@basic/Os.par")))
        });
        let is_kept = is_affected || request.first.contains(&test.listed.id);
        if !is_kept {
            left_out.push(test.definition.module());
        }
        is_kept
    });
    if !left_out.is_empty() {
        let count = counted(left_out.len(), "test");
        let modules = some_of(left_out.into_iter().collect());
        events
            .emit(Event::warning(format!("left out {count} that no change affects, in {modules}")));
    }
}

/// A manifest, or a source file or folder that has gone, since nothing says what that was a part
/// of.
fn affects_all(changed: &Path, sources: &Sources) -> bool {
    sources.manifests().any(|manifest| {
        let is_in_src = changed.starts_with(manifest.with_file_name("src"));
        manifest == changed || (is_in_src && !changed.is_file())
    })
}

pub(crate) fn some_of(names: BTreeSet<&str>) -> String {
    let shown: Vec<_> = names.iter().take(MAX_NAMES).copied().collect();
    match names.len() - shown.len() {
        0 if shown.is_empty() => "none".to_owned(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
