//! GitHub's workflow commands, which put a message beside a line of a pull request.

use std::io::{self, Write};
use std::path::Path;

use testrig_model::text::{clip, plain};
use testrig_model::{Location, Reason};

use crate::Report;

/// GitHub shows ten of each level per step, and keeps the rest only in the log.
const MAX_PER_KIND: usize = 50;
const MAX_MESSAGE_BYTES: usize = 4000;

pub(crate) fn write(report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut annotate = |level: &str, place: Option<&Location>, title: &str, message: &str| {
        write!(out, "::{level} ")?;
        if let Some(place) = place {
            write!(out, "file={},", property(&in_repository(&place.file, report.root)))?;
            place.line.map_or(Ok(()), |line| write!(out, "line={line},"))?;
        }
        writeln!(
            out,
            "title={}::{}",
            property(&clip(title, 200)),
            data(&clip(message, MAX_MESSAGE_BYTES))
        )
    };
    let run = report.run;
    for problem in run.problems.iter().take(MAX_PER_KIND) {
        annotate("error", problem.location.as_ref(), "testrig", &problem.message)?;
    }
    for test in run.failures().take(MAX_PER_KIND) {
        annotate(
            "error",
            test.location.as_ref(),
            &test.label(),
            test.message.as_deref().unwrap_or("failed"),
        )?;
    }
    for test in
        run.tests.iter().filter(|test| test.reason == Some(Reason::Flaky)).take(MAX_PER_KIND)
    {
        annotate("warning", test.location.as_ref(), &test.label(), "passed only on a retry")?;
    }
    let changed = report.changed_coverage.into_iter().flat_map(|coverage| coverage.files());
    for (file, lines) in
        changed.flat_map(|file| file.uncovered().map(move |lines| (file, lines))).take(MAX_PER_KIND)
    {
        let message = match lines.into_inner() {
            (first, last) if first == last => {
                (first, format!("No test runs changed line {first}."))
            }
            (first, last) => (first, format!("No test runs changed lines {first} to {last}.")),
        };
        annotate(
            "warning",
            Some(&Location::new(&file.path, message.0)),
            "Not covered",
            &message.1,
        )?;
    }
    let level = if report.status() == testrig_model::Status::Passed { "notice" } else { "error" };
    annotate(level, None, "testrig", &format!("{}: {}", report.headline(), report.figures()))
}

/// GitHub wants a path from the top of the repository. A report may give one on another machine.
fn in_repository(file: &str, root: &Path) -> String {
    let file = file.replace('\\', "/");
    let mut ends =
        std::iter::once(&*file).chain(file.match_indices('/').map(|(at, _)| &file[at + 1..]));
    let found = ends.find(|end| Path::new(end).is_relative() && root.join(end).is_file());
    let within = found.and_then(|end| {
        let path = root.join(end).canonicalize().ok()?;
        let top = path.ancestors().find(|folder| folder.join(".git").exists())?;
        Some(path.strip_prefix(top).ok()?.to_string_lossy().replace('\\', "/"))
    });
    within.unwrap_or_else(|| found.unwrap_or(&file).to_owned())
}

fn data(text: &str) -> String {
    plain(text).replace('%', "%25").replace('\n', "%0A")
}

fn property(text: &str) -> String {
    data(text).replace(':', "%3A").replace(',', "%2C")
}
