//! Takes out of a tree what may come and go without changing what it tests: debug prints, the
//! marks of an `async` test, and variables that only name a part of a statement.

use crate::calls::Call;
use crate::outline::{Node, Role};

/// With one of these in sight, what a test prints may be what it checks.
const OUTPUT_READERS: &[&str] =
    &["SetOut", "Stdout", "assertLogs", "capfd", "caplog", "capsys", "setOut", "spyOn", "stdout"];

pub(super) fn checks_its_output(tree: &Node) -> bool {
    // Go's examples have their expected output in a comment.
    tree.descendants()
        .any(|node| node.kind == "comment" || OUTPUT_READERS.contains(&node.text.as_str()))
}

pub(super) fn tidied(tree: &Node) -> Node {
    let mut tree = tree.clone();
    if !checks_its_output(&tree) {
        remove_prints(&mut tree);
    }
    // A helper that becomes `async` hides its failures from callers that do not await it.
    if tree.descendants().any(|node| node.role == Role::Body) {
        tidy_head(&mut tree);
    }
    tree
}

fn remove_prints(node: &mut Node) {
    if node.is_block() {
        node.children.retain(|statement| {
            let only_prints = |print: Call<'_>| {
                print.prints() && Call::all_in(print.arguments).all(|inner| inner.formats())
            };
            !Call::of_statement(statement).is_some_and(only_prints)
        });
    }
    for child in &mut node.children {
        remove_prints(child);
    }
}

/// Tidies all of a test but its statements.
fn tidy_head(node: &mut Node) {
    if node.role == Role::Body {
        return into_block(node);
    }
    node.children.retain(|part| !makes_it_async(part));
    for child in &mut node.children {
        tidy_head(child);
    }
    // With its last decorator gone, a Python function is a plain one again.
    if node.kind == "decorated_definition" && node.children.len() == 1 {
        *node = node.children.remove(0);
    }
}

fn makes_it_async(part: &Node) -> bool {
    let code: Vec<&str> = part.code().take(8).collect();
    match part.kind.as_str() {
        "decorator" => matches!(code[..], [.., "mark", ".", "asyncio" | "anyio" | "trio"]),
        // `#[test]` goes too, since `#[tokio::test]` replaces it.
        "attribute_item" => matches!(code[..], ["#", .., "test"]) && !code.contains(&"cfg"),
        _ => matches!(code[..], ["async" | "void" | "Task"]),
    }
}

/// `() => expect(a).toBe(b)` is the same as with braces, unless it gives back a promise.
fn into_block(body: &mut Node) {
    let is_promise =
        body.names().any(|name| matches!(name, "resolves" | "rejects" | "then" | "catch"));
    if body.kind == "call_expression" && !is_promise {
        let statement = Node { role: Role::Plain, ..std::mem::take(body) };
        *body = Node {
            kind: "statement_block".into(),
            children: vec![statement],
            role: Role::Body,
            ..Node::default()
        };
    }
}

/// The name and the value of a statement such as `let total = sum(cart);`.
pub(super) fn binding(statement: &Node) -> Option<(&str, &Node)> {
    // C# has the deepest: a statement, a declaration and a declarator.
    let mut node = statement;
    for _ in 0..3 {
        if let Role::Defines(name) = &node.role {
            // Fewer parts than a name, `=` and a value make a declaration alone.
            let [_, _, .., value] = &node.children[..] else { return None };
            let value = match &value.children[..] {
                [only] if value.kind == "expression_list" => only,
                _ => value,
            };
            let is_one_name = name.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
            return is_one_name.then_some((name, value));
        }
        if node.kind.starts_with("if") || node.is_block() {
            return None;
        }
        node = node.children.last()?;
    }
    None
}

/// Puts the value of each variable that `is_new` in the place of its name.
pub(super) fn inline_variables(node: &mut Node, is_new: &dyn Fn(&str) -> bool) {
    let mut at = 0;
    while node.is_block() && at + 1 < node.children.len() {
        let (head, rest) = node.children.split_at_mut(at + 1);
        // Only the next statement may use it: anything between could change what it gives.
        let is_inlined = binding(&head[at])
            .is_some_and(|(name, value)| is_new(name) && replace(&mut rest[0], name, value));
        if is_inlined {
            node.children.remove(at);
        } else {
            at += 1;
        }
    }
    for child in &mut node.children {
        inline_variables(child, is_new);
    }
}

/// Replaces the first use of `name`, and says whether there was one.
fn replace(node: &mut Node, name: &str, value: &Node) -> bool {
    if node.role == Role::Free && node.text == name {
        *node = value.clone();
        return true;
    }
    node.children.iter_mut().any(|child| replace(child, name, value))
}
