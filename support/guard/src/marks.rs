//! Finds the marks and calls with which a framework is told to skip a test, to expect it to fail,
//! or to run it alone.

use crate::calls::Call;
use crate::outline::{Node, Role, Unit, UnitKind};

/// The nodes that hold a decorator, an attribute or an annotation.
const MARK_KINDS: &[&str] = &[
    "annotation",
    "attribute_item",
    "attribute_list",
    "decorator",
    "inner_attribute_item",
    "marker_annotation",
];
/// The frameworks' marks that switch a test off or turn its result round.
const SKIP_MARKS: &[&str] = &[
    "Disabled",
    "Explicit",
    "Ignore",
    "Skip",
    "expectedFailure",
    "ignore",
    "should_panic",
    "skip",
    "skipIf",
    "skipUnless",
    "skipif",
    "xfail",
];
/// The same in JavaScript, where they are part of the call that declares a test.
const SKIP_CALLEES: &[&str] =
    &["failing", "fails", "runIf", "skip", "skipIf", "todo", "xdescribe", "xit", "xtest"];
const ONLY_CALLEES: &[&str] = &["only", "fit", "fdescribe"];

/// The marks and calls in a test, a group's header or a hook that keep tests from counting.
pub(crate) fn skips(unit: &Unit) -> Vec<&str> {
    let tree = &unit.tree;
    let mut found = declared_with(unit, SKIP_CALLEES);
    for node in tree.descendants() {
        if MARK_KINDS.contains(&node.kind.as_str()) {
            found.extend(skips_in_mark(node));
        } else if let Some(call) = Call::of(node).filter(Call::skips) {
            found.push(call.name());
        }
    }
    let first = tree.code().next();
    if tree.kind == "comment" {
        // Only Go's build constraints are kept of all comments.
        found.push("go:build");
    } else if first == Some("pytestmark") {
        found.extend(tree.names().filter(|name| SKIP_MARKS.contains(name)));
    } else if first == Some("__test__") && tree.values().any(|value| value == "False") {
        found.push("__test__");
    } else if tree.kind == "test" {
        // F# has no grammar here. Its attributes are the tokens before the body.
        let head = tree.children.iter().filter(|part| part.role != Role::Body);
        found.extend(head.flat_map(Node::names).filter(|name| SKIP_MARKS.contains(name)));
    }
    found
}

/// Whether a JavaScript test or group is declared so that all others are left out.
pub(crate) fn is_focused(unit: &Unit) -> bool {
    !declared_with(unit, ONLY_CALLEES).is_empty()
}

fn skips_in_mark(mark: &Node) -> Vec<&str> {
    let code: Vec<&str> = mark.code().collect();
    // Rust's `#[cfg(any())]` and `#[cfg(not(test))]` leave an item out of every test build.
    let is_never_built = matches!(code[..], [.., "cfg", "any", ""] | [.., "cfg", "not", "test"])
        || matches!(code[..], [.., "cfg", "FALSE" | "never"]);
    if is_never_built {
        return vec!["cfg"];
    }
    // A mark's arguments are data, such as a row's `skip=True`, unless they are marks themselves.
    let is_table = code.contains(&"parametrize");
    let is_mark = |at: &usize| {
        SKIP_MARKS.contains(&code[*at]) && (!is_table || code[..*at].ends_with(&["mark", "."]))
    };
    (0..code.len()).filter(is_mark).map(|at| code[at]).collect()
}

/// Which of `words` are in the callee or the options of the call that declares a test or a group.
fn declared_with<'a>(unit: &'a Unit, words: &[&str]) -> Vec<&'a str> {
    let is_declaration = |call: &Call<'_>| {
        let first = call.path.first().copied().unwrap_or_default();
        matches!(first, "test" | "it" | "xit" | "xtest" | "fit") || first.ends_with("describe")
    };
    let calls: Vec<Call<'_>> = match unit.kind {
        // A loop declares its tests further down.
        UnitKind::Test => match Call::of(&unit.tree) {
            Some(call) => vec![call],
            None if unit.tree.kind.ends_with("statement") => {
                Call::all_in(&unit.tree).filter(is_declaration).collect()
            }
            None => Vec::new(),
        },
        UnitKind::Ambient if !unit.names.is_empty() => {
            unit.tree.children.iter().filter_map(Call::of).collect()
        }
        _ => Vec::new(),
    };
    let mut found = Vec::new();
    for call in calls {
        found.extend(&call.path);
        // node:test and vitest also take `{ skip: true }`.
        let options = call.arguments.children.iter().filter(|argument| argument.kind == "object");
        for option in options.flat_map(|object| &object.children) {
            if let [key, .., value] = &option.children[..]
                && value.text != "false"
            {
                found.push(key.text.as_str());
            }
        }
    }
    found.retain(|word| words.contains(word));
    found
}
