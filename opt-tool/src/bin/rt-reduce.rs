//! `rt-reduce`: shrinks a model while a test still fails on it.

#[global_allocator]
static ALLOCATOR: rt_tools::Allocator = rt_tools::Allocator;

fn main() -> std::process::ExitCode {
    rt_tools::reduce_main(&rt_tools::Toolkit::default(), std::env::args_os())
}
