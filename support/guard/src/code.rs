//! What happened to the code under test: which names it gained and lost, and whose signatures
//! changed.
//!
//! This is the evidence that a test only followed the code. Definitions are found from tokens, so
//! that it works alike in every language.

use std::collections::{BTreeSet, HashMap, HashSet};

use testrig_files as files;

use crate::conventions::{is_code, is_test_code, module_name};
use crate::difference::Difference;
use crate::sources::Sources;
use crate::tokens::{Token, tokens};

/// The keywords after which a name is being defined.
const DEFINERS: &[&str] = &[
    "class",
    "const",
    "dec",
    "def",
    "enum",
    "fn",
    "fun",
    "func",
    "function",
    "interface",
    "let",
    "macro_rules",
    "member",
    "mod",
    "record",
    "static",
    "struct",
    "trait",
    "type",
    "var",
];
/// The keywords after which a name before a bracket is being called.
const CALLERS: &[&str] = &[
    "and", "assert", "await", "case", "defer", "else", "go", "if", "in", "match", "new", "not",
    "or", "raise", "range", "return", "throw", "while", "with", "yield",
];
const CONSTRUCTORS: &[&str] = &["__init__", "constructor"];

/// The signatures of all that is defined under each name.
type Definitions = HashMap<String, BTreeSet<String>>;

#[derive(Default)]
pub(crate) struct CodeChanges {
    /// What the files that changed defined before, and define now.
    before: Definitions,
    after: Definitions,
}

impl CodeChanges {
    pub(crate) fn of(difference: &Difference<'_>) -> Self {
        let mut changes = Self::default();
        for file in difference.files().filter(|file| is_tested_code(file)) {
            add_definitions(difference.old, file, &mut changes.before);
            add_definitions(difference.new, file, &mut changes.after);
        }
        changes
    }

    /// Whether the code had this name, and has it no more or in fewer forms.
    pub(crate) fn has_lost(&self, name: &str) -> bool {
        let count = |definitions: &Definitions| definitions.get(name).map_or(0, BTreeSet::len);
        count(&self.after) < count(&self.before)
    }

    pub(crate) fn has_gained(&self, name: &str) -> bool {
        let count = |definitions: &Definitions| definitions.get(name).map_or(0, BTreeSet::len);
        count(&self.after) > count(&self.before)
    }

    /// Whether the name is still defined, and one of its old signatures is gone.
    pub(crate) fn has_new_signature(&self, name: &str) -> bool {
        match (self.before.get(name), self.after.get(name)) {
            (Some(before), Some(after)) => !before.is_subset(after),
            _ => false,
        }
    }
}

fn is_tested_code(path: &str) -> bool {
    is_code(path) && !is_test_code(path)
}

/// Every name that the code under test defines. It reads the whole project.
pub(crate) fn all_definitions(sources: &Sources<'_>) -> HashSet<String> {
    let mut definitions = Definitions::new();
    for file in sources.paths().filter(|file| is_tested_code(file)) {
        add_definitions(sources, file, &mut definitions);
    }
    definitions.into_keys().collect()
}

fn add_definitions(sources: &Sources<'_>, file: &str, definitions: &mut Definitions) {
    if sources.is_cancelled() {
        return;
    }
    let Some(text) = sources.text(file) else { return };
    let mut tokens = tokens(file, &text);
    // A test that is deleted from a file of code must not count as code that was lost.
    if sources.has_inline_tests(file)
        && let Some(outline) = sources.outline(file)
    {
        // A module's lines are left alone: it may hold code too.
        let units = outline.units.iter().filter(|unit| unit.scope.last() != unit.names.first());
        let own = units.filter(|unit| unit.file.as_ref().is_none_or(|home| home == file));
        let test_lines: HashSet<u32> = own.flat_map(|unit| unit.lines.clone()).collect();
        tokens.retain(|token| !test_lines.contains(&(token.line as u32)));
    }
    let mut add = |name: &str, signature: String| {
        definitions.entry(name.to_owned()).or_default().insert(signature);
    };
    // The file is a name too, for imports. Go's imports name folders.
    if files::extension(file) != "go" {
        add(module_name(file), format!("module {}", files::extension(file)));
    }
    let mut class = "";
    for at in (0..tokens.len()).filter(|&at| is_being_defined(file, &tokens, at)) {
        let name = tokens[at].text;
        let signature = signature(&tokens[at + 1..]);
        if at > 0 && matches!(tokens[at - 1].text, "class" | "struct") {
            class = name;
        }
        // Whoever calls a class calls its constructor.
        add(if CONSTRUCTORS.contains(&name) { class } else { name }, signature);
    }
}

/// Whether the token at `at` is the name in a definition, going by its neighbours on the line.
fn is_being_defined(file: &str, tokens: &[Token<'_>], at: usize) -> bool {
    let token = &tokens[at];
    let is_word =
        |text: &str| text.starts_with(|first: char| first.is_alphabetic() || first == '_');
    if token.is_string || !is_word(token.text) || DEFINERS.contains(&token.text) {
        return false;
    }
    let on_its_line = |index: Option<usize>| match index.and_then(|index| tokens.get(index)) {
        Some(other) if other.line == token.line && !other.is_string => other.text,
        _ => "",
    };
    let owner = on_its_line(at.checked_sub(2));
    let before = on_its_line(at.checked_sub(1));
    let after = on_its_line(Some(at + 1));
    let is_assigned = after == "=" && on_its_line(Some(at + 2)) != "=";
    let is_typed = matches!(files::extension(file), "cs" | "java" | "c" | "h" | "cpp" | "cc");
    match before {
        // A local variable is nothing that a test could name.
        "let" | "var" | "const" => is_on_unindented_line(tokens, at),
        _ if DEFINERS.contains(&before) => true,
        // `exports.count =`, `self.total =` and `Cart.prototype.add =`.
        "." => is_assigned && matches!(owner, "exports" | "self" | "this" | "prototype"),
        // A Go method, after its receiver.
        ")" => after == "(" && file.ends_with(".go") && is_on_unindented_line(tokens, at),
        // A constant, a field, or a method of a JavaScript class or object.
        "" | "pub" | "async" | "get" => {
            (is_assigned && (token.column == 0 || !token.text.contains(char::is_lowercase)))
                || (after == ":" && !file.ends_with(".py"))
                || (after == "(" && is_followed_by_body(&tokens[at + 1..]))
        }
        // A method or a property, after its type.
        _ => {
            is_typed
                && matches!(after, "(" | "{")
                && (is_word(before) || matches!(before, ">" | "]" | "*" | "?"))
                && !CALLERS.contains(&before)
        }
    }
}

fn is_on_unindented_line(tokens: &[Token<'_>], at: usize) -> bool {
    /// A minified file is one line, which must not be searched for each name.
    const MAX_TOKENS_BEFORE: usize = 20;
    let before = tokens[..=at].iter().rev().take(MAX_TOKENS_BEFORE);
    before.take_while(|token| token.line == tokens[at].line).any(|token| token.column == 0)
}

fn is_followed_by_body(tokens: &[Token<'_>]) -> bool {
    tokens.get(parameters(tokens).len()).is_some_and(|next| matches!(next.text, "{" | ":"))
}

/// The tokens up to the bracket that closes the first one.
fn parameters<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    /// No list of parameters is longer, and an open bracket must not cost the whole file.
    const MAX_TOKENS: usize = 1000;
    let mut depth = 0;
    let end = tokens.iter().take(MAX_TOKENS).position(|token| {
        depth += i32::from(token.text == "(") - i32::from(token.text == ")");
        depth == 0 && token.text == ")"
    });
    &tokens[..end.map_or(0, |end| end + 1)]
}

/// The parameters after a name, and the result's type. A name without parameters has none.
fn signature(tokens: &[Token<'_>]) -> String {
    let line = tokens.first().map_or(0, |token| token.line);
    let mut head = tokens.iter().take(40).take_while(|token| token.line == line);
    let leads_there = |token: &Token<'_>| token.text == "(";
    let Some(open) = head.position(leads_there) else { return String::new() };
    // In `limit = compute(3)` the brackets hold a value, which may change freely.
    let is_function = |token: &Token<'_>| matches!(token.text, "=" | "async" | "function");
    if tokens.first().is_some_and(|token| token.text == "=")
        && !tokens[..open].iter().all(is_function)
    {
        return String::new();
    }
    let parameters = parameters(&tokens[open..]);
    let last_line = parameters.last().map_or(line, |token| token.line);
    let after = tokens[open + parameters.len()..].iter();
    let result =
        after.take_while(|token| token.line == last_line && !matches!(token.text, "{" | "=" | ":"));
    parameters.iter().chain(result).map(|token| token.text).collect::<Vec<_>>().join(" ")
}
