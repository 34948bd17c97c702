//! No input panics or hangs, and where the reads happen to end changes nothing.
#![no_main]

use std::io::BufReader;

use trx_reader::nunit::read;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    assert_eq!(read(bytes).ok(), read(BufReader::with_capacity(7, bytes)).ok());
});
