//! A throwaway project, and calls of the binary in it.

use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use serde_json::Value;
use tempfile::TempDir;

/// A suite in no known format, which passes when `answer.txt` holds 42.
pub(crate) const CHECK: &str =
    "got=$(cat answer.txt)\n[ \"$got\" = 42 ] || { echo \"FAIL: got $got\"; exit 1; }\n";
pub(crate) const CARGO_TOML: (&str, &str) = (
    "Cargo.toml",
    "[package]\nname = \"demo\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[workspace]\n",
);

pub(crate) struct Project {
    pub(crate) root: PathBuf,
    pub(crate) variables: Vec<(&'static str, OsString)>,
    /// Holds the project and, beside it, the user's state folder.
    outside: TempDir,
}

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        let outside = tempfile::tempdir().unwrap();
        let root = testrig_files::canonical(outside.path()).unwrap().join("my project");
        let project = Self { root, variables: Vec::new(), outside };
        fs::create_dir(&project.root).unwrap();
        files.iter().for_each(|(file, text)| project.write(file, text));
        project
    }

    /// A project whose command is [`CHECK`], and whose answer is wrong.
    pub(crate) fn with_check() -> Self {
        Self::new(&[
            ("testrig.toml", "test-cmd = 'sh check.sh'"),
            ("check.sh", CHECK),
            ("answer.txt", "1"),
        ])
    }

    pub(crate) fn outside(&self) -> &Path {
        self.outside.path()
    }

    pub(crate) fn write(&self, file: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.root.join(file).parent().unwrap()).unwrap();
        fs::write(self.root.join(file), content).unwrap();
    }

    pub(crate) fn read(&self, file: &str) -> String {
        fs::read_to_string(self.root.join(file)).unwrap_or_default()
    }

    pub(crate) fn swap(&self, file: &str, old: &str, new: &str) {
        let text = self.read(file);
        assert!(text.contains(old), "{file} lacks {old:?}");
        self.write(file, text.replacen(old, new, 1));
    }

    pub(crate) fn shell(&self, line: &str) {
        let output =
            Command::new("sh").args(["-c", line]).current_dir(&self.root).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_testrig"));
        command
            .args(arguments)
            .current_dir(&self.root)
            .env("XDG_STATE_HOME", self.outside().join("state"));
        // These tests may themselves run under testrig, cargo or an agent.
        let inherited = [
            "CARGO_TARGET_DIR",
            "CLAUDE",
            "CLICOLOR",
            "NEXTEST",
            "NO_COLOR",
            "RUST_BACKTRACE",
            "VIRTUAL_ENV",
        ];
        for (name, _) in std::env::vars() {
            if inherited.iter().any(|prefix| name.starts_with(prefix)) {
                command.env_remove(name);
            }
        }
        command.envs(self.variables.iter().cloned());
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn testrig(&self, arguments: &[&str]) -> Answer {
        self.with_input(arguments, "")
    }

    pub(crate) fn with_input(&self, arguments: &[&str], input: &str) -> Answer {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
        Answer::of(child)
    }

    /// `testrig run --format json`
    pub(crate) fn run(&self, arguments: &[&str]) -> Answer {
        self.testrig(&[&["run", "--format", "json"], arguments].concat())
    }

    pub(crate) fn cycle(&self, arguments: &[&str]) -> Answer {
        self.testrig(&[&["loop"], arguments].concat())
    }
}

impl Answer {
    pub(crate) fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        }
    }

    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }

    /// The values of the lines that start with `KEY=`, joined by `|`.
    pub(crate) fn key(&self, key: &str) -> String {
        let values =
            self.stdout.lines().filter_map(|line| line.strip_prefix(key)?.strip_prefix('='));
        values.collect::<Vec<_>>().join("|")
    }

    /// The results with this outcome.
    pub(crate) fn tests(&self, outcome: &str) -> Vec<Value> {
        let tests = self.json()["tests"].as_array().unwrap().clone();
        tests.into_iter().filter(|test| test["outcome"] == outcome).collect()
    }

    /// Asserts the verdict, with its reason if it has one.
    #[track_caller]
    pub(crate) fn is(&self, verdict: &str) -> &Self {
        let got = format!("{} {}", self.key("VERDICT"), self.key("REASON"));
        assert_eq!(got.trim(), verdict, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, code, "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn says(&self, text: &str) -> &Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no {text:?} in {}{}",
            self.stdout,
            self.stderr
        );
        self
    }
}

/// Waits for something that another process does. The limit only keeps a failure from hanging.
#[track_caller]
pub(crate) fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        thread::sleep(Duration::from_millis(10));
    }
}

pub(crate) fn send(signal: &str, child: &Child) {
    let line = format!("kill -{signal} {}", child.id());
    assert!(Command::new("sh").args(["-c", &line]).status().unwrap().success());
}
