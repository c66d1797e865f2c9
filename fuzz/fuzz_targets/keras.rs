//! Fuzzes [`rt_fuzz::keras`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rt_fuzz::keras(bytes));
