//! Encodings and spellings that mean the same.

use std::io::BufReader;

use trx_reader::{Format, detect, read_coverage, read_tests};

use crate::labels;

const REPORTS: [(&str, Format); 2] = [
    (r#"<testsuite><testcase name="café😀"/></testsuite>"#, Format::Junit),
    (
        r#"<TestRun><Results><UnitTestResult testName="café😀" outcome="Passed"/></Results></TestRun>"#,
        Format::Trx,
    ),
];

fn encodings(body: &str) -> Vec<Vec<u8>> {
    let declared = |name: &str| format!("<?xml version=\"1.0\" encoding=\"{name}\"?>\r\n{body}");
    let utf16 = |mark: &str, bytes: fn(u16) -> [u8; 2]| {
        (mark.to_owned() + &declared("UTF-16 LE")).encode_utf16().flat_map(bytes).collect()
    };
    vec![
        body.into(),
        format!("\u{feff}{}", declared("utf-8")).into(),
        format!("\n  {}", declared("utf-16")).into(),
        format!("<!-- {} -->{body}", "long ".repeat(9000)).into(),
        body.replace('"', "'").replace('=', "\n\t= ").into(),
        utf16("\u{feff}", u16::to_le_bytes),
        utf16("\u{feff}", u16::to_be_bytes),
    ]
}

#[test]
fn every_encoding_reads_alike_wherever_the_reads_end() {
    for (body, format) in REPORTS {
        for bytes in encodings(body) {
            assert_eq!(detect(&bytes[..]).unwrap().0, format);
            for capacity in [1, 3, 4096] {
                let run = read_tests(BufReader::with_capacity(capacity, &bytes[..])).unwrap();
                assert_eq!(labels(&run), ["café😀"]);
            }
        }
    }
    let body = r#"<coverage><packages><class filename="é.c"><lines><line number="1" hits="1"/>
        </lines></class></packages></coverage>"#;
    for bytes in encodings(body) {
        assert_eq!(read_coverage(&bytes[..]).unwrap().files().next().unwrap().path, "é.c");
    }
}

#[test]
fn legacy_encodings_are_read_as_declared() {
    for (encoding, name, wanted) in [
        ("utf-8", &b"caf\xe9"[..], "caf\u{fffd}"),
        ("ISO-8859-1", b"caf\xe9", "café"),
        ("windows-1251", b"\xe4\xe0", "да"),
        ("Shift_JIS", b"\x83\x65", "テ"),
    ] {
        let head =
            format!("<?xml version='1.0' encoding='{encoding}'?><testsuite><testcase name='");
        let bytes = [head.as_bytes(), name, b"'/></testsuite>"].concat();
        assert_eq!(labels(&read_tests(&bytes[..]).unwrap()), [wanted]);
    }
}

#[test]
fn a_doctype_is_skipped_and_its_entities_stay_as_written() {
    let text = r#"<!DOCTYPE testsuite SYSTEM "missing.dtd" [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]>
        <testsuite><testcase name="&b;&#x1F;"><failure>&b;<![CDATA[<&amp;>]]></failure></testcase></testsuite>"#;
    let test = &read_tests(text.as_bytes()).unwrap().tests[0];
    assert_eq!((&*test.name, test.message.as_deref()), ("&b;\x1f", Some("&b;<&amp;>")));
}
