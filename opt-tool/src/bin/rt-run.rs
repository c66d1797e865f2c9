//! `rt-run`: compiles a model and runs it.

#[global_allocator]
static ALLOCATOR: rt_tools::Allocator = rt_tools::Allocator;

fn main() -> std::process::ExitCode {
    rt_tools::run_main(&rt_tools::Toolkit::default(), std::env::args_os())
}
