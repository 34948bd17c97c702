//! Numbers as report producers write them, in any locale.

use std::time::Duration;

/// Seconds such as `0.25`, `0,25`, `2,503.1` or `2.503,1`.
///
/// Of two kinds of separator the last is the decimal one. A lone comma is decimal too: `1,250`
/// is far more often a second and a quarter than a test of twenty minutes.
pub(crate) fn seconds(text: &str) -> Option<Duration> {
    let text = text.trim().trim_end_matches('s');
    let number = text.parse().ok().or_else(|| {
        let (whole, fraction) = text.rsplit_once([',', '.'])?;
        format!("{}.{fraction}", whole.replace([',', '.', ' ', '\u{a0}', '\u{202f}'], ""))
            .parse()
            .ok()
    });
    Duration::try_from_secs_f64(number?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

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
