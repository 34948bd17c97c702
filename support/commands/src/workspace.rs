//! Calls that run a script in other packages than the current one, such as
//! `npm test --workspaces`, `pnpm -r test`, `yarn workspaces run test` and `turbo run test`.

use std::path::PathBuf;

use testrig_files::{matching_folders, tidy};

use crate::package::{self, Package};
use crate::shell::{Simple, program_name};

/// Flags that choose members, by name or by folder.
const FILTER_FLAGS: &[&str] =
    &["-w", "--workspace", "--filter", "-F", "--scope", "--include", "--projects"];
/// Flags that name the folder of the package.
const FOLDER_FLAGS: &[&str] = &["--prefix", "-C", "--dir", "--cwd"];
const ALL_FLAGS: &[&str] = &["--workspaces", "-ws", "--ws", "-r", "--recursive"];
/// Flags that leave members out in ways that only their tool can work out.
const OPAQUE_FLAGS: &[&str] = &["--exclude", "--ignore", "--since", "--from", "--affected"];
/// Other flags whose value is the next word.
const VALUE_FLAGS: &[&str] = &["--concurrency", "--workspace-concurrency", "--jobs", "-j"];
/// The words between the program and the script.
const VERBS: &[&str] =
    &["run", "run-script", "run-many", "affected", "recursive", "workspaces", "foreach"];

/// A call that runs a script in each of several packages.
#[derive(Debug)]
pub struct WorkspaceCall {
    /// The script of each package that has it.
    pub scripts: Vec<MemberScript>,
    /// Whether all of them are sure to be chosen. Otherwise only some may be.
    pub is_exact: bool,
    /// The program that runs them.
    pub program: String,
}

/// A script of one package of a workspace.
#[derive(Debug)]
pub struct MemberScript {
    /// The package's folder.
    pub folder: PathBuf,
    /// The script's name.
    pub name: String,
    /// Its command line.
    pub line: String,
}

/// What a call's arguments say, whichever program's words they are in.
#[derive(Default)]
struct Arguments<'a> {
    script: Option<&'a str>,
    filters: Vec<&'a str>,
    folder: Option<&'a str>,
    is_for_all: bool,
    is_opaque: bool,
}

impl WorkspaceCall {
    /// The call that `command` is, if it is one.
    pub fn of(command: &Simple) -> Option<Self> {
        let words = command.values();
        // A task runner is often started through a package manager, so the last program counts.
        let at = command.program_positions().into_iter().rfind(|&at| {
            let program = program_name(words[at]);
            matches!(program, "npm" | "pnpm" | "yarn" | "bun") || is_task_runner(program)
        })?;
        let program = program_name(words[at]);
        let arguments = Arguments::parse(program, &words[at + 1..]);
        let script = arguments.script?;
        let folder = tidy(&command.folder.join(arguments.folder.unwrap_or_default()));

        let mut is_exact = !arguments.is_opaque;
        let mut packages = if arguments.is_for_all || !arguments.filters.is_empty() {
            package::members(&folder)
        } else if arguments.folder.is_some() {
            vec![folder.clone()]
        } else {
            return None;
        };
        // These choose by dependencies or by git's history.
        let is_plain = |filter: &&str| !filter.contains("...") && !filter.contains(['[', '!', '{']);
        if !arguments.filters.iter().all(is_plain) {
            is_exact = false;
        } else if !arguments.filters.is_empty() {
            let by_folder = matching_folders(&folder, &arguments.filters);
            packages.retain(|member| {
                by_folder.iter().any(|chosen| member.starts_with(chosen))
                    || is_named(Package::read(member), &arguments.filters)
            });
        }
        let mut scripts = Vec::new();
        for member in packages {
            if let Some(line) = Package::read(&member).as_ref().and_then(|own| own.script(script)) {
                scripts.push(MemberScript {
                    folder: member.clone(),
                    name: script.to_owned(),
                    line: line.to_owned(),
                });
            }
        }
        (!scripts.is_empty()).then(|| Self { scripts, is_exact, program: program.to_owned() })
    }
}

fn is_task_runner(program: &str) -> bool {
    matches!(program, "turbo" | "lerna" | "nx")
}

fn is_named(package: Option<Package>, filters: &[&str]) -> bool {
    let Some(name) = package.as_ref().and_then(Package::name) else { return false };
    let mut globs = filters.iter().filter_map(|filter| globset::Glob::new(filter).ok());
    globs.any(|glob| glob.compile_matcher().is_match(name))
}

impl<'a> Arguments<'a> {
    fn parse(program: &str, words: &[&'a str]) -> Self {
        let mut arguments = Self { is_for_all: is_task_runner(program), ..Self::default() };
        let mut words = words.iter().copied().take_while(|word| *word != "--");
        while let Some(word) = words.next() {
            let (flag, attached) = match word.split_once('=') {
                Some((flag, value)) => (flag, Some(value)),
                None => (word, None),
            };
            let mut value = || attached.or_else(|| words.next());
            // For pnpm, `-w` is the workspace's own package.
            let is_filter = FILTER_FLAGS.contains(&flag) && (program, flag) != ("pnpm", "-w");
            if is_filter || (program, flag) == ("yarn", "workspace") {
                arguments.filters.extend(value().into_iter().flat_map(|list| list.split(',')));
            } else if FOLDER_FLAGS.contains(&flag) {
                arguments.folder = value();
            } else if VALUE_FLAGS.contains(&flag) {
                value();
            } else if program == "nx" && matches!(flag, "-t" | "--target" | "--targets") {
                arguments.script = value();
            } else if OPAQUE_FLAGS.contains(&flag) {
                arguments.is_opaque = true;
                if matches!(flag, "--exclude" | "--ignore" | "--from") {
                    value();
                }
            } else if ALL_FLAGS.contains(&flag) {
                arguments.is_for_all = true;
            } else if VERBS.contains(&word) && arguments.script.is_none() {
                arguments.is_for_all |= matches!(word, "workspaces" | "recursive");
                arguments.is_opaque |= word == "affected";
            } else if !word.starts_with('-') && (arguments.script.is_none() || word == "test") {
                // A task runner takes several tasks, and then `test` is the one that matters.
                arguments.script = Some(if word == "t" { "test" } else { word });
            }
        }
        arguments
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::shell;

    #[test]
    fn each_manager_has_its_own_words_for_the_members() {
        let root = tempfile::tempdir().unwrap();
        let write = |folder: &str, text: String| {
            std::fs::create_dir_all(root.path().join(folder)).unwrap();
            std::fs::write(root.path().join(folder).join("package.json"), text).unwrap();
        };
        write("", r#"{"workspaces": ["libs/*", "!libs/old"]}"#.into());
        for name in ["a", "b", "old"] {
            write(
                &format!("libs/{name}"),
                format!(r#"{{"name": "@x/{name}", "scripts": {{"test": "{name}"}}}}"#),
            );
        }
        for (line, lines, is_exact) in [
            ("npm test --workspaces --if-present", "ab", true),
            ("npm run -w libs/b test -- --ci", "b", true),
            ("npm --prefix libs/old t", "old", true),
            ("pnpm -r --workspace-concurrency 1 test", "ab", true),
            ("pnpm --filter '@x/a' run test", "a", true),
            ("pnpm --filter '...[main]' test", "ab", false),
            ("yarn workspaces foreach -Apt run test", "ab", true),
            ("yarn workspace @x/b test", "b", true),
            ("npx turbo run lint test", "ab", true),
            ("nx affected -t test", "ab", false),
            ("npm test", "", false),
            ("pnpm -r build", "", false),
        ] {
            let call = WorkspaceCall::of(&shell::parse(line, root.path())[0]);
            let found: String =
                call.iter().flat_map(|call| &call.scripts).map(|script| &*script.line).collect();
            assert_eq!(
                (&*found, call.is_some_and(|call| call.is_exact)),
                (lines, is_exact),
                "{line}"
            );
        }
    }
}
