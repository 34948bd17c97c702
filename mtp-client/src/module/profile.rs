//! Launch profiles: the variables and arguments in a project's `launchSettings.json`.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use testrig_model::{Problem, ProblemKind};

use crate::description::Description;
use crate::documents::{read_json, unreadable};

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct LaunchProfile {
    pub(super) command_line_args: Option<String>,
    pub(super) environment_variables: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct LaunchSettings {
    /// Only the one that is used must be well-formed: the others may be for other tools.
    #[serde(default, deserialize_with = "in_order")]
    profiles: Vec<(String, Value)>,
}

/// The first profile is the default, so their order matters.
fn in_order<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(String, Value)>, D::Error> {
    struct Entries;
    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(String, Value)>;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("profiles by name")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    from.deserialize_map(Entries)
}

impl LaunchProfile {
    /// The profile of that name, or else the first. A project without launch settings has none.
    pub(super) fn of(project: &Description, wanted: Option<&str>) -> Result<Self, Problem> {
        let files = [
            project.folder().join(project.get("AppDesignerFolder")).join("launchSettings.json"),
            project.project().with_extension("run.json"),
        ];
        let Some(file) = files.iter().find(|file| file.is_file()) else {
            return Ok(Self::default());
        };
        let is_wanted = |(name, profile): &(String, Value)| {
            profile["commandName"] == "Project"
                && wanted.is_none_or(|wanted| wanted.eq_ignore_ascii_case(name))
        };
        let found = read_json::<LaunchSettings>(file)?.profiles.into_iter().find(is_wanted);
        let Some((name, profile)) = found else {
            let Some(name) = wanted else { return Ok(Self::default()) };
            let file = file.display();
            let message =
                format!("{file} has no profile named {name} whose commandName is Project");
            let hint = "name one of its profiles";
            return Err(Problem::new(ProblemKind::Setup, message).with_hint(hint));
        };
        let mut profile = Self::deserialize(profile)
            .map_err(|error| unreadable(file, None, format!("in the profile {name}: {error}")))?;
        for text in profile.environment_variables.values_mut().chain(&mut profile.command_line_args)
        {
            *text = expand_variables(text);
        }
        Ok(profile)
    }
}

/// Replaces each `%NAME%` as .NET does on every system. One that is not set stays as it is.
pub(super) fn expand_variables(text: &str) -> String {
    let mut expanded = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('%') {
        expanded.push_str(before);
        let value = |(name, tail)| Some((std::env::var(name).ok()?, tail));
        match after.split_once('%').and_then(value) {
            Some((value, tail)) => {
                expanded.push_str(&value);
                rest = tail;
            }
            // The next sign may still open a name.
            None => {
                expanded.push('%');
                rest = after;
            }
        }
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_variables_that_are_set_are_expanded() {
        let expanded = super::expand_variables("5% of %CARGO_PKG_NAME%/%NO_SUCH_NAME%%%");
        assert_eq!(expanded, "5% of mtp-client/%NO_SUCH_NAME%%%");
    }
}
