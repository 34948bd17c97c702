//! Asks a build tool a question, such as which packages there are.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use testrig_model::Cancel;
use testrig_process::Job;

const TIME_LIMIT: Duration = Duration::from_secs(600);
const MAX_BYTES: usize = 256 << 20;

/// What a program prints in `folder`, with its errors mixed in.
///
/// # Errors
///
/// What it printed, if it does not exit with 0; or why it could not start.
pub(crate) fn output(
    words: &[&str],
    folder: &Path,
    variables: &[(&str, &str)],
    cancel: &Cancel,
) -> Result<String, String> {
    let [program, arguments @ ..] = words else { return Ok(String::new()) };
    let mut command = Command::new(which::which(program).unwrap_or_else(|_| program.into()));
    command.args(arguments).current_dir(folder).envs(variables.iter().copied());
    let mut bytes = Vec::new();
    let finished =
        Job::new(command).timeout(Some(TIME_LIMIT)).cancel(cancel).run_blocking(|more| {
            if bytes.len() < MAX_BYTES {
                bytes.extend_from_slice(more);
            }
        });
    let text = String::from_utf8_lossy(&bytes).into_owned();
    match finished {
        Ok(finished) if finished.code == 0 && bytes.len() < MAX_BYTES => Ok(text),
        Ok(_) => Err(text),
        Err(error) => Err(format!("{program} could not start: {error}")),
    }
}
