//! Finds reports by file, folder or glob, reads them in parallel, and merges them.
//!
//! ```no_run
//! use trx_reader::{Run, files::Reports};
//!
//! let mut run = Run::default();
//! Reports::find(["TestResults", "web/**/junit.xml"]).read_tests(&mut run);
//! println!("{:?}, {} problems", run.summary(), run.problems.len());
//! ```
//!
//! Reports are read in the order of their paths, so the order in which they are named does not
//! matter. A file that is named twice, or is a copy of another, counts once. Nothing else is
//! collapsed: a test that is in two different reports ran twice.

mod copies;
mod filter;
mod find;
mod parallel;
mod shards;
mod unify;

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use testrig_model::text::counted;
use testrig_model::{Coverage, Event, EventSink, Outcome, Problem, ProblemKind, Reason, Summary};

pub use self::filter::PathFilter;
use self::find::{Found, Origin};
pub use self::find::{GlobError, matching};
use crate::entry::{Entry, Wanted};
use crate::{Error, ErrorKind, format, trx};

const BUFFER_BYTES: usize = 64 << 10;

/// A set of report files.
#[derive(Debug)]
pub struct Reports {
    found: Vec<Found>,
    /// The inputs, for saying that one of them gave no report.
    inputs: Vec<PathBuf>,
    problems: Vec<Problem>,
}

/// What came of trying to read a file.
enum Ending {
    Read,
    /// It lay in a folder or matched a glob, and is something else. `true` if we can read its kind.
    Skipped(bool),
    Failed(Box<Problem>),
}

impl Reports {
    /// Each input is a file, a folder, a glob, or `-` for standard input.
    ///
    /// In a folder, at any depth, `.trx`, `.xml` and `.json` files are tried, and those of other
    /// formats are passed over. An input that gives no report at all becomes a problem.
    pub fn find<P: AsRef<Path>>(inputs: impl IntoIterator<Item = P>) -> Self {
        let mut inputs: Vec<PathBuf> =
            inputs.into_iter().map(|input| input.as_ref().to_owned()).collect();
        inputs.sort();
        inputs.dedup();
        let (mut found, mut problems) = (Vec::new(), Vec::new());
        inputs.retain(|input| match find::expand(input) {
            Ok(files) => {
                found.extend(files);
                true
            }
            Err(problem) => {
                problems.push(problem);
                false
            }
        });
        Self { found, inputs, problems }
    }

    /// Leaves out these files where a folder or a glob has them, such as reports about to be written.
    #[must_use]
    pub fn without<P: AsRef<Path>>(mut self, files: impl IntoIterator<Item = P>) -> Self {
        let unwanted: Vec<PathBuf> =
            files.into_iter().filter_map(|file| file.as_ref().canonicalize().ok()).collect();
        let is_unwanted =
            |it: &Found| it.path.canonicalize().is_ok_and(|path| unwanted.contains(&path));
        self.found
            .retain(|it| unwanted.is_empty() || it.origin == Origin::Named || !is_unwanted(it));
        self
    }

    /// Gives the events of every test report. A file that cannot be read ends with a problem.
    pub fn read_tests(self, events: &mut dyn EventSink) {
        self.read_results(Wanted::All, events);
    }

    /// Like [`read_tests`](Self::read_tests), but faster: it gives only the results that failed or
    /// were flaky, and returns the counts of the others.
    pub fn read_failures(self, events: &mut dyn EventSink) -> Summary {
        self.read_results(Wanted::Failures, events)
    }

    fn read_results(self, wanted: Wanted, events: &mut dyn EventSink) -> Summary {
        let unlisted = Mutex::new(Summary::default());
        let read = |found: &Found, source, send: &mut dyn FnMut(Event)| {
            let name = found.path.to_string_lossy();
            let framework = trx::framework_in(&name);
            // Counts have no order. Sent on, they would make this file wait for those before it.
            let mut counted = Summary::default();
            let ending = format::test_entries(source, wanted).try_for_each(|entry| {
                match entry? {
                    Entry::Counted(outcome) => counted.count(outcome),
                    Entry::Event(Event::TestFinished(test))
                        if wanted == Wanted::Failures
                            && test.outcome != Outcome::Failed
                            && test.reason != Some(Reason::Flaky) =>
                    {
                        counted.count(test.outcome);
                    }
                    Entry::Event(Event::TestFinished(mut test)) if test.framework.is_none() => {
                        test.framework = framework.map(str::to_owned);
                        send(Event::TestFinished(test));
                    }
                    Entry::Event(Event::Problem(problem))
                        if problem.location.is_none() && name != find::STDIN =>
                    {
                        send(problem.at(crate::Location::new(&*name, None)).into());
                    }
                    Entry::Event(event) => send(event),
                }
                Ok(())
            });
            let mut sum = unlisted.lock().unwrap_or_else(PoisonError::into_inner);
            sum.total += counted.total;
            sum.passed += counted.passed;
            sum.skipped += counted.skipped;
            ending
        };
        let of_files = self.read_each("test", read, |event| events.emit(event));
        of_files.into_iter().for_each(|event| events.emit(event));
        unlisted.into_inner().unwrap_or_else(PoisonError::into_inner)
    }

    /// The merged coverage of every coverage report. Problems and warnings go to `events`.
    ///
    /// Paths are relative to `root` where the file is found under it, also if the report was made
    /// on another machine.
    pub fn read_coverage(self, root: &Path, events: &mut dyn EventSink) -> Coverage {
        let read = |_: &Found, source, send: &mut dyn FnMut(Coverage)| {
            let coverage = format::read_coverage_with(source, &|path| root.join(path).is_file())?;
            send(unify::localise(coverage, root));
            Ok(())
        };
        let mut merger = unify::Merger::default();
        self.read_each("coverage", read, |coverage| merger.add(coverage))
            .into_iter()
            .for_each(|it| events.emit(it));
        merger.finish(root)
    }

    /// Reads each distinct file, and returns what is to be said of the files themselves.
    fn read_each<T: Send>(
        self,
        kind: &str,
        read: impl Fn(&Found, Box<dyn BufRead>, &mut dyn FnMut(T)) -> Result<(), Error> + Sync,
        take: impl FnMut(T),
    ) -> Vec<Event> {
        let groups = copies::group(self.found);
        let attempt = |group: &Vec<Found>, send: &mut dyn FnMut(T)| {
            let (found, mut shard) = (&group[0], None);
            let ended = open(&found.path).map_err(Error::from).and_then(|mut source| {
                shard = source.fill_buf().ok().and_then(shards::marked_in);
                read(found, source, send)
            });
            (found.ending(ended), shard)
        };
        let endings = parallel::in_order(&groups, attempt, take);

        let mut events: Vec<Event> = self.problems.into_iter().map(Event::from).collect();
        let (mut fruitless, mut foreign, mut parts) = (self.inputs, Vec::new(), Vec::new());
        for (group, (ending, shard)) in groups.iter().zip(endings) {
            if let Ending::Skipped(is_known) = ending {
                foreign.extend((!is_known).then(|| group[0].path.display()));
                continue;
            }
            parts.extend(shard.map(|shard| (shard, &*group[0].path)));
            fruitless.retain(|input| group.iter().all(|found| found.input != *input));
            events.extend(copies::warning(group).map(Event::warning));
            if let Ending::Failed(problem) = ending {
                events.push((*problem).into());
            }
        }
        events.extend(shards::check(&parts).into_iter().map(Event::from));
        if let Some(first) = foreign.first() {
            events.push(Event::warning(format!(
                "passed over {} of an unknown format, such as {first}",
                counted(foreign.len(), "XML file")
            )));
        }
        events.extend(fruitless.iter().map(|input| {
            let problem = Problem::new(
                ProblemKind::Unreadable,
                format!("{}: no {kind} report is there", input.display()),
            );
            problem.with_hint("check the path, and that the tests were asked to write one").into()
        }));
        events
    }
}

impl Found {
    fn ending(&self, result: Result<(), Error>) -> Ending {
        let Err(error) = result else { return Ending::Read };
        let has_extension =
            |wanted| self.path.extension().is_some_and(|it| it.eq_ignore_ascii_case(wanted));
        match (error.kind(), self.origin) {
            (ErrorKind::OtherKind { .. }, Origin::Glob | Origin::Folder) => Ending::Skipped(true),
            (ErrorKind::WrongFormat { .. } | ErrorKind::Empty, Origin::Folder)
                if has_extension("json") =>
            {
                Ending::Skipped(true)
            }
            (ErrorKind::WrongFormat { found, .. }, Origin::Folder)
                if !has_extension("trx") && found != crate::xml::NOT_XML =>
            {
                Ending::Skipped(false)
            }
            _ if self.path == Path::new(find::STDIN) => {
                Ending::Failed(Box::new(error.in_file("standard input").into()))
            }
            _ => Ending::Failed(Box::new(error.in_file(&self.path).into())),
        }
    }
}

fn open(path: &Path) -> io::Result<Box<dyn BufRead>> {
    Ok(match path == Path::new(find::STDIN) {
        true => Box::new(BufReader::with_capacity(BUFFER_BYTES, io::stdin())),
        false => Box::new(BufReader::with_capacity(BUFFER_BYTES, File::open(path)?)),
    })
}
