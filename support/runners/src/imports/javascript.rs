//! JavaScript's and TypeScript's imports.
//!
//! jest and vitest have graphs of their own, which know the project's aliases. Those do not know
//! what the settings load before every test, nor what a test starts as a program, so that is worked
//! out here for them too.

use std::collections::BTreeSet;
use std::path::Path;

use testrig_commands::package::Package;
use testrig_files::{self as files, Language, read_text};

use super::{Graph, is_for_tests, quoted};
use crate::call::Call;
use crate::task::Scope;

/// With these, a test may start or read the project's own files.
const STARTERS: &[&str] =
    &["child_process", "execa", "tinyexec", "cross-spawn", "worker_threads", "readdir"];
const EXTENSIONS: &[&str] =
    &["js", "ts", "tsx", "jsx", "mjs", "cjs", "mts", "cts", "vue", "svelte"];

struct Project<'a> {
    paths: BTreeSet<&'a str>,
    graph: Graph<'a>,
    /// The files that no runner's graph can see through.
    starters: Vec<&'a str>,
}

/// For a runner without a graph: the files that the changes cannot reach.
pub(crate) fn unaffected(changed: &[String], project: &Path, call: &Call<'_>) -> Option<Scope> {
    let listed = files::list(project);
    let own = Project::read(&listed, changed, project, call)?;
    let affected = own.graph.affected(changed)?;
    let unaffected = own.paths.difference(&affected).map(|&path| path.to_owned()).collect();
    Some(Scope { unaffected, ..Scope::default() })
}

/// For a runner with a graph: the changes, and the tests that must run whatever it makes of them.
pub(crate) fn for_own_graph(changed: &[String], project: &Path, call: &Call<'_>) -> Option<Scope> {
    let listed = files::list(project);
    let own = Project::read(&listed, changed, project, call)?;
    let always =
        own.graph.reach(own.starters.iter().copied()).into_iter().map(str::to_owned).collect();
    Some(Scope { changed: Some(changed.to_vec()), always, ..Scope::default() })
}

fn is_script(path: &str) -> bool {
    Language::of(path) == Some(Language::JavaScript)
}

impl<'a> Project<'a> {
    /// `None` if a change may reach every test.
    fn read(
        listed: &'a [String],
        changed: &'a [String],
        project: &Path,
        call: &Call<'_>,
    ) -> Option<Self> {
        // A runner's graph has forgotten who imported a file that was deleted.
        if !changed.iter().all(|path| is_script(path) && project.join(path).is_file()) {
            return None;
        }
        let package = Package::read(project);
        let name = package.as_ref().and_then(Package::name).unwrap_or_default();
        let own = Self::scan(listed, name, |path| read_text(&project.join(path)).ok());

        let is_settings = |path: &str| {
            let name = files::file_name(path);
            name.contains(".config.")
                || name.starts_with('.')
                || name.starts_with("setupTests")
                || path.contains("__mocks__/")
        };
        let texts = listed.iter().filter(|path| is_settings(path) && !path.contains('/'));
        let mut settings: String =
            texts.filter_map(|path| read_text(&project.join(path)).ok()).collect();
        settings.extend(
            package.iter().flat_map(|package| ["jest", "mocha"].map(|key| package.section(key))),
        );
        settings.extend(call.arguments().map(|word| format!(" {word}")));
        // What the settings name, such as a set-up file, is loaded before every test.
        let is_loaded_first = |path: &&str| {
            let module = path.rsplit_once('.').map_or(*path, |(module, _)| module);
            let is_named = settings.match_indices(module).any(|(at, _)| {
                !settings[at + module.len()..]
                    .starts_with(|c: char| c.is_alphanumeric() || c == '/')
            });
            is_settings(path) || is_named
        };
        // Settings often import what is not there to be read, so only set-up files count as opaque.
        let opaque = own.graph.opaque.iter().copied().filter(|path| !is_settings(path));
        let reached = own.graph.reach(changed.iter().map(String::as_str).chain(opaque));
        (!reached.iter().any(is_loaded_first)).then_some(own)
    }

    fn scan(
        listed: &'a [String],
        package_name: &str,
        text_of: impl Fn(&str) -> Option<String>,
    ) -> Self {
        let all: BTreeSet<&str> = listed.iter().map(String::as_str).collect();
        let top_names: BTreeSet<&str> =
            all.iter().filter_map(|path| path.split_once('/')).map(|(top, _)| top).collect();
        let paths: BTreeSet<&str> = all.iter().copied().filter(|path| is_script(path)).collect();
        let mut graph = Graph::default();
        let mut starters = Vec::new();
        for &path in &paths {
            // One that cannot be read fails its importers.
            let text = text_of(path).unwrap_or_default();
            for relative in quoted(&text).filter(|word| word.starts_with('.')) {
                for imported in resolved(relative, path, &all) {
                    graph.add(path, imported);
                }
            }
            let mut is_opaque = false;
            let mut is_starter =
                is_for_tests(path) && STARTERS.iter().any(|word| text.contains(word));
            for specifier in specifiers(&text) {
                match specifier {
                    Specifier::Computed => is_starter = true,
                    // What a build makes of the sources, or the package's `main`.
                    Specifier::Literal(name) if name.starts_with('.') => {
                        is_starter |= resolved(name, path, &all).is_empty()
                    }
                    Specifier::Literal(name) => {
                        let is_alias = name.starts_with(['#', '~', '$'])
                            || name.starts_with("@/")
                            || name.split('/').next().is_some_and(|top| top_names.contains(top));
                        is_starter |=
                            !package_name.is_empty() && files::within(package_name, name).is_some();
                        is_opaque |= is_alias;
                    }
                }
            }
            if is_starter {
                starters.push(path);
            }
            if is_starter || is_opaque {
                graph.opaque.push(path);
            }
        }
        Self { paths, graph, starters }
    }
}

/// What an `import`, an `export … from` or a `require` names.
enum Specifier<'a> {
    Literal(&'a str),
    /// A name that is worked out as the code runs.
    Computed,
}

fn specifiers(text: &str) -> Vec<Specifier<'_>> {
    let mut found = Vec::new();
    for start in ["require(", "import(", "from ", "import "] {
        for (at, _) in text.match_indices(start) {
            let rest = text[at + start.len()..].trim_start();
            let literal =
                rest.strip_prefix(['"', '\'']).and_then(|rest| rest.split_once(['"', '\'']));
            let is_call = start.ends_with('(') && !text[..at].ends_with(char::is_alphanumeric);
            match literal {
                Some((_, after)) if after.trim_start().starts_with('+') => {
                    found.push(Specifier::Computed)
                }
                Some((name, _)) => found.push(Specifier::Literal(name)),
                None if is_call => found.push(Specifier::Computed),
                None => {}
            }
        }
    }
    found
}

/// The files that a relative specifier in `importer` may mean.
fn resolved<'a>(specifier: &str, importer: &str, all: &BTreeSet<&'a str>) -> Vec<&'a str> {
    let plain = specifier.split('?').next().unwrap_or_default();
    let path = files::slashed(&files::tidy(&Path::new(files::folder(importer)).join(plain)));
    // TypeScript imports `a.ts` as `a.js`.
    let module =
        path.rsplit_once('.').filter(|_| is_script(&path)).map_or(&*path, |(module, _)| module);
    let mut candidates = vec![path.clone(), format!("{path}.json"), format!("{module}.d.ts")];
    for extension in EXTENSIONS {
        candidates.push(format!("{module}.{extension}"));
        candidates.push(files::join(&path, &format!("index.{extension}")));
    }
    candidates.iter().filter_map(|candidate| all.get(candidate.as_str()).copied()).collect()
}

#[cfg(fuzzing)]
pub(crate) fn fuzz(text: &str) {
    Project::scan(&["a/b.js".to_owned()], "a", |_| Some(text.to_owned()));
    super::python::graph_of(&["a/b.py"].into(), |_| Some(text.to_owned()));
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_change_reaches_whatever_may_import_it() {
        let texts = BTreeMap::from([
            ("src/tax.ts", ""),
            ("src/index.js", "export * from './tax.js';"),
            ("src/ui.js", ""),
            ("test/cart.js", "const { total } = require('../src');"),
            ("test/ui.js", "import assert from 'node:assert';\nimport '../src/ui';"),
            ("test/built.js", "import shop from '../dist/shop.js';"),
            ("test/named.js", "await import(`../src/${name}`);"),
            ("test/alias.js", "import ui from '@/ui';"),
        ]);
        let listed: Vec<String> = texts.keys().map(|&path| path.to_owned()).collect();
        let project = Project::scan(&listed, "shop", |path| Some(texts[path].to_owned()));
        let changed = ["src/tax.ts".to_owned()];
        let affected = project.graph.affected(&changed).unwrap();
        assert_eq!(
            Vec::from_iter(project.paths.difference(&affected)),
            [&"src/ui.js", &"test/ui.js"]
        );
        assert_eq!(project.starters, ["test/built.js", "test/named.js"]);
    }
}
