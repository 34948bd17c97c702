//! Set-up hooks grow with each new test. What they prepare for other tests does not concern the one
//! that is being compared, so it is taken out before two forms of a hook are.

use std::collections::BTreeSet;

use crate::conventions::is_assertion;
use crate::outline::Node;

const HOOKS: &[&str] = &["setUp", "setup_method", "before", "beforeAll", "beforeEach"];

/// `tree` without a hook's assignments to names other than `known`; `None` if that empties it.
pub(super) fn relevant_part(tree: &Node, known: &BTreeSet<&str>) -> Option<Node> {
    let mut tree = tree.clone();
    if tree.code().take(3).any(|word| HOOKS.contains(&word))
        && let Some(body) = body_of(&mut tree)
    {
        body.children.retain(|statement| !is_for_others(statement, known));
        if body.children.is_empty() {
            return None;
        }
    }
    Some(tree)
}

fn body_of(node: &mut Node) -> Option<&mut Node> {
    if node.kind.ends_with("block") {
        return Some(node);
    }
    node.children.iter_mut().find_map(body_of)
}

/// Whether a statement only assigns to a name that the test never mentions. A framework may read
/// `_private` names, and `self.assertEqual = …` replaces an assertion.
fn is_for_others(statement: &Node, known: &BTreeSet<&str>) -> bool {
    let code: Vec<&str> = statement.code().collect();
    let (["self", ".", name, "=", ..] | [name, "=", ..]) = code[..] else { return false };
    !known.contains(name)
        && !is_assertion(name)
        && !name.starts_with('_')
        && !code.iter().any(|word| replaces_code(word))
}

/// A word with which set-up code puts something in the place of the code under test.
pub(super) fn replaces_code(word: &str) -> bool {
    ["mock", "patch", "monkeypatch", "spyOn", "stub", "setattr", "modules", "exit", "exec", "eval"]
        .contains(&word)
}
