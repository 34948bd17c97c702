//! `cargo test`, and what it shares with nextest.

use std::io;
use std::path::Path;

use testrig_files::{self as files, read_text};

use super::libtest::LibtestReader;
use super::{Call, Pattern, Reader, Tool, Workspace};

pub(super) const REJECTIONS: &[&str] = &[
    "error: unexpected argument",
    "error: Unrecognized option",
    "error: invalid value",
    "error: a value is required",
    "error: no test target named",
    "error: no library targets",
    "error: no bin target",
    "error: package ID specification",
    "error: manifest path",
    "does not contain this feature",
    "cannot be used with",
    "cannot be used multiple times",
];

pub(super) struct CargoTest;

impl Tool for CargoTest {
    fn name(&self) -> &'static str {
        "cargo test"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        subcommand(program, arguments)
            .filter(|&at| matches!(arguments[at], "test" | "t"))
            .map(|at| at + 1)
    }

    fn ask_through_arguments(&self, call: &mut Call<'_>, _: &mut Workspace) -> io::Result<()> {
        // Quiet output leaves out the names of passing tests.
        call.remove(|word| matches!(word, "-q" | "--quiet"));
        // Otherwise the first red binary hides all that follow.
        if !call.has(&["--no-fail-fast"]) {
            call.append(["--no-fail-fast"]);
        }
        Ok(())
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        _: &mut Workspace,
    ) -> io::Result<()> {
        let selection = Selection::of(pattern, call.folder);
        selection.choose_target(call);
        if let Some(filter) = selection.filter {
            call.pass_on(selection.is_exact.then_some("--exact"));
            call.pass_on(filter.starts_with('-').then_some("--"));
            call.pass_on([filter]);
        }
        Ok(())
    }

    fn reader(&self, _: &Workspace) -> Box<dyn Reader> {
        Box::new(LibtestReader::default())
    }

    fn rejections(&self) -> &'static [&'static str] {
        REJECTIONS
    }
}

/// The position of cargo's subcommand, after `+toolchain` and global flags.
pub(super) fn subcommand(program: &str, arguments: &[&str]) -> Option<usize> {
    let at = arguments.iter().position(|word| !word.starts_with(['+', '-']))?;
    matches!(program, "cargo" | "cross").then_some(at)
}

/// A pattern in cargo's terms.
#[derive(Default)]
pub(super) struct Selection {
    package: Option<String>,
    target: Vec<String>,
    pub(super) filter: Option<String>,
    pub(super) is_exact: bool,
}

impl Selection {
    pub(super) fn of(pattern: &Pattern<'_>, folder: &Path) -> Self {
        match pattern {
            Pattern::Name(name) => Self { filter: Some((*name).to_owned()), ..Self::default() },
            Pattern::File(path) | Pattern::Folder(path) => Self::of_path(path, folder),
            Pattern::InFile(file, rest) => {
                let of_file = Self::of_path(file, folder);
                if let Some(item) = rest.split_once("(doc)").map(|(item, _)| item.trim()) {
                    // rustdoc splits a filter at spaces, so the item's name is all that it can hold.
                    let filter = Some(
                        if item.is_empty() { files::file_name(file) } else { item }.to_owned(),
                    );
                    return Self { target: vec!["--doc".into()], filter, ..of_file };
                }
                let filter = format!("{}{rest}", of_file.filter.as_deref().unwrap_or_default());
                let name = rest.rsplit("::").next().unwrap_or_default();
                let text = read_text(&folder.join(file)).unwrap_or_default();
                let is_module = text.contains(&format!("mod {name}"));
                Self { filter: Some(filter), is_exact: !is_module, ..of_file }
            }
        }
    }

    fn of_path(path: &str, folder: &Path) -> Self {
        let manifests =
            Path::new(path).ancestors().map(|at| (at, folder.join(at).join("Cargo.toml")));
        let (root, package) = manifests
            .filter_map(|(at, manifest)| Some((at, package_name(&manifest)?)))
            .next()
            .map_or((Path::new(""), None), |(at, name)| (at, Some(name)));
        let inside = files::slashed(Path::new(path).strip_prefix(root).unwrap_or(Path::new("")));
        let parts: Vec<&str> = inside.trim_end_matches(".rs").split('/').collect();
        let has_library = folder.join(root).join("src/lib.rs").exists();
        let (target, modules): (&[&str], &[&str]) = match &parts[..] {
            ["tests"] => (&["--test", "*"], &[]),
            ["tests", name, rest @ ..] => (&["--test", name], rest),
            ["benches", name, rest @ ..] => (&["--bench", name], rest),
            ["examples", name, rest @ ..] => (&["--example", name], rest),
            ["src", "bin", name, rest @ ..] => (&["--bin", name], rest),
            ["src", "main"] => (&["--bins"], &[]),
            ["src", "lib"] => (&["--lib"], &[]),
            ["src", rest @ ..] if has_library => (&["--lib", "--bins"], rest),
            ["src", rest @ ..] => (&["--bins"], rest),
            _ => (&[], &[]),
        };
        let modules = modules.iter().filter(|name| !matches!(**name, "mod" | "main"));
        let filter: String = modules.map(|name| format!("{name}::")).collect();
        let target = target.iter().map(|&word| word.to_owned()).collect();
        Self { package, target, filter: Some(filter).filter(|it| !it.is_empty()), is_exact: false }
    }

    /// Replaces the call's own choice of packages and targets, which would add to ours.
    pub(super) fn choose_target(&self, call: &mut Call<'_>) {
        if let Some(package) = &self.package {
            call.remove(|word| matches!(word, "--workspace" | "--all"));
            call.remove_option(&["-p", "--package", "--exclude"]);
            call.append(["-p", package]);
        }
        if !self.target.is_empty() {
            call.remove(|word| {
                matches!(word, "--all-targets" | "--lib" | "--bins" | "--tests" | "--doc")
            });
            call.remove_option(&["--test", "--bin"]);
            call.append(&self.target);
        }
    }
}

fn package_name(manifest: &Path) -> Option<String> {
    let manifest: toml::Table = toml::from_str(&read_text(manifest).ok()?).ok()?;
    Some(manifest.get("package")?.get("name")?.as_str()?.to_owned())
}
