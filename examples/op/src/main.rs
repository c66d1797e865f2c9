//! rt's tools, with one more op on tensors.

mod distance;

use rt_ir::Dialect;
use rt_ir::definition::Fields;

const DIALECT: Dialect =
    Dialect { name: "metric", doc: "Distances between points.", ops: &[distance::Distance::INFO] };

fn main() -> std::process::ExitCode {
    let mut toolkit = rt_tools::Toolkit::default();
    toolkit.dialects.register(&DIALECT);
    rt_tools::main(&toolkit, std::env::args_os())
}
