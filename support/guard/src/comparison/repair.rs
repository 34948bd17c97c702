//! Whether a test that could not work as it was written has been rebuilt around the same checks.
//!
//! After a new signature or a compile error, a test may change its shape: it passes another
//! argument, unwraps a result, checks an error. So the trees are not compared, but their *gist*:
//! the literals and operators in order, without the arguments of the calls that had to change.
//!
//! Each old assertion must be there with the same gist and variables. The rest of the test must
//! keep its gist, its inputs and its calls, and gain no statement that could steer an assertion.

use std::collections::HashSet;

use testrig_files::Language;

use super::equivalence::Equivalence;
use super::tidy::{binding, tidied};
use crate::assertions::{Assertion, Assertions};
use crate::calls::Call;
use crate::outline::{Node, Role};

const OPERATORS: &[&str] = &[
    "==", "!=", "===", "!==", "<", ">", "<=", ">=", "+", "-", "/", "%", "!", "not", "in", "is",
    "and", "or", "&&", "||", "if", "else",
];
const NOTHING: &[&str] = &["nil", "null", "None", "undefined"];

pub(super) struct Repair<'a> {
    pub(super) equivalence: &'a Equivalence<'a>,
    /// Finds assertions with the helpers that the old test had.
    pub(super) old_assertions: &'a Assertions<'a>,
    pub(super) language: Option<Language>,
    pub(super) had_syntax_errors: bool,
}

impl Repair<'_> {
    pub(super) fn keeps(&self, old: &Node, new: &Node) -> bool {
        let did_not_build = self.equivalence.renames.evidence.did_not_build;
        if !did_not_build && !Call::all_in(old).any(|call| self.takes_other_arguments(&call)) {
            return false;
        }
        let old = tidied(old);
        let new = tidied(new);
        if Call::all_in(&new).filter(Call::skips).count()
            > Call::all_in(&old).filter(Call::skips).count()
        {
            return false;
        }
        if self.had_syntax_errors && did_not_build {
            // The old tree is a guess of the parser's, and an open quote may have swallowed a lot.
            let numbers = |tree| Node::descendants(tree).filter(|node| node.kind == "number");
            let mut new_numbers = numbers(&new);
            return numbers(&old).all(|old| new_numbers.any(|new| new.text == old.text))
                && self.equivalence.assertions.weight(&new) >= self.old_assertions.weight(&old);
        }
        self.keeps_assertions(&old, &new) && self.keeps_the_rest(&old, &new)
    }

    /// Whether the arguments of this call may have had to change.
    fn takes_other_arguments(&self, call: &Call<'_>) -> bool {
        let renames = &self.equivalence.renames;
        let evidence = renames.evidence;
        let name = call.name();
        if call.asserts(self.language) {
            return false;
        }
        // A compiler refuses a wrong call whether or not the function has changed.
        let is_compiled = !matches!(self.language, Some(Language::Python | Language::JavaScript));
        let was_refused = evidence.is_missing(name) || (evidence.did_not_build && is_compiled);
        evidence.difference.code().has_new_signature(name)
            || (was_refused && evidence.difference.code_defines(name))
    }

    /// Whether each old assertion is among the new ones, in order.
    fn keeps_assertions(&self, old: &Node, new: &Node) -> bool {
        let mut candidates = self.equivalence.assertions.of(new).into_iter();
        self.old_assertions.of(old).iter().all(|before| {
            let gist = self.gist(before.statement);
            candidates.any(|after| {
                after.weight >= before.weight
                    && self.gist(after.statement) == gist
                    && self.keeps_variables(before.statement, after.statement, new)
            })
        })
    }

    /// An assertion must look at what it looked at, or at what the same calls now give.
    fn keeps_variables(&self, before: &Node, after: &Node, new_test: &Node) -> bool {
        let renames = &self.equivalence.renames;
        let names_before: HashSet<&str> = before.names().collect();
        let names_after: HashSet<&str> = after.names().collect();
        // The new assertion, and the statements that define the variables that it has gained.
        let mut sources: Vec<&Node> = vec![after];
        for statement in statements(new_test) {
            let mut bound = statement.texts(|role| *role == Role::Bound);
            if bound.any(|name| names_after.contains(name) && !names_before.contains(name)) {
                sources.push(statement);
            }
        }
        let in_sources = || sources.iter().flat_map(|source| source.descendants());
        let is_kept =
            |old: &Node| in_sources().any(|new| new.is_name() && renames.allows(old, new));
        let mut names = Vec::new();
        self.outside_arguments(before, &mut |node| {
            if node.is_name() {
                names.push(node);
            }
        });
        // A new variable that holds a plain value could stand in for the result.
        let is_computed = |source: &&Node| {
            std::ptr::eq(*source, after)
                || Call::all_in(source).any(|call| self.takes_other_arguments(&call))
                || self.is_only_an_argument(source, new_test)
        };
        names.into_iter().all(is_kept) && sources.iter().all(is_computed)
    }

    /// Whether the statements that are no assertions do what they did.
    fn keeps_the_rest(&self, old: &Node, new: &Node) -> bool {
        let old_assertions = self.old_assertions.of(old);
        let new_assertions = self.equivalence.assertions.of(new);
        let set_apart = |assertions: &[Assertion<'_>]| -> HashSet<*const Node> {
            assertions.iter().map(|found| std::ptr::from_ref(found.statement)).collect()
        };
        let mut new_apart = set_apart(&new_assertions);
        let arguments =
            statements(new).filter(|statement| self.is_only_an_argument(statement, new));
        new_apart.extend(arguments.map(std::ptr::from_ref));
        let before = self.outside(old, &set_apart(&old_assertions));
        let after = self.outside(new, &new_apart);

        // A parameter may have come or gone, but no input may be exchanged for another.
        let old_inputs = self.inputs(old);
        let new_inputs = self.inputs(new);
        let new_values: HashSet<&str> = new.values().collect();
        let keeps_inputs = old_inputs.iter().all(|value| new_values.contains(value))
            || new_inputs.is_subset(&old_inputs);
        let renames = &self.equivalence.renames;
        let is_called =
            |old: &Node| new.descendants().any(|new| new.is_name() && renames.allows(old, new));
        keeps_inputs
            && before.gist == after.gist
            && after.effects <= before.effects
            && before.calls.iter().all(|call| is_called(call))
    }

    /// Whether a statement makes a new variable that is used only as one of the new arguments.
    fn is_only_an_argument(&self, statement: &Node, test: &Node) -> bool {
        let Some((name, _)) = binding(statement) else { return false };
        let mut uses = 0;
        self.outside_arguments(test, &mut |node| uses += usize::from(node.text == name));
        // The one use outside the arguments is its own definition.
        uses == 1 && !self.equivalence.renames.old.has(name)
    }

    /// The values and operators of a tree, but for the arguments that may have had to change and
    /// the checks for an error that come with a new result.
    fn gist<'t>(&self, tree: &'t Node) -> Vec<&'t str> {
        let mut gist = Vec::new();
        self.outside_arguments(tree, &mut |node| gist.extend(significant(node)));
        gist
    }

    /// Visits each node that is not in such arguments or checks.
    fn outside_arguments<'t>(&self, node: &'t Node, visit: &mut dyn FnMut(&'t Node)) {
        // In Go's `if err != nil || got != 4`, each side alone fails the test.
        if let [left, operator, right] = &node.children[..]
            && operator.text == "||"
            && self.language == Some(Language::Go)
            && left.code().eq(["err", "!="])
        {
            return self.outside_arguments(right, visit);
        }
        visit(node);
        let skips_arguments = Call::of(node).is_some_and(|call| self.takes_other_arguments(&call));
        // A call's arguments are its last child.
        let count = node.children.len() - usize::from(skips_arguments);
        for child in &node.children[..count] {
            self.outside_arguments(child, visit);
        }
    }

    /// The values among the arguments that may have had to change.
    fn inputs<'t>(&self, tree: &'t Node) -> HashSet<&'t str> {
        let calls = Call::all_in(tree).filter(|call| self.takes_other_arguments(call));
        calls.flat_map(|call| call.arguments.values()).collect()
    }

    /// Whether a node could change what an assertion sees, or whether it is reached.
    fn is_effect(&self, node: &Node) -> bool {
        let is_mark = matches!(&*node.kind, "decorator" | "attribute_item" | "attribute_list")
            || node.kind.ends_with("annotation");
        let is_control = ["if_", "try_", "return_", "for_", "while_", "defer_", "with_"]
            .iter()
            .any(|start| node.kind.starts_with(start));
        let is_call = node.kind == "expression_statement" && Call::of_statement(node).is_some();
        let rebinds = node.role == Role::Bound && self.equivalence.renames.old.has(&node.text);
        let assigns = node.kind.contains("assignment") && !node.descendants().any(is_binding);
        let declares = node.kind.ends_with("_item") || node.kind.starts_with("function_d");
        is_mark || is_control || is_call || rebinds || assigns || declares
    }
    /// What a test does outside the statements that are `apart`.
    fn outside<'t>(&self, tree: &'t Node, apart: &HashSet<*const Node>) -> Rest<'t> {
        let is_apart = |node: &&Node| apart.contains(&std::ptr::from_ref(*node));
        let within_those = tree.descendants().filter(is_apart).flat_map(Node::descendants);
        let skipped: HashSet<*const Node> = within_those.map(std::ptr::from_ref).collect();
        let mut rest = Rest::default();
        self.outside_arguments(tree, &mut |node| {
            if skipped.contains(&std::ptr::from_ref(node)) {
                return;
            }
            rest.gist.extend(significant(node));
            if self.is_effect(node) {
                rest.effects += 1;
            }
            if let Some(call) = Call::of(node) {
                rest.calls.extend(node.descendants().find(|part| part.text == call.name()));
            }
        });
        rest
    }
}

/// What a test does besides asserting.
#[derive(Default)]
struct Rest<'a> {
    gist: Vec<&'a str>,
    /// The name of each function that it calls.
    calls: Vec<&'a Node>,
    /// How many of its parts could change what an assertion sees, or whether it is reached.
    effects: usize,
}

fn is_binding(node: &Node) -> bool {
    node.role == Role::Bound
}

/// A node's part in the gist. `nil` and its kin have none, since they come with each check for an
/// error.
fn significant(node: &Node) -> Option<&str> {
    let text = node.text.as_str();
    let is_value = node.role == Role::Literal && !NOTHING.contains(&text);
    (is_value || (node.role == Role::Plain && OPERATORS.contains(&text))).then_some(text)
}

fn statements(tree: &Node) -> impl Iterator<Item = &Node> {
    tree.descendants().filter(|node| node.is_block()).flat_map(|block| &block.children)
}
