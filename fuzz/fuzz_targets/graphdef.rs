//! Fuzzes [`rt_fuzz::graphdef`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rt_fuzz::graphdef(bytes));
