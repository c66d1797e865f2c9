//! `rt-lsp`: a language server for MLIR text.

#[path = "shared/forward.rs"]
mod forward;

fn main() -> std::process::ExitCode {
    forward::to_rt_opt("rt-lsp")
}
