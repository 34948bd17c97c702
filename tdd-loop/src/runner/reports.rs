//! Report files, of which only those written during this run count.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use globset::{GlobBuilder, GlobMatcher};
use ignore::WalkBuilder;
use testrig_model::{Event, Problem, ProblemKind};

use crate::files::{self, Stamp};

/// Reports that lie where old ones may lie too.
pub(crate) struct Watched {
    globs: Vec<(PathBuf, GlobMatcher)>,
    before: HashMap<PathBuf, Stamp>,
}

impl Watched {
    /// Notes the files that `globs` match before the run. A folder stands for the reports in it.
    pub(crate) fn new<G: AsRef<str>>(project: &Path, globs: &[G]) -> Result<Self, Problem> {
        let globs = globs.iter().map(|glob| compile(project, glob.as_ref()));
        let mut watched = Self { globs: globs.collect::<Result<_, _>>()?, before: HashMap::new() };
        watched.before = watched.matches().collect();
        Ok(watched)
    }

    /// The files that are new or were written again since, in order.
    pub(crate) fn fresh(&self) -> Vec<PathBuf> {
        let fresh = self.matches().filter(|(file, stamp)| self.before.get(file) != Some(stamp));
        let mut fresh: Vec<PathBuf> = fresh.map(|(file, _)| file).collect();
        fresh.sort();
        fresh.dedup();
        fresh
    }

    pub(crate) fn had_old_files(&self) -> bool {
        !self.before.is_empty()
    }

    fn matches(&self) -> impl Iterator<Item = (PathBuf, Stamp)> {
        self.globs.iter().flat_map(|(base, glob)| {
            let pattern = glob.glob().glob();
            WalkBuilder::new(base)
                .standard_filters(false)
                .max_depth((!pattern.contains("**")).then(|| pattern.matches('/').count() + 1))
                .filter_entry(|entry| {
                    !files::TOOL_FOLDERS.iter().any(|it| entry.file_name() == *it)
                })
                .build()
                .filter_map(Result::ok)
                .filter(move |entry| {
                    entry.path().strip_prefix(base).is_ok_and(|it| glob.is_match(it))
                })
                .filter_map(|entry| {
                    let metadata = fs::metadata(entry.path()).ok().filter(|it| it.is_file())?;
                    Some((entry.into_path(), Stamp::of(&metadata)))
                })
        })
    }
}

/// The folder to search, and the glob for paths within it.
fn compile(project: &Path, glob: &str) -> Result<(PathBuf, GlobMatcher), Problem> {
    let is_folder = glob.ends_with('/') || project.join(glob).is_dir();
    let glob =
        if is_folder { format!("{}/**/*.xml", glob.trim_end_matches('/')) } else { glob.into() };
    let fixed = glob.find(['*', '?', '[', '{']).unwrap_or(glob.len());
    let (base, rest) =
        glob.split_at(glob[..fixed].rfind(std::path::is_separator).map_or(0, |at| at + 1));
    let compiled = GlobBuilder::new(rest).literal_separator(true).build().map_err(|error| {
        Problem::new(ProblemKind::Setup, format!("`{glob}` is not a valid glob: {}", error.kind()))
            .with_hint("correct --results; `**` stands for any number of folders")
    })?;
    Ok((files::tidy(&project.join(base)), compiled.compile_matcher()))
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
