//! `rt-opt`: reads a model or MLIR text, runs passes, and prints the result.

#[global_allocator]
static ALLOCATOR: rt_tools::Allocator = rt_tools::Allocator;

fn main() -> std::process::ExitCode {
    rt_tools::opt_main(&rt_tools::Toolkit::default(), std::env::args_os())
}
