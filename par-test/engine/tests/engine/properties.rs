//! Generated programs, against a model of what they should give.

use par_engine::{Program, Sources};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::evaluate;

/// A sum as Par text, and its value.
fn arithmetic() -> impl Strategy<Value = (String, i128)> {
    let number = prop_oneof![-9..9_i64, Just(i64::MAX), Just(i64::MIN)];
    number.prop_map(|number| (number.to_string(), i128::from(number))).prop_recursive(
        4,
        16,
        2,
        |inner| {
            (inner.clone(), 0..4_usize, inner).prop_map(|((a, x), operator, (b, y))| {
                let quotient = if y == 0 { Some(0) } else { x.checked_div(y) };
                match [x.checked_add(y), x.checked_sub(y), x.checked_mul(y), quotient][operator] {
                    Some(value) => {
                        (format!("{{{a} {} {b}}}", ["+", "-", "*", "/"][operator]), value)
                    }
                    None => (a, x),
                }
            })
        },
    )
}

#[derive(Clone, Debug)]
enum Pattern {
    Text(String),
    AtLeast(usize),
    AtMost(usize),
    Repeat(Box<Pattern>),
    Two(&'static str, Box<Pattern>, Box<Pattern>),
}

impl Pattern {
    fn any() -> impl Strategy<Value = Self> {
        let leaf = prop_oneof![
            Just(Self::Text("a".into())),
            Just(Self::Text("ab".into())),
            Just(Self::Text(String::new())),
            (0..3_usize).prop_map(Self::AtLeast),
            (0..3_usize).prop_map(Self::AtMost),
        ];
        leaf.prop_recursive(3, 10, 2, |inner| {
            let two =
                (prop::sample::select(&["concat", "and", "or"][..]), inner.clone(), inner.clone());
            prop_oneof![
                inner.prop_map(|inner| Self::Repeat(inner.into())),
                two.prop_map(|(kind, a, b)| Self::Two(kind, a.into(), b.into())),
            ]
        })
    }

    fn source(&self) -> String {
        match self {
            Self::Text(text) => format!(".str {text:?}"),
            Self::AtLeast(count) => format!(".min {count}"),
            Self::AtMost(count) => format!(".max {count}"),
            Self::Repeat(inner) => format!(".repeat {}", inner.source()),
            Self::Two(kind, a, b) => format!(".{kind} *({}, {})", a.source(), b.source()),
        }
    }

    fn matches(&self, text: &str) -> bool {
        let splits = |from| (from..=text.len()).map(|at| text.split_at(at));
        match self {
            Self::Text(own) => own == text,
            Self::AtLeast(count) => text.len() >= *count,
            Self::AtMost(count) => text.len() <= *count,
            Self::Repeat(inner) => {
                text.is_empty() || splits(1).any(|(a, b)| inner.matches(a) && self.matches(b))
            }
            Self::Two("and", a, b) => a.matches(text) && b.matches(text),
            Self::Two("or", a, b) => a.matches(text) || b.matches(text),
            Self::Two(_, first, second) => {
                splits(0).any(|(a, b)| first.matches(a) && second.matches(b))
            }
        }
    }
}

const TOKENS: &[&str] = &[
    "def A =",
    "type T =",
    "x",
    "A",
    "T",
    "1",
    "\"a\"",
    "`",
    "${",
    "!",
    "?",
    "(",
    ")",
    "[",
    "]",
    "{",
    "}",
    ",",
    ".a",
    ".case",
    ".begin",
    ".loop",
    "=>",
    "<>",
    "<",
    ">",
    "chan",
    "do",
    "in",
    "let",
    "=",
    "if",
    "is",
    "box",
    "self",
    "recursive",
    "either",
    ":",
];

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    #[test]
    fn integers_do_not_overflow((text, value) in arithmetic()) {
        prop_assert_eq!(evaluate(&format!("def Main = `#{{{text}}}`")), value.to_string());
    }

    #[test]
    fn a_match_is_leftmost_and_then_longest(
        prefix in Pattern::any(),
        suffix in Pattern::any(),
        letters in prop::collection::vec(prop::sample::select(&['a', 'b'][..]), 1..7),
    ) {
        let text: String = letters.into_iter().collect();
        let splits = (0..=text.len()).filter(|at| prefix.matches(&text[..*at]));
        let mut found = splits.flat_map(|at| (at.max(1)..=text.len()).rev().map(move |end| (at, end)));
        let found = found.find(|(at, end)| suffix.matches(&text[*at..*end]));
        let wanted = found.map_or("fail".into(), |(at, end)| format!("{}|{}", &text[..at], &text[at..end]));
        let program = format!(
            "def Main = String.Parse({text:?}).case {{
               .empty! => \"end\",
               .ready parser => Try.Ok(parser.minMax({}, {})).case {{
                 .match(a, b) rest => let _ = String.Close(rest) in `${{a}}|${{b}}`,
                 .fail parser => let _ = parser.close in \"fail\" }} }}",
            prefix.source(),
            suffix.source(),
        );
        prop_assert_eq!(evaluate(&program), wanted);
    }

    #[test]
    fn every_error_has_a_place_and_a_hint(tokens in prop::collection::vec(prop::sample::select(TOKENS), 0..12)) {
        let text = format!("def B = {}", tokens.join(" "));
        if let Err(errors) = Program::compile(&Sources::lone("Main.par", &text)) {
            prop_assert!(!errors.is_empty() && errors.iter().all(|error| error.place.is_some() && error.hint.is_some()), "{errors}");
        }
    }
}
