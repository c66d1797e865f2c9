//! Fuzzes [`rt_fuzz::pytorch`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rt_fuzz::pytorch(bytes));
