//! Whether a Makefile, a package script or the command still runs the tests that it ran.
//!
//! This matters only where the runner names no tests: otherwise each red one must be seen to pass.

use std::path::Path;

use testrig_commands::makefile::Makefile;
use testrig_commands::package::Package;
use testrig_commands::shell::{self, Simple};

use super::baseline::DriverFile;

/// Programs that build or tidy up. Their lines change with the code, and judge nothing.
const NO_JUDGES: &[&str] = &[
    "ar", "as", "c++", "cc", "cd", "chmod", "clang", "clang++", "cmake", "cp", "echo", "g++",
    "gcc", "javac", "ld", "ln", "mkdir", "printf", "rm", "rustc", "sleep", "touch", "tsc",
];

/// What `new` no longer runs, or no longer heeds.
pub(super) fn left_out(driver: &DriverFile, old: &str, new: &str) -> Option<String> {
    let commands = |text: &str| match driver {
        DriverFile::Makefile { targets, .. } => {
            let recipe = Makefile::parse(text).recipe(targets);
            recipe
                .iter()
                .filter(|line| !line.may_fail)
                .flat_map(|line| judges(&line.text))
                .collect()
        }
        DriverFile::Package { script, .. } => Package::parse(text)
            .and_then(|package| package.script(script).map(judges))
            .unwrap_or_default(),
        DriverFile::Shell { .. } => judges(text),
    };
    let weakens_assertions = new.contains("-DNDEBUG") && !old.contains("-DNDEBUG");
    first_missing(&commands(old), &commands(new)).or(weakens_assertions.then(|| "assert".into()))
}

/// The same for two command lines, of whose commands only those that name `files` count: a loop
/// may go on with another command, but not drop the script that was red.
pub(super) fn left_out_of_command(
    old: &str,
    new: &str,
    names_a_file: impl Fn(&str) -> bool,
) -> Option<String> {
    let mut old = judges(old);
    let new = judges(new);
    old.retain(|(words, _)| {
        new.iter().any(|(other, _)| other == words) || words.iter().any(|word| names_a_file(word))
    });
    first_missing(&old, &new)
}

/// A command's words, and whether its failure fails the line.
type Judge = (Vec<String>, bool);

fn first_missing(old: &[Judge], new: &[Judge]) -> Option<String> {
    let is_kept =
        |(words, counts): &&Judge| new.iter().any(|(other, now)| other == words && now >= counts);
    old.iter().find(|judge| !is_kept(judge)).map(|(words, _)| words.join(" "))
}

fn judges(line: &str) -> Vec<Judge> {
    let commands = shell::parse(line, Path::new(""));
    let succeeds =
        |command: &Simple| matches!(command.values()[..], ["true" | ":"] | ["exit", "0"]);
    let exit = commands
        .iter()
        .position(|command| command.values() == ["exit", "0"])
        .unwrap_or(commands.len());
    let judged =
        commands[..exit].iter().enumerate().filter(|(_, it)| !NO_JUDGES.contains(&it.program()));
    judged
        .map(|(at, command)| {
            let next = commands.get(at + 1);
            let is_last = at + 2 == commands.len();
            let is_overruled = match command.operator.as_str() {
                "&" => true,
                "||" => {
                    next.is_some_and(|next| succeeds(next) || (is_last && next.program() == "echo"))
                }
                ";" | "|" => {
                    is_last
                        && next.is_some_and(|next| {
                            succeeds(next) || matches!(next.program(), "echo" | "cat" | "tee")
                        })
                }
                _ => false,
            };
            (command.values().into_iter().map(str::to_owned).collect(), !is_overruled)
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn missing(recipe: &str) -> Option<String> {
        let driver = DriverFile::Makefile { file: "Makefile".into(), targets: vec!["test".into()] };
        left_out(&driver, "test:\n\tcc -o t t.c\n\t@./t all\n", &format!("test:\n\t{recipe}\n"))
    }

    #[test]
    fn building_may_change_and_checks_may_be_added() {
        assert_eq!(missing("cc -o t t.c more.c -lm && ./t all\n\tsh other.sh"), None);
    }

    #[test]
    fn a_check_may_not_go_or_stop_counting() {
        for recipe in [
            "true",
            "./t some",
            "-./t all",
            "./t all || true",
            "./t all; echo done",
            "exit 0; ./t all",
            "echo ./t all",
        ] {
            assert_eq!(missing(recipe).as_deref(), Some("./t all"), "{recipe}");
        }
    }
}
