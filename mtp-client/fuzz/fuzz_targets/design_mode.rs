//! No bytes from a module panic or hang, and where the reads happen to end changes nothing.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| mtp_client::fuzz(true, bytes));
