//! `testrig run` beside a project's own test command, in git checkouts whose tests already run.
//!
//! Name each with `--checkout=PATH`. `changed` moves them to other commits, and back.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Instant;

use serde_json::Value;

use crate::measure::{TESTRIG, command, median, seconds, verdict};

const ROUNDS: usize = 11;
const COMMITS: usize = 20;
const SOURCE_ENDINGS: [&str; 5] = [".py", ".js", ".ts", ".go", ".rs"];

fn checkouts() -> Vec<PathBuf> {
    let arguments = std::env::args();
    arguments.filter_map(|word| word.strip_prefix("--checkout=").map(PathBuf::from)).collect()
}

fn name_of(checkout: &Path) -> String {
    checkout.file_name().unwrap().to_string_lossy().into_owned()
}

fn printed(checkout: &Path, words: &[&str]) -> String {
    let output = command(words).current_dir(checkout).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

struct Outcome {
    seconds: f64,
    document: Value,
}

fn run(checkout: &Path, flags: &[&str]) -> Outcome {
    let start = Instant::now();
    let json = printed(checkout, &[&[TESTRIG, "run", "--format", "json"], flags].concat());
    Outcome {
        seconds: start.elapsed().as_secs_f64(),
        document: serde_json::from_str(&json).unwrap(),
    }
}

impl Outcome {
    /// The ids of the failed tests, and the kinds of the problems, whose messages vary.
    fn reds(&self) -> BTreeSet<String> {
        let all = |key: &str| self.document[key].as_array().unwrap().iter();
        let failed =
            all("tests").filter(|test| test["outcome"] == "failed").map(|test| &test["id"]);
        failed
            .chain(all("problems").map(|problem| &problem["kind"]))
            .map(Value::to_string)
            .collect()
    }

    /// The ids of all tests that have a result.
    fn ids(&self) -> BTreeSet<String> {
        let tests = self.document["tests"].as_array().unwrap();
        tests.iter().map(|test| test["id"].to_string()).collect()
    }
}

pub(crate) fn overhead() {
    println!("| Project | Runner | Tests | Native | testrig | Target |\n|---|---|---|---|---|---|");
    for checkout in checkouts() {
        let first = run(&checkout, &[]).document;
        let line = first["runner"]["command"].as_str().unwrap();
        let mut native = Vec::new();
        let mut ours = Vec::new();
        for _ in 0..ROUNDS {
            // testrig never takes go's cached results, so go may not either.
            let mut own = command(&["bash", "-c", line]);
            native.push(seconds(own.env("GOFLAGS", "-count=1").current_dir(&checkout)));
            ours.push(seconds(command(&[TESTRIG, "run"]).current_dir(&checkout)));
        }
        let native = median(native);
        let ours = median(ours);
        println!(
            "| {} | {} | {} | {native:.2} s | {ours:.2} s | {} |",
            name_of(&checkout),
            first["runner"]["name"].as_str().unwrap(),
            first["summary"]["total"],
            verdict(ours <= native * 1.05 + 0.03)
        );
    }
}

/// The source files that a commit edited, less its tests.
fn edited_sources(checkout: &Path, commit: &str) -> Vec<String> {
    let words = ["git", "show", "--format=", "--name-only", "--diff-filter=M", commit];
    let is_source = |path: &&str| {
        SOURCE_ENDINGS.iter().any(|ending| path.ends_with(ending)) && !path.contains("test")
    };
    printed(checkout, &words).lines().filter(is_source).map(str::to_owned).collect()
}

#[derive(Default)]
struct Tally {
    trials: usize,
    red_trials: usize,
    missed: usize,
    whole_seconds: f64,
    changed_seconds: f64,
}

impl Tally {
    /// Tries the tests of one commit on some source files of another.
    fn try_out(&mut self, checkout: &Path, tests_of: &str, sources_of: &str, sources: &[String]) {
        printed(checkout, &["git", "checkout", "-qf", tests_of]);
        let mut words = vec!["git", "checkout", "-q", sources_of, "--"];
        words.extend(sources.iter().map(String::as_str));
        printed(checkout, &words);
        // It goes first, and so pays for any build.
        let changed = run(checkout, &["--changed"]);
        let whole = run(checkout, &[]);
        // A test that ran both times and failed once is flaky, and was not left out.
        let mut missed = &(&whole.reds() - &changed.reds()) - &changed.ids();
        if !missed.is_empty() {
            // What is red without the change was not turned red by it.
            printed(checkout, &["git", "checkout", "-qf", tests_of]);
            missed = &missed - &run(checkout, &[]).reds();
        }
        for red in &missed {
            println!("MISSED with the tests of {tests_of}: {red}");
        }
        self.trials += 1;
        self.red_trials += usize::from(!whole.reds().is_empty());
        self.missed += missed.len();
        self.whole_seconds += whole.seconds;
        self.changed_seconds += changed.seconds;
    }
}

pub(crate) fn changed() {
    println!(
        "| Project | Trials | Red | Missed | Whole | `--changed` |\n|---|---|---|---|---|---|"
    );
    for checkout in checkouts() {
        let edits = printed(&checkout, &["git", "status", "--porcelain", "--untracked-files=no"]);
        assert_eq!(edits, "", "commit the changes in {} first", checkout.display());
        let place = printed(&checkout, &["git", "branch", "--show-current"]);
        assert_ne!(place, "", "check out a branch in {} first", checkout.display());

        let log = printed(&checkout, &["git", "rev-list", "--no-merges", "HEAD"]);
        let commits = log.lines().map(|commit| (commit, edited_sources(&checkout, commit)));
        let mut tally = Tally::default();
        for (commit, sources) in commits.filter(|(_, sources)| !sources.is_empty()).take(COMMITS) {
            let parent = format!("{commit}^");
            tally.try_out(&checkout, &parent, commit, &sources);
            // Undoing a change turns far more tests red than making it does.
            tally.try_out(&checkout, commit, &parent, &sources);
        }
        printed(&checkout, &["git", "checkout", "-qf", place.trim()]);
        let Tally { trials, red_trials, missed, whole_seconds, changed_seconds } = tally;
        println!(
            "| {} | {trials} | {red_trials} | {missed} | {whole_seconds:.0} s | {changed_seconds:.0} s |",
            name_of(&checkout)
        );
    }
}
