//! Meets people who type what `dotnet test` takes, before clap sees their words.
//!
//! `--name:value` becomes `--name=value`, and a flag that testrig lacks is answered with its own.

use std::ffi::OsString;

/// The flags that `dotnet test` also takes with a colon before their value.
const WITH_COLON: &str = "-c --configuration --environment --filter -f --framework \
    --launch-profile --logger --project --property --results-directory -s --settings --solution";
/// The levels that `dotnet test -v` takes.
const LEVELS: &str = "q quiet m minimal n normal d detailed diag diagnostic";
const FOR_MODULES: &str = "put it after `--`, which hands it to each module";

/// Flags, of which one that ends in `*` is the start of several, and what to do instead.
const ANSWERS: &[(&str, &str)] = &[
    ("-t --list-tests", "use `testrig dotnet list`"),
    (
        "--collect --coverlet --coverlet-* --coverage-*",
        "use --coverage, with --report cobertura=FILE",
    ),
    ("--blame-hang* --hangdump*", "use --test-timeout SECONDS, which also shows where a test hung"),
    ("--blame --blame-crash*", "leave it out: a crash is always reported with its test"),
    ("--report-trx* --report-xunit-trx*", "use --logger trx, or --report trx=FILE"),
    ("--max-parallel-test-modules -m --maxcpucount", "use --jobs N"),
    ("--maximum-failed-tests", "use --fail-fast"),
    ("--retry-failed-tests*", "use --retries N"),
    ("--test-modules --root-directory", "name the built modules as paths"),
    ("--disable-build-servers", "use --no-build-server"),
    ("-r --runtime -a --arch --os", "use -p:RuntimeIdentifier=RID"),
    ("-o --output", "use -p:OutputPath=FOLDER, or --format for what is printed"),
    ("/p /property", "use -p:NAME=VALUE"),
    ("--no-launch-profile-arguments", "use --no-launch-profile, and -e for its variables"),
    ("--artifacts-path", "use -p:ArtifactsPath=FOLDER"),
    ("--test-adapter-path", "use -p:VSTestTestAdapterPath=FOLDER"),
    ("--interactive", "run `dotnet restore --interactive` first"),
    (
        "--verbosity -d --diag",
        "use -v to see how testrig decided, or --format ndjson for each event",
    ),
    ("--no-ansi --no-progress --tl", "set NO_COLOR, or redirect the output"),
    ("--filter-* --treenode-filter --config-file --diagnostic* --crashdump*", FOR_MODULES),
    ("--minimum-expected-tests --ignore-exit-code", FOR_MODULES),
];

/// The program's words for clap, or else the answer to the first flag that it would not know.
pub(crate) fn translate(words: impl Iterator<Item = OsString>) -> Result<Vec<OsString>, String> {
    let mut words = Vec::from_iter(words);
    let is_flag = |word: &&OsString| word.as_encoded_bytes().starts_with(b"-");
    let command = words.iter().skip(1).find(|word| !is_flag(word));
    if !command.is_some_and(|name| name == "dotnet" || name == "mtp") {
        return Ok(words);
    }
    let mut previous = String::new();
    for word in words.iter_mut().take_while(|word| *word != "--") {
        let text = word.to_string_lossy().into_owned();
        let name = text.split([':', '=']).next().unwrap_or_default();
        if previous == "--filter" || previous == "--id" {
            // Their values may look like flags.
        } else if previous == "-v" && LEVELS.split(' ').any(|level| level == text) {
            return Err(format!("-v takes no level such as `{text}`: leave both out"));
        } else if let Some(advice) = answer_to(name) {
            return Err(format!("testrig has no {name}: {advice}"));
        } else if let Some(value) = text[name.len()..].strip_prefix(':')
            && WITH_COLON.split(' ').any(|known| known == name)
        {
            *word = format!("{name}={value}").into();
        }
        previous = text;
    }
    Ok(words)
}

fn answer_to(flag: &str) -> Option<&'static str> {
    let is_meant = |known: &str| match known.strip_suffix('*') {
        Some(start) => flag.starts_with(start),
        None => flag == known,
    };
    let found = ANSWERS.iter().find(|(flags, _)| flags.split(' ').any(is_meant));
    found.map(|(_, advice)| *advice)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(line: &str) -> Result<Vec<OsString>, String> {
        translate(format!("testrig dotnet run {line}").split(' ').map(OsString::from))
    }

    #[test]
    fn a_colon_after_a_short_flag_is_no_part_of_its_value() {
        let words = translated("-c:Release -f:net10.0").unwrap();
        assert_eq!(words[3..], ["-c=Release", "-f=net10.0"]);
    }

    #[test]
    fn a_property_after_a_slash_is_not_taken_for_a_path() {
        assert!(translated("/p:A=1").unwrap_err().ends_with("use -p:NAME=VALUE"));
    }
}
