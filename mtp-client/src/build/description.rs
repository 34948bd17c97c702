//! What MSBuild said about one project and framework: the lines that `describe.targets` writes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use testrig_files as files;

use crate::documents::Element;
use crate::solution::{folder_of, resolve};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Description {
    properties: BTreeMap<String, String>,
    /// The projects that it refers to.
    pub(super) references: Vec<PathBuf>,
    pub(super) sources: Vec<PathBuf>,
    pub(super) resources: Vec<PathBuf>,
    /// The other files that the build reads, less those of the SDK and of packages.
    pub(super) inputs: Vec<PathBuf>,
    /// The files that it copies beside the module, likewise.
    pub(super) copied: Vec<PathBuf>,
    pub(super) outputs: Vec<PathBuf>,
    /// The C# compiler's arguments. MSBuild gives them only when it compiles.
    pub(super) compiler_arguments: Vec<String>,
}

impl Description {
    /// `None` unless the text is whole.
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut it = Self::default();
        for (name, value) in text.lines().filter_map(|line| line.split_once('=')) {
            let list = match name {
                "ProjectReference" => &mut it.references,
                "Compile" => &mut it.sources,
                "Resource" => &mut it.resources,
                "Input" => &mut it.inputs,
                "Copied" => &mut it.copied,
                "Output" => &mut it.outputs,
                "Csc" => {
                    it.compiler_arguments.push(value.into());
                    continue;
                }
                _ => {
                    it.properties.insert(name.into(), value.into());
                    continue;
                }
            };
            list.push(files::tidy(value.as_ref()));
        }
        it.properties.remove("End")?;
        // Neither an SDK nor a package changes without a change of version, and so of path.
        let installed = it
            .path("MSBuildExtensionsPath")
            .and_then(|sdk| Some(sdk.ancestors().nth(2)?.to_owned()));
        let fixed: Vec<PathBuf> =
            installed.into_iter().chain(it.path("NuGetPackageRoot")).collect();
        let fixed: Vec<&PathBuf> =
            fixed.iter().filter(|folder| !it.project().starts_with(folder)).collect();
        for list in [&mut it.inputs, &mut it.copied, &mut it.outputs] {
            list.retain(|file| !fixed.iter().any(|folder| file.starts_with(folder)));
            list.sort();
            list.dedup();
        }
        Some(it)
    }

    pub(crate) fn of_module(path: &Path, framework: Option<String>) -> Self {
        let (name, path) =
            (path.file_stem().unwrap_or_default().to_string_lossy(), path.to_string_lossy());
        let properties = [
            ("MSBuildProjectFullPath", &*path),
            ("TargetPath", &path),
            ("AssemblyName", &name),
            ("TargetFramework", &framework.unwrap_or_default()),
        ];
        Self {
            properties: properties.map(|(name, value)| (name.into(), value.into())).into(),
            ..Self::default()
        }
    }

    pub(crate) fn get(&self, property: &str) -> &str {
        self.properties.get(property).map_or("", String::as_str)
    }

    pub(crate) fn is_true(&self, property: &str) -> bool {
        self.get(property).trim().eq_ignore_ascii_case("true")
    }

    /// A property that holds a path, which may be relative to the project.
    pub(crate) fn path(&self, property: &str) -> Option<PathBuf> {
        Some(self.get(property))
            .filter(|it| !it.trim().is_empty())
            .map(|it| resolve(self.folder(), it))
    }

    pub(crate) fn project(&self) -> &Path {
        self.get("MSBuildProjectFullPath").as_ref()
    }

    pub(crate) fn folder(&self) -> &Path {
        folder_of(self.project())
    }

    pub(super) fn is_same_build(&self, other: &Self) -> bool {
        self.project() == other.project()
            && self.get("TargetFramework") == other.get("TargetFramework")
    }

    /// All of the project's frameworks.
    pub(super) fn frameworks(&self) -> impl Iterator<Item = &str> {
        self.get("TargetFrameworks").split(';').map(str::trim).filter(|it| !it.is_empty())
    }

    /// The folders that only the build writes to.
    pub(super) fn generated_folders(&self) -> impl Iterator<Item = PathBuf> {
        let named = ["BaseIntermediateOutputPath", "IntermediateOutputPath", "BaseOutputPath"]
            .map(|it| self.path(it));
        let of_module = self.path("TargetPath").map(|it| folder_of(&it).to_owned());
        named.into_iter().chain([of_module]).flatten().filter(|it| !self.folder().starts_with(it))
    }

    /// What restore wrote for the project.
    pub(super) fn restore_files(&self) -> Vec<PathBuf> {
        let (Some(assets), Some(name)) =
            (self.path("ProjectAssetsFile"), self.project().file_name())
        else {
            return Vec::new();
        };
        let beside = |kind| assets.with_file_name(format!("{}.nuget.g.{kind}", name.display()));
        vec![beside("targets"), beside("props"), assets.clone()]
    }

    /// The `.targets` files that packages add to the build.
    pub(crate) fn package_imports(&self) -> Vec<PathBuf> {
        let root = self
            .restore_files()
            .first()
            .and_then(|file| Element::read(file).ok())
            .unwrap_or_default();
        let own = format!("'{}'", self.get("TargetFramework"));
        let applies =
            |condition: &str| !condition.contains("$(TargetFramework)") || condition.contains(&own);
        let groups =
            root.children.iter().filter(|it| it.attribute("Condition").is_none_or(applies));
        let imports =
            groups.flat_map(|group| &group.children).filter_map(|it| it.attribute("Project"));
        imports
            .map(|it| {
                resolve(
                    self.folder(),
                    &it.replace("$(NuGetPackageRoot)", self.get("NuGetPackageRoot")),
                )
            })
            .collect()
    }
}
