//! No text panics or hangs the parser, and a comment at its start changes nothing.
#![no_main]

use par_engine::parse_only;

libfuzzer_sys::fuzz_target!(|text: &str| {
    assert_eq!(parse_only(text), parse_only(&format!("/* a /* b */ */\n{text}")));
});
