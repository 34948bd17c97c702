//! A pattern in cargo's terms: a package, a target and a filter.

use std::path::Path;

use testrig_files::{self as files, read_text};

use crate::call::Call;
use crate::pattern::Pattern;

#[derive(Default)]
pub(in crate::tools) struct Narrowing {
    package: Option<String>,
    target: Vec<String>,
    pub(in crate::tools) filter: Option<String>,
    pub(in crate::tools) is_exact: bool,
}

impl Narrowing {
    pub(in crate::tools) fn of(pattern: &Pattern<'_>, folder: &Path) -> Self {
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

    /// The package around a path, and the target and module that cargo's usual layout puts there.
    fn of_path(path: &str, folder: &Path) -> Self {
        let mut root = Path::new("");
        let mut package = None;
        for above in Path::new(path).ancestors() {
            package = package_name(&folder.join(above).join("Cargo.toml"));
            if package.is_some() {
                root = above;
                break;
            }
        }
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
        Self {
            package,
            target,
            filter: Some(filter).filter(|filter| !filter.is_empty()),
            is_exact: false,
        }
    }

    /// Replaces the call's own choice of packages and targets, which would add to ours.
    pub(in crate::tools) fn choose_target(&self, call: &mut Call<'_>) {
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
