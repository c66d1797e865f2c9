//! Fuzzes [`rt_fuzz::tflite`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rt_fuzz::tflite(bytes));
