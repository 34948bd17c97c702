//! Numbers as report producers write them, in any locale.

use std::time::Duration;

/// Seconds such as `0.25`, `0,25`, `2,503.1` or `2.503,1`.
///
/// Of two kinds of separator the last is the decimal one. A lone comma is decimal too: `1,250`
/// is far more often a second and a quarter than a test of twenty minutes.
pub(crate) fn seconds(text: &str) -> Option<Duration> {
    let text = text.trim().trim_end_matches('s');
    let number = match text.parse() {
        Ok(number) => number,
        Err(_) => {
            let (whole, fraction) = text.rsplit_once([',', '.'])?;
            let whole = whole.replace([',', '.', ' ', '\u{a0}', '\u{202f}'], "");
            format!("{whole}.{fraction}").parse().ok()?
        }
    };
    Duration::try_from_secs_f64(number).ok()
}

/// .NET's `[days.]hours:minutes:seconds[.fraction]`.
pub(crate) fn time_span(text: &str) -> Option<Duration> {
    // Nearly always `hh:mm:ss.fffffff`, which needs no search for its parts.
    if let [h, hh, b':', m, mm, b':', s, ss, b'.', fraction @ ..] = text.as_bytes()
        && let [Some(hours), Some(minutes), Some(whole), Some(ticks)] =
            [&[*h, *hh], &[*m, *mm], &[*s, *ss], fraction].map(digits)
        && fraction.len() == 7
    {
        return Some(Duration::new((hours * 60 + minutes) * 60 + whole, ticks as u32 * 100));
    }
    let Some((hours, rest)) = text.split_once(':') else { return seconds(text) };
    let (days, hours) = hours.split_once('.').unwrap_or(("0", hours));
    let (minutes, rest) = rest.split_once(':')?;
    let (whole, fraction) = rest.split_once(['.', ',']).unwrap_or((rest, "0"));
    let number = |text: &str| text.parse::<u32>().ok().map(u64::from);
    let whole =
        ((number(days)? * 24 + number(hours)?) * 60 + number(minutes)?) * 60 + number(whole)?;
    let fraction = fraction.get(..9).unwrap_or(fraction);
    let nanoseconds = fraction.parse::<u32>().ok()? * 10_u32.pow(9 - fraction.len() as u32);
    Some(Duration::new(whole, nanoseconds))
}

/// A count such as `3`, `3.0` or `1e+20`. One that overflowed into the negative was still hit.
#[inline]
pub(crate) fn count(text: &(impl AsRef<[u8]> + ?Sized)) -> Option<u64> {
    digits(text.as_ref()).or_else(|| unusual_count(text.as_ref()))
}

#[cold]
fn unusual_count(text: &[u8]) -> Option<u64> {
    let text = str::from_utf8(text).ok()?.trim();
    if let Ok(count) = text.parse() {
        return Some(count);
    }
    let number: f64 = text.replace(',', ".").parse().ok()?;
    if number.is_nan() {
        None
    } else if number < 0.0 {
        // -1 is taken for "no count", and not for an overflow.
        Some(u64::from(number < -1.0))
    } else {
        Some(number.ceil() as u64)
    }
}

/// The number of a line or a column.
#[inline]
pub(crate) fn line_number(text: &(impl AsRef<[u8]> + ?Sized)) -> Option<u32> {
    count(text)?.try_into().ok()
}

/// Plain digits, too few to overflow.
#[inline]
pub(crate) fn digits(text: &[u8]) -> Option<u64> {
    if !(1..20).contains(&text.len()) {
        return None;
    }
    let mut sum = 0;
    for byte in text {
        if !byte.is_ascii_digit() {
            return None;
        }
        sum = sum * 10 + u64::from(byte - b'0');
    }
    Some(sum)
}

/// The two counts in `50% (1/2)`.
pub(crate) fn out_of(text: &str) -> Option<(u32, u32)> {
    let mut parts = text.as_bytes().strip_suffix(b")")?.rsplit(|byte| matches!(byte, b'(' | b'/'));
    let mut next = || digits(parts.next()?.trim_ascii())?.try_into().ok();
    let valid = next()?;
    Some((next()?, valid))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_time_spans_and_counts() {
        assert_eq!(time_span("00:01:02.5000001"), Some(Duration::new(62, 500_000_100)));
        assert_eq!(time_span("1.00:00:01,5"), Some(Duration::from_millis(86_401_500)));
        assert_eq!(
            ["3", "3,0", "1e+30", "-1", "-2147483648"].map(count),
            [3, 3, u64::MAX, 0, 1].map(Some)
        );
        assert_eq!((count("NaN"), out_of("50,0% (1 / 2)")), (None, Some((1, 2))));
    }

    #[test]
    fn reads_seconds_in_any_locale() {
        for (text, millis) in [
            ("0.25", 250),
            ("0,25", 250),
            ("2,503.5", 2_503_500),
            ("2.503,5", 2_503_500),
            ("1e-3", 1),
        ] {
            assert_eq!(seconds(text), Some(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "NaN", "-1", "1e99", "soon"] {
            assert_eq!(seconds(text), None, "{text}");
        }
    }
}
