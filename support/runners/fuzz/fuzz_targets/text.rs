//! No output, record, source file, shell line or Makefile makes its parser panic or hang.
//! `src/recorded` is a good corpus to start from.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| testrig_runners::fuzz(&String::from_utf8_lossy(bytes)));
