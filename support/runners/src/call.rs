//! One call of a test runner within a command line, and our changes to its arguments.
//!
//! An adapter adds and removes arguments, and the changes come out as [`Splice`]s of the line's
//! text. The line is never put together anew, so the user's quoting and variables stay as typed.

use std::ops::Range;
use std::path::Path;

use testrig_commands::shell::{Simple, Word};

pub(crate) struct Call<'a> {
    pub(crate) folder: &'a Path,
    /// The runner's own arguments.
    arguments: &'a [Word],
    /// Where in the line the words that name the runner end.
    start: usize,
    /// Those words.
    name: &'a [Word],
    /// What takes the place of the last few of them.
    renamed: Option<Splice>,
    /// The spans of the line to cut out.
    removed: Vec<Range<usize>>,
    /// The arguments to add before the user's own, after them, and after a `--`.
    front: Vec<String>,
    back: Vec<String>,
    after_separator: Vec<String>,
}

/// Replaces a part of a command line.
#[derive(Clone)]
pub(crate) struct Splice {
    pub(crate) range: Range<usize>,
    pub(crate) text: String,
}

impl Splice {
    pub(crate) fn insert(at: usize, words: &[String]) -> Self {
        let text = words.iter().map(|word| format!(" {}", shell_words::quote(word))).collect();
        Self { range: at..at, text }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.range.is_empty() && self.text.is_empty()
    }

    pub(crate) fn apply(line: &str, mut splices: Vec<Self>) -> String {
        splices.sort_by_key(|splice| (splice.range.start, splice.range.end));
        let mut line = line.to_owned();
        // From the end, so that each range still means what it did.
        for splice in splices.iter().rev() {
            line.replace_range(splice.range.clone(), &splice.text);
        }
        line
    }
}

impl<'a> Call<'a> {
    /// The call whose arguments start at word `first` of `command`.
    pub(crate) fn new(command: &'a Simple, first: usize) -> Self {
        let (name, arguments) = command.words.split_at(first);
        let start = name.last().map_or(0, |word| word.span.end);
        Self {
            folder: &command.folder,
            arguments,
            start,
            name,
            renamed: None,
            removed: Vec::new(),
            front: Vec::new(),
            back: Vec::new(),
            after_separator: Vec::new(),
        }
    }

    pub(crate) fn arguments(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.arguments.iter().map(|word| word.value.as_str())
    }

    /// Whether one of `flags` is given, alone or with `=value`.
    pub(crate) fn has(&self, flags: &[&str]) -> bool {
        self.arguments().any(|word| flags.contains(&word.split('=').next().unwrap_or(word)))
    }

    /// The value of the last of `flags` that is given.
    pub(crate) fn value(&self, flags: &[&str]) -> Option<&'a str> {
        let mut last = None;
        for (at, word) in self.arguments().enumerate() {
            match word.split_once('=') {
                Some((flag, value)) if flags.contains(&flag) => last = Some(value),
                _ if flags.contains(&word) => last = self.arguments().nth(at + 1).or(last),
                _ => {}
            }
        }
        last
    }

    /// The words that name the runner, such as `cargo +nightly test`.
    pub(crate) fn name(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        self.name.iter().map(|word| word.value.as_str())
    }

    /// Replaces the last `count` of those words.
    pub(crate) fn rename(&mut self, count: usize, words: &[&str]) {
        let start = self.name[self.name.len().saturating_sub(count)..]
            .first()
            .map_or(self.start, |word| word.span.start);
        self.renamed = Some(Splice { range: start..self.start, text: shell_words::join(words) });
    }

    /// Adds arguments before the user's own.
    pub(crate) fn prepend<S: Into<String>>(&mut self, words: impl IntoIterator<Item = S>) {
        self.front.extend(words.into_iter().map(Into::into));
    }

    /// Adds arguments after the user's own, but before a `--` among them.
    pub(crate) fn append<S: Into<String>>(&mut self, words: impl IntoIterator<Item = S>) {
        self.back.extend(words.into_iter().map(Into::into));
    }

    /// Adds arguments after a `--`.
    pub(crate) fn pass_on<S: Into<String>>(&mut self, words: impl IntoIterator<Item = S>) {
        self.after_separator.extend(words.into_iter().map(Into::into));
    }

    pub(crate) fn remove(&mut self, is_unwanted: impl Fn(&str) -> bool) {
        let words = self.arguments.iter().filter(|word| is_unwanted(&word.value));
        self.removed.extend(words.map(|word| word.span.clone()));
    }

    /// Removes each of `flags` with its value.
    pub(crate) fn remove_option(&mut self, flags: &[&str]) {
        let mut words = self.arguments.iter();
        while let Some(word) = words.next() {
            if flags.contains(&word.value.split('=').next().unwrap_or_default()) {
                let value = if word.value.contains('=') { None } else { words.next() };
                self.removed.push(word.span.start..value.unwrap_or(word).span.end);
            }
        }
    }

    /// Removes the files, folders and globs to test, since a runner would add ours to them.
    /// A path after one of `path_flags` is that flag's value, and stays.
    pub(crate) fn remove_paths(&mut self, path_flags: &[&str]) {
        let previous = std::iter::once("").chain(self.arguments());
        for (word, previous) in self.arguments.iter().zip(previous) {
            let path = word.value.split("::").next().unwrap_or_default();
            let is_path = path.contains(['*', '$'])
                || path.ends_with("...")
                || self.folder.join(path).exists();
            let is_taken = self.removed.iter().any(|range| range.contains(&word.span.start));
            if is_path && !is_taken && !path.starts_with('-') && !path_flags.contains(&previous) {
                self.removed.push(word.span.clone());
            }
        }
    }

    /// All the changes, if they only add to the end of the command.
    pub(crate) fn as_suffix(&self) -> Option<Vec<String>> {
        let only_adds = self.front.is_empty() && self.removed.is_empty() && self.renamed.is_none();
        (only_adds && self.separator().is_none()).then(|| self.ending())
    }

    pub(crate) fn splices(&self) -> Vec<Splice> {
        let end_of = |words: &[Word]| words.last().map_or(self.start, |word| word.span.end);
        let mut splices = vec![Splice::insert(self.start, &self.front)];
        if let Some(separator) = self.separator() {
            splices.push(Splice::insert(end_of(&self.arguments[..separator]), &self.back));
            splices.push(Splice::insert(end_of(self.arguments), &self.after_separator));
        } else {
            splices.push(Splice::insert(end_of(self.arguments), &self.ending()));
        }
        splices.extend(self.renamed.clone());
        let removals = self.removed.iter().cloned();
        splices.extend(removals.map(|range| Splice { range, text: String::new() }));
        splices
    }

    fn separator(&self) -> Option<usize> {
        self.arguments().position(|word| word == "--")
    }

    /// What to add at the end of a call that has no `--` of its own.
    fn ending(&self) -> Vec<String> {
        let mut words = self.back.clone();
        if !self.after_separator.is_empty() {
            words.push("--".to_owned());
            words.extend_from_slice(&self.after_separator);
        }
        words
    }
}
