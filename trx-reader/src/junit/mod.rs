//! JUnit XML, in the dialects of Surefire, Gradle, pytest, jest, nextest, GoogleTest and others.
//!
//! Every `testcase` counts once, at any depth, and the counters in the headers are ignored. A case
//! with a `failure` or an `error` failed. Otherwise one with `skipped`, or with a `status` or
//! `result` that says so, was skipped. A `failure` or `error` directly under a suite is a
//! [`Problem`]. Reruns are a result's [`attempts`](crate::TestResult::attempts).

mod case;

use std::io::BufRead;

use testrig_model::{Event, NamedBy, Problem, ProblemKind, Run};

use self::case::{Case, Fault};
use crate::Error;
use crate::entry::{self, Entry, Wanted};
use crate::properties::Extras;
use crate::xml::{self, Xml, filled};

const FORMAT: &str = "a JUnit report";

/// Reads a whole report.
///
/// # Errors
///
/// If the report is empty, cut off, malformed or of another format.
pub fn read(source: impl BufRead) -> Result<Run, Error> {
    Reader::new(source).collect()
}

/// Reads a report one result at a time, in constant memory. Nothing follows an error.
pub struct Reader<R> {
    xml: Xml<R>,
    /// The suites that the cursor is in, outermost first.
    suites: Vec<Suite>,
    state: State,
    cases: usize,
    has_nameless_case: bool,
}

#[derive(Default)]
struct Suite {
    name: Option<String>,
    file: Option<String>,
    extras: Option<Extras>,
}

#[derive(PartialEq)]
enum State {
    Unread,
    Reading,
    Done,
}

impl<R: BufRead> Reader<R> {
    /// A reader that has read nothing yet.
    pub fn new(source: R) -> Self {
        let xml = Xml::new(source);
        Self { xml, suites: Vec::new(), state: State::Unread, cases: 0, has_nameless_case: false }
    }

    pub(crate) fn next_entry(&mut self, wanted: Wanted) -> Option<Result<Entry, Error>> {
        if self.state == State::Done {
            return None;
        }
        let entry = self.advance(wanted).map_err(|cause| {
            self.state = State::Done;
            self.xml.locate(cause)
        });
        entry.transpose()
    }

    fn advance(&mut self, wanted: Wanted) -> xml::Result<Option<Entry>> {
        if self.state == State::Unread {
            self.state = State::Reading;
            let root = self.xml.root(FORMAT)?;
            self.suites.push(match root.name() {
                "testsuite" => Suite::of(&root)?,
                // The name here is the tool's or the run's, and would differ between shards.
                "testsuites" | "testrun" => Suite::default(),
                _ => return Err(root.is_not(FORMAT)),
            });
        }
        while !self.suites.is_empty() {
            let Some(element) = self.xml.child()? else {
                self.suites.pop();
                continue;
            };
            match element.name() {
                "testsuite" => self.suites.push(Suite::of(&element)?),
                "testcase" => {
                    self.cases += 1;
                    if wanted == Wanted::Failures
                        && let Some(outcome) = case::plain_outcome(&element)?
                    {
                        return self.xml.skip().map(|()| Some(Entry::Counted(outcome)));
                    }
                    let case = Case::start(&element, &self.suites, self.cases)?;
                    let (mut result, own) = case.finish(&mut self.xml)?;
                    if let Some(kind) = own.as_ref().and_then(|extras| extras.problem) {
                        let problem = Problem::new(kind, result.message.unwrap_or_default());
                        return Ok(Some(
                            problem.with_detail(&result.stack_trace.unwrap_or_default()).into(),
                        ));
                    }
                    let of_suite = self.suites.last().and_then(|suite| suite.extras.as_ref());
                    of_suite.into_iter().chain(&own).for_each(|extras| extras.apply(&mut result));
                    self.has_nameless_case |= result.named_by == NamedBy::Position;
                    return Ok(Some(result.into()));
                }
                "failure" | "error" => {
                    let fault = Fault::start(&element)?.finish(&mut self.xml)?;
                    return Ok(Some(self.suite_problem(fault).into()));
                }
                "properties" => {
                    let extras = case::read_extras(&mut self.xml)?;
                    self.suites
                        .last_mut()
                        .into_iter()
                        .for_each(|suite| suite.extras.clone_from(&extras));
                }
                "system-out" | "system-err" => self.xml.skip()?,
                // Cases count wherever they are, so an unknown wrapper is a suite with no name.
                _ => self.suites.push(Suite::default()),
            }
        }
        self.xml.finish()?;
        self.state = State::Done;
        let warning = "some tests in a JUnit report have no name, so their positions stand in";
        Ok(self.has_nameless_case.then(|| Event::warning(warning).into()))
    }

    fn suite_problem(&self, fault: Fault) -> Problem {
        let suite = self.suites.iter().rev().find_map(|suite| suite.name.as_deref());
        let cause = fault.message.as_deref().unwrap_or("no reason is given");
        let message = format!("the suite {} failed: {cause}", suite.unwrap_or("without a name"));
        Problem::new(ProblemKind::RunFailed, message).with_detail(&fault.trace.unwrap_or_default())
    }
}

impl Suite {
    fn of(element: &xml::Element<'_>) -> xml::Result<Self> {
        let [name, file] = element.attributes(["name", "file"])?;
        Ok(Self { name: filled(name), file: filled(file), extras: None })
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_entry(Wanted::All).and_then(entry::event)
    }
}
