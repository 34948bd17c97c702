//! Decides, after a red run, what is red and which files hold it.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::SystemTime;

use testrig_commands::survey::{Script, Survey};
use testrig_files::{self as files, sha256};
use testrig_model::{NamedBy, ProblemKind, Run, TestResult};

use crate::conventions::{
    self, has_checker_name, has_test_name, is_code, is_test_code, is_test_data,
};
use crate::finding::TestKey;
use crate::helpers::{is_about_checking, may_be_helper};
use crate::inspection::Inspection;
use crate::places::Places;
use crate::red_tests::{DriverFile, RedTest, RedTests, Snapshot, Subject};
use crate::related::Relations;
use crate::settings::Settings;
use crate::sources::{Parsers, Sources};

/// How many test files are kept when the runner does not say which are red. The baseline stands in
/// for the others.
const MAX_UNNAMED_FILES: usize = 200;
/// How much text one loop keeps. Past that it keeps hashes.
const MAX_KEPT_BYTES: usize = 64 << 20;
/// How runtimes and compilers say that a name leads nowhere, or that a call does not fit.
const MISSING_MARKS: &[&str] = &[
    "not defined",
    "not found",
    "has no attribute",
    "is not a function",
    "is not a constructor",
    "cannot import",
    "No module named",
    "cannot find",
    "Cannot find",
    "undefined:",
    "does not exist",
    "positional argument",
    "unexpected keyword argument",
];

/// What the red run was.
pub struct RedRun<'a> {
    /// Its results.
    pub run: &'a Run,
    /// Gives a result its lasting name.
    pub key_of: &'a dyn Fn(&TestResult) -> TestKey,
    /// Whether a pattern narrowed it.
    pub has_pattern: bool,
}

/// The files as they are now.
struct Now<'a> {
    at: &'a Inspection<'a>,
    sources: &'a Sources<'a>,
    relations: Relations<'a>,
}

impl Inspection<'_> {
    fn now<T>(&self, work: impl FnOnce(&Now<'_>) -> T) -> T {
        let parsers = Parsers::of(self.guard);
        let sources = &Sources::new(self.files, &parsers);
        work(&Now {
            at: self,
            sources,
            relations: Relations::new(sources, |file| sources.is_helper(file)),
        })
    }

    /// Keeps what is red for the first time.
    pub fn capture(&self, red_tests: &mut RedTests, red: &RedRun<'_>) {
        self.now(|now| now.capture(red_tests, red));
    }

    /// Takes the files as they are now for those that the red tests must pass with.
    pub fn renew(&self, red_tests: &mut RedTests) {
        for mut snapshot in std::mem::take(red_tests).snapshots {
            snapshot.files.clear();
            snapshot.partial_since = None;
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
            self.now(|now| now.add(red_tests, snapshot));
        }
    }

    /// Completes red tests that version 1 of the state stored. It kept no settings, and kept data
    /// as text with `\n` for each line end. What is still the same in that form is taken as it is.
    pub fn upgrade(&self, red_tests: &mut RedTests) {
        let RedTests { snapshots, texts } = red_tests;
        for snapshot in snapshots.iter_mut().filter(|snapshot| snapshot.runner_settings.is_none()) {
            self.now(|now| {
                snapshot.runner_settings = Some(Settings::of(now.sources));
                for (file, hash) in snapshot.files.iter_mut().filter(|(file, _)| is_test_data(file))
                {
                    let path = self.files.root().join(file);
                    let as_text = files::read_text(&path).ok();
                    let as_hash = std::fs::read(&path).ok().map(|bytes| sha256([bytes]));
                    let kept = texts.get(hash).cloned();
                    if let Some(form) =
                        now.sources.form(file).filter(|_| kept == as_text || kept == as_hash)
                    {
                        *hash = sha256([&*form]);
                        texts.insert(hash.clone(), form.to_string());
                    }
                }
            });
        }
    }
}

impl Now<'_> {
    fn capture(&self, red_tests: &mut RedTests, red: &RedRun<'_>) {
        let project = self.at.files.root();
        let command =
            red.run.runner.as_ref().map(|runner| runner.command.clone()).unwrap_or_default();
        let survey = survey_of(red.run, &command, project);
        let mut known: HashMap<String, Option<&mut Subject>> = HashMap::new();
        for subject in red_tests.snapshots.iter_mut().flat_map(|snapshot| &mut snapshot.subjects) {
            known.insert(subject.identity(), Some(subject));
        }
        let mut snapshot = Snapshot { command, ..Snapshot::default() };

        let places = Places::new(project, self.sources);
        for test in red.run.failures().filter(|test| test.named_by == NamedBy::Source) {
            let missing = missing_names(test.message.as_deref().unwrap_or_default());
            let key = (red.key_of)(test);
            let identity = format!("test {}", key.label());
            match known.get_mut(&identity) {
                // Mending one mistake brings the next to light.
                Some(Some(Subject::Test(earlier))) => add_missing(&mut earlier.missing, missing),
                Some(_) => {}
                None => {
                    known.insert(identity, None);
                    let suite = test.suite.clone();
                    let name = test.name.clone();
                    let places = places.of(test);
                    snapshot.subjects.push(Subject::Test(RedTest {
                        key,
                        suite,
                        name,
                        places,
                        missing,
                    }));
                }
            }
        }
        let mut others = self.blocked(red, &survey);
        let is_first = !known.contains_key(&Subject::Command.identity());
        others.extend(self.unnamed(red.run, &survey, is_first, &mut snapshot));
        for subject in others {
            match (known.get_mut(&subject.identity()), subject) {
                (
                    Some(Some(Subject::Blocked { missing: earlier, .. })),
                    Subject::Blocked { missing, .. },
                ) => {
                    add_missing(earlier, missing);
                }
                (Some(_), _) => {}
                (None, subject) => {
                    known.insert(subject.identity(), None);
                    snapshot.subjects.push(subject);
                }
            }
        }
        if !snapshot.subjects.is_empty() {
            snapshot.drivers =
                survey.scripts.iter().filter_map(|it| self.driver_file(it)).collect();
            self.add(red_tests, snapshot);
        }
    }

    fn add(&self, red_tests: &mut RedTests, mut snapshot: Snapshot) {
        let own: BTreeSet<&str> = snapshot.subjects.iter().flat_map(Subject::files).collect();
        let is_tested_code =
            |path: &str| is_code(path) && !is_test_code(path) && !own.contains(path);
        snapshot.is_self_contained = !self.sources.paths().any(is_tested_code);
        snapshot.runner_settings = Some(Settings::of(self.sources));

        let code: BTreeSet<String> =
            own.iter().flat_map(|file| self.relations.code(file)).collect();
        // What the run itself wrote is its result, not its judge.
        let data = self.relations.data(&code).into_iter();
        let data = data.filter(|file| !self.at.listing.is_by_product(file));
        let drivers = snapshot.drivers.iter().map(DriverFile::file);
        let mut size: usize = red_tests.texts.values().map(String::len).sum();
        for file in drivers.chain(code.iter().map(String::as_str)).chain(data) {
            let Some(form) = self.sources.form(file) else { continue };
            let hash = sha256([&*form]);
            if size + form.len() <= MAX_KEPT_BYTES && !red_tests.texts.contains_key(&hash) {
                size += form.len();
                red_tests.texts.insert(hash.clone(), form.to_string());
            }
            snapshot.files.insert(file.to_owned(), hash);
        }
        red_tests.snapshots.push(snapshot);
    }

    fn driver_file(&self, driver: &Script) -> Option<DriverFile> {
        let within = |file| files::relative(self.at.files.root(), file);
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

    /// The test files that a build error kept from giving a result.
    fn blocked(&self, red: &RedRun<'_>, survey: &Survey) -> Vec<Subject> {
        let mut errors: std::collections::BTreeMap<&str, (bool, Vec<u32>, Vec<String>)> =
            Default::default();
        let mut has_neighbours = false;
        for problem in red.run.problems.iter().filter(|problem| problem.kind == ProblemKind::Build)
        {
            let place = problem.location.as_ref();
            let unloaded = problem.test_file.as_deref();
            let named = place.map(|place| place.file.as_str()).into_iter().chain(unloaded);
            for file in named.filter(|file| self.sources.holds_tests(file)) {
                // A compiler reads test files whether or not the command selects their tests.
                let is_selected = match unloaded {
                    Some(unloaded) => unloaded == file && has_test_name(file),
                    None => is_test_code(file) && runs_every_test(survey),
                };
                let (must_run, lines, missing) = errors.entry(file).or_default();
                *must_run |= !red.has_pattern && is_selected && !file.ends_with("conftest.py");
                lines.extend(place.filter(|place| place.file == file).and_then(|place| place.line));
                add_missing(missing, missing_names(&problem.message));
            }
            // A compiler's error in the code keeps the tests near it from running too.
            if let Some(place) =
                place.filter(|place| unloaded.is_none() && !is_test_code(&place.file))
                && !std::mem::replace(&mut has_neighbours, true)
            {
                let mut nearest: Vec<&str> = self.sources.test_files().code().collect();
                nearest.retain(|file| conventions::is_same_language(file, &place.file));
                let shared = |file: &str| {
                    file.split('/').zip(place.file.split('/')).take_while(|(a, b)| a == b).count()
                };
                nearest.sort_by_cached_key(|file| Reverse((shared(file), self.last_written(file))));
                for file in nearest.into_iter().take(MAX_UNNAMED_FILES) {
                    errors.entry(file).or_default();
                }
            }
        }
        let subject = |(file, (must_run, error_lines, missing)): (&str, _)| Subject::Blocked {
            file: file.to_owned(),
            must_run,
            error_lines,
            missing,
        };
        errors.into_iter().map(subject).collect()
    }

    fn last_written(&self, file: &str) -> Option<u64> {
        self.at.listing.stamp(file).map(|stamp| stamp.modified)
    }

    /// The test files of a failure that names no test: those that the command or its output mention,
    /// or else, the first time, all of them.
    fn unnamed(
        &self,
        run: &Run,
        survey: &Survey,
        is_first: bool,
        snapshot: &mut Snapshot,
    ) -> Vec<Subject> {
        let project = self.at.files.root();
        let listing = self.at.listing;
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
            let paths = paths.filter_map(|path| files::relative(project, path));
            let is_judge = |path: &String| {
                is_test_code(path)
                    || is_test_data(path)
                    || (is_code(path) && has_checker_name(path))
            };
            mentioned.extend(paths.filter(is_judge).filter(|path| listing.is_input(path)));
        }
        let scripts =
            survey.scripts.iter().filter_map(|driver| match self.driver_file(driver)? {
                DriverFile::Shell { file } => Some(file),
                _ => None,
            });
        let is_a_test =
            |file: &String| is_test_code(file) || has_test_name(file) || has_checker_name(file);
        mentioned.extend(scripts.clone().filter(is_a_test));

        let places =
            problems.clone().filter_map(|problem| Some(problem.location.as_ref()?.file.as_str()));
        let texts = failures.filter_map(|test| test.output.as_deref());
        let texts = texts.chain(problems.filter_map(|problem| problem.detail.as_deref()));
        let printed =
            texts.flat_map(|text| text.split(|c: char| c.is_whitespace() || "\"'():,".contains(c)));
        let printed = places.chain(printed).filter(|word| is_code(word));
        let printed = printed.filter_map(|word| files::relative(project, word));
        mentioned.extend(
            printed.filter(|file| listing.is_input(file) && self.sources.holds_tests(file)),
        );

        if is_first && !mentioned.iter().any(|file| is_code(file) && !file.ends_with("sh")) {
            // The newest are those that the baseline is least likely to have.
            let mut all: Vec<&str> = self.sources.test_files().code().collect();
            all.sort_by_cached_key(|file| Reverse(self.last_written(file)));
            snapshot.partial_since = (all.len() > MAX_UNNAMED_FILES).then(SystemTime::now);
            mentioned.extend(all.into_iter().take(MAX_UNNAMED_FILES).map(str::to_owned));
        }
        if is_first && mentioned.is_empty() {
            // With no other test in sight, the first script that speaks of failing is the test.
            let judges = |file: &String| {
                self.sources
                    .text(file)
                    .is_some_and(|text| conventions::words(&text).any(is_about_checking))
            };
            mentioned.extend(scripts.into_iter().find(judges));
        }
        let related = mentioned.iter().flat_map(|file| self.relations.code(file));
        let helpers: Vec<String> = related.filter(|file| may_be_helper(file)).collect();
        mentioned.extend(helpers);
        mentioned
            .into_iter()
            .map(|file| Subject::Unnamed { file })
            .chain([Subject::Command])
            .collect()
    }
}

/// What the command runs, or in a run of several projects, what each of theirs does.
fn survey_of(run: &Run, command: &str, root: &std::path::Path) -> Survey {
    if run.projects.is_empty() {
        return Survey::of_line(command, root);
    }
    let mut all = Survey::default();
    for project in &run.projects {
        let folder = root.join(project.project.as_deref().unwrap_or_default());
        let survey = Survey::of_line(&project.runner.command, &folder);
        all.steps.extend(survey.steps);
        all.scripts.extend(survey.scripts);
    }
    all
}

fn runs_every_test(survey: &Survey) -> bool {
    survey.steps.iter().any(|step| {
        matches!(step.command.values()[..], ["cargo", "test"] | ["go", "test", "./..."])
    })
}

/// The names in the lines of an error that say what is missing.
fn missing_names(message: &str) -> Vec<String> {
    let mut names = Vec::new();
    for line in message.lines().take(50) {
        let Some(mark) = MISSING_MARKS.iter().find(|mark| line.contains(**mark)) else { continue };
        // Python goes on with `Did you mean`, and what it suggests is not missing.
        let line = line.split(". Did you").next().unwrap_or(line).replace(mark, " ");
        names.extend(conventions::words(&line).take(20).map(str::to_owned));
    }
    names
}

fn add_missing(known: &mut Vec<String>, more: Vec<String>) {
    let all: HashSet<String> = known.drain(..).chain(more).collect();
    known.extend(all);
    known.sort_unstable();
}
