//! Launch profiles.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use testrig_model::{Problem, ProblemKind};

use crate::build::Description;
use crate::documents::read_json;

#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Profile {
    command_name: String,
    pub(super) command_line_args: Option<String>,
    pub(super) environment_variables: BTreeMap<String, String>,
}

#[derive(Deserialize)]
struct LaunchSettings {
    #[serde(default, deserialize_with = "in_order")]
    profiles: Vec<(String, Profile)>,
}

/// The first profile is the default, so their order matters.
fn in_order<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<(String, Profile)>, D::Error> {
    struct Entries;
    impl<'de> Visitor<'de> for Entries {
        type Value = Vec<(String, Profile)>;

        fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
            out.write_str("profiles by name")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    from.deserialize_map(Entries)
}

impl Profile {
    pub(super) fn of(project: &Description, wanted: Option<&str>) -> Result<Self, Problem> {
        let (folder, path) = (project.folder(), project.project());
        let designer = Path::new(project.get("AppDesignerFolder"));
        let files =
            [folder.join(designer).join("launchSettings.json"), path.with_extension("run.json")];
        let Some(file) = files.iter().find(|it| wanted != Some("") && it.is_file()) else {
            return Ok(Self::default());
        };
        let mut profiles = read_json::<LaunchSettings>(file)?.profiles.into_iter();
        let found = profiles.find(|(name, profile)| {
            profile.command_name == "Project"
                && wanted.is_none_or(|it| it.eq_ignore_ascii_case(name))
        });
        match (found, wanted) {
            (None, Some(name)) => Err(Problem::new(
                ProblemKind::Setup,
                format!(
                    "{} has no profile named {name} whose commandName is Project",
                    file.display()
                ),
            )
            .with_hint("correct --launch-profile")),
            (found, _) => Ok(found.map(|(_, profile)| profile).unwrap_or_default()),
        }
    }
}
