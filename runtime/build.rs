//! Compiles the part of `core/` that runs compiled code. The rest is only for standalone libraries.

fn main() {
    println!("cargo::rerun-if-changed=core");
    let files = [
        "binaries", "buffers", "block", "context", "cores", "device", "heap", "kernels", "opencl",
        "pool", "system",
    ]
    .map(|name| format!("core/{name}.c"));
    // Libraries are always optimised, and a debug build should dispatch loops as they do.
    cc::Build::new().files(files).std("c11").opt_level(2).compile("rt_core");
    // Before glibc 2.34, `dlopen` is not in libc.
    println!("cargo::rustc-link-lib=dl");
}
