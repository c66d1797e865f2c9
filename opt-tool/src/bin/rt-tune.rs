//! `rt-tune`: measures schedules, and keeps the fastest.

#[path = "shared/forward.rs"]
mod forward;

fn main() -> std::process::ExitCode {
    forward::to_rt_opt("rt-tune")
}
