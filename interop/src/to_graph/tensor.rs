//! The rules for the `tensor` dialect.

use rt_dialects::fields::IntArray;
use rt_import::{Builder, invalid, unsupported};
use rt_ir::{Attribute, AttributeKind, Region, Value};
use rt_tensor::DType;

use super::functions::bitcast;
use super::labelled::{Index, Labelled};
use super::lazy::{Extent, Lazy, listed_extents};
use super::rules::{Rules, axis, counted};
use super::scope::{Lanes, Node, Result};
use super::slices::{self, Span};
use crate::tensor::{
    Bitcast, Cast, CollapseShape, Concat, Dim, Empty, ExpandShape, Extract, ExtractSlice,
    FromElements, Generate, Insert, InsertSlice, Pad, Rank, Reshape, Splat,
};

pub fn add_rules(rules: &mut Rules) {
    // Any elements will do, and zeros make the result the same in every run.
    rules.add(|b, node, op: Empty| {
        Ok(Lazy { value: b.value(0, node.dtype()?), shape: node.shape_with(b, &op.sizes)? })
    });
    rules.add(|b, node, op: Splat| {
        Ok(Lazy { value: node.raw(op.input)?, shape: node.shape_with(b, &op.sizes)? })
    });
    rules.add(|_, node, op: Cast| node.get(op.source).cloned());
    rules.add(|b, node, op: Rank| {
        Ok(Lazy::scalar(b.value(node.get(op.source)?.rank() as i64, DType::I64)))
    });
    rules.add(|b, node, op: Generate| {
        let shape = node.shape_with(b, &op.sizes)?;
        generate(b, node, op.body, &shape)
    });
    rules.add(|b, node, op: Concat| concatenate(b, node, &op.inputs, op.dim));
    rules.add(|b, node, op: Reshape| {
        let list = node.dense(b, op.shape)?;
        let shape = listed_extents(b, list, node.declared()?.len());
        Ok(node.get(op.source)?.reshaped(b, shape))
    });
    rules.add(|b, node, op: ExpandShape| {
        let shape = mixed(b, node, &op.static_output_shape, &op.sizes)?;
        Ok(node.get(op.source)?.reshaped(b, shape))
    });
    rules.function::<Bitcast, 1>(|b, [x], to| bitcast(b, x, to));
    rules.add(collapse_shape);
    rules.add(dim);
    rules.add(extract_slice);
    rules.add(from_elements);
    rules.add(insert);
    rules.add(insert_slice);
    rules.add(pad);
    rules.in_lanes(extract);
}

pub fn concatenate(b: &mut Builder, node: Node, inputs: &[Value], along: i64) -> Result<Value> {
    let parts = node.all(inputs)?;
    let first = parts.first().ok_or_else(|| invalid("it has nothing to join"))?;
    let along = axis(along, first.rank())?;
    let parts: Vec<Value> = parts.iter().map(|part| part.dense(b)).collect();
    Ok(b.concat(&parts, along as i64))
}

fn dim(b: &mut Builder, node: Node, op: Dim) -> Result<Lazy> {
    let shape = &node.get(op.source)?.shape;
    Ok(Lazy::scalar(match node.extent(b, op.axis)? {
        Extent::Fixed(number) => shape[axis(number, shape.len())?].scalar(b),
        Extent::Dynamic(position) => {
            let list = b.vector(&super::lazy::operands(shape));
            b.gather(list, 0, position)
        }
    }))
}

fn from_elements(b: &mut Builder, node: Node, op: FromElements) -> Result<Lazy> {
    let elements =
        op.elements.iter().map(|&element| node.raw(element)).collect::<Result<Vec<_>>>()?;
    let shape = node.shape_with(b, &[])?;
    let list = match elements[..] {
        [] => Lazy { value: b.value(0, node.dtype()?), shape: vec![Extent::Fixed(0)] },
        [only] => Lazy::scalar(only),
        _ => {
            Lazy { value: b.stack(&elements, 0), shape: vec![Extent::Fixed(elements.len() as i64)] }
        }
    };
    Ok(list.reshaped(b, shape))
}

fn collapse_shape(b: &mut Builder, node: Node, op: CollapseShape) -> Result<Lazy> {
    let source = node.get(op.source)?;
    let length = |group: &Attribute| match group.kind() {
        AttributeKind::Array(axes) => axes.len(),
        _ => 0,
    };
    let (mut rest, mut shape) = (&source.shape[..], Vec::new());
    for group in &op.reassociation {
        let merged = rest
            .split_off(..length(group))
            .ok_or_else(|| invalid("it merges more axes than there are"))?;
        shape.push(Extent::product(b, merged));
    }
    Ok(source.reshaped(b, shape))
}

/// The tensor of `shape` whose elements `body` computes from their indices.
fn generate(b: &mut Builder, node: Node, body: Region, shape: &[Extent]) -> Result<Lazy> {
    if node.lanes().is_some() {
        return Err(unsupported("it is inside the body of another op on tensors"));
    }
    let lanes = Lanes::over(b, shape, &Vec::from_iter(0..shape.len()));
    let indices: Vec<Lazy> = lanes.indices.iter().map(|&(index, _)| Lazy::scalar(index)).collect();
    let yielded = node.scope.run(b, body, &indices, Some(&lanes))?;
    Ok(lanes.spread(&counted(&yielded, 1, "results of its region")?[0]))
}

fn extract(b: &mut Builder, node: Node, op: Extract) -> Result<Lazy> {
    let source = node.get(op.source)?;
    if source.rank() == 0 || source.is_splat(b) {
        return Ok(Lazy::scalar(source.value));
    }
    let mut indices: Vec<Index> = Vec::new();
    for (&index, &extent) in op.indices.iter().zip(&source.shape) {
        let mut position = node.raw(index)?;
        if let Some(lanes) = node.lanes() {
            // An axis that just follows a loop needs no gather.
            if let Some(&(_, lane)) = lanes.indices.iter().find(|(own, _)| *own == position)
                && !indices
                    .iter()
                    .any(|other| matches!(other, Index::Whole(label) if *label == lane))
                && lanes.extents[lane].equals(b, extent)
            {
                indices.push(Index::Whole(lane));
                continue;
            }
            if let Some(active) = lanes.active {
                position = b.select(active, position, 0);
            }
        }
        indices.push(Index::At(Labelled::varying(b, position)?));
    }
    let dense = source.dense(b);
    let order = Vec::from_iter(0..node.lanes().map_or(0, |lanes| lanes.extents.len()));
    Ok(Lazy::scalar(Labelled::gather(b, dense, indices).spread(b, &order)))
}

fn insert(b: &mut Builder, node: Node, op: Insert) -> Result<Value> {
    let target = node.get(op.destination)?;
    let span = |&index: &Value| Ok(Span::new(node.extent(b, index)?, Extent::ONE));
    let spans = op.indices.iter().map(span).collect::<Result<Vec<_>>>()?;
    let update = b.trailing_ones(node.raw(op.scalar)?, spans.len() as i64);
    slices::write(b, target, update, &spans)
}

fn extract_slice(b: &mut Builder, node: Node, op: ExtractSlice) -> Result<Lazy> {
    let lists = [
        (&op.static_offsets, &op.offsets),
        (&op.static_sizes, &op.sizes),
        (&op.static_strides, &op.strides),
    ];
    let source = node.get(op.source)?;
    let spans = spans(b, node, lists, source)?;
    let slice = slices::read(b, source, &spans);

    // The result lacks some of the axes whose size is written as 1.
    let mut declared = node.declared()?.iter().peekable();
    let mut shape = Vec::new();
    for (&size, &extent) in op.static_sizes.0.iter().zip(&slice.shape) {
        if declared.next_if(|it| size != 1 || it.as_constant() == Some(1)).is_some() || size != 1 {
            shape.push(extent);
        }
    }
    Ok(slice.reshaped(b, shape))
}

fn insert_slice(b: &mut Builder, node: Node, op: InsertSlice) -> Result<Value> {
    let lists = [
        (&op.static_offsets, &op.offsets),
        (&op.static_sizes, &op.sizes),
        (&op.static_strides, &op.strides),
    ];
    let target = node.get(op.destination)?;
    let spans = spans(b, node, lists, target)?;
    let update =
        node.get(op.source)?.reshaped(b, spans.iter().map(|span| span.count).collect()).dense(b);
    slices::write(b, target, update, &spans)
}

/// The box of `tensor` that the lists of offsets, sizes and strides give.
fn spans(
    b: &mut Builder,
    node: Node,
    lists: [(&IntArray, &Vec<Value>); 3],
    tensor: &Lazy,
) -> Result<Vec<Span>> {
    let [starts, counts, steps] = lists.map(|(entries, values)| mixed(b, node, entries, values));
    let (starts, counts, steps) = (starts?, counts?, steps?);
    let mut spans = Vec::new();
    for (axis, extent) in tensor.shape.iter().enumerate() {
        let span = Span { start: starts[axis], count: counts[axis], step: steps[axis] };
        if let [Some(start), Some(count @ 1..), Some(step), Some(extent)] =
            [span.start, span.count, span.step, *extent].map(Extent::fixed)
        {
            let last = start.saturating_add((count - 1).saturating_mul(step));
            if let Some(outside) =
                [start, last].into_iter().find(|position| !(0..extent).contains(position))
            {
                return Err(invalid(format!(
                    "it reaches position {outside} of axis {axis}, whose extent is {extent}"
                )));
            }
        }
        spans.push(span);
    }
    Ok(spans)
}

fn pad(b: &mut Builder, node: Node, op: Pad) -> Result<Value> {
    let source = node.get(op.source)?;
    let (low, high) =
        (mixed(b, node, &op.static_low, &op.low)?, mixed(b, node, &op.static_high, &op.high)?);
    let borders: Vec<[Extent; 2]> = low.into_iter().zip(high).map(<[Extent; 2]>::from).collect();
    let grown = |(extent, &[low, high]): (&Extent, &[Extent; 2])| extent.plus(b, low).plus(b, high);
    let shape: Vec<Extent> = source.shape.iter().zip(&borders).map(grown).collect();
    let (fill, inside) = (generate(b, node, op.body, &shape)?, source.dense(b));
    if fill.is_splat(b) {
        return Ok(slices::pad(b, inside, &borders, fill.value));
    }
    let spans: Vec<Span> = borders
        .iter()
        .zip(&source.shape)
        .map(|(border, &count)| Span::new(border[0], count))
        .collect();
    slices::write(b, &fill, inside, &spans)
}

/// `entries`, with each gap in turn filled from `values`.
fn mixed(b: &mut Builder, node: Node, entries: &IntArray, values: &[Value]) -> Result<Vec<Extent>> {
    let mut values = values.iter();
    let mut extent = |&entry: &i64| match entry {
        IntArray::DYNAMIC => node.extent(b, *values.next().expect("the op has been verified")),
        number => Ok(Extent::Fixed(number)),
    };
    entries.0.iter().map(&mut extent).collect()
}
