//! JUnit XML, in the dialects of Surefire, Gradle, pytest, jest, nextest, GoogleTest and others.
//!
//! Every `testcase` counts once, at any depth, whatever the headers count. A case failed if it has
//! a `failure` or an `error`, or a `status` or `result` that says so. Otherwise it was skipped if
//! it has `skipped`, or a `status` or `result` that says so. Reruns are a result's
//! [`attempts`](crate::TestResult::attempts).
//!
//! A `failure` or `error` directly under a suite is a [`Problem`], and so are a suite's `errors`
//! where nothing in it explains them.

mod case;

use std::io::BufRead;

use testrig_model::text::{counted, non_blank};
use testrig_model::{Event, NamedBy, Problem, ProblemKind, Run};

use self::case::{Case, Fault};
use crate::entry::{self, Entry, Wanted};
use crate::properties::Extras;
use crate::xml::{self, Xml, filled};
use crate::{Error, numbers};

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
    /// How many failures, errors and reruns have been seen.
    faults: u64,
}

#[derive(Default)]
struct Suite {
    name: Option<String>,
    file: Option<String>,
    /// What testrig recorded for all of its cases.
    extras: Option<Extras>,
    /// The errors that its header counts, and the faults that came before it.
    errors: u64,
    faults_before: u64,
    /// Its standard error, if it counts errors: that is where xUnit explains them.
    error_output: Option<String>,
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
        Self {
            xml,
            suites: Vec::new(),
            state: State::Unread,
            cases: 0,
            has_nameless_case: false,
            faults: 0,
        }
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
            let root = self.xml.root_named(&["testsuite", "testsuites", "testrun"], FORMAT)?;
            let mut suite = Suite::of(&root, 0)?;
            if root.name() != "testsuite" {
                // The name here is the tool's or the run's, and would differ between shards.
                suite.name = None;
                suite.file = None;
            }
            self.suites.push(suite);
        }
        while let Some(suite) = self.suites.last_mut() {
            let Some(element) = self.xml.child()? else {
                match self.end_suite() {
                    Some(problem) => return Ok(Some(problem.into())),
                    None => continue,
                }
            };
            match element.name() {
                "testsuite" => self.suites.push(Suite::of(&element, self.faults)?),
                "testcase" => {
                    self.cases += 1;
                    if wanted == Wanted::Failures
                        && let Some(outcome) = case::plain_outcome(&element)?
                    {
                        self.xml.skip()?;
                        return Ok(Some(Entry::Counted(outcome)));
                    }
                    let case = Case::start(&element, &self.suites, self.cases)?;
                    return self.finish_case(case).map(Some);
                }
                "failure" | "error" => {
                    self.faults += 1;
                    let fault = Fault::start(&element)?.finish(&mut self.xml)?;
                    let cause = fault.message.as_deref().unwrap_or("no reason is given");
                    return Ok(Some(self.suite_problem(cause, fault.trace).into()));
                }
                "properties" => suite.extras = case::read_extras(&mut self.xml)?,
                "system-err" if suite.errors > 0 => {
                    suite.error_output = non_blank(&self.xml.text()?);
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

    fn finish_case(&mut self, case: Case) -> xml::Result<Entry> {
        let (mut test, own_extras) = case.finish(&mut self.xml, &mut self.faults)?;
        if let Some(kind) = own_extras.as_ref().and_then(|extras| extras.problem) {
            case::drop_repeated_message(&mut test);
            let problem = Problem::new(kind, test.message.unwrap_or_default());
            return Ok(problem.with_detail(&test.stack_trace.unwrap_or_default()).into());
        }
        if let Some(extras) = self.suites.last().and_then(|suite| suite.extras.as_ref()) {
            case::drop_repeated_message(&mut test);
            extras.apply(&mut test);
        }
        if let Some(extras) = own_extras {
            extras.apply(&mut test);
        }
        self.has_nameless_case |= test.named_by == NamedBy::Position;
        Ok(test.into())
    }

    /// Producers disagree on what is a failure and what an error, so either explains an error.
    fn end_suite(&mut self) -> Option<Problem> {
        let suite = self.suites.last_mut()?;
        let unexplained = suite.errors.saturating_sub(self.faults - suite.faults_before);
        let mut problem = None;
        if unexplained > 0 {
            let output = suite.error_output.take();
            let errors = counted(unexplained as usize, "error");
            problem =
                Some(self.suite_problem(&format!("it has {errors} outside its tests"), output));
            // The suites around this one count the same errors.
            self.faults += unexplained;
        }
        self.suites.pop();
        problem
    }

    fn suite_problem(&self, cause: &str, detail: Option<String>) -> Problem {
        let suite = self.suites.iter().rev().find_map(|suite| suite.name.as_deref());
        let message = format!("the suite {} failed: {cause}", suite.unwrap_or("without a name"));
        Problem::new(ProblemKind::RunFailed, message).with_detail(&detail.unwrap_or_default())
    }
}

impl Suite {
    fn of(element: &xml::Element<'_>, faults_before: u64) -> xml::Result<Self> {
        let [name, file, errors] = element.attributes(["name", "file", "errors"])?;
        let errors = errors.and_then(|errors| numbers::line_number(errors.raw())).unwrap_or(0);
        Ok(Self {
            name: filled(name),
            file: filled(file),
            errors: errors.into(),
            faults_before,
            ..Self::default()
        })
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_entry(Wanted::All).and_then(entry::event)
    }
}
