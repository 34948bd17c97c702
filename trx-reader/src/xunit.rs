//! xUnit.net's XML, in versions 1 to 3.
//!
//! Every `test` counts once. `Pass` passed, `Skip` and `NotRun` were skipped, and any other result
//! failed. An `error` of an assembly, such as a fixture's failed clean-up, is a [`Problem`].

use std::io::BufRead;

use testrig_model::text::non_blank;
use testrig_model::{Event, Location, Outcome, Problem, ProblemKind, Run, TestResult};

use crate::dotnet::{Assembly, Failure};
use crate::entry::{self, Entry, Wanted};
use crate::trx::Names;
use crate::xml::{self, Element, Value, Xml, filled};
use crate::{Error, numbers};

const FORMAT: &str = "an xUnit report";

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
    assembly: Assembly,
}

impl<R: BufRead> Reader<R> {
    /// A reader that has read nothing yet.
    pub fn new(source: R) -> Self {
        let assembly = Assembly::default();
        Self { xml: Xml::new(source), has_begun: false, is_done: false, assembly }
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
            let root = self.xml.root(FORMAT)?;
            if !is_root(&root)? {
                return Err(root.is_not(FORMAT));
            }
            self.assembly = assembly_of(&root)?;
        }
        while self.xml.depth() > 0 {
            let Some(tag) = self.xml.child()? else { continue };
            match tag.name() {
                "assembly" => self.assembly = assembly_of(&tag)?,
                "test" => {
                    let outcome = outcome_of(&tag)?;
                    if outcome != Outcome::Failed && wanted == Wanted::Failures {
                        self.xml.skip()?;
                        return Ok(Some(Entry::Counted(outcome)));
                    }
                    let mut test = start_test(&tag, &self.assembly, outcome)?;
                    finish_test(&mut self.xml, &mut test)?;
                    return Ok(Some(test.into()));
                }
                "error" => {
                    let [kind, name] = tag.attributes(["type", "name"])?;
                    let subject = match (filled(kind), filled(name)) {
                        (Some(kind), Some(name)) => format!("{kind} of {name}"),
                        (kind, name) => kind.or(name).unwrap_or_else(|| "the run".to_owned()),
                    };
                    return Ok(Some(self.read_error(&subject)?.into()));
                }
                // Version 1 puts a fixture's failure directly in its class.
                "failure" => {
                    let failure = Failure::read(&mut self.xml)?;
                    return Ok(Some(problem_of("a class", &failure).into()));
                }
                _ => {}
            }
        }
        self.xml.finish()?;
        Ok(None)
    }

    fn read_error(&mut self, subject: &str) -> xml::Result<Problem> {
        let mut failure = Failure::default();
        while let Some(child) = self.xml.child()? {
            match child.name() {
                "failure" => failure = Failure::read(&mut self.xml)?,
                _ => self.xml.skip()?,
            }
        }
        Ok(problem_of(subject, &failure))
    }
}

impl<R: BufRead> Iterator for Reader<R> {
    type Item = Result<Event, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        self.next_entry(Wanted::All).and_then(entry::event)
    }
}

/// Version 1 starts at `assembly`, as Maven's descriptors and Windows' manifests do.
pub(crate) fn is_root(root: &Element<'_>) -> xml::Result<bool> {
    match root.name() {
        "assemblies" => Ok(true),
        "assembly" => Ok(root.attributes(["total", "run-date"])?.iter().any(Option::is_some)),
        _ => Ok(false),
    }
}

fn assembly_of(tag: &Element<'_>) -> xml::Result<Assembly> {
    let [path, target] = tag.attributes(["name", "target-framework"])?;
    let mut assembly = Assembly::at(&filled(path).unwrap_or_default());
    if assembly.framework.is_none() {
        assembly.framework = target.and_then(|target| short_framework(target.raw()));
    }
    Ok(assembly)
}

/// `net9.0` for `.NETCoreApp,Version=v9.0`.
fn short_framework(target: &str) -> Option<String> {
    match target.split_once(",Version=v")? {
        (".NETFramework", version) => Some(format!("net{}", version.replace('.', ""))),
        (".NETCoreApp", version) if matches!(version.split('.').next(), Some("1" | "2" | "3")) => {
            Some(format!("netcoreapp{version}"))
        }
        (".NETCoreApp", version) => Some(format!("net{version}")),
        _ => None,
    }
}

fn outcome_of(tag: &Element<'_>) -> xml::Result<Outcome> {
    let [result] = tag.attributes(["result"])?;
    Ok(if xml::is_any(&result, &["Pass"]) {
        Outcome::Passed
    } else if xml::is_any(&result, &["Skip", "NotRun"]) {
        Outcome::Skipped
    } else {
        Outcome::Failed
    })
}

fn start_test(tag: &Element<'_>, assembly: &Assembly, outcome: Outcome) -> xml::Result<TestResult> {
    let [name, class, method, time, file, line] =
        tag.attributes(["name", "type", "method", "time", "source-file", "source-line"])?;
    let [name, class, method] =
        [&name, &class, &method].map(|value| value.as_ref().map(Value::text).unwrap_or_default());
    let method = if method.is_empty() { &name } else { &method };
    let mut test = assembly.result(Names::of(&class, method, &name), outcome);
    test.duration = time.and_then(|time| numbers::seconds(time.raw()));
    let line = line.and_then(|line| numbers::line_number(line.raw()));
    test.location = filled(file).map(|file| Location::new(file, line));
    Ok(test)
}

fn finish_test(xml: &mut Xml<impl BufRead>, test: &mut TestResult) -> xml::Result<()> {
    while let Some(child) = xml.child()? {
        match child.name() {
            "failure" => {
                let failure = Failure::read(xml)?;
                test.message = failure.message;
                test.stack_trace = failure.stack_trace;
            }
            "reason" => test.message = non_blank(xml.text()?.trim()),
            "output" => test.output = non_blank(&xml.text()?),
            "traits" => xml.visit(|item| {
                let [name, value] = item.attributes(["name", "value"])?;
                if xml::is_any(&name, &["Category"]) {
                    test.categories.extend(filled(value));
                }
                Ok(())
            })?,
            _ => xml.skip()?,
        }
    }
    testrig_failure::infer_details(test);
    Ok(())
}

fn problem_of(subject: &str, failure: &Failure) -> Problem {
    let cause = failure.message.as_deref().unwrap_or("no reason is given");
    Problem::new(ProblemKind::RunFailed, format!("{subject} failed: {}", cause.trim_start()))
        .with_detail(failure.stack_trace.as_deref().unwrap_or_default())
}
