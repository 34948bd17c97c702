//! Python's imports.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use testrig_files::{self as files, read_text};

use super::{Graph, is_for_tests, quoted};
use crate::task::Scope;

/// With these, any file may load a module whose name it works out.
const LOADERS: &[&str] =
    &["import_module", "__import__", "pkgutil", "entry_points", "spec_from_file", "runpy"];
/// With these, a test may start the project's own programs.
const STARTERS: &[&str] =
    &["subprocess", "os.system", "pytester", "pexpect", "sys.executable", "script_runner"];

/// The files that the changes cannot reach; `None` if that may be none. `settings` is the text of
/// the runner's settings and arguments.
pub(crate) fn affected(changed: &[String], project: &Path, settings: &str) -> Option<Scope> {
    let mut paths = files::list(project);
    // Django loads most of a project by the names in its settings.
    let has_hidden_loader = settings.contains("pytest11")
        || paths.iter().any(|path| files::file_name(path) == "manage.py");
    if has_hidden_loader || !changed.iter().all(|path| path.ends_with(".py")) {
        return None;
    }
    paths.retain(|path| path.ends_with(".py"));
    // A file that was deleted is still what its importers name.
    let paths: BTreeSet<&str> = paths.iter().chain(changed).map(String::as_str).collect();
    let graph = graph_of(&paths, |path| read_text(&project.join(path)).ok());
    let affected = graph.affected(changed)?;

    let plugins: Vec<&str> = settings
        .split("-p")
        .skip(1)
        .filter_map(|rest| rest.split([' ', '"', '\'', ',', '\n']).find(|word| !word.is_empty()))
        .collect();
    let is_plugin = |path: &&str| {
        plugins.iter().any(|name| files::ends_in(module_path(path), &name.replace('.', "/")))
    };
    if affected.iter().any(is_plugin) {
        return None;
    }
    Some(Scope {
        unaffected: paths.difference(&affected).map(|&path| path.to_owned()).collect(),
        ..Scope::default()
    })
}

/// `a/b` for `a/b.py` and for `a/b/__init__.py`.
fn module_path(path: &str) -> &str {
    path.strip_suffix("/__init__.py").or(path.strip_suffix(".py")).unwrap_or(path)
}

pub(super) fn graph_of<'a>(
    paths: &BTreeSet<&'a str>,
    text_of: impl Fn(&str) -> Option<String>,
) -> Graph<'a> {
    // Any folder may be on the search path, so a module is known by every end of its path.
    let mut by_name: HashMap<&str, Vec<&str>> = HashMap::new();
    for &path in paths {
        let module = module_path(path);
        let ends = module.match_indices('/').map(|(at, _)| &module[at + 1..]);
        for name in ends.chain([module]) {
            by_name.entry(name).or_default().push(path);
        }
    }
    let mut graph = Graph::default();
    for &path in paths {
        // A file that has gone imports nothing, and one that cannot be read fails its importers.
        let text = text_of(path).unwrap_or_default();
        for name in imported_names(path, &text) {
            // Importing `a.b.c` runs `a` and `a.b` first.
            for imported in files::ancestors(&name).filter_map(|name| by_name.get(name)).flatten() {
                graph.add(path, imported);
            }
        }
        for folder in files::ancestors(files::folder(path)) {
            let implied = ["__init__.py", "conftest.py"].map(|name| files::join(folder, name));
            let implied = if is_for_tests(path) { &implied[..] } else { &implied[..1] };
            for other in implied.iter().filter_map(|other| paths.get(other.as_str())) {
                graph.add(path, other);
            }
        }
        let has_any = |words: &[&str]| words.iter().any(|word| text.contains(word));
        if has_any(LOADERS) || (is_for_tests(path) && has_any(STARTERS)) {
            graph.opaque.push(path);
        }
    }
    graph
}

/// The modules that a text may import, with slashes between their parts.
fn imported_names(path: &str, text: &str) -> BTreeSet<String> {
    let is_dotted = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '.');
    // As in `mock.patch("shop.cart.total")` and `pytest_plugins = ["helpers"]`.
    let has_plugins = text.contains("pytest_plugins") || text.contains("importorskip");
    let in_strings =
        quoted(text).filter(is_dotted).filter(|word| has_plugins || word.contains('.'));
    let mut names: BTreeSet<String> = in_strings.map(|word| word.replace('.', "/")).collect();

    let text = text.replace("\\\n", " ");
    for (at, _) in text.match_indices("import") {
        let before = text[..at].rsplit(['\n', ';']).next().unwrap_or_default();
        let rest = text[at + "import".len()..].trim_start_matches([' ', '\t']);
        let list = match rest.strip_prefix('(') {
            Some(inner) => bracketed_list(inner),
            None => rest.split(['\n', ';', '#']).next().unwrap_or_default().to_owned(),
        };
        let package = match before.split_whitespace().rev().take(2).collect::<Vec<_>>()[..] {
            [module, "from"] => resolved(module, path),
            _ => String::new(),
        };
        let members = list
            .split([',', ')'])
            .filter_map(|item| item.split_whitespace().next())
            .filter(is_dotted);
        names.extend(members.map(|member| files::join(&package, &member.replace('.', "/"))));
        names.insert(package);
    }
    names
}

/// The lines up to the one that closes a bracket, as one. A comment may hold a bracket too.
fn bracketed_list(text: &str) -> String {
    let mut lines = Vec::new();
    for line in text.lines() {
        let code = line.split('#').next().unwrap_or_default();
        lines.push(code);
        if code.contains(')') {
            break;
        }
    }
    lines.join(" ")
}

/// A module's slashed name. A relative one starts at the folder of `path`.
fn resolved(module: &str, path: &str) -> String {
    let rest = module.trim_start_matches('.');
    let start = match module.len() - rest.len() {
        0 => "",
        dots => files::ancestors(path).nth(dots).unwrap_or_default(),
    };
    files::join(start, &rest.replace('.', "/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_reaches_whatever_may_import_it() {
        let texts = HashMap::from([
            ("src/shop/__init__.py", ""),
            ("src/shop/tax.py", ""),
            ("src/shop/cart.py", "from . import (  # (why)\n    tax,\n)"),
            ("src/shop/ui.py", ""),
            ("tests/test_cart.py", "def test():\n    from shop.cart import total"),
            ("tests/test_mock.py", "patch('shop.tax.RATE')"),
            ("tests/test_ui.py", "import os, shop.ui as ui"),
            ("tests/test_cli.py", "import subprocess"),
            ("tests/db/conftest.py", "import shop.tax"),
            ("tests/db/test_rows.py", ""),
            ("tool.py", ""),
        ]);
        let graph = graph_of(&texts.keys().copied().collect(), |path| Some(texts[path].to_owned()));
        let changed = ["src/shop/tax.py".to_owned()];
        let tests =
            graph.affected(&changed).unwrap().into_iter().filter(|path| path.contains("test_"));
        assert_eq!(
            Vec::from_iter(tests),
            [
                "tests/db/test_rows.py",
                "tests/test_cart.py",
                "tests/test_cli.py",
                "tests/test_mock.py"
            ]
        );
        assert_eq!(graph.affected(&["tool.py".to_owned()]), None);
    }
}
