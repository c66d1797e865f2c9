//! Sequences and optionals.

use rt_ir::Value;
use rt_runtime::DType;

use super::{ANY, Operator, multi, op};
use crate::builder::{Builder, Iteration, Over, extents};
use crate::compose::list::List;
use crate::compose::split;
use crate::container::Container;
use crate::container::carry;
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::onnx::proto::Graph;
use crate::refusal::{Result, invalid};

/// The most parts of a split that are built one by one.
const MAX_LISTED_PARTS: i64 = 1024;

pub const OPERATORS: &[Operator] = &[
    op("ConcatFromSequence", 1, |b, node| {
        let (list, axis) = (input(node)?, node.require("axis")?);
        if node.flag("new_axis")? { list.stack(b, axis) } else { list.concat(b, axis) }
    })
    .with("axis new_axis")
    .on_containers(),
    op("Optional", 1, |b, node| {
        Ok(node.optional(0).unwrap_or_else(|| node.scope.containers().add(b, Container::Nothing)))
    })
    .with("type")
    .on_containers(),
    op("OptionalGetElement", 1, |_, node| {
        element(node).ok_or_else(|| invalid("its optional is empty"))
    })
    .on_containers(),
    op("OptionalHasElement", 1, |b, node| {
        Ok(b.value(i64::from(element(node).is_some()), DType::Bool))
    })
    .on_containers(),
    op("SequenceAt", 2, |b, node| {
        let position = b.only_element(tensor(node, 1)?);
        input(node)?.at(b, position)
    })
    .on_containers(),
    op("SequenceConstruct", ANY, |b, node| {
        Ok(output(b, node, List::of(b.dtype(node.input(0)?), node.all()?)))
    }),
    op("SequenceEmpty", 0, |b, node| {
        Ok(output(b, node, List::of(node.dtype("dtype")?.unwrap_or(DType::F32), Vec::new())))
    })
    .with("dtype"),
    op("SequenceErase", 2, |b, node| {
        let position = position(b, node, 1)?.unwrap_or_else(|| b.value(-1, DType::I64));
        let list = input(node)?.erase(b, position)?;
        Ok(output(b, node, list))
    })
    .on_containers(),
    op("SequenceInsert", 3, |b, node| {
        let position = position(b, node, 2)?;
        let list = input(node)?.insert(b, position, tensor(node, 1)?)?;
        Ok(output(b, node, list))
    })
    .on_containers(),
    op("SequenceLength", 1, |b, node| Ok(input(node)?.length(b))).on_containers(),
    multi("SequenceMap", ANY, map).with("body").on_containers(),
    op("SplitToSequence", 2, |b, node| split(b, node).map(|list| output(b, node, list)))
        .with("axis keepdims"),
];

fn input(node: &Node) -> Result<List> {
    node.scope.containers().sequence(node.input(0)?)
}

fn output(b: &mut Builder, node: &Node, list: List) -> Value {
    node.scope.containers().add(b, Container::Sequence(list))
}

fn tensor(node: &Node, index: usize) -> Result<Value> {
    let value = node.input(index)?;
    match node.scope.containers().get(value) {
        None => Ok(value),
        Some(_) => Err(invalid(format!("its input {index} must be a tensor"))),
    }
}

fn position(b: &mut Builder, node: &Node, index: usize) -> Result<Option<Value>> {
    node.optional(index).map(|_| Ok(b.only_element(tensor(node, index)?))).transpose()
}

fn element(node: &Node) -> Option<Value> {
    let value = node.optional(0)?;
    match node.scope.containers().get(value) {
        Some(Container::Nothing) => None,
        _ => Some(value),
    }
}

fn split(b: &mut Builder, node: &Node) -> Result<List> {
    let x = node.input(0)?;
    let (axis, dtype) = (b.axis(x, node.get_or("axis", 0)?)?, b.dtype(x));
    let extent = b.extent(x, axis);
    let Some(sizes) = node.optional(1) else {
        let keeps_axis = node.get_or("keepdims", true)?;
        let slices = b.move_axis(x, axis, 0)?;
        let slices = if keeps_axis { b.unsqueeze(slices, &[axis + 1]) } else { slices };
        return match b.known_int(extent) {
            Some(count @ ..=MAX_LISTED_PARTS) => {
                Ok(List::of(dtype, (0..count).map(|part| b.pick(slices, 0, part)).collect()))
            }
            _ => List::unstack(b, slices),
        };
    };

    let mut sizes = b.cast(sizes, DType::I64);
    if b.rank(sizes)? == 0 {
        // Parts of this size, and a shorter one for the rest.
        let is_positive = b.less(0, sizes);
        b.require(is_positive, "its parts to have a size above zero");
        let size = b.max(sizes, 1);
        let spare = b.sub(size, 1);
        let raised = b.add(extent, spare);
        let count = b.floor_div(raised, size);
        let count = b.resolve(count);
        let parts = b.iota(count);
        let starts = b.mul(parts, size);
        let rests = b.sub(extent, starts);
        sizes = b.min(rests, size);
    }
    let sizes = b.not_negative(sizes, "sizes");
    match b.known_extent(sizes, 0) {
        Some(count @ ..=MAX_LISTED_PARTS) => {
            let sizes = b.resolve(sizes);
            Ok(List::of(dtype, split::by_sizes(b, x, axis, sizes, count)))
        }
        _ => {
            let total = b.sum(sizes, Over::ALL, false);
            let x = b.replace_axes(x, axis, 1, extents![total]);
            List::cut(b, x, axis, sizes)
        }
    }
}

fn map(b: &mut Builder, node: &Node) -> Result<Vec<Value>> {
    let (body, containers): (&Graph, _) = (node.require("body")?, node.scope.containers());
    let (inputs, count) = (node.all()?, input(node)?.length(b));
    let mut step = |b: &mut Builder, position: Value, lists: &[Value]| {
        let mut arguments = inputs.clone();
        for argument in &mut arguments {
            if let Some(Container::Sequence(list)) = containers.get(*argument) {
                *argument = list.at(b, position)?;
            }
        }
        let mut states = Vec::new();
        for (&list, item) in lists.iter().zip(node.scope.inline(b, body, &arguments)?) {
            let item = carry::tensor(b, containers, item)?;
            let longer = containers.sequence(list)?.insert(b, None, item)?;
            states.push(output(b, node, longer));
        }
        Ok(Iteration { proceed: None, states, outputs: Vec::new() })
    };
    let mut lists = vec![output(b, node, List::of(DType::F32, Vec::new())); body.outputs.len()];
    if let List { packed: None, items, .. } = input(node)? {
        for position in 0..items.len() as i64 {
            let position = b.value(position, DType::I64);
            lists = step(b, position, &lists)?.states;
        }
        return Ok(lists);
    }
    Ok(carry::repeat(b, containers, [Some(count), None], &lists, &mut step)?.states)
}
