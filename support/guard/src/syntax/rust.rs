//! Outlines Rust. In a file that also holds the code under test, only `#[cfg(test)]` items and
//! tests count. The grammar makes an attribute the sibling before its item, so they are joined
//! here.

use tree_sitter::Node as Syntax;

use super::{Builder, children};
use crate::conventions::words;
use crate::outline::{Node, UnitKind};

/// Attributes that change nothing that a test does.
const INERT: &[&str] =
    &["allow", "expect", "warn", "deny", "doc", "rustfmt", "inline", "track_caller", "must_use"];

pub(super) fn read_tests(builder: &mut Builder<'_>, file: Syntax<'_>) {
    read(builder, file, true);
}

pub(super) fn read_mixed(builder: &mut Builder<'_>, file: Syntax<'_>) {
    read(builder, file, false);
}

fn read(builder: &mut Builder<'_>, list: Syntax<'_>, is_test_code: bool) {
    let mut attributes = Vec::new();
    for item in children(list) {
        let is_inert =
            || words(builder.text(item)).next().is_some_and(|name| INERT.contains(&name));
        match item.kind() {
            "attribute_item" | "inner_attribute_item" if is_inert() => {}
            "attribute_item" => attributes.push(item),
            _ => read_item(builder, item, &std::mem::take(&mut attributes), is_test_code),
        }
    }
}

fn read_item(
    builder: &mut Builder<'_>,
    item: Syntax<'_>,
    attributes: &[Syntax<'_>],
    is_test_code: bool,
) {
    let texts = || attributes.iter().map(|attribute| builder.text(*attribute));
    let is_for_tests = texts().any(|attribute| {
        attribute.contains("cfg(")
            && !attribute.contains("not(")
            && words(attribute).any(|word| word == "test")
    });
    let marks_test = |text: &str| {
        let path = text.split('(').next().unwrap_or_default();
        words(path)
            .any(|word| word.ends_with("test") || word.starts_with("test") || word == "quickcheck")
    };
    let is_test = item.kind() == "function_item" && texts().any(marks_test);
    let is_test_code = is_test_code || is_for_tests || is_test;
    // A module needs this attribute in a source file, and not once it has a file of its own.
    let header = attributes.iter().filter(|attribute| builder.text(**attribute) != "#[cfg(test)]");
    let header: Vec<Node> = header.map(|attribute| builder.tree(*attribute, &[], None)).collect();
    let with_header = |tree: Node| Node {
        children: header.iter().cloned().chain([tree]).collect(),
        ..Node::default()
    };
    let name = builder.field(item, "name");
    match (item.kind(), item.child_by_field_name("body")) {
        ("mod_item", Some(body)) => {
            builder.group(item, name, header.clone(), |builder| read(builder, body, is_test_code))
        }
        _ if !is_test_code => {}
        ("function_item", body) if is_test => {
            let tree = with_header(builder.tree(item, &[item.child_by_field_name("name")], body));
            builder.add(UnitKind::Test, vec![name.to_owned()], tree, item);
        }
        ("mod_item", None) => builder.import(item, name, name),
        ("use_declaration", _) => {
            if let Some(argument) = item.child_by_field_name("argument") {
                import(builder, argument, "", 0);
            }
        }
        ("impl_item", Some(body)) if item.child_by_field_name("trait").is_none() => {
            read(builder, body, true)
        }
        // A trait's methods are called without being named, so they count for whoever names the
        // type.
        ("impl_item", _) => builder.definition(
            item,
            words(builder.field(item, "type")).take(1).map(str::to_owned).collect(),
        ),
        ("expression_statement" | "macro_invocation", _) => generated_tests(builder, item),
        ("function_item", _) if is_in_impl(item) => builder.method(item, name),
        _ if name.is_empty() => builder.ambient(item),
        _ => builder.definition(item, vec![name.to_owned()]),
    }
}

fn is_in_impl(item: Syntax<'_>) -> bool {
    item.parent().and_then(|list| list.parent()).is_some_and(|owner| owner.kind() == "impl_item")
}

/// A macro call among the items declares tests, as `proptest!` does. Each name in it may be one.
fn generated_tests(builder: &mut Builder<'_>, item: Syntax<'_>) {
    let call =
        if item.kind() == "macro_invocation" { item } else { item.named_child(0).unwrap_or(item) };
    let tree = builder.tree(call, &[], None);
    let (Some(name), Some(arguments)) = (tree.children.first(), tree.children.last()) else {
        return;
    };
    let is_one_test = builder
        .text(call)
        .split_once('!')
        .is_some_and(|(_, rest)| rest.trim_start().starts_with('('));
    let rows = if is_one_test { std::slice::from_ref(arguments) } else { &arguments.children[..] };
    for row in rows {
        let mut code = row.code().filter(|word| word.starts_with(char::is_alphabetic));
        let own_name = row.code().skip_while(|word| *word != "fn").nth(1).or_else(|| code.next());
        let tree = Node { children: vec![name.clone(), row.clone()], ..Node::default() };
        builder.add(UnitKind::Test, own_name.map(str::to_owned).into_iter().collect(), tree, item);
    }
}

/// Adds each name of a `use` tree, with its whole path.
fn import(builder: &mut Builder<'_>, node: Syntax<'_>, prefix: &str, depth: usize) {
    match node.kind() {
        _ if depth > 16 => builder.ambient(node),
        "use_list" => {
            for item in children(node) {
                import(builder, item, prefix, depth + 1);
            }
        }
        "scoped_use_list" => {
            let prefix = format!("{prefix}{}::", builder.field(node, "path"));
            if let Some(list) = node.child_by_field_name("list") {
                import(builder, list, &prefix, depth + 1);
            }
        }
        "use_as_clause" => builder.import(
            node,
            builder.field(node, "alias"),
            &format!("{prefix}{}", builder.field(node, "path")),
        ),
        _ => {
            let path = format!("{prefix}{}", builder.text(node));
            let path = path.trim_end_matches("::self");
            builder.import(node, path.rsplit("::").next().unwrap_or_default(), path);
        }
    }
}
