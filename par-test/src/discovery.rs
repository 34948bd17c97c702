//! Which definitions are tests, and which of those are wanted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use par_engine::{Definition, Program, Sources, Type};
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
    fn of(name: &str) -> Option<Self> {
        let starts_with =
            |prefix| name.strip_prefix(prefix).is_some_and(|rest: &str| !rest.is_empty());
        [("Test", Self::Test), ("Run", Self::Run)]
            .into_iter()
            .find(|it| starts_with(it.0))
            .map(|it| it.1)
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

/// Every definition that is named like a test.
pub(crate) fn candidates<'a>(
    program: &'a Program,
    sources: &Sources,
    paths: &Paths,
) -> Vec<Test<'a>> {
    let test = |definition: Definition<'a>| {
        let kind = Kind::of(definition.name())?;
        let mut listed = ListedTest::new([sources.name(), definition.module()], definition.name());
        listed.location = Some(paths.location(&definition.place()));
        Some(Test { definition, kind, listed })
    };
    program.definitions().filter_map(test).collect()
}

/// Keeps the tests of `dir/Module`, or the one that is `dir/Module.Name`.
pub(crate) fn keep_target(
    tests: &mut Vec<Test<'_>>,
    target: &str,
    program: &Program,
) -> Result<(), Problem> {
    let (module, name) =
        target.split_once('.').map_or((target, None), |(module, name)| (module, Some(name)));
    let modules: BTreeSet<_> = program.definitions().map(|it| it.module()).collect();
    if !modules.iter().any(|it| it.eq_ignore_ascii_case(module)) {
        let message = format!("the package has no module `{module}` with definitions");
        let hint = format!(
            "a target is `dir/Module`, `dir/Module.Name` or a .par file; there are {}",
            some_of(modules)
        );
        return Err(Problem::new(ProblemKind::Setup, message).with_hint(hint));
    }
    tests.retain(|test| {
        test.definition.module().eq_ignore_ascii_case(module)
            && name.is_none_or(|it| it == test.definition.name())
    });
    Ok(())
}

pub(crate) fn keep_selected(tests: &mut Vec<Test<'_>>, request: &RunRequest, base: &Path) {
    let listed: Vec<_> = tests.iter().map(|test| &test.listed).collect();
    let selection = files::places::whole_selection(request, base);
    let mut picked = files::places::pick(&selection, &listed, base).into_iter();
    // As in `par test`, a filter that could be part of a name looks at nothing else.
    let passes_filters = |name: &str| {
        let mut filters = request.selection.filters().peekable();
        filters.peek().is_none()
            || filters.any(|text| text.contains(['.', ':', '/']) || name.contains(text))
    };
    tests.retain(|test| picked.next() == Some(true) && passes_filters(&test.listed.name));
}

/// Warns of each definition that is left out.
pub(crate) fn keep_well_typed(tests: &mut Vec<Test<'_>>, events: &mut dyn EventSink) {
    tests.retain(|Test { definition, kind, listed }| {
        let is_test = definition.has_type(&kind.wanted_type()) == Ok(true);
        if !is_test {
            let (prefix, wanted) = if *kind == Kind::Test { ("Test", "[Test] !") } else { ("Run", "!") };
            let place = listed.location.as_ref().map(ToString::to_string).unwrap_or_default();
            events.emit(Event::warning(format!(
                "{place}: `{}` is not run: its type is `{}`, and a `{prefix}...` definition must have the type `{wanted}`",
                definition.name(),
                definition.type_text(),
            )));
        }
        is_test
    });
}

/// Keeps the tests that a change can affect and those that are to start first, and names the rest.
pub(crate) fn keep_affected(
    tests: &mut Vec<Test<'_>>,
    request: &RunRequest,
    sources: &Sources,
    events: &mut dyn EventSink,
) {
    let Some(changed) = &request.changed else { return };
    let changed: Vec<PathBuf> =
        changed.iter().map(|it| files::canonical(it).unwrap_or_else(|_| it.clone())).collect();
    let known: BTreeSet<&Path> = sources.files().collect();
    let is_source = |path: &Path| path.extension().is_some_and(|it| it == "par");
    let is_in_src =
        |path: &Path| sources.manifests().any(|it| path.starts_with(it.with_file_name("src")));
    // Nothing says what a file or folder that has gone was a part of.
    let affects_all = |path: &PathBuf| {
        sources.manifests().any(|it| it == path) || (is_in_src(path) && !path.is_file())
    };
    if changed.iter().any(affects_all) {
        return;
    }
    let has_data_changed = changed.iter().any(|it| !is_source(it) && !known.contains(it.as_path()));
    let (mut verdicts, mut left_out) = (BTreeMap::new(), Vec::new());
    tests.retain(|test| {
        let is_affected = *verdicts.entry(test.definition.module()).or_insert_with(|| {
            let files = test.definition.files();
            changed.iter().any(|it| files.contains(it.as_path()))
                || (has_data_changed && files.contains(Path::new("@basic/Os.par")))
        });
        let is_kept = is_affected || request.first.contains(&test.listed.id);
        left_out.extend((!is_kept).then_some(test.definition.module()));
        is_kept
    });
    if !left_out.is_empty() {
        let (count, modules) =
            (counted(left_out.len(), "test"), some_of(left_out.into_iter().collect()));
        events
            .emit(Event::warning(format!("left out {count} that no change affects, in {modules}")));
    }
}

fn some_of(names: BTreeSet<&str>) -> String {
    let shown: Vec<_> = names.iter().take(MAX_NAMES).copied().collect();
    match names.len() - shown.len() {
        0 if shown.is_empty() => "none".to_owned(),
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
