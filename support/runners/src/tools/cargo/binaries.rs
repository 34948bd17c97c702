//! Has cargo start each test binary through a script of ours.
//!
//! cargo gives every binary the same arguments, so a name would also select its namesakes in the
//! others; and a binary without the harness would run where it should only list. The script tells
//! the binaries apart, and gives each its own names from a file, however many they are.

use std::collections::BTreeMap;
use std::fmt::Write;

use shell_words::quote;
use testrig_files as files;

use super::metadata::Metadata;
use super::source::name_of_program;
use crate::call::Call;
use crate::context::LaunchContext;
use crate::tools::Prepared;

/// The start of the script. `is FOLDER FILE` says whether the binary in `$1` is that of the root
/// source file `FILE` in the package at `FOLDER`. cargo starts a binary in its package's folder, and
/// the list of dependencies (`.d`) beside the binary starts with its root source file.
const START: &str = r#"root=$(sed -n '1{s/^.*\.d: //;s/\\ /_/g;s/ .*//;s,\\,/,g;p;}' "${1%.exe}.d" 2>/dev/null)
is() { [ . -ef "$1" ] && case "/$root" in */"$2") true ;; *) false ;; esac; }
"#;

/// Writes the script, with a line for each binary that has something to do, and makes it cargo's
/// target runner.
pub(super) fn run_through_script(call: &mut Call<'_>, context: &LaunchContext) -> Prepared {
    let task = &context.task;
    let mut names: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for id in task.each_id() {
        let (file, name) = id.split_once("::").unwrap_or((id, ""));
        names.entry(file).or_default().push(name);
    }
    let mut script = START.to_owned();
    // Without it, cargo fails before it starts any binary, and says why.
    let metadata = Metadata::read(call, &context.cancel);
    for package in metadata.iter().flat_map(|metadata| &metadata.packages) {
        let programs = package.without_harness();
        for target in &package.targets {
            let source = files::tidy(&target.src_path);
            let file = files::shown(&source, &context.project);
            let is_program = programs.iter().any(|program| program.src_path == target.src_path);
            let action = match names.get(&*file) {
                _ if task.list && is_program => {
                    format!("echo {}; exit", quote(&format!("{}: test", name_of_program(&file))))
                }
                None => continue,
                Some(own)
                    if own.contains(&"")
                        || (is_program && own.contains(&name_of_program(&file))) =>
                {
                    "exec \"$@\"".to_owned()
                }
                Some(own) => {
                    let list =
                        context.provide(&format!("names{}", script.len()), &own.join("\0"))?;
                    format!("exec xargs -0 \"$@\" --exact < {}", quote(&list))
                }
            };
            let within = files::slashed(
                source
                    .strip_prefix(package.folder())
                    .unwrap_or(source.file_name().unwrap_or_default().as_ref()),
            );
            let folder = files::slashed(package.folder());
            // Writing to a string cannot fail.
            let _ = writeln!(
                script,
                "is {} {} && {{ {action}; }}",
                quote(&folder),
                quote(&within.replace(' ', "_"))
            );
        }
    }
    script.push_str(if task.list { "exec \"$@\"\n" } else { "echo 'testrig: not selected'\n" });
    let runner = serde_json::json!(["sh", context.provide("binary.sh", &script)?]);
    call.append(["--config".to_owned(), format!("target.'cfg(all())'.runner={runner}")]);
    Ok(())
}
