//! rt's tools, with a small language of integers that has regions.

mod lowering;
mod ops;

fn main() -> std::process::ExitCode {
    let mut toolkit = rt_tools::Toolkit::default();
    toolkit.dialects.register(&ops::DIALECT);
    toolkit.passes.push(&lowering::PASS);
    rt_tools::main(&toolkit, std::env::args_os())
}
