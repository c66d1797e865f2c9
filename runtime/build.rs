//! Compiles the part of `core/` that runs compiled code. The rest is only for standalone libraries.

fn main() {
    println!("cargo::rerun-if-changed=core");
    let files = ["block", "context", "cores", "heap", "pool", "system"]
        .map(|name| format!("core/{name}.c"));
    // Libraries are always optimised, and a debug build should dispatch loops as they do.
    cc::Build::new().files(files).std("c11").opt_level(2).compile("rt_core");
}
