//! Fuzzes [`rt_fuzz::patterns`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rt_fuzz::patterns(bytes));
