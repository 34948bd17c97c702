//! Go: each module by itself, since `./...` does not reach into another.

use std::path::{Path, PathBuf};

use testrig_files::{read_text, tidy};

use super::{Candidate, Ecosystem, Evidence, Site};

pub(super) struct Go;

impl Ecosystem for Go {
    fn name(&self) -> &'static str {
        "go"
    }

    fn is_manifest(&self, name: &str) -> bool {
        matches!(name, "go.mod" | "go.work")
    }

    fn candidate(&self, site: Site<'_>) -> Option<Candidate> {
        let marker = site.marker(&["go.mod"])?;
        // go refuses to work in a module that the `go.work` above it does not list.
        let workspace = site.folder.ancestors().find(|folder| folder.join("go.work").is_file());
        let is_outsider = workspace
            .is_some_and(|folder| !self.members(folder).iter().any(|used| used == site.folder));
        let command = if is_outsider { "GOWORK=off go test ./..." } else { "go test ./..." };
        Some(Candidate::new(command, marker).outranking_make())
    }

    /// The folders of `use ./a` and `use ( ./a ./b )` in `go.work`.
    fn members(&self, folder: &Path) -> Vec<PathBuf> {
        let text = read_text(&folder.join("go.work")).unwrap_or_default();
        let mut is_in_block = false;
        let mut members = Vec::new();
        for line in text.lines() {
            let line = line.split("//").next().unwrap_or_default().trim();
            let path = match line.strip_prefix("use").filter(|_| !is_in_block) {
                Some(rest) => {
                    is_in_block = rest.trim_start().starts_with('(');
                    rest
                }
                None if is_in_block => line,
                None => continue,
            };
            is_in_block &= !path.ends_with(')');
            let path = path.trim_matches(['(', ')', '"', ' ', '\t']);
            if !path.is_empty() {
                members.push(tidy(&folder.join(path)));
            }
        }
        members
    }

    fn evidence(&self, _: &Path, files: &mut dyn Iterator<Item = &str>) -> Evidence {
        for path in files {
            if path.ends_with("_test.go") {
                // A build tag may keep every one of them out, on purpose.
                return Evidence::Possible;
            }
        }
        Evidence::NoTests
    }

    fn id_prefix(&self, folder: &Path) -> Option<String> {
        let text = read_text(&folder.join("go.mod")).ok()?;
        let module = text.lines().find_map(|line| line.trim().strip_prefix("module"))?;
        Some(module.split_whitespace().next()?.trim_matches('"').to_owned())
    }

    fn runners(&self) -> &'static [&'static str] {
        &["go test"]
    }

    fn programs(&self) -> &'static [&'static str] {
        &["go", "gotestsum", "ginkgo", "richgo"]
    }
}
