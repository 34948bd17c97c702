//! The formats that reports are written in: their names, what each needs, and its writer.
//!
//! Every writer's output passes through [`Inert`], in the syntax of its format.

use std::io::{self, Write};

use crate::inert::{Inert, Syntax};
use crate::{Report, github, json, lcov, markdown, xml};

/// A format that a report can be written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// testrig's own document.
    Json,
    /// JUnit XML.
    Junit,
    /// Visual Studio's test results.
    Trx,
    /// GitHub's Markdown, within the size of a job summary.
    Markdown,
    /// GitHub's workflow commands, which become annotations.
    Github,
    /// Cobertura XML.
    Cobertura,
    /// LCOV's tracefile.
    Lcov,
    /// One page that needs nothing else. It comes with the default feature `html`.
    #[cfg(feature = "html")]
    Html,
}

const NAMES: &[(&str, Format)] = &[
    ("json", Format::Json),
    ("junit", Format::Junit),
    ("trx", Format::Trx),
    ("markdown", Format::Markdown),
    ("md", Format::Markdown),
    ("github", Format::Github),
    ("annotations", Format::Github),
    ("cobertura", Format::Cobertura),
    ("lcov", Format::Lcov),
    #[cfg(feature = "html")]
    ("html", Format::Html),
];

impl Format {
    pub(crate) fn named(name: &str) -> Option<Self> {
        let (_, format) = NAMES.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))?;
        Some(*format)
    }

    /// Whether it needs every result. The others are content with the failures and the counts.
    pub fn lists_every_test(self) -> bool {
        !matches!(self, Self::Markdown | Self::Github | Self::Cobertura | Self::Lcov)
    }

    /// Whether testrig can read it again.
    pub fn can_be_read(self) -> bool {
        self == Self::Json || self.needs_tests() || self.needs_coverage()
    }

    /// Whether it holds results and nothing else.
    pub fn needs_tests(self) -> bool {
        matches!(self, Self::Junit | Self::Trx)
    }

    /// Whether it holds coverage and nothing else.
    pub fn needs_coverage(self) -> bool {
        matches!(self, Self::Cobertura | Self::Lcov)
    }

    /// Writes `report`.
    ///
    /// # Errors
    ///
    /// If `out` fails, or the format needs coverage and the report has none.
    pub fn write(self, report: &Report<'_>, out: &mut dyn Write) -> io::Result<()> {
        let coverage =
            || report.coverage.ok_or_else(|| io::Error::other("no coverage was collected"));
        match self {
            Self::Json => json::write_document(&json::Document::of(report), out),
            Self::Junit => xml::junit::write(report, &mut Inert::new(out, Syntax::Xml)),
            Self::Trx => xml::trx::write(report, &mut Inert::new(out, Syntax::Xml)),
            Self::Markdown => markdown::write_after(0, report, &mut Inert::text(out)),
            Self::Github => github::write(report, &mut Inert::new(out, Syntax::Commands)),
            Self::Cobertura => {
                xml::cobertura::write(coverage()?, report, &mut Inert::new(out, Syntax::Xml))
            }
            Self::Lcov => lcov::write(coverage()?, report, &mut Inert::text(out)),
            #[cfg(feature = "html")]
            Self::Html => crate::html::write(report, &mut Inert::new(out, Syntax::Json)),
        }
    }
}
