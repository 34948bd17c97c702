//! No input makes format detection or the JSON reader panic or hang.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = trx_reader::read_tests(bytes).map(|run| run.status());
    let _ = trx_reader::read_coverage(bytes).map(|coverage| coverage.summary());
});
