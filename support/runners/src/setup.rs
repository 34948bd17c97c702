//! Tells a command that cannot work from tests that fail.
//!
//! It looks through the output of a command that gave no results for what shells, build tools and
//! package managers say when they cannot start. That is a problem of the kind `Setup`, which no
//! change to the code would mend, and so a test-fix loop stops at it.

use testrig_commands::survey::{Source, Survey};
use testrig_model::{Problem, ProblemKind};

use self::Remedy::{Correct, Install, InstallPytest, Other};
use super::OptionNames;
use super::tools::Tool;

/// What to do about a command that could not start.
#[derive(Clone, Copy)]
enum Remedy {
    Install,
    InstallPytest,
    Correct,
    Other(&'static str),
}

impl Remedy {
    fn hint(self, names: OptionNames) -> String {
        let option = names.command;
        match self {
            Install => {
                format!("install it or put it on PATH, or name another command with {option}")
            }
            InstallPytest => {
                format!("install pytest in that Python, or name another with {option}")
            }
            Correct => format!("correct the test command, or name another with {option}"),
            Other(hint) => hint.to_owned(),
        }
    }
}

/// Lines with which an interpreter or a build tool says that it has nothing to start.
const CANNOT_START: &[(&str, Remedy)] = &[
    ("No module named pytest", InstallPytest),
    (": can't open file '", Correct),
    ("sh: 0: cannot open ", Correct),
    ("sh: 0: Can't open ", Correct),
    ("sh: -c: line ", Correct),
    (
        "Error importing plugin \"testrig_pytest\"",
        Other(
            "selecting, listing and covering need pytest 7 or later, started with our PYTHONPATH",
        ),
    ),
    ("error: no such command: ", Install),
    ("error: could not find `Cargo.toml`", Correct),
    ("error: Failed to spawn: ", Install),
    ("Command not found: ", Install),
    ("Missing script: ", Correct),
    ("error Command \"", Correct),
    ("error: Script not found ", Correct),
    ("npm error code EJSONPARSE", Other("correct package.json")),
    ("npm error code ENOENT", Correct),
    ("npm error code ENOTCACHED", Install),
    ("npx canceled due to missing packages", Install),
    ("*** No targets specified and no makefile found", Correct),
    ("*** missing separator", Other("correct the Makefile: a recipe line starts with a tab")),
    ("make: unrecognized option", Correct),
    ("make: invalid option", Correct),
];

/// How package managers say that they could not get a dependency.
const CANNOT_DOWNLOAD: &[&str] = &[
    // cargo
    "error: no matching package named",
    "error: failed to download",
    "error: failed to get `",
    "error: failed to select a version",
    // go
    "missing go.sum entry",
    "module lookup disabled by GOPROXY",
    ": dial tcp",
    "/@v/",
    // npm, pnpm, uv and pip
    "npm error code E404",
    "npm error network",
    "ERR_PNPM_FETCH_",
    "Failed to fetch: `",
    "Failed to download `",
    "No solution found when resolving dependencies",
    "No matching distribution found for",
    // Maven and Gradle
    "Could not resolve dependencies for project",
    "or one of its dependencies could not be resolved",
    "Could not resolve all files for configuration",
    "Could not resolve all dependencies for configuration",
];

/// Makes a build's problem one of the set-up if it is about a package that could not be had. No
/// change to the code would mend that.
pub(crate) fn blame_download(problem: &mut Problem) {
    let lines =
        problem.message.lines().chain(problem.detail.iter().flat_map(|detail| detail.lines()));
    // A compiler quotes source lines after a bar, and those may say anything.
    let mut lines = lines.filter(|line| !line.contains(" | "));
    let Some(line) = lines.find(|line| CANNOT_DOWNLOAD.iter().any(|sign| line.contains(sign)))
    else {
        return;
    };
    problem.message = format!("a package could not be downloaded: {}", line.trim());
    problem.kind = ProblemKind::Setup;
    problem.hint =
        Some("check the network and the package's name, and fetch the dependencies".into());
}

/// The problem of a package script or recipe that only stands where tests should be, as npm's
/// `echo "Error: no test specified"` does.
pub(crate) fn placeholder(survey: &Survey) -> Option<Problem> {
    let does_nothing =
        |program| matches!(program, "echo" | "printf" | "true" | "false" | ":" | "exit");
    let steps = &survey.steps;
    let words = steps.iter().flat_map(|step| step.command.values());
    let script = words.collect::<Vec<_>>().join(" ");
    let admits_it = ["no test", "todo", "not implemented"]
        .iter()
        .any(|sign| script.to_lowercase().contains(sign));
    let is_placeholder = !steps.is_empty()
        && !script.contains(['$', '`'])
        && steps.iter().all(|step| {
            does_nothing(step.command.program())
                && (step.source == Source::PackageScript
                    || (step.source == Source::Recipe && admits_it))
        });
    is_placeholder.then(|| {
        Problem::new(ProblemKind::Setup, format!("the test script is a placeholder: {script}"))
    })
}

/// What a shell test calls that may be the project's own and not yet written: its scripts, and
/// the functions of a file that the test has sourced.
pub(crate) fn tested_commands(survey: &Survey) -> Vec<String> {
    let mut commands = Vec::new();
    let mut has_sourced = false;
    for step in survey.steps.iter().filter(|step| step.source == Source::Conditional) {
        match step.command.values()[..] {
            ["." | "source", file, ..] => has_sourced |= file.ends_with("sh"),
            [name, ..] if name.contains("test") || name.contains("bin/") => {}
            [name, ..] if has_sourced || name.starts_with("./") => commands.push(name.to_owned()),
            _ => {}
        }
    }
    commands
}

/// Whether the shell said that one of `commands` does not exist.
pub(crate) fn misses_any(output: &str, commands: &[String]) -> bool {
    output.lines().filter_map(|line| line.rsplit_once(": ")).any(|(start, cause)| {
        (cause.ends_with("not found") || cause.starts_with("No such file"))
            && commands.iter().any(|command| start.rsplit(": ").next() == Some(command))
    })
}

/// Why a command that failed without any result or build error never reached its tests.
pub(crate) fn diagnose(
    code: i32,
    output: &str,
    tools: &[&dyn Tool],
    names: OptionNames,
) -> Option<Problem> {
    let find = |text: &str| output.lines().find(|line| line.contains(text)).map(str::trim);
    let problem = |message: String, hint: String| {
        Problem::new(ProblemKind::Setup, message).with_detail(output).with_hint(hint)
    };
    // A shell exits with 127 for a command that it cannot find, and with 126 for one that it cannot
    // execute. make turns those into 2, and prints the real one.
    let ended_with = |wanted: i32| code == wanted || find(&format!("] Error {wanted}")).is_some();
    let cannot_start = |line: Option<&str>, remedy: Remedy| {
        let cause = line.map_or_else(|| format!("exit code {code}"), str::to_owned);
        problem(format!("the test command could not start: {cause}"), remedy.hint(names))
    };
    if let Some(problem) = tools.iter().find_map(|tool| tool.missing_collector(output)) {
        return Some(problem);
    } else if ended_with(127) {
        return Some(cannot_start(find("not found").or_else(|| find("No such file")), Install));
    } else if ended_with(126)
        || (code == 2 && find("make: ").is_some_and(|line| line.ends_with("denied")))
    {
        let line = find("Permission denied").or_else(|| output.lines().last());
        return Some(cannot_start(
            line,
            Other("make it executable (chmod +x), or start it through its interpreter"),
        ));
    }
    let no_such_target =
        find("*** No rule to make target").filter(|line| !line.contains("needed by"));
    // Node names what required a module; with nothing named, the script itself is missing.
    let no_such_script = find("requireStack: []").and(find("Cannot find module"));
    let known = CANNOT_START.iter().find_map(|(text, remedy)| Some((find(text)?, *remedy)));
    // A failed import quotes the module's name, and `python -m` does not.
    let no_such_module = find(": No module named ").filter(|line| !line.contains('\''));
    let missing = no_such_target.or(no_such_script).or(no_such_module);
    if let Some((line, remedy)) = known.or(missing.map(|line| (line, Correct))) {
        return Some(cannot_start(Some(line), remedy));
    }
    tools.iter().find_map(|tool| {
        let line = tool.rejections().iter().find_map(|text| find(text))?;
        let message = format!("{} rejected its arguments or settings: {line}", tool.name());
        Some(problem(message, format!("correct the test command or {}", names.pattern)))
    })
}

/// Whether the output says that there was nothing to run.
pub(crate) fn found_no_tests(output: &str, tools: &[&dyn Tool]) -> bool {
    let mut signs = tools.iter().flat_map(|tool| tool.signs_of_no_tests());
    signs.any(|sign| output.contains(sign))
}

/// Whether a script of the project's own ended by saying that it had nothing to run.
pub(crate) fn admits_no_tests(output: &str) -> bool {
    let starts = [
        "1..0",
        "0 tests run",
        "0 tests, 0",
        "0 passed, 0 failed",
        "ran 0 tests",
        "no tests found",
        "no tests to run",
    ];
    let output = output.to_ascii_lowercase();
    let mut lines = output.lines().map(str::trim);
    let has_result = lines.clone().any(|line| line.starts_with("ok") || line.starts_with("pass"));
    let last = lines.rfind(|line| !line.is_empty() && !line.starts_with("make"));
    !has_result && last.is_some_and(|line| starts.iter().any(|start| line.starts_with(start)))
}

/// The line in which make says that it ran nothing, if that is all that the command said.
pub(crate) fn idle_make(output: &str) -> Option<&str> {
    let mut lines = output.lines().filter(|line| !line.contains("ing directory '"));
    lines.next().filter(|line| {
        let is_idle = line.ends_with("is up to date.") || line.contains("Nothing to be done for");
        line.starts_with("make") && is_idle && lines.next().is_none()
    })
}
