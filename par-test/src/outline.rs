//! What the tests of a package are made of, for a tool that tells whether they were weakened.
//!
//! It takes the engine's parsed definitions, splits the tokens of each into assertions and the
//! rest, and gives each a [`Role`] by its name, its written type and who uses it.

use std::collections::BTreeSet;

use par_engine::{Diagnostics, Place, Shape, Sources, WrittenDefinition, read_definitions};

use crate::discovery::Kind;

/// The definitions of a package and its dependencies, read with the engine's parser.
///
/// It needs only the syntax to be right, so it reads the same before and after the code under test
/// is written.
///
/// ```
/// use par_test::engine::Sources;
/// use par_test::{Outline, Role};
///
/// let expect = "module Expect  import { @core/Nat @core/Test }
///     export dec Same : [Test, Nat, Nat] Test
///     def Same = [test, got, wanted] test.assert(\"same\", got == wanted)";
/// let shapes = "module Shapes  import { @core/Test Expect }
///     def TestArea: [Test] ! = [test] Expect.Same(test, NotWrittenYet(3), 9).done";
/// let sources = Sources::package("demo", [("Expect.par", expect), ("Shapes.par", shapes)]);
///
/// let outline = Outline::of(&sources)?;
/// let test = outline.tests().next().expect("there is one");
/// let helper = outline.reached_from(test).next().expect("it calls one");
/// assert_eq!((helper.id.as_str(), helper.role), ("demo::Expect::Same", Role::Helper));
/// assert_eq!(helper.assertions[0].condition, ["got", "==", "wanted"]);
/// # Ok::<(), par_test::engine::Diagnostics>(())
/// ```
#[derive(Clone, Debug)]
pub struct Outline {
    items: Vec<Item>,
}

/// A definition in an [`Outline`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Item {
    /// `package::dir/Module::Name`. For a test it is the id of its result.
    pub id: String,
    pub(crate) package: String,
    pub(crate) name: String,
    /// All of it, from its name on.
    pub place: Place,
    /// What it is to the tests.
    pub role: Role,
    /// Its own assertions, in the order in which they are written.
    pub assertions: Vec<Assertion>,
    /// The tokens of its body without those of the assertions. An assertion that is added to a
    /// chain, or as a command of its own, leaves them as they are.
    pub other_tokens: Vec<String>,
    /// The definitions that it names, as indices into [`Outline::items`].
    pub uses: Vec<usize>,
}

/// What a definition is to the tests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// It is in the root package, and has a test's name and, as far as is written, a test's type.
    Test,
    /// It is no test, but takes a `Test` or asserts.
    Helper,
    /// It is no function, and tests and helpers use it while no other code does, as with a table of
    /// expected values. A constant that is itself under test looks the same.
    Data,
    /// Anything else.
    Code,
}

/// One `.assert`, as tokens. Spaces, comments, semicolons and trailing commas are left out, and
/// `(label)(condition)` reads as `(label, condition)`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assertion {
    /// Its first argument.
    pub label: Vec<String>,
    /// Its second argument. It is empty if that is sent by a later command.
    pub condition: Vec<String>,
}

impl Outline {
    /// Reads the sources.
    ///
    /// # Errors
    ///
    /// Every syntax error.
    pub fn of(sources: &Sources) -> Result<Self, Diagnostics> {
        let definitions = read_definitions(sources)?;
        let mut outline = Self { items: definitions.iter().map(Item::of).collect() };
        outline.mark_data(&definitions);
        Ok(outline)
    }

    /// Every definition, by file and in the order of each file.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// Those that are tests.
    pub fn tests(&self) -> impl Iterator<Item = &Item> {
        self.items.iter().filter(|item| item.role == Role::Test)
    }

    /// All that an item of this outline uses, directly or not, in any module or dependency.
    pub fn reached_from(&self, item: &Item) -> impl Iterator<Item = &Item> {
        self.closure(item.uses.clone()).into_iter().map(|index| &self.items[index])
    }

    fn closure(&self, mut waiting: Vec<usize>) -> BTreeSet<usize> {
        let mut reached = BTreeSet::new();
        while let Some(index) = waiting.pop() {
            if let Some(item) = self.items.get(index)
                && reached.insert(index)
            {
                waiting.extend(&item.uses);
            }
        }
        reached
    }

    /// Code is every function, every constant that no test comes to, and all that these use. What
    /// is left is there for the tests alone.
    fn mark_data(&mut self, definitions: &[WrittenDefinition]) {
        let all = 0..self.items.len();
        let is_code = |index: &usize| self.items[*index].role == Role::Code;
        let used_by_tests = self.closure(all.clone().filter(|index| !is_code(index)).collect());
        let is_root = |index: &usize| {
            !used_by_tests.contains(index) || is_function(&definitions[*index].tokens)
        };
        let used_by_code = self.closure(all.filter(is_code).filter(is_root).collect());
        for index in used_by_tests.difference(&used_by_code) {
            let item = &mut self.items[*index];
            if item.role == Role::Code {
                item.role = Role::Data;
            }
        }
    }
}

/// Whether a body has behaviour of its own: a function, a choice or a process, boxed or not.
fn is_function(tokens: &[String]) -> bool {
    let starts = ["[", "box", "case", "begin", "unfounded", "chan"];
    tokens.first().is_some_and(|first| starts.contains(&first.as_str()))
}

impl Item {
    fn of(definition: &WrittenDefinition) -> Self {
        let (assertions, other_tokens) = split(&normalised(&definition.tokens));
        let kind = Kind::of(&definition.name).filter(|_| definition.is_in_root);
        let role = match (kind, definition.shape) {
            (Some((Kind::Test, _)), Shape::TakesTest | Shape::Unknown)
            | (Some((Kind::Run, _)), Shape::Unit | Shape::Unknown) => Role::Test,
            (_, Shape::TakesTest) => Role::Helper,
            _ if !assertions.is_empty() => Role::Helper,
            _ => Role::Code,
        };
        Self {
            id: format!("{}::{}::{}", definition.package, definition.module, definition.name),
            package: definition.package.clone(),
            name: definition.name.clone(),
            place: definition.place.clone(),
            role,
            assertions,
            other_tokens,
            uses: definition.uses.clone(),
        }
    }
}

fn opens(token: &str) -> bool {
    matches!(token, "(" | "[" | "{" | "${" | "#{")
}

fn closes(token: &str) -> bool {
    matches!(token, ")" | "]" | "}")
}

/// Leaves out the punctuation that changes nothing.
fn normalised(tokens: &[String]) -> Vec<&str> {
    let mut kept: Vec<&str> = Vec::new();
    for token in tokens {
        match (kept.last().copied(), token.as_str()) {
            (_, ";") => continue,
            (Some(","), next) if closes(next) => _ = kept.pop(),
            _ => {}
        }
        kept.push(token);
    }
    kept
}

/// The assertions of a body, and the tokens that are left without them.
fn split(mut tokens: &[&str]) -> (Vec<Assertion>, Vec<String>) {
    let mut assertions = Vec::new();
    let mut others: Vec<&str> = Vec::new();
    while let [first, rest @ ..] = tokens {
        let [".", "assert", arguments @ ..] = tokens else {
            others.push(first);
            tokens = rest;
            continue;
        };
        let Some((assertion, after)) = assertion(arguments) else {
            others.push(first);
            tokens = rest;
            continue;
        };
        assertions.push(assertion);
        tokens = after;
        // A chain that held nothing but assertions goes as a whole, with its subject.
        let is_chain_over = !matches!(after, ["." | "->", ..]);
        if is_chain_over && ends_with_variable(&others) {
            others.pop();
        }
    }
    (assertions, owned(&others))
}

fn ends_with_variable(tokens: &[&str]) -> bool {
    match tokens {
        [] | [.., ".", _] => false,
        [.., last] => last.starts_with(|first: char| first.is_ascii_lowercase() || first == '_'),
    }
}

/// Reads the arguments of an `.assert`, and gives what follows them too.
fn assertion<'a, 'b>(tokens: &'a [&'b str]) -> Option<(Assertion, &'a [&'b str])> {
    let (inside, after) = parenthesised(tokens)?;
    if let Some(comma) = outermost(inside, |token| token == ",") {
        let assertion =
            Assertion { label: owned(&inside[..comma]), condition: owned(&inside[comma + 1..]) };
        return Some((assertion, after));
    }
    let (condition, after) = parenthesised(after).unwrap_or((&[], after));
    Some((Assertion { label: owned(inside), condition: owned(condition) }, after))
}

/// What is between the parentheses that `tokens` start with, and what follows them.
fn parenthesised<'a, 'b>(tokens: &'a [&'b str]) -> Option<(&'a [&'b str], &'a [&'b str])> {
    let ["(", rest @ ..] = tokens else { return None };
    let end = outermost(rest, closes)?;
    Some((&rest[..end], &rest[end + 1..]))
}

/// The first wanted token that is inside no bracket.
fn outermost(tokens: &[&str], is_wanted: impl Fn(&str) -> bool) -> Option<usize> {
    let mut depth = 0_usize;
    for (index, token) in tokens.iter().enumerate() {
        if depth == 0 && is_wanted(token) {
            return Some(index);
        }
        if opens(token) {
            depth += 1;
        } else if closes(token) {
            depth = depth.saturating_sub(1);
        }
    }
    None
}

fn owned(tokens: &[&str]) -> Vec<String> {
    tokens.iter().map(|token| (*token).to_owned()).collect()
}
