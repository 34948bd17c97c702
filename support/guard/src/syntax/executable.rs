//! Finds the statements in a syntax tree, as coverage tools count them.

use std::collections::BTreeSet;

use tree_sitter::Node as Syntax;

/// What a node means for coverage.
enum Part {
    /// It runs.
    Code,
    /// It runs, but only declares. It counts in a file that also has code, as Python's `def` does.
    Declaration,
    /// Nothing in it counts.
    Excluded,
    Neutral,
}

pub(crate) fn executable_lines(path: &str, text: &str) -> Option<Vec<u32>> {
    let (tree, _) = super::tree_of(path, text)?;
    let classify: fn(Syntax<'_>, &str, &str) -> Part = match testrig_files::extension(path) {
        "py" => python,
        "rs" => rust,
        "go" | "java" | "cs" => braced,
        _ => javascript,
    };
    let mut lines = BTreeSet::new();
    let mut has_code = false;
    // A stack in place of recursion, since a file may nest to any depth.
    let mut pending = vec![(tree.root_node(), "")];
    while let Some((node, parent)) = pending.pop() {
        let source = text.get(node.byte_range()).unwrap_or_default();
        let part = classify(node, parent, source);
        if matches!(part, Part::Excluded) {
            continue;
        } else if !matches!(part, Part::Neutral) {
            lines.insert(node.start_position().row as u32 + 1);
            has_code |= matches!(part, Part::Code);
        }
        // In Rust an attribute is the sibling before its item.
        let mut is_test = false;
        for child in node.named_children(&mut node.walk()).filter(|child| !child.is_extra()) {
            if child.kind() == "attribute_item" {
                let attribute = text.get(child.byte_range()).unwrap_or_default();
                is_test |= attribute == "#[cfg(test)]" || attribute.ends_with("test]");
            } else if !std::mem::take(&mut is_test) {
                pending.push((child, node.kind()));
            }
        }
    }
    Some(if has_code { lines.into_iter().collect() } else { Vec::new() })
}

fn python(node: Syntax<'_>, parent: &str, source: &str) -> Part {
    let first_line = source.lines().next().unwrap_or_default();
    let is_statement = matches!(parent, "module" | "block" | "decorated_definition");
    if !is_statement {
        return Part::Neutral;
    } else if first_line.contains("pragma: no cover") || first_line.ends_with("TYPE_CHECKING:") {
        return Part::Excluded;
    }
    let inner = match node.kind() {
        "expression_statement" => node.named_child(0).unwrap_or(node),
        _ => node,
    };
    match inner.kind() {
        "string" | "ellipsis" => Part::Excluded,
        "assignment" if inner.child_by_field_name("right").is_none() => Part::Declaration,
        "assignment" if source.starts_with("__") => Part::Declaration,
        "pass_statement" | "decorator" | "type_alias_statement" => Part::Declaration,
        kind if kind.contains("import") || kind.ends_with("_definition") => Part::Declaration,
        _ => Part::Code,
    }
}

fn javascript(node: Syntax<'_>, parent: &str, _source: &str) -> Part {
    let has = |field| node.child_by_field_name(field).is_some();
    match node.kind() {
        "ambient_declaration" | "enum_declaration" | "import_statement" => Part::Excluded,
        "expression_statement" => match node.named_child(0).map(|inner| inner.kind()) {
            // A directive, or a namespace.
            Some("string" | "internal_module") => Part::Neutral,
            _ => Part::Code,
        },
        "variable_declarator"
        | "export_statement"
        | "field_definition"
        | "public_field_definition" => {
            if has("value") {
                Part::Code
            } else {
                Part::Neutral
            }
        }
        "empty_statement" | "statement_block" => Part::Neutral,
        kind if kind.ends_with("_statement") => Part::Code,
        // The last child of an arrow function is its body.
        _ if parent == "arrow_function" && node.next_named_sibling().is_none() => Part::Code,
        _ => Part::Neutral,
    }
}

fn rust(node: Syntax<'_>, parent: &str, _source: &str) -> Part {
    match node.kind() {
        "const_item" | "static_item" | "macro_definition" | "use_declaration" => Part::Excluded,
        kind if parent == "block" && !kind.ends_with("_item") => Part::Code,
        _ => Part::Neutral,
    }
}

/// Go, Java and C#.
fn braced(node: Syntax<'_>, parent: &str, source: &str) -> Part {
    let is_exempt = |child: Syntax<'_>| {
        let range = child.start_byte() - node.start_byte()..child.end_byte() - node.start_byte();
        source.get(range).is_some_and(|text| text.contains("ExcludeFromCodeCoverage"))
    };
    if node.kind().ends_with("_declaration") {
        let mut cursor = node.walk();
        let mut attributes =
            node.named_children(&mut cursor).take_while(|child| child.kind() == "attribute_list");
        if attributes.any(is_exempt) {
            return Part::Excluded;
        }
    }
    let is_in_body = matches!(parent, "block" | "statement_list" | "constructor_body");
    match node.kind() {
        "statement_list" | "block" => Part::Neutral,
        "arrow_expression_clause" | "global_statement" => Part::Code,
        _ if is_in_body || parent == "switch_block_statement_group" => Part::Code,
        kind if parent == "switch_section" && kind.ends_with("_statement") => Part::Code,
        _ => Part::Neutral,
    }
}
