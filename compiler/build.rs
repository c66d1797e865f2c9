//! Keeps the tests' own LLVM to themselves, as an application with the feature `upstream` must.

fn main() {
    // MLIR brings a static LLVM. If its symbols were exported, an OpenCL driver that loads another
    // version of LLVM would bind to ours, and crash.
    println!("cargo::rustc-link-arg=-Wl,--exclude-libs,ALL");
    println!("cargo::rerun-if-changed=build.rs");
}
