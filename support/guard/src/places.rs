//! Finds the files that declare a test, from its result.
//!
//! Runners differ in what they say. So it tries a suite that is a file, then the places in the
//! result and its stack trace, then the modules that its suite names, and last any test file that
//! has its name.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::path::Path;

use testrig_failure::stack;
use testrig_files as files;
use testrig_model::TestResult;

use crate::conventions::{is_code, is_test_code, module_name, words};
use crate::related::PathsByName;
use crate::sources::Sources;

/// A file, with a line in it if one is known.
pub(crate) type Place = (String, Option<u32>);

pub(crate) struct Places<'a> {
    project: &'a Path,
    sources: &'a Sources<'a>,
    by_module: OnceCell<PathsByName>,
    /// The files of tests that have each word. It is made only if a test is found in no other way.
    by_word: OnceCell<PathsByName>,
}

impl<'a> Places<'a> {
    pub(crate) fn new(project: &'a Path, sources: &'a Sources<'a>) -> Self {
        Self { project, sources, by_module: OnceCell::new(), by_word: OnceCell::new() }
    }

    /// The files that may declare `test`, from the surest source that gives any.
    pub(crate) fn of(&self, test: &TestResult) -> Vec<Place> {
        let project = test.project.as_deref().unwrap_or_default();
        let reported = self.reported(test, project);

        // Except in Rust, where it is the crate's root, a suite that is a file is the test's file.
        let suite_file = test.suite.first().map(|first| files::join(project, first));
        let suite_file = suite_file.as_deref().filter(|file| is_code(file) && self.exists(file));
        let is_rust =
            suite_file.is_some_and(|file| file.ends_with(".rs")) && !test.name.ends_with("(doc)");
        if !is_rust && let Some(file) = suite_file {
            let line =
                reported.iter().filter(|(other, _)| other == file).find_map(|(_, line)| *line);
            let mut places = vec![(file.to_owned(), line)];
            // An inherited test is written in the file of its base class.
            if let Some((other, line)) = reported.first()
                && other != file
                && is_test_code(other)
            {
                places.push((other.clone(), *line));
            }
            return places;
        }

        // Test generators add modules below a function, so the last two parts may name it.
        let generator = test.suite.last().filter(|_| test.name.starts_with("case_"));
        let names: Vec<&str> =
            [&test.name].into_iter().chain(generator).map(String::as_str).collect();
        let declares = |file: &str| {
            // Of a file that is too large to be read, the runner's word must do.
            let has_name = |text: &str| names.iter().any(|name| text.contains(name));
            files::within(project, file).is_some()
                && self.sources.holds_tests(file)
                && self.sources.text(file).is_none_or(|text| has_name(&text))
        };
        if let Some(place) = reported.iter().find(|(file, _)| declares(file)) {
            return vec![place.clone()];
        }
        let groups: HashSet<&str> = test.suite.iter().flat_map(|part| words(part)).collect();
        let modules = groups.into_iter().flat_map(|group| self.by_module().get(group));
        let mut found: Vec<&str> =
            modules.chain(suite_file).filter(|file| declares(file)).collect();
        if found.is_empty() {
            let longest = names.iter().filter_map(|name| words(name).max_by_key(|word| word.len()));
            let with_the_word = longest.flat_map(|word| self.by_word().get(word));
            found.extend(with_the_word.filter(|file| declares(file)));
        }
        let mut places = Vec::new();
        if found.is_empty() {
            // The name is not in the source: a display name, or a CTest program.
            places.extend(reported.iter().filter(|(file, _)| is_test_code(file)).cloned());
            let test_code = self.sources.test_files().code();
            found.extend(test_code.filter(|file| files::stem(file).contains(&test.name)));
        }
        places.extend(found.into_iter().map(|file| (file.to_owned(), None)));
        places
    }

    /// The places in the project that the result gives, and those of its stack trace.
    fn reported(&self, test: &TestResult, project: &str) -> Vec<Place> {
        let trace = test.stack_trace.as_deref().unwrap_or_default().lines();
        let frames = trace.filter(|line| !stack::is_library_frame(line)).filter_map(stack::frame);
        // A stack trace is text, so its paths still start at the test's own project.
        let frames = frames.map(|mut frame| {
            frame.file = files::slashed(&Path::new(project).join(&frame.file));
            frame
        });
        let places = test.declared_at.iter().chain(&test.location).cloned().chain(frames);
        let places = places
            .filter_map(|place| Some((files::relative(self.project, &place.file)?, place.line)));
        places.filter(|(file, _)| self.exists(file)).collect()
    }

    fn exists(&self, file: &str) -> bool {
        self.sources.canonical(file).is_some()
    }

    fn by_module(&self) -> &PathsByName {
        self.by_module.get_or_init(|| {
            let mut by_module = PathsByName::default();
            for path in self.sources.paths().filter(|path| is_code(path)) {
                by_module.add(module_name(path), path);
            }
            by_module
        })
    }

    fn by_word(&self) -> &PathsByName {
        self.by_word.get_or_init(|| {
            let mut by_word = PathsByName::default();
            for path in self.sources.paths().filter(|path| self.sources.holds_tests(path)) {
                let text = self.sources.text(path).unwrap_or_default();
                for word in words(&text).collect::<HashSet<_>>() {
                    by_word.add(word, path);
                }
            }
            by_word
        })
    }
}
