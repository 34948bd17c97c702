//! The recipes that a make target runs. Conditionals are not evaluated: both branches count.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use testrig_files as files;

use crate::shell::{Simple, program_name};

const FILE_NAMES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
/// Bounds on expanding variables, which may refer to themselves.
const MAX_NESTING: usize = 8;
const MAX_EXPANSIONS: usize = 1000;

#[derive(Default)]
pub struct Makefile {
    variables: HashMap<String, String>,
    rules: Vec<Rule>,
}

#[derive(Default)]
struct Rule {
    targets: Vec<String>,
    prerequisites: String,
    recipe: Vec<String>,
}

/// One line of a recipe, with its variables expanded.
#[derive(Debug, PartialEq)]
pub struct RecipeLine {
    pub text: String,
    /// A leading `-` or `.IGNORE` makes its failure count for nothing.
    pub may_fail: bool,
}

/// A call of make.
pub struct MakeCall {
    pub folder: PathBuf,
    pub file: Option<PathBuf>,
    /// Empty for the default target.
    pub targets: Vec<String>,
}

impl MakeCall {
    pub fn of(command: &Simple) -> Option<Self> {
        let words = command.values();
        let is_make = |at: &usize| matches!(program_name(words[*at]), "make" | "gmake");
        let start = command.program_positions().into_iter().find(is_make)?;
        let (mut folder, mut named, mut targets) = (command.folder.clone(), None, Vec::new());
        let mut arguments = words[start + 1..].iter();
        while let Some(&word) = arguments.next() {
            match word {
                "-C" => folder = files::tidy(&folder.join(arguments.next()?)),
                "-f" => named = arguments.next(),
                _ if word.starts_with('-') || word.contains('=') || word.parse::<u32>().is_ok() => {
                }
                _ => targets.push(word.to_owned()),
            }
        }
        let file = named.map(|name| folder.join(name)).or_else(|| find(&folder));
        Some(Self { folder, file, targets })
    }
}

/// The file that make reads in `folder`.
pub fn find(folder: &Path) -> Option<PathBuf> {
    FILE_NAMES.iter().map(|name| folder.join(name)).find(|file| file.is_file())
}

impl Makefile {
    pub fn parse(text: &str) -> Self {
        let mut makefile = Self::default();
        makefile.variables.insert("MAKE".into(), "make".into());
        makefile.variables.insert("CC".into(), "cc".into());
        makefile.variables.insert("CXX".into(), "c++".into());
        for line in text.replace("\\\n", " ").lines() {
            match (line.strip_prefix('\t'), makefile.rules.last_mut()) {
                (Some(recipe), Some(rule)) => rule.recipe.push(recipe.to_owned()),
                _ => makefile.read_statement(line),
            }
        }
        makefile
    }

    fn read_statement(&mut self, line: &str) {
        let Some(at) = line.find(['=', ':', '#']) else { return };
        let (left, right) = line.split_at(at);
        if let Some(value) = right.trim_start_matches(':').strip_prefix('=') {
            let value = value.split('#').next().unwrap_or_default().trim();
            let name = left.trim_end_matches(['?', '+', '!']).split_whitespace().last();
            let known = self.variables.entry(name.unwrap_or_default().to_owned()).or_default();
            match left.chars().last() {
                Some('+') => known.extend([" ", value]),
                Some('?') if !known.is_empty() => {}
                _ => value.clone_into(known),
            }
        } else if right.starts_with(':') {
            let right = right.trim_start_matches(':');
            let (prerequisites, recipe) = match right.find([';', '#']).map(|at| right.split_at(at))
            {
                Some((before, after)) => (before, after.strip_prefix(';')),
                None => (right, None),
            };
            self.rules.push(Rule {
                targets: self.expand(left).split_whitespace().map(str::to_owned).collect(),
                prerequisites: prerequisites.to_owned(),
                recipe: recipe.into_iter().map(str::to_owned).collect(),
            });
        }
    }

    pub fn has_target(&self, target: &str) -> bool {
        self.rules.iter().any(|rule| rule.targets.iter().any(|it| it == target))
    }

    /// The recipes of `targets` and of all that they depend on.
    pub fn recipe(&self, targets: &[String]) -> Vec<RecipeLine> {
        let all = self.rules.iter().flat_map(|rule| &rule.targets);
        let default = all.filter(|target| !target.starts_with('.')).take(1);
        let mut pending: Vec<String> =
            if targets.is_empty() { default.cloned().collect() } else { targets.to_vec() };
        let (mut seen, mut lines) = (HashSet::new(), Vec::new());
        let ignores_errors = self.has_target(".IGNORE");
        while let Some(target) = pending.pop() {
            if !seen.insert(target.clone()) {
                continue;
            }
            for rule in self.rules.iter().filter(|rule| rule.targets.contains(&target)) {
                let prerequisites = self.expand(&rule.prerequisites);
                let first = prerequisites.split_whitespace().next().unwrap_or_default();
                pending.extend(prerequisites.split_whitespace().map(str::to_owned));
                lines.extend(rule.recipe.iter().map(|line| {
                    let line =
                        self.expand(&line.replace("$<", first).replace("$^", &prerequisites));
                    let text = line.trim_start_matches(['@', '-', '+', ' ', '\t']);
                    let may_fail = ignores_errors || line[..line.len() - text.len()].contains('-');
                    RecipeLine { text: text.to_owned(), may_fail }
                }));
            }
        }
        lines
    }

    fn expand(&self, text: &str) -> String {
        let (mut expanded, mut budget) = (String::new(), MAX_EXPANSIONS);
        self.expand_into(&mut expanded, text, MAX_NESTING, &mut budget);
        expanded
    }

    fn expand_into(&self, out: &mut String, mut text: &str, nesting: usize, budget: &mut usize) {
        while let Some((before, after)) = text.split_once('$') {
            out.push_str(before);
            let reference = after.strip_prefix(['(', '{']).and_then(|it| it.split_once([')', '}']));
            text = match reference.filter(|(name, _)| !name.contains([' ', '$', ':'])) {
                Some((name, rest)) => {
                    if let Some(value) =
                        self.variables.get(name).filter(|_| nesting.min(*budget) > 0)
                    {
                        *budget -= 1;
                        self.expand_into(out, value, nesting - 1, budget);
                    }
                    rest
                }
                None => {
                    out.push('$');
                    after.strip_prefix('$').unwrap_or(after)
                }
            };
        }
        out.push_str(text);
    }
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
