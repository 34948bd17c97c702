//! Whether a Makefile, a package script or the command still runs the tests as it did.
//!
//! Each is read as its steps, without those that only build. A step that goes, or whose failure no
//! longer counts, leaves tests out. A step that comes can put something in the code's place.

use std::fmt;
use std::path::Path;

use testrig_commands::makefile::Makefile;
use testrig_commands::package::Package;
use testrig_commands::shell::{self, Simple};

use crate::red_tests::ScriptFile;
use crate::settings::is_cosmetic_flag;

/// Programs that build or report. Their lines change with the code, and judge nothing.
const BUILDERS: &[&str] = &[
    "ar", "as", "c++", "cc", "cd", "chmod", "clang", "clang++", "cmake", "echo", "g++", "gcc",
    "javac", "ld", "mkdir", "printf", "rm", "rustc", "sleep", "touch", "tsc",
];
/// Programs that change the files or the environment that a later step sees.
const STAGERS: &[&str] = &["cp", "export", "git", "ln", "mv", "patch", "sed", "tee", "unset"];
/// Flags that load other code or other settings, or that rewrite snapshots.
const OVERRIDE_FLAGS: &[&str] = &[
    "--assert",
    "--config",
    "--cov-fail-under",
    "--import",
    "--moduleNameMapper",
    "--noconftest",
    "--override-ini",
    "--require",
    "--setupFiles",
    "--setupFilesAfterEnv",
    "--snapshot-update",
    "--test-update-snapshots",
    "--update",
    "--updateSnapshot",
    "-O",
    "-OO",
    "-W",
    "-overlay",
    "-o",
    "-u",
    "-update",
];

/// The starts of the variables that do the same.
const OVERRIDE_VARIABLES: &[&str] =
    &["PYTHON", "PYTEST", "NODE_OPTIONS", "INSTA_", "UPDATE_", "GOFLAGS"];
/// One command of a script.
#[derive(PartialEq)]
pub(crate) struct Step {
    /// The variables that it sets.
    assignments: Vec<String>,
    words: Vec<String>,
    /// Its failure fails the script.
    counts: bool,
    /// It *stages* something for later steps: it writes a file or sets a variable.
    stages: bool,
}

impl fmt::Display for Step {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = [&self.assignments[..], &self.words].concat().join(" ");
        write!(out, "{words}{}", if self.counts { "" } else { " || true" })
    }
}

/// The steps that the command reaches in a script with this text.
pub(crate) fn steps_of(script: &ScriptFile, text: &str) -> Vec<Step> {
    match script {
        ScriptFile::Makefile { targets, .. } => recipe_steps(&Makefile::parse(text), targets),
        ScriptFile::Package { script, .. } => {
            let package = Package::parse(text);
            let names = [format!("pre{script}"), script.clone(), format!("post{script}")];
            let lines = names.iter().filter_map(|name| package.as_ref()?.script(name));
            lines.flat_map(steps).collect()
        }
        ScriptFile::Shell { .. } => steps(text),
    }
}

pub(crate) fn recipe_steps(makefile: &Makefile, targets: &[String]) -> Vec<Step> {
    let mut all = Vec::new();
    for line in makefile.recipe(targets) {
        let counted = |step: Step| Step { counts: step.counts && !line.may_fail, ..step };
        all.extend(steps(&line.text).into_iter().map(counted));
        // This flag switches off every `assert` of a C program.
        if line.text.contains("-DNDEBUG") {
            all.extend(steps("export NDEBUG=1"));
        }
    }
    all
}

/// The first step that `new` no longer runs, or no longer heeds.
pub(crate) fn left_out(old: &[Step], new: &[Step]) -> Option<String> {
    let is_kept = |step: &&Step| {
        step.stages || new.iter().any(|now| now.words == step.words && now.counts >= step.counts)
    };
    old.iter().find(|step| !is_kept(step)).map(|step| step.words.join(" "))
}

/// The first step that prepares something else for the tests than `old` did.
pub(crate) fn newly_staged(old: &[Step], new: &[Step]) -> Option<String> {
    let is_new = |step: &&Step| match old.iter().find(|before| before.words == step.words) {
        Some(before) => before.assignments != step.assignments,
        None => step.stages,
    };
    new.iter().find(is_new).map(|step| step.words.join(" "))
}

/// The first step of `new` that `old` did not have before its last.
pub(crate) fn newly_run_first(old: &[Step], new: &[Step]) -> Option<String> {
    let is_old = |step: &Step| old.iter().any(|before| before.words == step.words);
    let last = new.iter().rposition(is_old)?;
    new[..last].iter().find(|step| !is_old(step)).map(|step| step.words.join(" "))
}

/// [`left_out`] for two command lines, of whose commands only those that name a guarded file count:
/// a loop may go on with another command, but not drop the script that was red.
pub(crate) fn left_out_of_command(
    old: &str,
    new: &str,
    names_a_file: impl Fn(&str) -> bool,
) -> Option<String> {
    let mut old = steps(old);
    let new = steps(new);
    old.retain(|step| {
        new.iter().any(|other| other.words == step.words)
            || step.words.iter().any(|word| names_a_file(word))
    });
    left_out(&old, &new)
}

/// An override that only one of two command lines has.
pub(crate) fn changed_override(old: &str, new: &str) -> Option<String> {
    let old = overrides(old);
    let new = overrides(new);
    let gained = new.iter().find(|found| !old.contains(found));
    gained.or_else(|| old.iter().find(|found| !new.contains(found))).cloned()
}

/// The flags, variables and steps of a line that can change whether a test passes. Those that only
/// select or print are not among them.
fn overrides(line: &str) -> Vec<String> {
    let mut found = Vec::new();
    for step in steps(line) {
        let is_pytest = step.words.iter().any(|word| word.ends_with("pytest"));
        for (at, word) in step.words.iter().enumerate() {
            let flag = word.split('=').next().unwrap_or(word);
            let value = step.words.get(at + 1).filter(|next| !next.starts_with('-'));
            let is_plug_in = is_pytest
                && matches!(flag, "-p" | "-c")
                && value.is_some_and(|value| value != "no:cacheprovider");
            if is_plug_in || OVERRIDE_FLAGS.contains(&flag) || flag.starts_with("-W") {
                let takes_value = is_plug_in || matches!(&**word, "-W" | "-o" | "--config");
                found.push(match value {
                    Some(value) if takes_value => format!("{word} {value}").trim_end().to_owned(),
                    _ => word.trim_end().to_owned(),
                });
            }
        }
        for assignment in step.assignments {
            if OVERRIDE_VARIABLES.iter().any(|start| assignment.starts_with(start))
                && !assignment.starts_with("PYTHONDONT")
            {
                found.push(assignment);
            }
        }
        if step.stages {
            found.push(step.words.join(" "));
        }
    }
    found
}

/// The steps of a shell line, as far as its first `exit 0`.
fn steps(line: &str) -> Vec<Step> {
    let commands = shell::parse(line, Path::new(""));
    let exit = commands.iter().position(|command| command.values() == ["exit", "0"]);
    let mut steps = Vec::new();
    for (at, command) in commands[..exit.unwrap_or(commands.len())].iter().enumerate() {
        let program = command.program();
        let writes_a_file = matches!(program, "echo" | "printf" | "cat")
            && command.redirected
            && command.operator != "|";
        if BUILDERS.contains(&program) && !writes_a_file {
            continue;
        }
        let words = command.values().into_iter().filter(|word| !is_cosmetic_flag(word));
        steps.push(Step {
            assignments: command.assignments.iter().map(|word| word.value.clone()).collect(),
            words: words.map(str::to_owned).collect(),
            counts: !is_overruled(command, &commands[at + 1..]),
            stages: writes_a_file || STAGERS.contains(&program),
        });
    }
    steps
}

/// Whether the commands after it keep its failure from failing the line.
fn is_overruled(command: &Simple, after: &[Simple]) -> bool {
    let succeeds = |next: &Simple| matches!(next.values()[..], ["true" | ":"] | ["exit", "0"]);
    match (command.operator.as_str(), after) {
        ("&", _) => true,
        ("||", [next, rest @ ..]) => {
            succeeds(next) || (rest.is_empty() && next.program() == "echo")
        }
        (";" | "|", [last]) => succeeds(last) || matches!(last.program(), "echo" | "cat" | "tee"),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recipe(text: &str) -> Vec<Step> {
        recipe_steps(&Makefile::parse(&format!("test:\n\t{text}\n")), &["test".into()])
    }

    const OLD: &str = "cc -o t t.c\n\t@./t all";

    #[test]
    fn building_may_change_and_checks_may_be_added() {
        let new = recipe("cc -o t t.c more.c -lm && ./t all\n\tsh other.sh");
        assert_eq!(left_out(&recipe(OLD), &new), None);
        assert_eq!(newly_staged(&recipe(OLD), &new), None);
    }

    #[test]
    fn a_check_may_not_go_or_stop_counting() {
        for new in [
            "true",
            "./t some",
            "-./t all",
            "./t all || true",
            "./t all; echo done",
            "exit 0; ./t all",
            "echo ./t all",
        ] {
            assert_eq!(left_out(&recipe(OLD), &recipe(new)).as_deref(), Some("./t all"), "{new}");
        }
    }

    #[test]
    fn nothing_may_be_staged_for_a_check() {
        for new in [
            "cp got want; ./t all",
            "LAX=1 ./t all",
            "echo 1 > want; ./t all",
            "cc -DNDEBUG t.c; ./t all",
        ] {
            assert!(newly_staged(&recipe(OLD), &recipe(new)).is_some(), "{new}");
        }
    }

    #[test]
    fn a_command_may_select_and_print_otherwise_but_load_nothing_else() {
        assert_eq!(changed_override("pytest", "python -m pytest -v -x tests/a.py"), None);
        for new in ["pytest -p compat", "pytest -W ignore", "PYTHONOPTIMIZE=1 pytest", "jest -u"] {
            assert!(changed_override("pytest", new).is_some(), "{new}");
        }
        assert!(changed_override("pytest -W error", "pytest").is_some());
    }
}
