//! Tensor lists and arrays, which loops fill.
//!
//! A list is one tensor with an extra first axis. An extent that it does not know before an item
//! is written is 0, and the first item sets it. An item of another shape then fails the scatter.
//!
//! A list's items may differ in shape all the same, as long as they are written and read at known
//! positions. Such a read takes the item itself, and the tensor is dropped as unused.

use std::collections::HashMap;

use rt_dialects::graph::ScatterKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, END, Operand, extents};
use crate::graphdef::node::Node;
use crate::graphdef::proto;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid, unsupported};

const LIST: &str = "element_dtype shape_type";
const SHAPES: &str = "Items of different shapes, unless their positions are known when compiling";

pub const OPERATORS: &[Operator] = &[
    op("TensorListFromTensor", 2, |_, node| node.input(0)).with(LIST),
    op("TensorListGetItem", 3, |b, node| read_one(b, node, node.input(0)?, node.input(1)?))
        .with(LIST),
    op("TensorListLength", 1, |b, node| Ok(length(b, node, node.input(0)?))),
    op("TensorListReserve", 2, |b, node| {
        let (shape, count) = (node.sizes(b, 0)?, node.sizes(b, 1)?);
        let shape = if b.rank(shape)? == 0 { b.ints(&[]) } else { without_unknowns(b, shape)? };
        Ok(b.zeros(extents![count, shape], item_type(node, "element_dtype")?))
    })
    .with(LIST),
    op("TensorListSetItem", 3, |b, node| {
        if node.flag("resize_if_index_out_of_bounds")? {
            return Err(unsupported("its list can grow"));
        }
        let [list, index, item] = node.first()?;
        write_one(b, node, list, index, item)
    })
    .with("element_dtype resize_if_index_out_of_bounds")
    .limits("Lists that grow; items of different shapes, unless their positions are known when compiling"),
    op("TensorListStack", 2, |_, node| node.input(0)).with("element_dtype num_elements"),
    // An array's items travel in its flow, the last input, and its handle means nothing.
    multi("TensorArrayV3", 1, new_array)
        .with(
            "clear_after_read dtype dynamic_size element_shape identical_element_shapes \
             tensor_array_name",
        )
        .gives("handle flow")
        .limits("Arrays that grow"),
    op("TensorArrayGatherV3", 3, |b, node| Ok(read(b, node.input(2)?, node.input(1)?)))
        .with("dtype element_shape"),
    op("TensorArrayReadV3", 3, |b, node| read_one(b, node, node.input(2)?, node.input(1)?))
        .with("dtype"),
    op("TensorArrayScatterV3", 4, |b, node| {
        let [_, indices, items, list] = node.first()?;
        write(b, list, indices, items)
    }),
    op("TensorArraySizeV3", 2, |b, node| Ok(length(b, node, node.input(1)?))),
    op("TensorArrayWriteV3", 4, |b, node| {
        let [_, index, item, list] = node.first()?;
        write_one(b, node, list, index, item)
    })
    .limits(SHAPES),
];

/// The writes at known positions, by the list that each gave.
#[derive(Default)]
pub struct Writes(HashMap<Value, Write>);

#[derive(Clone, Copy)]
struct Write {
    /// The list before the write.
    earlier: Value,
    position: i64,
    item: Value,
}

impl Writes {
    /// The known writes that led to `list`, last first.
    fn history(&self, list: Value) -> impl Iterator<Item = &Write> {
        std::iter::successors(self.0.get(&list), |write| self.0.get(&write.earlier))
    }

    /// `list` before those writes.
    fn origin(&self, list: Value) -> Value {
        self.history(list).last().map_or(list, |write| write.earlier)
    }
}

fn item_type(node: &Node, name: &str) -> Result<DType> {
    node.dtype(name)?.ok_or_else(|| invalid(format!("it lacks the attribute `{name}`")))
}

/// `shape` with 0 for each -1.
fn without_unknowns(b: &mut Builder, shape: Value) -> Result<Value> {
    let mut extents = Vec::new();
    for axis in 0..b.static_extent(shape, 0, "the rank of its items")?.min(64) {
        let extent = b.pick(shape, 0, axis);
        extents.push(match b.known_int(extent) {
            Some(known) => Operand::Int(known.max(0)),
            None => b.max(extent, 0).into(),
        });
    }
    Ok(b.vector(&extents))
}

fn new_array(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    if node.flag("dynamic_size")? {
        return Err(unsupported("its array can grow"));
    }
    let dims = node.get::<&proto::Shape>("element_shape")?.into_iter().flat_map(|s| &s.dims);
    let shape = b.ints(&Vec::from_iter(dims.map(|dim| dim.size.max(0))));
    let count = node.sizes(b, 0)?;
    Ok(vec![count, b.zeros(extents![count, shape], item_type(node, "dtype")?)])
}

fn length(b: &mut Builder, node: &Node, list: Value) -> Value {
    let origin = node.scope.model.list_writes.borrow().origin(list);
    let length = b.extent(origin, 0);
    b.cast(length, DType::I32)
}

fn read(b: &mut Builder, list: Value, indices: Value) -> Value {
    let indices = b.not_negative(indices, "index");
    b.gather(list, 0, indices)
}

fn read_one(b: &mut Builder, node: &Node, list: Value, index: Value) -> Result<Value> {
    let writes = node.scope.model.list_writes.borrow();
    let position = if writes.0.contains_key(&list) { b.known_int(index) } else { None };
    let write = writes.history(list).find(|write| Some(write.position) == position);
    Ok(write.map_or_else(|| read(b, list, index), |write| write.item))
}

fn write_one(
    b: &mut Builder,
    node: &Node,
    list: Value,
    index: Value,
    item: Value,
) -> Result<Value> {
    let (indices, items) = (b.unsqueeze(index, &[0]), b.unsqueeze(item, &[0]));
    let written = write(b, list, indices, items)?;
    if let Some(position) = b.known_int(index) {
        // The scatter would check this, but may be dropped.
        let length = length(b, node, list);
        let is_inside = b.less(position, length);
        b.require(is_inside, "its index to lie within its list");
        let write = Write { earlier: list, position, item };
        node.scope.model.list_writes.borrow_mut().0.insert(written, write);
    }
    Ok(written)
}

fn write(b: &mut Builder, list: Value, indices: Value, items: Value) -> Result<Value> {
    let (indices, list) = (b.not_negative(indices, "index"), shaped_for(b, list, items)?);
    Ok(b.scatter(ScatterKind::Replace, list, indices, items))
}

/// `list` with the extents of `items` after its first, through ops that fail if it holds others.
fn shaped_for(b: &mut Builder, mut list: Value, items: Value) -> Result<Value> {
    let rank = b.rank(items)?;
    if b.rank(list)? == 1 && rank > 1 {
        // Not even the rank of its items was given.
        let (count, item) = (b.extent(list, 0), b.shape_part(items, 1, END));
        return Ok(b.zeros(extents![count, item], b.dtype(list)));
    }
    let item_size = b.volume(list, 1, END);
    let is_unwritten = b.equal(item_size, 0);
    for axis in 1..rank.min(b.rank(list)?) {
        let (own, wanted) = (b.extent(list, axis), b.extent(items, axis));
        if b.provably_equal(own, wanted) {
            continue;
        }
        let allowed = b.select(is_unwritten, own, wanted);
        list = b.expect_extent(list, axis, allowed);
        let own = b.extent(list, axis);
        let missing = b.sub(wanted, own);
        list = b.pad(list, axis, extents![0, missing], 0);
    }
    Ok(list)
}
