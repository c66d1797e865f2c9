//! `exp(d) / sum(exp(d))` and `d - log(sum(exp(d)))`, where `d` is `x - max(x)`.

use rt_dialects::graph::{BinaryKind, ReduceKind, Softmax, UnaryKind};
use rt_ir::{Module, Op, Value};

use super::algebra::base;
use super::reduction::Reduction;
use crate::subgraph::{binary, commuted, replace_subgraph, unary};
use rt_dialects::graph::known::have_same_shape;

pub fn recognize(module: &mut Module, op: Op) -> Option<Value> {
    let result = module.result(op);
    let softmax = softmax(module, result)?;
    if have_same_shape(module, softmax.input, result) {
        Some(replace_subgraph(module, op, |b| b.value(softmax)))
    } else {
        None
    }
}

fn softmax(module: &Module, result: Value) -> Option<Softmax> {
    let (shifted, total, log) = match binary(module, BinaryKind::Sub, result) {
        Some((shifted, logarithm)) => (shifted, unary(module, UnaryKind::Log, logarithm)?, true),
        None => {
            let by_inverse = |powers, inverse| Some((powers, base(module, inverse, -1.0)?));
            let (powers, total) = binary(module, BinaryKind::Div, result)
                .or_else(|| commuted(module, BinaryKind::Mul, result, by_inverse))?;
            (unary(module, UnaryKind::Exp, powers)?, total, false)
        }
    };
    let sum = Reduction::of(module, ReduceKind::Sum, total)?;
    let [axis] = sum.axes[..] else { return None };
    let (input, peak) = binary(module, BinaryKind::Sub, shifted)?;
    if unary(module, UnaryKind::Exp, sum.input)? == shifted
        && Reduction::of(module, ReduceKind::Max, peak)? == (Reduction { input, ..sum })
    {
        Some(Softmax { input, axis: axis as i64, log })
    } else {
        None
    }
}
