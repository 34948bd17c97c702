//! Each format reads the same however its file was saved.

use std::io::BufReader;

use trx_reader::{read_coverage, read_tests};

use crate::coverage_formats::{CLOVER, GO, JACOCO, LCOV, OPENCOVER};
use crate::result_formats::{CTRF, NUNIT, XUNIT};

fn variants(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{text}");
    let mut variants = vec![
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.trim_end().into(),
        format!("\n \n{text}\n\n").into(),
    ];
    if text.starts_with('<') {
        variants.push(text.replace("=\"", " =\n\"").into());
    } else {
        variants.push(text.replace('\n', " \t\n\n  ").into());
    }
    variants
}

#[test]
fn encodings_line_ends_and_spacing_change_nothing() {
    for text in [LCOV, GO, JACOCO, OPENCOVER, CLOVER] {
        for (index, bytes) in variants(text).iter().enumerate() {
            let read = read_coverage(BufReader::with_capacity(3, &bytes[..]));
            assert_eq!(read.unwrap(), read_coverage(text.as_bytes()).unwrap(), "{index} of {text}");
        }
    }
    for text in [NUNIT, XUNIT, CTRF] {
        for (index, bytes) in variants(text).iter().enumerate() {
            let read = read_tests(BufReader::with_capacity(3, &bytes[..]));
            assert_eq!(read.unwrap(), read_tests(text.as_bytes()).unwrap(), "{index} of {text}");
        }
    }
}
