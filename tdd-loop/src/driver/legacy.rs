//! Carries on a loop that the shell driver `run-test-cycle.sh` began.

use testrig_files::sha256;

use crate::History;

/// Reads `CYCLE=2` and a `SIG=` line for each red cycle. `None` if the text is something else.
pub(super) fn history(text: &str) -> Option<History> {
    let values =
        |key: &'static str| text.lines().filter_map(move |line| line.trim().strip_prefix(key));
    values("CYCLE=").chain(values("SIG=")).next()?;
    Some(History {
        cycles: values("CYCLE=").next().and_then(|count| count.parse().ok()).unwrap_or(0),
        signatures: values("SIG=").map(str::to_owned).collect(),
        ..History::default()
    })
}

/// The signature that the shell driver gives to these last lines of output.
pub(super) fn signature(tail: &[String]) -> String {
    sha256(tail.iter().map(|line| {
        let rules = [timing, address, date_time, temporary_path];
        rules.iter().fold(line.clone(), |line, rule| without(&line, *rule))
    }))
}

/// Removes each piece of `line` that `rule` gives a length for.
fn without(line: &str, rule: fn(&str) -> Option<usize>) -> String {
    let (mut kept, mut rest) = (String::new(), line);
    while let Some(first) = rest.chars().next() {
        let length = rule(rest);
        kept.extend(length.is_none().then_some(first));
        rest = &rest[length.unwrap_or(first.len_utf8())..];
    }
    kept
}

/// What follows one or more characters of a class.
fn after(text: &str, is_of_class: impl Fn(char) -> bool) -> Option<&str> {
    Some(text.trim_start_matches(is_of_class)).filter(|rest| rest.len() < text.len())
}

fn after_digits(text: &str) -> Option<&str> {
    after(text, |c| c.is_ascii_digit())
}

fn timing(text: &str) -> Option<usize> {
    let rest = after_digits(after_digits(text)?.strip_prefix('.')?)?;
    let rest = rest.strip_prefix(' ').unwrap_or(rest);
    let rest = ["seconds", "secs", "ms", "s"].iter().find_map(|unit| rest.strip_prefix(unit))?;
    Some(text.len() - rest.len())
}

fn address(text: &str) -> Option<usize> {
    Some(text.len() - after(text.strip_prefix("0x")?, |c| c.is_ascii_hexdigit())?.len())
}

fn date_time(text: &str) -> Option<usize> {
    let date = text.get(..10)?.bytes().zip("0000-00-00".bytes());
    date.into_iter()
        .all(|(byte, shape)| if shape == b'-' { byte == shape } else { byte.is_ascii_digit() })
        .then_some(())?;
    Some(
        text.len()
            - after(text[10..].strip_prefix(['T', ' '])?, |c| c.is_ascii_digit() || c == ':')?
                .len(),
    )
}

fn temporary_path(text: &str) -> Option<usize> {
    Some(text.len() - after(text.strip_prefix("/tmp/")?, |c| c != ' ')?.len())
}
