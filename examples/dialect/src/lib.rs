//! A dialect of fixed-point numbers, as a plugin for rt's tools.

mod lowering;
mod ops;
mod types;

use rt_ir::Registry;
use rt_ir::definition::Parameters;

fn register(registry: &mut Registry) {
    registry.register(&ops::DIALECT);
    registry.register_parametric(types::Format::INFO);
    registry.register_parametric(types::Rounding::INFO);
}

rt_passes::export_dialects!(register);
rt_passes::export_plugin!(lowering::PASS at GraphLowering);
