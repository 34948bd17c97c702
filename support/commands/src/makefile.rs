//! Reads a Makefile, with the files that it includes, for the recipes that a target runs.
//!
//! Variables are expanded, and functions are not. Conditionals are not evaluated: both branches
//! count.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use testrig_files as files;

use crate::shell::{Simple, program_name};

/// The names that make looks for, in its order.
pub const FILE_NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// Bounds on expanding variables, which may refer to themselves.
const MAX_NESTING: usize = 8;
const MAX_EXPANSIONS: usize = 1000;
const MAX_INCLUDES: usize = 200;

/// The variables and rules of a Makefile.
#[derive(Debug, Default)]
pub struct Makefile {
    variables: HashMap<String, String>,
    rules: Vec<Rule>,
    /// Where make runs, and so where included files are. Without it, none is read.
    folder: Option<PathBuf>,
    included: Vec<PathBuf>,
}

#[derive(Debug, Default)]
struct Rule {
    targets: Vec<String>,
    prerequisites: String,
    recipe: Vec<String>,
}

/// One line of a recipe.
#[derive(Debug, PartialEq)]
pub struct RecipeLine {
    /// The line, with its variables expanded.
    pub text: String,
    /// A leading `-` or `.IGNORE` makes its failure count for nothing.
    pub may_fail: bool,
}

/// A call of make.
#[derive(Debug)]
pub struct MakeCall {
    /// Where its recipes run.
    pub folder: PathBuf,
    /// The file that it reads, if there is one.
    pub file: Option<PathBuf>,
    /// Empty for the default target.
    pub targets: Vec<String>,
}

impl MakeCall {
    /// The call that `command` is, if it is one of make.
    pub fn of(command: &Simple) -> Option<Self> {
        let words = command.values();
        let is_make = |at: &usize| matches!(program_name(words[*at]), "make" | "gmake");
        let start = command.program_positions().into_iter().find(is_make)?;
        let mut folder = command.folder.clone();
        let mut named_file = None;
        let mut targets = Vec::new();
        let mut arguments = words[start + 1..].iter();
        while let Some(&word) = arguments.next() {
            // A number is the value of `-j`.
            let is_setting =
                word.starts_with('-') || word.contains('=') || word.parse::<u32>().is_ok();
            if word == "-C" {
                folder = files::tidy(&folder.join(arguments.next()?));
            } else if let Some(path) = word.strip_prefix("--directory=").or(word.strip_prefix("-C"))
            {
                folder = files::tidy(&folder.join(path));
            } else if word == "-f" {
                named_file = arguments.next();
            } else if !is_setting {
                targets.push(word.to_owned());
            }
        }
        let file = named_file.map(|name| folder.join(name)).or_else(|| find(&folder));
        Some(Self { folder, file, targets })
    }
}

/// The file that make reads in `folder`.
pub fn find(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

impl Makefile {
    /// Reads one text, without the files that it includes.
    pub fn parse(text: &str) -> Self {
        let mut makefile = Self::with_defaults(None);
        makefile.read_text(text);
        makefile
    }

    /// Reads `file` and those that it includes, as make does when it runs in `folder`. A file that
    /// cannot be read has no rules: make itself says best what is wrong with it.
    pub fn read(file: &Path, folder: &Path) -> Self {
        let mut makefile = Self::with_defaults(Some(folder));
        makefile.read_text(&files::read_text(file).unwrap_or_default());
        makefile
    }

    fn with_defaults(folder: Option<&Path>) -> Self {
        let defaults = [("MAKE", "make"), ("CC", "cc"), ("CXX", "c++"), ("CURDIR", ".")];
        Self {
            variables: defaults.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
            folder: folder.map(Path::to_owned),
            ..Self::default()
        }
    }

    /// The files that it includes, directly or not.
    pub fn included(&self) -> &[PathBuf] {
        &self.included
    }

    fn read_text(&mut self, text: &str) {
        for line in text.replace("\\\n", " ").lines() {
            match (line.strip_prefix('\t'), self.rules.last_mut()) {
                (Some(recipe), Some(rule)) => rule.recipe.push(recipe.to_owned()),
                _ => self.read_statement(line),
            }
        }
    }

    /// Takes an `include`, an assignment or the head of a rule. The first `=` or `:` tells which.
    fn read_statement(&mut self, line: &str) {
        if let Some(("include" | "-include" | "sinclude", names)) = line.trim().split_once(' ') {
            return self.include(names.split('#').next().unwrap_or_default());
        }
        let Some(at) = line.find(['=', ':', '#']) else { return };
        let (left, right) = line.split_at(at);
        if let Some(value) = right.trim_start_matches(':').strip_prefix('=') {
            self.assign(left, value.split('#').next().unwrap_or_default().trim());
        } else if right.starts_with(':') {
            self.add_rule(left, right.trim_start_matches(':'));
        }
    }

    /// `left` ends in what is left of the operator, such as the `+` of `+=`.
    fn assign(&mut self, left: &str, value: &str) {
        let name = left.trim_end_matches(['?', '+', '!']).split_whitespace().last();
        let known = self.variables.entry(name.unwrap_or_default().to_owned()).or_default();
        match left.chars().last() {
            Some('+') => known.extend([" ", value]),
            Some('?') if !known.is_empty() => {}
            _ => value.clone_into(known),
        }
    }

    fn add_rule(&mut self, targets: &str, rest: &str) {
        // A recipe may follow a `;`, unless a comment starts first.
        let (prerequisites, after) = rest.split_at(rest.find([';', '#']).unwrap_or(rest.len()));
        self.rules.push(Rule {
            targets: self.expand(targets).split_whitespace().map(str::to_owned).collect(),
            prerequisites: prerequisites.to_owned(),
            recipe: after.strip_prefix(';').into_iter().map(str::to_owned).collect(),
        });
    }

    fn include(&mut self, names: &str) {
        let Some(folder) = self.folder.clone() else { return };
        let names = self.expand(names).replace("$(wildcard ", "").replace(')', "");
        for file in names.split_whitespace().flat_map(|name| matching_files(&folder.join(name))) {
            // A compiler's lists of dependencies are many, and hold no recipe.
            let is_dependency_list = file.extension().is_some_and(|extension| extension == "d");
            if is_dependency_list
                || self.included.contains(&file)
                || self.included.len() >= MAX_INCLUDES
            {
                continue;
            }
            // An included file may be optional, or be one that make has yet to generate.
            if let Ok(text) = files::read_text(&file) {
                self.included.push(file);
                self.read_text(&text);
            }
        }
    }

    /// Whether a rule makes `target`.
    pub fn has_target(&self, target: &str) -> bool {
        self.rules.iter().any(|rule| rule.targets.iter().any(|own| own == target))
    }

    /// The recipes of `targets` and of all that they depend on. No targets means the default one.
    pub fn recipe(&self, targets: &[String]) -> Vec<RecipeLine> {
        let mut pending = targets.to_vec();
        if pending.is_empty() {
            let mut all = self.rules.iter().flat_map(|rule| &rule.targets);
            pending.extend(all.find(|target| !target.starts_with('.')).cloned());
        }
        let ignores_errors = self.has_target(".IGNORE");
        let mut seen = HashSet::new();
        let mut lines = Vec::new();
        while let Some(target) = pending.pop() {
            if !seen.insert(target.clone()) {
                continue;
            }
            for rule in self.rules.iter().filter(|rule| rule.targets.contains(&target)) {
                let prerequisites = self.expand(&rule.prerequisites);
                let first = prerequisites.split_whitespace().next().unwrap_or_default();
                pending.extend(prerequisites.split_whitespace().map(str::to_owned));
                for line in &rule.recipe {
                    let line = line.replace("$<", first).replace("$^", &prerequisites);
                    let line = self.expand(&line.replace("$@", &target));
                    let text = line.trim_start_matches(['@', '-', '+', ' ', '\t']);
                    let marks = &line[..line.len() - text.len()];
                    let may_fail = ignores_errors || marks.contains('-');
                    lines.push(RecipeLine { text: text.to_owned(), may_fail });
                }
            }
        }
        lines
    }

    fn expand(&self, text: &str) -> String {
        let mut expanded = String::new();
        let mut budget = MAX_EXPANSIONS;
        self.expand_into(&mut expanded, text, MAX_NESTING, &mut budget);
        expanded
    }

    fn expand_into(&self, out: &mut String, mut text: &str, nesting: usize, budget: &mut usize) {
        while let Some((before, after)) = text.split_once('$') {
            out.push_str(before);
            let reference =
                after.strip_prefix(['(', '{']).and_then(|rest| rest.split_once([')', '}']));
            let Some((name, rest)) = reference.filter(|(name, _)| !name.contains([' ', '$', ':']))
            else {
                // A function stays as it is written, and `$$` is the shell's `$`.
                out.push('$');
                text = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            if let Some(value) = self.variables.get(name)
                && nesting > 0
                && *budget > 0
            {
                *budget -= 1;
                self.expand_into(out, value, nesting - 1, budget);
            }
            text = rest;
        }
        out.push_str(text);
    }
}

/// The files that a path names, whose last part may be a glob.
fn matching_files(path: &Path) -> Vec<PathBuf> {
    let path = files::tidy(path);
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !name.contains('*') {
        return vec![path];
    }
    let Ok(glob) = globset::Glob::new(&name) else { return vec![path] };
    let Some(folder) = path.parent() else { return vec![path] };
    let matcher = glob.compile_matcher();
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let matching = entries.filter(|entry| matcher.is_match(entry.file_name()));
    let mut found: Vec<PathBuf> = matching.map(|entry| entry.path()).collect();
    found.sort();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_variables_and_prerequisites() {
        let makefile = Makefile::parse(
            "PY ?= python3\nRUN := $(PY) -m pytest # why\nLOOP = $(LOOP)$(LOOP)\n\
             lint:\n\truff\ntest: unit ## help; text\n\t-@echo $$HOME$(LOOP)\nunit: ; ${RUN} \\\n -q $(ARGS)\n",
        );
        let lines = makefile.recipe(&["test".into()]);
        let lines: Vec<_> = lines.iter().map(|line| (line.text.trim(), line.may_fail)).collect();
        assert_eq!(lines, [("echo $HOME", true), ("python3 -m pytest   -q", false)]);
        assert_eq!(makefile.recipe(&[])[0].text, "ruff");
    }
}
