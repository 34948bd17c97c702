//! Run settings: the user's file, with what the project's properties and testrig add to it.
//!
//! A module gets them as text or as a temporary file, so every path in them is made absolute first.

use std::fmt;
use std::path::{Path, PathBuf};

use testrig_model::Problem;

use super::profile::expand_variables;
use crate::description::Description;
use crate::documents::{Element, unreadable};
use crate::solution::{folder_of, resolve};

const RESULTS_FOLDER: &str = "RunConfiguration.ResultsDirectory";
const LOGGERS: &str = "LoggerRunSettings.Loggers";
pub(crate) const COLLECTORS: &str = "DataCollectionRunSettings.DataCollectors";
/// The settings whose paths start at the settings file.
const PATHS: [&str; 3] = [RESULTS_FOLDER, "RunConfiguration.DotNetHostPath", "MSTest.SettingsFile"];

#[derive(Clone, Debug)]
pub(crate) struct RunSettings {
    root: Element,
}

impl Default for RunSettings {
    fn default() -> Self {
        Self { root: Element::new("RunSettings", &[]) }
    }
}

impl RunSettings {
    /// The settings in `file`, or else empty ones, with what every launch needs.
    pub(super) fn read(file: Option<&Path>) -> Result<Self, Problem> {
        let mut settings = Self::default();
        if let Some(file) = file {
            settings.root = Element::read(file)?;
            if !settings.root.is("RunSettings") {
                return Err(unreadable(file, None, "its root element is not RunSettings"));
            }
            for name in PATHS {
                let written = expand_variables(settings.get(name));
                if !written.is_empty() {
                    settings.set(name, resolve(folder_of(file), &written).to_string_lossy());
                }
            }
            settings.set("RunSettingsDirectory", folder_of(file).to_string_lossy());
        }
        // In design mode NUnit takes any name in a selection, and every adapter gives source lines.
        settings.set("RunConfiguration.DesignMode", "true");
        settings.set("RunConfiguration.CollectSourceInformation", "true");
        Ok(settings)
    }

    /// The text at a dotted path, which is empty if there is none.
    pub(crate) fn get(&self, path: &str) -> &str {
        self.root.find(path).map_or("", |element| element.text.trim())
    }

    pub(crate) fn set(&mut self, path: &str, text: impl Into<String>) {
        self.root.at(path).text = text.into();
    }

    /// The elements within the one at a dotted path, which is made if it is missing.
    pub(crate) fn children(&mut self, path: &str) -> &mut Vec<Element> {
        &mut self.root.at(path).children
    }

    pub(super) fn results_folder(&self) -> Option<PathBuf> {
        Some(self.get(RESULTS_FOLDER)).filter(|path| !path.is_empty()).map(Into::into)
    }

    pub(crate) fn set_results_folder(&mut self, folder: &Path) {
        self.set(RESULTS_FOLDER, folder.to_string_lossy());
    }

    pub(super) fn writes_reports(&self) -> bool {
        let has_entries = |path| self.root.find(path).is_some_and(|list| !list.children.is_empty());
        has_entries(LOGGERS) || has_entries(COLLECTORS)
    }

    pub(crate) fn add_adapter_folder(&mut self, folder: &Path) {
        const NAME: &str = "RunConfiguration.TestAdaptersPaths";
        let all = format!("{};{}", self.get(NAME), folder.display());
        self.set(NAME, all.trim_start_matches(';'));
    }

    /// Adds what `dotnet test` would make of the project's properties for VSTest.
    pub(super) fn add_project_properties(&mut self, project: &Description) {
        for logger in project.list("VSTestLogger") {
            add_extension(self.children(LOGGERS), "Logger", logger);
        }
        for collector in project.list("VSTestCollect") {
            add_extension(self.children(COLLECTORS), "DataCollector", collector);
        }
        let mut folders = Vec::from_iter(project.list("VSTestTestAdapterPath"));
        if self.root.find(COLLECTORS).is_some() {
            folders.extend(project.list("TraceDataCollectorDirectoryPath"));
        }
        for folder in folders {
            self.add_adapter_folder(&resolve(project.folder(), folder));
        }
    }

    /// Applies an argument as `dotnet test --` takes it, and says whether it was one.
    pub(super) fn apply(&mut self, argument: &str) -> bool {
        if let Some(inner) = argument.strip_prefix("TestRunParameters.Parameter(") {
            let quoted: Vec<&str> = inner.splitn(4, '"').collect();
            let [_, name, _, rest] = quoted[..] else { return false };
            let value = rest.rsplit_once('"').map_or(rest, |(value, _)| value);
            let parameters = self.children("TestRunParameters");
            parameters.retain(|parameter| parameter.attribute("name") != Some(name));
            parameters.push(Element::new("Parameter", &[("name", name), ("value", value)]));
            return true;
        }
        let is_name = |name: &str| {
            name.starts_with(char::is_alphabetic)
                && name.chars().all(|c| c.is_alphanumeric() || c == '_')
        };
        match argument.split_once('=') {
            Some((path, value)) if path.split('.').all(is_name) => self.set(path, value),
            _ => return false,
        }
        true
    }
}

/// Adds one entry of a list such as `trx;LogFileName=a.trx`: a name, or a parameter of the last.
fn add_extension(extensions: &mut Vec<Element>, kind: &str, entry: &str) {
    match entry.split_once('=').zip(extensions.last_mut()) {
        Some(((name, value), last)) => last.at("Configuration").at(name).text = value.into(),
        None => {
            extensions.push(Element::new(kind, &[("friendlyName", entry), ("enabled", "true")]))
        }
    }
}

impl fmt::Display for RunSettings {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.root.fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_users_settings_stay_beside_ours() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let text = "\u{feff}<?xml version='1.0'?>\r\n<RunSettings><!-- c --><RunConfiguration>\
            <DesignMode>false</DesignMode><X>a &amp; b</X></RunConfiguration></RunSettings>";
        let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        std::fs::write(&file, bytes).unwrap();
        let mut settings = RunSettings::read(Some(file.path())).unwrap();
        settings.set("RunSettingsDirectory", "here");
        assert!(settings.apply("NUnit.Where=cat == <A>"));
        assert!(settings.apply(r#"TestRunParameters.Parameter(name="a", value="b"c")"#));
        assert!(!settings.apply("--filter=x"));
        assert_eq!(
            settings.to_string(),
            "<RunSettings><RunConfiguration><DesignMode>true</DesignMode><X>a &amp; b</X>\
             <CollectSourceInformation>true</CollectSourceInformation></RunConfiguration>\
             <RunSettingsDirectory>here</RunSettingsDirectory>\
             <NUnit><Where>cat == &lt;A&gt;</Where></NUnit><TestRunParameters>\
             <Parameter name=\"a\" value=\"b&quot;c\"></Parameter></TestRunParameters></RunSettings>"
        );
        std::fs::write(&file, "<RunSettings>\n<A>\n</B>").unwrap();
        assert_eq!(
            RunSettings::read(Some(file.path())).unwrap_err().location.unwrap().line,
            Some(3)
        );
    }
}
