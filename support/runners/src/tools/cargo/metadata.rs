//! What `cargo metadata` says of a workspace: its packages, their targets, and who needs whom.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use testrig_files::read_text;
use testrig_model::Cancel;

use crate::call::Call;
use crate::probe;
use crate::task::Scope;

#[derive(Deserialize)]
pub(in crate::tools) struct Metadata {
    pub(in crate::tools) packages: Vec<Package>,
    /// The ids of the packages that a call without `-p` or `--workspace` means.
    #[serde(default)]
    workspace_default_members: Vec<String>,
}

#[derive(Deserialize)]
pub(in crate::tools) struct Package {
    id: String,
    name: String,
    manifest_path: PathBuf,
    pub(in crate::tools) targets: Vec<Target>,
    dependencies: Vec<Dependency>,
}

#[derive(Deserialize)]
pub(in crate::tools) struct Target {
    name: String,
    kind: Vec<String>,
    pub(in crate::tools) src_path: PathBuf,
    #[serde(default)]
    doctest: bool,
}

#[derive(Deserialize)]
struct Dependency {
    path: Option<PathBuf>,
}

impl Metadata {
    /// `None` if cargo cannot say. The run itself then shows why.
    pub(in crate::tools) fn read(call: &Call<'_>, cancel: &Cancel) -> Option<Self> {
        let mut words = vec!["cargo"];
        words.extend(call.name().filter(|word| word.starts_with('+')));
        words.extend(["metadata", "--no-deps", "--format-version=1"]);
        if let Some(manifest) = call.value(&["--manifest-path"]) {
            words.extend(["--manifest-path", manifest]);
        }
        let output = probe::output(&words, call.folder, &[], cancel).ok()?;
        output.lines().find_map(|line| serde_json::from_str(line).ok())
    }

    /// Whether one of the named packages, or else of those in `folder`, has a library to document.
    pub(super) fn has_doc_tests(&self, folder: &Path, names: Option<&[String]>) -> bool {
        let is_meant = |package: &&Package| {
            names
                .map_or(package.folder().starts_with(folder), |names| names.contains(&package.name))
        };
        self.packages
            .iter()
            .filter(is_meant)
            .flat_map(|package| &package.targets)
            .any(|target| target.doctest)
    }

    /// The packages that the call tests and that hold a changed file or depend on one that does.
    pub(in crate::tools) fn affected(
        &self,
        changed: &[String],
        project: &Path,
        call: &Call<'_>,
    ) -> Option<Scope> {
        let mut reached = BTreeSet::new();
        for path in changed {
            // A manifest, a lock file or data may matter to any package.
            if !path.ends_with(".rs") {
                return None;
            }
            let file = project.join(path);
            let around =
                self.packages.iter().map(Package::folder).filter(|own| file.starts_with(own));
            reached.insert(around.max_by_key(|folder| folder.as_os_str().len())?);
            for package in self.packages.iter().filter(|own| own.has_outside_target_at(&file)) {
                reached.insert(package.folder());
            }
        }
        let mut pending = Vec::from_iter(reached.clone());
        while let Some(folder) = pending.pop() {
            for package in &self.packages {
                if package.depends_on(folder) && reached.insert(package.folder()) {
                    pending.push(package.folder());
                }
            }
        }
        let tested = self.tested_by(call)?;
        let packages: Vec<String> = tested
            .iter()
            .filter(|package| reached.contains(package.folder()))
            .map(|package| package.name.clone())
            .collect();
        let packages_left_out = tested.len() - packages.len();
        // Naming every package could change the features that they are built with.
        (packages_left_out > 0).then(|| Scope {
            packages: Some(packages),
            packages_left_out,
            ..Scope::default()
        })
    }

    /// `None` where the call's own choice cannot be narrowed without changing its meaning.
    fn tested_by(&self, call: &Call<'_>) -> Option<Vec<&Package>> {
        if call.has(&[
            "-p",
            "--package",
            "--features",
            "-F",
            "--test",
            "--bin",
            "--lib",
            "--doc",
            "--example",
            "--bench",
        ]) {
            return None;
        }
        let words: Vec<&str> = call.arguments().collect();
        let is_excluded = |name: &str| {
            words.windows(2).any(|pair| pair == ["--exclude", name])
                || words.contains(&&*format!("--exclude={name}"))
        };
        let is_for_all =
            call.has(&["--workspace", "--all"]) || self.workspace_default_members.is_empty();
        let is_tested = |package: &&Package| {
            (is_for_all || self.workspace_default_members.contains(&package.id))
                && !is_excluded(&package.name)
        };
        Some(self.packages.iter().filter(is_tested).collect())
    }
}

impl Package {
    pub(in crate::tools) fn folder(&self) -> &Path {
        self.manifest_path.parent().unwrap_or(&self.manifest_path)
    }

    fn depends_on(&self, folder: &Path) -> bool {
        self.dependencies.iter().any(|dependency| dependency.path.as_deref() == Some(folder))
    }

    /// Whether `file` may be part of a target whose source lies outside the package's folder.
    fn has_outside_target_at(&self, file: &Path) -> bool {
        let mut folders = self.targets.iter().filter_map(|target| target.src_path.parent());
        folders.any(|folder| !folder.starts_with(self.folder()) && file.starts_with(folder))
    }

    /// The targets that have a `main` of their own in place of the test harness.
    pub(super) fn without_harness(&self) -> Vec<&Target> {
        let manifest = read_text(&self.manifest_path)
            .ok()
            .and_then(|text| toml::from_str::<toml::Value>(&text).ok());
        let lacks_harness = |target: &&Target| {
            let Some(tables) = manifest.as_ref().and_then(|manifest| manifest.get(target.table()))
            else {
                return false;
            };
            let mut tables =
                tables.as_array().map_or(std::slice::from_ref(tables), Vec::as_slice).iter();
            tables.any(|table| {
                table.get("harness").and_then(toml::Value::as_bool) == Some(false)
                    && table
                        .get("name")
                        .and_then(toml::Value::as_str)
                        .is_none_or(|name| name == target.name)
            })
        };
        self.targets.iter().filter(lacks_harness).collect()
    }

    /// nextest's name for the binary of one of its targets.
    pub(in crate::tools) fn binary_id(&self, target: &Target) -> String {
        match target.table() {
            "lib" => self.name.clone(),
            "test" => format!("{}::{}", self.name, target.name),
            kind => format!("{}::{kind}/{}", self.name, target.name),
        }
    }
}

impl Target {
    /// The manifest's table for this kind of target.
    fn table(&self) -> &str {
        match self.kind.first().map(String::as_str) {
            Some(kind @ ("bench" | "bin" | "custom-build" | "example" | "test")) => kind,
            _ => "lib",
        }
    }
}
