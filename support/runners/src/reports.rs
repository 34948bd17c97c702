//! Report files, of which only those written during this run count.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use testrig_files::Stamp;
use testrig_model::Event;
use trx_reader::files::{GlobError, matching};

/// Reports that lie where old ones may lie too.
pub(crate) struct Watched {
    project: PathBuf,
    globs: Vec<String>,
    before: BTreeMap<PathBuf, Stamp>,
}

impl Watched {
    /// Notes the files that `globs` match before the run. A folder stands for the reports in it.
    pub(crate) fn new<G: AsRef<str>>(project: &Path, globs: &[G]) -> Result<Self, GlobError> {
        let globs = globs.iter().map(|glob| glob.as_ref().to_owned()).collect();
        let mut watched = Self { project: project.to_owned(), globs, before: BTreeMap::new() };
        watched.before = watched.matches()?;
        Ok(watched)
    }

    /// The files that are new or were written again since, in order.
    pub(crate) fn fresh(&self) -> Vec<PathBuf> {
        let matches = self.matches().unwrap_or_default().into_iter();
        matches
            .filter(|(file, stamp)| self.before.get(file) != Some(stamp))
            .map(|(file, _)| file)
            .collect()
    }

    pub(crate) fn had_old_files(&self) -> bool {
        !self.before.is_empty()
    }

    fn matches(&self) -> Result<BTreeMap<PathBuf, Stamp>, GlobError> {
        let mut stamps = BTreeMap::new();
        for glob in &self.globs {
            let files = matching(&self.project, glob)?.into_iter();
            stamps.extend(
                files.filter_map(|file| file.metadata().ok().map(|it| (file, Stamp::of(&it)))),
            );
        }
        Ok(stamps)
    }
}

/// One path in the scratch folder that a command may write several reports to, one after another.
pub(crate) struct Slot {
    path: PathBuf,
    kept: Vec<PathBuf>,
}

impl Slot {
    pub(crate) fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), kept: Vec::new() }
    }

    /// Moves a finished JUnit report out of the way of the next.
    pub(crate) fn poll(&mut self) {
        let aside = self.path.with_extension(self.kept.len().to_string());
        if self.is_complete().unwrap_or(false) && fs::rename(&self.path, &aside).is_ok() {
            self.kept.push(aside);
        }
    }

    pub(crate) fn reports(&mut self) -> Vec<PathBuf> {
        let last = self.path.exists().then(|| self.path.clone());
        self.kept.drain(..).chain(last).collect()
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

/// The events of a report that `--results` matches, in any format. Coverage beside it has none.
pub(crate) fn named_events(path: &Path) -> Vec<Event> {
    let source = File::open(path).map(BufReader::new).map_err(trx_reader::Error::from);
    let events: Vec<_> =
        source.map_or_else(|error| vec![Err(error)], |it| trx_reader::test_events(it).collect());
    let is_coverage =
        |error: &trx_reader::Error| matches!(error.kind(), trx_reader::ErrorKind::OtherKind { .. });
    let events = events.into_iter().filter(|event| !event.as_ref().is_err_and(is_coverage));
    events
        .map(|event| event.unwrap_or_else(|error| Event::Problem(error.in_file(path).into())))
        .collect()
}
