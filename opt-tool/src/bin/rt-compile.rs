//! `rt-compile`: makes a model into a library.

fn main() -> std::process::ExitCode {
    rt_tools::compile_main(&rt_tools::Toolkit::default(), std::env::args_os())
}
