//! Keeps the tools' own LLVM to themselves.

fn main() {
    // MLIR brings a static LLVM. If its symbols were exported, an OpenCL driver that loads another
    // version of LLVM would bind to ours, and crash.
    println!("cargo::rustc-link-arg=-Wl,--exclude-libs,ALL");
    println!("cargo::rerun-if-changed=build.rs");
}
