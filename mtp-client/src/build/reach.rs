//! All that a project's files can make a build read. It errs towards more, and gives up on what it
//! cannot follow.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::Description;
use super::environment::is_volatile;
use super::stamps::Stamps;
use crate::documents::Element;
use crate::solution::{folder_of, resolve};

/// MSBuild imports the nearest of each.
const IMPORTED: &[&str] =
    &["Directory.Build.props", "Directory.Packages.props", "Directory.Build.targets"];
const READ_ABOVE: &[&str] = &[
    ".editorconfig",
    ".globalconfig",
    "global.json",
    "nuget.config",
    "NuGet.config",
    "NuGet.Config",
    "version.json",
];
/// Property functions whose answer may differ next time.
const UNSTEADY: &[&str] = &[
    "System.IO.File]",
    "System.IO.Directory]",
    "System.DateTime",
    "System.Guid]",
    "Registry",
    "FileExists",
    "DirectoryExists",
];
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
/// Paths that start with one of these lie in an SDK or a package.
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

pub(super) struct Reach<'a> {
    project: &'a Description,
    pub(super) stamps: Stamps,
    /// Why the project must always be built.
    pub(super) doubt: Option<String>,
    /// Every value that a property is given, under any condition, with the file that does.
    properties: HashMap<String, Vec<(String, PathBuf)>>,
    documents: Vec<(PathBuf, Element)>,
    seen: BTreeSet<PathBuf>,
}

impl<'a> Reach<'a> {
    pub(super) fn of(project: &'a Description) -> Self {
        let (stamps, doubt, properties, documents, seen) = Default::default();
        let mut reach = Self { project, stamps, doubt, properties, documents, seen };
        reach.stamps.trees.push(project.folder().into());
        reach.stamps.pruned.extend(project.generated_folders());
        let above = |name: &'static str| project.folder().ancestors().map(move |it| it.join(name));
        reach.stamps.add(IMPORTED.iter().chain(READ_ABOVE).flat_map(|name| above(name)));
        let nearest = |name| above(name).find(|it| it.is_file());
        let user = PathBuf::from(format!("{}.user", project.project().display()));
        let in_order = [
            nearest(IMPORTED[0]),
            nearest(IMPORTED[1]),
            Some(project.project().into()),
            Some(user),
            nearest(IMPORTED[2]),
        ];
        in_order.into_iter().flatten().for_each(|file| reach.import(file, 0));
        for (file, root) in std::mem::take(&mut reach.documents) {
            root.all().for_each(|element| reach.inspect(element, &file));
            let items = root.all().filter(|it| it.is("ItemGroup")).flat_map(|it| &it.children);
            items
                .filter(|item| !NOT_FILES.iter().any(|it| item.is(it)))
                .for_each(|item| reach.item(item, &file));
        }
        reach
    }

    fn give_up(&mut self, file: &Path, why: &str) {
        self.doubt.get_or_insert_with(|| {
            format!("{} {why}", file.file_name().unwrap_or_default().display())
        });
    }

    fn import(&mut self, file: PathBuf, depth: usize) {
        self.stamps.add([&file]);
        if !file.is_file() || !self.seen.insert(file.clone()) {
            return;
        }
        let Some(root) = Element::read(&file).ok().filter(|_| depth < MAX_DEPTH) else {
            return self.give_up(&file, "cannot be followed");
        };
        for element in root.all() {
            for property in element.children.iter().filter(|_| element.is("PropertyGroup")) {
                let values = self.properties.entry(property.name.to_lowercase()).or_default();
                values.push((property.text.trim().into(), file.clone()));
            }
            let is_own = element.is("Import") && element.attribute("Sdk").is_none();
            let Some(written) = element.attribute("Project").filter(|_| is_own) else { continue };
            for path in self.paths(written, &file, folder_of(&file)) {
                match path.to_string_lossy().contains(['*', '?']) {
                    true => self.give_up(&file, "has an import with a wildcard"),
                    false => self.import(path, depth + 1),
                }
            }
        }
        self.documents.push((file, root));
    }

    fn inspect(&mut self, element: &Element, file: &Path) {
        let sdks =
            element.attribute("Sdk").or(element.attribute("Name").filter(|_| element.is("Sdk")));
        if element.is("Target") || element.is("UsingTask") {
            self.give_up(file, "has a target of its own, which may read anything");
        } else if sdks.is_some_and(|it| {
            !it.split(';').all(|sdk| {
                sdk.trim().starts_with("Microsoft.NET.Sdk") || sdk.starts_with("MSTest.Sdk")
            })
        }) {
            self.give_up(file, "uses an SDK that testrig does not know");
        }
        for text in element.attributes.iter().map(|(_, value)| value).chain([&element.text]) {
            let mut names = text.split("$(").skip(1).filter_map(|it| it.split([')', '.']).next());
            if UNSTEADY.iter().any(|it| text.contains(it))
                || names.any(|it| is_volatile(&it.to_uppercase()))
            {
                self.give_up(file, "reads the clock, the disk or the terminal's variables");
            }
            for tested in text
                .split("xists(")
                .skip(1)
                .filter_map(|it| it.trim_start().strip_prefix('\'')?.split("')").next())
            {
                let paths =
                    [self.project.folder(), folder_of(file)].map(|it| self.paths(tested, file, it));
                self.stamps.add(paths.concat());
            }
        }
        // A property or metadata may name a file, such as a key or a rule set.
        let values = self.expand(element.text.trim(), file, 0).unwrap_or_default();
        let paths =
            values.iter().flat_map(|it| it.split(';')).filter(|it| it.contains(['/', '\\']));
        self.stamps
            .add(paths.map(|it| resolve(self.project.folder(), it)).filter(|it| it.is_file()));
    }

    fn item(&mut self, item: &Element, file: &Path) {
        let hint = item.children.iter().find(|it| it.is("HintPath")).map(|it| it.text.as_str());
        for written in
            item.attribute("Include").into_iter().chain(item.attribute("HintPath")).chain(hint)
        {
            for path in self.paths(written, file, self.project.folder()) {
                let is_fixed = |part: &std::path::Component<'_>| {
                    !part.as_os_str().to_string_lossy().contains(['*', '?'])
                };
                let fixed: PathBuf = path.components().take_while(is_fixed).collect();
                match fixed == path {
                    true => self.stamps.add([path]),
                    false => self
                        .stamps
                        .trees
                        .extend((!self.stamps.trees.contains(&fixed)).then_some(fixed)),
                }
            }
        }
    }

    /// The paths that `written` may stand for.
    fn paths(&mut self, written: &str, file: &Path, folder: &Path) -> Vec<PathBuf> {
        let Some(values) = self.expand(written, file, 0) else {
            self.give_up(file, &format!("has a path that testrig cannot follow: {written}"));
            return Vec::new();
        };
        // Items that come from other items were followed where those were named.
        let parts = values
            .iter()
            .flat_map(|it| it.split(';'))
            .filter(|it| !it.trim().is_empty() && !it.contains("@("));
        parts.map(|it| resolve(folder, it)).collect()
    }

    /// Every text that `text` may become. An unknown property within a path becomes `*`.
    fn expand(&self, text: &str, file: &Path, depth: usize) -> Option<Vec<String>> {
        let Some((before, rest)) = text.split_once("$(") else { return Some(vec![text.into()]) };
        let mut open = 1_usize;
        let end = rest.find(|c| {
            open = if c == '(' { open + 1 } else { open - usize::from(c == ')') };
            open == 0
        })?;
        let is_at_start = before.trim().is_empty() || before.trim_end().ends_with(';');
        let values = match self.values(&rest[..end], file, depth) {
            None if !is_at_start && !rest[..end].contains('(') => vec!["*".into()],
            values => values?,
        };
        let tails = self
            .expand(&rest[end + 1..], file, depth + 1)
            .filter(|it| it.len() * values.len() <= MAX_VALUES)?;
        Some(
            values
                .iter()
                .flat_map(|value| tails.iter().map(move |tail| format!("{before}{value}{tail}")))
                .collect(),
        )
    }

    fn values(&self, property: &str, file: &Path, depth: usize) -> Option<Vec<String>> {
        let (name, project) = (property.trim().to_lowercase(), self.project);
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let above = || folder_of(file).ancestors();
        let arguments: Vec<&str> = property
            .split(['(', ',', ')'])
            .skip(1)
            .map(|it| it.trim().trim_matches(['\'', '`', '"']))
            .collect();
        Some(match name.as_str() {
            _ if depth > MAX_DEPTH => return None,
            "msbuildthisfiledirectory" => vec![text(folder_of(file)) + "/"],
            "msbuildthisfile" => vec![text(file.file_name()?.as_ref())],
            "msbuildprojectdirectory" => vec![text(project.folder())],
            "projectdir" => vec![text(project.folder()) + "/"],
            "msbuildprojectname" => vec![text(project.project().file_stem()?.as_ref())],
            _ if name.starts_with("[msbuild]::getpathoffileabove(") => {
                let wanted = match *arguments.first()? {
                    "$" if name.contains("$(msbuildthisfile)") => file.file_name()?.to_str()?,
                    "$" => return None,
                    wanted => wanted,
                };
                above().map(|it| text(&it.join(wanted))).collect()
            }
            _ if name.starts_with("[msbuild]::getdirectorynameoffileabove(") => {
                above().map(text).collect()
            }
            _ if INSTALLED.iter().any(|it| name.starts_with(it)) => Vec::new(),
            _ if !project.get(property).is_empty() => vec![project.get(property).into()],
            _ => {
                let given = self
                    .properties
                    .get(&name)?
                    .iter()
                    .map(|(value, file)| self.expand(value, file, depth + 1));
                given
                    .chain(std::env::var(property).ok().map(|it| Some(vec![it])))
                    .collect::<Option<Vec<_>>>()?
                    .concat()
            }
        })
    }
}
