//! Masks what differs between two runs of the same failure.
//!
//! The same digits can be noise or the value under test, so the words around them decide. A line
//! that compares values keeps all but what is plainly noise; any other line loses more.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

const MASK: &str = "#";
/// A time this close to the present came from the clock. It allows for any time zone.
const NEAR_SECONDS: i64 = 36 * 3600;

/// How much of a line on each side of a word decides about it, so that long lines stay cheap.
const CONTEXT_BYTES: usize = 400;

const COMPARISON_WORDS: &[&str] = &[
    "expect", "want", "got", "actual", "receiv", "assert ", "left:", "right:", "==", "!=",
    "should", "but was",
];
const FAILURE_WORDS: &[&str] = &["fail", "error", "wrong", "not ok", "mismatch"];
const BEFORE_AN_ID: &[&str] =
    &["pid", "ppid", "tid", "threadid", "goroutine", "seed", "shuffle", "node", "lwp"];
const BEFORE_A_LONG_ID: &[&str] = &["process", "thread", "worker", "child"];
const BEFORE_A_TOKEN: &[&str] =
    &["run", "request", "req", "trace", "span", "session", "job", "correlation", "txn", "nonce"];
const BEFORE_A_TIMING: &[&str] = &["took", "elapsed", "waited"];
const BEFORE_A_LIKELY_TIMING: &[&str] =
    &["in", "after", "duration", "duration_ms", "time", "latency", "for"];
const TIME_UNITS: &[&str] =
    &["milliseconds", "seconds", "second", "secs", "sec", "ms", "ns", "us", "µs", "μs", "s"];

#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) enum Voice {
    /// A line of a log.
    Log,
    /// A line that is, or may be, about a failure.
    Failure,
    /// A line that shows values under test.
    Comparison,
}

/// Masks noise in the text of one project's failures.
pub(crate) struct Noise {
    /// The project's folder, with a final slash.
    pub(crate) project: String,
    /// Seconds since 1970.
    pub(crate) now: i64,
}

/// A place in a line at which a word starts.
struct Place<'a> {
    before: &'a str,
    rest: &'a str,
    /// The word before, in lower case, if only a few signs stand between.
    previous: &'a str,
    voice: Voice,
}

impl Noise {
    /// `line` without its noise. It is read as at least `voice`.
    pub(crate) fn scrub(&self, line: &str, voice: Voice) -> String {
        let line =
            if self.project.len() > 1 { line.replace(&self.project, "") } else { line.to_owned() };
        let line = super::paths::mask_temporary(&line);
        let lower = line.to_ascii_lowercase();
        let voice = match voice {
            _ if COMPARISON_WORDS.iter().any(|word| lower.contains(word)) => Voice::Comparison,
            Voice::Log if FAILURE_WORDS.iter().any(|word| lower.contains(word)) => Voice::Failure,
            voice => voice,
        };
        let mut scrubbed = String::with_capacity(line.len());
        let mut at = 0;
        let mut previous = 0..0;
        while let Some(start) = line[at..].find(is_word_character).map(|offset| at + offset) {
            scrubbed.push_str(&line[at..start]);
            let before = &line[line.ceil_char_boundary(start.saturating_sub(CONTEXT_BYTES))..start];
            let rest = &line[start..line.floor_char_boundary(start + CONTEXT_BYTES)];
            let is_near = start - previous.end <= 3;
            let place = Place {
                before,
                rest,
                previous: if is_near { &lower[previous] } else { "" },
                voice,
            };
            let noise = self.noise_length(&place);
            at = start + noise.unwrap_or_else(|| run(&line[start..], is_word_character));
            scrubbed.push_str(if noise.is_some() { MASK } else { &line[start..at] });
            previous = start..at;
        }
        scrubbed.push_str(&line[at..]);
        scrubbed
    }

    fn noise_length(&self, place: &Place<'_>) -> Option<usize> {
        let of_any_word = || random_id(place).or_else(|| labelled_token(place));
        if !place.rest.starts_with(|c: char| c.is_ascii_digit()) {
            return of_any_word();
        }
        of_any_word()
            .or_else(|| address(place))
            .or_else(|| self.date_time(place))
            .or_else(|| self.python_time(place))
            .or_else(|| self.epoch(place))
            .or_else(|| timing(place))
            .or_else(|| line_number(place))
            .or_else(|| process_id(place))
    }

    fn date_time(&self, place: &Place<'_>) -> Option<usize> {
        let clock = |text: &str| has_shape(text, "00:00:00").then(|| 8 + fraction(&text[8..]));
        let text = place.rest.get(..19).map(|text| text.replace('/', "-").replace('T', " "));
        let Some(text) = text.filter(|text| has_shape(text, "0000-00-00 00:00:00")) else {
            let is_stamp =
                place.voice == Voice::Log || !place.before.contains(char::is_alphanumeric);
            let is_stamp = is_stamp && !place.before.ends_with(['\'', '"']);
            return clock(place.rest).filter(|_| is_stamp || self.names_today(place.before));
        };
        let then =
            text.parse::<DateTime>().ok().and_then(|time| TimeZone::UTC.to_timestamp(time).ok());
        let is_now = then.is_some_and(|then: Timestamp| self.is_near(then.as_second()));
        (is_now || place.voice == Voice::Log).then(|| 19 + fraction(&place.rest[19..]))
    }

    /// Whether the text has a date of these days, as `date`, `ctime` and HTTP write it.
    fn names_today(&self, text: &str) -> bool {
        let days = [-1, 0, 1].map(|day| Timestamp::from_second(self.now + day * 24 * 3600));
        days.iter().flatten().any(|day| {
            ["%b %e ", "%b %d ", "%d %b "]
                .iter()
                .any(|form| text.contains(&day.strftime(form).to_string()))
        })
    }

    /// The fields of `datetime(2030, 3, 17, 17, 46, 40, 120000)`, if that is about now.
    fn python_time(&self, place: &Place<'_>) -> Option<usize> {
        place.before.strip_suffix("datetime(")?;
        let length = run(place.rest, |c| c.is_ascii_digit() || c == ',' || c == ' ');
        let fields: Vec<&str> = place.rest[..length].split(", ").collect();
        let [year, month, day, _, _, _, _, ..] = fields[..] else { return None };
        let noon: Timestamp = format!("{year}-{month:0>2}-{day:0>2}T12:00Z").parse().ok()?;
        self.is_near(noon.as_second()).then_some(length)
    }

    /// Seconds since 1970, or a thousandth, millionth or billionth of them.
    fn epoch(&self, place: &Place<'_>) -> Option<usize> {
        let length =
            Some(digits(place.rest)).filter(|length| matches!(length, 10 | 13 | 16 | 19))?;
        self.is_near(place.rest[..10].parse().ok()?)
            .then(|| length + fraction(&place.rest[length..]))
    }

    fn is_near(&self, seconds: i64) -> bool {
        (seconds - self.now).abs() < NEAR_SECONDS
    }
}

fn is_word_character(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn run(text: &str, of: impl Fn(char) -> bool) -> usize {
    text.find(|c| !of(c)).unwrap_or(text.len())
}

fn digits(text: &str) -> usize {
    run(text, |c| c.is_ascii_digit())
}

/// The length of a leading `.25` or `,25`.
fn fraction(text: &str) -> usize {
    text.strip_prefix(['.', ','])
        .map(digits)
        .filter(|&count| count > 0)
        .map_or(0, |count| count + 1)
}

/// In `shape`, `0` stands for a digit and `x` for a hex digit.
fn has_shape(text: &str, shape: &str) -> bool {
    text.len() >= shape.len()
        && text.bytes().zip(shape.bytes()).all(|(byte, wanted)| match wanted {
            b'0' => byte.is_ascii_digit(),
            b'x' => byte.is_ascii_hexdigit(),
            _ => byte == wanted,
        })
}

/// A random UUID, Java's `Calc@1b6d3586`, or in a log any long hex string.
fn random_id(place: &Place<'_>) -> Option<usize> {
    let hex = run(place.rest, |c| c.is_ascii_hexdigit());
    if hex == 8 && has_shape(place.rest, "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx") {
        // Versions 3 and 5 are made from a name, and so can be the value under test.
        return (!matches!(place.rest.as_bytes()[14], b'3' | b'5')).then_some(36);
    }
    let is_identity = hex >= 5 && place.before.ends_with('@') && !place.previous.is_empty();
    let is_token = hex >= 12 && place.voice == Voice::Log && digits(place.rest) < hex;
    ((is_identity || is_token) && hex == run(place.rest, is_word_character)).then_some(hex)
}

/// `request 5f3a9c01` and `run_id=8123`, unless values are being compared.
fn labelled_token(place: &Place<'_>) -> Option<usize> {
    let length = run(place.rest, is_word_character);
    if place.voice == Voice::Comparison
        || !place.rest[..length].contains(|c: char| c.is_ascii_digit())
    {
        return None;
    }
    let mut words =
        place.before.rsplit([' ', '_', '-', '=', ':', '#']).filter(|word| !word.is_empty());
    let (label, shortest) = match words.next()? {
        word if word.eq_ignore_ascii_case("id") => (words.next()?, 3),
        word => (word, 6),
    };
    let label = label.trim_start_matches(['(', '[']);
    let is_hex = place.rest[..length].chars().all(|c| c.is_ascii_hexdigit());
    let is_token = BEFORE_A_TOKEN.iter().any(|known| known.eq_ignore_ascii_case(label));
    (is_token && length >= shortest && (is_hex || shortest == 3)).then_some(length)
}

fn address(place: &Place<'_>) -> Option<usize> {
    let hex = place.rest.strip_prefix("0x")?;
    let hex = &hex[..run(hex, |c| c.is_ascii_hexdigit())];
    let value = hex.trim_start_matches('0');
    let is_pointer_sized = (9..=12).contains(&value.len());
    let is_in_a_usual_region =
        ["c00", "7f", "7e", "55", "56"].iter().any(|start| value.starts_with(start));
    let is_address = place.before.ends_with(" +")
        || place.previous == "pc"
        || (place.previous == "at" && hex.len() >= 7)
        || (is_pointer_sized
            && (place.voice < Voice::Comparison
                || is_in_a_usual_region
                || place.before.ends_with(")(")));
    is_address.then_some(2 + hex.len())
}

fn timing(place: &Place<'_>) -> Option<usize> {
    let number = |text: &str| digits(text) + fraction(&text[digits(text)..]);
    let mut length = number(place.rest);
    // `1m2.5s`
    if let Some(seconds) =
        place.rest[length..].strip_prefix('m').map(number).filter(|&length| length > 0)
    {
        length += 1 + seconds;
    }
    let after = place.rest[length..].strip_prefix(' ').unwrap_or(&place.rest[length..]);
    let word = &after[..run(after, char::is_alphabetic)];
    let has_unit = TIME_UNITS.contains(&word);
    let after = if has_unit { &after[word.len()..] } else { &place.rest[length..] };

    let is_quoted =
        place.before.matches(['"', '\'']).count() % 2 == 1 && place.voice == Voice::Comparison;
    let is_aside = place.before.trim_end().ends_with(['(', '['])
        && !place.before.trim_end_matches(['(', '[']).ends_with(is_word_character)
        && after.starts_with([')', ']'])
        && (place.voice < Voice::Comparison
            || (after.len() == 1 && !place.before.ends_with("= [")));
    let is_limit = ["timed out", "gave up"].iter().any(|words| place.before.contains(words));
    let is_timing = BEFORE_A_TIMING.contains(&place.previous)
        || place.previous == "duration_ms"
        || (has_unit && (place.voice == Voice::Log || is_aside))
        || (has_unit
            && BEFORE_A_LIKELY_TIMING.contains(&place.previous)
            && (place.voice < Voice::Comparison || is_limit || place.previous == "after"));
    // `took 3 steps` is a count.
    let is_count = !has_unit && !word.is_empty() && !place.rest[..length].contains('.');
    (is_timing && !is_quoted && !is_count).then_some(place.rest.len() - after.len())
}

/// `calc.rs:12:5`, `check.sh: 12:`, `", line 12`, and the `12 |` beside quoted source.
fn line_number(place: &Place<'_>) -> Option<usize> {
    let length = digits(place.rest);
    let after = &place.rest[length..];
    let file = place.before.trim_end_matches(' ').strip_suffix([':', '(']).unwrap_or_default();
    let extension = file.rsplit_once('.').map_or("", |(_, extension)| extension);
    let follows_file = (1..=5).contains(&extension.len())
        && extension.chars().all(|c| c.is_ascii_lowercase())
        && (place.before.ends_with(':') || after.starts_with([':', ',']));
    let is_named = place.previous == "line"
        && (place.voice < Voice::Comparison
            || place.before.ends_with("\", line ")
            || place.before.ends_with(": line "));
    let is_gutter =
        place.before.trim_matches([' ', '>']).is_empty() && after.trim_start().starts_with('|');
    let column = after.strip_prefix([':', ',']).map(digits).filter(|&count| count > 0);
    (follows_file || is_named || is_gutter).then_some(length + column.map_or(0, |count| count + 1))
}

/// Ids of processes and threads, ports that the system chose, and a test's place in the order.
fn process_id(place: &Place<'_>) -> Option<usize> {
    let length = digits(place.rest);
    let before = place.before;
    let after = &place.rest[length..];
    let named =
        |words: &[&str]| words.iter().any(|word| place.previous.rsplit('_').next() == Some(word));
    let is_owners_id = place.previous == "id"
        && BEFORE_A_LONG_ID.iter().any(|known| before.to_lowercase().contains(known));
    let is_port = length == 5
        && place.rest[..5] >= *"32768"
        && (place.previous == "port"
            || ["localhost:", "127.0.0.1:", "]:"].iter().any(|host| before.ends_with(host)));
    // Python's `id()`, as a mock shows it.
    let is_object_id = place.previous == "id" && (before.ends_with(" id='") && length >= 9);
    let is_id = (named(BEFORE_AN_ID)
        && !is_compared(place)
        && (length >= 3 || !matches!(place.previous, "node" | "seed")))
        || (named(BEFORE_A_LONG_ID) && (length >= 3 || before.ends_with('-')))
        || is_owners_id
        || is_object_id
        || (before.ends_with("' (") && before.contains("thread '"))
        || (before.ends_with("==") && after.starts_with("=="))
        || (place.voice < Voice::Comparison
            && length >= 3
            && before.ends_with('[')
            && after.starts_with(']'))
        || [" Segmentation", " Aborted", " Killed"].iter().any(|word| after.starts_with(word))
        || matches!(before, "ok " | "not ok ");
    (is_id || is_port).then_some(length)
}

/// `{'pid': 7} == {'pid': 9}`: an id on both sides of a comparison is the value under test.
fn is_compared(place: &Place<'_>) -> bool {
    let line = || [place.before, place.rest].concat().to_ascii_lowercase();
    let has_id =
        |side: &str| side.split(|c| !is_word_character(c)).any(|word| word == place.previous);
    place.voice == Voice::Comparison
        && [" == ", " != ", ", want ", ", got "].iter().any(|sign| {
            line().split_once(sign).is_some_and(|(left, right)| has_id(left) && has_id(right))
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn same(voice: Voice, template: &str, one: &str, other: &str) -> bool {
        // 2030-03-17 17:46:40 UTC
        let noise = Noise { project: "/tmp/project/".into(), now: 1_900_000_000 };
        let scrub = |value| noise.scrub(&template.replace("{}", value), voice);
        scrub(one) == scrub(other)
    }

    #[test]
    fn noise_is_masked() {
        for (template, one, other) in [
            ("thread 'adds' ({}) panicked", "22273", "9"),
            ("panicked at src/lib.rs:{}:", "6:36", "17:9"),
            ("  File \"t.py\", line {}, in x", "3", "41"),
            ("check.sh: {}: oops", "3", "4"),
            ("expected 3 rows, got 2 (pid={})", "77", "1234"),
            ("expected 3 rows, got 2 ({})", "15ms", "1.2 s"),
            ("want 3, got 2; took {}", "950µs", "1m2.5s"),
            ("gave up after {}", "5.01 seconds", "5.2 seconds"),
            ("assert <Calc object at {}> == 3", "0x7fdb56ceef10", "0x10a3b4c50"),
            ("got (*T)({}), want nil", "0x176afa4d46c8", "0x6aca016e6c8"),
            ("expected:<Calc@{}>", "1b6d3586", "a54e1f"),
            ("assert <Mock id='{}'> == 3", "139693547441296", "4391826512"),
            ("assert datetime(2030, 3, 17, 17, 46, {}) == 0", "40, 120000", "45, 99"),
            ("ended at Sun Mar 17 {} 2030", "17:46:40", "17:46:45"),
            ("request {} failed", "5f3a9c01", "77120c"),
            ("failed (run_id={})", "8123", "a7x9"),
            ("goroutine {} [running]:", "6", "20"),
            ("Exception in Thread-{}", "1", "2"),
            ("expected no job, got one at {}", "2030-03-17T17:46:40.12", "2030-03-17T17:46:45.9"),
            ("assert {} == 0", "1900000000.25", "1900000003.5"),
            (
                "no order {}",
                "1b9d6bcd-bbfd-4b2d-9b5d-ab8dfbbd4bed",
                "f47ac10b-58cc-4372-a567-0e02b2c3d479",
            ),
            ("connect to 127.0.0.1:{} refused", "41233", "55001"),
            ("no file '/tmp/{}/report.txt'", "export-aBcDeF", "export-qwerty"),
            ("no file 'scratch/{}/report.txt'", "tmpab_9xk2q", "tmpzzzzzzzz"),
            ("no file out/{}/a", "tmp.Xk29aBcD0e", "tmp.aaaaaaaaaa"),
            ("/tmp/pytest-of-me/pytest-{}/test_a0/x", "3", "12"),
            ("C:\\Users\\me\\AppData\\Local\\Temp\\{}\\x", ".tmpAb12Cd", ".tmpzzzzzz"),
        ] {
            assert!(same(Voice::Failure, template, one, other), "{template}");
        }
        assert!(same(Voice::Log, "{} loaded rows, 12ms", "10:00:01", "10:00:07"));
        assert!(same(Voice::Log, "real {}", "0m0.003s", "0m0.012s"));
    }

    #[test]
    fn values_under_test_are_kept() {
        for (template, one, other) in [
            ("got {}, want 0x1f", "0x10", "0x18"),
            ("got {}, want 0xdeadbeefcafe", "0xdeadbeef0000", "0xdeadbeefca00"),
            ("got {}, want 4.5s", "1.5s", "2.5s"),
            ("AssertionError: backoff is {}", "1.5s", "2.5s"),
            ("retry in {}, want 4.5s", "1.5s", "2.5s"),
            ("assert 'took {}' == 'took 5ms'", "1ms", "2ms"),
            ("Delays() = [{}], want [2s]", "1s", "3s"),
            ("Timeout({}) is wrong", "1s", "3s"),
            ("search took {} steps", "7", "9"),
            ("got {}", "2024-01-01T00:00:00", "2024-01-01T01:00:00"),
            ("  left: \"{}\"", "01:00:00", "01:30:00"),
            ("expected an error at line 3, got line {}", "1", "2"),
            ("got port {}", "8080", "8081"),
            ("got /tmp/cache/{}", "v1", "v2"),
            ("got /tmp/{}", "out.txt", "report.txt"),
            ("no file /tmp/project/{}", "settings-one.txt", "settings-two.txt"),
            ("attempt-{}", "1", "2"),
            ("assert {'pid': {}} == {'pid': 4242}", "4001", "4002"),
            ("assert datetime(2024, 1, 1, 0, 0, {}) == 0", "0, 1", "0, 2"),
            ("job {} failed", "1001", "1002"),
            ("cannot run {}", "step_1a", "step_2a"),
        ] {
            assert!(!same(Voice::Failure, template, one, other), "{template}");
        }
        assert!(!same(Voice::Log, "FAIL delay is {}", "1.5s", "2.5s"));
    }

    #[test]
    fn noise_is_found_at_the_end_of_a_very_long_line() {
        let template = "1, é ".repeat(10_000) + "took {}";
        assert!(same(Voice::Failure, &template, "5ms", "17ms"));
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_line_can_be_scrubbed(line in "([0-9]{1,19}|[ :./@(m-]|0x|µs|é|İ|tmp|took|line|😀){0,14}") {
            let scrubbed = Noise { project: String::new(), now: 0 }.scrub(&line, Voice::Log);
            assert!(scrubbed.len() <= line.len());
        }
    }
}
