//! Convolutions and poolings.

use rt_dialects::graph::{
    ArgKind, AvgPool, Conv, ConvTranspose, MaxPool, Padding, ReduceKind, ScatterKind,
};
use rt_ir::Value;

use super::reduce::first_extreme;
use super::{Operator, multi, op};
use crate::builder::{Builder, Operand, Over, extents};
use crate::compose::bins::reduce_bins;
use crate::compose::indexing::Rows;
use crate::compose::patches::Taps;
use crate::pytorch::node::Node;
use crate::refusal::{Result, invalid, unsupported};

pub const OPERATORS: &[Operator] = &[
    op(
        "adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d _adaptive_avg_pool2d _adaptive_avg_pool3d",
        |b, n| adaptive(b, n, ReduceKind::Mean),
    ),
    op("adaptive_max_pool1d adaptive_max_pool2d adaptive_max_pool3d", |b, n| {
        adaptive(b, n, ReduceKind::Max)
    })
    .limits("its indices"),
    op("avg_pool1d", |b, n| avg_pool(b, n, 1)),
    op("avg_pool2d", |b, n| avg_pool(b, n, 2)).limits("a `divisor_override` with `ceil_mode`"),
    op("avg_pool3d", |b, n| avg_pool(b, n, 3)).limits("a `divisor_override` with `ceil_mode`"),
    op("col2im", columns_to_image),
    op("conv1d conv2d conv3d convolution _convolution", |b, n| {
        convolution(b, n, n.flag("transposed", false)?)
    }),
    op("conv_transpose1d conv_transpose2d conv_transpose3d", |b, n| convolution(b, n, true)),
    op("im2col", image_to_columns),
    multi("max_pool1d max_pool1d_with_indices", |b, n| max_pool(b, n, 1)),
    multi("max_pool2d max_pool2d_with_indices", |b, n| max_pool(b, n, 2)),
    multi("max_pool3d max_pool3d_with_indices", |b, n| max_pool(b, n, 3)),
];

/// `apply` on `x`, which gets a batch for that if it has only channels and `spatial` axes.
fn batched(
    b: &mut Builder,
    x: Value,
    spatial: usize,
    apply: impl FnOnce(&mut Builder, Value) -> Value,
) -> Result<Value> {
    let batch: &[i64] = if b.rank(x)? == spatial as i64 + 1 { &[0] } else { &[] };
    let input = b.unsqueeze(x, batch);
    let result = apply(b, input);
    Ok(b.squeeze(result, batch))
}

fn convolution(b: &mut Builder, n: &Node, is_transposed: bool) -> Result<Value> {
    let (x, weight, bias) = (
        n.converted(b, 0)?,
        n.converted(b, 1)?,
        n.optional("bias").map(|bias| b.cast(bias, n.dtype())),
    );
    let spatial = (b.rank(weight)? - 2).max(1) as usize;
    let (strides, dilations, groups) =
        (n.each("stride", spatial, 1)?, n.each("dilation", spatial, 1)?, n.int("groups", 1)?);
    let (pads, padding) = match n.word("padding") {
        Some("same") => (Vec::new(), Padding::SameUpper),
        _ => (n.each("padding", spatial, 0)?.repeat(2), Padding::Explicit),
    };
    let output_padding = n.each("output_padding", spatial, 0)?;
    batched(b, x, spatial, |b, input| {
        if is_transposed {
            b.emit(ConvTranspose {
                bias,
                strides,
                dilations,
                pads,
                groups,
                output_padding,
                ..ConvTranspose::new(input, weight)
            })
        } else {
            b.emit(Conv { input, weight, bias, strides, dilations, pads, padding, groups })
        }
    })
}

/// The window along each of `spatial` axes, and the padding on both its sides.
fn windows(n: &Node, spatial: usize) -> Result<(Vec<Taps>, Vec<i64>)> {
    let (kernel, dilations) = (n.each("kernel_size", spatial, 1)?, n.each("dilation", spatial, 1)?);
    let strides =
        if n.list("stride").is_empty() { kernel.clone() } else { n.each("stride", spatial, 1)? };
    let taps = (0..spatial).map(|axis| Taps {
        count: kernel[axis],
        stride: strides[axis],
        dilation: dilations[axis],
    });
    Ok((taps.collect(), n.each("padding", spatial, 0)?))
}

fn fields(taps: &[Taps]) -> [Vec<i64>; 3] {
    let fields: [fn(&Taps) -> i64; 3] = [|it| it.count, |it| it.stride, |it| it.dilation];
    fields.map(|field| taps.iter().map(field).collect())
}

fn avg_pool(b: &mut Builder, n: &Node, spatial: usize) -> Result<Value> {
    let ((taps, pads), ceil_mode) = (windows(n, spatial)?, n.flag("ceil_mode", false)?);
    let [kernel, strides, _] = fields(&taps);
    let size: f64 = kernel.iter().map(|&count| count as f64).product();
    if ceil_mode && n.has("divisor_override") {
        return Err(unsupported("it has both `divisor_override` and `ceil_mode`"));
    }
    let count_padding = n.flag("count_include_pad", true)? || n.has("divisor_override");
    let means = batched(b, n.x()?, spatial, |b, input| {
        b.emit(AvgPool {
            strides,
            pads: pads.repeat(2),
            ceil_mode,
            count_padding,
            ..AvgPool::new(input, kernel)
        })
    })?;
    Ok(b.affine(means, size / n.float("divisor_override", size)?, 0.0))
}

fn max_pool(b: &mut Builder, n: &Node, spatial: usize) -> Result<Vec<Value>> {
    let (x, (taps, pads), ceil_mode) = (n.x()?, windows(n, spatial)?, n.flag("ceil_mode", false)?);
    let [kernel, strides, dilations] = fields(&taps);
    let largest = batched(b, x, spatial, |b, input| {
        b.emit(MaxPool {
            strides,
            dilations,
            pads: pads.repeat(2),
            ceil_mode,
            ..MaxPool::new(input, kernel)
        })
    })?;
    if !n.wants(1) {
        return Ok(vec![largest]);
    }

    // Each window lists the row-major places of its taps. One in the padding repeats a real one.
    let first = b.rank(x)? - spatial as i64;
    let mut places = b.ints(&[0]);
    for (axis, (taps, &pad)) in (first..).zip(taps.iter().zip(&pads)) {
        let (count, extent) = (b.extent(largest, axis), b.extent(x, axis));
        let positions = taps.positions(b, count);
        let positions = b.sub(positions, pad);
        let (phase, last) = (b.modulo(positions, taps.dilation), b.sub(extent, 1));
        let spare = b.sub(last, phase);
        let spare = b.modulo(spare, taps.dilation);
        let highest = b.sub(last, spare);
        let positions = b.clamp(positions, phase, highest);
        let (outer, inner) = (b.mul(places, extent), b.unsqueeze(positions, &[1]));
        let outer = b.unsqueeze(outer, &[-3, -1]);
        let both = b.add(outer, inner);
        places = b.merge_axes(both, -2, 2);
    }
    let flat = b.merge_axes(x, first, spatial as i64);
    let candidates = b.gather(flat, first, places);
    let (best, places) = (
        first_extreme(b, ArgKind::Max, candidates, -1, true),
        b.broadcast_like(places, candidates),
    );
    let chosen = Rows::by_element(b, places, best, -1)?.gather(b);
    Ok(vec![largest, b.squeeze(chosen, &[-1])])
}

fn adaptive(b: &mut Builder, n: &Node, kind: ReduceKind) -> Result<Value> {
    let (mut x, counts) = (n.x()?, n.sizes("output_size"));
    let first = b.axis(x, -(counts.len() as i64))?;
    if counts.iter().all(|count| matches!(count, Operand::Int(1))) {
        return Ok(b.reduce(kind, x, Over::Axes(&Vec::from_iter(first..b.rank(x)?)), true));
    }
    for (axis, count) in (first..).zip(counts) {
        x = reduce_bins(b, kind, x, axis, count)?;
    }
    Ok(x)
}

/// Channels by taps, and then windows, for an image whose last two axes have been padded.
fn unfold(b: &mut Builder, image: Value, taps: &[Taps]) -> Result<Value> {
    let first = b.axis(image, -3)?;
    let columns = taps[1].unfold(b, image, first + 2);
    let all = taps[0].unfold(b, columns, first + 1);
    let ordered = b.transpose(
        all,
        &Vec::from_iter((0..first).chain([0, 2, 4, 1, 3].map(|axis| first + axis))),
    );
    let merged = b.merge_axes(ordered, first + 3, 2);
    Ok(b.merge_axes(merged, first, 3))
}

fn image_to_columns(b: &mut Builder, n: &Node) -> Result<Value> {
    let (taps, pads) = windows(n, 2)?;
    let rows = b.pad(n.x()?, -2, extents![pads[0], pads[0]], 0);
    let padded = b.pad(rows, -1, extents![pads[1], pads[1]], 0);
    unfold(b, padded, &taps)
}

fn columns_to_image(b: &mut Builder, n: &Node) -> Result<Value> {
    let (columns, (taps, pads)) = (n.x()?, windows(n, 2)?);
    let &[height, width] = &n.sizes("output_size")[..] else {
        return Err(invalid("its `output_size` must have two numbers"));
    };
    let (height, width) = (b.add(height, 2 * pads[0]), b.add(width, 2 * pads[1]));
    let (batch, depth) = (b.shape_part(columns, 0, -2), b.extent(columns, -2));
    let channels = b.floor_div(depth, taps[0].count * taps[1].count);
    let image = b.zeros(extents![batch, channels, height, width], n.dtype());
    let total = b.volume(image, 0, crate::END);
    let places = b.iota(total);
    let places = b.reshape_like(places, image);
    let places = unfold(b, places, &taps)?;
    let [flat, places, columns] =
        [image, places, columns].map(|tensor| b.reshape(tensor, extents![-1]));
    let sums = b.scatter(ScatterKind::Add, flat, places, columns);
    let sums = b.reshape_like(sums, image);
    let rows = b.pad(sums, -2, extents![-pads[0], -pads[0]], 0);
    Ok(b.pad(rows, -1, extents![-pads[1], -pads[1]], 0))
}
