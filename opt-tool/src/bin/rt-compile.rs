//! `rt-compile`: makes a model into a library.

#[global_allocator]
static ALLOCATOR: rt_tools::Allocator = rt_tools::Allocator;

fn main() -> std::process::ExitCode {
    rt_tools::compile_main(&rt_tools::Toolkit::default(), std::env::args_os())
}
