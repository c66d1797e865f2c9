//! What can be told of a graph value's elements without running the program.

use rt_ir::eval::Datum;
use rt_ir::{AttributeKind, Module, Op, Value};
use rt_runtime::{Blob, DType, Tensor};

use super::numbers::floats;
use super::{
    Binary, Broadcast, Cast, Compare, Flatten, Reshape, Select, Slice, Squeeze, Transpose, Unary,
    Unsqueeze,
};

/// How many ops may lie between a constant and its use, as in an exporter's
/// `transpose(cast(constant))`.
const MAX_DEPTH: usize = 6;

/// How many operands those ops may have in all, counting one that is shared each time.
const MAX_OPERANDS: usize = 256;

/// Whether only constants feed `value`.
pub fn is_constant(module: &Module, value: Value) -> bool {
    let mut pending = vec![(value, 0)];
    for _ in 0..MAX_OPERANDS {
        let Some((value, depth)) = pending.pop() else { return true };
        let is_plain = |&op: &Op| depth < MAX_DEPTH && module.regions(op).is_empty();
        let Some(op) = module.defining_op(value).filter(is_plain) else { return false };
        pending.extend(module.operands(op).iter().map(|&operand| (operand, depth + 1)));
    }
    false
}

/// The tensor that `value` always is.
pub fn evaluate(module: &Module, value: Value) -> Option<Tensor> {
    let op = module.defining_op(value).filter(|_| is_constant(module, value))?;
    let operand = |&operand: &Value| evaluate(module, operand).map(Datum::Tensor);
    let operands: Vec<Datum> = module.operands(op).iter().map(operand).collect::<Option<_>>()?;
    match &module.evaluate(op, &operands).ok()?[..] {
        [Datum::Tensor(tensor)] => Some(tensor.clone()),
        _ => None,
    }
}

/// The elements that `value` always has.
pub fn numbers(module: &Module, value: Value) -> Option<Vec<f64>> {
    evaluate(module, value).map(|tensor| floats(&tensor))
}

/// The element of `value`, if it is a constant op with only one.
pub fn number(module: &Module, value: Value) -> Option<f64> {
    let is_lone = module.ty(value).static_shape()?.iter().all(|&extent| extent == 1);
    module.constant(value).filter(|_| is_lone).and_then(|_| uniform(module, value))
}

/// The number that every element of `value` is, whatever its shape.
pub fn uniform(module: &Module, value: Value) -> Option<f64> {
    uniform_within(module, value, MAX_DEPTH)
}

fn uniform_within(module: &Module, value: Value, depth: usize) -> Option<f64> {
    if let Some(constant) = module.constant(value) {
        let dtype = module.ty(value).dtype()?;
        return match constant.kind() {
            AttributeKind::Dense { data, .. } => repeated(dtype, data),
            _ => repeated(dtype, module.tensor(constant).ok()?.data()),
        };
    }
    let op = module.defining_op(value).filter(|_| depth > 0)?;
    let within = |value| uniform_within(module, value, depth - 1);
    if let Some(Select { condition, on_true, on_false }) = module.view(op) {
        return within(if within(condition)? == 0.0 { on_false } else { on_true });
    }
    let moves = module.is::<Broadcast>(op) || module.is::<Slice>(op) || module.is::<Transpose>(op);
    within(if moves { module.operands(op)[0] } else { reshaped(module, op)? })
}

/// The element that `data` is made of, if there is only one.
fn repeated(dtype: DType, data: &[u8]) -> Option<f64> {
    let first = data.get(..dtype.size())?;
    if data.chunks(first.len()).any(|element| element != first) {
        return None;
    }
    let first = first.to_vec();
    Some(floats(&Tensor::new(dtype, Vec::new(), Blob::new(first))?)[0])
}

/// The value whose elements `op` keeps in order, under another shape.
pub fn reshaped(module: &Module, op: Op) -> Option<Value> {
    let is_reshape = module.is::<Reshape>(op)
        || module.is::<Flatten>(op)
        || module.is::<Squeeze>(op)
        || module.is::<Unsqueeze>(op);
    if is_reshape { Some(module.operands(op)[0]) } else { None }
}

/// Whether each element of the result of `op` depends only on the same element of its operands.
pub fn is_elementwise(module: &Module, op: Op) -> bool {
    module.is::<Unary>(op)
        || module.is::<Binary>(op)
        || module.is::<Compare>(op)
        || module.is::<Select>(op)
        || module.is::<Cast>(op)
}

/// Whether two values certainly have one shape.
pub fn have_same_shape(module: &Module, first: Value, second: Value) -> bool {
    let shape = module.ty(first).shape();
    shape.is_some_and(|shape| shape.iter().all(|extent| extent.is_known()))
        && shape == module.ty(second).shape()
}
