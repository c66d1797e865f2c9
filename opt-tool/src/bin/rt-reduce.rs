//! `rt-reduce`: shrinks a model while a test still fails.

#[path = "shared/forward.rs"]
mod forward;

fn main() -> std::process::ExitCode {
    forward::to_rt_opt("rt-reduce")
}
