//! `go test`. It is run with `-json`, which `output` reads. `packages` chooses what to run, and
//! `source` finds where tests are declared.

mod output;
mod package_run;
mod packages;
mod source;

use std::path::Path;

use testrig_files::{self as files, read_text};
use testrig_model::Cancel;

pub(super) use self::output::GoReader;
use super::{Abilities, Call, LaunchContext, Pattern, Prepared, Reader, Scope, Tool};
use crate::pattern::literal_regex;

/// The flags whose value may look like a path to test.
const PATH_FLAGS: &[&str] = &[
    "-C",
    "-bench",
    "-coverpkg",
    "-coverprofile",
    "-cpuprofile",
    "-exec",
    "-memprofile",
    "-modfile",
    "-o",
    "-outputdir",
    "-run",
    "-skip",
    "-tags",
];

pub(super) struct GoTest;

impl Tool for GoTest {
    fn name(&self) -> &'static str {
        "go test"
    }

    fn recognise(&self, program: &str, arguments: &[&str]) -> Option<usize> {
        match (program, arguments) {
            // `-C` must stay the first flag.
            ("go", ["test", "-C", _, ..] | ["-C", _, "test", ..]) => Some(3),
            ("go", ["test", ..]) => Some(1),
            _ => None,
        }
    }

    fn abilities(&self) -> Abilities {
        Abilities::BY_ARGUMENTS
    }

    fn configure_call(&self, call: &mut Call<'_>, context: &mut LaunchContext) -> Prepared {
        // Without `-count`, go replays earlier passes. The user's own comes later and wins.
        call.prepend(["-json", "-count=1"]);
        call.remove(|word| word == "-failfast");
        let task = &context.task;
        if task.list {
            // Subtests exist only once their parent runs, so the first level alone can be heeded.
            let own = call.value(&["-run"]).and_then(|levels| levels.split('/').next());
            call.prepend([format!("-list={}", own.filter(|own| !own.is_empty()).unwrap_or("."))]);
        }
        if let Some(folder) = &task.coverage {
            call.remove_option(&["-coverprofile"]);
            call.prepend([format!("-coverprofile={folder}/go.out")]);
        }
        let packages = match task.ids {
            Some(_) => {
                call.remove_option(&["-run"]);
                Some(packages::select(call, context)?)
            }
            None => task.scope.packages.clone(),
        };
        if let Some(packages) = packages {
            call.remove_paths(PATH_FLAGS);
            call.prepend(packages);
        }
        Ok(())
    }

    fn affected(
        &self,
        changed: &[String],
        project: &Path,
        call: &Call<'_>,
        cancel: &Cancel,
    ) -> Option<Scope> {
        packages::affected(changed, project, call, cancel)
    }

    fn file_of(&self, id: &str, project: &Path) -> Option<String> {
        let folder =
            source::Modules::around(&[project.to_owned()]).folder_of(id.split("::").next()?)?;
        files::relative(project, folder.join("any_test.go"))
    }

    /// Only `go test` knows these spellings; `-json` would change `go list` and `go vet` too.
    fn configure_environment(&self, context: &mut LaunchContext) -> Prepared {
        if context.variable("GOFLAGS").is_none_or(|flags| flags.is_empty()) {
            context.set("GOFLAGS", saved_flags(context).unwrap_or_default());
        }
        context.extend("GOFLAGS", " ", "-test.v=true -test.count=1");
        Ok(())
    }

    fn select(
        &self,
        pattern: &Pattern<'_>,
        call: &mut Call<'_>,
        context: &mut LaunchContext,
    ) -> Prepared {
        let package_of = |file: &str| format!("./{}", files::folder(file));
        let (package, names) = match pattern {
            Pattern::Folder(path) => (Some(format!("./{path}/...")), None),
            Pattern::File(file) => {
                let names = test_names(&read_text(&call.folder.join(file)).unwrap_or_default());
                (Some(package_of(file)), file.ends_with("_test.go").then(|| format!("^({names})$")))
            }
            Pattern::InFile(file, name) => (Some(package_of(file)), Some(levels(name, "^", "$"))),
            Pattern::Name(packages) if packages.ends_with("/...") => {
                (Some((*packages).to_owned()), None)
            }
            Pattern::Name(text) => match text.split_once("::") {
                Some((package, name)) if !package.starts_with('-') => {
                    (Some(package.to_owned()), Some(levels(name, "^", "$")))
                }
                _ => (None, Some(levels(text, "", ""))),
            },
        };
        if let Some(names) = names {
            call.remove_option(&["-run"]);
            call.prepend([format!("-run={names}")]);
            context.task.text = Some(names);
        }
        if let Some(package) = package {
            call.remove_paths(PATH_FLAGS);
            call.prepend([package]);
        }
        Ok(())
    }

    fn readers(&self, context: &LaunchContext) -> Vec<Box<dyn Reader>> {
        vec![Box::new(GoReader::new(context))]
    }

    fn rejections(&self) -> &'static [&'static str] {
        package_run::REJECTIONS
    }

    fn signs_of_no_tests(&self) -> &'static [&'static str] {
        &["no packages to test"]
    }

    fn prints_for_machines(&self) -> bool {
        true
    }
}

/// What `go env -w GOFLAGS=…` saved, which the variable would hide.
fn saved_flags(context: &LaunchContext) -> Option<String> {
    let in_home = if cfg!(target_os = "macos") { "Library/Application Support" } else { ".config" };
    let settings = context.variable("XDG_CONFIG_HOME").or_else(|| context.variable("APPDATA"));
    let settings =
        settings.map(Into::into).or_else(|| Some(std::env::home_dir()?.join(in_home)))?;
    let file = context.variable("GOENV").map_or_else(|| settings.join("go/env"), Into::into);
    read_text(&file).ok()?.lines().find_map(|line| line.strip_prefix("GOFLAGS=")).map(str::to_owned)
}

/// The functions that a file declares, as alternatives of a regular expression.
fn test_names(source: &str) -> String {
    let names = source
        .lines()
        .filter_map(|line| line.trim_start().strip_prefix("func ")?.split(['(', '[']).next());
    names.map(str::trim).filter(|name| !name.is_empty()).collect::<Vec<_>>().join("|")
}

/// `-run` takes one expression for each level of subtests.
fn levels(name: &str, before: &str, after: &str) -> String {
    let levels = name.split('/').map(|level| format!("{before}{}{after}", literal_regex(level)));
    levels.collect::<Vec<_>>().join("/")
}
