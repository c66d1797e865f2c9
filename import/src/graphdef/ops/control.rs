//! Calls, branches and loops, and the lists that loops fill.
//!
//! A list of tensors is one tensor with an extra first axis. The extents that it does not know
//! before an item is written are 1, and grow by broadcasting.

use rt_dialects::graph::ScatterKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{ANY, Operator, multi, op};
use crate::builder::{Builder, END, Operand, extents};
use crate::graphdef::frame::repeat_while;
use crate::graphdef::node::Node;
use crate::graphdef::proto;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid, unsupported};

const CALL: &str = "Tout config config_proto executor_type f";
const IF: &str = "Tout else_branch output_shapes then_branch";
const WHILE: &str = "body cond output_shapes parallel_iterations";
const LIST: &str = "element_dtype shape_type";

const fn identity(name: &'static str) -> Operator {
    op(name, 1, |_, node| node.input(0))
}

pub const OPERATORS: &[Operator] = &[
    identity("CheckNumerics").with("message"),
    identity("EnsureShape").with("shape"),
    identity("Identity"),
    identity("PlaceholderWithDefault").with("dtype shape"),
    identity("PreventGradient").with("message"),
    identity("Snapshot"),
    identity("StopGradient"),
    multi("IdentityN", ANY, |_, node| Ok(node.inputs.clone())),
    multi("If", ANY, branch).with(IF),
    multi("StatelessIf", ANY, branch).with(IF),
    multi("PartitionedCall", ANY, call).with(CALL),
    multi("StatefulPartitionedCall", ANY, call).with(CALL),
    multi("StatelessWhile", ANY, repeat).with(WHILE),
    multi("While", ANY, repeat).with(WHILE),
    op("TensorListFromTensor", 2, |_, node| node.input(0)).with(LIST),
    op("TensorListGetItem", 3, |b, node| Ok(b.gather(node.input(0)?, 0, node.input(1)?)))
        .with(LIST),
    op("TensorListLength", 1, |b, node| Ok(length(b, node.input(0)?))),
    op("TensorListReserve", 2, |b, node| {
        let (shape, count) = (node.sizes(b, 0)?, node.sizes(b, 1)?);
        let shape = if b.rank(shape)? == 0 { b.ints(&[]) } else { filled_in(b, shape)? };
        Ok(b.zeros(extents![count, shape], item_type(node, "element_dtype")?))
    })
    .with(LIST),
    op("TensorListSetItem", 3, |b, node| {
        if node.flag("resize_if_index_out_of_bounds")? {
            return Err(unsupported("its list can grow"));
        }
        let [list, index, item] = node.first()?;
        write_one(b, list, index, item)
    })
    .with("element_dtype resize_if_index_out_of_bounds")
    .limits("Lists that grow"),
    op("TensorListStack", 2, |_, node| node.input(0)).with("element_dtype num_elements"),
    // An array's items travel in its flow, the last input, and its handle means nothing.
    multi("TensorArrayV3", 1, new_array)
        .with(
            "clear_after_read dtype dynamic_size element_shape identical_element_shapes \
             tensor_array_name",
        )
        .gives("handle flow")
        .limits("Arrays that grow"),
    op("TensorArrayGatherV3", 3, |b, node| Ok(b.gather(node.input(2)?, 0, node.input(1)?)))
        .with("dtype element_shape"),
    op("TensorArrayReadV3", 3, |b, node| Ok(b.gather(node.input(2)?, 0, node.input(1)?)))
        .with("dtype"),
    op("TensorArrayScatterV3", 4, |b, node| {
        let [_, indices, items, list] = node.first()?;
        write(b, list, indices, items)
    }),
    op("TensorArraySizeV3", 2, |b, node| Ok(length(b, node.input(1)?))),
    op("TensorArrayWriteV3", 4, |b, node| {
        let [_, index, item, list] = node.first()?;
        write_one(b, list, index, item)
    }),
];

fn call(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    node.call(b, node.require("f")?, &node.inputs)
}

fn branch(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let condition = node.input(0)?;
    if b.rank(condition)? != 0 {
        return Err(unsupported("its condition is not a scalar"));
    }
    let condition = b.cast(condition, DType::Bool);
    b.branch(condition, &mut |b, is_true| {
        let function = node.require(if is_true { "then_branch" } else { "else_branch" })?;
        node.call(b, function, &node.inputs[1..])
    })
}

fn repeat(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (condition, body) = (node.require("cond")?, node.require("body")?);
    repeat_while(b, &node.inputs, &|b, states| node.call(b, condition, states), &|b, states| {
        node.call(b, body, states)
    })
}

fn item_type(node: &Node, name: &str) -> Result<DType> {
    node.dtype(name)?.ok_or_else(|| invalid(format!("it lacks the attribute `{name}`")))
}

/// `shape` with 1 for each -1.
fn filled_in(b: &mut Builder, shape: Value) -> Result<Value> {
    let mut extents = Vec::new();
    for axis in 0..b.static_extent(shape, 0, "the rank of its items")?.min(64) {
        let extent = b.pick(shape, 0, axis);
        extents.push(match b.known_int(extent) {
            Some(known) => Operand::Int(if known < 0 { 1 } else { known }),
            None => b.max(extent, 1).into(),
        });
    }
    Ok(b.vector(&extents))
}

fn new_array(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    if node.flag("dynamic_size")? {
        return Err(unsupported("its array can grow"));
    }
    let dims = node.get::<&proto::Shape>("element_shape")?.into_iter().flat_map(|s| &s.dims);
    let shape = b.ints(&Vec::from_iter(dims.map(|dim| if dim.size < 0 { 1 } else { dim.size })));
    let count = node.sizes(b, 0)?;
    Ok(vec![count, b.zeros(extents![count, shape], item_type(node, "dtype")?)])
}

fn length(b: &mut Builder, list: Value) -> Value {
    let length = b.extent(list, 0);
    b.cast(length, DType::I32)
}

fn write_one(b: &mut Builder, list: Value, index: Value, item: Value) -> Result<Value> {
    let (indices, items) = (b.unsqueeze(index, &[0]), b.unsqueeze(item, &[0]));
    write(b, list, indices, items)
}

fn write(b: &mut Builder, list: Value, indices: Value, items: Value) -> Result<Value> {
    let missing_axes = b.rank(items)? - b.rank(list)?;
    let list = b.trailing_ones(list, missing_axes);
    let (count, item) = (b.extent(list, 0), b.shape_part(items, 1, END));
    let list = b.broadcast(list, extents![count, item]);
    Ok(b.scatter(ScatterKind::Replace, list, indices, items))
}
