//! Hands what the Par engine's parser reads to the guard. Neither crate knows of the other.

use par_test::{Item, PackageOutline, Role};
use tdd_loop::guard::{Definition, FileTree, Package, Parser, Purpose};

pub(crate) struct ParParser;

impl Parser for ParParser {
    fn extension(&self) -> &str {
        "par"
    }

    fn package(&self, tree: &dyn FileTree, file: &str) -> Package {
        let read = PackageOutline::around(tree, file);
        let items = read.outline.iter().flat_map(|outline| outline.items());
        let mut package = Package::default();
        package.definitions = items.map(|item| definition_of(item, read.file_of(item))).collect();
        package.parsed = read.parsed;
        package.inputs = read.inputs;
        package
    }
}

fn definition_of(item: &Item, file: String) -> Definition {
    let mut definition = Definition::default();
    definition.name = item.id.rsplit("::").next().unwrap_or_default().to_owned();
    definition.file = file;
    let first = item.place.line();
    definition.lines = (first, first + item.place.text().matches('\n').count() as u32);
    definition.purpose = match item.role {
        Role::Test => Purpose::Test,
        Role::Helper | Role::Data => Purpose::Support,
        _ => Purpose::Code,
    };
    definition.assertions =
        item.assertions.iter().map(|assertion| assertion.condition.clone()).collect();
    definition.tokens.clone_from(&item.other_tokens);
    definition.uses.clone_from(&item.uses);
    definition
}
