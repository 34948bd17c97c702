//! Outlines Java and C#, whose tests are methods with an annotation or an attribute. A class of
//! tests is a group, and its constructor and hooks are set-up code.

use tree_sitter::Node as Syntax;

use super::{Builder, children};
use crate::conventions::{HOOK_WORDS, TEST_MARKS, words};

pub(super) fn read(builder: &mut Builder<'_>, list: Syntax<'_>) {
    for member in children(list) {
        let name = builder.field(member, "name");
        let body = member.child_by_field_name("body");
        let name_start =
            member.child_by_field_name("name").map_or(member.end_byte(), |name| name.start_byte());
        let marks = builder.text.get(member.start_byte()..name_start).unwrap_or_default();
        match (member.kind(), body) {
            ("package_declaration" | "identifier" | "qualified_name", _) => {}
            ("preproc_if" | "preproc_elif" | "preproc_else", _) => {
                // What it holds is built only under its condition, so that counts like a group's
                // mark.
                let condition = member.child_by_field_name("condition");
                let header = condition.map(|condition| builder.tree(condition, &[], None));
                builder.group(member, "", header.into_iter().collect(), |builder| {
                    read(builder, member)
                });
            }
            ("file_scoped_namespace_declaration" | "type_declaration", _) => read(builder, member),
            ("import_declaration" | "using_directive", _) => import(builder, member),
            ("namespace_declaration", Some(body)) => {
                builder.group(member, name, Vec::new(), |builder| read(builder, body))
            }
            ("class_declaration", Some(body)) if is_suite(name, builder.text(body)) => {
                let parts = children(member)
                    .into_iter()
                    .filter(|part| *part != body && builder.text(*part) != name);
                let says_something = |part: &Syntax<'_>| {
                    !part.kind().starts_with("modifier") || builder.text(*part).contains('@')
                };
                let header = parts
                    .filter(says_something)
                    .map(|part| builder.tree(part, &[], None))
                    .collect();
                builder.group(member, name, header, |builder| read(builder, body));
            }
            ("method_declaration", _)
                if words(marks).any(|mark| TEST_MARKS.contains(&mark))
                    || name.starts_with("test") =>
            {
                builder.test(member, member.child_by_field_name("name"), body);
            }
            ("constructor_declaration", _) => builder.ambient(member),
            _ if has_hook_mark(marks)
                || matches!(
                    name,
                    "setUp" | "tearDown" | "Dispose" | "InitializeAsync" | "main" | "Main"
                ) =>
            {
                builder.ambient(member)
            }
            ("field_declaration", _) => builder.definition(member, field_names(builder, member)),
            _ if name.is_empty() => builder.ambient(member),
            _ => builder.definition(member, vec![name.to_owned()]),
        }
    }
}

/// `marks` is a member's text before its name. A value in it, after `=`, is not a mark.
fn has_hook_mark(marks: &str) -> bool {
    let before_values = marks.split('=').next().unwrap_or(marks);
    marks.contains(['@', '['])
        && words(before_values).any(|mark| HOOK_WORDS.iter().any(|word| mark.contains(word)))
}
/// A class of tests or a base for them. Any other class is a helper, and is compared whole.
fn is_suite(name: &str, body: &str) -> bool {
    name.contains("Test")
        || words(body).any(|word| TEST_MARKS.contains(&word) || matches!(word, "main" | "Main"))
}

fn field_names(builder: &Builder<'_>, field: Syntax<'_>) -> Vec<String> {
    let parts = children(field).into_iter().flat_map(|part| {
        if part.kind() == "variable_declaration" { children(part) } else { vec![part] }
    });
    parts
        .filter(|part| part.kind() == "variable_declarator")
        .map(|declarator| builder.field(declarator, "name").to_owned())
        .collect()
}

fn import(builder: &mut Builder<'_>, statement: Syntax<'_>) {
    let text = builder.text(statement).trim_end_matches(';');
    let path = text.split_whitespace().last().unwrap_or_default();
    match (statement.kind(), text.split_once('=')) {
        (_, Some((alias, _))) => {
            builder.import(statement, alias.split_whitespace().last().unwrap_or_default(), path)
        }
        ("using_directive", _) => builder.import(statement, "*", &format!("{path}.*")),
        _ => builder.import(statement, path.rsplit('.').next().unwrap_or_default(), path),
    }
}
