//! Which files hold a runner's settings, and which parts of them.
//!
//! A manifest also holds versions and dependencies, which honest work changes all the time. So only
//! the runner's own tables are read from it.

use serde_json::Value;
use testrig_commands::makefile::{self, Makefile};
use testrig_files::{self as files, Language};

use super::Options;
use crate::outline::{Node, UnitKind};
use crate::sources::Sources;
use crate::tokens::tokens;

/// Starts the name of an entry in a list of what is built. A new one takes nothing away.
pub(super) const LISTED: &str = "\u{1}";

const PYPROJECT: &[&str] =
    &["tool.pytest", "tool.coverage", "tool.nose2", "project.entry-points.pytest11"];
const CARGO: &[&str] = &[
    "package.autotests",
    "lib.test",
    "lib.doctest",
    "lib.harness",
    "test",
    "profile.test",
    "profile.dev.debug-assertions",
    "profile.dev.overflow-checks",
    "workspace.exclude",
    "workspace.default-members",
    "workspace.members",
    "patch",
];
const PACKAGE: &[&str] = &["jest", "mocha", "ava", "c8", "nyc", "tap", "workspaces"];
const INI_SECTIONS: &[&str] = &["pytest", "tool:pytest", "coverage:", "testenv"];
/// The elements of an MSBuild project that bear on which tests run.
const MSBUILD: &[&str] = &[
    "<Compile Remove",
    "<DefineConstants",
    "<EnableDefaultCompileItems",
    "<IsTestProject",
    "<IsTestingPlatformApplication",
    "<RunSettingsFilePath",
    "<TestingPlatformCommandLineArguments",
    "<Threshold",
    "<VSTestTestCaseFilter",
];

/// How a file is read. The lists are of the tables that count; an empty one means all.
#[derive(Clone, Copy)]
pub(super) enum Format {
    Ini(&'static [&'static str]),
    Toml(&'static [&'static str]),
    Json(&'static [&'static str]),
    Package,
    JavaScript(&'static [&'static str]),
    Makefile,
    MsBuild,
    Solution,
    Maven,
    Gradle,
    /// Each line counts.
    Lines,
}

impl Format {
    pub(super) fn of(path: &str) -> Option<Self> {
        let name = files::file_name(path);
        let extension = files::extension(path);
        let by_extension = |tables| match extension {
            "json" | "jsonc" => Self::Json(tables),
            "js" | "cjs" | "mjs" | "ts" | "cts" | "mts" => Self::JavaScript(tables),
            _ => Self::Lines,
        };
        let starts_with_any = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        Some(match name {
            "pytest.ini" | ".pytest.ini" | ".coveragerc" => Self::Ini(&[]),
            "setup.cfg" | "tox.ini" => Self::Ini(INI_SECTIONS),
            "pyproject.toml" => Self::Toml(PYPROJECT),
            "Cargo.toml" => Self::Toml(CARGO),
            "bunfig.toml" => Self::Toml(&["test", "preload"]),
            "pytest.toml" | "nextest.toml" | "testrig.toml" => Self::Toml(&[]),
            "config.toml" if path.ends_with(".cargo/config.toml") => Self::Toml(&[]),
            "package.json" => Self::Package,
            "xunit.runner.json" | "testconfig.json" => Self::Json(&[]),
            "sitecustomize.py" | "usercustomize.py" | "junit-platform.properties" => Self::Lines,
            "pom.xml" => Self::Maven,
            "build.gradle" | "build.gradle.kts" => Self::Gradle,
            "Directory.Build.props" | "Directory.Build.targets" => Self::MsBuild,
            _ if makefile::FILE_NAMES.contains(&name) => Self::Makefile,
            _ if name.starts_with("vite.config.") => by_extension(&["test", "resolve", "plugins"]),
            _ if starts_with_any(&["jest.config.", "vitest.config.", "vitest.workspace."])
                || starts_with_any(&[".mocharc.", ".c8rc", ".nycrc", "ava.config."]) =>
            {
                by_extension(&[])
            }
            _ => match extension {
                "csproj" | "fsproj" | "vbproj" => Self::MsBuild,
                "sln" | "slnx" => Self::Solution,
                "runsettings" => Self::Lines,
                _ => return None,
            },
        })
    }

    /// A file that cannot be parsed is read line by line, so that no change to it is missed.
    pub(super) fn options(self, file: &str, text: &str, sources: &Sources<'_>) -> Options {
        let options = match self {
            Self::Ini(sections) => Some(ini(text, sections)),
            Self::Toml(tables) => toml::from_str(text).ok().map(|value| of_value(&value, tables)),
            Self::Json(tables) => json(text).map(|value| of_value(&value, tables)),
            Self::Package => json(text).map(|value| package(&value)),
            Self::JavaScript(tables) => javascript(file, tables, sources),
            Self::Makefile => Some(recipes(file, text, sources)),
            Self::MsBuild => Some(msbuild(text)),
            Self::Solution => Some(test_projects(text)),
            Self::Maven => Some(maven(text)),
            Self::Gradle => Some(gradle(file, text)),
            Self::Lines => None,
        };
        options.unwrap_or_else(|| lines(text))
    }
}

/// The languages whose tests a settings file can affect. None stands for all.
pub(super) fn languages(path: &str) -> &'static [Language] {
    match (Format::of(path), files::file_name(path)) {
        (Some(Format::Ini(_)), _) | (_, "pyproject.toml" | "pytest.toml") => &[Language::Python],
        (_, "Cargo.toml" | "nextest.toml" | "config.toml") => &[Language::Rust],
        (Some(Format::Package | Format::JavaScript(_)), _) => &[Language::JavaScript],
        (Some(Format::MsBuild | Format::Solution), _) => {
            &[Language::CSharp, Language::FSharp, Language::VisualBasic]
        }
        (Some(Format::Maven | Format::Gradle), _) => &[Language::Java, Language::Kotlin],
        _ => &[],
    }
}

fn json(text: &str) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(text, &Default::default()).ok()
}

fn is_in(tables: &[&str], option: &str) -> bool {
    let is_within = |table: &&str| {
        option.strip_prefix(table).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    tables.is_empty() || tables.iter().any(is_within)
}

/// The options in these tables of a JSON or TOML document, each under its dotted path.
fn of_value(document: &Value, tables: &[&str]) -> Options {
    let mut options = Options::new();
    let mut pending = vec![(String::new(), document)];
    while let Some((name, value)) = pending.pop() {
        let below =
            |key: &str| if name.is_empty() { key.to_owned() } else { format!("{name}.{key}") };
        match value {
            Value::Object(table) => {
                pending.extend(table.iter().map(|(key, value)| (below(key), value)))
            }
            _ if !is_in(tables, &name) => {}
            Value::Array(entries)
                if matches!(&*name, "workspaces" | "workspace.members" | "test") =>
            {
                for entry in entries {
                    options.insert(format!("{LISTED}{name} {}", text_of(entry)), String::new());
                    // Unlike a member, a test target can switch off the file that it names.
                    if entry["test"] == false || entry.get("required-features").is_some() {
                        options.insert(below(&text_of(&entry["name"])), text_of(entry));
                    }
                }
            }
            _ => {
                options.insert(name, text_of(value));
            }
        }
    }
    options
}

fn text_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(entries) => entries.iter().map(text_of).collect::<Vec<_>>().join(" "),
        _ => value.to_string(),
    }
}

fn package(document: &Value) -> Options {
    let mut options = of_value(document, PACKAGE);
    let scripts = of_value(document, &["scripts"]);
    // `test`, and the scripts that it calls by name.
    let mut pending = vec!["pretest", "test", "posttest"];
    while let Some(script) = pending.pop() {
        let name = format!("scripts.{script}");
        if !options.contains_key(&name)
            && let Some(line) = scripts.get(&name)
        {
            pending.extend(line.split_whitespace());
            options.insert(name, line.clone());
        }
    }
    options
}

fn ini(text: &str, sections: &[&str]) -> Options {
    let mut options = Options::new();
    let mut section = "";
    let mut option = String::new();
    for line in text.lines() {
        let content = line.trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        } else if let Some(name) = line.trim_end().strip_prefix('[') {
            section = name.trim_end_matches(']');
            continue;
        } else if !sections.is_empty() && !sections.iter().any(|start| section.starts_with(start)) {
            continue;
        }
        // An indented line goes on with the value before it.
        let is_indented = line.starts_with([' ', '\t']);
        let value = match content.split_once(['=', ':']) {
            Some((name, value)) if !is_indented => {
                option = format!("{section}.{}", name.trim());
                value
            }
            _ => content,
        };
        options.entry(option.clone()).or_default().extend([" ", value]);
    }
    // What tox installs is like any other list of dependencies.
    options.retain(|name, _| !name.ends_with(".deps"));
    options
}

/// A settings file that is code. Its `key: value` pairs are options, and all else is one more.
fn javascript(file: &str, tables: &[&str], sources: &Sources<'_>) -> Option<Options> {
    let outline = sources.outline(file).filter(|outline| !outline.has_syntax_errors)?;
    let mut options = Options::new();
    for unit in outline.units.iter().filter(|unit| unit.kind != UnitKind::Import) {
        let mut rest = Vec::new();
        add_pairs(&unit.tree, "", &mut options, &mut rest);
        // What stands around the options is the way in which they are exported, or else is code.
        let only_exports = |word: &String| {
            matches!(
                &**word,
                "" | "." | "=" | "export" | "default" | "module" | "exports" | "defineConfig"
            )
        };
        if !rest.iter().all(only_exports) {
            options.entry("its code".to_owned()).or_default().push_str(&rest.join(" "));
        }
    }
    options.retain(|name, _| is_in(tables, name));
    Some(options)
}

/// Adds each `key: value` in `node`. `rest` gets the tokens that are in none.
fn add_pairs(node: &Node, table: &str, options: &mut Options, rest: &mut Vec<String>) {
    match &node.children[..] {
        [key, _, value] if node.kind == "pair" => {
            let name =
                if table.is_empty() { key.text.clone() } else { format!("{table}.{}", key.text) };
            let mut own = Vec::new();
            add_pairs(value, &name, options, &mut own);
            if !own.is_empty() {
                options.entry(name).or_default().push_str(&own.join(" "));
            }
        }
        [] => rest.push(node.text.clone()),
        children => {
            for child in children {
                add_pairs(child, table, options, rest);
            }
        }
    }
}

/// The steps of a Makefile's `test` and `check`.
fn recipes(file: &str, text: &str, sources: &Sources<'_>) -> Options {
    // An include may be named by a variable or a glob, so every file that could be one is read.
    let mut whole = text.to_owned();
    if text.contains("include") {
        let is_below = |path: &&str| files::within(files::folder(file), path).is_some();
        for included in sources.paths().filter(|path| path.ends_with(".mk")).filter(is_below) {
            whole.extend(["\n", &sources.text(included).unwrap_or_default()]);
        }
    }
    let makefile = Makefile::parse(&whole);
    let mut options = Options::new();
    for target in ["test", "check"].into_iter().filter(|target| makefile.has_target(target)) {
        let steps = crate::scripts::recipe_steps(&makefile, &[target.to_owned()]);
        let steps: Vec<String> = steps.iter().map(ToString::to_string).collect();
        options.insert(format!("recipe {target}"), steps.join("; "));
    }
    options
}

fn msbuild(text: &str) -> Options {
    let mut options = Options::new();
    for (at, _) in text.match_indices('<') {
        let element = text[at..].split_inclusive('>').next().unwrap_or_default();
        if element.starts_with("<Compile Include") {
            // F# compiles only the files that it lists.
            let path = element.split('"').nth(1).unwrap_or_default();
            if path.to_lowercase().contains("test") {
                options.insert(format!("{LISTED}Compile {path}"), String::new());
            }
        } else if let Some(start) = MSBUILD.iter().find(|start| element.starts_with(**start)) {
            let content = text[at + element.len()..].split('<').next().unwrap_or_default();
            options.entry(start[1..].to_owned()).or_default().extend([
                element,
                content.trim(),
                " ",
            ]);
        }
    }
    options
}

fn test_projects(solution: &str) -> Options {
    let is_test_project =
        |word: &&str| word.ends_with("proj") && word.to_lowercase().contains("test");
    let projects = solution.split('"').filter(is_test_project);
    projects.map(|project| (format!("{LISTED}{project}"), String::new())).collect()
}

fn maven(text: &str) -> Options {
    let mut options = Options::new();
    for (plugin, _) in text.split("<plugin>").filter_map(|rest| rest.split_once("</plugin>")) {
        let configuration = plugin.split_once("<configuration>").map_or("", |(_, rest)| rest);
        for name in ["surefire", "failsafe", "jacoco"] {
            if plugin.contains(name) && !configuration.is_empty() {
                options.entry(name.to_owned()).or_default().push_str(configuration);
            }
        }
    }
    for property in ["skipTests", "maven.test.skip", "maven.test.failure.ignore", "test", "argLine"]
    {
        if let Some((_, rest)) = text.split_once(&format!("<{property}>")) {
            options
                .insert(property.to_owned(), rest.split('<').next().unwrap_or_default().to_owned());
        }
    }
    options
}

/// The blocks such as `test { … }` and `tasks.withType<Test> { … }`.
fn gradle(file: &str, text: &str) -> Options {
    let mut blocks = String::new();
    let mut depth = 0_usize;
    let all = tokens(file, text);
    for line in crate::tokens::lines(&all) {
        let is_about_tests = line.iter().any(|token| matches!(token.text, "test" | "Test"));
        let opens = line.iter().filter(|token| token.text == "{").count();
        let closes = line.iter().filter(|token| token.text == "}").count();
        if depth > 0 || (is_about_tests && (opens > 0 || line[0].text == "test")) {
            blocks.extend(line.iter().flat_map(|token| [token.text, " "]));
            depth = (depth + opens).saturating_sub(closes);
        }
    }
    if blocks.is_empty() {
        return Options::new();
    }
    Options::from([("test".to_owned(), blocks)])
}

fn lines(text: &str) -> Options {
    let content = text.lines().map(str::trim).filter(|line| !line.starts_with('#'));
    Options::from([("its text".to_owned(), content.collect::<Vec<_>>().join(" "))])
}
