//! `rt-run`: compiles a model and runs it.

fn main() -> std::process::ExitCode {
    rt_tools::run_main(&rt_tools::Toolkit::default(), std::env::args_os())
}
