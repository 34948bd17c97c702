//! Decides, after a red run, what is red and which files hold it.

use std::collections::BTreeSet;

use testrig_commands::survey::{Script, Survey};
use testrig_failure::stack;
use testrig_files as files;
use testrig_model::{NamedBy, ProblemKind, Run, TestResult};

use super::baseline::{Baseline, DriverFile, RedTest, Snapshot, Subject};
use super::conventions::{
    self, has_checker_name, has_test_name, is_code, is_test_code, is_test_data,
};
use super::helpers::{is_about_checking, may_be_helper};
use super::settings::Settings;
use super::sources::Sources;
use crate::finding::TestKey;

/// How many test files are guarded when the runner does not say which are red.
const MAX_UNNAMED_FILES: usize = 200;
/// How many files are searched for a test whose file the runner does not give.
const MAX_SEARCHED: usize = 3000;
const MAX_PLACES: usize = 8;
/// How much text one loop keeps.
const MAX_KEPT_BYTES: usize = 32 << 20;

/// What the red run was.
pub struct RedRun<'a> {
    /// Its results.
    pub run: &'a Run,
    /// Gives a result its lasting name.
    pub key_of: &'a dyn Fn(&TestResult) -> TestKey,
    /// Whether a pattern narrowed it.
    pub has_pattern: bool,
}

impl Baseline {
    /// Keeps what is red for the first time. Returns a warning if some of it is too large.
    pub fn capture(&mut self, red: &RedRun<'_>, sources: &Sources<'_>) -> Option<String> {
        let command =
            red.run.runner.as_ref().map(|runner| runner.command.clone()).unwrap_or_default();
        let survey = Survey::of_line(&command, sources.project);
        let mut known = self.identities();
        let mut subjects = Vec::new();
        for test in red.run.failures().filter(|test| test.named_by == NamedBy::Source) {
            let key = (red.key_of)(test);
            let suite = test.suite.clone();
            let name = test.name.clone();
            let mut subject = RedTest { key, suite, name, places: Vec::new() };
            if known.insert(Subject::Test(subject.clone()).identity()) {
                subject.places = places_of(test, sources);
                subjects.push(Subject::Test(subject));
            }
        }
        let others =
            blocked(red, &survey, sources).into_iter().chain(unnamed(red.run, &survey, sources));
        subjects.extend(others.filter(|subject| known.insert(subject.identity())));
        if subjects.is_empty() {
            return None;
        }
        let drivers =
            survey.scripts.iter().filter_map(|driver| driver_file(driver, sources)).collect();
        self.add(Snapshot { command, subjects, drivers, ..Snapshot::default() }, sources)
    }

    /// Takes the files as they are now for those that the red tests must pass with.
    pub fn renew(&mut self, sources: &Sources<'_>) {
        for mut snapshot in std::mem::take(self).snapshots {
            snapshot.files.clear();
            // The command may have changed, and lines have moved.
            snapshot.subjects.retain(|subject| *subject != Subject::Command);
            for subject in &mut snapshot.subjects {
                match subject {
                    Subject::Test(test) => {
                        test.places.iter_mut().for_each(|(_, line)| *line = None)
                    }
                    Subject::Blocked { must_run, .. } => *must_run = false,
                    _ => {}
                }
            }
            self.add(snapshot, sources);
        }
    }

    fn add(&mut self, mut snapshot: Snapshot, sources: &Sources<'_>) -> Option<String> {
        let own: BTreeSet<&str> = snapshot.subjects.iter().flat_map(Subject::files).collect();
        let is_tested_code =
            |path: &str| is_code(path) && !is_test_code(path) && !own.contains(path);
        snapshot.is_self_contained = !sources.listing.paths().any(is_tested_code);
        snapshot.settings = Settings::of(sources);
        let mut wanted: BTreeSet<String> =
            own.iter().flat_map(|file| sources.related(file)).collect();
        wanted.extend(snapshot.drivers.iter().map(|driver| driver.file().to_owned()));

        let mut size: usize = self.texts.values().map(String::len).sum();
        let mut left_out = None;
        for file in wanted {
            match sources.text(&file) {
                Some(text) if size + text.len() <= MAX_KEPT_BYTES => {
                    size += text.len();
                    snapshot.files.insert(file, self.keep(&text));
                }
                _ if sources.project.join(&file).exists() => left_out = Some(file),
                _ => {}
            }
        }
        self.snapshots.push(snapshot);
        left_out.map(|file| format!("{file} is too large to be guarded against edits"))
    }
}

fn driver_file(driver: &Script, sources: &Sources<'_>) -> Option<DriverFile> {
    let within = |file| files::relative(sources.project, file);
    Some(match driver {
        Script::Makefile { file, targets } => {
            DriverFile::Makefile { file: within(file)?, targets: targets.clone() }
        }
        Script::Package { file, script } => {
            DriverFile::Package { file: within(file)?, script: script.clone() }
        }
        Script::Shell { file } => DriverFile::Shell { file: within(file)? },
    })
}

/// The files that may declare `test`, from the surest source that gives any.
pub(super) fn places_of(test: &TestResult, sources: &Sources<'_>) -> Vec<(String, Option<u32>)> {
    let trace = test.stack_trace.as_deref().unwrap_or_default().lines();
    let frames = trace.filter(|line| !stack::is_library_frame(line)).filter_map(stack::frame);
    // A stack trace is text, so its paths still start at the test's own project.
    let frames = frames.map(|mut frame| {
        frame.file = files::slashed(
            &std::path::Path::new(test.project.as_deref().unwrap_or_default()).join(&frame.file),
        );
        frame
    });
    let places = test.declared_at.iter().chain(&test.location).cloned().chain(frames);
    let places = places
        .filter_map(|frame| Some((files::relative(sources.project, &frame.file)?, frame.line)));
    let places: Vec<_> = places.filter(|(file, _)| sources.text(file).is_some()).collect();

    // Except in Rust, where it is the crate's root, a suite that is a file is the test's file.
    let project = test.project.as_deref().unwrap_or_default();
    let suite_file = test.suite.first().map(|first| files::join(project, first));
    let suite_file =
        suite_file.as_ref().filter(|file| is_code(file) && sources.text(file).is_some());
    let is_rust =
        suite_file.is_some_and(|file| file.ends_with(".rs")) && !test.name.ends_with("(doc)");
    if let Some(file) = suite_file.filter(|_| !is_rust) {
        let line = places.iter().filter(|(other, _)| other == file).find_map(|(_, line)| *line);
        let inherited = places.first().filter(|(other, _)| other != file && is_test_code(other));
        return std::iter::once((file.clone(), line)).chain(inherited.cloned()).collect();
    }

    // Test generators add modules below a function, so the last two parts may name it.
    let names = [Some(&test.name), test.suite.last().filter(|_| test.name.starts_with("case_"))];
    let declares = |file: &str| {
        let has_name = |text: &str| names.iter().flatten().any(|name| text.contains(name.as_str()));
        files::within(project, file).is_some()
            && sources.text(file).is_some_and(|text| {
                has_name(&text) && (is_test_code(file) || has_inline_tests(&text))
            })
    };
    if let Some(place) = places.iter().find(|(file, _)| declares(file)) {
        return vec![place.clone()];
    }
    let parts: Vec<&str> = test.suite.iter().flat_map(|part| conventions::words(part)).collect();
    let is_named = |file: &&str| is_code(file) && parts.contains(&conventions::module_name(file));
    let search = |candidates: &mut dyn Iterator<Item = &str>| {
        let found = candidates.take(MAX_SEARCHED).filter(|file| declares(file)).take(MAX_PLACES);
        Some(found.map(|file| (file.to_owned(), None)).collect::<Vec<_>>())
            .filter(|subjects| !subjects.is_empty())
    };
    let by_file_name =
        || sources.test_code().iter().filter(|file| files::stem(file).contains(&test.name));
    search(&mut sources.listing.paths().filter(is_named).chain(suite_file.map(String::as_str)))
        .or_else(|| search(&mut sources.test_code().iter().copied()))
        .or_else(|| search(&mut sources.listing.paths().filter(|file| file.ends_with(".rs"))))
        .unwrap_or_else(|| {
            // The name is not in the source: a display name, or a CTest program.
            let own = places.iter().filter(|(file, _)| is_test_code(file)).cloned();
            own.chain(by_file_name().map(|&file| (file.to_owned(), None)))
                .take(MAX_PLACES)
                .collect()
        })
}

fn has_inline_tests(text: &str) -> bool {
    text.contains("test]") || text.contains("#[cfg(test)]") || super::par::has_tests(text)
}

/// The test files that a build error, a crash or a time-out kept from giving a result.
fn blocked(red: &RedRun<'_>, survey: &Survey, sources: &Sources<'_>) -> Vec<Subject> {
    let holds_tests = |file: &str| {
        is_test_code(file)
            || (matches!(files::extension(file), "rs" | "par")
                && sources.text(file).is_some_and(|text| has_inline_tests(&text)))
    };
    let mut subjects = Vec::new();
    for problem in red.run.problems.iter().filter(|problem| problem.kind == ProblemKind::Build) {
        let place = problem.location.as_ref().map(|place| place.file.as_str());
        let unloaded = problem.test_file.as_deref();
        let named: Vec<&str> =
            place.into_iter().chain(unloaded).filter(|file| holds_tests(file)).collect();
        let must_run = |file| {
            // A compiler reads test files whether or not the command selects their tests.
            let is_selected = match unloaded {
                Some(unloaded) => unloaded == file && has_test_name(file),
                None => is_test_code(file) && runs_every_test(survey),
            };
            !red.has_pattern && is_selected && !file.ends_with("conftest.py")
        };
        subjects.extend(
            named
                .iter()
                .map(|&file| Subject::Blocked { file: file.into(), must_run: must_run(file) }),
        );
        // A compiler's error keeps the neighbours from running too.
        if let Some(place) = place.filter(|file| unloaded.is_none() && !is_test_code(file)) {
            let nearest = nearest_tests(place, sources)
                .filter(|file| conventions::is_same_language(file, place));
            subjects.extend(
                nearest.map(|file| Subject::Blocked { file: file.into(), must_run: false }),
            );
            break;
        }
    }
    subjects
}

fn runs_every_test(survey: &Survey) -> bool {
    survey.steps.iter().any(|step| {
        matches!(step.command.values()[..], ["cargo", "test"] | ["go", "test", "./..."])
    })
}

fn nearest_tests<'a>(to: &str, sources: &Sources<'a>) -> impl Iterator<Item = &'a str> + use<'a> {
    let shared =
        |file: &str| file.split('/').zip(to.split('/')).take_while(|(a, b)| a == b).count();
    let mut files = sources.test_code().to_vec();
    files.sort_by_cached_key(|file| std::cmp::Reverse(shared(file)));
    files.into_iter().take(MAX_UNNAMED_FILES)
}

/// The test files of a failure that names no test: those that the command or its output mention,
/// or else all of them.
fn unnamed(run: &Run, survey: &Survey, sources: &Sources<'_>) -> Vec<Subject> {
    let failures = run.failures().filter(|test| test.named_by != NamedBy::Source);
    let has_named_failure = run.failures().any(|test| test.named_by == NamedBy::Source);
    let problems = run.problems.iter().filter(|problem| match problem.kind {
        ProblemKind::Build => false,
        // That failure explains the tests that did not run after it.
        ProblemKind::NotRun => !has_named_failure,
        _ => true,
    });
    if failures.clone().next().is_none() && problems.clone().next().is_none() {
        return Vec::new();
    }
    let mut mentioned = BTreeSet::new();
    for step in &survey.steps {
        let paths = step.command.words.iter().map(|word| step.command.folder.join(&word.value));
        let paths = paths.filter_map(|path| files::relative(sources.project, path));
        let is_judge = |path: &String| {
            is_test_code(path) || is_test_data(path) || (is_code(path) && has_checker_name(path))
        };
        mentioned.extend(paths.filter(is_judge).filter(|path| sources.listing.is_input(path)));
    }
    for driver in survey.scripts.iter().filter_map(|driver| driver_file(driver, sources)) {
        if let DriverFile::Shell { file } = driver
            && (is_test_code(&file) || has_test_name(&file) || has_checker_name(&file))
        {
            mentioned.insert(file);
        }
    }
    let places = problems
        .clone()
        .filter_map(|problem| problem.location.as_ref().map(|place| place.file.as_str()));
    let texts = failures
        .filter_map(|test| test.output.as_deref())
        .chain(problems.filter_map(|problem| problem.detail.as_deref()));
    let printed =
        texts.flat_map(|text| text.split(|c: char| c.is_whitespace() || "\"'():,".contains(c)));
    let printed = places
        .chain(printed)
        .filter(|word| is_code(word))
        .filter_map(|word| files::relative(sources.project, word));
    let holds_tests = |file: &String| {
        is_test_code(file) || sources.text(file).is_some_and(|text| has_inline_tests(&text))
    };
    mentioned.extend(printed.filter(|file| sources.listing.is_input(file)).filter(holds_tests));
    if !mentioned.iter().any(|file| is_code(file) && !file.ends_with("sh")) {
        mentioned.extend(nearest_tests("", sources).map(str::to_owned));
    }
    if mentioned.is_empty() {
        mentioned.extend(script_that_judges(survey, sources));
    }
    let related = mentioned.iter().flat_map(|file| sources.related(file));
    let helpers: Vec<String> = related.filter(|file| may_be_helper(file)).collect();
    mentioned.extend(helpers);
    mentioned.into_iter().map(|file| Subject::Unnamed { file }).chain([Subject::Command]).collect()
}

/// With no other test in sight, the first script that speaks of failing is the test.
fn script_that_judges(survey: &Survey, sources: &Sources<'_>) -> Option<String> {
    survey.scripts.iter().find_map(|driver| {
        let DriverFile::Shell { file } = driver_file(driver, sources)? else { return None };
        conventions::words(&sources.text(&file)?).any(is_about_checking).then_some(file)
    })
}
