//! Reads one `class` element: its lines, their branches, and its methods.

use std::io::BufRead;

use testrig_model::{FileCoverage, LineCoverage, MethodCoverage};

use crate::numbers;
use crate::xml::{self, Element, Value, Xml, filled};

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
        let own = &lines[first..];
        if let Some(start) = own.iter().map(|line| line.number).min() {
            let hits = own.iter().map(|line| line.hits).max().unwrap_or(0);
            self.coverage.methods.push(MethodCoverage::new(name, start, hits));
        }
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
        let line =
            LineCoverage::new(xml::line_number("number", number)?, xml::count("hits", hits)?);
        let (covered, valid) = match branches.and_then(|text| numbers::out_of(text.raw())) {
            Some(counts) => {
                xml.skip()?;
                counts
            }
            None => read_conditions(xml)?,
        };
        lines.push(line.with_branches(covered, valid));
    }
    Ok(())
}

/// grcov gives no counts, but one `condition` for each branch, covered 0 or 1.
#[inline]
fn read_conditions(xml: &mut Xml<impl BufRead>) -> xml::Result<(u32, u32)> {
    let mut covered = 0_u32;
    let mut valid = 0_u32;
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
