//! Cobertura XML: a package for each folder and a class for each file.

use std::io::{self, Write};
use std::path::Path;

use testrig_model::{Coverage, CoverageSummary, FileCoverage, LineCoverage, Ratio};

use super::{Attributes, Xml};

pub(crate) fn write(
    coverage: &Coverage,
    report: &crate::Report<'_>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let root = report.root;
    let folder = |file: &FileCoverage| {
        file.path.rsplit_once('/').map_or(".", |(folder, _)| folder).to_owned()
    };
    let mut files: Vec<&FileCoverage> = coverage.files().collect();
    files.sort_by_cached_key(|file| folder(file));
    let sum = coverage.summary();
    let counts = [sum.lines_covered, sum.lines_valid, sum.branches_covered, sum.branches_valid]
        .map(|count| count.to_string());
    let names = ["lines-covered", "lines-valid", "branches-covered", "branches-valid"];
    let time = jiff::Timestamp::now().as_second().to_string();
    let mut header: Vec<(&str, &str)> =
        names.into_iter().zip(counts.iter().map(String::as_str)).collect();
    header.extend([("version", "1.9"), ("timestamp", &time)]);
    // Other files' paths are absolute, or relative to a root that is not known.
    let is_here = files
        .iter()
        .any(|file| Path::new(&file.path).is_relative() && root.join(&file.path).exists());
    let source = std::path::absolute(root)
        .ok()
        .filter(|_| is_here)
        .map(|root| root.to_string_lossy().into_owned());
    Xml::document(out, &crate::mark::of_coverage(report)?, |xml| {
        rated(xml, "coverage", &header, &sum, |xml| {
            xml.element("sources", &[], |xml| xml.optional("source", source.as_deref()))?;
            xml.element("packages", &[], |xml| {
                files.chunk_by(|one, next| folder(one) == folder(next)).try_for_each(|files| {
                    let sum = CoverageSummary::of(files.iter().copied());
                    rated(xml, "package", &[("name", &folder(files[0]))], &sum, |xml| {
                        xml.element("classes", &[], |xml| {
                            files.iter().try_for_each(|file| write_class(xml, file))
                        })
                    })
                })
            })
        })
    })
}

fn rated<'a>(
    xml: &mut Xml<'a>,
    name: &str,
    attributes: Attributes<'_>,
    sum: &CoverageSummary,
    children: impl FnOnce(&mut Xml<'a>) -> io::Result<()>,
) -> io::Result<()> {
    let [lines, branches] =
        [sum.lines(), sum.branches()].map(|ratio: Ratio| ratio.rate().unwrap_or(1.0).to_string());
    xml.element(
        name,
        &[attributes, &[("line-rate", &lines), ("branch-rate", &branches), ("complexity", "0")]]
            .concat(),
        children,
    )
}

fn write_class(xml: &mut Xml<'_>, file: &FileCoverage) -> io::Result<()> {
    rated(xml, "class", &[("name", &file.path), ("filename", &file.path)], &file.summary(), |xml| {
        xml.element("methods", &[], |xml| {
            file.methods.iter().try_for_each(|method| {
                let (name, signature) =
                    method.name.split_at(method.name.find('(').unwrap_or(method.name.len()));
                let first =
                    FileCoverage::new("", vec![LineCoverage::new(method.line, method.hits)]);
                rated(
                    xml,
                    "method",
                    &[("name", name), ("signature", signature)],
                    &first.summary(),
                    |xml| write_lines(xml, &first.lines),
                )
            })
        })?;
        write_lines(xml, &file.lines)
    })
}

fn write_lines(xml: &mut Xml<'_>, lines: &[LineCoverage]) -> io::Result<()> {
    xml.element("lines", &[], |xml| {
        lines.iter().try_for_each(|line| {
            let covered = u64::from(line.branches_covered);
            let valid = u64::from(line.branches_valid);
            let branches = (covered * 100)
                .checked_div(valid)
                .map(|percent| format!("{percent}% ({covered}/{valid})"));
            let attributes = [
                ("number", &*line.number.to_string()),
                ("hits", &line.hits.to_string()),
                ("branch", if branches.is_some() { "true" } else { "false" }),
                ("condition-coverage", &branches.unwrap_or_default()),
            ];
            xml.empty("line", &attributes)
        })
    })
}
