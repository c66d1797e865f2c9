//! `rt-run`: compiles a model and runs it.

#[path = "shared/forward.rs"]
mod forward;

fn main() -> std::process::ExitCode {
    forward::to_rt_opt("rt-run")
}
