//! Outlines JavaScript and TypeScript, for jest, vitest, mocha, node:test and bun.
//!
//! Tests and groups are calls, such as `it("adds", () => …)`, and are known by the callee's first
//! words. Both `import` and `require` become imports, with a source of the form `module#name`.

use tree_sitter::Node as Syntax;

use super::normalise::unquoted;
use super::{Builder, children};
use crate::conventions::words;

const TESTS: &[&str] = &["test", "it", "specify", "xtest", "xit", "fit"];
const GROUPS: &[&str] = &["describe", "suite", "context", "xdescribe", "fdescribe"];

pub(super) fn read(builder: &mut Builder<'_>, block: Syntax<'_>) {
    for statement in children(block) {
        let inner = statement.child_by_field_name("declaration").unwrap_or(statement);
        match inner.kind() {
            "import_statement" => import(builder, inner),
            "lexical_declaration" | "variable_declaration" => {
                for declarator in children(inner) {
                    variable(builder, declarator);
                }
            }
            "expression_statement" => expression(builder, inner),
            "empty_statement"
            | "hash_bang_line"
            | "interface_declaration"
            | "type_alias_declaration" => {}
            "export_statement" if inner.child_by_field_name("value").is_none() => {}
            _ if !builder.field(inner, "name").is_empty() => {
                builder.definition(inner, vec![builder.field(inner, "name").to_owned()]);
            }
            _ => other(builder, inner),
        }
    }
}

/// A loop that declares tests is one test, named after the first title in it.
fn other(builder: &mut Builder<'_>, statement: Syntax<'_>) {
    let text = builder.text(statement);
    match first_title(text) {
        Some(at) => {
            // A title that is computed is like one that is all placeholder.
            let literal = text[at..].trim_start().strip_prefix(['"', '\'', '`']);
            let title =
                literal.map_or(Some("${title}"), |rest| rest.split(['"', '\'', '`']).next());
            let tree = builder.tree(statement, &[], None);
            builder.add(
                super::UnitKind::Test,
                title.map(str::to_owned).into_iter().collect(),
                tree,
                statement,
            );
        }
        None => builder.ambient(statement),
    }
}

/// Where the arguments start of the first call such as `test(` or `it.skip(`.
fn first_title(text: &str) -> Option<usize> {
    let mut brackets = text.match_indices('(').map(|(at, _)| at);
    let declares = |bracket: &usize| {
        let callee = text[..*bracket].rsplit([' ', '\t', '\n', '{', '>', '(']).next();
        let first = callee.and_then(|callee| callee.split('.').next()).unwrap_or_default();
        TESTS.contains(&first) || first.ends_with("describe")
    };
    // The statement's own call has been looked at, and was no test.
    brackets
        .find(|bracket| text[..*bracket].contains([' ', '(']) && declares(bracket))
        .map(|at| at + 1)
}

/// A statement that is an expression: a group, a test, an export, or else set-up code.
fn expression(builder: &mut Builder<'_>, statement: Syntax<'_>) {
    let Some(mut call) = statement.named_child(0).filter(|child| child.kind() != "string") else {
        return;
    };
    if call.kind() == "await_expression" {
        call = call.named_child(0).unwrap_or(call);
    }
    if call.kind() == "assignment_expression" {
        return export(builder, statement, call);
    }
    // In `test.each(rows)("title", …)` the callee is itself a call.
    let callee = builder.field(call, "function").split(['(', '`']).next().unwrap_or_default();
    let arguments = call.child_by_field_name("arguments").map(children).unwrap_or_default();
    let callback = arguments.iter().rfind(|argument| argument.kind().contains("function"));
    let body = callback.and_then(|callback| callback.child_by_field_name("body"));
    let title = arguments.first().copied().filter(|argument| !argument.kind().contains("function"));
    let is_hook = words(callee)
        .any(|word| word.starts_with("before") || word.starts_with("after") || word == "mock");
    let declares = |names: &[&str]| {
        title.is_some() && !is_hook && words(callee).take(2).any(|word| names.contains(&word))
    };
    if declares(GROUPS)
        && let (Some(title), Some(body)) = (title, body)
        && body.kind() == "statement_block"
    {
        // A plain `describe` says nothing of its tests.
        let is_plain = matches!(callee, "describe" | "suite" | "context")
            && arguments.len() == 2
            && call
                .child_by_field_name("function")
                .is_some_and(|function| function.child_count() == 0);
        let mut header = Vec::new();
        if !is_plain {
            header.push(builder.tree(call, &[Some(title), Some(body)], None));
        }
        let name = unquoted(builder.text(title));
        builder.group(statement, &name, header, |builder| read(builder, body));
    } else if declares(TESTS) || declares(GROUPS) {
        builder.test(call, title, body);
    } else {
        other(builder, statement);
    }
}

/// `exports.helper = …` defines a name. `module.exports = { … }` defines one for each member.
fn export(builder: &mut Builder<'_>, statement: Syntax<'_>, assignment: Syntax<'_>) {
    let target = builder.field(assignment, "left").trim_start_matches("module.");
    match (target.strip_prefix("exports."), assignment.child_by_field_name("right")) {
        (Some(name), _) => builder.definition(statement, vec![name.to_owned()]),
        (None, Some(object)) if target == "exports" && object.kind() == "object" => {
            for member in children(object).into_iter().filter(|member| member.child_count() > 0) {
                let name = [builder.field(member, "key"), builder.field(member, "name")].concat();
                builder.definition(member, vec![unquoted(&name)]);
            }
        }
        _ => builder.ambient(statement),
    }
}

/// A variable is a definition, unless its value is `require(…)`.
fn variable(builder: &mut Builder<'_>, declarator: Syntax<'_>) {
    let Some(pattern) = declarator.child_by_field_name("name") else { return };
    let value = builder.field(declarator, "value");
    let required = value
        .strip_prefix("require(")
        .and_then(|rest| rest.strip_suffix(')'))
        .filter(|inner| !inner.contains('('));
    let Some(module) = required.map(module_name) else {
        return builder.definition(declarator, builder.bound_names(pattern));
    };
    if pattern.kind() != "object_pattern" {
        return builder.import(declarator, builder.text(pattern), &module);
    }
    for member in children(pattern) {
        let (original, name) = match member.kind() {
            "pair_pattern" => (builder.field(member, "key"), builder.field(member, "value")),
            _ => (builder.text(member), builder.text(member)),
        };
        builder.import(declarator, name, &format!("{module}#{original}"));
    }
}

fn import(builder: &mut Builder<'_>, statement: Syntax<'_>) {
    let module = module_name(builder.field(statement, "source"));
    let Some(clause) =
        children(statement).into_iter().find(|child| child.kind() == "import_clause")
    else {
        return builder.ambient(statement);
    };
    for part in children(clause) {
        match part.kind() {
            "named_imports" => {
                for specifier in children(part) {
                    let original = builder.field(specifier, "name");
                    let name =
                        Some(builder.field(specifier, "alias")).filter(|alias| !alias.is_empty());
                    builder.import(
                        statement,
                        name.unwrap_or(original),
                        &format!("{module}#{original}"),
                    );
                }
            }
            _ => builder.import(
                statement,
                words(builder.text(part)).last().unwrap_or_default(),
                &module,
            ),
        }
    }
}

fn module_name(literal: &str) -> String {
    unquoted(literal.trim())
        .trim_start_matches("node:")
        .trim_end_matches(".js")
        .trim_end_matches(".ts")
        .to_owned()
}
