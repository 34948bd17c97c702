//! Report files, of which only those written during this run count.
//!
//! A [`ReportGlob`] tells them from stale ones in the project by each file's stamp from before the
//! run. A [`ReportSlot`] is a path in the scratch folder, where none can be stale.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use testrig_files::Stamp;
use testrig_model::{Event, Problem, ProblemKind};
use trx_reader::files::{GlobError, matching};

/// The reports of one glob, which lie where old ones may lie too.
pub(crate) struct ReportGlob {
    project: PathBuf,
    pub(crate) glob: String,
    before: BTreeMap<PathBuf, Stamp>,
}

impl ReportGlob {
    /// Notes the files that `glob` matches before the run. A folder stands for the reports in it.
    pub(crate) fn new(project: &Path, glob: &str) -> Result<Self, GlobError> {
        Ok(Self {
            project: project.to_owned(),
            glob: glob.to_owned(),
            before: stamps(project, glob)?,
        })
    }

    /// The files that are new or were written again since, in order.
    pub(crate) fn fresh(&self) -> Result<Vec<PathBuf>, GlobError> {
        let mut now = stamps(&self.project, &self.glob)?;
        now.retain(|file, stamp| self.before.get(file) != Some(stamp));
        Ok(now.into_keys().collect())
    }

    /// The problem of a run that wrote none.
    pub(crate) fn missing(&self) -> Problem {
        let glob = &self.glob;
        let message = if self.before.is_empty() {
            format!("the command wrote no report that `{glob}` matches")
        } else {
            format!("the reports that `{glob}` matches are stale: this run did not write them")
        };
        Problem::new(ProblemKind::Unreadable, message).with_hint(
            "check the glob, which is relative to the project, and the command's own settings",
        )
    }
}

fn stamps(project: &Path, glob: &str) -> Result<BTreeMap<PathBuf, Stamp>, GlobError> {
    let files = matching(project, glob)?.into_iter();
    Ok(files.filter_map(|file| Some((file.clone(), Stamp::of_file(&file)?))).collect())
}

/// One path in the scratch folder that a command may write several reports to, one after another.
pub(crate) struct ReportSlot {
    path: PathBuf,
    kept: Vec<PathBuf>,
}

impl ReportSlot {
    pub(crate) fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), kept: Vec::new() }
    }

    /// Moves a finished JUnit report out of the way of the next.
    pub(crate) fn poll(&mut self) {
        let aside = self.path.with_extension(self.kept.len().to_string());
        // A report that is not there yet, or cannot be moved, is tried again at the next poll.
        if self.is_complete().unwrap_or(false) && fs::rename(&self.path, &aside).is_ok() {
            self.kept.push(aside);
        }
    }

    /// Every report that was written, a last one that was cut off too.
    pub(crate) fn reports(&mut self) -> Vec<PathBuf> {
        let mut reports = std::mem::take(&mut self.kept);
        if self.path.exists() {
            reports.push(self.path.clone());
        }
        reports
    }

    fn is_complete(&self) -> std::io::Result<bool> {
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::End(-16))?;
        let mut end = [0; 16];
        file.read_exact(&mut end)?;
        Ok(end.trim_ascii_end().ends_with(b"</testsuites>"))
    }
}

/// The events of a JUnit report. One that cannot be read ends with a problem.
pub(crate) fn junit_events(path: &Path) -> Box<dyn Iterator<Item = Event> + '_> {
    let as_event = move |error: trx_reader::Error| Event::Problem(error.in_file(path).into());
    match File::open(path) {
        Ok(file) => {
            let events = trx_reader::junit::Reader::new(BufReader::new(file));
            Box::new(events.map(move |event| event.unwrap_or_else(as_event)))
        }
        Err(error) => Box::new(std::iter::once(as_event(error.into()))),
    }
}

/// The events of a report in any format; `None` for coverage, which may lie beside the results.
pub(crate) fn named_events(path: &Path) -> Option<Vec<Event>> {
    let as_event = |error: trx_reader::Error| Event::Problem(error.in_file(path).into());
    let file = match File::open(path) {
        Ok(file) => file,
        Err(error) => return Some(vec![as_event(error.into())]),
    };
    let mut events = Vec::new();
    for event in trx_reader::test_events(BufReader::new(file)) {
        match event {
            Ok(event) => events.push(event),
            Err(error) if matches!(error.kind(), trx_reader::ErrorKind::OtherKind { .. }) => {
                return None;
            }
            Err(error) => events.push(as_event(error)),
        }
    }
    Some(events)
}
