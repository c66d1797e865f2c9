//! Fuzzes [`rt_fuzz::onnx`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rt_fuzz::onnx(bytes));
