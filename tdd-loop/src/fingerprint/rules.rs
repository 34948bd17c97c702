//! The table of what counts as noise.
//!
//! The same digits can be noise or the value under test, so a rule has a pattern for the text to
//! mask, and conditions on what stands around it. The first rule that holds at a word wins.
//! Fingerprints are stored: a loop that is under way sees any change here as a new failure.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::pattern::Pattern;
use super::word::{LineKind, Word, is_word_character};

/// A time this close to the present came from the clock. It allows for any time zone.
const NEAR_SECONDS: i64 = 36 * 3600;

const BEFORE_AN_ID: &[&str] =
    &["pid", "ppid", "tid", "threadid", "goroutine", "seed", "shuffle", "node", "lwp"];
const BEFORE_A_LONG_ID: &[&str] = &["process", "thread", "worker", "child"];
const BEFORE_A_TOKEN: &[&str] =
    &["run", "request", "req", "trace", "span", "session", "job", "correlation", "txn", "nonce"];
const BEFORE_A_TIMING: &[&str] = &["took", "elapsed", "waited", "duration_ms"];
const BEFORE_A_LIKELY_TIMING: &[&str] = &["in", "after", "duration", "time", "latency", "for"];

static ANY_UUID: Pattern = Pattern::new(r"[[:xdigit:]]{8}(?:-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}");

struct Rule {
    /// Whether the pattern is tried at a word. This is far cheaper than the pattern.
    applies: fn(&Word<'_>) -> bool,
    pattern: Pattern,
    /// Whether the text that matched is noise.
    confirms: fn(&Word<'_>, &str) -> bool,
}

const fn mask(pattern: &'static str) -> Rule {
    Rule { applies: |_| true, pattern: Pattern::new(pattern), confirms: |_, _| true }
}

impl Rule {
    const fn at(mut self, applies: fn(&Word<'_>) -> bool) -> Self {
        self.applies = applies;
        self
    }

    const fn only_if(mut self, confirms: fn(&Word<'_>, &str) -> bool) -> Self {
        self.confirms = confirms;
        self
    }
}

static RULES: [Rule; 31] = [
    // A UUID. Versions 3 and 5 are made from a name, and so can be the value under test.
    mask(r"(?i)[\da-f]{8}-[\da-f]{4}-[0-246-9a-f][\da-f]{3}-[\da-f]{4}-[\da-f]{12}")
        .at(|word| word.text.len() == 8),
    // Java's `Calc@1b6d3586`.
    mask(r"[[:xdigit:]]{5,}")
        .at(|word| word.follows("@") && !word.previous.is_empty())
        .only_if(|word, found| found == word.text && ANY_UUID.prefix_of(word.rest).is_none()),
    // In a log, any long hex string that is not a plain number.
    mask(r"[[:xdigit:]]{12,}")
        .at(|word| word.line == LineKind::Log && word.text.len() >= 12)
        .only_if(|word, found| found == word.text && found.contains(char::is_alphabetic)),
    // `request 5f3a9c01` and `run_id=8123`.
    mask(r"[[:xdigit:]]{6,}")
        .at(|word| may_be_token(word) && is_token_label(word.label(0)))
        .only_if(|word, found| found == word.text),
    mask(r"\w{3,}").at(|word| {
        may_be_token(word)
            && word.label(0).eq_ignore_ascii_case("id")
            && is_token_label(word.label(1))
    }),
    // Addresses: an offset in a stack trace, `object at 0x10a3b4c50`, and what has the 9 to 12
    // digits of a pointer. Among compared values, that must be Go's `(*T)(0x…)` or lie where heaps
    // and stacks do.
    mask(r"0x[[:xdigit:]]*").at(|word| word.follows(" +") || word.previous == "pc"),
    mask(r"0x[[:xdigit:]]{7,}").at(|word| word.previous == "at"),
    mask(r"(0x0*[1-9a-fA-F][[:xdigit:]]{8,11})(?:[^[:xdigit:]]|$)")
        .at(|word| word.text.starts_with("0x") && (!word.is_in_comparison() || word.follows(")("))),
    mask(r"(0x0*(?:c00|(?:7[ef]|5[56])[[:xdigit:]])[[:xdigit:]]{6,9})(?:[^[:xdigit:]]|$)")
        .at(|word| word.text.starts_with("0x")),
    // Times: with a date, without one, as Python's `datetime(2030, 3, 17, 17, 46, 40, 120000)`,
    // and as seconds since 1970 or a thousandth, millionth or billionth of them.
    mask(r"\d{4}[-/]\d\d[-/]\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?")
        .at(|word| word.text.len() == 4)
        .only_if(|word, found| word.line == LineKind::Log || is_near(word, date_time(found))),
    mask(r"\d\d:\d\d:\d\d(?:[.,]\d+)?")
        .at(|word| word.text.len() == 2)
        .only_if(|word, _| is_log_stamp(word) || follows_todays_date(word)),
    mask(r"\d+(?:, \d*){6,}")
        .at(|word| word.follows("datetime("))
        .only_if(|word, found| is_near(word, python_date(found))),
    mask(r"(\d{10}(?:\d{3}){0,3}(?:[.,]\d+)?)(?:\D|$)")
        .at(|word| word.text.len() >= 10)
        .only_if(|word, found| is_near(word, found[..10].parse().ok())),
    // Timings: `15ms`, `1.2 s` and `1m2.5s`; and with no unit, `took 1.5`.
    mask(r"\d+(?:[.,]\d+)?(?:m\d+(?:[.,]\d+)?)? ?(?:milliseconds|seconds?|secs?|[mnuµμ]?s)")
        .only_if(is_timing),
    mask(r"\d+(?:[.,]\d+)?(?:m\d+(?:[.,]\d+)?)?")
        .at(|word| BEFORE_A_TIMING.contains(&word.previous) && !is_in_compared_string(word))
        .only_if(|word, found| !is_count(word, found)),
    // Line numbers: `calc.rs:12:5`, `check.sh: 12:`, `Calc.cs(12,5)`, `", line 12`, and the
    // `12 |` beside quoted source.
    mask(r"\d+(?:[:,]\d+)?").at(|word| word.follows(":") && follows_file_name(word)),
    mask(r"\d+[:,]\d+|(\d+)[:,]").at(follows_file_name),
    mask(r"\d+(?:[:,]\d+)?").at(|word| {
        word.previous == "line"
            && (!word.is_in_comparison() || word.follows("\", line ") || word.follows(": line "))
    }),
    mask(r"(\d+)\s*\|").at(|word| word.before.trim_matches([' ', '>']).is_empty()),
    // Ids of processes and threads: `pid=77`, `worker 123`, `Thread-1` and `Thread ID: 4`. A small
    // number after `node` or `seed` was chosen by the test.
    mask(r"\d{3,}").at(|word| word.is_named(BEFORE_AN_ID) && !is_compared_id(word)),
    mask(r"\d+").at(|word| {
        word.is_named(BEFORE_AN_ID)
            && !matches!(word.previous, "node" | "seed")
            && !is_compared_id(word)
    }),
    mask(r"\d{3,}").at(|word| word.is_named(BEFORE_A_LONG_ID)),
    mask(r"\d+").at(|word| word.follows("-") && word.is_named(BEFORE_A_LONG_ID)),
    mask(r"\d+").at(|word| {
        word.previous == "id"
            && BEFORE_A_LONG_ID.iter().any(|owner| word.before.to_lowercase().contains(owner))
    }),
    // Rust's `thread 'adds' (22273)`, a sanitizer's `==123==`, syslog's `app[123]`, and a shell's
    // `123 Killed`.
    mask(r"\d+").at(|word| word.follows("' (") && word.before.contains("thread '")),
    mask(r"(\d+)==").at(|word| word.follows("==")),
    mask(r"(\d{3,})\]").at(|word| word.follows("[") && !word.is_in_comparison()),
    mask(r"(\d+) (?:Segmentation|Aborted|Killed)")
        .at(|word| word.after(word.text).starts_with(' ')),
    // Python's `id()`, as a mock shows it.
    mask(r"\d{9,}").at(|word| word.follows(" id='")),
    // A test's place in the order, in TAP.
    mask(r"\d+").at(|word| matches!(word.before, "ok " | "not ok ")),
    // A port in the range from which the system chooses.
    mask(r"(\d{5})(?:\D|$)")
        .at(|word| {
            word.previous == "port"
                || ["localhost:", "127.0.0.1:", "]:"].iter().any(|host| word.follows(host))
        })
        .only_if(|_, found| found >= "32768"),
];

/// The noise that starts at `word`, if any does. It may be shorter or longer than the word.
pub(super) fn noise_at<'a>(word: &Word<'a>) -> Option<&'a str> {
    // No rule matches an ordinary word, and most words are ordinary.
    let is_long_hex = word.text.len() >= 5 && word.text.chars().all(|c| c.is_ascii_hexdigit());
    if !word.has_digit() && !is_long_hex {
        return None;
    }
    for rule in &RULES {
        if (rule.applies)(word)
            && let Some(found) = rule.pattern.prefix_of(word.rest)
            && (rule.confirms)(word, found)
        {
            return Some(found);
        }
    }
    None
}

fn may_be_token(word: &Word<'_>) -> bool {
    !word.is_in_comparison() && word.has_digit()
}

fn is_token_label(label: &str) -> bool {
    let label = label.trim_start_matches(['(', '[']);
    BEFORE_A_TOKEN.iter().any(|known| known.eq_ignore_ascii_case(label))
}

/// Whether a time, in seconds since 1970, is about now. Text that is no valid time is not.
fn is_near(word: &Word<'_>, time: Option<i64>) -> bool {
    time.is_some_and(|seconds| (seconds - word.now).abs() < NEAR_SECONDS)
}

/// `2030-03-17 17:46:40`, in seconds since 1970.
fn date_time(text: &str) -> Option<i64> {
    let time: DateTime = text.get(..19)?.replace('/', "-").parse().ok()?;
    Some(TimeZone::UTC.to_timestamp(time).ok()?.as_second())
}

/// Noon on the day of `2030, 3, 17, …`, in seconds since 1970.
fn python_date(fields: &str) -> Option<i64> {
    let fields: Vec<&str> = fields.split(", ").collect();
    let [year, month, day, ..] = fields[..] else { return None };
    let noon: Timestamp = format!("{year}-{month:0>2}-{day:0>2}T12:00Z").parse().ok()?;
    Some(noon.as_second())
}

/// Whether a time of day is in a log or starts its line, and is not quoted.
fn is_log_stamp(word: &Word<'_>) -> bool {
    let starts_line = !word.before.contains(char::is_alphanumeric);
    (word.line == LineKind::Log || starts_line) && !word.before.ends_with(['\'', '"'])
}

/// Whether the line has a date of these days, as `date`, `ctime` and HTTP write it.
fn follows_todays_date(word: &Word<'_>) -> bool {
    for offset in [-1, 0, 1] {
        let Ok(day) = Timestamp::from_second(word.now + offset * 24 * 3600) else { continue };
        for form in ["%b %e ", "%b %d ", "%d %b "] {
            if word.before.contains(&day.strftime(form).to_string()) {
                return true;
            }
        }
    }
    false
}

/// Whether a duration says how long something took, and is not a value such as a back-off.
fn is_timing(word: &Word<'_>, duration: &str) -> bool {
    // The `s` of `3 steps` is no unit.
    if word.after(duration).starts_with(char::is_alphabetic) || is_in_compared_string(word) {
        return false;
    }
    if word.line == LineKind::Log
        || BEFORE_A_TIMING.contains(&word.previous)
        || is_aside(word, duration)
    {
        return true;
    }
    let is_about_a_limit = word.before.contains("timed out") || word.before.contains("gave up");
    BEFORE_A_LIKELY_TIMING.contains(&word.previous)
        && (!word.is_in_comparison() || is_about_a_limit || word.previous == "after")
}

/// `failed (15ms)`, but neither the call `Timeout(1s)` nor the list in `got = [1s]`.
fn is_aside(word: &Word<'_>, duration: &str) -> bool {
    let after = word.after(duration);
    let is_in_brackets =
        word.before.trim_end().ends_with(['(', '[']) && after.starts_with([')', ']']);
    let is_argument = word.before.trim_end_matches(['(', '[']).ends_with(is_word_character);
    let ends_the_line = after.len() == 1 && !word.follows("= [");
    is_in_brackets && !is_argument && (!word.is_in_comparison() || ends_the_line)
}

/// `took 3 steps`: a whole number before a word.
fn is_count(word: &Word<'_>, number: &str) -> bool {
    let after = word.after(number);
    let next = after.strip_prefix(' ').unwrap_or(after);
    next.starts_with(char::is_alphabetic) && !number.contains('.')
}

fn is_in_compared_string(word: &Word<'_>) -> bool {
    word.is_in_comparison() && word.before.matches(['"', '\'']).count() % 2 == 1
}

/// After `calc.rs:` or `Calc.cs(`.
fn follows_file_name(word: &Word<'_>) -> bool {
    let Some(file) = word.before.trim_end_matches(' ').strip_suffix([':', '(']) else {
        return false;
    };
    let Some((_, extension)) = file.rsplit_once('.') else { return false };
    (1..=5).contains(&extension.len()) && extension.chars().all(|c| c.is_ascii_lowercase())
}

/// `{'pid': 7} == {'pid': 9}`: an id on both sides of a comparison is the value under test.
fn is_compared_id(word: &Word<'_>) -> bool {
    if !word.is_in_comparison() {
        return false;
    }
    let line = [word.before, word.rest].concat().to_ascii_lowercase();
    let has_id =
        |side: &str| side.split(|c| !is_word_character(c)).any(|name| name == word.previous);
    [" == ", " != ", ", want ", ", got "].iter().any(|sign| {
        line.split_once(sign).is_some_and(|(left, right)| has_id(left) && has_id(right))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_pattern_compiles() {
        assert!(super::ANY_UUID.regex().is_some());
        for (index, rule) in super::RULES.iter().enumerate() {
            assert!(rule.pattern.regex().is_some(), "rule {index}");
        }
    }
}
