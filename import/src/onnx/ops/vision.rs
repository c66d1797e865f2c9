//! Sampling regions of images, and putting patches back.

use rt_dialects::graph::{ReduceKind, ScatterKind, UnaryKind};
use rt_ir::Value;
use rt_runtime::DType;

use super::window::Window;
use super::{Operator, op};
use crate::builder::{Builder, END, Iteration, Over, extents};
use crate::compose::indexing::checked;
use crate::compose::resize::Filter;
use crate::compose::sample::{Outside, Pixels, sample, weighted_taps};
use crate::node::{Attributes, Inputs};
use crate::onnx::node::Node;
use crate::refusal::{Result, invalid};

pub const OPERATORS: &[Operator] = &[
    op("Col2Im", 3, col2im).with("dilations pads strides"),
    op("DeformConv", 5, deform_conv).with("dilations group kernel_shape offset_group pads strides").in_f32(),
    op("MaxRoiPool", 2, max_roi_pool).with("pooled_shape spatial_scale").in_f32(),
    op("MaxUnpool", 3, max_unpool).with("kernel_shape pads strides"),
    op("RoiAlign", 3, roi_align)
        .with("coordinate_transformation_mode mode output_height output_width sampling_ratio spatial_scale")
        .in_f32(),
];

/// Where each tap of each window lies along `axis` of an unpadded image. The result broadcasts to
/// the taps of every spatial axis, followed by the windows of every one.
fn tap_positions(
    b: &mut Builder,
    window: &Window,
    [axis, spatial]: [i64; 2],
    taps: Value,
    windows: Value,
) -> Value {
    let (index, taps, windows) = (axis as usize, b.iota(taps), b.iota(windows));
    let (offsets, starts) =
        (b.mul(taps, window.dilation(index)), b.mul(windows, window.stride(index)));
    let (offsets, starts) = (b.trailing_ones(offsets, spatial), b.sub(starts, window.pad(index)));
    let positions = b.add(offsets, starts);
    b.trailing_ones(positions, spatial - 1 - axis)
}

fn col2im(b: &mut Builder, node: &Node) -> Result<Value> {
    let (columns, window) = (node.input(0)?, Window::of(node)?);
    let (image, block) = (b.resolve(node.input(1)?), b.resolve(node.input(2)?));
    let spatial = b.static_extent(image, 0, "the rank of its image")?;
    let (mut offsets, mut is_inside) = (b.value(0, DType::I64), b.value(1, DType::Bool));
    let mut area = b.value(1, DType::I64);
    for axis in 0..spatial {
        let (index, extent, taps) = (axis as usize, b.pick(image, 0, axis), b.pick(block, 0, axis));
        let (gaps, padded) = (b.sub(taps, 1), b.add(extent, window.pad(index)));
        let (reach, padded) = (
            b.mul(gaps, window.dilation(index)),
            b.add(padded, window.pad(index + spatial as usize)),
        );
        let starts = b.sub(padded, reach);
        let rounded_up = b.add(starts, window.stride(index).saturating_sub(1));
        let windows = b.floor_div(rounded_up, window.stride(index));
        let positions = tap_positions(b, &window, [axis, spatial], taps, windows);
        let (after_start, before_end) = (b.at_most(0, positions), b.less(positions, extent));
        let (inside, skipped) = (b.and(after_start, before_end), b.mul(offsets, extent));
        (offsets, is_inside, area) =
            (b.add(skipped, positions), b.and(is_inside, inside), b.mul(area, extent));
    }

    // What falls on the padding goes to an extra pixel, which is then dropped.
    let offsets = b.select(is_inside, offsets, area);
    let (batch, rows) = (b.extent(columns, 0), b.extent(columns, 1));
    let (taps, pixels) = (b.volume(offsets, 0, spatial), b.add(area, 1));
    let (channels, offsets) = (b.floor_div(rows, taps), b.merge_axes(offsets, 0, 2 * spatial));
    let count = b.extent(offsets, 0);
    let patches = b.reshape(columns, extents![batch, channels, count]);
    let (patches, blank) = (
        b.transpose(patches, &[2, 0, 1]),
        b.zeros(extents![pixels, batch, channels], b.dtype(columns)),
    );
    let summed = b.scatter(ScatterKind::Add, blank, offsets, patches);
    let summed = b.slice(summed, 0, 0, area);
    let summed = b.transpose(summed, &[1, 2, 0]);
    Ok(b.reshape(summed, extents![batch, channels, image]))
}

fn max_unpool(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([x, indices], window) = (node.first()?, Window::of(node)?);
    let kernel: Vec<i64> = node.require("kernel_shape")?;
    let mut shape = vec![b.shape_part(x, 0, 2).into()];
    for (index, &taps) in kernel.iter().enumerate() {
        let windows = b.extent(x, index as i64 + 2);
        let gaps = b.sub(windows, 1);
        let last_start = b.mul(gaps, window.stride(index));
        let padded = b.add(last_start, taps);
        let trimmed = b.sub(padded, window.pad(index));
        shape.push(b.sub(trimmed, window.pad(index + kernel.len())).into());
    }
    if let Some(stated) = node.optional(2) {
        shape = vec![b.resolve(stated).into()];
    }
    let blank = b.zeros(&shape, b.dtype(x));
    let [flat, indices, values] = [blank, indices, x].map(|x| b.reshape(x, extents![-1]));
    let filled = b.scatter(ScatterKind::Replace, flat, indices, values);
    Ok(b.reshape_like(filled, blank))
}

fn deform_conv(b: &mut Builder, node: &Node) -> Result<Value> {
    let ([x, weight, offsets], window) = (node.first()?, Window::of(node)?);
    let (groups, offset_groups) =
        (node.get_or("group", 1_i64)?, node.get_or("offset_group", 1_i64)?);
    let spatial = b.rank(x)? - 2;
    if spatial < 1 {
        return Err(invalid("its input has no spatial axis"));
    }
    let (batch, kernel, places) =
        (b.extent(x, 0), b.shape_part(weight, 2, END), b.shape_part(offsets, 2, END));
    // Each offset group of each image is sampled as an image of its own.
    let images = b.split_axis(x, 1, offset_groups);
    let (images, count) = (b.merge_axes(images, 0, 2), b.mul(batch, offset_groups));
    let offsets = b.reshape(offsets, extents![count, kernel, spatial, places]);
    let mut positions = Vec::new();
    for axis in 0..spatial {
        let (taps, windows) = (b.pick(kernel, 0, axis), b.pick(places, 0, axis));
        let regular = tap_positions(b, &window, [axis, spatial], taps, windows);
        let (regular, offset) = (b.cast_like(regular, offsets), b.pick(offsets, spatial + 1, axis));
        positions.push(b.add(offset, regular));
    }
    let image = b.positions(positions[0], 0)?;
    let pixels = Pixels::of(b, images)?;
    let mut sampled = sample(b, pixels, image, &positions, Filter::Linear, Outside::Zero)?;
    if let Some(mask) = node.optional(4) {
        let mask = b.reshape(mask, extents![count, kernel, places, 1]);
        sampled = b.mul(sampled, mask);
    }

    let (area, depth, filters) =
        (b.volume(sampled, spatial + 1, -1), b.volume(weight, 1, END), b.extent(weight, 0));
    let sampled = b.move_axis(sampled, -1, 1)?;
    let (columns, weight) = (
        b.reshape(sampled, extents![batch, groups, depth, area]),
        b.reshape(weight, extents![groups, -1, depth]),
    );
    let y = b.matmul(weight, columns);
    let (y, bias) = (
        b.reshape(y, extents![batch, filters, places]),
        node.optional(3).map(|bias| b.trailing_ones(bias, spatial)),
    );
    Ok(b.add_optional(y, bias))
}

fn max_roi_pool(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, regions] = node.first()?;
    let [rows, columns] = node.ints("pooled_shape")?[..] else {
        return Err(invalid("its `pooled_shape` must have two numbers"));
    };
    let (count, scale) = (b.extent(regions, 0), node.get_or("spatial_scale", 1.0)?);
    let ran = b.repeat(Some(count), None, &[], &mut |b, number, _| {
        let region = b.pick(regions, 0, number);
        let (image, scaled) = (b.pick(region, 0, 0), b.mul(region, scale));
        // Halves round away from zero.
        let signs = b.unary(UnaryKind::Sign, scaled);
        let halves = b.mul(signs, 0.5);
        let corners = b.add(scaled, halves);
        let (image, corners) = (b.cast(image, DType::I64), b.cast(corners, DType::I64));
        let mut pooled = b.pick(x, 0, image);
        for (axis, bins, corner) in [(2, columns, 1), (1, rows, 2)] {
            let (first, last) = (b.pick(corners, 0, corner), b.pick(corners, 0, corner + 2));
            pooled = max_of_bins(b, pooled, axis, [first, last], bins)?;
        }
        let is_empty = b.equal(pooled, f64::NEG_INFINITY);
        Ok(Iteration {
            proceed: None,
            states: Vec::new(),
            outputs: vec![b.select(is_empty, 0, pooled)],
        })
    })?;
    Ok(ran.outputs[0])
}

/// The maxima of `bins` that share the positions `first..=last` of `axis`, as Caffe rounds them.
fn max_of_bins(
    b: &mut Builder,
    x: Value,
    axis: i64,
    [first, last]: [Value; 2],
    bins: i64,
) -> Result<Value> {
    let (span, numbers) = (b.sub(last, first), b.iota(bins));
    let length = b.add(span, 1);
    let length = b.max(length, 1);
    let (length, numbers) = (b.cast(length, DType::F32), b.cast(numbers, DType::F32));
    let size = b.div(length, bins);
    let [starts, ends] = [(0, UnaryKind::Floor), (1, UnaryKind::Ceil)].map(|(shift, rounding)| {
        let borders = b.add(numbers, shift);
        let borders = b.mul(borders, size);
        let borders = b.unary(rounding, borders);
        let borders = b.cast(borders, DType::I64);
        let borders = b.add(borders, first);
        b.trailing_ones(borders, 1)
    });
    let extent = b.extent(x, axis);
    let positions = b.iota(extent);
    let (is_after, is_before) = (b.at_most(starts, positions), b.less(positions, ends));
    let (is_inside, x) = (b.and(is_after, is_before), b.unsqueeze(x, &[axis]));
    let is_inside = b.along(is_inside, axis + 1, x)?;
    let candidates = b.select(is_inside, x, f64::NEG_INFINITY);
    Ok(b.reduce(ReduceKind::Max, candidates, Over::Axes(&[axis + 1]), false))
}

fn roi_align(b: &mut Builder, node: &Node) -> Result<Value> {
    let [x, regions, images] = node.first()?;
    let modes = [("half_pixel", true), ("output_half_pixel", false)];
    let has_mode =
        node.opset >= 16 || node.get::<&str>("coordinate_transformation_mode")?.is_some();
    let is_centered = has_mode && node.choice("coordinate_transformation_mode", &modes)?;
    let regions =
        b.affine(regions, node.get_or("spatial_scale", 1.0)?, if is_centered { -0.5 } else { 0.0 });

    let images = checked(b, images, x, 0);
    let align = RoiAlign { node, x, pixels: Pixels::of(b, x)?, is_centered };
    if node.get_or("sampling_ratio", 0_i64)? > 0 {
        let pooled = align.pool(b, regions, images)?;
        return Ok(b.transpose(pooled, &[0, 3, 1, 2]));
    }
    // Each region has as many samples as its size asks for, so they are taken one at a time.
    let count = b.extent(regions, 0);
    let ran = b.repeat(Some(count), None, &[], &mut |b, number, _| {
        let number = b.unsqueeze(number, &[0]);
        let (region, image) = (b.gather(regions, 0, number), b.gather(images, 0, number));
        let pooled = align.pool(b, region, image)?;
        let outputs = vec![b.squeeze(pooled, &[0])];
        Ok(Iteration { proceed: None, states: Vec::new(), outputs })
    })?;
    Ok(b.transpose(ran.outputs[0], &[0, 3, 1, 2]))
}

struct RoiAlign<'a> {
    node: &'a Node<'a>,
    x: Value,
    pixels: Pixels,
    is_centered: bool,
}

impl RoiAlign<'_> {
    /// The mean or the maximum of each bin of `regions`: region by row by column by channel. There is one region,
    /// unless all have the same number of samples.
    fn pool(&self, b: &mut Builder, regions: Value, images: Value) -> Result<Value> {
        let RoiAlign { node, x, pixels, is_centered } = *self;
        // Positions and weights broadcast to region by row by column by row sample by column sample.
        let (mut positions, mut weight) = (Vec::new(), b.value(1, b.dtype(x)));
        let is_max = node.choice("mode", &[("avg", false), ("max", true)])?;
        let mut is_sample = b.value(1, DType::Bool);
        for (axis, name) in [(0, "output_height"), (1, "output_width")] {
            let (bins, regions) = (node.get_or(name, 1_i64)?, b.unsqueeze(regions, &[1, 2, 3, 4]));
            let (start, end) = (b.pick(regions, -1, 1 - axis), b.pick(regions, -1, 3 - axis));
            let length = b.sub(end, start);
            let length = if is_centered { length } else { b.max(length, 1) };
            let bin_size = b.div(length, bins);
            let samples = match node.get_or("sampling_ratio", 0_i64)? {
                ..=0 => b.unary(UnaryKind::Ceil, bin_size),
                samples => b.value(samples, b.dtype(x)),
            };
            let divisor = b.max(samples, 1);
            let most = b.reduce(ReduceKind::Max, divisor, Over::ALL, false);
            let most = b.max(most, 1);
            let most = b.cast(most, DType::I64);
            let most = b.resolve(most);
            let [bin, step] =
                [(b.iota(bins), 3 - axis), (b.iota(most), 1 - axis)].map(|(counter, after)| {
                    let counter = b.cast_like(counter, x);
                    b.trailing_ones(counter, after)
                });
            let middle = b.add(step, 0.5);
            let fraction = b.div(middle, divisor);
            let in_bins = b.add(bin, fraction);
            let distance = b.mul(in_bins, bin_size);
            let position = b.add(start, distance);

            let extent = b.extent(x, axis + 2);
            let extent = b.cast_like(extent, x);
            let conditions =
                [b.less(step, samples), b.at_most(-1, position), b.at_most(position, extent)];
            is_sample = conditions.into_iter().fold(is_sample, |all, holds| b.and(all, holds));
            weight = b.div(weight, divisor);
            let last = b.sub(extent, 1);
            positions.push(if is_max { b.clamp(position, 0, last) } else { position });
        }
        let images = b.trailing_ones(images, 4);
        if is_max {
            // The standard takes the greatest of the weighted taps, and not of their sums.
            let taps = weighted_taps(b, pixels, images, &positions, Filter::Linear, Outside::Edge);
            let is_sample = b.trailing_ones(is_sample, 3);
            let taps = b.select(is_sample, taps, 0);
            return Ok(b.reduce(ReduceKind::Max, taps, Over::Axes(&[3, 4, 5, 6]), false));
        }
        let (sampled, weight) = (
            sample(b, pixels, images, &positions, Filter::Linear, Outside::Edge)?,
            b.trailing_ones(weight, 1),
        );
        // A sample outside the image counts as 0, and a weight of 0 would not hide a NaN.
        let (weighted, is_sample) = (b.mul(sampled, weight), b.trailing_ones(is_sample, 1));
        let weighted = b.select(is_sample, weighted, 0);
        Ok(b.sum(weighted, Over::Axes(&[3, 4]), false))
    }
}
