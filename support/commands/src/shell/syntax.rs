//! Takes the simple commands out of bash's syntax tree.
//!
//! The crate `rable` parses the text. A walk of the tree collects every command, whether its branch
//! would be taken or not, and follows `cd` to know each one's folder.

use std::path::{Path, PathBuf};

use rable::{ListOperator, Node, NodeKind};
use testrig_files as files;

use super::{Simple, Word};

/// The parser reads a substitution again for each one around it.
const MAX_DEPTH: usize = 12;
/// The parser recurses. A longer text could nest deeply enough to need a stack of its own.
const SHORT_BYTES: usize = 200;
const STACK_BYTES: usize = 256 << 20;

/// The simple commands of `text`, which runs in `folder`. Those in functions count, and those in
/// substitutions do not. Text that cannot be read has none.
pub fn parse(text: &str, folder: &Path) -> Vec<Simple> {
    if text.len() <= SHORT_BYTES {
        return commands_of(text, folder);
    }
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
        let reading = thread.spawn_scoped(scope, || commands_of(text, folder));
        reading.ok().and_then(|reading| reading.join().ok()).unwrap_or_default()
    })
}

fn commands_of(text: &str, folder: &Path) -> Vec<Simple> {
    let mut walk = Walk { offsets: Vec::new(), folder: folder.to_owned(), commands: Vec::new() };
    // bash runs a script line by line, so one bad line, as from another shell, does not hide the rest.
    if !walk.read(text, 0) && text.trim_end().contains('\n') {
        let mut start = 0;
        for line in text.split_inclusive('\n') {
            walk.read(line, start);
            start += line.len();
        }
    }
    walk.commands
}

fn is_too_deep(text: &str) -> bool {
    let mut depth = 0_usize;
    text.chars().any(|c| {
        match c {
            '(' | '{' => depth += 1,
            ')' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        depth > MAX_DEPTH
    })
}

struct Walk {
    /// The byte at which each character starts, and the end. The parser counts characters.
    offsets: Vec<usize>,
    /// Where the next command runs.
    folder: PathBuf,
    commands: Vec<Simple>,
}

impl Walk {
    /// Reads a text that stands at `start`. Says whether it could.
    fn read(&mut self, text: &str, start: usize) -> bool {
        if is_too_deep(text) {
            return false;
        }
        let Ok(nodes) = rable::parse(text, true) else { return false };
        let offsets = text.char_indices().map(|(at, _)| at).chain([text.len()]);
        self.offsets = offsets.map(|at| start + at).collect();
        for node in &nodes {
            self.node(node);
        }
        true
    }

    fn node(&mut self, node: &Node) {
        let first = self.commands.len();
        let mut redirections: &[Node] = &[];
        match &node.kind {
            NodeKind::Command { assignments, words, redirects } => {
                self.command(assignments, words);
                redirections = redirects;
            }
            NodeKind::Pipeline { commands, .. } => self.pipeline(commands),
            NodeKind::List { items } => {
                for item in items {
                    let first = self.commands.len();
                    self.node(&item.command);
                    if let Some(operator) = item.operator {
                        self.follow_with(first, text_of(operator));
                    }
                }
            }
            NodeKind::If { condition, then_body, else_body, redirects } => {
                self.node(condition);
                self.node(then_body);
                if let Some(body) = else_body {
                    self.node(body);
                }
                redirections = redirects;
            }
            NodeKind::While { condition, body, redirects }
            | NodeKind::Until { condition, body, redirects } => {
                self.node(condition);
                self.node(body);
                redirections = redirects;
            }
            NodeKind::For { body, redirects, .. }
            | NodeKind::ForArith { body, redirects, .. }
            | NodeKind::Select { body, redirects, .. }
            | NodeKind::BraceGroup { body, redirects } => {
                self.node(body);
                redirections = redirects;
            }
            NodeKind::Case { patterns, redirects, .. } => {
                for body in patterns.iter().flat_map(|pattern| &pattern.body) {
                    self.node(body);
                }
                redirections = redirects;
            }
            NodeKind::Subshell { body, redirects } => {
                self.subshell(body);
                redirections = redirects;
            }
            NodeKind::Function { body, .. } | NodeKind::Coproc { command: body, .. } => {
                self.subshell(body);
            }
            NodeKind::Negation { pipeline } | NodeKind::Time { pipeline, .. } => {
                self.node(pipeline)
            }
            _ => {}
        }
        if redirections.iter().any(takes_output) {
            self.redirect(first);
        }
    }

    /// Walks a node in which a `cd` does not move the commands after it.
    fn subshell(&mut self, node: &Node) {
        let folder = self.folder.clone();
        self.node(node);
        self.folder = folder;
    }

    fn pipeline(&mut self, parts: &[Node]) {
        let Some((last, before)) = parts.split_last() else { return };
        for part in before {
            let first = self.commands.len();
            self.subshell(part);
            self.redirect(first);
            self.follow_with(first, "|");
        }
        self.node(last);
    }

    fn command(&mut self, assignments: &[Node], words: &[Node]) {
        let read = |nodes: &[Node]| nodes.iter().filter_map(|node| self.word(node)).collect();
        let command = Simple {
            assignments: read(assignments),
            words: read(words),
            folder: self.folder.clone(),
            ..Simple::default()
        };
        if let ["cd" | "pushd", to] = command.values()[..] {
            self.folder = files::tidy(&self.folder.join(to));
        }
        if !command.words.is_empty() {
            self.commands.push(command);
        }
    }

    fn word(&self, node: &Node) -> Option<Word> {
        let NodeKind::Word { value, .. } = &node.kind else { return None };
        let span = *self.offsets.get(node.span.start)?..*self.offsets.get(node.span.end)?;
        Some(Word { value: unquoted(value), span })
    }

    /// Notes that the output of the commands from `first` on does not reach us.
    fn redirect(&mut self, first: usize) {
        for command in &mut self.commands[first..] {
            command.redirected = true;
        }
    }

    /// Gives an operator to the last of the commands from `first` on.
    fn follow_with(&mut self, first: usize, operator: &str) {
        if let Some(last) = self.commands[first..].last_mut() {
            operator.clone_into(&mut last.operator);
        }
    }
}

fn text_of(operator: ListOperator) -> &'static str {
    match operator {
        ListOperator::And => "&&",
        ListOperator::Or => "||",
        ListOperator::Semi => ";",
        ListOperator::Background => "&",
    }
}

/// `2>&1` joins two streams, and takes neither away.
fn takes_output(redirection: &Node) -> bool {
    let NodeKind::Redirect { op, target, .. } = &redirection.kind else { return false };
    let is_stream = matches!(&target.kind, NodeKind::Word { value, .. } if value.starts_with('&'));
    op.contains('>') && !op.ends_with('&') && !is_stream
}

/// A word without its quotes and escapes. Expansions stay as written.
fn unquoted(word: &str) -> String {
    let mut value = String::new();
    let mut in_quotes = false;
    let mut chars = word.chars().peekable();
    while let Some(c) = chars.next() {
        match c {
            '"' => in_quotes = !in_quotes,
            '\'' if !in_quotes => value.extend(chars.by_ref().take_while(|&c| c != '\'')),
            // Before an ordinary character it is more likely part of a Windows path.
            '\\' => match chars.next_if(|&c| !c.is_alphanumeric() && c != '.') {
                Some('\n') => {}
                escaped => value.push(escaped.unwrap_or('\\')),
            },
            c => value.push(c),
        }
    }
    value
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
    fn text_that_is_no_command_is_passed_over() {
        assert_eq!(words("cat <<END\npytest isn't run\nEND\njest"), ["cat", "jest"]);
        assert_eq!(words("case $1 in\npytest|jest) go test ;;\nesac"), ["go|test"]);
        assert_eq!(words("for jest in a b; do [[ -n a && b < c ]] && x; done"), ["x"]);
        assert_eq!(words("check() { pytest ${A:-a b}; }"), ["pytest|${A:-a b}"]);
    }

    #[test]
    fn a_line_that_bash_would_refuse_hides_no_other() {
        let script = "echo é )\npytest -x\n";
        let commands = parse(script, Path::new(""));
        assert_eq!(&script[commands.last().unwrap().words[0].span.clone()], "pytest");
    }

    #[test]
    fn a_group_passes_its_redirection_and_its_operator_on() {
        let commands = parse("{ a; b; } >log || true; (c) | d 2>&1", Path::new(""));
        let seen = commands.iter().map(|command| (command.redirected, &*command.operator));
        assert_eq!(
            Vec::from_iter(seen),
            [(true, ";"), (true, "||"), (false, ";"), (true, "|"), (false, "")]
        );
    }

    #[test]
    fn deep_nesting_is_refused() {
        for (open, close) in [("( ", " )"), ("a $(", ")"), ("if a; then ", "; fi"), ("! ", "")] {
            let line = format!("{}b{}", open.repeat(100_000), close.repeat(100_000));
            assert_eq!(words(&line), [""; 0], "{open}");
        }
        let deepest = format!("{}b{}", "a $(".repeat(MAX_DEPTH), ")".repeat(MAX_DEPTH));
        assert_eq!(words(&deepest).len(), 1);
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
            let word = &parse(&line, Path::new(""))[0].words[1];
            assert_eq!(&line[word.span.clone()], shell_words::quote(&text));
            for word in parse(&text, Path::new("")).iter().flat_map(|command| &command.words) {
                assert!(text.get(word.span.clone()).is_some());
            }
        }
    }
}
