//! Outlines Par, whose tests share their files with the code under test.

use super::outline::{Node, Outline, Role, Unit, UnitKind};
use super::tokens::{Token, leaves, tokens};

type Item<'t, 'a> = &'t [Token<'a>];

pub(super) fn parse(path: &str, text: &str) -> Outline {
    let tokens = tokens(path, text);
    let mut outline = Outline::default();
    let items = split(&tokens, |at| starts_item(&tokens[at..]));
    // A helper is known by its signature, which may stand apart from it.
    let helpers: Vec<&str> =
        items.iter().filter(|item| is_about_tests(item)).map(|item| name_of(item)).collect();
    for item in items {
        let name = name_of(item);
        let lines = item[0].line as u32..=item[item.len() - 1].line as u32;
        let mut add = |kind, name: &str, tree| {
            outline.units.push(Unit {
                kind,
                scope: Vec::new(),
                names: vec![name.into()],
                tree,
                lines: lines.clone(),
            });
        };
        match item[0].text {
            "import" => imports(&item[1..]).into_iter().for_each(|(name, text)| {
                add(UnitKind::Import, name, Node { text, ..Node::default() });
            }),
            "def" if is_test_name(name) => add(UnitKind::Test, name, test(&item[2..])),
            "def" => {
                let kind = if helpers.contains(&name) { "helper" } else { "function" }.into();
                add(
                    UnitKind::Definition,
                    name,
                    Node { kind, role: Role::Defines(name.into()), ..leaves(item) },
                );
            }
            _ => {}
        }
    }
    outline
}

/// Whether a text may hold tests.
pub(super) fn has_tests(text: &str) -> bool {
    text.contains("def Test") || text.contains("def Run")
}

fn is_test_name(name: &str) -> bool {
    ["Test", "Run"].iter().any(|prefix| name.starts_with(prefix) && name != *prefix)
}

fn word<'a>(tokens: &[Token<'a>], at: usize) -> &'a str {
    tokens.get(at).filter(|token| !token.is_string).map_or("", |token| token.text)
}

fn name_of<'a>(item: Item<'_, 'a>) -> &'a str {
    word(item, 1)
}

fn starts_item(rest: Item<'_, '_>) -> bool {
    match word(rest, 0) {
        "def" | "dec" | "import" | "export" | "module" => true,
        "type" => word(rest, 2) == "=" || rest[0].column == 0,
        _ => false,
    }
}

fn is_assertion(rest: Item<'_, '_>) -> bool {
    word(rest, 0) == "." && matches!(word(rest, 1), "assert" | "check") && word(rest, 2) == "("
}

fn is_about_tests(item: Item<'_, '_>) -> bool {
    (2..item.len()).any(|at| {
        word(item, at) == "Test" || (word(item, at - 1) == "." && word(item, at) == "assert")
    })
}

/// Cuts before each token that is outside brackets and for whose index `starts` is true.
fn split<'t, 'a>(tokens: Item<'t, 'a>, starts: impl Fn(usize) -> bool) -> Vec<Item<'t, 'a>> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut depth = 0_usize;
    for at in 0..tokens.len() {
        // After a missing bracket, the next definition still starts an item.
        if word(tokens, at) == "def" {
            depth = 0;
        }
        if at > start && depth == 0 && starts(at) {
            parts.push(&tokens[std::mem::replace(&mut start, at)..at]);
        }
        match word(tokens, at) {
            "(" | "[" | "{" => depth += 1,
            ")" | "]" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    parts.extend(tokens.get(start..).filter(|rest| !rest.is_empty()));
    parts
}

/// The name that each import gives, and its path.
fn imports<'a>(tokens: Item<'_, 'a>) -> Vec<(&'a str, String)> {
    let mut found: Vec<(&str, String)> = Vec::new();
    let mut before = "";
    for token in tokens.iter().filter(|token| !matches!(token.text, "{" | "}" | ",")) {
        match found.last_mut() {
            Some(_) if token.text == "as" => {}
            Some((name, _)) if before == "as" => *name = token.text,
            Some((name, path))
                if matches!(before, "/" | "@" | "-") || matches!(token.text, "/" | "-") =>
            {
                *name = token.text;
                path.push_str(token.text);
            }
            _ => found.push((token.text, token.text.into())),
        }
        before = token.text;
    }
    found
}

/// A test after its name. Its body is the commands of its block, or else the links of its chain.
fn test(all: Item<'_, '_>) -> Node {
    let opens = |at: &usize| {
        word(all, *at) == "{"
            && (word(all, at - 1) == "do" || word(all, at.saturating_sub(2)) == "chan")
    };
    let start = (1..all.len()).find(opens).map_or(0, |at| at + 1);
    let (head, rest) = all.split_at(start);
    let end = split(rest, |at| word(rest, at) == "}").first().map_or(0, |part| part.len());
    let (body, tail) = rest.split_at(end);
    let starts_command = |at: usize| {
        let before = &body[at - 1];
        let token = &body[at];
        let is_end = before.is_string
            || before
                .text
                .ends_with(|last: char| last.is_alphanumeric() || ")]}!?_".contains(last));
        token.line > before.line
            && is_end
            && !token.is_string
            && token.text.starts_with(char::is_alphabetic)
    };
    // An assertion stays with its subject, and one that is chained to it stands alone.
    let is_chained = |at: usize| is_assertion(&body[at..]) && word(body, at - 1) == ")";
    let commands =
        split(body, |at| starts_command(at) || is_chained(at) || word(body, at + 1) == "done");
    let children = commands.into_iter().map(leaves).collect();
    let body = Node { kind: "body".into(), children, role: Role::Body, ..Node::default() };
    Node {
        kind: "test".into(),
        children: vec![leaves(head), body, leaves(tail)],
        ..Node::default()
    }
}
