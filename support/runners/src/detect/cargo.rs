//! Rust: a package, or a workspace with all of its members.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use testrig_files::{matching_folders, read_text, tidy};
use toml::Value;

use super::{Candidate, Ecosystem, Evidence, Site, is_installed, read_toml, strings_at};

const MANIFEST: &str = "Cargo.toml";
const NEXTEST_SETTINGS: &str = ".config/nextest.toml";

pub(super) struct Cargo;

impl Ecosystem for Cargo {
    fn name(&self) -> &'static str {
        "cargo"
    }

    fn is_manifest(&self, name: &str) -> bool {
        name == MANIFEST
    }

    fn candidate(&self, site: Site<'_>) -> Option<Candidate> {
        site.marker(&[MANIFEST])?;
        let mut candidate = match site.marker(&[NEXTEST_SETTINGS]) {
            Some(marker) if is_installed("cargo-nextest") => {
                Candidate::new("cargo nextest run", marker)
            }
            _ => Candidate::new("cargo test", MANIFEST),
        };
        // With a package at its top, or default members, cargo leaves the other members out.
        let has_default = read_toml(&site.folder.join(MANIFEST)).is_some_and(|manifest| {
            manifest.get("package").is_some()
                || !strings_at(&manifest, &["workspace", "default-members"]).is_empty()
        });
        if has_default && !self.members(site.folder).is_empty() {
            candidate.command.push_str(" --workspace");
        }
        Some(candidate.outranking_make())
    }

    fn members(&self, folder: &Path) -> Vec<PathBuf> {
        let Some(manifest) = read_toml(&folder.join(MANIFEST)) else { return Vec::new() };
        if manifest.get("workspace").is_none() {
            return Vec::new();
        }
        let globs = strings_at(&manifest, &["workspace", "members"]);
        let excluded = strings_at(&manifest, &["workspace", "exclude"]);
        let is_excluded = |member: &Path| {
            let is_named = globs.iter().any(|path| tidy(&folder.join(path)) == member);
            !is_named && excluded.iter().any(|path| member.starts_with(tidy(&folder.join(path))))
        };
        // A path dependency within the workspace's folder is a member without being listed.
        let mut pending = matching_folders(folder, &globs);
        pending.push(folder.to_owned());
        let mut members = BTreeSet::new();
        while let Some(member) = pending.pop() {
            if member.starts_with(folder)
                && !is_excluded(&member)
                && !members.contains(&member)
                && let Some(own) = read_toml(&member.join(MANIFEST))
            {
                for path in path_dependencies(&own) {
                    pending.push(tidy(&member.join(path)));
                }
                members.insert(member);
            }
        }
        members.remove(folder);
        members.into_iter().collect()
    }

    fn runs_members(&self) -> bool {
        true
    }

    fn evidence(&self, folder: &Path, files: &mut dyn Iterator<Item = &str>) -> Evidence {
        for path in files.filter(|path| path.ends_with(".rs")) {
            let is_in_tests = path.starts_with("tests/") || path.contains("/tests/");
            if is_in_tests || read_text(&folder.join(path)).is_ok_and(|text| may_hold_tests(&text))
            {
                // Any of them may be behind a feature, so a run without results has lost none.
                return Evidence::Possible;
            }
        }
        let names_tests =
            read_toml(&folder.join(MANIFEST)).is_none_or(|own| own.get("test").is_some());
        if names_tests { Evidence::Possible } else { Evidence::NoTests }
    }

    fn runners(&self) -> &'static [&'static str] {
        &["cargo test", "nextest"]
    }

    fn programs(&self) -> &'static [&'static str] {
        &["cargo", "cross"]
    }

    fn without(&self, command: &str, _: &Path, others: &[PathBuf]) -> Option<String> {
        let mut command = command.trim_end_matches(" --workspace").to_owned() + " --workspace";
        for member in others {
            let manifest = read_toml(&member.join(MANIFEST))?;
            let name = manifest.get("package")?.get("name")?.as_str()?;
            command = format!("{command} --exclude {}", shell_words::quote(name));
        }
        Some(command)
    }
}

/// A test's attribute, or an example in the documentation.
fn may_hold_tests(source: &str) -> bool {
    source.lines().map(str::trim_start).any(|line| {
        (line.contains("#[") && line.contains("test"))
            || line.contains("doc = include_str!")
            || (line.starts_with("//") && line.contains("```"))
    })
}

fn path_dependencies(manifest: &Value) -> Vec<&str> {
    let mut sections = vec![manifest];
    sections.extend(manifest.get("workspace"));
    if let Some(platforms) = manifest.get("target").and_then(Value::as_table) {
        sections.extend(platforms.values());
    }
    let mut paths = Vec::new();
    for section in sections {
        for kind in ["dependencies", "dev-dependencies", "build-dependencies"] {
            let Some(table) = section.get(kind).and_then(Value::as_table) else { continue };
            paths.extend(table.values().filter_map(|dependency| dependency.get("path")?.as_str()));
        }
    }
    paths
}
