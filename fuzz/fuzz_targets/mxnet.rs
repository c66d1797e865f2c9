//! Fuzzes [`rt_fuzz::mxnet`].
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| rt_fuzz::mxnet(bytes));
