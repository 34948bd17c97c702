//! NUnit's XML, in versions 2 and 3, which Pester and Unity write too.
//!
//! Every `test-case` counts once, at any depth. A suite whose tear-down failed, or that failed with
//! no failed test in it, is a [`Problem`].
//!
//! | Result in the file | Counts as |
//! |---|---|
//! | `Passed`, `Success`, `Warning` | passed |
//! | `Skipped`, `Ignored`, `Inconclusive` | skipped, unless its label is `Invalid`: it cannot run |
//! | Any other | failed |

use std::io::BufRead;

use testrig_model::text::non_blank;
use testrig_model::{Event, Outcome, Problem, ProblemKind, Reason, Run, TestResult};

use crate::dotnet::{Assembly, Failure};
use crate::entry::{self, Entry, Wanted};
use crate::trx::Names;
use crate::xml::{self, Element, Value, Xml, filled};
use crate::{Error, numbers};

const FORMAT: &str = "an NUnit report";
pub(crate) const ROOTS: &[&str] = &["test-run", "test-results"];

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
    has_begun: bool,
    is_done: bool,
    /// The elements that the cursor is in, outermost first.
    suites: Vec<Suite>,
    assembly: Assembly,
    /// How many failed tests and problems have been given.
    failures: usize,
}

#[derive(Default)]
struct Suite {
    /// Only a suite that failed needs its name.
    name: Option<String>,
    has_failed: bool,
    failed_in_tear_down: bool,
    failure: Failure,
    failures_before: usize,
}

impl<R: BufRead> Reader<R> {
    /// A reader that has read nothing yet.
    pub fn new(source: R) -> Self {
        Self {
            xml: Xml::new(source),
            has_begun: false,
            is_done: false,
            suites: Vec::new(),
            assembly: Assembly::default(),
            failures: 0,
        }
    }

    pub(crate) fn next_entry(&mut self, wanted: Wanted) -> Option<Result<Entry, Error>> {
        if self.is_done {
            return None;
        }
        let entry = self.advance(wanted);
        self.is_done = !matches!(entry, Ok(Some(_)));
        entry.map_err(|cause| self.xml.locate(cause)).transpose()
    }

    fn advance(&mut self, wanted: Wanted) -> xml::Result<Option<Entry>> {
        if !self.has_begun {
            self.has_begun = true;
            let root = self.xml.root_named(ROOTS, FORMAT)?;
            self.suites.push(Suite::start(&root, 0)?);
        }
        while let Some(suite) = self.suites.last_mut() {
            let Some(tag) = self.xml.child()? else {
                match self.end_suite() {
                    Some(problem) => return Ok(Some(problem.into())),
                    None => continue,
                }
            };
            match tag.name() {
                "test-case" => {
                    let (outcome, reason) = outcome_of(&tag)?.unwrap_or(UNKNOWN);
                    if outcome == Outcome::Failed {
                        self.failures += 1;
                    } else if wanted == Wanted::Failures {
                        self.xml.skip()?;
                        return Ok(Some(Entry::Counted(outcome)));
                    }
                    let mut test = start_case(&tag, &self.assembly, outcome)?;
                    test.reason = reason;
                    finish_case(&mut self.xml, &mut test)?;
                    return Ok(Some(test.into()));
                }
                "test-suite" => {
                    let [kind, name, full_name] = tag.attributes(["type", "name", "fullname"])?;
                    if kind.is_some_and(|kind| kind.raw() == "Assembly") {
                        let path = filled(full_name).or_else(|| filled(name));
                        self.assembly = Assembly::at(&path.unwrap_or_default());
                    }
                    self.suites.push(Suite::start(&tag, self.failures)?);
                }
                "failure" | "reason" if suite.has_failed => {
                    suite.failure = Failure::read(&mut self.xml)?;
                }
                // Version 2 wraps a suite's children in `results`, and cases count wherever they are.
                _ => self.suites.push(Suite::default()),
            }
        }
        self.xml.finish()?;
        Ok(None)
    }

    /// Suites repeat their children's failures, so most failed suites are no news.
    fn end_suite(&mut self) -> Option<Problem> {
        let suite = self.suites.pop()?;
        let is_explained = self.failures > suite.failures_before && !suite.failed_in_tear_down;
        if !suite.has_failed || is_explained {
            return None;
        }
        self.failures += 1;
        let subject = match &suite.name {
            Some(name) => format!("the suite {name}"),
            None => "the run".to_owned(),
        };
        let cause = suite.failure.message.as_deref().unwrap_or("no reason is given");
        let problem = Problem::new(ProblemKind::RunFailed, format!("{subject} failed: {cause}"));
        Some(problem.with_detail(suite.failure.stack_trace.as_deref().unwrap_or_default()))
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_entry(Wanted::All).and_then(entry::event)
    }
}

impl Suite {
    fn start(tag: &Element<'_>, failures_before: usize) -> xml::Result<Self> {
        if !matches!(outcome_of(tag)?, Some((Outcome::Failed, _))) {
            return Ok(Self::default());
        }
        let [name, full_name, site] = tag.attributes(["name", "fullname", "site"])?;
        Ok(Self {
            name: filled(full_name).or_else(|| filled(name)),
            has_failed: true,
            failed_in_tear_down: site.is_some_and(|site| site.raw() == "TearDown"),
            failure: Failure::default(),
            failures_before,
        })
    }
}

/// A case that does not say how it ended has not been seen to pass.
const UNKNOWN: (Outcome, Option<Reason>) = (Outcome::Failed, Some(Reason::Error));

/// How a case or a suite ended, if it says.
fn outcome_of(tag: &Element<'_>) -> xml::Result<Option<(Outcome, Option<Reason>)>> {
    let [result, label, executed, success] =
        tag.attributes(["result", "label", "executed", "success"])?;
    if xml::is_any(&label, &["Invalid"]) {
        return Ok(Some(UNKNOWN));
    }
    let verdict = if xml::is_any(&result, &["Passed", "Success", "Warning"]) {
        (Outcome::Passed, None)
    } else if xml::is_any(&result, &["Skipped", "Ignored", "Inconclusive"]) {
        (Outcome::Skipped, None)
    } else if xml::is_any(&label, &["Cancelled"]) || xml::is_any(&result, &["Cancelled"]) {
        (Outcome::Failed, Some(Reason::Cancelled))
    } else if xml::is_any(&result, &["Failed", "Failure"]) && !xml::is_any(&label, &["Error"]) {
        (Outcome::Failed, None)
    } else if result.is_some() {
        UNKNOWN
    // Early version 2 has no `result`.
    } else if xml::is_any(&executed, &["False"]) {
        (Outcome::Skipped, None)
    } else if xml::is_any(&success, &["True"]) {
        (Outcome::Passed, None)
    } else if success.is_some() {
        (Outcome::Failed, None)
    } else {
        return Ok(None);
    };
    Ok(Some(verdict))
}

fn start_case(tag: &Element<'_>, assembly: &Assembly, outcome: Outcome) -> xml::Result<TestResult> {
    let [name, full_name, class, method, duration, time] =
        tag.attributes(["name", "fullname", "classname", "methodname", "duration", "time"])?;
    let [name, full_name, class, method] = [&name, &full_name, &class, &method]
        .map(|value| value.as_ref().map(Value::text).unwrap_or_default());
    // Data rows may share a `name`. Version 2 has only that, and it is the full one.
    let full_name = if full_name.is_empty() { &name } else { &full_name };
    let names = if class.is_empty() || method.is_empty() {
        Names::of("", full_name, full_name)
    } else {
        // A fixture's arguments are in the full name alone.
        let fixture = full_name.strip_suffix(&*name).and_then(|rest| rest.strip_suffix('.'));
        match fixture.filter(|fixture| fixture.starts_with(&*class)) {
            Some(fixture) => Names::exact(fixture, &method, full_name),
            None => Names::exact(&class, &method, full_name),
        }
    };
    let mut test = assembly.result(names, outcome);
    test.duration = duration.or(time).and_then(|seconds| numbers::seconds(seconds.raw()));
    Ok(test)
}

fn finish_case(xml: &mut Xml<impl BufRead>, test: &mut TestResult) -> xml::Result<()> {
    while let Some(child) = xml.child()? {
        match child.name() {
            "failure" | "reason" if test.outcome != Outcome::Passed => {
                let failure = Failure::read(xml)?;
                xml::append(&mut test.message, failure.message);
                xml::append(&mut test.stack_trace, failure.stack_trace);
            }
            "output" => test.output = non_blank(&xml.text()?),
            "properties" | "categories" => xml.visit(|item| {
                let [name, value] = item.attributes(["name", "value"])?;
                if item.name() == "category" {
                    test.categories.extend(filled(name));
                } else if xml::is_any(&name, &["Category"]) {
                    test.categories.extend(filled(value));
                }
                Ok(())
            })?,
            "attachments" => read_attachments(xml, &mut test.attachments)?,
            _ => xml.skip()?,
        }
    }
    testrig_failure::infer_details(test);
    Ok(())
}

fn read_attachments(xml: &mut Xml<impl BufRead>, paths: &mut Vec<String>) -> xml::Result<()> {
    let depth = xml.depth();
    while xml.depth() >= depth {
        if xml.child()?.is_some_and(|tag| tag.name() == "filePath") {
            paths.push(xml.text()?.trim().to_owned());
        }
    }
    Ok(())
}
