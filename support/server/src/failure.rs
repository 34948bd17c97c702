//! Turns a failed result or a problem into what an editor shows: a message with its places.

use std::collections::HashMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use testrig_failure::stack;
use testrig_files as files;
use testrig_model::{self as model, Problem, TestResult, text};

use crate::diagnostics::Mark;
use crate::lsp::{Location, Range};
use crate::protocol::{Failure, Frame};
use crate::uris::Uris;

const MAX_FRAMES: usize = 50;
/// What a diagnostic shows of a message, and of each value.
const MAX_SHOWN_BYTES: usize = 2000;

/// The source files of one project, as one job saw them.
pub(crate) struct Sources {
    /// Where the paths of events start.
    root: PathBuf,
    /// Where the paths within a stack trace start.
    folder: PathBuf,
    /// Stands for the place of what has none.
    marker: PathBuf,
    texts: HashMap<PathBuf, Arc<str>>,
}

impl Sources {
    pub(crate) fn new(root: PathBuf, folder: PathBuf, marker: PathBuf) -> Self {
        Self { root, folder, marker, texts: HashMap::new() }
    }

    /// The absolute path of a file that an event names.
    pub(crate) fn path(&self, file: &str) -> PathBuf {
        files::tidy(&self.root.join(file))
    }

    /// The file and line of a place, if that file exists.
    fn existing(&self, place: Option<&model::Location>) -> Option<(PathBuf, u32)> {
        let place = place?;
        let file = self.path(&place.file);
        file.is_file().then(|| (file, place.line.unwrap_or(1)))
    }

    /// The frames of a trace whose files exist, innermost first, each with its line of the trace.
    fn frames<'a>(&self, trace: &'a str) -> Vec<(&'a str, PathBuf, u32)> {
        let mut frames = Vec::new();
        for line in trace.lines() {
            let Some(place) = stack::frame(line) else { continue };
            let file = files::tidy(&self.folder.join(&place.file));
            if file.is_file() {
                frames.push((line.trim(), file, place.line.unwrap_or(1)));
            }
        }
        // Python lists the innermost frame last.
        if frames.first().is_some_and(|(_, file, _)| file.extension() == Some("py".as_ref())) {
            frames.reverse();
        }
        frames.truncate(MAX_FRAMES);
        frames
    }

    fn mark(&mut self, place: Option<(PathBuf, u32)>, message: String) -> Mark {
        let (file, line) = place.unwrap_or_else(|| (self.marker.clone(), 1));
        let read = || files::read_text(&file).unwrap_or_default().into();
        let source = self.texts.entry(file.clone()).or_insert_with(read).clone();
        Mark { file, line, source, message }
    }

    /// Describes a failed result of a test that is `declared` at a file and line.
    pub(crate) fn of_result(
        &mut self,
        result: &TestResult,
        declared: Option<(PathBuf, u32)>,
        uris: &Uris,
    ) -> (Failure, Vec<Mark>) {
        let frames = self.frames(result.stack_trace.as_deref().unwrap_or_default());
        let place = self.existing(result.location.as_ref()).or(declared.clone());
        let plain = |text: &Option<String>| Some(text::plain(text.as_ref()?).into_owned());
        let mut failure = Failure {
            message: plain(&result.message).unwrap_or_else(|| "it failed".to_owned()),
            expected: plain(&result.expected),
            actual: plain(&result.actual),
            location: place.as_ref().map(|(file, line)| location(file, *line, uris)),
            stack: Vec::new(),
        };
        for (label, file, line) in &frames {
            let label = text::one_line(&label.replace(&format!("{}/", self.root.display()), ""));
            failure.stack.push(Frame { label, location: location(file, *line, uris) });
        }

        let message = diagnostic_text(&result.title(), &failure);
        let mut marks = vec![self.mark(place, message.clone())];
        // Whoever ran the test is looking at its file, and not at the one in which it failed.
        if let Some((own_file, own_line)) = declared.filter(|(file, _)| *file != marks[0].file) {
            let call = frames.iter().find(|(_, file, _)| *file == own_file);
            let line = call.map_or(own_line, |(.., line)| *line);
            marks.push(self.mark(Some((own_file, line)), message));
        }
        (failure, marks)
    }

    pub(crate) fn mark_of_problem(&mut self, problem: &Problem) -> Mark {
        let place = self.existing(problem.location.as_ref());
        let message = match (&place, &problem.hint) {
            (Some(_), None) => text::plain(&problem.message).into_owned(),
            _ => in_full(problem),
        };
        self.mark(place, text::clip(&message, MAX_SHOWN_BYTES).into_owned())
    }

    pub(crate) fn of_problem(&self, problem: &Problem, uris: &Uris) -> Failure {
        let place = self.existing(problem.location.as_ref());
        let location = place.map(|(file, line)| location(&file, line, uris));
        Failure { message: in_full(problem), location, ..Failure::default() }
    }
}

/// A problem with its place, its way out and its evidence.
pub(crate) fn in_full(problem: &Problem) -> String {
    let detail = problem.detail.as_ref().map(|detail| format!("\n{detail}")).unwrap_or_default();
    text::plain(&format!("{problem}{detail}")).into_owned()
}

fn location(file: &Path, line: u32, uris: &Uris) -> Location {
    Location { uri: uris.of(file), range: Range::at_line(line) }
}

fn diagnostic_text(title: &str, failure: &Failure) -> String {
    let shown = |text| text::clip(text, MAX_SHOWN_BYTES);
    let mut text = format!("{}: {}", text::one_line(&shown(title)), shown(&failure.message));
    let lower_case = failure.message.to_lowercase();
    let names_values = lower_case.contains("expected:");
    if let (Some(expected), Some(actual), false) =
        (&failure.expected, &failure.actual, names_values)
    {
        // Writing to a string cannot fail.
        let _ = write!(text, "\nExpected: {}\nActual: {}", shown(expected), shown(actual));
    }
    text
}
