//! JavaScript and TypeScript: a package's `test` script, or Bun's own runner.

use std::path::{Path, PathBuf};

use testrig_commands::package::{self, Package};
use testrig_commands::survey::Survey;
use testrig_files::{Language, file_name, read_text};

use super::{Candidate, Ecosystem, Evidence, Site, is_installed};
use crate::setup;

const BUN_MARKERS: &[&str] = &["bunfig.toml", "bun.lock", "bun.lockb"];

pub(super) struct Node;

impl Ecosystem for Node {
    fn name(&self) -> &'static str {
        "node"
    }

    fn is_manifest(&self, name: &str) -> bool {
        name == package::FILE_NAME || name == "pnpm-workspace.yaml" || BUN_MARKERS.contains(&name)
    }

    /// A `package.json` that only says how to load the files around it is no project.
    fn is_root(&self, folder: &Path) -> bool {
        Package::read(folder).is_none_or(|package| {
            package.name().is_some()
                || package.script("test").is_some()
                || !package::members(folder).is_empty()
        })
    }

    fn candidate(&self, site: Site<'_>) -> Option<Candidate> {
        test_script(site).or_else(|| Some(Candidate::new("bun test", site.marker(BUN_MARKERS)?)))
    }

    fn members(&self, folder: &Path) -> Vec<PathBuf> {
        package::members(folder)
    }

    fn evidence(&self, folder: &Path, files: &mut dyn Iterator<Item = &str>) -> Evidence {
        let has_script = has_test_script(folder);
        if has_script && setup::placeholder(&Survey::of_line("npm test", folder)).is_some() {
            return Evidence::NoTests;
        }
        for path in files.filter(|path| Language::of(path) == Some(Language::JavaScript)) {
            let name = file_name(path);
            if [".test.", ".spec.", "_test.", "_spec."].iter().any(|part| name.contains(part)) {
                return Evidence::TestFiles;
            }
        }
        if has_script { Evidence::Possible } else { Evidence::NoTests }
    }

    fn language_of_ids(&self) -> Option<Language> {
        Some(Language::JavaScript)
    }

    fn runners(&self) -> &'static [&'static str] {
        &["jest", "vitest", "mocha", "node:test", "bun test"]
    }

    fn programs(&self) -> &'static [&'static str] {
        &["npm", "npx", "pnpm", "yarn", "bun", "node"]
    }
}

fn has_test_script(folder: &Path) -> bool {
    let Ok(text) = read_text(&folder.join(package::FILE_NAME)) else { return false };
    match Package::parse(&text) {
        Some(package) => package.script("test").is_some(),
        // npm says best what is wrong with the file.
        None => text.contains("\"test\""),
    }
}

fn test_script(site: Site<'_>) -> Option<Candidate> {
    if !has_test_script(site.folder) {
        return None;
    }
    // A member of a workspace has no lock file of its own.
    let manager = site.upwards().find_map(|folder| Package::read(folder)?.manager(folder));
    let command = match manager.filter(|manager| is_installed(manager)) {
        None => "npm test".to_owned(),
        Some("bun") => "bun run test".to_owned(),
        Some(manager) => format!("{manager} test"),
    };
    Some(Candidate::new(command, package::FILE_NAME).outranking_make())
}
