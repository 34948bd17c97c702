//! Chooses Go packages: those that hold some tests, and those that a change can reach.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use testrig_files as files;
use testrig_model::Cancel;

use super::source::{Modules, test_files};
use crate::call::Call;
use crate::context::LaunchContext;
use crate::pattern::literal_regex;
use crate::plan::PlanError;
use crate::probe;
use crate::task::Scope;

/// Sets `-test.run` before the flags are read. A test that starts its own binary again gives it no
/// `-test.paniconexit0`, and that run is left alone.
const SELECTOR: &str = r#"
import testrigOS "os"

func init() {
	for _, word := range testrigOS.Args {
		if word == "-test.paniconexit0" {
			testrigOS.Args = append([]string{testrigOS.Args[0], "-test.run=" + PATTERN}, testrigOS.Args[1:]...)
			return
		}
	}
}
"#;

/// Narrows each package to the task's tests in it, and returns those packages.
///
/// `-run` holds for all packages alike, and must fit in one argument. So an overlay gives each
/// package one more file, which sets the package's own expression. Nothing is written to the project.
pub(super) fn select(
    call: &mut Call<'_>,
    context: &LaunchContext,
) -> Result<Vec<String>, PlanError> {
    let mut names: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for id in context.task.each_id() {
        let (package, name) = id.split_once("::").unwrap_or((id, ""));
        names.entry(package).or_default().push(name);
    }
    let modules = Modules::around(&[folder_of(call)]);
    let mut overlay = serde_json::Map::new();
    let mut packages = Vec::new();
    for (package, names) in names {
        // An id of no package here is reported as unknown after the run.
        let Some(folder) = modules.folder_of(package) else { continue };
        let texts = test_files(&folder);
        let mut clauses = texts
            .iter()
            .filter_map(|(_, text)| text.lines().find_map(|line| line.strip_prefix("package ")));
        let Some(name) = clauses.next().and_then(|clause| clause.split_whitespace().next()) else {
            continue;
        };
        // A JSON string is a Go string too.
        let pattern = serde_json::Value::from(expression(&names)).to_string();
        let text = format!(
            "package {}_test\n{}",
            name.trim_end_matches("_test"),
            SELECTOR.replace("PATTERN", &pattern)
        );
        let file = context.provide(&format!("select{}.go", packages.len()), &text)?;
        overlay.insert(
            folder.join("testrig_select_test.go").to_string_lossy().into_owned(),
            file.into(),
        );
        packages.push(package.to_owned());
    }
    if packages.is_empty() {
        return Ok(vec!["-run=^$".into(), "./...".into()]);
    }
    let file =
        context.provide("overlay.json", &serde_json::json!({ "Replace": overlay }).to_string())?;
    call.prepend([format!("-overlay={file}")]);
    Ok(packages)
}

/// The `-run` for some tests of one package. An empty name stands for all of them.
///
/// go compiles each alternative anew for each test, so siblings share one.
fn expression(names: &[&str]) -> String {
    if names.contains(&"") {
        return ".".to_owned();
    }
    let mut siblings: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for name in names {
        let mut levels: Vec<String> = name.split('/').map(literal_regex).collect();
        let last = levels.pop().unwrap_or_default();
        let parents = levels.iter().map(|level| format!("^{level}$/")).collect();
        siblings.entry(parents).or_default().push(last);
    }
    let alternatives =
        siblings.iter().map(|(parents, own)| format!("{parents}^({})$", own.join("|")));
    alternatives.collect::<Vec<_>>().join("|")
}

/// Where go works, after any `-C`.
pub(super) fn folder_of(call: &Call<'_>) -> PathBuf {
    let moved = call.name().skip_while(|word| *word != "-C").nth(1);
    files::tidy(&call.folder.join(moved.unwrap_or_default()))
}

/// The packages whose tests are built from a changed file, by `go list`. If that fails or cannot
/// tell, there is no scope, and every package runs.
pub(super) fn affected(
    changed: &[String],
    project: &Path,
    call: &Call<'_>,
    cancel: &Cancel,
) -> Option<Scope> {
    const FORMAT: &str = "{{.ImportPath}}\t{{.Dir}}\t{{join .Deps \",\"}}\t{{join .TestImports \",\"}},{{join .XTestImports \",\"}}";
    if call.arguments().any(|word| word.contains(['$', '`']))
        || !changed.iter().all(|path| path.ends_with(".go"))
    {
        return None;
    }
    let tags = format!("-tags={}", call.value(&["-tags"]).unwrap_or_default());
    let mut words = vec!["go", "list", "-e", "-test", "-deps", &tags, "-f", FORMAT];
    words.extend(
        call.arguments().filter(|word| {
            word.starts_with('.') || (word.ends_with("...") && !word.starts_with('-'))
        }),
    );
    let listed = probe::output(&words, &folder_of(call), &[], cancel).ok()?;

    let mut by_folder: HashMap<&Path, &str> = HashMap::new();
    let mut binaries = Vec::new();
    let mut starts_programs = BTreeSet::new();
    for line in listed.lines() {
        let [path, folder, dependencies, test_imports] = line.split('\t').collect::<Vec<_>>()[..]
        else {
            continue;
        };
        if let Some(package) = path.strip_suffix(".test") {
            binaries.push((package, dependencies));
        } else if !path.contains(' ') {
            by_folder.insert(Path::new(folder), path);
            // Such a test may build and run any package of the module.
            if test_imports.split(',').any(|import| import == "os/exec") {
                starts_programs.insert(path);
            }
        }
    }
    let mut changed_code = BTreeSet::new();
    let mut chosen = BTreeSet::new();
    for path in changed {
        // A file in no package that the tests use, as under `testdata`, may be read by any of them.
        let package = *by_folder.get(project.join(path).parent()?)?;
        if path.ends_with("_test.go") {
            chosen.insert(package);
        } else {
            changed_code.insert(package);
        }
    }
    let is_reached = |(package, dependencies): &&(&str, &str)| {
        // A package that is built anew for a test is listed as `path [other.test]`.
        let mut paths =
            dependencies.split(',').filter_map(|dependency| dependency.split(' ').next());
        chosen.contains(package)
            || changed_code.contains(package)
            || (starts_programs.contains(package) && !changed_code.is_empty())
            || paths.any(|path| changed_code.contains(path))
    };
    let packages: Vec<String> =
        binaries.iter().filter(is_reached).map(|(package, _)| (*package).to_owned()).collect();
    Some(Scope {
        packages_left_out: binaries.len() - packages.len(),
        packages: Some(packages),
        ..Scope::default()
    })
}
