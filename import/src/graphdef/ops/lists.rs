//! Tensor lists and arrays, which loops fill.
//!
//! A list is one tensor with an extra first axis. An extent that it does not know before an item
//! is written is 0, and the first item sets it. An item of another shape then fails the scatter.
//!
//! A list's items may differ in shape all the same, as long as they are written and read at known
//! positions. Such a read takes the item itself, and the tensor is dropped as unused.
//!
//! One that starts empty can only grow. It is a [`List`], whose items may always differ.

use std::collections::HashMap;

use rt_dialects::graph::ScatterKind;
use rt_ir::Value;
use rt_runtime::DType;

use super::{Operator, multi, op};
use crate::builder::{Builder, END, Operand, extents};
use crate::compose::list::List;
use crate::container::Container;
use crate::graphdef::node::Node;
use crate::graphdef::proto;
use crate::node::{Attributes, Inputs};
use crate::refusal::{Result, invalid};

const LIST: &str = "element_dtype shape_type";
const SHAPES: &str = "Items of different shapes, unless the list starts empty or their positions are known when compiling";

/// The ops that take a [`List`].
pub const GROWING: &str = "TensorArrayConcatV3 TensorArrayGatherV3 TensorArrayReadV3 TensorArraySizeV3 TensorArrayWriteV3 \
    TensorListConcatV2 TensorListGetItem TensorListLength TensorListPushBack TensorListSetItem TensorListStack";

pub const OPERATORS: &[Operator] = &[
    op("EmptyTensorList", 2, |b, node| empty(b, node, "element_dtype")).with(LIST),
    multi("TensorListConcatV2", 3, |b, node| concat(b, node, node.input(0)?))
        .with(LIST)
        .gives("tensor lengths"),
    op("TensorListPushBack", 2, |b, node| {
        let length = length(b, node, node.input(0)?);
        write_one(b, node, node.input(0)?, length, node.input(1)?, true)
    })
    .with(LIST),
    op("TensorListFromTensor", 2, |_, node| node.input(0)).with(LIST),
    op("TensorListGetItem", 3, |b, node| read_one(b, node, node.input(0)?, node.input(1)?))
        .with(LIST),
    op("TensorListLength", 1, |b, node| Ok(length(b, node, node.input(0)?))),
    op("TensorListReserve", 2, |b, node| {
        let (shape, count) = (node.sizes(b, 0)?, node.sizes(b, 1)?);
        if b.known_int(count) == Some(0) && grows_somewhere(node) {
            return empty(b, node, "element_dtype");
        }
        let shape = if b.rank(shape)? == 0 { b.ints(&[]) } else { without_unknowns(b, shape)? };
        Ok(b.zeros(extents![count, shape], item_type(node, "element_dtype")?))
    })
    .with(LIST),
    op("TensorListSetItem", 3, |b, node| {
        let [list, index, item] = node.first()?;
        write_one(b, node, list, index, item, node.flag("resize_if_index_out_of_bounds")?)
    })
    .with("element_dtype resize_if_index_out_of_bounds")
    .limits(SHAPES),
    op("TensorListStack", 2, |b, node| stacked(b, node, node.input(0)?))
        .with("element_dtype num_elements"),
    // An array's items travel in its flow, the last input, and its handle says if it can grow.
    multi("TensorArrayV3", 1, new_array)
        .with(
            "clear_after_read dtype dynamic_size element_shape identical_element_shapes \
             tensor_array_name",
        )
        .gives("handle flow"),
    multi("TensorArrayConcatV3", 2, |b, node| concat(b, node, node.input(1)?))
        .with("dtype element_shape_except0")
        .gives("value lengths"),
    op("TensorArrayGatherV3", 3, |b, node| {
        let items = stacked(b, node, node.input(2)?)?;
        Ok(read(b, items, node.input(1)?))
    })
    .with("dtype element_shape"),
    op("TensorArrayReadV3", 3, |b, node| read_one(b, node, node.input(2)?, node.input(1)?))
        .with("dtype"),
    op("TensorArrayScatterV3", 4, |b, node| {
        let [_, indices, items, list] = node.first()?;
        write(b, list, indices, items)
    }),
    op("TensorArraySizeV3", 2, |b, node| Ok(length(b, node, node.input(1)?))),
    op("TensorArrayWriteV3", 4, |b, node| {
        let [can_grow, index, item, list] = node.first()?;
        let can_grow = b.known_int(can_grow) == Some(1);
        write_one(b, node, list, index, item, can_grow)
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
    let can_grow = node.flag("dynamic_size")?;
    let handle = b.value(i64::from(can_grow), DType::I64);
    if can_grow && b.known_int(node.input(0)?) == Some(0) {
        return Ok(vec![handle, empty(b, node, "dtype")?]);
    }
    let dims = node.get::<&proto::Shape>("element_shape")?.into_iter().flat_map(|s| &s.dims);
    let shape = b.ints(&Vec::from_iter(dims.map(|dim| dim.size.max(0))));
    let count = node.sizes(b, 0)?;
    Ok(vec![handle, b.zeros(extents![count, shape], item_type(node, "dtype")?)])
}

/// Whether any list of the model may grow. Otherwise one that starts empty keeps its items' shape.
fn grows_somewhere(node: &Node) -> bool {
    let grows = |node: &proto::Node| {
        node.attribute("resize_if_index_out_of_bounds") == Some(&proto::Attribute::Bool(true))
    };
    node.scope.body.nodes().iter().chain(node.scope.model.function_nodes()).any(grows)
}

fn empty(b: &mut Builder, node: &Node, dtype: &str) -> Result<Value> {
    let list = List::of(item_type(node, dtype)?, Vec::new());
    Ok(node.scope.model.containers.add(b, Container::Sequence(list)))
}

fn growing(node: &Node, list: Value) -> Option<List> {
    node.scope.model.containers.sequence(list).ok()
}

fn stacked(b: &mut Builder, node: &Node, list: Value) -> Result<Value> {
    growing(node, list).map_or(Ok(list), |list| list.stack(b, 0))
}

/// The items joined along their first axis, and how long each was.
fn concat(b: &mut Builder, node: &Node, list: Value) -> Result<Vec<Value>> {
    let list = growing(node, list).map_or_else(|| List::unstack(b, list), Ok)?;
    let (joined, extents) = (list.concat(b, 0)?, list.extents(b)?.unwrap_or_default());
    let shapes = list.pack(b, extents).shapes;
    Ok(vec![joined, b.pick(shapes, 1, 0)])
}

fn length(b: &mut Builder, node: &Node, list: Value) -> Value {
    if let Some(list) = growing(node, list) {
        let length = list.length(b);
        return b.cast(length, DType::I32);
    }
    let origin = node.scope.model.list_writes.borrow().origin(list);
    let length = b.extent(origin, 0);
    b.cast(length, DType::I32)
}

fn read(b: &mut Builder, list: Value, indices: Value) -> Value {
    let indices = b.not_negative(indices, "index");
    b.gather(list, 0, indices)
}

fn read_one(b: &mut Builder, node: &Node, list: Value, index: Value) -> Result<Value> {
    if let Some(list) = growing(node, list) {
        let index = b.not_negative(index, "index");
        return list.at(b, index);
    }
    let writes = node.scope.model.list_writes.borrow();
    let position = if writes.0.contains_key(&list) { b.known_int(index) } else { None };
    let write = writes.history(list).find(|write| Some(write.position) == position);
    Ok(write.map_or_else(|| read(b, list, index), |write| write.item))
}

fn write_one(
    b: &mut Builder,
    node: &Node,
    mut list: Value,
    index: Value,
    item: Value,
    can_grow: bool,
) -> Result<Value> {
    if let Some(list) = growing(node, list) {
        let (index, length) = (b.cast(index, DType::I64), list.length(b));
        let written = if b.provably_equal(index, length) {
            list.insert(b, None, item)?
        } else {
            let (is_next, index) = (b.at_most(index, length), b.not_negative(index, "index"));
            b.require(is_next, "its list to grow by one item at a time");
            let next = b.add(index, 1);
            list.splice(b, [index, next], vec![item])?
        };
        return Ok(node.scope.model.containers.add(b, Container::Sequence(written)));
    }
    if can_grow {
        let (index, length) = (b.cast(index, DType::I64), b.extent(list, 0));
        let beyond = b.sub(index, length);
        let missing = b.add(beyond, 1);
        let missing = b.max(missing, 0);
        let missing = b.resolve(missing);
        list = b.pad(list, 0, extents![0, missing], 0);
    }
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
