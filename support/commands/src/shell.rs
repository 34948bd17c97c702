//! Splits a shell line into simple commands and words, and remembers where each stands.

use std::iter::Peekable;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::str::CharIndices;

use testrig_files as files;

/// Words that may precede a command without being its program.
const KEYWORDS: &[&str] =
    &["!", "{", "}", "if", "then", "elif", "else", "fi", "while", "until", "do", "done"];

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

/// A program and its arguments.
#[derive(Clone, Debug, Default)]
pub struct Simple {
    /// The variables that are set before the program.
    pub assignments: Vec<Word>,
    /// Never empty.
    pub words: Vec<Word>,
    /// Its output goes to a file or a pipe.
    pub redirected: bool,
    /// The operator after it, such as `&&`; empty at the end of the line.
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
    let scripts = [".js", ".mjs", ".cjs"].iter().filter(|_| word.contains("node_modules"));
    let name = scripts.into_iter().find_map(|suffix| name.strip_suffix(suffix)).unwrap_or(name);
    match name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.') {
        "python" | "pypy" | "py" => "python",
        _ => name,
    }
}

/// The simple commands of `line`, which runs in `folder`.
pub fn parse(line: &str, folder: &Path) -> Vec<Simple> {
    let mut lexer = Lexer { line, chars: line.char_indices().peekable() };
    let mut commands = Vec::new();
    let mut folders = vec![folder.to_owned()];
    let mut current = Simple::default();
    loop {
        let token = lexer.token();
        let operator = match token {
            Some(Token::Word(word)) => {
                current.push(word);
                continue;
            }
            Some(Token::Redirection { of_output }) => {
                current.redirected |= of_output;
                continue;
            }
            Some(Token::Operator(operator)) => operator,
            None => "",
        };
        current.redirected |= operator == "|";
        current.operator = operator.to_owned();
        current.folder = folders.last().cloned().unwrap_or_default();
        if let (["cd" | "pushd", to], Some(folder)) = (&current.values()[..], folders.last_mut()) {
            *folder = files::tidy(&folder.join(to));
        }
        commands.extend(Some(std::mem::take(&mut current)).filter(|it| !it.words.is_empty()));
        match operator {
            "" => return commands,
            "(" => folders.extend(folders.last().cloned()),
            ")" if folders.len() > 1 => drop(folders.pop()),
            _ => {}
        }
    }
}

impl Simple {
    fn push(&mut self, word: Word) {
        let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if !self.words.is_empty() {
            self.words.push(word);
        } else if word.value.split_once('=').is_some_and(|(name, _)| is_name(name)) {
            self.assignments.push(word);
        } else if !KEYWORDS.contains(&word.value.as_str()) {
            self.words.push(word);
        }
    }
}

enum Token<'a> {
    Word(Word),
    Operator(&'a str),
    Redirection { of_output: bool },
}

struct Lexer<'a> {
    line: &'a str,
    chars: Peekable<CharIndices<'a>>,
}

impl<'a> Lexer<'a> {
    fn position(&mut self) -> usize {
        self.chars.peek().map_or(self.line.len(), |(at, _)| *at)
    }

    fn eat(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        self.chars.next_if(|(_, c)| wanted(*c)).map(|(_, c)| c)
    }

    fn skip_blanks(&mut self) {
        loop {
            if self.line[self.position()..].starts_with("\\\n") {
                self.chars.nth(1);
            } else if self.eat(|c| c == ' ' || c == '\t').is_none() {
                return;
            }
        }
    }

    fn token(&mut self) -> Option<Token<'a>> {
        self.skip_blanks();
        if self.eat(|c| c == '#').is_some() {
            while self.eat(|c| c != '\n').is_some() {}
        }
        let start = self.position();
        let rest = &self.line[start..];
        let after_descriptor = rest.trim_start_matches(|c: char| c.is_ascii_digit());
        if after_descriptor.starts_with(['<', '>']) || rest.starts_with("&>") {
            while self.eat(|c| c.is_ascii_digit()).is_some() {}
            while self.eat(|c| "<>&|".contains(c)).is_some() {}
            let operator = &self.line[start..self.position()];
            self.skip_blanks();
            self.word();
            let of_output = operator.contains('>') && !operator.ends_with('&');
            return Some(Token::Redirection { of_output });
        }
        match self.eat(|c| "|&;()\n".contains(c)) {
            Some(first @ ('|' | '&')) => drop(self.eat(|c| c == first)),
            Some(_) => {}
            None if rest.is_empty() => return None,
            None => return Some(Token::Word(self.word())),
        }
        Some(Token::Operator(&self.line[start..self.position()]))
    }

    fn word(&mut self) -> Word {
        let (start, mut value) = (self.position(), String::new());
        let mut in_quotes = false;
        while let Some(c) = self.eat(|c| in_quotes || !" \t\n|&;()<>".contains(c)) {
            match c {
                '"' => in_quotes = !in_quotes,
                '\'' if !in_quotes => {
                    value.extend(std::iter::from_fn(|| self.eat(|c| c != '\'')));
                    self.chars.next();
                }
                // Before an ordinary character it is more likely part of a Windows path.
                '\\' => match self.eat(|c| !c.is_alphanumeric() && c != '.') {
                    Some('\n') => {}
                    escaped => value.push(escaped.unwrap_or('\\')),
                },
                '`' => value.push_str(self.rest_of_expansion(None, '`', 1)),
                '$' if self.eat(|c| c == '(').is_some() => {
                    value.push_str(self.rest_of_expansion(Some('('), ')', 2));
                }
                c => value.push(c),
            }
        }
        Word { value, span: start..self.position() }
    }

    /// Passes an expansion of which `read` bytes have been read, and returns all of it.
    fn rest_of_expansion(&mut self, open: Option<char>, close: char, read: usize) -> &'a str {
        let start = self.position() - read;
        let mut depth = 1;
        while depth > 0
            && let Some((_, c)) = self.chars.next()
        {
            depth += i32::from(Some(c) == open) - i32::from(c == close);
        }
        &self.line[start..self.position()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        parse(line, Path::new("/p")).iter().map(|command| command.values().join("|")).collect()
    }

    #[test]
    fn finds_commands_between_operators_and_redirections() {
        assert_eq!(
            words("A=1 pytest -k 'a; b' 2>&1 | tee \"my log\" # c"),
            ["pytest|-k|a; b", "tee|my log"]
        );
        assert_eq!(
            words("if true; then go test $(go list | x) >f -v; fi"),
            ["true", "go|test|$(go list | x)|-v"]
        );
        assert_eq!(words("a \\\n b\nc\\ d .venv\\Scripts"), ["a|b", "c d|.venv\\Scripts"]);
    }

    #[test]
    fn follows_cd_in_and_out_of_subshells() {
        let commands = parse("(cd a && x); cd b/../c; y", Path::new("/p"));
        assert_eq!(commands[1].folder, Path::new("/p/a"));
        assert_eq!(commands[3].folder, Path::new("/p/c"));
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn quoted_words_come_back_whole(text in "[a-c é'\"\\\\$()<>|&;#`\n=2]{0,12}") {
            let line = format!("run {}", shell_words::quote(&text));
            assert_eq!(parse(&line, Path::new(""))[0].values(), ["run", &text]);
            for word in parse(&text, Path::new("")).iter().flat_map(|command| &command.words) {
                assert!(text.get(word.span.clone()).is_some());
            }
        }
    }
}
