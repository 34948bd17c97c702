//! Starts a command line.

use std::path::Path;
use std::process::Command;

/// A command for `line`, which bash reads with `pipefail` and `nounset` on.
#[cfg(unix)]
pub fn shell_command(line: &str, folder: &Path) -> Command {
    let mut command = match which::which("bash") {
        Ok(bash) => bash_command(&bash),
        Err(_) => {
            let mut sh = Command::new("sh");
            sh.arg("-uc");
            sh
        }
    };
    // With a name for `$0` the shell's own messages start with it, not with the shell's path.
    command.args([line, "sh"]).current_dir(folder).env("PWD", folder);
    command
}

/// Windows may have no bash, so a line that needs no shell is started directly.
#[cfg(not(unix))]
pub fn shell_command(line: &str, folder: &Path) -> Command {
    let commands = testrig_commands::shell::parse(line, folder);
    let direct = match &commands[..] {
        [only] if only.assignments.is_empty() && !only.redirected => {
            let words = only.values();
            which::which_in(words[0], std::env::var_os("PATH"), folder).ok().map(|program| {
                let mut command = Command::new(program);
                command.args(&words[1..]);
                command
            })
        }
        _ => None,
    };
    let mut command = direct.unwrap_or_else(|| {
        // The `bash` on PATH is often the entrance to WSL, so Git's comes first.
        let beside_git = which::which("git").ok().map(|git| git.with_file_name("../bin/bash.exe"));
        let bash = beside_git.filter(|bash| bash.exists()).unwrap_or_else(|| "bash".into());
        let mut command = bash_command(&bash);
        command.args([line, "sh"]);
        command
    });
    command.current_dir(folder);
    command
}

fn bash_command(bash: &Path) -> Command {
    let mut command = Command::new(bash);
    command.args(["--norc", "-o", "pipefail", "-uc"]);
    command
}
