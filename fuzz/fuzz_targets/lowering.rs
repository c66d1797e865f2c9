//! Fuzzes [`rt_fuzz::lowering`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rt_fuzz::lowering(bytes));
