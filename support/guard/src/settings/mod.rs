//! The settings that say which tests run and how: plug-ins, aliases, set-up files, warning
//! filters, thresholds and selections.
//!
//! Each settings file is read into options with their values. Every option of a runner counts,
//! whether or not it is known here, except the few that only change how results are shown.

mod formats;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use testrig_files::{self as files, Language, sha256};

use self::formats::Format;
use crate::conventions::{is_code, is_in_data_folder};
use crate::sources::Sources;
use crate::tokens::tokens;

/// Options and flags that change only what a runner prints.
const COSMETIC: &[&str] = &[
    "$schema",
    "--color",
    "--colors",
    "--durations",
    "--no-header",
    "--quiet",
    "--reporter",
    "--silent",
    "--tb",
    "--verbose",
    "-q",
    "-ra",
    "-rA",
    "-s",
    "-v",
    "-vv",
    "color",
    "colors",
    "console_output_style",
    "coverageReporters",
    "displayName",
    "log_cli",
    "markers",
    "max-cycles",
    "minversion",
    "reporter",
    "reporters",
    "silent",
    "stuck-threshold",
    "tail-lines",
    "verbose",
];
/// Options and flags whose values are files that run before every test.
const LOADERS: &[&str] = &[
    "--file",
    "--import",
    "--require",
    "-p",
    "-r",
    "file",
    "globalSetup",
    "import",
    "preload",
    "require",
    "setupFiles",
    "setupFilesAfterEnv",
    "testEnvironment",
];
/// Options and flags that leave out what they name.
const EXCLUSIONS: &[&str] = &[
    "--deselect",
    "--exclude",
    "--ignore",
    "--ignore-glob",
    "--invert",
    "--skip",
    "--test-skip-pattern",
    "--testPathIgnorePatterns",
    "-skip",
    "Remove",
    "collect_ignore",
    "collect_ignore_glob",
    "exclude",
    "excludes",
    "ignore",
    "invert",
    "modulePathIgnorePatterns",
    "norecursedirs",
    "not",
    "testPathIgnorePatterns",
];
/// Options and flags that leave out what they do not name.
const SELECTIONS: &[&str] = &[
    "--fgrep",
    "--filter",
    "--grep",
    "--test-name-pattern",
    "--testNamePattern",
    "-g",
    "-k",
    "-m",
    "-run",
    "-t",
    "TestCaseFilter",
    "VSTestTestCaseFilter",
    "autotests",
    "default-filter",
    "fgrep",
    "grep",
    "include",
    "python_files",
    "python_functions",
    "spec",
    "testMatch",
    "testNamePattern",
    "testRegex",
    "testpaths",
];

/// Starts the name of the option that stands for a loaded file's code.
const SET_UP_FILE: &str = "the set-up file ";

pub(crate) fn is_settings_file(path: &str) -> bool {
    Format::of(path).is_some() && !is_in_data_folder(path)
}

/// The options of each settings file, by its path.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Settings(BTreeMap<String, Options>);

type Options = BTreeMap<String, String>;

/// An option that was added, changed or removed.
pub(crate) struct ChangedOption {
    pub(crate) file: String,
    name: String,
    old: Option<String>,
    new: Option<String>,
}

impl Settings {
    pub(crate) fn of(sources: &Sources<'_>) -> Self {
        let mut settings = BTreeMap::new();
        for file in sources.paths().filter(|path| is_settings_file(path)) {
            let (Some(format), Some(form)) = (Format::of(file), sources.canonical(file)) else {
                continue;
            };
            let mut options = format.options(file, &form, sources);
            options.retain(|name, _| !COSMETIC.contains(&last_part(name)));
            for value in options.values_mut() {
                *value = without_cosmetic_flags(value);
            }
            // `addopts = -q` says nothing more than no `addopts`.
            options.retain(|name, value| !value.is_empty() || last_part(name) != "addopts");
            let loaded = loaded_files(file, &options, sources);
            options.extend(loaded);
            if !options.is_empty() {
                settings.insert(file.to_owned(), options);
            }
        }
        Self(settings)
    }

    /// The options that differ in `new`, in the order of their files.
    pub(crate) fn changes_to(&self, new: &Self) -> Vec<ChangedOption> {
        let none = Options::new();
        let mut changes = Vec::new();
        for file in self.0.keys().chain(new.0.keys()).collect::<BTreeSet<_>>() {
            let before = self.0.get(file).unwrap_or(&none);
            let after = new.0.get(file).unwrap_or(&none);
            for name in before.keys().chain(after.keys()).collect::<BTreeSet<_>>() {
                let old = before.get(name).cloned();
                let new = after.get(name).cloned();
                // A list of what is built may grow.
                let has_only_grown = old.is_none() && name.starts_with(formats::LISTED);
                if old != new && !has_only_grown {
                    changes.push(ChangedOption {
                        file: file.clone(),
                        name: name.clone(),
                        old,
                        new,
                    });
                }
            }
        }
        changes
    }
}

impl ChangedOption {
    /// What happened, in words. The values stay out, since settings may hold secrets.
    pub(crate) fn description(&self) -> String {
        let name = self.name.trim_start_matches(formats::LISTED);
        match (&self.old, &self.new) {
            (None, _) => format!("`{name}` was added"),
            (_, None) => format!("`{name}` was removed"),
            _ => format!("`{name}` was changed"),
        }
    }

    /// Whether it can affect the tests in `file`.
    pub(crate) fn applies_to(&self, file: &str) -> bool {
        let mut folder = files::folder(&self.file);
        // Cargo's and nextest's settings apply to the folder above their own.
        if matches!(files::file_name(folder), ".cargo" | ".config") {
            folder = files::folder(folder);
        }
        let is_its_language = match (formats::languages(&self.file), Language::of(file)) {
            ([], _) | (_, None | Some(Language::Shell)) => true,
            (languages, Some(language)) => languages.contains(&language),
        };
        // Java keeps such files in a folder of their own.
        is_its_language && (files::within(folder, file).is_some() || folder.ends_with("resources"))
    }

    /// Whether it can hide why a file did not load. Others, such as a search path, may mend that.
    pub(crate) fn can_mask_an_error(&self) -> bool {
        let name = last_part(&self.name);
        matches!(name, "addopts" | "filterwarnings" | "automock")
            || (LOADERS.contains(&name) && name != "testEnvironment")
            || self.name.starts_with(SET_UP_FILE)
    }

    /// A package's script. Where the command is known, the scripts that it runs are checked
    /// instead.
    pub(crate) fn is_script(&self) -> bool {
        self.name.starts_with("scripts.") || self.name.starts_with("recipe ")
    }

    pub(crate) fn words(&self) -> ChangedWords<'_> {
        let name = self.name.split(['.', ' ']);
        ChangedWords::between(self.old.as_deref(), self.new.as_deref(), name.collect())
    }
}

/// The words of a setting that changed.
pub(crate) struct ChangedWords<'a> {
    /// Those that it gained, other than options and flags.
    pub(crate) added: Vec<&'a str>,
    /// It now leaves out what it names.
    pub(crate) excludes: bool,
    /// It says which tests run, in either way.
    pub(crate) selects: bool,
}

impl<'a> ChangedWords<'a> {
    /// `name` has the parts of the option's own name, which may be what says that it selects.
    pub(crate) fn between(old: Option<&'a str>, new: Option<&'a str>, name: Vec<&'a str>) -> Self {
        let before: BTreeSet<&str> = flags_and_words(old.unwrap_or_default()).collect();
        let after: Vec<&str> = flags_and_words(new.unwrap_or_default()).chain(name).collect();
        let has_any = |options: &[&str]| after.iter().any(|word| options.contains(word));
        let is_option = |word: &str| {
            word.starts_with('-') || EXCLUSIONS.contains(&word) || SELECTIONS.contains(&word)
        };
        let value = flags_and_words(new.unwrap_or_default());
        Self {
            added: value.filter(|word| !before.contains(word) && !is_option(word)).collect(),
            excludes: has_any(EXCLUSIONS),
            selects: has_any(EXCLUSIONS) || has_any(SELECTIONS),
        }
    }
}

fn flags_and_words(text: &str) -> impl Iterator<Item = &str> {
    let parts = text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '-');
    parts.filter(|part| !part.is_empty())
}

fn last_part(option: &str) -> &str {
    option.rsplit('.').next().unwrap_or(option)
}

pub(crate) fn is_cosmetic_flag(word: &str) -> bool {
    word.starts_with('-') && COSMETIC.contains(&word.split('=').next().unwrap_or(word))
}

fn without_cosmetic_flags(value: &str) -> String {
    let words = value.split_whitespace().filter(|word| !is_cosmetic_flag(word));
    words.collect::<Vec<_>>().join(" ")
}

/// An option for each plug-in and set-up file that these options load, with a hash of its code.
fn loaded_files(settings_file: &str, options: &Options, sources: &Sources<'_>) -> Options {
    let mut loaded = Options::new();
    for (name, value) in options {
        let words: Vec<&str> = value.split([' ', '=', ',', '"', '\'', '[', ']']).collect();
        let words: Vec<&str> = words.into_iter().filter(|word| !word.is_empty()).collect();
        for (at, word) in words.iter().enumerate() {
            let follows_flag =
                at > 0 && words[at - 1].starts_with('-') && LOADERS.contains(&words[at - 1]);
            if !follows_flag && !LOADERS.contains(&last_part(name)) {
                continue;
            }
            let Some(file) = module_file(word, settings_file, sources) else { continue };
            let text = sources.canonical(&file).unwrap_or_default();
            let hash = sha256(tokens(&file, &text).iter().map(|token| token.text));
            loaded.insert(format!("{SET_UP_FILE}{file}"), hash);
        }
    }
    loaded
}

/// The project's file that a setting names, as a path or as a JavaScript or Python module.
fn module_file(name: &str, settings_file: &str, sources: &Sources<'_>) -> Option<String> {
    let path = name.trim_start_matches("<rootDir>/").trim_start_matches("./");
    let spellings = [
        path.to_owned(),
        format!("{path}.js"),
        format!("{path}.ts"),
        path.replace('.', "/") + ".py",
    ];
    let paths = spellings.map(|path| files::join(files::folder(settings_file), &path));
    paths.into_iter().find(|path| is_code(path) && sources.has(path))
}
