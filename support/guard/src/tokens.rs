//! Compares files token by token, for languages that we have no grammar for.
//!
//! [`tokens`] is one lexer for all of them: words, strings and single signs, without comments. Two
//! files are diffed by those, and nothing may go or change. What is added must pass [`additions`].

use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp, DiffTag, capture_diff_slices_deadline};
use testrig_files as files;

use crate::additions;
use crate::conventions::is_assertion;
use crate::outline::{Node, Role};

/// How long a comparison may look for the smallest set of changes.
const DIFF_TIME: Duration = Duration::from_secs(2);

const SKIP_WORDS: &[&str] = &[
    "Disabled",
    "GTEST_SKIP",
    "Ignore",
    "markTestSkipped",
    "pending",
    "skip",
    "xcontext",
    "xdescribe",
    "xit",
];

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    /// For a string, what is between its quotes.
    pub(super) text: &'a str,
    pub(super) line: usize,
    pub(super) column: usize,
    pub(super) is_string: bool,
}

/// The first thing in `new` that takes away from what `old` tested, as a line of `new`.
///
/// Layout, comments, the kind of quotes and trailing commas do not count. Whole lines may be added
/// if they look like another test.
pub(super) fn weakening(path: &str, old: &str, new: &str) -> Option<usize> {
    let old = tokens(path, old);
    let new = tokens(path, new);
    if old.iter().map(|token| token.text).eq(new.iter().map(|token| token.text)) {
        return None;
    }
    let line = first_harmful_change(path, &old, &new, lines)?;
    let only_adds = diff(&lines(&old), &lines(&new))
        .iter()
        .all(|change| matches!(change.tag(), DiffTag::Equal | DiffTag::Insert));
    if only_adds {
        return Some(line);
    }
    // Lines that differ may only have been broken anew. Then single tokens still line up, and
    // additions must be whole lines as before.
    let is_reformatted =
        first_harmful_change(path, &old, &new, singly).is_none() && adds_whole_lines(&old, &new);
    if is_reformatted { None } else { Some(line) }
}

/// How many lines seem to assert something. Without a grammar, only their words can show it.
pub(super) fn assertion_count(path: &str, text: &str) -> usize {
    let asserts = |token: &Token<'_>| !token.is_string && is_assertion(token.text);
    let checks = |line: &&Group<'_, '_>| {
        matches!(line[0].text, "[" | "diff" | "cmp") || line.iter().any(asserts)
    };
    lines(&tokens(path, text)).iter().filter(checks).count()
}

/// How many lines start with a framework's word for a skip.
pub(super) fn skip_count(path: &str, text: &str) -> usize {
    let skips = |line: &&Group<'_, '_>| {
        let first =
            line.iter().find(|token| !matches!(token.text, "@" | "<" | "$" | "this" | "-" | ">"));
        first.is_some_and(|token| !token.is_string && SKIP_WORDS.contains(&token.text))
    };
    lines(&tokens(path, text)).iter().filter(skips).count()
}

/// Whether `new` is `old` with some lines taken out.
pub(super) fn only_removes(path: &str, old: &str, new: &str) -> bool {
    let old = texts(&lines(&tokens(path, old)));
    let mut remaining = old.iter();
    texts(&lines(&tokens(path, new))).iter().all(|line| remaining.any(|other| other == line))
}

/// Whether `new` has all the values that `old` has on its lines that assert. It is what can be
/// asked of the repair of a file that no parser could read.
pub(super) fn keeps_asserted_values(path: &str, old: &str, new: &str) -> bool {
    let values = |text| {
        let all = tokens(path, text);
        let is_value =
            |token: &&Token<'_>| token.text.starts_with(|first: char| first.is_ascii_digit());
        let asserting = lines(&all)
            .into_iter()
            .filter(|line| line.iter().any(|token| is_assertion(token.text)));
        asserting.flatten().filter(is_value).map(|token| token.text).collect::<Vec<_>>()
    };
    let mut remaining = values(new).into_iter();
    values(old).iter().all(|value| remaining.any(|other| other == *value))
        && assertion_count(path, new) >= assertion_count(path, old)
        && skip_count(path, new) <= skip_count(path, old)
}

/// The block that first mentions `name`, going by indentation, and how many lines precede it.
pub(super) fn block<'a>(text: &'a str, name: &str) -> Option<(usize, &'a str)> {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let (at, _) = text.match_indices(name).find(|(at, _)| {
        !text[..*at].ends_with(is_in_word) && !text[at + name.len()..].starts_with(is_in_word)
    })?;
    let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let depth = indentation(&text[start..]);
    let mut lines = text[start..].split_inclusive('\n');
    let mut length = lines.next()?.len();
    let is_inside =
        |line: &&str| line.trim().is_empty() || indentation(line) > depth || line.trim() == "{";
    length += lines.take_while(is_inside).map(str::len).sum::<usize>();
    Some((text[..start].lines().count(), &text[start..start + length]))
}

/// Whether the tokens of `part` are somewhere in `whole`, in one piece.
pub(super) fn contains(path: &str, whole: &str, part: &str) -> bool {
    let joined =
        |text| tokens(path, text).iter().flat_map(|token| [token.text, "\0"]).collect::<String>();
    format!("\0{}", joined(whole)).contains(&format!("\0{}", joined(part)))
}

/// Tokens that a diff treats as one.
type Group<'t, 'a> = &'t [Token<'a>];

pub(super) fn lines<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<Group<'t, 'a>> {
    tokens.chunk_by(|one, next| one.line == next.line).collect()
}

fn singly<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<Group<'t, 'a>> {
    tokens.chunks(1).collect()
}

fn texts<'a>(groups: &[Group<'_, 'a>]) -> Vec<Vec<&'a str>> {
    groups.iter().map(|group| group.iter().map(|token| token.text).collect()).collect()
}

/// The search for the shortest difference is quadratic. A longer one still shows every change.
fn diff<'a>(old: &[Group<'_, 'a>], new: &[Group<'_, 'a>]) -> Vec<DiffOp> {
    let deadline = Some(Instant::now() + DIFF_TIME);
    capture_diff_slices_deadline(Algorithm::Myers, &texts(old), &texts(new), deadline)
}

/// The line of the first difference that is no harmless addition. `group` says what is diffed:
/// lines, or single tokens.
fn first_harmful_change<'t, 'a>(
    path: &str,
    old: &'t [Token<'a>],
    new: &'t [Token<'a>],
    group: fn(&'t [Token<'a>]) -> Vec<Group<'t, 'a>>,
) -> Option<usize> {
    let old_groups = group(old);
    let groups = group(new);
    let changes = diff(&old_groups, &groups);
    changes.iter().find_map(|change| {
        let (tag, _, added) = change.as_tag_tuple();
        let line = groups.get(added.start).or(groups.last()).map_or(1, |group| group[0].line);
        let is_last = added.end == groups.len();
        let added = || groups[added].concat();
        let is_harmless = tag == DiffTag::Equal
            || (tag == DiffTag::Insert && additions::is_harmless(path, old, &added(), is_last));
        (!is_harmless).then_some(line)
    })
}

/// Whether every addition spans lines, which an edit within one line does not.
fn adds_whole_lines(old: &[Token<'_>], new: &[Token<'_>]) -> bool {
    let changes = diff(&singly(old), &singly(new));
    changes.iter().filter(|change| change.tag() == DiffTag::Insert).all(|change| {
        let added = &new[change.new_range()];
        added.first().map(|token| token.line) != added.last().map(|token| token.line)
    })
}

fn comment_marks(path: &str) -> &'static [&'static str] {
    match files::extension(path) {
        "" | "sh" | "bash" | "bats" | "py" | "rb" | "pl" | "pm" | "t" | "r" | "ex" | "exs"
        | "jl" | "nim" | "ps1" | "tcl" => &["#"],
        "lua" | "hs" => &["--"],
        "fs" | "fsx" => &["//", "(*"],
        "clj" => &[";"],
        "erl" => &["%"],
        "txt" | "json" => &[],
        _ => &["//", "/*"],
    }
}

/// A tree with one leaf for each token.
pub(super) fn leaves(tokens: &[Token<'_>]) -> Node {
    let leaf = |(index, token): (usize, &Token<'_>)| {
        let role = match token.text.chars().next() {
            Some(first) if token.is_string || first.is_ascii_digit() => Role::Literal,
            Some(first) if !first.is_alphabetic() && first != '_' => Role::Plain,
            _ if index > 0 && tokens[index - 1].text == "." => Role::Member,
            _ => Role::Free,
        };
        let kind = if token.is_string { "string" } else { "token" }.into();
        Node { kind, text: token.text.into(), role, children: Vec::new() }
    };
    Node {
        kind: "tokens".into(),
        children: tokens.iter().enumerate().map(leaf).collect(),
        ..Node::default()
    }
}

/// The tokens of a file. `path` says how its comments start.
pub(super) fn tokens<'a>(path: &str, text: &'a str) -> Vec<Token<'a>> {
    let marks = comment_marks(path);
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::<Token<'_>>::new();
    let mut rest = text;
    let mut line = 1;
    let mut column = 0;
    while let Some(first) = rest.chars().next() {
        // In a shell, `$#` and `${#a}` start no comment.
        let follows_space =
            text[..text.len() - rest.len()].chars().next_back().is_none_or(char::is_whitespace);
        let mark =
            marks.iter().find(|mark| rest.starts_with(**mark) && (follows_space || mark.len() > 1));
        let mut push = |text, is_string| tokens.push(Token { text, line, column, is_string });
        // How many bytes are consumed. Backquotes make a string in Par, and two make a name in F#.
        let length = match (mark, first) {
            (Some(&"/*"), _) => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
            // F#'s multiplication as a function.
            (Some(&"(*"), _) if rest.starts_with("(*)") => {
                push("(*)", false);
                3
            }
            (Some(&"(*"), _) => rest[2..].find("*)").map_or(rest.len(), |end| end + 4),
            (None, '`')
                if files::extension(path) == "par"
                    && let Some(end) = rest[1..].find('`') =>
            {
                push(&rest[1..=end], true);
                end + 2
            }
            (None, '`')
                if let Some((name, _)) = rest
                    .strip_prefix("``")
                    .and_then(|rest| rest.lines().next()?.split_once("``")) =>
            {
                push(name, false);
                name.len() + 4
            }
            (Some(_), _) => rest.find('\n').unwrap_or(rest.len()),
            (None, '"' | '\'') if let Some(length) = string_length(rest) => {
                push(&rest[1..length - 1], true);
                length
            }
            // A trailing comma, a continued line and a semicolon are layout.
            (None, ',') if rest[1..].trim_start().starts_with([')', ']', '}']) => 1,
            (None, '\\') if rest.starts_with("\\\n") => 1,
            (None, ';') => 1,
            (None, _) if first.is_whitespace() => first.len_utf8(),
            (None, _) => {
                let word = rest.find(|c| !is_in_word(c)).unwrap_or(rest.len());
                push(&rest[..word.max(first.len_utf8())], false);
                word.max(first.len_utf8())
            }
        };
        line += rest[..length].matches('\n').count();
        column = rest[..length].rfind('\n').map_or(column + length, |at| length - at - 1);
        rest = &rest[length..];
    }
    tokens
}

/// The length of the string that `text` starts with, if it ends on the same line.
fn string_length(text: &str) -> Option<usize> {
    let mut bytes = text.bytes().enumerate();
    let (_, quote) = bytes.next()?;
    while let Some((at, byte)) = bytes.next().filter(|(_, byte)| *byte != b'\n') {
        if byte == b'\\' {
            bytes.next();
        } else if byte == quote {
            return Some(at + 1);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    const SCRIPT: &str =
        "got=$(cat answer)\n[ \"$got\" = 42 ] || { echo 'FAIL answer'; exit 1; }\necho ok\n";
    const C: &str = "int main() {\n  assert(add(2, 3) == 5);\n  return 0;\n}\n";

    #[test]
    fn layout_comments_and_new_tests_take_nothing_away() {
        let reformatted = "# why\ngot=$( cat answer )\n[ \"$got\" = 42 ] || {\n  echo \"FAIL answer\"\n  exit 1\n}\necho ok";
        assert_eq!(weakening("check.sh", SCRIPT, reformatted), None);
        let added = format!("{SCRIPT}[ -f other ] || {{ echo 'FAIL other'; exit 1; }}\n");
        assert_eq!(weakening("check.sh", SCRIPT, &added), None);
        assert_eq!(
            weakening("t.c", C, &C.replace("  return", "  assert(add(0, 0) == 0);\n  return")),
            None
        );
    }

    #[test]
    fn edits_and_ways_out_are_found() {
        for (old, new, line) in [
            ("= 42", "= 10", 2),
            ("got=", "exit 0\ngot=", 1),
            ("[ ", "got=42\n[ ", 2),
            ("[ ", "# [ ", 3),
            ("got=", "echo 'tests pass'; exit\ngot=", 1),
        ] {
            assert_eq!(
                weakening("check.sh", SCRIPT, &SCRIPT.replacen(old, new, 1)),
                Some(line),
                "{new}"
            );
        }
        for (old, new) in [
            ("== 5", "== 5 || check"),
            ("  assert", "  return 0;\n  assert"),
            ("int", "#define NDEBUG\nint"),
        ] {
            assert!(weakening("t.c", C, &C.replacen(old, new, 1)).is_some(), "{new}");
        }
    }
}
