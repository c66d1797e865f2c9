//! Fuzzes [`rt_fuzz::schedules`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rt_fuzz::schedules(bytes));
