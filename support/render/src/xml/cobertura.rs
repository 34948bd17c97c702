//! Writes coverage as Cobertura XML: a package for each folder and a class for each file.

use std::io::{self, Write};
use std::path::Path;

use testrig_model::{Coverage, CoverageSummary, FileCoverage, LineCoverage, MethodCoverage};

use super::{Attributes, Xml};
use crate::{Report, mark};

pub(crate) fn write(
    coverage: &Coverage,
    report: &Report<'_>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut files: Vec<&FileCoverage> = coverage.files().collect();
    files.sort_by_key(|file| folder_of(file));
    let packages = files.chunk_by(|one, next| folder_of(one) == folder_of(next));
    let source = source_root(coverage, report.root);
    let summary = coverage.summary();
    let header = [
        ("lines-covered", &*summary.lines_covered.to_string()),
        ("lines-valid", &summary.lines_valid.to_string()),
        ("branches-covered", &summary.branches_covered.to_string()),
        ("branches-valid", &summary.branches_valid.to_string()),
        ("version", "1.9"),
        ("timestamp", &jiff::Timestamp::now().as_second().to_string()),
    ];
    Xml::document(out, &mark::of_coverage(report)?, |xml| {
        element_with_rates(xml, "coverage", &header, &summary, |xml| {
            xml.element("sources", &[], |xml| xml.optional("source", source.as_deref()))?;
            xml.list("packages", packages, write_package)
        })
    })
}

fn folder_of(file: &FileCoverage) -> &str {
    file.path.rsplit_once('/').map_or(".", |(folder, _)| folder)
}

/// `root` as an absolute path, if a file is found under it. Otherwise the files' paths are
/// absolute, or start at a folder that is not known.
fn source_root(coverage: &Coverage, root: &Path) -> Option<String> {
    let is_under_root =
        |file: &FileCoverage| Path::new(&file.path).is_relative() && root.join(&file.path).exists();
    if !coverage.files().any(is_under_root) {
        return None;
    }
    Some(std::path::absolute(root).ok()?.to_string_lossy().into_owned())
}

fn element_with_rates<'a>(
    xml: &mut Xml<'a>,
    name: &str,
    attributes: Attributes<'_>,
    summary: &CoverageSummary,
    children: impl FnOnce(&mut Xml<'a>) -> io::Result<()>,
) -> io::Result<()> {
    // The rates are required, and with nothing to cover, nothing was missed.
    let line_rate = summary.lines().rate().unwrap_or(1.0).to_string();
    let branch_rate = summary.branches().rate().unwrap_or(1.0).to_string();
    let rates = [("line-rate", &*line_rate), ("branch-rate", &branch_rate), ("complexity", "0")];
    xml.element(name, &[attributes, &rates].concat(), children)
}

fn write_package(xml: &mut Xml<'_>, files: &[&FileCoverage]) -> io::Result<()> {
    let summary = CoverageSummary::of(files.iter().copied());
    element_with_rates(xml, "package", &[("name", folder_of(files[0]))], &summary, |xml| {
        xml.list("classes", files.iter().copied(), write_class)
    })
}

fn write_class(xml: &mut Xml<'_>, file: &FileCoverage) -> io::Result<()> {
    let attributes = [("name", &*file.path), ("filename", &file.path)];
    element_with_rates(xml, "class", &attributes, &file.summary(), |xml| {
        xml.list("methods", &file.methods, write_method)?;
        xml.list("lines", &file.lines, write_line)
    })
}

/// Only a method's first line is known, so that stands for all of it.
fn write_method(xml: &mut Xml<'_>, method: &MethodCoverage) -> io::Result<()> {
    let bracket = method.name.find('(').unwrap_or(method.name.len());
    let (name, signature) = method.name.split_at(bracket);
    let attributes = [("name", name), ("signature", signature)];
    let first_line = FileCoverage::new("", vec![LineCoverage::new(method.line, method.hits)]);
    element_with_rates(xml, "method", &attributes, &first_line.summary(), |xml| {
        xml.list("lines", &first_line.lines, write_line)
    })
}

fn write_line(xml: &mut Xml<'_>, line: &LineCoverage) -> io::Result<()> {
    let covered = u64::from(line.branches_covered);
    let valid = u64::from(line.branches_valid);
    let branches = match (covered * 100).checked_div(valid) {
        Some(percent) => format!("{percent}% ({covered}/{valid})"),
        None => String::new(),
    };
    let attributes = [
        ("number", &*line.number.to_string()),
        ("hits", &line.hits.to_string()),
        ("branch", if valid > 0 { "true" } else { "false" }),
        ("condition-coverage", &branches),
    ];
    xml.empty("line", &attributes)
}
