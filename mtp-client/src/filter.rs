//! The filter expressions of `dotnet test`, such as `Category!=Slow&FullyQualifiedName~Cart`.
//!
//! They are evaluated here, on a module's listing, so they mean the same with every framework and
//! on both platforms. `&` binds tighter than `|`, and letter case never counts.

use std::iter::Peekable;
use std::str::Chars;

use testrig_model::{Problem, ProblemKind};

use crate::names::TestNode;

const MAX_DEPTH: usize = 100;
/// What has a meaning in an expression, unless a backslash precedes it.
const SPECIAL: &str = r"\()&|=!~";

#[derive(Debug)]
pub(crate) enum Filter {
    Any(Vec<Filter>),
    All(Vec<Filter>),
    Condition(Condition),
}

/// The texts are in lower case.
#[derive(Debug)]
pub(crate) struct Condition {
    property: String,
    value: String,
    is_exact: bool,
    is_negated: bool,
}

impl Filter {
    /// Whether `text` starts like an expression: with a property's name and an operator.
    pub(crate) fn is_expression(text: &str) -> bool {
        let text = text.trim_start_matches(|c: char| c == '(' || c.is_whitespace());
        let rest = text.trim_start_matches(|c: char| c.is_alphanumeric() || "_.-".contains(c));
        let has_operator = |operator: &&str| rest.trim_start().starts_with(operator);
        rest.len() < text.len() && ["=", "!=", "~", "!~"].iter().any(has_operator)
    }

    pub(crate) fn parse(text: &str) -> Result<Self, Problem> {
        let mut parser = Parser { rest: text.chars().peekable() };
        let parsed = parser.any(0).and_then(|filter| match parser.rest.peek() {
            None => Ok(filter),
            Some(c) => Err(format!("`{c}` is out of place")),
        });
        parsed.map_err(|cause| {
            let column = text.chars().count() - parser.rest.count() + 1;
            let message =
                format!("the filter `{text}` is malformed at character {column}: {cause}");
            Problem::new(ProblemKind::Setup, message).with_hint(format!(
                "write it like Category!=Slow&FullyQualifiedName~Cart; \
                 in a value, put a backslash before each of {SPECIAL}"
            ))
        })
    }

    pub(crate) fn matches(&self, test: &TestNode) -> bool {
        match self {
            Self::Any(parts) => parts.iter().any(|part| part.matches(test)),
            Self::All(parts) => parts.iter().all(|part| part.matches(test)),
            Self::Condition(condition) => condition.matches(test),
        }
    }
}

impl Condition {
    /// A negated condition holds if none of the property's values matches, also if it has none.
    fn matches(&self, test: &TestNode) -> bool {
        let is_match = |value: &String| {
            let value = value.to_lowercase();
            if self.is_exact { value == self.value } else { value.contains(&self.value) }
        };
        values_of(&self.property, test).iter().any(is_match) != self.is_negated
    }
}

/// The values that VSTest's adapters give a property.
fn values_of(property: &str, test: &TestNode) -> Vec<String> {
    match property {
        "fullyqualifiedname" => vec![test.qualified_name()],
        "displayname" => vec![test.display.clone()],
        "classname" => Vec::from_iter(test.class.clone()),
        // For MSTest and NUnit this is the display name. xUnit starts that with the class.
        "name" => {
            let after_class = |class: &String| test.display.strip_prefix(class)?.strip_prefix('.');
            vec![test.class.as_ref().and_then(after_class).unwrap_or(&test.display).into()]
        }
        "category" | "testcategory" => {
            test.traits.iter().filter_map(|label| label.category()).map(Into::into).collect()
        }
        _ => {
            let named = test.traits.iter().filter(|label| label.key.to_lowercase() == property);
            named.map(|label| label.value.clone()).collect()
        }
    }
}

/// A recursive descent, with a method for each rule:
///
/// ```text
/// any       = all { "|" all }
/// all       = operand { "&" operand }
/// operand   = "(" any ")" | condition
/// condition = word [ [ "!" ] ( "=" | "~" ) word ]
/// ```
struct Parser<'a> {
    rest: Peekable<Chars<'a>>,
}

impl Parser<'_> {
    fn any(&mut self, depth: usize) -> Result<Filter, String> {
        let mut parts = vec![self.all(depth)?];
        while self.takes('|') {
            parts.push(self.all(depth)?);
        }
        Ok(Filter::Any(parts))
    }

    fn all(&mut self, depth: usize) -> Result<Filter, String> {
        let mut parts = vec![self.operand(depth)?];
        while self.takes('&') {
            parts.push(self.operand(depth)?);
        }
        Ok(Filter::All(parts))
    }

    fn operand(&mut self, depth: usize) -> Result<Filter, String> {
        if !self.takes('(') {
            return self.condition().map(Filter::Condition);
        }
        if depth == MAX_DEPTH {
            return Err(format!("its brackets nest deeper than {MAX_DEPTH}"));
        }
        let inner = self.any(depth + 1)?;
        if !self.takes(')') {
            return Err("a `)` is missing".into());
        }
        Ok(inner)
    }

    fn condition(&mut self) -> Result<Condition, String> {
        let first = self.word()?;
        let is_negated = self.takes('!');
        let is_exact = self.takes('=');
        if is_exact || self.takes('~') {
            return Ok(Condition { property: first, value: self.word()?, is_exact, is_negated });
        }
        if is_negated {
            return Err("`=` or `~` must follow `!`".into());
        }
        // A word by itself is a part of the qualified name.
        Ok(Condition { property: "fullyqualifiedname".into(), value: first, is_exact, is_negated })
    }

    fn word(&mut self) -> Result<String, String> {
        let mut word = String::new();
        while let Some(c) = self.rest.next_if(|&c| c == '\\' || !SPECIAL.contains(c)) {
            if c == '\\' {
                let escaped = self.rest.next_if(|&c| SPECIAL.contains(c));
                word.push(escaped.ok_or("a backslash escapes nothing")?);
            } else {
                word.push(c);
            }
        }
        match word.trim() {
            "" => Err("a name or a value is missing".into()),
            word => Ok(word.to_lowercase()),
        }
    }

    /// Passes over spaces, and over `wanted` if it comes next. Says whether it did.
    fn takes(&mut self, wanted: char) -> bool {
        while self.rest.next_if(|c| c.is_whitespace()).is_some() {}
        self.rest.next_if_eq(&wanted).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::names::Trait;

    #[test]
    fn expressions_mean_what_they_do_in_dotnet_test() {
        let test = TestNode {
            display: "Shop.Cart.Adds(n: 1)".into(),
            class: Some("Shop.Cart".into()),
            method: Some("Adds".into()),
            traits: vec![Trait::new("Slow", ""), Trait::new("Priority", "2")],
            ..TestNode::default()
        };
        for (text, wanted) in [
            ("FullyQualifiedName=shop.cart.adds", true),
            ("FullyQualifiedName=Shop.Cart", false),
            ("FullyQualifiedName!~Cart", false),
            ("TestCategory=slow & Category~LO", true),
            ("Category!=Slow", false),
            ("Owner!=me", true),
            ("Owner~me", false),
            (r"Name=Adds\(n: 1\)&DisplayName~Shop&ClassName=Shop.Cart", true),
            ("Priority=2|Priority=1&Category=Fast", true),
            ("( Priority=2|Priority=1 ) & Category=Fast", false),
            ("Priority=1|Cart", true),
        ] {
            assert!(Filter::is_expression(text), "{text}");
            assert_eq!(Filter::parse(text).unwrap().matches(&test), wanted, "{text}");
        }
    }

    #[test]
    fn other_text_is_literal() {
        for text in ["Adds", "Adds(a=1)", "T::C::Adds", "one plus one = two", "=", "A|B", "ok!"] {
            assert!(!Filter::is_expression(text), "{text}");
        }
    }

    #[test]
    fn a_malformed_expression_is_refused_with_its_place() {
        let deep = "(".repeat(100_000) + "A=1";
        for text in ["A=", "A=1&", "(A=1", "A=1)", "A==1", "A=f(x)", r"A=\d", "A=1&B!2", &deep] {
            assert!(Filter::parse(text).is_err(), "{text}");
        }
        assert!(Filter::parse("A=f(x)").unwrap_err().message.contains("at character 4"));
    }
}
