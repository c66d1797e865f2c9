//! Running a nest while compiling.

use rt_dialects::tloop::Constant;
use rt_ir::eval::Frame;
use rt_ir::{Builder, Module, Op, Result, Value};

use super::NestView;

/// The result of the new nest `op`, as a constant if all that it reads is constant.
pub fn fold_if_constant(module: &mut Module, op: Op) -> Result<Value> {
    let (view, result) = (NestView::of(module, op).expect("it is a nest"), module.result(op));
    let inputs = || view.reads.iter().filter(|read| !view.is_memory(read.tensor));
    let is_constant = inputs().all(|read| read.is_constant(module));
    if !is_constant || module.ty(result).static_shape().is_none() {
        return Ok(result);
    }
    let mut frame = Frame::new(module);
    let sources = inputs().filter_map(|read| module.defining_op(read.tensor));
    for step in sources.chain([op]) {
        frame.run_op(step)?;
    }
    let tensor = frame.tensor(result)?.clone();
    let value = module.tensor_attribute("folded", &tensor);
    let constant = Builder::before(module, op).value(Constant { value });
    module.replace(op, &[constant]);
    Ok(constant)
}
