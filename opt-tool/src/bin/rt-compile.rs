//! `rt-compile`: compiles a model to a library.

#[path = "shared/forward.rs"]
mod forward;

fn main() -> std::process::ExitCode {
    forward::to_rt_opt("rt-compile")
}
