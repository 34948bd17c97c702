//! Times whole commands.

use std::process::{Command, Stdio};
use std::time::Instant;

pub(crate) const TESTRIG: &str = env!("CARGO_BIN_EXE_testrig");
pub(crate) const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

pub(crate) fn command(words: &[&str]) -> Command {
    let mut command = Command::new(words[0]);
    command.args(&words[1..]);
    command
}

/// The seconds that one run takes.
pub(crate) fn seconds(command: &mut Command) -> f64 {
    let start = Instant::now();
    command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap();
    start.elapsed().as_secs_f64()
}

pub(crate) fn median(mut samples: Vec<f64>) -> f64 {
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// One run's peak resident memory in MB, by GNU time, and what it printed.
pub(crate) fn megabytes(command: &Command) -> (f64, String) {
    let mut timed = Command::new("/usr/bin/time");
    timed.args(["-f", "%M"]).arg(command.get_program()).args(command.get_args());
    timed.envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output =
        timed.current_dir(command.get_current_dir().unwrap_or(".".as_ref())).output().unwrap();
    let kibibytes: f64 =
        String::from_utf8_lossy(&output.stderr).lines().last().unwrap().parse().unwrap();
    (kibibytes * 1024.0 / 1e6, String::from_utf8_lossy(&output.stdout).into_owned())
}

pub(crate) fn verdict(is_met: bool) -> &'static str {
    if is_met { "met" } else { "MISSED" }
}

/// One of the programs in `benches/generators`, which write large inputs.
pub(crate) fn generator(name: &str) -> Command {
    command(&["python3", &format!("{REPOSITORY}/benches/generators/{name}")])
}
