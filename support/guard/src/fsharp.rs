//! Outlines F# by its indentation, which is all that the language needs to tell declarations apart.

use super::conventions::{HOOK_WORDS, TEST_MARKS, words};
use super::outline::{Node, Outline, Role, Unit, UnitKind};
use super::tokens::{Token, leaves, lines, tokens};

const MAX_SCOPES: usize = 32;
const MODIFIERS: &[&str] = &[
    "let", "and", "member", "static", "override", "val", "rec", "inline", "private", "internal",
    "mutable", "type", "module",
];

type Line<'t, 'a> = &'t [Token<'a>];

pub(super) fn parse(path: &str, text: &str) -> Outline {
    let (tokens, mut outline) = (tokens(path, text), Outline::default());
    read(&lines(&tokens), &[], &mut outline.units);
    outline
}

/// Splits lines where one starts as far left as the first, unless it goes on from the one before.
fn blocks<'l, 't, 'a>(lines: &'l [Line<'t, 'a>]) -> impl Iterator<Item = &'l [Line<'t, 'a>]> {
    let edge = lines.first().map_or(0, |line| line[0].column);
    lines.chunk_by(move |before, line| {
        line[0].column > edge
            || (matches!(
                line[0].text,
                ")" | "]" | "}" | "|" | "else" | "elif" | "with" | "finally"
            ) && !line[0].is_string)
            || after_attributes(before).is_empty()
    })
}

fn after_attributes<'t, 'a>(mut tokens: Line<'t, 'a>) -> Line<'t, 'a> {
    let is = |pair: &[Token<'_>], texts: [&str; 2]| pair.iter().map(|it| it.text).take(2).eq(texts);
    while is(tokens, ["[", "<"]) {
        let end = tokens.windows(2).position(|pair| is(pair, [">", "]"]));
        tokens = &tokens[end.map_or(tokens.len(), |end| end + 2)..];
    }
    tokens
}

fn read(lines: &[Line<'_, '_>], scope: &[String], units: &mut Vec<Unit>) {
    for block in blocks(lines) {
        let all = block.concat();
        let rest = after_attributes(&all);
        let (marks, keyword) =
            (&all[..all.len() - rest.len()], rest.first().map_or("", |it| it.text));
        let mut at = all.len() - rest.len()
            + rest.iter().take_while(|it| MODIFIERS.contains(&it.text)).count();
        at += 2 * usize::from(
            all.get(at + 1).is_some_and(|it| it.text == ".") && keyword != "module",
        );
        let name = all.get(at).map_or("", |it| it.text).to_owned();
        let has_test = |tokens: &[Token<'_>]| {
            tokens.iter().any(|it| !it.is_string && TEST_MARKS.contains(&it.text))
        };
        let is_hook = marks
            .iter()
            .flat_map(|it| words(it.text))
            .any(|word| HOOK_WORDS.iter().any(|it| word.contains(it)));
        let header = block
            .iter()
            .position(|line| line.last().is_some_and(|it| it.text == "="))
            .map_or(block.len(), |it| it + 1);
        let mut add = |kind, names, scope: &[String], tree| {
            let lines = all[0].line as u32..=all[all.len() - 1].line as u32;
            units.push(Unit { kind, scope: scope.to_vec(), names, tree, lines });
        };
        match keyword {
            "namespace" | "module"
                if marks.is_empty() && block.len() == 1 && rest.iter().all(|it| it.text != "=") => {
            }
            "open" => {
                let text = rest[1..].iter().map(|it| it.text).chain([".*"]).collect();
                add(UnitKind::Import, vec!["*".into()], scope, Node { text, ..Node::default() });
            }
            "module" | "type"
                if has_test(rest) && header < block.len() && scope.len() < MAX_SCOPES =>
            {
                let scope = [scope, std::slice::from_ref(&name)].concat();
                let mut head = block[..header].concat();
                head.retain(|it| it.text != name);
                add(UnitKind::Ambient, vec![name], &scope, leaves(&head));
                read(&block[header..], &scope, units);
            }
            "let" | "member" | "static" if has_test(marks) && at < all.len() => {
                add(UnitKind::Test, vec![name], scope, test(&all, at))
            }
            _ if is_hook || !MODIFIERS.contains(&keyword) => {
                add(UnitKind::Ambient, Vec::new(), scope, leaves(&all))
            }
            _ => {
                let tree = Node { role: Role::Defines(name.clone()), ..leaves(&all) };
                add(UnitKind::Definition, vec![name], scope, tree);
            }
        }
    }
}

/// A test without its name: its attributes, its parameters, and the statements of its body.
fn test(all: &[Token<'_>], name: usize) -> Node {
    let start = all[name..]
        .iter()
        .position(|it| it.text == "=" && !it.is_string)
        .map_or(all.len(), |it| name + it + 1);
    let attribute = |line: &Line<'_, '_>| {
        let is_row = line
            .iter()
            .any(|it| ["InlineData", "TestCase", "DataRow", "Arguments"].contains(&it.text));
        Node {
            role: if is_row && after_attributes(line).is_empty() { Role::Row } else { Role::Plain },
            ..leaves(line)
        }
    };
    let mut children: Vec<Node> = lines(&all[..name]).iter().map(attribute).collect();
    children.push(leaves(&all[name + 1..start.max(name + 1)]));
    let body = lines(&all[start..]);
    let statements = blocks(&body).map(|block| leaves(&block.concat())).collect();
    children.push(Node {
        kind: "body".into(),
        children: statements,
        role: Role::Body,
        ..Node::default()
    });
    Node { kind: "test".into(), children, ..Node::default() }
}
