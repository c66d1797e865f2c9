//! `graph.bitcast`.

use rt_dialects::{arith, graph, tloop};
use rt_ir::{Result, Value};

use super::lowerer::Lowerer;
use super::scalars::Number;

pub fn bitcast(lowerer: &mut Lowerer, op: graph::Bitcast) -> Result<Value> {
    let dtype = op.to.dtype().ok_or_else(|| lowerer.malformed())?;
    lowerer.result(|body, index| {
        let (bits, ty) = (body.read(op.input, index), tloop::scalar_type(op.to));
        let is_same = body.module.ty(bits) == ty;
        Number {
            value: if is_same { bits } else { body.value_typed(arith::Bitcast::new(bits), ty) },
            dtype,
        }
    })
}
