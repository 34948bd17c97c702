//! The simple commands of a shell line or script, with where each word stands.
//!
//! "Simple command" is the shell's term for one program with its arguments: `cd a && pytest` has two.

mod syntax;

use std::ops::Range;
use std::path::PathBuf;

pub use self::syntax::parse;

/// Programs that run a command named later on their line.
const LAUNCHERS: &[&str] = &[
    "bun",
    "bunx",
    "c8",
    "conda",
    "coverage",
    "cross-env",
    "dotenv",
    "env",
    "exec",
    "hatch",
    "nice",
    "node",
    "npm",
    "npx",
    "nyc",
    "pdm",
    "pipenv",
    "pixi",
    "pnpm",
    "poetry",
    "python",
    "rustup",
    "rye",
    "stdbuf",
    "time",
    "timeout",
    "uv",
    "uvx",
    "xvfb-run",
    "yarn",
];

/// Words after which a launcher's next word names a package, not the command.
const BEFORE_A_PACKAGE: &[&str] =
    &["--with", "--from", "--package", "-p", "--extra", "--group", "--filter"];

/// One word of a command.
#[derive(Clone, Debug, Default)]
pub struct Word {
    /// The text without its quotes. Expansions stay as written.
    pub value: String,
    /// Where it stands in the line.
    pub span: Range<usize>,
}

/// A simple command: a program and its arguments.
#[derive(Clone, Debug, Default)]
pub struct Simple {
    /// The variables that are set before the program.
    pub assignments: Vec<Word>,
    /// Never empty.
    pub words: Vec<Word>,
    /// Its output goes to a file or a pipe.
    pub redirected: bool,
    /// The operator after it, such as `&&`; empty if none follows on its line.
    pub operator: String,
    /// Where it runs, after the `cd`s before it.
    pub folder: PathBuf,
}

impl Simple {
    /// Its words, without their quotes.
    pub fn values(&self) -> Vec<&str> {
        self.words.iter().map(|word| word.value.as_str()).collect()
    }

    /// The [name](program_name) of its program.
    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| program_name(&word.value))
    }

    /// Where its last word ends.
    pub fn end(&self) -> usize {
        self.words.last().map_or(0, |word| word.span.end)
    }

    /// The words at which the program that really runs may be named.
    pub fn program_positions(&self) -> Vec<usize> {
        let values = self.values();
        let installs = values.iter().any(|word| matches!(*word, "install" | "add" | "i" | "pip"));
        if !LAUNCHERS.contains(&self.program()) || installs {
            return vec![0];
        }
        (0..values.len())
            .filter(|&at| at == 0 || !BEFORE_A_PACKAGE.contains(&values[at - 1]))
            .collect()
    }
}

/// `python` for `.venv/bin/python3.12`, `jest` for `node_modules/jest/bin/jest.js`.
pub fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    let suffixes = [".exe", ".cmd", ".bat"];
    let name = suffixes.iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    let name = match name.rsplit_once('.') {
        Some((stem, "js" | "mjs" | "cjs")) if word.contains("node_modules") => stem,
        _ => name,
    };
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "python" | "pypy" | "py" => "python",
        _ => name,
    }
}
