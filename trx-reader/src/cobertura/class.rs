//! One `class` element.

use std::io::BufRead;

use testrig_model::{FileCoverage, LineCoverage, MethodCoverage};

use crate::xml::{self, Element, Value, Xml, filled};
use crate::{ErrorKind, numbers};

/// A class as the report has it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Class {
    /// Its name.
    pub name: String,
    /// Its file's name as written, and its lines and methods as listed, repeats included.
    pub coverage: FileCoverage,
}

impl Class {
    pub(super) fn start(tag: &Element<'_>) -> xml::Result<Self> {
        let [name, file] = tag.attributes(["name", "filename"])?;
        let name = filled(name).unwrap_or_default();
        let coverage = FileCoverage::new(filled(file).unwrap_or_else(|| name.clone()), Vec::new());
        Ok(Self { name, coverage })
    }

    pub(super) fn finish(mut self, xml: &mut Xml<impl BufRead>) -> xml::Result<Self> {
        let mut of_methods = Vec::new();
        while let Some(child) = xml.child()? {
            match child.name() {
                "lines" => read_lines(xml, &mut self.coverage.lines)?,
                "methods" => while self.read_method(xml, &mut of_methods)? {},
                _ => xml.skip()?,
            }
        }
        if self.coverage.lines.is_empty() {
            self.coverage.lines = of_methods;
        }
        Ok(self)
    }

    /// Says whether there was another method.
    fn read_method(
        &mut self,
        xml: &mut Xml<impl BufRead>,
        lines: &mut Vec<LineCoverage>,
    ) -> xml::Result<bool> {
        let Some(tag) = xml.child()? else { return Ok(false) };
        let texts = tag.attributes(["name", "signature"])?;
        let [name, signature] =
            texts.each_ref().map(|value| value.as_ref().map(Value::text).unwrap_or_default());
        // Where a class stands for a whole file, its name says nothing of the method.
        let is_file = self.name.is_empty() || self.coverage.path.ends_with(&self.name);
        let name = if is_file {
            [&*name, &signature].concat()
        } else {
            [&self.name, ".", &name, &signature].concat()
        };
        let first = lines.len();
        while let Some(child) = xml.child()? {
            if child.name() == "lines" { read_lines(xml, lines)? } else { xml.skip()? }
        }
        let own = || lines[first..].iter();
        let place = own().map(|line| line.number).min().zip(own().map(|line| line.hits).max());
        self.coverage
            .methods
            .extend(place.map(|(line, hits)| MethodCoverage::new(name, line, hits)));
        Ok(true)
    }
}

fn read_lines(xml: &mut Xml<impl BufRead>, lines: &mut Vec<LineCoverage>) -> xml::Result<()> {
    while let Some(tag) = xml.child()? {
        if tag.name() != "line" {
            xml.skip()?;
            continue;
        }
        let [number, hits, branches] = tag.attributes(["number", "hits", "condition-coverage"])?;
        let number = count("number", number)?.try_into().map_err(|_| bad("number", "too large"))?;
        let line = LineCoverage::new(number, count("hits", hits)?);
        let (covered, valid) = match branches.and_then(|it| numbers::out_of(it.raw())) {
            Some(counts) => xml.skip().map(|()| counts)?,
            None => read_conditions(xml)?,
        };
        lines.push(line.with_branches(covered, valid));
    }
    Ok(())
}

/// grcov gives no counts, but one `condition` for each branch, covered 0 or 1.
#[inline]
fn read_conditions(xml: &mut Xml<impl BufRead>) -> xml::Result<(u32, u32)> {
    let (mut covered, mut valid) = (0_u32, 0_u32);
    xml.visit(|tag| {
        let [coverage] = tag.attributes(["coverage"])?;
        if let Some(taken @ ("0" | "1")) = coverage.as_ref().map(Value::raw) {
            covered = covered.saturating_add((taken == "1").into());
            valid = valid.saturating_add(1);
        }
        Ok(())
    })?;
    Ok((covered, valid))
}

#[inline]
fn count(name: &str, value: Option<Value<'_>>) -> xml::Result<u64> {
    let value = value.ok_or_else(|| bad(name, "missing"))?;
    numbers::count(value.raw())
        .ok_or_else(|| bad(name, &format!("`{}`", testrig_model::text::clip(value.raw(), 40))))
}

#[cold]
fn bad(name: &str, what: &str) -> ErrorKind {
    ErrorKind::Malformed(format!("a line's `{name}` must be a count, but is {what}"))
}
