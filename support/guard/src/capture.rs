//! Decides, after a red run, what is red and which files hold it.
//!
//! It takes the run, and adds a [`Snapshot`] to the [`RedTests`] if anything is red for the first
//! time. What can be pinned down depends on what the runner said:
//!
//! | The run had | The subject is |
//! |---|---|
//! | A failed test with a name | That test |
//! | A build error | Each test file that it kept from running |
//! | Any other failure | The command, and the test files that it or its output mentions |

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;
use std::time::SystemTime;

use testrig_commands::survey::{Script, Survey};
use testrig_files::{self as files, sha256};
use testrig_model::{NamedBy, Problem, ProblemKind, Run, TestResult};

use crate::conventions::{
    self, has_checker_name, has_test_name, is_code, is_test_code, is_test_data,
};
use crate::finding::TestKey;
use crate::helpers::{is_about_checking, may_be_helper};
use crate::inspection::Inspection;
use crate::places::Places;
use crate::red_tests::{RedTest, RedTests, ScriptFile, Snapshot, Subject};
use crate::related::Relations;
use crate::settings::Settings;
use crate::sources::{ParseCache, Sources};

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

/// Takes snapshots of the files as they are now.
struct Capture<'a> {
    inspection: &'a Inspection<'a>,
    sources: &'a Sources<'a>,
    relations: Relations<'a>,
}

/// What the build errors of one run say of one test file. See [`Subject::Blocked`].
#[derive(Default)]
struct BuildErrors {
    must_run: bool,
    lines: Vec<u32>,
    missing: Vec<String>,
}

impl Inspection<'_> {
    fn with_capture<T>(&self, work: impl FnOnce(&Capture<'_>) -> T) -> T {
        let parsers = ParseCache::of(self.guard);
        let sources = &Sources::new(self.files, &parsers);
        let relations = Relations::new(sources, |file| sources.is_helper(file));
        work(&Capture { inspection: self, sources, relations })
    }

    /// Keeps what is red for the first time.
    pub fn capture(&self, red_tests: &mut RedTests, red: &RedRun<'_>) {
        self.with_capture(|capture| capture.add_run(red_tests, red));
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
                        for (_, line) in &mut test.places {
                            *line = None;
                        }
                    }
                    Subject::Blocked { must_run, .. } => *must_run = false,
                    _ => {}
                }
            }
            self.with_capture(|capture| capture.add_snapshot(red_tests, snapshot));
        }
    }

    /// Completes red tests that version 1 of the state stored. It kept no settings, and kept data
    /// as text with `\n` for each line end. What is still the same in that form is taken as it is.
    pub fn upgrade(&self, red_tests: &mut RedTests) {
        let RedTests { snapshots, texts } = red_tests;
        for snapshot in snapshots.iter_mut().filter(|snapshot| snapshot.runner_settings.is_none()) {
            self.with_capture(|capture| capture.upgrade(snapshot, texts));
        }
    }
}

impl Capture<'_> {
    fn root(&self) -> &Path {
        self.inspection.files.root()
    }

    fn upgrade(&self, snapshot: &mut Snapshot, texts: &mut BTreeMap<String, String>) {
        snapshot.runner_settings = Some(Settings::of(self.sources));
        for (file, hash) in snapshot.files.iter_mut().filter(|(file, _)| is_test_data(file)) {
            // A file that cannot be read keeps its old hash, and so counts as changed.
            let Some(content) = self.sources.canonical(file) else { continue };
            let path = self.root().join(file);
            let as_text = files::read_text(&path).ok();
            let as_hash = std::fs::read(&path).ok().map(|bytes| sha256([bytes]));
            let kept = texts.get(hash).cloned();
            if kept == as_text || kept == as_hash {
                *hash = sha256([&*content]);
                texts.insert(hash.clone(), content.to_string());
            }
        }
    }

    fn add_run(&self, red_tests: &mut RedTests, red: &RedRun<'_>) {
        let command =
            red.run.runner.as_ref().map(|runner| runner.command.clone()).unwrap_or_default();
        let survey = survey_of(red.run, &command, self.root());
        let mut snapshot = Snapshot { command, ..Snapshot::default() };

        // A subject keeps the form in which it was first red. Only what it misses is added to,
        // since mending one mistake brings the next to light.
        let mut earlier: HashMap<String, &mut Subject> = HashMap::new();
        for subject in red_tests.snapshots.iter_mut().flat_map(|snapshot| &mut snapshot.subjects) {
            earlier.insert(subject.identity(), subject);
        }
        let mut added = BTreeSet::new();

        let places = Places::new(self.root(), self.sources);
        for test in red.run.failures().filter(|test| test.named_by == NamedBy::Source) {
            let missing = missing_names(test.message.as_deref().unwrap_or_default());
            let key = (red.key_of)(test);
            let identity = Subject::identity_of_test(&key);
            if let Some(Subject::Test(known)) = earlier.get_mut(&identity) {
                add_missing(&mut known.missing, missing);
            } else if added.insert(identity) {
                snapshot.subjects.push(Subject::Test(RedTest {
                    key,
                    suite: test.suite.clone(),
                    name: test.name.clone(),
                    places: places.of(test),
                    missing,
                }));
            }
        }

        let mut others = self.blocked(red, &survey);
        let is_first = !earlier.contains_key(&Subject::Command.identity());
        others.extend(self.unnamed(red.run, &survey, is_first, &mut snapshot));
        for subject in others {
            match (earlier.get_mut(&subject.identity()), subject) {
                (
                    Some(Subject::Blocked { missing: known, .. }),
                    Subject::Blocked { missing, .. },
                ) => {
                    add_missing(known, missing);
                }
                (Some(_), _) => {}
                (None, subject) => snapshot.subjects.push(subject),
            }
        }
        if !snapshot.subjects.is_empty() {
            snapshot.scripts = self.script_files(&survey);
            self.add_snapshot(red_tests, snapshot);
        }
    }

    /// Copies the files of the snapshot's subjects, all that those use, and what runs them.
    fn add_snapshot(&self, red_tests: &mut RedTests, mut snapshot: Snapshot) {
        let own: BTreeSet<&str> = snapshot.subjects.iter().flat_map(Subject::files).collect();
        let is_tested_code =
            |path: &str| is_code(path) && !is_test_code(path) && !own.contains(path);
        snapshot.is_self_contained = !self.sources.paths().any(is_tested_code);
        snapshot.runner_settings = Some(Settings::of(self.sources));

        let code: BTreeSet<String> =
            own.iter().flat_map(|file| self.relations.code(file)).collect();
        // What the run itself wrote is its result, not its input.
        let data = self.relations.data(&code).into_iter();
        let data = data.filter(|file| !self.inspection.listing.is_by_product(file));
        let scripts = snapshot.scripts.iter().map(ScriptFile::file);
        let mut size: usize = red_tests.texts.values().map(String::len).sum();
        for file in scripts.chain(code.iter().map(String::as_str)).chain(data) {
            let Some(content) = self.sources.canonical(file) else { continue };
            let hash = sha256([&*content]);
            if size + content.len() <= MAX_KEPT_BYTES && !red_tests.texts.contains_key(&hash) {
                size += content.len();
                red_tests.texts.insert(hash.clone(), content.to_string());
            }
            snapshot.files.insert(file.to_owned(), hash);
        }
        red_tests.snapshots.push(snapshot);
    }

    /// The scripts that the command calls, as far as they are within the project.
    fn script_files(&self, survey: &Survey) -> Vec<ScriptFile> {
        let in_project = |script: &Script| {
            let relative = |file| files::relative(self.root(), file);
            Some(match script {
                Script::Makefile { file, targets } => {
                    ScriptFile::Makefile { file: relative(file)?, targets: targets.clone() }
                }
                Script::Package { file, script } => {
                    ScriptFile::Package { file: relative(file)?, script: script.clone() }
                }
                Script::Shell { file } => ScriptFile::Shell { file: relative(file)? },
            })
        };
        survey.scripts.iter().filter_map(in_project).collect()
    }

    /// The test files that a build error kept from giving a result.
    fn blocked(&self, red: &RedRun<'_>, survey: &Survey) -> Vec<Subject> {
        let mut by_file: BTreeMap<&str, BuildErrors> = BTreeMap::new();
        let mut first_broken_code = None;
        for problem in red.run.problems.iter().filter(|problem| problem.kind == ProblemKind::Build)
        {
            let place = problem.location.as_ref();
            let error_file = place.map(|place| place.file.as_str());
            // An interpreter says which test file it could not load. A compiler does not.
            let unloaded = problem.test_file.as_deref();
            for file in [error_file, unloaded].into_iter().flatten() {
                if !self.sources.holds_tests(file) {
                    continue;
                }
                // A compiler reads test files whether or not the command selects their tests.
                let is_selected = match unloaded {
                    Some(unloaded) => unloaded == file && has_test_name(file),
                    None => is_test_code(file) && runs_every_test(survey),
                };
                let errors = by_file.entry(file).or_default();
                errors.must_run |=
                    !red.has_pattern && is_selected && !file.ends_with("conftest.py");
                if error_file == Some(file)
                    && let Some(line) = place.and_then(|place| place.line)
                {
                    errors.lines.push(line);
                }
                add_missing(&mut errors.missing, missing_names(&problem.message));
            }
            if first_broken_code.is_none() && unloaded.is_none() {
                first_broken_code = error_file.filter(|file| !is_test_code(file));
            }
        }
        // A compiler's error in the code keeps the tests near it from running too.
        if let Some(broken) = first_broken_code {
            for file in self.nearest_test_files(broken) {
                by_file.entry(file).or_default();
            }
        }
        let mut subjects = Vec::new();
        for (file, BuildErrors { must_run, lines, missing }) in by_file {
            let file = file.to_owned();
            subjects.push(Subject::Blocked { file, must_run, error_lines: lines, missing });
        }
        subjects
    }

    /// The test files in the language of `code` that share most folders with it, then the newest.
    fn nearest_test_files(&self, code: &str) -> Vec<&str> {
        let shared_folders =
            |file: &str| file.split('/').zip(code.split('/')).take_while(|(a, b)| a == b).count();
        let mut nearest: Vec<&str> = self.sources.test_files().code().collect();
        nearest.retain(|file| conventions::is_same_language(file, code));
        nearest.sort_by_cached_key(|file| Reverse((shared_folders(file), self.last_written(file))));
        nearest.truncate(MAX_UNNAMED_FILES);
        nearest
    }

    fn last_written(&self, file: &str) -> Option<u64> {
        self.inspection.listing.stamp(file).map(|stamp| stamp.modified)
    }

    /// The subjects of a failure that names no test: the command, and the test files that it or its
    /// output mentions. If they mention none and this is the first such failure, all test files.
    fn unnamed(
        &self,
        run: &Run,
        survey: &Survey,
        is_first: bool,
        snapshot: &mut Snapshot,
    ) -> Vec<Subject> {
        let failures: Vec<&TestResult> =
            run.failures().filter(|test| test.named_by != NamedBy::Source).collect();
        let has_named_failure = run.failures().any(|test| test.named_by == NamedBy::Source);
        let is_unexplained = |problem: &&Problem| match problem.kind {
            ProblemKind::Build => false,
            // That failure explains the tests that did not run after it.
            ProblemKind::NotRun => !has_named_failure,
            _ => true,
        };
        let problems: Vec<&Problem> = run.problems.iter().filter(is_unexplained).collect();
        if failures.is_empty() && problems.is_empty() {
            return Vec::new();
        }

        let mut shell_scripts = Vec::new();
        for script in self.script_files(survey) {
            if let ScriptFile::Shell { file } = script {
                shell_scripts.push(file);
            }
        }
        let mut mentioned = self.tests_in_arguments(survey);
        for file in &shell_scripts {
            if is_test_code(file) || has_test_name(file) || has_checker_name(file) {
                mentioned.insert(file.clone());
            }
        }
        mentioned.extend(self.tests_in_output(&failures, &problems));

        if is_first && !mentioned.iter().any(|file| is_code(file) && !file.ends_with("sh")) {
            // The newest are those that the baseline is least likely to have.
            let mut all: Vec<&str> = self.sources.test_files().code().collect();
            all.sort_by_cached_key(|file| Reverse(self.last_written(file)));
            snapshot.partial_since = (all.len() > MAX_UNNAMED_FILES).then(SystemTime::now);
            mentioned.extend(all.into_iter().take(MAX_UNNAMED_FILES).map(str::to_owned));
        }
        if is_first && mentioned.is_empty() {
            // With no other test in sight, the first script that speaks of failing is the test.
            let checks = |file: &String| {
                let text = self.sources.text(file);
                text.is_some_and(|text| conventions::words(&text).any(is_about_checking))
            };
            if let Some(script) = shell_scripts.into_iter().find(checks) {
                mentioned.insert(script);
            }
        }
        let related = mentioned.iter().flat_map(|file| self.relations.code(file));
        let helpers: Vec<String> = related.filter(|file| may_be_helper(file)).collect();
        mentioned.extend(helpers);

        let mut subjects: Vec<Subject> =
            mentioned.into_iter().map(|file| Subject::Unnamed { file }).collect();
        subjects.push(Subject::Command);
        subjects
    }

    /// The test code and data among the words of the command and of the scripts that it calls.
    fn tests_in_arguments(&self, survey: &Survey) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for step in &survey.steps {
            for word in &step.command.words {
                let path = step.command.folder.join(&word.value);
                let Some(file) = files::relative(self.root(), path) else { continue };
                let is_test = is_test_code(&file)
                    || is_test_data(&file)
                    || (is_code(&file) && has_checker_name(&file));
                if is_test && self.inspection.listing.is_input(&file) {
                    found.insert(file);
                }
            }
        }
        found
    }

    /// The files of tests that these failures point to, as in a stack trace.
    fn tests_in_output(&self, failures: &[&TestResult], problems: &[&Problem]) -> Vec<String> {
        let outputs = failures.iter().filter_map(|test| test.output.as_deref());
        let details = problems.iter().filter_map(|problem| problem.detail.as_deref());
        let ends_a_path = |c: char| c.is_whitespace() || "\"'():,".contains(c);
        let printed = outputs.chain(details).flat_map(|text| text.split(ends_a_path));
        let locations = problems.iter().filter_map(|problem| problem.location.as_ref());

        let mut found = Vec::new();
        for word in locations.map(|place| place.file.as_str()).chain(printed) {
            if is_code(word)
                && let Some(file) = files::relative(self.root(), word)
                && self.inspection.listing.is_input(&file)
                && self.sources.holds_tests(&file)
            {
                found.push(file);
            }
        }
        found
    }
}

/// What the command runs, or in a run of several projects, what each of theirs does.
fn survey_of(run: &Run, command: &str, root: &Path) -> Survey {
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
    known.extend(more);
    known.sort_unstable();
    known.dedup();
}
