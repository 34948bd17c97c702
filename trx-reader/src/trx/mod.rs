//! TRX, as VSTest, Microsoft.Testing.Platform, MSTest and others write it.
//!
//! Each leaf under `Results` counts once, whatever its element's name: a result with inner results
//! counts through those alone. The counters in the summary are ignored. A run that failed outside
//! its tests, as when its host crashed, has a [`Problem`].
//!
//! | Outcome in the file | Counts as |
//! |---|---|
//! | `Passed`, `PassedButRunAborted`, `Warning`, `Completed` | passed |
//! | `NotExecuted`, `Inconclusive`, `Pending` | skipped |
//! | `NotRunnable`, from xUnit and without a message: an explicit test | skipped |
//! | Any other, or none | failed |

mod definition;
mod execution;
mod join;
mod summary;

use std::collections::VecDeque;
use std::io::BufRead;

use testrig_model::{Outcome, Problem, Run};

pub use self::definition::{Definition, TestId};
pub use self::execution::{Details, Execution};
use self::summary::RunFacts;
pub use crate::dotnet::Names;
use crate::entry::{self, Entry, Wanted};
use crate::xml::{self, Element, Xml};
use crate::{Error, ErrorKind};

const FORMAT: &str = "a TRX report";
const SECTIONS: &[&str] = &[
    "Build",
    "Description",
    "Results",
    "ResultSummary",
    "TestDefinitions",
    "TestEntries",
    "TestLists",
    "TestRunConfiguration",
    "TestSettings",
    "Times",
    "UserData",
];

/// Reads a whole report, with results and definitions joined.
///
/// # Errors
///
/// If the report is empty, cut off, malformed or of another format.
pub fn read(source: impl BufRead) -> Result<Run, Error> {
    entries(source, Wanted::All).filter_map(entry::event).collect()
}

/// The joined results, one at a time. Definitions may come last, so the results wait in a compact
/// form until the end of the file. An error comes after the results that precede it.
pub(crate) fn entries(
    source: impl BufRead,
    wanted: Wanted,
) -> impl Iterator<Item = Result<Entry, Error>> {
    join::joined(Reader::new(source), wanted)
}

/// One thing in a report.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Item {
    /// A leaf result. Its class and assembly are in the [`Definition`] with its `test_id`.
    Result(Execution),
    /// A test. It may come before or after its results, or be missing.
    Definition(Definition),
    /// A failure of the run itself. These come last.
    Problem(Problem),
}

/// Reads a report one item at a time, in constant memory. Nothing follows an error.
pub struct Reader<R> {
    xml: Xml<R>,
    state: State,
    has_namespace: bool,
    /// The results that the cursor is in, each with whether it has had an inner result.
    open: Vec<(Execution, bool)>,
    facts: RunFacts,
    last: definition::Recent,
    problems: VecDeque<Problem>,
}

/// Where in the document the cursor is.
#[derive(Clone, Copy, PartialEq)]
enum State {
    Start,
    FirstSection,
    Sections,
    Results,
    Definitions,
    End,
}

impl<R: BufRead> Reader<R> {
    /// A reader that has read nothing yet.
    pub fn new(source: R) -> Self {
        Self {
            xml: Xml::new(source),
            state: State::Start,
            has_namespace: false,
            open: Vec::new(),
            facts: RunFacts::default(),
            last: definition::Recent::default(),
            problems: VecDeque::new(),
        }
    }

    fn advance(&mut self) -> xml::Result<Option<Item>> {
        loop {
            let item = match self.state {
                State::Start => {
                    self.root()?;
                    None
                }
                State::FirstSection | State::Sections => {
                    self.section()?;
                    None
                }
                State::Results => self.result()?.map(Item::Result),
                State::Definitions => self.definition()?.map(Item::Definition),
                State::End => return Ok(self.problems.pop_front().map(Item::Problem)),
            };
            if item.is_some() {
                return Ok(item);
            }
        }
    }

    fn root(&mut self) -> xml::Result<()> {
        let root = self.xml.root_named(&["TestRun"], FORMAT)?;
        self.has_namespace = has_namespace(&root)?;
        self.state = State::FirstSection;
        Ok(())
    }

    fn section(&mut self) -> xml::Result<()> {
        let section = self.xml.child()?;
        if self.state == State::FirstSection {
            self.state = State::Sections;
            check_first_section(self.has_namespace, section.as_ref())?;
        }
        match section.as_ref().map(|tag| (tag, tag.name())) {
            Some((_, "Results")) => self.state = State::Results,
            Some((_, "TestDefinitions")) => self.state = State::Definitions,
            Some((summary, "ResultSummary")) => {
                self.facts.start_summary(summary)?;
                self.facts.finish_summary(&mut self.xml)?;
            }
            Some(_) => self.xml.skip()?,
            None => {
                self.xml.finish()?;
                self.problems = std::mem::take(&mut self.facts).problems().into();
                self.state = State::End;
            }
        }
        Ok(())
    }

    /// Takes one step among the results, and returns a leaf if that step ended one.
    fn result(&mut self) -> xml::Result<Option<Execution>> {
        match self.xml.child()? {
            Some(tag) => {
                if let Some((_, has_inner)) = self.open.last_mut() {
                    *has_inner = true;
                }
                self.open.push((Execution::start(&tag)?, false));
            }
            None if self.open.is_empty() => {
                self.state = State::Sections;
                return Ok(None);
            }
            // The inner results have ended, and their parent goes on.
            None => {}
        }
        let Some((execution, _)) = self.open.last_mut() else { return Ok(None) };
        if execution.read_until_inner_results(&mut self.xml)? {
            return Ok(None);
        }
        let Some((execution, has_inner)) = self.open.pop() else { return Ok(None) };
        // It may turn out to be a skip, and then it would explain no failure of the run.
        let may_be_a_skip = execution.is_not_runnable && execution.details.is_none();
        if execution.outcome == Outcome::Failed && !may_be_a_skip {
            self.facts.note_failure(&execution, has_inner);
        }
        Ok((!has_inner).then_some(execution))
    }

    fn definition(&mut self) -> xml::Result<Option<Definition>> {
        let Some(tag) = self.xml.child()? else {
            self.state = State::Sections;
            return Ok(None);
        };
        let definition =
            Definition::start(&tag, &mut self.last)?.finish(&mut self.xml, &mut self.last)?;
        Ok(Some(definition))
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Item, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        let item = self.advance().map_err(|cause| {
            self.state = State::End;
            self.xml.locate(cause)
        });
        item.transpose()
    }
}

pub(crate) fn has_namespace(root: &Element<'_>) -> xml::Result<bool> {
    let [namespace] = root.attributes(["xmlns"])?;
    Ok(namespace.is_some_and(|name| name.raw().contains("/VisualStudio/TeamTest/")))
}

pub(crate) fn check_first_section(
    has_namespace: bool,
    first: Option<&Element<'_>>,
) -> xml::Result<()> {
    if has_namespace || first.is_some_and(|tag| SECTIONS.contains(&tag.name())) {
        return Ok(());
    }
    let found = "its <TestRun> has neither TRX's namespace nor its sections".into();
    Err(ErrorKind::WrongFormat { expected: FORMAT, found })
}
