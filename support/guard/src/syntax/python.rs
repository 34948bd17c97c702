//! Outlines Python, for pytest and unittest. A function named `test…` is a test, a class that has
//! some is a group, and hooks, `autouse` fixtures and bare statements are set-up code.

use std::collections::HashSet;

use tree_sitter::Node as Syntax;

use super::{Builder, children};
use crate::outline::{Unit, UnitKind};

/// Names that a framework looks for without any test mentioning them.
const HOOK_PREFIXES: &[&str] = &[
    "setUp",
    "tearDown",
    "setup_",
    "teardown_",
    "asyncSetUp",
    "asyncTearDown",
    "pytest_",
    "pytestmark",
    "collect_ignore",
    "load_tests",
    "__test__",
    "__unittest_",
];

/// The text with spaces for each line that starts with `#`.
///
/// At every comment the grammar looks ahead to the next line of code, which is quadratic in a long
/// run of them. All positions stay, so a string that holds such a line is still read whole.
pub(super) fn without_comment_lines(text: &str) -> String {
    let mut blanked = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let may_end_a_string = line.contains("\"\"\"") || line.contains("'''");
        if line.trim_start().starts_with('#') && !may_end_a_string {
            blanked.extend(line.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
        } else {
            blanked.push_str(line);
        }
    }
    blanked
}

/// Of several tests with one name, only the last runs.
pub(super) fn drop_overridden_tests(units: &mut Vec<Unit>) {
    let mut later = HashSet::new();
    units.reverse();
    units.retain(|unit| {
        unit.kind != UnitKind::Test || later.insert((unit.scope.clone(), unit.names.clone()))
    });
    units.reverse();
}

fn is_hook(name: &str) -> bool {
    HOOK_PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

pub(super) fn read(builder: &mut Builder<'_>, block: Syntax<'_>) {
    for statement in children(block) {
        let definition = statement.child_by_field_name("definition").unwrap_or(statement);
        match definition.kind() {
            "function_definition" => function(builder, statement, definition),
            "class_definition" => class(builder, statement, definition),
            "import_statement" | "import_from_statement" => import(builder, statement),
            "expression_statement" | "assignment" => expression(builder, statement),
            "future_import_statement" | "pass_statement" => {}
            "if_statement" if builder.field(statement, "condition") == "TYPE_CHECKING" => {}
            "if_statement" if is_plain_main(builder.text(statement)) => {}
            _ => builder.ambient(statement),
        }
    }
}

/// `if __name__ == "__main__": unittest.main()`
fn is_plain_main(text: &str) -> bool {
    text.contains("__main__") && text.lines().count() <= 2 && text.contains(".main(")
}

fn function(builder: &mut Builder<'_>, statement: Syntax<'_>, function: Syntax<'_>) {
    let name = builder.field(function, "name");
    let decorators = &builder.text[statement.start_byte()..function.start_byte()];
    let is_fixture = decorators.contains("fixture");
    // A method that replaces one of `TestCase`'s reaches tests that never mention it.
    let overrides =
        !builder.scope.is_empty() && matches!(name, "run" | "__call__" | "__init__" | "fail");
    if is_hook(name) || overrides || decorators.contains("autouse") {
        builder.ambient(statement);
    } else if name.starts_with("test") && !is_fixture {
        builder.test(
            statement,
            function.child_by_field_name("name"),
            function.child_by_field_name("body"),
        );
    } else {
        // `@fixture(name="db")` is asked for by that name.
        let alias =
            decorators.split_once("name=").and_then(|(_, rest)| rest.split(['"', '\'']).nth(1));
        builder.definition(statement, [name].into_iter().chain(alias).map(str::to_owned).collect());
    }
}

fn class(builder: &mut Builder<'_>, statement: Syntax<'_>, class: Syntax<'_>) {
    let name = builder.field(class, "name");
    let body = class.child_by_field_name("body");
    let is_suite = |body: &Syntax<'_>| {
        builder.text(*body).contains("def test")
            || builder.field(class, "superclasses").contains("Test")
    };
    match body.filter(is_suite) {
        Some(body) => {
            let mut header = children(statement);
            header.retain(|child| child.kind() == "decorator");
            header.extend(class.child_by_field_name("superclasses"));
            let header = header.into_iter().map(|part| builder.tree(part, &[], None)).collect();
            builder.group(statement, name, header, |builder| read(builder, body));
        }
        None => builder.definition(statement, vec![name.to_owned()]),
    }
}

/// An assignment to plain names defines them. Anything else but a docstring is set-up code.
fn expression(builder: &mut Builder<'_>, statement: Syntax<'_>) {
    let inner =
        if statement.kind() == "assignment" { Some(statement) } else { statement.named_child(0) };
    let assignment = inner.filter(|expression| expression.kind().ends_with("assignment"));
    let target = assignment.and_then(|assignment| assignment.child_by_field_name("left"));
    match target.filter(|target| !builder.text(*target).contains(['.', '['])) {
        Some(target) if !is_hook(builder.text(target)) => {
            builder.definition(statement, builder.bound_names(target))
        }
        _ if inner.is_some_and(|expression| expression.kind() == "string") => {}
        _ => builder.ambient(statement),
    }
}

fn import(builder: &mut Builder<'_>, statement: Syntax<'_>) {
    let from = statement.child_by_field_name("module_name");
    let prefix = from.map(|module| format!("{}.", builder.text(module))).unwrap_or_default();
    for item in children(statement).into_iter().filter(|child| Some(*child) != from) {
        let (path, name) = match item.kind() {
            "aliased_import" => (builder.field(item, "name"), builder.field(item, "alias")),
            _ => (builder.text(item), builder.text(item).split('.').next().unwrap_or_default()),
        };
        builder.import(statement, name, &format!("{prefix}{path}"));
    }
}
