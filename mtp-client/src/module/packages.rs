//! The packages that a built module holds, read from the `.deps.json` beside it.
//!
//! They show its test framework, the platform's version and its coverage collector.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use testrig_files::read_text;

use crate::solution::folder_of;

pub(crate) const PLATFORM: &str = "Microsoft.Testing.Platform";
pub(crate) const TEST_HOST: &str = "Microsoft.TestPlatform.TestHost";
pub(crate) const TRX: &str = "Microsoft.Testing.Extensions.TrxReport";

#[derive(Debug, Default)]
pub(crate) struct Packages {
    /// Each as `Name/1.2.3`.
    libraries: Vec<String>,
    /// .NET Framework has no list, so its files tell.
    folder: Option<PathBuf>,
    /// The runtime that it was built for, as in `.NETCoreApp,Version=v10.0`.
    runtime: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Dependencies {
    runtime_target: Named,
    libraries: BTreeMap<String, IgnoredAny>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

impl Packages {
    pub(crate) fn of(module: &Path) -> Self {
        // Whatever keeps the list from being read, the files remain to tell.
        let text = read_text(&module.with_extension("deps.json")).unwrap_or_default();
        match serde_json::from_str::<Dependencies>(&text) {
            Ok(found) => Self {
                libraries: found.libraries.into_keys().collect(),
                folder: None,
                runtime: found.runtime_target.name,
            },
            Err(_) => Self { folder: Some(folder_of(module).into()), ..Self::default() },
        }
    }

    pub(crate) fn version(&self, package: &str) -> Option<&str> {
        let mut all = self.libraries.iter().filter_map(|library| library.split_once('/'));
        all.find(|(name, _)| name.eq_ignore_ascii_case(package)).map(|(_, version)| version)
    }

    pub(crate) fn has(&self, package: &str) -> bool {
        let has_file = |folder: &PathBuf| folder.join(format!("{package}.dll")).exists();
        self.version(package).is_some() || self.folder.as_ref().is_some_and(has_file)
    }

    /// False if the version is not known.
    pub(crate) fn is_before(&self, package: &str, major: u32, minor: u32) -> bool {
        let Some(version) = self.version(package) else { return false };
        let numbers = version.split(['.', '-']).map(|number| number.parse().unwrap_or(0));
        numbers.take(2).lt([major, minor])
    }

    pub(crate) fn is_xunit(&self) -> bool {
        self.has("xunit.v3.common")
    }

    pub(crate) fn is_nunit(&self) -> bool {
        self.has("NUnit3TestAdapter") || self.has("NUnit3.TestAdapter")
    }

    /// Whether it is a VSTest adapter underneath, and so takes run settings and `--filter` on MTP too.
    pub(crate) fn is_bridged(&self) -> bool {
        self.has("Microsoft.Testing.Extensions.VSTestBridge") || self.has("MSTest.TestAdapter")
    }

    /// What to update for a newer platform, whose version the test framework decides.
    pub(crate) fn framework_package(&self) -> &'static str {
        let known = [
            ("xunit.v3.common", "xunit.v3 to 4.0 or later"),
            ("MSTest.TestAdapter", "MSTest (MSTest.TestAdapter) to 4.3 or later"),
            ("NUnit3TestAdapter", "NUnit3TestAdapter to 6.3 or later"),
            ("TUnit.Engine", "TUnit"),
        ];
        known.iter().find(|(package, _)| self.has(package)).map_or(PLATFORM, |(_, name)| name)
    }

    pub(crate) fn target_framework(&self) -> Option<String> {
        let version = self.runtime.strip_prefix(".NETCoreApp,Version=v")?.split('/').next()?;
        let family = if version.starts_with(['2', '3']) { "netcoreapp" } else { "net" };
        Some(format!("{family}{version}"))
    }
}
