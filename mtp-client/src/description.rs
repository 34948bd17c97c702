//! What MSBuild said about one project and target framework, once it had built them.
//!
//! `build/describe.targets` writes lines such as `testrig:AssemblyName=Calc`, and last `testrig:End=`.
//! Four names are lists of files, and each other is a property. All that testrig knows of a project
//! after evaluation comes from here.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::solution::{folder_of, resolve};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Description {
    properties: BTreeMap<String, String>,
    /// The projects that it refers to.
    pub(crate) references: Vec<PathBuf>,
    /// What the compiler reads as text.
    pub(crate) sources: Vec<PathBuf>,
    /// The other files that the build reads or copies, less those of the SDK and of packages.
    pub(crate) inputs: Vec<PathBuf>,
    pub(crate) outputs: Vec<PathBuf>,
}

impl Description {
    /// `None` unless the text is whole.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let mut description = Self::default();
        for entry in text.strip_prefix("testrig:")?.split("\ntestrig:") {
            let (name, value) = entry.split_once('=')?;
            let list = match name {
                "ProjectReference" => &mut description.references,
                "Compile" => &mut description.sources,
                "Input" => &mut description.inputs,
                "Output" => &mut description.outputs,
                _ => {
                    description.properties.insert(name.into(), value.trim().into());
                    continue;
                }
            };
            list.push(testrig_files::tidy(value.as_ref()));
        }
        description.properties.remove("End")?;
        description.properties.retain(|_, value| !value.is_empty());

        // Neither an SDK nor a package changes without a change of version, and so of path.
        let installed = [description.dotnet_root(), description.path("NuGetPackageRoot")];
        let mut installed: Vec<PathBuf> = installed.into_iter().flatten().collect();
        installed.retain(|folder| !description.project().starts_with(folder));
        for list in [&mut description.inputs, &mut description.outputs] {
            list.retain(|file| !installed.iter().any(|folder| file.starts_with(folder)));
            list.sort();
            list.dedup();
        }
        Some(description)
    }

    /// What can be said of a built module that has no project.
    pub(crate) fn of_module(path: &Path, framework: Option<String>) -> Self {
        let name = path.file_stem().unwrap_or_default().to_string_lossy();
        let path = path.to_string_lossy();
        let properties = [
            ("MSBuildProjectFullPath", &*path),
            ("TargetPath", &path),
            ("AssemblyName", &name),
            ("TargetFramework", &framework.unwrap_or_default()),
        ];
        let properties = properties.map(|(name, value)| (name.into(), value.into()));
        Self { properties: properties.into(), ..Self::default() }
    }

    /// A property's value, which is empty if it is not set.
    pub(crate) fn get(&self, property: &str) -> &str {
        self.properties.get(property).map_or("", String::as_str)
    }

    pub(crate) fn is_true(&self, property: &str) -> bool {
        self.get(property).eq_ignore_ascii_case("true")
    }

    /// A property that holds a path, which may be relative to the project.
    pub(crate) fn path(&self, property: &str) -> Option<PathBuf> {
        let written = self.get(property);
        if written.is_empty() { None } else { Some(resolve(self.folder(), written)) }
    }

    /// The entries of a property that holds a list.
    pub(crate) fn list(&self, property: &str) -> impl Iterator<Item = &str> {
        self.get(property).split([';', '\n']).map(str::trim).filter(|entry| !entry.is_empty())
    }

    pub(crate) fn project(&self) -> &Path {
        self.get("MSBuildProjectFullPath").as_ref()
    }

    pub(crate) fn folder(&self) -> &Path {
        folder_of(self.project())
    }

    pub(crate) fn framework(&self) -> &str {
        self.get("TargetFramework")
    }

    /// The folder that holds the `dotnet` program which built it, and its runtimes.
    pub(crate) fn dotnet_root(&self) -> Option<PathBuf> {
        Some(self.path("MSBuildToolsPath")?.ancestors().nth(2)?.to_owned())
    }

    /// The folders that only the build writes to.
    pub(crate) fn generated_folders(&self) -> Vec<PathBuf> {
        let named = ["BaseIntermediateOutputPath", "IntermediateOutputPath", "BaseOutputPath"];
        let mut folders: Vec<PathBuf> = named.iter().filter_map(|name| self.path(name)).collect();
        folders.extend(self.path("TargetPath").map(|module| folder_of(&module).to_owned()));
        // A project may build into its own folder, whose sources must still be followed.
        folders.retain(|folder| !self.folder().starts_with(folder));
        folders
    }

    /// The folder names that the project's default globs leave out at any depth, such as `.*`.
    pub(crate) fn excluded_names(&self) -> impl Iterator<Item = String> {
        let globs = self.list("DefaultItemExcludes");
        globs.chain(self.list("DefaultExcludesInProjectFolder")).filter_map(|glob| {
            let glob = glob.replace('\\', "/");
            Some(glob.strip_prefix("**/")?.strip_suffix("/**")?.to_owned())
        })
    }

    /// What restore wrote for the project.
    pub(crate) fn restore_files(&self) -> Vec<PathBuf> {
        let Some(assets) = self.path("ProjectAssetsFile") else { return Vec::new() };
        let name = self.project().file_name().unwrap_or_default().display();
        let beside = |kind| assets.with_file_name(format!("{name}.nuget.g.{kind}"));
        vec![beside("targets"), beside("props"), assets.clone()]
    }
}
