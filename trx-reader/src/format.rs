//! The formats that can be read.

use std::fmt;

/// A format that can be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Format {
    /// Visual Studio's test results.
    Trx,
    /// JUnit XML.
    Junit,
    /// Cobertura XML.
    Cobertura,
    /// JSON, which only reading it shows to be testrig's own. It holds results, coverage or both.
    Json,
    /// NUnit's XML.
    Nunit,
    /// xUnit.net's XML.
    Xunit,
    /// The Common Test Report Format.
    Ctrf,
    /// LCOV's tracefile.
    Lcov,
    /// OpenCover XML.
    OpenCover,
    /// Go's coverage profile.
    Go,
    /// JaCoCo XML.
    Jacoco,
    /// Clover XML.
    Clover,
}

impl Format {
    /// Whether it can hold test results.
    pub fn holds_tests(self) -> bool {
        matches!(
            self,
            Self::Json | Self::Trx | Self::Nunit | Self::Xunit | Self::Junit | Self::Ctrf
        )
    }

    /// Of two formats of one kind, the one that says more of a run has the lower rank.
    pub(crate) fn rank(self) -> u8 {
        match self {
            Self::Json => 0,
            Self::Trx | Self::Lcov => 1,
            Self::Nunit | Self::OpenCover => 2,
            Self::Xunit | Self::Go => 3,
            Self::Junit | Self::Jacoco => 4,
            Self::Ctrf | Self::Cobertura => 5,
            Self::Clover => 6,
        }
    }

    /// Whether it can hold coverage.
    pub fn holds_coverage(self) -> bool {
        self == Self::Json || !self.holds_tests()
    }
}

impl fmt::Display for Format {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(match self {
            Self::Json => "JSON",
            Self::Trx => "TRX",
            Self::Nunit => "NUnit",
            Self::Xunit => "xUnit",
            Self::Junit => "JUnit",
            Self::Ctrf => "CTRF",
            Self::Lcov => "LCOV",
            Self::OpenCover => "OpenCover",
            Self::Go => "a Go profile",
            Self::Jacoco => "JaCoCo",
            Self::Cobertura => "Cobertura",
            Self::Clover => "Clover",
        })
    }
}
