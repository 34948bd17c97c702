//! Outlines Go. Tests are known by their names. `TestMain`, `init` and a build constraint apply to
//! every test of the file.

use tree_sitter::Node as Syntax;

use super::{Builder, children};
use crate::conventions::words;

pub(super) fn read(builder: &mut Builder<'_>, file: Syntax<'_>) {
    for declaration in file.named_children(&mut file.walk()) {
        let name = builder.field(declaration, "name");
        let is_test = ["Test", "Example", "Fuzz"].iter().any(|prefix| name.starts_with(prefix));
        match declaration.kind() {
            "comment" if builder.text(declaration).starts_with("//go:build") => {
                builder.ambient(declaration)
            }
            "comment" | "package_clause" => {}
            "function_declaration" if matches!(name, "TestMain" | "init") => {
                builder.ambient(declaration)
            }
            "function_declaration" | "method_declaration" if is_test => {
                let body = declaration.child_by_field_name("body");
                builder.test(declaration, declaration.child_by_field_name("name"), body);
            }
            "function_declaration" => builder.definition(declaration, vec![name.to_owned()]),
            // Many types have a `String`, so a method counts for whoever names its type.
            "method_declaration" => {
                let receiver = builder.field(declaration, "receiver").split('[').next();
                builder.method(
                    declaration,
                    words(receiver.unwrap_or_default()).last().unwrap_or(name),
                );
            }
            _ => specifications(builder, declaration),
        }
    }
}

/// The entries of an `import`, `var`, `const` or `type`, with or without brackets around them.
fn specifications(builder: &mut Builder<'_>, declaration: Syntax<'_>) {
    let mut entries = Vec::new();
    for child in children(declaration) {
        if child.kind().ends_with("_list") {
            entries.extend(children(child));
        } else {
            entries.push(child);
        }
    }
    for entry in entries {
        let names = entry
            .children_by_field_name("name", &mut entry.walk())
            .map(|name| builder.text(name).to_owned())
            .collect::<Vec<_>>();
        if entry.kind() == "import_spec" {
            let path = builder.field(entry, "path").trim_matches('"');
            builder.import(
                entry,
                names.first().map_or(testrig_files::file_name(path), String::as_str),
                path,
            );
        } else if names == ["_"] {
            builder.definition(entry, Vec::new());
        } else if names.is_empty() {
            builder.ambient(entry);
        } else {
            builder.definition(entry, names);
        }
    }
}
