//! rt's tools, with a dialect of fixed-point numbers: `fixed opt`, `fixed run` and the others.

mod lowering;
mod ops;
mod types;

use rt_ir::definition::Parameters;
use rt_passes::ExtensionPoint;

fn main() -> std::process::ExitCode {
    let mut toolkit = rt_tools::Toolkit::default();
    toolkit.dialects.register(&ops::DIALECT);
    toolkit.dialects.register_parametric(types::Format::INFO);
    toolkit.dialects.register_parametric(types::Rounding::INFO);
    toolkit.place(ExtensionPoint::GraphLowering, &lowering::PASS);
    rt_tools::main(&toolkit, std::env::args_os())
}
