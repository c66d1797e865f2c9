//! With the feature `static-llvm`, links in the parts of LLVM that this crate uses.
//!
//! `llvm-sys` would link every target that LLVM was built with, which triples the size.

use std::env;
use std::path::PathBuf;
use std::process::Command;

const COMPONENTS: [&str; 5] = ["x86", "aarch64", "orcjit", "orcdebugging", "passes"];

/// What those components call. Each must be a static library beside LLVM's, or the linker's own.
const SYSTEM_LIBRARIES: [&str; 3] = ["z", "zstd", "stdc++"];

fn main() {
    println!("cargo::rerun-if-env-changed=LLVM_SYS_221_PREFIX");
    if env::var_os("CARGO_FEATURE_STATIC_LLVM").is_none() {
        return;
    }
    println!("cargo::rustc-link-search=native={}", llvm_config(&["--libdir"]).trim());
    let flags = llvm_config(&[&["--link-static", "--libs"][..], &COMPONENTS].concat());
    let names = flags.split_whitespace().filter_map(|flag| flag.strip_prefix("-l"));
    for name in names.chain(SYSTEM_LIBRARIES) {
        println!("cargo::rustc-link-lib=static:-bundle={name}");
    }
}

fn llvm_config(arguments: &[&str]) -> String {
    let prefix = env::var_os("LLVM_SYS_221_PREFIX").expect("LLVM_SYS_221_PREFIX must be set");
    let program = PathBuf::from(prefix).join("bin/llvm-config");
    let output = Command::new(program).args(arguments).output().expect("llvm-config must run");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}
