//! Matching a subgraph, and replacing it as a whole.

use rt_dialects::graph::{Binary, BinaryKind, Constant, Unary, UnaryKind};
use rt_ir::{Builder, Location, Module, Op, Traits, Value};
use rt_runtime::Tensor;

/// The operands of `value`, if it is a binary op of this `kind`.
pub fn binary(module: &Module, kind: BinaryKind, value: Value) -> Option<(Value, Value)> {
    module.producer::<Binary>(value).filter(|it| it.kind == kind).map(|it| (it.lhs, it.rhs))
}

/// Like [`binary`], giving the first match that `matcher` finds with the operands in either order.
pub fn commuted<T>(
    module: &Module,
    kind: BinaryKind,
    value: Value,
    matcher: impl Fn(Value, Value) -> Option<T>,
) -> Option<T> {
    let (lhs, rhs) = binary(module, kind, value)?;
    matcher(lhs, rhs).or_else(|| matcher(rhs, lhs))
}

/// The operand of `value`, if it is a unary op of this `kind`.
pub fn unary(module: &Module, kind: UnaryKind, value: Value) -> Option<Value> {
    module.producer::<Unary>(value).filter(|it| it.kind == kind).map(|it| it.input)
}

/// A constant list of `i64`.
pub fn integers(b: &mut Builder, items: &[i64]) -> Value {
    let value =
        b.module.tensor_attribute("integers", &Tensor::from_elements(&[items.len()], items));
    b.value(Constant { value })
}

/// Replaces `last` with what `build` makes, and erases all that only `last` needed.
///
/// The new ops get the locations of the erased ones, so each of the model's nodes can be found.
pub fn replace_subgraph(
    module: &mut Module,
    last: Op,
    build: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    let (first_new, old) = (module.op_count(), module.result(last));
    let new = build(&mut Builder::before(module, last));
    if module.name_hint(new).is_none() {
        module.set_value_name(new, module.value_name(old));
    }
    module.replace_uses(old, new);

    let (mut pending, mut erased) = (vec![last], Vec::new());
    while let Some(op) = pending.pop() {
        if module.is_erased(op) || !module.is_dead(op) {
            continue;
        }
        pending.extend(module.operands(op).iter().filter_map(|&it| module.defining_op(it)));
        if !module.has_traits(op, Traits::CONSTANT) {
            erased.push((op.index(), module.location(op)));
        }
        module.erase(op);
    }
    erased.sort_by_key(|&(index, _)| index);
    let fused = erased.into_iter().fold(Location::default(), |all, (_, next)| all.fuse(next));
    for op in (first_new..module.op_count()).map(Op::from_index) {
        if !module.is_erased(op) {
            module.set_location(op, module.location(op).fuse(fused));
        }
    }
    new
}
