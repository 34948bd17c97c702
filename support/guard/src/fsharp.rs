//! Outlines F# by its indentation, which is all that the language needs to tell declarations apart.
//!
//! The lines are split into *blocks*, each a line with those that are indented below it. A block is
//! one declaration. A module or type that holds tests is split again; any other becomes a unit
//! whose tree is a flat row of tokens.

use crate::conventions::{HOOK_WORDS, TEST_MARKS, words};
use crate::outline::{Node, Outline, Role, Unit, UnitKind};
use crate::tokens::{Token, leaves, lines, tokens};

const MAX_SCOPES: usize = 32;
const MODIFIERS: &[&str] = &[
    "let", "and", "member", "static", "override", "val", "rec", "inline", "private", "internal",
    "mutable", "type", "module",
];

type Line<'t, 'a> = &'t [Token<'a>];

pub(super) fn parse(path: &str, text: &str) -> Outline {
    let tokens = tokens(path, text);
    let mut units = Vec::new();
    read(&lines(&tokens), &[], &mut units);
    Outline::new(units, false)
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

/// The tokens after any leading `[<…>]`.
fn after_attributes<'t, 'a>(mut tokens: Line<'t, 'a>) -> Line<'t, 'a> {
    let is = |pair: &[Token<'_>], texts: [&str; 2]| {
        pair.iter().map(|token| token.text).take(2).eq(texts)
    };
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
        let attributes = &all[..all.len() - rest.len()];
        let keyword = rest.first().map_or("", |token| token.text);
        let name_at = attributes.len() + name_position(rest);
        let name = all.get(name_at).map_or("", |token| token.text).to_owned();
        // The header of a module or a type ends with the first line that ends in `=`.
        let header_lines = block
            .iter()
            .position(|line| line.last().is_some_and(|token| token.text == "="))
            .map_or(block.len(), |index| index + 1);
        let only_names_the_file =
            attributes.is_empty() && block.len() == 1 && rest.iter().all(|token| token.text != "=");
        let mut add = |kind, names, scope: &[String], tree| {
            let lines = all[0].line as u32..=all[all.len() - 1].line as u32;
            units.push(Unit::new(kind, scope.to_vec(), names, tree, lines));
        };
        match keyword {
            "namespace" | "module" if only_names_the_file => {}
            "open" => {
                let text = rest[1..].iter().map(|token| token.text).chain([".*"]).collect();
                add(UnitKind::Import, vec!["*".into()], scope, Node { text, ..Node::default() });
            }
            "module" | "type"
                if has_test_mark(rest)
                    && header_lines < block.len()
                    && scope.len() < MAX_SCOPES =>
            {
                let scope = [scope, std::slice::from_ref(&name)].concat();
                let mut header = block[..header_lines].concat();
                header.retain(|token| token.text != name);
                add(UnitKind::Ambient, vec![name], &scope, leaves(&header));
                read(&block[header_lines..], &scope, units);
            }
            "let" | "member" | "static" if has_test_mark(attributes) && name_at < all.len() => {
                add(UnitKind::Test, vec![name], scope, test(&all, name_at))
            }
            _ if has_hook_mark(attributes) || !MODIFIERS.contains(&keyword) => {
                add(UnitKind::Ambient, Vec::new(), scope, leaves(&all))
            }
            _ => {
                let tree = Node { role: Role::Defines(name.clone()), ..leaves(&all) };
                add(UnitKind::Definition, vec![name], scope, tree);
            }
        }
    }
}

/// Where a declaration's name is: after its keywords, and after the `this.` of a member.
fn name_position(declaration: &[Token<'_>]) -> usize {
    let keywords = declaration.iter().take_while(|token| MODIFIERS.contains(&token.text)).count();
    let is_module = declaration.first().is_some_and(|token| token.text == "module");
    let has_dot = declaration.get(keywords + 1).is_some_and(|token| token.text == ".");
    if has_dot && !is_module { keywords + 2 } else { keywords }
}

fn has_test_mark(tokens: &[Token<'_>]) -> bool {
    tokens.iter().any(|token| !token.is_string && TEST_MARKS.contains(&token.text))
}

fn has_hook_mark(attributes: &[Token<'_>]) -> bool {
    let mut words = attributes.iter().flat_map(|token| words(token.text));
    words.any(|word| HOOK_WORDS.iter().any(|hook| word.contains(hook)))
}

/// A test without its name: its attributes, its parameters, and the statements of its body.
fn test(all: &[Token<'_>], name: usize) -> Node {
    let start = all[name..]
        .iter()
        .position(|token| token.text == "=" && !token.is_string)
        .map_or(all.len(), |offset| name + offset + 1);
    let attribute = |line: &Line<'_, '_>| {
        let is_row = line
            .iter()
            .any(|token| ["InlineData", "TestCase", "DataRow", "Arguments"].contains(&token.text));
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
