//! Reads a project's own MSBuild files for all that they can make a build depend on.
//!
//! MSBuild's description names the files that a build did read. This adds those that would count if
//! they appeared or changed: imports, globs, and paths that a condition tests. It is no evaluation:
//! it takes every condition for true and a property for any of its values, so it errs towards more.
//! Where it cannot follow, it gives up, and the project is then built every time.

use std::collections::{BTreeSet, HashMap};
use std::path::{Component, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::environment::is_volatile;
use super::stamps::{Glob, Stamps};
use crate::description::Description;
use crate::documents::Element;
use crate::sdk::nearest;
use crate::solution::{folder_of, resolve};

/// MSBuild imports the nearest of each: the first two before the project, the last after it.
const IMPORTED: [&str; 3] =
    ["Directory.Build.props", "Directory.Packages.props", "Directory.Build.targets"];
const READ_BY_RESTORE: [&str; 4] = ["global.json", "nuget.config", "NuGet.config", "NuGet.Config"];
const READ_BY_BUILD: [&str; 3] = [".editorconfig", ".globalconfig", "version.json"];
/// Property functions whose answer may differ next time.
const VOLATILE_FUNCTIONS: &[&str] = &[
    "System.IO.File]",
    "System.IO.Directory]",
    "System.DateTime",
    "System.Guid]",
    "Registry",
    "FileExists",
    "DirectoryExists",
];
/// Items that name no file.
const NOT_FILES: &[&str] = &[
    "PackageReference",
    "PackageVersion",
    "GlobalPackageReference",
    "FrameworkReference",
    "Using",
    "InternalsVisibleTo",
    "AssemblyAttribute",
    "AssemblyMetadata",
];
/// A path that starts with a property of such a name lies in an SDK or a package.
const INSTALLED: &[&str] = &[
    "msbuildextensionspath",
    "msbuildtoolspath",
    "msbuildbinpath",
    "msbuildsdkspath",
    "nugetpackageroot",
    "pkg",
];
const MAX_VALUES: usize = 64;
const MAX_DEPTH: usize = 16;

/// What a project's own files say about how it may be built again.
#[derive(Debug, Default, Serialize, Deserialize)]
pub(super) struct Findings {
    /// Why the project must always be built.
    pub(super) doubt: Option<String>,
    /// A change to one of these calls for a restore.
    pub(super) restore_inputs: BTreeSet<PathBuf>,
    /// It imports files that could not be found out, so it must always be restored too.
    pub(super) hides_imports: bool,
    /// The names of the properties that it reads, in lower case.
    pub(super) properties_read: BTreeSet<String>,
    /// It may build differently by itself and in a solution.
    pub(super) depends_on_root: bool,
    /// It loads a task from an assembly that is in no SDK or package.
    pub(super) loads_own_task: bool,
}

pub(super) struct Scanner<'a> {
    project: &'a Description,
    stamps: &'a mut Stamps,
    findings: &'a mut Findings,
    /// Every value that a property is given, under any condition, with the file that gives it.
    properties: HashMap<String, Vec<(String, PathBuf)>>,
    documents: Vec<(PathBuf, Element)>,
    imported: BTreeSet<PathBuf>,
}

impl<'a> Scanner<'a> {
    /// Adds what it finds to `stamps` and `findings`.
    pub(super) fn scan(
        project: &'a Description,
        stamps: &'a mut Stamps,
        findings: &'a mut Findings,
    ) {
        let folder = project.folder();
        stamps.generated.extend(project.generated_folders());
        for above in folder.ancestors() {
            let for_restore = IMPORTED.iter().chain(&READ_BY_RESTORE);
            findings.restore_inputs.extend(for_restore.map(|name| above.join(name)));
            for name in READ_BY_BUILD {
                stamps.add(above.join(name));
            }
        }
        findings.restore_inputs.insert(folder.join("packages.lock.json"));
        let mut scanner = Self {
            project,
            stamps,
            findings,
            properties: HashMap::new(),
            documents: Vec::new(),
            imported: BTreeSet::new(),
        };
        let excluded = project.excluded_names().collect();
        scanner.add_glob(Glob { folder: folder.into(), ending: String::new(), excluded });
        if !project.get("PreBuildEvent").is_empty() || !project.get("PostBuildEvent").is_empty() {
            scanner.give_up(project.project(), "has a build event, which may read anything");
        }

        let [props, packages, targets] = IMPORTED.map(|name| nearest(folder, name));
        let user = PathBuf::from(format!("{}.user", project.project().display()));
        let in_order = [props, packages, Some(project.project().into()), Some(user), targets];
        for file in in_order.into_iter().flatten() {
            scanner.import(file, 0);
        }
        // Items are evaluated after all properties, so they are followed after all imports.
        for (file, root) in std::mem::take(&mut scanner.documents) {
            for element in root.all() {
                scanner.inspect(element, &file);
            }
            let groups = root.all().filter(|element| element.is("ItemGroup"));
            for item in groups.flat_map(|group| &group.children) {
                if !NOT_FILES.iter().any(|name| item.is(name)) {
                    scanner.follow_item(item, &file);
                }
            }
        }
    }

    fn give_up(&mut self, file: &Path, why: &str) {
        let name = file.file_name().unwrap_or_default().display();
        self.findings.doubt.get_or_insert_with(|| format!("{name} {why}"));
    }

    fn lose_import(&mut self, file: &Path) {
        self.findings.hides_imports = true;
        self.findings.depends_on_root = true;
        self.give_up(file, "has an import that testrig cannot follow");
    }

    fn add_glob(&mut self, glob: Glob) {
        if !self.stamps.globs.contains(&glob) {
            self.stamps.globs.push(glob);
        }
    }

    /// Reads a file's properties, and those of all that it imports.
    fn import(&mut self, file: PathBuf, depth: usize) {
        // Also if it is missing, since it would count once it is there.
        self.findings.restore_inputs.insert(file.clone());
        if !file.is_file() || !self.imported.insert(file.clone()) {
            return;
        }
        let root = match Element::read(&file) {
            Ok(root) if depth < MAX_DEPTH => root,
            _ => return self.lose_import(&file),
        };
        for element in root.all() {
            if element.is("PropertyGroup") {
                for property in &element.children {
                    self.define(property, &file);
                }
            }
            let is_own_import = element.is("Import") && element.attribute("Sdk").is_none();
            if is_own_import && let Some(written) = element.attribute("Project") {
                match self.paths(written, &file, folder_of(&file)) {
                    Some(paths) if !paths.iter().any(|path| has_wildcard(path)) => {
                        for path in paths {
                            self.import(path, depth + 1);
                        }
                    }
                    _ => self.lose_import(&file),
                }
            }
        }
        self.documents.push((file, root));
    }

    fn define(&mut self, property: &Element, file: &Path) {
        let value = property.text.trim();
        // A solution overrides these two, and a project by itself keeps its own.
        if (property.is("Configuration") && value != "Debug")
            || (property.is("Platform") && value != "AnyCPU")
        {
            self.findings.depends_on_root = true;
        }
        let values = self.properties.entry(property.name.to_lowercase()).or_default();
        values.push((value.into(), file.into()));
    }

    /// Looks at one element of any kind for code that the build runs, and for what it reads.
    fn inspect(&mut self, element: &Element, file: &Path) {
        if element.is("Target") || element.is("UsingTask") {
            self.give_up(file, "has a target of its own, which may read anything");
        } else if names_unknown_sdk(element) {
            self.give_up(file, "uses an SDK that testrig does not know");
        }
        if let Some(assembly) = element.attribute("AssemblyFile") {
            // An assembly in an SDK or a package has no paths here.
            let paths = self.paths(assembly, file, folder_of(file));
            self.findings.loads_own_task |= paths.is_none_or(|paths| !paths.is_empty());
        }
        for text in element.attributes.iter().map(|(_, value)| value).chain([&element.text]) {
            self.note_properties(text, file);
            self.follow_existence_tests(text, file);
        }
        // A property or metadata may name a file, such as a key or a rule set. Most name none, so
        // a text that cannot be expanded is no reason to give up.
        for path in self.paths(&element.text, file, self.project.folder()).unwrap_or_default() {
            if path.is_file() {
                self.stamps.add(path);
            }
        }
    }

    /// Notes each `$(Name)` in the text. An environment variable is a property too.
    fn note_properties(&mut self, text: &str, file: &Path) {
        let mut may_differ = VOLATILE_FUNCTIONS.iter().any(|function| text.contains(function));
        for rest in text.split("$(").skip(1) {
            let name = rest.split([')', '.']).next().unwrap_or_default();
            may_differ |= is_volatile(&name.to_uppercase());
            let name = name.trim().to_lowercase();
            self.findings.depends_on_root |= name.contains("solution");
            self.findings.properties_read.insert(name);
        }
        if may_differ {
            self.give_up(file, "reads the clock, the disk or the terminal's variables");
        }
    }

    /// Follows the path in each `Exists('…')`, whose first letter may be in either case.
    fn follow_existence_tests(&mut self, text: &str, file: &Path) {
        for rest in text.split("xists(").skip(1) {
            let tested = rest.trim_start().trim_start_matches('\'');
            let tested = tested.split("')").next().unwrap_or(tested);
            // It starts from the project in some places, and from the file in others.
            for folder in [self.project.folder(), folder_of(file)] {
                for path in self.paths_or_give_up(tested, file, folder) {
                    self.stamps.add(path);
                }
            }
        }
    }

    /// Follows the files that an item includes, or the assembly that a reference points to.
    fn follow_item(&mut self, item: &Element, file: &Path) {
        let hint = item.children.iter().find(|child| child.is("HintPath"));
        let hint = hint.map(|child| child.text.as_str()).or(item.attribute("HintPath"));
        for written in item.attribute("Include").into_iter().chain(hint) {
            for path in self.paths_or_give_up(written, file, self.project.folder()) {
                if !has_wildcard(&path) {
                    self.stamps.add(path);
                    continue;
                }
                let is_fixed = |part: &Component<'_>| !has_wildcard(part.as_ref());
                let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
                self.add_glob(Glob {
                    folder: path.components().take_while(is_fixed).collect(),
                    ending: name.rsplit(['*', '?']).next().unwrap_or_default().into(),
                    excluded: Vec::new(),
                });
            }
        }
    }

    fn paths_or_give_up(&mut self, written: &str, file: &Path, folder: &Path) -> Vec<PathBuf> {
        self.paths(written, file, folder).unwrap_or_else(|| {
            self.give_up(file, &format!("has a path that testrig cannot follow: {written}"));
            Vec::new()
        })
    }

    /// The paths that `written` may stand for, if that can be told.
    fn paths(&self, written: &str, file: &Path, folder: &Path) -> Option<Vec<PathBuf>> {
        let values = self.expand(written, file, 0)?;
        // Items that come from other items were followed where those were named.
        let parts =
            values.iter().flat_map(|value| entries(value)).filter(|part| !part.contains("@("));
        Some(parts.map(|part| resolve(folder, part)).collect())
    }

    /// Every text that `text` may become. An unknown property within a path becomes `*`.
    fn expand(&self, text: &str, file: &Path, depth: usize) -> Option<Vec<String>> {
        let Some((before, rest)) = text.split_once("$(") else { return Some(vec![text.into()]) };
        let end = closing_bracket(rest)?;
        let property = &rest[..end];
        // At the start of a path it could lead anywhere, which no glob can cover.
        let is_at_start = before.trim().is_empty() || before.trim_end().ends_with(';');
        let values = match self.values(property, file, depth) {
            None if !is_at_start && !property.contains('(') => vec!["*".into()],
            values => values?,
        };
        let tails = self.expand(&rest[end + 1..], file, depth + 1)?;
        if values.len() * tails.len() > MAX_VALUES {
            return None;
        }
        let mut texts = Vec::new();
        for value in &values {
            texts.extend(tails.iter().map(|tail| format!("{before}{value}{tail}")));
        }
        Some(texts)
    }

    /// Every value that a property, or a call of a property function, may have in `file`.
    fn values(&self, property: &str, file: &Path, depth: usize) -> Option<Vec<String>> {
        let project = self.project;
        let name = property.trim().to_lowercase();
        let text = |path: &Path| path.to_string_lossy().into_owned();
        Some(match name.as_str() {
            _ if depth > MAX_DEPTH => return None,
            "msbuildthisfiledirectory" => vec![text(folder_of(file)) + "/"],
            "msbuildthisfile" => vec![text(file.file_name()?.as_ref())],
            "msbuildprojectdirectory" => vec![text(project.folder())],
            "projectdir" => vec![text(project.folder()) + "/"],
            "msbuildprojectname" => vec![text(project.project().file_stem()?.as_ref())],
            _ if name.starts_with("[msbuild]::getpathoffileabove(") => {
                let argument = property.split(['(', ',', ')']).nth(1)?;
                let wanted = match argument.trim().trim_matches(['\'', '`', '"']) {
                    "$" if name.contains("$(msbuildthisfile)") => file.file_name()?.to_str()?,
                    "$" => return None,
                    wanted => wanted,
                };
                folder_of(file).ancestors().map(|above| text(&above.join(wanted))).collect()
            }
            _ if name.starts_with("[msbuild]::getdirectorynameoffileabove(") => {
                folder_of(file).ancestors().map(text).collect()
            }
            _ if INSTALLED.iter().any(|start| name.starts_with(start)) => Vec::new(),
            _ if !project.get(property).is_empty() => vec![project.get(property).into()],
            _ => {
                let mut values = Vec::from_iter(std::env::var(property));
                for (value, file) in self.properties.get(&name)? {
                    values.extend(self.expand(value, file, depth + 1)?);
                }
                values
            }
        })
    }
}

fn entries(list: &str) -> impl Iterator<Item = &str> {
    list.split(';').map(str::trim).filter(|entry| !entry.is_empty())
}

fn has_wildcard(path: &Path) -> bool {
    path.to_string_lossy().contains(['*', '?'])
}

fn names_unknown_sdk(element: &Element) -> bool {
    let sdks = match element.attribute("Sdk") {
        None if element.is("Sdk") => element.attribute("Name"),
        sdks => sdks,
    };
    let is_known =
        |sdk: &str| sdk.starts_with("Microsoft.NET.Sdk") || sdk.starts_with("MSTest.Sdk");
    !entries(sdks.unwrap_or_default()).all(is_known)
}

/// Where the bracket closes that was opened just before `text`.
fn closing_bracket(text: &str) -> Option<usize> {
    let mut depth = 0_usize;
    for (at, c) in text.char_indices() {
        match c {
            '(' => depth += 1,
            ')' if depth == 0 => return Some(at),
            ')' => depth -= 1,
            _ => {}
        }
    }
    None
}
