//! Describes where something failed, in words that survive moved lines and reformatting.
//!
//! Line numbers are masked as noise, so a fingerprint takes the source at that line instead: the
//! name of the function, and the statement without its layout.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use testrig_failure::stack;
use testrig_files::{self as files, read_text};
use testrig_guard::conventions::{has_checker_name, is_code, is_test_code};
use testrig_model::{Location, Problem, TestResult};

const MAX_FRAMES: usize = 8;
const MAX_STATEMENT_LINES: usize = 12;

/// The project's source files, each read when a failure first points to it.
pub(crate) struct SourceLines<'a> {
    project: &'a Path,
    sources: HashMap<String, Vec<String>>,
}

impl<'a> SourceLines<'a> {
    pub(crate) fn new(project: &'a Path) -> Self {
        Self { project, sources: HashMap::new() }
    }

    /// The test's own statements on the way to the failure, and the function that it happened in.
    /// A line of the code under test is left out, because a futile edit changes it.
    pub(crate) fn of_test(&mut self, test: &TestResult) -> String {
        let trace = test.stack_trace.as_deref().unwrap_or_default().lines();
        let frames = trace.filter(|line| !stack::is_library_frame(line)).filter_map(stack::frame);
        let mut words =
            test.location.as_ref().map(|place| self.function(place)).unwrap_or_default();
        for place in test.location.iter().cloned().chain(frames.take(MAX_FRAMES)) {
            let statement = self.statement(&place);
            let file = files::relative(self.project, &place.file).unwrap_or_default();
            if (is_test_code(&file) || statement.starts_with("assert"))
                && !words.contains(&statement)
            {
                words.push_str(&statement);
            }
        }
        words
    }

    /// Syntax errors all read alike, so the line itself has to tell them apart.
    pub(crate) fn of_problem(&mut self, problem: &Problem) -> String {
        let Some(place) = &problem.location else { return String::new() };
        let is_syntax = problem.message.to_lowercase().contains("syntax");
        let mut words = self.function(place);
        if is_syntax {
            words.push_str(&self.statement(place));
        }
        words
    }

    /// The statements of tests that output in no known format points to, since their line numbers
    /// are masked and may be all that tells two failures apart.
    pub(crate) fn of_output(&mut self, lines: &[String]) -> String {
        let places = lines.iter().filter_map(|line| test_place(line));
        let statements: BTreeSet<String> = places.map(|place| self.statement(&place)).collect();
        statements.into_iter().collect()
    }

    /// The lines up to and including `place`, and those from it on.
    fn lines(&mut self, place: &Location) -> Option<(&[String], &[String])> {
        let file = files::relative(self.project, &place.file)?;
        let lines = self.sources.entry(file).or_insert_with_key(|file| {
            // A file that cannot be read adds nothing: failures then only look more alike.
            read_text(&self.project.join(file))
                .unwrap_or_default()
                .lines()
                .map(str::to_owned)
                .collect()
        });
        let line = place.line? as usize;
        Some((lines.get(..line)?, lines.get(line.checked_sub(1)?..)?))
    }

    /// The letters, digits and operators from `place` on, until its brackets are closed.
    fn statement(&mut self, place: &Location) -> String {
        let (_, lines) = self.lines(place).unwrap_or_default();
        let mut statement = String::new();
        let mut depth = 0;
        for line in lines.iter().take(MAX_STATEMENT_LINES) {
            let code = line
                .split(" #")
                .next()
                .and_then(|code| code.split(" //").next())
                .unwrap_or_default();
            statement
                .extend(code.chars().filter(|c| c.is_alphanumeric() || "<>=!+-*".contains(*c)));
            depth += code.matches(['(', '[']).count() as isize
                - code.matches([')', ']']).count() as isize;
            if depth <= 0 {
                break;
            }
        }
        statement
    }

    /// The name of the nearest function that starts above `place`.
    fn function(&mut self, place: &Location) -> String {
        let (lines, _) = self.lines(place).unwrap_or_default();
        let name = lines.iter().rev().take(300).find_map(|line| {
            let mut words = line.split_whitespace().take(5);
            words.find(|word| matches!(*word, "fn" | "def" | "func" | "function"))?;
            words.next()?.split(['(', '<']).next()
        });
        name.unwrap_or_default().to_owned()
    }
}

/// The first `test.sh:12` or `test.sh: line 12` in a line.
fn test_place(line: &str) -> Option<Location> {
    line.match_indices(':').find_map(|(at, _)| {
        let file = line[..at].rsplit([' ', '\t', '(', '[']).next().filter(|file| is_code(file))?;
        let after = line[at + 1..].trim_start().trim_start_matches("line ");
        let number: u32 = after.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        (is_test_code(file) || has_checker_name(file)).then(|| Location::new(file, number))
    })
}
