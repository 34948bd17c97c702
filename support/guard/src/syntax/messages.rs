//! Takes an assertion's message out of its tree. A message is shown only once the test has failed,
//! so it decides nothing.

use crate::outline::Node;

const GO_FAILURES: &[&str] = &["Error", "Errorf", "Fatal", "Fatalf"];

/// `children` are those of a node of this kind.
pub(super) fn without_message(kind: &str, children: &mut Vec<Node>) {
    match (kind, &mut children[..]) {
        // Python's `assert condition, message`, and Java's with a colon.
        ("assert_statement", [_, _, message @ ..]) if message.iter().all(is_inert) => {
            children.truncate(2);
        }
        ("call_expression", [callee, arguments]) if callee.kind == "selector_expression" => {
            let names: Vec<&str> = callee.names().collect();
            if matches!(names[..], ["t" | "tb" | "b", name] if GO_FAILURES.contains(&name)) {
                arguments.children.retain(|argument| !is_inert(argument));
                // All four fail the test.
                if let Some(name) = callee.children.last_mut() {
                    name.text = "Error".into();
                }
            }
        }
        ("macro_invocation", [name, _, arguments]) => {
            let operands = match name.text.as_str() {
                "assert" => 1,
                "assert_eq" | "assert_ne" => 2,
                _ => return,
            };
            // A comma between the parameters of a generic type splits an operand too.
            let first = arguments.children.get(operands).and_then(|row| row.children.first());
            if first.is_some_and(|token| token.kind == "value") {
                arguments.children.truncate(operands);
            }
        }
        _ => {}
    }
}

/// A message that calls something could do more than describe.
fn is_inert(message: &Node) -> bool {
    message
        .descendants()
        .all(|node| !node.kind.contains("call") && !node.kind.contains("invocation"))
}
